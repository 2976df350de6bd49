"""A backtest, and the further runs that its table and its report ask for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, cast

import numpy as np
import pandas as pd

from mtportfolio.account.history import History, RecordLevel
from mtportfolio.checks.table_timing import if_decided
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.metrics import Metrics, metrics_of
from mtportfolio.engine.run import run_all
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy, by_reporter
from mtportfolio.errors import InputError
from mtportfolio.evidence.balance import balance_of
from mtportfolio.evidence.contributions import contributions, top_sources
from mtportfolio.evidence.edges import add_evidence, sharing_gaps, sharing_pairs
from mtportfolio.evidence.factors import add_factor_fits
from mtportfolio.evidence.mandate import edge_splits, notify_of_limits, notify_of_volume
from mtportfolio.evidence.signals import signal_entries
from mtportfolio.evidence.summary import entry_of, run_header, tables_of, task_wealth_in
from mtportfolio.evidence.trading import market_tables
from mtportfolio.evidence.yardsticks import yardsticks
from mtportfolio.market.market import INDEX, INFLATION, signal_names
from mtportfolio.notices import Notice, add_notices, collecting
from mtportfolio.options import plain
from mtportfolio.storage.data import (
    BacktestData,
    RunTables,
    jsonable,
)
from mtportfolio.storage.summaries import (
    MONEY_KEYS,
    PLAN_KEYS,
    Entry,
    Findings,
    MarketSummary,
    WeightLimits,
    add_findings,
)
from mtportfolio.storage.verdict import (
    basis_of,
    is_contender,
    is_hedged,
    judge,
    scores_of,
    stored,
    verdict_of,
)
from mtportfolio.strategies.adapters.tables import ignores_lag
from mtportfolio.studies.cautions import account_notices, is_large, notices_of
from mtportfolio.studies.sensitivity import Capacity, Ending, Sensitivity
from mtportfolio.studies.steps import stages_of, steps_between
from mtportfolio.util.parallel import run_together

_THREADS = 4  # Each further run that is under way may hold a copy of the market.


_Crossing = Literal[
    "break_even_fee_bps", "capacity", "break_even_fee_over_cash_bps", "capacity_over_cash"
]
_Search = Callable[[ConfiguredStrategy], Capacity | float | None]
_ENDED_BY: dict[_Crossing, Literal["capacity_ended_by", "capacity_over_cash_ended_by"]] = {
    "capacity": "capacity_ended_by",
    "capacity_over_cash": "capacity_over_cash_ended_by",
}


class Parts(NamedTuple):
    """What the runs of some strategies on one market gave. `BacktestData` says what each is."""

    entries: dict[str, Entry]
    run_tables: dict[str, RunTables]
    context: pd.DataFrame
    metrics: dict[str, Metrics]
    benchmark_figures: dict[str, Any]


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
        self.scenario = scenario
        self.strategies = list(strategies)
        self.benchmark = benchmark
        self.large = is_large(scenario)
        # Users' code stays in the caller's thread, to which a connection may be tied.
        everyone = (*strategies, benchmark, *scenario.view.added)
        self.threads = threads if all(one.strategy.origin == "shipped" for one in everyone) else 1

        self._before_steps: dict[str, dict[str, Array]] = {}
        runs = runs or self._first_runs()
        self.runs = {one.label: history for one, history in zip(strategies, runs, strict=True)}
        self.entries = {
            one.label: entry_of(one, self.runs[one.label], scenario) for one in strategies
        }

    def _first_runs(self) -> list[History]:
        """Each strategy's run. A learner's earlier stages go beside it, as they share its slots."""
        wanted = list(self.strategies)
        places: dict[str, dict[str, int]] = {}
        for configured in self.strategies:
            for step, stage in stages_of(configured, self.scenario).items():
                twins = (place for place, one in enumerate(wanted) if _runs_alike(one, stage))
                place = next(twins, len(wanted))
                if place == len(wanted):
                    wanted.append(stage)
                places.setdefault(configured.label, {})[step] = place
        runs = run_all(self.scenario, wanted, RecordLevel.WEIGHTS)
        for label, own in places.items():
            if all(runs[place].ruined_in() is None for place in own.values()):
                self._before_steps[label] = {step: runs[one].growth for step, one in own.items()}
        return runs[: len(self.strategies)]

    @cached_property
    def run_tables(self) -> dict[str, RunTables]:
        """Each strategy's labelled tables."""
        return {
            one.label: tables_of(one, self.runs[one.label], self.scenario, move=self.large)
            for one in self.strategies
        }

    @cached_property
    def contributions(self) -> dict[str, pd.DataFrame]:
        """What each asset earned and cost each strategy. The index holds none, and is left out."""
        found = {}
        for configured in self.strategies:
            if not configured.is_index:
                label = configured.label
                weights = self.run_tables[label].weights.to_numpy()
                found[label] = contributions(self.runs[label], weights, self.scenario)
        return found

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
        if INFLATION in market.series:
            growth["inflation"] = market.series[INFLATION]
        if self.benchmark.label not in self.runs:
            balance = balance_of(self.sensitivity.runs[self.benchmark.label], self.scenario)
            if balance is not None:
                growth["benchmark_balance"] = balance.balances[1:]
        return pd.DataFrame(growth, market.relatives.index)

    @cached_property
    def _benchmark_figures(self) -> dict[str, Any]:
        """What the verdict needs of the benchmark, which need not be among the strategies."""
        label = self.benchmark.label
        entry: Mapping[str, Any] = self.entries.get(label) or entry_of(
            self.benchmark, self.sensitivity.runs[label], self.scenario
        )
        keys = ("hindsight", "is_index", "final_wealth", "log_wealth", "ruined", *MONEY_KEYS)
        return {key: entry[key] for key in (*keys, "last_depleted", *PLAN_KEYS) if key in entry}

    @property
    def _is_benchmark_ruined(self) -> bool:
        history = self.sensitivity.runs[self.benchmark.label]
        return history.ruined_in(self.scenario.market.periods) is not None

    def parts(self) -> Parts:
        """All that has been found so far, with a copy of each entry."""
        run_tables = {
            label: replace(tables, contributions=self.contributions.get(label))
            for label, tables in self.run_tables.items()
        }
        entries = {label: entry.copy() for label, entry in self.entries.items()}
        for label, tables in run_tables.items():
            entries[label]["task_wealth"] = task_wealth_in(tables)
        return Parts(
            entries=entries,
            run_tables=run_tables,
            context=self.context,
            metrics={label: metrics_of(run, self.scenario) for label, run in self.runs.items()},
            benchmark_figures=self._benchmark_figures,
        )

    def _add(self, findings: Sequence[Findings]) -> None:
        for entry, more in zip(self.entries.values(), findings, strict=True):
            add_findings(entry, more)

    def _together(self, label: str, jobs: Sequence[Callable[[], Any]]) -> list[Any]:
        """Make further runs side by side. `sensitivity` remembers those that it makes."""
        return run_together(label, jobs, self.threads)

    def add_yardsticks(self) -> None:
        """Add alpha, beta and the rest."""
        periods = self.scenario.market.periods
        per_year = self.scenario.clock.periods_per_year
        market = self.context["index" if "index" in self.context else "benchmark"].to_numpy()
        if "index" not in self.context and self._is_benchmark_ruined:
            market = np.full(periods, np.nan)  # Its mean return would hide the ruin.
        cash = self.scenario.cash[:periods]
        for label, entry in self.entries.items():
            growth = self.runs[label].growth[:periods]
            add_findings(entry, yardsticks(entry, growth, market, cash, per_year))

    def add_no_lag(self) -> None:
        """Add each strategy's idealised wealth."""
        reruns = self.sensitivity.reruns(self.strategies, lag=0)
        self._add([Findings(no_lag_wealth=rerun["final_wealth"]) for rerun in reruns])

    def add_steps(self) -> None:
        """Add what sharing and what borrowing gave each learner that does both."""
        for label, before in self._before_steps.items():
            if self.entries[label].get("ruined") is not None:
                continue
            growth = [*before.values(), self.runs[label].growth]
            self.entries[label]["steps"] = steps_between(list(before), growth, self.scenario)

    def add_other_timing(self) -> None:
        """For each table that is held on its dates, add its result if it was decided on them."""
        scenario = self.scenario
        for configured in self.strategies:
            if ignores_lag(configured.strategy, scenario.trading):
                self.entries[configured.label]["other_timing"] = if_decided(configured, scenario)

    def _searches(self, configured: ConfiguredStrategy) -> dict[_Crossing, _Search]:
        """How to find where a strategy's edge ends. For a hedged book, that over cash too."""
        sensitivity = self.sensitivity
        has_size = self.scenario.trading.aum is not None
        searches: dict[_Crossing, _Search] = {"break_even_fee_bps": sensitivity.break_even}
        if has_size:
            searches["capacity"] = sensitivity.capacity
        entry = self.entries[configured.label]
        if is_hedged(entry) and entry["ruined"] is None:
            searches["break_even_fee_over_cash_bps"] = partial(
                sensitivity.break_even, over_cash=True
            )
            if has_size:
                searches["capacity_over_cash"] = partial(sensitivity.capacity, over_cash=True)
        return searches

    def add_costs(self, strategies: Sequence[ConfiguredStrategy]) -> None:
        """Add what trading takes from these strategies, and their result at the other lag."""
        sensitivity = self.sensitivity
        trading = self.scenario.trading
        other_lag = 1 if trading.lag == 0 else 0
        searches = {one.label: self._searches(one) for one in strategies}
        jobs = {
            (one.label, key): partial(search, one)
            for one in strategies
            for key, search in searches[one.label].items()
            if one.label != self.benchmark.label and not one.is_index
        }
        at_other_lag = partial(sensitivity.reruns, self.strategies, lag=other_lag)
        *crossings, _ = self._together(
            "Finding where the edge ends", [*jobs.values(), at_other_lag]
        )
        found = dict(zip(jobs, crossings, strict=True))

        reruns = sensitivity.reruns(strategies, lag=other_lag)
        for one, rerun in zip(strategies, reruns, strict=True):
            entry = self.entries[one.label]
            entry["other_lag"] = rerun
            for key in searches[one.label]:
                crossing = found.get((one.label, key))
                if isinstance(crossing, Capacity):
                    crossing, entry[_ENDED_BY[key]] = crossing
                entry[key] = crossing
        self._add_cost_of_limits([one for one in strategies if self._has_limits_to_lift(one)])

    def _has_limits_to_lift(self, configured: ConfiguredStrategy) -> bool:
        """Every run with shorts has a limit on leverage, so that counts only if it bound."""
        bound = self.entries[configured.label].get("limits", {}).get("bound", {})
        return any(count > 0 or key != "max_leverage" for key, count in bound.items())

    def _add_cost_of_limits(self, strategies: Sequence[ConfiguredStrategy]) -> None:
        terms = self.sensitivity.own._replace(limited=False)
        try:
            free = self.sensitivity.endings(strategies, terms)
        except InputError:
            return  # Without its limits an account would borrow, and no rate has been given.
        for configured, without in zip(strategies, free, strict=True):
            entry = self.entries[configured.label]
            own = Ending(entry["log_wealth"], is_ruined=entry.get("ruined") is not None)
            entry["limits"]["wealth_without"] = without.wealth
            entry["limits"]["cost"] = without.edge_over(own, self.scenario.clock.years)

    def add_study(self) -> None:
        """Add what only a report shows."""
        shared = self._study_large() if self.large else self._study()
        self._add([shared.get(label, Findings()) for label in self.entries])
        for label, entry in self.entries.items():
            entry["top_asset"] = None
            entry["top_group"] = None
            if label in self.contributions:
                add_findings(entry, top_sources(self.contributions[label], self.scenario))

    def _study_large(self) -> dict[str, Findings]:
        """Without a pair of learners in the run, only further runs tell whether sharing helped."""
        is_answered = self._before_steps or sharing_pairs(self.strategies)
        if is_answered or not self.scenario.view.can_share:
            return {}
        return self._own_runs()

    def _own_runs(self) -> dict[str, Findings]:
        """The figures of the further runs that strategies make for themselves."""
        found: dict[str, Findings] = {}
        for reporter, family in by_reporter(self.strategies).items():
            found |= reporter.further_runs(family, self.scenario)
        return found

    def _study(self) -> dict[str, Findings]:
        scenario = self.scenario
        sensitivity = self.sensitivity
        runs = list(self.runs.values())
        jobs: list[Callable[[], Any]] = [self._own_runs]
        for ladder in sensitivity.rungs().values():
            jobs += [partial(sensitivity.reruns, self.strategies, **rung) for rung in ladder]
        jobs.append(partial(edge_splits, runs, sensitivity.runs[self.benchmark.label], scenario))
        shared, *_, splits = self._together("Trying other fees, lags and sharing", jobs)
        self._add(sensitivity.ladders(self.strategies))
        self._add(splits)
        return shared

    def account_notices(self) -> list[Notice]:
        """What a reader should know about how the accounts fared."""
        with collecting() as notices:
            if self.scenario.trading.aum is not None:
                weights = {label: tables.weights for label, tables in self.run_tables.items()}
                notify_of_volume(self.runs, weights, self.scenario)
        return [*account_notices(self.runs, self.scenario), *notices]

    def _leader(self) -> list[ConfiguredStrategy]:
        rivals = [
            one
            for one in self.strategies
            if one.label != self.benchmark.label and is_contender(self.entries[one.label])
        ]
        scores = scores_of(self.entries, self.scenario.clock.years)
        basis = basis_of(plain(vars(self.scenario.trading)))
        order = judge(basis, scores, [one.label for one in rivals]).contenders
        return [one for one in rivals if one.label == order[0]]

    def data(self, for_report: bool) -> BacktestData:
        """The results, with all that a report shows if `for_report`."""
        if for_report:
            self.add_study()
            self.add_costs(self._leader() if self.large else self.strategies)
        self.add_no_lag()
        self.add_yardsticks()
        self.add_other_timing()
        self.add_steps()
        notices = notices_of([*self.strategies, self.benchmark], self.scenario, for_report)
        notices += self.account_notices()
        data = assemble(
            "backtest", self.scenario, self.strategies, self.benchmark, notices, self.parts()
        )
        return replace(data, summary=jsonable(data.summary))


