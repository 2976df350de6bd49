"""Money that enters or leaves an account at a close: deposits, withdrawals and settlements.

It arrives as cash, which may be negative. The trade at the same close invests or raises it.
"""

from mtportfolio.account.books import SLACK, Books, Terms
from mtportfolio.account.costs import liquid_share
from mtportfolio.account.events import DEPLETED
from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.view.arrays import FROZEN, MarketArrays


@inner_kernel
def _frozen_share(held: Array, status: Array) -> float:
    share = 0.0
    for j in range(len(held)):
        if status[j] == FROZEN:
            share += held[j]
    return share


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
    state.funded = False


@inner_kernel
def accept_flow(books: Books, terms: Terms, arrays: MarketArrays, t: int) -> float:
    """Decide what becomes of the flow that is due. Return the money that the trade must handle."""
    state = books.state[0]
    flow = state.unpaid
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
def add_cash(books: Books, status: Array, flow: float) -> None:
    """Put a flow and the last period's settlements into the cash, and set the neutral weights."""
    state = books.state[0]
    held = books.held
    if flow > 0 and not state.funded:
        # The deposit is the whole of an empty account. It buys what the notional one held.
        state.value = 0.0
        state.settled = 0.0
        books.claims[:] = 0.0
        state.funded = True

    amount = flow + state.settled
    value = state.value + amount
    scale = state.value / value
    frozen = _frozen_share(held, status)
    spread = (1 - frozen * scale) / max(1 - frozen, SLACK)
    for j in range(len(held)):
        if status[j] == FROZEN:
            books.neutral[j] = held[j] * scale
        else:
            books.neutral[j] = held[j] * spread
        held[j] *= scale
    held[len(held) - 1] += amount / value
    state.value = value
    state.settled = 0.0
