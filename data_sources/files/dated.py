"""Side tables by date and name: signals, volumes, market values and rates."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.data_sources.files.cells import CellGrid
from mtportfolio.data_sources.files.column_names import PRICES
from mtportfolio.data_sources.files.formats import frame_grid
from mtportfolio.data_sources.files.hints import Hints, split_hints
from mtportfolio.data_sources.files.layouts import find_layout
from mtportfolio.data_sources.files.numerals import read_numbers
from mtportfolio.data_sources.files.pivot import Arrangement, table_mark, when
from mtportfolio.data_sources.files.read import (
    FRENCH_MISSING,
    folder_files,
    refuse_fractions,
    stem_of,
)
from mtportfolio.data_sources.files.records import naming, open_side
from mtportfolio.data_sources.files.table import find_table
from mtportfolio.data_sources.files.volume import money_traded
from mtportfolio.data_sources.first_days import first_day_of, redated
from mtportfolio.errors import InputError
from mtportfolio.notices import pass_on
from mtportfolio.options import ReadingOptions

_ROLES = {"volume": ("volume", "traded"), "rate": ("rate", *PRICES)}
_MULTIPLE = re.compile(
    r"([(\[]|\bin ).*(\b(000s?|[Tt]housands?|[MmBb]illions?|Tsd|Mio|bps?)\b|[千万億亿])"
)


@dataclass(frozen=True)
class DatedTable:
    """A side table by date and name.

    Attributes:
        values: Finite numbers with a row for each date or period, oldest first, and NaN for blanks.
        hints: What the user said after the `#`.
        percent: Whether the numbers had percent signs, and are now fractions.
        french: Whether the file is one of Kenneth French's, whose percentages are left as written.
        first_day_of: The period on whose first days the rows are dated, for `check_dating`.
    """

    values: pd.DataFrame
    hints: Hints
    percent: bool = False
    french: bool = False
    first_day_of: str | None = None


def read_dated(
    given: Any, value: str, what: str, reading: ReadingOptions, takes: Collection[str] = ()
) -> DatedTable:
    """A side table from a file, a folder or an object.

    `value` says which column to take where there is a choice, and `what` names the table in
    errors. `takes` has the further hints that the caller acts on, such as `unit`.
    """
    with naming(what):
        given, hints = split_hints(given)
        hints.allow(("value", "date", "asset", "dated", "sheet", *takes))
        if isinstance(given, pd.Series):
            given = given.to_frame(value if given.name is None else given.name)
        if isinstance(given, dict):
            given = _frame_of(given, value, what)
        if isinstance(given, pd.DataFrame):
            return by_date(frame_grid(given, what), value, value, reading, hints)
        if not isinstance(given, Path):
            kind = type(given).__name__
            raise InputError(f"{what} must be a file, a folder or a DataFrame, not a {kind}.")
        paths = folder_files(given)[0] if os.path.isdir(given) else [given]
        tables = [by_date(open_side(p, reading), stem_of(p), value, reading, hints) for p in paths]
        if len(tables) == 1:
            return tables[0]
        return replace(tables[0], values=_joined([one.values for one in tables], paths))


def _frame_of(given: dict[Any, Any], value: str, what: str) -> pd.DataFrame:
    """A dict of numbers by date, or of such dicts by name."""
    if not any(isinstance(part, dict | pd.Series | list) for part in given.values()):
        given = {value: given}
    try:
        return pd.DataFrame(given)
    except ValueError as error:
        raise InputError(f"{what} is not a table ({error}). Give a DataFrame.") from None


def by_date(
    grid: CellGrid, stem: str, value: str, reading: ReadingOptions, hints: Hints
) -> DatedTable:
    """The numbers in a grid, whose only column is called `stem` if it has no name of its own."""
    table = find_table(grid, reading.date_order, certain=True)
    layout = find_layout(table, stem, _ROLES.get(value, (value,)), hints.get("value"))
    if value == "rate" and hints.get("value") and layout.owners is None:
        layout = replace(layout, assets=[table.header.names[layout.columns[0]]])
    mark, values = table_mark(table, layout, reading.decimal), Arrangement(table, layout)
    for name in (table.header.names[j] for j in layout.columns if value in _ROLES):
        if _MULTIPLE.search(name):
            raise InputError(
                f"{grid.place}: the column {name} has a unit of its own. Convert it: volume is in "
                "whole money, and interest is in percent. Then take the unit out of its name."
            )
    percent = False
    for position, j in enumerate(layout.columns):
        scaled = value in ("volume", "market value")
        numbers = read_numbers(table.grid, j, table.header.names[j], mark, scaled=scaled)
        column, percent = numbers.values, percent or numbers.percent
        if table.in_percent:
            column = np.where(np.isin(column, FRENCH_MISSING), np.nan, column)
        values.put(position, column / 100 if numbers.percent else column)
    traded = money_traded(table, layout, mark) if value == "volume" else None
    frame = values.frame() if traded is None else traded
    for row, at in np.argwhere(np.isinf(frame.to_numpy()))[:1]:
        raise InputError(
            f"{grid.place}: the {value} of {frame.columns[at]} {when(frame.index, row)} is "
            "infinite. Correct it, or leave the cell empty."
        )
    if table.in_percent and value == "rate" and frame.shape[1] > 1 and not percent:
        refuse_fractions(frame, grid.place, "If they are fractions, multiply them by 100.")
    pass_on([*table.notices, *layout.notices])
    frame = redated(frame, hints, grid.place)
    return DatedTable(frame, hints, percent, table.in_percent, first_day_of(frame.index, hints))


def _joined(frames: list[pd.DataFrame], paths: list[Path]) -> pd.DataFrame:
    places: dict[str, Path] = {}
    for frame, path in zip(frames, paths, strict=True):
        if frame.index.name != frames[0].index.name:
            raise InputError(f"Only one of {paths[0]} and {path} has dates. Give both dates.")
        for name in frame.columns:
            if places.setdefault(name, path) != path:
                raise InputError(
                    f"{name} is in both {places[name]} and {path}. Call each file's column after "
                    "its asset."
                )
    return pd.concat(frames, axis=1, sort=True)
