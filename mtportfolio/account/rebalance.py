"""The trade at one close: from the standing target, through the limits, to the ledger."""

import numpy as np

from mtportfolio.account import events as event
from mtportfolio.account.books import Books, Terms
from mtportfolio.account.ledger import trade
from mtportfolio.account.limits import Limits, within_band
from mtportfolio.account.planning import plan_and_trade
from mtportfolio.account.projection import is_outside
from mtportfolio.account.standing import (
    is_still_opening,
    note_blocked,
    note_idle_proceeds,
    note_limits,
)
from mtportfolio.account.targets import STATED
from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.view.arrays import ABSENT, FROZEN, MarketArrays, any_frozen, copy_row


@inner_kernel
def trade_freely(
    books: Books, terms: Terms, arrays: MarketArrays, t: int, rebalancing: bool
) -> tuple[float, float, float]:
    """The trade of an account without limits. Return the cost, the turnover and the impact.

    If it is not `rebalancing` to its standing target, it trades only what it must.
    """
    status = arrays.status[t]
    wanted = books.wanted
    if not rebalancing:
        _want_holdings(books, status, terms.kind)
    elif terms.has_gaps and terms.kind == STATED:
        _want_target(books, status, terms.kind, t)
    else:
        wanted = books.target  # There is nothing to change in it, so it is not copied.
        books.log.events[t] |= event.REBALANCE

    costs = trade(books.held, wanted, status, arrays.fee, None, t, 0, 1.0)
    books.state[0].unfinished = False
    _note_gaps(books, terms, arrays, t, rebalancing)
    return costs


@inner_kernel
def trade_within_limits(
    books: Books,
    terms: Terms,
    arrays: MarketArrays,
    limits: Limits,
    t: int,
    is_due: bool,
    starts: bool,
) -> tuple[float, float, float]:
    """The same under a mandate. A rebalance that `starts` here gets a new allowance of turnover."""
    state = books.state[0]
    status = arrays.status[t]
    waits = False
    if is_due:
        _want_target(books, status, terms.kind, t)
        _set_allowance(books, terms, limits, starts)
        waits = _waits_in_band(books, limits, status)
    if waits or not is_due:
        _want_holdings(books, status, terms.kind)

    # Inside the band, the account still trades what it must to get back within its weight limits.
    rebalancing = is_due
    if waits:
        books.log.events[t] |= event.BAND
        state.deferred = True
        rebalancing = is_outside(limits.weights, books.neutral)

    cost, traded, impact, charged = plan_and_trade(books, arrays, limits, t, rebalancing)
    note_limits(books, books.log.events[t], rebalancing, charged)
    state.deferred |= waits
    _note_gaps(books, terms, arrays, t, is_due)
    if state.opening and rebalancing:
        state.opening = is_still_opening(books)
    return cost, traded, impact


@inner_kernel
def _want_target(books: Books, status: Array, kind: int, t: int) -> None:
    """Want the standing target. Of stated weights, what cannot be bought today waits in cash."""
    wanted = books.wanted
    copy_row(books.target, wanted)
    books.log.events[t] |= event.REBALANCE
    if kind != STATED:
        return
    cash = len(wanted) - 1
    for j in range(cash):
        if status[j] == FROZEN:
            wanted[cash] += max(wanted[j] - books.held[j], 0.0)
        elif status[j] == ABSENT and wanted[j] > 0:
            wanted[cash] += wanted[j]
            books.log.events[t] |= event.WAITING


@inner_kernel
def _want_holdings(books: Books, status: Array, kind: int) -> None:
    """Want what is held already, so that money comes and goes in proportion to it.

    Of stated weights, the money of a forced sale waits in cash.
    """
    wanted = books.wanted
    copy_row(books.neutral, wanted)
    cash = len(wanted) - 1
    for j in range(cash):
        if status[j] == ABSENT:
            if kind == STATED:
                wanted[cash] += wanted[j]
            wanted[j] = 0.0


@inner_kernel
def _note_gaps(books: Books, terms: Terms, arrays: MarketArrays, t: int, was_due: bool) -> None:
    """Note what missing prices have left undone."""
    if not terms.has_gaps:
        return
    if not was_due:
        if terms.kind != STATED:
            note_idle_proceeds(books, arrays.status[t])
    elif terms.kind == STATED or any_frozen(arrays.status[t]):
        note_blocked(books, arrays.status[t], terms.kind)
    else:
        books.state[0].is_blocked = False


@inner_kernel
def _set_allowance(books: Books, terms: Terms, limits: Limits, starts: bool) -> None:
    """A new rebalance may spend the budget since the last. One that goes on has what is left."""
    state = books.state[0]
    if starts:
        state.allowance_years = state.idle_years

    # While a first purchase takes days, selling its winners would be a rebalance that is not due:
    # either the band has not been tested, or the schedule has not come. Stated weights are the
    # exception to the second, since the user asked to arrive at exactly those.
    is_slow_opening = state.opening and state.unfinished
    is_off_schedule = not starts and terms.kind != STATED
    if is_slow_opening and (limits.band > 0 or is_off_schedule):
        state.allowance = 0.0
    elif limits.max_turnover == np.inf:
        state.allowance = np.inf
    elif starts:
        state.allowance = limits.max_turnover * state.idle_years


@inner_kernel
def _waits_in_band(books: Books, limits: Limits, status: Array) -> bool:
    """Whether the band puts a rebalance off. It never stops a first purchase or a trade begun."""
    state = books.state[0]
    is_empty = books.neutral[len(status) - 1] >= 1
    if limits.band == 0 or state.unfinished or (state.opening and is_empty):
        return False
    return within_band(limits, books.wanted, books.neutral, status)
