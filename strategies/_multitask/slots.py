"""Slots: the d long-only portfolios of its own assets that each task offers the learner.

In order they are the task's assets themselves (for `position`), the sorted slots, the added
strategies, and cash. Only the current weights of a slot are kept, except for added strategies.
The slots lie side by side in lanes, so one step of the ledger trades many styles.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.compiler.lanes import WIDTH, Real, floats, where, zeros
from mtportfolio.engine.arrays import TRADABLE, MarketArrays
from mtportfolio.engine.ledger import dot, drift, trade
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import RecordLevel, run_all
from mtportfolio.errors import InputError, listing
from mtportfolio.strategies._multitask.ranking import (
    RollingSums,
    deal,
    measure,
    new_rolling_sums,
    rank,
    remember,
)
from mtportfolio.strategies._multitask.styles import slot_set_of

_MAX_LOGGED = 8_000_000


class Ranker(NamedTuple):
    """What sorts the assets into the slots' buckets."""

    sums: RollingSums
    lookbacks: Array  # scores
    volatility: Array  # scores
    firsts: Array  # Score m feeds the slots from firsts[m] up to firsts[m + 1].
    size: int  # Buckets for each score
    buckets: Array  # sorted slots
    values: Array  # columns
    orders: Array  # scores × columns: each account's assets, sorted


class LaneMatrix(NamedTuple):
    """A table with a column for each slot, seen both as blocks of lanes and as floats."""

    blocks: Array
    values: Array


class Slots(NamedTuple):
    """The slots of every account. The matrices leave out the `direct` ones."""

    direct: int  # How many slots are single assets
    traded: int  # How many blocks are paper-traded
    ranker: Ranker
    speeds: LaneMatrix  # One row
    aims: LaneMatrix  # columns: each slot's bucket
    goal: Array  # columns
    weights: LaneMatrix  # columns: after trading
    growth: LaneMatrix  # accounts: over the current period
    added_weights: Array  # added × periods × columns
    added_returns: Array  # added × periods × accounts
    returns: Array  # ring × accounts × slots
    status: Array  # ring × accounts × slots: ABSENT for a single asset that is not listed
    log: Array  # periods × columns × slots: the weights, if they are kept for another run
    from_log: bool  # Whether the log and the returns are complete, and need only be read


