"""Online Newton step (Agarwal, Hazan, Kale and Schapire, 2006).

    g = x/⟨b, x⟩        A = I + Σggᵀ        b = argmin ½·bᵀAb − δ(1 + 1/β)·⟨Σg, b⟩ on the simplex

That is the paper's projection in the A-norm, without the inverse. A period costs up to n³.
"""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel, inner_kernel
from mtportfolio.engine.arrays import ABSENT, MarketArrays
from mtportfolio.engine.ledger import dot
from mtportfolio.engine.loop import LedgerState, simulate
from mtportfolio.engine.strategy import (
    Parameter,
    Strategy,
    on_one_account,
)
from mtportfolio.strategies.common.steps import (
    add_gradient,
    follow,
    shift,
    uniform,
)


class _ONS(NamedTuple):
    gain: float
    target: Array
    curvature: Array  # A
    linear: Array
    gradient: Array
    free: Array  # The columns with a positive weight come first.
    factor: Array  # The Cholesky factor of their part of A, with two right-hand sides below it


@inner_kernel
def _solve_face(state: _ONS, size: int) -> float:
    """Leave the minimiser over the free columns, of any sign, in row `size` of the factor.

    Return the multiplier of the constraint that the weights sum to 1.
    """
    free, factor = state.free, state.factor
    for i in range(size + 2):
        row = factor[i]
        for k in range(min(i + 1, size)):
            if i < size:
                value = state.curvature[free[i], free[k]]
            else:
                value = state.linear[free[k]] if i == size else 1.0
            value -= dot(row[:k], factor[k])
            row[k] = math.sqrt(value) if k == i else value / factor[k, k]
    point, ones = factor[size][:size], factor[size + 1][:size]
    multiplier = (1 - dot(point, ones)) / dot(ones, ones)
    for k in range(size):
        point[k] += multiplier * ones[k]
    for i in range(size - 1, -1, -1):
        point[i] /= factor[i, i]
        for k in range(i):
            point[k] -= point[i] * factor[i, k]
    return multiplier


@inner_kernel
def _minimise(state: _ONS, status: Array) -> None:
    """The active-set method, started from the last target."""
    target, free = state.target, state.free
    shift(target, 0.0, state.gradient, status)
    size = 0
    for j in range(len(target)):
        if target[j] > 0:
            free[size], size = j, size + 1
    for _ in range(20 * len(target) if size else 0):
        multiplier, point = _solve_face(state, size), state.factor[size]
        step, leaving = 1.0, -1
        for k in range(size):
            room = target[free[k]] / (target[free[k]] - point[k]) if point[k] < 0 else 1.0
            if room < step:
                step, leaving = room, k
        for k in range(size):
            target[free[k]] = max(0.0, target[free[k]] + step * (point[k] - target[free[k]]))
        if leaving >= 0:
            target[free[leaving]], free[leaving], size = 0.0, free[size - 1], size - 1
            continue
        steepest, entering = -1e-11 * (1 + abs(multiplier)), -1
        for j in range(len(target)):
            if target[j] == 0 and status[j] != ABSENT:
                slope = dot(state.curvature[j], target) - state.linear[j] - multiplier
                if slope < steepest:
                    steepest, entering = slope, j
        if entering < 0:
            return
        free[size], size = entering, size + 1
    if size:
        target[:] = np.nan  # It did not converge, and the run stops with the date.


@inner_kernel
def _observe(state: _ONS, arrays: MarketArrays, s: int, played: Array) -> None:
    g = state.gradient
    g[:] = -1.0
    add_gradient(played, arrays.relatives[s], arrays.status[s], g)
    for i in range(len(g)):
        state.linear[i] -= state.gain * g[i]
        for j in range(len(g)):
            state.curvature[i, j] += g[i] * g[j]
    _minimise(state, arrays.status[s + 1])


@cached_kernel
def _loop(state: _ONS, arrays: MarketArrays, ledger: LedgerState) -> None:
    simulate(_observe, follow, state, arrays, ledger)


def _start(arrays: MarketArrays, beta: float, delta: float) -> _ONS:
    n = len(arrays.columns)
    work = np.zeros(n), np.zeros(n), np.zeros(n, np.int64), np.zeros((n + 2, n))
    return _ONS(delta * (1 + 1 / beta), uniform(arrays), np.eye(n), *work)


ONS = Strategy(
    "ons",
    "Online Newton step",
    "Agarwal, Hazan, Kale and Schapire (2006)",
    on_one_account(_start, _loop),
    {
        "beta": Parameter(1.0, "β in the paper", low=1e-6),
        "delta": Parameter(0.125, "δ in the paper", high=1e6),
    },
    most_assets=500,
)
STRATEGIES = [ONS]
