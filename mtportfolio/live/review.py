"""A real account beside its backtest, from the journal alone.

The backtest starts with the account's first value, and has no flows. From one entry to the next,
the gap between them grows as the backtest does, and by what the account gained beyond that. This
gain is split exactly:

    flows           The money paid in, less what it missed while it waited in cash
    revised prices  The restatement of the account's prices, and of the backtest's return
    missed trades   All the rest, while the account is astray
    rounding        All the rest, while it is not

An account goes astray when it begins with other weights, makes other trades than were listed,
leaves out the sales, or asks for no orders for a close at which the backtest trades. It is back
once it has made trades that take it to the backtest's weights.
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from mtportfolio.errors import InputError, as_typed
from mtportfolio.live.interval import Interval, between, value_of
from mtportfolio.options.ordering import DATA_CHANGED
from mtportfolio.storage import journal as stored
from mtportfolio.storage.journal import Entry, Gap, ListedTrade, Review, ReviewedDay
from mtportfolio.version import VERSION

_ASTRAY = 0.01  # Of an account. Trades that leave more unlike the backtest do not bring it back.


class _Reviewer:
    """Goes through a journal an entry at a time."""

    def __init__(self, entries: Sequence[Entry], backtest: dict[str, float]) -> None:
        self._entries = entries
        self._backtest = backtest
        self._closes = sorted(backtest)
        self._asked_for = {self._close_of(entry["filled_from"]) for entry in entries}
        self._astray = entries[0]["misplaced"] > _ASTRAY or _repairs(entries[0])
        self._waiting = 0.0  # Money that is in the account because of a flow, and is not invested

    def days(self) -> list[ReviewedDay]:
        """The figures of each entry."""
        opening = value_of(self._entries[0])
        days = [
            ReviewedDay(
                date=self._entries[0]["day"],
                account=opening,
                backtest=opening,
                missed_trades=0.0,
                rounding=0.0,
                flows=0.0,
                revised_prices=0.0,
                flow=0.0,
                restated=0.0,
                missed=self._astray,
                history_changed=False,
            )
        ]
        open_entries: list[Entry] = []  # Those whose trades no statement has shown yet
        for earlier, later in pairwise(self._entries):
            open_entries = [
                entry for entry in open_entries if entry["filled_from"] > earlier["day"]
            ]
            open_entries.append(earlier)
            interval = between(earlier, later, open_entries, later["options"]["fee_bps"])
            days.append(self._next_day(days[-1], earlier, later, interval))
        return days

    def _next_day(
        self, before: ReviewedDay, earlier: Entry, later: Entry, interval: Interval
    ) -> ReviewedDay:
        seen_growth = later["backtest_growth"]
        growth = seen_growth
        if earlier["day"] in self._backtest and later["day"] in self._backtest:
            growth = self._backtest[later["day"]] / self._backtest[earlier["day"]]
        value = value_of(later)
        missed = not interval.as_listed or self._has_unasked_trade(earlier, later)

        flows = interval.flow - self._idle_money(earlier, interval) * (seen_growth - 1)
        revised = interval.restated + before["account"] * (seen_growth - growth)
        rest = value - before["account"] * growth - flows - revised
        is_astray = self._astray or missed
        self._note(interval, missed)
        return ReviewedDay(
            date=later["day"],
            account=value,
            backtest=before["backtest"] * growth,
            missed_trades=before["missed_trades"] * growth + (rest if is_astray else 0.0),
            rounding=before["rounding"] * growth + (0.0 if is_astray else rest),
            flows=before["flows"] * growth + flows,
            revised_prices=before["revised_prices"] * growth + revised,
            flow=interval.flow,
            restated=interval.restated,
            missed=missed,
            history_changed=any(one["code"] == DATA_CHANGED for one in later["notices"]),
        )

    def _close_of(self, day: str) -> str:
        """The first close on or after a day, which may have been a holiday that nobody knew of."""
        position = bisect_left(self._closes, day)
        return self._closes[position] if position < len(self._closes) else day

    def _has_unasked_trade(self, earlier: Entry, later: Entry) -> bool:
        """Whether the backtest traded between two entries, at a close that no run was for."""
        closes = set(later["backtest_traded"]) - self._asked_for
        if later["options"]["lag"] == 0:
            closes.discard(later["day"])  # That trade comes after the later statement.
        else:
            closes.discard(earlier["day"])
        return any(close > self._entries[0]["trade_at"] for close in closes)

    def _idle_money(self, earlier: Entry, interval: Interval) -> float:
        """The money of flows that was in cash from the earlier entry's close on."""
        at_once = [entry for entry in interval.orders if entry["filled_from"] <= earlier["day"]]
        if interval.as_listed and any(entry["trades"] for entry in at_once):
            return 0.0
        return min(self._waiting, max(earlier["cash"], 0.0))

    def _note(self, interval: Interval, missed: bool) -> None:
        """Bring the account's state up to the later entry's close."""
        for entry in interval.orders:
            if entry["due"] or entry["trades"]:
                # A band or a rule may take a faithful account elsewhere, because of its rounding.
                may_differ = self._astray or entry["buy_only"]
                self._astray = may_differ and entry["misplaced"] > _ASTRAY
            if entry["trades"] and interval.as_listed:
                self._waiting = 0.0
            self._waiting += entry["withdrawn"]
        self._astray |= missed
        self._waiting = max(self._waiting + interval.flow, 0.0)


def _repairs(first: Entry) -> bool:
    """Whether a journal begins with an account that its first trades move far."""
    traded = sum(abs(order["value"]) for order in first["trades"])
    return bool(first["shares"]) and traded > 2 * _ASTRAY * value_of(first)


def review(folder: Path) -> Review:
    """The figures of a journal."""
    days = stored.days_in(folder) if stored.is_journal(folder) else []
    if not days:
        raise InputError(
            f"{folder} holds no journal. Give a folder that orders wrote as its "
            f"{as_typed('--journal')}."
        )
    entries = [stored.read_entry(folder, day) for day in days]
    try:
        reviewed = _Reviewer(entries, stored.read_head(folder)["backtest"]).days()
    except (KeyError, TypeError, ValueError, ZeroDivisionError) as error:
        raise InputError(
            f"The entries of the journal {folder} do not follow from one another "
            f"({type(error).__name__}: {error}). Restore any that were changed or deleted."
        ) from None

    last = reviewed[-1]
    return Review(
        format=stored.FORMAT,
        kind="journal",
        version=VERSION,
        strategy=entries[-1]["strategy"],
        market=entries[-1]["market"],
        options=entries[-1]["options"],
        start=days[0],
        end=days[-1],
        opening_value=reviewed[0]["account"],
        account=last["account"],
        backtest=last["backtest"],
        net_flows=sum(day["flow"] for day in reviewed),
        gap=last["account"] - last["backtest"],
        parts=Gap(
            missed_trades=last["missed_trades"],
            rounding=last["rounding"],
            flows=last["flows"],
            revised_prices=last["revised_prices"],
        ),
        days=reviewed,
        orders=[
            ListedTrade(trade_at=entry["trade_at"], **order)
            for entry in entries
            for order in entry["trades"]
        ],
    )
