"""The days on which an exchange will be shut, from exchange_calendars."""

from functools import cache

import numpy as np
import pandas as pd

from mtportfolio.errors import listing, unknown
from mtportfolio.market.clock import Clock, to_days
from mtportfolio.notices import Notice

_YEAR = 366
_MAX_AHEAD = 10 * _YEAR
_ODD_DAYS = 2  # With prices on a holiday, in a year, that do not discredit the calendar
_TELLING = 5  # Holidays that are enough to know an exchange by
# Each takes a tenth of a second to build, so only the largest exchanges are tried.
_LARGEST = ("XNYS", "XLON", "XETR", "XPAR", "XSWX", "XTSE", "XTKS", "XHKG", "XASX", "XSHG", "XBOM")


@cache
def _sessions(name: str, first: int, last: int) -> tuple[pd.Index, pd.Timestamp, pd.Timestamp]:
    """The trading days of these years, and the first and last days that the calendar knows."""
    from exchange_calendars import get_calendar

    since, until = pd.Timestamp(first, 1, 1), pd.Timestamp(last, 12, 31)
    try:
        return get_calendar(name, start=since, end=until).sessions, since, until
    except ValueError:  # Some exchanges announce their holidays a year at a time.
        calendar = get_calendar(name)
        return calendar.sessions, calendar.first_session, calendar.last_session


def calendar_of(clock: Clock) -> str | None:
    """The large exchange that was open on exactly the last year's dates, if there is one."""
    if clock.days is None or clock.trading_days > 1:
        return None
    days = clock.days[clock.days >= clock.days[-1] - _YEAR].astype("datetime64[D]")
    if np.busday_count(days[:-1] + 1, days[1:]).sum() < _TELLING:
        return None
    dates = pd.DatetimeIndex(days)
    for name in _LARGEST:
        sessions = _sessions(name, dates[0].year, dates[-1].year)[0].to_numpy("datetime64[D]")
        if np.array_equal(sessions[(sessions >= days[0]) & (sessions <= days[-1])], days):
            return name
    return None


def coming_holidays(
    code: str, clock: Clock, lag: int, next_date: str | None
) -> tuple[tuple[int, ...], list[Notice]]:
    """The days after the last price on which the exchange is shut, as far as the next trade."""
    import exchange_calendars

    days = clock.dated("--calendar", "Leave it out.")
    names = {name.casefold(): name for name in exchange_calendars.get_calendar_names()}
    if (name := names.get(str(code).casefold())) is None:
        codes = exchange_calendars.get_calendar_names(include_aliases=False)
        raise unknown("exchange", code, codes, "for --calendar")
    last = int(days[-1])
    ahead = 0 if next_date is None else int(to_days(np.datetime64(next_date))) - last
    ahead = min(max(ahead, 2 * (lag + 1) * clock.trading_days) + 14, _MAX_AHEAD)
    first, end = (pd.Timestamp(np.datetime64(day, "D")) for day in (last - _YEAR, last + ahead))
    sessions, since, until = _sessions(name, first.year, end.year)
    notices = []
    if since > first or until < end:
        text = (
            f"The calendar of {name} runs from {since:%Y-%m-%d} to {until:%Y-%m-%d}, so other "
            "holidays were not allowed for. Check the date of the trade, or upgrade "
            "exchange_calendars."
        )
        notices.append(Notice("calendar-ends", "caution", text))
    covered = pd.date_range(max(first, since), min(end, until))
    shut = to_days(covered.difference(sessions).to_numpy())
    if clock.trading_days == 1 and len(odd := np.intersect1d(shut, days)) > _ODD_DAYS:
        text = (
            f"There are prices for days on which {name} was shut, so it may be the wrong "
            f"calendar: {listing(odd.astype('datetime64[D]'), 4)}."
        )
        notices.append(Notice("wrong-calendar", "serious", text))
    return tuple(shut[shut > last].tolist()), notices
