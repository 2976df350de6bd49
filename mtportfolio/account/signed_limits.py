"""The limits on signed weights. Each changes the assets' weights, and the cash is what they leave.

The gross exposure and the caps are the limits on weights. The budget, the minimum trade and the
volume then shorten the trade to those weights, as they do in a long-only account.
"""

import math

import numpy as np

from mtportfolio.account import events as event
from mtportfolio.account.books import SLACK
from mtportfolio.account.limits import Limits
from mtportfolio.account.margin import frozen_exposure, gross_exposure
from mtportfolio.account.min_trade import skip_small_trades
from mtportfolio.account.participation import is_too_large, room_for
from mtportfolio.account.projection import WeightLimits, share_out
from mtportfolio.account.turnover import affordable_part, turnover_between
from mtportfolio.compiler.jit import Array, compact_kernel
from mtportfolio.view.arrays import ABSENT, FROZEN, TRADABLE, copy_row


@compact_kernel
def balance_with_cash(weights: Array) -> None:
    """Set the cash to what the assets leave of 1."""
    cash = len(weights) - 1
    left = 1.0
    for j in range(cash):
        left -= weights[j]
    weights[cash] = left


@compact_kernel
def keep_to_tradable(target: Array, held: Array, status: Array, out: Array) -> None:
    """Write the target, but with frozen positions as they are, and nothing that is absent."""
    for j in range(len(out) - 1):
        if status[j] == TRADABLE:
            out[j] = target[j]
        else:
            out[j] = held[j] if status[j] == FROZEN else 0.0
    balance_with_cash(out)


@compact_kernel
def keep_to_leverage(weights: Array, status: Array, max_leverage: float) -> bool:
    """Scale what can be traded down to the gross limit. Return whether there was any need to."""
    frozen = frozen_exposure(weights, status)
    tradable = gross_exposure(weights) - frozen
    room = max(max_leverage - frozen, 0.0)
    if tradable <= room or tradable < SLACK:
        return False
    for j in range(len(weights) - 1):
        if status[j] != FROZEN:
            weights[j] *= room / tradable
    balance_with_cash(weights)
    return tradable > room + SLACK


@compact_kernel
def _book(limits: WeightLimits, weights: Array, status: Array, sign: float) -> tuple[float, float]:
    """Make the tradable longs, or shorts, the masses to share out. Return their sum and room."""
    size = 0.0
    room = 0.0
    for j in range(len(weights)):
        is_in_book = j < len(weights) - 1 and status[j] == TRADABLE and sign * weights[j] > 0
        limits.mass[j] = sign * weights[j] if is_in_book else 0.0
        limits.low[j] = 0.0
        limits.high[j] = limits.caps[j]
        size += limits.mass[j]
        room += limits.caps[j] if is_in_book else 0.0
    return size, room


@compact_kernel
def _keep_to_caps(limits: WeightLimits, weights: Array, status: Array) -> int:
    """Project the longs and the shorts apart. If the caps cannot hold one, both shrink alike."""
    over = 0.0
    for j in range(len(weights) - 1):
        if status[j] == TRADABLE:
            over = max(over, abs(weights[j]) - limits.caps[j])
    if over == 0:
        return 0

    factor = 1.0
    for sign in (1.0, -1.0):
        size, room = _book(limits, weights, status, sign)
        if size > room:
            factor = min(factor, room / size)
    for sign in (1.0, -1.0):
        size, _ = _book(limits, weights, status, sign)
        share_out(factor * size, limits.members, limits.mass, limits, limits.equal)
        for j in range(len(weights) - 1):
            if limits.mass[j] > 0:
                weights[j] = sign * limits.equal[j]
    balance_with_cash(weights)
    return event.MAX_WEIGHT | (event.STRANDED if factor < 1 - SLACK else 0)


@compact_kernel
def nearest_signed(
    limits: WeightLimits, max_leverage: float, target: Array, held: Array, status: Array, out: Array
) -> int:
    """Write the target within the gross limit and the caps, and return the events."""
    keep_to_tradable(target, held, status, out)
    events = event.MAX_LEVERAGE if keep_to_leverage(out, status, max_leverage) else 0
    return events | _keep_to_caps(limits, out, status)


@compact_kernel
def _keep_to_budget(
    limits: Limits, max_leverage: float, held: Array, status: Array, allowance: float
) -> bool:
    """Get within the limits on weights, and then go towards the aim for what is left."""
    aim = limits.aim
    goal = limits.goal
    nearest_signed(limits.weights, max_leverage, held, held, status, goal)
    part = affordable_part(held, goal, aim, max(allowance, turnover_between(held, goal)))
    for j in range(len(goal)):
        goal[j] += part * (aim[j] - goal[j])
    return part < 1


@compact_kernel
def _skip_small_trades(limits: Limits, max_leverage: float, held: Array, status: Array) -> bool:
    """Skip the small trades, but for the largest of those that the gross limit needs."""
    goal = limits.goal
    whole = limits.filled
    copy_row(goal, whole)
    skip_small_trades(limits.weights, held, status, limits.min_trade, goal, limits.large_only)
    over = gross_exposure(goal) - max_leverage
    while over > SLACK:
        best = 0
        most = 0.0
        for j in range(len(goal) - 1):
            if abs(goal[j]) - abs(whole[j]) > most:
                best = j
                most = abs(goal[j]) - abs(whole[j])
        if most == 0:
            break
        goal[best] = whole[best]
        over -= most
    balance_with_cash(goal)
    return turnover_between(goal, whole) > SLACK


