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
    known: Array  # closes: whether some asset has enough history

    def since(self, first: int) -> "Liquidity":
        """The closes from position `first` on."""
        return Liquidity(*(table[first:] for table in self))


def _or_median(values: Array, priced: Array, otherwise: float) -> Array:
    """Fill each row's gaps with the median of its other assets that have a price."""
    rows = np.flatnonzero(np.isnan(values).any(axis=1))
    known = np.sort(np.where(priced[rows], values[rows], np.nan), axis=1)
    counts = np.count_nonzero(~np.isnan(known), axis=1)[:, None]
    lower = np.take_along_axis(known, (counts - 1) // 2, axis=1)
    upper = np.take_along_axis(known, counts // 2, axis=1)
    medians = np.where(counts > 0, (lower + upper) / 2, otherwise)
    values[rows] = np.where(np.isnan(values[rows]), medians, values[rows])
    return values


def liquidity_of(market: Market, clock: Clock) -> Liquidity:
    """The figures over the last 63 trading days. A row of slower data holds its period's volume."""
    window = clock.periods_in(WINDOW_DAYS, least=3)
    least = clock.periods_in(MIN_DAYS, least=2)
    # The rolling mean of a window that holds only zeros is exactly 0.
    traded = pd.DataFrame(market.panels[VOLUME]).rolling(window, min_periods=1)
    volume = traded.mean().to_numpy() / clock.trading_days

    opening = np.full(len(market.assets), np.nan)
    returns = pd.DataFrame(np.vstack([opening, market.relatives.to_numpy() - 1]))
    variance = returns.rolling(window, min_periods=least).var().to_numpy() / clock.trading_days

    enough = (traded.count().to_numpy() >= least) & (volume > 0)
    illiquidity = np.sqrt(variance / np.where(enough, volume, np.nan))
    known = (~np.isnan(illiquidity) & market.priced).any(axis=1)
    return Liquidity(
        illiquidity=_or_median(illiquidity, market.priced, 0.0),
        volume=_or_median(volume, market.priced, np.inf),
        known=known,
    )
