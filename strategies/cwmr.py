"""Confidence-weighted mean reversion, in its variance form (Li, Hoi, Zhao and Gopalkrishnan, 2013).

    b = Π(b − λ·Σ·(x − x̄))        Σ⁻¹ += 2λφ·diag(x²), rescaled to trace 1/n

Σ is a diagonal covariance of the weights, x̄ the Σ-weighted mean of x, and λ the multiplier of the
constraint that the last growth be at most ε with confidence φ. It trades much as PAMR does.
"""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.account.ledger import dot
from mtportfolio.compiler.jit import Array, cached_kernel, inner_kernel
from mtportfolio.engine.loop import online, plan_online
from mtportfolio.engine.parameters import Parameter
from mtportfolio.engine.strategy import Strategy
from mtportfolio.strategies.common.steps import FLAT, own_target, shift, uniform
from mtportfolio.view.arrays import ABSENT, MarketArrays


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
    if b > 0:
        return max(0.0, -2 * c / (b + root))  # The same root, without cancellation
    return max(0.0, (root - b) / (2 * a))


@inner_kernel
def _observe(state: _CWMR, arrays: MarketArrays, s: int, played: Array) -> None:
    x = arrays.relatives[s]
    status = arrays.status[s + 1]
    variances = state.variances
    count = total = weighted = 0.0
    for j in range(len(x)):
        if status[j] != ABSENT:
            count += 1
            total += variances[j]
            weighted += variances[j] * x[j]
    unit = 1 / (count * total)  # Turns `variances` into Σ.
    mean = weighted / total

    # v is xᵀΣx, and u is the same for x less its mean.
    v = u = 0.0
    for j in range(len(x)):
        if status[j] != ABSENT:
            state.work[j] = unit * variances[j] * (x[j] - mean)
            v += unit * variances[j] * x[j] * x[j]
            u += state.work[j] * (x[j] - mean)
    slack = state.epsilon - dot(state.target, x)
    phi = state.phi
    step = 0.0
    if u * count > FLAT**2:
        step = _largest_root(2 * phi * v * u, 2 * phi * v * slack + u, slack - phi * v)
    shift(state.target, -step, state.work, status)

    total = 0.0
    for j in range(len(x)):
        if status[j] != ABSENT:
            variances[j] /= 1 + 2 * step * phi * x[j] * x[j] * unit * variances[j]
            total += variances[j]
    for j in range(len(x)):
        variances[j] = 1.0 if status[j] == ABSENT else variances[j] * count / total


@cached_kernel
def _loop(state: _CWMR, arrays: MarketArrays, targets: Array) -> None:
    plan_online(_observe, own_target, state, arrays, targets)


def _start(arrays: MarketArrays, phi: float, epsilon: float) -> _CWMR:
    width = len(arrays.columns)
    return _CWMR(
        phi=phi,
        epsilon=epsilon,
        target=uniform(arrays),
        variances=np.ones(width),
        work=np.zeros(width),
    )


CWMR = Strategy(
    "cwmr",
    "Confidence-weighted mean reversion",
    "Li, Hoi, Zhao and Gopalkrishnan (2013)",
    online(_start, _loop),
    {
        "phi": Parameter(2.0, "the confidence, in standard deviations"),
        "epsilon": Parameter(0.5, "it moves when the last growth was above this"),
    },
)
STRATEGIES = [CWMR]
