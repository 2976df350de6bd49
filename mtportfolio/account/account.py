"""The account that every strategy trades. `step.py` says what it does in a period."""

from copy import copy
from dataclasses import replace

import numpy as np

from mtportfolio.account.books import Books, Log, Terms, new_books, new_log
from mtportfolio.account.costs import costs_of, has_costs
from mtportfolio.account.history import History, Money, RecordLevel, Settlements
from mtportfolio.account.limits import Limits, limits_of, limits_set, without_limits
from mtportfolio.account.margin import Margin, margin_of, refuse_unpriced_debt
from mtportfolio.account.phases import INVESTED, NEW
from mtportfolio.account.step import Trade, open_books, step, trade_at_close
from mtportfolio.account.targets import (
    NO_ORDER,
    NO_TARGET,
    STATED,
    Order,
    Targets,
    on_schedule,
)
from mtportfolio.compiler.jit import Array, cached_kernel
from mtportfolio.view.arrays import TRADABLE, MarketArrays
from mtportfolio.view.gaps import kept_at_delisting
from mtportfolio.view.payments import Payments
from mtportfolio.view.view import MarketView

Parts = tuple[Books, Terms, MarketArrays, Limits | None, Margin | None, Log]


def has_mandate(view: MarketView) -> bool:
    """Whether an account has limits, or costs beyond one flat fee."""
    return has_costs(view) or bool(limits_set(view.trading))


def is_plain(view: MarketView) -> bool:
    """Whether an account only pays a flat fee from the first period on, as a paper one does."""
    if has_mandate(view) or view.start > 0 or view.plan is not None or view.trading.annual_fee:
        return False
    return len(view.suspensions.sold) == 0


def on_paper(view: MarketView) -> MarketView:
    """The view of a paper account, which pays for its trades alone and has no limits or flows."""
    paper = without_limits(view.with_plan(None)).with_terms(max_participation=None, annual_fee=0.0)
    return paper if view.trading.max_leverage is None else replace(paper, is_paper=True)


def _padded(payments: Payments | None, start: int, length: int) -> Array:
    """The amounts and the shares that are due before each period, with the padding."""
    due = np.zeros((2, length))
    if payments is not None:
        due[:, start : start + len(payments.amounts)] = payments.amounts, payments.shares
    return due


def _terms_of(view: MarketView, kind: int) -> Terms:
    flows, shares = _padded(view.flows, view.start, view.length)
    stake = view.trading.opening_balance
    return Terms(
        start=view.start,
        stake=1.0 if stake is None else float(stake),
        spans=view.spans,
        kinds=np.full(view.length, kind),
        flows=flows,
        shares=shares,
        kept=view.kept,
        suspensions=view.suspensions,
        recovered=kept_at_delisting(view.trading.delist_haircut),
        has_gaps=view.has_gaps,
    )


@cached_kernel
def _run(
    books: Books,
    terms: Terms,
    arrays: MarketArrays,
    limits: Limits | None,
    margin: Margin | None,
    log: Log,
    weights: Array,
    rows: Array,
    first: int,
    stop: int,
) -> None:
    for t in range(first, stop):
        order = weights[max(rows[t], 0)]
        step(books, terms, arrays, limits, margin, log, t, order, rows[t] != NO_ORDER)


