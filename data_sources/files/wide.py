"""Which columns of a wide table are no assets."""

import re

import numpy as np

from mtportfolio.data_sources.files.column_names import (
    EXTRAS,
    asset_and_field,
    is_indicator,
    key,
    role,
)
from mtportfolio.data_sources.files.numerals import is_number
from mtportfolio.data_sources.files.selection import Fields, Query
from mtportfolio.data_sources.files.table import ParsedTable
from mtportfolio.errors import InputError

_CALENDAR = ("year", "quarter", "month", "weekday", "dayofweek", "dayofyear", "weekofyear")
_NEVER_TICKERS = ("date", "volume", "id", *_CALENDAR)
_ROLES_OF_COUNTS = ("date", "period", "asset", "volume", "traded", "other")
_MANY_ROWS = 20
_EVENTS = re.compile(r"(?i)(cash.|stock.)?(dividend|distribution|split)s?(.(amount|ratio|factor))?")


def no_assets(query: Query) -> list[int]:
    """The columns that hold text, counts, or figures that belong to another column."""
    table = query.table
    extras = {j for fields in extra_fields(table).values() for j in fields}
    derived = {*extras, *query.changes, *query.volumes}
    found = [j for j in table.header.names if j in derived or _is_no_asset(table, j)]
    for j in found:
        _refuse_other_dates(query, j)
    return found


def extra_fields(table: ParsedTable) -> dict[int, Fields]:
    """For an asset's column, those that hold its other figures: `AAPL Volume` beside `AAPL`."""
    positions = {name: j for j, name in table.header.names.items()}
    extras: dict[int, Fields] = {}
    for j, name in table.header.names.items():
        asset, kind = asset_and_field(name) or ("", "")
        # `Value Low` beside `Value` is a portfolio of its own.
        if (
            asset in positions
            and role(kind) in ("return", *EXTRAS)
            and key(kind) not in ("low", "high")
        ):
            extras.setdefault(positions[asset], {})[j] = kind
    return extras | _events_of_only_asset(table)


def _events_of_only_asset(table: ParsedTable) -> dict[int, Fields]:
    """The columns of dividends and splits in a table such as `Date,Fund,Dividend`."""
    names = table.header.names
    events = {j: name for j, name in names.items() if _holds_events(table, j)}
    others = set(names) - set(events) - table.words
    assets = [j for j in others if events and key(names[j]) != "volume"]
    return {assets[0]: events} if len(assets) == 1 else {}


def _holds_events(table: ParsedTable, j: int) -> bool:
    """Whether a column is called after dividends or splits, and seldom changes."""
    if not _EVENTS.fullmatch(table.header.names[j]):
        return False
    return len(table.grid.distinct(j)) <= max(3, len(table.grid) / 4)


def _is_no_asset(table: ParsedTable, j: int) -> bool:
    name = table.header.names[j]
    if j in table.words:
        return not any(map(is_number, table.grid.distinct(j)))
    if key(name) == "volume" or is_indicator(name) or _counts_rows(table, j):
        return True
    if name.isupper() and key(name) not in _NEVER_TICKERS:
        return False
    if role(name) not in _ROLES_OF_COUNTS and key(name) not in ("", *_CALENDAR):
        return False
    return all(map(str.isdigit, filter(is_number, table.grid.distinct(j))))


def _counts_rows(table: ParsedTable, j: int) -> bool:
    """Whether a column before the dates, or a last one that starts at 0 or 1, goes up in ones."""
    leads = table.time_column is not None and j < table.time_column
    if not leads and (j < len(table.grid.columns) - 1 or len(table.grid) < _MANY_ROWS):
        return False
    for rows in (slice(_MANY_ROWS), slice(None)):  # The first few rule out most columns quickly.
        codes, texts = table.grid.pick(rows).texts(j)
        numbers = np.array([float(t) if re.fullmatch(r"\d+(\.0)?", t) else np.nan for t in texts])
        if not (np.abs(np.diff(numbers[codes])) == 1).all():
            return False
    return bool(leads or numbers.min() <= 1)


def _refuse_other_dates(query: Query, j: int) -> None:
    """Refuse to leave out a column of unreadable dates, or of dates that are another asset's."""
    table = query.table
    grid = table.grid
    first = grid.pick(slice(1)).distinct(j)[0]
    if not table.dated and j in table.words and re.search(r"\d", first):
        raise InputError(
            f"{grid.where(0)}, column {table.header.names[j]}: {first[:60]!r} is neither a number "
            "nor a date. Write dates like 2024-01-31, or delete the column."
        )
    row = query.other_dates(j)
    if row is not None and not grid.hints.get("date"):
        raise InputError(
            f"{grid.where(row)}: column {j + 1} has another date than the row's first. Keep one "
            "column of dates, or give each asset a file of its own."
        )
