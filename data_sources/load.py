"""Any source as a `Market`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from mtportfolio.data_sources import checks
from mtportfolio.data_sources.bundled import ALIASES, SETS, read_set
from mtportfolio.data_sources.files.hints import split_hints
from mtportfolio.data_sources.first_days import first_day_of, redated
from mtportfolio.data_sources.french.factors import factor_notices
from mtportfolio.data_sources.join import cut, join, joined_volume, last_prices, past_holidays
from mtportfolio.data_sources.money.conversion import CURRENCY_OPTIONS, convert
from mtportfolio.data_sources.named import (
    NamedPanel,
    common_calendar,
    notify_not_repaired,
    notify_survivorship,
    own_slots,
    refuse_yields,
)
from mtportfolio.data_sources.panel import Panel
from mtportfolio.data_sources.schemes import SCHEMES, split_scheme
from mtportfolio.data_sources.side_options import side_options
from mtportfolio.errors import InputError, listing, unknown
from mtportfolio.market.market import VOLUME, Market
from mtportfolio.notices import Notice, collecting
from mtportfolio.options import ReadingOptions, declared, plain

Source: TypeAlias = str | PathLike[str] | pd.DataFrame
_MAX_NOTICES = 20


def is_named_source(text: str) -> bool:
    """Whether this is a bundled set or has a scheme such as `yahoo:`, and so is not a path."""
    return text in SETS or text in ALIASES or split_scheme(text) is not None


def rebase_source(text: str, base: Path) -> str:
    """The source, with any path in it made to start from `base`."""
    if parts := split_scheme(text):
        return f"{parts[0]}:{SCHEMES[parts[0]].rebase_path(parts[1], base)}"
    return text if is_named_source(text) else os.path.join(base, os.path.expanduser(text))


def load_market(sources: Sequence[Source], reading: ReadingOptions, sectors: bool = True) -> Market:
    """Read the sources and join them. `sectors` is whether a costly look-up of them is wanted."""
    with collecting() as notices:
        whole = [panel for source in sources for panel in read_source(source, reading, sectors)]
        market = joined_market(sources, whole, reading, sectors)
    return replace(market, notices=(*notices, *market.notices))


def joined_market(
    sources: Sequence[Source], whole: list[Panel], reading: ReadingOptions, sectors: bool
) -> Market:
    """Cut, check and join the panels that were read from these sources."""
    if not sources:
        raise InputError("No source was given. Name a data set, a file or yahoo:AAPL,MSFT.")
    asked = reading
    reading, notices = past_holidays(whole, reading)
    panels = [cut(panel, reading) for panel in whole]
    notices += [notice for panel in panels for notice in (*panel.notices, *factor_notices(panel))]
    notify_survivorship(panels)
    # The reader of a named source has checked it, and it has no cells to edit.
    files = [panel for panel in panels if not isinstance(panel, NamedPanel) and not panel.trusted]
    stated = reading.values is not None
    doubts = [notice for panel in files for notice in checks.check_values(panel, stated)]
    if reading.repair:
        notify_not_repaired(panels)
    names = [_name(source) for source in sources]
    market = join("+".join(names) if len(names) <= 3 else f"{names[0]}+{len(names) - 1}", panels)
    if market.periods < 2:
        raise _too_short(whole, market.periods, reading)
    notices = [*_few(doubts), *_columns_used(panels), *_few(notices), *checks.mismatches(panels)]
    if not all(panel.trusted for panel in panels):
        trusted = {asset for panel in panels if panel.trusted for asset in panel.values.columns}
        notices += checks.jumps(market, trusted) + checks.holes(market)
    known = {asset: sector for panel in panels for asset, sector in (panel.sectors or {}).items()}
    if sectors and 0 < len(known) < len(market.assets):
        lacking = listing((asset for asset in market.assets if asset not in known), 5)
        notices.append(
            Notice(
                "no-sectors",
                "caution",
                f"Sectors are not used, because none is known for {lacking}.",
            )
        )
    volume = joined_volume(panels, market)
    market = replace(
        market,
        panels={} if volume is None else {VOLUME: volume},
        sectors=known if len(known) == len(market.assets) else None,
        notices=tuple(notices),
        last_prices=last_prices(panels),
        currencies={asset: code for panel in panels for asset, code in panel.currencies.items()},
        origin=_origin(sources, asked, market),
        renumbered=any(
            not panel.numbers[-market.periods :].equals(market.relatives.index)
            for panel in panels
            if panel.numbers is not None
        ),
        slots=own_slots(panels),
        calendar=common_calendar(panels),
        first_day_of=next((panel.first_day_of for panel in panels if panel.first_day_of), None),
    )
    return convert(market, reading)


def _origin(sources: Sequence[Source], reading: ReadingOptions, market: Market) -> dict[str, Any]:
    """The sources and options that load this market again, as a config file holds them."""
    origin = {"sources": plain(sources), **plain(vars(reading))}
    schemes = [SCHEMES[parts[0]] for parts in map(split_scheme, sources) if parts]
    if market.dates is not None and any(scheme.pin_end for scheme in schemes):
        origin["end"] = f"{market.dates[-1]:%Y-%m-%d}"  # So that a repeat sees the same days.
    return origin


def side_reading(market: Market) -> ReadingOptions:
    """The options for reading the tables that go with this market."""
    return side_options(market.origin)


def with_reading(market: Market, reading: ReadingOptions) -> Market:
    """A market that is already loaded. It can be converted, but not read in another way."""
    for name, about in declared(ReadingOptions).items():
        if getattr(reading, name) is not about.default and name not in CURRENCY_OPTIONS:
            raise InputError(f"{name} says how to read the data. Give it to mtportfolio.load.")
    wanted = {name: getattr(reading, name) for name in CURRENCY_OPTIONS}
    return convert(market, replace(side_reading(market), **wanted))


def read_source(source: Source, reading: ReadingOptions, sectors: bool = False) -> list[Panel]:
    """One source's numbers as written, before they are cut, checked and joined."""
    if parts := split_scheme(source):
        downloaded = [SCHEMES[parts[0]].read(parts[1], reading, sectors)]
        refuse_yields(downloaded)
        return downloaded
    if isinstance(source, str) and is_named_source(source):
        return [read_set(ALIASES.get(source, source))]
    from mtportfolio.data_sources.files import read as files

    given, hints = split_hints(source)
    hints.allow(("value", "date", "asset", "volume", "unit", "dated", "sheet"))
    reading = replace(
        reading,
        price_column=hints.get("value") or reading.price_column,
        values=hints.choice("unit", declared(ReadingOptions)["values"].choices) or reading.values,
        sheet=hints.get("sheet") or reading.sheet,
    )
    if isinstance(given, pd.DataFrame):
        panels = [files.read_frame(given, reading)]
    elif not isinstance(given, Path):
        kind = type(source).__name__
        raise InputError(f"A source must be a name, a path or a DataFrame, not a {kind}.")
    elif not hints.file or not (os.path.exists(given) or given.suffix or len(given.parts) > 1):
        where = "(no such file exists, and tickers are written yahoo:AAPL,MSFT)"
        raise unknown("data set", hints.file, SETS, where)
    elif os.path.isdir(given):
        panels = files.read_folder(given, reading)
    else:
        panels = [files.read_file(given, reading)]
    return [
        replace(
            panel,
            values=redated(panel.values, hints, panel.place),
            closes=None if panel.closes is None else redated(panel.closes, hints, panel.place),
            volume=None if panel.volume is None else redated(panel.volume, hints, panel.place),
            hints=hints,
            first_day_of=first_day_of(panel.values.index, hints),
        )
        for panel in panels
    ]


