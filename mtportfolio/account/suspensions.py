"""Settling the provisional sale of an asset whose prices return.

A position that has had no price for some time is sold at its last one, since nobody can know then
whether it will trade again. If it does within a year, the account pays or receives the difference
on that day. So it bears the move, and later dates change no earlier figure.
"""

from mtportfolio.account.books import SLACK, Books
from mtportfolio.account.costs import liquid_share
from mtportfolio.compiler.jit import inner_kernel
from mtportfolio.view.arrays import MarketArrays
from mtportfolio.view.gaps import Suspensions


@inner_kernel
def note_sales(books: Books, suspensions: Suspensions, t: int) -> None:
    """Record the worth of the positions that are provisionally sold before period t."""
    for k in range(len(suspensions.sold)):
        if suspensions.sold[k] == t:
            books.claims[k] = books.held[suspensions.columns[k]] * books.state[0].value


@inner_kernel
def settle_sales(
    books: Books, suspensions: Suspensions, arrays: MarketArrays, t: int, invested: float
) -> None:
    """Settle the sales whose prices return in period t, taking no more than the account can raise.

    They are recorded per unit of `invested`, which is the value that the period began with.
    """
    state = books.state[0]
    total = 0.0
    for k in range(len(suspensions.resumed)):
        if suspensions.resumed[k] == t:
            total += books.claims[k] * (suspensions.moves[k] - 1)
    if total == 0:
        return

    status = arrays.status[t + 1]
    liquid = liquid_share(books.held, status, arrays.fee, arrays.costs, t + 1, state.value)
    state.settled = max(total, -liquid * state.value * (1 - SLACK))
    for k in range(len(suspensions.resumed)):
        if suspensions.resumed[k] == t:
            amount = books.claims[k] * (suspensions.moves[k] - 1)
            books.log.settlements[k] = amount * (state.settled / total) / invested
