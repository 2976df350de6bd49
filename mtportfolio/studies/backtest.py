"""A backtest, and the further runs that its table and its report ask for."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import pandas as pd

from mtportfolio.account.history import History, RecordLevel
from mtportfolio.account.limits import has_limits
from mtportfolio.checks.table_timing import if_decided
from mtportfolio.engine.metrics import Metrics, grown, metrics_of
from mtportfolio.engine.run import run_all
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy
from mtportfolio.errors import InputError
from mtportfolio.evidence.contributions import contributions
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
from mtportfolio.strategies.adapters.tables import ignores_lag
from mtportfolio.strategies.multitask.styles import signal_slots
from mtportfolio.studies.cautions import account_notices, is_large, notices_of
from mtportfolio.studies.sensitivity import Sensitivity
from mtportfolio.studies.sharing import concentration, sharing
from mtportfolio.util.parallel import run_together

_THREADS = 4  # Each further run that is under way may hold a copy of the market.


class Backtest:
    """Some strategies on one scenario. Whatever needs another run waits until it is asked for."""

    def __init__(
        self,
        scenario: Scenario,
        strategies: Sequence[ConfiguredStrategy],
        benchmark: ConfiguredStrategy,
        runs: Sequence[History] | None = None,
        threads: int = _THREADS,
    ) -> None:
        if not strategies:
            raise InputError("No strategy was given. `mtportfolio list` shows them.")
        self.scenario = scenario
        self.strategies = list(strategies)
        self.benchmark = benchmark
        self.large = is_large(scenario)
        # Users' code stays in the caller's thread, to which a connection may be tied.
        everyone = (*strategies, benchmark, *scenario.view.added)
        self.threads = threads if all(one.strategy.origin == "shipped" for one in everyone) else 1

        runs = runs or run_all(scenario, strategies, RecordLevel.WEIGHTS)
        self.runs = {one.label: history for one, history in zip(strategies, runs, strict=True)}
        self.stats = {
            one.label: stats_of(one, self.runs[one.label], scenario) for one in strategies
        }

    @cached_property
    def run_tables(self) -> dict[str, RunTables]:
        """Each strategy's labelled tables."""
        run_tables = {}
        for configured in self.strategies:
            label = configured.label
            if self.large:
                self.stats[label] |= concentration(self.runs[label], self.scenario)
            run_tables[label] = tables_of(configured, self.runs[label], self.scenario, self.large)
        return run_tables

    def contributions(self, label: str) -> pd.DataFrame:
        """What each asset earned and cost a strategy, which must not be the index."""
        weights = self.run_tables[label].weights.to_numpy()
        return contributions(self.runs[label], weights, self.scenario)

    @cached_property
    def sensitivity(self) -> Sensitivity:
        """The runs on other terms."""
        runs = dict(self.runs)
        if self.benchmark.label not in runs:
            level = RecordLevel.RETURNS if self.large else RecordLevel.WEIGHTS
            runs[self.benchmark.label] = run_all(self.scenario, [self.benchmark], level)[0]
        return Sensitivity(self.scenario, self.benchmark, runs)

    @cached_property
    def context(self) -> pd.DataFrame:
        """The growth of the benchmark and of cash, and of the index if there is one."""
        market = self.scenario.market
        growth = {
            "benchmark": self.sensitivity.runs[self.benchmark.label].growth[: market.periods],
            "cash": self.scenario.cash[: market.periods],
        }
        if INDEX in market.series:
            growth["index"] = market.series[INDEX]
        return pd.DataFrame(growth, market.relatives.index)

    @property
    def metrics(self) -> dict[str, Metrics]:
        """Each strategy's metrics, with the moments that the evidence needs."""
        return {label: metrics_of(history, self.scenario) for label, history in self.runs.items()}

    def _add(self, entries: Sequence[Summary]) -> None:
        for stats, more in zip(self.stats.values(), entries, strict=True):
            stats |= more

    def _together(self, label: str, jobs: Sequence[Callable[[], Any]]) -> list[Any]:
        """Make further runs side by side. `sensitivity` remembers those that it makes."""
        return run_together(label, jobs, self.threads)

    def add_yardsticks(self) -> None:
        """Add alpha, beta and the rest."""
        periods = self.scenario.market.periods
        per_year = self.scenario.clock.periods_per_year
        market = self.context["index" if "index" in self.context else "benchmark"].to_numpy()
        cash = self.scenario.cash[:periods]
        for label, stats in self.stats.items():
            stats |= yardsticks(stats, self.runs[label].growth[:periods], market, cash, per_year)

    def add_no_lag(self) -> None:
        """Add each strategy's idealised wealth."""
        outcomes = self.sensitivity.outcomes(self.strategies, lag=0)
        self._add([{"no_lag_wealth": outcome["final_wealth"]} for outcome in outcomes])

    def add_other_timing(self) -> None:
        """For each table that is held on its dates, add its result if it was decided on them."""
        scenario = self.scenario
        for configured in self.strategies:
            if ignores_lag(configured.strategy, scenario.trading):
                self.stats[configured.label]["other_timing"] = if_decided(configured, scenario)

    def add_costs(self, strategies: Sequence[ConfiguredStrategy]) -> None:
        """Add what trading takes from these strategies, and their result at the other lag."""
        sensitivity = self.sensitivity
        trading = self.scenario.trading
        other_lag = 1 if trading.lag == 0 else 0
        searches = {"break_even_fee_bps": sensitivity.break_even}
        if trading.aum is not None:
            searches["capacity"] = sensitivity.capacity
        jobs = {
            (one.label, key): partial(search, one)
            for key, search in searches.items()
            for one in strategies
            if one.label != self.benchmark.label and not one.is_index
        }
        at_other_lag = partial(sensitivity.outcomes, self.strategies, lag=other_lag)
        *crossings, _ = self._together(
            "Finding where the edge ends", [*jobs.values(), at_other_lag]
        )
        found = dict(zip(jobs, crossings, strict=True))

        outcomes = sensitivity.outcomes(strategies, lag=other_lag)
        for one, outcome in zip(strategies, outcomes, strict=True):
            self.stats[one.label]["other_lag"] = outcome
            self.stats[one.label] |= {key: found.get((one.label, key)) for key in searches}
        if has_limits(trading):
            self._add_cost_of_limits([one for one in strategies if not one.strategy.passive])

    def _add_cost_of_limits(self, strategies: Sequence[ConfiguredStrategy]) -> None:
        free = self.sensitivity.log_wealth(strategies, self.sensitivity.own._replace(limited=False))
        for configured, log_wealth in zip(strategies, free, strict=True):
            stats = self.stats[configured.label]
            cost = (log_wealth - stats["log_wealth"]) / self.scenario.clock.years
            stats["limits"] |= {"wealth_without": grown(log_wealth), "cost": cost}

    def add_study(self) -> None:
        """Add what only a report shows."""
        shared = self._study_large() if self.large else self._study()
        self._add([shared.get(label, {}) for label in self.stats])

    def _study_large(self) -> dict[str, Summary]:
        """Without a pair of learners in the run, only further runs tell whether sharing helped."""
        if len(self.scenario.tasks.learning) <= 1 or sharing_pairs(self.strategies):
            return {}
        return sharing(self.strategies, self.scenario)

    def _study(self) -> dict[str, Summary]:
        scenario = self.scenario
        sensitivity = self.sensitivity
        runs = list(self.runs.values())
        jobs: list[Callable[[], Any]] = [partial(sharing, self.strategies, scenario)]
        for ladder in sensitivity.rungs().values():
            jobs += [partial(sensitivity.outcomes, self.strategies, **rung) for rung in ladder]
        jobs.append(partial(edge_splits, runs, sensitivity.runs[self.benchmark.label], scenario))
        shared, *_, splits = self._together("Trying other fees, lags and sharing", jobs)
        self._add(sensitivity.ladders(self.strategies))
        self._add([concentration(history, scenario) for history in runs])
        self._add(splits)
        return shared

    def account_notices(self) -> list[Notice]:
        """What a reader should know about how the accounts fared."""
        return account_notices(self.runs, self.scenario)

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
        self.add_other_timing()
        notices = notices_of([*self.strategies, self.benchmark], self.scenario, for_report)
        notices += self.account_notices()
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
    data.summary["sharing"] = []
    if len(scenario.tasks.learning) > 1:
        data.summary["sharing"] = sharing_gaps(data, strategies)
    if signal_names(scenario.market):
        data.summary["signals"] = signal_entries(scenario)
    signals = signal_slots(signal_names(scenario.market), 1.0, scenario.clock, hold=False).slots
    for label, tables in data.run_tables.items():
        if signals and tables.slot_table is not None:
            means = slot_means(tables.slot_table)
            entries[label]["signal_slots"] = {slot.name: means[slot.name] for slot in signals}
    return data
