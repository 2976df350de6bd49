"""Weights in proportion to market value, as most indices have them.

The number of shares in issue is known only after the lag. Like any holding, their value is current.
So the account trades only when the table shows something that prices do not explain.
"""

import numpy as np

from mtportfolio.engine.arrays import ABSENT
from mtportfolio.engine.replay import replay
from mtportfolio.engine.runs import RecordLevel, RunArrays
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import Strategy, one_by_one
from mtportfolio.errors import InputError
from mtportfolio.market.market import MARKET_VALUE, price_levels


def _has_values(scenario: Scenario) -> bool:
    return MARKET_VALUE in scenario.market.panels


def _run(scenario: Scenario, level: RecordLevel) -> RunArrays:
    if not _has_values(scenario):
        raise InputError("cap-weighted needs a table by date. Give --market-values SOURCE.")
    arrays, market = scenario.single_account, scenario.market
    levels = scenario.laid_out(price_levels(market), arrays)[:-1]
    shares = scenario.laid_out(market.panels[MARKET_VALUE], arrays)[:-1] / levels
    known = np.maximum(np.arange(scenario.length) - arrays.lag, 0)
    targets = np.nan_to_num(shares[known] * levels) * (arrays.status[:-1] != ABSENT)
    targets[:, -1] = 0
    targets[~targets.any(axis=1), :-1] = 1
    return replay(arrays, targets / targets.sum(axis=1, keepdims=True), level)


STRATEGIES = [
    Strategy(
        "cap-weighted",
        "Weights in proportion to the table of --market-values",
        "",
        one_by_one(_run),
        applies=_has_values,
    )
]
