"""Robust median reversion (Huang, Zhou, Li, Hoi and Zhou, 2013).

OLMAR's step, with the L1-median of the last price vectors in place of their mean. Prices are
rebased to 1 after the first period, so assets that have grown most come to decide the median.
"""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.account.ledger import dot
from mtportfolio.compiler.jit import Array, cached_kernel, inner_kernel
from mtportfolio.engine.loop import online, plan_online
from mtportfolio.engine.parameters import Parameter
from mtportfolio.engine.strategy import Strategy
from mtportfolio.strategies.common.steps import own_target, reach, uniform
from mtportfolio.strategies.olmar import WINDOW
from mtportfolio.view.arrays import ABSENT, MarketArrays

_MAX_STEPS = 200
_TOLERANCE = 1e-9


class _RMR(NamedTuple):
    epsilon: float
    target: Array
    prices: Array  # window × columns, in a ring
    forecast: Array
    work: Array


@inner_kernel
def _l1_median(points: Array, median: Array, pull: Array) -> None:
    """The point with the least summed distance to the rows, by Vardi and Zhang (2000)."""
    for j in range(len(median)):
        median[j] = 0.0
        for k in range(len(points)):
            median[j] += points[k, j] / len(points)
    for _ in range(_MAX_STEPS):
        closeness = coincident = 0.0
        pull[:] = 0.0
        for k in range(len(points)):
            square = 0.0
            for j in range(len(median)):
                square += (points[k, j] - median[j]) ** 2
            if square <= 1e-30:
                coincident += 1.0
                continue
            weight = 1 / math.sqrt(square)
            closeness += weight
            for j in range(len(median)):
                pull[j] += weight * (points[k, j] - median[j])
        force = math.sqrt(dot(pull, pull))
        if force <= coincident:
            return
        step = (1 - coincident / force) / closeness
        for j in range(len(median)):
            median[j] += step * pull[j]
        if step * force <= _TOLERANCE * math.sqrt(dot(median, median)):
            return


@inner_kernel
def _observe(state: _RMR, arrays: MarketArrays, s: int, played: Array) -> None:
    window = len(state.prices)
    forecast = state.forecast
    prices = state.prices[s % window]
    before = state.prices[(s - 1) % window]
    for j in range(len(prices)):
        if s > 0 and arrays.status[s, j] != ABSENT:
            prices[j] = before[j] * arrays.relatives[s, j]
        else:
            prices[j] = 1.0
        forecast[j] = arrays.relatives[s, j]
    if s >= window:
        _l1_median(state.prices, forecast, state.work)
        for j in range(len(prices)):
            forecast[j] /= prices[j]
    reach(state.target, forecast, state.epsilon, arrays.status[s + 1], state.work)


@cached_kernel
def _loop(state: _RMR, arrays: MarketArrays, targets: Array) -> None:
    plan_online(_observe, own_target, state, arrays, targets)


def _start(arrays: MarketArrays, epsilon: float, window: int) -> _RMR:
    width = len(arrays.columns)
    return _RMR(
        epsilon=epsilon,
        target=uniform(arrays),
        prices=np.ones((window, width)),
        forecast=np.ones(width),
        work=np.ones(width),
    )


RMR = Strategy(
    "rmr",
    "Reversion to a robust median of prices",
    "Huang, Zhou, Li, Hoi and Zhou (2013)",
    online(_start, _loop),
    {"epsilon": Parameter(5.0, "the forecast growth that it aims for"), "window": WINDOW},
)
STRATEGIES = [RMR]
