"""Online Newton step (Agarwal, Hazan, Kale and Schapire, 2006).

    g = x/⟨b, x⟩        A = I + Σggᵀ        b = argmin ½·bᵀAb − δ(1 + 1/β)·⟨Σg, b⟩ on the simplex

That is the paper's projection in the A-norm, without the inverse. A period costs up to n³.
"""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.account.ledger import dot
from mtportfolio.compiler.jit import Array, cached_kernel, inner_kernel
from mtportfolio.engine.loop import online, plan_online
from mtportfolio.engine.parameters import Parameter
from mtportfolio.engine.strategy import Strategy
from mtportfolio.strategies.common.steps import add_gradient, own_target, shift, uniform
from mtportfolio.view.arrays import ABSENT, MarketArrays

_NONE = -1
_FLAT_SLOPE = 1e-11  # A slope this small is rounding.
_STEPS_FOR_EACH_ASSET = 20  # Far more than the method needs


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
    free = state.free
    factor = state.factor
    for i in range(size + 2):
        row = factor[i]
        for k in range(min(i + 1, size)):
            if i < size:
                value = state.curvature[free[i], free[k]]
            elif i == size:
                value = state.linear[free[k]]
            else:
                value = 1.0
            value -= dot(row[:k], factor[k])
            row[k] = math.sqrt(value) if k == i else value / factor[k, k]
    point = factor[size][:size]
    ones = factor[size + 1][:size]
    multiplier = (1 - dot(point, ones)) / dot(ones, ones)
    for k in range(size):
        point[k] += multiplier * ones[k]
    for i in range(size - 1, -1, -1):
        point[i] /= factor[i, i]
        for k in range(i):
            point[k] -= point[i] * factor[i, k]
    return multiplier


@inner_kernel
def _step_towards(target: Array, point: Array, free: Array, size: int) -> int:
    """Move the free weights towards the point, until one reaches 0. Return its place, or _NONE."""
    step = 1.0
    leaving = _NONE
    for k in range(size):
        if point[k] < 0:
            room = target[free[k]] / (target[free[k]] - point[k])
            if room < step:
                step = room
                leaving = k
    for k in range(size):
        target[free[k]] = max(0.0, target[free[k]] + step * (point[k] - target[free[k]]))
    return leaving


@inner_kernel
def _steepest_column(state: _ONS, multiplier: float, status: Array) -> int:
    """The column without weight that would lower the objective fastest, or _NONE."""
    steepest = -_FLAT_SLOPE * (1 + abs(multiplier))
    entering = _NONE
    for j in range(len(state.target)):
        if state.target[j] == 0 and status[j] != ABSENT:
            slope = dot(state.curvature[j], state.target) - state.linear[j] - multiplier
            if slope < steepest:
                steepest = slope
                entering = j
    return entering


@inner_kernel
def _minimise(state: _ONS, status: Array) -> None:
    """The active-set method, started from the last target."""
    target = state.target
    free = state.free
    shift(target, 0.0, state.gradient, status)
    size = 0
    for j in range(len(target)):
        if target[j] > 0:
            free[size] = j
            size += 1
    if size == 0:
        return

    for _ in range(_STEPS_FOR_EACH_ASSET * len(target)):
        multiplier = _solve_face(state, size)
        leaving = _step_towards(target, state.factor[size], free, size)
        if leaving != _NONE:
            target[free[leaving]] = 0.0
            size -= 1
            free[leaving] = free[size]
            continue
        entering = _steepest_column(state, multiplier, status)
        if entering == _NONE:
            return
        free[size] = entering
        size += 1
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
def _loop(state: _ONS, arrays: MarketArrays, targets: Array) -> None:
    plan_online(_observe, own_target, state, arrays, targets)


def _start(arrays: MarketArrays, beta: float, delta: float) -> _ONS:
    n = len(arrays.columns)
    return _ONS(
        gain=delta * (1 + 1 / beta),
        target=uniform(arrays),
        curvature=np.eye(n),
        linear=np.zeros(n),
        gradient=np.zeros(n),
        free=np.zeros(n, np.int64),
        factor=np.zeros((n + 2, n)),
    )


ONS = Strategy(
    "ons",
    "Online Newton step",
    "Agarwal, Hazan, Kale and Schapire (2006)",
    online(_start, _loop),
    {
        "beta": Parameter(1.0, "β in the paper", low=1e-6),
        "delta": Parameter(0.125, "δ in the paper", high=1e6),
    },
    most_assets=500,
)
STRATEGIES = [ONS]
