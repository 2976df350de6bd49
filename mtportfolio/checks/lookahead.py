"""Whether weights know the returns of the period in which they are held."""

import math

import numpy as np
import pandas as pd

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.scenario import Scenario
from mtportfolio.market.market import SIGNAL, signal_names

STANDARD_ERRORS = 5.0  # Beyond this, agreement is not luck.
_TINY = 1e-10
UNCANNY = 0.25  # A mean cosine of holdings with returns that no honest table has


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


def foreseeing_signals(scenario: Scenario) -> list[str]:
    """The signals whose ranks match uncannily the returns of one of the periods just after them."""
    market, found = scenario.market, []
    for name in signal_names(market):
        ranks = pd.DataFrame(market.panels[SIGNAL + name][:-1]).rank(axis=1, pct=True)
        bets = ranks.sub(ranks.mean(axis=1), axis=0).fillna(0).to_numpy()
        returns = surprises(market.relatives.to_numpy(), np.ones((1, 1)))
        lags = range(min(scenario.trading.lag + 1, market.periods - 1))
        fits = (agreement(bets[: len(bets) - k], returns[k:]) for k in lags)
        if any(abs(score) > STANDARD_ERRORS and abs(mean) > UNCANNY / 2 for mean, score in fits):
            found.append(name)
    return found