def _lane_matrix(rows: int, slots: int) -> LaneMatrix:
    blocks = zeros((rows, -(-slots // WIDTH)), True)
    return LaneMatrix(blocks, floats(blocks).reshape(rows, blocks.shape[1] * WIDTH))


def slots_for(
    scenario: Scenario, level: RecordLevel, runs: int
) -> Iterator[tuple[Slots, list[str]]]:
    """The slots for each of some runs in turn, and their names.

    No learner affects the slots, so later runs read the first one's log, if that is small enough.
    """
    slots, names = _new_slots(scenario, level)
    shape = (scenario.length, len(slots.goal), len(names) - slots.direct)
    if runs > 1 and scenario.length * len(slots.goal) * max(shape[2], 1) <= _MAX_LOGGED:
        ring = (scenario.length, *slots.returns.shape[1:])
        status = np.full(ring, TRADABLE, np.int8)
        slots = slots._replace(log=np.empty(shape), returns=np.ones(ring), status=status)
    yield slots, names
    for _ in range(runs - 1):
        yield (
            (slots._replace(from_log=True), names)
            if len(slots.log)
            else _new_slots(scenario, level)
        )


def _new_slots(scenario: Scenario, level: RecordLevel) -> tuple[Slots, list[str]]:
    arrays, slot_set = scenario.group_accounts, slot_set_of(scenario.trading.slots, scenario.clock)
    width, accounts = len(arrays.columns), len(arrays.account_starts) - 1
    direct = _position_names(scenario) if scenario.trading.slots == "position" else []
    rest = [slot.name for slot in slot_set.slots] + [
        configured.label for configured in scenario.added
    ]
    if not direct + rest:
        raise InputError("--slots none leaves nothing to choose from. Give --add-slot STRATEGY.")
    rest += ["cash"] if scenario.trading.cash else []
    speeds, weights = _lane_matrix(1, len(rest)), _lane_matrix(width, len(rest))
    speeds.values[0, : len(slot_set.slots)] = [slot.speed for slot in slot_set.slots]
    weights.values[arrays.account_starts[1:] - 1] = 1
    within = np.arange(width) - np.repeat(
        arrays.account_starts[:-1], np.diff(arrays.account_starts)
    )
    ranker = Ranker(
        new_rolling_sums(arrays, max((score.lookback for score in slot_set.scores), default=1)),
        np.array([score.lookback for score in slot_set.scores], np.int64),
        np.array([score.volatility for score in slot_set.scores], bool),
        np.searchsorted([slot.score for slot in slot_set.slots], range(len(slot_set.scores) + 1)),
        slot_set.buckets,
        np.array([slot.bucket for slot in slot_set.slots], np.int64),
        np.zeros(width),
        np.tile(within.astype(np.uint64), (len(slot_set.scores), 1)),
    )
    traded, spare = divmod(len(slot_set.slots) * slot_set.traded, WIDTH)
    assert not spare, "The styles must fill whole blocks."
    ring = (
        scenario.length if level == RecordLevel.SLOTS else arrays.lag + 1,
        accounts,
        len(direct + rest),
    )
    slots = Slots(
        len(direct),
        traded,
        ranker,
        speeds,
        _lane_matrix(width, len(rest)) if traded else weights,
        zeros(width, True),
        weights,
        _lane_matrix(accounts, len(rest)),
        *_run_added(scenario),
        np.ones(ring),
        np.full(ring, TRADABLE, np.int8),
        np.empty((0, 0, 0)),
        False,
    )
    return slots, direct + rest


def _position_names(scenario: Scenario) -> list[str]:
    groups = {name: scenario.tasks.groups[name] for name in scenario.tasks.learning}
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


def _run_added(scenario: Scenario) -> tuple[Array, Array]:
    """Paper-trade each added strategy on each account's assets."""
    arrays = scenario.group_accounts
    weights = np.zeros((len(scenario.added), *arrays.relatives.shape))
    returns = np.ones((len(scenario.added), scenario.length, len(arrays.account_starts) - 1))
    for a in range(returns.shape[2] if scenario.added else 0):
        low, high = arrays.account_starts[a : a + 2]
        assets = [scenario.market.assets[column] for column in arrays.columns[low : high - 1]]
        for k, raw in enumerate(
            run_all(scenario.with_assets(assets), scenario.added, RecordLevel.WEIGHTS)
        ):
            assert raw.weights is not None
            columns = np.where(raw.arrays.columns < 0, len(assets), raw.arrays.columns)
            weights[k][:, low + columns], returns[k, :, a] = raw.weights, raw.growth
    return weights, returns


@inner_kernel
def _fill_buckets(ranker: Ranker, arrays: MarketArrays, t: int, out: Array) -> None:
    """Write each slot's bucket, which is cash for an account with nothing to trade."""
    if t > arrays.lag:
        remember(ranker.sums, arrays, t - 1 - arrays.lag)
    for m in range(len(ranker.lookbacks)):
        lookback, first, stop = ranker.lookbacks[m], ranker.firsts[m], ranker.firsts[m + 1]
        measure(ranker.sums, lookback, ranker.volatility[m], ranker.values)
        for a in range(len(arrays.account_starts) - 1):
            low, cash = arrays.account_starts[a], arrays.account_starts[a + 1] - 1
            scores, order = ranker.values[low:cash], ranker.orders[m][low:cash]
            ages, status = ranker.sums.ages[low:cash], arrays.status[t][low:cash]
            count = rank(scores, ages, status, lookback, order)
            part = out[low:, first:stop]
            deal(scores, order[:count], ranker.size, ranker.buckets[first:stop], part)
            for k in range(stop - first):
                part[cash - low, k] = count == 0
                for i in range(count, len(order)):
                    part[order[i], k] = 0.0


@inner_kernel
def _aim(held: Array, bucket: Array, status: Array, speed: Real, goal: Array) -> None:
    """The target `speed` of the way from `held` to the bucket, or all the way from nothing."""
    invested = 0.0
    for j in range(len(held) - 1):
        invested += where(status[j] == TRADABLE, held[j], 0.0)
    pull = where(invested > 0.0, speed * invested, 1.0)
    for j in range(len(held) - 1):
        goal[j] = (1.0 - speed) * held[j] + pull * bucket[j]
    goal[len(held) - 1] = 0.0


@inner_kernel
def _copy(source: Array, out: Array, count: int) -> None:
    for k in range(count):
        for j in range(len(source)):
            out[j, k] = source[j, k]


@inner_kernel
def open_slots(slots: Slots, arrays: MarketArrays, t: int) -> None:
    """Set the slots' weights for period t, from the past alone."""
    if slots.from_log:
        _copy(slots.log[t], slots.weights.values, slots.log.shape[2])
        return
    sorted_slots = len(slots.ranker.buckets)
    if sorted_slots:
        _fill_buckets(slots.ranker, arrays, t, slots.aims.values)
    for k in range(len(slots.added_weights)):
        for j in range(len(arrays.columns)):
            slots.weights.values[j, sorted_slots + k] = slots.added_weights[k, t, j]
    for block in range(slots.traded):
        for a in range(len(arrays.account_starts) - 1):
            low, high = arrays.account_starts[a], arrays.account_starts[a + 1]
            held, status = slots.weights.blocks[low:high, block], arrays.status[t][low:high]
            speed = slots.speeds.blocks[0, block]
            goal = slots.goal[low:high] if arrays.trades[t] else held
            if arrays.trades[t]:
                _aim(held, slots.aims.blocks[low:high, block], status, speed, goal)
            slots.growth.blocks[a, block] = 1.0 - trade(held, goal, status, arrays.fee)[0]
    if len(slots.log):
        _copy(slots.weights.values, slots.log[t], slots.log.shape[2])


@inner_kernel
def close_slots(slots: Slots, arrays: MarketArrays, t: int) -> None:
    """Carry the slots through period t, and keep their returns for when the lag has passed."""
    if slots.from_log:
        return
    sorted_slots, row = len(slots.ranker.buckets), t % len(slots.returns)
    for a in range(len(arrays.account_starts) - 1):
        low, high = arrays.account_starts[a], arrays.account_starts[a + 1]
        relatives, returns = arrays.relatives[t][low:high], slots.returns[row, a]
        for block in range(slots.weights.blocks.shape[1]):
            held = slots.weights.blocks[low:high, block]
            if block < slots.traded:
                slots.growth.blocks[a, block] *= drift(held, relatives)
            else:
                slots.growth.blocks[a, block] = dot(held, relatives)
        for k in range(len(slots.added_returns)):
            slots.growth.values[a, sorted_slots + k] = slots.added_returns[k, t, a]
        for j in range(min(slots.direct, high - low)):
            returns[j], slots.status[row, a, j] = relatives[j], arrays.status[t, low + j]
        rest = returns[slots.direct :]
        for k in range(len(rest)):
            rest[k] = slots.growth.values[a, k]
