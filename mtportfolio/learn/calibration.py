"""σ² = Var_Δ of pilot portfolios, made from past gradients with their noise taken out.

With n_i the turns that task i has had, and bars for means over its connected component:

    e_i = g_i − (n_i/n̄)·ḡ        its departure from the pool, given how often it plays
    D_i = Σ_t e_i,  W_i = Σ_t ‖e_i‖²
    λ = max(0, 1 − Σ_i W_i / Σ_i ‖D_i‖²)        the part of the spread that is not noise
    z_i = λ·D_i / √(W_i·ln(Nd)/d)        in units of about the largest of Nd noisy entries
    pilot_i = softmax(−(the mean of z_i over past periods))

A pilot is the way a task would lean away from the pool. It leaves the pooled gradient out, because
Var_Δ compares ratios and a slot that every task has dropped would decide it.
"""

import math
from typing import NamedTuple

from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.compiler.lanes import Real, maximum, minimum, sqrt, where, zeros
from mtportfolio.learn.coupling import Coupling, pool
from mtportfolio.learn.simplex import softmin

# This much of ‖g‖² always counts as noise, so tasks that differ by rounding alone are pooled.
_ROUNDING = 1e-12


class Calibration(NamedTuple):
    """What the rule remembers, and its work space."""

    periods: Array  # One element: the periods in which any task had a gradient
    turns: Array  # N × 1: n
    departures: Array  # N × d: D
    noise: Array  # N: W
    tilts: Array  # N × d: the sum of z over periods
    mean_turns: Array  # N × 1
    work: Array  # N × d


def new_calibration(count: int, size: int, lanes: bool) -> Calibration:
    """The state before any gradient."""
    return Calibration(
        periods=zeros(1, lanes),
        turns=zeros((count, 1), lanes),
        departures=zeros((count, size), lanes),
        noise=zeros(count, lanes),
        tilts=zeros((count, size), lanes),
        mean_turns=zeros((count, 1), lanes),
        work=zeros((count, size), lanes),
    )


@inner_kernel
def record(state: Calibration, coupling: Coupling | None, gradient: Array) -> None:
    """Take in one period's gradients, each centred over its slots and zero for an idle task."""
    count, size = gradient.shape
    busy = 0.0
    for i in range(count):
        square = 0.0
        for j in range(size):
            square += gradient[i, j] * gradient[i, j]
        active = where(square > 0.0, 1.0, 0.0)
        busy = maximum(busy, active)
        state.turns[i, 0] += active
        state.noise[i] += _ROUNDING * square
    state.periods[0] += busy
    pool(coupling, state.turns, state.mean_turns)
    pool(coupling, gradient, state.work)
    noise = 0.0
    spread = 0.0
    for i in range(count):
        turns = state.turns[i, 0]
        share = where(turns > 0.0, turns / state.mean_turns[i, 0], 0.0)
        square = 0.0
        length = 0.0
        for j in range(size):
            departure = gradient[i, j] - share * state.work[i, j]
            state.departures[i, j] += departure
            square += departure * departure
            length += state.departures[i, j] * state.departures[i, j]
        state.noise[i] += square
        noise += state.noise[i]
        spread += length
    trust = busy * where(spread > noise, 1.0 - noise / spread, 0.0)
    unit = math.log(count * size) / size
    for i in range(count):
        scale = where(state.noise[i] > 0.0, trust / sqrt(unit * state.noise[i]), 0.0)
        for j in range(size):
            state.tilts[i, j] += scale * state.departures[i, j]


@inner_kernel
def widest_gap(points: Array, coupling: Coupling | None) -> Real:
    """√Var_Δ of the rows. On a graph it is the largest over any task and its neighbours."""
    count, size = points.shape
    widest = 0.0
    if coupling is None:
        for j in range(size):
            low = high = points[0, j]
            for i in range(count):
                low = minimum(low, points[i, j])
                high = maximum(high, points[i, j])
            widest = maximum(widest, where(high > 0.0, (high - low) / high, 0.0))
    # numba drops the branch that does not apply only if each has its own test.
    if coupling is not None:
        for i in range(count):
            for j in range(size):
                low = high = points[i, j]
                for n in range(coupling.starts[i], coupling.starts[i + 1]):
                    neighbour = points[coupling.neighbours[n], j]
                    low = minimum(low, neighbour)
                    high = maximum(high, neighbour)
                widest = maximum(widest, where(high > 0.0, (high - low) / high, 0.0))
    return widest


@inner_kernel
def calibrated(state: Calibration, coupling: Coupling | None) -> Real:
    """σ for the next period."""
    rate = 1.0 / maximum(state.periods[0], 1.0)
    for i in range(len(state.tilts)):
        softmin(state.tilts[i], rate, state.work[i])
    return widest_gap(state.work, coupling)
