"""French's data sets as a panel: from the cache where it will do, otherwise downloaded."""

import re

import pandas as pd

from mtportfolio.data_sources.checks import spacing
from mtportfolio.data_sources.downloads import DownloadError, cache_notice, caching
from mtportfolio.data_sources.french import cache
from mtportfolio.data_sources.french.cache import DataSet
from mtportfolio.data_sources.french.client import fetch_percent
from mtportfolio.data_sources.french.universes import UNIVERSES, Universe
from mtportfolio.data_sources.named import NamedPanel
from mtportfolio.errors import InputError, listing, unknown
from mtportfolio.market.market import MIN_RELATIVE
from mtportfolio.notices import SURVIVORSHIP, Notice
from mtportfolio.options import ReadingOptions
from mtportfolio.util.progress import progress

KEPT_FOR = pd.Timedelta(days=7)  # The library has a new release about once a month.
_NAME = re.compile(r"[A-Za-z0-9][\w-]{0,99}", re.ASCII)
_OUTSIDE_US = re.compile("(?i)developed|emerging|global|europe|japan|asia|north_america")
_NO_SURVIVORS = Notice(
    SURVIVORSHIP,
    "info",
    "French's portfolios have no survivorship bias: they hold the stocks that were listed at the "
    "time. They are themselves rebalanced at no cost, so an edge among them overstates what a "
    "trader would keep.",
)


def read_french(text: str, reading: ReadingOptions) -> NamedPanel:
    """The value-weighted returns of the data set `NAME`, or of those in `@UNIVERSE`."""
    text = text.strip()
    universe, notices = _universe(text), [_NO_SURVIVORS]
    names = list(universe.data_sets.values())
    tables = dict(zip(universe.data_sets, _tables(names, reading, notices), strict=True))
    place, opening, groups = f"french:{text}", None, dict(universe.groups)
    if len(tables) > 1:
        tables = {group: table.add_prefix(f"{group}|") for group, table in tables.items()}
        groups = {asset: group for group, table in tables.items() for asset in table.columns}
    # A data set from an older release would otherwise look delisted.
    last = min(table.index[-1] for table in tables.values())
    percent = pd.concat(tables.values(), axis=1, sort=True).loc[:last]
    if groups:
        _check_columns(place, percent, universe, tables)
        first = percent.notna().idxmax().max()
        if first > percent.index[0] and not reading.start and first < _end(reading):
            opening, percent = percent.index[percent.index < first][-1], percent.loc[first:]
            text = (
                f"{place} starts on {first:%Y-%m-%d}, when all its portfolios exist. An earlier "
                "--start uses more of it."
            )
            notices.append(Notice("start-moved", "info", text))
    at_nyse = spacing(percent.index) < 5 and not any(map(_OUTSIDE_US.match, names))
    return NamedPanel(
        place,
        percent.clip(lower=100 * (MIN_RELATIVE - 1)),
        "percent",
        opening=opening,
        currencies=dict.fromkeys(percent.columns, "USD"),
        sectors={asset: groups[asset] for asset in percent.columns} if groups else None,
        notices=tuple(notices),
        trusted=True,
        slots=universe.slots,
        calendar="XNYS" if at_nyse else None,
    )


def _end(reading: ReadingOptions) -> pd.Timestamp:
    return pd.Timestamp(reading.end or pd.Timestamp.max)


def _universe(text: str) -> Universe:
    if text.startswith("@"):
        if text[1:] not in UNIVERSES:
            raise unknown("universe", text[1:], UNIVERSES, "of French's library")
        return UNIVERSES[text[1:]]
    name = re.sub(r"(?i)(_CSV)?(\.zip|\.csv)?$", "", text, count=1)
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{text[:60]!r} is not the name of one data set in French's library. Write it like "
            "french:49_Industry_Portfolios_daily or french:@industries."
        )
    if "breakpoints" in name.lower():
        raise InputError(f"french:{name} holds breakpoints, not returns. Name a set of portfolios.")
    return Universe("", {"": name})


def _check_columns(
    place: str, percent: pd.DataFrame, universe: Universe, tables: dict[str, pd.DataFrame]
) -> None:
    """Refuse a release whose portfolios no longer fit the universe's groups."""
    strange = [name for name in percent.columns if universe.groups and name not in universe.groups]
    if strange or len({table.shape[1] for table in tables.values()}) > 1:
        cause = f"no group is known for {listing(strange, 5)}" if strange else "its regions differ"
        sources = " ".join(f"french:{name}" for name in universe.data_sets.values())
        raise InputError(
            f"The portfolios of {place} have changed: {cause}. Read {sources}, and give your own "
            "groups with --tasks."
        )


def _tables(names: list[str], reading: ReadingOptions, notices: list[Notice]) -> list[pd.DataFrame]:
    now = pd.Timestamp.now("UTC")
    have = {name: found for name in names if (found := cache.load_data_set(name)) is not None}
    missing = [name for name in names if reading.refresh or name not in have]
    if reading.offline and missing:
        raise InputError(
            f"The cache at {cache.folder()} does not hold {listing(missing)}. Run once without "
            "--offline."
        )
    old = {name: one for name, one in have.items() if name not in missing}
    stale = [
        name
        for name, one in old.items()
        if now - one.fetched > KEPT_FOR and _end(reading) > one.percent.index[-1]
    ]
    wanted, failure = [] if reading.offline else missing + stale, ""
    with progress("Downloading", len(wanted)) as advance:
        for name in wanted:
            try:
                have[name] = DataSet(fetch_percent(name), now)
            except DownloadError as error:
                if name in missing:
                    cached = ", or use the cached copy without --refresh" if name in have else ""
                    raise DownloadError(
                        f"french:{name} was not downloaded. {error}. Try again later{cached}."
                    ) from None
                failure = str(error)
                break
            old.pop(name, None)
            with caching(cache.folder(), notices):
                cache.save_data_set(name, have[name])
            advance(1)
    if old:
        fetched = min(one.fetched for one in old.values())
        stop = min((old[name].percent.index[-1] for name in stale if name in old), default=None)
        notices.append(cache_notice("French's returns", fetched, now, stop, failure))
    return [have[name].percent for name in names]
