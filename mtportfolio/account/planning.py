"""Making a limited trade agree with its costs."""

import math

import numpy as np

from mtportfolio.account import events as event
from mtportfolio.account.books import Books
from mtportfolio.account.ledger import trade
from mtportfolio.account.limits import Limits, plan_trade
from mtportfolio.account.participation import keep_to_volume
from mtportfolio.account.projection import is_outside
from mtportfolio.account.turnover import turnover_between
from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.view.arrays import FROZEN, TRADABLE, MarketArrays, any_frozen, copy_row

_MAX_PLANS = 8
_SAME_COST = 1e-14
_UNTOUCHED = 1e-15


@inner_kernel
def _unlimited_goal(wanted: Array, held: Array, status: Array, goal: Array) -> None:
    """The wanted weights, scaled to fill what the frozen positions leave."""
    free = 1.0
    total = 0.0
    for j in range(len(goal)):
        goal[j] = 0.0
        if status[j] == FROZEN:
            goal[j] = held[j]
            free -= held[j]
        elif status[j] == TRADABLE:
            total += wanted[j]
    if total == 0:
        goal[len(goal) - 1] = max(free, 0.0)
        return
    for j in range(len(goal)):
        if status[j] == TRADABLE:
            goal[j] = wanted[j] * max(free, 0.0) / total


@inner_kernel
def _plan(
    books: Books, limits: Limits, status: Array, t: int, rebalancing: bool, kept: float
) -> tuple[int, float]:
    """Write `limits.goal`, given the share of the value that costs will leave.

    Return the events, and the turnover that counts against the budget.
    """
    state = books.state[0]
    before = limits.before
    goal = limits.goal

    # Limits measure the trade from the neutral weights, so they never hold a flow back.
    # Per unit of what costs leave, these sum to more than 1. The excess is what must pay the costs.
    for j in range(len(before)):
        before[j] = books.neutral[j] / kept
    if state.opening:
        # The first purchase pays its costs from its cash, and sells nothing for them.
        cash = len(before) - 1
        before[cash] = max(before[cash] - (1 / kept - 1), 0.0)
    events = 0
    if rebalancing:
        allowance = state.allowance / kept
        events = plan_trade(limits, books.wanted, before, status, allowance, state.opening)
    else:
        _unlimited_goal(books.wanted, before, status, goal)

    # The volume limits all that is really traded.
    real = limits.after
    for j in range(len(real)):
        real[j] = books.held[j] / kept
    if len(limits.largest_trades):
        events |= keep_to_volume(real, status, limits.largest_trades[t], state.value * kept, goal)

    return events, turnover_between(before, goal) * kept


@inner_kernel
def _freeze_untouched(held: Array, kept: float, limits: Limits) -> None:
    """Mark what the plan leaves as it is, so that not even rounding is traded there."""
    cash = len(held) - 1
    if held[cash] < 0:
        return  # Any holding may have to help raise the money.
    for j in range(cash):
        if limits.status[j] == TRADABLE and abs(limits.goal[j] - held[j] / kept) < _UNTOUCHED:
            limits.status[j] = FROZEN


@inner_kernel
def _plans_depend_on_costs(books: Books, limits: Limits, status: Array) -> bool:
    """Whether a plan is measured from the holdings, whose weights the costs will change."""
    if len(limits.largest_trades) or books.state[0].allowance < np.inf or limits.min_trade > 0:
        return True
    return any_frozen(status)


@inner_kernel
def plan_and_trade(
    books: Books, arrays: MarketArrays, limits: Limits, t: int, rebalancing: bool
) -> tuple[float, float, float, float]:
    """Trade to the wanted weights, as far as the limits allow.

    Return the cost, the turnover and the impact, and the turnover that the budget is charged.
    Limits apply to what is left after costs, and costs depend on the plan. So the plan is made
    again until the two agree, which takes a few rounds because costs are small.
    """
    status = arrays.status[t]
    size = math.sqrt(books.state[0].value)
    circular = _plans_depend_on_costs(books, limits, status)
    cost = traded = impact = charged = 0.0
    events = 0
    for _ in range(_MAX_PLANS):
        assumed = cost
        events, charged = _plan(books, limits, status, t, rebalancing, 1 - assumed)
        copy_row(status, limits.status)
        if circular:
            _freeze_untouched(books.held, 1 - assumed, limits)
        copy_row(books.held, limits.after)
        cost, traded, impact = trade(
            limits.after, limits.goal, limits.status, arrays.fee, arrays.costs, t, 0, size
        )
        if not circular or abs(cost - assumed) < _SAME_COST:
            break
    copy_row(limits.after, books.held)

    if rebalancing and is_outside(limits.weights, books.held):
        events |= event.BREACH
    books.log.events[t] |= events
    return cost, traded, impact, charged
