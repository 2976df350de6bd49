"""The layouts of dated tables. Each has a name, a test for a match and a function that reads it.

To add a layout, write its two functions here and enter them in `LAYOUTS`. The first match wins.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from mtportfolio.data_sources.files import crsp, wide
from mtportfolio.data_sources.files.cells import Floats, excerpt
from mtportfolio.data_sources.files.column_names import (
    EXTRAS,
    FIELDS,
    columns_called,
    could_be_ticker,
    key,
    role,
    with_role,
)
from mtportfolio.data_sources.files.row_assets import latest_tickers
from mtportfolio.data_sources.files.selection import Fields, Query, Selection
from mtportfolio.data_sources.files.shiller import WHOLE_MARKETS, is_shiller, read_shiller
from mtportfolio.data_sources.files.volume import TUSHARE
from mtportfolio.errors import InputError, as_typed, listing
from mtportfolio.notices import Notice, Severity, notify

FRENCH_MISSING = (-99.99, -999)


class Layout(NamedTuple):
    """One way to set out a dated table. A user can ask for it by name, as in `FILE#layout=wide`.

    `survivorship` says whether its publisher leaves out assets that failed, if that is known.
    """

    name: str
    description: str
    matches: Callable[[Query], bool]
    read: Callable[[Query], Selection]
    survivorship: Notice | None = None


def select(query: Query) -> tuple[Layout, Selection]:
    """The layout of a table, and the columns that hold what is looked for."""
    by_name = {layout.name: layout for layout in LAYOUTS}
    stated = query.table.grid.hints.choice("layout", by_name)
    if stated:
        layout = by_name[stated]
    else:
        layout = next(layout for layout in LAYOUTS if layout.matches(query))
    return layout, replace(layout.read(query), stated=bool(query.stated))


def _by_shape(query: Query) -> Selection:
    """The columns of a publisher's table, before its conventions are applied."""
    return next(layout for layout in _SHAPES if layout.matches(query)).read(query)


def _keys(fields: Fields) -> set[str]:
    return set(map(key, fields.values()))


def _is_french(query: Query) -> bool:
    return query.table.french


def _read_french(query: Query) -> Selection:
    def decode(column: int, values: Floats, mark: str) -> Floats:
        return np.where(np.isin(values, FRENCH_MISSING), np.nan, values)

    return replace(_by_shape(query), unit="percent", decode=decode)


def _is_crsp(query: Query) -> bool:
    is_frame_of_tickers = query.label is None and query.table.grid.from_python
    return bool(crsp.HEADINGS & _keys(query.table.header.names)) and not is_frame_of_tickers


def _read_crsp(query: Query) -> Selection:
    table = query.table
    found = _by_shape(replace(query, roles=crsp.with_returns_first(query)))
    tickers = columns_called(query.fields, "ticker")
    if found.owners is not None and tickers and columns_called(table.header.names, "permno"):
        found = replace(found, assets=latest_tickers(table, tickers[0], found.owners, found.assets))
    decode = partial(crsp.decoded, table) if found.chosen else None
    return replace(found, letter_codes=True, decode=decode, volume=crsp.volume(query))


def _is_tushare(query: Query) -> bool:
    return {"tscode", "vol", "amount"} <= _keys(query.table.header.names)


def _read_tushare(query: Query) -> Selection:
    """Tushare's `amount` is in thousands, but in whole money for Hong Kong and the US."""
    amounts = columns_called(query.fields, "amount")
    return replace(_by_shape(query), volume=(amounts[0], TUSHARE) if amounts else None)


def _has_assets_and_fields(query: Query) -> bool:
    return bool(query.table.header.assets)


