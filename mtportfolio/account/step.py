"""One period of an account: take the order, trade at the close, and hold through the period."""

import math

import numpy as np

from mtportfolio.account import events as event
from mtportfolio.account.books import SLACK, Books, Terms
from mtportfolio.account.flows import accept_flow, add_cash
from mtportfolio.account.ledger import drift, trade
from mtportfolio.account.limits import Limits
from mtportfolio.account.rebalance import (
    aim_at_holdings,
    aim_at_target,
    trade_within_limits,
    waits_in_band,
)
from mtportfolio.account.suspensions import note_sales, settle_sales
from mtportfolio.account.targets import HOLDINGS, STATED
from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.view.arrays import ABSENT, FROZEN, TRADABLE, MarketArrays, copy_row

# Growth is recorded period by period. The running value only needs to stay a positive number.
_SMALLEST_VALUE = 1e-200
_LARGEST_VALUE = 1e200


@inner_kernel
def step(
    books: Books,
    terms: Terms,
    arrays: MarketArrays,
    limits: Limits | None,
    t: int,
    order: Array,
    ordered: bool,
) -> None:
    """Take the account through period t. If `ordered`, `order` becomes its standing target."""
    state = books.state[0]
    if t == 0 or t == terms.start:
        _open(books, terms)
    if ordered:
        _take_order(books, order)
    note_sales(books, terms.suspensions, t)

    # An order starts a rebalance, and so does the schedule if the last one was put off.
    starts = ordered or (state.deferred and arrays.scheduled[t])
    goes_on = state.unfinished or (terms.has_gaps and _is_unblocked(books, arrays.status[t]))
    rebalancing = starts or goes_on

    flow = 0.0
    state.unpaid += terms.flows[t]
    if state.unpaid != 0:
        flow = accept_flow(books, terms, arrays, t)
    money_moves = flow != 0 or state.settled != 0

    if rebalancing or money_moves or (terms.has_gaps and _must_sell(books, arrays.status[t])):
        if money_moves:
            add_cash(books, arrays.status[t], flow)
        else:
            copy_row(books.held, books.neutral)
        if limits is not None:
            _set_allowance(books, terms, limits, starts)
        _trade(books, terms, arrays, limits, t, rebalancing, starts, flow)
    _hold(books, terms, arrays, t)


@inner_kernel
def _open(books: Books, terms: Terms) -> None:
    """Put the stake in cash. A target that stands from a rehearsal is bought at this close."""
    state = books.state[0]
    books.held[:] = 0.0
    books.held[len(books.held) - 1] = 1.0
    books.claims[:] = 0.0
    state.funded = terms.stake > 0
    state.value = terms.stake if state.funded else 1.0
    state.wealth = 1.0
    state.settled = 0.0
    state.idle_years = 0.0
    state.opening = True
    state.unfinished = state.has_target


@inner_kernel
def _take_order(books: Books, order: Array) -> None:
    """Make the order the standing target. A new one ends an unfinished trade, but for the first."""
    state = books.state[0]
    if state.unfinished and not state.opening:
        for j in range(len(order)):
            state.unfinished &= order[j] == books.target[j]
    copy_row(order, books.target)
    state.has_target = True


@inner_kernel
def _is_unblocked(books: Books, status: Array) -> bool:
    """Whether an asset that could not be traded to the standing target now can."""
    found = False
    for j in range(len(status)):
        found |= books.blocked[j] & (status[j] == TRADABLE)
    return found


@inner_kernel
def _must_sell(books: Books, status: Array) -> bool:
    """Whether the account holds an asset that is delisted or is no member any more."""
    found = False
    for j in range(len(status)):
        found |= (status[j] == ABSENT) & (books.held[j] > 0)
    return found


@inner_kernel
def _set_allowance(books: Books, terms: Terms, limits: Limits, starts: bool) -> None:
    """A new rebalance may spend the budget since the last. One that goes on has what is left."""
    state = books.state[0]
    if not starts and state.opening and state.unfinished and terms.kind != STATED:
        state.allowance = 0.0  # It only buys, so that a slow first purchase sells no winners.
    elif limits.max_turnover == np.inf:
        state.allowance = np.inf
    elif starts:
        state.allowance = limits.max_turnover * state.idle_years


