"""The loop of a backtest.

A strategy is a state and two functions:

    observe(state, tape, s, played)     Period s has become known, and `played` was its target.
    decide(state, tape, t, held, out)   Write period t's target, given the drifted holdings.

The loop applies the lag, so `decide` should take from the tape only the status of period t. numba
cannot cache a function whose argument is a function, so each strategy wraps `simulate` in a
one-line loop of its own. For a strategy in plain Python the same loop runs uncompiled.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mtportfolio._engine.jit import Array, entry, template
from mtportfolio._engine.lanes import floats, lane, zeros
from mtportfolio._engine.ledger import drift, trade
from mtportfolio._engine.tape import Tape

# Freeing one large block makes glibc keep freed memory, instead of mapping fresh pages for each
# run's arrays, which can take as long as a short run does.
np.empty(2**24, np.uint8)


class Book(NamedTuple):
    """The accounts of one run, and what is recorded of them."""

    held: Array  # columns: each account's weights
    shares: Array  # accounts: each one's share of the total value
    targets: Array  # (lag + 1) × columns: the latest targets, in a ring
    growth: Array  # periods: the total value's growth after fees
    turnover: Array  # periods: purchases plus sales, per unit of the total value
    account_growth: Array  # periods × accounts, or one row if weights are not recorded
    weights: Array  # lanes recorded × periods × columns, after trading, per unit of the total value


def new_book(tape: Tape, lanes: bool, recorded: int) -> Book:
    """Accounts in cash, each funded in proportion to its number of assets."""
    periods, width = tape.relatives.shape
    sizes = np.diff(tape.edges) - 1
    held, shares = zeros(width, lanes), zeros(len(sizes), lanes)
    floats(held)[tape.edges[1:] - 1] = 1
    floats(shares)[:] = (sizes / sizes.sum())[:, None]
    return Book(
        held,
        shares,
        zeros((tape.lag + 1, width), lanes),
        zeros(periods, lanes),
        zeros(periods, lanes),
        zeros((periods if recorded else 1, len(sizes)), lanes),
        np.empty((recorded, periods, width)),
    )


@entry
def settle(book: Book, tape: Tape, t: int, target: Array) -> None:
    """Take every account through period t. Off the schedule it holds still."""
    if not tape.trades[t]:
        target = book.held
    shares, status, relatives = book.shares, tape.status[t], tape.relatives[t]
    account_growth = book.account_growth[min(t, len(book.account_growth) - 1)]
    invested, turnover = 0.0, 0.0
    for a in range(len(shares)):
        low, high = tape.edges[a], tape.edges[a + 1]
        cost, traded = trade(book.held[low:high], target[low:high], status[low:high], tape.fee)
        turnover += shares[a] * traded
        account_growth[a] = 1.0 - cost
        invested += shares[a] * (1.0 - cost)
    total = 0.0
    for a in range(len(shares)):
        low, high = tape.edges[a], tape.edges[a + 1]
        held = book.held[low:high]
        for k in range(len(book.weights)):
            share = lane(shares[a] * account_growth[a] / invested, k)
            row = book.weights[k, t][low:high]
            for j in range(len(held)):
                row[j] = share * lane(held[j], k)
        account_growth[a] *= drift(held, relatives[low:high])
        shares[a] *= account_growth[a]
        total += shares[a]
    for a in range(len(shares)):
        shares[a] /= total
    book.growth[t], book.turnover[t] = total, turnover


@template
def simulate(
    observe: Callable[..., None], decide: Callable[..., None], state: Any, tape: Tape, book: Book
) -> None:
    """Run a strategy over the whole tape."""
    for t in range(len(tape.relatives)):
        target = book.targets[t % len(book.targets)]
        if t > tape.lag:
            observe(state, tape, t - 1 - tape.lag, target)
        decide(state, tape, t, book.held, target)
        settle(book, tape, t, target)
