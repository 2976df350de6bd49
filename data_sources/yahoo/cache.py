"""Downloaded prices on disk: a file for each ticker, only ever replaced whole."""

import json
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import pyarrow as pa

from mtportfolio.data_sources.yahoo.history import TickerHistory
from mtportfolio.util.disk import cache_root, replacing

FORMAT = 3
COLUMNS = [
    "adjusted",
    "close",
    "volume",
    "dividend",
    "gain",
    "later_splits",
    "repaired",
    "next_open",
]
# The columns of each format, newest first. An older file is read until a download takes its place.
_COLUMNS_BY_FORMAT = {FORMAT: COLUMNS, 2: COLUMNS[:7], 1: COLUMNS[:2]}
# The other attributes of a history, which a file holds as its pandas `attrs`
_FACTS = ("currency", "instrument", "lacks_dividends")
_TIMES = ("fetched", "expires", "through")


def folder(version: int = FORMAT) -> Path:
    """Where prices are cached."""
    return cache_root() / "prices" / f"v{version}"


def _path(ticker: str, suffix: str, version: int = FORMAT, repaired: bool = False) -> Path:
    # The prefix keeps tickers such as CON and PRN apart from Windows' devices.
    prefix = "repaired" if repaired else "yahoo"
    return folder(version) / f"{prefix}-{quote(ticker, safe='')}.{suffix}"


def load_history(ticker: str, repaired: bool = False) -> TickerHistory | None:
    """The cached history, or None if there is none or it is damaged."""
    for version, columns in _COLUMNS_BY_FORMAT.items():
        with suppress(OSError, ValueError, KeyError, TypeError, pa.ArrowException):
            return _read(_path(ticker, "parquet", version, repaired), columns)
    return None


def _read(path: Path, columns: list[str]) -> TickerHistory:
    stored = pd.read_parquet(pa.BufferReader(path.read_bytes()), page_checksum_verification=True)
    facts = {name: stored.attrs[name] for name in _FACTS}
    facts |= {name: pd.Timestamp(stored.attrs[name]) for name in _TIMES}
    stored.attrs = {}
    return TickerHistory(stored[columns].reindex(columns=COLUMNS), **facts)


def save_history(ticker: str, history: TickerHistory, repaired: bool = False) -> None:
    """Replace the cached history. Repaired prices are kept apart from Yahoo's own."""
    prices = history.prices.copy()
    prices.attrs = {name: getattr(history, name) for name in _FACTS}
    prices.attrs |= {name: getattr(history, name).isoformat() for name in _TIMES}
    with replacing(_path(ticker, "parquet", repaired=repaired)) as draft:
        prices.to_parquet(draft, write_page_checksum=True)


def load_sector(ticker: str) -> str | None:
    """The cached sector, or None if there is none."""
    for version in _COLUMNS_BY_FORMAT:
        with suppress(OSError, ValueError, KeyError, TypeError):
            return str(json.loads(_path(ticker, "json", version).read_bytes())["sector"])
    return None


def save_sector(ticker: str, sector: str) -> None:
    """Replace the cached sector."""
    with replacing(_path(ticker, "json")) as draft:
        draft.write_text(json.dumps({"sector": sector}), encoding="utf-8")
