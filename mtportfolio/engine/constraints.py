"""Limits on a rebalance: caps, group bounds, a turnover budget and a no-trade band.

The target t becomes the portfolio within the weight limits that is nearest in relative entropy,

    w_j = min(cap_j, λ_g·t_j)

with one λ for all groups but those at a bound. The account first makes the trades that it needs to
be within those limits, and goes on towards w as far as its budget allows. An asset whose trade is
under the band is then held still, and the rest is planned again.

Every row here has a weight for each column of one account, with its cash last.
"""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.engine.arrays import FROZEN, TRADABLE, Limits

# What happened in a period, as bits
REBALANCE, CAP, GROUP, BUDGET, BAND, PARTICIPATION, STRANDED, BREACH = (1 << k for k in range(8))
SLACK = 1e-9  # A limit that is missed by this little is met.
_ROUNDING = 1e-12  # Of a sum of weights
_TRACE = 1e-13  # A weight that lets an asset take what has nowhere else to go
_UNSET = -1.0


class Workspace(NamedTuple):
    """The rows that planning a rebalance needs."""

    status: Array  # FROZEN also for what the band holds still
    anchor: Array  # The weights that FROZEN columns keep
    mass: Array
    low: Array
    high: Array
    aim: Array  # The target, within the weight limits
    base: Array  # The holdings, within the weight limits
    first_base: Array  # These two are from the plan in which the band holds nothing still.
    first_goal: Array


def new_workspace(width: int) -> Workspace:
    """Rows for an account with this many columns."""
    return Workspace(np.zeros(width, np.int8), *np.zeros((8, width)))


@inner_kernel
def copy(source: Array, out: Array) -> None:
    """out = source."""
    for j in range(len(out)):
        out[j] = source[j]


@inner_kernel
def _share_out(total: float, members: Array, work: Workspace, out: Array) -> float:
    """Set out = clip(λ·mass, low, high) so that it sums to `total`. Return what does not fit.

    This is the pegging method of Bitran and Hax (1981), which ends exactly.
    """
    for j in members:
        out[j] = _UNSET if work.mass[j] > 0 else work.low[j]
    while True:
        left, mass = total, 0.0
        for j in members:
            left -= max(out[j], 0.0)
            mass += work.mass[j] if out[j] == _UNSET else 0.0
        if mass == 0:
            return max(left, 0.0)
        over, under = 0.0, 0.0
        for j in members:
            if out[j] == _UNSET:
                share = work.mass[j] / mass * left
                over += max(share - work.high[j], 0.0)
                under += max(work.low[j] - share, 0.0)
        pegged = False
        for j in members:
            if out[j] == _UNSET:
                share = work.mass[j] / mass * left
                if over >= under and share > work.high[j]:
                    out[j], pegged = work.high[j], True
                elif over < under and share < work.low[j]:
                    out[j], pegged = work.low[j], True
        if not pegged:
            for j in members:
                if out[j] == _UNSET:
                    out[j] = max(work.mass[j] / mass * left, 0.0)
            return 0.0


@inner_kernel
def nearest(limits: Limits, bounded: bool, work: Workspace, out: Array) -> float:
    """The portfolio nearest `work.mass`, within the weight limits if `bounded`.

    What can go nowhere is put in cash, and returned.
    """
    for j in range(len(out)):
        work.mass[j] = work.mass[j] if work.status[j] == TRADABLE else 0.0
        work.low[j] = work.anchor[j] if work.status[j] == FROZEN else 0.0
        work.high[j] = limits.caps[j] if bounded else 1.0
    # A group's λ at its ceiling and at its floor gives each of its assets a range.
    for k in range(2 * len(limits.floors) if bounded else 0):
        g, floor = divmod(k, 2)
        bound = limits.floors[g] if floor else limits.ceilings[g]
        if (bound > 0) if floor else (bound < 1):
            members = limits.members[limits.group_starts[g] : limits.group_starts[g + 1]]
            _share_out(bound, members, work, out)
            for j in members:
                if floor:
                    work.low[j] = out[j]
                else:
                    work.high[j] = out[j]
    stranded = _share_out(1.0, limits.members, work, out)
    out[len(out) - 1] += stranded
    return stranded


@inner_kernel
def _group_weight(limits: Limits, g: int, weights: Array) -> float:
    total = 0.0
    for k in range(limits.group_starts[g], limits.group_starts[g + 1]):
        total += weights[limits.members[k]]
    return total


@inner_kernel
def _group_excess(limits: Limits, g: int, weights: Array) -> float:
    total = _group_weight(limits, g, weights)
    return max(0.0, total - limits.ceilings[g], limits.floors[g] - total)


@inner_kernel
def excess(limits: Limits, weights: Array) -> float:
    """The sum of the amounts by which these weights are outside the limits."""
    total = 0.0
    for j in range(len(weights)):
        total += max(weights[j] - limits.caps[j], 0.0)
    for g in range(len(limits.floors)):
        total += _group_excess(limits, g, weights)
    return total


