"""Money that enters or leaves an account at a close: deposits, withdrawals and settlements.

It arrives as cash, which may be negative. The trade at the same close invests or raises it.
A holding that has no price then is owed its part, and gets it from the others when it has one.
"""

from mtportfolio.account.books import SLACK, Books, Terms
from mtportfolio.account.costs import liquid_share
from mtportfolio.account.events import DEPLETED
from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.view.arrays import FROZEN, TRADABLE, MarketArrays


@inner_kernel
def _frozen_share(held: Array, status: Array) -> float:
    share = 0.0
    for j in range(len(held)):
        if status[j] == FROZEN:
            share += held[j]
    return share


@inner_kernel
def forget_owed(books: Books) -> None:
    """Let no holding be owed anything."""
    books.owed[:] = 0.0
    books.state[0].is_owed = False


@inner_kernel
def _deplete(books: Books, terms: Terms, t: int, proceeds: float) -> None:
    """Pay out all that is left. The books go on, as those of an account that had no flows."""
    state = books.state[0]
    books.log.flows[t] = -proceeds
    books.log.events[t] |= DEPLETED
    scale = terms.stake * state.wealth / (state.value + state.settled)
    if scale > 0:
        state.value *= scale
        state.settled *= scale
        for k in range(len(books.claims)):
            books.claims[k] *= scale
    forget_owed(books)
    state.funded = False


@inner_kernel
def accept_flow(books: Books, terms: Terms, arrays: MarketArrays, t: int) -> float:
    """Decide what becomes of the flow that is due. Return the money that the trade must handle."""
    state = books.state[0]
    flow = state.unpaid
    if flow == 0:
        return 0.0
    status = arrays.status[t]
    frozen = _frozen_share(books.held, status)
    if flow > 0 and frozen > 1 - SLACK:
        return 0.0  # Nothing that it holds can be bought today, so the deposit waits.

    if flow < 0 and not state.funded:
        books.log.events[t] |= DEPLETED
        flow = 0.0
    elif flow < 0:
        liquid = liquid_share(books.held, status, arrays.fee, arrays.costs, t, state.value)
        available = liquid * state.value + state.settled
        if available + flow <= SLACK * state.value:
            if frozen > 0:
                return 0.0  # The rest cannot be sold today, so the withdrawal waits.
            _deplete(books, terms, t, available)
            flow = 0.0
    state.unpaid = 0.0
    books.log.flows[t] += flow
    return flow


@inner_kernel
def _add_cash(books: Books, status: Array, flow: float) -> None:
    """Put a flow and the last period's settlements into the cash, and set the neutral weights."""
    state = books.state[0]
    held = books.held
    if flow > 0 and not state.funded:
        # The deposit is the whole of an empty account. It buys what the notional one held.
        state.value = 0.0
        state.settled = 0.0
        books.claims[:] = 0.0
        forget_owed(books)
        state.funded = True

    amount = flow + state.settled
    value = state.value + amount
    scale = state.value / value
    frozen = _frozen_share(held, status)
    spread = (1 - frozen * scale) / max(1 - frozen, SLACK)
    for j in range(len(held)):
        if status[j] == FROZEN:
            books.neutral[j] = held[j] * scale
            books.owed[j] += held[j] * flow
            state.is_owed |= books.owed[j] != 0
        else:
            books.neutral[j] = held[j] * spread
        held[j] *= scale
    held[len(held) - 1] += amount / value
    state.value = value
    state.settled = 0.0


@inner_kernel
def _can_pay_owed(books: Books, status: Array) -> bool:
    """Whether a holding that is owed its part of a flow has a price again, or has left."""
    found = False
    for j in range(len(status)):
        found |= (books.owed[j] != 0) & (status[j] != FROZEN)
    return found


@inner_kernel
def _pay_owed(books: Books, status: Array) -> None:
    """Move what is owed, in the neutral weights, from the holdings that took it in proportion."""
    state = books.state[0]
    neutral = books.neutral
    owed = books.owed
    due = 0.0
    others = 0.0
    for j in range(len(status)):
        if status[j] == TRADABLE and owed[j] != 0:
            due += max(owed[j] / state.value, -neutral[j])
        elif status[j] == TRADABLE:
            others += neutral[j]
    if others == 0:
        due = 0.0  # The holdings that took it have no price themselves.

    paid = min(due, others)
    state.is_owed = False
    for j in range(len(status)):
        if status[j] == TRADABLE and due != 0:
            if owed[j] != 0:
                neutral[j] += max(owed[j] / state.value, -neutral[j]) * paid / due
            else:
                neutral[j] *= 1 - paid / others
        if status[j] != FROZEN:
            owed[j] = 0.0
        state.is_owed |= owed[j] != 0


@inner_kernel
def move_money(books: Books, status: Array, flow: float, rebalancing: bool) -> bool:
    """Take in whatever money moves at this close, and return whether there is any.

    If there is, the neutral weights say where it belongs.
    """
    state = books.state[0]
    is_owed_now = state.is_owed and _can_pay_owed(books, status)
    moves = flow != 0 or state.settled != 0 or is_owed_now
    if moves:
        _add_cash(books, status, flow)
    if is_owed_now:
        _pay_owed(books, status)
    if state.is_owed and rebalancing:
        forget_owed(books)  # The target now says what each asset should have.
    return bool(moves)
