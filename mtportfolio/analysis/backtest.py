"""A backtest, and the further runs that its table and its report ask for."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from mtportfolio.analysis.lookahead import dated_early
from mtportfolio.analysis.sensitivity import Sensitivity
from mtportfolio.analysis.sharing import concentration, sharing
from mtportfolio.analysis.significance import deflated_sharpe, intervals
from mtportfolio.analysis.summary import run_header, stats_of, tables_of
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.metrics import Metrics, metrics_of
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy, RecordLevel, RunArrays, run_all
from mtportfolio.errors import InputError, listing
from mtportfolio.notices import Notice
from mtportfolio.prepare import task_notices
from mtportfolio.storage.data import BacktestData, RunTables, Summary, jsonable
from mtportfolio.strategies._user_weights import WeightsStrategy

MAX_REPORT_SIZE = 8_000_000  # Periods × assets


class Backtest:
    """Some strategies on one scenario. Whatever needs another run waits until it is asked for."""

    def __init__(
        self,
        scenario: Scenario,
        strategies: Sequence[ConfiguredStrategy],
        benchmark: ConfiguredStrategy,
        runs: Sequence[RunArrays] | None = None,
    ) -> None:
        if not strategies:
            raise InputError("No strategy was given. `mtportfolio list` shows them.")
        self.scenario, self.strategies, self.benchmark = scenario, list(strategies), benchmark
        self.large = is_large(scenario)
        found = zip(
            strategies, runs or run_all(scenario, strategies, RecordLevel.WEIGHTS), strict=True
        )
        self.runs = {configured.label: raw for configured, raw in found}
        self.stats = {c.label: stats_of(c, self.runs[c.label], scenario) for c in strategies}

    @cached_property
    def run_tables(self) -> dict[str, RunTables]:
        """Each strategy's labelled tables."""
        run_tables = {}
        for configured, raw in zip(self.strategies, self.runs.values(), strict=True):
            run_tables[configured.label] = tables_of(configured, raw, self.scenario)
            if self.large:
                self.stats[configured.label] |= concentration(raw, self.scenario)
                raw.weights = None  # The tables have them.
        return run_tables

    @cached_property
    def sensitivity(self) -> Sensitivity:
        """The runs at other fees and lags."""
        runs = dict(self.runs)
        if self.benchmark.label not in runs:
            runs[self.benchmark.label] = run_all(
                self.scenario, [self.benchmark], RecordLevel.RETURNS
            )[0]
        return Sensitivity(self.scenario, self.benchmark, runs)

    @property
    def context(self) -> pd.DataFrame:
        """The growth of the benchmark and of cash."""
        market, benchmark = self.scenario.market, self.sensitivity.runs[self.benchmark.label]
        growth = {"benchmark": benchmark.growth, "cash": self.scenario.cash}
        return pd.DataFrame(growth)[: market.periods].set_axis(market.relatives.index)

    @property
    def metrics(self) -> dict[str, Metrics]:
        """Each strategy's metrics, with the moments that the evidence needs."""
        return {label: metrics_of(raw, self.scenario) for label, raw in self.runs.items()}

    def _add(self, entries: Sequence[Summary]) -> None:
        for stats, more in zip(self.stats.values(), entries, strict=True):
            stats |= more

    def add_no_lag(self) -> None:
        """Add each strategy's idealised wealth."""
        outcomes = self.sensitivity.outcomes(self.strategies, self.sensitivity.fee, 0)
        self._add([{"no_lag_wealth": outcome["final_wealth"]} for outcome in outcomes])

    def add_costs(self) -> None:
        """Add the break-even fee, and the result at the other of lags 0 and 1."""
        sensitivity = self.sensitivity
        others = sensitivity.outcomes(self.strategies, sensitivity.fee, int(sensitivity.lag == 0))
        self._add(
            [
                {"other_lag": other, "break_even_fee_bps": sensitivity.break_even(configured)}
                if configured.label != self.benchmark.label
                else {"other_lag": other, "break_even_fee_bps": None}
                for configured, other in zip(self.strategies, others, strict=True)
            ]
        )

    def add_study(self) -> None:
        """Add what only a report shows."""
        if self.large:
            return
        self._add(self.sensitivity.ladders(self.strategies))
        self._add([concentration(raw, self.scenario) for raw in self.runs.values()])
        shared = sharing(self.strategies, self.scenario)
        self._add([shared.get(label, {}) for label in self.stats])

    def data(self, for_report: bool) -> BacktestData:
        """The results, with all that a report shows if `for_report`."""
        run_tables = self.run_tables
        self.add_no_lag()
        notices = notices_of([*self.strategies, self.benchmark], self.scenario, for_report)
        if for_report and not self.large:
            self.add_study()
            self.add_costs()
        summary = run_header(self.scenario, "backtest", self.benchmark, notices)
        summary["strategies"] = {label: dict(stats) for label, stats in self.stats.items()}
        data = BacktestData(summary, run_tables, self.context)
        if for_report:
            add_evidence(data, self.metrics)
        return BacktestData(jsonable(summary), data.run_tables, data.context)


