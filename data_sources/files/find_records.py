"""Finding the header and the rows of records in a grid, among titles, totals and footers."""

import re
from collections.abc import Callable, Collection, Mapping
from itertools import product

import numpy as np

from mtportfolio.data_sources.files.cells import CellGrid, excerpt
from mtportfolio.data_sources.files.column_names import CURRENCY_CODES, key, role
from mtportfolio.data_sources.files.header import UNIT
from mtportfolio.data_sources.files.numerals import is_number, is_word
from mtportfolio.data_sources.files.records import Records
from mtportfolio.errors import InputError
from mtportfolio.notices import Notice

_TOTAL = re.compile(
    r"(grand|account|portfolio|sub)?totals?(value|general)?|summe?|gesamt(summe|wert)?|totale|totaal|合计|合計|итого"
)
_PARTS = re.compile(rf"(?i)[/()\[\]]|[ _](?:[ie]n[ _])?(?:bps?|%|pct|percent|{CURRENCY_CODES})$")


def read_records(
    grid: CellGrid,
    wanted: Mapping[str, str],
    example: str,
    loose: tuple[str, ...] = (),
    enough: Callable[[Mapping[str, int]], bool] | None = None,
    names: Collection[str] = (),
    deduce: Callable[[Records], dict[str, int]] | None = None,
) -> Records:
    """The records in a grid.

    Args:
        grid: The cells.
        wanted: Each column's possible names, best first. The first column names the rows.
        example: A header, for messages.
        loose: The columns that can have any name, if theirs is the only one that is not known.
        enough: Whether a header with these columns will do. By default it needs the first two.
        names: The market's assets. They show which column names the rows, whatever it is called.
        deduce: Given the rows of those assets, finds columns by their numbers, which outrank names.
            The caller then gets the rows of totals too, as evidence of what they add up.
    """
    above = grid.header or []
    rows, notices = above + grid.rows(), list(grid.notices)
    label, needed, *_ = wanted
    enough = enough or (lambda found: label in found and needed in found)
    ranks = {column: [key(name) for name in spelt.split()] for column, spelt in wanted.items()}
    at, columns = _header(rows, len(above), ranks, loose, enough)
    taken = [j for column, j in columns.items() if column != label]
    order = [columns.get(label, 0), *(j for j in range(len(grid.columns)) if j not in taken)]
    own = {j: [i for i, r in enumerate(rows) if i > at and _is_known(r[j], names)] for j in order}
    if own[best := max(own, key=lambda j: len(own[j]))]:
        if not columns:
            at = _header_above(rows, own[best][0], best)
            if at < 0 and len(grid.columns) == 2 and needed in loose:
                above, rows, at = [["", ""]], [["", ""], *rows], 0
            columns = _by_words(rows[at], ranks, best, loose) if at >= 0 else {}
        columns[label] = best
        if deduce and at >= 0:
            known = grid.pick(np.array(own[best]) - len(above))
            columns |= deduce(Records(known, rows[at], known.rows(), columns))
    if not enough(columns):
        first = rows[at] if at >= 0 else next(filter(any, rows), [])
        grid.check_decoded(first)
        raise InputError(
            f"{grid.place}: no column of {excerpt(first)} is known to hold the {needed}. If one "
            f"does, call it {needed}. Otherwise add that column."
            if at >= 0
            else f"{grid.place} needs a header with the columns {example}, but it begins "
            f"{excerpt(first)}. Add the header or rename the columns."
        )
    header, kept = rows[at], list(range(len(above), len(rows)))
    if names and header[columns[needed]] and columns[needed] != _named(header, ranks).get(needed):
        text = f"{grid.place}: the column {header[columns[needed]]} was read as the {needed}."
        notices.append(Notice("column-used", "caution", text))
    if not above:
        kept = _table_rows(grid, rows, at, columns, ranks, names, notices, bool(deduce))
    if not kept:
        raise InputError(f"{grid.place} has no rows under its header. Add some: {example}.")
    body = grid.pick(np.array(kept) - len(above))
    records = Records(body, header, [rows[i] for i in kept], columns, tuple(notices))
    _refuse_namesakes(records, [name for name in columns if name not in (label, *loose)])
    last = max(*columns.values(), *(j for j, cell in enumerate(header) if cell))
    for i, row in enumerate(records.rows):
        grid.check_decoded([row[j] for j in columns.values()])
        if any(row[last + 1 :]):
            raise InputError(
                f"{body.where(i)}: {excerpt(row)} has more cells than the header. Put quotes "
                "round a cell that contains the delimiter."
            )
    return records


def _refuse_namesakes(records: Records, wanted: list[str]) -> None:
    """Refuse a choice between columns such as `Quantity (start)` and `Quantity (end)`."""
    for name, j in product((name for name in wanted if name != "value"), records.unused()):
        heading, cells = records.heading(name), [row[j] for row in records.rows]
        alike = key(records.header[j]) == key(heading) and "%" not in records.header[j]
        if alike and any(cells) and cells != records.cells(name):
            raise InputError(
                f"{records.grid.place}: either {heading} or {records.header[j]} could hold the "
                f"{name}. Delete the one that does not."
            )


