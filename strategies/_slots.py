"""Slots: the d long-only portfolios of its own assets that each task offers the learner.

In order they are the task's assets themselves (for `position`), the slots of the menu, the added
strategies, and cash. Only the current weights of a slot are kept, except for added strategies.
"""

from typing import NamedTuple

import numpy as np

from mtportfolio._engine.arena import Arena
from mtportfolio._engine.jit import Array, entry, inlined
from mtportfolio._engine.ledger import dot, drift, trade
from mtportfolio._engine.protocol import Detail, run_all
from mtportfolio._engine.tape import TRADABLE, Tape
from mtportfolio._errors import InputError, listing
from mtportfolio.strategies._menu import menu_of
from mtportfolio.strategies._scores import History, deal, measure, new_history, rank, remember


class Sorter(NamedTuple):
    """The buckets of every score."""

    history: History
    lookbacks: Array  # scores
    volatility: Array  # scores
    values: Array  # columns
    orders: Array  # scores × columns: each account's assets, sorted
    buckets: Array  # scores × buckets × columns


class Slots(NamedTuple):
    """The slots of every account."""

    direct: int  # How many slots are single assets
    traded: bool
    sorter: Sorter
    sources: Array  # menu × 2: the score and the bucket
    speeds: Array  # menu
    added_weights: Array  # added × periods × columns
    added_returns: Array  # added × periods × accounts
    weights: Array  # (slots − direct) × columns, after trading
    goal: Array  # columns
    returns: Array  # ring × accounts × slots
    status: Array  # ring × accounts × slots: ABSENT for a single asset that is not listed


def new_slots(arena: Arena, detail: Detail) -> tuple[Slots, list[str]]:
    """The slots of an arena, and their names."""
    tape, menu = arena.grouped, menu_of(arena.settings.slots, arena.clock)
    width, accounts = len(tape.columns), len(tape.edges) - 1
    names = _position_names(arena) if arena.settings.slots == "position" else []
    direct = len(names)
    names += [slot.name for slot in menu.slots] + [choice.label for choice in arena.added]
    if not names:
        raise InputError("--slots none leaves nothing to choose from. Give --add-slot STRATEGY.")
    names += ["cash"] * arena.settings.cash
    weights = np.zeros((len(names) - direct, width))
    weights[:, tape.edges[1:] - 1] = 1
    within = np.arange(width) - np.repeat(tape.edges[:-1], np.diff(tape.edges))
    sorter = Sorter(
        new_history(tape, max((score.lookback for score in menu.scores), default=1)),
        np.array([score.lookback for score in menu.scores], np.int64),
        np.array([score.volatility for score in menu.scores], bool),
        np.zeros(width),
        np.tile(within.astype(np.uint64), (len(menu.scores), 1)),
        np.zeros((len(menu.scores), menu.buckets, width)),
    )
    ring = (arena.length if detail == Detail.SLOTS else tape.lag + 1, accounts, len(names))
    slots = Slots(
        direct,
        menu.traded,
        sorter,
        np.array([(slot.score, slot.bucket) for slot in menu.slots], np.int64).reshape(-1, 2),
        np.array([slot.speed for slot in menu.slots], float),
        *_run_added(arena),
        weights,
        np.zeros(width),
        np.ones(ring),
        np.full(ring, TRADABLE, np.int8),
    )
    return slots, names


def _position_names(arena: Arena) -> list[str]:
    groups = {name: arena.tasks.groups[name] for name in arena.tasks.learning}
    sizes = {len(assets) for assets in groups.values()}
    if len(sizes) > 1:
        found = listing(f"{name} has {len(assets)}" for name, assets in groups.items())
        raise InputError(
            f"--slots position needs groups of one size, but {found}. Line the groups up, or use "
            "styles or rank:LOOKBACK:BUCKETS."
        )
    if len({tuple(assets) for assets in groups.values()}) == 1:
        return list(next(iter(groups.values())))
    return [f"position {k + 1}" for k in range(max(sizes, default=1))]


