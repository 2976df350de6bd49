"""Benchmarks chosen with the whole market in view. The choice ignores fees; the run pays them."""

import numpy as np

from mtportfolio._engine.arena import Arena
from mtportfolio._engine.jit import Array
from mtportfolio._engine.protocol import (
    Detail,
    Hindsight,
    Trace,
    each_cell,
)
from mtportfolio._engine.replay import replay
from mtportfolio.learn._best import best_constant


def _choices(arena: Arena) -> Array:
    """The relatives of every column that may be chosen, with 1 while an asset is not listed."""
    return arena.whole.relatives[: arena.market.periods, : None if arena.settings.cash else -1]


def _hold(arena: Arena, weights: Array, detail: Detail) -> Trace:
    target = np.zeros((1, len(arena.whole.columns)))
    target[0, : len(weights)] = weights
    return replay(arena.whole, target, detail)


def _bcrp(arena: Arena, detail: Detail) -> Trace:
    return _hold(arena, best_constant(_choices(arena))[0], detail)


def _best_asset(arena: Arena, detail: Detail) -> Trace:
    growth = np.log(_choices(arena)).sum(axis=0)
    return _hold(arena, np.arange(len(growth)) == growth.argmax(), detail)


STRATEGIES = [
    Hindsight("bcrp", "The best constant rebalanced portfolio", "Cover (1991)", each_cell(_bcrp)),
    Hindsight("best-asset", "The asset that grew most, held", "", each_cell(_best_asset)),
]