def _header(
    rows: list[list[str]],
    given: int,
    ranks: Mapping[str, list[str]],
    loose: tuple[str, ...],
    enough: Callable[[Mapping[str, int]], bool],
) -> tuple[int, dict[str, int]]:
    """The first row with enough known names and its columns, or -1. `given` rows are headers."""
    for at, header in enumerate(rows[: given or 100]):
        columns = _named(header, ranks)
        rest = set(range(len(header))) - set(columns.values())
        if columns and len(rest) == 1 and (given or _heads(rows[at + 1 :], ranks)):
            columns |= {column: min(rest) for column in loose if column not in columns}
        if enough(columns):
            return at, columns
    return -1, {}


def _is_known(cell: str, names: Collection[str]) -> bool:
    """Whether a cell names an asset. A short number is more likely a count."""
    return cell in names and (len(cell) > 3 or not cell.isdigit())


def _header_above(rows: list[list[str]], first: int, column: int) -> int:
    """The top row of words that is as full as row `first` and heads this column, or -1."""
    width = sum(map(bool, rows[first]))
    fits = (
        i
        for i, row in enumerate(rows[:first])
        if row[column] and sum(map(bool, row)) >= width and not any(map(is_number, row))
    )
    return next(fits, -1)


def _named(header: list[str], ranks: Mapping[str, list[str]]) -> dict[str, int]:
    """The columns that have a known name, whole or as one part of `Ticker/ISIN` or `fee_bps`."""
    keys = [(j, key(cell)) for j, cell in enumerate(header)]
    keys += [(j, key(part)) for j, cell in enumerate(header) for part in _PARTS.split(cell)]
    columns: dict[str, int] = {}
    for column, names in ranks.items():
        found = (j for name in names for j, part in keys if name == part)
        if (best := next((j for j in found if j not in columns.values()), None)) is not None:
            columns[column] = best
    return columns


def _by_words(
    header: list[str], ranks: Mapping[str, list[str]], label: int, loose: tuple[str, ...]
) -> dict[str, int]:
    """The columns beside the `label` that have a known name, or alone have one among their words.

    `Qty Held` holds shares, and `Position Value` does not: its other word has a meaning of its own.
    """
    header = ["" if j == label else cell for j, cell in enumerate(header)]
    columns, (_, needed, *_) = _named(header, dict(list(ranks.items())[1:])), ranks
    found = [1 - label] if len(header) == 2 and needed in loose else []
    for j, cell in enumerate(header if not found else ()):
        words = {key(word) for word in re.split(r"[\W_]+", cell)}
        others = words - set(ranks[needed])
        if others != words and all(role(w) in (None, "asset") for w in others - {"code", "id"}):
            found.append(j)
    return {needed: found[0]} | columns if len(found) == 1 else columns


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


def _table_rows(
    grid: CellGrid,
    rows: list[list[str]],
    at: int,
    columns: dict[str, int],
    ranks: Mapping[str, list[str]],
    names: Collection[str],
    notices: list[Notice],
    with_totals: bool,
) -> list[int]:
    """The rows under the header on row `at`, up to any other table, without footers."""
    label, needed = (columns.get(column, 0) for column in list(ranks)[:2])
    kept, left_out = list[int](), list[int]()
    for i in range(at + 1, len(rows)):
        row = rows[i]
        if _is_aside(row, rows[at], columns):
            continue
        if kept and row[label] not in names and not any(map(is_number, row)):
            # Another header has words where the table has numbers, or has known names.
            apart, named = sum(map(bool, rows[i - 1])) < 2, len(_named(row, ranks)) > 1
            unlike = bool(names) and is_number(rows[kept[0]][needed]) and is_word(row[needed])
            if apart + named + unlike > 1:
                text = f"{grid.where(i)}: only the first table was read, up to {excerpt(row)}."
                notices.append(Notice("first-table", "caution", text))
                if apart and kept[-1] == i - 1 and rows[i - 1][label] not in names:  # Its title
                    kept.pop()
                break
        total = not with_totals and row[label] not in names and is_total(row, label)
        (left_out if total else kept).append(i)
    while kept and _is_footer(rows[kept[-1]], rows[kept[-1] - 1], names):
        left_out.append(kept.pop())
    if left_out:
        text = (
            f"{grid.place}: totals and notes were left out, such as {excerpt(rows[left_out[0]])}."
        )
        notices.append(Notice("rows-left-out", "info", text))
    return kept


def is_total(row: list[str], label: int) -> bool:
    """Whether a row's only word is a known one for a total."""
    words = [cell for cell in row if is_word(cell)]
    named = len(words) == 1 and words[0] in (row[0], row[label]) and words[0] != "SUM"
    return named and _TOTAL.fullmatch(key(words[0])) is not None  # SUM is a ticker.


def _is_footer(row: list[str], previous: list[str], names: Collection[str]) -> bool:
    """Whether a last row is a sentence set apart from the table."""
    cells = [cell for cell in row if cell]
    lone = len(cells) == 1 and cells[0] not in names
    return lone and cells[0].count(" ") >= (3 if any(previous) else 1)
