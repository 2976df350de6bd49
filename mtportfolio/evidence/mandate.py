"""What a mandate did to a run: the impact paid, the limits that bound, and where the edge arose."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from mtportfolio.account.events import BAND, BREACH, FINISHING, MAX_LEVERAGE, REBALANCE, STRANDED
from mtportfolio.account.history import History
from mtportfolio.account.limits import limits_set
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.by_group import holdings_by_group
from mtportfolio.engine.scenario import Scenario
from mtportfolio.errors import as_typed, listing
from mtportfolio.notices import notify
from mtportfolio.storage.summaries import MOST_UNFILLED, Entry, Findings, Limits
from mtportfolio.view.arrays import TRADABLE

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
        goes_on = events & (FINISHING | BAND) == FINISHING
        rebalances = events[(events & REBALANCE != 0) & ~goes_on]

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


def _trades_over_volume(history: History, weights: Array, scenario: Scenario) -> int:
    """How many trades were larger than the asset's mean volume in a day, forced sales aside."""
    invested = (scenario.trading.aum or 0.0) * history.invested(np.s_[:])
    if history.money is not None:
        invested = history.money.invested
    columns = np.argsort(scenario.arrays.columns[:-1])
    kept = scenario.view.kept[scenario.first :]
    volume = scenario.liquidity.volume
    count = 0
    for t in np.flatnonzero(history.traded[: scenario.market.periods]):
        trades = weights[t] * invested[t]
        if t > 0:
            relatives = scenario.arrays.relatives[t - 1, columns]
            trades -= weights[t - 1] * invested[t - 1] * relatives * kept[t - 1]
        is_chosen = scenario.arrays.status[t, columns] == TRADABLE
        count += int(np.count_nonzero(is_chosen & (np.abs(trades) > volume[t])))
    return count


def notify_of_volume(
    runs: Mapping[str, History], weights: Mapping[str, pd.DataFrame], scenario: Scenario
) -> None:
    """Say where an account was too large for the volume: in its trades, or under a cap its book."""
    cap = as_typed("--max-participation")
    if scenario.trading.max_participation is not None:
        shares = {label: run.mean_unfilled(scenario.market.periods) for label, run in runs.items()}
        over = [
            f"{label} ({share:.0%})" for label, share in shares.items() if share > MOST_UNFILLED
        ]
        if over:
            text = (
                f"Under {cap}, much of the book was waiting for volume on an average day, so the "
                f"figures are not those of the strategy's own weights: {listing(over, _MAX_NAMED)}."
            )
            notify("unfilled", "caution", text)
    elif scenario.trading.minds_volume:
        with np.errstate(over="ignore", invalid="ignore"):
            counts = {
                label: _trades_over_volume(run, weights[label].to_numpy(), scenario)
                for label, run in runs.items()
            }
        over = [f"{label} ({count:,})" for label, count in counts.items() if count]
        if over:
            text = (
                "Some trades were larger than a whole day's mean volume, where the square-root law "
                f"of impact is not known to hold: {listing(over, _MAX_NAMED)}. {cap} spreads such "
                "trades over days."
            )
            notify("over-volume", "caution", text)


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
