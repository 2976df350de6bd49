"""The figures and tables that only a multitask strategy has: its tasks, slots and sources."""

import numpy as np
import pandas as pd

from mtportfolio.account.history import History
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.by_group import group_growth
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import OwnTables
from mtportfolio.learn.borrowing import weight_of
from mtportfolio.learn.matrix import b_of
from mtportfolio.market.market import signal_names
from mtportfolio.storage.data import slot_means
from mtportfolio.storage.summaries import BorrowedSlot, BorrowedSource, SlotFigures
from mtportfolio.strategies.multitask.accounts import paper_accounts
from mtportfolio.strategies.multitask.details import Learning, account_growth_of, learning_of
from mtportfolio.strategies.multitask.styles import signal_slots
from mtportfolio.view.arrays import ABSENT


def _task_growth(history: History, scenario: Scenario) -> Array | None:
    """Each group's growth: that of its account, or of its holdings."""
    account_growth = account_growth_of(history)
    if account_growth is None or scenario.tasks.turns:
        return None
    if scenario.trading.slot_family.market_wide:
        return group_growth(history, scenario)
    return account_growth[: scenario.market.periods]


def _hold_growth(scenario: Scenario) -> Array:
    """Each learning task's log growth from holding equal amounts of its first assets."""
    arrays = paper_accounts(scenario.view).periods(scenario.first)
    periods = scenario.market.periods
    first = (arrays.status[0] != ABSENT) & (arrays.columns >= 0)
    starts = arrays.account_starts[:-1]
    counts = np.add.reduceat(first, starts, dtype=int)
    with np.errstate(all="ignore"):
        levels = arrays.relatives[:periods].cumprod(axis=0)
        wealth = np.add.reduceat(levels * first, starts, axis=1) / counts
        logs = np.diff(np.log(wealth), axis=0, prepend=0)
    if scenario.tasks.turns and scenario.days is not None:
        turns = scenario.tasks.turn_of(scenario.days[1:])[:periods]
        return np.bincount(turns, logs[:, 0], len(scenario.tasks.groups))
    learns = np.diff(arrays.account_starts) > 2  # It has cash and more than one asset.
    return np.asarray(logs.sum(axis=0)[learns])


def _slot_tables(learning: Learning, scenario: Scenario) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = scenario.market.relatives.index[:: learning.stride]
    named = zip(scenario.tasks.learning, learning.slots, strict=True)
    pairs = [(task, slot) for task, slots in named for slot in slots]
    columns = pd.MultiIndex.from_tuples(pairs, names=["task", "slot"])
    values = learning.weights[: len(rows)].reshape(len(rows), -1)
    hold = _hold_growth(scenario) if learning.hold is None else learning.growth[:, learning.hold]
    table = {
        "mean_weight": values.mean(axis=0),
        "last_weight": values[-1],
        "growth_over_hold": (learning.growth - hold[:, None]).ravel() / scenario.clock.years,
    }
    return pd.DataFrame(values, rows, columns, copy=False), pd.DataFrame(table, columns)


def _borrowed_weights(learning: Learning, scenario: Scenario) -> pd.DataFrame | None:
    """The weight of each source's evidence in each period, if there are any sources."""
    if not learning.premia:
        return None
    weights = weight_of(learning.source_sigmas[: scenario.market.periods])
    names = [premia.source for premia in learning.premia]
    return pd.DataFrame(weights, scenario.market.relatives.index, names)


def _borrowed_figures(learning: Learning, scenario: Scenario) -> dict[str, BorrowedSource]:
    """Each source's premia beside the market's own, and where the coupling to it ended."""
    figures = {}
    for m, premia in enumerate(learning.premia):
        sigmas = learning.source_sigmas[: scenario.market.periods, m]
        names = learning.slots[0]
        if scenario.trading.slot_family.by_position:  # Each task has its own names for them.
            names = [f"asset {k + 1}" for k in range(len(premia.own))]
        slots = {
            names[k]: BorrowedSlot(borrowed=float(premia.borrowed[k]), own=float(premia.own[k]))
            for k in range(len(premia.own))
        }
        figures[premia.source] = BorrowedSource(
            years=premia.years,
            sigma=float(sigmas[-1]),
            weight=float(weight_of(sigmas[-1])),
            mean_weight=float(weight_of(sigmas).mean()),
            slots=slots,
        )
    return figures


def _signal_slots(learning: Learning, scenario: Scenario) -> dict[str, SlotFigures]:
    """The figures of the signals' slots, as means over the tasks."""
    slots = signal_slots(signal_names(scenario.market), 1.0, scenario.clock, hold=False).slots
    _, table = _slot_tables(learning, scenario)
    means = slot_means(table, scenario.trading.slots)
    return {slot.name: means[slot.name] for slot in slots}


def figures_of(history: History, scenario: Scenario) -> dict[str, object]:
    """The keys that a run adds to its entry in the summary."""
    figures: dict[str, object] = {}
    learning = learning_of(history)
    if learning is None:
        return figures
    sigma = float(learning.sigma[scenario.market.periods - 1])
    figures |= {"sigma": sigma, "b": b_of(sigma)}
    if learning.premia:
        figures["borrowed"] = _borrowed_figures(learning, scenario)
    if signal_names(scenario.market):
        figures["signal_slots"] = _signal_slots(learning, scenario)
    return figures


def tables_of(history: History, scenario: Scenario) -> OwnTables:
    """The columns and the tables that a run adds to those of every strategy."""
    own = OwnTables(columns={}, tables={})
    task_growth = _task_growth(history, scenario)
    if task_growth is not None:
        periods = scenario.market.relatives.index
        own.tables["task_growth"] = pd.DataFrame(task_growth, periods, list(scenario.tasks.groups))
    learning = learning_of(history)
    if learning is not None:
        own.columns["sigma"] = learning.sigma
        own.tables["slot_weights"], own.tables["slot_table"] = _slot_tables(learning, scenario)
        own.tables["borrowed_weights"] = _borrowed_weights(learning, scenario)
    return own