def _name(source: Source) -> str:
    if isinstance(source, pd.DataFrame):
        return "data"
    if isinstance(source, str) and is_named_source(source):
        tickers = source.split(",")
        short = source if len(tickers) <= 6 else f"{','.join(tickers[:3])}+{len(tickers) - 3}"
        return ALIASES.get(source, short)
    path = Path(os.path.abspath(split_hints(source)[0]))
    return path.name if path.is_dir() else path.stem


def _too_short(panels: list[Panel], periods: int, reading: ReadingOptions) -> InputError:
    places = listing((panel.place for panel in panels), 3)
    remedy = "Give a longer history."
    indexes = [panel.values.index for panel in panels if len(panel.values)]
    if (reading.start or reading.end) and indexes:
        first, last = min(i[0] for i in indexes), max(i[-1] for i in indexes)
        remedy = f"The data runs from {first:%Y-%m-%d} to {last:%Y-%m-%d}: widen --start and --end."
    return InputError(
        f"{places}: too few rows with values. A backtest needs at least 2 returns (3 rows of "
        f"prices), and this has {periods}. {remedy}"
    )


def _columns_used(panels: list[Panel]) -> list[Notice]:
    places: dict[tuple[str, ...], list[str]] = {}
    for panel in panels:
        if panel.used:
            places.setdefault(panel.used, []).append(panel.place)
    return [
        Notice(
            "column-used", "info", f"Used the column {' or '.join(used)} of {listing(where, 3)}."
        )
        for used, where in places.items()
    ]


def _few(notices: list[Notice]) -> list[Notice]:
    distinct = sorted(dict.fromkeys(notices), key=lambda notice: notice.severity != "serious")
    if len(distinct) <= _MAX_NOTICES:
        return distinct
    rest = Notice(
        "more-notices",
        "caution",
        f"{len(distinct) - _MAX_NOTICES:,} more notices about the files are not shown.",
    )
    return [*distinct[:_MAX_NOTICES], rest]
