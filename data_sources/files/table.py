"""Finding the table in a grid: its header, its dates and where it ends."""

import re
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtportfolio.data_sources import limits
from mtportfolio.data_sources.files.cells import CellGrid, Positions, excerpt
from mtportfolio.data_sources.files.column_names import role, with_role
from mtportfolio.data_sources.files.data_start import (
    SAMPLE_ROWS,
    dated_start,
    has_number,
    undated_start,
)
from mtportfolio.data_sources.files.dates import is_date, read_dates
from mtportfolio.data_sources.files.header import Header, read_header
from mtportfolio.data_sources.files.numerals import MISSING, is_number, is_word
from mtportfolio.errors import InputError
from mtportfolio.notices import Notice

_TOP_ROWS = 100
_MAX_EVENT_CELLS = 20_000  # More rows than this share their dates only in a long table.
_FRENCH = re.compile(r"-99[.,]99|returns.*percent|crsp database|mkt-rf", re.I)
_FRENCH_TITLE = re.compile(r"weight(ed)? returns", re.I)  # Only above dates that have no heading


@dataclass(frozen=True)
class ParsedTable:
    """The rows of data in a source.

    Attributes:
        grid: Those rows alone.
        header: The names of the columns, without the one that holds dates or periods.
        time_column: Where that one is.
        times: Each row's day since 1970 or period number, or None if the rows are not labelled.
        dated: Whether `times` holds days.
        words: The columns that hold text, to judge by their first rows.
        in_percent: Whether the text above the table announces returns in percent.
        notices: What was assumed or left out.
    """

    grid: CellGrid
    header: Header
    time_column: int | None
    times: NDArray[Any] | None
    dated: bool
    words: set[int]
    in_percent: bool
    notices: list[Notice]


def find_table(grid: CellGrid, date_order: str | None, certain: bool = False) -> ParsedTable:
    """The table among a grid's titles, blank rows and footers. `certain` is for `read_dates`."""
    if not len(grid) or not grid.columns:
        raise InputError(f"{grid.place} has no rows of data. It needs a row for each date.")
    known = grid.header or []
    rows = known + grid.rows(0, SAMPLE_ROWS if known or len(grid.columns) > 2000 else _TOP_ROWS)
    column, start = dated_start(rows) or (None, len(known) or undated_start(grid, rows))
    start = len(known) or start
    sample = [row for row in rows[start : start + SAMPLE_ROWS] if any(row)]
    if column is not None:
        sample = [row for row in sample if is_date(row[column])]
    header = read_header(grid, rows[:start], sample, column)
    grid.check_decoded([*header.names.values(), *header.assets.values()])
    heading = rows[start - 1][column] if start and column is not None else ""
    if column is None or all(len(row[column]) <= 4 for row in sample):
        _refuse_split_dates(grid, sample, header)
    marks = [_FRENCH] if heading else [_FRENCH, _FRENCH_TITLE]
    lines = [] if known else [" ".join(row[:20]) for row in rows[:start]]
    in_percent = any(mark.search(line) for mark in marks for line in lines)
    body, notices = grid.pick(slice(start - len(known), None)), list(grid.notices)
    times = None
    if column is None:
        codes, texts = body.texts(0)
        comments = np.array([text.startswith(("```", "# ")) for text in texts], dtype=bool)
        body = body.pick((_filled_cells(body) > 0) & ~comments[codes])
        column = _period_column(body, header, sample)
        times, dated = None if column is None else _periods(body, column), False
    else:
        codes, texts = body.texts(column)
        if len(texts) > limits.MAX_ROWS:
            limits.check_size(grid.place, len(texts), 1)
        keep = np.array([is_date(text) for text in texts])[codes]
        notices += _other_rows(body, keep, column, rows[:start], in_percent)
        notices += _event_rows(body, keep, codes, column)
        body, dated = body.pick(keep), True
        times, assumed = read_dates(body, codes[keep], texts, date_order, certain)
        notices += assumed
    header = header.without(column)
    notices += _check_widths(body, header, column)
    words = {j for j in header.names if _mostly_words([row[j] for row in sample])}
    return ParsedTable(body, header, column, times, dated, words, in_percent, notices)


def _refuse_split_dates(grid: CellGrid, sample: list[list[str]], header: Header) -> None:
    """Refuse a column of years that repeat, beside one that makes months or quarters of them."""
    columns = list(zip(*(row[:8] for row in sample), strict=True))
    for j, k in permutations(range(len(columns)), 2):
        years, parts = columns[j], columns[k]
        if (
            len(set(years)) < len(set(parts))
            and all(re.fullmatch(r"(18|19|20)\d\d", year) for year in years)
            and all(is_date(f"{year}-{part}") for year, part in zip(years, parts, strict=True))
            and role(header.names.get(k, "")) != "asset"
        ):
            raise InputError(
                f"{grid.place} has the year and the month in columns of their own. Join them into "
                "one column of dates, like 2024-01-31 or 2024-01."
            )


def _mostly_words(cells: list[str]) -> bool:
    others = [cell for cell in cells if not is_number(cell)]
    return sum(map(is_word, others)) > len(cells) - len(others)


def _filled_cells(grid: CellGrid) -> NDArray[Any]:
    counts = np.zeros(len(grid), dtype=np.int32)
    for j in range(len(grid.columns) if len(grid) else 0):
        counts += grid.filled(j)
    return counts


