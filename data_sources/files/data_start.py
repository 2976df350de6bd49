"""Where the data starts among a grid's first rows, and which column holds its dates."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from mtportfolio.data_sources.files.cells import CellGrid, excerpt
from mtportfolio.data_sources.files.column_names import columns_called, role, with_role
from mtportfolio.data_sources.files.dates import is_bare, is_date, readings, unix_seconds
from mtportfolio.data_sources.files.numerals import is_number, is_word
from mtportfolio.errors import InputError, unknown

SAMPLE_ROWS = 30
_LEADING_COLUMNS = 8  # Dates without a known heading are in one of these, or in the last.
_LAST_PLAUSIBLE_YEAR = 2040  # A plain number that would be a later date is a volume or a code.
Rows = list[list[str]]


class Start(NamedTuple):
    """The column of dates, if there is one, and the first row of data."""

    column: int | None
    row: int


def find_start(grid: CellGrid, rows: Rows) -> Start:
    """Where the data starts among these first rows, which begin with any header of a frame."""
    heading = grid.hints.get("date")
    if heading:
        start = _stated_start(grid, rows, heading)
    elif grid.has_date_index:
        start = Start(column=0, row=0)
    else:
        start = _named_start(rows) or _unnamed_start(rows) or _undated_start(grid, rows)
    return start._replace(row=len(grid.header)) if grid.header else start


def has_number(row: list[str], but: int) -> bool:
    """Whether a row has a number outside one column."""
    return any(is_number(cell) for j, cell in enumerate(row) if j != but)


def _stated_start(grid: CellGrid, rows: Rows, heading: str) -> Start:
    for i, row in enumerate(rows):
        for j in columns_called(dict(enumerate(row)), heading):
            dated = _dated_rows(rows, j, i + 1)
            if dated:
                return Start(j, _first_row(rows, j, i + 1, dated[0]))
    header = max(rows, key=lambda row: sum(map(is_word, row)))
    raise unknown("column of dates", heading, filter(None, header), f"in {grid.place}")


def _dated_rows(rows: Rows, column: int, first: int) -> list[int]:
    return [i for i in range(first, len(rows)) if is_date(rows[i][column])]


def _named_start(rows: Rows) -> Start | None:
    """The start under a known heading of dates."""
    for i, row in enumerate(rows):
        if sum(map(bool, row)) > 1 and is_date(row[0]) and not is_bare(row[0]):
            return None
        for j in with_role(dict(enumerate(row)), "date", "period"):
            dated = _dated_rows(rows, j, i + 1)
            if _heads_dates(rows[i:], j, [rows[k][j] for k in dated]):
                return Start(j, _first_row(rows, j, i + 1, dated[0]))
    return None


def _heads_dates(rows: Rows, column: int, dates: list[str]) -> bool:
    filled = sum(bool(row[column]) for row in rows[1:])
    return len(dates) > filled / 2 and (role(rows[0][column]) == "date" or _spelt_out(dates))


def _first_row(rows: Rows, column: int, first: int, dated: int) -> int:
    """The first dated row, or the row just above it if that holds data under a faulty date."""
    above = dated - 1
    if above >= first and role(rows[above][column]) is None and has_number(rows[above], column):
        return above
    return dated


def _unnamed_start(rows: Rows) -> Start | None:
    """The start of dates that must be known by their looks."""
    width = len(rows[0])
    for j in dict.fromkeys([*range(min(width, _LEADING_COLUMNS)), width - 1]):
        dated = _dated_rows(rows, j, 0)
        if not dated:
            continue
        # A title may hold a date too. The data starts at the first that has numbers beside it, or
        # at the dates with empty cells just above that.
        first = next((i for i in dated if has_number(rows[i], j)), dated[-1])
        while first - 1 in dated and not any(map(is_word, rows[first - 1][j + 1 :])):
            first -= 1
        if _holds_dates(rows, j, first):
            return Start(j, first)
    return None


def _holds_dates(rows: Rows, column: int, first: int) -> bool:
    cells = [row[column] for row in rows[first:]]
    dates = list(filter(is_date, cells))
    numbers = [cell for cell in cells if is_number(cell) and not is_date(cell)]
    if len(dates) < 2 and not has_number(rows[first], column):
        return False
    if _spelt_out(dates) and len(dates) > len(numbers):
        return True
    return not numbers and _numbers_are_dates(rows, column, first, dates)


def _numbers_are_dates(rows: Rows, column: int, first: int, cells: list[str]) -> bool:
    """Whether plain numbers are dates: they are an unnamed index, or they run as dates do."""
    ordered = cells in (sorted(cells), sorted(cells, reverse=True))
    if ordered and column == 0 and len(cells[0]) in (6, 8):
        return True
    if max(filter(None, readings(cells[-1]))).year > _LAST_PLAUSIBLE_YEAR:
        return False
    unnamed = first > 0 and not rows[first - 1][column]
    return (unnamed and column in (0, len(rows[0]) - 1)) or (ordered and _step_as_days(cells))


def _step_as_days(cells: list[str]) -> bool:
    """Whether plain numbers are Unix times, or a spreadsheet's numbers of days."""
    cells = [cell.removesuffix(".0") for cell in cells]
    if len(cells) < 3 or not all(map(str.isdecimal, cells)):
        return False
    seconds = list(filter(None, map(unix_seconds, cells)))
    if len(seconds) == len(cells):
        return len(set(seconds)) > 1 and len({second % 60 for second in seconds}) == 1
    steps = {abs(int(a) - int(b)) for a, b in pairwise(cells)}
    regular = {1, 3} <= steps <= {1, 2, 3, 4, 5} or steps <= {7, 28, 29, 30, 31}
    return len(cells[0]) == 5 and len(cells) >= 10 and regular


def _spelt_out(cells: list[str]) -> bool:
    return not any(map(is_bare, cells)) or all(len(cell) == 8 for cell in cells)


def _undated_start(grid: CellGrid, rows: Rows) -> Start:
    if grid.header:
        return Start(column=None, row=0)
    _refuse_dates_across(grid, rows)
    numeric = [i for i, row in enumerate(rows) if any(map(is_number, row))]
    if not numeric:
        raise InputError(
            f"{grid.place} has no rows of data: it begins {excerpt(next(filter(any, rows), []))}. "
            "It needs a date and numbers in each row, separated by commas, semicolons or tabs. If "
            "it was downloaded, download it again."
        )
    counts = Counter(sum(map(is_word, rows[i])) for i in numeric[-SAMPLE_ROWS:])
    [(usual_words, _)] = counts.most_common(1)
    start = next(i for i in numeric if sum(map(is_word, rows[i])) <= usual_words)
    if _numbers_the_columns(rows[start]) and not any(map(any, rows[:start])):
        start += 1
    return Start(column=None, row=start)


def _numbers_the_columns(row: list[str]) -> bool:
    labels = list(filter(None, row))
    return all(map(str.isdigit, labels)) and len(set(labels)) == len(labels) > 1


def _refuse_dates_across(grid: CellGrid, rows: Rows) -> None:
    for i, row in enumerate(rows):
        if sum(is_date(cell) and not is_bare(cell) for cell in row[:50]) > 2:
            raise InputError(
                f"{grid.where(i)}: the dates run across the top. Transpose the table, so that it "
                "has a row for each date."
            )
