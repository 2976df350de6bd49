"""The universal portfolio (Cover, 1991).

It spreads the stake over constant portfolios, drawn uniformly from the simplex or laid on a grid,
and holds their mean, weighted by wealth. With many assets any sample lies near equal weights.
"""

import math
from itertools import combinations

import numpy as np

from mtportfolio.account.targets import Targets
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.loop import chosen
from mtportfolio.engine.parameters import Parameter
from mtportfolio.engine.strategy import Strategy, one_by_one
from mtportfolio.errors import InputError
from mtportfolio.view.arrays import ABSENT, MarketArrays
from mtportfolio.view.view import MarketView

_MAX_ENTRIES = 50_000_000
_BLOCK = 500_000  # Periods × portfolios at a time, so that each weight is fetched once for many


def _portfolios(arrays: MarketArrays, samples: int, seed: int, grid: int) -> Array:
    """The constant portfolios, one in each column."""
    width = len(arrays.columns)
    size = width
    if arrays.status[0, -1] == ABSENT:
        size -= 1  # Cash may not be chosen.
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
    return portfolios


def _plan(view: MarketView, samples: int, seed: int, grid: int) -> Targets:
    arrays = view.arrays
    periods = view.market.periods
    portfolios = _portfolios(arrays, samples, seed, grid)
    targets = np.ones(arrays.relatives.shape)
    wealth = np.ones(portfolios.shape[1])
    informed = targets[view.first_knowing(1) :]  # Row s is the first target that knows period s.
    step = max(_BLOCK // len(wealth), 1)
    for first in range(0, periods, step):
        rows = np.s_[first : min(first + step, periods)]
        listed = (arrays.status[rows] != ABSENT).astype(float)
        if (listed == listed[0]).all():
            listed = listed[:1]  # One row serves for all, which saves a product.
        mass = listed @ portfolios
        growth = (arrays.relatives[rows] * listed) @ portfolios
        shares = np.divide(growth, mass, out=np.ones_like(growth), where=mass > 0)
        for row in shares:
            row *= wealth
            row /= row.sum()
            wealth = row
        informed[rows] = shares @ portfolios.T
    return chosen(view, targets)


UP = Strategy(
    "up",
    "Cover's universal portfolio",
    "Cover (1991)",
    one_by_one(_plan),
    {
        "samples": Parameter(2000, "how many constant portfolios to draw", low=1, whole=True),
        "seed": Parameter(0, "the seed of the draw", whole=True),
        "grid": Parameter(0, "2 or more: points along each edge of a grid, instead", whole=True),
    },
)
STRATEGIES = [UP]
