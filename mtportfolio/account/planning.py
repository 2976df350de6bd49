"""Making a limited trade agree with its costs.

Limits apply to the weights after costs, and the costs depend on the trade. So the trade is planned
for an assumed cost, priced, and planned again until the two agree. Costs are small, so that takes a
few rounds. `kept` is the share of the value that the assumed cost leaves.
"""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.account import events as event
from mtportfolio.account.books import Books
from mtportfolio.account.finishing import leave_finished, note_remainder
from mtportfolio.account.ledger import trade
from mtportfolio.account.limits import Limits, plan_trade
from mtportfolio.account.participation import keep_to_volume
from mtportfolio.account.phases import in_first_purchase
from mtportfolio.account.projection import is_outside
from mtportfolio.account.turnover import turnover_between
from mtportfolio.compiler.jit import Array, compact_kernel, inner_kernel
from mtportfolio.view.arrays import FROZEN, TRADABLE, MarketArrays, any_frozen, copy_row

_MAX_PLANS = 8  # Each round shrinks the error by about the rate of the costs.
SAME_COST = 1e-14  # The rounding of a sum of weights
UNTOUCHED = 1e-15  # The rounding of one weight


class Fill(NamedTuple):
    """A trade that was made. The first three are per unit of the value that was traded on."""

    cost: float
    turnover: float
    impact: float
    events: int
    rebalanced: bool  # Whether it went towards the target, beyond what had to be traded


@compact_kernel
def unlimited_goal(wanted: Array, held: Array, status: Array, goal: Array) -> None:
    """The wanted weights, scaled to fill what the frozen positions leave. `goal` may be them."""
    free = 1.0
    total = 0.0
    for j in range(len(goal)):
        if status[j] == FROZEN:
            free -= held[j]
        elif status[j] == TRADABLE:
            total += wanted[j]
    for j in range(len(goal)):
        if status[j] == TRADABLE and total != 0:
            goal[j] = wanted[j] * max(free, 0.0) / total
        else:
            goal[j] = held[j] if status[j] == FROZEN else 0.0
    if total == 0:
        goal[len(goal) - 1] = max(free, 0.0)


@inner_kernel
def _measure(books: Books, limits: Limits, kept: float) -> None:
    """Write the holdings and the pro rata weights, per unit of what the costs leave.

    In that unit they sum to more than 1. The excess is what must pay the costs.
    """
    for j in range(len(books.held)):
        limits.held[j] = books.held[j] / kept
        limits.pro_rata[j] = books.pro_rata[j] / kept
    if in_first_purchase(books.state[0].phase):
        # The first purchase pays its costs from its cash, and sells nothing for them.
        cash = len(books.held) - 1
        limits.pro_rata[cash] = max(limits.pro_rata[cash] - (1 / kept - 1), 0.0)


@inner_kernel
def _plan(books: Books, limits: Limits, status: Array, rebalancing: bool, kept: float) -> int:
    """Write `limits.goal` as it is before the volume cuts it, and return the events.

    Limits measure the trade from the pro rata weights, so they never hold a flow back. The volume
    is the exception, and limits all that is really traded.
    """
    state = books.state[0]
    events = 0
    if rebalancing:
        allowance = state.allowance / kept
        first = in_first_purchase(state.phase)
        events = plan_trade(limits, books.wanted, limits.pro_rata, status, allowance, first)
    else:
        unlimited_goal(books.wanted, limits.pro_rata, status, limits.goal)
    return events


@inner_kernel
def _freeze_untouched(limits: Limits) -> None:
    """Mark what the plan leaves as it is, so that not even rounding is traded there."""
    cash = len(limits.held) - 1
    if limits.held[cash] < 0:
        return  # Any holding may have to help raise the money.
    for j in range(cash):
        if limits.status[j] == TRADABLE and abs(limits.goal[j] - limits.held[j]) < UNTOUCHED:
            limits.status[j] = FROZEN


@inner_kernel
def plans_depend_on_costs(books: Books, limits: Limits, status: Array) -> bool:
    """Whether a plan is measured from the holdings, whose weights the costs will change."""
    if len(limits.largest_trades) or books.state[0].allowance < np.inf or limits.min_trade > 0:
        return True
    return any_frozen(status)


@inner_kernel
def plan_and_trade(
    books: Books, arrays: MarketArrays, limits: Limits, t: int, rebalancing: bool, finishing: bool
) -> tuple[Fill, float]:
    """Trade to the wanted weights, as far as the limits allow.

    Return the fill, and the turnover that counts against the budget.
    """
    status = arrays.status[t]
    movable = leave_finished(books, status, books.status) if finishing else status
    value = books.state[0].value
    size = math.sqrt(value)
    circular = plans_depend_on_costs(books, limits, movable)
    cost = traded = impact = assumed = 0.0
    events = 0
    for _ in range(_MAX_PLANS):
        assumed = cost
        _measure(books, limits, 1 - assumed)
        events = _plan(books, limits, movable, rebalancing, 1 - assumed)
        copy_row(limits.goal, limits.planned)
        if len(limits.largest_trades):
            largest = limits.largest_trades[t]
            left = value * (1 - assumed)
            events |= keep_to_volume(limits.held, status, largest, left, limits.goal)
        copy_row(status, limits.status)
        if circular:
            _freeze_untouched(limits)
        copy_row(books.held, limits.filled)
        cost, traded, impact = trade(
            limits.filled, limits.goal, limits.status, arrays.fee, arrays.costs, t, 0, size
        )
        if not circular or abs(cost - assumed) < SAME_COST:
            break
    copy_row(limits.filled, books.held)
    if len(limits.largest_trades):
        note_remainder(books, limits.planned, limits.goal)

    if rebalancing and not finishing and is_outside(limits.weights, books.held):
        events |= event.BREACH
    charged = turnover_between(limits.pro_rata, limits.planned) * (1 - assumed)
    return Fill(cost, traded, impact, events, rebalancing), charged
