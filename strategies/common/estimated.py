"""Strategies that estimate their target from a trailing window of returns."""

from collections.abc import Callable

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.arrays import ABSENT
from mtportfolio.engine.replay import replay
from mtportfolio.engine.runs import RecordLevel, RunArrays
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import Parameter
from mtportfolio.market.clock import months
from mtportfolio.strategies.common.stale import moves_of, repeated, seldom_priced

WINDOW = {
    "days": Parameter(252, "the trading days to look back", low=5, high=1e6, whole=True),
    "refit": Parameter(
        "monthly",
        "the trading days between estimates",
        low=1,
        high=1e6,
        whole=True,
        words=("monthly",),
    ),
}
MOST_FOR_COVARIANCE = 1000  # Assets
_FIRST_DAYS = 63  # Before the first estimate
_COVERED = 0.9  # Of the periods that the best covered asset has in the window
_RIDGE = 1e-8  # Keeps the covariance invertible when two assets are the same

# From simple returns, the columns of `single_account` that they are of, and the period to be held
Estimator = Callable[[Array, Array, int], Array]


def _blocks(scenario: Scenario, refit: int | str) -> Array:
    """For each period, the number of the stretch of time that shares an estimate."""
    if refit == "monthly" and scenario.days is not None:
        return months(scenario.days[1:])
    span = scenario.clock.periods_in(21 if refit == "monthly" else int(refit))
    return np.arange(scenario.length) // span


def run_estimated(
    estimate: Estimator, scenario: Scenario, level: RecordLevel, days: int, refit: int | str
) -> RunArrays:
    """Estimate at the first rebalance of each block, or sooner if all that it chose is gone.

    Only assets with prices that moved throughout the window are held. Until there is a window, or
    if no asset has one, the weights are equal.
    """
    arrays, clock = scenario.single_account, scenario.clock
    lookback = clock.periods_in(days, least=3)
    least = min(clock.periods_in(_FIRST_DAYS, least=6), lookback)
    relatives, listed = arrays.relatives[:, :-1], arrays.status[:, :-1] != ABSENT
    moves = moves_of(relatives)
    live = (arrays.quoted[:-1, :-1] != ABSENT) & ~repeated(moves, clock)
    blocks, targets, last = _blocks(scenario, refit), np.zeros_like(arrays.relatives), None
    for t in np.flatnonzero(arrays.trades).tolist():
        known = t - arrays.lag
        if known < least:
            targets[t, :-1] = 1
            continue
        same = last is not None and blocks[t] == blocks[last] and t != scenario.start
        if same and targets[last, :-1] @ listed[t] > 0:
            targets[t] = targets[last]
            continue
        rows, last = np.s_[max(known - lookback, 0) : known], t
        covered, moved = live[rows].sum(axis=0), moves[rows].sum(axis=0)
        usable = listed[t] & live[known - 1] & (covered >= _COVERED * covered.max())
        usable &= ~seldom_priced(moved) & (np.ptp(relatives[rows], axis=0) > 1e-10)
        if len(columns := np.flatnonzero(usable)) < 2:
            targets[t, :-1] = usable if usable.any() else 1
            continue
        weights = estimate(relatives[rows][:, columns] - 1, columns, t)
        targets[t, columns], targets[t, -1] = weights, max(1 - weights.sum(), 0)
    return replay(arrays, targets, level)


def shrunk_correlation(returns: Array) -> tuple[Array, Array]:
    """Ledoit and Wolf's (2004) estimate of the correlations, and the sample volatilities.

    Shrinking the covariance itself would give bonds a part of the stocks' variance.
    """
    from sklearn.covariance import ledoit_wolf

    volatility = returns.std(axis=0)
    correlation, _ = ledoit_wolf(returns / volatility)
    return correlation + _RIDGE * np.eye(len(volatility)), volatility
