"""The trade itself: from the standing target, through the limits, to the ledger.

What is `Due` at a close is a whole rebalance, or the end of an earlier one. Otherwise the account
trades only what it must: a forced sale, or a flow in proportion to its holdings.
"""

from typing import NamedTuple

import numpy as np

from mtportfolio.account import events as event
from mtportfolio.account.books import SLACK, Books, Terms
from mtportfolio.account.finishing import leave_finished, want_unblocked
from mtportfolio.account.ledger import trade
from mtportfolio.account.limits import Limits, within_band
from mtportfolio.account.phases import (
    BUILDING,
    NEW,
    holds_assets,
    in_first_purchase,
    phase_after_trade,
)
from mtportfolio.account.planning import Fill, plan_and_trade, unlimited_goal
from mtportfolio.account.projection import is_outside, nearest
from mtportfolio.account.standing import note_blocked, note_idle_proceeds
from mtportfolio.account.targets import STATED
from mtportfolio.compiler.jit import Array, compact_kernel, inner_kernel
from mtportfolio.view.arrays import ABSENT, FROZEN, MarketArrays, copy_row


class Due(NamedTuple):
    """What is to be traded at a close, besides forced sales and flows."""

    starts: bool  # A new rebalance, with a new allowance of turnover
    whole: bool  # Every asset goes to the target: at such a rebalance, or at the opening.
    unblocked: bool  # Only the assets that could not be traded do.
    remainder: bool  # The pro rata weights include what the volume held back.


@inner_kernel
def trade_freely(books: Books, terms: Terms, arrays: MarketArrays, t: int, due: Due) -> Fill:
    """The trade of an account without limits."""
    status = arrays.status[t]
    wanted = books.wanted
    events = 0
    if due.whole and not (terms.has_gaps and books.state[0].kind == STATED):
        wanted = books.target  # There is nothing to change in it, so it is not copied.
        events = event.REBALANCE
    elif due.whole or due.unblocked:
        events = _want_target(books, status)
    if due.unblocked:
        unlimited_goal(wanted, books.pro_rata, status, books.aim)
    if not due.whole:
        _want_holdings(books, status)
    if due.unblocked:
        want_unblocked(books, status, books.aim)
        status = leave_finished(books, status, books.status)
        events |= event.FINISHING
    cost, traded, impact = trade(books.held, wanted, status, arrays.fee, arrays.costs, t, 0, 1.0)
    return Fill(cost, traded, impact, events, due.whole or due.unblocked)


@inner_kernel
def trade_within_limits(
    books: Books, arrays: MarketArrays, limits: Limits, t: int, due: Due
) -> Fill:
    """The same under a mandate."""
    status = arrays.status[t]
    events = 0
    rebalancing = due.whole or due.unblocked
    if rebalancing:
        events = _want_target(books, status)
        set_allowance(books, limits, due)
    if due.unblocked:
        nearest(limits.weights, books.wanted, books.pro_rata, status, books.aim)
        _want_holdings(books, status)
        want_unblocked(books, status, books.aim)
    waits = (
        rebalancing
        and band_applies(books, limits)
        and within_band(limits, books.wanted, books.pro_rata, status)
    )
    if waits or not rebalancing:
        _want_holdings(books, status)

    # Inside the band, the account still trades what it must to get back within its weight limits.
    if waits:
        events |= event.BAND
        rebalancing = due.whole and is_outside(limits.weights, books.pro_rata)

    finishing = is_finishing(due, rebalancing)
    if finishing:
        events |= event.REBALANCE | event.FINISHING
        # This shares out the money of a forced sale, before what stays as it is gets frozen.
        unlimited_goal(books.wanted, books.pro_rata, status, books.wanted)
    fill, charged = plan_and_trade(books, arrays, limits, t, rebalancing, finishing)
    if rebalancing:
        charge_budget(books, charged)
    events |= fill.events
    return Fill(fill.cost, fill.turnover, fill.impact, events, rebalancing or due.remainder)


