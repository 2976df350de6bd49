"""Dates as people write them. One order of day, month and year holds for a whole column."""

import calendar
import re
from collections.abc import Callable
from datetime import date, timedelta
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtportfolio.data_sources.files.cells import CellGrid, Positions
from mtportfolio.data_sources.files.column_names import key
from mtportfolio.errors import InputError
from mtportfolio.notices import Notice

ORDERS = ("dmy", "mdy", "ymd")
Readings = tuple[date | None, ...]

_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei maj",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus augusti",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_MONTHS = {
    key(name)[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if key(name)[:length] != "jui"
}
_TIME = re.compile(r"(T|,? |_)(\d{1,2}(:\d\d.*|[h.]\d\d Uhr|h\d\d)|((?<=T)|(?<=\d{8}.))\d{6}Z?)$")
_WEEKDAY = r"(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?"
# In other languages a weekday is known by its place: before a whole date, or in brackets after it.
_ANY_WEEKDAY = (
    r"^([a-zé]{2,3}[.,]+|[a-z]{2}|\w+([td]ag|d[iì]|nes|[tvl]es|woch),?) (?=\d+\W+\w+\W+\w)"
)
_FILLER = re.compile(
    rf"{_ANY_WEEKDAY}|\(\D{{1,3}}\)$|\b({_WEEKDAY}|de|of)\b[.,]?|(?<=\d)(st|nd|rd|th|er)\b"
)
_THREE_PARTS = re.compile(r"(\d{1,4}) ?([-/. ]) ?(\d{1,2}) ?\2 ?(\d{1,4})\.?")
_BARE = re.compile(r"(\d+)(\.0*)?|\d{5}[.,]\d+|\d\.\d*e\+04")
_NOT_A_DATE: Readings = (None, None, None)
_EXCEL_ZERO, _UNIX_ZERO = date(1899, 12, 30), date(1970, 1, 1)
_YEAR_LAST = -1
_LATE = 11  # From this hour in UTC, it is the next day somewhere.
_FIRST_YEAR, _LAST_YEAR = 1700, 2400


def _day(year: str, month: str | int, day: str | None) -> date | None:
    """The date with these parts, or the month's last day if there is no day."""
    number = int(year)
    if len(year) == 2:
        number += 2000 if 2000 + number <= date.today().year + 1 else 1900
    if len(year) not in (2, 4) or not _FIRST_YEAR <= number <= _LAST_YEAR or len(day or "") > 2:
        return None
    try:
        last = calendar.monthrange(number, int(month))[1]
        return date(number, int(month), last if day is None else int(day))
    except ValueError:
        return None


def is_bare(text: str) -> bool:
    """Whether a cell is a plain number, and so a date only if its column is known to hold dates."""
    return _BARE.fullmatch(text) is not None


@lru_cache(maxsize=1 << 16)
def readings(text: str) -> Readings:
    """The date that a clean cell gives in each of `ORDERS`, or None. Any time is left off."""
    if not 4 <= len(text) <= 60:
        return _NOT_A_DATE
    text = _FILLER.sub("", _TIME.sub("", text).lower())
    text = re.sub(r" ?[年月년월] ?", "-", text).strip(" ,-日일")
    if re.fullmatch(r"[12]\d([,.' ]\d{3}){2}", text):  # YYYYMMDD, formatted as a number
        text = re.sub(r"\D", "", text)
    if bare := _BARE.fullmatch(text):
        return _from_digits(bare[1] or str(int(float(text.replace(",", ".")))))
    if match := _THREE_PARTS.fullmatch(text):
        a, _, b, c = match.groups()
        return (
            (_day(a, b, c),) * 3 if len(a) == 4 else (_day(c, b, a), _day(c, a, b), _day(a, b, c))
        )
    if match := re.fullmatch(r"(?P<y>\d{4})[-/m](?P<m>\d\d?)", text) or re.fullmatch(
        r"(?P<m>\d\d?)[-/](?P<y>\d{4})", text
    ):
        return (_day(match["y"], match["m"], None),) * 3
    if match := re.fullmatch(r"(\d{4})[- ]?q([1-4])", text):
        return (_day(match[1], 3 * int(match[2]), None),) * 3
    words, numbers = re.findall(r"[^\W\d_]+", text), re.findall(r"[0-9]+", text)
    month = _MONTHS.get(key(words[0])) if len(words) == 1 else None
    if month and len(numbers) == 2:
        a, b = numbers
        usual = _day(a, month, b) if len(a) == 4 else _day(b, month, a)
        return usual, usual, usual if len(b) == 4 else _day(a, month, b)
    if month and len(numbers) == 1 and (len(numbers[0]) == 4 or text.startswith(words[0])):
        return (_day(numbers[0], month, None),) * 3
    return _NOT_A_DATE


def _from_digits(digits: str) -> Readings:
    size, day = len(digits), None
    if size == 8:
        day = _day(digits[:4], digits[4:6], digits[6:])
        if day is None:
            a, b, year = digits[:2], digits[2:4], digits[4:]
            return _day(year, b, a), _day(year, a, b), None
    elif size in (4, 6):
        day = _day(digits[:4], digits[4:] or 12, None)
    elif size == 5 and int(digits) < 80_000:
        day = _EXCEL_ZERO + timedelta(int(digits))
    elif (seconds := unix_seconds(digits)) is not None:
        day = _UNIX_ZERO + timedelta(seconds=seconds)
    return (day,) * 3


def unix_seconds(digits: str) -> int | None:
    """The time that a count of seconds since 1970 gives, or of milli-, micro- or nanoseconds."""
    size = len(digits)
    if not digits.isdecimal() or size not in (9, 10, 12, 13, 15, 16, 18, 19):
        return None
    return int(digits[: 9 + size % 3])


def is_date(text: str) -> bool:
    """Whether a clean cell is a date in some order."""
    return any(readings(text))


@lru_cache(maxsize=1 << 16)
def _facts(text: str) -> tuple[int, ...]:
    """A date's ordinal in each order or 0, its form, and its hour if that is in UTC.

    The form is the count of digits for a plain number, `_YEAR_LAST` for 1/2/2024, and otherwise 0.
    """
    bare = len(re.split("[.,]", text)[0]) if is_bare(text) else 0
    form = _YEAR_LAST if re.match(r"\d\d? ?[-/.] ?\d\d? ?[-/.]", text) else bare
    days = (day.toordinal() if day else 0 for day in readings(text))
    if (seconds := unix_seconds(text[:bare])) is not None:
        return (*days, form, seconds // 3600 % 24)
    hour = re.search(r"[T ](\d\d):[03]0(:00(\.0+)?)?(Z|\+00| ?UTC)|[T ](00|23):00(:00)?[-+]", text)
    return (*days, form, int(hour[1] or hour[5]) if hour else -1)


def _are_eves(days: NDArray[Any], hours: NDArray[Any]) -> bool | None:
    """Whether the late times are midnights to the east, of the next day. None if nothing shows it.

    They are if they are 23:00 among midnights, or run from Sunday to Thursday. They are not if they
    run from Monday to Friday.
    """
    weekdays = set((days[hours >= _LATE] % 7).tolist())  # Sunday is 0.
    telling = weekdays & {0, 5, 6}
    if set(hours.tolist()) == {0, 23} or telling == {0}:
        return True
    return False if not weekdays or telling == {5} else None


def read_dates(
    grid: CellGrid, codes: Positions, texts: list[str], order: str | None, certain: bool = False
) -> tuple[NDArray[Any], list[Notice]]:
    """The day of each row, whose cell is `texts[code]`, and notices of what was assumed.

    `certain` refuses a time that might belong to the next day, where a day early is look-ahead.
    """
    used = np.flatnonzero(np.bincount(codes, minlength=len(texts)))
    cells = [texts[code] for code in used.tolist()]
    *ordinals, forms, hours = np.array([_facts(cell) for cell in cells]).T

    def at(position: Any) -> str:
        row = int((codes == used[position]).argmax())
        return f"{grid.where(row)}: the date {cells[position]!r}"

    # A spreadsheet that converts only some of a column's dates has swapped their days and months.
    families = np.where(np.isin(forms, (4, 6, _YEAR_LAST)), forms, 0)
    if (odd := families != families[0]).any():
        raise InputError(
            f"{at(odd.argmax())} is written unlike {cells[0]!r}. Check that day and month were not "
            "swapped in some rows, and write all the dates one way."
        )
    days, notices = _in_order(dict(zip(ORDERS, ordinals, strict=True)), cells, order, at)
    if forms[0] not in (0, 6, 8, _YEAR_LAST) or not re.search(r"\d{4}|^\d\d\D\d{3}", cells[0]):
        text = f"{at(0)} was read as {date.fromordinal(days[0])}, and the rest likewise."
        notices.append(Notice("date-format", "info", text))
    late, eves = hours >= _LATE, _are_eves(days, hours)
    if eves is None and certain:
        raise InputError(
            f"{at(late.argmax())} could be that day, or midnight of the next in a zone to the "
            "east. Give the weights and the prices local dates without times."
        )
    if eves:
        notices.append(
            Notice(
                "dates-moved",
                "caution",
                f"{at(late.argmax())} and those like it were read as the next day, being midnight "
                "in summer time or further east. If they are not, write the dates without times.",
            )
        )
        days = days + late
    by_code = np.zeros(len(texts), dtype=np.int32)
    by_code[used] = days - _UNIX_ZERO.toordinal()
    return by_code[codes], notices


def _in_order(
    days: dict[str, NDArray[Any]], cells: list[str], order: str | None, at: Callable[[Any], str]
) -> tuple[NDArray[Any], list[Notice]]:
    """The ordinals in the one order that fits all the cells, and any notice."""
    fits = [name for name in ([order] if order else ORDERS) if days[name].all()]
    if not fits:
        best = order or max(ORDERS, key=lambda name: np.count_nonzero(days[name]))
        raise InputError(
            f"{at(days[best].argmin())} does not exist in the order {best}, which "
            f"{'--date-order gives' if order else 'the other dates have'}. Correct it, or "
            "change --date-order."
        )
    if len(fits) > 1 and "ymd" in fits:
        named = re.search("[A-Za-z]{3}", _TIME.sub("", cells[0]))
        if named or _step(days[fits[0]]) <= 7 < 300 <= _step(days["ymd"]):
            fits.remove("ymd")
    doubt = np.flatnonzero(np.any([days[name] != days[fits[0]] for name in fits], axis=0))
    if not len(doubt):
        return days[fits[0]], []
    if fits == ["dmy", "mdy"] and re.match(r"\d+\. ?\d+\.", cells[doubt[0]]):
        text = f"{at(doubt[0])} was read day first. --date-order mdy changes that."
        return days["dmy"], [Notice("date-order", "caution", text)]
    meanings = dict.fromkeys(f"{date.fromordinal(days[name][doubt[0]]):%d %B %Y}" for name in fits)
    raise InputError(
        f"{at(doubt[0])} could be {' or '.join(meanings)}, and no other row settles the order "
        f"of day and month. Give {' or '.join(f'--date-order {name}' for name in fits)}."
    )


def _step(days: NDArray[Any]) -> float:
    return float(np.median(np.abs(np.diff(days)))) if len(days) > 2 else np.nan
