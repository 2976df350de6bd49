"""From finished runs to labelled tables and the figures of `summary.json`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.arrays import ABSENT
from mtportfolio.engine.metrics import HEADLINE, grown, headline, metrics_of
from mtportfolio.engine.runs import LearnerHistory, RunArrays
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy
from mtportfolio.evidence.mandate import mandate_stats
from mtportfolio.learn.matrix import b_of
from mtportfolio.notices import Notice, notice_keys
from mtportfolio.options import plain
from mtportfolio.storage.data import FORMAT, RunTables, Summary
from mtportfolio.strategies.adapters.tables import ignores_lag
from mtportfolio.version import VERSION


def has_accounts(configured: ConfiguredStrategy, scenario: Scenario) -> bool:
    """Whether each group has an account of its own, if only on paper."""
    return configured.strategy.multitask and not scenario.tasks.turns


def _hold_growth(scenario: Scenario) -> Array:
    """Each learning task's log growth from holding equal amounts of its first assets."""
    arrays, periods = scenario.group_accounts, scenario.market.periods
    first = (arrays.status[0] != ABSENT) & (arrays.columns >= 0)
    starts = arrays.account_starts[:-1]
    with np.errstate(all="ignore"):
        worth = np.add.reduceat(arrays.relatives[:periods].cumprod(axis=0) * first, starts, axis=1)
        logs = np.diff(np.log(worth / np.add.reduceat(first, starts, dtype=int)), axis=0, prepend=0)
    if scenario.tasks.turns and scenario.days is not None:
        turns = scenario.tasks.turn_of(scenario.days[1:])[:periods]
        return np.bincount(turns, logs[:, 0], len(scenario.tasks.groups))
    return np.asarray(logs.sum(axis=0)[np.diff(arrays.account_starts) > 2])


def _slot_tables(history: LearnerHistory, scenario: Scenario) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = scenario.market.relatives.index[:: history.stride]
    named = zip(scenario.tasks.learning, history.slots, strict=True)
    pairs = [(task, slot) for task, slots in named for slot in slots]
    columns = pd.MultiIndex.from_tuples(pairs, names=["task", "slot"])
    values = history.weights[: len(rows)].reshape(len(rows), -1)
    hold = _hold_growth(scenario) if history.hold is None else history.growth[:, history.hold]
    table = {
        "mean_weight": values.mean(axis=0),
        "last_weight": values[-1],
        "growth_over_hold": (history.growth - hold[:, None]).ravel() / scenario.clock.years,
    }
    return pd.DataFrame(values, rows, columns, copy=False), pd.DataFrame(table, columns)


def tables_of(
    configured: ConfiguredStrategy, raw: RunArrays, scenario: Scenario, move: bool = False
) -> RunTables:
    """The tables of a run that was recorded with its weights. An index has none.

    With `move` the run gives its weights up, so that they are never in memory twice.
    """
    periods, index = scenario.market.periods, scenario.market.relatives.index
    assets = scenario.market.relatives.columns[: 0 if configured.is_index else None]
    weights = np.empty((scenario.length, 0)) if configured.is_index else raw.asset_weights(move)
    series = {"growth": raw.growth, "turnover": raw.turnover, "cost": raw.cost}
    if scenario.trading.aum is not None and raw.impact is not None:
        series["impact"] = raw.impact
    task_growth = None
    if has_accounts(configured, scenario) and raw.account_growth is not None:
        task_growth = pd.DataFrame(raw.account_growth[:periods], index, list(scenario.tasks.groups))
    if raw.history is not None:
        series["sigma"] = raw.history.sigma
    return RunTables(
        pd.DataFrame({name: values[:periods] for name, values in series.items()}, index),
        pd.DataFrame(weights[:periods], index, assets, copy=False),
        pd.DataFrame(weights[-1:], scenario.labels[-1:], assets),
        task_growth,
        *(() if raw.history is None else _slot_tables(raw.history, scenario)),
    )


def stats_of(configured: ConfiguredStrategy, raw: RunArrays, scenario: Scenario) -> Summary:
    """A strategy's entry in `summary.json`, as far as its own run tells."""
    periods, tasks, arrays = scenario.market.periods, scenario.tasks, raw.arrays
    stats: Summary = {
        **dict(
            zip(HEADLINE, headline(metrics_of(raw, scenario), scenario.clock.years), strict=True)
        ),
        "task_wealth": None,
        "largest_group": None,
        "sigma": None,
        "b": None,
        "hindsight": configured.hindsight,
        "is_index": configured.is_index,
        "lagged": not ignores_lag(configured.strategy, scenario),
        "multitask": configured.strategy.multitask,
        "strategy": configured.strategy.name,
        "parameters": {
            key: value if isinstance(value, str | int | float) else repr(value)
            for key, value in configured.params.items()
        },
    }
    if has_accounts(configured, scenario) and raw.account_growth is not None:
        logs = np.log(raw.account_growth[:periods]).sum(axis=0)
        stats["task_wealth"] = dict(zip(tasks.groups, map(grown, logs), strict=True))
    if not tasks.turns and raw.weights is not None:
        closing = raw.weights[periods - 1] * arrays.relatives[periods - 1]
        if len(arrays.account_starts) > 2:
            shares = np.add.reduceat(closing, arrays.account_starts[:-1])
        else:
            shares = by_group(
                scenario, dict(zip(scenario.assets_of(arrays), closing, strict=False))
            )
        name = list(tasks.groups)[shares.argmax()]
        if (share := shares.max() / closing.sum()) > 0:
            stats["largest_group"] = {"name": name, "share": share}
    if raw.history is not None:
        sigma = float(raw.history.sigma[periods - 1])
        stats |= {"sigma": sigma, "b": b_of(sigma)}
    return stats | mandate_stats(raw, scenario, configured.strategy.passive)


def by_group(scenario: Scenario, amounts: dict[str, float]) -> Array:
    """The sum of an amount over each group's assets."""
    return np.array(
        [sum(map(amounts.__getitem__, group)) for group in scenario.tasks.groups.values()]
    )


def run_header(
    scenario: Scenario, kind: str, benchmark: ConfiguredStrategy | None, notices: Sequence[Notice]
) -> Summary:
    """The part of `summary.json` that says what went in."""
    market, dates = scenario.market, scenario.market.dates
    return {
        "format": FORMAT,
        "kind": kind,
        "version": VERSION,
        "market": market.name,
        "fingerprint": scenario.fingerprint,
        "periods": market.periods,
        "opening": _day(market.opening),
        "start": None if dates is None else _day(dates[0]),
        "end": None if dates is None else _day(dates[-1]),
        "years": scenario.clock.years,
        "periods_per_year": scenario.clock.periods_per_year,
        "assets": market.assets,
        "tasks": scenario.tasks.groups,
        "turns": scenario.tasks.turns,
        "options": plain(vars(scenario.trading)),
        "benchmark": benchmark and benchmark.label,
        "benchmark_hindsight": benchmark and benchmark.hindsight,
        **notice_keys([*market.notices, *notices]),
    }


def _day(date: pd.Timestamp | None) -> str | None:
    return None if date is None else f"{date:%Y-%m-%d}"
