"""What a mandate did to a run: the impact paid, the limits that bound, and where the edge arose."""

from collections.abc import Sequence

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.engine import constraints
from mtportfolio.engine.runs import RunArrays
from mtportfolio.engine.scenario import Scenario
from mtportfolio.errors import listing
from mtportfolio.notices import Notice
from mtportfolio.storage.data import Summary

_LIMITS = {
    "max_weight": constraints.CAP,
    "group_limits": constraints.GROUP,
    "max_turnover": constraints.BUDGET,
    "min_trade": constraints.BAND,
    "max_participation": constraints.PARTICIPATION,
}


def mandate_stats(raw: RunArrays, scenario: Scenario, passive: bool) -> Summary:
    """The keys `impact_paid` and `limits`, each where it applies."""
    periods, trading, rules = scenario.market.periods, scenario.trading, scenario.rules
    stats: Summary = {}
    if trading.aum is not None:
        impact = np.zeros(periods) if raw.impact is None else raw.impact[:periods]
        logs = np.log(raw.growth[:periods])
        with np.errstate(over="ignore"):
            stats["impact_paid"] = impact[impact > 0] @ np.exp(logs.cumsum() - logs)[impact > 0]
    stated = [
        rules.caps,
        rules.floors or rules.ceilings,
        trading.max_turnover is not None,
        rules.band,
    ]
    applies = [*(bool(one) and not passive for one in stated), trading.max_participation]
    if raw.events is not None and any(applies):
        events = raw.events[:periods]

        def count(bit: int) -> int:
            return int(np.count_nonzero(events & bit))

        bits = zip(_LIMITS.items(), applies, strict=True)
        stats["limits"] = {
            "rebalances": count(constraints.REBALANCE),
            "bound": {name: count(bit) for (name, bit), is_set in bits if is_set},
            "left_in_cash": count(constraints.STRANDED),
            "breaches": count(constraints.BREACH),
        }
    return stats


def limit_notices(entries: dict[str, Summary]) -> list[Notice]:
    """Notices of money that the limits left in cash, and of limits that could not be kept."""

    def counts(key: str) -> str:
        found = {label: entry.get("limits", {}).get(key) for label, entry in entries.items()}
        return listing((f"{label} ({count:,})" for label, count in found.items() if count), 8)

    notices = []
    if stranded := counts("left_in_cash"):
        text = (
            "The limits left money in cash, as the target held too few assets or groups to take "
            f"it. Rebalances at which they did: {stranded}."
        )
        notices.append(Notice("left-in-cash", "caution", text))
    if breached := counts("breaches"):
        text = (
            "A limit was breached, because a position was frozen, a trade was too large for one "
            "day, or a target held nothing in a group with a minimum. Periods in which one was: "
            f"{breached}."
        )
        notices.append(Notice("breach", "caution", text))
    return notices


def _by_group(raw: RunArrays, scenario: Scenario) -> tuple[Array, Array]:
    """Each period's weight in each group, with cash last, and what that weight grew to."""
    assert raw.weights is not None
    periods, groups = scenario.market.periods, scenario.tasks.groups.values()
    home = {asset: g for g, assets in enumerate(groups) for asset in assets}
    homes = np.array([*map(home.__getitem__, scenario.market.assets), len(groups)])
    homes = homes[raw.arrays.columns]
    order = homes.argsort(kind="stable")
    starts = homes[order].searchsorted(np.arange(len(groups) + 1))
    weights = raw.weights[:periods]
    held, grown = (
        np.add.reduceat(values.take(order, axis=1), starts, axis=1)
        for values in (weights, weights * raw.arrays.relatives[:periods])
    )
    return held, grown


def edge_splits(
    runs: Sequence[RunArrays], benchmark: RunArrays, scenario: Scenario
) -> list[Summary]:
    """Each run's edge in two parts that sum to it, as in Brinson's attribution.

    `edge_between` is the growth over the same portfolios of each group, held at the benchmark's
    shares. `edge_within` is the rest, and bears all the costs.
    """
    tasks, periods, years = scenario.tasks, scenario.market.periods, scenario.clock.years
    if tasks.turns or len(tasks.groups) < 2 or benchmark.weights is None:
        return [{} for _ in runs]
    theirs, their_grown = _by_group(benchmark, scenario)

    def split(raw: RunArrays) -> Summary:
        own, own_grown = (theirs, their_grown) if raw is benchmark else _by_group(raw, scenario)
        # In a group that the strategy does not hold, it is given the benchmark's portfolio.
        neutral = np.divide(own_grown * theirs, own, out=their_grown.copy(), where=own > 0)
        between = np.log(own_grown.sum(axis=1) / neutral.sum(axis=1)).sum()
        edge = np.log(raw.growth[:periods] / benchmark.growth[:periods]).sum()
        return {"edge_within": (edge - between) / years, "edge_between": between / years}

    return [{} if raw.weights is None else split(raw) for raw in runs]
