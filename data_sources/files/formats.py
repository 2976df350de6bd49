"""CSV files, workbooks, Parquet files and data frames, each opened as a `CellGrid`."""

import csv
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from mtportfolio.data_sources import limits
from mtportfolio.data_sources.files.cells import CellGrid, clean, undecodable
from mtportfolio.data_sources.files.delimited import TEXT_SUFFIXES, as_columns, read_delimited
from mtportfolio.data_sources.files.hints import Hints
from mtportfolio.errors import InputError, as_typed, listing, unknown
from mtportfolio.notices import notify

_WORKBOOKS = (".xlsx", ".xlsm")
_PARQUET = (".parquet", ".pq")
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods")  # In a folder they are refused, and not skipped.
_UNREAD = (*_OTHER_WORKBOOKS, ".numbers", ".json", ".pdf", ".pkl", ".feather")
_SUFFIXES = (*TEXT_SUFFIXES, ".gz", ".zip", *_WORKBOOKS, *_PARQUET, *_OTHER_WORKBOOKS)
_NOT_PRICES = re.compile(
    r"(?i)readme|license|notice|groups|tasks|sectors|graph|holdings|volumes?|membership|currencies"
)
_DAMAGED = (pa.ArrowException, csv.Error, OSError, EOFError, zlib.error, zipfile.BadZipFile)
_USUAL_YEARS = range(1800, 2200)  # Other dates are left to the parser, which may refuse them.


@contextmanager
def naming(what: str) -> Iterator[None]:
    """Let errors say which option's table they are about."""
    try:
        yield
    except InputError as error:
        if error.args[0].startswith(what):
            raise
        raise InputError(f"{what}: {error.args[0]}") from None


def stem_of(path: Path) -> str:
    """A file's name without its extensions."""
    if path.suffix.lower() == ".gz":
        path = path.with_suffix("")
    return clean(path.stem)


def folder_files(folder: Path) -> tuple[list[Path], list[str]]:
    """A folder's files of data in the order of their names, and the names of the rest."""
    try:
        entries = sorted(p for p in folder.iterdir() if not p.name.startswith((".", "~$")))
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}. Check it.") from None
    tables = [path for path in entries if path.suffix.lower() in _SUFFIXES]
    paths = [path for path in tables if not _NOT_PRICES.fullmatch(path.stem)]
    if not paths:
        raise InputError(f"{folder} has no CSV, xlsx or Parquet file. Give the folder that has.")
    limits.check_size(str(folder), 1, len(paths))
    return paths, sorted(path.name for path in set(entries) - set(paths))


def open_table(
    table: Path | pd.DataFrame, hints: Hints, what: str, encoding: str | None
) -> CellGrid:
    """The cells of a file, or of a DataFrame that messages call `what`, with the user's hints."""
    if isinstance(table, pd.DataFrame):
        return replace(frame_grid(table, what), hints=hints, from_python=True)
    return replace(open_grid(table, hints.get("sheet"), encoding), hints=hints)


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
        if suffix in _PARQUET:
            return _parquet(path)
        return read_delimited(path, encoding)
    except UnicodeError:
        raise undecodable(str(path), encoding) from None
    except _DAMAGED as error:
        cause = clean(error)[:200]
        raise InputError(f"{path} cannot be read: {cause}. Check it, or save it again.") from None


def _workbook(path: Path, sheet: str | None) -> CellGrid:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(part.file_size for part in archive.infolist())
        limits.check_bytes(f"{path}, unpacked,", size, limits.MAX_WORKBOOK_BYTES)
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            rows = _sheet_rows(path, {page.title: page for page in book.worksheets}, sheet)
    except (InputError, OSError):
        raise
    except Exception as error:  # openpyxl lets through whatever its XML and zip readers raise
        raise InputError(f"{path} is not a sound workbook ({error}). Save it again.") from None
    if not any(map(any, rows)):
        raise InputError(
            f"{path} is empty. Export it again, or name a sheet with {as_typed('--sheet')}."
        )
    stored = np.arange(len(rows))
    return CellGrid(str(path), as_columns(rows, ""), stored, stored + 1)


