"""Any source as a `Market`."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
from numpy.typing import NDArray

from mtportfolio.data_sources import checks
from mtportfolio.data_sources.bundled import ALIASES, SETS, read_set
from mtportfolio.data_sources.files.hints import split_hints
from mtportfolio.data_sources.french.factors import RISK_FREE, factors_in
from mtportfolio.data_sources.frequencies import at_lowest_frequency
from mtportfolio.data_sources.join import cut, join, joined_volume, last_prices, past_holidays
from mtportfolio.data_sources.money.conversion import CURRENCY_OPTIONS, convert
from mtportfolio.data_sources.named import (
    NamedPanel,
    common_calendar,
    dividends_refusal,
    notify_not_repaired,
    notify_price_indices,
    notify_survivorship,
    own_slots,
    refuse_yields,
)
from mtportfolio.data_sources.odd_columns import check_columns, refuse_rates
from mtportfolio.data_sources.padding import without_padding
from mtportfolio.data_sources.panel import Panel
from mtportfolio.data_sources.picking import picked_market, picked_names, picked_panels
from mtportfolio.data_sources.schemes import SCHEMES, split_scheme
from mtportfolio.data_sources.side_options import side_options
from mtportfolio.errors import InputError, as_typed, listing, unknown
from mtportfolio.market.market import TRADING, VOLUME, Market
from mtportfolio.notices import Notice, collecting, notify, pass_on
from mtportfolio.options import FROM_PYTHON, ReadingOptions, declared, plain

# A name, a path, a pandas or Polars frame, a Series or an array
Source: TypeAlias = str | PathLike[str] | pd.DataFrame | pd.Series | NDArray[Any]
_BILLS_FILE = re.compile(r"(?<=[#,]bills=)(?!rounded\b)[^,]+")  # The one hint that names a source
_MAX_NOTICES = 20


def is_named_source(text: str) -> bool:
    """Whether this is a bundled set or has a scheme such as `yahoo:`, and so is not a path."""
    return text in SETS or text in ALIASES or split_scheme(text) is not None


def rebase_source(text: str, base: Path) -> str:
    """The source, with any path in it made to start from `base`."""
    text = _BILLS_FILE.sub(lambda found: rebase_source(found[0], base), text)
    parts = split_scheme(text)
    if parts:
        scheme, rest = parts
        return f"{scheme}:{SCHEMES[scheme].rebase_path(rest, base)}"
    return text if is_named_source(text) else os.path.join(base, os.path.expanduser(text))


def load_market(
    sources: Sequence[Source],
    reading: ReadingOptions,
    sectors: bool = True,
    also: Collection[str] = (),
) -> Market:
    """Read the sources and join them.

    `sectors` is whether a costly look-up of them is wanted. `also` has names that are kept beside
    those in the option `assets`, if a source has them.
    """
    with collecting() as notices:
        panels = read_sources(sources, reading, sectors, also)
        for panel in panels:
            if holds_only_factors(panel):
                raise InputError(_cannot_be_held(panel))
        market = joined_market(sources, panels, reading, sectors)
    return replace(market, notices=(*notices, *market.notices))


def read_sources(
    sources: Sequence[Source], reading: ReadingOptions, sectors: bool, also: Collection[str] = ()
) -> list[Panel]:
    """The panels of some sources, with only the assets that the options pick."""
    if not sources:
        raise InputError("No source was given. Name a data set, a file or yahoo:AAPL,MSFT.")
    panels = [panel for source in sources for panel in read_source(source, reading, sectors)]
    if not reading.assets:
        return panels
    known = dict.fromkeys(asset for panel in panels for asset in panel.values.columns)
    return picked_panels(panels, picked_names(reading.assets, known, also))


def joined_market(
    sources: Sequence[Source], whole: list[Panel], reading: ReadingOptions, sectors: bool
) -> Market:
    """Cut, check and join the panels that were read from these sources."""
    with collecting() as notices:
        span = past_holidays(whole, reading)
        panels = [_checked(panel, span) for panel in whole]
        _say_columns_used(panels)
        for panel in panels:
            pass_on(panel.notices)
    _pass_on_few(notices)
    notify_survivorship(panels)
    notify_price_indices(panels)
    if reading.repair:
        notify_not_repaired(panels)
    market = join(_market_name(sources), panels)
    if market.periods < 2:
        raise _too_short(whole, market.periods, span)
    checks.mismatches(panels)
    is_trusted = all(panel.trusted for panel in panels)
    if not is_trusted:
        checks.jumps(market, {name for one in panels if one.trusted for name in one.values.columns})
    market = _with_facts(market, panels)
    if reading.lowest_frequency:
        market = _at_lowest_frequency(market, panels)
    else:
        checks.mixed_frequencies(panels)
    if not is_trusted:
        checks.holes(market)
    market = replace(
        market, sectors=_sectors(market, panels, sectors), origin=_origin(sources, reading, market)
    )
    return convert(replace(market, asked_end=reading.end), span)


def _checked(whole: Panel, reading: ReadingOptions) -> Panel:
    """A panel on the dates asked for, with sound numbers and no padding."""
    panel = cut(whole, reading)
    if panel.trusted:
        return panel
    # The reader of a named source has checked its numbers, and it has no cells to edit.
    if not isinstance(panel, NamedPanel):
        refuse_rates(panel)
        checks.check_values(panel, stated=reading.values is not None)
        check_columns(panel)
    return without_padding(panel, whole)


def _with_facts(market: Market, panels: list[Panel]) -> Market:
    """The market with what its panels know besides the returns."""
    volume = joined_volume(panels, market)
    refusals = {}
    if refusal := dividends_refusal(panels):
        refusals[TRADING] = refusal
    first_day_of = None
    renumbered = False
    for panel in panels:
        if panel.unclear_volume:
            refusals[VOLUME] = panel.unclear_volume
        if factors_in(panel):
            refusals[TRADING] = _cannot_be_held(panel)
            notify("factors", "serious", refusals[TRADING])
        if panel.numbers is not None:
            renumbered |= not panel.numbers[-market.periods :].equals(market.relatives.index)
        first_day_of = first_day_of or panel.first_day_of
    return replace(
        market,
        panels={} if volume is None else {VOLUME: volume},
        last_prices=last_prices(panels),
        currencies={asset: code for panel in panels for asset, code in panel.currencies.items()},
        renumbered=renumbered,
        slots=own_slots(panels),
        calendar=common_calendar(panels),
        first_day_of=first_day_of,
        refusals=refusals,
    )


def _at_lowest_frequency(market: Market, panels: list[Panel]) -> Market:
    """The market on its slowest assets' dates, with the prices of the last of those."""
    market = at_lowest_frequency(market)
    last = market.relatives.index[-1]
    until_then = [panel.with_frames(lambda frame: frame.loc[:last]) for panel in panels]
    return replace(market, last_prices=last_prices(until_then))


