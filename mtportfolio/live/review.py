"""A real account beside its backtest, from the journal alone.

The backtest follows the latest terms on the latest prices. It starts with the account's first value
and has no flows. From one entry to the next, the gap between them grows as the backtest does, and
by what the account gained beyond that. This gain is split exactly, in this order:

    flows             The money paid in or taken out, less its cash drag
    costs and income  The unexplained cash that is no flow, the fall of a price by its dividend,
                      and the fees that the backtest does not pay, or not yet, less the backtest's
                      own interest and costs of holding
    revised prices    Any other restatement of the account's prices or of the backtest's return
    strategy changes  That restatement of the backtest's return, if the terms have changed since
    the rest          The tracking difference, which goes to the part that `tracking.Phase` names
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from mtportfolio.errors import InputError, as_typed, listing
from mtportfolio.live.attribution import Attribution
from mtportfolio.live.flows import IdleFlows
from mtportfolio.live.income import Income, history_changed
from mtportfolio.live.reconcile import (
    Position,
    Reconciliation,
    reconcile_all,
    set_aside_after,
    value_of,
)
from mtportfolio.live.splits import ratio_text
from mtportfolio.live.terms import changes
from mtportfolio.live.tracking import Phase, after_orders, first_phase, traded_by
from mtportfolio.storage import journal as stored
from mtportfolio.storage.journal import Entry, Event, EventKind, ListedTrade, Review, ReviewedDay
from mtportfolio.version import VERSION

_WORTH_A_MENTION = 0.0005  # Of an account. Smaller costs, income and revisions are not events.
_NAMED = 5  # Assets that one event names
# A statement has one sum of cash, so nothing tells a flow that was not stated from a commission.
_INFERRED = "Found from the cash, so it may include that day's costs and income"


class _Reviewer:
    """Goes through a journal an entry at a time."""

    def __init__(self, entries: Sequence[Entry], backtest: dict[str, float]) -> None:
        first = entries[0]
        self._entries = entries
        self._backtest = backtest
        self._closes = sorted(backtest)
        self._asked_for = {self._close_of(entry["filled_from"]) for entry in entries}
        self.attribution = Attribution(value_of(first))
        self._switches = self._changes_of_terms()
        self._income = Income()
        self.unstated_deposits = 0.0
        self._idle = IdleFlows()
        self._prepaid_fees = 0.0  # Those of the last close, which the backtest shows a day later

        self._phase = first_phase(first, self._backtest_enters_too())
        self._cause: Event | None = None  # The event that began the phase
        if self._phase is Phase.ENTERING:
            held = "other weights than the backtest" if first["shares"] else "cash"
            self._cause = self.attribution.event(first["day"], "start", None, held)

    def days(self) -> list[ReviewedDay]:
        """The figures of each entry."""
        days = [self._row(self._entries[0], flow=0.0, restated=0.0, missed=False)]
        pairs = pairwise(self._entries)
        for (earlier, later), found in zip(pairs, reconcile_all(self._entries), strict=True):
            days.append(self._next_day(earlier, later, found))
        return days

    def _row(self, entry: Entry, flow: float, restated: float, missed: bool) -> ReviewedDay:
        return ReviewedDay(
            date=entry["day"],
            account=value_of(entry),
            backtest=self.attribution.backtest,
            **self.attribution.parts,
            flow=flow,
            restated=restated,
            missed=missed,
            history_changed=history_changed(entry),
        )

    def _next_day(self, earlier: Entry, later: Entry, found: Reconciliation) -> ReviewedDay:
        growth = later["backtest_growth"]
        if earlier["day"] in self._backtest and later["day"] in self._backtest:
            growth = self._backtest[later["day"]] / self._backtest[earlier["day"]]
        self.attribution.grow(growth)
        if later["day"] in self._switches:
            self._phase = Phase.SWITCHING
            self._cause = self._switches[later["day"]]
        miss = self._missed_trade(earlier, later, found)
        if miss is not None and self._phase is Phase.TRACKING:
            self._phase = Phase.MISSED
            self._cause = miss

        self._book_restatements(earlier, later, found, growth)
        flow = self._book_cash(earlier, later, found)
        self._book_fees(later, found, growth)
        # The broker's interest and charges are in the cash, so set the backtest's against them.
        carry = value_of(earlier) * later.get("backtest_carry", 0.0)
        self.attribution.book("costs_and_income", -carry)
        tracking_difference = value_of(later) - self.attribution.explained
        self.attribution.book(self._phase.value, tracking_difference, self._cause)

        self._move_on(found, miss)
        restated = sum(position.restated for position in found.positions)
        return self._row(later, flow, restated, missed=miss is not None)

    # The phase

    def _backtest_enters_too(self) -> bool:
        """Whether the backtest waits in cash until the account's first trades, and pays for its."""
        trade_from = self._entries[-1]["options"]["trade_from"]
        first_close = self._close_of(self._entries[0]["filled_from"])
        return trade_from is not None and self._close_of(trade_from) >= first_close

    def _changes_of_terms(self) -> dict[str, Event]:
        events = {}
        for earlier, later in pairwise(self._entries):
            found = changes(earlier, later)
            if found:
                day = later["day"]
                events[day] = self.attribution.event(day, "strategy_change", None, "; ".join(found))
        return events

    def _close_of(self, day: str) -> str:
        """The first close on or after a day, which may have been a holiday that nobody knew of."""
        position = bisect_left(self._closes, day)
        return self._closes[position] if position < len(self._closes) else day

    def _missed_trade(self, earlier: Entry, later: Entry, found: Reconciliation) -> Event | None:
        """The event of trades that were not made as listed, never listed, or could not be made."""
        wrong = [position for position in found.positions if not position.as_listed]
        if wrong:
            amount = sum(abs(position.excess) for position in wrong)
            detail = f"not traded as listed: {_names(wrong)}"
            return self.attribution.event(later["day"], "missed_trade", amount, detail)

        # At lag 0 the trade at a close comes after that day's statement, and otherwise before it.
        outside = later["day"] if later["options"]["lag"] == 0 else earlier["day"]
        unasked = set(later["backtest_traded"]) - self._asked_for - {outside}
        closes = sorted(close for close in unasked if close > self._entries[0]["trade_at"])
        if closes:
            detail = f"no run listed the rebalance of {listing(closes, _NAMED)}"
            return self.attribution.event(later["day"], "missed_trade", None, detail)

        if later["unforeseen"]:
            names = listing(later["unforeseen"], _NAMED)
            detail = f"only the backtest could trade {names} on the day that its price returned"
            return self.attribution.event(later["day"], "missed_trade", None, detail)

        unsold = set(later["unsold"] or []) - set(earlier["unsold"] or [])
        if unsold:
            amount = sum(later["shares"][asset] * later["prices"][asset] for asset in unsold)
            detail = f"only the backtest could sell {listing(sorted(unsold), _NAMED)} with no price"
            return self.attribution.event(later["day"], "missed_trade", amount, detail)
        return None

    def _move_on(self, found: Reconciliation, miss: Event | None) -> None:
        """Find the phase of the next interval."""
        if miss is not None:
            self._phase = Phase.MISSED
            self._cause = miss
            return
        for entry in found.filled:
            if self._cause is not None and entry["day"] < self._cause["date"]:
                continue  # Orders that were listed before the phase began cannot mend its cause.
            phase = after_orders(self._phase, entry)
            if phase is Phase.TRACKING:
                if self._cause is not None and self._cause["amount"] is None:
                    self._cause["amount"] = traded_by(entry)  # What it took to put it right
                self._cause = None
            elif phase is not self._phase:
                detail = "the sales were left out, to buy only"
                self._cause = self.attribution.event(entry["day"], "missed_trade", None, detail)
            self._phase = phase

    # The parts that are known exactly

    def _book(
        self, part: str, money: float, entry: Entry, kind: EventKind, detail: str = ""
    ) -> None:
        """Book a sum, with an event of its own if it is large enough."""
        event = None
        if abs(money) > _WORTH_A_MENTION * value_of(entry):
            event = self.attribution.event(entry["day"], kind, abs(money), detail)
        self.attribution.book(part, money, event)

    def _book_restatements(
        self, earlier: Entry, later: Entry, found: Reconciliation, growth: float
    ) -> None:
        dividends: list[Position] = []
        revised: list[Position] = []
        for position in found.positions:
            if position.split != 1:
                detail = f"{position.asset}, {ratio_text(position.split)}"
                self.attribution.event(
                    later["day"], "split", abs(position.held) * position.price, detail
                )
            # A dividend lowers all the earlier prices alike, and so leaves the history as it was.
            is_dividend = position.is_ex_dividend and not history_changed(later)
            (dividends if is_dividend else revised).append(position)

        fall = sum(position.restated for position in dividends)
        self._book("costs_and_income", fall, later, "dividend", _most_restated(dividends))
        revision = sum(position.restated for position in revised)
        detail = f"the price of {_most_restated(revised)}"
        self._book("revised_prices", revision, later, "revision", detail)

        backtest_restated = value_of(earlier) * (later["backtest_growth"] - growth)
        switch = next((one for day, one in self._switches.items() if day > later["day"]), None)
        if switch is None:
            detail = "the backtest's return to this day"
            self._book("revised_prices", backtest_restated, later, "revision", detail)
        else:
            self.attribution.book("strategy_changes", backtest_restated, switch)

    def _book_cash(self, earlier: Entry, later: Entry, found: Reconciliation) -> float:
        """Book the flows and the unexplained cash, and return the net flow."""
        self._book_cash_drag(earlier, later, found)
        unstated = self._income.unstated_flow(earlier, later, found, history_changed(later))
        income = found.unexplained - unstated
        self._book("costs_and_income", income, later, "income" if income > 0 else "costs")
        self.unstated_deposits += max(unstated, 0.0)

        paid_in = found.deposit + max(unstated, 0.0)
        taken_out = found.taken_out + max(-unstated, 0.0)
        self._idle.move(later["day"], paid_in, taken_out)
        flows: dict[EventKind, float] = {"deposit": paid_in, "withdrawal": -taken_out}
        for kind, money in flows.items():
            if money:
                detail = _INFERRED if money * unstated > 0 else ""
                event = self.attribution.event(later["day"], kind, abs(money), detail)
                self.attribution.book("flows", money, event)
        return paid_in - taken_out

    def _book_cash_drag(self, earlier: Entry, later: Entry, found: Reconciliation) -> None:
        set_aside = found.set_aside + found.taken_out
        at_once = [entry for entry in found.filled if entry["filled_from"] <= earlier["day"]]
        cash = earlier["cash"]
        for entry in at_once:  # At lag 0
            self._idle.fill(entry, set_aside, found.as_listed)
            cash -= sum(trade["value"] for trade in entry["trades"])
        drag = self._idle.within(cash) * (later["backtest_growth"] - 1)
        self.attribution.book("flows", -drag)
        for entry in found.filled[len(at_once) :]:
            self._idle.fill(entry, set_aside, found.as_listed)

    def _book_fees(self, later: Entry, found: Reconciliation, growth: float) -> None:
        """Book those of a tracking account's fees that the backtest does not match by this day."""
        self.attribution.book("costs_and_income", self._prepaid_fees * growth)
        self._prepaid_fees = 0.0
        if self._phase is not Phase.TRACKING:
            return
        fees = sum(position.fees for position in found.positions)
        closes = {self._close_of(entry["filled_from"]) for entry in found.filled if entry["trades"]}
        shared = closes & set(later["backtest_traded"])
        if shared == {later["day"]}:
            self._prepaid_fees = fees
        if shared <= {later["day"]}:
            self.attribution.book("costs_and_income", -fees)