@inner_kernel
def _trade(
    books: Books,
    terms: Terms,
    arrays: MarketArrays,
    limits: Limits | None,
    t: int,
    rebalancing: bool,
    starts: bool,
    flow: float,
) -> None:
    """Trade to the standing target if `rebalancing`. Otherwise trade only what it must."""
    state = books.state[0]
    log = books.log
    status = arrays.status[t]
    if rebalancing:
        log.events[t] |= event.REBALANCE | aim_at_target(books, status, terms.kind)
    looked_at_target = rebalancing
    if limits is not None and rebalancing and waits_in_band(books, limits, status):
        log.events[t] |= event.BAND
        state.deferred = True
        rebalancing = False
    if not rebalancing:
        aim_at_holdings(books, status, terms.kind)

    if limits is None:
        size = math.sqrt(state.value)
        cost, traded, impact = trade(
            books.held, books.wanted, status, arrays.fee, arrays.costs, t, 0, size
        )
    else:
        cost, traded, impact, charged = trade_within_limits(
            books, terms, arrays, limits, t, rebalancing
        )
        _note_what_is_left(books, t, rebalancing, starts, charged)

    if terms.has_gaps and looked_at_target:
        _note_blocked(books, status, terms.kind)
    elif terms.has_gaps and terms.kind != STATED:
        _note_idle_proceeds(books, status)
    if limits is None:
        state.unfinished = False
    elif state.opening and rebalancing:
        state.opening = _is_still_opening(books)

    # Costs are measured against all the money that was in the account, a withdrawal included.
    share = state.value / (state.value + max(-flow, 0.0))
    log.cost[t] = cost * share
    log.turnover[t] = traded * share
    log.impact[t] = impact * share
    state.value *= 1 - cost


@inner_kernel
def _note_what_is_left(
    books: Books, t: int, rebalancing: bool, starts: bool, charged: float
) -> None:
    """Charge the budget, and note whether the limits left some of the trade for later."""
    state = books.state[0]
    events = books.log.events[t]
    state.unfinished = events & event.MAX_PARTICIPATION != 0
    if rebalancing:
        state.deferred = events & event.MAX_TURNOVER != 0
        state.allowance = max(state.allowance - charged, 0.0)
        if charged > 0 and starts:
            state.idle_years = 0.0
    elif state.unfinished and not state.deferred:
        copy_row(books.wanted, books.target)  # A flow is still to be invested in proportion.


@inner_kernel
def _note_blocked(books: Books, status: Array, kind: int) -> None:
    """Note the assets that are off their target because they could not be traded."""
    total = 0.0
    for j in range(len(status)):
        if kind == STATED or status[j] != ABSENT:
            total += books.target[j]
    for j in range(len(status)):
        if kind == HOLDINGS or status[j] == TRADABLE:
            books.blocked[j] = False
        elif status[j] == FROZEN:
            books.blocked[j] = abs(books.target[j] - books.held[j] * total) > SLACK * total
        else:
            books.blocked[j] = kind == STATED and books.target[j] > 0


@inner_kernel
def _note_idle_proceeds(books: Books, status: Array) -> None:
    """If a forced sale's money had only frozen holdings to go to, invest it when they thaw."""
    cash = len(status) - 1
    if books.wanted[cash] > 0 or books.held[cash] == 0:
        return
    copy_row(books.wanted, books.target)
    for j in range(cash):
        books.blocked[j] = status[j] == FROZEN and books.held[j] > 0


@inner_kernel
def _is_still_opening(books: Books) -> bool:
    """Whether the first purchase has yet to begin, was cut short, or lacks an asset."""
    cash = len(books.held) - 1
    if books.held[cash] >= 1:
        return True
    has_idle_cash = books.held[cash] > books.wanted[cash] + SLACK
    if books.state[0].unfinished and has_idle_cash:
        return True
    lacks_asset = False
    for j in range(cash):
        lacks_asset |= books.blocked[j] and books.held[j] == 0
    return lacks_asset


@inner_kernel
def _hold(books: Books, terms: Terms, arrays: MarketArrays, t: int) -> None:
    """Carry the holdings through period t, and record it."""
    state = books.state[0]
    log = books.log
    if len(log.weights):
        copy_row(books.held, log.weights[t])

    invested = state.value
    growth = drift(books.held, arrays.relatives[t])
    state.value = min(max(invested * growth, _SMALLEST_VALUE), _LARGEST_VALUE)
    if len(books.claims):
        settle_sales(books, terms.suspensions, arrays, t, invested)
        growth += state.settled / invested

    log.growth[t] = (1 - log.cost[t]) * growth
    if state.funded:
        log.invested[t] = invested
        log.closing[t] = invested * growth
    state.wealth *= log.growth[t]
    state.idle_years += terms.spans[t]
