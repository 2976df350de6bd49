"""The universal portfolio (Cover, 1991).

It spreads the stake over constant portfolios, drawn uniformly from the simplex or laid on a grid,
and holds their mean, weighted by wealth. With many assets any sample lies near equal weights.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel, inner_kernel
from mtportfolio.compiler.lanes import where
from mtportfolio.engine.arrays import ABSENT, MarketArrays
from mtportfolio.engine.ledger import dot
from mtportfolio.engine.loop import LedgerState, simulate
from mtportfolio.engine.strategy import Parameter, Strategy, on_one_account
from mtportfolio.errors import InputError
from mtportfolio.strategies._steps import (
    follow,
)

_MAX_ENTRIES = 50_000_000


class _Universal(NamedTuple):
    target: Array
    portfolios: Array  # columns × portfolios
    wealth: Array  # Each one's share
    growth: Array
    mass: Array  # Each one's weight on what is listed


@inner_kernel
def _observe(state: _Universal, arrays: MarketArrays, s: int, played: Array) -> None:
    wealth, growth, mass = state.wealth, state.growth, state.mass
    growth[:], mass[:] = 0.0, 0.0
    for j in range(len(played)):
        if arrays.status[s, j] != ABSENT:
            weights, relative = state.portfolios[j], arrays.relatives[s, j]
            for k in range(len(wealth)):
                growth[k] += weights[k] * relative
                mass[k] += weights[k]
    total = 0.0
    for k in range(len(wealth)):
        wealth[k] *= where(mass[k] > 0, growth[k] / mass[k], 1.0)
        total += wealth[k]
    for k in range(len(wealth)):
        wealth[k] /= total
    for j in range(len(played)):
        state.target[j] = dot(state.portfolios[j], wealth)


@cached_kernel
def _loop(state: _Universal, arrays: MarketArrays, ledger: LedgerState) -> None:
    simulate(_observe, follow, state, arrays, ledger)


def _start(arrays: MarketArrays, samples: int, seed: int, grid: int) -> _Universal:
    width = len(arrays.columns)
    size = width - int(arrays.status[0, -1] == ABSENT)
    count = math.comb(grid + size - 2, size - 1) if grid > 1 else samples
    if count * size > _MAX_ENTRIES:
        raise InputError(
            f"up would hold over {_MAX_ENTRIES:,} weights for {size:,} assets. Ask for fewer "
            "samples, or a coarser grid or none."
        )
    portfolios = np.zeros((width, count))
    if grid > 1:
        bars = np.array(list(combinations(range(grid + size - 2), size - 1)))
        steps = np.diff(bars, prepend=-1, append=grid + size - 2) - 1
        portfolios[:size] = steps.T / (grid - 1)
    else:
        portfolios[:size] = np.random.default_rng(seed).dirichlet(np.ones(size), count).T
    return _Universal(np.ones(width), portfolios, *np.ones((3, count)))


UP = Strategy(
    "up",
    "Cover's universal portfolio",
    "Cover (1991)",
    on_one_account(_start, _loop),
    {
        "samples": Parameter(2000, "how many constant portfolios to draw", low=1, whole=True),
        "seed": Parameter(0, "the seed of the draw", whole=True),
        "grid": Parameter(0, "2 or more: points along each edge of a grid, instead", whole=True),
    },
)
STRATEGIES = [UP]
