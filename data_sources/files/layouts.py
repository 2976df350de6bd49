"""Which columns of a table hold the numbers wanted, and whose they are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mtportfolio.data_sources.files.cells import Positions, excerpt
from mtportfolio.data_sources.files.column_names import (
    EXTRAS,
    FIELDS,
    asset_and_field,
    key,
    role,
    with_role,
)
from mtportfolio.data_sources.files.dates import is_bare, is_date, readings
from mtportfolio.data_sources.files.numerals import is_number
from mtportfolio.data_sources.files.row_assets import asset_column, row_owners
from mtportfolio.data_sources.files.structure import bars, changes, sample_of, volumes
from mtportfolio.data_sources.files.table import ParsedTable
from mtportfolio.errors import InputError, listing, unknown
from mtportfolio.notices import Notice

_CALENDAR = ("year", "quarter", "month", "weekday", "dayofweek", "dayofyear", "weekofyear")
_MANY_ROWS = 20


class NoSuchColumnError(InputError):
    """A table lacks the column that the user named."""


@dataclass(frozen=True)
class Layout:
    """Where a table's numbers are.

    Attributes:
        assets: The assets' names, in the source's order.
        columns: The column of each asset or, in a long table, the one column of all.
        owners: For a long table, the position in `assets` of each row's asset.
        closes: The column of unadjusted closes that goes with a column of adjusted ones.
        fields: For a column that was picked, the names of all the same asset's columns.
        chosen: Whether the columns were picked by their names from among others.
        notices: What was left out.
    """

    assets: list[str]
    columns: list[int]
    owners: Positions | None = None
    closes: dict[int, int] = field(default_factory=dict)
    fields: dict[int, dict[int, str]] = field(default_factory=dict)
    chosen: bool = True
    notices: tuple[Notice, ...] = ()


def find_layout(table: ParsedTable, stem: str, roles: Sequence[str], stated: str | None) -> Layout:
    """The layout of a table, given the roles wanted, best first, or else one column's name."""
    names = table.header.names
    if table.header.assets:
        return _by_asset_and_field(table, roles, stated)
    numeric = {j: name for j, name in names.items() if j not in table.words}
    label = asset_column(table)
    fields = {j: name for j, name in names.items() if j != label}
    numeric.pop(-1 if label is None else label, None)
    owners, assets = (None, [stem]) if label is None else row_owners(table, label)
    named = label is not None or bool(stated) or _is_one_asset(numeric, roles)
    column = _choose(table, fields, roles, stated) if named else None
    if column is None and named and len(numeric) == 1:
        [column] = numeric
        column = None if "return" in roles and role(names[column]) in EXTRAS else column
    derived: dict[int, int] = {}
    counts: list[int] = []
    if column is None and "return" in roles:
        sample = sample_of(table, numeric, owners)
        derived, found = changes(sample), bars(sample)
        if len(found) > 1 and label is None:
            closes = listing(names[bar[3]] for bar in found)
            raise InputError(
                f"{table.grid.place} has several opens, highs, lows and closes. Keep only the "
                f"dates and the closes, which seem to be {closes}, or pick one with --price-column."
            )
        if sample and table.times is not None and np.median(np.diff(np.unique(table.times))) < 5:
            counts = volumes(sample)
        rest = [j for j in numeric if j not in (*derived, *counts) and role(names[j]) not in EXTRAS]
        if len(found) == 1 or (derived and len(rest) == 1):
            column = found[0][3] if found else rest[0]
            fields = {j: name for j, name in fields.items() if not found or j not in found[0][:3]}
            others = listing((name for j, name in numeric.items() if j != column), 10)
            text = (
                f"{table.grid.place}: the numbers behave as one asset's, with its price in column "
                f"{names[column]}. These columns were not taken for assets: {others}. "
                "--price-column picks another."
            )
            notice = Notice("price-column-inferred", "caution", text)
            return Layout(assets, [column], owners, fields={column: fields}, notices=(notice,))
    if not named:
        return _wide(table, stem, [*derived, *counts])
    if column is None:
        raise _no_column(table, fields, roles)
    unknowns = [
        name
        for j, name in numeric.items()
        if j != column and (role(name) is None or _are_alike(name, names[column]))
    ]
    sure = sum(role(name) in FIELDS for name in numeric.values()) > 2
    notices = _left_out(table, unknowns, sure) if label is None and not stated else ()
    closes_of = _closes(fields, column)
    return Layout(assets, [column], owners, closes_of, {column: fields}, notices=notices)


