"""Prices and returns from users' files, folders and data frames."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mtportfolio.data_sources.files.adjustments import adjusted_prices
from mtportfolio.data_sources.files.cells import CellGrid
from mtportfolio.data_sources.files.column_names import PRICES, key, role, with_role
from mtportfolio.data_sources.files.formats import folder_files, open_table, stem_of
from mtportfolio.data_sources.files.hints import Hints, split_hints
from mtportfolio.data_sources.files.layouts import FRENCH_MISSING, select
from mtportfolio.data_sources.files.numerals import Numbers, currency_of
from mtportfolio.data_sources.files.pivot import Arrangement
from mtportfolio.data_sources.files.selection import NoSuchColumnError, Query, Selection
from mtportfolio.data_sources.files.table import ParsedTable, find_table
from mtportfolio.data_sources.files.volume import UnclearVolumeError, money_traded
from mtportfolio.data_sources.first_days import first_day_of, redated
from mtportfolio.data_sources.limits import check_size
from mtportfolio.data_sources.panel import Panel
from mtportfolio.errors import InputError, as_typed, listing
from mtportfolio.notices import collecting, notify
from mtportfolio.options import ReadingOptions
from mtportfolio.util.progress import progress

COMMON_HINTS = ("value", "date", "asset", "skip", "layout", "dated", "sheet", "short")
_HINTS = (
    *COMMON_HINTS,
    "unit",
    "adjusted",
    "dividends",
    "volume",
    "volume_unit",
    "currency",
    "bills",
)
# For each kind of number, the kinds of column to look for, best first
_ROLES = {
    "prices": (*PRICES, "return", "relative"),
    "returns": ("return", "relative", *PRICES),
    "percent": ("return", "relative", *PRICES),
    "relatives": ("relative", "return", *PRICES),
}
_RETURN = re.compile(r"(?i)(?<![a-z])ret(urns?)?(?![a-z]|.*index)")
_LOG_RETURN = re.compile(r"(?i)(?<![a-z])(log|(?-i:ln))[ ._-]?ret")  # LN is London.
_SMALLEST_PERCENT = (
    0.08  # A day's return is about 0.5 in percent, and a month's 0.03 as a fraction.
)


def read_panels(source: Any, reading: ReadingOptions) -> list[Panel]:
    """The numbers in a file, in each file of a folder, or in a frame, a Series or an array."""
    given, hints = split_hints(source)
    hints.allow(_HINTS)
    if not isinstance(given, Path):
        return [_read_object(given, hints, reading)]
    if os.path.isdir(given):
        return _read_folder(given, hints, reading)
    return [read_file(given, reading, hints)]


def read_file(path: Path, reading: ReadingOptions, hints: Hints | None = None) -> Panel:
    """The numbers in a file."""
    hints = hints or Hints(file=str(path))
    with collecting() as notices:
        sheet = {"sheet": reading.sheet} if reading.sheet else {}
        grid = open_table(path, Hints({**sheet, **hints.words}), "", reading.encoding)
        panel = _read(replace(grid, hints=hints), stem_of(path), reading)
    pa.default_memory_pool().release_unused()
    if panel.kind == "prices" and not panel.dated and not (reading.values or hints.get("unit")):
        raise InputError(
            f"{path} has no column of dates. If one holds them, call it date and write them like "
            "2024-01-31. If there are none, put the oldest row first, and say what the rows hold "
            f"with {as_typed('--values', 'relatives')}, returns, percent or prices."
        )
    return replace(panel, notices=tuple(notices))


def _read_object(given: Any, hints: Hints, reading: ReadingOptions) -> Panel:
    if isinstance(given, np.ndarray) and given.ndim in (1, 2):
        given = pd.DataFrame(given, copy=False)
    if isinstance(given, pd.Series):
        unnamed = "asset" if given.index.nlevels == 1 else "value"
        given = given.to_frame(unnamed if given.name in (None, "") else given.name)
    if not isinstance(given, pd.DataFrame):
        raise InputError(
            "A source must be a name, a path, a DataFrame, a Series or an array of one or two "
            f"dimensions, not this {type(given).__name__}."
        )
    with collecting() as notices:
        panel = _read(open_table(given, hints, "The data frame", None), "asset", reading)
    if not panel.dated and panel.numbers is None and given.index.dtype.kind == "i":
        panel = replace(panel, numbers=given.index)
    return replace(panel, notices=tuple(notices))


def _read_folder(folder: Path, hints: Hints, reading: ReadingOptions) -> list[Panel]:
    paths, skipped = folder_files(folder)
    if skipped:
        text = f"{folder}: these were not read as prices: {listing(skipped, 10)}."
        notify("files-skipped", "info", text)
    panels = []
    lacking = 0
    assets = 0
    rows = 0
    with progress("Reading", len(paths)) as advance:
        for path in paths:
            try:
                panel = read_file(path, reading, hints)
            except NoSuchColumnError as error:  # A folder may hold several vendors' files.
                lacking += 1
                if lacking == len(paths):
                    raise
                panel = _without_column(path, hints, reading, error)
            panels.append(panel)
            assets += panel.values.shape[1]
            rows = max(rows, len(panel.values))
            check_size(str(folder), rows, assets)
            advance(1)
    return _named_by_file(panels, paths)


def _without_column(path: Path, hints: Hints, reading: ReadingOptions, error: InputError) -> Panel:
    words = dict(hints.words)
    heading = words.pop("value", reading.price_column)
    try:
        panel = read_file(path, replace(reading, price_column=None), replace(hints, words=words))
    except InputError:
        raise error from None
    notify("column-lacking", "caution", f"{path} has no column {heading}, so it was read as usual.")
    return panel


def _named_by_file(panels: list[Panel], paths: list[Path]) -> list[Panel]:
    """Files that all call their only column the same, on the same dates, do not name an asset."""
    names = {name for panel in panels for name in panel.values.columns}
    if len(panels) < 2 or len(names) > 1:
        return panels
    [name] = names
    shared_dates = panels[0].values.index.intersection(panels[1].values.index)
    if len(shared_dates) < 2 or any(key(name) in key(path.stem) for path in paths):
        return panels
    text = f"{paths[0].parent}: every file has just {name}, so the files' names are the assets'."
    notify("named-by-file", "caution", text)
    return [_renamed(panel, stem_of(path)) for panel, path in zip(panels, paths, strict=True)]


def _renamed(panel: Panel, asset: str) -> Panel:
    panel = panel.with_frames(lambda frame: frame.set_axis([asset], axis=1))
    return replace(panel, currencies=dict(zip([asset], panel.currencies.values(), strict=False)))


def _read(grid: CellGrid, stem: str, reading: ReadingOptions) -> Panel:
    hints = grid.hints
    stated = hints.choice("unit", _ROLES) or reading.values
    table = find_table(grid, reading.date_order)
    heading = hints.get("value") or reading.price_column
    layout, selection = select(Query(table, _ROLES[stated or "prices"], stem, heading, unit=stated))
    _refuse_log_returns(table, selection)
    mark = table.mark(selection.columns, reading.decimal)
    panel = _values(table, selection, mark, stated)
    try:
        volume = money_traded(table, selection, mark, panel.kind == "prices", "volume_unit")
        panel = replace(panel, volume=volume)
    except UnclearVolumeError as error:
        panel = replace(panel, unclear_volume=error.args[0])
    if selection.chosen:
        used = dict.fromkeys(table.header.names[j] for j in selection.columns)
        panel = replace(panel, used=tuple(used))
    if not table.dated and table.times is not None:
        panel = replace(panel, numbers=panel.values.index)
    return replace(
        panel.with_frames(lambda frame: redated(frame, hints, grid.place)),
        layout=layout.description,
        survivorship=layout.survivorship,
        hints=hints,
        first_day_of=first_day_of(panel.values.index, hints, selection.has_bars),
    )


def _values(table: ParsedTable, selection: Selection, mark: str, stated: str | None) -> Panel:
    """The selected numbers, what they are, and their currencies."""
    values = Arrangement(table, selection)
    signs = _Signs()
    adjusted = {}
    for position, j in enumerate(selection.columns):
        numbers = selection.numbers(table, j, mark)
        signs.note(table.header.names[j], selection.assets[position], numbers)
        column = numbers.values
        if stated == "percent":
            column = np.where(np.isin(column, FRENCH_MISSING), np.nan, column)
        values.put(position, column)
        if (
            j in selection.fields
            and not numbers.percent
            and _kind_of(table, selection, j, stated) == "prices"
        ):
            adjusted[position] = adjusted_prices(table, selection, position, column, mark)
    panel = Panel(
        place=table.grid.place,
        values=values.frame(),
        kind=_kind(table, selection, signs, stated),
        lines=None if table.grid.header else values.lines(),
        currencies=_currencies(table, selection, signs),
    )
    if selection.unit == "percent" and not stated and not signs.with_percent:
        remedy = (
            f"Give {as_typed('--values', 'returns')} if 0.01 means 1%, or "
            f"{as_typed('--values', 'percent')} if it means 0.01%."
        )
        refuse_fractions(panel.values, panel.place, remedy)
    return _with_closes(_with_adjusted(panel, table, selection, adjusted), table, selection, mark)


class _Signs:
    """The signs beside the numbers: a column with percent signs, one without, and currencies."""

    def __init__(self) -> None:
        self.with_percent = ""
        self.without_percent = ""
        self.currencies: dict[str, str] = {}

    def note(self, heading: str, asset: str, numbers: Numbers) -> None:
        """Take note of one column."""
        if numbers.currency:
            self.currencies[asset] = numbers.currency
        if not (np.abs(numbers.values) > 0).any():
            return
        if numbers.percent:
            self.with_percent = heading
        else:
            self.without_percent = heading


def _refuse_log_returns(table: ParsedTable, selection: Selection) -> None:
    for j in selection.columns:
        name = f"{table.header.assets.get(j, '')} {table.header.names[j]}".strip()
        if _LOG_RETURN.search(name):
            raise InputError(
                f"{table.grid.place}: {name} holds log returns, which are not read. Give prices, "
                "or the simple returns exp(r) - 1 under another name."
            )


def _kind(table: ParsedTable, selection: Selection, signs: _Signs, stated: str | None) -> str:
    """What the numbers are."""
    place = table.grid.place
    kinds = {_kind_of(table, selection, j, stated) for j in selection.columns}
    if signs.with_percent:
        _check_percent_signs(place, signs, stated)
        kinds = {"percent"}
    if len(kinds) > 1:
        raise InputError(f"{place} mixes {' and '.join(sorted(kinds))}. Put them in two files.")
    [kind] = kinds
    if kind != (stated or "prices"):
        meaning = "returns in percent" if kind == "percent" else kind
        text = f"{place}: the numbers were read as {meaning}, as the layout implies."
        notify("values-assumed", "info", text)
    return kind


def _check_percent_signs(place: str, signs: _Signs, stated: str | None) -> None:
    fact = f"{place}: column {signs.with_percent} has percent signs"
    if signs.without_percent:
        raise InputError(
            f"{fact} and column {signs.without_percent} has none. Write them all one way, or pick "
            f"one with {as_typed('--price-column')}."
        )
    if stated in ("prices", "relatives"):
        option = as_typed("--values", "percent")
        raise InputError(f"{fact}, so it does not hold {stated}. Give {option}.")


def _kind_of(table: ParsedTable, selection: Selection, j: int, stated: str | None) -> str:
    """What one column holds, by the user's word, the layout or its heading."""
    if stated or selection.unit or not selection.chosen:
        return stated or selection.unit or "prices"
    name = table.header.names[j]
    if role(name) == "return" or (not role(name) and _RETURN.search(name)):
        return "percent" if re.search("(?i)%|percent|pct", name) else "returns"
    return "relatives" if role(name) == "relative" else "prices"


