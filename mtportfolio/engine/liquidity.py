"""Each asset's daily volatility and traded value, as they are known at each close."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mtportfolio.compiler.jit import Array
from mtportfolio.market.clock import Clock
from mtportfolio.market.market import VOLUME, Market

WINDOW_DAYS = 63
MIN_DAYS = 20


class Liquidity(NamedTuple):
    """Tables with a row for the opening and for each close, and a column for each asset."""

    illiquidity: Array  # σ/√V, and 0 while no asset has enough history
    volume: Array  # V, and ∞ while no asset has any


def _or_median(values: Array, priced: Array, otherwise: float) -> Array:
    """Fill each row's gaps with the median of its other assets that have a price."""
    rows = np.flatnonzero(np.isnan(values).any(axis=1))
    known = np.sort(np.where(priced[rows], values[rows], np.nan), axis=1)
    counts = np.count_nonzero(~np.isnan(known), axis=1)[:, None]
    low, high = (np.take_along_axis(known, k // 2, 1) for k in (counts - 1, counts))
    middle = np.where(counts > 0, (low + high) / 2, otherwise)
    values[rows] = np.where(np.isnan(values[rows]), middle, values[rows])
    return values


def liquidity_of(market: Market, clock: Clock) -> Liquidity:
    """The figures over the last 63 trading days. A row of slower data holds its period's volume."""
    window, least = clock.periods_in(WINDOW_DAYS, least=3), clock.periods_in(MIN_DAYS, least=2)
    traded = pd.DataFrame(market.panels[VOLUME]).rolling(window, min_periods=1)
    volume = traded.mean().to_numpy() / clock.trading_days
    returns = np.vstack([np.full(len(market.assets), np.nan), market.relatives.to_numpy()])
    variance = pd.DataFrame(returns - 1).rolling(window, min_periods=least).var().to_numpy()
    enough = (traded.count().to_numpy() >= least) & (volume > 0)
    illiquidity = np.sqrt(variance / clock.trading_days / np.where(enough, volume, np.nan))
    return Liquidity(
        _or_median(illiquidity, market.priced, 0.0), _or_median(volume, market.priced, np.inf)
    )
