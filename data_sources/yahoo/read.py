"""Yahoo's tickers as a panel: from the cache where it will do, otherwise downloaded."""

import re
from contextlib import suppress

import pandas as pd

from mtportfolio.data_sources.downloads import DownloadError, cache_notice, caching
from mtportfolio.data_sources.files.column_names import role
from mtportfolio.data_sources.files.side_tables import read_members
from mtportfolio.data_sources.limits import check_size
from mtportfolio.data_sources.named import NamedPanel
from mtportfolio.data_sources.panel import Panel
from mtportfolio.data_sources.yahoo import cache
from mtportfolio.data_sources.yahoo import client as yahoo_client
from mtportfolio.data_sources.yahoo.cache import TickerHistory
from mtportfolio.data_sources.yahoo.client import PAUSES, UnknownTickerError
from mtportfolio.data_sources.yahoo.exchanges import calendar_of
from mtportfolio.data_sources.yahoo.universes import universe_file
from mtportfolio.errors import InputError, listing
from mtportfolio.notices import SURVIVORSHIP, Notice
from mtportfolio.options import ReadingOptions
from mtportfolio.util.progress import progress

_TICKER = re.compile(r"[A-Z0-9^][A-Z0-9.^=&_-]{0,39}")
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
    histories, online = _histories(tickers, reading, notices)
    # A history from an older download would otherwise look like a delisting.
    through = min(history.through for history in histories.values())
    first = pd.Timestamp(reading.start) if reading.start else None

    def column(name: str) -> pd.DataFrame:
        series = {ticker: histories[ticker].prices[name] for ticker in tickers}
        return pd.concat(series, axis=1, sort=True).loc[:through]

    check_size("Yahoo", max(len(h.prices.loc[first:]) for h in histories.values()), len(tickers))
    if bare := [ticker for ticker in tickers if histories[ticker].lacks_dividends]:
        notices.append(
            Notice(
                "no-dividends",
                "caution",
                f"Yahoo's closes for {listing(bare, 10)} are not adjusted for dividends.",
            )
        )
    if groups is None and sectors:
        groups = _sectors({t: histories[t] for t in tickers}, online, reading.refresh, notices)
    return NamedPanel(
        "Yahoo",
        column("adjusted"),
        "prices",
        closes=column("close"),
        used=("Adj Close",),
        currencies={t: histories[t].currency for t in tickers if histories[t].currency},
        sectors=groups,
        notices=tuple(notices),
        calendar=calendar_of(histories),
    )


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


def _is_current(history: TickerHistory, reading: ReadingOptions) -> bool:
    covered = reading.end is not None and pd.Timestamp(reading.end) <= history.through
    return bool(covered or yahoo_client.now() < history.expires)


def _histories(
    tickers: list[str], reading: ReadingOptions, notices: list[Notice]
) -> tuple[dict[str, TickerHistory], bool]:
    """Every ticker's history, and whether Yahoo is still worth asking."""
    have = {t: history for t in tickers if (history := cache.load_history(t)) is not None}
    missing = [t for t in tickers if reading.refresh or t not in have]
    stale = [t for t in have if not reading.refresh and not _is_current(have[t], reading)]
    if reading.offline and missing:
        raise InputError(
            f"The cache at {cache.folder()} has no prices for {listing(missing, 10)}. Run once "
            "without --offline."
        )
    wanted = [] if reading.offline else missing + stale
    arrived, unknown, failure = set(), [], ""
    with progress("Downloading", len(wanted)) as advance:
        for ticker in wanted:
            try:
                retries = len(PAUSES) if ticker in missing else 0
                have[ticker] = yahoo_client.fetch_history(ticker, retries)
                arrived.add(ticker)
                with caching(cache.folder(), notices):
                    cache.save_history(ticker, have[ticker])
            except UnknownTickerError:
                unknown.append(ticker)
            except DownloadError as error:
                failure = str(error)
                break
            advance(1)
    lacking = [t for t in missing if t not in arrived and t not in unknown]
    if failure and lacking:
        raise DownloadError(
            f"{failure}. {len(tickers) - len(lacking) - len(unknown)} of {len(tickers)} tickers "
            f"are cached; still to download: {listing(lacking, 10)}. Run the same command again "
            f"later{', without --refresh,' if reading.refresh else ''} to resume."
        )
    if unknown:
        cached = (
            " --offline uses the prices cached earlier." if all(t in have for t in unknown) else ""
        )
        raise UnknownTickerError(
            f"Unknown ticker: Yahoo has no prices for {listing(unknown)}. Check the spelling and "
            "the exchange's suffix (BRK-B, VOD.L), or leave it out: Yahoo drops delisted stocks. "
            f"The other tickers are cached.{cached}"
        )
    if old := [have[ticker] for ticker in tickers if ticker not in arrived]:
        fetched = min(history.fetched for history in old)
        stop = min(history.through for history in old) if set(stale) - arrived else None
        notices.append(cache_notice("Yahoo's prices", fetched, yahoo_client.now(), stop, failure))
    return have, not (reading.offline or failure)


def _sectors(
    histories: dict[str, TickerHistory], online: bool, refresh: bool, notices: list[Notice]
) -> dict[str, str] | None:
    if funds := [t for t, history in histories.items() if history.instrument != "EQUITY"]:
        notices.append(
            Notice(
                "no-sectors",
                "caution",
                f"Sectors are not used: funds and indices have none ({listing(funds, 5)}).",
            )
        )
        return None
    sectors = {ticker: cache.load_sector(ticker) for ticker in histories}
    wanted = [t for t, sector in sectors.items() if online and (refresh or sector is None)]
    with progress("Looking up sectors", len(wanted)) as advance, suppress(DownloadError):
        for ticker in wanted:
            sectors[ticker] = sector = yahoo_client.fetch_sector(ticker, retries=1)
            if sector:
                with caching(cache.folder(), notices):
                    cache.save_sector(ticker, sector)
            advance(1)
    if lacking := [ticker for ticker, sector in sectors.items() if not sector]:
        notices.append(
            Notice(
                "no-sectors",
                "caution",
                f"Sectors are not used: the look-up failed for {listing(lacking, 5)}.",
            )
        )
        return None
    notices.append(
        Notice(
            "present-sectors",
            "caution",
            "The sectors are Yahoo's present ones, which may not have held in the past.",
        )
    )
    return {ticker: sector or "" for ticker, sector in sectors.items()}
