"""Choosing among a sweep's cells on the past alone, and paying for each switch."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.account.account import replay
from mtportfolio.account.events import FINISHING, REBALANCE
from mtportfolio.account.history import History, RecordLevel
from mtportfolio.account.limits import LIMITS
from mtportfolio.account.targets import REPLICA, at_periods, with_cash
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.metrics import HEADLINE, metrics_of
from mtportfolio.engine.run import run_all, view_for
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy, Hindsight, Strategy
from mtportfolio.errors import InputError, as_typed
from mtportfolio.evidence.edges import active_moments
from mtportfolio.evidence.leverage import notify_of_margin
from mtportfolio.evidence.significance import deflated_sharpe
from mtportfolio.evidence.summary import span_of
from mtportfolio.notices import Notice, collecting, notify
from mtportfolio.prepare.assemble import with_options
from mtportfolio.storage.data import BacktestData, SweepData, jsonable
from mtportfolio.storage.summaries import BestCell, SweepSummary
from mtportfolio.storage.verdict import has_edge
from mtportfolio.strategies.adapters.index import with_index
from mtportfolio.studies.backtest import Backtest, Parts, assemble
from mtportfolio.studies.cautions import notices_of
from mtportfolio.studies.sweep_grid import CONDITIONS, SweepGrid

WALK_FORWARD = "walk-forward"
BEST = "best cell (hindsight)"
_PURPOSE = np.uint16(REBALANCE | FINISHING)  # The events that say what a trade was for
_BOUND = np.uint16(sum(limit.event for limit in LIMITS))  # Those that say which limit changed it


def _at_own_conditions(
    scenario: Scenario, grid: SweepGrid, cells: pd.DataFrame
) -> tuple[Scenario, pd.DataFrame]:
    """The scenario at one fee and one lag of the grid, and the cells that have them."""
    eligible = cells
    for key in CONDITIONS:
        if key in grid.axes:
            value = getattr(scenario.trading, key)
            if value not in grid.axes[key]:
                value = max(grid.axes[key])
            scenario = scenario.with_terms(**{key: value})
            eligible = eligible[eligible[key] == value]
    if len(eligible) < len(cells):
        text = (
            f"A trader cannot choose the fee or the lag, so selection is among the "
            f"{len(eligible):,} cells at {scenario.trading.fee_bps:g} bp and lag "
            f"{scenario.trading.lag}."
        )
        notify("conditions", "info", text)
    return scenario, eligible


def _copying(window: Scenario, spells: Iterable[tuple[int, History]], first: int) -> History:
    """One account that copies each run from its period on, and trades whenever that run did.

    The runs and their periods begin at the view's period `first`.
    """
    view = window.view
    weights = np.zeros((view.length, len(view.market.assets)))
    ordered = np.zeros(view.length, bool)
    copied_events = np.full(view.length, REBALANCE, np.uint16)
    for since, history in spells:
        if not ordered.any() and history.ruined_in(since) is not None:
            raise InputError(
                "Every cell, or the benchmark, was ruined in the first fold, so there is nothing "
                f"to hold after it. Lower {as_typed('--max-leverage')}, or take smaller positions."
            )
        weights[first + since :] = history.asset_weights(len(view.market.assets))[since:]
        ordered[first + since :] = history.traded[since:]
        ordered[first + since] = True
        if history.events is not None:
            copied_events[first + since :] = history.events[since:] & (_PURPOSE | _BOUND)
        copied_events[first + since] = REBALANCE
    targets = at_periods(with_cash(view, weights), ordered, REPLICA)
    copy = replay(view, targets, RecordLevel.WEIGHTS)
    if copy.events is not None:
        # Each copied trade is a new order, but it has the purpose and the limits of the run's own.
        copy.events[ordered] = copy.events[ordered] & ~_PURPOSE | copied_events[ordered]
    return copy.since(window.first)


def _selection_terms(window: Scenario, configured: ConfiguredStrategy, grid: SweepGrid) -> Scenario:
    """The terms of an account that copies cells. It leaves to them the limits that they vary."""
    varied = [key for key in grid.options if key not in (*CONDITIONS, "rebalance")]
    window = with_options(window, dict.fromkeys([*varied, "band"]))
    return window.with_view(view_for(window.view, configured))


def _window_runs(
    scenario: Scenario,
    configured: ConfiguredStrategy,
    grid: SweepGrid,
    chosen: Sequence[tuple[int, int]],
    best: int,
) -> tuple[History, History, History]:
    """The selection and the best cell from the first switch on, and that cell's whole run.

    `chosen` has the first period and the number of each cell that is selected.
    """

    def run_cell(number: int) -> History:
        cell = grid.cells([number])[0]
        own = with_options(scenario, grid.options_in(cell))
        return run_all(own, [configured.varied(cell)], RecordLevel.WEIGHTS)[0]

    start = chosen[0][0]
    window = _selection_terms(scenario.trading_from(start), configured, grid)
    # A cell that is chosen again is simply kept, so that no extra order goes out.
    switches = [next(spell) for _, spell in groupby(chosen, key=itemgetter(1))]
    spells = ((since, run_cell(number)) for since, number in switches)
    whole = run_cell(best)
    selection = _copying(window, spells, scenario.first)
    return selection, _copying(window, [(start, whole)], scenario.first), whole


def _backtest(
    window: Scenario,
    configured: ConfiguredStrategy,
    best: dict[str, Any],
    benchmark: ConfiguredStrategy,
    runs: list[History],
) -> Backtest:
    """The selection, the best cell, the benchmark and any index. `runs` has the first of them."""
    name = configured.strategy.name
    rule = configured.strategy.rule
    # An account that copies a learner has none of its details.
    copied = replace(benchmark.strategy, multitask=False, reporter=None)
    against = replace(benchmark, strategy=copied)
    labelled = [
        ConfiguredStrategy(WALK_FORWARD, Strategy(name, "", "", rule), {}),
        ConfiguredStrategy(BEST, Hindsight(name, "", "", rule), best),
        against,
    ]
    labelled = with_index(labelled, window)
    others = run_all(window, labelled[len(runs) :], RecordLevel.WEIGHTS)
    backtest = Backtest(window, labelled, against, runs + others)
    backtest.add_yardsticks()
    return backtest


def _deflate(data: BacktestData, parts: Parts, trials: Array) -> None:
    """Make the deflated Sharpe ratios allow for every cell. `trials` has the cells' own ratios."""
    periods = data.summary["periods"]
    per_year = data.summary["periods_per_year"]
    active = active_moments(data)
    for label in (WALK_FORWARD, BEST):
        entry = data.summary["strategies"][label]
        entry["deflated_sharpe"] = deflated_sharpe(parts.metrics[label], trials, periods, per_year)
        # The cells' own ratios against the benchmark are not kept, so luck's spread stands in.
        over_benchmark = deflated_sharpe(active[label], len(trials), periods, per_year)
        entry["deflated_sharpe_vs_benchmark"] = over_benchmark if has_edge(entry) else None


