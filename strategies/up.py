"""The universal portfolio (Cover, 1991).

It spreads the stake over constant portfolios, drawn uniformly from the simplex or laid on a grid,
and holds their mean, weighted by wealth. With many assets any sample lies near equal weights.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from mtportfolio._engine.jit import Array, entry, inlined
from mtportfolio._engine.lanes import where
from mtportfolio._engine.ledger import dot
from mtportfolio._engine.loop import Book, simulate
from mtportfolio._engine.protocol import Parameter, Strategy, on_one_account
from mtportfolio._engine.tape import ABSENT, Tape
from mtportfolio._errors import InputError
from mtportfolio.strategies._steps import (
    follow,
)

_MOST_ENTRIES = 50_000_000


class _Universal(NamedTuple):
    target: Array
    portfolios: Array  # columns × portfolios
    wealth: Array  # Each one's share
    growth: Array
    mass: Array  # Each one's weight on what is listed


@inlined
def _observe(state: _Universal, tape: Tape, s: int, played: Array) -> None:
    wealth, growth, mass = state.wealth, state.growth, state.mass
    growth[:], mass[:] = 0.0, 0.0
    for j in range(len(played)):
        if tape.status[s, j] != ABSENT:
            weights, relative = state.portfolios[j], tape.relatives[s, j]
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


@entry
def _loop(state: _Universal, tape: Tape, book: Book) -> None:
    simulate(_observe, follow, state, tape, book)


def _start(tape: Tape, samples: int, seed: int, grid: int) -> _Universal:
    width = len(tape.columns)
    size = width - int(tape.status[0, -1] == ABSENT)
    count = math.comb(grid + size - 2, size - 1) if grid > 1 else samples
    if count * size > _MOST_ENTRIES:
        raise InputError(
            f"up would hold over {_MOST_ENTRIES:,} weights for {size:,} assets. Ask for fewer "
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
