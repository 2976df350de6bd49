"""Side tables by date and name: signals, volumes, market values, rates and weights."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.data_sources.files import volume
from mtportfolio.data_sources.files.cells import CellGrid
from mtportfolio.data_sources.files.column_names import PRICES, role, with_role
from mtportfolio.data_sources.files.dates import UNIX_ZERO, readings
from mtportfolio.data_sources.files.formats import folder_files, naming, open_table, stem_of
from mtportfolio.data_sources.files.hints import split_hints
from mtportfolio.data_sources.files.layouts import select
from mtportfolio.data_sources.files.numerals import with_flags_as_numbers
from mtportfolio.data_sources.files.pivot import Arrangement
from mtportfolio.data_sources.files.read import COMMON_HINTS, refuse_fractions
from mtportfolio.data_sources.files.selection import Query, Selection
from mtportfolio.data_sources.files.table import ParsedTable, find_table
from mtportfolio.data_sources.first_days import first_day_of, redated
from mtportfolio.data_sources.panel import DatedTable, when
from mtportfolio.errors import InputError
from mtportfolio.options import ReadingOptions

_ROLES = {"volume": ("volume", "traded"), "rate": ("rate", *PRICES)}
_SCALED = ("volume", "market value")  # These may be written as 1.3M.


def read_dated(
    given: Any,
    value: str,
    what: str,
    reading: ReadingOptions,
    takes: Collection[str] = (),
    preferred: str | None = None,
) -> DatedTable:
    """A side table from a file, a folder or an object.

    `value` is the role of the column to take where there is a choice, unless one has the heading
    `preferred`. `what` names the table in errors. `takes` has the further hints that it may have,
    such as `unit`. The caller acts on those, except for the unit of a volume.
    """
    with naming(what):
        given, hints = split_hints(given)
        hints.allow((*COMMON_HINTS, *takes))
        if not isinstance(given, Path):
            grid = open_table(_as_frame(given, value, what), hints, what, None)
            return _by_date(grid, value, value, reading, preferred)
        paths = folder_files(given)[0] if os.path.isdir(given) else [given]
        tables = []
        for path in paths:
            grid = open_table(path, hints, what, reading.encoding)
            tables.append(_by_date(grid, stem_of(path), value, reading, preferred))
        return _joined(tables, paths)


def _as_frame(given: Any, value: str, what: str) -> pd.DataFrame:
    """A DataFrame from a Series, from a dict of numbers by date, or from such dicts by name."""
    if isinstance(given, pd.DataFrame):
        return given
    if isinstance(given, pd.Series):
        return given.to_frame(value if given.name is None else given.name)
    if not isinstance(given, dict):
        kind = type(given).__name__
        raise InputError(f"{what} must be a file, a folder or a DataFrame, not a {kind}.")
    if not any(isinstance(part, dict | pd.Series | list) for part in given.values()):
        given = {value: given}
    try:
        return pd.DataFrame(given)
    except ValueError as error:
        raise InputError(f"{what} is not a table ({error}). Give a DataFrame.") from None


def _by_date(
    grid: CellGrid, stem: str, value: str, reading: ReadingOptions, preferred: str | None
) -> DatedTable:
    """The numbers in a grid, whose only column is called `stem` if it has no name of its own."""
    hints = grid.hints
    if value == "signal":
        grid = with_flags_as_numbers(grid)
    table = find_table(grid, reading.date_order, certain=True)
    query = Query(table, _ROLES.get(value, (value,)), stem, hints.get("value"), preferred)
    _refuse_second_dates(query)
    layout, selection = select(query)
    headings = [table.header.names[j] for j in selection.columns]
    if value == "rate" and query.stated and selection.owners is None and not role(headings[0]):
        selection = replace(selection, assets=headings)  # It may show a direction, as EURUSD does.
    mark = table.mark(selection.columns, reading.decimal)
    frame, percent = _numbers(table, selection, mark, value)
    if value == "volume":
        frame = _as_money(frame, table, selection, mark)
    if value == "rate":
        _check_rates(frame, table, headings, percent)
    frame = redated(frame, hints, grid.place)
    return DatedTable(
        values=frame,
        hints=hints,
        percent=percent,
        french=table.french,
        first_day_of=first_day_of(frame.index, hints, selection.has_bars),
        layout=layout.description,
        used=tuple(dict.fromkeys(headings)) if selection.chosen else (),
        has_bars=selection.has_bars,
    )


def _refuse_second_dates(query: Query) -> None:
    """Refuse to choose between the end of a period and the day on which its figure came out."""
    table = query.table
    hints = table.grid.hints
    if hints.get("date") or "volume" in query.roles:
        return
    # In a wide table of numbers, a second column of dates has words or a telling name.
    suspects = list(query.fields) if query.label is not None else _odd_columns(query)
    for j in suspects:
        row = query.other_dates(j)
        if row is None or table.times is None:
            continue
        earlier = table.header.dates or "the first"
        later = query.fields[j]
        other = max(filter(None, readings(table.grid.rows(row, row + 1)[0][j])))
        if (other - UNIX_ZERO).days < table.times[row]:
            earlier, later = later, earlier
        raise InputError(
            f"{table.grid.place} has two columns of dates, {earlier} and {later}. Name the one "
            "that says when each value was known, since an earlier date would look ahead. For the "
            f"later one, write {hints.adding(date=later)}."
        )


def _odd_columns(query: Query) -> list[int]:
    few = 20  # Looking at every column of a wider table would be slow.
    if len(query.fields) <= few:
        return list(query.fields)
    return [*with_role(query.fields, "date"), *query.table.words.intersection(query.fields)]


def _numbers(
    table: ParsedTable, selection: Selection, mark: str, value: str
) -> tuple[pd.DataFrame, bool]:
    """The numbers by date and name, and whether any had percent signs."""
    values = Arrangement(table, selection)
    percent = False
    for position, j in enumerate(selection.columns):
        numbers = selection.numbers(table, j, mark, scaled=value in _SCALED)
        percent = percent or numbers.percent
        values.put(position, numbers.values / 100 if numbers.percent else numbers.values)
    frame = values.frame()
    infinite = np.argwhere(np.isinf(frame.to_numpy()))
    if len(infinite):
        row, column = infinite[0]
        raise InputError(
            f"{table.grid.place}: the {value} of {frame.columns[column]} {when(frame.index, row)} "
            "is infinite. Correct it, or leave the cell empty."
        )
    return frame, percent


def _as_money(
    frame: pd.DataFrame, table: ParsedTable, selection: Selection, mark: str
) -> pd.DataFrame:
    """A table's volume in money. Without a price beside it, it must be money already."""
    if selection.chosen and any(with_role(fields, *PRICES) for fields in selection.fields.values()):
        traded = volume.money_traded(table, selection, mark, priced=False, unit_key="unit")
        if traded is not None:
            return traded
    hints = table.grid.hints
    unit = hints.choice("unit", volume.MONEY)
    if unit:
        return frame * volume.MONEY[unit]
    _refuse_own_unit(table, [table.header.names[j] for j in selection.columns], "thousands")
    return frame


