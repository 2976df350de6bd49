"""Benchmarks chosen with the whole market in view. The choice ignores fees; the run pays them."""

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.arrays import ABSENT
from mtportfolio.engine.replay import replay
from mtportfolio.engine.runs import RecordLevel, RunArrays
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import Hindsight, one_by_one
from mtportfolio.learn.best import best_constant


def _candidates(scenario: Scenario) -> Array:
    """The relatives of every column that may be chosen, with 1 while an asset cannot be held."""
    arrays = scenario.single_account
    part = np.s_[: scenario.market.periods, : None if scenario.trading.cash else -1]
    return np.where(arrays.status[part] == ABSENT, 1.0, arrays.relatives[part])


def _hold(scenario: Scenario, weights: Array, level: RecordLevel) -> RunArrays:
    target = np.zeros((1, len(scenario.single_account.columns)))
    target[0, : len(weights)] = weights
    return replay(scenario.single_account, target, level)


def _bcrp(scenario: Scenario, level: RecordLevel) -> RunArrays:
    return _hold(scenario, best_constant(_candidates(scenario))[0], level)


def _best_asset(scenario: Scenario, level: RecordLevel) -> RunArrays:
    growth = np.log(_candidates(scenario)).sum(axis=0)
    return _hold(scenario, np.arange(len(growth)) == growth.argmax(), level)


STRATEGIES = [
    Hindsight("bcrp", "The best constant rebalanced portfolio", "Cover (1991)", one_by_one(_bcrp)),
    Hindsight("best-asset", "The asset that grew most, held", "", one_by_one(_best_asset)),
]
