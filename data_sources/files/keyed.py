"""Side tables with a row for each name: fees, limits, weights, labels and spells of membership."""

import re
from collections.abc import Mapping, Sequence
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mtportfolio.data_sources.files.cells import CellGrid, clean
from mtportfolio.data_sources.files.column_names import spellings
from mtportfolio.data_sources.files.dates import is_date, read_dates
from mtportfolio.data_sources.files.find_records import read_records
from mtportfolio.data_sources.files.formats import frame_grid
from mtportfolio.data_sources.files.numerals import MISSING, is_number, read_numbers
from mtportfolio.data_sources.files.records import ASSET, GROUP, Records, naming, open_side
from mtportfolio.errors import InputError
from mtportfolio.notices import Notice
from mtportfolio.options import ReadingOptions

_NAMES = {
    "asset": ASSET,
    "group": GROUP,
    "currency": " ".join(spellings("currency")),
    "fee_bps": "feebps fee fees bps bp cost costs commission gebühr kosten frais comisión 手数料",
    "min": "min minimum minweight minimumweight lower lowerbound lowerlimit floor mínimo 下限",
    "max": "max maximum maxweight maximumweight upper upperbound upperlimit cap limit máximo 上限",
    "weight": " ".join([*spellings("weight"), "share", "target"]),
    "start": """start startdate from fromdate added dateadded begin since entry joined mbrstartdt
        von beginn début inicio desde""",
    "end": """end enddate to todate thru through removed dateremoved until ending exit left
        mbrenddt bis ende fin hasta""",
}
_UNITS = {
    1e2: re.compile(r"(?i)%|(?<![a-z])(pct|per ?cent|prozent)"),
    1e3: re.compile(r"(?i)‰|per ?mille"),
    1e4: re.compile(r"(?i)bps?(?![a-z])|basis.?points?"),
}
_OPEN = re.compile(rf"{MISSING}|present|current|now|today|active|9999\D?12\D?31.*")


def read_keyed(
    given: Any, key: str, columns: Sequence[str], what: str, reading: ReadingOptions
) -> pd.DataFrame:
    """Numbers by name, NaN where blank. Fees are in basis points, and all else is a fraction."""
    with naming(what):
        records = _records(given, key, columns, what, reading)
        records.refuse_unknown(columns, is_number)
        names = records.texts(key)
        values = np.column_stack([_numbers(records, name, reading.decimal) for name in columns])
        _refuse_rivals(records, names, [str(row.tolist()) for row in values])
    frame = pd.DataFrame(values, pd.Index(names, name=key), list(columns))
    frame.attrs["notices"] = list(records.notices)
    return frame[~frame.index.duplicated()]


def read_labels(
    given: Any,
    key: str,
    column: str,
    what: str,
    reading: ReadingOptions,
    notices: list[Notice] | None = None,
) -> dict[str, str]:
    """A text for each name, such as each asset's currency. `notices` gains what was left out."""
    with naming(what):
        records = _records(given, key, [column], what, reading)
        names, labels = records.texts(key), records.texts(column)
        _refuse_rivals(records, names, labels)
    if notices is not None:
        notices += records.notices
    return dict(zip(names, labels, strict=True))


def read_spells(given: Any, what: str, reading: ReadingOptions) -> pd.DataFrame:
    """The columns `asset`, `start` and `end`, with NaT where a spell is open at that end."""
    with naming(what):
        records = _records(given, "asset", ["start", "end"], what, reading)
        records.refuse_unknown(("start", "end"), bool)  # Words may mark additions and removals.
        assets, count = records.texts("asset"), len(records.rows)
        cells = [
            cell
            for name in ("start", "end")
            for cell in (records.cells(name) if name in records.columns else [""] * count)
        ]
        known = np.flatnonzero([not _OPEN.fullmatch(cell) for cell in cells])
        grid, texts = records.grid.pick(known % count), [cells[k] for k in known]
        for row in (row for row, text in enumerate(texts) if not is_date(text)):
            raise InputError(
                f"{grid.where(row)}: {texts[row][:60]!r} is not a date. Write it like 2024-01-31, "
                "or leave the end of a current member empty."
            )
        days = np.full(2 * count, "NaT", dtype="datetime64[D]")
        notices: list[Notice] = []
        if texts:
            days[known], notices = read_dates(
                grid, np.arange(len(texts)), texts, reading.date_order, certain=True
            )
        start, end = days.astype("datetime64[us]").reshape(2, count)
        for row in np.flatnonzero(end < start)[:1].tolist():
            raise InputError(
                f"{records.grid.where(row)}: {assets[row]} ends on {days[count + row]}, before it "
                f"starts on {days[row]}. Correct the dates."
            )
    spells = pd.DataFrame({"asset": assets, "start": start, "end": end})
    spells.attrs["notices"] = [*records.notices, *notices]
    return spells


