"""A market's tasks, from a rule, a file or an object, and the graph between them."""

import os
from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from mtportfolio.data_sources.files.hints import names_a_file
from mtportfolio.data_sources.load import side_reading
from mtportfolio.errors import InputError, listing, unknown
from mtportfolio.market.clock import Clock
from mtportfolio.market.market import Market
from mtportfolio.market.tasks import RULES, Tasks, by_rule, from_groups, is_rule, linked
from mtportfolio.notices import notify
from mtportfolio.options import TradingOptions
from mtportfolio.util.frames import from_polars


def tasks_of(
    market: Market, trading: TradingOptions, clock: Clock, reserved: Collection[str]
) -> tuple[Tasks, Market]:
    """The tasks, which leave the reserved assets out, and the part of the market left to trade."""
    given = trading.tasks
    if isinstance(given, str) and is_rule(given):
        market = _without_unpriced(market, named=())
        tasks, first = by_rule(given, _without(market, reserved), clock)
        if first:
            market = market.slice(first)
    else:
        groups, where = _own_groups(given, _without(market, reserved))
        named = {str(asset) for assets in groups.values() for asset in assets}
        market = _without_unpriced(market, named)
        tasks = from_groups(groups, _without(market, reserved), where)
    if trading.graph is not None:
        tasks = _with_graph(tasks, trading.graph, market)
    return tasks, market


def _without(market: Market, assets: Collection[str]) -> Market:
    if not assets:
        return market
    return market.slice(assets=[asset for asset in market.assets if asset not in assets])


def _own_groups(given: Any, market: Market) -> tuple[Mapping[str, Any], str]:
    """The user's groups, and where they are, for a message."""
    if isinstance(given, pd.Series):
        groups = given.groupby(given, sort=False).groups
        return {name: list(assets) for name, assets in groups.items()}, "in the tasks"
    if isinstance(given, Mapping):
        return given, "in the tasks"
    from mtportfolio.data_sources.files.side_tables import read_groups

    if not isinstance(given, str | os.PathLike) or not names_a_file(given):
        raise unknown("tasks", given, [*RULES, "a CSV file with columns asset,group"])
    return read_groups(given, side_reading(market), market.assets), f"in {given}"


def _without_unpriced(market: Market, named: Collection[str]) -> Market:
    """The market without the assets that have no price at all, unless a group names them."""
    if market.priced[0].all():
        return market
    unpriced = list(market.relatives.columns[~market.priced.any(axis=0)])
    kept = [asset for asset in unpriced if asset in named]
    dropped = [asset for asset in unpriced if asset not in named]
    if dropped:
        notify(
            "no-prices", "caution", f"Dropped, as they have no price at all: {listing(dropped)}."
        )
    if kept:
        text = f"These are in a group but have no price, so are never held: {listing(kept)}."
        notify("no-prices", "caution", text)
    return _without(market, set(dropped))


def _with_graph(tasks: Tasks, given: Any, market: Market) -> Tasks:
    given = from_polars(given)
    if isinstance(given, str | os.PathLike):
        from mtportfolio.data_sources.files.side_tables import read_edges

        return linked(tasks, read_edges(given, side_reading(market)), f"in {given}")
    try:
        rows = given[["a", "b", "weight"]].to_numpy() if isinstance(given, pd.DataFrame) else given
        edges = [(str(a), str(b), weight) for a, b, weight in rows]
    except (KeyError, TypeError, ValueError):
        raise InputError("A graph must be a file, or rows of (a, b, weight).") from None
    return linked(tasks, edges, "in the graph")
