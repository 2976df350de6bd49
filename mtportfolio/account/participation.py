"""The limit on participation: no trade may exceed a share of the asset's daily volume."""

import math

import numpy as np

from mtportfolio.account.books import SLACK
from mtportfolio.account.events import BREACH, MAX_PARTICIPATION
from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.view.arrays import ABSENT, FROZEN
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


@inner_kernel
def keep_to_volume(held: Array, status: Array, largest: Array, value: float, goal: Array) -> int:
    """Cut each trade in `goal` to the largest allowed, and return the events.

    Money that cannot be spent waits in cash, and purchases that cannot be funded shrink.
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
    if shortfall > bought + SLACK and held[cash] < 0:
        events |= BREACH  # Nor can a withdrawal.
    goal[cash] = max(-shortfall, 0.0)
    return events
