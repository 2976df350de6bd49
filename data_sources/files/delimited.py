"""Text files whose cells are separated by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from mtportfolio.data_sources import limits
from mtportfolio.data_sources.files.cells import CellGrid, Positions, clean, undecodable
from mtportfolio.errors import InputError, as_typed

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_SAMPLE_LINES = 100
_BLOCK_BYTES = 1 << 24
_BLOCK_CHARACTERS = 1 << 20
_MARKUP = re.compile(r"(?i)<(!doctype|html|head|body|\?xml|table|div|script)\b|[{\[]\s*[\"{]")
_SPACE_BEFORE_TIME = re.compile(r"(?<=\d) +(?=\d\d?:\d\d)")


class _Shape(NamedTuple):
    """A delimiter, the usual number of cells that it gives, and how many lines have so many."""

    delimiter: str
    width: int
    lines: int


def read_delimited(path: Path, encoding: str | None) -> CellGrid:
    """The cells of a text file, which may be compressed."""
    with _text(path, encoding) as file:
        sample = list(islice(file, _SAMPLE_LINES))
    _check_text(path, "".join(line[:200] for line in sample).strip("\ufeff \t\n"), encoding)
    delimiter, width, _ = _shape(sample)
    _check_size(path, encoding, sample, width)
    content = pa.BufferOutputStream()
    quotes = 0
    with _text(path, encoding) as file:
        blocks = _blocks(file)
        if delimiter == " ":
            blocks, width = _with_tabs(file, sample, width)
        for block in blocks:
            content.write(block.encode())
            if '"' in block:
                quotes += block.count('"')
    content.write(b"\n")  # Arrow refuses a lone line that has no end.
    table, stored = _parsed(content.getvalue(), delimiter.replace(" ", "\t"), width)
    lines = np.arange(1, len(stored) + 1, dtype=np.int32)
    grid = CellGrid(str(path), table.columns, stored, lines, delimiter, encoding=encoding)
    if quotes % 2:
        last_row = (str(column[int(stored[-1])].as_py()) for column in grid.columns)
        if any(cell.count("\n") > 1 for cell in last_row):
            raise InputError(f"{grid.where(-1)}: a quotation mark is never closed. Remove it.")
    return grid


def as_columns(rows: list[list[str]], padding: str | None) -> list[pa.ChunkedArray]:
    """Rows of text as Arrow's columns, with the short rows padded."""
    columns = zip_longest(*rows, fillvalue=padding)
    return [pa.chunked_array([cells], pa.string()) for cells in columns]


def _text(path: Path, encoding: str | None) -> io.TextIOWrapper:
    """A file's text. A byte that cannot be decoded is marked, and refused if its cell is needed."""
    stream = _only_member(path) if path.suffix.lower() == ".zip" else pa.input_stream(path)
    try:
        return io.TextIOWrapper(stream, encoding or "utf-8", errors="replace")
    except LookupError:
        raise InputError(
            f"{as_typed('--encoding', encoding)} is not known. Give a name such as cp1252, gbk or "
            "utf-16."
        ) from None


def _only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1 or not names[0].lower().endswith(TEXT_SUFFIXES):
            raise InputError(f"{path} does not hold just one CSV file. Unpack it, and give that.")
        member = archive.getinfo(names[0])
        limits.check_bytes(f"{path}, unpacked,", member.file_size, limits.MAX_FILE_BYTES)
        try:
            return archive.open(member)
        except RuntimeError as error:  # A password, or an unusual compression
            raise InputError(f"{path} cannot be opened ({error}). Unpack it first.") from None


def _blocks(file: io.TextIOWrapper) -> Iterator[str]:
    return iter(lambda: file.read(_BLOCK_CHARACTERS), "")


def _check_text(path: Path, start: str, encoding: str | None) -> None:
    if not start:
        raise InputError(f"{path} is empty. Export or download it again.")
    if _MARKUP.match(start):
        raise InputError(
            f"{path} is a web page or a server's reply, not a table: it begins "
            f"{clean(start[:60])!r}. The download probably failed, so download it again as CSV."
        )
    if start.count("\0") > len(start) / 4:
        raise undecodable(str(path), encoding)


