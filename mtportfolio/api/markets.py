"""Loading and inspecting markets, and making the scenario that some keywords describe."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias, Unpack

from mtportfolio.data_sources.load import Source, load_market, with_reading
from mtportfolio.engine.scenario import Scenario
from mtportfolio.errors import unknown
from mtportfolio.inspection import Inspection
from mtportfolio.market.market import Market
from mtportfolio.notices import warn_of_faults
from mtportfolio.options import (
    DEFAULT_SOURCE,
    ReadingKeywords,
    ReadingOptions,
    TradingKeywords,
    TradingOptions,
    declared,
)
from mtportfolio.options.keywords import RunOptions, listing_options
from mtportfolio.prepare.assemble import prepare
from mtportfolio.prepare.lineup import Lineup, line_up
from mtportfolio.strategies.registry import Spec, Specs


class Keywords(ReadingKeywords, TradingKeywords, total=False):
    """The keywords that every kind of run takes, which are the command line's options too."""


Sources: TypeAlias = Market | Source | Sequence[Source]


def _picked(kind: Any, given: Mapping[str, object]) -> Any:
    return kind(**{name: value for name, value in given.items() if name in declared(kind)})


def _check_names(given: Iterable[str], *kinds: Any) -> None:
    names = [name for kind in kinds for name in declared(kind)]
    for name in given:
        if name not in names:
            raise unknown("option", name, names)


@listing_options(ReadingOptions)
def load(*sources: Source, **options: Unpack[ReadingKeywords]) -> Market:
    """Read one or more sources, joined as one market.

    Args:
        sources: Bundled sets, files, folders, `yahoo:` tickers, `french:` data sets, or DataFrames
            with a column of prices for each asset. The default is nyse-o.

    Returns:
        The market, which every other function takes in place of a source.

    Raises:
        InputError: If a source cannot be read, or could be read in two ways.

    >>> load("djia")
    <Market djia: 30 assets, 507 periods>
    """
    _check_names(options, ReadingOptions)
    market = load_market(sources or [DEFAULT_SOURCE], ReadingOptions(**options))
    warn_of_faults(market.notices)
    return market


@listing_options(RunOptions)
def inspect(
    *sources: Market | Source, holdings: Any = None, **options: Unpack[Keywords]
) -> Inspection:
    """Show how sources are read, without running anything on them.

    It heeds the keywords of reading, such as `values`, and those that name side tables, such as
    `tasks`, `signals` and `membership`.

    Args:
        sources: A `Market`, anything that `load` reads, or files of side tables.
        holdings: A file or a DataFrame of holdings, as `orders` takes.

    Returns:
        Each source's layout and column, each asset's dates, gaps and largest moves, and notices.

    Raises:
        InputError: Whatever `load` would refuse.

    Example:
        >>> import mtportfolio
        >>> import pandas as pd
        >>> days = pd.bdate_range("2024-01-01", periods=4)
        >>> found = mtportfolio.inspect(pd.DataFrame({"A": [10, 11, None, 12], "B": 20.0}, days))
        >>> found.assets["missing"].to_dict()
        {'A': 1, 'B': 0}
    """
    from mtportfolio.data_sources.inspection import inspect_sources

    _check_names(options, ReadingOptions, TradingOptions)
    checked = RunOptions(**options)
    given = {name: getattr(checked, name) for name in options}
    tables = given | {
        "signals": checked.named_signals(),
        "factors": checked.factors,
        "holdings": holdings,
    }
    return Inspection(inspect_sources(sources, _picked(ReadingOptions, given), tables))


def market_of(
    source: Sources, benchmark: Spec | None, /, **options: Any
) -> tuple[Market, TradingOptions]:
    """The market that these keywords read, and the options that they give for trading it."""
    _check_names(options, TradingOptions, ReadingOptions)
    given = vars(RunOptions(**options))
    trading = _picked(TradingOptions, given)
    reading = _picked(ReadingOptions, given)
    # These may be columns of the source that `assets` does not pick.
    yardsticks = [name for name in (trading.index, benchmark) if isinstance(name, str)]
    if isinstance(source, Market):
        return with_reading(source, reading, yardsticks), trading
    sources = list(source) if isinstance(source, list | tuple) else [source]
    return load_market(sources, reading, trading.wants_sectors, yardsticks), trading


def scenario_of(
    source: Sources, strategies: Specs, benchmark: Spec | None, /, **options: Any
) -> tuple[Scenario, Lineup]:
    """The same market, made ready for these strategies."""
    market, trading = market_of(source, benchmark, **options)
    lineup = line_up(market, strategies, benchmark)
    return prepare(market, trading, lineup), lineup