def holds_only_factors(panel: Panel) -> bool:
    """Whether a panel has factors, and nothing else but the risk-free rate."""
    factors = factors_in(panel)
    others = [name for name in panel.values.columns if name not in factors]
    return bool(factors) and all(name.upper() == RISK_FREE for name in others)


def _cannot_be_held(panel: Panel) -> str:
    remedy = "Trade portfolios, such as french:@industries"
    if not holds_only_factors(panel):
        remedy = f"Name the columns that can be held with {as_typed('--assets')}"
    return (
        f"{panel.place}: factors are excess or long-short returns, which nobody can buy and hold "
        f"({listing(factors_in(panel))}). {remedy}, and give a file of factors to "
        f"{as_typed('--index')} or {as_typed('--risk-free')}."
    )


def _sectors(market: Market, panels: list[Panel], wanted: bool) -> dict[str, str] | None:
    known = {asset: sector for panel in panels for asset, sector in (panel.sectors or {}).items()}
    lacking = [asset for asset in market.assets if asset not in known]
    if not lacking:
        return known
    if wanted and known:
        text = f"Sectors are not used, because none is known for {listing(lacking, 5)}."
        notify("no-sectors", "caution", text)
    return None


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


def with_reading(market: Market, reading: ReadingOptions, also: Collection[str] = ()) -> Market:
    """A market that is already loaded. It can be picked from and converted, but not read again."""
    for name, about in declared(ReadingOptions).items():
        if getattr(reading, name) is not about.default and name not in (
            *CURRENCY_OPTIONS,
            "assets",
        ):
            raise InputError(f"{name} says how to read the data. Give it to mtportfolio.load.")
    if reading.assets:
        market = picked_market(market, picked_names(reading.assets, market.assets, also))
        origin = {"sources": [FROM_PYTHON], **market.origin, "assets": list(reading.assets)}
        market = replace(market, origin=origin)
    wanted = {name: getattr(reading, name) for name in CURRENCY_OPTIONS}
    return convert(market, replace(side_reading(market), **wanted))