def _check_size(path: Path, encoding: str | None, sample: list[str], width: int) -> None:
    rows = len(sample)
    # Counting the lines is far quicker than reading them, but not worth it well below the limit.
    if path.stat().st_size / len(sample[-1]) * width > limits.MAX_VALUES / 2:
        with _text(path, encoding) as file:
            rows = sum(block.count("\n") for block in _blocks(file))
    limits.check_cells(str(path), rows - 1, width)


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = line.strip("\ufeff \t\n")
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _with_tabs(file: io.TextIOWrapper, sample: list[str], width: int) -> tuple[Iterator[str], int]:
    """Lines with a tab for each run of spaces, which Arrow cannot split at, and their width."""
    first = file.readline().removeprefix("# ")  # NumPy writes its header as a comment.
    lines: Iterable[str] = chain([first], file)
    full = [line for line in sample if len(_cells(line, " ")) == width]
    if full and all(_SPACE_BEFORE_TIME.search(line) for line in full):
        # No header is as wide as the rows, so each time of day belongs to the date before it.
        width -= len(_SPACE_BEFORE_TIME.findall(full[0]))
        lines = (_SPACE_BEFORE_TIME.sub("T", line) for line in lines)
    return ("\t".join(_cells(line, " ")) + "\n" for line in lines), width


def _parsed(content: pa.Buffer, delimiter: str, width: int) -> tuple[pa.Table, Positions]:
    """The rows as text, and where each is stored. Arrow hands over those of another width."""
    ragged: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number] = row.text
        return "skip"

    names = [str(j) for j in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    count = len(table) + len(ragged)
    aside = np.zeros(count, dtype=bool)
    aside[np.fromiter(ragged, np.int64) - 1] = True
    stored = np.empty(count, dtype=np.int32)
    stored[~aside] = np.arange(len(table))
    stored[aside] = np.arange(len(table), count)
    if ragged:
        rest = as_columns([_cells(text, delimiter) for text in ragged.values()], None)
        extra = pa.table({str(j): column for j, column in enumerate(rest)})
        table = pa.concat_tables([table, extra], promote_options="default")
    return table, stored


def _shape(sample: list[str]) -> _Shape:
    """The delimiter that gives the most lines the same number of cells."""
    lines = [re.sub(r'"[^"]*"', "0", line) for line in sample if line.strip()]
    commas = _shape_by(",", lines)
    others = [_shape_by(mark, lines) for mark in "\t;|"]
    # Commas may be decimal marks, so the other delimiters come first.
    for shape in others:
        if _is_common(shape.delimiter, lines) and not _is_in_names(shape, commas, lines):
            return shape
    if _spaces_delimit(commas, lines):
        return _shape_by(" ", lines)
    if _is_common(",", lines):
        return commas
    best = max([*others, commas], key=lambda shape: shape.lines)
    return best if best.lines else commas


def _width(line: str, mark: str) -> int:
    return len(line.split()) if mark == " " else line.count(mark) + 1


def _shape_by(mark: str, lines: list[str]) -> _Shape:
    counts = Counter(_width(line, mark) for line in lines)
    del counts[1]
    count, width = max(((count, width) for width, count in counts.items()), default=(0, 1))
    return _Shape(delimiter=mark, width=width, lines=count)


def _is_common(mark: str, lines: list[str]) -> bool:
    return 2 * sum(_width(line, mark) > 1 for line in lines) > len(lines)


def _commas_are_decimal(lines: list[str]) -> bool:
    return not any(re.search(r"\D,|,\D", line) for line in lines)


def _is_in_names(shape: _Shape, commas: _Shape, lines: list[str]) -> bool:
    """Whether a mark is only part of some cells, as in `US|big,US`, and commas delimit."""
    marked = [line for line in lines if shape.delimiter in line]
    regular = all(_width(line, ",") == commas.width for line in marked)
    return commas.lines > shape.lines and regular and not _commas_are_decimal(marked)


def _spaces_delimit(commas: _Shape, lines: list[str]) -> bool:
    if not _is_common(" ", lines):
        return False
    if not any(_is_common(mark, lines) for mark in "\t;|,"):
        return True
    return _commas_are_decimal(lines) and _shape_by(" ", lines).lines > commas.lines
