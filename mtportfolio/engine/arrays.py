"""A market as the ledger reads it: plain arrays, laid out by account, with the gaps resolved."""

from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel
from mtportfolio.market.market import MIN_RELATIVE

TRADABLE = 0  # It had a price at the end of the last period.
FROZEN = 1  # Its price is missing for now, so a position keeps its value and cannot be traded.
ABSENT = 2  # It is not listed yet, or has been given up. Any position is sold.


class MarketArrays(NamedTuple):
    """Each account has a run of columns: its assets, and then its cash.

    Cash is TRADABLE where strategies may choose it and ABSENT where it only holds what is waiting.
    """

    relatives: Array  # periods × columns, and 1 wherever no price arrives
    status: Array  # (periods + 1) × columns: the state of each before each period
    trades: Array  # Whether the schedule allows trading before each period
    account_starts: Array  # Account a has the columns from edges[a] up to edges[a + 1].
    columns: Array  # Each column's position in the market, and −1 for cash
    fee: float
    lag: int


class Gaps(NamedTuple):
    """The rules for missing prices."""

    delist_after: int
    haircut: float


def lay_out(accounts: list[Array]) -> tuple[Array, Array]:
    """The edges and columns of accounts, each given as the positions of its assets."""
    account_starts = np.cumsum([0, *(len(assets) + 1 for assets in accounts)])
    columns = np.concatenate([np.append(assets, -1) for assets in accounts])
    return account_starts.astype(np.int64), columns.astype(np.int64)


@cached_kernel
def mark_gaps(arrays: MarketArrays, priced: Array, gaps: Gaps, waits: Array) -> None:
    """Apply the rules for missing prices. What is unpriced at the market's end stays so."""
    for t in range(len(arrays.status)):
        prices = priced[min(t, len(priced) - 1)]
        for j in range(len(arrays.columns)):
            if arrays.columns[j] < 0:
                continue
            listed = t > 0 and waits[j] < gaps.delist_after
            if prices[arrays.columns[j]]:
                waits[j] = 0
                if t > 0 and not listed:
                    arrays.relatives[t - 1, j] = 1.0
                continue
            waits[j] = waits[j] + 1 if listed else gaps.delist_after
            arrays.status[t, j] = FROZEN if waits[j] < gaps.delist_after else ABSENT
            if t > 0:
                given_up = listed and waits[j] == gaps.delist_after
                arrays.relatives[t - 1, j] = (
                    max(1 - gaps.haircut, MIN_RELATIVE) if given_up else 1.0
                )
