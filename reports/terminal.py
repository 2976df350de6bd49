"""Summaries as plain text for a terminal."""

from collections.abc import Callable, Mapping

from mtportfolio.reports.orders import orders_text
from mtportfolio.reports.text.console import note, table
from mtportfolio.reports.text.numbers import amount, counted, fixed, marked, percent, points, wealth
from mtportfolio.reports.text.phrases import lag, luck, schedule
from mtportfolio.storage.data import Summary
from mtportfolio.util.text import for_terminal


def _name(label: str, entry: Summary) -> str:
    return marked(label, entry["hindsight"])


def _terms(options: Summary) -> str:
    cash = f", cash earns {options['cash_rate']:.2%} a year" if options["cash_rate"] != 0 else ""
    fee = f"Fee {options['fee_bps']:g} bp a side"
    return f"{fee}, lag {lag(options)}, rebalancing {schedule(options)}{cash}."


def _heading(summary: Summary) -> str:
    span = f"{summary['start']} to {summary['end']}" if summary["start"] else "undated"
    assets, tasks = len(summary["assets"]), len(summary["tasks"])
    return note(
        f"{summary['market']}: {assets:,} asset{'s' if assets > 1 else ''}, {tasks:,} task"
        f"{'s' if tasks > 1 else ''}, {summary['periods']:,} periods ({span}), "
        f"{summary['periods_per_year']:.4g} a year."
    )


def _group(entry: Summary) -> str:
    group = entry["largest_group"]
    return f"{group['name']} {group['share']:.0%}" if group else "-"


def _backtest(summary: Summary) -> list[str]:
    entries = summary["strategies"]
    header = [
        "Strategy",
        "Final\nwealth",
        "No lag\n(idealised)",
        "Largest\ngroup",
        "CAGR",
        "Vola-\ntility",
    ]
    header += ["Sharpe", "Max\ndrawdown", "Turnover\na year", "Fees\npaid"]
    rows = (
        [
            *(
                _name(label, e),
                wealth(e["final_wealth"]),
                wealth(e.get("no_lag_wealth")),
                _group(e),
            ),
            *(percent(e["cagr"]), percent(e["volatility"]), fixed(e["sharpe"])),
            *(percent(e["max_drawdown"]), fixed(e["turnover"], 1), wealth(e["fees_paid"])),
        ]
        for label, e in entries.items()
    )
    parts = [
        f"{_heading(summary)}\n{_terms(summary['options'])}",
        table(header, rows),
        note(
            "Wealth and fees are per unit staked. No lag trades at the very close it has just "
            "seen, which nobody can. Largest group is its share of the wealth at the end."
        ),
    ]
    if audits := {label: e["audit"] for label, e in entries.items() if "audit" in e}:
        header = ["Audit in vectorbt", "Final wealth", "Largest relative difference"]
        rows = ([k, wealth(a["final_wealth"]), f"{a['difference']:.1e}"] for k, a in audits.items())
        parts.append(table(header, rows))
    if replays := {label: e["with_capital"] for label, e in entries.items() if "with_capital" in e}:
        header = ["In whole shares", "Capital", "Final value", "Final wealth", "Orders", "Fees"]
        rows = (
            [
                *(label, amount(r["capital"]), amount(r["final_value"])),
                *(wealth(r["final_wealth"]), f"{r['orders']:,}", amount(r["fees"])),
            ]
            for label, r in replays.items()
        )
        parts.append(table(header, rows))
    return parts


def _interval(entry: Summary) -> str:
    if entry["edge_low"] is None:
        return "-"
    return f"{points(entry['edge_low'])} to {points(entry['edge_high'])}"


def _break_even(entry: Summary) -> str:
    fee = entry["break_even_fee_bps"]
    return fixed(fee, 0) if fee is not None else ">1000" if entry["edge"] > 1e-9 else "-"


def _ranked(entries: Summary) -> list[tuple[str, Summary]]:
    return sorted(entries.items(), key=lambda item: item[1]["rank"] or len(entries) + 1)


