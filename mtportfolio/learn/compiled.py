"""The kernels that the streaming learners and the theory call from Python."""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel
from mtportfolio.learn.calibration import widest_gap
from mtportfolio.learn.coupling import Coupling, couple
from mtportfolio.learn.update import SimplexState, Tuning, learn_eg, play_eg


@cached_kernel
def eg_play(learner: SimplexState, out: Array, tuning: Tuning | None) -> float:
    """Write every task's point to `out`, and give the σ used."""
    return play_eg(learner, out, tuning)


@cached_kernel
def eg_learn(learner: SimplexState, gradient: Array, sigma: float) -> None:
    """Take in every task's gradient, which is overwritten."""
    learn_eg(learner, gradient, sigma)


@cached_kernel
def inverse_root(coupling: Coupling | None, sigma: float, source: Array, out: Array) -> None:
    """out = A^(−1/2)·source."""
    couple(coupling, sigma, source, out)


@cached_kernel
def relative_range(points: Array, coupling: Coupling | None) -> float:
    """√Var_Δ."""
    return widest_gap(points, coupling)


# The places in `Ellipsoid.sums`
_LOG_SCALE = 0  # The logarithm of the factor by which projections have scaled every row
_LENGTHS = 1  # Σ_i ‖θ_i‖²
_SQUARES = 2  # Σ_t gᵀA⁻¹g


class Ellipsoid(NamedTuple):
    """MT-OGD on the clique, kept as θ = A·x so that a turn touches one row.

    A projection scales every row. That is noted in `sums`, and a row catches up when it is used.
    """

    own: float  # 1/(1+b), so that x_i = own·θ_i + (1 − own)·θ̄
    limit: float  # The most that xᵀAx may be, or a task's ‖x_i‖² at b = 0
    eta: float  # Negative for the adaptive rate
    rows: Array  # N × d: θ_i when it was last touched
    stamps: Array  # N: the logarithm of the scale at that time
    mean: Array  # d: θ̄
    sums: Array  # Three running totals, whose places are named above
    squares: Array  # N: each task's Σ_t ‖g‖², at b = 0
    work: Array  # d


def new_ellipsoid(count: int, size: int, own: float, limit: float, eta: float) -> Ellipsoid:
    """The state at x = 0."""
    return Ellipsoid(
        own=own,
        limit=limit,
        eta=eta,
        rows=np.zeros((count, size)),
        stamps=np.zeros(count),
        mean=np.zeros(size),
        sums=np.zeros(3),
        squares=np.zeros(count),
        work=np.zeros(size),
    )


@cached_kernel
def ogd_play(state: Ellipsoid, tasks: Array, out: Array) -> None:
    """Write the point of each of `tasks` to a row of `out`."""
    for k, task in enumerate(tasks):
        own = state.own * math.exp(state.sums[_LOG_SCALE] - state.stamps[task])
        for j in range(len(state.mean)):
            out[k, j] = own * state.rows[task, j] + (1 - state.own) * state.mean[j]


@cached_kernel
def _square(vector: Array) -> float:
    total = 0.0
    for value in vector:
        total += value * value
    return total


@cached_kernel
def _rate(state: Ellipsoid, squares: float) -> float:
    if state.eta >= 0:
        return state.eta
    if squares == 0:
        return 0.0
    return math.sqrt(state.limit) / math.sqrt(squares)


@cached_kernel
def _learn_alone(state: Ellipsoid, task: int, gradient: Array) -> None:
    row = state.rows[task]
    state.squares[task] += _square(gradient)
    eta = _rate(state, state.squares[task])
    for j in range(len(row)):
        row[j] -= eta * gradient[j]
    length = _square(row)
    if length > state.limit:
        for j in range(len(row)):
            row[j] *= math.sqrt(state.limit / length)


@cached_kernel
def _project(state: Ellipsoid) -> None:
    """Scale x back onto the ellipsoid, if it has left it."""
    count, size = state.rows.shape
    pooled = (1 - state.own) * count
    length = state.own * state.sums[_LENGTHS] + pooled * _square(state.mean)
    if length > state.limit:
        scale = math.sqrt(state.limit / length)
        state.sums[_LOG_SCALE] += math.log(scale)
        state.sums[_LENGTHS] *= scale * scale
        for j in range(size):
            state.mean[j] *= scale


@cached_kernel
def ogd_learn(state: Ellipsoid, tasks: Array, gradients: Array) -> None:
    """x ← x − η·A⁻¹g, scaled back onto the ellipsoid, in O(d) for each of `tasks`."""
    if state.own == 1:
        for k, task in enumerate(tasks):
            _learn_alone(state, task, gradients[k])
        return
    count, size = state.rows.shape
    pooled = (1 - state.own) * count
    for j in range(size):
        state.work[j] = 0
        for k in range(len(tasks)):
            state.work[j] += gradients[k, j] / count
            state.sums[_SQUARES] += state.own * gradients[k, j] * gradients[k, j]
    state.sums[_SQUARES] += pooled * _square(state.work)
    eta = _rate(state, state.sums[_SQUARES])
    for k, task in enumerate(tasks):
        scale = math.exp(state.sums[_LOG_SCALE] - state.stamps[task])
        state.stamps[task] = state.sums[_LOG_SCALE]
        for j in range(size):
            before = scale * state.rows[task, j]
            after = before - eta * gradients[k, j]
            state.rows[task, j] = after
            state.sums[_LENGTHS] += (after - before) * (after + before)
    for j in range(size):
        state.mean[j] -= eta * state.work[j]
    _project(state)
