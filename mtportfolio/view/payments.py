"""A plan of deposits and withdrawals, and what it makes due at each close."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.market.clock import Clock, Days, coming_days, months, to_days, weekdays
from mtportfolio.market.market import DAYS_A_YEAR
from mtportfolio.options.flows import RegularFlow

MONTHS_IN = {"monthly": 1, "quarterly": 3, "yearly": 12}
_A_MONTH = 18  # The fewest trading days
_FIRST_DAYS = range(1, 5)  # Of a month
_LAST_DAYS = range(24, 32)
_ROUNDING = 1e-9  # Of a number of periods


class Payments(NamedTuple):
    """What is due at an account's opening and at each later close. A withdrawal is negative."""

    amounts: Array  # Money
    shares: Array  # Fractions of the balance
    drawn: Array  # The part of `amounts` that is regular withdrawals
    never_due: tuple[RegularFlow, ...] = ()  # The regular flows for which the run is too short

    def drawing(self, scale: float) -> "Payments":
        """The same with the regular withdrawals multiplied."""
        drawn = self.drawn * scale
        return self._replace(amounts=self.amounts - self.drawn + drawn, drawn=drawn)

    def rising(self, inflation: Array) -> "Payments":
        """The same with the amounts raised by this growth of prices in each period."""
        prices = np.append(1, inflation.cumprod())
        return self._replace(amounts=self.amounts * prices, drawn=self.drawn * prices)


@dataclass(frozen=True, eq=False)
class SavingsPlan:
    """The payments that the options ask for, whenever the account opens.

    Attributes:
        dated: The money that tables of payments pay in at the opening and at each close.
        at_start: Whether a regular payment is made at the start of its period, and not the end.
        from_opening: Whether quarters and years count from the opening, and not by the calendar.
            They always do for payments at the start.
        holidays: The days after the last close on which the exchange is known to be shut.
    """

    regular: tuple[RegularFlow, ...]
    dated: Array | None = None
    at_start: bool = False
    from_opening: bool = False
    holidays: tuple[int, ...] = ()

    def payments(self, clock: Clock, inflation: Array, start: int, stop: int) -> Payments:
        """What is due from close `start` to close `stop`, where close 0 is the market's opening.

        `inflation` has the growth of prices in each of the market's periods.
        """
        amounts, shares, drawn = np.zeros((3, stop - start + 1))
        never_due = []
        for flow in self.regular:
            counts = self.counts(flow, clock, start, stop)
            if not counts.any():
                never_due.append(flow)
            if flow.is_share:
                shares += (1 + flow.amount) ** counts - 1
            else:
                amounts += flow.amount * counts
                drawn += min(flow.amount, 0) * counts
        due = Payments(amounts, shares, drawn, tuple(never_due)).rising(inflation[start:stop])
        if self.dated is not None:
            due.amounts[:] += self.dated[start : stop + 1]
        return due

    def drawing(self, scale: float) -> "SavingsPlan":
        """The same with the regular withdrawals of money multiplied."""
        regular = [
            flow if flow.is_share or flow.amount > 0 else flow._replace(amount=flow.amount * scale)
            for flow in self.regular
        ]
        return replace(self, regular=tuple(regular))

    def counts(self, flow: RegularFlow, clock: Clock, start: int, stop: int) -> Array:
        """How many of a flow's payments are made at each close from `start` to `stop`."""
        if isinstance(flow.schedule, int) or flow.schedule == "every":
            size = min(1 if flow.schedule == "every" else int(flow.schedule), stop - start + 1)
            ended = np.arange(stop - start + 1) // size
            due = _begun(ended, (stop - start) % size == 0) if self.at_start else ended
            since = _closes_within(flow.since, clock, start, stop) / size
            until = _closes_within(flow.until, clock, start, stop) / size
        else:
            days = closes_and_next(clock, start, stop, self.holidays)
            if self.at_start:
                due = _due_in_advance(flow.schedule, days)
            else:
                first_month = int(months(days[:1])[0]) + 1 if self.from_opening else 0
                due, _ = calendar_periods(flow.schedule, days, first_month)
            years = period_in_years(flow.schedule, clock.periods_per_year)
            since = flow.since / years
            until = flow.until / years

        first = math.ceil(min(since, due[-1]) - _ROUNDING)
        last = math.floor(min(until, due[-1]) + _ROUNDING)
        return np.diff(np.maximum(np.minimum(due, last), first), prepend=first)


