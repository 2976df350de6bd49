"""Benchmarks chosen with the whole market in view. The choice ignores fees; the run pays them."""

import numpy as np

from mtportfolio.account.targets import Targets, on_schedule
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.strategy import Hindsight, one_by_one
from mtportfolio.learn.best import best_constant
from mtportfolio.view.arrays import ABSENT
from mtportfolio.view.view import MarketView


def _candidates(view: MarketView) -> Array:
    """The scored relatives of every column that may be chosen, and 1 while it cannot be held."""
    arrays = view.arrays
    relatives = np.where(arrays.status[:-1] == ABSENT, 1.0, arrays.relatives)
    suspensions = view.suspensions
    relatives[suspensions.resumed, suspensions.columns] = suspensions.moves
    scored = relatives[view.start : view.market.periods]
    return scored if view.trading.cash else scored[:, :-1]


def _constant(view: MarketView, weights: Array) -> Targets:
    target = np.zeros((1, len(view.arrays.columns)))
    target[0, : len(weights)] = weights
    return on_schedule(view, target)


def _bcrp(view: MarketView) -> Targets:
    return _constant(view, best_constant(_candidates(view))[0])


def _best_asset(view: MarketView) -> Targets:
    growth = np.log(_candidates(view)).sum(axis=0)
    return _constant(view, np.arange(len(growth)) == growth.argmax())


STRATEGIES = [
    Hindsight("bcrp", "The best constant rebalanced portfolio", "Cover (1991)", one_by_one(_bcrp)),
    Hindsight("best-asset", "The asset that grew most, held", "", one_by_one(_best_asset)),
]