def _other_rows(
    body: CellGrid, keep: NDArray[np.bool_], column: int, above: list[list[str]], one_table: bool
) -> list[Notice]:
    """Account for the rows without a date, and cut `keep` short where a second table starts."""
    others = np.flatnonzero(~keep)
    others = others[_filled_cells(body.pick(others)) > 0]
    last = len(keep) - 1 - int(keep[::-1].argmax())
    skipped = []
    for i, row in zip(
        others.tolist(), body.pick(others).rows() if len(others) else [], strict=True
    ):
        cell, numbers = row[column], has_number(row, column)
        if row in above and not one_table:
            continue
        lone = sum(map(bool, row)) == 1 or next(filter(None, row), "").startswith("#")
        if one_table and i < last and not numbers and not cell[:1].isdigit():
            keep[i:] = False
            text = f"{body.where(i)}: only the first table was read, up to {excerpt(row)}."
            return [Notice("first-table", "info", text)]
        mistyped = re.match(r"\d+[-/.]|\d{4}", cell) or (numbers and re.search(r"\d", cell))
        if mistyped or (i < last and not lone) or (numbers and body.header):
            problem = f"{cell[:60]!r} is not a date" if cell else "the date is missing"
            raise InputError(
                f"{body.where(i)}: {problem}. Write it like 2024-01-31 or delete the row, and keep "
                "one table in a file."
            )
        skipped.append(f"{body.where(i)}: {excerpt(row)} has no date and was left out")
    more = f", as were {len(skipped) - 1:,} more such rows" if len(skipped) > 1 else ""
    return [Notice("rows-left-out", "info", f"{skipped[0]}{more}.")] if skipped else []


def _event_rows(
    body: CellGrid, keep: NDArray[np.bool_], codes: Positions, column: int
) -> list[Notice]:
    """Take out of `keep` the rows that share a date and hold one remark, such as `0.2 Dividend`."""
    shared = np.flatnonzero(keep & (np.bincount(codes)[codes] > 1))
    if not 0 < len(shared) * len(body.columns) <= _MAX_EVENT_CELLS:
        return []
    events = []
    for i, row in zip(shared.tolist(), body.pick(shared).rows(), strict=True):
        cells = {
            cell for j, cell in enumerate(row) if j != column and not re.fullmatch(MISSING, cell)
        }
        if len(cells) == 1 and is_word(*cells) and re.search(r"\d.* \D|\D .*\d", min(cells)):
            keep[i] = False
            events.append(f"{body.where(i)}: {cells.pop()[:60]!r}")
    text = f"is no price and was left out (rows like it: {len(events):,})."
    return [Notice("event-rows", "info", f"{event} {text}") for event in events[:1]]


def _period_column(body: CellGrid, header: Header, sample: list[list[str]]) -> int | None:
    """The column that numbers the rows of an undated table."""
    if not sample:
        raise InputError(f"{body.place} has no rows of data. It needs a row for each date.")
    named = with_role(header.names, "date", "period")
    named = [j for j in named if header.names[j] not in ("T", "N")]  # these are tickers too
    for j in named + ([] if 0 in header.names else [0]):
        cells = [row[j] for row in sample]
        if all(re.fullmatch(r"-?\d{1,9}", cell) for cell in cells):
            if role(header.names.get(j, "t")) == "date" and max(map(len, cells)) > 4:
                raise InputError(f"{body.where(0)}: {cells[0]!r} is not a date like 2024-01-31.")
            return j
        if role(header.names.get(j, "")) == "date":
            row = next((i for i, cell in enumerate(cells) if not is_date(cell)), 0)
            raise InputError(
                f"{body.where(row)}, column {header.names[j]}: {cells[row][:60]!r} is not a date. "
                "Write the dates like 2024-01-31."
            )
    return None


def _periods(body: CellGrid, column: int) -> NDArray[Any]:
    codes, texts = body.texts(column)
    for code, text in enumerate(texts):
        if not re.fullmatch(r"-?\d{1,9}", text):
            raise InputError(
                f"{body.where(int((codes == code).argmax()))}: {text[:60]!r} is not the number of "
                "a period. Correct it or delete the row."
            )
    return np.array([int(text) for text in texts])[codes]


def _check_widths(body: CellGrid, header: Header, time_column: int | None) -> list[Notice]:
    """Refuse data under no name, which a stray delimiter causes, and report rows cut short."""
    for j in set(range(len(body.columns))) - {*header.names, time_column}:
        filled = body.filled(j)
        if not filled.any():
            continue
        texts = body.texts(j)[1]
        leads = j < min(header.names, default=0) or j == len(body.columns) - 1
        counter = leads and filled.all() and all(map(str.isdigit, texts))
        if counter and (j == 0 or len(texts) == len(body) == int(max(texts, key=int)) + 1):
            continue
        if time_column is None or any(map(is_number, texts)):
            row = int(filled.argmax())
            raise InputError(
                f"{body.where(row)}: column {j + 1} holds {body.rows(row, row + 1)[0][j][:60]!r} "
                "but has no name. Name it, or put quotes round numbers that contain the delimiter."
            )
    if body.delimiter and header.names:
        short = np.asarray(body.column(max(header.names)).is_null())
        if short.any() and body.delimiter == " ":
            raise InputError(
                f"{body.where(int(short.argmax()))} has fewer cells than the header, and spaces do "
                "not show which are empty. Write NA in those, or separate the cells with commas."
            )
        if short.any():
            return [
                Notice(
                    "short-rows",
                    "caution",
                    f"{body.where(int(short.argmax()))} has fewer cells than the header (rows "
                    f"like it: {short.sum():,}). The last cells were taken as empty: check that "
                    "the file is whole.",
                )
            ]
    return []