def read_source(source: Source, reading: ReadingOptions, sectors: bool = False) -> list[Panel]:
    """One source's numbers as written, before they are cut, checked and joined."""
    parts = split_scheme(source)
    if parts:
        downloaded = [SCHEMES[parts[0]].read(parts[1], reading, sectors)]
        refuse_yields(downloaded)
        return downloaded
    if isinstance(source, str) and is_named_source(source):
        return [read_set(ALIASES.get(source, source))]
    if isinstance(source, str | PathLike):
        path, hints = split_hints(source)
        if not hints.file or not (os.path.exists(path) or path.suffix or len(path.parts) > 1):
            where = "(no such file exists, and tickers are written yahoo:AAPL,MSFT)"
            raise unknown("data set", hints.file, SETS, where)
    from mtportfolio.data_sources.files.read import read_panels

    return read_panels(source, reading)


def _market_name(sources: Sequence[Source]) -> str:
    names = [_name(source) for source in sources]
    return "+".join(names) if len(names) <= 3 else f"{names[0]}+{len(names) - 1}"


def _name(source: Source) -> str:
    if not isinstance(source, str | PathLike):
        return "data"
    if isinstance(source, str) and is_named_source(source):
        tickers = source.split(",")
        short = source if len(tickers) <= 6 else f"{','.join(tickers[:3])}+{len(tickers) - 3}"
        return ALIASES.get(source, short)
    path, _ = split_hints(source)
    path = Path(os.path.abspath(path))
    return path.name if path.is_dir() else path.stem


def _too_short(panels: list[Panel], periods: int, reading: ReadingOptions) -> InputError:
    places = listing((panel.place for panel in panels), 3)
    remedy = "Give a longer history."
    indexes = [panel.values.index for panel in panels if len(panel.values)]
    if (reading.start or reading.end) and indexes:
        first = min(index[0] for index in indexes)
        last = max(index[-1] for index in indexes)
        options = f"{as_typed('--start')} and {as_typed('--end')}"
        remedy = f"The data runs from {first:%Y-%m-%d} to {last:%Y-%m-%d}: widen {options}."
    return InputError(
        f"{places}: too few rows with values. A backtest needs at least 2 returns (3 rows of "
        f"prices), and this has {periods}. {remedy}"
    )


def _say_columns_used(panels: list[Panel]) -> None:
    places: dict[tuple[str, ...], list[str]] = {}
    for panel in panels:
        if panel.used:
            places.setdefault(panel.used, []).append(panel.place)
    for used, where in places.items():
        text = f"Used the column {' or '.join(used)} of {listing(where, 3)}."
        notify("column-used", "info", text)


def _pass_on_few(notices: list[Notice]) -> None:
    """Pass on the first notices about a folder's many files, and the serious ones before others."""
    distinct = sorted(dict.fromkeys(notices), key=lambda notice: notice.severity != "serious")
    pass_on(distinct[:_MAX_NOTICES])
    if len(distinct) > _MAX_NOTICES:
        text = f"{len(distinct) - _MAX_NOTICES:,} more notices about the files are not shown."
        notify("more-notices", "caution", text)
