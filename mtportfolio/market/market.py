"""A market: the returns of some assets, and when each had a price."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

DAYS_A_YEAR = 365.25
UNDATED_PERIODS_A_YEAR = 252
MIN_RELATIVE = 1e-12  # What is left after a total loss, so that log wealth stays finite.


@dataclass(frozen=True, eq=False, repr=False)
class Market:
    """Price relatives with their gaps. Make one with `mtportfolio.load`.

    Attributes:
        name: What the market is called in tables and reports.
        relatives: A row for each period and a column for each asset: the closing price over the
            last known price, or NaN if either is missing. The index holds dates, or 1, 2, ... for
            undated data.
        priced: Whether each asset has a price at the opening (row 0) and at the end of each period.
        opening: The date of the opening prices, if known.
        sectors: Each asset's sector, if the source knows them.
        notices: What was assumed, dropped or looks wrong, a sentence each.
        last_prices: Each asset's last known price, unadjusted if the source has both, or None if
            the source holds returns.
    """

    name: str
    relatives: pd.DataFrame
    priced: NDArray[np.bool_]
    opening: pd.Timestamp | None = None
    sectors: Mapping[str, str] | None = None
    notices: tuple[str, ...] = field(default=())
    last_prices: pd.Series | None = None
    _currencies: Mapping[str, str] = field(default_factory=dict)  # Of the assets, where known
    _origin: Mapping[str, Any] = field(default_factory=dict)  # The options that loaded it
    _renumbered: bool = False  # Whether an undated source has other numbers for its periods

    def __repr__(self) -> str:
        return f"<Market {self.name}: {len(self.assets)} assets, {self.periods} periods>"

    @cached_property
    def assets(self) -> list[str]:
        """The assets' names, in the source's order."""
        return list(self.relatives.columns)

    @property
    def periods(self) -> int:
        """The number of returns."""
        return len(self.relatives)

    @property
    def dates(self) -> pd.DatetimeIndex | None:
        """The day on which each period ends, or None for undated data."""
        index = self.relatives.index
        return index if isinstance(index, pd.DatetimeIndex) else None


def from_prices(name: str, prices: pd.DataFrame) -> Market:
    """A market from checked prices, oldest first, with NaN where there is none."""
    relatives = (prices / prices.ffill().shift()).iloc[1:]
    dated = isinstance(prices.index, pd.DatetimeIndex)
    opening = prices.index[0] if dated else None
    return Market(name, _labelled(relatives), prices.notna().to_numpy(), opening)


def from_relatives(
    name: str, relatives: pd.DataFrame, opening: pd.Timestamp | None = None
) -> Market:
    """A market from checked relatives. An asset's first return implies a price just before it."""
    seen = relatives.notna().to_numpy()
    priced = np.vstack([np.zeros_like(seen[:1]), seen])
    priced[seen.argmax(axis=0), np.arange(seen.shape[1])] |= seen.any(axis=0)
    return Market(name, _labelled(relatives), priced, opening)


def _labelled(relatives: pd.DataFrame) -> pd.DataFrame:
    if isinstance(relatives.index, pd.DatetimeIndex):
        index = relatives.index.rename("date")
    else:
        index = pd.RangeIndex(1, len(relatives) + 1, name="period")
    values = np.ascontiguousarray(relatives.to_numpy(dtype=np.float64))
    return pd.DataFrame(values, index=index, columns=list(relatives.columns), copy=False)


def between(market: Market, first: int, stop: int) -> Market:
    """The periods from position `first` up to, but not including, `stop`."""
    dates = market.dates
    opening = dates[first - 1] if first and dates is not None else market.opening
    relatives = market.relatives.iloc[first:stop]
    return replace(
        market, relatives=relatives, priced=market.priced[first : stop + 1], opening=opening
    )


def only(market: Market, assets: list[str]) -> Market:
    """The market of these assets alone, in this order."""
    columns = market.relatives.columns.get_indexer(assets)
    return replace(
        market, relatives=market.relatives.iloc[:, columns], priced=market.priced[:, columns]
    )


def fingerprint(market: Market) -> str:
    """A SHA-256 digest of the names, dates, returns and gaps, whatever the order of the columns."""
    digest = hashlib.sha256(",".join(market.relatives.index.astype(str)).encode())
    values = market.relatives.to_numpy()
    for asset, column in sorted((asset, j) for j, asset in enumerate(market.assets)):
        digest.update(asset.encode() + b"\0")
        digest.update(np.nan_to_num(values[:, column]).astype("<f8").tobytes())
        digest.update(market.priced[:, column].tobytes())
    return digest.hexdigest()
