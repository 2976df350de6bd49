"""Cells and blocks of numbers as an .xlsx file. Text is only ever written as text."""

import io
from collections.abc import Mapping
from functools import cache
from string import ascii_uppercase

import pandas as pd
from xlsxturbo import dfs_to_xlsx
from xlsxturbo.types import CellValueOptions, ColumnFormat, SheetOptions

from mtportfolio.reports.html.saved import Value
from mtportfolio.reports.html.thinning import Floats

_MAX_LETTERS = 32_767  # Excel's limit for one cell
_COMPRESSION = 3  # The default of 6 takes a third longer, for a file that is 3% smaller.
_WIDE = 1e5  # A smaller number fits the narrowest column.
_MIN_WIDTH = 11  # Of a column, in letters
_MARGIN = 2


@cache
def _letters(column: int) -> str:
    """The name of a column, from A for 0."""
    before, last = divmod(column, len(ascii_uppercase))
    return (_letters(before - 1) if before else "") + ascii_uppercase[last]


class Worksheet:
    """A sheet in the making, whose columns widen to fit their cells, up to `max_width` letters."""

    def __init__(self, columns: int, max_width: int, frozen_rows: int = 0) -> None:
        self._widths = [_MIN_WIDTH] * columns
        self._max_width = max_width
        self._frozen_rows = frozen_rows
        self._cells: dict[str, CellValueOptions] = {}
        self._in_pieces: dict[str, list[str]] = {}
        self._numbers = pd.DataFrame()
        self._number_formats: dict[str, ColumnFormat] = {}

    def fill(self, numbers: Floats, sheet_format: str) -> None:
        """Put numbers under the frozen rows, far faster than `write`, which overwrites them."""
        self._numbers = pd.DataFrame(numbers, copy=False).rename(columns=str)
        self._number_formats = {"*": {"num_format": sheet_format}}

    def write(self, row: int, column: int, value: Value, look: ColumnFormat | None = None) -> None:
        """Write one cell. A date before March 1900, which spreadsheets lack, becomes text."""
        content, sheet_format = value
        place = f"{_letters(column)}{row + 1}"
        shown = ""
        if isinstance(content, str):
            content = shown = content[:_MAX_LETTERS]
            # The writer takes text of this form for its own markup, and would not escape it.
            if content.startswith("<r>") and content.endswith("</r>"):
                self._in_pieces[place] = [content[:1], content[1:]]
                return
        elif isinstance(content, int | float):
            if sheet_format:
                look = {"num_format": sheet_format}
            if abs(content) >= _WIDE:
                shown = f"{content:,.2f}"
        if shown and row >= self._frozen_rows:  # Headings wrap instead.
            self._widths[column] = max(self._widths[column], len(shown))
        self._cells[place] = {"value": content, "format": look}

    def for_writer(self, name: str) -> tuple[pd.DataFrame, str, SheetOptions]:
        """The sheet as xlsxturbo takes it."""
        widths = [min(width, self._max_width) + _MARGIN for width in self._widths]
        options: SheetOptions = {
            "header": False,
            "startrow": self._frozen_rows,
            "freeze_panes": (self._frozen_rows, 0),
            "column_widths": dict(enumerate(widths)),
            "column_formats": self._number_formats,
            "cells": self._cells,
            "rich_text": self._in_pieces,
        }
        return self._numbers, name, options


def xlsx(sheets: Mapping[str, Worksheet]) -> bytes:
    """The contents of a file with these sheets, by name."""
    file = io.BytesIO()
    written = [sheet.for_writer(name) for name, sheet in sheets.items()]
    dfs_to_xlsx(written, file, compression_level=_COMPRESSION)
    return file.getvalue()