def _records(
    given: Any, key: str, columns: Sequence[str], what: str, reading: ReadingOptions
) -> Records:
    wanted = {name: _NAMES.get(name, name) for name in (key, *columns)}
    if isinstance(given, str | PathLike):
        grid = open_side(given, reading)
    else:
        grid = _object_grid(given, list(wanted), what)
    return read_records(
        grid, wanted, ",".join(wanted), (key,), lambda found: key in found and len(found) > 1
    )


def _object_grid(given: Any, header: list[str], what: str) -> CellGrid:
    """The cells of a DataFrame, of a dict or Series by name, or of a list of rows."""
    if isinstance(given, pd.DataFrame):
        return frame_grid(given, what)
    if isinstance(given, Mapping | pd.Series):
        rows = [row for name, value in given.items() for row in _rows(name, value, header)]
    elif isinstance(given, list | tuple):
        rows = list(given)
    else:
        kind = type(given).__name__
        raise InputError(f"{what} must be a file, a dict or a DataFrame, not a {kind}.")
    cells = []
    for row in rows:
        if isinstance(row, Mapping) and set(row) <= set(header):
            row = [row.get(name) for name in header]
        if isinstance(row, list | tuple) and header[-1] == "end" and len(row) == 2:
            row = [*row, None]
        if not isinstance(row, list | tuple) or len(row) != len(header):
            raise InputError(f"{what}: {row!r:.80} does not fit. Give {', '.join(header)}.")
        cells.append([clean(row[0]), *map(_text, row[1:])])
    return frame_grid(pd.DataFrame(cells, columns=header, dtype=object), what)


def _rows(name: Any, value: Any, header: list[str]) -> list[Any]:
    if isinstance(value, Mapping):
        return [{header[0]: name, **value}]
    if not isinstance(value, list | tuple | np.ndarray):
        return [[name, value]]
    if len(value) and all(isinstance(part, list | tuple | Mapping) for part in value):
        return [row for part in value for row in _rows(name, part, header)]
    return [[name, *value]]


def _text(value: Any) -> str:
    """A Python value as a cell. An exponent marks a true number, whatever the decimal mark."""
    fraction = isinstance(value, Real) and np.isfinite(float(value)) and float(value) % 1
    return np.format_float_scientific(value) if fraction else clean(value)


def _numbers(records: Records, name: str, decimal: str | None) -> NDArray[np.float64]:
    """A column in its own unit, from any other that its heading or its cells state."""
    values = np.full(len(records.rows), np.nan)
    if name not in records.columns:
        return values
    for row, cell in enumerate(records.cells(name)):
        if re.fullmatch(r"#.+[!?]", cell):  # A blank would lift a limit or a fee.
            where = records.grid.where(row)
            raise InputError(f"{where}: the {name} is a spreadsheet's error, {cell}. Correct it.")
    if name.endswith("_bps") and _UNITS[1e4].search(records.heading(name)):
        records = records.without(name, r"(?i)(?<=\d) ?bps?$")
    grid, j, own = records.grid, records.columns[name], 1e4 if name.endswith("_bps") else 1
    heading, mark = records.header[j], records.mark(name, decimal)
    stated = next((unit for unit, sign in _UNITS.items() if sign.search(heading)), None)
    signed = np.array(["%" in cell for cell in records.cells(name)])
    # In a file, a bare 0.5 among percentages may be one too. Python's numbers are what they are.
    for rows in (signed, ~signed) if grid.header else (np.ones_like(signed),):
        if not rows.any():
            continue
        numbers = read_numbers(grid.pick(rows), j, heading, mark)
        unit = 100 if numbers.percent else stated
        if numbers.currency or (own != 1 and unit is None):
            form = "basis points, where 10 is 0.1%," if own != 1 else "fractions, such as 0.05,"
            raise InputError(
                f"{grid.place}: the unit of the column {heading} is not clear. Give {form} in a "
                f"column called {name}, or write each number with a percent sign."
            )
        values[rows] = numbers.values if unit == own else numbers.values * own / (unit or 1)
    return values


def _refuse_rivals(records: Records, names: list[str], values: list[str]) -> None:
    first: dict[str, int] = {}
    for row, name in enumerate(names):
        if values[first.setdefault(name, row)] != values[row]:
            raise InputError(
                f"{records.grid.where(first[name])} and {records.grid.line(row)}: {name} is given "
                "twice, with different values. Keep one."
            )
