"""A whole column of dates. One order of day, month and year holds for all of it."""

import re
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtportfolio.data_sources.files import dates
from mtportfolio.data_sources.files.cells import CellGrid, Positions
from mtportfolio.errors import InputError, as_typed
from mtportfolio.notices import notify

Days = NDArray[Any]
# Ways of writing a date. A column that mixes them has been half converted by a spreadsheet.
_ORDINARY, _YEAR, _MONTH, _YEAR_LAST, _COUNT = range(5)
_FORM_OF_DIGITS = {4: _YEAR, 6: _MONTH, 8: _ORDINARY}
_UTC_HOUR = re.compile(r"[T ](\d\d):[03]0(:00(\.0+)?)?(Z|\+00| ?UTC)|[T ](00|23):00(:00)?[-+]")
_NO_HOUR = -1
_LATE = 11  # From this hour in UTC, it is the next day somewhere.
_SUNDAY, _FRIDAY, _SATURDAY = 0, 5, 6  # The remainders of their ordinals by 7


@dataclass(frozen=True)
class _Cells:
    """The distinct cells of a column, and for each row the position of its cell among them."""

    grid: CellGrid
    texts: list[str]
    positions: Positions

    def at(self, position: Any) -> str:
        """One of the cells and its place, for a message."""
        row = int((self.positions == position).argmax())
        return f"{self.grid.where(row)}: the date {self.texts[position]!r}"


def read_dates(
    grid: CellGrid, codes: Positions, texts: list[str], order: str | None, certain: bool = False
) -> Days:
    """The day since 1970 of each row, whose cell is `texts[code]`.

    `certain` refuses a time that might belong to the next day, where a day early is look-ahead.
    """
    is_used = np.bincount(codes, minlength=len(texts)) > 0
    positions = (is_used.cumsum(dtype=np.int32) - 1)[codes]
    cells = _Cells(grid, [texts[code] for code in np.flatnonzero(is_used).tolist()], positions)
    *ordinals, forms, hours = np.array([_facts(text) for text in cells.texts]).T
    families = np.where(forms == _COUNT, _ORDINARY, forms)
    odd = families != families[0]
    if odd.any():
        raise InputError(
            f"{cells.at(odd.argmax())} is written unlike {cells.texts[0]!r}. Check that day and "
            "month were not swapped in some rows, and write all the dates one way."
        )
    days = _in_one_order(dict(zip(dates.ORDERS, ordinals, strict=True)), cells, order)
    short_years = not re.search(r"\d{4}|^\d\d\D\d{3}", cells.texts[0])
    if short_years:
        days = _in_one_century(days, cells)
    if short_years or forms[0] in (_YEAR, _COUNT):
        text = f"{cells.at(0)} was read as {date.fromordinal(days[0])}, and the rest likewise."
        notify("date-format", "info", text)
    days = _local_days(days, hours, cells, certain)
    return (days - dates.UNIX_ZERO.toordinal()).astype(np.int32)[positions]


@lru_cache(maxsize=1 << 16)
def _facts(text: str) -> tuple[int, ...]:
    """A date's ordinal in each order or 0, its form, and its hour if that is in UTC."""
    ordinals = [day.toordinal() if day else 0 for day in dates.readings(text)]
    if dates.is_bare(text):
        digits = re.split("[.,]", text)[0]
        seconds = dates.unix_seconds(digits)
        hour = _NO_HOUR if seconds is None else seconds // 3600 % 24
        return (*ordinals, _FORM_OF_DIGITS.get(len(digits), _COUNT), hour)
    form = _YEAR_LAST if re.match(r"\d\d? ?[-/.] ?\d\d? ?[-/.]", text) else _ORDINARY
    time = _UTC_HOUR.search(text)
    return (*ordinals, form, int(time[1] or time[5]) if time else _NO_HOUR)


def _in_one_order(days: dict[str, Days], cells: _Cells, stated: str | None) -> Days:
    """The ordinals in the one order that fits all the cells."""
    fits = _orders_that_fit(days, cells, stated)
    differs = np.any([days[name] != days[fits[0]] for name in fits], axis=0)
    if not differs.any():
        return days[fits[0]]
    first = int(differs.argmax())
    if fits == ["dmy", "mdy"] and re.match(r"\d+\. ?\d+\.", cells.texts[first]):
        option = as_typed("--date-order", "mdy")
        text = f"{cells.at(first)} was read day first. {option} changes that."
        notify("date-order", "caution", text)
        return days["dmy"]
    meanings = dict.fromkeys(f"{date.fromordinal(days[name][first]):%d %B %Y}" for name in fits)
    options = " or ".join(as_typed("--date-order", name) for name in fits)
    raise InputError(
        f"{cells.at(first)} could be {' or '.join(meanings)}, and no other row settles the order "
        f"of day and month. Give {options}."
    )


def _orders_that_fit(days: dict[str, Days], cells: _Cells, stated: str | None) -> list[str]:
    orders = [stated] if stated else list(dates.ORDERS)
    fits = [name for name in orders if days[name].all()]
    if not fits:
        best = max(orders, key=lambda name: np.count_nonzero(days[name]))
        option = as_typed("--date-order")
        source = f"{option} gives" if stated else "the other dates have"
        raise InputError(
            f"{cells.at(days[best].argmin())} does not exist in the order {best}, which {source}. "
            f"Correct it, or change {option}."
        )
    if len(fits) > 1 and "ymd" in fits:
        # Nobody writes the year first beside a month's name. Nor are daily rows a year apart.
        names_month = re.search("[A-Za-z]{3}", dates.without_time(cells.texts[0]))
        if names_month or (_step(days[fits[0]]) <= 7 and _step(days["ymd"]) >= 300):
            fits.remove("ymd")
    return fits


def _step(days: Days) -> float:
    return float(np.median(np.abs(np.diff(days)))) if len(days) > 2 else np.nan


def _in_one_century(ordinals: Days, cells: _Cells) -> Days:
    """Years of two digits that run from 49 into 50 began in the 1900s, and not in the 2000s."""
    days = [date.fromordinal(ordinal) for ordinal in ordinals.tolist()]
    years = {day.year for day in days}
    if 1900 + dates.CENTURY_PIVOT not in years:
        return ordinals
    first = 2000 + dates.CENTURY_PIVOT
    while first - 1 in years:
        first -= 1
    if first <= 2000:
        raise InputError(f"{cells.at(0)} could be in either century. Write the years in full.")
    moved = [day.replace(year=day.year - 100) if day.year >= first else day for day in days]
    return np.array([day.toordinal() for day in moved])


def _local_days(days: Days, hours: Days, cells: _Cells, certain: bool) -> Days:
    """The days, with each local midnight that was written in UTC moved to the next day.

    Late times are such midnights if they are 23:00 among midnights, or run from Sunday to Thursday.
    They are not if they run from Monday to Friday.
    """
    late = hours >= _LATE
    if not late.any():
        return days
    weekend = set((days[late] % 7).tolist()) & {_FRIDAY, _SATURDAY, _SUNDAY}
    if set(hours.tolist()) == {0, 23} or weekend == {_SUNDAY}:
        text = (
            f"{cells.at(late.argmax())} and those like it were read as the next day, being "
            "midnight in summer time or further east. If they are not, write the dates without "
            "times."
        )
        notify("dates-moved", "caution", text)
        return np.where(late, days + 1, days)
    if certain and weekend != {_FRIDAY}:
        raise InputError(
            f"{cells.at(late.argmax())} could be that day, or midnight of the next in a zone to "
            "the east. Give this table and the prices local dates without times."
        )
    return days
