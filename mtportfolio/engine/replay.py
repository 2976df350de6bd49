"""The ledger for weights that are already known."""

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel
from mtportfolio.engine.arrays import TRADABLE, MarketArrays
from mtportfolio.engine.loop import LedgerState, settle
from mtportfolio.engine.runs import RecordLevel, RunArrays, run_once
from mtportfolio.engine.scenario import Scenario

HOLD = -1.0  # As the first entry of a row of targets, it leaves the account to drift.


@cached_kernel
def _loop(targets: Array, arrays: MarketArrays, ledger: LedgerState) -> None:
    for t in range(len(arrays.relatives)):
        target = targets[min(t, len(targets) - 1)]
        settle(ledger, arrays, t, target, arrays.trades[t] and target[0] != HOLD)


def replay(arrays: MarketArrays, targets: Array, level: RecordLevel) -> RunArrays:
    """Trade to each row of targets, in the arrays' columns. The last row stands from then on."""
    return run_once(_loop, np.require(targets, float, ["C", "W"]), arrays, level)


def as_targets(weights: Array, arrays: MarketArrays) -> Array:
    """Rows of weights on the market's assets, for arrays with one account. The rest is cash."""
    targets = weights.take(arrays.columns, axis=1)
    targets[:, -1] = np.maximum(1 - weights @ np.ones(weights.shape[1]), 0)
    return targets


def follow(scenario: Scenario, weights: Array, level: RecordLevel) -> RunArrays:
    """The real account of a scenario, trading to a paper account's weights on the market's assets.

    Left to itself it also copies the forced trades that the paper account makes off the schedule.
    """
    arrays = scenario.real_account
    status, trades = arrays.status.copy(), arrays.trades
    status[:, -1] = TRADABLE  # It holds whatever cash the paper account holds.
    if not scenario.rules.has_limits and scenario.trading.max_participation is None:
        trades = np.ones_like(trades)
    arrays = arrays._replace(status=status, trades=trades)
    return replay(arrays, as_targets(weights, arrays), level)