def _are_alike(name: str, other: str) -> bool:
    """Whether two names differ only in their brackets, as `Price (AAPL)` and `Price (MSFT)` do."""
    return key(name) == key(other) and role(name) == role(other)


def _wide(table: ParsedTable, stem: str, derived: list[int]) -> Layout:
    """A column for each asset. The `derived` ones behave as no prices do."""
    names, grid = table.header.names, table.grid
    if table.dated and len(names) > 1 and not table.header.written:
        raise InputError(
            f"{grid.place} has no header. Add a first row that names the columns, such as "
            "Date,AAPL,MSFT for several assets. For one asset, call its dates Date and its closing "
            "price Close."
        )
    written = set(names.values())
    ignored = [
        j for j in names if j in derived or _is_no_asset(table, j) or _is_extra(names[j], written)
    ]
    columns = [j for j in names if j not in ignored]
    for j in ignored:
        first = grid.pick(slice(1)).texts(j)[1][0]
        if not table.dated and j in table.words and re.search(r"\d", first):
            raise InputError(
                f"{grid.where(0)}, column {names[j]}: {first[:60]!r} is neither a number nor a "
                "date. Write dates like 2024-01-31, or delete the column."
            )
        if table.dated:
            _check_same_dates(table, j)
    if not columns:
        raise InputError(
            f"{grid.place} has no column of numbers: its first row is {excerpt(grid.rows(0, 1)[0])}"
            ". It needs a column of prices for each asset."
        )
    assets = [names[j] for j in columns]
    if not table.header.written:
        assets = [stem + name for name in assets] if len(assets) > 1 else [stem]
    notices = _left_out(table, [names[j] for j in ignored], sure=not derived)
    return Layout(assets, columns, chosen=False, notices=notices)


def _left_out(table: ParsedTable, names: list[str], sure: bool = True) -> tuple[Notice, ...]:
    text = f"{table.grid.place}: these columns were not taken for assets: {listing(names, 10)}."
    return (Notice("columns-left-out", "info" if sure else "caution", text),) if names else ()


def _is_no_asset(table: ParsedTable, j: int) -> bool:
    """Whether a wide table's column holds text, or whole numbers such as years or volumes."""
    name = table.header.names[j]
    if j in table.words:
        return not any(map(is_number, table.grid.texts(j)[1]))
    if _counts_rows(table, j):
        return True
    could_be_ticker = name.isupper() and key(name) not in ("date", "volume", "id", *_CALENDAR)
    counts = role(name) in ("date", "period", "asset") or key(name) in ("volume", "", *_CALENDAR)
    if could_be_ticker or not (counts or role(name) in ("volume", "traded", "other")):
        return False
    whole = all(t.isdigit() or not is_number(t) for t in table.grid.texts(j)[1])
    return whole or key(name) == "volume"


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


def _is_extra(name: str, names: set[str]) -> bool:
    """Whether a column is another's volume, return or the like: `AAPL Volume` beside `AAPL`."""
    asset, kind = asset_and_field(name) or ("", "")
    return asset in names and role(kind) in ("return", *EXTRAS) and key(kind) not in ("low", "high")


