"""Telling a stale price from a calm one. Left alone, it would look like the safest asset."""

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.market.clock import Clock
from mtportfolio.strategies.common.steps import FLAT

_STALE_DAYS = 5
_FEWEST_MOVES = 1 / 3  # Of the moves of the asset that moved most often


def moves_of(relatives: Array) -> Array:
    """Whether each price changed in each period."""
    return np.asarray(np.abs(relatives - 1) > FLAT)


def repeated(moves: Array, clock: Clock) -> Array:
    """Whether a price had stood still for a week by the end of each period."""
    span = clock.periods_in(_STALE_DAYS, least=2)
    still = ~moves
    still[: span - 1] = False
    for back in range(1, span):
        still[back:] &= ~moves[:-back]
    return still


def seldom_priced(counts: Array) -> Array:
    """From each asset's number of moves in a window, whether it had too few to be measured."""
    return np.asarray(counts < _FEWEST_MOVES * counts.max(axis=-1, keepdims=True))
