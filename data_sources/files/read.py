"""Prices and returns from users' files, folders and data frames."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from mtportfolio.data_sources.files.cells import CellGrid, clean
from mtportfolio.data_sources.files.column_names import PRICES, key, role, with_role
from mtportfolio.data_sources.files.formats import SUFFIXES, frame_grid, open_grid
from mtportfolio.data_sources.files.layouts import Layout, find_layout
from mtportfolio.data_sources.files.numerals import currency_of, read_numbers
from mtportfolio.data_sources.files.pivot import Arrangement, table_mark
from mtportfolio.data_sources.files.table import ParsedTable, find_table
from mtportfolio.data_sources.files.volume import money_traded
from mtportfolio.data_sources.limits import check_size
from mtportfolio.data_sources.panel import Panel
from mtportfolio.errors import InputError, listing
from mtportfolio.market.market import MIN_RELATIVE
from mtportfolio.notices import Notice
from mtportfolio.options import ReadingOptions
from mtportfolio.util.progress import progress

_CRSP = {"permno", "prc", "dlyprc", "mthprc"}
_CRSP_MISSING = (-44, -55, -66, -77, -88, -99)
FRENCH_MISSING = (-99.99, -999)
_RETURN = re.compile(r"(?i)(?<![a-z])ret(urns?)?(?![a-z]|.*index)")
_LOG_RETURN = re.compile(r"(?i)(?<![a-z])(log|(?-i:ln))[ ._-]?ret")  # LN is London.
_NOT_PRICES = {"readme", "license", "notice", "groups", "tasks", "sectors", "graph", "holdings"}


def stem_of(path: Path) -> str:
    """A file's name without its extensions."""
    return clean(path.with_suffix("").stem if path.suffix.lower() == ".gz" else path.stem)


def read_file(path: Path, reading: ReadingOptions) -> Panel:
    """The numbers in a file."""
    panel = _read(open_grid(path, reading.sheet, reading.encoding), stem_of(path), reading)
    pa.default_memory_pool().release_unused()
    if panel.kind == "prices" and not panel.dated and reading.values is None:
        raise InputError(
            f"{path} has no column of dates. Add one, or say what its rows hold, oldest first, "
            "with --values relatives, returns, percent or prices."
        )
    return panel


def folder_files(folder: Path) -> tuple[list[Path], list[str]]:
    """A folder's files of data in the order of their names, and the names of the rest."""
    try:
        entries = sorted(p for p in folder.iterdir() if not p.name.startswith((".", "~$")))
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}. Check it.") from None
    paths = [
        path
        for path in entries
        if path.suffix.lower() in SUFFIXES and path.stem.lower() not in _NOT_PRICES
    ]
    if not paths:
        raise InputError(f"{folder} has no CSV, xlsx or Parquet file. Give the folder that has.")
    check_size(str(folder), 1, len(paths))
    return paths, sorted(path.name for path in set(entries) - set(paths))


def read_folder(folder: Path, reading: ReadingOptions) -> list[Panel]:
    """The numbers in each file of a folder."""
    paths, skipped = folder_files(folder)
    panels, assets, rows = [], 0, 0
    with progress("Reading", len(paths)) as advance:
        for path in paths:
            panels.append(read_file(path, reading))
            assets, rows = assets + panels[-1].values.shape[1], max(rows, len(panels[-1].values))
            check_size(str(folder), rows, assets)
            advance(1)
    if skipped:
        notice = Notice(
            "files-skipped",
            "info",
            f"{folder}: these were not read as prices: {listing(skipped, 10)}.",
        )
        panels[0] = replace(panels[0], notices=(notice, *panels[0].notices))
    return panels


def read_frame(frame: pd.DataFrame, reading: ReadingOptions) -> Panel:
    """The numbers in a data frame, which is left as it is."""
    panel = _read(frame_grid(frame, "The data frame"), "asset", reading)
    if panel.dated or panel.numbers is not None or frame.index.dtype.kind != "i":
        return panel
    return replace(panel, numbers=frame.index)


