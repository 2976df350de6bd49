"""Requests to Yahoo through yfinance, with bounded retries and a cause for each failure."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import sleep
from typing import Any, TypeVar

import pandas as pd

from mtportfolio.data_sources.downloads import DownloadError
from mtportfolio.data_sources.yahoo.cache import TickerHistory
from mtportfolio.errors import InputError

T = TypeVar("T")
PAUSES = (1.0, 2.0, 4.0)
YIELDS = ("^IRX", "^FVX", "^TNX", "^TYX")  # Of US Treasuries, in percent
# The columns of a history, by yfinance's names for them
_COLUMNS = {
    "Adj Close": "adjusted",
    "Close": "close",
    "Volume": "volume",
    "Dividends": "dividend",
    "Capital Gains": "gain",
    "Stock Splits": "later_splits",
    "Repaired?": "repaired",
}
_TIMEOUT = 15
_SETTLING = pd.Timedelta(minutes=30)
_DAY = pd.Timedelta(days=1)


class UnknownTickerError(InputError):
    """Yahoo has no prices under a ticker."""


def now() -> pd.Timestamp:
    """The present moment."""
    return pd.Timestamp.now("UTC")


@contextmanager
def _raising(yf: Any) -> Iterator[None]:
    """Have yfinance raise its failures, which it would otherwise log and hide."""
    log = logging.getLogger("yfinance")
    before = yf.config.debug.hide_exceptions, log.disabled
    yf.config.debug.hide_exceptions, log.disabled = False, True
    try:
        yield
    finally:
        yf.config.debug.hide_exceptions, log.disabled = before


def _ask(ticker: str, question: Callable[[Any], T], retries: int) -> T:
    import yfinance as yf

    for pause in (*PAUSES[:retries], None):
        try:
            with _raising(yf):
                return question(yf.Ticker(ticker))
        except UnknownTickerError:
            raise
        except Exception as error:  # a faulty reply surfaces as whatever parsing it raises
            cause = _cause(yf, error)
        # yfinance remembers failed replies, and would answer a retry without asking Yahoo.
        yf.data.YfData.cache_get.cache_clear()
        if pause is not None:
            sleep(pause)
    raise DownloadError(cause)


def _cause(yf: Any, error: Exception) -> str:
    if isinstance(error, yf.exceptions.YFRateLimitError):
        return "Yahoo's rate limit was reached (too many requests)"
    if isinstance(error, OSError) and not re.search("JSON|HTTP", type(error).__name__):
        return "Yahoo could not be reached: the network connection failed or timed out"
    return f"Yahoo's service sent a faulty reply ({type(error).__name__})"


def _bars(stock: Any, period: str, repair: bool = False) -> pd.DataFrame:
    from yfinance.exceptions import YFTickerMissingError, YFTzMissingError

    try:
        bars: pd.DataFrame = stock.history(
            period=period,
            interval="1d",
            prepost=False,
            actions=True,
            auto_adjust=False,
            back_adjust=False,
            repair=repair,
            keepna=stock.ticker in YIELDS,  # Otherwise it drops zeros too.
            rounding=False,
            timeout=_TIMEOUT,
        )
    except YFTickerMissingError as error:
        if isinstance(error, YFTzMissingError) and period == "max":
            _bars(stock, "1d")  # only this request passes on Yahoo's reason
            raise
        reason = getattr(error, "yahoo_reason", None) or ""
        answered = reason or stock.history_metadata.get("instrumentType")
        if not answered or re.search("internal|server|unavailable|time.?out", reason, re.I):
            raise
        raise UnknownTickerError(stock.ticker) from None
    return bars


def _history(stock: Any, repair: bool) -> TickerHistory:
    asked = now()
    bars = _bars(stock, "max", repair)
    if bars.empty:
        raise UnknownTickerError(stock.ticker)
    facts, dates = stock.history_metadata, pd.DatetimeIndex(bars.index)
    through, expires = _finished(asked.tz_convert(dates.tz), facts.get("currentTradingPeriod"))
    prices = (
        bars.reindex(columns=list(_COLUMNS), fill_value=0).rename(columns=_COLUMNS).astype(float)
    )
    prices.index = dates.tz_localize(None).normalize().as_unit("us").rename("date")
    prices = prices[~prices.index.duplicated(keep="last")].sort_index()
    # A split on a day that is not over has already changed the earlier closes.
    ratios = prices["later_splits"].where(prices["later_splits"] > 0, 1)
    prices["later_splits"] = ratios[::-1].cumprod().shift(fill_value=1)
    paid = "Dividends" in bars and bool((bars["Dividends"].iloc[1:] > 0).any())
    return TickerHistory(
        prices.loc[:through].dropna(subset="adjusted"),
        currency=facts["currency"] or "",
        instrument=facts["instrumentType"] or "",
        lacks_dividends=paid and bars["Adj Close"].equals(bars["Close"]),
        fetched=asked,
        expires=expires.tz_convert("UTC"),
        through=through,
    )


def _finished(local: pd.Timestamp, session: Any) -> tuple[pd.Timestamp, pd.Timestamp]:
    """The last date whose trading is over at the exchange, and when the next one's will be."""
    today = local.tz_localize(None).normalize()
    end = (session or {}).get("regular", {}).get("end")
    if isinstance(end, pd.Timestamp) and end.date() == local.date():
        if local >= end + _SETTLING:
            return today, end + _SETTLING + _DAY
        return today - _DAY, end + _SETTLING
    midnight = local + (today + _DAY - local.tz_localize(None))
    if isinstance(end, pd.Timestamp) and local < end + _SETTLING + _DAY:
        return today - _DAY, min(midnight, end + _SETTLING + _DAY)
    return today - _DAY, midnight


def fetch_history(ticker: str, retries: int, repair: bool) -> TickerHistory:
    """All the finished days that Yahoo has for a ticker."""
    return _ask(ticker, lambda stock: _history(stock, repair), retries)


def fetch_sector(ticker: str, retries: int) -> str:
    """A stock's sector today, or an empty string if Yahoo gives none."""
    return _ask(ticker, lambda stock: str(stock.info.get("sector") or ""), retries)