def is_large(scenario: Scenario) -> bool:
    """Whether a report should leave out the sections that need many further runs."""
    return scenario.market.relatives.size > MAX_REPORT_SIZE


def notices_of(
    strategies: Sequence[ConfiguredStrategy], scenario: Scenario, for_report: bool = False
) -> list[Notice]:
    """What a reader should know about these strategies, and about their report if `for_report`."""
    strategies = list({configured.label: configured for configured in strategies}.values())
    notices = (
        task_notices(scenario)
        if any(configured.strategy.multitask for configured in strategies)
        else []
    )
    if hindsight := [configured.label for configured in strategies if configured.hindsight]:
        notices.append(
            Notice(
                "hindsight",
                "caution",
                f"Chosen with hindsight, so nobody could have held it: {listing(hindsight)}.",
            )
        )
    notices += [
        _table_notice(c, scenario) for c in strategies if isinstance(c.strategy, WeightsStrategy)
    ]
    holders = [c.label for c in (*strategies, *scenario.added) if c.strategy.sees_holdings]
    if holders and scenario.trading.lag:
        notices.append(
            Notice(
                "held-sees-more",
                "serious",
                f"`held` is current at any lag, so it shows {listing(holders)} returns that the "
                "lag hides. Trading on them would be look-ahead.",
            )
        )
    if for_report and is_large(scenario):
        notices.append(
            Notice(
                "large",
                "info",
                f"With over {MAX_REPORT_SIZE:,} periods × assets, the report leaves out the charts "
                "over fees, lags and values of b. `mtportfolio sweep` makes those runs.",
            )
        )
    return notices


def _table_notice(configured: ConfiguredStrategy, scenario: Scenario) -> Notice:
    weights = run_all(scenario, [configured], RecordLevel.WEIGHTS)[0].asset_weights()[
        : scenario.market.periods
    ]
    rule = (
        f"Each row of {configured.label} is held during the period that ends on its date, whatever "
        "the lag, so other lags do not test it."
    )
    if dated_early(weights, scenario.market.relatives.to_numpy()):
        return Notice(
            "table-look-ahead",
            "serious",
            f"{rule} It foresees that period's returns, so this is probably look-ahead.",
        )
    return Notice(
        "table-timing",
        "serious",
        f"{rule} If it was made with that period's prices, the result is look-ahead.",
    )


def excess_of(data: BacktestData) -> Array:
    """Each strategy's log growth over the benchmark's, in each period."""
    benchmark = data.context["benchmark"].to_numpy()
    return np.asarray(np.log(data.growth.to_numpy()) - np.log(benchmark)[:, None])


def add_evidence(data: BacktestData, metrics: dict[str, Metrics]) -> None:
    """Add each strategy's edge, its interval and its deflated Sharpe ratio to the summary."""
    summary, excess = data.summary, excess_of(data)
    entries, years = summary["strategies"], summary["years"]
    trials = [
        metrics[label].sharpe
        for label, cached_kernel in entries.items()
        if not cached_kernel["hindsight"]
    ]
    ends = intervals(excess, years)
    for (label, cached_kernel), total, (low, high) in zip(
        entries.items(), excess.sum(0), ends, strict=True
    ):
        cached_kernel |= {
            "edge": total / years,
            "edge_low": None,
            "edge_high": None,
            "deflated_sharpe": None,
        }
        if cached_kernel["hindsight"]:
            continue
        cached_kernel["deflated_sharpe"] = deflated_sharpe(
            metrics[label], trials, summary["periods"], summary["periods_per_year"]
        )
        if label != summary["benchmark"]:
            cached_kernel |= {"edge_low": low, "edge_high": high}
