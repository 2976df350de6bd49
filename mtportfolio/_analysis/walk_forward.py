"""Choosing among a sweep's cells on the past alone, and paying for each switch."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mtportfolio._analysis.backtest import Backtest, add_evidence, notices_of
from mtportfolio._analysis.evidence import deflated_sharpe
from mtportfolio._analysis.grid import CONDITIONS, Grid
from mtportfolio._analysis.measure import describe
from mtportfolio._clock import clock_of
from mtportfolio._engine.arena import Arena
from mtportfolio._engine.jit import Array
from mtportfolio._engine.metrics import HEADLINE, metrics_of
from mtportfolio._engine.protocol import Choice, Detail, Hindsight, Strategy, Trace, run_all
from mtportfolio._engine.replay import as_targets, replay
from mtportfolio._engine.tape import TRADABLE
from mtportfolio._market import between
from mtportfolio._record import Record, Surface, jsonable
from mtportfolio.strategies.passive import BUY_AND_HOLD

WALK_FORWARD = "walk-forward"
BEST = "best cell (hindsight)"


def _follow(arena: Arena, weights: Array, start: int) -> Trace:
    """One account that buys in at period `start`, and trades to each row of the weights."""
    whole = arena.whole
    status, trades = whole.status[start:].copy(), whole.trades[start:].copy()
    status[:, -1], trades[0] = TRADABLE, True  # It holds whatever cash the cell holds.
    tape = whole._replace(relatives=whole.relatives[start:], status=status, trades=trades)
    return replay(tape, as_targets(weights[start:], tape), Detail.WEIGHTS)


def select(
    arena: Arena,
    choice: Choice,
    grid: Grid,
    cells: pd.DataFrame,
    stops: Array,
    benchmark: Choice,
    notices: list[str],
) -> Surface:
    """Hold in each fold the cell that grew most in the folds before it."""
    eligible = cells
    for key in CONDITIONS.keys() & grid.axes.keys():
        own = getattr(arena.settings, key)
        arena = arena.at(**{key: own if own in grid.axes[key] else max(grid.axes[key])})
        eligible = eligible[eligible[key] == getattr(arena.settings, key)]
    settings = arena.settings
    if len(eligible) < len(cells):
        notices = [
            *notices,
            f"A trader cannot choose the fee or the lag, so selection is among the "
            f"{len(eligible):,} cells at {settings.fee_bps:g} bp and lag {settings.lag}.",
        ]
    totals = eligible[[f"fold_{k + 1}" for k in range(len(stops))]].to_numpy().cumsum(axis=1)
    *chosen, best = eligible.index[totals.argmax(axis=0)]
    # A fold's last return is known only once the lag has passed.
    switches = stops[:-1] + settings.lag
    stitched = np.zeros((arena.length, len(arena.market.assets)))
    for number, first in [*zip(chosen, switches, strict=True), (best, arena.length)]:
        trace = run_all(arena, [choice.varied(grid.cells([number])[0])], Detail.WEIGHTS)[0]
        weights = trace.asset_weights()
        stitched[first:] = weights[first:]

    start = int(switches[0])
    market = between(arena.market, start, arena.market.periods)
    clock = replace(
        clock_of(market, settings.periods_per_year), trading_days=arena.clock.trading_days
    )
    window = replace(arena, market=market, clock=clock)
    run = choice.strategy.run
    labelled = [
        Choice(WALK_FORWARD, Strategy(choice.strategy.name, "", "", run), {}),
        Choice(BEST, Hindsight(choice.strategy.name, "", "", run), grid.cells([best])[0]),
        replace(benchmark, strategy=replace(benchmark.strategy, multitask=False)),
    ]
    traces = [_follow(arena, stitched, start), _follow(arena, weights, start)]
    if benchmark.hindsight or benchmark.strategy is BUY_AND_HOLD:
        traces += run_all(window, [benchmark], Detail.WEIGHTS)
    else:  # Like the cells, it has learnt from the first fold, and one account follows it.
        held = run_all(arena, [benchmark], Detail.WEIGHTS)[0].asset_weights()
        traces.append(_follow(arena, held, start))
    backtest = Backtest(window, labelled, benchmark, traces)
    notices = notices + notices_of([choice, benchmark], arena)
    summary = describe(window, "sweep", benchmark.label, notices)
    summary["strategies"] = backtest.figures
    record = Record(summary, backtest.tracks, backtest.context)
    add_evidence(record, backtest.metrics)

    trials, per_year = eligible["sharpe"].to_numpy(), clock.periods_per_year
    for label in (WALK_FORWARD, BEST):
        deflated = deflated_sharpe(backtest.metrics[label], trials, market.periods, per_year)
        backtest.figures[label]["deflated_sharpe"] = deflated
    whole = describe(arena, "sweep", benchmark.label, [])
    deflated = deflated_sharpe(metrics_of(trace, arena), trials, whole["periods"], per_year)
    summary |= {
        "swept": {key: whole[key] for key in ("periods", "start", "end", "years")},
        "fingerprint": whole["fingerprint"],
        "strategy": choice.label,
        "grid": grid.texts,
        "cells": len(cells),
        "trials": len(eligible),
        "folds": len(stops),
        "selections": [
            {"from": arena.when(first), "cell": cell}
            for first, cell in zip(switches, grid.cells(chosen), strict=True)
        ],
        "hindsight_best": {"cell": grid.cells([best])[0], "deflated_sharpe": deflated}
        | cells.loc[best, list(HEADLINE)].to_dict(),
    }
    summary = jsonable(summary)
    return Surface(summary, cells, replace(record, summary=summary))
