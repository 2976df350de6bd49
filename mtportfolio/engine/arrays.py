"""A market as the ledger reads it: plain arrays, laid out by account, with the gaps resolved."""

from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel
from mtportfolio.market.market import MIN_RELATIVE

TRADABLE = 0  # It had a price at the end of the last period.
FROZEN = 1  # Its price is missing for now, so a position keeps its value and cannot be traded.
ABSENT = 2  # It is not listed yet, has been given up or is no member. Any position is sold.


class Costs(NamedTuple):
    """Trading the fraction z of an account costs fee·|z| + impact·|z|^(3/2)·√wealth of it."""

    fees: Array  # columns
    impact: Array  # periods × columns, or one row of zeros


class Limits(NamedTuple):
    """What a rebalance must respect."""

    caps: Array  # columns: the largest weight of each
    members: Array  # The columns in the order of their groups, and then the cash
    group_starts: Array  # Group g has the members from group_starts[g] up to the next.
    floors: Array  # groups
    ceilings: Array  # groups
    budget: float  # Turnover a year, or ∞
    band: float  # The smallest trade


class Mandate(NamedTuple):
    """The rules of an account that holds real money, beyond its costs."""

    limits: Limits
    liquidity: Array  # periods × columns: the largest trade per unit staked, or no rows
    spans: Array  # periods: the length of each, in years
    start: int  # The period before which the stake is invested. Earlier ones are on paper.


class MarketArrays(NamedTuple):
    """Each account has a run of columns: its assets, and then its cash.

    Cash is TRADABLE where strategies may choose it and ABSENT where it only holds what is waiting.
    A kernel is compiled without the code for `costs` and `mandate` where they are None.
    """

    relatives: Array  # periods × columns, and 1 wherever no price arrives
    status: Array  # (periods + 1) × columns: the state of each before each period
    quoted: Array  # The same, as if every asset were always a member
    trades: Array  # Whether the schedule allows trading before each period
    account_starts: Array  # Account a has the columns from account_starts[a] up to the next.
    columns: Array  # Each column's position in the market, and −1 for cash
    fee: float
    lag: int
    costs: Costs | None = None  # In place of the flat fee
    mandate: Mandate | None = None  # Only with one account, and with `costs`

    def periods(self, first: int, stop: int | None = None) -> "MarketArrays":
        """The periods from `first` up to `stop`, at the flat fee."""
        stop = len(self.relatives) if stop is None else stop
        return self._replace(
            relatives=self.relatives[first:stop],
            status=self.status[first : stop + 1],
            quoted=self.quoted[first : stop + 1],
            trades=self.trades[first:stop],
            costs=None,
            mandate=None,
        )


class Gaps(NamedTuple):
    """The rules for missing prices."""

    delist_after: int
    haircut: float


def lay_out(accounts: list[Array]) -> tuple[Array, Array]:
    """The starts and columns of accounts, each given as the positions of its assets."""
    account_starts = np.cumsum([0, *(len(assets) + 1 for assets in accounts)])
    columns = np.concatenate([np.append(assets, -1) for assets in accounts])
    return account_starts.astype(np.int64), columns.astype(np.int64)


def listed_counts(arrays: MarketArrays, rows: slice = np.s_[:-1]) -> Array:
    """How many assets each account can hold, before each of these periods."""
    listed = (arrays.status[rows] != ABSENT) & (arrays.columns >= 0)
    return np.add.reduceat(listed, arrays.account_starts[:-1], axis=1, dtype=np.int64)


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


def members_only(quoted: Array, eligible: Array) -> Array:
    """The status under a membership. Without a price, nothing can join or leave."""
    status = np.where(eligible, quoted, np.int8(ABSENT))
    for t in np.flatnonzero((quoted == FROZEN).any(axis=1)):
        halted = quoted[t] == FROZEN
        status[t, halted] = np.where(status[t - 1, halted] == ABSENT, ABSENT, FROZEN)
    return status
