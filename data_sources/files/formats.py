"""CSV files, workbooks, Parquet files and data frames, each opened as a `CellGrid`."""

import csv
import io
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from mtportfolio.data_sources import limits
from mtportfolio.data_sources.files.cells import CellGrid, clean, undecodable
from mtportfolio.errors import InputError, listing, unknown
from mtportfolio.notices import Notice

_WORKBOOKS = (".xlsx", ".xlsm")
_PARQUET = (".parquet", ".pq")
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".pdf", ".pkl", ".feather")
_TEXT = (".csv", ".tsv", ".txt")
SUFFIXES = (*_TEXT, ".gz", ".zip", *_WORKBOOKS, *_PARQUET, *_UNREAD[:3])
_SAMPLE_LINES = 100
_BLOCK_BYTES = 1 << 24


def open_grid(path: Path, sheet: str | None = None, encoding: str | None = None) -> CellGrid:
    """The cells of a file."""
    suffix = path.suffix.lower()
    try:
        if not path.is_file():
            what = "is not a file" if path.exists() else "does not exist"
            raise InputError(f"{path} {what}. Give the path of a CSV, xlsx or Parquet file.")
        if suffix in _UNREAD:
            raise InputError(f"{path}: {suffix} files are not read. Save it as CSV or xlsx.")
        limits.check_bytes(str(path), path.stat().st_size, limits.MAX_FILE_BYTES)
        if suffix in _WORKBOOKS:
            return _workbook(path, sheet)
        return _parquet(path) if suffix in _PARQUET else _delimited(path, encoding)
    except UnicodeError:
        raise undecodable(str(path), encoding) from None
    except (
        pa.ArrowException,
        csv.Error,
        OSError,
        EOFError,
        zlib.error,
        zipfile.BadZipFile,
    ) as error:
        cause = clean(error)[:200]
        raise InputError(f"{path} cannot be read: {cause}. Check it, or save it again.") from None


def _text(path: Path, encoding: str | None) -> io.TextIOWrapper:
    """A file's text. A byte that cannot be decoded is marked, and refused if its cell is needed."""
    stream = _only_member(path) if path.suffix.lower() == ".zip" else pa.input_stream(path)
    try:
        return io.TextIOWrapper(stream, encoding or "utf-8", errors="replace")
    except LookupError:
        raise InputError(
            f"--encoding {encoding} is not known. Give a name such as cp1252, gbk or utf-16."
        ) from None


def _only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1 or not names[0].lower().endswith(_TEXT):
            raise InputError(f"{path} does not hold just one CSV file. Unpack it, and give that.")
        member = archive.getinfo(names[0])
        limits.check_bytes(f"{path}, unpacked,", member.file_size, limits.MAX_FILE_BYTES)
        try:
            return archive.open(member)
        except RuntimeError as error:  # A password, or an unusual compression
            raise InputError(f"{path} cannot be opened ({error}). Unpack it first.") from None


def _delimited(path: Path, encoding: str | None) -> CellGrid:
    with _text(path, encoding) as file:
        sample = list(islice(file, _SAMPLE_LINES))
    _check_text(path, "".join(line[:200] for line in sample).strip("\ufeff \t\n"), encoding)
    delimiter, width = _shape(sample)
    rows = len(sample)
    # Counting the lines is far quicker than reading them, but not worth it well below the limit.
    if path.stat().st_size / len(sample[-1]) * width > limits.MAX_VALUES / 2:
        with _text(path, encoding) as file:
            rows = sum(block.count("\n") for block in iter(lambda: file.read(1 << 20), ""))
    limits.check_cells(str(path), rows - 1, width)

    # Arrow reads the rows that have the usual number of cells, and hands over the rest.
    ragged: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number] = row.text
        return "skip"

    names = [str(j) for j in range(width)]
    content, quotes = pa.BufferOutputStream(), 0
    with _text(path, encoding) as file:
        blocks: Iterable[str] = iter(lambda: file.read(1 << 20), "")
        if delimiter == " ":  # Arrow does not take a run of spaces for one.
            lines = chain([file.readline().removeprefix("# ")], file)  # NumPy's header
            blocks = ("\t".join(_cells(line, " ")) + "\n" for line in lines)
        for block in blocks:
            content.write(block.encode())
            quotes += block.count('"') if '"' in block else 0
    separator = delimiter.replace(" ", "\t")
    content.write(b"\n")  # Arrow refuses a lone line that has no end.
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content.getvalue()),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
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
        rest = _columns([_cells(text, separator) for text in ragged.values()], None)
        extra = pa.table({str(j): column for j, column in enumerate(rest)})
        table = pa.concat_tables([table, extra], promote_options="default")
    numbers = np.arange(1, count + 1, dtype=np.int32)
    grid = CellGrid(str(path), table.columns, stored, numbers, delimiter, encoding=encoding)
    if quotes % 2 and any(
        str(column[int(stored[-1])].as_py()).count("\n") > 1 for column in grid.columns
    ):
        raise InputError(f"{grid.where(-1)}: a quotation mark is never closed. Remove it.")
    return grid


def _check_text(path: Path, start: str, encoding: str | None) -> None:
    if not start:
        raise InputError(f"{path} is empty. Export or download it again.")
    if re.match(r"<(!doctype|html|head|body|\?xml|table|div|script)\b|[{\[]\s*[\"{]", start, re.I):
        raise InputError(
            f"{path} is a web page or a server's reply, not a table: it begins "
            f"{clean(start[:60])!r}. The download probably failed, so download it again as CSV."
        )
    if start.count("\0") > len(start) / 4:
        raise undecodable(str(path), encoding)


