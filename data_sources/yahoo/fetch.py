"""Tickers' histories and sectors: from the cache where it will do, otherwise downloaded."""

from contextlib import suppress

import pandas as pd

from mtportfolio.data_sources.downloads import DownloadError, cache_notice, caching
from mtportfolio.data_sources.yahoo import cache
from mtportfolio.data_sources.yahoo import client as yahoo_client
from mtportfolio.data_sources.yahoo.cache import TickerHistory
from mtportfolio.data_sources.yahoo.client import PAUSES, UnknownTickerError
from mtportfolio.errors import InputError, listing
from mtportfolio.notices import Notice
from mtportfolio.options import ReadingOptions
from mtportfolio.util.progress import progress


def _is_current(history: TickerHistory, reading: ReadingOptions) -> bool:
    covered = reading.end is not None and pd.Timestamp(reading.end) <= history.complete_through
    return bool(covered or yahoo_client.now() < history.current_until)


def fetch_histories(
    tickers: list[str], reading: ReadingOptions, notices: list[Notice]
) -> tuple[dict[str, TickerHistory], bool]:
    """Every ticker's history, and whether Yahoo is still worth asking."""
    repair = reading.repair
    have = {t: found for t in tickers if (found := cache.load_history(t, repair)) is not None}
    missing = [t for t in tickers if reading.refresh or t not in have]
    stale = [t for t in have if not reading.refresh and not _is_current(have[t], reading)]
    if reading.offline and missing:
        raise InputError(
            f"The cache at {cache.folder()} has no {'repaired ' if repair else ''}prices for "
            f"{listing(missing, 10)}. Run once without --offline."
        )
    wanted = [] if reading.offline else missing + stale
    arrived, unknown, failure = set(), [], ""
    with progress("Downloading", len(wanted)) as advance:
        for ticker in wanted:
            try:
                retries = len(PAUSES) if ticker in missing else 0
                have[ticker] = yahoo_client.fetch_history(ticker, retries, repair)
                arrived.add(ticker)
                with caching(cache.folder(), notices):
                    cache.save_history(ticker, have[ticker], repair)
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
        stop = min(history.complete_through for history in old) if set(stale) - arrived else None
        notices.append(cache_notice("Yahoo's prices", fetched, yahoo_client.now(), stop, failure))
    return {ticker: have[ticker] for ticker in tickers}, not (reading.offline or failure)


def fetch_sectors(
    histories: dict[str, TickerHistory], online: bool, refresh: bool, notices: list[Notice]
) -> dict[str, str] | None:
    """Every ticker's sector, or None if any has none."""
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
