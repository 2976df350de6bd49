"""σ² = Var_Δ of pilot portfolios, made from past gradients with their noise taken out."""

import math
from typing import NamedTuple

from mtportfolio._engine.jit import Array, kernel
from mtportfolio._engine.lanes import Real, maximum, minimum, sqrt, where, zeros
from mtportfolio.learn._coupling import Coupling
from mtportfolio.learn._simplex import softmin


class Calibration(NamedTuple):
    """What the rule remembers."""

    totals: Array  # N × d
    sums: Array  # The noise, and the sum over tasks of V
    pilots: Array  # N × d


def new_calibration(count: int, size: int, lanes: bool) -> Calibration:
    """The state before any gradient."""
    return Calibration(zeros((count, size), lanes), zeros(2, lanes), zeros((count, size), lanes))


@kernel
def record(state: Calibration, coupling: Coupling, gradient: Array) -> None:
    """Take in one period's gradients, each centred over its slots."""
    count, size = gradient.shape
    for j in range(size):
        mean = 0.0
        for i in range(count):
            mean += gradient[i, j] / count
        for i in range(count):
            state.totals[i, j] += gradient[i, j]
            state.sums[0] += (gradient[i, j] - mean) * (gradient[i, j] - mean)
    for i in range(count):
        low = high = gradient[i, 0]
        for j in range(size):
            low, high = minimum(low, gradient[i, j]), maximum(high, gradient[i, j])
        state.sums[1] += (high - low) * (high - low) / 4


@kernel
def calibrated(state: Calibration, coupling: Coupling) -> Real:
    """σ for the next period."""
    totals, pilots = state.totals, state.pilots
    count, size = totals.shape
    spread = 0.0
    for j in range(size):
        mean = 0.0
        for i in range(count):
            mean += totals[i, j] / count
        for i in range(count):
            pilots[i, j] = mean
            spread += (totals[i, j] - mean) * (totals[i, j] - mean)
    trust = where(spread > state.sums[0], 1.0 - state.sums[0] / spread, 0.0)
    eta = where(state.sums[1] > 0.0, sqrt(2 * math.log(size) * count / state.sums[1]), 0.0)
    for i in range(count):
        for j in range(size):
            pilots[i, j] += trust * (totals[i, j] - pilots[i, j])
        softmin(pilots[i], eta, pilots[i])
    sigma = 0.0
    for j in range(size):
        low = high = pilots[0, j]
        for i in range(count):
            low, high = minimum(low, pilots[i, j]), maximum(high, pilots[i, j])
        sigma = maximum(sigma, (high - low) / high)
    return sigma
