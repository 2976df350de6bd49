"""Downloaded prices on disk: a file for each ticker, only ever replaced whole."""

import json
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import pyarrow as pa

from mtportfolio.util.disk import cache_root, replacing

FORMAT = 2
_READ = (FORMAT, 1)  # Files of format 1 are read until a download takes their place.
COLUMNS = ["adjusted", "close", "volume", "dividend", "gain", "later_splits", "repaired"]
_TIMES = ("fetched", "expires", "through")
_DAY = pd.Timedelta(days=1)
_AWAITED_FOR = 4 * _DAY  # A day that Yahoo has not filled by then is taken to be missing.
_ASK_AGAIN = pd.Timedelta(minutes=10)


@dataclass(frozen=True)
class TickerHistory:
    """A ticker's whole history from one download, so that all of it is adjusted alike.

    Attributes:
        prices: By local date: the `adjusted` close; the `close`, which is adjusted for splits
            alone; the `volume` as Yahoo counts it; any `dividend` and capital `gain` for a share;
            the product of the ratios of all `later_splits`; and 1 if the day was `repaired`.
            Format 1 has only the first two, and the rest are then NaN.
        currency: As Yahoo writes it: `GBp` is pence.
        instrument: Yahoo's type, such as `EQUITY` or `ETF`.
        lacks_dividends: Whether the adjusted closes ignore dividends that were paid.
        fetched: When it was downloaded.
        expires: When Yahoo could next have another finished day.
        through: The last local date that was over when it was downloaded.
    """

    prices: pd.DataFrame
    currency: str
    instrument: str
    lacks_dividends: bool
    fetched: pd.Timestamp
    expires: pd.Timestamp
    through: pd.Timestamp

    @cached_property
    def awaited(self) -> pd.Timestamp | None:
        """A day that was over but had no close yet, which Yahoo may still fill.

        It can leave the last bar empty for hours, and a fund's until the next day. A holiday looks
        the same until a later day has a close.
        """
        dates = pd.DatetimeIndex(self.prices.index)[-20:]
        if dates.empty:
            return None
        open_on = set(dates.day_of_week) | set(range(5) if len(dates) < 20 else ())
        coming = pd.date_range(dates[-1] + _DAY, periods=7)
        day = coming[coming.day_of_week.isin(open_on)][0]
        return day if day <= self.through < day + _AWAITED_FOR else None

    @property
    def closes_only(self) -> bool:
        """Whether it was cached in format 1, without volume, payouts and splits."""
        return bool(self.prices["later_splits"].isna().any())

    @property
    def complete_through(self) -> pd.Timestamp:
        """The last date up to which no close is still to come."""
        return self.through if self.awaited is None else self.awaited - _DAY

    @property
    def current_until(self) -> pd.Timestamp:
        """When it is worth asking Yahoo again."""
        soon = min(self.expires, self.fetched + _ASK_AGAIN)
        return self.expires if self.awaited is None else soon


def folder(version: int = FORMAT) -> Path:
    """Where prices are cached."""
    return cache_root() / "prices" / f"v{version}"


def _path(ticker: str, suffix: str, version: int = FORMAT, repaired: bool = False) -> Path:
    # The prefix keeps tickers such as CON and PRN apart from Windows' devices.
    prefix = "repaired" if repaired else "yahoo"
    return folder(version) / f"{prefix}-{quote(ticker, safe='')}.{suffix}"


def load_history(ticker: str, repaired: bool = False) -> TickerHistory | None:
    """The cached history, or None if there is none or it is damaged."""
    for version in _READ:
        with suppress(OSError, ValueError, KeyError, TypeError, pa.ArrowException):
            content = pa.BufferReader(_path(ticker, "parquet", version, repaired).read_bytes())
            prices = pd.read_parquet(content, page_checksum_verification=True)
            facts, prices.attrs = {str(name): fact for name, fact in prices.attrs.items()}, {}
            facts |= {name: pd.Timestamp(facts[name]) for name in _TIMES}
            stored = prices[COLUMNS[:2] if version == 1 else COLUMNS]
            return TickerHistory(stored.reindex(columns=COLUMNS), **facts)
    return None


def save_history(ticker: str, history: TickerHistory, repaired: bool = False) -> None:
    """Replace the cached history. Repaired prices are kept apart from Yahoo's own."""
    prices = history.prices.copy()
    facts = {one.name: getattr(history, one.name) for one in fields(history)[1:]}
    prices.attrs = {**facts, **{name: facts[name].isoformat() for name in _TIMES}}
    with replacing(_path(ticker, "parquet", repaired=repaired)) as draft:
        prices.to_parquet(draft, write_page_checksum=True)


def load_sector(ticker: str) -> str | None:
    """The cached sector, or None if there is none."""
    for version in _READ:
        with suppress(OSError, ValueError, KeyError, TypeError):
            return str(json.loads(_path(ticker, "json", version).read_bytes())["sector"])
    return None


def save_sector(ticker: str, sector: str) -> None:
    """Replace the cached sector."""
    with replacing(_path(ticker, "json")) as draft:
        draft.write_text(json.dumps({"sector": sector}), encoding="utf-8")
