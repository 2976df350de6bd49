"""The limit on participation: no trade may exceed a share of the asset's daily volume."""

import math

import numpy as np

from mtportfolio.account.books import SLACK
from mtportfolio.account.events import BREACH, MAX_PARTICIPATION
from mtportfolio.compiler.jit import Array, compact_kernel, inner_kernel
from mtportfolio.view.arrays import ABSENT, FROZEN, TRADABLE
from mtportfolio.view.view import MarketView


def largest_trades(view: MarketView) -> Array:
    """The most money that may be traded in each column before each period, or no rows."""
    share = view.trading.max_participation
    if share is None:
        return np.empty((0, len(view.arrays.columns)))
    return view.laid_out(view.liquidity.volume, view.arrays)[:-1] * share


@inner_kernel
def room_for(status: int, largest: float, value: float) -> float:
    """The largest change in an asset's weight. The remainder of a frozen one has to wait."""
    return 0.0 if status == FROZEN else largest / value


@inner_kernel
def is_too_large(status: int, change: float, room: float) -> bool:
    """Whether a change in a weight must be cut to its room."""
    return status != ABSENT and abs(change) > (SLACK if status == FROZEN else room)


@compact_kernel
def _sell_more(
    held: Array, status: Array, largest: Array, value: float, needed: float, goal: Array
) -> bool:
    """Raise this much more from the assets that have room for it. Return whether they have."""
    spare = 0.0
    for j in range(len(held) - 1):
        if status[j] == TRADABLE:
            spare += goal[j] - max(held[j] - largest[j] / value, 0.0)
    part = min(needed / max(spare, SLACK), 1.0)
    for j in range(len(held) - 1):
        if status[j] == TRADABLE:
            goal[j] -= part * (goal[j] - max(held[j] - largest[j] / value, 0.0))
    return needed <= spare + SLACK


@inner_kernel
def keep_to_volume(held: Array, status: Array, largest: Array, value: float, goal: Array) -> int:
    """Cut each trade in `goal` to the largest allowed, and return the events.

    Money that cannot be spent waits in cash, and purchases that cannot be funded shrink. A
    withdrawal cannot wait, so the assets with room stand in for those without.
    """
    cash = len(held) - 1
    events = 0
    invested = 0.0
    bought = 0.0
    for j in range(cash):
        room = room_for(status[j], largest[j], value)
        if is_too_large(status[j], goal[j] - held[j], room):
            goal[j] = held[j] + math.copysign(room, goal[j] - held[j])
            events |= MAX_PARTICIPATION
        elif status[j] == ABSENT and held[j] > room + SLACK:
            events |= BREACH  # A forced sale cannot wait.
        invested += goal[j]
        bought += max(goal[j] - held[j], 0.0)
    if not events & MAX_PARTICIPATION:
        return events

    shortfall = invested - 1
    if shortfall > 0 and bought > 0:
        cut = min(shortfall / bought, 1.0)
        for j in range(cash):
            goal[j] -= cut * max(goal[j] - held[j], 0.0)
    unfunded = shortfall - bought
    if unfunded > SLACK and held[cash] < 0:
        is_raised = _sell_more(held, status, largest, value, unfunded, goal)
        events |= 0 if is_raised else BREACH
    goal[cash] = max(-shortfall, 0.0)
    return events
