"""Tables with a row for each thing, such as an asset or a group, and columns known by name."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mtportfolio.data_sources.files.cells import CellGrid, Floats, clean, excerpt
from mtportfolio.data_sources.files.column_names import columns_called
from mtportfolio.data_sources.files.date_column import read_dates
from mtportfolio.data_sources.files.dates import is_date
from mtportfolio.data_sources.files.formats import open_table
from mtportfolio.data_sources.files.forms import Form
from mtportfolio.data_sources.files.hints import split_hints
from mtportfolio.data_sources.files.numerals import decimal_mark, is_number, read_numbers
from mtportfolio.errors import InputError
from mtportfolio.options import ReadingOptions

# NA is a ticker and a region, so it is no placeholder here.
PLACEHOLDER = re.compile(r"(?i)[-–—?]*|#?n/a|n\.a\.|#ref!|null|<na>|(?-i:NaN|nan)")


@dataclass(frozen=True)
class Records:
    """The rows under a header, and the position of each column that was asked for and found."""

    grid: CellGrid
    header: list[str]
    rows: list[list[str]]
    columns: dict[str, int]

    def pick(self, rows: NDArray[Any]) -> "Records":
        """The records of these rows alone."""
        kept = np.arange(len(self.rows))[rows]
        return replace(self, grid=self.grid.pick(kept), rows=[self.rows[i] for i in kept])

    def without(self, name: str, pattern: str) -> "Records":
        """The records with a pattern, such as a unit, taken out of the cells of one column."""
        cells = [re.sub(pattern, "", cell) for cell in self.cells(name)]
        if cells == self.cells(name):
            return self
        j = self.columns[name]
        rows = [[*row[:j], cell, *row[j + 1 :]] for row, cell in zip(self.rows, cells, strict=True)]
        return replace(self, grid=self.grid.with_column(j, cells), rows=rows)

    def heading(self, name: str) -> str:
        """What the file calls a column."""
        return self.header[self.columns[name]] or name

    def title(self, j: int) -> str:
        """A column's heading, or its number if it has none."""
        return self.header[j] or str(j + 1)

    def column(self, j: int) -> list[str]:
        """Any column as it is written."""
        return [row[j] for row in self.rows]

    def distinct(self, j: int) -> list[str]:
        """The different cells of any column, in the order of the rows."""
        return list(dict.fromkeys(self.column(j)))

    def cells(self, name: str) -> list[str]:
        """A column that was found, as it is written."""
        return self.column(self.columns[name])

    def quoted(self, row: int) -> str:
        """A row's place and its start, for a message."""
        return f"{self.grid.where(row)}: {excerpt(self.rows[row])}"

    def texts(self, name: str) -> list[str]:
        """A column in which nothing may be missing."""
        cells = self.cells(name)
        missing = [row for row, cell in enumerate(cells) if PLACEHOLDER.fullmatch(cell)]
        if len(missing) == len(cells) > 1:
            raise InputError(
                f"{self.grid.place}: the column {self.heading(name)} is empty, so the {name} is "
                f"missing on every row. Fill it in, or write {self.advice(name, 'HEADING')}."
            )
        if missing:
            where = self.grid.where(missing[0])
            raise InputError(f"{where}: the {name} is missing. Fill it in or delete the row.")
        return cells

    def advice(self, key: str, text: str) -> str:
        """What to write to add one hint."""
        return self.grid.hints.adding(**{key: text})

    def mark(self, j: int, decimal: str | None) -> str:
        """The decimal mark of a column, which the others can settle."""
        return decimal_mark(self.grid, [j], decimal, range(len(self.grid.columns)))

    def amounts(self, name: str, decimal: str | None) -> Floats:
        """A column of numbers, with 5% as 0.05."""
        j = self.columns[name]
        numbers = read_numbers(self.grid, j, name, self.mark(j, decimal))
        return numbers.values / 100 if numbers.percent else numbers.values

    def figures(self, j: int, decimal: str | None) -> Floats:
        """The numbers in any column, with NaN for text and percentages."""
        values = np.full(len(self.rows), np.nan)
        rows = np.flatnonzero([is_number(cell) and "%" not in cell for cell in self.column(j)])
        if len(rows):
            mark = self.mark(j, decimal)
            values[rows] = read_numbers(self.grid.pick(rows), j, self.header[j], mark).values
        return values

    def days(self, rows: list[int], cells: list[str], order: str | None) -> NDArray[np.datetime64]:
        """The dates in some cells, each of which is on one of these rows."""
        grid = self.grid.pick(np.array(rows, dtype=int))
        for row, cell in enumerate(cells):
            if not is_date(cell):
                where = grid.where(row)
                raise InputError(f"{where}: {cell[:60]!r} is not a date. Write it like 2024-01-31.")
        if not cells:
            return np.array([], dtype="datetime64[D]")
        codes, texts = pd.factorize(np.array(cells, dtype=object))
        return read_dates(grid, codes, list(texts), order, certain=True).astype("datetime64[D]")

    def unused(self) -> list[int]:
        """The columns that were not asked for, and that the user did not say to skip."""
        taken = set(self.columns.values())
        for name in self.grid.hints.names("skip"):
            taken.update(columns_called(dict(enumerate(self.header)), name))
        return [j for j in range(len(self.header)) if j not in taken]

    def refuse_unknown(self, optional: Iterable[str]) -> None:
        """Refuse to go without an optional column of numbers while an unknown one could be it."""
        lacking = [name for name in optional if name not in self.columns]
        rivals = [j for j in self.unused() if any(map(is_number, self.column(j)))]
        if lacking and rivals:
            raise self.cannot_tell(lacking[-1], rivals[0])

    def cannot_tell(self, name: str, j: int) -> InputError:
        """The error for a column with an unknown heading that could have a role."""
        title = self.title(j)
        return InputError(
            f"{self.grid.place}: cannot tell whether the column {title} holds the {name}. Call it "
            f"{name} if it does, or write {self.advice(name, title)}. If it has no bearing on what "
            f"the rows mean, write {self.advice('skip', title)}."
        )

    def check(self, name: str, amounts: Floats) -> None:
        """Refuse an amount that is negative or missing."""
        sound = np.isfinite(amounts) & (amounts >= 0)
        if not sound.all():
            row = int(sound.argmin())
            raise InputError(
                f"{self.grid.where(row)}: the {name} in {excerpt(self.rows[row])} must be a number "
                "of 0 or more, not negative or missing. Correct it or delete the row."
            )


