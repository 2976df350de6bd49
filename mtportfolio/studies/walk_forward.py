"""Choosing among a sweep's cells on the past alone, and paying for each switch."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.metrics import HEADLINE, metrics_of
from mtportfolio.engine.replay import follow
from mtportfolio.engine.runs import RecordLevel
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy, Hindsight, Strategy, run_all
from mtportfolio.evidence.edges import active_moments, add_evidence
from mtportfolio.evidence.significance import deflated_sharpe
from mtportfolio.evidence.summary import run_header
from mtportfolio.notices import Notice
from mtportfolio.storage.data import BacktestData, SweepData, jsonable
from mtportfolio.strategies.adapters.index import with_index
from mtportfolio.studies.backtest import Backtest, assemble
from mtportfolio.studies.cautions import notices_of
from mtportfolio.studies.sweep_grid import CONDITIONS, SweepGrid

WALK_FORWARD = "walk-forward"
BEST = "best cell (hindsight)"


def select(
    scenario: Scenario,
    configured: ConfiguredStrategy,
    grid: SweepGrid,
    cells: pd.DataFrame,
    stops: Array,
    benchmark: ConfiguredStrategy,
    notices: list[Notice],
) -> SweepData:
    """Hold in each fold the cell that grew most in the folds before it."""
    eligible = cells
    for key in CONDITIONS.keys() & grid.axes.keys():
        own = getattr(scenario.trading, key)
        scenario = scenario.with_terms(
            **{key: own if own in grid.axes[key] else max(grid.axes[key])}
        )
        eligible = eligible[eligible[key] == getattr(scenario.trading, key)]
    trading = scenario.trading
    if len(eligible) < len(cells):
        notices = [
            *notices,
            Notice(
                "conditions",
                "info",
                f"A trader cannot choose the fee or the lag, so selection is among the "
                f"{len(eligible):,} cells at {trading.fee_bps:g} bp and lag {trading.lag}.",
            ),
        ]
    totals = eligible[[f"fold_{k + 1}" for k in range(len(stops))]].to_numpy().cumsum(axis=1)
    *chosen, best = eligible.index[totals.argmax(axis=0)]
    # A fold's last return is known only once the lag has passed.
    switches = stops[:-1] + trading.lag
    stitched = np.zeros((scenario.length, len(scenario.market.assets)))
    for number, first in [*zip(chosen, switches, strict=True), (best, scenario.length)]:
        raw = run_all(scenario, [configured.varied(grid.cells([number])[0])], RecordLevel.WEIGHTS)[
            0
        ]
        weights = raw.asset_weights()
        stitched[first:] = weights[first:]

    start = int(switches[0])
    window = scenario.trading_from(start)
    market, clock = window.market, window.clock
    run = configured.strategy.run
    labelled = [
        ConfiguredStrategy(WALK_FORWARD, Strategy(configured.strategy.name, "", "", run), {}),
        ConfiguredStrategy(
            BEST, Hindsight(configured.strategy.name, "", "", run), grid.cells([best])[0]
        ),
        replace(benchmark, strategy=replace(benchmark.strategy, multitask=False)),
    ]
    runs = [follow(window, rows[start:], RecordLevel.WEIGHTS) for rows in (stitched, weights)]
    if benchmark.strategy.passive:
        runs += run_all(window, [benchmark], RecordLevel.WEIGHTS)
    else:  # Like the cells, it has learnt from the first fold, and one account follows it.
        held = run_all(scenario, [benchmark], RecordLevel.WEIGHTS)[0].asset_weights()
        runs.append(follow(window, held[start:], RecordLevel.WEIGHTS))
    labelled = with_index(labelled, window)
    runs += run_all(window, labelled[len(runs) :], RecordLevel.WEIGHTS)
    backtest = Backtest(window, labelled, labelled[2], runs)
    backtest.add_yardsticks()
    notices = notices + notices_of([configured, benchmark], scenario)
    parts = BacktestData({"strategies": backtest.stats}, backtest.run_tables, backtest.context)
    data = assemble("sweep", window, labelled, benchmark, notices, parts)
    summary = data.summary
    add_evidence(data, backtest.metrics)

    trials, per_year = eligible["sharpe"].to_numpy(), clock.periods_per_year
    active = active_moments(data)
    for label in (WALK_FORWARD, BEST):
        deflated = deflated_sharpe(backtest.metrics[label], trials, market.periods, per_year)
        # The cells' own ratios against the benchmark are not kept, so luck's spread stands in.
        against = deflated_sharpe(active[label], len(trials), market.periods, per_year)
        backtest.stats[label] |= {
            "deflated_sharpe": deflated,
            "deflated_sharpe_vs_benchmark": against,
        }
    whole = run_header(scenario, "sweep", benchmark, [])
    deflated = deflated_sharpe(metrics_of(raw, scenario), trials, whole["periods"], per_year)
    summary |= {
        "swept": {key: whole[key] for key in ("periods", "start", "end", "years")},
        "fingerprint": whole["fingerprint"],
        "strategy": configured.label,
        "grid": grid.texts,
        "cells": len(cells),
        "trials": len(eligible),
        "folds": len(stops),
        "selections": [
            {"from": scenario.when(first), "cell": cell}
            for first, cell in zip(switches, grid.cells(chosen), strict=True)
        ],
        "hindsight_best": {"cell": grid.cells([best])[0], "deflated_sharpe": deflated}
        | cells.loc[best, list(HEADLINE)].to_dict(),
    }
    summary = jsonable(summary)
    return SweepData(summary, cells, replace(data, summary=summary))
