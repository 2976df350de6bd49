"""Running strategies: a backtest, a comparison, a sweep, a simulation or a check."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import pandas as pd

from mtportfolio.api.markets import Keywords, Sources, market_of, scenario_of
from mtportfolio.checks import check as checking
from mtportfolio.data_sources.load import Source
from mtportfolio.engine.scenario import Scenario
from mtportfolio.errors import InputError, as_typed
from mtportfolio.market.market import Market
from mtportfolio.notices import collecting, warn_of_faults
from mtportfolio.options import (
    DEFAULT_BENCHMARK,
    DEFAULT_FOLDS,
    DEFAULT_SOURCE,
    DEFAULT_STRATEGIES,
    DEFAULT_STRATEGY,
    PathOptions,
    ReplayOptions,
    WorkerOptions,
    plain,
)
from mtportfolio.options.keywords import RunOptions, listing_options
from mtportfolio.prepare.assemble import prepare
from mtportfolio.prepare.configs import config_of, joint_config
from mtportfolio.prepare.lineup import line_up
from mtportfolio.results import Attachments, Comparison, Result, Simulation, Sweep
from mtportfolio.storage.sketch import Sketch, sketch_of
from mtportfolio.strategies.registry import Spec, Specs
from mtportfolio.studies import compare as comparing
from mtportfolio.studies import sweep as sweeping
from mtportfolio.studies.backtest import Backtest
from mtportfolio.studies.replays import add_audit, add_whole_shares
from mtportfolio.studies.rows import with_yardsticks
from mtportfolio.studies.simulation.simulate import refuse_dated_payments, run_simulation
from mtportfolio.studies.sweep_grid import Axes, grid_of
from mtportfolio.studies.windows import spans_of


def _opening_balance(capital: float | None, options: Mapping[str, Any]) -> float | None:
    """The value of `initial` in a run that may have a capital, which is an opening balance too."""
    stated = [options.get(name) for name in ("initial", "aum") if options.get(name) is not None]
    if capital is None:
        return options.get("initial")
    if any(amount != capital for amount in stated):
        raise InputError(
            f"{as_typed('--capital')}, {as_typed('--initial')} and {as_typed('--aum')} are all the "
            "opening balance. Give one of them, or the same amount for each."
        )
    return capital


def _sketcher(scenario: Scenario) -> Callable[[], Sketch]:
    """What sketches a run's history, which is needed only if the run is saved."""
    return partial(sketch_of, scenario.view.market, scenario.view.reserved)


@listing_options(RunOptions)
def backtest(
    source: Sources = DEFAULT_SOURCE,
    strategies: Specs = DEFAULT_STRATEGIES,
    *,
    benchmark: Spec = DEFAULT_BENCHMARK,
    audit: bool = False,
    capital: float | None = None,
    fixed_fee: float = 0.0,
    slippage_bps: float = 0.0,
    fingerprint: str | None = None,
    **options: Unpack[Keywords],
) -> Result:
    """Run strategies on one market.

    Args:
        source: A `Market`, or anything that `load` reads. A list is joined as one market.
        strategies: Texts such as "mt-eg:b=3", functions, classes, DataFrames of weights, or
            fixed mixes such as `{"SPY": 0.6, "AGG": 0.4}`. Give one, a list, or a dict from labels
            to them.
        benchmark: What edges are measured against: a strategy, one of the labels, or an asset.
        audit: Whether to replay the trades in vectorbt and record the difference.
        capital: Money with which to replay the trades in whole shares.
        fixed_fee: A further fee on each order in that replay, in money.
        slippage_bps: How much worse each price is in that replay, in basis points.
        fingerprint: That of an earlier run's data. A notice says so if this data differs.

    Returns:
        The result. Nothing is written until its `save` is called.

    Raises:
        InputError: If the data, a side table or an option cannot be used.
        StrategyError: If your own strategy raises an exception or gives invalid weights.

    >>> result = backtest("nyse-o", ["mt-eg", "buy-and-hold"], fee_bps=10, lag=1)
    >>> result.metrics["final_wealth"].round(1).to_dict()
    {'mt-eg': 63.2, 'buy-and-hold': 14.5}
    """
    replay = ReplayOptions(audit, capital, fixed_fee, slippage_bps)
    stated_initial = options.get("initial")
    # jedi would stop following `options` if an item of it were assigned to.
    options.update({"initial": _opening_balance(replay.capital, options)})
    scenario, lineup = scenario_of(source, strategies, benchmark, **options)
    assert lineup.benchmark is not None
    config = config_of(scenario, lineup.strategies, lineup.benchmark)
    config["initial"] = plain(stated_initial)
    run = Backtest(scenario, with_yardsticks(lineup.strategies, scenario), lineup.benchmark)
    files: dict[str, bytes] = {}
    with collecting() as notices:
        if replay.audit:
            add_audit(run)
        if replay.capital is not None:
            files = add_whole_shares(run, replay)
    if replay.audit or replay.capital:
        config |= vars(replay)
    result = Result(
        run, Attachments(config, fingerprint, notices, files, sketch=_sketcher(scenario))
    )
    # A result's own notices take further runs, so they are read only to test a fingerprint.
    warn_of_faults(scenario.market.notices if fingerprint is None else result.notices)
    return result


