"""What a mandate did to a run: the impact paid, the limits that bound, and where the edge arose."""

from collections.abc import Sequence

import numpy as np

from mtportfolio.account.events import BREACH, REBALANCE, STRANDED
from mtportfolio.account.history import History
from mtportfolio.account.limits import limits_set
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.scenario import Scenario
from mtportfolio.errors import listing
from mtportfolio.notices import Notice
from mtportfolio.storage.data import Summary


def mandate_stats(history: History, scenario: Scenario, passive: bool) -> Summary:
    """The keys `impact_paid` and `limits`, each where it applies."""
    periods = scenario.market.periods
    stats: Summary = {}
    if scenario.trading.aum is not None:
        impact = np.zeros(periods) if history.impact is None else history.impact[:periods]
        logs = np.log(history.growth[:periods])
        with np.errstate(over="ignore"):
            stats["impact_paid"] = impact[impact > 0] @ np.exp(logs.cumsum() - logs)[impact > 0]

    limits = [limit for limit in limits_set(scenario.trading) if limit.binds_passive or not passive]
    if limits and history.events is not None and history.impact is not None:
        events = history.events[:periods]

        def count(bit: int) -> int:
            return int(np.count_nonzero(events & bit))

        stats["limits"] = {
            "rebalances": count(REBALANCE),
            "bound": {limit.key: count(limit.event) for limit in limits},
            "left_in_cash": count(STRANDED),
            "breaches": count(BREACH),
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
            "day, or a group with a minimum had nothing to buy. Periods in which one was: "
            f"{breached}."
        )
        notices.append(Notice("breach", "caution", text))
    return notices


def _by_group(raw: History, scenario: Scenario) -> tuple[Array, Array]:
    """Each period's weight in each group, with cash last, and what that weight grew to."""
    assert raw.weights is not None
    periods, groups = scenario.market.periods, scenario.tasks.groups.values()
    home = {asset: g for g, assets in enumerate(groups) for asset in assets}
    homes = np.array([home.get(asset, len(groups)) for asset in (*scenario.market.assets, "")])
    homes = homes[raw.arrays.columns]
    order = homes.argsort(kind="stable")
    starts = homes[order].searchsorted(np.arange(len(groups) + 1))
    weights = raw.weights[:periods]
    held, grown = (
        np.add.reduceat(values.take(order, axis=1), starts, axis=1)
        for values in (weights, weights * raw.arrays.relatives[:periods])
    )
    return held, grown


def edge_splits(runs: Sequence[History], benchmark: History, scenario: Scenario) -> list[Summary]:
    """Each run's edge in two parts that sum to it, as in Brinson's attribution.

    `edge_between` is the growth over the same portfolios of each group, held at the benchmark's
    shares. `edge_within` is the rest, and bears all the costs.
    """
    tasks, periods, years = scenario.tasks, scenario.market.periods, scenario.clock.years
    if tasks.turns or len(tasks.groups) < 2 or benchmark.weights is None:
        return [{} for _ in runs]
    theirs, their_grown = _by_group(benchmark, scenario)

    def split(raw: History) -> Summary:
        own, own_grown = (theirs, their_grown) if raw is benchmark else _by_group(raw, scenario)
        # In a group that the strategy does not hold, it is given the benchmark's portfolio.
        neutral = np.divide(own_grown * theirs, own, out=their_grown.copy(), where=own > 0)
        between = np.log(own_grown.sum(axis=1) / neutral.sum(axis=1)).sum()
        edge = np.log(raw.growth[:periods] / benchmark.growth[:periods]).sum()
        return {"edge_within": (edge - between) / years, "edge_between": between / years}

    return [{} if raw.weights is None else split(raw) for raw in runs]
