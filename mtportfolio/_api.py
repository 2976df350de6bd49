"""The functions that users call. The commands are thin layers over them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

import pandas as pd

from mtportfolio import _store
from mtportfolio._analysis import check as checking
from mtportfolio._analysis import compare as comparing
from mtportfolio._analysis import orders as ordering
from mtportfolio._analysis import sweep as sweeping
from mtportfolio._analysis.backtest import Backtest
from mtportfolio._analysis.grid import Axes, grid_of
from mtportfolio._analysis.orders import Orders
from mtportfolio._config import Recipe
from mtportfolio._engine.arena import Arena
from mtportfolio._engine.protocol import Choice
from mtportfolio._errors import InputError, unknown
from mtportfolio._market import Market
from mtportfolio._options import (
    DEFAULT_BENCHMARK,
    DEFAULT_FOLDS,
    DEFAULT_SOURCE,
    DEFAULT_STRATEGIES,
    FROM_PYTHON,
    YAHOO,
    Reading,
    Settings,
    Workers,
    iso_date,
    plain,
)
from mtportfolio._prepare import prepare
from mtportfolio._record import Contest, Record
from mtportfolio._results import Comparison, Result, Sweep
from mtportfolio.data_sources.load import Source, load_market
from mtportfolio.data_sources.records import read_holdings
from mtportfolio.strategies._registry import Spec, Specs, choose_all


class ReadingOptions(TypedDict, total=False):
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


class TradingOptions(TypedDict, total=False):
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
        if kind is Settings and name in ReadingOptions.__annotations__:
            raise InputError(f"{name} says how to read the data. Give it to mtportfolio.load.")
        raise unknown("option", name, names)
    return kind(**given)


def load(*sources: Source, **options: Unpack[ReadingOptions]) -> Market:
    """Read bundled sets, files, folders, `yahoo:` tickers or DataFrames, joined as one market."""
    return read(sources or [DEFAULT_SOURCE], _checked(Reading, options), sectors=True)


def read(sources: Sequence[Source], reading: Reading, sectors: bool) -> Market:
    """`load`, for callers that know whether sectors are worth looking up."""
    market = load_market(sources, reading, sectors)
    origin = {"sources": plain(sources), **vars(reading), "refresh": False}
    if market.dates is not None and any(YAHOO.match(str(s)) for s in origin["sources"]):
        origin["end"] = f"{market.dates[-1]:%Y-%m-%d}"  # So that a repeat sees the same days.
    return replace(market, _origin=origin)


def _arena(source: Market | Source, options: TradingOptions, date: str | None = None) -> Arena:
    settings = _checked(Settings, options)
    if not isinstance(source, Market):
        source = read([source], Reading(), sectors=settings.wants_sectors)
    return prepare(source, settings, date)


def _choices(specs: Specs, arena: Arena) -> list[Choice]:
    """A file of weights is read with the same date order and decimal mark as the prices."""
    origin = arena.market._origin
    return choose_all(
        specs, Reading(date_order=origin.get("date_order"), decimal=origin.get("decimal"))
    )


def _recipe(arena: Arena, choices: Sequence[Choice] | None, benchmark: Choice) -> Recipe:
    origin = dict(arena.market._origin) or {"sources": [FROM_PYTHON]}
    return {
        "sources": origin.pop("sources"),
        "strategy": choices and [choice.text or FROM_PYTHON for choice in choices],
        **origin,
        **plain(vars(arena.settings)),
        "benchmark": benchmark.text or FROM_PYTHON,
    }


def _benchmark(spec: Spec, choices: Sequence[Choice], arena: Arena) -> Choice:
    benchmark = _choices([spec], arena)[0]
    if benchmark.text is None and benchmark.label in (choice.label for choice in choices):
        # Two functions or tables can have one name and yet differ.
        benchmark = replace(benchmark, label=f"{benchmark.label} (benchmark)")
    for choice in choices:
        if choice.label == benchmark.label and (choice.text or "") != benchmark.text:
            raise InputError(f"The label {choice.label!r} is the benchmark's. Give another.")
    return benchmark


def backtest(
    source: Market | Source = DEFAULT_SOURCE,
    strategies: Specs = DEFAULT_STRATEGIES,
    *,
    benchmark: Spec = DEFAULT_BENCHMARK,
    **options: Unpack[TradingOptions],
) -> Result:
    """Run strategies on one market.

    Args:
        source: A `Market`, or anything that `load` reads, such as a DataFrame of prices.
        strategies: Texts such as "mt-eg:b=3", functions, or DataFrames of weights: one, a list, or
            a dict from labels to them.
        benchmark: The strategy that edges are measured against.
        options: The command line's options, such as `tasks`, `fee_bps` and `lag`.
    """
    arena = _arena(source, options)
    choices = _choices(strategies, arena)
    against = _benchmark(benchmark, choices, arena)
    return Result(Backtest(arena, choices, against), _recipe(arena, choices, against))


def compare(
    sources: Market | Source | Sequence[Market | Source] = DEFAULT_SOURCE,
    strategies: Specs | None = None,
    *,
    benchmark: Spec = DEFAULT_BENCHMARK,
    study: bool = True,
    threads: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[TradingOptions],
) -> Comparison:
    """Rank strategies, by default all that ship, on each of some markets.

    `study=False` skips the further runs that only the report shows. `scheduler` is the address of
    a Dask cluster.
    """
    workers = Workers(threads, scheduler)
    arenas = [
        _arena(one, options)
        for one in (sources if isinstance(sources, list | tuple) else [sources])
    ]
    if not arenas:
        raise InputError("No source was given. Name a data set, a file or yahoo:AAPL,MSFT.")
    if [arena.market.name for arena in arenas].count("data") > 1:  # DataFrames have no names.
        arenas = [
            replace(arena, market=replace(arena.market, name=f"data-{k}"))
            if arena.market.name == "data"
            else arena
            for k, arena in enumerate(arenas, 1)
        ]
    choices = None if strategies is None else _choices(strategies, arenas[0])
    against = _benchmark(benchmark, choices or [], arenas[0])
    recipes = [_recipe(arena, choices, against) for arena in arenas]
    # A config has one source for each market, and one way to read them all.
    recipe = recipes[0] | {"tasks": plain(options.get("tasks"))}
    recipe["end"] = max((one.get("end") for one in recipes), key=lambda end: end or "9999")
    alike = all(
        len(one["sources"]) == 1
        and all(
            one.get(key) == recipe.get(key)
            for key in ReadingOptions.__annotations__
            if key != "end"
        )
        for one in recipes
    )
    recipe["sources"] = [one["sources"][0] for one in recipes] if alike else [FROM_PYTHON]
    return Comparison(comparing.compare(arenas, choices, against, study, workers), recipe)


def sweep(
    source: Market | Source = DEFAULT_SOURCE,
    strategy: Spec = "mt-eg",
    grid: Axes | None = None,
    *,
    folds: int = DEFAULT_FOLDS,
    benchmark: Spec = DEFAULT_BENCHMARK,
    threads: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[TradingOptions],
) -> Sweep:
    """Run a grid, and select among its cells walking forward.

    `grid` maps the strategy's parameters, `fee_bps` or `lag` to a list of values, or to a text as
    `--grid` takes it.
    """
    workers, arena = Workers(threads, scheduler), _arena(source, options)
    choice, against = _choices([strategy], arena)[0], _benchmark(benchmark, [], arena)
    cells = grid_of(choice, grid or {})
    recipe = _recipe(arena, [choice], against)
    recipe |= {"grid": [f"{key}={text}" for key, text in cells.texts.items()], "folds": folds}
    return Sweep(sweeping.sweep(arena, choice, cells, against, folds, workers), recipe)


def orders(
    source: Market | Source,
    strategy: Spec = "mt-eg",
    *,
    holdings: str | os.PathLike[str] | Mapping[str, float] | pd.Series | None = None,
    date: Any = None,
    **options: Unpack[TradingOptions],
) -> Orders:
    """The weights to trade into next, from all the data, and the trades from some holdings.

    Args:
        holdings: Shares by asset, with the amount of money under "cash", or a file of them.
        date: The day on which the weights will be held, where the calendar matters.
    """
    arena = _arena(source, options, iso_date("--date", date))
    if isinstance(holdings, str | os.PathLike):
        reading = Reading(decimal=arena.market._origin.get("decimal"))
        holdings = read_holdings(holdings, reading, arena.market.assets)
    shares = None if holdings is None else pd.Series(holdings, dtype=float)
    return ordering.orders(arena, _choices([strategy], arena)[0], shares)


def check(
    strategy: Spec, source: Market | Source = DEFAULT_SOURCE, **options: Unpack[TradingOptions]
) -> pd.DataFrame:
    """Test a strategy for look-ahead, valid weights, repeatability and gaps.

    Each test is a row, whose `result` is "passed", "failed" or "skipped". The lag is 0 unless it is
    given, since a lag could hide a look at the present.
    """
    options.setdefault("lag", 0)
    arena = _arena(source, options)
    return checking.check(arena, lambda: _choices([strategy], arena)[0])


def open_run(folder: str | os.PathLike[str]) -> Result | Comparison | Sweep:
    """Open a run folder that this or any earlier release saved."""
    path = Path(folder).expanduser()
    data = _store.load(path)
    run: Result | Comparison | Sweep
    if isinstance(data, Record):
        run = Result(data)
    else:
        run = Comparison(data) if isinstance(data, Contest) else Sweep(data)
    run._kept = _store.load_extras(path)
    return run
