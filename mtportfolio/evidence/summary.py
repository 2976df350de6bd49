"""From finished runs to labelled tables and the figures of `summary.json`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mtportfolio.account.history import History
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.metrics import HEADLINE, grown, headline, metrics_of
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy
from mtportfolio.evidence.balance import balance_of, balance_stats
from mtportfolio.evidence.mandate import mandate_stats
from mtportfolio.learn.matrix import b_of
from mtportfolio.notices import Notice, notice_keys
from mtportfolio.options import plain
from mtportfolio.storage.data import FORMAT, RunTables, Summary
from mtportfolio.strategies.adapters.tables import ignores_lag
from mtportfolio.strategies.multitask.accounts import group_accounts
from mtportfolio.strategies.multitask.details import Learning, account_growth_of, learning_of
from mtportfolio.version import VERSION
from mtportfolio.view.arrays import ABSENT


def has_accounts(configured: ConfiguredStrategy, scenario: Scenario) -> bool:
    """Whether each group has an account of its own, if only on paper."""
    return configured.strategy.multitask and not scenario.tasks.turns


def _hold_growth(scenario: Scenario) -> Array:
    """Each learning task's log growth from holding equal amounts of its first assets."""
    arrays = group_accounts(scenario.view).periods(scenario.first)
    periods = scenario.market.periods
    first = (arrays.status[0] != ABSENT) & (arrays.columns >= 0)
    starts = arrays.account_starts[:-1]
    with np.errstate(all="ignore"):
        worth = np.add.reduceat(arrays.relatives[:periods].cumprod(axis=0) * first, starts, axis=1)
        logs = np.diff(np.log(worth / np.add.reduceat(first, starts, dtype=int)), axis=0, prepend=0)
    if scenario.tasks.turns and scenario.days is not None:
        turns = scenario.tasks.turn_of(scenario.days[1:])[:periods]
        return np.bincount(turns, logs[:, 0], len(scenario.tasks.groups))
    return np.asarray(logs.sum(axis=0)[np.diff(arrays.account_starts) > 2])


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


def tables_of(
    configured: ConfiguredStrategy, history: History, scenario: Scenario, move: bool = False
) -> RunTables:
    """The tables of a run that was recorded with its weights. An index has none.

    With `move` the run gives its weights up, so that they are never in memory twice.
    """
    periods = scenario.market.periods
    index = scenario.market.relatives.index
    assets = scenario.market.relatives.columns
    if configured.is_index:
        assets = assets[:0]
        weights = np.empty((scenario.length, 0))
    else:
        weights = history.asset_weights(len(assets), move)

    series = {"growth": history.growth, "turnover": history.turnover, "cost": history.cost}
    if scenario.trading.aum is not None and history.impact is not None:
        series["impact"] = history.impact
    balance = balance_of(history, scenario)
    if balance is not None:
        series["balance"] = balance.balances[1:]
        series["flow"] = balance.flows[1:]
    task_growth = None
    account_growth = account_growth_of(history)
    if has_accounts(configured, scenario) and account_growth is not None:
        task_growth = pd.DataFrame(account_growth[:periods], index, list(scenario.tasks.groups))
    slot_weights = slot_table = None
    learning = learning_of(history)
    if learning is not None:
        series["sigma"] = learning.sigma
        slot_weights, slot_table = _slot_tables(learning, scenario)
    return RunTables(
        periods=pd.DataFrame({name: values[:periods] for name, values in series.items()}, index),
        weights=pd.DataFrame(weights[:periods], index, assets, copy=False),
        next_weights=pd.DataFrame(weights[-1:], scenario.labels[-1:], assets),
        task_growth=task_growth,
        slot_weights=slot_weights,
        slot_table=slot_table,
    )


def _largest_group(history: History, scenario: Scenario) -> Summary | None:
    """The group with the largest share of the final wealth."""
    if scenario.tasks.turns or history.weights is None:
        return None
    arrays = history.arrays
    last = scenario.market.periods - 1
    closing = history.weights[last] * arrays.relatives[last]
    if len(arrays.account_starts) > 2:
        shares = np.add.reduceat(closing, arrays.account_starts[:-1])
    else:
        assets = scenario.view.assets_of(arrays)
        shares = by_group(scenario, dict(zip(assets, closing[:-1], strict=True)))
    if shares.max() == 0:
        return None
    name = list(scenario.tasks.groups)[shares.argmax()]
    return {"name": name, "share": shares.max() / closing.sum()}


def stats_of(configured: ConfiguredStrategy, history: History, scenario: Scenario) -> Summary:
    """A strategy's entry in `summary.json`, as far as its own run tells."""
    periods = scenario.market.periods
    strategy = configured.strategy
    figures = headline(metrics_of(history, scenario), scenario.clock.years)
    stats: Summary = dict(zip(HEADLINE, figures, strict=True))
    stats |= balance_stats(history, scenario, stats["cagr"])
    stats |= {
        "task_wealth": None,
        "largest_group": _largest_group(history, scenario),
        "sigma": None,
        "b": None,
        "fair_edge": None,
        "hindsight": configured.hindsight,
        "is_index": configured.is_index,
        "lagged": not ignores_lag(strategy, scenario.trading),
        "multitask": strategy.multitask,
        "strategy": strategy.name,
        "about": strategy.about if strategy.origin == "shipped" else "",
        "parameters": {
            key: value if isinstance(value, str | int | float) else repr(value)
            for key, value in configured.params.items()
        },
    }
    account_growth = account_growth_of(history)
    if has_accounts(configured, scenario) and account_growth is not None:
        logs = np.log(account_growth[:periods]).sum(axis=0)
        stats["task_wealth"] = dict(zip(scenario.tasks.groups, map(grown, logs), strict=True))
    learning = learning_of(history)
    if learning is not None:
        sigma = float(learning.sigma[periods - 1])
        stats |= {"sigma": sigma, "b": b_of(sigma)}
    return stats | mandate_stats(history, scenario, strategy.passive)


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
        "data_fingerprint": scenario.data_fingerprint,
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
        "fair_benchmark": None,
        **notice_keys([*market.notices, *notices]),
    }


def _day(date: pd.Timestamp | None) -> str | None:
    return None if date is None else f"{date:%Y-%m-%d}"
