"""Steps that several strategies share. A column counts as listed unless it is ABSENT."""

from typing import Any

import numpy as np

from mtportfolio.account.ledger import dot
from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.compiler.lanes import Real, fma, where
from mtportfolio.learn.simplex import project
from mtportfolio.view.arrays import ABSENT, MarketArrays, copy_row

FLAT = 1e-12  # Returns this close together differ by rounding alone.


def uniform(arrays: MarketArrays) -> Array:
    """Equal weights on what is listed at the start."""
    listed = arrays.status[0] != ABSENT
    return np.asarray(listed / max(listed.sum(), 1))


@inner_kernel
def own_target(state: Any, arrays: MarketArrays, t: int, out: Array) -> None:
    """The `decide` of a strategy that keeps a `target` in its state."""
    copy_row(state.target, out)


@inner_kernel
def add_gradient(played: Array, relatives: Array, status: Array, totals: Array) -> Real:
    """Add 1 − r/⟨x, r⟩, with x renormalised over what is listed, and return 1/⟨x, r⟩.

    That is the gradient of the log loss, plus a constant that keeps sums small. What is not listed
    is taken to earn the portfolio's own return, so it keeps its standing.
    """
    growth = mass = 0.0
    for j in range(len(totals)):
        if status[j] != ABSENT:
            growth = fma(played[j], relatives[j], growth)
            mass += played[j]
    scale = where(growth > 0.0, -mass / growth, -1.0)
    for j in range(len(totals)):
        if status[j] != ABSENT:
            totals[j] += fma(relatives[j], scale, 1.0)
    return -scale


@inner_kernel
def centre(values: Array, status: Array, out: Array) -> float:
    """Write the values less their mean over what is listed, and 0 elsewhere. Return ‖out‖²."""
    total = count = 0.0
    for j in range(len(out)):
        total += where(status[j] == ABSENT, 0.0, values[j])
        count += where(status[j] == ABSENT, 0.0, 1.0)
    mean = total / count
    square = 0.0
    for j in range(len(out)):
        out[j] = where(status[j] == ABSENT, 0.0, values[j] - mean)
        square += out[j] * out[j]
    return square


@inner_kernel
def shift(target: Array, size: float, direction: Array, status: Array) -> None:
    """Move the target by size·direction, and project it onto the simplex of what is listed."""
    any_listed = False
    for j in range(len(target)):
        target[j] = where(status[j] == ABSENT, -np.inf, target[j] + size * direction[j])
        any_listed |= status[j] != ABSENT
    if any_listed:
        project(target)
    else:
        for j in range(len(target)):
            target[j] = 0.0


@inner_kernel
def reach(target: Array, forecast: Array, epsilon: float, status: Array, work: Array) -> None:
    """The passive-aggressive step: the least move that makes ⟨target, forecast⟩ ≥ ε, projected."""
    shortfall = max(0.0, epsilon - dot(target, forecast))
    square = centre(forecast, status, work)
    size = shortfall / square if square > FLAT**2 else 0.0
    shift(target, size, work, status)
