"""Tables with a row for each thing, such as an asset or a group, and columns known by name."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mtportfolio.data_sources.files.cells import CellGrid, excerpt
from mtportfolio.data_sources.files.column_names import key, spellings
from mtportfolio.data_sources.files.formats import open_grid
from mtportfolio.data_sources.files.header import UNIT
from mtportfolio.data_sources.files.numerals import decimal_mark, is_number, read_numbers
from mtportfolio.errors import InputError
from mtportfolio.options import ReadingOptions

ASSET = "asset " + " ".join(name for name in spellings("asset") if name != "permno") + " permno"
GROUP = """group groups task tasks sector gicssector industry category region class assetclass
    cluster account country gruppe sektor branche groupe secteur grupo gruppo settore 行业"""
WEIGHT = "weight weights w strength similarity value gewicht poids peso"
_TOTAL = re.compile(r"(grand|account|sub)?totals?|summe?|gesamt")
_PARTS = re.compile(r"(?i)[/()\[\]]|[ _](?:in[ _])?(?:bps?|pct|percent)$")


@dataclass(frozen=True)
class Records:
    """The rows under a header, and the position of each column that was asked for and found."""

    grid: CellGrid
    header: list[str]
    rows: list[list[str]]
    columns: dict[str, int]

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
        columns = [self.columns[name], *range(len(self.grid.columns))]
        return decimal_mark(self.grid, columns, decimal)

    def amounts(self, name: str, decimal: str | None) -> NDArray[np.float64]:
        """A column of numbers, with 5% as 0.05."""
        numbers = read_numbers(self.grid, self.columns[name], name, self.mark(name, decimal))
        return numbers.values / (100 if numbers.percent else 1)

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


def read_records(
    grid: CellGrid,
    wanted: Mapping[str, str],
    example: str,
    loose: tuple[str, ...] = (),
    enough: Callable[[Mapping[str, int]], bool] | None = None,
) -> Records:
    """The records in a grid.

    Args:
        grid: The cells.
        wanted: Each column's possible names, best first.
        example: A header, for messages.
        loose: The columns that can have any name, if theirs is the only one that is not known.
        enough: Whether a header with these columns will do. By default it needs the first two.
    """
    above = grid.header or []
    rows = above + grid.rows()
    enough = enough or (lambda found: all(column in found for column in list(wanted)[:2]))
    ranks = {column: [key(name) for name in names.split()] for column, names in wanted.items()}
    for at, header in enumerate(rows[: len(above) or 100]):
        columns = _named(header, ranks)
        rest = set(range(len(header))) - set(columns.values())
        if columns and len(rest) == 1 and (above or _heads(rows[at + 1 :], ranks)):
            columns |= {column: min(rest) for column in loose if column not in columns}
        if enough(columns):
            break
    else:
        first = next((row for row in rows if any(row)), [])
        grid.check_decoded(first)
        raise InputError(
            f"{grid.place} needs a header with the columns {example}, but it begins "
            f"{excerpt(first)}. Add the header or rename the columns."
        )
    below = range(max(at + 1, len(above)), len(rows))
    kept = [i for i in below if not _is_aside(rows[i], header, columns)]
    name_column = columns[next(iter(wanted))]
    while kept and not above and _is_footer(rows[kept[-1]], rows[kept[-1] - 1], name_column):
        kept.pop()
    if not kept:
        raise InputError(f"{grid.place} has no rows under its header. Add some: {example}.")
    body = grid.pick(np.array(kept) - len(above))
    records = Records(body, header, [rows[i] for i in kept], columns)
    last = max(*columns.values(), *(j for j, cell in enumerate(header) if cell))
    for i, row in enumerate(records.rows):
        grid.check_decoded([row[j] for j in columns.values()])
        if any(row[last + 1 :]):
            raise InputError(
                f"{body.where(i)}: {excerpt(row)} has more cells than the header. Put quotes "
                "round a cell that contains the delimiter."
            )
    return records


def _named(header: list[str], ranks: Mapping[str, list[str]]) -> dict[str, int]:
    """The columns that have a known name, whole or as one part of `Ticker/ISIN` or `fee_bps`."""
    keys = [{key(part) for part in (cell, *_PARTS.split(cell))} for cell in header]
    columns: dict[str, int] = {}
    for column, names in ranks.items():
        found = (j for name in names for j, parts in enumerate(keys) if name in parts)
        if (best := next((j for j in found if j not in columns.values()), None)) is not None:
            columns[column] = best
    return columns


def _heads(below: list[list[str]], ranks: Mapping[str, list[str]]) -> bool:
    """Whether a row is the header and no title: the next row has no known name of a column."""
    cells = next(filter(any, below), [])
    known = (cell for cell in cells for names in ranks.values() if key(cell) in names)
    return not any(len(cell) > 1 for cell in known) or any(map(is_number, cells))


def _is_aside(row: list[str], header: list[str], columns: dict[str, int]) -> bool:
    """Whether a row is blank, a comment, a row of units or the header again."""
    cells = [row[j] for j in columns.values() if row[j]]
    units = all(map(UNIT.fullmatch, cells)) and not any(cell.isupper() for cell in cells[:1])
    return units or row == header or row[0].startswith(("# ", "```"))


def _is_footer(row: list[str], previous: list[str], name_column: int) -> bool:
    """Whether a last row is a total, or a sentence set apart from the table."""
    cells = [cell for cell in row if cell]
    words = [cell for cell in cells if not is_number(cell)]
    if len(words) == 1 and _TOTAL.fullmatch(key(words[0])):
        return words[0] in (row[0], row[name_column])
    return len(cells) == 1 and cells[0].count(" ") >= (3 if any(previous) else 1)