def _read(grid: CellGrid, stem: str, reading: ReadingOptions) -> Panel:
    table = find_table(grid, reading.date_order)
    names = table.header.names
    crsp = bool(_CRSP & set(map(key, names.values()))) and bool(with_role(names, "return"))
    layout = find_layout(table, stem, _roles(reading.values, crsp), reading.price_column)
    _refuse_log_returns(table, layout)
    mark = table_mark(table, layout, reading.decimal)
    values, percents, currencies = Arrangement(table, layout), {}, {}
    notices = [*table.notices, *layout.notices]
    for position, j in enumerate(layout.columns):
        numbers = read_numbers(table.grid, j, names[j], mark, crsp)
        column = numbers.values
        if table.in_percent or reading.values == "percent":
            column = np.where(np.isin(column, FRENCH_MISSING), np.nan, column)
        if crsp and role(names[j]) == "return":
            column = _crsp_returns(table, column, mark, notices)
        values.put(position, column)
        if np.nan_to_num(column).any():
            percents[numbers.percent] = names[j]
        if numbers.currency and layout.owners is None:
            currencies[layout.assets[position]] = numbers.currency
    kind = _kind(table, layout, percents, reading.values)
    if kind != (reading.values or "prices"):
        meaning = "returns in percent" if kind == "percent" else kind
        notices.append(f"{grid.place}: the numbers were read as {meaning}, as the layout implies.")
    frame, closes = values.frame(), _closes(table, layout, mark)
    if closes is not None and len(bare := frame.columns[frame.isna().all() & closes.notna().any()]):
        frame[bare] = closes[bare]
        notices.append(f"{grid.place}: only unadjusted closes are given for {listing(bare, 10)}.")
    return Panel(
        grid.place,
        frame,
        kind,
        closes=closes,
        volume=money_traded(table, layout, mark),
        used=tuple(dict.fromkeys(names[j] for j in layout.columns if layout.chosen)),
        lines=values.lines() if grid.header is None else None,
        numbers=None if table.dated or table.times is None else frame.index,
        currencies=currencies | _stated_currencies(table, layout),
        notices=tuple(Notice("file-read", "info", text) for text in notices),
    )


def _refuse_log_returns(table: ParsedTable, layout: Layout) -> None:
    for j in layout.columns:
        name = f"{table.header.assets.get(j, '')} {table.header.names[j]}".strip()
        if _LOG_RETURN.search(name):
            raise InputError(
                f"{table.grid.place}: {name} holds log returns, which are not read. Give prices, "
                "or the simple returns exp(r) - 1 under another name."
            )


def _roles(values: str | None, crsp: bool) -> tuple[str, ...]:
    """The kinds of column to look for, best first."""
    if values == "relatives":
        return ("relative", "return", *PRICES)
    if values in ("returns", "percent") or (crsp and values is None):
        return ("return", "relative", *PRICES)
    return (*PRICES, "return", "relative")


def _kind(table: ParsedTable, layout: Layout, percents: dict[bool, str], stated: str | None) -> str:
    """What the numbers are. `percents` names a column with percent signs, and one without."""
    place = table.grid.place
    if len(percents) == 2:
        raise InputError(
            f"{place}: column {percents[True]} has percent signs and column {percents[False]} has "
            "none. Write them all one way, or pick one with --price-column."
        )
    if True in percents:
        if stated in ("prices", "relatives"):
            raise InputError(
                f"{place}: column {percents[True]} has percent signs, so it does not hold "
                f"{stated}. Give --values percent."
            )
        return "percent"
    if stated or not layout.chosen:
        return stated or ("percent" if table.in_percent else "prices")
    kinds = {_kind_named(table.header.names[j]) for j in layout.columns}
    if len(kinds) > 1:
        raise InputError(f"{place} mixes {' and '.join(sorted(kinds))}. Put them in two files.")
    return kinds.pop()


def _kind_named(name: str) -> str:
    if role(name) == "return" or (not role(name) and _RETURN.search(name)):
        return "percent" if re.search("(?i)%|percent|pct", name) else "returns"
    return "relatives" if role(name) == "relative" else "prices"


def _crsp_returns(
    table: ParsedTable, returns: NDArray[np.float64], mark: str, notices: list[str]
) -> NDArray[np.float64]:
    """CRSP's returns without its codes for missing ones, and with any returns on delisting."""
    returns = np.where(np.isin(returns, _CRSP_MISSING), np.nan, returns)
    for j in with_role(table.header.names, "delisting"):
        last = read_numbers(table.grid, j, table.header.names[j], mark, codes=True).values
        known = ~np.isnan(last) & ~np.isin(last, _CRSP_MISSING)
        returns = np.where(known, (1 + np.nan_to_num(returns)) * (1 + last) - 1, returns)
        notices.append(f"{table.grid.place}: the returns include those in DLRET on delisting.")
    return np.where(returns == -1, MIN_RELATIVE - 1, returns)


def _closes(table: ParsedTable, layout: Layout, mark: str) -> pd.DataFrame | None:
    if not layout.closes:
        return None
    closes = Arrangement(table, layout)
    for position, j in enumerate(layout.columns):
        if (k := layout.closes.get(j)) is not None:
            closes.put(position, read_numbers(table.grid, k, table.header.names[k], mark).values)
    return closes.frame()


def _stated_currencies(table: ParsedTable, layout: Layout) -> dict[str, str]:
    """The currencies in a column of their own, or in brackets after the columns' names."""
    names, found = table.header.names, {}
    if layout.owners is None:
        for asset, j in zip(layout.assets, layout.columns, strict=True):
            if currency := currency_of(names[j].partition("(")[2]):
                found[asset] = currency
    for j in with_role(names, "currency")[:1] if len(layout.columns) == 1 else []:
        codes, texts = table.grid.texts(j)
        each = np.full(len(layout.assets), codes[-1])
        if layout.owners is not None:
            each[layout.owners] = codes
        found |= {
            a: texts[code] for a, code in zip(layout.assets, each, strict=True) if texts[code]
        }
    return found
