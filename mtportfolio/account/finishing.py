"""Finishing a trade that could not be made at once. That is no rebalance: other positions stay.

There are two kinds of unfinished trade.

    The remainder     What the volume held back, in `books.remainder`. It is added to the pro rata
                      weights, as a flow is, since it has been through the other limits already.
    A blocked asset   One that had no price or no volume. It goes to its weight in the target.
"""

from mtportfolio.account.books import Books
from mtportfolio.compiler.jit import Array, compact_kernel
from mtportfolio.market.market import MIN_RELATIVE
from mtportfolio.view.arrays import FROZEN, TRADABLE

_ROUNDING = 1e-12  # Of a weight that has been scaled a few times
_MOST_STRETCH = 2.0  # A small purchase must not take up all that large sales have gained.


@compact_kernel
def note_remainder(books: Books, planned: Array, goal: Array) -> None:
    """Keep what is left of the planned trade, once the account has traded to `goal` instead."""
    cash = len(goal) - 1
    books.remainder[cash] = 0.0
    for j in range(cash):
        is_cut = abs(planned[j] - goal[j]) > _ROUNDING
        books.remainder[j] = planned[j] - books.held[j] if is_cut else 0.0
        books.remainder[cash] -= books.remainder[j]


@compact_kernel
def drift_remainder(books: Books, relatives: Array, growth: float) -> None:
    """Carry the remainder through a period of this growth, as numbers of shares."""
    for j in range(len(relatives)):
        books.remainder[j] *= relatives[j] / max(growth, MIN_RELATIVE)


@compact_kernel
def _after_remainder(books: Books, j: int) -> float:
    """The weight that the remainder leads to. A position that it closes is closed exactly."""
    weight: float = books.pro_rata[j] + books.remainder[j]
    is_closed = abs(weight) < _ROUNDING or (weight < 0 and not books.state[0].is_signed)
    return 0.0 if is_closed else weight


@compact_kernel
def add_remainder(books: Books, caps: Array) -> None:
    """Move the pro rata weights to where the remainder leads.

    Prices have moved since the order. So the purchases of longs are scaled to the money that the
    rest of it brings in, and no position is taken over its cap.
    """
    pro_rata = books.pro_rata
    cash = len(pro_rata) - 1
    money = pro_rata[cash] - _after_remainder(books, cash)
    purchases = 0.0
    for j in range(cash):
        weight = _after_remainder(books, j)
        if books.remainder[j] > 0 and weight > 0:
            purchases += weight - pro_rata[j]
        elif books.remainder[j] != 0:
            money -= weight - pro_rata[j]
    stretch = min(max(money, 0.0) / max(purchases, _ROUNDING), _MOST_STRETCH)

    for j in range(cash):
        if books.remainder[j] == 0:
            continue
        weight = _after_remainder(books, j)
        if books.remainder[j] > 0 and weight > 0:
            weight = pro_rata[j] + stretch * books.remainder[j]
        most = max(caps[j], abs(pro_rata[j]))
        weight = min(max(weight, -most), most)
        pro_rata[cash] -= weight - pro_rata[j]
        pro_rata[j] = weight
    if pro_rata[cash] < _ROUNDING and not books.state[0].is_signed:
        pro_rata[cash] = 0.0


@compact_kernel
def want_unblocked(books: Books, status: Array, aim: Array) -> None:
    """In a long-only account that wants its holdings, want the aim of each asset that has thawed.

    The cash funds that as far as it is off its own aim. Then the assets that are off theirs in the
    same direction do, in proportion, so that nothing is traded away from the target.
    """
    wanted = books.wanted
    cash = len(wanted) - 1
    needed = wanted[cash] - 1
    over = under = 0.0
    for j in range(cash):
        if status[j] == TRADABLE and books.blocked[j]:
            wanted[j] = aim[j]
        elif status[j] == TRADABLE:
            over += max(wanted[j] - aim[j], 0.0)
            under += max(aim[j] - wanted[j], 0.0)
        needed += wanted[j]

    spare = wanted[cash] - aim[cash]
    from_cash = spare if aim[cash] == 0 else min(max(needed, min(spare, 0.0)), max(spare, 0.0))
    wanted[cash] -= from_cash
    needed -= from_cash
    part = min(abs(needed) / max(over if needed > 0 else under, _ROUNDING), 1.0)
    for j in range(cash):
        if status[j] == TRADABLE and (wanted[j] - aim[j]) * needed > 0:
            wanted[j] += part * (aim[j] - wanted[j])


@compact_kernel
def leave_finished(books: Books, status: Array, out: Array) -> Array:
    """The status in which what is wanted as it is held is frozen, and so pays none of the costs."""
    for j in range(len(status)):
        is_finished = j < len(status) - 1 and abs(books.wanted[j] - books.held[j]) < _ROUNDING
        out[j] = FROZEN if is_finished and status[j] == TRADABLE else status[j]
    return out


@compact_kernel
def unfilled_share(books: Books) -> float:
    """The share of the book that waits for volume: to be opened or, if that is more, closed."""
    opening = closing = held = planned = 0.0
    for j in range(len(books.held) - 1):
        now = books.held[j]
        then = now + books.remainder[j]
        in_place = min(abs(now), abs(then)) if now * then > 0 else 0.0
        opening += abs(then) - in_place
        closing += abs(now) - in_place
        held += abs(now)
        planned += abs(then)
    return max(opening, closing) / max(held, planned, _ROUNDING)