def _runs_alike(one: ConfiguredStrategy, other: ConfiguredStrategy) -> bool:
    same_rule = one.strategy.rule is other.strategy.rule
    return same_rule and one.params == other.params and one.is_benchmark == other.is_benchmark


def assemble(
    kind: str,
    scenario: Scenario,
    strategies: Sequence[ConfiguredStrategy],
    benchmark: ConfiguredStrategy,
    earlier: Sequence[Notice],
    parts: Parts,
) -> BacktestData:
    """The data of a whole run, with the evidence that takes all its strategies together.

    `earlier` has the notices of the runs themselves. The summary is not yet in JSON's types.
    """
    summary = cast(MarketSummary, run_header(scenario, kind, earlier))
    summary["benchmark"] = benchmark.label
    summary["benchmark_hindsight"] = benchmark.hindsight
    summary["strategies"] = parts.entries
    if benchmark.label not in parts.entries:
        summary["benchmark_figures"] = parts.benchmark_figures
    summary["verdict"] = stored(verdict_of([summary]))
    rules = scenario.rules
    if rules.caps or rules.floors or rules.ceilings:
        summary["weight_limits"] = WeightLimits(
            asset_max=dict(rules.caps), group_min=dict(rules.floors), group_max=dict(rules.ceilings)
        )
    data = BacktestData(summary, parts.run_tables, parts.context, market_tables(scenario))
    with collecting() as notices:
        notify_of_limits(parts.entries)
        add_evidence(data, parts.metrics)
        add_factor_fits(data, scenario.market.series)
        summary["sharing"] = []
        if scenario.view.can_share:
            summary["sharing"] = sharing_gaps(data, strategies)
        if signal_names(scenario.market):
            summary["signals"] = signal_entries(scenario)
    add_notices(summary, notices)
    return data
