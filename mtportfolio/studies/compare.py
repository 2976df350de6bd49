"""A leaderboard of strategies on one or more markets, with the evidence for each difference."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import PurePath
from typing import NamedTuple

from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy
from mtportfolio.errors import InputError, listing
from mtportfolio.evidence.edges import excess_of
from mtportfolio.evidence.significance import MIN_PERIODS, spa_p_value
from mtportfolio.market.market import Market
from mtportfolio.notices import Notice, collecting, notify, pass_on
from mtportfolio.options import FROM_PYTHON, WorkerOptions
from mtportfolio.prepare.lineup import with_benchmark
from mtportfolio.storage.data import BacktestData, ComparisonData, jsonable
from mtportfolio.storage.verdict import has_edge, is_contender, verdict_of
from mtportfolio.strategies.registry import choose_all, shipped
from mtportfolio.studies.backtest import Backtest, Parts, assemble
from mtportfolio.studies.cautions import notices_of
from mtportfolio.studies.leaderboard import overall
from mtportfolio.studies.rows import with_yardsticks
from mtportfolio.util.parallel import run_jobs
from mtportfolio.util.progress import progress

_Job = tuple[int, int]  # The places of a market and of a strategy


class _Contest(NamedTuple):
    """What every worker is sent."""

    scenarios: list[Scenario]
    strategies: list[ConfiguredStrategy]
    benchmark: ConfiguredStrategy
    for_report: bool


class _Finished(NamedTuple):
    """What a worker sends back for one strategy on one market."""

    parts: Parts
    notices: list[Notice]


def _run(contest: _Contest, job: _Job) -> _Finished:
    market, strategy = job
    configured = contest.strategies[strategy]
    backtest = Backtest(contest.scenarios[market], [configured], contest.benchmark, threads=1)
    backtest.add_no_lag()
    backtest.add_yardsticks()
    backtest.add_other_timing()
    backtest.add_steps()
    backtest.add_costs([configured])
    if contest.for_report:
        backtest.add_study()
    return _Finished(backtest.parts(), backtest.account_notices())


def named_apart(markets: Sequence[Market]) -> list[Market]:
    """The markets, of which files that share a name get their folder's, and tables a number."""
    names = [market.name for market in markets]
    renamed = []
    for number, market in enumerate(markets, 1):
        name = market.name
        if names.count(name) > 1:
            source = str(market.origin.get("sources", [FROM_PYTHON])[0])
            if source == FROM_PYTHON:
                name = f"{name}-{number}"
            elif PurePath(source).parent.name:
                name = f"{PurePath(source).parent.name}/{name}"
        renamed.append(replace(market, name=name))
    return renamed


def _suitable(scenarios: Sequence[Scenario]) -> list[ConfiguredStrategy]:
    """The strategies that ship and can run on every one of these markets as they are."""
    largest = max(len(scenario.market.assets) for scenario in scenarios)
    ready = []
    slow = []
    for name, strategy in shipped().items():
        if strategy.most_assets < largest:
            slow.append(name)
        elif strategy.applies is None or all(strategy.applies(one.view) for one in scenarios):
            ready.append(name)
    if slow:
        text = f"Left out, as too slow for {largest:,} assets: {listing(slow)}."
        notify("left-out", "caution", text)
    return choose_all(ready)


def compare(
    scenarios: Sequence[Scenario],
    strategies: Sequence[ConfiguredStrategy] | None,
    benchmark: ConfiguredStrategy,
    for_report: bool,
    workers: WorkerOptions,
    windows: float | None = None,
) -> ComparisonData:
    """Run every strategy on every market. By default that is all that suit the markets' size."""
    names = [scenario.market.name for scenario in scenarios]
    if len(set(names)) < len(names):
        raise InputError(f"Each market needs a name of its own, but they are: {listing(names)}.")
    notices: list[Notice] = []
    if strategies is None:
        with collecting() as notices:
            strategies = with_benchmark(_suitable(scenarios), benchmark)
    strategies = with_yardsticks(strategies, scenarios[0])
    contest = _Contest(
        scenarios=[scenario.without_caches() for scenario in scenarios],
        strategies=list(strategies),
        benchmark=benchmark,
        for_report=for_report,
    )
    jobs = list(product(range(len(scenarios)), range(len(strategies))))
    finished = {}
    with progress("Comparing", len(jobs)) as advance:

        def done(job: _Job, result: _Finished) -> None:
            finished[job] = result
            advance(1)

        run_jobs(_run, contest, jobs, workers, done)
    backtests = {}
    for market, scenario in enumerate(scenarios):
        own = [finished[market, strategy] for strategy in range(len(strategies))]
        backtests[scenario.market.name] = _backtest(scenario, contest, own, notices)
    markets = {name: data.summary for name, data in backtests.items()}
    return ComparisonData(overall(markets, windows), backtests)


def _backtest(
    scenario: Scenario, contest: _Contest, finished: list[_Finished], earlier: list[Notice]
) -> BacktestData:
    """All the strategies on one market, ranked and tested."""
    parts = finished[0].parts._replace(entries={}, run_tables={}, metrics={})
    with collecting() as notices:
        pass_on(earlier)
        pass_on(notices_of([*contest.strategies, contest.benchmark], scenario, contest.for_report))
        for one in finished:
            parts.entries.update(one.parts.entries)
            parts.run_tables.update(one.parts.run_tables)
            parts.metrics.update(one.parts.metrics)
            pass_on(one.notices)
        if scenario.market.periods < MIN_PERIODS:
            text = f"With under {MIN_PERIODS} periods there are no intervals and no test."
            notify("few-periods", "caution", text)
    data = assemble("compare", scenario, contest.strategies, contest.benchmark, notices, parts)
    entries = data.summary["strategies"]
    for label, rank in verdict_of([data.summary]).ranks(among=entries).items():
        entries[label]["rank"] = rank
    is_ranked = [is_contender(entry) and has_edge(entry) for entry in entries.values()]
    data.summary["spa_p_value"] = spa_p_value(excess_of(data)[:, is_ranked])
    return replace(data, summary=jsonable(data.summary))