@listing_options(RunOptions)
def compare(
    sources: Market | Source | Sequence[Market | Source] = DEFAULT_SOURCE,
    strategies: Specs | None = None,
    *,
    benchmark: Spec = DEFAULT_BENCHMARK,
    windows: float | None = None,
    study: bool = True,
    threads: int | None = None,
    scheduler: str | None = None,
    fingerprint: str | list[str] | None = None,
    **options: Unpack[Keywords],
) -> Comparison:
    """Rank strategies on each of some markets, and test whether a lead could be luck.

    Args:
        sources: One source for each market.
        strategies: As `backtest` takes them. By default all that ship and suit the markets.
        benchmark: What edges are measured against: a strategy, one of the labels, or an asset.
        windows: A number of years. Each market is cut into such spans, which start afresh.
        study: False skips the further runs that only the report shows.
        threads: How many cores to use. By default all.
        scheduler: The address of a Dask cluster to run on.
        fingerprint: That of an earlier run's data. A notice says so if this data differs.

    Returns:
        The leaderboard, with each market's backtest.

    Raises:
        InputError: As `backtest` does, or if the cluster cannot be reached.

    >>> compare("djia", ["ucrp", "buy-and-hold"], study=False).leaderboard["rank"].to_dict()
    {('djia', 'ucrp'): 1, ('djia', 'buy-and-hold'): 2}
    """
    workers = WorkerOptions(threads, scheduler)
    if not isinstance(sources, list | tuple):
        sources = [sources]
    loaded = [market_of(source, benchmark, **options) for source in sources]
    if not loaded:
        raise InputError("No source was given. Name a data set, a file or yahoo:AAPL,MSFT.")
    markets = comparing.named_apart([market for market, _ in loaded])
    trading = loaded[0][1]
    lineup = line_up(markets[0], [] if strategies is None else strategies, benchmark)
    chosen = None if strategies is None else lineup.strategies
    against = lineup.benchmark
    assert against is not None

    scenarios = []
    configs = []
    for market in markets:
        own = [prepare(span, trading, lineup) for span in spans_of(market, windows, trading)]
        scenarios += own
        configs.append(config_of(own[0], chosen, against))
    config = joint_config(configs, trading) | {"windows": windows}
    data = comparing.compare(scenarios, chosen, against, study, workers, windows)
    sketch = _sketcher(scenarios[0]) if len(scenarios) == 1 else None
    comparison = Comparison(data, Attachments(config, fingerprint, sketch=sketch))
    warn_of_faults(comparison.notices)
    return comparison


