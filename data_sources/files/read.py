"""Prices and returns from users' files, folders and data frames."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from mtportfolio.data_sources.files import crsp
from mtportfolio.data_sources.files.adjustments import ignored_adjustments
from mtportfolio.data_sources.files.cells import CellGrid, clean
from mtportfolio.data_sources.files.column_names import PRICES, key, role, with_role
from mtportfolio.data_sources.files.formats import SUFFIXES, frame_grid, open_grid
from mtportfolio.data_sources.files.layouts import Layout, NoSuchColumnError, find_layout
from mtportfolio.data_sources.files.numerals import currency_of, read_numbers
from mtportfolio.data_sources.files.pivot import Arrangement, table_mark
from mtportfolio.data_sources.files.table import ParsedTable, find_table
from mtportfolio.data_sources.files.volume import money_traded
from mtportfolio.data_sources.limits import check_size
from mtportfolio.data_sources.panel import Panel
from mtportfolio.errors import InputError, listing
from mtportfolio.notices import Notice
from mtportfolio.options import ReadingOptions
from mtportfolio.util.progress import progress

FRENCH_MISSING = (-99.99, -999)
_RETURN = re.compile(r"(?i)(?<![a-z])ret(urns?)?(?![a-z]|.*index)")
_LOG_RETURN = re.compile(r"(?i)(?<![a-z])(log|(?-i:ln))[ ._-]?ret")  # LN is London.
_SMALLEST_PERCENT = (
    0.08  # Typical returns: 0.5 for a day in percent, 0.03 for a month as a fraction
)
_NOT_PRICES = re.compile(
    r"(?i)readme|license|notice|groups|tasks|sectors|graph|holdings|volumes?|membership|currencies"
)


def stem_of(path: Path) -> str:
    """A file's name without its extensions."""
    return clean(path.with_suffix("").stem if path.suffix.lower() == ".gz" else path.stem)


def read_file(path: Path, reading: ReadingOptions) -> Panel:
    """The numbers in a file."""
    panel = _read(open_grid(path, reading.sheet, reading.encoding), stem_of(path), reading)
    pa.default_memory_pool().release_unused()
    if panel.kind == "prices" and not panel.dated and reading.values is None:
        raise InputError(
            f"{path} has no column of dates. If one holds them, call it date and write them like "
            "2024-01-31. If there are none, put the oldest row first, and say what the rows hold "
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
        if path.suffix.lower() in SUFFIXES and not _NOT_PRICES.fullmatch(path.stem)
    ]
    if not paths:
        raise InputError(f"{folder} has no CSV, xlsx or Parquet file. Give the folder that has.")
    check_size(str(folder), 1, len(paths))
    return paths, sorted(path.name for path in set(entries) - set(paths))


def read_folder(folder: Path, reading: ReadingOptions) -> list[Panel]:
    """The numbers in each file of a folder."""
    paths, skipped = folder_files(folder)
    panels, lacking, assets, rows = [], [], 0, 0
    with progress("Reading", len(paths)) as advance:
        for path in paths:
            try:
                panels.append(read_file(path, reading))
            except NoSuchColumnError as error:  # A folder may hold several vendors' files.
                lacking.append(path.name)
                if len(lacking) == len(paths):
                    raise
                panels.append(_without_column(path, reading, error))
            assets, rows = assets + panels[-1].values.shape[1], max(rows, len(panels[-1].values))
            check_size(str(folder), rows, assets)
            advance(1)
    panels = _named_by_file(panels, paths)
    if skipped:
        notice = Notice(
            "files-skipped",
            "info",
            f"{folder}: these were not read as prices: {listing(skipped, 10)}.",
        )
        panels[0] = replace(panels[0], notices=(notice, *panels[0].notices))
    return panels


def _without_column(path: Path, reading: ReadingOptions, error: InputError) -> Panel:
    try:
        panel = read_file(path, replace(reading, price_column=None))
    except InputError:
        raise error from None
    text = f"{path} has no column {reading.price_column}, so it was read as usual."
    return replace(panel, notices=(*panel.notices, Notice("column-lacking", "caution", text)))


def _named_by_file(panels: list[Panel], paths: list[Path]) -> list[Panel]:
    """Files that all call their only column the same, on the same dates, do not name an asset."""
    names = {name for panel in panels for name in panel.values.columns}
    if len(panels) < 2 or len(names) > 1 or any(key(*names) in key(p.stem) for p in paths):
        return panels
    if len(panels[0].values.index.intersection(panels[1].values.index)) < 2:
        return panels
    text = (
        f"{paths[0].parent}: every file has just {min(names)}, so the files' names are the assets'."
    )
    return [
        replace(
            panel,
            values=panel.values.set_axis([stem], axis=1),
            closes=None if panel.closes is None else panel.closes.set_axis([stem], axis=1),
            volume=None if panel.volume is None else panel.volume.set_axis([stem], axis=1),
            currencies=dict(zip([stem], panel.currencies.values(), strict=False)),
            notices=(*panel.notices, Notice("named-by-file", "caution", text)),
        )
        for panel, stem in zip(panels, map(stem_of, paths), strict=True)
    ]


