"""A market as the ledger reads it: plain arrays, laid out by account, with the gaps resolved."""

from typing import NamedTuple

import numpy as np

from mtportfolio._engine.jit import Array, entry

TRADABLE = 0  # It had a price at the end of the last period.
FROZEN = 1  # Its price is missing for now, so a position keeps its value and cannot be traded.
ABSENT = 2  # It is not listed yet, or has been given up. Any position is sold.

_LEAST_RELATIVE = 1e-12  # What is left after a total loss, so that log wealth stays finite.


class Tape(NamedTuple):
    """Each account has a run of columns: its assets, and then its cash.

    Cash is TRADABLE where strategies may choose it and ABSENT where it only holds what is waiting.
    """

    relatives: Array  # periods × columns, and 1 wherever no price arrives
    status: Array  # (periods + 1) × columns: the state of each before each period
    trades: Array  # Whether the schedule allows trading before each period
    edges: Array  # Account a has the columns from edges[a] up to edges[a + 1].
    columns: Array  # Each column's position in the market, and −1 for cash
    fee: float
    lag: int


class Gaps(NamedTuple):
    """The rules for missing prices and for cash."""

    delist_after: int
    haircut: float
    cash_status: int


def lay_out(accounts: list[Array]) -> tuple[Array, Array]:
    """The edges and columns of accounts, each given as the positions of its assets."""
    edges = np.cumsum([0, *(len(assets) + 1 for assets in accounts)])
    columns = np.concatenate([np.append(assets, -1) for assets in accounts])
    return edges.astype(np.int64), columns.astype(np.int64)


@entry
def fill(
    tape: Tape, relatives: Array, priced: Array, cash: Array, gaps: Gaps, waits: Array
) -> None:
    """Fill a tape from a market. Prices stand still in the periods beyond the market's end."""
    known, width = len(relatives), len(tape.columns)
    waits[:] = gaps.delist_after
    for t in range(len(tape.status)):
        prices, status = priced[min(t, known)], tape.status[t]
        moves, row = relatives[min(max(t - 1, 0), known - 1)], tape.relatives[max(t - 1, 0)]
        for j in range(width):
            column = tape.columns[j]
            if column < 0:
                row[j], status[j] = cash[max(t - 1, 0)], gaps.cash_status
            elif prices[np.uint64(column)]:
                row[j] = (
                    moves[np.uint64(column)] if waits[j] < gaps.delist_after and t <= known else 1.0
                )
                waits[j], status[j] = 0, TRADABLE
            else:
                waits[j] += 1
                given_up = waits[j] == gaps.delist_after
                row[j] = max(1.0 - gaps.haircut, _LEAST_RELATIVE) if given_up else 1.0
                status[j] = FROZEN if waits[j] < gaps.delist_after else ABSENT
