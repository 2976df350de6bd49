"""Setting up the slots that a view offers its tasks."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mtportfolio.account.account import on_paper
from mtportfolio.account.history import RecordLevel
from mtportfolio.compiler.jit import Array
from mtportfolio.compiler.lanes import WIDTH, floats, zeros
from mtportfolio.engine.run import run_on
from mtportfolio.errors import InputError, listing
from mtportfolio.market.market import signal_names
from mtportfolio.market.tasks import Tasks
from mtportfolio.strategies.multitask.accounts import group_accounts
from mtportfolio.strategies.multitask.buckets import new_ranker
from mtportfolio.strategies.multitask.slots import LaneMatrix, Slots, paper_trade
from mtportfolio.strategies.multitask.styles import HOLD, SlotSet, signal_slots, slot_set_of
from mtportfolio.view.arrays import TRADABLE
from mtportfolio.view.view import MarketView

_MAX_LOGGED = 8_000_000


def _lane_matrix(rows: int, slots: int) -> LaneMatrix:
    blocks = zeros((rows, -(-slots // WIDTH)), True)
    return LaneMatrix(blocks, floats(blocks).reshape(rows, blocks.shape[1] * WIDTH))


class Offer(NamedTuple):
    """The slots, each learning task's names for them, and the place of the one that holds."""

    slots: Slots
    names: list[list[str]]
    hold: int | None


def slots_for(view: MarketView, level: RecordLevel, runs: int) -> Iterator[Offer]:
    """The slots for each of some runs in turn.

    No learner affects the slots, so later runs read the first one's log, if that is small enough.
    """
    offer = _offer(view, level)
    slots = offer.slots
    logged = view.length * len(slots.goal) * max(slots.returns.shape[2] - slots.direct, 1)
    if runs > 1 and logged <= _MAX_LOGGED:
        slots = _with_log(slots, view.length)
    yield offer._replace(slots=slots)
    for _ in range(runs - 1):
        if len(slots.log):
            yield offer._replace(slots=slots._replace(from_log=True))
        else:
            yield _offer(view, level, (slots.added_weights, slots.added_returns))


def _with_log(slots: Slots, periods: int) -> Slots:
    ring = (periods, *slots.returns.shape[1:])
    log = np.empty((periods, len(slots.goal), ring[2] - slots.direct))
    return slots._replace(log=log, returns=np.ones(ring), status=np.full(ring, TRADABLE, np.int8))


def _layout(view: MarketView) -> tuple[SlotSet, SlotSet, list[list[str]], int]:
    """The sorted slots, those of the signals, each task's names, and how many are single assets."""
    trading, clock = view.trading, view.clock
    slot_set, signals = slot_set_of(trading.slots, clock), signal_names(view.market)
    alone = trading.slots == "none" and bool(signals)
    by_signal = signal_slots(signals, trading.signal_speed, clock, hold=alone)
    rest = [slot.name for slot in (*slot_set.slots, *by_signal.slots)]
    rest += [configured.label for configured in view.added]
    groups = _lined_up(view) if trading.slots == "position" else []
    if not groups and not rest:
        raise InputError(
            "--slots none leaves nothing to choose from. Give --add-slot STRATEGY or a --signal."
        )
    rest += ["cash"] if trading.cash else []
    names = [[*assets, *rest] for assets in groups] or [rest] * max(len(view.tasks.learning), 1)
    for name in (name for own in names for name, count in Counter(own).items() if count > 1):
        raise InputError(f"Two slots are called {name!r}. Rename the signal, asset or label.")
    return slot_set, by_signal, names, len(names[0]) - len(rest)


def slot_count(view: MarketView) -> int:
    """How many slots each task has."""
    return len(_layout(view)[2][0])


def _offer(
    view: MarketView, level: RecordLevel, traded: tuple[Array, Array] | None = None
) -> Offer:
    slot_set, by_signal, names, direct = _layout(view)
    if traded is None:
        parts = zip(_run_signals(view, by_signal), _run_added(view), strict=True)
        weights, returns = map(np.concatenate, parts)
        traded = weights, returns
    periods = view.length if level == RecordLevel.EVERYTHING else view.trading.lag + 1
    slots = _new_slots(view, slot_set, direct, len(names[0]) - direct, traded, periods)
    return Offer(slots, names, 0 if HOLD in (*slot_set.slots, *by_signal.slots) else None)


