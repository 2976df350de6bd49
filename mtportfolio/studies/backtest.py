"""A backtest, and the further runs that its table and its report ask for."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.engine.arrays import ABSENT
from mtportfolio.engine.metrics import Metrics, grown, metrics_of
from mtportfolio.engine.runs import RecordLevel, RunArrays
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy, run_all
from mtportfolio.errors import InputError
from mtportfolio.evidence.edges import add_evidence, sharing_gaps, sharing_pairs
from mtportfolio.evidence.factors import add_factor_fits
from mtportfolio.evidence.mandate import edge_splits, limit_notices
from mtportfolio.evidence.signals import signal_entries
from mtportfolio.evidence.summary import run_header, stats_of, tables_of
from mtportfolio.evidence.yardsticks import yardsticks
from mtportfolio.market.market import INDEX, signal_names
from mtportfolio.notices import Notice
from mtportfolio.storage.data import (
    BacktestData,
    RunTables,
    Summary,
    is_contender,
    jsonable,
    slot_means,
)
from mtportfolio.strategies.multitask.styles import signal_slots
from mtportfolio.strategies.passive import BUY_AND_HOLD, FAIR_BENCHMARK
from mtportfolio.studies.cautions import is_large, notices_of
from mtportfolio.studies.sensitivity import Sensitivity
from mtportfolio.studies.sharing import concentration, sharing
from mtportfolio.util.parallel import run_together

_THREADS = 4  # Each further run that is under way may hold a copy of the market.
_MUCH = 0.2  # Of the listed assets, on average, that buy and hold may miss and still be fair


class Backtest:
    """Some strategies on one scenario. Whatever needs another run waits until it is asked for."""

    def __init__(
        self,
        scenario: Scenario,
        strategies: Sequence[ConfiguredStrategy],
        benchmark: ConfiguredStrategy,
        runs: Sequence[RunArrays] | None = None,
        threads: int = _THREADS,
    ) -> None:
        if not strategies:
            raise InputError("No strategy was given. `mtportfolio list` shows them.")
        self.scenario, self.strategies, self.benchmark = scenario, list(strategies), benchmark
        self.large = is_large(scenario)
        # Users' code stays in the caller's thread, to which a connection may be tied.
        shipped = all(c.strategy.source == b"" for c in (*strategies, benchmark, *scenario.added))
        self.threads = threads if shipped else 1
        runs = runs or run_all(scenario, strategies, RecordLevel.WEIGHTS)
        self.runs = {one.label: raw for one, raw in zip(strategies, runs, strict=True)}
        self.stats = {c.label: stats_of(c, self.runs[c.label], scenario) for c in strategies}

    @cached_property
    def run_tables(self) -> dict[str, RunTables]:
        """Each strategy's labelled tables."""
        run_tables = {}
        for configured, raw in zip(self.strategies, self.runs.values(), strict=True):
            if self.large:
                self.stats[configured.label] |= concentration(raw, self.scenario)
            run_tables[configured.label] = tables_of(configured, raw, self.scenario, self.large)
        return run_tables

    @cached_property
    def sensitivity(self) -> Sensitivity:
        """The runs on other terms."""
        runs, level = dict(self.runs), RecordLevel.RETURNS if self.large else RecordLevel.WEIGHTS
        if self.benchmark.label not in runs:
            runs[self.benchmark.label] = run_all(self.scenario, [self.benchmark], level)[0]
        return Sensitivity(self.scenario, self.benchmark, runs)

    @cached_property
    def context(self) -> pd.DataFrame:
        """The growth of the benchmark and of cash, and of the index and a fair benchmark if any."""
        scenario, market = self.scenario, self.scenario.market
        growth = {
            "benchmark": self.sensitivity.runs[self.benchmark.label].growth,
            "cash": scenario.cash,
        }
        if (
            self.benchmark.strategy is BUY_AND_HOLD
            and self.benchmark.params != FAIR_BENCHMARK.params
            and missed_share(scenario) > _MUCH
        ):
            growth["fair_benchmark"] = run_all(scenario, [FAIR_BENCHMARK], RecordLevel.RETURNS)[
                0
            ].growth
        table = pd.DataFrame(growth)[: market.periods].set_axis(market.relatives.index)
        return table.assign(index=market.series[INDEX]) if INDEX in market.series else table

    @property
    def metrics(self) -> dict[str, Metrics]:
        """Each strategy's metrics, with the moments that the evidence needs."""
        return {label: metrics_of(raw, self.scenario) for label, raw in self.runs.items()}

    def _add(self, entries: Sequence[Summary]) -> None:
        for stats, more in zip(self.stats.values(), entries, strict=True):
            stats |= more

    def _together(self, label: str, jobs: Sequence[Callable[[], Any]]) -> list[Any]:
        """Make further runs side by side. `sensitivity` remembers those that it makes."""
        return run_together(label, jobs, self.threads)

    def add_yardsticks(self) -> None:
        """Add alpha, beta and the rest."""
        periods, per_year = self.scenario.market.periods, self.scenario.clock.periods_per_year
        market = self.context["index" if "index" in self.context else "benchmark"].to_numpy()
        cash = self.scenario.cash[:periods]
        for label, stats in self.stats.items():
            stats |= yardsticks(stats, self.runs[label].growth[:periods], market, cash, per_year)

    def add_no_lag(self) -> None:
        """Add each strategy's idealised wealth."""
        outcomes = self.sensitivity.outcomes(self.strategies, lag=0)
        self._add([{"no_lag_wealth": outcome["final_wealth"]} for outcome in outcomes])

    def add_costs(self, strategies: Sequence[ConfiguredStrategy]) -> None:
        """Add what trading takes from these strategies, and their result at the other lag."""
        sensitivity, trading = self.sensitivity, self.scenario.trading
        lag, bound = int(trading.lag == 0), [one for one in strategies if not one.strategy.passive]
        rivals = [c for c in strategies if c.label != self.benchmark.label and not c.is_index]
        searches = {"break_even_fee_bps": sensitivity.break_even}
        searches |= {} if trading.aum is None else {"capacity": sensitivity.capacity}
        jobs = {(c.label, key): partial(find, c) for key, find in searches.items() for c in rivals}
        *crossings, _ = self._together(
            "Finding where the edge ends",
            [*jobs.values(), partial(sensitivity.outcomes, self.strategies, lag=lag)],
        )
        found = dict(zip(jobs, crossings, strict=True))
        for one, other in zip(strategies, sensitivity.outcomes(strategies, lag=lag), strict=True):
            self.stats[one.label]["other_lag"] = other
            self.stats[one.label] |= {key: found.get((one.label, key)) for key in searches}
        if self.scenario.rules.has_limits:
            free = sensitivity.log_wealth(bound, sensitivity.own._replace(limited=False))
            for configured, log in zip(bound, free, strict=True):
                stats = self.stats[configured.label]
                cost = (log - stats["log_wealth"]) / self.scenario.clock.years
                stats["limits"] |= {"wealth_without": grown(log), "cost": cost}

    def add_study(self) -> None:
        """Add what only a report shows."""
        scenario, sensitivity = self.scenario, self.sensitivity
        if self.large:
            # Without a pair of learners in the run, only further runs tell whether sharing helped.
            untested = len(scenario.tasks.learning) > 1 and not sharing_pairs(self.strategies)
            shared = sharing(self.strategies, scenario) if untested else {}
        else:
            rungs = (rung for ladder in sensitivity.rungs().values() for rung in ladder)
            jobs = [partial(sensitivity.outcomes, self.strategies, **rung) for rung in rungs]
            runs, benchmark = list(self.runs.values()), sensitivity.runs[self.benchmark.label]
            shared, *_, splits = self._together(
                "Trying other fees, lags and sharing",
                [
                    partial(sharing, self.strategies, scenario),
                    *jobs,
                    partial(edge_splits, runs, benchmark, scenario),
                ],
            )
            self._add(sensitivity.ladders(self.strategies))
            self._add([concentration(raw, scenario) for raw in runs])
            self._add(splits)
        self._add([shared.get(label, {}) for label in self.stats])

    def _leader(self) -> list[ConfiguredStrategy]:
        rivals = [
            one
            for one in self.strategies
            if one.label != self.benchmark.label and is_contender(self.stats[one.label])
        ]
        return sorted(rivals, key=lambda one: -self.stats[one.label]["log_wealth"])[:1]

    def data(self, for_report: bool) -> BacktestData:
        """The results, with all that a report shows if `for_report`."""
        run_tables = self.run_tables
        if for_report:
            self.add_study()
            self.add_costs(self._leader() if self.large else self.strategies)
        self.add_no_lag()
        self.add_yardsticks()
        notices = notices_of([*self.strategies, self.benchmark], self.scenario, for_report)
        stats = {label: dict(entry) for label, entry in self.stats.items()}
        data = assemble(
            "backtest",
            self.scenario,
            self.strategies,
            self.benchmark,
            notices,
            BacktestData({"strategies": stats}, run_tables, self.context),
        )
        add_evidence(data, self.metrics)
        return BacktestData(jsonable(data.summary), data.run_tables, data.context)


