"""The evidence in a summary: edges with their intervals, and whether sharing helped."""

from collections.abc import Sequence

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.metrics import Metrics
from mtportfolio.engine.strategy import ConfiguredStrategy
from mtportfolio.evidence.significance import Moments, deflated_sharpe, intervals, moments_of
from mtportfolio.storage.data import BacktestData, Summary, is_contender

_ENDS = {0.0: "alone", "inf": "pooled"}  # The values of b that a shared one is compared with


def excess_of(data: BacktestData, against: str = "benchmark") -> Array:
    """Each strategy's log growth over a column of the context, in each period."""
    return np.asarray(np.log(data.growth.to_numpy()) - np.log(data.context[[against]].to_numpy()))


def active_moments(data: BacktestData) -> dict[str, Moments]:
    """The moments of each strategy's simple return less the benchmark's."""
    active = data.growth.sub(data.context["benchmark"], axis=0)
    per_year = data.summary["periods_per_year"]
    return {label: moments_of(column.to_numpy(), per_year) for label, column in active.items()}


def _add_edges(data: BacktestData, against: str, key: str) -> None:
    summary, excess = data.summary, excess_of(data, against)
    rows = zip(excess.sum(0), intervals(excess, summary["years"]), strict=True)
    for (label, entry), (total, ends) in zip(summary["strategies"].items(), rows, strict=True):
        tested = not entry["hindsight"] and (label != summary["benchmark"] or key != "edge")
        low, high = ends if tested else (None, None)
        entry |= {key: total / summary["years"], f"{key}_low": low, f"{key}_high": high}


def add_evidence(data: BacktestData, metrics: dict[str, Metrics]) -> None:
    """Add each strategy's edge, its interval and its deflated Sharpe ratios to the summary."""
    summary = data.summary
    _add_edges(data, "benchmark", "edge")
    entries, size = summary["strategies"], (summary["periods"], summary["periods_per_year"])
    tried = [label for label, entry in entries.items() if is_contender(entry)]
    rivals = [label for label in tried if label != summary["benchmark"]]
    for key, labels, moments in (
        ("deflated_sharpe", tried, metrics),
        ("deflated_sharpe_vs_benchmark", rivals, active_moments(data)),
    ):
        trials = [moments[label].sharpe for label in labels]
        for label, entry in entries.items():
            entry[key] = deflated_sharpe(moments[label], trials, *size) if label in labels else None


def _alike(one: ConfiguredStrategy, other: ConfiguredStrategy) -> bool:
    return {**one.params, "b": None} == {**other.params, "b": None}


def sharing_pairs(
    strategies: Sequence[ConfiguredStrategy],
) -> list[tuple[ConfiguredStrategy, ConfiguredStrategy]]:
    """Each shared learner with the same learner alone, and pooled.

    Learners that also differ in other parameters are paired only where no two are alike.
    """
    learners = [one for one in strategies if one.strategy.multitask]
    pairs = [
        (one, end)
        for one in learners
        for end in learners
        if one.strategy.rule is end.strategy.rule
        and one.params["b"] not in _ENDS
        and end.params["b"] in _ENDS
    ]
    return [pair for pair in pairs if _alike(*pair)] or pairs


def sharing_gaps(data: BacktestData, strategies: Sequence[ConfiguredStrategy]) -> list[Summary]:
    """Each shared learner's annual log growth over the learners that it is paired with."""
    if not (pairs := sharing_pairs(strategies)):
        return []
    logs, years = np.log(data.growth), data.summary["years"]
    gaps = np.column_stack([logs[one.label] - logs[end.label] for one, end in pairs])
    return [
        {
            "strategy": one.label,
            "against": end.label,
            "end": _ENDS[end.params["b"]],
            "gap": total / years,
            "gap_low": low,
            "gap_high": high,
            "like_for_like": _alike(one, end),
        }
        for (one, end), total, (low, high) in zip(
            pairs, gaps.sum(axis=0), intervals(gaps, years), strict=True
        )
    ]
