"""One rebalance of an account under a mandate: limits, liquidity, and costs that grow with size."""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.engine.arrays import ABSENT, FROZEN, TRADABLE, Costs, Mandate
from mtportfolio.engine.constraints import (
    BREACH,
    PARTICIPATION,
    REBALANCE,
    SLACK,
    Workspace,
    constrain,
    copy,
    excess,
    nearest,
    new_workspace,
)
from mtportfolio.engine.ledger import trade

WEALTH, YEARS, INVESTED = range(3)  # The entries of `Execution.account`
_MAX_PLANS = 8
_SETTLED = 1e-14


class Execution(NamedTuple):
    """The state of an account under a mandate, and what is recorded of it."""

    account: Array  # Wealth per unit staked, years since it traded, and 1 once it has bought
    impact: Array  # periods: the part of the cost that was market impact
    events: Array  # periods: the bits of `constraints`
    work: Workspace
    status: Array
    target: Array
    before: Array  # The holdings, per unit of what is left after costs
    goal: Array
    after: Array


def new_execution(periods: int, width: int) -> Execution:
    """An account that has yet to buy anything."""
    return Execution(
        np.array([1.0, 0.0, 0.0]),
        np.zeros(periods),
        np.zeros(periods, np.uint8),
        new_workspace(width),
        np.zeros(width, np.int8),
        *np.zeros((4, width)),
    )


@inner_kernel
def _within_liquidity(held: Array, status: Array, largest: Array, scale: float, goal: Array) -> int:
    """Cut each trade to the largest allowed. Unspent money waits, and unfunded purchases shrink."""
    found, cash, total, bought = 0, len(held) - 1, 0.0, 0.0
    for j in range(cash):
        room = largest[j] * scale
        if status[j] == TRADABLE and abs(goal[j] - held[j]) > room:
            goal[j] = held[j] + math.copysign(room, goal[j] - held[j])
            found |= PARTICIPATION
        elif status[j] == ABSENT and held[j] > room + SLACK:
            found |= BREACH  # A forced sale cannot wait.
        total += goal[j]
        bought += max(goal[j] - held[j], 0.0)
    if found & PARTICIPATION:
        unfunded = min((total - 1) / bought, 1.0) if total > 1 and bought > 0 else 0.0
        for j in range(cash):
            goal[j] -= unfunded * max(goal[j] - held[j], 0.0)
        goal[cash] = max(1 - total, 0.0)
    return found


@inner_kernel
def _rebalance(
    state: Execution, mandate: Mandate, costs: Costs, t: int, held: Array, status: Array, due: bool
) -> tuple[float, float]:
    """Plan the trade to `state.target`, and make it.

    Limits apply to what is left after costs, which depend on the plan. So it is made again until
    they agree, which takes a few rounds, as costs are small.
    """
    limits, work, cash = mandate.limits, state.work, len(held) - 1
    real, first = t >= mandate.start, state.account[INVESTED] == 0
    wealth = state.account[WEALTH]
    rationed = real and len(mandate.liquidity) > 0
    allowance = np.inf if first or limits.budget == np.inf else limits.budget * state.account[YEARS]
    circular = rationed or allowance < np.inf or limits.band > 0
    for j in range(cash):
        circular |= status[j] == FROZEN
    cost, traded, found = 0.0, 0.0, 0
    for _ in range(_MAX_PLANS):
        kept = 1 - cost
        for j in range(len(held)):
            state.before[j], state.status[j] = held[j] / kept, status[j]
        state.status[cash] = TRADABLE
        if due and real:
            found = REBALANCE | constrain(
                limits,
                state.target,
                state.before,
                state.status,
                allowance / kept,
                first,
                work,
                state.goal,
            )
        else:
            copy(state.status, work.status)
            copy(state.before, work.anchor)
            copy(state.target, work.mass)
            nearest(limits, False, work, state.goal)
            found = 0
        if rationed:
            found |= _within_liquidity(
                state.before, status, mandate.liquidity[t], 1 / (wealth * kept), state.goal
            )
        for j in range(cash):
            if circular and status[j] == TRADABLE and state.goal[j] == state.before[j]:
                state.status[j] = FROZEN  # So that not even rounding is traded
        copy(held, state.after)
        cost, traded, state.impact[t] = trade(
            state.after, state.goal, state.status, 0.0, costs, t, 0, math.sqrt(wealth)
        )
        if not circular or abs(1 - cost - kept) < _SETTLED:
            break
    copy(state.after, held)
    state.events[t] = found | (BREACH if due and real and excess(limits, held) > 1e3 * SLACK else 0)
    return cost, traded


@inner_kernel
def execute(
    state: Execution,
    mandate: Mandate,
    costs: Costs,
    t: int,
    held: Array,
    target: Array,
    status: Array,
    due: bool,
) -> tuple[float, float]:
    """Trade to the target if a rebalance is `due`, and otherwise only make the forced sales.

    Return the cost and the amount traded, per unit of value.
    """
    cash, total, forced = len(held) - 1, 0.0, False
    for j in range(len(held)):
        state.target[j] = target[j] if due else held[j]
        total += state.target[j] if status[j] == TRADABLE else 0.0
        forced |= j < cash and status[j] == ABSENT and held[j] > 0
    if due and (status[cash] != TRADABLE or state.target[cash] < SLACK * total):
        state.target[cash] = 0.0
    for j in range(len(held) if total > 0 else 0):
        state.target[j] /= total if due else 1.0
    if t == mandate.start:
        for j in range(len(held)):
            held[j] = j == cash
        state.account[INVESTED], due = 0.0, True
    cost, traded = 0.0, 0.0
    if due or forced:
        cost, traded = _rebalance(state, mandate, costs, t, held, status, due)
    if due and traded > SLACK:
        state.account[YEARS], state.account[INVESTED] = 0.0, 1.0
    state.account[YEARS] += mandate.spans[t]
    return cost, traded