def missed_share(scenario: Scenario) -> float:
    """The mean share of the listed assets that were not listed at the start."""
    if scenario.market.priced[0].all() and scenario.rules.spells is None:
        return 0.0
    listed = scenario.single_account.status[: scenario.market.periods, :-1] != ABSENT
    return float(((listed & ~listed[0]).sum(axis=1) / np.maximum(listed.sum(axis=1), 1)).mean())


def assemble(
    kind: str,
    scenario: Scenario,
    strategies: Sequence[ConfiguredStrategy],
    benchmark: ConfiguredStrategy,
    notices: Sequence[Notice],
    parts: BacktestData,
) -> BacktestData:
    """The data of a whole run, from `parts` whose summary has only the strategies' entries."""
    entries = parts.summary["strategies"]
    summary = run_header(scenario, kind, benchmark, [*notices, *limit_notices(entries)])
    data = BacktestData(summary | {"strategies": entries}, parts.run_tables, parts.context)
    add_factor_fits(data, scenario.market.series)
    shares = len(scenario.tasks.learning) > 1
    data.summary["sharing"] = sharing_gaps(data, strategies) if shares else []
    if signal_names(scenario.market):
        data.summary["signals"] = signal_entries(scenario)
    signals = signal_slots(signal_names(scenario.market), 1.0, scenario.clock, hold=False).slots
    for label, tables in data.run_tables.items():
        if signals and tables.slot_table is not None:
            means = slot_means(tables.slot_table)
            entries[label]["signal_slots"] = {slot.name: means[slot.name] for slot in signals}
    if "fair_benchmark" in data.context:
        data.summary["fair_benchmark"] = {
            "label": FAIR_BENCHMARK.label,
            "final_wealth": grown(np.log(data.context["fair_benchmark"]).sum()),
            "missed": missed_share(scenario),
        }
    return data
