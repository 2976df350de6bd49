"""Summaries as plain text for a terminal."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mtportfolio.notices import ARBITRARY_GROUPS, headed, notices_in
from mtportfolio.reports.inspection import format_inspection
from mtportfolio.reports.listings import format_catalogue, format_check
from mtportfolio.reports.orders import orders_text
from mtportfolio.reports.text import answers, fields, simulation
from mtportfolio.reports.text.answers import Answer
from mtportfolio.reports.text.borrowed import momentum_caution
from mtportfolio.reports.text.console import note, table
from mtportfolio.reports.text.extras import balance_table, extra_tables, strategy_table
from mtportfolio.reports.text.leverage import (
    BEAT_CASH,
    against_cash,
    borrowing_terms,
    is_about_cash,
)
from mtportfolio.reports.text.luck import LUCK, luck, luck_across
from mtportfolio.reports.text.money import deciding_means, ending
from mtportfolio.reports.text.numbers import counted, marked, whole
from mtportfolio.reports.text.phrases import (
    lag,
    overlays_in,
    parameters,
    schedule,
    sentences,
    size,
    slots_in,
)
from mtportfolio.reports.text.plans import plan_terms
from mtportfolio.reports.text.sharing import SHARING, sharing, sharing_across
from mtportfolio.reports.text.winner import WHO, rank_rule, winner, winner_across
from mtportfolio.storage.summaries import (
    ComparisonSummary,
    MarketSummary,
    RunSummary,
    StoredOptions,
    SweepSummary,
)
from mtportfolio.storage.verdict import Verdict, rows_of, verdict_across, verdict_of

_MAX_LEARNERS = 3  # Of which it is said whether sharing helped
_UNUSUAL = (fields.IF_DECIDED, fields.NO_LAG, fields.LARGEST_GROUP)
_BACKTEST = (
    fields.FINAL,
    fields.IF_DECIDED,
    fields.NO_LAG,
    replace(fields.LARGEST_GROUP, letters=12),
    fields.CAGR,
    fields.REAL_CAGR,
    replace(fields.VOLATILITY, title="Vola-\ntility"),
    fields.SHARPE,
    fields.DRAWDOWN,
    fields.TURNOVER,
    fields.FEES,
)
_EVIDENCE = (fields.EDGE, fields.INTERVAL, fields.SHARPE, fields.DEFLATED)
_DEFLATED = (
    "The deflated Sharpe ratio is the chance that a strategy's true lead is above the best that "
    "luck would give"
)


def terms_line(options: StoredOptions, applied_lag: str, slots: Sequence[str] = ()) -> str:
    """The fee, the lag and the schedule, and then any overlays and slots."""
    terms = [
        f"Fee {options['fee_bps']:g} bp a side",
        f"lag {applied_lag}",
        f"rebalancing {schedule(options)}",
        *overlays_in(options),
        *slots,
        *plan_terms(options),
        *borrowing_terms(options),
    ]
    if options["cash_rate"]:
        terms.append(f"cash earns {options['cash_rate']:.2%} a year")
    return note(f"{', '.join(terms)}.")


def _terms(summary: RunSummary) -> str:
    options = summary["options"]
    return terms_line(options, lag(options, summary["strategies"]), slots_in(summary))


def _heading(summary: MarketSummary) -> str:
    dates = f"{summary['start']} to {summary['end']}" if summary["start"] else "undated"
    return note(
        f"{summary['market']}: {size(summary)}, {summary['periods']:,} periods ({dates}), "
        f"{summary['periods_per_year']:.4g} a year."
    )


def _asked(question: str, answer: Answer | None, caution: str = "") -> str:
    return "" if answer is None else note(sentences(question, str(answer), caution))


def _who_won(summary: MarketSummary, verdict: Verdict[str]) -> str:
    """The winner, whether its lead could be luck, and whether a hedged book beat cash."""
    said = [
        _asked(WHO, winner(summary, verdict), momentum_caution(summary)),
        _asked(LUCK, luck(summary, verdict)),
    ]
    place = 0 if is_about_cash(summary, verdict) else len(said)
    said.insert(place, _asked(BEAT_CASH, against_cash(summary, verdict)))
    return "\n".join(filter(None, said))


def _sharing(found: Sequence[Answer]) -> str:
    lines = [_asked(SHARING, answer) for answer in found[:_MAX_LEARNERS]]
    if len(found) > _MAX_LEARNERS:
        lines.append(note(f"The report answers that for all {len(found)} learners that share."))
    return "\n".join(lines)


def _after_table(summary: MarketSummary, verdict: Verdict[str]) -> list[str]:
    return [_sharing(sharing(summary)), *extra_tables(summary, verdict)]


def _backtest(summary: MarketSummary) -> list[str]:
    verdict = verdict_of([summary])
    explained = fields.applicable(summary, _UNUSUAL, list(summary["strategies"]))
    meanings = fields.meanings([*explained, fields.sharpe(summary["options"])])
    per_unit = [
        strategy_table(summary, "Strategy", _BACKTEST),
        note(f"Wealth and fees are per unit staked. {meanings}"),
    ]
    parts = [*per_unit, _who_won(summary, verdict), balance_table(summary, verdict)]
    if verdict.basis != "growth":  # What decides comes first.
        parts = [balance_table(summary, verdict), _who_won(summary, verdict), *per_unit]
    return [f"{_heading(summary)}\n{_terms(summary)}", *parts, *_after_table(summary, verdict)]


def _market(market: MarketSummary) -> list[str]:
    verdict = verdict_of([market])
    entries = market["strategies"]
    other_lag = fields.edge_at_other_lag(market)
    wanted = (fields.FINAL, fields.IF_DECIDED, *_EVIDENCE, *fields.BREAK_EVENS, other_lag)
    columns = fields.applicable(market, wanted, list(entries))
    rows = []
    for label, rank in verdict.ranks(among=entries).items():
        name = marked(label, entries[label]["hindsight"])
        rows.append([whole(rank), name, *(column.text(market, label) for column in columns)])
    board = table(["#", "Strategy", *(column.title for column in columns)], rows, left=2)
    return [
        f"{_heading(market)}\n{board}",
        _who_won(market, verdict),
        balance_table(market, verdict),
        *_after_table(market, verdict),
    ]


def _edges_by_market(summary: ComparisonSummary, verdict: Verdict[str]) -> str:
    ranks = verdict.ranks(among=summary["strategies"])
    labels = [label for label in ranks if label != summary["benchmark"]]
    if not labels:
        return ""
    names = [marked(label, summary["strategies"][label]["hindsight"]) for label in labels]
    rows = [
        [name, *(fields.EDGE.text(market, label) for label in labels)]
        for name, market in summary["markets"].items()
    ]
    return table([f"Edge in each {answers.part_of(summary)}", *names], rows)


def _money_by_market(summary: ComparisonSummary, verdict: Verdict[str]) -> str:
    if verdict.basis == "growth":
        return ""
    labels = verdict.contenders
    rows = [
        [name, *(ending(rows_of(market)[label]) for label in labels)]
        for name, market in summary["markets"].items()
    ]
    return table([f"Final balance in each {answers.part_of(summary)}", *labels], rows)


def _all_markets(summary: ComparisonSummary) -> list[str]:
    verdict = verdict_across(summary)
    columns = fields.ACROSS_MARKETS
    means = deciding_means(summary, verdict)
    rows = []
    for label, rank in verdict.ranks(among=summary["strategies"]).items():
        standing = summary["strategies"][label]
        name = marked(label, standing["hindsight"])
        money = [mean.written(verdict.scores[label]) for mean in means]
        rows.append([whole(rank), name, *money, *(column.written(standing) for column in columns)])
    titles = [*(mean.title for mean in means), *(column.title for column in columns)]
    board = table(["#", "Strategy", *titles], rows, left=2)
    cautions = map(momentum_caution, summary["markets"].values())
    return [
        _edges_by_market(summary, verdict),
        _money_by_market(summary, verdict),
        f"All {len(summary['markets'])} {answers.part_of(summary)}s\n{board}",
        _asked(WHO, winner_across(summary, verdict), max(cautions)),
        _asked(LUCK, luck_across(summary, verdict)),
        _sharing(sharing_across(summary)),
    ]


def _compare(summary: ComparisonSummary) -> list[str]:
    markets = summary["markets"].values()
    parts = [_terms(summary)]
    legend = f"Edge is annual log growth over {summary['benchmark']}, in points."
    legend += f" {rank_rule(summary)}"
    if summary.get("windows") and len(markets) > 1:
        legend += " Each span starts afresh. The report and leaderboard.csv have more on each."
    else:
        legend += f" {_DEFLATED} so many strategies."
        legend += f" {fields.sharpe(summary['options']).meaning}"
        for market in markets:
            parts += _market(market)
    if len(markets) > 1:
        parts += _all_markets(summary)
    return [*parts, note(legend)]


def _sweep(summary: SweepSummary) -> list[str]:
    verdict = verdict_of([summary])
    grid = f"{counted(summary['cells'], 'cell')}, {summary['folds']} folds"
    best = parameters(summary["hindsight_best"]["cell"])
    held = [[choice["from"], parameters(choice["cell"])] for choice in summary["selections"]]
    return [
        "\n".join([note(f"{summary['strategy']}: {grid}."), _heading(summary), _terms(summary)]),
        strategy_table(summary, "After the first fold", (fields.FINAL, fields.CAGR, *_EVIDENCE)),
        table(["From", "Walk-forward held"], held, left=2),
        note(
            f"The result is the walk-forward one. The best cell ({best}) "
            f"is known only with hindsight. Edge is annual log growth over {summary['benchmark']}, "
            f"in points. {_DEFLATED} {counted(summary['trials'], 'trial')}. "
            f"{fields.sharpe(summary['options']).meaning}"
        ),
        _who_won(summary, verdict),
        balance_table(summary, verdict),
        *_after_table(summary, verdict),
    ]


def _simulate(summary: Any) -> list[str]:
    plan, *rest = simulation.screen(summary)
    return ["\n".join([_heading(summary), _terms(summary), plan]), *rest]


def _orders(summary: Any) -> list[str]:
    strategies = {summary["strategy"]: summary}
    applied_lag = lag(summary["options"], strategies)
    slots = slots_in({"options": summary["options"], "strategies": strategies})
    return orders_text(summary, terms_line(summary["options"], applied_lag, slots))


# Each takes the summary of its own kind.
_KINDS: Mapping[str, Callable[[Any], list[str]]] = {
    "backtest": _backtest,
    "compare": _compare,
    "sweep": _sweep,
    "simulate": _simulate,
    "orders": _orders,
    "check": format_check,
    "list": format_catalogue,
    "inspect": format_inspection,
}


def format_summary(summary: Mapping[str, Any]) -> str:
    """Any command's summary, as text."""
    parts = _KINDS[summary["kind"]](summary)
    parts += [note(one) for one in notices_in(summary) if one.code == ARBITRARY_GROUPS]
    return "\n\n".join(filter(None, parts))


def format_result(summary: Mapping[str, Any]) -> str:
    """A result as Python prints it: the same, and then its serious notices."""
    serious = [note(headed(one)) for one in notices_in(summary) if one.severity == "serious"]
    return "\n\n".join([format_summary(summary), *serious])
