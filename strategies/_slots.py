"""Slots: the d long-only portfolios of its own assets that each task offers the learner.

In order they are the task's assets themselves (for `position`), the slots of the menu, the added
strategies, and cash. Only the current weights of a slot are kept, except for added strategies.
The slots lie side by side in lanes, so one step of the ledger trades many styles.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtportfolio._engine.arena import Arena
from mtportfolio._engine.jit import Array, inlined
from mtportfolio._engine.lanes import WIDTH, Real, floats, where, zeros
from mtportfolio._engine.ledger import dot, drift, trade
from mtportfolio._engine.protocol import Detail, run_all
from mtportfolio._engine.tape import TRADABLE, Tape
from mtportfolio._errors import InputError, listing
from mtportfolio.strategies._menu import menu_of
from mtportfolio.strategies._scores import History, deal, measure, new_history, rank, remember

_MOST_LOGGED = 8_000_000


class Sorter(NamedTuple):
    """What sorts the assets into the menu's buckets."""

    history: History
    lookbacks: Array  # scores
    volatility: Array  # scores
    firsts: Array  # Score m feeds the slots from firsts[m] up to firsts[m + 1].
    size: int  # Buckets for each score
    buckets: Array  # menu
    values: Array  # columns
    orders: Array  # scores × columns: each account's assets, sorted


class Sheet(NamedTuple):
    """A table with a column for each slot, seen both as blocks of lanes and as floats."""

    blocks: Array
    values: Array


class Slots(NamedTuple):
    """The slots of every account. The sheets leave out the `direct` ones."""

    direct: int  # How many slots are single assets
    traded: int  # How many blocks are paper-traded
    sorter: Sorter
    speeds: Sheet  # One row
    aims: Sheet  # columns: each slot's bucket
    goal: Array  # columns
    weights: Sheet  # columns: after trading
    growth: Sheet  # accounts: over the current period
    added_weights: Array  # added × periods × columns
    added_returns: Array  # added × periods × accounts
    returns: Array  # ring × accounts × slots
    status: Array  # ring × accounts × slots: ABSENT for a single asset that is not listed
    log: Array  # periods × columns × slots: the weights, if they are kept for another run
    replayed: bool  # Whether the log and the returns are complete, and need only be read


