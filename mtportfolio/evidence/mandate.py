"""What a mandate did to a run: the impact paid, the limits that bound, and where the edge arose."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from mtportfolio.account.events import BAND, BREACH, FINISHING, MAX_LEVERAGE, REBALANCE, STRANDED
from mtportfolio.account.history import History
from mtportfolio.account.limits import limits_set
from mtportfolio.engine.by_group import holdings_by_group
from mtportfolio.engine.scenario import Scenario
from mtportfolio.errors import listing
from mtportfolio.notices import notify
from mtportfolio.storage.summaries import Entry, Findings, Limits

_MAX_NAMED = 8  # Strategies in one notice


def mandate_findings(history: History, scenario: Scenario, passive: bool) -> Findings:
    """The keys `impact_paid` and `limits`, each where it applies."""
    periods = scenario.market.periods
    figures = Findings()
    if scenario.trading.aum is not None:
        impact = np.zeros(periods) if history.impact is None else history.impact[:periods]
        logs = np.log(history.growth[:periods])
        with np.errstate(over="ignore"):
            figures["impact_paid"] = impact[impact > 0] @ np.exp(logs.cumsum() - logs)[impact > 0]

    limits = [limit for limit in limits_set(scenario.trading) if limit.binds_passive or not passive]
    if passive and not history.is_signed:
        limits = [limit for limit in limits if limit.event != MAX_LEVERAGE]
    if limits and history.events is not None and history.impact is not None:
        events = history.events[:periods]
        # A close that only goes on with an earlier trade is not another rebalance.
        rebalances = events[events & (FINISHING | BAND) != FINISHING]

        def count(bit: int) -> int:
            return int(np.count_nonzero(rebalances & bit))

        figures["limits"] = Limits(
            rebalances=count(REBALANCE),
            bound={limit.key: count(limit.event) for limit in limits},
            left_in_cash=count(STRANDED),
            breaches=int(np.count_nonzero(events & BREACH)),
        )
    return figures


def _counts(entries: dict[str, Entry], key: Literal["left_in_cash", "breaches"]) -> str:
    """The strategies for which this count is not 0, each with its count."""
    counts = {label: entry.get("limits", {}).get(key) for label, entry in entries.items()}
    return listing((f"{label} ({count:,})" for label, count in counts.items() if count), _MAX_NAMED)


def notify_of_limits(entries: dict[str, Entry]) -> None:
    """Say where the limits left money in cash, and where they could not be kept."""
    stranded = _counts(entries, "left_in_cash")
    if stranded:
        text = (
            "The limits left money in cash, as the target held too few assets or groups to take "
            f"it. Rebalances at which they did: {stranded}."
        )
        notify("left-in-cash", "caution", text)
    breached = _counts(entries, "breaches")
    if breached:
        text = (
            "A limit was breached, because a position was frozen, a trade was too large for one "
            "day, or a group with a minimum had nothing to buy. Periods in which one was: "
            f"{breached}."
        )
        notify("breach", "caution", text)


def edge_splits(runs: Sequence[History], benchmark: History, scenario: Scenario) -> list[Findings]:
    """Each run's edge in two parts that sum to it, as in Brinson's attribution.

    `edge_between` is the growth over the same portfolios of each group, held at the benchmark's
    shares. `edge_within` is the rest, and bears all the costs.
    """
    if scenario.tasks.turns or len(scenario.tasks.groups) < 2 or benchmark.weights is None:
        return [Findings() for _ in runs]
    periods = scenario.market.periods
    years = scenario.clock.years
    theirs = holdings_by_group(benchmark, scenario)

    def split(history: History) -> Findings:
        if history.weights is None or history.is_signed or benchmark.is_signed:
            return Findings()  # A group whose longs and shorts cancel has no return.
        own = theirs if history is benchmark else holdings_by_group(history, scenario)
        # In a group that the strategy does not hold, it is given the benchmark's portfolio.
        reweighted = theirs.grown.copy()
        np.divide(own.grown * theirs.held, own.held, out=reweighted, where=own.held > 0)
        between = np.log(own.grown.sum(axis=1) / reweighted.sum(axis=1)).sum()
        edge = np.log(history.growth[:periods] / benchmark.growth[:periods]).sum()
        return Findings(edge_within=(edge - between) / years, edge_between=between / years)

    return [split(history) for history in runs]
