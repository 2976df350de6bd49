"""A leaderboard of strategies on one or more markets, with the evidence for each difference."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, median
from typing import NamedTuple

import pandas as pd

from mtportfolio.engine.metrics import Metrics
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy
from mtportfolio.errors import InputError, listing
from mtportfolio.evidence.edges import add_evidence, excess_of
from mtportfolio.evidence.significance import MIN_PERIODS, spa_p_value
from mtportfolio.evidence.yardsticks import YARDSTICKS
from mtportfolio.notices import Notice, collecting, notice_keys, notices_in, notify
from mtportfolio.options import WorkerOptions
from mtportfolio.prepare.lineup import with_benchmark
from mtportfolio.storage.data import (
    FORMAT,
    BacktestData,
    ComparisonData,
    RunTables,
    Summary,
    is_contender,
    jsonable,
)
from mtportfolio.storage.ranking import outcome, ranks
from mtportfolio.strategies.adapters.index import with_index
from mtportfolio.strategies.registry import choose_all, shipped
from mtportfolio.studies.backtest import Backtest, assemble
from mtportfolio.studies.cautions import notices_of
from mtportfolio.util.parallel import run_jobs
from mtportfolio.util.progress import progress
from mtportfolio.version import VERSION

_ROW = (
    *("rank", "hindsight", "final_wealth", "cagr", "volatility", "sharpe", "max_drawdown"),
    *("turnover", "edge", "edge_low", "edge_high", "deflated_sharpe", "break_even_fee_bps"),
    *("deflated_sharpe_vs_benchmark", *YARDSTICKS),
)


class _Field(NamedTuple):
    scenarios: list[Scenario]
    strategies: list[ConfiguredStrategy]
    benchmark: ConfiguredStrategy
    for_report: bool


class _Entry(NamedTuple):
    tables: RunTables
    stats: Summary
    metrics: Metrics
    context: pd.DataFrame
    notices: list[Notice]


def _enter(field: _Field, job: tuple[int, int]) -> _Entry:
    configured = field.strategies[job[1]]
    run = Backtest(field.scenarios[job[0]], [configured], field.benchmark, threads=1)
    run.add_no_lag()
    run.add_yardsticks()
    run.add_other_timing()
    run.add_costs([configured])
    if field.for_report:
        run.add_study()
    label = configured.label
    return _Entry(
        run.run_tables[label],
        run.stats[label],
        run.metrics[label],
        run.context,
        run.account_notices(),
    )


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
    if not strategies:
        raise InputError("No strategy was given. `mtportfolio list` shows them.")
    strategies = with_index(strategies, scenarios[0])
    field = _Field(
        [scenario.without_caches() for scenario in scenarios],
        list(strategies),
        benchmark,
        for_report,
    )
    jobs = [(m, k) for m in range(len(scenarios)) for k in range(len(strategies))]
    entries = {}
    with progress("Comparing", len(jobs)) as advance:

        def done(job: tuple[int, int], entry: _Entry) -> None:
            entries[job] = entry
            advance(1)

        run_jobs(_enter, field, jobs, workers, done)
    backtests = {
        name: _backtest(scenario, field, [entries[m, k] for k in range(len(strategies))], notices)
        for m, (name, scenario) in enumerate(zip(names, scenarios, strict=True))
    }
    return ComparisonData(_overall(backtests) | {"windows": windows}, backtests)


def _rank(entries: Summary, key: str) -> None:
    """Number the strategies from the highest `key` down. Hindsight and the index are not ranked."""
    found = ranks({label: entry[key] for label, entry in entries.items() if is_contender(entry)})
    for label, entry in entries.items():
        entry["rank"] = found.get(label)


def _backtest(
    scenario: Scenario, field: _Field, entries: list[_Entry], notices: list[Notice]
) -> BacktestData:
    notices = notices + notices_of([*field.strategies, field.benchmark], scenario, field.for_report)
    notices += [notice for entry in entries for notice in entry.notices]
    if scenario.market.periods < MIN_PERIODS:
        notices.append(
            Notice(
                "few-periods",
                "caution",
                f"With under {MIN_PERIODS} periods there are no intervals and no test.",
            )
        )
    labelled = dict(
        zip((configured.label for configured in field.strategies), entries, strict=True)
    )
    parts = BacktestData(
        {"strategies": {label: entry.stats for label, entry in labelled.items()}},
        {label: entry.tables for label, entry in labelled.items()},
        entries[0].context,
    )
    data = assemble("compare", scenario, field.strategies, field.benchmark, notices, parts)
    summary = data.summary
    add_evidence(data, {label: entry.metrics for label, entry in labelled.items()})
    _rank(summary["strategies"], "edge")
    ranked = list(map(is_contender, summary["strategies"].values()))
    summary["spa_p_value"] = spa_p_value(excess_of(data)[:, ranked])
    return replace(data, summary=jsonable(summary))


def _overall(backtests: dict[str, BacktestData]) -> Summary:
    markets = {name: data.summary for name, data in backtests.items()}
    first = next(iter(markets.values()))
    overall = {}
    for label, entry in first["strategies"].items():
        edges = [market["strategies"][label]["edge"] for market in markets.values()]
        # What belongs to one market does not apply to several.
        own = entry if len(markets) == 1 else dict.fromkeys(entry)
        kept = {
            key: entry[key]
            for key in (
                "hindsight",
                "is_index",
                "lagged",
                "multitask",
                "strategy",
                "about",
                "parameters",
            )
        }
        overall[label] = (
            own
            | kept
            | {
                "mean_edge": fmean(edges),
                "median_edge": median(edges),
                "worst_edge": min(edges),
                "won": sum(outcome(edge) > 0 for edge in edges),
                "median_turnover": median(
                    market["strategies"][label]["turnover"] for market in markets.values()
                ),
            }
        )
    _rank(overall, "mean_edge")
    summary = dict(first)
    if len(markets) > 1:
        tests = [p for market in markets.values() if (p := market["spa_p_value"]) is not None]
        summary = dict.fromkeys(first) | {
            "format": FORMAT,
            "kind": "compare",
            "version": VERSION,
            "options": first["options"],
            "benchmark_hindsight": first["benchmark_hindsight"],
            "benchmark": first["benchmark"],
            **notice_keys(_merged_notices(markets)),
            "spa_p_value": min(1.0, len(tests) * min(tests)) if tests else None,  # Bonferroni
        }
    rows = [
        {"market": name, "strategy": label}
        | {key: entry[key] for key in _ROW}
        | {key: entry[key] for key in ("impact_paid", "capacity") if key in entry}
        | {"other_lag": entry["other_lag"]["lag"], "other_lag_edge": entry["other_lag"]["edge"]}
        for name, market in markets.items()
        for label, entry in sorted(
            market["strategies"].items(),
            key=lambda item: (item[1]["rank"] or math.inf, -item[1]["edge"]),
        )
    ]
    return summary | {"strategies": overall, "leaderboard": rows, "markets": markets}


def _merged_notices(markets: dict[str, Summary]) -> list[Notice]:
    places: dict[Notice, list[str]] = {}
    for name, market in markets.items():
        for notice in notices_in(market):
            places.setdefault(notice, []).append(name)
    return [
        notice if len(names) == len(markets) else notice.reworded(f"{listing(names)}: {notice}")
        for notice, names in places.items()
    ]