@listing_options(RunOptions)
def sweep(
    source: Sources = DEFAULT_SOURCE,
    strategy: Spec = DEFAULT_STRATEGY,
    grid: Axes | None = None,
    *,
    folds: int = DEFAULT_FOLDS,
    keep_checkpoints: bool = False,
    benchmark: Spec = DEFAULT_BENCHMARK,
    threads: int | None = None,
    scheduler: str | None = None,
    fingerprint: str | list[str] | None = None,
    **options: Unpack[Keywords],
) -> Sweep:
    """Backtest every cell of a grid of parameters, and select among them walking forward.

    Args:
        source: As `backtest` takes it.
        strategy: The strategy whose parameters are varied.
        grid: From each key to a list of values, or to a text such as "0.1:10:7:log". A key is a
            parameter, `fee_bps`, `lag`, `rebalance`, a limit or an overlay.
            A multitask strategy has a default grid.
        folds: The number of equal spans, after each of which the selection may switch.
        keep_checkpoints: Whether to keep finished cells in the cache until the result is saved.
        benchmark, threads, scheduler, fingerprint: As `compare` takes them.

    Returns:
        Each cell's metrics, and the backtest of the selection.

    Raises:
        InputError: As `compare` does, or if the grid is invalid or too large.

    >>> sweep("djia", "mt-eg", {"b": [0, 1, 10], "speed": [0.1, 1]}).cells[["b", "speed"]].shape
    (6, 2)
    """
    workers = WorkerOptions(threads, scheduler)
    scenario, lineup = scenario_of(source, [strategy], benchmark, **options)
    configured = replace(lineup.strategies[0], is_benchmark=False)
    against = lineup.benchmark
    assert against is not None
    cells = grid_of(configured, grid or {})
    config = config_of(scenario, [configured], against)
    config |= {"grid": [f"{key}={text}" for key, text in cells.texts.items()], "folds": folds}
    data, discard = sweeping.sweep(scenario, configured, cells, against, folds, workers)
    once_saved = discard if keep_checkpoints else None
    result = Sweep(
        data, Attachments(config, fingerprint, once_saved=once_saved, sketch=_sketcher(scenario))
    )
    if not keep_checkpoints:
        discard()
    warn_of_faults(result.notices)
    return result


@listing_options(RunOptions)
def simulate(
    source: Sources = DEFAULT_SOURCE,
    strategies: Specs = DEFAULT_STRATEGIES,
    *,
    years: float = 30.0,
    starts: str = "monthly",
    paths: int | None = None,
    block_months: float = 24.0,
    seed: int = 0,
    benchmark: Spec = DEFAULT_BENCHMARK,
    fingerprint: str | None = None,
    **options: Unpack[Keywords],
) -> Simulation:
    """Run strategies, and any plan of payments, from every start and on resampled paths.

    Args:
        source, strategies: As `backtest` takes them.
        years: The length of each path.
        starts: Whether a historical path opens at the end of each month, or "yearly".
        paths: How many paths to resample: by default 2,000, and 0 for none.
        block_months: The mean length of the stretches of history that such a path is made of.
        seed: Another one draws other paths.
        benchmark, fingerprint: As `backtest` takes them.

    Returns:
        Each path's outcome, and how often each strategy won and its money lasted.

    Raises:
        InputError: As `backtest` does, or for dated payments, or if the data is shorter than a path
            and `paths` is not given.

    >>> simulate("nyse-o", "ucrp", years=20, paths=0).metrics["share_won"].to_dict()
    {'ucrp': 1.0}
    """
    asked = PathOptions(years, starts, paths, block_months, seed)
    refuse_dated_payments(options.get("flows"))
    scenario, lineup = scenario_of(source, strategies, benchmark, **options)
    assert lineup.benchmark is not None
    config = config_of(scenario, lineup.strategies, lineup.benchmark) | vars(asked)
    rows = with_yardsticks(lineup.strategies, scenario)
    data = run_simulation(scenario, rows, lineup.benchmark, asked)
    result = Simulation(data, Attachments(config, fingerprint, sketch=_sketcher(scenario)))
    warn_of_faults(result.notices)
    return result


@listing_options(RunOptions, lag=0)
def check(
    strategy: Spec, source: Sources = DEFAULT_SOURCE, **options: Unpack[Keywords]
) -> pd.DataFrame:
    """Test a strategy for look-ahead, valid weights, repeatability and gaps.

    The lag is 0 unless it is given, since a lag could hide a look at the present.

    Args:
        strategy: A text, a function, or a DataFrame of weights.
        source: The market to test it on.

    Returns:
        A row for each test, with its `detail` and a `result` of "passed", "failed" or "skipped".

    Raises:
        InputError: If the strategy cannot be found, or the data cannot be used. A fault in the
            strategy is a failed row, and raises nothing.

    >>> check("ucrp", "djia").loc["look-ahead", "result"]
    'passed'
    """
    options.setdefault("lag", 0)
    scenario, _ = scenario_of(source, [strategy], None, **options)
    return checking.check(scenario, lambda: line_up(scenario.market, [strategy]).strategies[0])