def _sheet(rows: int, slots: int) -> Sheet:
    blocks = zeros((rows, -(-slots // WIDTH)), True)
    return Sheet(blocks, floats(blocks).reshape(rows, blocks.shape[1] * WIDTH))


def slots_for(arena: Arena, detail: Detail, runs: int) -> Iterator[tuple[Slots, list[str]]]:
    """The slots for each of some runs in turn, and their names.

    No learner affects the slots, so later runs read the first one's log, if that is small enough.
    """
    slots, names = _new_slots(arena, detail)
    shape = (arena.length, len(slots.goal), len(names) - slots.direct)
    if runs > 1 and arena.length * len(slots.goal) * max(shape[2], 1) <= _MOST_LOGGED:
        ring = (arena.length, *slots.returns.shape[1:])
        status = np.full(ring, TRADABLE, np.int8)
        slots = slots._replace(log=np.empty(shape), returns=np.ones(ring), status=status)
    yield slots, names
    for _ in range(runs - 1):
        yield (
            (slots._replace(replayed=True), names) if len(slots.log) else _new_slots(arena, detail)
        )


def _new_slots(arena: Arena, detail: Detail) -> tuple[Slots, list[str]]:
    tape, menu = arena.grouped, menu_of(arena.settings.slots, arena.clock)
    width, accounts = len(tape.columns), len(tape.edges) - 1
    direct = _position_names(arena) if arena.settings.slots == "position" else []
    rest = [slot.name for slot in menu.slots] + [choice.label for choice in arena.added]
    if not direct + rest:
        raise InputError("--slots none leaves nothing to choose from. Give --add-slot STRATEGY.")
    rest += ["cash"] * arena.settings.cash
    speeds, weights = _sheet(1, len(rest)), _sheet(width, len(rest))
    speeds.values[0, : len(menu.slots)] = [slot.speed for slot in menu.slots]
    weights.values[tape.edges[1:] - 1] = 1
    within = np.arange(width) - np.repeat(tape.edges[:-1], np.diff(tape.edges))
    sorter = Sorter(
        new_history(tape, max((score.lookback for score in menu.scores), default=1)),
        np.array([score.lookback for score in menu.scores], np.int64),
        np.array([score.volatility for score in menu.scores], bool),
        np.searchsorted([slot.score for slot in menu.slots], range(len(menu.scores) + 1)),
        menu.buckets,
        np.array([slot.bucket for slot in menu.slots], np.int64),
        np.zeros(width),
        np.tile(within.astype(np.uint64), (len(menu.scores), 1)),
    )
    traded, spare = divmod(len(menu.slots) * menu.traded, WIDTH)
    assert not spare, "The styles must fill whole blocks."
    ring = (arena.length if detail == Detail.SLOTS else tape.lag + 1, accounts, len(direct + rest))
    slots = Slots(
        len(direct),
        traded,
        sorter,
        speeds,
        _sheet(width, len(rest)) if traded else weights,
        zeros(width, True),
        weights,
        _sheet(accounts, len(rest)),
        *_run_added(arena),
        np.ones(ring),
        np.full(ring, TRADABLE, np.int8),
        np.empty((0, 0, 0)),
        False,
    )
    return slots, direct + rest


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
def _fill_buckets(sorter: Sorter, tape: Tape, t: int, out: Array) -> None:
    """Write each slot's bucket, which is cash for an account with nothing to trade."""
    if t > tape.lag:
        remember(sorter.history, tape, t - 1 - tape.lag)
    for m in range(len(sorter.lookbacks)):
        lookback, first, stop = sorter.lookbacks[m], sorter.firsts[m], sorter.firsts[m + 1]
        measure(sorter.history, lookback, sorter.volatility[m], sorter.values)
        for a in range(len(tape.edges) - 1):
            low, cash = tape.edges[a], tape.edges[a + 1] - 1
            scores, order = sorter.values[low:cash], sorter.orders[m][low:cash]
            ages, status = sorter.history.ages[low:cash], tape.status[t][low:cash]
            count = rank(scores, ages, status, lookback, order)
            part = out[low:, first:stop]
            deal(scores, order[:count], sorter.size, sorter.buckets[first:stop], part)
            for k in range(stop - first):
                part[cash - low, k] = count == 0
                for i in range(count, len(order)):
                    part[order[i], k] = 0.0


@inlined
def _aim(held: Array, bucket: Array, status: Array, speed: Real, goal: Array) -> None:
    """The target `speed` of the way from `held` to the bucket, or all the way from nothing."""
    invested = 0.0
    for j in range(len(held) - 1):
        invested += where(status[j] == TRADABLE, held[j], 0.0)
    pull = where(invested > 0.0, speed * invested, 1.0)
    for j in range(len(held) - 1):
        goal[j] = (1.0 - speed) * held[j] + pull * bucket[j]
    goal[len(held) - 1] = 0.0


@inlined
def _copy(source: Array, out: Array, count: int) -> None:
    for k in range(count):
        for j in range(len(source)):
            out[j, k] = source[j, k]


@inlined
def open_slots(slots: Slots, tape: Tape, t: int) -> None:
    """Set the slots' weights for period t, from the past alone."""
    if slots.replayed:
        _copy(slots.log[t], slots.weights.values, slots.log.shape[2])
        return
    menu = len(slots.sorter.buckets)
    if menu:
        _fill_buckets(slots.sorter, tape, t, slots.aims.values)
    for k in range(len(slots.added_weights)):
        for j in range(len(tape.columns)):
            slots.weights.values[j, menu + k] = slots.added_weights[k, t, j]
    for block in range(slots.traded):
        for a in range(len(tape.edges) - 1):
            low, high = tape.edges[a], tape.edges[a + 1]
            held, status = slots.weights.blocks[low:high, block], tape.status[t][low:high]
            speed = slots.speeds.blocks[0, block]
            goal = slots.goal[low:high] if tape.trades[t] else held
            if tape.trades[t]:
                _aim(held, slots.aims.blocks[low:high, block], status, speed, goal)
            slots.growth.blocks[a, block] = 1.0 - trade(held, goal, status, tape.fee)[0]
    if len(slots.log):
        _copy(slots.weights.values, slots.log[t], slots.log.shape[2])


@inlined
def close_slots(slots: Slots, tape: Tape, t: int) -> None:
    """Carry the slots through period t, and keep their returns for when the lag has passed."""
    if slots.replayed:
        return
    menu, row = len(slots.sorter.buckets), t % len(slots.returns)
    for a in range(len(tape.edges) - 1):
        low, high = tape.edges[a], tape.edges[a + 1]
        relatives, returns = tape.relatives[t][low:high], slots.returns[row, a]
        for block in range(slots.weights.blocks.shape[1]):
            held = slots.weights.blocks[low:high, block]
            if block < slots.traded:
                slots.growth.blocks[a, block] *= drift(held, relatives)
            else:
                slots.growth.blocks[a, block] = dot(held, relatives)
        for k in range(len(slots.added_returns)):
            slots.growth.values[a, menu + k] = slots.added_returns[k, t, a]
        for j in range(min(slots.direct, high - low)):
            returns[j], slots.status[row, a, j] = relatives[j], tape.status[t, low + j]
        rest = returns[slots.direct :]
        for k in range(len(rest)):
            rest[k] = slots.growth.values[a, k]
