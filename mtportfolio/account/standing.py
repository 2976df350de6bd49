"""The standing target: the latest order, which stands until another replaces it.

Whatever keeps the account from it says when the trade goes on, without a new order:

    An asset had no price or no volume.   `blocked`      At the first close at which it has.
    The volume was too small.             `remainder`    At the next close.
    The budget or the band held it back.  `limited_by`   At the next scheduled rebalance.

The first two are finished as `finishing.py` says. If a forced sale's money has only frozen holdings
to go to, those holdings become the target.
"""

from mtportfolio.account import events as event
from mtportfolio.account.books import SLACK, Books
from mtportfolio.account.phases import phase_after_order
from mtportfolio.account.targets import REPLICA, STATED
from mtportfolio.compiler.jit import Array, compact_kernel, inner_kernel
from mtportfolio.view.arrays import ABSENT, FROZEN, TRADABLE, any_frozen, copy_row


@inner_kernel
def take_order(books: Books, order: Array, kind: int) -> None:
    """Make the order the standing target."""
    state = books.state[0]
    state.phase = phase_after_order(books, order, kind)
    state.kind = kind
    copy_row(order, books.target)


@inner_kernel
def is_deferred(books: Books) -> bool:
    """Whether the budget or the band put some of the last rebalance off until the next."""
    return bool(books.state[0].limited_by & (event.MAX_TURNOVER | event.BAND))


@inner_kernel
def is_unblocked(books: Books, status: Array) -> bool:
    """Whether an asset that could not be traded to the target can be at this close."""
    found = False
    for j in range(len(status)):
        found |= books.blocked[j] & (status[j] == TRADABLE)
    return found


@inner_kernel
def note_blocked(books: Books, status: Array, is_whole: bool) -> None:
    """Note the assets that are off their target as they could not be traded.

    Only a whole rebalance adds to them.
    """
    kind = books.state[0].kind
    for j in range(len(status)):
        books.blocked[j] &= (not is_whole) & (status[j] != TRADABLE)
    if not is_whole or kind == REPLICA or not (kind == STATED or any_frozen(status)):
        return
    total = 0.0
    for j in range(len(status)):
        if kind == STATED or status[j] != ABSENT:
            total += books.target[j]
    for j in range(len(status)):
        if status[j] == FROZEN:
            books.blocked[j] = abs(books.target[j] - books.held[j] * total) > SLACK * total
        elif status[j] == ABSENT:
            books.blocked[j] = kind == STATED and books.target[j] != 0


@compact_kernel
def note_idle_proceeds(books: Books, status: Array) -> None:
    """If a forced sale's money had only frozen holdings to go to, invest it when they thaw."""
    cash = len(status) - 1
    if books.state[0].kind == STATED or books.wanted[cash] > 0 or books.held[cash] == 0:
        return
    copy_row(books.wanted, books.target)
    for j in range(len(status)):
        books.blocked[j] = status[j] == FROZEN and books.held[j] != 0
