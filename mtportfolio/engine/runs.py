"""What running a strategy gives."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.compiler.lanes import floats
from mtportfolio.engine.arrays import MarketArrays
from mtportfolio.engine.loop import LedgerState, new_ledger


class RecordLevel(IntEnum):
    """How much of a run is recorded."""

    RETURNS = 0
    WEIGHTS = 1  # With a multitask learner's slot weights, thinned if they are many.
    SLOTS = 2  # With its slots' weights and returns in every period.


@dataclass
class LearnerHistory:
    """What a multitask learner did, with a task for each of `Tasks.learning`."""

    slots: list[list[str]]  # tasks × slots: their names
    hold: int | None  # The slot that holds its first purchase, if there is one
    sigma: Array  # periods
    stride: int
    weights: Array  # every stride-th period from the first traded × tasks × slots
    returns: Array  # periods × accounts × slots, with `RecordLevel.SLOTS`
    growth: Array  # tasks × slots: the log growth of each over the periods traded
    squares: Array  # tasks: the V of the adaptive rate


@dataclass(slots=True)
class RunArrays:
    """One run over all periods, as `LedgerState` and `Execution` describe it."""

    arrays: MarketArrays
    growth: Array
    turnover: Array
    cost: Array
    weights: Array | None = None
    account_growth: Array | None = None
    history: LearnerHistory | None = None
    impact: Array | None = None
    events: Array | None = None
    followed: Array | None = None  # The paper weights that it traded to, if they see no costs
    last_target: Array | None = None  # Under a mandate, the last period's target before its limits

    def asset_weights(self, move: bool = False) -> Array:
        """The weights, with the market's assets as columns. With `move` they replace the run's."""
        assert self.weights is not None
        columns = np.argsort(self.arrays.columns)[len(self.arrays.account_starts) - 1 :]
        if not move:
            return self.weights.take(columns, axis=1)
        weights, self.weights = self.weights, None
        moved = weights.reshape(-1)[: len(weights) * len(columns)].reshape(len(weights), -1)
        for t, row in enumerate(weights):
            moved[t] = row.take(columns)
        return moved

    def since(self, first: int) -> "RunArrays":
        """The run from period `first` on."""
        names = ("growth", "turnover", "cost", "weights", "account_growth", "impact", "events")
        rows = {name: one[first:] for name in names if (one := getattr(self, name)) is not None}
        history = self.history and replace(
            self.history, sigma=self.history.sigma[first:], returns=self.history.returns[first:]
        )
        return replace(self, arrays=self.arrays.periods(first), history=history, **rows)


def runs_of(arrays: MarketArrays, ledger: LedgerState, count: int) -> list[RunArrays]:
    """The first `count` lanes of a finished ledger."""
    growth, turnover, cost = floats(ledger.growth), floats(ledger.turnover), floats(ledger.cost)
    runs = [RunArrays(arrays, growth[:, k], turnover[:, k], cost[:, k]) for k in range(count)]
    for k, weights in enumerate(ledger.weights):
        runs[k].weights, runs[k].account_growth = weights, floats(ledger.account_growth)[..., k]
    if ledger.execution is not None:
        runs[0].impact, runs[0].events = ledger.execution.impact, ledger.execution.events
        runs[0].last_target = ledger.execution.target
    return runs


def run_once(
    loop: Callable[..., None], state: Any, arrays: MarketArrays, level: RecordLevel
) -> RunArrays:
    """Run a loop on plain floats."""
    ledger = new_ledger(arrays, False, int(level > RecordLevel.RETURNS))
    loop(state, arrays, ledger)
    return runs_of(arrays, ledger, 1)[0]
