"""What is recorded of an account over a run."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from mtportfolio.account.books import SLACK
from mtportfolio.account.events import RUINED
from mtportfolio.account.targets import Overlaid, Targets
from mtportfolio.compiler.jit import Array
from mtportfolio.view.arrays import MarketArrays


class RecordLevel(IntEnum):
    """How much of a run is recorded."""

    RETURNS = 0
    WEIGHTS = 1  # With the strategy's own details, which it may thin if they are many
    EVERYTHING = 2  # With all of those details, and a compiled strategy's orders


class Money(NamedTuple):
    """An account with flows, in money. Each array has an entry for each period."""

    flows: Array  # What was really paid in at the close before it. A withdrawal is negative.
    invested: Array  # The balance after that close's flow and costs
    closing: Array  # The balance at its own close


class Settlements(NamedTuple):
    """What was paid or received when a provisional sale was settled."""

    periods: Array
    assets: Array  # Positions in the market
    amounts: Array  # Per unit of the value that the period began with, after its costs
    financed: Array  # Whether the account was signed, and so also paid for the time between
    borrow: Array  # The borrow fee for that time, in the unit of the amounts
    cash: Array  # The interest on cash that was made up for that time, or taken back, likewise

    def since(self, first: int) -> "Settlements":
        """Those from period `first` on, which becomes period 0."""
        later = self.periods >= first
        kept = Settlements(*(column[later] for column in self))
        return kept._replace(periods=kept.periods - first)


@dataclass(slots=True)
class History:
    """One run. Its arrays have a row for each period, with the padding.

    Attributes:
        arrays: The market that it traded, whose columns are those of `weights`.
        growth: The time-weighted growth of wealth, after costs.
        turnover: Purchases plus sales at the close before each period, per unit of value.
        cost: The fees and impact of that trade, per unit of value.
        weights: What is held during each period, if that was recorded.
        impact: The part of the cost that was market impact.
        holding_cost: The annual fee in each period, per unit of the value after its trade.
        borrow: The fees on short positions in the same unit, if leverage is allowed.
        interest: The spread on debt, likewise.
        unpaid: In a period of ruin, the share of every gain, loss and cost that the lenders bore.
        unfilled: The share of the book that waits for volume during each period.
        events: The bits of `account.events`.
        money: The balance, if there are flows.
        settlements: Those of suspended assets, if there were any.
        targets: The orders of the whole view, if they can be replayed at other costs.
        overlaid: What overlays did to those orders, if any applies to the strategy.
        details: Whatever else the strategy had to report.
    """

    arrays: MarketArrays
    growth: Array
    turnover: Array
    cost: Array
    weights: Array | None = None
    impact: Array | None = None
    holding_cost: Array | None = None
    borrow: Array | None = None
    interest: Array | None = None
    unpaid: Array | None = None
    unfilled: Array | None = None
    events: Array | None = None
    money: Money | None = None
    settlements: Settlements | None = None
    targets: Targets | None = None
    overlaid: Overlaid | None = None
    details: Any = None

    @property
    def traded(self) -> Array:
        """Whether anything beyond rounding was traded before each period."""
        return np.asarray(self.turnover > SLACK)

    @property
    def is_signed(self) -> bool:
        """Whether its recorded weights ever had a short position or a debt."""
        if self.borrow is None or self.weights is None:
            return False
        return bool(self.weights.min() < -SLACK)

    def invested(self, periods: slice) -> Array:
        """The value after the trade before each of these periods, per unit staked at the first."""
        logs = np.log(self.growth[periods])
        with np.errstate(over="ignore"):
            return np.asarray(np.exp(logs.cumsum() - logs) * (1 - self.cost[periods]))

    def mean_unfilled(self, stop: int) -> float:
        """The share of the book that waited for volume, on average before period `stop`."""
        return 0.0 if self.unfilled is None else float(self.unfilled[:stop].mean())

    def ruined_in(self, stop: int | None = None) -> int | None:
        """The period in which the account lost everything, if it did before period `stop`."""
        if self.borrow is None or self.events is None:
            return None
        periods = np.flatnonzero(self.events[:stop] & RUINED)
        return int(periods[0]) if len(periods) else None

    def asset_weights(self, assets: int, move: bool = False) -> Array:
        """The weights, with a column for each of the market's assets, of which there are `assets`.

        With `move` they take the place of the run's own, so that they are never in memory twice.
        """
        assert self.weights is not None
        held = np.flatnonzero(self.arrays.is_asset)
        if len(held) < assets:
            weights = np.zeros((len(self.weights), assets))
            weights[:, self.arrays.columns[held]] = self.weights[:, held]
            return weights
        columns = held[np.argsort(self.arrays.columns[held])]
        if not move:
            return self.weights.take(columns, axis=1)
        weights = self.weights
        self.weights = None
        moved = weights.reshape(-1)[: len(weights) * assets].reshape(len(weights), assets)
        for t, row in enumerate(weights):
            moved[t] = row.take(columns)
        return moved

    def since(self, first: int) -> "History":
        """The run from period `first` on. The strategy has begun its details there already."""
        if first == 0:
            return self
        later = replace(self, arrays=self.arrays.periods(first))
        costs = ("cost", "impact", "holding_cost", "borrow", "interest", "unpaid")
        for name in ("growth", "turnover", "weights", "unfilled", "events", *costs):
            rows = getattr(self, name)
            if rows is not None:
                setattr(later, name, rows[first:])
        if self.money is not None:
            later.money = Money(*(rows[first:] for rows in self.money))
        if self.settlements is not None:
            later.settlements = self.settlements.since(first)
        return later