def _read_assets_and_fields(query: Query) -> Selection:
    header = query.table.header
    owned: dict[str, Fields] = {}
    for j, name in header.names.items():
        owned.setdefault(header.assets.get(j, query.stem), {})[j] = name
    assets: dict[int, str] = {}
    for asset, fields in owned.items():
        column = query.by_name(fields)
        if column is not None:
            assets[column] = asset
        elif with_role(fields, *FIELDS):
            raise query.cannot_tell(list(fields.values()))
    if not assets:
        raise query.cannot_tell(list(header.names.values()))
    columns = sorted(assets)
    fields_of = {j: owned[assets[j]] for j in columns}
    return Selection([assets[j] for j in columns], columns, fields=fields_of)


def _is_long(query: Query) -> bool:
    return query.label is not None


def _read_long(query: Query) -> Selection:
    column = query.by_name(query.fields)
    if column is None:
        column = _only_numbers(query)
    if column is None:
        return _read_unnamed_fields(query)
    owners, assets = query.owners_and_assets
    return Selection(assets, [column], owners, {column: query.fields})


def _only_numbers(query: Query) -> int | None:
    """The one column of numbers, whatever it is called, unless that says it holds no prices."""
    columns = list(query.candidates)
    if len(columns) != 1:
        return None
    if query.wants_prices and role(query.numeric[columns[0]]) in EXTRAS:
        return None
    return columns[0]


def _is_plain_frame(query: Query) -> bool:
    """Whether a DataFrame has only numbers, under names that are not those of a real bar."""
    if not query.table.grid.from_python or query.table.words or query.stated:
        return False
    numeric = query.numeric
    if len(numeric) == 1 and with_role(numeric, "return", "relative"):
        return False  # The name says what the numbers are.
    return bool(numeric) and not _is_real_bar(numeric)


def _is_real_bar(numeric: Fields) -> bool:
    if {"open", "high", "low"} <= _keys(numeric):
        return True
    closes = with_role(numeric, "adjusted", "close")
    known = set(with_role(numeric, *FIELDS)) - set(with_role(numeric, "level"))
    if not closes:
        return False
    return len(known) > 2 or (len(known) == 2 and _is_surely_price(numeric[closes[0]]))


def _read_every_column(query: Query) -> Selection:
    return Selection(list(query.numeric.values()), list(query.numeric), chosen=False)


def _is_one_asset(query: Query) -> bool:
    """Whether the columns are named as one asset's fields."""
    numeric = query.numeric
    if query.stated or columns_called(numeric, query.preferred or ""):
        return True
    if "weight" in query.roles or _are_tickers(numeric):
        return False
    known = len(with_role(numeric, *FIELDS, *query.roles))
    if known > len(numeric) / 2 and (known > 2 or with_role(numeric, *query.roles)):
        return True
    return any(map(_is_surely_price, numeric.values()))


def _are_tickers(numeric: Fields) -> bool:
    """Whether LOW or OPEN stands among tickers, with no high and no close to make a bar."""
    names = list(numeric.values())
    if not all(map(could_be_ticker, names)) or with_role(numeric, "adjusted", "close"):
        return False
    return "HIGH" not in names and ("LOW" in names or "OPEN" in names)


def _is_surely_price(name: str) -> bool:
    """Whether a name is that of a price, and could not be a ticker or a style such as Value."""
    if role(name) == "adjusted" or key(name) in ("close", "price", "netassetvalue"):
        return True
    return role(name) == "close" and not re.fullmatch(r"[A-Z]{1,5}|[a-z]{1,4}", name)


def _read_one_asset(query: Query) -> Selection:
    found = _read_long(query)
    [column] = found.columns
    heading = query.fields[column]
    if query.table.grid.hints.get("value") and not role(heading) and could_be_ticker(heading):
        return Selection([heading], [column])  # The other columns are other assets.
    if not query.stated and not columns_called({column: heading}, query.preferred or ""):
        unknowns = [name for j, name in query.numeric.items() if j != column and not role(name)]
        is_bar = len(with_role(query.numeric, *FIELDS)) > 2
        _say_left_out(query, unknowns, "info" if is_bar else "caution")
    return found