def _names(positions: Sequence[Position]) -> str:
    return listing((position.asset for position in positions), _NAMED)


def _most_restated(positions: Sequence[Position]) -> str:
    """The names of those that make up the restatement, without those whose rounding has moved."""
    total = sum(abs(position.restated) for position in positions)
    return _names([position for position in positions if abs(position.restated) > total / 100])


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
        reviewer = _Reviewer(entries, stored.read_head(folder)["backtest"])
        reviewed = reviewer.days()
    except (KeyError, TypeError, ValueError, ZeroDivisionError) as error:
        raise InputError(
            f"The entries of the journal {folder} do not follow from one another "
            f"({type(error).__name__}: {error}). Restore any that were changed or deleted."
        ) from None

    last = reviewed[-1]
    events = reviewer.attribution.events
    paid_in = _total(events, "deposit")
    taken_out = _total(events, "withdrawal")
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
        net_flows=paid_in - taken_out,
        paid_in=paid_in,
        paid_in_unstated=reviewer.unstated_deposits,
        taken_out=taken_out,
        gain=last["account"] - reviewed[0]["account"] - paid_in + taken_out,
        set_aside=set_aside_after(entries),
        gap=last["account"] - last["backtest"],
        parts=reviewer.attribution.parts,
        days=reviewed,
        events=events,
        orders=[
            ListedTrade(trade_at=entry["trade_at"], **order)
            for entry in entries
            for order in entry["trades"]
        ],
    )


def _total(events: Sequence[Event], kind: EventKind) -> float:
    return sum((event["amount"] or 0.0 for event in events if event["kind"] == kind), 0.0)
