"""The standing target: the latest order, and how much of the trade to it is still to be made.

A trade can be left unfinished in three ways, and each goes on at its own time:

    blocked      An asset had no price or no volume.    At the first close at which it has.
    unfinished   The volume was too small.              At the next close.
    deferred     The budget or the band held it back.   At the next scheduled rebalance.

If money that was to be spread over the holdings is left over, those holdings become the target.
"""

import numpy as np

from mtportfolio.account import events as event
from mtportfolio.account.books import SLACK, Books
from mtportfolio.account.targets import HOLDINGS, STATED
from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.view.arrays import ABSENT, FROZEN, TRADABLE, copy_row


@inner_kernel
def _is_standing(books: Books, order: Array) -> bool:
    same = True
    for j in range(len(order)):
        same &= order[j] == books.target[j]
    return same


@inner_kernel
def take_order(books: Books, order: Array, kind: int) -> None:
    """Make the order the standing target.

    A new target ends an unfinished trade, unless that is the first purchase. New stated weights
    also end a first purchase that was only waiting for an asset.
    """
    state = books.state[0]
    if state.unfinished and not state.opening:
        state.unfinished = _is_standing(books, order)
    elif state.opening and not state.unfinished and kind == STATED:
        has_bought = books.held[len(order) - 1] < 1
        state.opening = not has_bought or _is_standing(books, order)
    copy_row(order, books.target)
    state.has_target = True


@inner_kernel
def can_go_on(books: Books, status: Array) -> bool:
    """Whether the last trade can get further at this close, whatever the schedule."""
    if books.state[0].unfinished:
        return True
    if not books.state[0].is_blocked:
        return False
    unblocked = False
    for j in range(len(status)):
        unblocked |= books.blocked[j] & (status[j] == TRADABLE)
    return unblocked


@inner_kernel
def note_limits(books: Books, events: int, rebalancing: bool, charged: float) -> None:
    """Charge the budget, and note whether the limits left some of the trade for later."""
    state = books.state[0]
    state.unfinished = events & event.MAX_PARTICIPATION != 0
    if rebalancing:
        state.deferred = events & event.MAX_TURNOVER != 0
        state.allowance = max(state.allowance - charged, 0.0)
        if charged > SLACK:
            state.idle_years -= state.allowance_years
            state.allowance_years = 0.0
    elif state.unfinished and not state.deferred:
        copy_row(books.wanted, books.target)  # A flow is still to be invested in proportion.
        state.allowance = np.inf  # The budget never holds a flow back.


@inner_kernel
def note_blocked(books: Books, status: Array, kind: int) -> None:
    """Note the assets that are off their target because they could not be traded."""
    state = books.state[0]
    state.is_blocked = False
    if kind == HOLDINGS:
        return
    total = 0.0
    for j in range(len(status)):
        if kind == STATED or status[j] != ABSENT:
            total += books.target[j]
    for j in range(len(status)):
        books.blocked[j] = False
        if status[j] == FROZEN:
            books.blocked[j] = abs(books.target[j] - books.held[j] * total) > SLACK * total
        elif status[j] == ABSENT:
            books.blocked[j] = kind == STATED and books.target[j] > 0
        state.is_blocked |= books.blocked[j]


@inner_kernel
def note_idle_proceeds(books: Books, status: Array) -> None:
    """If a forced sale's money had only frozen holdings to go to, invest it when they thaw."""
    cash = len(status) - 1
    if books.wanted[cash] > 0 or books.held[cash] == 0:
        return
    copy_row(books.wanted, books.target)
    books.state[0].is_blocked = True
    for j in range(len(status)):
        books.blocked[j] = status[j] == FROZEN and books.held[j] > 0


@inner_kernel
def is_still_opening(books: Books) -> bool:
    """Whether the first purchase has yet to begin, was cut short, or lacks an asset."""
    state = books.state[0]
    cash = len(books.held) - 1
    if books.held[cash] >= 1:
        return True
    has_idle_cash = books.held[cash] > books.wanted[cash] + SLACK
    if state.unfinished and has_idle_cash:
        return True
    lacks_asset = False
    for j in range(cash):
        lacks_asset |= books.blocked[j] and books.held[j] == 0
    return state.is_blocked and lacks_asset
