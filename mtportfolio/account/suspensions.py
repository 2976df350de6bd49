"""Settling the provisional sale of an asset whose prices return.

A position that has had no price for some time is sold at its last one, since nobody can know then
whether it will trade again. If it does within a year, the account pays or receives the difference
on that day. So it bears the move, and later dates change no earlier figure.

The claim is what the sale brought in, per unit staked. With W the wealth per unit staked at the
start of the period in which the prices return, that period's growth gains

    claim · (move − 1) / W

Money that is paid in or taken out meanwhile buys or gives up its share of the claim, as it does of
every holding. So a payment changes no time-weighted figure.

A signed account then also pays for the time between, in which it really still had the position. A
short pays its borrow fee on its last price, and gets the interest on the cash that closed it. What
a long brought in pays back the rate of cash. It pays the spread too, as far as it would have taken
the longs beyond the account's own value.
"""

import numpy as np

from mtportfolio.account.books import SLACK, Books, Terms
from mtportfolio.account.costs import liquid_share
from mtportfolio.account.margin import Margin
from mtportfolio.compiler.jit import Array, cached_kernel, compact_kernel, inner_kernel
from mtportfolio.view.arrays import MarketArrays
from mtportfolio.view.gaps import Suspensions


@cached_kernel
def _gain(claim: float, move: float, wealth: float) -> float:
    """What settling one claim adds to an account, per unit of its value at this wealth."""
    return claim * (move - 1) / wealth


@inner_kernel
def note_sales(books: Books, suspensions: Suspensions, t: int) -> None:
    """Record the claims of the positions that are provisionally sold before period t."""
    state = books.state[0]
    for k in range(len(suspensions.sold)):
        if suspensions.sold[k] == t:
            share = books.held[suspensions.columns[k]] * state.value / (state.value + state.settled)
            books.claims[k] = share * state.wealth


@inner_kernel
def settle_sales(
    books: Books,
    terms: Terms,
    arrays: MarketArrays,
    t: int,
    invested: float,
    gains: Array,
) -> float:
    """Settle the sales whose prices return in period t.

    That takes no more than a long-only account can raise. A signed one may be ruined by it.
    Write each one's gain in `gains`, and return their sum. These are per unit of `invested`, the
    value that the period began with.
    """
    state = books.state[0]
    suspensions = terms.suspensions
    due = 0.0
    for k in range(len(suspensions.resumed)):
        if suspensions.resumed[k] == t:
            move = suspensions.moves[k]
            if books.claims[k] < 0:
                move *= terms.recovered  # A short was closed at its last price, with no haircut.
            gains[k] = _gain(books.claims[k], move, state.wealth)
            due += gains[k]
    if due == 0 or state.is_signed:
        return due

    status = arrays.status[t + 1]
    liquid = liquid_share(books.held, status, arrays.fee, arrays.costs, t + 1, state.value)
    paid: float = max(due, -liquid * state.value / invested * (1 - SLACK))
    for k in range(len(suspensions.resumed)):
        if suspensions.resumed[k] == t:
            gains[k] *= paid / due
    state.settled = paid * invested
    return paid


@compact_kernel
def note_room(books: Books, margin: Margin, t: int) -> None:
    """Record how far the longs of period t are below the account's own value."""
    longs = 0.0
    for j in range(len(books.held) - 1):
        longs += max(books.held[j], 0.0)
    margin.room[t] = max(1 - longs, 0.0) * books.state[0].wealth


@compact_kernel
def _years_on_loan(claim: float, terms: Terms, margin: Margin, sold: int, t: int) -> float:
    """For how long a suspended long was beyond the account's own value, on average over its parts.

    It uses up the room that it finds, so that no later settlement has the same.
    """
    years = 0.0
    for period in range(t, sold - 1, -1):
        if period < t:
            claim /= terms.kept[period]  # The annual fee has shrunk it since.
        within = min(claim, margin.room[period])
        margin.room[period] -= within
        years += terms.spans[period] * (1 - within / claim)
    return years


@compact_kernel
def finance_sales(
    books: Books, terms: Terms, arrays: MarketArrays, margin: Margin, t: int
) -> float:
    """Charge a signed account for the time since the sales that are settled in period t.

    Return what that adds to it, per unit of the value that the period began with.
    """
    suspensions = terms.suspensions
    cash = len(books.held) - 1
    added = 0.0
    for k in range(len(suspensions.resumed)):
        if suspensions.resumed[k] != t or books.claims[k] == 0:
            continue
        years = 0.0
        cash_growth = 1.0
        for period in range(suspensions.sold[k], t + 1):
            years += terms.spans[period]
            cash_growth *= arrays.relatives[period, cash]
        position = books.claims[k] / books.state[0].wealth
        borrow = years * margin.borrow_fees[suspensions.columns[k]] * max(-position, 0.0)
        spread = 0.0
        if position > 0:
            on_loan = _years_on_loan(books.claims[k], terms, margin, suspensions.sold[k], t)
            spread = on_loan * margin.spread * position
        margin.financed[k] = True
        margin.late_borrow[k] = borrow
        margin.late_cash[k] = -position * (cash_growth - 1)
        margin.borrow[t] += borrow
        margin.interest[t] += spread
        added += margin.late_cash[k] - borrow - spread
    return added


def settlement_factors(
    arrays: MarketArrays, suspensions: Suspensions, weights: Array, account_growth: Array
) -> Array:
    """By how much the settlements multiply each paper account, in each period.

    A settlement is paid in proportion to an account's holdings, so it changes none of its weights.

    Args:
        weights: Periods × the columns of `arrays`, as the paper accounts held them.
        account_growth: Periods × accounts, without the settlements.
    """
    factors = np.ones_like(account_growth)
    for k in np.argsort(suspensions.resumed, kind="stable"):
        column = suspensions.columns[k]
        sold = suspensions.sold[k]
        resumed = suspensions.resumed[k]
        a = arrays.account_starts.searchsorted(column, side="right") - 1
        own = np.s_[arrays.account_starts[a] : arrays.account_starts[a + 1]]
        before_sale = weights[sold - 1] * arrays.relatives[sold - 1]
        claim = before_sale[column] / before_sale[own].sum()
        since_sale = account_growth[sold : resumed + 1, a] * factors[sold : resumed + 1, a]
        gain = _gain(claim, suspensions.moves[k], since_sale.prod())
        factors[resumed, a] *= max(1 + gain, SLACK)
    return factors
