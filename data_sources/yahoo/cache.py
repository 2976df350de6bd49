"""Downloaded prices on disk: a file for each ticker, only ever replaced whole."""

import json
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import pyarrow as pa

from mtportfolio.util.disk import cache_root, replacing

FORMAT = 1
_TIMES = ("fetched", "expires", "through")


@dataclass(frozen=True)
class TickerHistory:
    """A ticker's whole history from one download, so that all of it is adjusted alike.

    Attributes:
        prices: The columns `adjusted` and `close`, by local date.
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


def folder() -> Path:
    """Where prices are cached."""
    return cache_root() / "prices" / f"v{FORMAT}"


def _path(ticker: str, suffix: str) -> Path:
    # The prefix keeps tickers such as CON and PRN apart from Windows' devices.
    return folder() / f"yahoo-{quote(ticker, safe='')}.{suffix}"


def load_history(ticker: str) -> TickerHistory | None:
    """The cached history, or None if there is none or it is damaged."""
    try:
        content = pa.BufferReader(_path(ticker, "parquet").read_bytes())
        prices = pd.read_parquet(content, page_checksum_verification=True)
        facts, prices.attrs = dict(prices.attrs), {}
        facts |= {name: pd.Timestamp(facts[name]) for name in _TIMES}
        return TickerHistory(prices[["adjusted", "close"]], **{str(k): v for k, v in facts.items()})
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException):
        return None


def save_history(ticker: str, history: TickerHistory) -> None:
    """Replace the cached history."""
    prices = history.prices.copy()
    facts = {name: value for name, value in vars(history).items() if name != "prices"}
    prices.attrs = {**facts, **{name: facts[name].isoformat() for name in _TIMES}}
    with replacing(_path(ticker, "parquet")) as draft:
        prices.to_parquet(draft, write_page_checksum=True)


def load_sector(ticker: str) -> str | None:
    """The cached sector, or None if there is none."""
    try:
        return str(json.loads(_path(ticker, "json").read_bytes())["sector"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def save_sector(ticker: str, sector: str) -> None:
    """Replace the cached sector."""
    with replacing(_path(ticker, "json")) as draft:
        draft.write_text(json.dumps({"sector": sector}), encoding="utf-8")