def _new_slots(
    view: MarketView,
    slot_set: SlotSet,
    direct: int,
    rest: int,
    added: tuple[Array, Array],
    ring: int,
) -> Slots:
    arrays = group_accounts(view)
    starts, width = arrays.account_starts, len(arrays.columns)
    speeds, weights = _lane_matrix(1, rest), _lane_matrix(width, rest)
    speeds.values[0, : len(slot_set.slots)] = [slot.speed for slot in slot_set.slots]
    weights.values[starts[1:] - 1] = 1
    traded = -(-len(slot_set.slots) // WIDTH) if slot_set.traded else 0
    assert min(rest, traded * WIDTH) <= len(slot_set.slots), "Other slots would be paper-traded."
    shape = (ring, len(starts) - 1, direct + rest)
    return Slots(
        direct,
        traded,
        new_ranker(view, slot_set),
        speeds,
        _lane_matrix(width, rest) if traded else weights,
        zeros(width, True),
        weights,
        _lane_matrix(len(starts) - 1, rest),
        *added,
        np.ones(shape),
        np.full(shape, TRADABLE, np.int8),
        np.empty((0, 0, 0)),
        False,
    )


def _lined_up(view: MarketView) -> list[list[str]]:
    """Each learning task's assets, in the order of its position slots."""
    groups = {name: view.tasks.groups[name] for name in view.tasks.learning}
    if len({len(assets) for assets in groups.values()}) > 1:
        found = listing(f"{name} has {len(assets)}" for name, assets in groups.items())
        raise InputError(
            f"--slots position needs groups of one size, but {found}. Line the groups up, or use "
            "styles or rank:LOOKBACK:BUCKETS."
        )
    return list(groups.values()) or [["the asset"]]


def _no_slots(view: MarketView, count: int = 0) -> tuple[Array, Array]:
    arrays = group_accounts(view)
    accounts = len(arrays.account_starts) - 1
    return np.zeros((count, *arrays.relatives.shape)), np.ones((count, view.length, accounts))


def _run_signals(view: MarketView, slot_set: SlotSet) -> tuple[Array, Array]:
    """Paper-trade the slots of the signals."""
    if not slot_set.slots:
        return _no_slots(view)
    slots = _new_slots(view, slot_set, 0, len(slot_set.slots), _no_slots(view), 1)
    slots = _with_log(slots, view.length)
    paper_trade(slots, group_accounts(view))
    return np.moveaxis(slots.log, 2, 0).copy(), np.moveaxis(slots.returns, 2, 0).copy()


def _own_view(view: MarketView, assets: list[str]) -> MarketView:
    """These assets alone, as one task on paper with their share of the money."""
    paper = on_paper(view)
    aum = view.trading.aum
    if aum is not None:
        aum = max(1.0, aum * len(assets) / len(view.market.assets))
    return replace(
        paper,
        market=view.market.slice(assets=assets),
        trading=replace(paper.trading, add_slot=(), slots="styles", aum=aum, initial=None),
        tasks=Tasks({"all": sorted(assets)}),
        start=0,
        reserved=(),
        added=(),
    )


def _run_added(view: MarketView) -> tuple[Array, Array]:
    """Paper-trade each added strategy on each account's assets."""
    arrays = group_accounts(view)
    weights, returns = _no_slots(view, len(view.added))
    for a in range(returns.shape[2] if view.added else 0):
        low, high = arrays.account_starts[a : a + 2]
        assets = [view.market.assets[column] for column in arrays.columns[low : high - 1]]
        histories = run_on(_own_view(view, assets), view.added, RecordLevel.WEIGHTS)
        for k, history in enumerate(histories):
            assert history.weights is not None
            columns = np.where(history.arrays.is_asset, history.arrays.columns, len(assets))
            weights[k][:, low + columns] = history.weights
            returns[k, :, a] = history.growth
    return weights, returns
