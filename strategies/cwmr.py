"""Confidence-weighted mean reversion, in its variance form (Li, Hoi, Zhao and Gopalkrishnan, 2013).

    b = Π(b − λ·Σ·(x − x̄))        Σ⁻¹ += 2λφ·diag(x²), rescaled to trace 1/n

Σ is a diagonal covariance of the weights, x̄ the Σ-weighted mean of x, and λ the multiplier of the
constraint that the last growth be at most ε with confidence φ. It trades much as PAMR does.
"""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel, inner_kernel
from mtportfolio.engine.arrays import ABSENT, MarketArrays
from mtportfolio.engine.ledger import dot
from mtportfolio.engine.loop import LedgerState, simulate
from mtportfolio.engine.strategy import Parameter, Strategy, on_one_account
from mtportfolio.strategies.common.steps import FLAT, follow, shift, uniform


class _CWMR(NamedTuple):
    phi: float
    epsilon: float
    target: Array
    variances: Array  # n²·Σ, which averages 1 over what is listed
    work: Array


@inner_kernel
def _largest_root(a: float, b: float, c: float) -> float:
    """The largest of 0 and the real roots of aλ² + bλ + c, for a ≥ 0."""
    discriminant = b * b - 4 * a * c
    if discriminant < 0 or (a == 0 and b <= 0):
        return 0.0
    root = math.sqrt(discriminant)
    return max(0.0, -2 * c / (b + root) if b > 0 else (root - b) / (2 * a))


@inner_kernel
def _observe(state: _CWMR, arrays: MarketArrays, s: int, played: Array) -> None:
    x, status, variances = arrays.relatives[s], arrays.status[s + 1], state.variances
    count, raw, weighted = 0.0, 0.0, 0.0
    for j in range(len(x)):
        if status[j] != ABSENT:
            count, raw = count + 1, raw + variances[j]
            weighted += variances[j] * x[j]
    unit, mean = 1 / (count * raw), weighted / raw
    v, u = 0.0, 0.0
    for j in range(len(x)):
        if status[j] != ABSENT:
            state.work[j] = unit * variances[j] * (x[j] - mean)
            v += unit * variances[j] * x[j] * x[j]
            u += state.work[j] * (x[j] - mean)
    slack, phi = state.epsilon - dot(state.target, x), state.phi
    step = 0.0
    if u * count > FLAT**2:
        step = _largest_root(2 * phi * v * u, 2 * phi * v * slack + u, slack - phi * v)
    shift(state.target, -step, state.work, status)
    raw = 0.0
    for j in range(len(x)):
        if status[j] != ABSENT:
            variances[j] /= 1 + 2 * step * phi * x[j] * x[j] * unit * variances[j]
            raw += variances[j]
    for j in range(len(x)):
        variances[j] = 1.0 if status[j] == ABSENT else variances[j] * count / raw


@cached_kernel
def _loop(state: _CWMR, arrays: MarketArrays, ledger: LedgerState) -> None:
    simulate(_observe, follow, state, arrays, ledger)


def _start(arrays: MarketArrays, phi: float, epsilon: float) -> _CWMR:
    width = len(arrays.columns)
    return _CWMR(phi, epsilon, uniform(arrays), np.ones(width), np.zeros(width))


CWMR = Strategy(
    "cwmr",
    "Confidence-weighted mean reversion",
    "Li, Hoi, Zhao and Gopalkrishnan (2013)",
    on_one_account(_start, _loop),
    {
        "phi": Parameter(2.0, "the confidence, in standard deviations"),
        "epsilon": Parameter(0.5, "it moves when the last growth was above this"),
    },
)
STRATEGIES = [CWMR]