def refuse_fractions(frame: pd.DataFrame, place: str, remedy: str) -> None:
    """Refuse numbers that a file's text or header makes percentages, if they are far too small."""
    size = frame.abs().median().max()
    if 0 < size < _SMALLEST_PERCENT:
        raise InputError(
            f"{place} looks like a file of Kenneth French's, which are in percent, but its numbers "
            f"are as small as fractions (a typical one is {size:.2g}). {remedy}"
        )


def _with_adjusted(
    panel: Panel, table: ParsedTable, selection: Selection, adjusted: dict[int, Any]
) -> Panel:
    """The panel with the columns that were adjusted, and with its own values as the closes."""
    if all(column is None for column in adjusted.values()):
        return panel
    changed = Arrangement(table, selection)
    for position, column in adjusted.items():
        if column is not None:
            changed.put(position, column)
    return replace(panel, values=changed.frame().fillna(panel.values), closes=panel.values)


def _with_closes(panel: Panel, table: ParsedTable, selection: Selection, mark: str) -> Panel:
    """The panel with the unadjusted closes that stand beside its adjusted ones."""
    arranged = None
    for position, j in enumerate(selection.columns):
        found = with_role(selection.fields.get(j, {}), "close")
        if found and role(table.header.names[j]) == "adjusted":
            arranged = arranged or Arrangement(table, selection)
            arranged.put(position, selection.numbers(table, found[0], mark).values)
    if arranged is None:
        return panel
    closes = arranged.frame()
    values = panel.values
    unadjusted = values.columns[values.isna().all() & closes.notna().any()]
    if len(unadjusted):
        values[unadjusted] = closes[unadjusted]
        text = f"{panel.place}: only unadjusted closes are given for {listing(unadjusted, 10)}."
        notify("unadjusted-prices", "caution", text)
    if panel.closes is not None:
        closes = closes.fillna(panel.closes)
    return replace(panel, values=values, closes=closes)


def _currencies(table: ParsedTable, selection: Selection, signs: _Signs) -> dict[str, str]:
    """The currencies beside the numbers, in brackets after the headings, or in their own column."""
    stated = table.grid.hints.get("currency")
    if stated:
        if not re.fullmatch("[A-Za-z]{3}", stated):
            raise InputError(f"{table.grid.place}: currency= takes a code such as EUR or GBp.")
        return dict.fromkeys(selection.assets, stated)
    names = table.header.names
    found = {}
    if selection.owners is None:
        for asset, j in zip(selection.assets, selection.columns, strict=True):
            found[asset] = currency_of(names[j].partition("(")[2]) or signs.currencies.get(asset)
    columns = with_role(names, "currency")
    if columns and len(selection.columns) == 1:
        codes, texts = table.grid.texts(columns[0])
        latest = np.full(len(selection.assets), codes[-1])
        if selection.owners is not None:
            latest[selection.owners] = codes
        for asset, code in zip(selection.assets, latest, strict=True):
            found[asset] = texts[code] or found.get(asset)
    return {asset: currency for asset, currency in found.items() if currency}