class Account:
    """One account on a view, for a strategy whose targets are of one kind.

    Give it all its targets with `follow`, or go from one order to the next with `advance` and
    `order`. A compiled strategy calls `step` itself, with its `parts`.

    Attributes:
        books: All that it remembers.
        terms: Its stake, its start, its flows and the rest.
        arrays: The market with its costs. Cash is always tradable there.
        limits: Its limits, if it has a mandate.
        margin: Its terms of borrowing, if leverage is allowed.
        log: What is recorded of it.
        period: The next period that it will go through.
    """

    def __init__(self, view: MarketView, kind: int, level: RecordLevel) -> None:
        self.view = view
        self.kind = kind
        self.level = level
        self.period = 0
        status = view.arrays.status.copy()
        status[:, -1] = TRADABLE
        self.arrays = view.arrays._replace(status=status)
        self.limits: Limits | None = None
        if has_mandate(view):
            self.arrays = self.arrays._replace(costs=costs_of(view, view.arrays))
            self.limits = limits_of(view)
        self.margin = margin_of(view)

        self.terms = _terms_of(view, kind)
        width = len(view.arrays.columns)
        suspensions = len(view.suspensions.sold)
        self.books = new_books(width, suspensions)
        self.log = new_log(view.length, width, suspensions, level >= RecordLevel.WEIGHTS)
        self._targets: Targets | None = None  # If it was given them all at once
        self._orders: dict[int, Array] = {}  # By period, if it is given them one at a time
        self._always = np.zeros(view.length, np.int64)
        self._never = np.full(view.length, NO_ORDER)

    @property
    def parts(self) -> Parts:
        """The first arguments of `step`."""
        return self.books, self.terms, self.arrays, self.limits, self.margin, self.log

    @property
    def held(self) -> Array:
        """The weights that it holds at the close before `period`."""
        return self.books.held

    @property
    def value(self) -> float:
        """The money that those holdings are worth."""
        return float(self.books.state["value"][0])

    @property
    def standing(self) -> Order | None:
        """The standing target, if it has had an order."""
        kind = int(self.books.state["kind"][0])
        return None if kind == NO_TARGET else Order(self.books.target, kind)

    @property
    def heading_for(self) -> Array:
        """The weights of a long-only account once what the volume has held back is traded."""
        return np.asarray(np.maximum(self.held + self.books.remainder, 0.0))

    # A backtest

    def follow(self, targets: Targets, stop: int | None = None) -> None:
        """Go on with these targets up to the close before period `stop`, or else to the end."""
        self._targets = targets
        if targets.overlaid is not None:
            self.terms.kinds[targets.overlaid.orders] = STATED
        weights = np.require(targets.weights, float, ["C", "W"])
        self._go(weights, targets.rows, self.view.length if stop is None else stop)

    def advance(self, stop: int) -> None:
        """Go on without a new order, up to the close before period `stop`."""
        if self.period < stop:
            self._go(self.books.target[None], self._never, stop)

    def order(self, target: Array) -> None:
        """Order these weights at the present close, and go through the period that follows it."""
        self._orders[self.period] = target
        self._go(target[None], self._always, self.period + 1)

    def note_compiled_run(self, orders: Array) -> None:
        """Record that a compiled strategy has gone to the end, with each period's order or none."""
        self.period = self.view.length
        if len(orders):
            self._targets = on_schedule(self.view, orders, self.kind)

    def targets(self) -> Targets:
        """The orders that it has been given."""
        if self._targets is not None:
            return self._targets
        rows = self._never.copy()
        rows[list(self._orders)] = np.arange(len(self._orders))
        weights = list(self._orders.values()) or [self.books.target]
        return Targets(np.array(weights), rows, self.kind)

    def history(self) -> History:
        """Go on to the end, and return what was recorded."""
        self.advance(self.view.length)
        log = self.log
        history = History(
            arrays=self.view.arrays,
            growth=log.growth,
            turnover=log.turnover,
            cost=log.cost,
            impact=log.impact,
            holding_cost=log.holding_cost,
            unfilled=log.unfilled,
            events=log.events,
        )
        if self.margin is not None:
            history.borrow = self.margin.borrow
            history.interest = self.margin.interest
            history.unpaid = self.margin.unpaid
        if len(log.weights):
            history.weights = log.weights
        if self._targets is not None or self._orders:
            history.targets = self.targets()
            history.details = history.targets.details
            history.overlaid = history.targets.overlaid
        if self.view.plan is not None:
            history.money = Money(flows=log.flows, invested=log.invested, closing=log.closing)
        history.settlements = self._settlements()
        return history

    def _settlements(self) -> Settlements | None:
        amounts = self.log.settlements
        financed = np.zeros(len(amounts), bool)
        borrow = cash = np.zeros(len(amounts))
        if self.margin is not None:
            financed = self.margin.financed
            borrow = self.margin.late_borrow
            cash = self.margin.late_cash
        made = np.flatnonzero((amounts != 0) | financed)
        if len(made) == 0:
            return None
        suspensions = self.view.suspensions
        return Settlements(
            periods=suspensions.resumed[made],
            assets=self.arrays.columns[suspensions.columns[made]],
            amounts=amounts[made],
            financed=financed[made],
            borrow=borrow[made],
            cash=cash[made],
        )

    def _go(self, weights: Array, rows: Array, stop: int) -> None:
        _run(*self.parts, weights, rows, self.period, stop)
        if self.margin is not None:
            first = max(self.period, self.terms.start)
            lived = slice(self.terms.start, stop)
            refuse_unpriced_debt(self.view, self.margin, self.log, lived, first)
        self.period = stop

    def reopened(self, start: int, payments: Payments | None, rehearses: bool) -> "Account":
        """A new account on the same terms, which opens before period `start` with these payments.

        Unless it `rehearses`, it skips the earlier periods, and needs an order at its opening.
        """
        other = copy(self)
        length = self.view.length
        flows, shares = _padded(payments, start, length)
        other.terms = self.terms._replace(start=start, flows=flows, shares=shares)
        other.books = new_books(len(self.held), len(self.books.claims))
        other.log = new_log(length, len(self.held), len(self.books.claims), with_weights=False)
        other.margin = margin_of(self.view)
        other.period = 0 if rehearses else start
        return other

    # One close

    def at_close(self) -> "Account":
        """A copy as it comes to the present close, to trade there without changing this one."""
        other = copy(self)
        other.books = Books(*(array.copy() for array in self.books))
        if self.period == self.terms.start:
            open_books(other.books, other.terms)
        return other

    def with_holdings(self, held: Array, value: float, is_stake: bool) -> "Account":
        """A copy in the same state, but with these holdings, and no money on its way in or out.

        If its cash `is_stake`, that is invested as a first purchase is.
        """
        other = copy(self)
        books = other.books = Books(*(array.copy() for array in self.books))
        books.held[:] = held
        # What is unfinished leads to the same weights, however much of it was really filled.
        behind = np.where(books.remainder != 0, self.held - held, 0.0)[:-1]
        books.remainder[:] += np.append(behind, -behind.sum())
        if self.value > 0:
            books.owed[:] *= value / self.value
        books.state["value"] = value
        books.state["funded"] = True
        books.state["settled"] = 0
        books.state["unpaid"] = 0
        if is_stake:
            books.state["phase"] = NEW
        return other

    def take_back_finishing(self, earlier: "Account") -> None:
        """Have the trades still to finish that it had at an earlier close, at the same prices."""
        self.books.held[:] = earlier.books.held
        self.books.blocked[:] = earlier.books.blocked
        self.books.remainder[:] = earlier.books.remainder
        self.books.state["phase"] = earlier.books.state["phase"]

    def trade(self, order: Order | None, flow: float = 0.0) -> Trade:
        """Trade at the present close, and stay there. Nothing is recorded."""
        weights, kind = order or (self.books.target, NO_TARGET)
        books, terms, arrays, limits, margin, _ = self.parts
        return trade_at_close(
            books, terms, arrays, limits, margin, self.period, weights, kind, flow
        )

    def known_holdings(self) -> Array:
        """The weights after the latest order, drifted only by the returns that the lag releases.

        It needs the weights to be recorded.
        """
        known = int(self.view.known(self.period))
        if known == self.period:
            return self.books.held
        # An account that rehearsed was put back into cash at its start, which may be hidden too.
        opened = known < self.terms.start < self.period
        last_order = next(reversed(self._orders), NO_ORDER)
        if last_order <= known and not opened:
            return np.asarray(self.log.weights[known])

        # The order was filled at a close that is still hidden. Fill it at the last known prices.
        then = copy(self)
        then.period = known
        then.books = new_books(len(self.held), 0)
        state = then.books.state
        state["value"] = self.log.invested[known] or 1.0
        if not opened and self.log.weights[known, :-1].any():
            then.held[:] = self.log.weights[known]
            state["phase"] = INVESTED
            state["idle_years"] = self.terms.spans[known : self.period - 1].sum()
        then.trade(self.standing)
        return then.held


def replay(view: MarketView, targets: Targets, level: RecordLevel) -> History:
    """The history of a new account that follows these targets."""
    account = Account(view, targets.kind, level)
    account.follow(targets)
    return account.history()
