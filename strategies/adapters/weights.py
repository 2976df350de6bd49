"""The check of any weights that a user gives."""

from collections.abc import Callable

import numpy as np

from mtportfolio.account.targets import with_cash
from mtportfolio.compiler.jit import Array
from mtportfolio.errors import StrategyError, as_typed
from mtportfolio.view.view import MarketView

_SLACK = 1e-3  # Room for weights that were rounded when they were saved.
_ROUNDING = 1e-9


def checked_weights(
    weights: Array, view: MarketView, label: str, when: Callable[[int], str]
) -> Array:
    """Check rows of weights on the market's assets, and put them in the view's columns with cash.

    `when` gives a row's date for a message.
    """
    totals = weights @ np.ones(weights.shape[1])
    lowest = weights.min()
    if not (lowest >= -_ROUNDING and np.isfinite(totals).all()):
        row, column = np.argwhere(~np.isfinite(weights) | (weights < -_ROUNDING))[0]
        raise StrategyError(
            f"{label} gave {view.market.assets[column]} the weight {weights[row, column]:g} "
            f"for {when(row)}. Weights must be numbers of 0 or more."
        )
    wrong = totals > 1 + _SLACK
    if not view.trading.cash:
        wrong |= totals < 1 - _SLACK
    if wrong.any():
        row = int(wrong.argmax())
        raise StrategyError(
            f"The weights of {label} for {when(row)} sum to {totals[row]:.6g}. Those of the assets "
            f"must sum to 1, or with {as_typed('--cash', True)} to at most 1."
        )
    if lowest < 0:
        weights = np.maximum(weights, 0)
    rows = with_cash(view, weights)
    if not view.trading.cash:
        rows[:, -1] = 0
    return rows