def _refuse_own_unit(table: ParsedTable, headings: list[str], example: str) -> None:
    scaled = list(filter(volume.OWN_UNIT.search, headings))
    if scaled:
        raise InputError(
            f"{table.grid.place}: the column {scaled[0]} has a unit of its own. State it. For "
            f"example, write {table.grid.hints.adding(unit=example)}."
        )


def _check_rates(
    frame: pd.DataFrame, table: ParsedTable, headings: list[str], percent: bool
) -> None:
    if table.grid.hints.get("unit"):
        return
    _refuse_own_unit(table, headings, "bps")
    if table.french and frame.shape[1] > 1 and not percent:
        refuse_fractions(frame, table.grid.place, "If they are fractions, multiply them by 100.")


def _joined(tables: list[DatedTable], paths: list[Path]) -> DatedTable:
    if len(tables) == 1:
        return tables[0]
    places: dict[str, Path] = {}
    for table, path in zip(tables, paths, strict=True):
        if table.values.index.name != tables[0].values.index.name:
            raise InputError(f"Only one of {paths[0]} and {path} has dates. Give both dates.")
        for name in table.values.columns:
            if places.setdefault(name, path) != path:
                raise InputError(
                    f"{name} is in both {places[name]} and {path}. Call each file's column after "
                    "its asset."
                )
    values = pd.concat([table.values for table in tables], axis=1, sort=True)
    return replace(tables[0], values=values, percent=any(table.percent for table in tables))
