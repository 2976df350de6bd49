"""Where the data starts among a grid's first rows, and which column holds its dates."""

from collections import Counter
from datetime import date
from itertools import pairwise

from mtportfolio.data_sources.files.cells import CellGrid, excerpt
from mtportfolio.data_sources.files.column_names import role, with_role
from mtportfolio.data_sources.files.dates import is_bare, is_date, readings, unix_seconds
from mtportfolio.data_sources.files.numerals import is_number, is_word
from mtportfolio.errors import InputError

SAMPLE_ROWS = 30


def dated_start(rows: list[list[str]]) -> tuple[int, int] | None:
    """The column of dates and the first row of data."""
    for i, row in enumerate(rows):
        if sum(map(bool, row)) > 1 and is_date(row[0]) and not is_bare(row[0]):
            break
        for j in with_role(dict(enumerate(row)), "date", "period"):
            below = [k for k in range(i + 1, len(rows)) if rows[k][j]]
            dates = [k for k in below if is_date(rows[k][j])]
            if len(dates) > len(below) / 2 and (
                role(row[j]) == "date" or _spelt_out([rows[k][j] for k in dates])
            ):
                return j, _first_row(rows, j, i + 1, dates[0])
    return _unnamed_start(rows)


def _unnamed_start(rows: list[list[str]]) -> tuple[int, int] | None:
    """The same, for dates that must be known by their looks. Plain numbers need more evidence."""
    width = len(rows[0])
    for j in dict.fromkeys([*range(min(width, 8)), width - 1]):
        dates = [i for i, row in enumerate(rows) if is_date(row[j])]
        if not dates:
            continue
        first = next((i for i in dates if has_number(rows[i], j)), dates[-1])
        while first - 1 in dates and not any(map(is_word, rows[first - 1][j + 1 :])):
            first -= 1
        dates = dates[dates.index(first) :]
        cells = [rows[i][j] for i in dates]
        past = max(filter(None, readings(cells[-1]))).year <= date.today().year + 1
        unnamed = past and first > 0 and not rows[first - 1][j] and j in (0, width - 1)
        ordered = cells in (sorted(cells), sorted(cells)[::-1]) and (
            (j == 0 and len(cells[0]) in (6, 8)) or (past and _ticks(cells))
        )
        filled = sum(is_number(row[j]) or is_date(row[j]) for row in rows[first:])
        if len(dates) < 2 and not has_number(rows[first], j):
            continue
        if (_spelt_out(cells) and len(dates) > filled / 2) or (
            (unnamed or ordered) and len(dates) >= filled
        ):
            return j, first
    return None


def _ticks(cells: list[str]) -> bool:
    """Whether plain numbers step as days do: as Unix times or a spreadsheet's serial numbers."""
    cells = [cell.removesuffix(".0") for cell in cells]
    if len(cells) < 3 or not all(map(str.isdecimal, cells)):
        return False
    seconds = [unix_seconds(cell) or 0 for cell in cells]
    if all(seconds):
        return len(set(seconds)) > 1 and len({second % 60 for second in seconds}) == 1
    steps = {abs(int(a) - int(b)) for a, b in pairwise(cells)}
    weekdays = {1, 3} <= steps <= {1, 2, 3, 4, 5}
    return len(cells[0]) == 5 and len(cells) >= 10 and (weekdays or steps <= {7, 28, 29, 30, 31})


def _spelt_out(cells: list[str]) -> bool:
    return not any(map(is_bare, cells)) or all(len(cell) == 8 for cell in cells)


def has_number(row: list[str], but: int) -> bool:
    """Whether a row has a number outside one column."""
    return any(is_number(cell) for j, cell in enumerate(row) if j != but)


def _first_row(rows: list[list[str]], column: int, first: int, dated: int) -> int:
    """The first dated row, or the row just above it if that holds data under a faulty date."""
    above = dated - 1
    faulty = (
        above >= first and role(rows[above][column]) is None and has_number(rows[above], column)
    )
    return above if faulty else dated


def undated_start(grid: CellGrid, rows: list[list[str]]) -> int:
    """The first row of data in a table without dates."""
    for i, row in enumerate(rows):
        if sum(is_date(cell) and not is_bare(cell) for cell in row[:50]) > 2:
            raise InputError(
                f"{grid.where(i)}: the dates run across the top. Transpose the table, so that it "
                "has a row for each date."
            )
    numeric = [i for i, row in enumerate(rows) if any(map(is_number, row))]
    if not numeric:
        first = next((row for row in rows if any(row)), [])
        raise InputError(
            f"{grid.place} has no rows of data: it begins {excerpt(first)}. It needs a date and "
            "numbers in each row, separated by commas, semicolons or tabs. If it was downloaded, "
            "download it again."
        )
    words = Counter(sum(map(is_word, rows[i])) for i in numeric[-SAMPLE_ROWS:]).most_common(1)
    start = next(i for i in numeric if sum(map(is_word, rows[i])) <= words[0][0])
    labels = [cell for cell in rows[start] if cell]
    numbered = all(map(str.isdigit, labels)) and len(set(labels)) == len(labels) > 1
    return start + (numbered and not any(map(any, rows[:start])))
