"""Summaries as plain text for a terminal."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from mtportfolio.notices import ARBITRARY_GROUPS, headed, notices_in
from mtportfolio.reports.inspection import format_inspection
from mtportfolio.reports.orders import orders_text
from mtportfolio.reports.text import answers, fields
from mtportfolio.reports.text.answers import ranked
from mtportfolio.reports.text.console import note, table
from mtportfolio.reports.text.extras import extra_tables, findings, strategy_table
from mtportfolio.reports.text.fields import Field
from mtportfolio.reports.text.numbers import counted, marked, points
from mtportfolio.reports.text.phrases import lag, schedule
from mtportfolio.storage.data import Summary


def _name(label: str, entry: Summary) -> str:
    return marked(label, entry["hindsight"])


def _terms(summary: Summary) -> str:
    options = summary["options"]
    cash = f", cash earns {options['cash_rate']:.2%} a year" if options["cash_rate"] != 0 else ""
    fee = f"Fee {options['fee_bps']:g} bp a side"
    return f"{fee}, lag {lag(summary)}, rebalancing {schedule(options)}{cash}."


def _heading(summary: Summary) -> str:
    span = f"{summary['start']} to {summary['end']}" if summary["start"] else "undated"
    assets, tasks = len(summary["assets"]), len(summary["tasks"])
    return note(
        f"{summary['market']}: {assets:,} asset{'s' if assets > 1 else ''}, {tasks:,} task"
        f"{'s' if tasks > 1 else ''}, {summary['periods']:,} periods ({span}), "
        f"{summary['periods_per_year']:.4g} a year."
    )


_BACKTEST = (
    *(fields.FINAL, fields.NO_LAG, replace(fields.LARGEST_GROUP, letters=12), fields.CAGR),
    *(replace(fields.VOLATILITY, title="Vola-\ntility"), fields.SHARPE, fields.DRAWDOWN),
    *(fields.TURNOVER, fields.FEES),
)
_EVIDENCE = (fields.EDGE, fields.INTERVAL, fields.SHARPE, fields.DEFLATED, fields.DEFLATED_ACTIVE)
_DEFLATED = (
    "A deflated Sharpe ratio is the chance that a strategy truly beats cash, or the benchmark, "
    "allowing for"
)


def _after_table(summary: Summary) -> list[str]:
    said = findings(answers.fairness(summary), answers.sharing(summary))
    return [*said, *extra_tables(summary)]


def _backtest(summary: Summary) -> list[str]:
    no_lag = "No lag trades at the very close it has just seen, which nobody can. "
    shown = fields.applicable(summary, [fields.NO_LAG], list(summary["strategies"]))
    return [
        f"{_heading(summary)}\n{_terms(summary)}",
        strategy_table(summary, "Strategy", _BACKTEST),
        note(
            f"Wealth and fees are per unit staked. {no_lag if shown else ''}"
            "Largest group is its share of the wealth at the end."
        ),
        note(answers.unlisted_benchmark(summary)),
        *_after_table(summary),
    ]


def _leaderboard(summary: Summary, columns: Sequence[Field]) -> str:
    entries = summary["strategies"]
    columns = fields.applicable(summary, columns, list(entries))
    rows = (
        [fields.RANK.text(summary, label), _name(label, entries[label])]
        + [column.text(summary, label) for column in columns]
        for label in ranked(summary)
    )
    return table(["#", "Strategy", *(column.title for column in columns)], rows, left=2)


def _market(market: Summary) -> list[str]:
    title = f"Edge at lag {int(market['options']['lag'] == 0)}"
    other = fields.AtOtherLag(title, "other_lag.edge", points)
    board = _leaderboard(market, (fields.FINAL, *_EVIDENCE, fields.BREAK_EVEN, other))
    tested = note(answers.luck_in(market))
    return [f"{_heading(market)}\n{board}\n{tested}", *_after_table(market)]


def _all_markets(summary: Summary) -> list[str]:
    markets, noun = summary["markets"], answers.part_of(summary)
    entries, labels = (
        summary["strategies"],
        [k for k in ranked(summary) if k != summary["benchmark"]],
    )
    rows = (
        [name, *(fields.EDGE.text(market, label) for label in labels)]
        for name, market in markets.items()
    )
    header = [f"Edge in each {noun}", *(_name(label, entries[label]) for label in labels)]
    return [
        table(header, rows) if labels else "",
        f"All {len(markets)} {noun}s\n{_leaderboard(summary, fields.ACROSS_MARKETS)}",
        note(f"Could it be luck? {answers.luck_across(summary)}"),
        *findings(answers.fairness_across(summary), answers.sharing_across(summary)),
    ]


def _compare(summary: Summary) -> list[str]:
    markets = summary["markets"].values()
    legend = f"Edge is annual log growth over {summary['benchmark']}, in points."
    if summary.get("windows") and len(markets) > 1:
        legend += " Each span starts afresh. The report and leaderboard.csv have more on each."
        parts = []
    else:
        legend += f" {_DEFLATED} the number of strategies tried."
        parts = [part for market in markets for part in _market(market)]
    overall = _all_markets(summary) if len(markets) > 1 else []
    return [_terms(summary), *parts, *overall, note(legend)]


def _cell(cell: Summary) -> str:
    texts = {
        key: f"{value:.6g}" if isinstance(value, float) else value for key, value in cell.items()
    }
    return ", ".join(f"{key}={text}" for key, text in texts.items())


def _sweep(summary: Summary) -> list[str]:
    best = _cell(summary["hindsight_best"]["cell"])
    choices = ([choice["from"], _cell(choice["cell"])] for choice in summary["selections"])
    return [
        note(
            f"{summary['strategy']}: {counted(summary['cells'], 'cell')}, {summary['folds']} folds."
        )
        + f"\n{_heading(summary)}\n{_terms(summary)}",
        strategy_table(summary, "After the first fold", (fields.FINAL, fields.CAGR, *_EVIDENCE)),
        table(["From", "Walk-forward held"], choices, left=2),
        note(
            f"The result is the walk-forward one. The best cell ({best}) "
            f"is known only with hindsight. Edge is annual log growth over {summary['benchmark']}, "
            f"in points. {_DEFLATED} {counted(summary['trials'], 'trial')}."
        ),
        *_after_table(summary),
    ]


def _check(summary: Summary) -> list[str]:
    rows = ([name, test["result"], test["detail"]] for name, test in summary["tests"].items())
    verdict = "No fault was found in" if summary["passed"] else "There is a fault in"
    return [
        table(["Test", "Result", "Detail"], rows, left=3),
        note(f"{verdict} {summary['strategy']}."),
    ]


def _list(summary: Summary) -> list[str]:
    lines = ["Strategies, with each parameter's default and what else it can be"]
    for name, entry in summary["strategies"].items():
        lines.append(f"  {_name(name, entry):<24}{entry['about']}")
        details = [entry["paper"]] if entry["paper"] else []
        for key, one in entry["parameters"].items():
            words = [word for word in one["words"] if word != one["default"]]
            if one["takes_number"] and one["words"]:
                words.insert(0, "a number" if isinstance(one["default"], str) else "another number")
            others = f" (or {', '.join(words)})" if words else ""
            details.append(f"{_cell({key: one['default']})}{others}: {one['about']}")
        lines += [f"{'':<28}{detail}" for detail in details]
    return [
        table(["Data set", "Contents"], summary["data_sets"].items(), left=2),
        table(["Universe", "Contents"], summary["ready_sources"].items(), left=2),
        "\n".join(lines),
    ]


_KINDS: Mapping[str, Callable[[Summary], list[str]]] = {
    "backtest": _backtest,
    "compare": _compare,
    "sweep": _sweep,
    "orders": lambda summary: orders_text(summary, _terms(summary)),
    "check": _check,
    "list": _list,
    "inspect": format_inspection,
}


def format_summary(summary: Summary) -> str:
    """Any command's summary, as text."""
    parts = _KINDS[summary["kind"]](summary)
    parts += [note(one) for one in notices_in(summary) if one.code == ARBITRARY_GROUPS]
    return "\n\n".join(filter(None, parts))


def format_result(summary: Summary) -> str:
    """A result as Python prints it: the same, and then its serious notices."""
    serious = [note(headed(one)) for one in notices_in(summary) if one.severity == "serious"]
    return "\n\n".join([format_summary(summary), *serious])