@inner_kernel
def _binding(limits: Limits, weights: Array) -> int:
    """Which of the weight limits these weights touch."""
    found = 0
    for j in range(len(weights)):
        if limits.caps[j] < 1 and weights[j] > max(limits.caps[j] - SLACK, 0.0):
            found |= CAP
    for g in range(len(limits.floors)):
        total, floor, ceiling = (
            _group_weight(limits, g, weights),
            limits.floors[g],
            limits.ceilings[g],
        )
        if (ceiling < 1 and total > ceiling - SLACK) or (floor > 0 and total < floor + SLACK):
            found |= GROUP
    return found


@inner_kernel
def _within_budget(held: Array, allowance: float, work: Workspace, goal: Array) -> bool:
    """Go from the base towards the aim as far as the allowance pays for. Return whether it bound.

    Turnover is convex and piecewise linear along that line, so Newton's method ends exactly.
    """
    needed, part = 0.0, 1.0
    for j in range(len(held) - 1):
        needed += abs(work.base[j] - held[j])
    if needed > allowance:
        # The money of a forced sale can go towards the aim for no more turnover. A little idle
        # cash, as whole shares leave, must go with it, or it would forbid the very first step.
        idle = max(work.base[len(held) - 1] - work.aim[len(held) - 1], 0.0)
        allowance = needed + min(idle, allowance)
    for _ in range(len(held) + 1):
        over, slope = -allowance, 0.0
        for j in range(len(held) - 1):
            step = work.aim[j] - work.base[j]
            change = work.base[j] + part * step - held[j]
            over += abs(change)
            slope += step * math.copysign(1.0, change)
        if over <= _ROUNDING or slope <= _ROUNDING:
            break
        part = max(part - over / slope, 0.0)
    for j in range(len(held)):
        goal[j] = work.base[j] + part * (work.aim[j] - work.base[j])
    return part < 1


@inner_kernel
def _plan(
    limits: Limits,
    target: Array,
    held: Array,
    allowance: float,
    trace: float,
    work: Workspace,
    goal: Array,
) -> int:
    """The goal within the weight limits and the allowance, and what bound."""
    found = 0
    for k in range(2):
        for j in range(len(held)):
            work.mass[j] = held[j] + _TRACE * work.aim[j] if k else target[j] + trace * held[j]
        stranded = nearest(limits, True, work, work.base if k else work.aim)
        if k == 0:
            found = _binding(limits, work.aim)
            found |= STRANDED if found and stranded > SLACK else 0
            if allowance == np.inf and limits.band == 0:
                copy(work.aim, goal)
                return found
    return found | (BUDGET if _within_budget(held, allowance, work, goal) else 0)


@inner_kernel
def _hold_small(limits: Limits, held: Array, goal: Array, strict: bool, work: Workspace) -> bool:
    """Hold still each asset whose trade is under the band. Return whether there was one.

    It makes only the trade that the weight limits need, and if `strict` only where it or its own
    group is outside them.
    """
    found = False
    for g in range(len(limits.floors)):
        outside = _group_excess(limits, g, held) > SLACK
        for k in range(limits.group_starts[g], limits.group_starts[g + 1]):
            j = limits.members[k]
            if work.status[j] == TRADABLE and abs(goal[j] - held[j]) < limits.band:
                needed = outside or not strict or held[j] > limits.caps[j] + SLACK
                work.status[j], found = FROZEN, True
                work.anchor[j] = work.first_base[j] if needed else held[j]
    return found


@inner_kernel
def constrain(
    limits: Limits,
    target: Array,
    held: Array,
    status: Array,
    allowance: float,
    first: bool,
    work: Workspace,
    goal: Array,
) -> int:
    """Write the weights to trade to, and return which limits bound, as bits.

    `allowance` is the turnover that the budget has left. The `first` purchase ignores the band.
    """
    found, cash = 0, len(held) - 1
    # Attempt 0 ignores the band. Attempt 1 skips small trades outright, and if the limits cannot be
    # met so, attempt 2 keeps the small trades that they need.
    for attempt in range(1 if first or limits.band == 0 else 3):
        copy(status, work.status)
        copy(held, work.anchor)
        if attempt:
            copy(work.first_goal, goal)
        while attempt == 0 or _hold_small(limits, held, goal, attempt == 1, work):
            bound = _plan(limits, target, held, allowance, _TRACE if attempt else 0.0, work, goal)
            if attempt == 0:
                found = bound
                copy(work.base, work.first_base)
                copy(goal, work.first_goal)
                break
        if attempt == 1:
            total, traded, planned = 0.0, 0.0, 0.0
            for j in range(cash):
                total += goal[j]
                traded += abs(goal[j] - held[j])
                planned += abs(work.first_goal[j] - held[j])
            if (
                excess(limits, goal) <= excess(limits, work.first_goal) + SLACK
                and goal[cash]
                <= max(work.first_goal[cash], held[cash]) + limits.band * (target[cash] > 0) + SLACK
                and total <= 1 + SLACK
                and traded <= max(planned, allowance) + SLACK
            ):
                break
    for j in range(cash):
        if status[j] == TRADABLE and work.status[j] == FROZEN:
            found |= BAND if abs(goal[j] - work.first_goal[j]) > SLACK else 0
    return found