def _sheet_rows(path: Path, pages: dict[str, Any], sheet: str | None) -> list[list[str]]:
    """The rows of the sheet that is named, or else of the first visible one that has a table."""
    if not pages:
        raise InputError(
            f"{path} has no sheet that can be read, as when it is saved as Strict Open XML. Save "
            "it as an ordinary Excel Workbook (.xlsx), or as CSV."
        )
    if sheet is not None:
        if sheet not in pages:
            raise unknown("sheet", sheet, pages, f"in {path}")
        return _page_rows(pages[sheet])
    rows: list[list[str]] = []
    for name, page in pages.items():
        if page.sheet_state != "visible":
            continue
        rows = _page_rows(page)
        if sum(sum(map(bool, row)) > 1 for row in rows) > 1:
            if len(pages) > 1:
                text = f"{path}: read the sheet {name!r} of {listing(pages)}."
                notify("sheet-used", "info", f"{text} {path}#sheet=NAME picks another.")
            break
    return rows


def _page_rows(page: Any) -> list[list[str]]:
    page.reset_dimensions()  # Some programs write wrong ones.
    return [[_cell_text(cell) for cell in row] for row in page.iter_rows()]


def _cell_text(cell: Any) -> str:
    """A workbook's cell as text. An exponent marks a true number, whatever the decimal mark."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, int | float):
        return str(value)
    style = cell.number_format or ""
    if re.search(r"[0#] ?%", style):
        return np.format_float_scientific(100.0 * value) + "%"
    if value != int(value):
        return np.format_float_scientific(value)
    if set(style) == {"0"}:  # A code, such as 005930
        return str(int(value)).zfill(len(style))
    return str(int(value))


def _parquet(path: Path) -> CellGrid:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        limits.check_cells(str(path), file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas(date_as_object=False, split_blocks=True)
    return frame_grid(frame, str(path))


def frame_grid(frame: pd.DataFrame, place: str) -> CellGrid:
    """The cells of a data frame, with its index first unless that only numbers the rows."""
    limits.check_frame(place, frame)
    levels = [frame.index.get_level_values(k) for k in range(frame.index.nlevels)]
    if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None:
        levels = []
    header = _frame_header(frame, levels)
    days = _plain_days(frame)
    if days is None:
        columns = [_arrow(level) for level in levels]
    else:
        columns = [pa.chunked_array([pa.array(days, pa.date32()).cast(pa.string())])]
    columns += [_arrow(cells) for _, cells in frame.items()]
    stored = np.arange(len(frame), dtype=np.int32)
    dated = isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex)
    return CellGrid(
        place, columns, stored, stored + 1, header=header, has_date_index=dated, days=days
    )


def _plain_days(frame: pd.DataFrame) -> NDArray[np.int32] | None:
    """The days of a frame of numbers whose index has only dates, so that none need be parsed."""
    index = frame.index
    if not isinstance(index, pd.DatetimeIndex) or index.tz is not None or index.empty:
        return None
    days = index.to_numpy().astype("datetime64[D]")
    is_numbers = all(dtype.kind in "iuf" for dtype in frame.dtypes)
    if not is_numbers or not (days == index.to_numpy()).all():  # A missing date equals nothing.
        return None
    if index.min().year < _USUAL_YEARS.start or index.max().year >= _USUAL_YEARS.stop:
        return None
    return days.astype(np.int32)


def _frame_header(frame: pd.DataFrame, levels: list[pd.Index]) -> list[list[str]]:
    """A row of names for each level of the columns. The last also names the index's levels."""
    names = [clean(level.name) for level in levels]
    if len(names) == 2 and not names[1] and levels[0].dtype.kind == "M":
        names[1] = "asset"  # `stack` leaves this level without a name.
    header = []
    for k in range(frame.columns.nlevels):
        header.append([""] * len(names) + list(map(clean, frame.columns.get_level_values(k))))
    header[-1][: len(names)] = names
    return header


def _arrow(cells: pd.Series | pd.Index) -> pa.ChunkedArray:
    if cells.dtype.kind in "iuf":
        return pa.chunked_array([pa.array(cells.array, from_pandas=True)])
    codes, distinct = pd.factorize(cells.astype(str) if cells.dtype == object else cells)
    if isinstance(distinct, pd.PeriodIndex):
        distinct = distinct.to_timestamp(how="end").normalize()
    texts = pa.array([*distinct.astype(str).tolist(), ""], pa.string())
    missing = (codes < 0) | np.asarray(cells.isna())
    codes = np.where(missing, len(distinct), codes).astype(np.int32)
    return pa.chunked_array([pa.DictionaryArray.from_arrays(codes, texts)])
