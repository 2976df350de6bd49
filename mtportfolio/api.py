"""The functions that users call. The commands are thin layers over them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

import pandas as pd

from mtportfolio.analysis import check as checking
from mtportfolio.analysis import compare as comparing
from mtportfolio.analysis import orders as ordering
from mtportfolio.analysis import sweep as sweeping
from mtportfolio.analysis.backtest import Backtest
from mtportfolio.analysis.orders import Orders
from mtportfolio.analysis.sweep_grid import Axes, grid_of
from mtportfolio.data_sources.files.side_tables import read_holdings
from mtportfolio.data_sources.load import Source, load_market
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy
from mtportfolio.errors import InputError, unknown
from mtportfolio.market.market import Market
from mtportfolio.options import (
    DEFAULT_BENCHMARK,
    DEFAULT_FOLDS,
    DEFAULT_SOURCE,
    DEFAULT_STRATEGIES,
    FROM_PYTHON,
    YAHOO,
    ReadingOptions,
    TradingOptions,
    WorkerOptions,
    iso_date,
    plain,
)
from mtportfolio.prepare import prepare
from mtportfolio.results import Comparison, Result, Sweep
from mtportfolio.storage import store
from mtportfolio.storage.config import RunConfig
from mtportfolio.storage.data import BacktestData, ComparisonData
from mtportfolio.strategies._registry import Spec, Specs, choose_all


class ReadingKeywords(TypedDict, total=False):
    """The keywords of `load`, which are the command line's options of the same names."""

    values: str | None
    start: Any
    end: Any
    date_order: str | None
    decimal: str | None
    price_column: str | None
    sheet: str | None
    offline: bool
    refresh: bool


class TradingKeywords(TypedDict, total=False):
    """The keywords that every kind of run takes, which are the command line's options too."""

    tasks: str | os.PathLike[str] | Mapping[str, Sequence[str]] | pd.Series | None
    slots: str
    add_slot: Spec | Sequence[Spec]
    graph: str | os.PathLike[str] | Iterable[tuple[str, str, float]] | pd.DataFrame | None
    fee_bps: float
    lag: int
    rebalance: str | int
    cash: bool
    cash_rate: float
    delist_after: int
    delist_haircut: float
    periods_per_year: float | None


def _checked(kind: Any, given: Mapping[str, object]) -> Any:
    names = [field.name for field in fields(kind)]
    for name in given.keys() - names:
        if kind is TradingOptions and name in ReadingKeywords.__annotations__:
            raise InputError(f"{name} says how to read the data. Give it to mtportfolio.load.")
        raise unknown("option", name, names)
    return kind(**given)


def load(*sources: Source, **options: Unpack[ReadingKeywords]) -> Market:
    """Read bundled sets, files, folders, `yahoo:` tickers or DataFrames, joined as one market."""
    return read(sources or [DEFAULT_SOURCE], _checked(ReadingOptions, options), sectors=True)


def read(sources: Sequence[Source], reading: ReadingOptions, sectors: bool) -> Market:
    """`load`, for callers that know whether sectors are worth looking up."""
    market = load_market(sources, reading, sectors)
    origin = {"sources": plain(sources), **vars(reading), "refresh": False}
    if market.dates is not None and any(YAHOO.match(str(s)) for s in origin["sources"]):
        origin["end"] = f"{market.dates[-1]:%Y-%m-%d}"  # So that a repeat sees the same days.
    return replace(market, _origin=origin)


def _scenario(
    source: Market | Source, options: TradingKeywords, date: str | None = None
) -> Scenario:
    trading = _checked(TradingOptions, options)
    if not isinstance(source, Market):
        source = read([source], ReadingOptions(), sectors=trading.wants_sectors)
    return prepare(source, trading, date)


def _configure(specs: Specs, scenario: Scenario) -> list[ConfiguredStrategy]:
    """A file of weights is read with the same date order and decimal mark as the prices."""
    origin = scenario.market._origin
    return choose_all(
        specs, ReadingOptions(date_order=origin.get("date_order"), decimal=origin.get("decimal"))
    )


def _config(
    scenario: Scenario,
    strategies: Sequence[ConfiguredStrategy] | None,
    benchmark: ConfiguredStrategy,
) -> RunConfig:
    origin = dict(scenario.market._origin) or {"sources": [FROM_PYTHON]}
    return {
        "sources": origin.pop("sources"),
        "strategy": strategies and [configured.text or FROM_PYTHON for configured in strategies],
        **origin,
        **plain(vars(scenario.trading)),
        "benchmark": benchmark.text or FROM_PYTHON,
    }


def _benchmark(
    spec: Spec, strategies: Sequence[ConfiguredStrategy], scenario: Scenario
) -> ConfiguredStrategy:
    benchmark = _configure([spec], scenario)[0]
    if benchmark.text is None and benchmark.label in (
        configured.label for configured in strategies
    ):
        # Two functions or tables can have one name and yet differ.
        benchmark = replace(benchmark, label=f"{benchmark.label} (benchmark)")
    for configured in strategies:
        if configured.label == benchmark.label and (configured.text or "") != benchmark.text:
            raise InputError(f"The label {configured.label!r} is the benchmark's. Give another.")
    return benchmark