def _begun(ended: Array, last_ends_one: bool) -> Array:
    """How many periods have begun at each close. One that begins as the run ends does not count."""
    begun = ended + 1
    begun[-1] -= last_ends_one
    return begun


def _due_in_advance(schedule: str, days: Days) -> Array:
    """How many payments have fallen due at each close, if each opens a period.

    The first is at the opening and pays for a whole period, so periods count from there. Daily
    prices that begin just after a period does keep the calendar's dates.
    """
    by_calendar, ends_one = calendar_periods(schedule, days)
    if ends_one[0]:
        return _begun(by_calendar, ends_one[-1])
    ended, ends_own = _periods_from_opening(schedule, days)
    due = _begun(ended, ends_own[-1])
    first, second = months(days[:2])
    is_first_month = schedule in MONTHS_IN and first == second and first % MONTHS_IN[schedule] == 0
    if is_first_month and _days_of_month(days[:1])[0] in _FIRST_DAYS:
        return np.asarray(np.minimum(by_calendar + 1, due[-1]))
    return due


def _periods_from_opening(schedule: str, days: Days) -> tuple[Array, Array]:
    """As `calendar_periods`, for periods that end on the opening's day of the week or month."""
    if schedule == "weekly":
        return _ended((days - days[0] - 1) // 7)
    month = months(days)
    day = _days_of_month(days)
    last_day = day[0] if month[0] == month[1] else _LAST_DAYS[-1]
    return _ended((month - month[0] - (day <= last_day)) // MONTHS_IN[schedule])


def closes_and_next(clock: Clock, start: int, stop: int, holidays: tuple[int, ...]) -> Days:
    """The days from close `start` to close `stop`, and that of the close after them."""
    assert clock.days is not None
    days = clock.days[start : stop + 2].copy()
    if stop + 1 == len(clock.days):
        days = np.append(days, coming_days(clock, 1, None, holidays))
    if start == 0 and clock.trading_days >= _A_MONTH:
        # Before returns at the ends of months, an estimated opening may be a few days late.
        first, second = _days_of_month(days[:2])
        if first in _FIRST_DAYS and second in _LAST_DAYS:
            days[0] -= first
    return days


def _days_of_month(days: Days) -> Days:
    return days - to_days(months(days).astype("datetime64[M]")) + 1


def calendar_periods(schedule: str, days: Days, first_month: int = 0) -> tuple[Array, Array]:
    """How many periods have ended at each close since the first, and whether it ends one.

    A period ends at its last close, so `days` also has the day of the close that follows.
    """
    if schedule == "weekly":
        return _ended((days - weekdays(days)) // 7)
    return _ended((months(days) - first_month) // MONTHS_IN[schedule])


def _ended(blocks: Array) -> tuple[Array, Array]:
    """The same for any periods, given the number of the one that each day is in."""
    ends_one = blocks[1:] != blocks[:-1]
    ended = blocks[:-1] + ends_one
    return ended - ended[0], ends_one


def period_in_years(schedule: str | int, closes_a_year: float) -> float:
    """The time from one payment of a schedule to the next."""
    if isinstance(schedule, int) or schedule == "every":
        return (schedule if isinstance(schedule, int) else 1) / closes_a_year
    return 7 / DAYS_A_YEAR if schedule == "weekly" else MONTHS_IN[schedule] / 12


def _closes_within(years: float, clock: Clock, start: int, stop: int) -> float:
    """The number of periods from close `start` to the close nearest so many years later."""
    if years in (0, math.inf):
        return years
    if clock.days is None:
        return round(years * clock.periods_per_year)
    elapsed = (clock.days[start : stop + 1] - clock.days[start]) / DAYS_A_YEAR
    return math.inf if years > elapsed[-1] else int(np.abs(elapsed - years).argmin())