def _compare(summary: Summary) -> list[str]:
    markets, benchmark = summary["markets"], summary["benchmark"]
    parts = [_terms(summary["options"])]
    header = [
        "#",
        "Strategy",
        "Final\nwealth",
        "Edge",
        "95% interval",
        "Sharpe",
        "Deflated\nSharpe",
    ]
    header += ["Break-even\nfee, bp", f"Edge at\nlag {int(summary['options']['lag'] == 0)}"]
    for market in markets.values():
        rows = (
            [
                *(str(e["rank"] or "-"), _name(label, e), wealth(e["final_wealth"])),
                *(points(e["edge"]), _interval(e), fixed(e["sharpe"]), fixed(e["deflated_sharpe"])),
                *(_break_even(e), points(e["other_lag"]["edge"])),
            ]
            for label, e in _ranked(market["strategies"])
        )
        tested = note(luck(market["spa_p_value"]))
        parts.append(f"{_heading(market)}\n{table(header, rows, left=2)}\n{tested}")
    if len(markets) > 1:
        rows = (
            [
                *(str(e["rank"] or "-"), _name(label, e), points(e["mean_edge"])),
                *(points(market["strategies"][label]["edge"]) for market in markets.values()),
            ]
            for label, e in _ranked(summary["strategies"])
        )
        header = ["#", "Strategy", "Mean edge", *map(for_terminal, markets)]
        parts.append("All markets\n" + table(header, rows, left=2))
    legend = (
        f"Edge is annual log growth over {benchmark}, in points. Deflated Sharpe is the chance "
        "that the true Sharpe ratio beats the best that luck would give this many strategies."
    )
    return [*parts, note(legend)]


def _cell(cell: Summary) -> str:
    texts = {
        key: f"{value:.6g}" if isinstance(value, float) else value for key, value in cell.items()
    }
    return ", ".join(f"{key}={text}" for key, text in texts.items())


def _sweep(summary: Summary) -> list[str]:
    header = ["After the first fold", "Final\nwealth", "CAGR", "Sharpe", "Deflated\nSharpe", "Edge"]
    rows = (
        [
            *(_name(label, e), wealth(e["final_wealth"]), percent(e["cagr"]), fixed(e["sharpe"])),
            *(fixed(e["deflated_sharpe"]), points(e["edge"]), _interval(e)),
        ]
        for label, e in summary["strategies"].items()
    )
    best = _cell(summary["hindsight_best"]["cell"])
    choices = ([choice["from"], _cell(choice["cell"])] for choice in summary["selections"])
    return [
        note(
            f"{summary['strategy']}: {counted(summary['cells'], 'cell')}, {summary['folds']} folds."
        )
        + f"\n{_heading(summary)}\n{_terms(summary['options'])}",
        table([*header, "95% interval"], rows),
        table(["From", "Walk-forward held"], choices, left=2),
        note(
            f"The result is the walk-forward one. The best cell ({best}) "
            f"is known only with hindsight. Edge is annual log growth over {summary['benchmark']}, "
            f"in points. Sharpe ratios are deflated for {counted(summary['trials'], 'trial')}."
        ),
    ]


def _check(summary: Summary) -> list[str]:
    rows = ([name, test["result"], test["detail"]] for name, test in summary["tests"].items())
    verdict = "No fault was found in" if summary["passed"] else "There is a fault in"
    return [
        table(["Test", "Result", "Detail"], rows, left=3),
        note(f"{verdict} {summary['strategy']}."),
    ]


def _list(summary: Summary) -> list[str]:
    lines = ["Strategies"]
    for name, entry in summary["strategies"].items():
        lines.append(f"  {_name(name, entry):<24}{entry['about']}")
        details = [entry["paper"]] if entry["paper"] else []
        for key, one in entry["parameters"].items():
            words = [word for word in one["words"] if word != one["default"]]
            others = f" (or a number, {', '.join(words)})" if words else ""
            details.append(f"{_cell({key: one['default']})}{others}: {one['about']}")
        lines += [f"{'':<28}{detail}" for detail in details]
    universes = ([f"yahoo:@{name}", about] for name, about in summary["universes"].items())
    return [
        table(["Data set", "Contents"], summary["data_sets"].items(), left=2),
        table(["Universe", "Contents"], universes, left=2),
        "\n".join(lines),
    ]


_KINDS: Mapping[str, Callable[[Summary], list[str]]] = {
    "backtest": _backtest,
    "compare": _compare,
    "sweep": _sweep,
    "orders": lambda summary: orders_text(summary, _terms(summary["options"])),
    "check": _check,
    "list": _list,
}


def format_summary(summary: Summary) -> str:
    """Any command's summary, as text."""
    return "\n\n".join(_KINDS[summary["kind"]](summary))
