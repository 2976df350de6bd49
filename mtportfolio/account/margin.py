"""A margin account, which may sell short and borrow: its terms, and what it records.

Its cash is 1 − Σw, and its gross exposure is Σ|w|. It is a long-only account until it first has a
short position or a debt, or is ordered one. From then on it is signed, and `signed.py` plans its
trades. So a strategy that needs no margin has the same result with it.
"""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.account.books import SLACK, Books, Log
from mtportfolio.account.costs import liquid_share
from mtportfolio.account.events import REBALANCE
from mtportfolio.compiler.jit import Array, compact_kernel
from mtportfolio.errors import InputError, as_typed
from mtportfolio.view.arrays import ABSENT, FROZEN, MarketArrays
from mtportfolio.view.view import MarketView

_LONGEST_BILL = 1.1  # Years: a yearly rebalance, with some room for holidays


class Margin(NamedTuple):
    """The terms as kernels read them, and the costs in each period."""

    max_leverage: float  # The largest gross exposure after a rebalance
    call_above: float  # The gross exposure beyond which there is a margin call
    borrow_fees: Array  # columns: the annual fee on a short position
    spread: float  # What debt costs in a year, over the rate of cash
    is_ruin_final: bool  # A paper account starts again in cash.
    borrow: Array  # periods: the fees on shorts, per unit of the value after the period's trade
    interest: Array  # periods: the spread on debt, in the same unit
    debt: Array  # periods: the cash that is owed, in the same unit
    unpaid: Array  # periods: the share of a ruinous loss that the account could not bear
    room: Array  # periods: the further longs that would pay no spread, per unit staked
    financed: Array  # suspensions: whether each was settled with what holding it would have cost
    late_borrow: Array  # suspensions: the part of `borrow` that each settlement paid
    late_cash: Array  # suspensions: the interest on cash that each one made up, or took back


def margin_of(view: MarketView) -> Margin | None:
    """The view's terms, if it allows leverage. On paper they hold nothing back."""
    trading = view.trading
    if trading.max_leverage is None:
        return None
    fees = view.rules.borrow_fees_of(view.assets, trading.borrow_fee)
    borrow, interest, debt, unpaid, room = np.zeros((5, view.length))
    suspensions = len(view.suspensions.sold)
    return Margin(
        max_leverage=math.inf if view.is_paper else trading.max_leverage,
        call_above=math.inf if view.is_paper else 1 / trading.maintenance_margin,
        borrow_fees=np.append(fees, 0.0),
        spread=trading.margin_spread,
        is_ruin_final=not view.is_paper,
        borrow=borrow,
        interest=interest,
        debt=debt,
        unpaid=unpaid,
        room=room,
        financed=np.zeros(suspensions, bool),
        late_borrow=np.zeros(suspensions),
        late_cash=np.zeros(suspensions),
    )


def _is_loan(view: MarketView, margin: Margin, log: Log, periods: slice) -> Array:
    """Whether each period's debt is more than the fees that have run up since the last rebalance.

    Those are a bill that the next rebalance pays. They become a loan if it takes over a year.
    """
    debt = margin.debt[periods]
    growth = log.growth[periods] / (1 - log.cost[periods]) + log.holding_cost[periods]
    bills = debt + margin.borrow[periods] + margin.interest[periods]
    carried = np.append(0.0, bills[:-1] / growth[:-1])

    elapsed = view.spans[periods].cumsum()
    last_clear = np.maximum.accumulate(np.where(debt > SLACK, 0.0, elapsed))
    return np.asarray((debt > carried + SLACK) | (elapsed - last_clear > _LONGEST_BILL))


def refuse_unpriced_debt(
    view: MarketView, margin: Margin, log: Log, lived: slice, first: int
) -> None:
    """Stop if the account has had a loan, unless the user has said what cash earns.

    A target may borrow, and so may a skipped trade, or longs that lose the short which paid for
    them. Nothing is scored in the padding, so only an order can borrow there.

    Args:
        lived: The periods from the account's opening until now.
        first: The first of them that has not been looked at.
    """
    trading = view.trading
    if trading.cash_rate is not None or trading.risk_free is not None or view.is_paper:
        return
    if not (margin.debt[first : lived.stop] > SLACK).any():
        return
    periods = lived.start + np.flatnonzero(_is_loan(view, margin, log, lived))
    periods = periods[(periods < view.market.periods) | (log.events[periods] & REBALANCE != 0)]
    if len(periods) == 0:
        return
    period = int(periods[0])
    share = np.format_float_positional(100 * margin.debt[period], 2, fractional=False, trim="-")
    raise InputError(
        f"In the period ending {view.when(period)} the account is in debt by {share}% of its "
        f"value, and debt at 0% would flatter it. Give "
        f"{as_typed('--risk-free', placeholder='SOURCE')}, or "
        f"{as_typed('--cash-rate', placeholder='RATE')}, which may be 0."
    )


def relatives_held(weights: Array, arrays: MarketArrays, rows: slice) -> Array:
    """The relatives of these rows of weights. A short gains nothing from a delisting's haircut."""
    is_delisted = (arrays.quoted[1:][rows] == ABSENT) & arrays.is_asset
    return np.where((weights < 0) & is_delisted, 1.0, arrays.relatives[rows])


@compact_kernel
def gross_exposure(weights: Array) -> float:
    """The longs plus the shorts."""
    total = 0.0
    for j in range(len(weights) - 1):
        total += abs(weights[j])
    return total


@compact_kernel
def frozen_exposure(weights: Array, status: Array) -> float:
    """The part of the gross exposure that cannot be traded."""
    total = 0.0
    for j in range(len(weights) - 1):
        if status[j] == FROZEN:
            total += abs(weights[j])
    return total


@compact_kernel
def note_signs(books: Books) -> None:
    """Let the account be signed from now on, if it has a short or a debt or is ordered one."""
    state = books.state[0]
    if not state.is_signed:
        for j in range(len(books.held)):
            state.is_signed |= min(books.held[j], books.target[j]) < -SLACK


@compact_kernel
def is_margin_called(margin: Margin, held: Array, status: Array) -> bool:
    """Whether the gross exposure is too high, and some of it can be traded."""
    gross = gross_exposure(held)
    return gross > margin.call_above and gross > frozen_exposure(held, status) + SLACK


@compact_kernel
def cannot_meet_call(
    margin: Margin, held: Array, arrays: MarketArrays, t: int, value: float
) -> bool:
    """Whether a margin call before period t would cost all that the account has left."""
    status = arrays.status[t]
    if not is_margin_called(margin, held, status):
        return False
    left = liquid_share(held, status, arrays.fee, arrays.costs, t, value)
    for j in range(len(held) - 1):
        if status[j] == FROZEN:
            left += max(held[j], 0.0)
    return bool(left <= SLACK)
