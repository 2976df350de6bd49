"""Yahoo's tickers as a panel."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from mtportfolio.data_sources.downloads import OLD_CACHE, REPAIRED
from mtportfolio.data_sources.files.column_names import role
from mtportfolio.data_sources.files.side_tables import read_members
from mtportfolio.data_sources.limits import check_size
from mtportfolio.data_sources.named import NamedPanel
from mtportfolio.data_sources.panel import Panel
from mtportfolio.data_sources.yahoo.adjustments import adjustment_notices
from mtportfolio.data_sources.yahoo.cache import TickerHistory
from mtportfolio.data_sources.yahoo.client import YIELDS
from mtportfolio.data_sources.yahoo.exchanges import calendar_of
from mtportfolio.data_sources.yahoo.fetch import fetch_histories, fetch_sectors
from mtportfolio.data_sources.yahoo.universes import universe_file
from mtportfolio.errors import InputError, listing
from mtportfolio.notices import SURVIVORSHIP, Notice
from mtportfolio.options import ReadingOptions

_TICKER = re.compile(r"[A-Z0-9^][A-Z0-9.^=&_-]{0,39}")
_LOWEST, _HIGHEST = 1e-30, 1e30  # Of a price
_SURVIVORS = Notice(
    SURVIVORSHIP,
    "serious",
    "Tickers chosen today are survivors: companies that failed or were taken over are missing, "
    "which flatters every strategy, and most of all those that buy losers.",
)


def read_yahoo(text: str, reading: ReadingOptions, sectors: bool) -> Panel:
    """The adjusted closes of `AAPL,MSFT`, or of the tickers in `@UNIVERSE`."""
    if reading.values not in (None, "prices"):
        raise InputError(f"Yahoo gives prices, not {reading.values}. Leave out --values.")
    if role(reading.price_column or "adjusted") != "adjusted":
        raise InputError("Yahoo's adjusted closes are always used. Leave out --price-column.")
    tickers, groups = _tickers(text.strip())
    notices = [_SURVIVORS]
    histories, online = fetch_histories(tickers, reading, notices)
    longest = max(len(history.prices.loc[reading.start :]) for history in histories.values())
    check_size("Yahoo", longest, len(tickers))
    through = _last_date(histories, reading, notices)

    def table(column: Callable[[TickerHistory], pd.Series]) -> pd.DataFrame:
        series = {ticker: column(history) for ticker, history in histories.items()}
        return pd.concat(series, axis=1, sort=True).loc[:through]

    adjusted = _possible(table(lambda history: history.prices["adjusted"]), reading)
    volume = table(_money_traded)
    notices += _price_notices(histories, reading)
    if groups is None and sectors:
        groups = fetch_sectors(histories, online, reading.refresh, notices)
    return NamedPanel(
        "Yahoo",
        adjusted,
        "prices",
        closes=table(lambda history: _share_price(history, reading.end)),
        volume=volume if volume.notna().any(axis=None) else None,
        used=("Adj Close",),
        currencies={t: history.currency for t, history in histories.items() if history.currency},
        sectors=groups,
        notices=tuple(notices),
        calendar=calendar_of(histories),
    )


def read_yields(text: str, reading: ReadingOptions) -> tuple[pd.DataFrame, list[Notice]]:
    """The closes of tickers that quote a yield in percent, which may be zero or negative."""
    tickers, notices = _tickers(text.strip())[0], list[Notice]()
    if priced := [ticker for ticker in tickers if ticker not in YIELDS]:
        raise InputError(
            f"Yahoo quotes a price for {listing(priced, 5)}, not a yield. Give yahoo:^IRX, the "
            f"yield of 13-week US Treasury bills, or one of {listing(YIELDS[1:])}."
        )
    histories, _ = fetch_histories(tickers, replace(reading, repair=False), notices)
    closes = {ticker: history.prices["close"] for ticker, history in histories.items()}
    return pd.concat(closes, axis=1, sort=True), notices


def _last_date(
    histories: dict[str, TickerHistory], reading: ReadingOptions, notices: list[Notice]
) -> pd.Timestamp:
    """Where all tickers stop. An older download or an unfilled bar would look like a delisting."""
    through = min(history.complete_through for history in histories.values())
    day = through + pd.Timedelta(days=1)
    late = [ticker for ticker, history in histories.items() if history.awaited == day]
    if late and day <= pd.Timestamp(reading.end or day):
        text = (
            f"Yahoo has no close yet for {listing(late, 5)} on {day:%Y-%m-%d}, so the data stops "
            "before that day. Unless it was a holiday, run this again later."
        )
        notices.append(Notice("unfilled-bar", "caution", text))
    return through


def _share_price(history: TickerHistory, end: str | None) -> pd.Series:
    """The close for one share as shares were counted on the day `end`, or else as they are now.

    Holdings are counted so too, even if the data stops before a split that has since taken place.
    """
    if end is None or pd.Timestamp(end) > history.through:
        return history.prices["close"]
    later = history.prices["later_splits"].loc[:end].dropna()
    return history.prices["close"] * float(later.iloc[-1] if len(later) else 1)


def _money_traded(history: TickerHistory) -> pd.Series:
    """Yahoo counts a coin's volume in money, and a stock's in shares adjusted as its close is."""
    volume = history.prices["volume"]
    if history.instrument == "CRYPTOCURRENCY":
        return volume
    counted = history.instrument in ("EQUITY", "ETF") and (volume > 0).any()
    return volume * (history.prices["close"] if counted else np.nan)


def _possible(adjusted: pd.DataFrame, reading: ReadingOptions) -> pd.DataFrame:
    """The prices without those that cannot be, which are refused from `--start` to `--end`."""
    impossible = (adjusted < _LOWEST) | (adjusted > _HIGHEST)
    used = impossible.loc[reading.start : reading.end]
    for row, column in np.argwhere(used.to_numpy())[:1]:
        day, ticker = used.index[row], used.columns[column]
        repair = "" if reading.repair else ", try --repair"
        raise InputError(
            f"Yahoo gives {ticker} an adjusted close of {adjusted.loc[day, ticker]:.10g} on "
            f"{day:%Y-%m-%d}, which cannot be a price. Leave the ticker out{repair}, or avoid the "
            "date with --start or --end."
        )
    return adjusted.mask(impossible)


def _price_notices(histories: dict[str, TickerHistory], reading: ReadingOptions) -> list[Notice]:
    notices, repaired = [], []
    for ticker, history in histories.items():
        notices += adjustment_notices(ticker, history, reading)
        used = history.prices.loc[reading.start : reading.end]
        if days := int(used["repaired"].sum()):
            repaired.append(f"{ticker} ({days:,} day{'s' if days > 1 else ''})")
    if bare := [ticker for ticker, history in histories.items() if history.lacks_dividends]:
        text = f"Yahoo's closes for {listing(bare, 10)} are not adjusted for dividends."
        notices.append(Notice("no-dividends", "caution", text))
    if yields := [ticker for ticker in histories if ticker in YIELDS]:
        text = (
            f"Yahoo quotes a yield for {listing(yields)}, which is no price and cannot be held. "
            "Give it to --risk-free, or name a fund of such bonds."
        )
        notices.append(Notice("yield-as-price", "serious", text))
    if repaired:
        text = f"yfinance repaired Yahoo's prices of {listing(repaired, 10)}."
        notices.append(Notice(REPAIRED, "caution", text))
    elif reading.repair:
        text = f"yfinance repaired nothing in Yahoo's prices of {listing(histories, 5)}."
        notices.append(Notice(REPAIRED, "info", text))
    if old := [ticker for ticker, history in histories.items() if history.closes_only]:
        text = (
            f"An earlier release cached {listing(old, 5)} without volume, dividends or splits. So "
            "few wrong adjustments can be found, and the closes that price orders are adjusted for "
            "any split after --end. --refresh downloads all of it."
        )
        notices.append(Notice(OLD_CACHE, "info", text))
    return notices


def _tickers(text: str) -> tuple[list[str], dict[str, str] | None]:
    """The tickers that a source names, and their groups if it is a universe."""
    groups = None
    if text.startswith("@"):
        groups = {a.upper(): group for a, group in read_members(universe_file(text[1:])).items()}
    tickers = list(groups or dict.fromkeys(re.findall(r"[^,;\s]+", text.upper())))
    if not tickers:
        raise InputError("No ticker was given. Write yahoo:AAPL,MSFT or yahoo:@us-sectors.")
    for ticker in tickers:
        if not _TICKER.fullmatch(ticker):
            raise InputError(
                f"{ticker[:60]!r} is not a Yahoo ticker. Write them like AAPL, BRK-B, 7203.T or "
                "^GSPC, and a universe on its own, like yahoo:@us-sectors."
            )
    check_size("The list of tickers", 1, len(tickers))
    return tickers, groups
