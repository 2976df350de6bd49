"""French's data sets: from the cache where it will do, otherwise downloaded."""

import pandas as pd

from mtportfolio.data_sources.caching import DownloadError, notify_cached, writing_cache
from mtportfolio.data_sources.french import cache
from mtportfolio.data_sources.french.cache import DataSet
from mtportfolio.data_sources.french.client import fetch_percent
from mtportfolio.errors import InputError, as_typed, listing
from mtportfolio.options import ReadingOptions
from mtportfolio.util.progress import progress

_KEPT_FOR = pd.Timedelta(days=7)  # The library is updated about once a month.


def fetch_tables(names: list[str], reading: ReadingOptions) -> list[pd.DataFrame]:
    """The returns in percent of each data set."""
    now = pd.Timestamp.now("UTC")
    cached = _cached(names, reading)
    missing = [name for name in names if name not in cached]
    if reading.offline and missing:
        raise InputError(
            f"The cache at {cache.folder()} does not hold {listing(missing)}. Run once without "
            f"{as_typed('--offline')}."
        )
    stale = [name for name, one in cached.items() if _is_stale(one, now, reading)]
    arrived, failure = _download([] if reading.offline else missing + stale, now)
    lacking = [name for name in missing if name not in arrived]
    if lacking:
        remedy = "Try again later"
        if cache.load_data_set(lacking[0]) is not None:
            remedy += f", or use the cached copy without {as_typed('--refresh')}"
        raise DownloadError(f"french:{lacking[0]} was not downloaded. {failure}. {remedy}.")
    kept = {name: one for name, one in cached.items() if name not in arrived}
    if kept:
        last_days = [kept[name].percent.index[-1] for name in stale if name in kept]
        notify_cached(
            "French's returns",
            fetched=min(one.fetched for one in kept.values()),
            now=now,
            stale_after=min(last_days, default=None),
            failure=failure,
        )
    found = kept | arrived
    return [found[name].percent for name in names]


def _cached(names: list[str], reading: ReadingOptions) -> dict[str, DataSet]:
    if reading.refresh:
        return {}
    found = {name: cache.load_data_set(name) for name in names}
    return {name: data_set for name, data_set in found.items() if data_set is not None}


def _is_stale(data_set: DataSet, now: pd.Timestamp, reading: ReadingOptions) -> bool:
    if reading.end is not None and pd.Timestamp(reading.end) <= data_set.percent.index[-1]:
        return False
    return now - data_set.fetched > _KEPT_FOR


def _download(names: list[str], now: pd.Timestamp) -> tuple[dict[str, DataSet], str]:
    """The data sets that were downloaded and cached before the first failure, and its cause."""
    arrived = {}
    with progress("Downloading", len(names)) as advance:
        for name in names:
            try:
                arrived[name] = DataSet(fetch_percent(name), now)
            except DownloadError as error:
                return arrived, str(error)
            with writing_cache(cache.folder()):
                cache.save_data_set(name, arrived[name])
            advance(1)
    return arrived, ""
