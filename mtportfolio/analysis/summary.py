"""From finished runs to labelled tables and the figures of `summary.json`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mtportfolio._version import VERSION
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.metrics import HEADLINE, grown, headline, metrics_of
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy, RunArrays
from mtportfolio.learn._matrix import b_of
from mtportfolio.market.market import fingerprint
from mtportfolio.notices import Notice, notice_keys
from mtportfolio.options import plain
from mtportfolio.storage.data import FORMAT, RunTables, Summary


def has_accounts(configured: ConfiguredStrategy, scenario: Scenario) -> bool:
    """Whether each group is an account of its own."""
    return configured.strategy.multitask and not scenario.tasks.turns


def tables_of(configured: ConfiguredStrategy, raw: RunArrays, scenario: Scenario) -> RunTables:
    """The tables of a run that was recorded with its weights."""
    periods, index = scenario.market.periods, scenario.market.relatives.index
    assets, weights, learnt = scenario.market.relatives.columns, raw.asset_weights(), raw.history
    series = {"growth": raw.growth[:periods], "turnover": raw.turnover[:periods]}
    task_growth = slot_weights = None
    if has_accounts(configured, scenario) and raw.account_growth is not None:
        task_growth = pd.DataFrame(raw.account_growth[:periods], index, list(scenario.tasks.groups))
    if learnt is not None:
        series["sigma"] = learnt.sigma[:periods]
        rows = index[:: learnt.stride]
        columns = pd.MultiIndex.from_product([scenario.tasks.learning, learnt.slots])
        values = learnt.weights[: len(rows)].reshape(len(rows), -1)
        slot_weights = pd.DataFrame(values, rows, columns.set_names(["task", "slot"]), copy=False)
    return RunTables(
        pd.DataFrame(series, index),
        pd.DataFrame(weights[:periods], index, assets, copy=False),
        pd.DataFrame(weights[-1:], scenario.labels[-1:], assets),
        task_growth,
        slot_weights,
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
        if has_accounts(configured, scenario):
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
    return stats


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
        "fingerprint": fingerprint(market),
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
