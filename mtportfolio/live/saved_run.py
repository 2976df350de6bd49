"""Checking today's data against the saved run whose config file is being followed.

A config of this release has a sketch of the run's history. One of release 0.1.0 has only a hash,
which proves that nothing has changed if some first part of the data still gives it. Failing that,
the weights and returns in the run's folder can show that the prices were only rescaled.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.scenario import MIN_SCORED, Scenario
from mtportfolio.errors import InputError, as_typed
from mtportfolio.notices import notify
from mtportfolio.storage import store
from mtportfolio.storage.config import read_toml
from mtportfolio.storage.data import BacktestData, RunTables
from mtportfolio.storage.sketch import RETURN_TOLERANCE, Sketch, difference, period_labels
from mtportfolio.view.view import MarketView

# The search for the span that gives a hash takes a few seconds at most.
_MOST_TRIES = 520
_MOST_HASHED = 100_000_000  # Returns


class SavedRun(NamedTuple):
    """What a config file says of the data that it was written from."""

    config: Path
    fingerprint: str | None  # None if it was written by hand, or is of several markets
    history: Sketch | None
    end: str | None


def saved_run_at(path: Path) -> SavedRun:
    """Read a config file, or that of a run folder."""
    config = path / "config.toml" if path.is_dir() else path
    found = read_toml(config)
    fingerprint = found.get("fingerprint")
    if isinstance(fingerprint, list) and len(fingerprint) == 1:
        [fingerprint] = fingerprint
    return SavedRun(
        config=config,
        fingerprint=fingerprint if isinstance(fingerprint, str) else None,
        history=found.get("history"),
        end=str(found["end"]) if "end" in found else None,
    )


def departure_from(saved: SavedRun, scenario: Scenario, has_journal: bool) -> str | None:
    """A sentence on how the history is not the saved run's, or None if nothing shows that."""
    view = scenario.view
    if saved.history is not None:
        found = difference(saved.history, view.market, view.reserved, str(saved.config))
    elif saved.fingerprint is not None:
        found = _departure_from_hash(saved, scenario)
    else:
        found = None
        if not has_journal:
            text = (
                f"{saved.config} holds no history to check these prices against. The config that a "
                f"backtest saves does, and so does {as_typed('--journal', placeholder='DIR')}."
            )
            notify("history-unchecked", "info", text)
    if found is None:
        return None
    return (
        f"The history is not that of the run which wrote {saved.config}: {found}. A new backtest "
        "would save a config with today's history."
    )


def _departure_from_hash(saved: SavedRun, scenario: Scenario) -> str | None:
    view = scenario.view
    labels = period_labels(view.market)
    run = _backtest_beside(saved)
    end = saved.end if run is None else run.summary["end"]
    if end is None:
        tries = min(_MOST_TRIES, max(_MOST_HASHED // view.market.relatives.size, 1))
        lengths = list(range(len(labels), MIN_SCORED - 1, -1))[:tries]
    else:
        lengths = [max(int(np.searchsorted(labels, end, side="right")), MIN_SCORED)]
    if any(_gives_hash(scenario, length, saved.fingerprint) for length in lengths):
        return None
    if run is None or run.summary["options"]["trade_from"] is not None:
        return (
            "it has only a hash of its data, which this data does not give, so rescaled prices "
            "cannot be told from changed ones"
        )
    return _departure_from_tables(run, view)


def _gives_hash(scenario: Scenario, periods: int, fingerprint: str | None) -> bool:
    first_part = scenario.with_view(scenario.view.window(0, periods))
    return fingerprint in (first_part.data_fingerprint, first_part.fingerprint)


def _backtest_beside(saved: SavedRun) -> BacktestData | None:
    """The backtest that wrote the config, if the file is still in its folder."""
    try:
        run = store.load(saved.config.parent)
    except InputError:
        return None
    if isinstance(run, BacktestData) and run.summary["fingerprint"] == saved.fingerprint:
        return run
    return None


def _departure_from_tables(run: BacktestData, view: MarketView) -> str | None:
    scored = slice(run.summary["periods"])
    dates = view.market.relatives.index[scored]
    if not dates.equals(run.context.index):
        return f"it had returns from {run.summary['start']} to {run.summary['end']}, on other dates"
    relatives = pd.DataFrame(view.arrays.relatives[scored, :-1], dates, view.assets)
    has_returns = view.market.relatives.iloc[scored].notna().any()
    was_there = set(run.summary["assets"])
    if not set(has_returns.index[has_returns]) <= was_there <= set(view.assets):
        return "the assets are not the same"
    fee = run.summary["options"]["fee_bps"] / 10_000
    for tables in run.run_tables.values():
        changed = _changed_periods(tables, relatives, view.cash[scored], fee)
        if len(changed):
            return f"returns have changed, first that of {view.when(changed[0])}"
    return None


def _changed_periods(
    tables: RunTables, relatives: pd.DataFrame, cash: Array, fee: float
) -> list[int]:
    """The periods in which a strategy's saved weights no longer earn its saved return."""
    weights = tables.weights.to_numpy()
    if weights.size == 0:
        return []  # An index
    earned = (weights * relatives[tables.weights.columns].to_numpy()).sum(axis=1)
    earned += (1 - weights.sum(axis=1)) * cash
    periods = tables.periods
    cost = periods.get("cost", fee * periods["turnover"])  # Early runs had only the fee.
    saved = (periods["growth"] / (1 - cost)).to_numpy()
    # The rounding of different assets' prices adds up as independent errors do.
    tolerance = RETURN_TOLERANCE * np.linalg.norm(weights, axis=1)
    is_changed = (np.abs(earned - saved) > tolerance) & weights.any(axis=1)
    return list(np.flatnonzero(is_changed).tolist())
