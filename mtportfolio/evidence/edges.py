"""The evidence in a summary: edges with their intervals, and whether sharing helped."""

from collections.abc import Mapping, Sequence
from typing import Final, Literal

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.metrics import Metrics, sized
from mtportfolio.engine.strategy import ConfiguredStrategy
from mtportfolio.evidence.significance import Moments, deflated_sharpe, intervals, moments_of
from mtportfolio.storage.data import BacktestData
from mtportfolio.storage.summaries import Entry, MarketSummary, SharingGap
from mtportfolio.storage.verdict import has_edge, is_contender

# The values of b that a shared one is compared with
_ENDS: dict[object, Literal["alone", "pooled"]] = {0.0: "alone", "inf": "pooled"}
_CROSSINGS: Final = ("break_even_fee_bps", "capacity")  # Where an edge ends


def excess_of(data: BacktestData) -> Array:
    """Each strategy's log growth over the benchmark, in each period."""
    benchmark = data.context[["benchmark"]].to_numpy()
    return np.asarray(np.log(data.growth.to_numpy()) - np.log(benchmark))


def active_moments(data: BacktestData) -> dict[str, Moments]:
    """The moments of each strategy's simple return less the benchmark's."""
    active = data.growth.sub(data.context["benchmark"], axis=0)
    per_year = data.summary["periods_per_year"]
    return {label: moments_of(column.to_numpy(), per_year) for label, column in active.items()}


def _is_ruined(summary: MarketSummary, label: str) -> bool:
    """Whether a strategy was, or a benchmark that is not among them."""
    entry = summary["strategies"].get(label) or summary["benchmark_figures"]
    return entry.get("ruined") is not None


def _is_testable(entry: Entry) -> bool:
    """Hindsight is no matter of luck, and an edge without a size cannot be tested."""
    return not entry["hindsight"] and has_edge(entry)


def _add_edges(data: BacktestData) -> None:
    summary = data.summary
    excess = excess_of(data)
    totals = excess.sum(axis=0)
    ends = intervals(excess, summary["years"])
    for place, (label, entry) in enumerate(summary["strategies"].items()):
        after_ruin = _is_ruined(summary, label) or _is_ruined(summary, summary["benchmark"])
        entry["edge"] = sized(totals[place] / summary["years"], after_ruin)
        entry["edge_low"] = None
        entry["edge_high"] = None
        if _is_testable(entry) and label != summary["benchmark"]:
            entry["edge_low"], entry["edge_high"] = ends[place]
        for key in _CROSSINGS:
            if after_ruin and key in entry:
                entry[key] = None


def _add_edges_over_cash(data: BacktestData) -> None:
    """A book with little net exposure is no rival of buy and hold, so cash is a yardstick too."""
    entries = data.summary["strategies"]
    labels = [label for label, entry in entries.items() if entry.get("signed")]
    if not labels:
        return
    years = data.summary["years"]
    excess = np.log(data.growth[labels].to_numpy()) - np.log(data.context[["cash"]].to_numpy())
    for label, total, ends in zip(
        labels, excess.sum(axis=0), intervals(excess, years), strict=True
    ):
        entry = entries[label]
        edge = sized(total / years, _is_ruined(data.summary, label))
        low, high = (None, None) if edge is None or entry["hindsight"] else ends
        entry["edge_over_cash"] = edge
        entry["edge_over_cash_low"] = low
        entry["edge_over_cash_high"] = high


def _deflated(
    summary: MarketSummary, moments: Mapping[str, Metrics | Moments], tried: list[str]
) -> dict[str, float]:
    """The deflated Sharpe ratio of each strategy that was tried, allowing for all of them."""
    trials = [moments[label].sharpe for label in tried]
    periods = summary["periods"]
    per_year = summary["periods_per_year"]
    return {label: deflated_sharpe(moments[label], trials, periods, per_year) for label in tried}


def add_evidence(data: BacktestData, metrics: dict[str, Metrics]) -> None:
    """Add each strategy's edge, its interval and its deflated Sharpe ratios to the summary."""
    _add_edges(data)
    _add_edges_over_cash(data)
    summary = data.summary
    contenders = [label for label, entry in summary["strategies"].items() if is_contender(entry)]
    rivals = [label for label in contenders if label != summary["benchmark"]]
    over_cash = _deflated(summary, metrics, contenders)
    over_benchmark = _deflated(summary, active_moments(data), rivals)
    for label, entry in summary["strategies"].items():
        entry["deflated_sharpe"] = over_cash.get(label)
        entry["deflated_sharpe_vs_benchmark"] = (
            over_benchmark.get(label) if _is_testable(entry) else None
        )


def shares_in_part(configured: ConfiguredStrategy) -> bool:
    """Whether a strategy is a multitask learner whose b is at neither end."""
    return configured.strategy.multitask and configured.params["b"] not in _ENDS


def _alike(one: ConfiguredStrategy, other: ConfiguredStrategy) -> bool:
    """Whether two learners differ only in b."""
    return {**one.params, "b": None} == {**other.params, "b": None}


def sharing_pairs(
    strategies: Sequence[ConfiguredStrategy],
) -> list[tuple[ConfiguredStrategy, ConfiguredStrategy]]:
    """Each shared learner with the same learner alone, and pooled.

    Learners that also differ in other parameters are paired only where no two are alike.
    """
    learners = [one for one in strategies if one.strategy.multitask]
    shared = list(filter(shares_in_part, learners))
    ends = [one for one in learners if one.params["b"] in _ENDS]
    pairs = [(one, end) for one in shared for end in ends if one.strategy.rule is end.strategy.rule]
    return [pair for pair in pairs if _alike(*pair)] or pairs


def sharing_gaps(data: BacktestData, strategies: Sequence[ConfiguredStrategy]) -> list[SharingGap]:
    """Each shared learner's annual log growth over the learners that it is paired with."""
    lasting = [one for one in strategies if not _is_ruined(data.summary, one.label)]
    pairs = sharing_pairs(lasting)
    if not pairs:
        return []
    logs = np.log(data.growth)
    years = data.summary["years"]
    gaps = np.column_stack([logs[one.label] - logs[end.label] for one, end in pairs])
    totals = gaps.sum(axis=0)
    ends = intervals(gaps, years)
    return [
        SharingGap(
            strategy=one.label,
            against=end.label,
            end=_ENDS[end.params["b"]],
            gap=totals[place] / years,
            gap_low=ends[place, 0],
            gap_high=ends[place, 1],
            like_for_like=_alike(one, end),
        )
        for place, (one, end) in enumerate(pairs)
    ]