def open_records(given: Any, form: Form, what: str, reading: ReadingOptions) -> CellGrid:
    """The cells of a file, a DataFrame, a dict or Series by name, or a list of rows."""
    given, hints = split_hints(given)
    hints.allow(("value", *form.columns, *form.takes, "only", "skip", "sheet"))
    if not isinstance(given, Path | pd.DataFrame):
        given = _as_frame(given, form, what)
    return open_table(given, hints, what, reading.encoding)


def _as_frame(given: Any, form: Form, what: str) -> pd.DataFrame:
    header = form.example.split(",")
    if isinstance(given, Mapping | pd.Series):
        rows = [row for name, value in given.items() for row in _rows(name, value, header[0])]
    elif isinstance(given, list | tuple):
        rows = list(given)
    else:
        kind = type(given).__name__
        raise InputError(f"{what} must be a file, a dict or a DataFrame, not a {kind}.")
    cells = [_cells(row, header, what) for row in rows]
    return pd.DataFrame(cells, columns=header, dtype=object)


def _rows(name: Any, value: Any, label: str) -> list[Any]:
    """The rows of one entry of a dict: a value, some values, a dict of them, or several such."""
    if isinstance(value, Mapping):
        return [{label: name, **value}]
    if not isinstance(value, list | tuple | np.ndarray):
        return [[name, value]]
    if len(value) and all(isinstance(part, list | tuple | Mapping) for part in value):
        return [row for part in value for row in _rows(name, part, label)]
    return [[name, *value]]


def _cells(row: Any, header: list[str], what: str) -> list[str]:
    if isinstance(row, Mapping) and set(row) <= set(header):
        row = [row.get(name) for name in header]
    if isinstance(row, list | tuple) and len(row) == 2 and header[-1] == "end":
        row = [*row, None]  # A spell needs no end.
    if not isinstance(row, list | tuple) or len(row) != len(header):
        raise InputError(f"{what}: {row!r:.80} does not fit. Give {', '.join(header)}.")
    return [clean(row[0]), *map(_text, row[1:])]


def _text(value: Any) -> str:
    """A Python value as a cell. An exponent marks a true number, whatever the decimal mark."""
    if isinstance(value, Real) and np.isfinite(float(value)) and float(value) % 1:
        return np.format_float_scientific(float(value))
    return clean(value)