def _check_same_dates(table: ParsedTable, j: int) -> None:
    """Refuse a second column of dates that differs from the first, as terminals export them."""
    assert table.times is not None
    codes, texts = table.grid.texts(j)
    named = role(table.header.names[j]) == "date"  # Otherwise a plain number may be a volume.
    if not all(is_date(t) and (not is_bare(t) or (named and len(t) > 4)) for t in texts if t):
        return
    days = np.array([readings(text) for text in texts], dtype="datetime64[D]")[codes]
    differs = ~(days == table.times.astype("datetime64[D]")[:, None]).any(axis=1)
    differs &= ~np.isnat(days).all(axis=1)
    if differs.any():
        raise InputError(
            f"{table.grid.where(int(differs.argmax()))}: column {j + 1} has another date than the "
            "row's first. Keep one column of dates, or give each asset a file of its own."
        )


def _is_one_asset(numeric: dict[int, str], roles: Sequence[str]) -> bool:
    """Whether the columns are an asset's fields. LOW, OPEN and NAV are also tickers."""
    if "weight" in roles:
        return False
    found = [role(name) for name in numeric.values()]
    known = sum(kind in (*FIELDS, *roles) for kind in found)
    if known > len(found) / 2 and (known > 2 or set(found) & set(roles)):
        return True
    return any(map(_is_surely_price, numeric.values()))


def _is_surely_price(name: str) -> bool:
    """Whether a name is that of a price, and could not be a ticker or a style such as Value."""
    if role(name) == "adjusted" or key(name) in ("close", "price", "netassetvalue"):
        return True
    return role(name) == "close" and not re.fullmatch(r"[A-Z]{1,5}|[a-z]{1,4}", name)


def _choose(
    table: ParsedTable, fields: dict[int, str], roles: Sequence[str], stated: str | None
) -> int | None:
    """The best column that holds anything."""
    if stated:
        found = [j for j, name in fields.items() if name == stated]
        for part in (stated, *(asset_and_field(stated) or ())[1:]):
            found = found or [j for j, name in fields.items() if key(name) == key(part)]
        if not found:
            names, where = (
                dict.fromkeys(fields.values()),
                f"for --price-column in {table.grid.place}",
            )
            raise NoSuchColumnError(*unknown("column", stated, names, where).args)
        return found[0]
    found = with_role(fields, *roles)
    for j in found[:-1]:
        rivals = [k for k in found if k != j and fields[k] == fields[j]]
        if rivals:
            raise InputError(
                f"{table.grid.place}: columns {j + 1} and {rivals[0] + 1} are both called "
                f"{fields[j]}. Name each column after its asset."
            )
        parts = table.grid.pick(slice(100)), table.grid
        if any(is_number(text) for part in parts for text in part.texts(j)[1]):
            return j
    return found[-1] if found else None


def _no_column(table: ParsedTable, fields: dict[int, str], roles: Sequence[str]) -> InputError:
    what, remedy = "closing prices or returns", "Name it with --price-column."
    if "return" not in roles:
        what, remedy = f"{roles[0]}s", f"Call it {roles[0]}."
    return InputError(
        f"{table.grid.place}: cannot tell which column holds the {what}, among "
        f"{listing(fields.values()) or 'none'}. {remedy}"
    )


def _closes(fields: dict[int, str], column: int) -> dict[int, int]:
    found = with_role(fields, "close") if role(fields[column]) == "adjusted" else []
    return {column: found[0]} if found else {}


def _by_asset_and_field(table: ParsedTable, roles: Sequence[str], stated: str | None) -> Layout:
    owned: dict[str, dict[int, str]] = {}
    for j, name in table.header.names.items():
        owned.setdefault(table.header.assets[j], {})[j] = name
    columns: dict[int, str] = {}
    closes: dict[int, int] = {}
    for asset, fields in owned.items():
        column = _choose(table, fields, roles, stated)
        if column is None:
            if any(role(name) in FIELDS for name in fields.values()):
                raise _no_column(table, {j: f"{n} of {asset}" for j, n in fields.items()}, roles)
            continue
        columns[column] = asset
        closes |= _closes(fields, column)
    order = sorted(columns)
    return Layout(
        [columns[j] for j in order],
        order,
        closes=closes,
        fields={j: owned[columns[j]] for j in order},
    )
