"""Telling a real account's income from money that was paid in.

A deposit that is taken for income would show as a gain. So cash that arrives is income only as far
as something explains it: the dividends that the prices have shown, interest on the cash, or the
fills of the trades that were made. Cash that goes is a cost unless there is much of it, since a fee
that is taken for a withdrawal would flatter too.
"""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise

from mtportfolio.live.reconcile import Reconciliation, reconcile_all, value_of
from mtportfolio.options.ordering import DATA_CHANGED
from mtportfolio.storage.journal import Entry, Statement

DIVIDEND_DELAY = timedelta(days=90)  # Few dividends are paid later after their ex-dividend date.
_INTEREST_DELAY = timedelta(days=35)  # Brokers pay it monthly.
_YEAR = timedelta(days=365.25)
_HIGH_YIELD = 0.05  # A year, of cash or of holdings
_CENT = 0.01


class _Receivable:
    """Money that has been earned, and has not come in as cash. It lapses after a delay."""

    def __init__(self, delay: timedelta) -> None:
        self._delay = delay
        self._by_day: dict[date, float] = {}

    def add(self, today: date, money: float) -> None:
        """Note that of a new day, and forget what is too old to be paid."""
        self._by_day[today] = money
        self._by_day = {
            day: due for day, due in self._by_day.items() if due > 0 and today - day <= self._delay
        }

    def receive(self, money: float) -> float:
        """Count some cash as the payment of the oldest, and return what is left of that cash."""
        for day, due in self._by_day.items():
            paid = min(due, money)
            self._by_day[day] = due - paid
            money -= paid
        return money

    @property
    def total(self) -> float:
        """The money that is still to come."""
        return sum(self._by_day.values())


class Income:
    """What an account may yet receive or be charged. It follows a journal an entry at a time."""

    def __init__(self) -> None:
        self._dividends = _Receivable(DIVIDEND_DELAY)
        self._owed = _Receivable(DIVIDEND_DELAY)  # The dividends of short positions
        self._interest = _Receivable(_INTEREST_DELAY)  # The most that is plausible

    def unstated_flow(
        self, earlier: Entry, later: Statement, found: Reconciliation, is_revised: bool
    ) -> float:
        """The part of the unexplained cash that was paid in or taken out, and is not income.

        `is_revised` says that the history of prices has changed, so that they show no dividends.
        """
        today = date.fromisoformat(later["day"])
        years = (today - date.fromisoformat(earlier["day"])) / _YEAR
        fallen = [] if is_revised else [one for one in found.positions if one.is_ex_dividend]
        self._dividends.add(today, -sum(one.restated for one in fallen if one.held > 0))
        self._owed.add(today, sum(one.restated for one in fallen if one.held < 0))
        cash = earlier["cash"] - sum(position.cost for position in found.positions)
        rate = max(_HIGH_YIELD, earlier["options"]["cash_rate"] or 0.0)
        self._interest.add(today, cash * rate * years)

        if found.unexplained < 0:
            if -found.unexplained > found.small + self._owed.total:
                return found.unexplained
            self._owed.receive(-found.unexplained)
            return 0.0

        beyond_dividends = self._dividends.receive(found.unexplained)
        plausible = self._interest.total + found.saved_on_fills + _CENT
        if later.get("deposit_stated"):
            # The user's word holds, unless there is far too much for dividends that no price shows.
            plausible += found.small + value_of(earlier) * _HIGH_YIELD * years
        if beyond_dividends > plausible:
            return beyond_dividends  # Interest and good fills may be in it, but none is known to.
        self._interest.receive(beyond_dividends)
        return 0.0


def history_changed(entry: Entry) -> bool:
    """Whether an entry's data had another history than that of the entry before."""
    return any(notice["code"] == DATA_CHANGED for notice in entry["notices"])


def income_after(entries: Sequence[Entry]) -> Income:
    """What was still to come after the last of some consecutive entries."""
    income = Income()
    for (earlier, later), found in zip(pairwise(entries), reconcile_all(entries), strict=True):
        income.unstated_flow(earlier, later, found, history_changed(later))
    return income