def _has_unnamed_fields(query: Query) -> bool:
    return bool(query.bars) or query.price_by_behaviour() is not None


def _read_unnamed_fields(query: Query) -> Selection:
    place = query.table.grid.place
    if len(query.bars) > 1:
        closes = listing(query.fields[bar.close] for bar in query.bars)
        raise InputError(
            f"{place} has several opens, highs, lows and closes. Keep only the dates and the "
            f"closes, which seem to be {closes}, or pick one with {as_typed('--price-column')}."
        )
    column = query.price_by_behaviour()
    if column is None:
        raise query.cannot_tell(list((query.candidates or query.fields).values()))
    others = listing((name for j, name in query.numeric.items() if j != column), 10)
    text = (
        f"{place}: the numbers behave as one asset's, with its price in column "
        f"{query.fields[column]}. These columns were not taken for assets: {others}. "
        f"{as_typed('--price-column')} picks another."
    )
    notify("price-column-inferred", "caution", text)
    rest_of_bar = {j for bar in query.bars for j in (bar.open, bar.high, bar.low)}
    fields = query.fields | dict.fromkeys(rest_of_bar, "open")
    owners, assets = query.owners_and_assets
    return Selection(assets, [column], owners, {column: fields})


def _read_wide(query: Query) -> Selection:
    table = query.table
    names = table.header.names
    if table.grid.hints.get("layout") == "wide" and table.header.written:
        return _read_every_column(query)
    assets = _names_of_columns(query)
    ignored = wide.no_assets(query)
    columns = [j for j in names if j not in ignored]
    if not columns:
        raise InputError(
            f"{table.grid.place} has no column of numbers: its first row is "
            f"{excerpt(table.grid.rows(0, 1)[0])}. It needs a column for each asset."
        )
    guessed = query.changes or query.volumes
    _say_left_out(query, [names[j] for j in ignored], "caution" if guessed else "info")
    fields = wide.extra_fields(table)
    return Selection([assets[j] for j in columns], columns, fields=fields, chosen=False)


def _names_of_columns(query: Query) -> Fields:
    """The headings of a wide table. Without a header, the file's name stands in for them."""
    table = query.table
    names = table.header.names
    if table.header.written:
        return names
    if len(names) == 1:
        return dict.fromkeys(names, query.stem)
    if table.dated:
        raise InputError(
            f"{table.grid.place} has no header. Add a first row that names the columns, such as "
            "Date,AAPL,MSFT for several assets. For one asset, call its dates Date and its closing "
            "price Close."
        )
    return {j: query.stem + number for j, number in names.items()}


def _say_left_out(query: Query, names: list[str], severity: Severity) -> None:
    if names:
        place = query.table.grid.place
        text = f"{place}: these columns were not taken for assets: {listing(names, 10)}."
        notify("columns-left-out", severity, text)


_SHAPES = (
    Layout(
        "fields",
        "wide, with a column for each asset and field",
        _has_assets_and_fields,
        _read_assets_and_fields,
    ),
    Layout("long", "long, with a row for each date and asset", _is_long, _read_long),
    Layout("frame", "wide, a DataFrame as it is", _is_plain_frame, _read_every_column),
    Layout("one", "one asset, with a column for each field", _is_one_asset, _read_one_asset),
    Layout(
        "unnamed",
        "one asset, with fields that are known by their numbers",
        _has_unnamed_fields,
        _read_unnamed_fields,
    ),
    Layout("wide", "wide, with a column for each asset", lambda query: True, _read_wide),
)
LAYOUTS = (
    Layout("french", "wide, from Kenneth French's library", _is_french, _read_french),
    Layout(
        "shiller", "Robert Shiller's US stocks and bonds", is_shiller, read_shiller, WHOLE_MARKETS
    ),
    Layout("crsp", "long, from CRSP", _is_crsp, _read_crsp),
    Layout("tushare", "long, from Tushare", _is_tushare, _read_tushare),
    *_SHAPES,
)
