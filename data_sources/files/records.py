"""Tables with a row for each thing, such as an asset or a group, and columns known by name."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mtportfolio.data_sources.files.cells import CellGrid, excerpt
from mtportfolio.data_sources.files.column_names import spellings
from mtportfolio.data_sources.files.formats import open_grid
from mtportfolio.data_sources.files.numerals import decimal_mark, is_number, read_numbers
from mtportfolio.errors import InputError
from mtportfolio.notices import Notice
from mtportfolio.options import ReadingOptions

ASSET = "asset " + " ".join(name for name in spellings("asset") if name != "permno") + " permno"
GROUP = """group groups task tasks sector gicssector industry category region class assetclass
    cluster account country gruppe sektor branche groupe secteur grupo gruppo settore 行业"""
WEIGHT = "weight weights w strength similarity value gewicht poids peso"


@dataclass(frozen=True)
class Records:
    """The rows under a header, and the position of each column that was asked for and found."""

    grid: CellGrid
    header: list[str]
    rows: list[list[str]]
    columns: dict[str, int]
    notices: tuple[Notice, ...] = ()

    def pick(self, rows: NDArray[Any]) -> "Records":
        """The records of these rows alone."""
        kept = np.arange(len(self.rows))[rows]
        return replace(self, grid=self.grid.pick(kept), rows=[self.rows[i] for i in kept])

    def without(self, name: str, pattern: str) -> "Records":
        """The records with a pattern, such as a unit, taken out of the cells of one column."""
        j, cells = self.columns[name], [re.sub(pattern, "", cell) for cell in self.cells(name)]
        if cells == self.cells(name):
            return self
        columns = [self.grid.column(k) for k in range(len(self.grid.columns))]
        columns[j] = pa.chunked_array([cells], pa.string())
        grid = replace(self.grid, columns=columns, stored=np.arange(len(cells)))
        return replace(self, grid=grid, rows=grid.rows())

    def heading(self, name: str) -> str:
        """What the file calls a column."""
        return self.header[self.columns[name]] or name

    def cells(self, name: str) -> list[str]:
        """A column as it is written."""
        return [row[self.columns[name]] for row in self.rows]

    def texts(self, name: str) -> list[str]:
        """A column in which nothing may be missing."""
        cells = self.cells(name)
        for row in (row for row, cell in enumerate(cells) if cell in ("", "#N/A", "#REF!")):
            where = self.grid.where(row)
            raise InputError(f"{where}: the {name} is missing. Fill it in or delete the row.")
        return cells

    def mark(self, name: str, decimal: str | None) -> str:
        """The decimal mark of a column, which the others can settle."""
        return decimal_mark(self.grid, [self.columns[name]], decimal, range(len(self.grid.columns)))

    def amounts(self, name: str, decimal: str | None) -> NDArray[np.float64]:
        """A column of numbers, with 5% as 0.05."""
        numbers = read_numbers(self.grid, self.columns[name], name, self.mark(name, decimal))
        return numbers.values / (100 if numbers.percent else 1)

    def figures(self, j: int, decimal: str | None) -> NDArray[np.float64]:
        """The numbers in any column, with NaN for text and percentages."""
        values = np.full(len(self.rows), np.nan)
        rows = np.flatnonzero([is_number(row[j]) and "%" not in row[j] for row in self.rows])
        if len(rows):
            mark = decimal_mark(self.grid, [j], decimal, range(len(self.grid.columns)))
            values[rows] = read_numbers(self.grid.pick(rows), j, self.header[j], mark).values
        return values

    def unused(self) -> list[int]:
        """The columns that were not asked for."""
        return [j for j in range(len(self.header)) if j not in self.columns.values()]

    def refuse_unknown(self, wanted: Iterable[str], could_be: Callable[[str], bool]) -> None:
        """Refuse to go without an optional column while an unknown one has cells that could fit."""
        lacking = [name for name in wanted if name not in self.columns]
        for name, j in product(lacking, self.unused()):
            if any(could_be(row[j]) for row in self.rows):
                raise InputError(
                    f"{self.grid.place}: cannot tell whether the column {self.header[j] or j + 1} "
                    f"holds the {name}. Call it {name} if it does. If it has no bearing on what "
                    "the rows mean, delete it."
                )

    def check(self, name: str, amounts: NDArray[np.float64]) -> None:
        """Refuse an amount that is negative or missing."""
        bad = ~(np.isfinite(amounts) & (amounts >= 0))
        if bad.any():
            row = int(bad.argmax())
            raise InputError(
                f"{self.grid.where(row)}: the {name} in {excerpt(self.rows[row])} must be a number "
                "of 0 or more, not negative or missing. Correct it or delete the row."
            )


@contextmanager
def naming(what: str) -> Iterator[None]:
    """Let errors say which option's table they are about."""
    try:
        yield
    except InputError as error:
        text = error.args[0]
        raise InputError(text if text.startswith(what) else f"{what}: {text}") from None


def open_side(path: str | PathLike[str], reading: ReadingOptions | None) -> CellGrid:
    """The cells of a file that goes with a market."""
    return open_grid(Path(os.path.expanduser(path)), encoding=reading.encoding if reading else None)