def _run_added(arena: Arena) -> tuple[Array, Array]:
    """Paper-trade each added strategy on each account's assets."""
    tape = arena.grouped
    weights = np.zeros((len(arena.added), *tape.relatives.shape))
    returns = np.ones((len(arena.added), arena.length, len(tape.edges) - 1))
    for a in range(returns.shape[2] if arena.added else 0):
        low, high = tape.edges[a : a + 2]
        assets = [arena.market.assets[column] for column in tape.columns[low : high - 1]]
        for k, trace in enumerate(run_all(arena.part(assets), arena.added, Detail.WEIGHTS)):
            assert trace.weights is not None
            columns = np.where(trace.tape.columns < 0, len(assets), trace.tape.columns)
            weights[k][:, low + columns], returns[k, :, a] = trace.weights, trace.growth
    return weights, returns


@inlined
def _fill_buckets(sorter: Sorter, tape: Tape, t: int) -> None:
    if t > tape.lag:
        remember(sorter.history, tape, t - 1 - tape.lag)
    for m in range(len(sorter.lookbacks)):
        lookback, buckets = sorter.lookbacks[m], sorter.buckets[m]
        measure(sorter.history, lookback, sorter.volatility[m], sorter.values)
        for k in range(len(buckets)):
            for j in range(buckets.shape[1]):
                buckets[k, j] = 0.0
        for a in range(len(tape.edges) - 1):
            low, high = tape.edges[a], tape.edges[a + 1] - 1
            scores, order = sorter.values[low:high], sorter.orders[m][low:high]
            ages, status = sorter.history.ages[low:high], tape.status[t][low:high]
            deal(scores, order, rank(scores, ages, status, lookback, order), buckets, low)


@inlined
def _aim(held: Array, bucket: Array, status: Array, speed: float, goal: Array) -> None:
    """The target `speed` of the way from `held` to the bucket, or all the way from nothing."""
    invested = 0.0
    for j in range(len(held) - 1):
        invested += held[j] if status[j] == TRADABLE else 0.0
    pull = speed * invested if invested > 0 else 1.0
    for j in range(len(held) - 1):
        goal[j] = (1.0 - speed) * held[j] + pull * bucket[j]
    goal[len(held) - 1] = 0.0


@entry
def open_slots(slots: Slots, tape: Tape, t: int) -> None:
    """Set the slots' weights for period t, from the past alone."""
    menu, returns = len(slots.speeds), slots.returns[t % len(slots.returns)]
    if menu:
        _fill_buckets(slots.sorter, tape, t)
    for k in range(len(slots.added_weights)):
        for j in range(len(tape.columns)):
            slots.weights[menu + k, j] = slots.added_weights[k, t, j]
    for k in range(menu):
        weights = slots.weights[k]
        bucket = slots.sorter.buckets[slots.sources[k, 0], slots.sources[k, 1]]
        for a in range(len(returns)):
            low, high = tape.edges[a], tape.edges[a + 1]
            held, status = weights[low:high], tape.status[t][low:high]
            if slots.traded:
                goal = slots.goal[low:high] if tape.trades[t] else held
                if tape.trades[t]:
                    _aim(held, bucket[low:high], status, slots.speeds[k], goal)
                returns[a, slots.direct + k] = 1.0 - trade(held, goal, status, tape.fee)[0]
            else:
                part, total = bucket[low:high], 0.0
                for j in range(len(held)):
                    held[j] = part[j]
                    total += part[j]
                held[len(held) - 1] = total == 0


@entry
def close_slots(slots: Slots, tape: Tape, t: int) -> None:
    """Carry the slots through period t, and keep their returns for when the lag has passed."""
    menu, row = len(slots.speeds), t % len(slots.returns)
    for a in range(len(tape.edges) - 1):
        low, high = tape.edges[a], tape.edges[a + 1]
        relatives, returns = tape.relatives[t][low:high], slots.returns[row, a]
        for j in range(min(slots.direct, high - low)):
            returns[j], slots.status[row, a, j] = relatives[j], tape.status[t, low + j]
        for k in range(len(slots.weights)):
            held = slots.weights[k][low:high]
            if k < menu and slots.traded:
                returns[slots.direct + k] *= drift(held, relatives)
            elif menu <= k < menu + len(slots.added_returns):
                returns[slots.direct + k] = slots.added_returns[k - menu, t, a]
            else:
                returns[slots.direct + k] = dot(held, relatives)
