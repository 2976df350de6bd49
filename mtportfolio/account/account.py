"""The account that every strategy trades. `step.py` says what it does in a period."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mtportfolio.account.books import Books, Movements, Terms, new_books
from mtportfolio.account.costs import costs_of, has_costs
from mtportfolio.account.history import History, Money, RecordLevel, Settlements
from mtportfolio.account.limits import Limits, limits_of, limits_set, without_limits
from mtportfolio.account.step import step
from mtportfolio.account.targets import NO_ORDER, Targets
from mtportfolio.compiler.jit import Array, cached_kernel
from mtportfolio.view.arrays import TRADABLE, MarketArrays
from mtportfolio.view.gaps import no_suspensions
from mtportfolio.view.view import MarketView

Parts = tuple[Books, Terms, MarketArrays, Limits | None, Movements | None]


def has_mandate(view: MarketView) -> bool:
    """Whether an account has limits, or costs beyond one flat fee."""
    return has_costs(view) or bool(limits_set(view.trading))


def is_plain(view: MarketView) -> bool:
    """Whether an account only pays a flat fee from the first period on, as a paper one does."""
    if has_mandate(view) or view.start > 0 or view.flows is not None:
        return False
    return len(view.suspensions.sold) == 0


def on_paper(view: MarketView) -> MarketView:
    """The view of a paper account, which pays the costs and has no limits and no flows."""
    if view.flows is not None:
        view = replace(view, flows=None)
    return without_limits(view).with_terms(max_participation=None)


def _movements_of(view: MarketView) -> Movements | None:
    if view.flows is None and len(view.suspensions.sold) == 0:
        return None
    flows = np.zeros(view.length)
    if view.flows is not None:
        flows[view.start : len(view.flows)] = view.flows[view.start :]
    return Movements(flows, view.suspensions)


@cached_kernel
def _run(
    books: Books,
    terms: Terms,
    arrays: MarketArrays,
    limits: Limits | None,
    movements: Movements | None,
    weights: Array,
    rows: Array,
    first: int,
    stop: int,
) -> None:
    for t in range(first, stop):
        order = weights[max(rows[t], 0)]
        step(books, terms, arrays, limits, movements, t, order, rows[t] != NO_ORDER)


class Arrival(NamedTuple):
    """How another account comes to a close, for `Account.trial`."""

    held: Array  # Its weights
    value: float  # Its worth in money
    idle_years: float  # The time for which its turnover budget has built up
    opening: bool  # Whether its idle cash is spent as a first purchase is, outside the limits
    unfinished: bool = False  # Whether it goes on with an earlier trade, and starts no new one
    flow: float = 0.0  # The money that is paid in at that close


class Account:
    """One account on a view, which takes orders of one kind.

    Give it all its targets with `follow`, or go from one order to the next with `advance` and
    `order`. A compiled strategy calls `step` itself, with its `parts`.

    Attributes:
        books: What it holds and what is recorded of it.
        terms: Its stake, its start and the rest.
        arrays: The market with its costs. Cash is always tradable there.
        limits: Its limits, if it has a mandate.
        movements: Its flows and settlements, if it can have any.
        period: The next period that it will go through.
    """

    def __init__(self, view: MarketView, kind: int, level: RecordLevel) -> None:
        self.view = view
        self.period = 0
        status = view.arrays.status.copy()
        status[:, -1] = TRADABLE
        self.arrays = view.arrays._replace(status=status)
        self.limits: Limits | None = None
        if has_mandate(view):
            self.arrays = self.arrays._replace(costs=costs_of(view, view.arrays))
            self.limits = limits_of(view)

        self.movements = _movements_of(view)
        stake = view.trading.opening_balance
        self.terms = Terms(
            start=view.start,
            stake=1.0 if stake is None else stake,
            kind=kind,
            spans=view.spans,
            has_gaps=view.has_gaps,
        )
        self.books = new_books(
            periods=view.length,
            width=len(view.arrays.columns),
            suspensions=len(view.suspensions.sold),
            with_weights=level >= RecordLevel.WEIGHTS,
        )
        self.books.held[-1] = 1
        self._rows = np.full(view.length, NO_ORDER)
        self._orders: list[Array] = []
        self._last_order = NO_ORDER  # Its period

    @property
    def parts(self) -> Parts:
        """The first arguments of `step`."""
        return self.books, self.terms, self.arrays, self.limits, self.movements

    @property
    def held(self) -> Array:
        """The weights that it holds at the close before `period`."""
        return self.books.held

    @property
    def heading_for(self) -> Array:
        """The standing target while a trade to it is going on, and otherwise the holdings."""
        if self.books.state["unfinished"][0]:
            return self.books.target
        return self.books.held

    def known_holdings(self) -> Array:
        """The weights after the latest order, drifted only by the returns that the lag releases.

        It needs the weights to be recorded.
        """
        known = int(self.view.known(self.period))
        if known == self.period:
            return self.books.held
        log = self.books.log
        # An account that rehearsed was put back into cash at its start, which may be hidden too.
        opened = known < self.terms.start < self.period
        if self._last_order <= known and not opened:
            return np.asarray(log.weights[known])

        # The order was filled at a close that is still hidden. Fill it with prices standing still.
        held = log.weights[known]
        idle_years = float(self.terms.spans[known : self.period - 1].sum())
        was_all_cash = held[-1] == 1
        opening = bool(opened or was_all_cash)
        if opening:
            held = np.where(self.arrays.is_asset, 0.0, 1.0)
            idle_years = 0.0
        target = self.books.target if self.books.state["has_target"][0] else None
        value = log.invested[known] or 1.0
        arrival = Arrival(held=held, value=value, idle_years=idle_years, opening=opening)
        filled = self.trial(known, arrival, target)
        assert filled.weights is not None
        return np.asarray(filled.weights[0])

    def follow(self, targets: Targets) -> History:
        """Go through every period with these targets, and return the history."""
        self._rows = targets.rows
        self._go(np.require(targets.weights, float, ["C", "W"]), targets.rows, self.view.length)
        return replace(self.history(), targets=targets, details=targets.details)

    def advance(self, stop: int) -> None:
        """Go on without a new order, up to the close before period `stop`."""
        if self.period < stop:
            self._go(self.books.target[None], self._rows, stop)

    def order(self, target: Array) -> None:
        """Order these weights at the present close, and go through the period that follows it."""
        t = self.period
        self._rows[t] = 0
        self._go(target[None], self._rows, t + 1)
        self._rows[t] = len(self._orders)
        self._orders.append(target)
        self._last_order = t

    def note_compiled_run(self) -> None:
        """Record that a compiled strategy has ordered at every rebalance, to the end."""
        self.period = self.view.length
        self._rows = np.where(self.view.scheduled, 0, NO_ORDER)

    def history(self) -> History:
        """Go on to the end, and return what was recorded."""
        self.advance(self.view.length)
        log = self.books.log
        history = History(
            arrays=self.view.arrays,
            growth=log.growth,
            turnover=log.turnover,
            cost=log.cost,
            impact=log.impact,
            events=log.events,
            ordered=bool(self._rows[-1] != NO_ORDER),
            kind=self.terms.kind,
        )
        if len(log.weights):
            history.weights = log.weights
        if self.books.state["has_target"][0]:
            history.standing = self.books.target
        if self._orders:
            history.targets = Targets(np.array(self._orders), self._rows, self.terms.kind)
        if self.view.flows is not None:
            history.money = Money(flows=log.flows, invested=log.invested, closing=log.closing)
        if log.settlements.any():
            suspensions = self.view.suspensions
            made = np.flatnonzero(log.settlements)
            history.settlements = Settlements(
                periods=suspensions.resumed[made],
                assets=self.arrays.columns[suspensions.columns[made]],
                amounts=log.settlements[made],
            )
        return history

    def trial(self, t: int, arrival: Arrival, target: Array | None) -> History:
        """Period t's trade alone, for an account that comes to that close with other holdings.

        This account's own books stay as they are. The history has one row.

        Args:
            t: The period.
            arrival: The other account.
            target: Its order. Without one it makes only the forced sales, and handles its flow.
        """
        # Period 0 opens an account, so the trade is made in period 1 of two that are alike.
        twice = [t, t]
        held = arrival.held
        arrays = self.arrays._replace(
            relatives=np.ones((2, len(held))),
            status=self.arrays.status[[t, t, t]],
            scheduled=np.ones(2, bool),
        )
        limits = self.limits
        if limits is not None and arrays.costs is not None:
            impact = arrays.costs.impact.take(twice, axis=0, mode="clip")
            arrays = arrays._replace(costs=arrays.costs._replace(impact=impact))
            if len(limits.largest_trades):
                limits = limits._replace(largest_trades=limits.largest_trades[twice])
        terms = self.terms._replace(start=0)
        movements = None
        if arrival.flow != 0 or self.movements is not None:
            movements = Movements(np.array([0.0, arrival.flow]), no_suspensions())

        books = new_books(periods=2, width=len(held), suspensions=0, with_weights=True)
        books.held[:] = held
        books.state["value"] = arrival.value
        books.state["funded"] = True
        books.state["opening"] = arrival.opening
        books.state["idle_years"] = arrival.idle_years
        rows = np.full(2, NO_ORDER)
        if target is not None:
            books.target[:] = target
            if arrival.unfinished:
                books.state["unfinished"] = True
            else:
                rows[1] = 0
        if limits is not None and limits.max_turnover < np.inf:
            books.state["allowance"] = limits.max_turnover * arrival.idle_years
        _run(books, terms, arrays, limits, movements, books.target[None].copy(), rows, 1, 2)
        log = books.log
        return History(
            arrays=arrays,
            growth=log.growth[1:],
            turnover=log.turnover[1:],
            cost=log.cost[1:],
            weights=log.weights[1:],
            impact=log.impact[1:],
            events=log.events[1:],
        )

    def _go(self, weights: Array, rows: Array, stop: int) -> None:
        _run(*self.parts, weights, rows, self.period, stop)
        self.period = stop


def replay(view: MarketView, targets: Targets, level: RecordLevel) -> History:
    """The history of a new account that follows these targets."""
    return Account(view, targets.kind, level).follow(targets)
