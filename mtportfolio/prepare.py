"""From a market and a user's settings to a scenario, with a notice of all that was assumed."""

import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.data_sources.files.side_tables import read_edges, read_groups
from mtportfolio.engine.arrays import ABSENT, FROZEN
from mtportfolio.engine.scenario import Scenario
from mtportfolio.errors import InputError, listing, unknown
from mtportfolio.market.clock import Clock, clock_of
from mtportfolio.market.market import Market
from mtportfolio.market.tasks import RULES, Tasks, by_rule, from_groups, is_rule, linked
from mtportfolio.notices import Notice
from mtportfolio.options import TradingOptions
from mtportfolio.strategies._multitask.styles import slot_set_of
from mtportfolio.strategies._registry import choose_all
from mtportfolio.strategies._user_weights import WeightsStrategy

_NAMED = 8  # Assets that one notice names.


def prepare(market: Market, trading: TradingOptions, next_date: str | None = None) -> Scenario:
    """The scenario for a run. Its market carries the notices, and its settings are resolved."""
    if trading.tasks is None:
        trading = replace(trading, tasks="sectors" if market.sectors else "split")
    clock = clock_of(market, trading.periods_per_year)
    slot_set_of(trading.slots, clock)
    tasks, traded, notices = _tasks(market, trading.tasks, clock)
    if traded.periods != market.periods:
        clock = replace(clock_of(traded, trading.periods_per_year), trading_days=clock.trading_days)
    if trading.graph is not None:
        tasks = _graph(tasks, trading.graph)
    plain = [spec for spec in trading.add_slot if not isinstance(spec, Mapping)]
    labelled = (choose_all(specs) for specs in trading.add_slot if isinstance(specs, Mapping))
    added = [*choose_all(plain), *chain.from_iterable(labelled)]
    for configured in added:
        if (
            configured.hindsight
            or configured.strategy.multitask
            or isinstance(configured.strategy, WeightsStrategy)
        ):
            raise InputError(
                f"{configured.label} cannot be a slot. Give --add-slot a strategy that trades one "
                "group of assets from the past alone, such as olmar or FILE.py:NAME."
            )
    scenario = Scenario(traded, trading, clock, tasks, tuple(added), next_date)
    notices += _gap_notices(scenario) + _lag_notices(scenario)
    return replace(scenario, market=replace(traded, notices=(*market.notices, *notices)))


def _tasks(market: Market, given: Any, clock: Clock) -> tuple[Tasks, Market, list[Notice]]:
    if isinstance(given, pd.Series):
        given = {
            name: list(assets) for name, assets in given.groupby(given, sort=False).groups.items()
        }
    rule = isinstance(given, str) and is_rule(given)
    where = "in the tasks"
    if not rule and not isinstance(given, Mapping):
        if not isinstance(given, str | os.PathLike) or not os.path.exists(
            os.path.expanduser(given)
        ):
            raise unknown("tasks", given, [*RULES, "a CSV file with columns asset,group"])
        given, where = read_groups(given), f"in {given}"
    ever = market.priced[0] if market.priced[0].all() else market.priced.any(axis=0)
    empty = [market.assets[j] for j in np.flatnonzero(~ever)]
    named = set() if rule else {str(asset) for assets in given.values() for asset in assets}
    notices = []
    if dropped := [asset for asset in empty if asset not in named]:
        market = market.slice(assets=[asset for asset in market.assets if asset not in dropped])
        notices.append(
            Notice(
                "no-prices",
                "caution",
                f"Dropped, as they have no price at all: {listing(dropped)}.",
            )
        )
    if kept := [asset for asset in empty if asset in named]:
        notices.append(
            Notice(
                "no-prices",
                "caution",
                f"These are in a group but have no price, so are never held: {listing(kept)}.",
            )
        )
    if not rule:
        return from_groups(given, market, where), market, notices
    tasks, market, more = by_rule(given, market, clock)
    return tasks, market, notices + more


def _graph(tasks: Tasks, given: Any) -> Tasks:
    if isinstance(given, str | os.PathLike):
        return linked(tasks, read_edges(given), f"in {given}")
    try:
        rows = given[["a", "b", "weight"]].to_numpy() if isinstance(given, pd.DataFrame) else given
        edges = [(str(a), str(b), weight) for a, b, weight in rows]
    except (KeyError, TypeError, ValueError):
        raise InputError("A graph must be a file, or rows of (a, b, weight).") from None
    return linked(tasks, edges, "in the graph")


def _gap_notices(scenario: Scenario) -> list[Notice]:
    market, trading = scenario.market, scenario.trading
    if market.priced.all():
        return []
    status, assets = (
        scenario.single_account.status[: market.periods, :-1],
        scenario.assets_of(scenario.single_account),
    )
    absent = status == ABSENT

    def events(happened: Any, offset: int) -> str:
        found = np.flatnonzero(happened.any(axis=0))
        firsts = happened.argmax(axis=0)
        return listing(
            (f"{assets[j]} ({scenario.when(firsts[j] + offset)})" for j in found), _NAMED
        )

    notices = []
    if late := events(~absent[1:] & absent[:-1], 0):
        notices.append(
            Notice(
                "late-listing",
                "caution",
                f"Listed after the start, so buy and hold never buys them then: {late}.",
            )
        )
    if (row := int(market.priced.argmax(axis=0).max())) and market.dates is not None:
        day = scenario.when(row - (market.last_prices is not None))  # Of a first price, or return
        notices.append(
            Notice(
                "partial-benchmark",
                "serious",
                f"Buy and hold has only {market.priced[0].sum():,} of the {len(assets):,} assets, "
                f"which can flatter other strategies. With --start {day} none is listed late.",
            )
        )
    if halted := events(status[1:] == FROZEN, 0):
        notices.append(
            Notice(
                "frozen",
                "caution",
                f"Positions were frozen while a price was missing, first for: {halted}.",
            )
        )
    if sold := events(absent[1:] & ~absent[:-1], 0):
        notices.append(
            Notice(
                "delisted",
                "caution",
                f"Sold at the last price less {trading.delist_haircut:.0%}, after "
                f"{trading.delist_after} periods without a price: {sold}.",
            )
        )
    return notices


def _lag_notices(scenario: Scenario) -> list[Notice]:
    lag, periods = scenario.trading.lag, scenario.market.periods
    seen = max(0, periods - 1 - lag)
    if seen and lag <= max(5, periods / 2):
        return []
    text = (
        f"With a lag of {lag:,} in {periods:,} periods, strategies act on {seen or 'none'} of the "
        "returns, so the results say little about them. Lower the lag, or use more data."
    )
    return [Notice("long-lag", "serious", text)]


def task_notices(scenario: Scenario) -> list[Notice]:
    """What a user of a multitask strategy should know about these tasks."""
    tasks = scenario.tasks
    notices = []
    if lone := [name for name in tasks.groups if name not in tasks.learning]:
        notices.append(
            Notice(
                "lone-asset",
                "info",
                f"A group of one asset is just held, and learns nothing: {listing(lone)}.",
            )
        )
    if len(tasks.learning) == 1:
        notices.append(
            Notice(
                "one-task",
                "caution",
                "There is one task, so nothing is shared: MT, IT and ST are the same.",
            )
        )
    return notices