def _cells(line: str, delimiter: str) -> list[str]:
    line = line.strip("\ufeff \t\n") if delimiter == " " else line
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _shape(sample: list[str]) -> tuple[str, int]:
    """The delimiter that gives the most lines the same number of cells, and that number."""
    lines = [line for line in sample if line.strip()]
    bare = [re.sub(r'"[^"]*"', "0", line) for line in lines]
    widths = {mark: np.array([line.count(mark) + 1 for line in bare]) for mark in "\t;|,"}
    widths[" "] = np.array([len(line.split()) for line in bare])
    shapes = {}
    for mark, each in widths.items():
        counts = Counter(each[each > 1].tolist())
        shapes[mark] = max(((count, width) for width, count in counts.items()), default=(0, 1))
    common = [mark for mark in widths if 2 * (widths[mark] > 1).sum() > len(lines)]
    decimals = np.array([not re.search(r"\D,|,\D", line) for line in bare])
    # Commas may be decimal marks, so other delimiters come first, unless they are only in names.
    count, width = shapes[","]
    for mark in (mark for mark in common if mark != ","):
        has = widths[mark] > 1
        in_names = count > shapes[mark][0] and (widths[","][has] == width).all()
        if mark == " ":
            if common == [" "] or (decimals.all() and shapes[" "][0] > count):
                return " ", shapes[" "][1]
        elif not in_names or decimals[has].all():
            return mark, shapes[mark][1]
    best = "," if "," in common else max("\t;|,", key=lambda mark: shapes[mark][0])
    return (best, shapes[best][1]) if shapes[best][0] else (",", 1)


def _columns(rows: list[list[str]], padding: str | None) -> list[pa.ChunkedArray]:
    return [
        pa.chunked_array([cells], pa.string()) for cells in zip_longest(*rows, fillvalue=padding)
    ]


def _workbook(path: Path, sheet: str | None) -> CellGrid:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(part.file_size for part in archive.infolist())
        limits.check_bytes(f"{path}, unpacked,", size, limits.MAX_WORKBOOK_BYTES)
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            pages = {page.title: page for page in book.worksheets}
            if sheet is not None and sheet not in pages:
                raise unknown("sheet", sheet, pages, f"in {path}")
            shown = [name for name, page in pages.items() if page.sheet_state == "visible"]
            for name in [sheet] if sheet else shown:
                pages[name].reset_dimensions()
                rows = [[_cell_text(cell) for cell in row] for row in pages[name].iter_rows()]
                if sum(sum(map(bool, row)) > 1 for row in rows) > 1:
                    break
    except (InputError, OSError):
        raise
    except Exception as error:  # openpyxl lets through whatever its XML and zip readers raise
        raise InputError(f"{path} is not a sound workbook ({error}). Save it again.") from None
    if not shown or not any(map(any, rows)):
        raise InputError(f"{path} is empty. Export it again, or name a sheet with --sheet.")
    notices = []
    if sheet is None and len(pages) > 1:
        text = f"{path}: read the sheet {name!r} of {listing(pages)}. --sheet picks another."
        notices = [Notice("sheet-used", "info", text)]
    stored = np.arange(len(rows))
    return CellGrid(str(path), _columns(rows, ""), stored, stored + 1, notices=tuple(notices))


def _cell_text(cell: Any) -> str:
    """A workbook's cell as text. An exponent marks a true number, whatever the decimal mark."""
    value = cell.value
    if value is None or isinstance(value, bool):
        return "" if value is None else str(value).upper()
    if not isinstance(value, int | float):
        return str(value)
    style = cell.number_format or ""
    if re.search(r"[0#] ?%", style):
        return np.format_float_scientific(100.0 * value) + "%"
    if value == int(value):
        return str(int(value)).zfill(len(style) if set(style) == {"0"} else 0)
    return np.format_float_scientific(value)


def _parquet(path: Path) -> CellGrid:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        limits.check_cells(str(path), file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas(date_as_object=False, split_blocks=True)
    return frame_grid(frame, str(path))


def frame_grid(frame: pd.DataFrame, place: str) -> CellGrid:
    """The cells of a data frame, with its index first unless that only numbers the rows."""
    limits.check_cells(place, *frame.shape)
    levels = [frame.index.get_level_values(k) for k in range(frame.index.nlevels)]
    if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None:
        levels = []
    header = [
        [""] * len(levels) + [clean(label) for label in frame.columns.get_level_values(k)]
        for k in range(frame.columns.nlevels)
    ]
    header[-1][: len(levels)] = [clean(level.name) for level in levels]
    columns = [_arrow(cells) for cells in (*levels, *(cells for _, cells in frame.items()))]
    stored = np.arange(len(frame), dtype=np.int32)
    return CellGrid(place, columns, stored, stored + 1, header=header)


def _arrow(cells: pd.Series | pd.Index) -> pa.ChunkedArray:
    if cells.dtype.kind in "iuf":
        return pa.chunked_array([pa.array(cells.array, from_pandas=True)])
    codes, distinct = pd.factorize(cells.astype(str) if cells.dtype == object else cells)
    if isinstance(distinct, pd.PeriodIndex):
        distinct = distinct.to_timestamp(how="end").normalize()
    texts = pa.array([*distinct.astype(str).tolist(), ""], pa.string())
    codes = np.where(codes < 0, len(distinct), codes).astype(np.int32)
    return pa.chunked_array([pa.DictionaryArray.from_arrays(codes, texts)])
