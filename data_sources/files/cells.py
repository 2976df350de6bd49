"""The cells of a file or a data frame, before anything is known about their meaning."""

import re
import unicodedata
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mtportfolio.errors import InputError
from mtportfolio.notices import Notice

Positions = NDArray[np.integer[Any]]
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\u200e\u200f\ufeff]")
_PROTECTED = re.compile(r"""=?"(.*)"|'([=+@\d-].*)""")


def clean(cell: object) -> str:
    """A cell as text, without padding, invisible marks or a spreadsheet's protective quotes."""
    text = "" if cell is None or cell != cell else str(cell)
    if not (text.isascii() and text.isprintable()):
        text = " ".join(unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).split())
    text = text.strip()
    if text.startswith(('"', "'", "=")) and (match := _PROTECTED.fullmatch(text)):
        return (match[1] or match[2] or "").strip()
    return text


@dataclass(frozen=True)
class CellGrid:
    """Some rows of a source, held by column.

    Attributes:
        place: The source, as messages name it.
        columns: Arrow arrays of text, or of numbers where the source has types.
        stored: Where each row is in the columns.
        lines: Each row's number in the source.
        delimiter: What separates the cells, for a text file.
        header: The rows of column names, for a source that keeps them apart from its data.
        notices: What was assumed in opening the source.
        encoding: What a text file was decoded from, if not UTF-8.
    """

    place: str
    columns: list[pa.ChunkedArray]
    stored: Positions
    lines: Positions
    delimiter: str = ""
    header: list[list[str]] | None = None
    notices: tuple[Notice, ...] = ()
    encoding: str | None = None

    def __len__(self) -> int:
        return len(self.stored)

    def pick(self, rows: slice | NDArray[Any]) -> "CellGrid":
        """The grid of these rows alone."""
        return replace(self, stored=self.stored[rows], lines=self.lines[rows])

    def column(self, j: int) -> pa.ChunkedArray:
        """A column's cells."""
        if len(self) and (np.diff(self.stored) == 1).all():
            return self.columns[j].slice(self.stored[0], len(self))
        return self.columns[j].take(self.stored)

    def texts(self, j: int) -> tuple[Positions, list[str]]:
        """A column's distinct cells as clean text, after each row's position among them."""
        encoded = pc.dictionary_encode(self.column(j), null_encoding="encode").combine_chunks()
        return encoded.indices.to_numpy(), [clean(cell) for cell in encoded.dictionary.to_pylist()]

    def filled(self, j: int) -> NDArray[np.bool_]:
        """Which cells of a column are not blank."""
        cells = self.column(j)
        if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
            return ~np.asarray(pc.is_null(cells, nan_is_null=True))
        lengths = pc.binary_length(pc.utf8_trim_whitespace(cells.cast(pa.string())))
        return np.asarray(lengths.fill_null(0)) > 0

    def rows(self, first: int = 0, stop: int | None = None) -> list[list[str]]:
        """Some rows as clean text."""
        part = self.pick(slice(first, stop))
        columns = [map(clean, part.column(j).to_pylist()) for j in range(len(self.columns))]
        return [list(row) for row in zip(*columns, strict=True)]

    def check_decoded(self, cells: list[str]) -> None:
        """Refuse cells that are needed and that hold bytes which could not be decoded."""
        if any("\ufffd" in cell for cell in cells):
            raise undecodable(self.place, self.encoding)

    def line(self, row: int) -> str:
        """A row's number, for a message."""
        return f"{'line' if self.delimiter else 'row'} {self.lines[row]}"

    def where(self, row: int) -> str:
        """The source and a row's number, for a message."""
        return f"{self.place}, {self.line(row)}"


def undecodable(place: str, encoding: str | None) -> InputError:
    """The error for a file that is in another encoding."""
    return InputError(
        f"{place} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding, such as "
        "cp1252 (Western Windows), gbk, shift_jis or utf-16, or save it as CSV in UTF-8."
    )


def excerpt(row: list[str]) -> str:
    """The start of a row, quoted for a message."""
    text = ", ".join(filter(None, row[:20]))
    return repr(text if len(text) <= 60 else text[:57] + "...")