def backtest(
    source: Market | Source = DEFAULT_SOURCE,
    strategies: Specs = DEFAULT_STRATEGIES,
    *,
    benchmark: Spec = DEFAULT_BENCHMARK,
    **options: Unpack[TradingKeywords],
) -> Result:
    """Run strategies on one market.

    Args:
        source: A `Market`, or anything that `load` reads, such as a DataFrame of prices.
        strategies: Texts such as "mt-eg:b=3", functions, or DataFrames of weights: one, a list, or
            a dict from labels to them.
        benchmark: The strategy that edges are measured against.
        options: The command line's options, such as `tasks`, `fee_bps` and `lag`.
    """
    scenario = _scenario(source, options)
    chosen = _configure(strategies, scenario)
    against = _benchmark(benchmark, chosen, scenario)
    return Result(Backtest(scenario, chosen, against), _config(scenario, chosen, against))


def compare(
    sources: Market | Source | Sequence[Market | Source] = DEFAULT_SOURCE,
    strategies: Specs | None = None,
    *,
    benchmark: Spec = DEFAULT_BENCHMARK,
    study: bool = True,
    threads: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[TradingKeywords],
) -> Comparison:
    """Rank strategies, by default all that ship, on each of some markets.

    `study=False` skips the further runs that only the report shows. `scheduler` is the address of
    a Dask cluster.
    """
    workers = WorkerOptions(threads, scheduler)
    scenarios = [
        _scenario(one, options)
        for one in (sources if isinstance(sources, list | tuple) else [sources])
    ]
    if not scenarios:
        raise InputError("No source was given. Name a data set, a file or yahoo:AAPL,MSFT.")
    if [scenario.market.name for scenario in scenarios].count(
        "data"
    ) > 1:  # DataFrames have no names.
        scenarios = [
            replace(scenario, market=replace(scenario.market, name=f"data-{k}"))
            if scenario.market.name == "data"
            else scenario
            for k, scenario in enumerate(scenarios, 1)
        ]
    chosen = None if strategies is None else _configure(strategies, scenarios[0])
    against = _benchmark(benchmark, chosen or [], scenarios[0])
    configs = [_config(scenario, chosen, against) for scenario in scenarios]
    # A config has one source for each market, and one way to read them all.
    config = configs[0] | {"tasks": plain(options.get("tasks"))}
    config["end"] = max((one.get("end") for one in configs), key=lambda end: end or "9999")
    alike = all(
        len(one["sources"]) == 1
        and all(
            one.get(key) == config.get(key)
            for key in ReadingKeywords.__annotations__
            if key != "end"
        )
        for one in configs
    )
    config["sources"] = [one["sources"][0] for one in configs] if alike else [FROM_PYTHON]
    return Comparison(comparing.compare(scenarios, chosen, against, study, workers), config)


def sweep(
    source: Market | Source = DEFAULT_SOURCE,
    strategy: Spec = "mt-eg",
    grid: Axes | None = None,
    *,
    folds: int = DEFAULT_FOLDS,
    benchmark: Spec = DEFAULT_BENCHMARK,
    threads: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[TradingKeywords],
) -> Sweep:
    """Run a grid, and select among its cells walking forward.

    `grid` maps the strategy's parameters, `fee_bps` or `lag` to a list of values, or to a text as
    `--grid` takes it.
    """
    workers, scenario = WorkerOptions(threads, scheduler), _scenario(source, options)
    configured, against = _configure([strategy], scenario)[0], _benchmark(benchmark, [], scenario)
    cells = grid_of(configured, grid or {})
    config = _config(scenario, [configured], against)
    config |= {"grid": [f"{key}={text}" for key, text in cells.texts.items()], "folds": folds}
    return Sweep(sweeping.sweep(scenario, configured, cells, against, folds, workers), config)


def orders(
    source: Market | Source,
    strategy: Spec = "mt-eg",
    *,
    holdings: str | os.PathLike[str] | Mapping[str, float] | pd.Series | None = None,
    date: Any = None,
    **options: Unpack[TradingKeywords],
) -> Orders:
    """The weights to trade into next, from all the data, and the trades from some holdings.

    Args:
        holdings: Shares by asset, with the amount of money under "cash", or a file of them.
        date: The day on which the weights will be held, where the calendar matters.
    """
    scenario = _scenario(source, options, iso_date("--date", date))
    if isinstance(holdings, str | os.PathLike):
        reading = ReadingOptions(decimal=scenario.market._origin.get("decimal"))
        holdings = read_holdings(holdings, reading, scenario.market.assets)
    shares = None if holdings is None else pd.Series(holdings, dtype=float)
    return ordering.orders(scenario, _configure([strategy], scenario)[0], shares)


def check(
    strategy: Spec, source: Market | Source = DEFAULT_SOURCE, **options: Unpack[TradingKeywords]
) -> pd.DataFrame:
    """Test a strategy for look-ahead, valid weights, repeatability and gaps.

    Each test is a row, whose `result` is "passed", "failed" or "skipped". The lag is 0 unless it is
    given, since a lag could hide a look at the present.
    """
    options.setdefault("lag", 0)
    scenario = _scenario(source, options)
    return checking.check(scenario, lambda: _configure([strategy], scenario)[0])


def open_run(folder: str | os.PathLike[str]) -> Result | Comparison | Sweep:
    """Open a run folder that this or any earlier release saved."""
    path = Path(folder).expanduser()
    data = store.load(path)
    run: Result | Comparison | Sweep
    if isinstance(data, BacktestData):
        run = Result(data)
    else:
        run = Comparison(data) if isinstance(data, ComparisonData) else Sweep(data)
    run._kept = store.load_extras(path)
    return run