def _is_ruined(cells: pd.DataFrame) -> Array:
    """Only a ruin takes away both all the growth and the volatility."""
    return np.asarray((cells["cagr"] == -1) & cells["volatility"].isna())


def _notify_of_ruins(cells: pd.DataFrame) -> None:
    count = int(_is_ruined(cells).sum())
    if count:
        text = f"Cells that lost all that they had: {count:,} of {len(cells):,}."
        notify("ruined-cells", "caution", text)


def select(
    scenario: Scenario,
    configured: ConfiguredStrategy,
    grid: SweepGrid,
    cells: pd.DataFrame,
    stops: Array,
    benchmark: ConfiguredStrategy,
    earlier: list[Notice],
) -> SweepData:
    """Hold in each fold the cell that grew most in the folds before it."""
    with collecting() as notices:
        scenario, eligible = _at_own_conditions(scenario, grid, cells)
        _notify_of_ruins(eligible)
    folds = eligible[[f"fold_{k + 1}" for k in range(len(stops))]].to_numpy()
    totals = folds.cumsum(axis=1)
    # A cell that was ruined in the first fold holds nothing later, so it cannot be the best.
    totals[_is_ruined(eligible) & ~folds[:, 1:].any(axis=1)] = -np.inf
    *chosen, best = eligible.index[totals.argmax(axis=0)]
    # A fold's last return is known only once the lag has passed.
    switches = scenario.view.first_knowing(stops[:-1]).tolist()
    spells = list(zip(switches, chosen, strict=True))
    *runs, best_run = _window_runs(scenario, configured, grid, spells, best)

    window = scenario.trading_from(switches[0])
    if not benchmark.strategy.passive:
        # Like the cells, it has traded through the first fold, and one account copies it.
        own = run_all(scenario, [benchmark], RecordLevel.WEIGHTS)[0]
        terms = window.with_terms(band=None)
        terms = terms.with_view(view_for(terms.view, benchmark))
        runs.append(_copying(terms, [(switches[0], own)], scenario.first))
    best_cell = grid.cells([best])[0]
    backtest = _backtest(window, configured, best_cell, benchmark, runs)
    notices = earlier + notices + notices_of([configured, benchmark], scenario)
    with collecting() as of_margin:
        notify_of_margin(backtest.runs, window)
    notices += of_margin
    parts = backtest.parts()
    data = assemble("sweep", window, backtest.strategies, benchmark, notices, parts)
    trials = eligible["sharpe"].to_numpy()
    _deflate(data, parts, trials)
    for label in (WALK_FORWARD, BEST):  # They copy cells that have the run's slots.
        entry = data.summary["strategies"][label]
        entry["multitask"] = configured.strategy.multitask
        entry["reads_slots"] = configured.strategy.reads_slots

    deflated = deflated_sharpe(
        metrics_of(best_run, scenario),
        trials,
        scenario.market.periods,
        window.clock.periods_per_year,
    )
    best_figures = cells.loc[best, list(HEADLINE)].to_dict()
    best_figures |= BestCell(cell=best_cell, deflated_sharpe=deflated)
    summary: SweepSummary = {
        **data.summary,
        "swept": span_of(scenario),
        "fingerprint": scenario.fingerprint,
        "data_fingerprint": scenario.data_fingerprint,
        "strategy": configured.label,
        "grid": grid.texts,
        "cells": len(cells),
        "trials": len(eligible),
        "folds": len(stops),
        "selections": [
            {"from": scenario.when(first), "cell": cell}
            for first, cell in zip(switches, grid.cells(chosen), strict=True)
        ],
        "hindsight_best": best_figures,
    }
    summary = jsonable(summary)
    return SweepData(summary, cells, replace(data, summary=summary))
