"""Weights in proportion to market value, as most indices have them.

The number of shares in issue is known only after the lag. Like any holding, their value is current.
So the account trades only when the table shows something that prices do not explain.
"""

import numpy as np

from mtportfolio.account.targets import Targets, on_schedule
from mtportfolio.engine.strategy import Strategy, one_by_one
from mtportfolio.errors import InputError, as_typed
from mtportfolio.market.market import MARKET_VALUE, price_levels
from mtportfolio.view.arrays import ABSENT
from mtportfolio.view.view import MarketView


def _has_values(view: MarketView) -> bool:
    return MARKET_VALUE in view.market.panels


def _plan(view: MarketView) -> Targets:
    if not _has_values(view):
        option = as_typed("--market-values", placeholder="SOURCE")
        raise InputError(f"cap-weighted needs a table by date. Give {option}.")
    arrays = view.arrays
    levels = view.laid_out(price_levels(view.market), arrays)[:-1]
    shares = view.laid_out(view.market.panels[MARKET_VALUE], arrays)[:-1] / levels
    known_shares = shares[view.known(np.arange(view.length))]
    targets = np.nan_to_num(known_shares * levels) * (arrays.status[:-1] != ABSENT)
    targets[:, -1] = 0
    targets[~targets.any(axis=1), :-1] = 1  # Equal weights, until the table begins
    return on_schedule(view, targets / targets.sum(axis=1, keepdims=True))


STRATEGIES = [
    Strategy(
        "cap-weighted",
        "Weights in proportion to a table of market values",
        "",
        one_by_one(_plan),
        applies=_has_values,
    )
]