def read_frame(frame: pd.DataFrame, reading: ReadingOptions) -> Panel:
    """The numbers in a data frame, which is left as it is."""
    panel = _read(frame_grid(frame, "The data frame"), "asset", reading)
    if panel.dated or panel.numbers is not None or frame.index.dtype.kind != "i":
        return panel
    return replace(panel, numbers=frame.index)


def _read(grid: CellGrid, stem: str, reading: ReadingOptions) -> Panel:
    table = find_table(grid, reading.date_order)
    names = table.header.names
    coded = crsp.is_crsp(table)
    returns_first = coded and bool(with_role(names, "return"))
    layout = find_layout(table, stem, _roles(reading.values, returns_first), reading.price_column)
    _refuse_log_returns(table, layout)
    mark = table_mark(table, layout, reading.decimal)
    values, percents, currencies = Arrangement(table, layout), {}, {}
    notices = [*table.notices, *layout.notices]
    for position, j in enumerate(layout.columns):
        numbers = read_numbers(table.grid, j, names[j], mark, coded)
        column = numbers.values
        if table.in_percent or reading.values == "percent":
            column = np.where(np.isin(column, FRENCH_MISSING), np.nan, column)
        if coded and layout.chosen:
            column = crsp.decoded(table, j, column, mark, notices)
        values.put(position, column)
        if np.nan_to_num(column).any():
            percents[numbers.percent] = names[j]
        if numbers.currency and layout.owners is None:
            currencies[layout.assets[position]] = numbers.currency
    kind = _kind(table, layout, percents, reading.values)
    if kind != (reading.values or "prices"):
        meaning = "returns in percent" if kind == "percent" else kind
        text = f"{grid.place}: the numbers were read as {meaning}, as the layout implies."
        notices.append(Notice("values-assumed", "info", text))
    frame, closes = values.frame(), _closes(table, layout, mark)
    if closes is not None and len(bare := frame.columns[frame.isna().all() & closes.notna().any()]):
        frame[bare] = closes[bare]
        text = f"{grid.place}: only unadjusted closes are given for {listing(bare, 10)}."
        notices.append(Notice("unadjusted-prices", "caution", text))
    if kind == "prices":
        notices += ignored_adjustments(table, layout, mark)
    elif table.in_percent and not reading.values and True not in percents:
        remedy = "Give --values returns if 0.01 means 1%, or --values percent if it means 0.01%."
        refuse_fractions(frame, grid.place, remedy)
    return Panel(
        grid.place,
        frame,
        kind,
        closes=closes,
        volume=money_traded(table, layout, mark, kind == "prices"),
        used=tuple(dict.fromkeys(names[j] for j in layout.columns if layout.chosen)),
        lines=values.lines() if grid.header is None else None,
        numbers=None if table.dated or table.times is None else frame.index,
        currencies=currencies | _stated_currencies(table, layout),
        notices=tuple(notices),
        layout=_described(table, layout),
    )


def _refuse_log_returns(table: ParsedTable, layout: Layout) -> None:
    for j in layout.columns:
        name = f"{table.header.assets.get(j, '')} {table.header.names[j]}".strip()
        if _LOG_RETURN.search(name):
            raise InputError(
                f"{table.grid.place}: {name} holds log returns, which are not read. Give prices, "
                "or the simple returns exp(r) - 1 under another name."
            )


def _roles(values: str | None, returns_first: bool) -> tuple[str, ...]:
    """The kinds of column to look for, best first."""
    if values == "relatives":
        return ("relative", "return", *PRICES)
    if values in ("returns", "percent") or (returns_first and values is None):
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


def refuse_fractions(frame: pd.DataFrame, place: str, remedy: str) -> None:
    """Refuse numbers that a file's text or header makes percentages, if they are far too small."""
    if 0 < (size := frame.abs().median().max()) < _SMALLEST_PERCENT:
        raise InputError(
            f"{place} looks like a file of Kenneth French's, which are in percent, but its numbers "
            f"are as small as fractions (a typical one is {size:.2g}). {remedy}"
        )


def _described(table: ParsedTable, layout: Layout) -> str:
    if layout.owners is not None:
        return "long, with a row for each date and asset"
    if table.header.assets:
        return "wide, with a column for each asset and field"
    return (
        "one asset, with a column for each field"
        if layout.chosen
        else "wide, with a column for each asset"
    )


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
