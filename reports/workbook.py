"""The tables of a page as one Excel workbook, with a sheet for each."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from xlsxturbo.types import ColumnFormat

from mtportfolio.reports.html.blocks import Choices, Section, Sheet, Table, Text, blocks_in
from mtportfolio.reports.html.saved import Value, saved_rows, saved_titles
from mtportfolio.reports.html.thinning import Floats
from mtportfolio.reports.xlsx import Worksheet, xlsx

# Excel's limits. A table that is past one goes on over further sheets.
_MAX_ROWS = 1_048_575  # Under the headings
_MAX_COLUMNS = 16_384
_MAX_CELLS = 50_000_000  # More could pass the 4 GB that a sheet may take in the file's zip format.
_MAX_NAME = 31
_NOT_IN_NAME = re.compile(r"[\[\]:*?/\\'_-]")
_MAX_WIDTH = 50  # Of a column, in letters
_HEADING: ColumnFormat = {"bold": True, "wrap_text": True, "border_bottom": True}
# A saver's workbook opens on these.
_OF_MONEY = ("Balance", "Contributions", "Money by year", "Money by asset")
_UNITS = (
    "Numbers are at full precision. Percentages and points are fractions: 0.05 is 5% or 5 points."
)
_SEVERAL_SHEETS = (
    "Sheets named “1 of 2” and so on share one table, and nothing is left out. A new sheet starts "
    "for a market with other assets, and where Excel has room for no more rows or columns."
)

_Heading = tuple[str, int]  # A title, and how many earlier columns of its table have the same


@dataclass
class _Stack:
    """Tables under one row of headings. Each row starts with the choices that lead to its table.

    Attributes:
        keys: How many columns name a row. They are repeated on each sheet of a wide table.
        numbers: The figures of each `Sheet`, which are too many to go in `rows`.
    """

    note: str
    keys: int
    places: dict[_Heading, int] = field(default_factory=dict)
    rows: list[dict[int, Value]] = field(default_factory=list)
    numbers: list[Floats] = field(default_factory=list)
    number_format: str = ""

    def _places_of(self, titles: Sequence[str]) -> list[int]:
        seen: Counter[str] = Counter()
        places = []
        for title in titles:
            places.append(self.places.setdefault((title, seen[title]), len(self.places)))
            seen[title] += 1
        return places

    def add(self, titles: list[str], rows: list[list[Value]], choices: Choices) -> None:
        """Add a table's rows, which may end before its titles do."""
        places = self._places_of([*choices, *titles])
        chosen = [Value(option) for option in choices.values()]
        for values in rows:
            self.rows.append(dict(zip(places, chosen + values, strict=False)))

    def _worksheet(self, rows: slice, columns: list[int]) -> Worksheet:
        sheet = Worksheet(len(columns), _MAX_WIDTH, frozen_rows=1)
        titles = [title for title, _ in self.places]
        for at, column in enumerate(columns):
            sheet.write(0, at, Value(titles[column]), _HEADING)
        places = {column: at for at, column in enumerate(columns)}
        for row, values in enumerate(self.rows[rows], 1):
            for column, value in values.items():
                if column in places:
                    sheet.write(row, places[column], value)
        if self.numbers:
            sheet.fill(np.vstack(self.numbers)[rows, columns], self.number_format)
        return sheet

    def worksheets(self) -> Iterator[Worksheet]:
        """One sheet, or as many as Excel's limits call for."""
        keys = list(range(self.keys))
        others = range(self.keys, len(self.places))
        width = _MAX_COLUMNS - self.keys
        for left in range(0, len(others) or 1, width):
            columns = [*keys, *others[left : left + width]]
            height = min(_MAX_ROWS, _MAX_CELLS // len(columns))
            for top in range(0, len(self.rows) or 1, height):
                yield self._worksheet(slice(top, top + height), columns)


_Stacks = dict[tuple[str, ...], _Stack]  # Those of one name, by the headings of their `numbers`


def _add(stacks: _Stacks, block: Table | Sheet, choices: Choices) -> None:
    empty = _Stack(block.note, keys=len(choices) + 1)
    if isinstance(block, Table):
        stacks.setdefault((), empty).add(saved_titles(block), saved_rows(block), choices)
        return
    frame = block.frame()
    titles = [frame.index.name, *frame.columns]
    stack = stacks.setdefault(tuple(titles), empty)
    stack.add(titles, [[Value(label)] for label in frame.index.tolist()], choices)
    room_for_keys = np.full((len(frame), stack.keys), np.nan)
    stack.numbers.append(np.hstack([room_for_keys, frame.to_numpy()]))
    stack.number_format = block.sheet_format


def _tables(sections: Sequence[Section]) -> dict[str, list[_Stack]]:
    """What goes under each name, in the order of the sheets."""
    named: dict[str, _Stacks] = {}
    for block, choices in blocks_in(sections):
        if isinstance(block, Table | Sheet):
            name = _NOT_IN_NAME.sub(" ", block.name).capitalize()[:_MAX_NAME]
            _add(named.setdefault(name, {}), block, choices)
    if _OF_MONEY[0] in named:
        named = {name: named[name] for name in _OF_MONEY if name in named} | named
    return {name: list(stacks.values()) for name, stacks in named.items()}


def _worksheets(name: str, stacks: Sequence[_Stack]) -> dict[str, Worksheet]:
    parts = [sheet for stack in stacks for sheet in stack.worksheets()]
    sheets = {}
    for number, sheet in enumerate(parts, 1):
        ending = f" {number} of {len(parts)}" if len(parts) > 1 else ""
        sheets[name[: _MAX_NAME - len(ending)] + ending] = sheet
    return sheets


def _remarks(
    title: str,
    facts: Sequence[str],
    sections: Sequence[Section],
    tables: dict[str, list[_Stack]],
) -> Iterator[tuple[str, str]]:
    """The page's terms, warnings and notes, which must stay with its figures."""
    yield "Run", title
    for fact in facts:
        yield "Terms", fact
    warnings = []
    for block, _ in blocks_in(sections):
        if isinstance(block, Text) and block.tone == "warning":
            warnings += block.text.splitlines()
    for warning in dict.fromkeys(warnings):
        yield "Warning", warning
    yield "Units", _UNITS
    for name, stacks in tables.items():
        if stacks[0].note:
            yield name, stacks[0].note


def _about(remarks: Sequence[tuple[str, str]]) -> Worksheet:
    sheet = Worksheet(columns=2, max_width=2 * _MAX_WIDTH)
    for row, (subject, text) in enumerate(remarks):
        sheet.write(row, 0, Value(subject), {"bold": True, "align_vertical": "top"})
        sheet.write(row, 1, Value(text), {"wrap_text": True})
    return sheet


def workbook(title: str, facts: Sequence[str], sections: Sequence[Section]) -> bytes:
    """The contents of an .xlsx file with every table of a page, in all of its views."""
    tables = _tables(sections)
    sheets: dict[str, Worksheet] = {}
    for name, stacks in tables.items():
        sheets |= _worksheets(name, stacks)
    remarks = list(_remarks(title, facts, sections, tables))
    if len(sheets) > len(tables):
        remarks.append(("Sheets", _SEVERAL_SHEETS))
    return xlsx(sheets | {"About": _about(remarks)})