@inner_kernel
def is_finishing(due: Due, rebalancing: bool) -> bool:
    """Whether the trade only goes on with an earlier one. A band may have put off what was due."""
    return due.unblocked or (due.remainder and not rebalancing)


@inner_kernel
def note_outcome(books: Books, terms: Terms, status: Array, due: Due, fill: Fill) -> None:
    """Note what the trade has left undone, and move to the next phase."""
    state = books.state[0]
    cut_short = fill.events & event.MAX_PARTICIPATION != 0
    if due.whole:
        state.limited_by = fill.events
    elif due.unblocked:
        state.limited_by |= fill.events
    if terms.has_gaps and (due.whole or due.unblocked):
        note_blocked(books, status, due.whole)
    elif terms.has_gaps and not cut_short:
        note_idle_proceeds(books, status)
    state.phase = phase_after_trade(books, fill.rebalanced, cut_short)


@inner_kernel
def _want_target(books: Books, status: Array) -> int:
    """Want the standing target, and return the events.

    Of stated weights, what cannot be bought today waits in cash.
    """
    wanted = books.wanted
    copy_row(books.target, wanted)
    events = event.REBALANCE
    if books.state[0].kind != STATED:
        return events
    cash = len(wanted) - 1
    for j in range(cash):
        if status[j] == FROZEN:
            wanted[cash] += max(wanted[j] - books.held[j], 0.0)
        elif status[j] == ABSENT and wanted[j] != 0:
            wanted[cash] += wanted[j]
            events |= event.WAITING
    return events


@inner_kernel
def _want_holdings(books: Books, status: Array) -> None:
    """Want what is held already, so that money comes and goes in proportion to it.

    Of stated weights, the money of a forced sale waits in cash.
    """
    wanted = books.wanted
    copy_row(books.pro_rata, wanted)
    cash = len(wanted) - 1
    for j in range(cash):
        if status[j] == ABSENT:
            if books.state[0].kind == STATED:
                wanted[cash] += wanted[j]
            wanted[j] = 0.0


@compact_kernel
def _unspent(books: Books, due: Due) -> float:
    """The turnover of the remainder that a rebalance replaces.

    The budget has paid for that already, or does not count it, as it is the rest of a flow or of a
    forced sale. The rest of a first purchase is bought besides.
    """
    turnover = 0.0
    if not (due.remainder or in_first_purchase(books.state[0].phase)):
        for j in range(len(books.remainder) - 1):
            turnover += abs(books.remainder[j])
    return turnover


@inner_kernel
def set_allowance(books: Books, limits: Limits, due: Due) -> None:
    """A new rebalance may spend the budget since the last. One that goes on has what is left."""
    state = books.state[0]
    if due.starts:
        state.allowance_years = state.idle_years

    # The first purchase only buys, if it is made off the schedule or takes days under a band.
    is_off_schedule = not due.starts and state.kind != STATED
    if due.whole and state.phase == BUILDING and (limits.band > 0 or is_off_schedule):
        state.allowance = 0.0
    elif limits.max_turnover == np.inf:
        state.allowance = np.inf
    elif due.starts:
        state.allowance = limits.max_turnover * state.idle_years + _unspent(books, due)


@inner_kernel
def charge_budget(books: Books, charged: float) -> None:
    """Take a rebalance's turnover from the allowance. Any at all uses up the years that gave it."""
    state = books.state[0]
    state.allowance = max(state.allowance - charged, 0.0)
    if charged > SLACK:
        state.idle_years -= state.allowance_years
        state.allowance_years = 0.0


@inner_kernel
def band_applies(books: Books, limits: Limits) -> bool:
    """Whether a band may put a rebalance off. It never stops a first purchase."""
    phase = books.state[0].phase
    if limits.band == 0:
        return False
    # A real account may have some assets already.
    return (phase != NEW and phase != BUILDING) or holds_assets(books.pro_rata)