@compact_kernel
def _part_to_open(aim: Array, goal: Array, sign: float) -> float:
    """The part of the way to the aim's longs, or shorts, that adds what that book lacks in size."""
    room = 0.0
    distance = 0.0
    for j in range(len(goal) - 1):
        room += max(sign * aim[j], 0.0) - max(sign * goal[j], 0.0)
        if sign * aim[j] > 0:
            distance += max(sign * (aim[j] - goal[j]), 0.0)
    return min(max(room, 0.0) / max(distance, SLACK), 1.0)


@compact_kernel
def _open_positions(aim: Array, goal: Array) -> None:
    """Bring each book of a first purchase up to its size, whatever the budget."""
    longs = _part_to_open(aim, goal, 1.0)
    shorts = _part_to_open(aim, goal, -1.0)
    for j in range(len(goal) - 1):
        if aim[j] > 0:
            goal[j] += longs * max(aim[j] - goal[j], 0.0)
        elif aim[j] < 0:
            goal[j] += shorts * min(aim[j] - goal[j], 0.0)
    balance_with_cash(goal)


@compact_kernel
def plan_signed_trade(
    limits: Limits, max_leverage: float, target: Array, status: Array, allowance: float, first: bool
) -> int:
    """Write `limits.goal` as `plan_trade` does, from `limits.pro_rata`, and return the events."""
    held = limits.pro_rata
    events = nearest_signed(limits.weights, max_leverage, target, held, status, limits.aim)
    copy_row(limits.aim, limits.goal)
    shortened = 0
    if allowance < np.inf and _keep_to_budget(limits, max_leverage, held, status, allowance):
        shortened |= event.MAX_TURNOVER
    if limits.min_trade > 0 and _skip_small_trades(limits, max_leverage, held, status):
        shortened |= event.MIN_TRADE

    if first:
        _open_positions(limits.aim, limits.goal)
        keep_to_leverage(limits.goal, status, max_leverage)
        if allowance == 0 or turnover_between(limits.goal, limits.aim) <= SLACK:
            return events
    return events | shortened


@compact_kernel
def _cut_net_change(held: Array, status: Array, excess: float, goal: Array) -> None:
    """Take this much from the purchases in proportion, or from the sales if it is negative."""
    sign = math.copysign(1.0, excess)
    total = 0.0
    for j in range(len(goal) - 1):
        if status[j] == TRADABLE:
            total += max(sign * (goal[j] - held[j]), 0.0)
    cut = min(abs(excess) / max(total, SLACK), 1.0)
    for j in range(len(goal) - 1):
        if status[j] == TRADABLE and sign * (goal[j] - held[j]) > 0:
            goal[j] -= cut * (goal[j] - held[j])


@compact_kernel
def _cut_growing_positions(held: Array, excess: float, goal: Array) -> None:
    """Take this much gross exposure from what the positions grow by, in proportion."""
    total = 0.0
    for j in range(len(goal) - 1):
        total += max(abs(goal[j]) - abs(held[j]), 0.0)
    cut = min(excess / max(total, SLACK), 1.0)
    for j in range(len(goal) - 1):
        goal[j] -= cut * math.copysign(max(abs(goal[j]) - abs(held[j]), 0.0), goal[j])


@compact_kernel
def keep_from_levering(held: Array, max_leverage: float, goal: Array) -> None:
    """Let positions grow only as far as the gross limit has room. Drift beyond it may stay."""
    excess = gross_exposure(goal) - max(max_leverage, gross_exposure(held))
    if excess > 0:
        _cut_growing_positions(held, excess, goal)
        balance_with_cash(goal)


@compact_kernel
def keep_from_borrowing(held: Array, status: Array, least_cash: float, goal: Array) -> None:
    """Keep this much cash, by buying less of the longs, and then by selling them in proportion."""
    cash = len(goal) - 1
    for sells in (False, True):
        total = 0.0
        for j in range(cash):
            if status[j] == TRADABLE:
                total += max(goal[j] - (0.0 if sells else max(held[j], 0.0)), 0.0)
        cut = min(max(least_cash - goal[cash], 0.0) / max(total, SLACK), 1.0)
        for j in range(cash):
            if status[j] == TRADABLE:
                goal[j] -= cut * max(goal[j] - (0.0 if sells else max(held[j], 0.0)), 0.0)
        balance_with_cash(goal)
        if cut < 1:
            return


@compact_kernel
def keep_signed_to_volume(
    held: Array, status: Array, largest: Array, value: float, max_leverage: float, goal: Array
) -> int:
    """Cut each trade in `goal` to the largest allowed, and return the events.

    One side does not run ahead of the other: the net exposure stays between that of the holdings
    and that of the goal, and positions grow only as far as the gross limit has room.
    """
    most_gross = max(max_leverage, gross_exposure(goal))
    events = 0
    planned = 0.0  # The change in net exposure
    possible = 0.0
    for j in range(len(goal) - 1):
        room = room_for(status[j], largest[j], value)
        planned += goal[j] - held[j]
        if is_too_large(status[j], goal[j] - held[j], room):
            goal[j] = held[j] + math.copysign(room, goal[j] - held[j])
            events |= event.MAX_PARTICIPATION
        elif status[j] == ABSENT and abs(held[j]) > room + SLACK:
            events |= event.BREACH  # A forced trade cannot wait.
        possible += goal[j] - held[j]
    if events & event.MAX_PARTICIPATION:
        allowed = min(max(possible, min(planned, 0.0)), max(planned, 0.0))
        _cut_net_change(held, status, possible - allowed, goal)
        _cut_growing_positions(held, max(gross_exposure(goal) - most_gross, 0.0), goal)
        balance_with_cash(goal)
    return events
