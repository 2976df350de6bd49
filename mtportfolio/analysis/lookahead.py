"""Whether weights know the returns of the period in which they are held."""

import math

import numpy as np
import pandas as pd

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.runs import RecordLevel
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy, run_all
from mtportfolio.market.market import SIGNAL, signal_names
from mtportfolio.notices import Notice

STANDARD_ERRORS = 5.0  # Beyond this, agreement is not luck.
_TINY = 1e-10
_UNCANNY = 0.25  # A mean cosine of holdings with returns that no honest table has
_PAST = 21  # Periods


def agreement(bets: Array, returns: Array) -> tuple[float, float]:
    """The mean cosine between a period's bets and its returns, and that in standard errors."""
    sizes = np.linalg.norm(bets, axis=1) * np.linalg.norm(returns, axis=1)
    hits = np.einsum("ij,ij->i", bets, returns)[sizes > _TINY] / sizes[sizes > _TINY]
    return (hits.mean(), hits.sum() / math.sqrt(hits @ hits)) if hits.any() else (0.0, 0.0)


def surprises(relatives: Array, weights: Array) -> Array:
    """Returns less each asset's mean, and less each period's if no cash is ever held."""
    returns = np.nan_to_num(relatives - 1)
    returns -= returns.mean(axis=0)
    if weights.sum(axis=1).min() > 1 - 1e-6:
        returns -= returns.mean(axis=1, keepdims=True)
    return returns


def dated_early(weights: Array, relatives: Array) -> bool:
    """Whether a table knows the returns that follow its rows.

    Either its holdings match them uncannily, or its trades react to them. An honest signal made
    from prices may predict a return a little, but it reacts far more to some earlier one.
    """
    first = int(weights.any(axis=1).argmax())
    weights, relatives = weights[first:], np.nan_to_num(relatives[first:], nan=1)
    returns = surprises(relatives, weights)
    mean, score = agreement(weights - weights.mean(axis=0), returns)
    if score > STANDARD_ERRORS and mean > _UNCANNY:
        return True
    drifted = weights * relatives
    drifted /= (drifted - weights).sum(axis=1, keepdims=True) + 1
    # Going back to a steady target hides a change of target, and drift hides a rare trade.
    return any(_react(weights[1:] - before[:-1], returns[1:]) for before in (weights, drifted))


def _react(trades: Array, returns: Array) -> bool:
    trades[np.abs(trades) < _TINY] = 0
    mean, score = agreement(trades, returns)
    if abs(score) <= STANDARD_ERRORS:
        return False
    earlier = (agreement(trades[k:], returns[:-k])[0] for k in range(1, _PAST + 1))
    return abs(mean) > max(map(abs, earlier)) / 2


def table_notices(configured: ConfiguredStrategy, scenario: Scenario) -> list[Notice]:
    """How a table of weights was timed, and whether it seems to look ahead."""
    raw = run_all(scenario.on_paper(), [configured], RecordLevel.WEIGHTS)[0]
    weights = raw.asset_weights()[: scenario.market.periods]
    rule = (
        f"Each row of {configured.label} is held during the period that ends on its date, whatever "
        "the lag, so other lags do not test it."
    )
    if dated_early(weights, scenario.market.relatives.to_numpy()):
        text = f"{rule} It foresees that period's returns, so this is probably look-ahead."
        return [Notice("table-look-ahead", "serious", text)]
    text = f"{rule} If it was made with that period's prices, the result is look-ahead."
    return [Notice("table-timing", "serious", text)]


def foreseeing_signals(scenario: Scenario) -> list[str]:
    """The signals whose ranks match uncannily the returns of one of the periods just after them."""
    market, found = scenario.market, []
    for name in signal_names(market):
        ranks = pd.DataFrame(market.panels[SIGNAL + name][:-1]).rank(axis=1, pct=True)
        bets = ranks.sub(ranks.mean(axis=1), axis=0).fillna(0).to_numpy()
        returns = surprises(market.relatives.to_numpy(), np.ones((1, 1)))
        lags = range(min(scenario.trading.lag + 1, market.periods - 1))
        fits = (agreement(bets[: len(bets) - k], returns[k:]) for k in lags)
        if any(abs(score) > STANDARD_ERRORS and abs(mean) > _UNCANNY / 2 for mean, score in fits):
            found.append(name)
    return found
