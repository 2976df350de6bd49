"""Putting a scenario together: its tasks, slots, side tables, rules and first day."""

import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.data_sources.files.hints import names_a_file
from mtportfolio.data_sources.files.side_tables import read_edges, read_groups
from mtportfolio.data_sources.load import side_reading
from mtportfolio.engine.scenario import Scenario
from mtportfolio.errors import InputError, listing, unknown
from mtportfolio.market.clock import Clock, clock_of, to_days
from mtportfolio.market.market import Market
from mtportfolio.market.tasks import RULES, Tasks, by_rule, from_groups, is_rule, linked
from mtportfolio.notices import Notice, collecting
from mtportfolio.options import TradingOptions
from mtportfolio.prepare.cautions import scenario_notices
from mtportfolio.prepare.holidays import calendar_of, coming_holidays
from mtportfolio.prepare.panels import with_side_tables
from mtportfolio.prepare.rules import read_rules
from mtportfolio.strategies.adapters.tables import WeightsStrategy
from mtportfolio.strategies.multitask.styles import slot_set_of
from mtportfolio.strategies.registry import choose_all
from mtportfolio.util.frames import from_polars


def prepare(
    market: Market, trading: TradingOptions, next_date: str | None = None, live: bool = False
) -> Scenario:
    """The scenario for a run. Its market carries the notices, and its options are resolved.

    A `live` one is for orders. It keeps the source's calendar, and may start after the last price.
    """
    with collecting() as notices:
        scenario = _assemble(market, trading, next_date, live)
    return scenario.with_notices(notices)


def _assemble(
    market: Market, trading: TradingOptions, next_date: str | None, live: bool
) -> Scenario:
    if trading.tasks is None or trading.slots is None:
        given = (
            ("sectors" if market.sectors else "split") if trading.tasks is None else trading.tasks
        )
        trading = replace(trading, tasks=given, slots=trading.slots or usual_slots(market))
    clock = clock_of(market, trading.periods_per_year)
    if live and trading.calendar is None:
        trading = replace(trading, calendar=market.calendar or calendar_of(clock))
    slot_set_of(trading.slots, clock)
    market = with_side_tables(market, trading, clock)
    tasks, traded, notices = _tasks(market, trading.tasks, clock)
    if traded.periods != market.periods:
        clock = replace(clock_of(traded, trading.periods_per_year), trading_days=clock.trading_days)
    if trading.graph is not None:
        tasks = _graph(tasks, trading.graph, market)
    plain = [spec for spec in trading.add_slot if not isinstance(spec, Mapping)]
    labelled = (choose_all(specs) for specs in trading.add_slot if isinstance(specs, Mapping))
    added = [*choose_all(plain), *chain.from_iterable(labelled)]
    for configured in added:
        if (
            configured.hindsight
            or configured.is_index
            or configured.strategy.multitask
            or isinstance(configured.strategy, WeightsStrategy)
        ):
            raise InputError(
                f"{configured.label} cannot be a slot. Give --add-slot a strategy that trades one "
                "group of assets from the past alone, such as olmar or FILE.py:NAME."
            )
    rules = read_rules(trading, traded, clock, tasks)
    more: list[Notice] = []
    scenario = Scenario(traded, trading, clock, tasks, tuple(added), next_date, rules)
    if trading.calendar is not None:
        holidays = coming_holidays(trading.calendar, clock, trading.lag, next_date)
        scenario = replace(scenario, holidays=holidays)
    if trading.trade_from is not None:
        scenario = _trading_from(scenario, trading.trade_from, live)
    return scenario.with_notices([*notices, *more, *scenario_notices(scenario)])


def usual_slots(market: Market) -> str:
    """The slots that a market has unless the user names others."""
    return market.slots or "styles"


def _tasks(market: Market, given: Any, clock: Clock) -> tuple[Tasks, Market, list[Notice]]:
    if isinstance(given, pd.Series):
        given = {
            name: list(assets) for name, assets in given.groupby(given, sort=False).groups.items()
        }
    rule = isinstance(given, str) and is_rule(given)
    where, notices = "in the tasks", list[Notice]()
    if not rule and not isinstance(given, Mapping):
        if not isinstance(given, str | os.PathLike) or not names_a_file(given):
            raise unknown("tasks", given, [*RULES, "a CSV file with columns asset,group"])
        where = f"in {given}"
        given = read_groups(given, side_reading(market), market.assets)
    ever = market.priced[0] if market.priced[0].all() else market.priced.any(axis=0)
    empty = [market.assets[j] for j in np.flatnonzero(~ever)]
    named = set() if rule else {str(asset) for assets in given.values() for asset in assets}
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
        tasks, more = from_groups(given, market, where)
        return tasks, market, notices + more
    tasks, market, more = by_rule(given, market, clock)
    return tasks, market, notices + more


def _graph(tasks: Tasks, given: Any, market: Market) -> Tasks:
    given = from_polars(given)
    if isinstance(given, str | os.PathLike):
        return linked(tasks, read_edges(given, side_reading(market)), f"in {given}")
    try:
        rows = given[["a", "b", "weight"]].to_numpy() if isinstance(given, pd.DataFrame) else given
        edges = [(str(a), str(b), weight) for a, b, weight in rows]
    except (KeyError, TypeError, ValueError):
        raise InputError("A graph must be a file, or rows of (a, b, weight).") from None
    return linked(tasks, edges, "in the graph")


def _trading_from(scenario: Scenario, date: str, live: bool) -> Scenario:
    """The scenario that invests at the close of this date, or else at the next close."""
    days, day = scenario.clock.dated("--trade-from", "Leave it out."), to_days(np.datetime64(date))
    if (first := int(days.searchsorted(day))) <= len(days) - 3:
        return scenario.trading_from(first) if first else scenario
    if not live:
        latest = days[-3].astype("datetime64[D]")
        raise InputError(f"--trade-from {date} leaves under two returns. Give {latest} or earlier.")
    assert scenario.days is not None
    if (first := int(scenario.days.searchsorted(day))) >= scenario.length:
        raise InputError(
            f"These orders are for the close of {scenario.when(scenario.length - 2)}, which is "
            f"before --trade-from {date}. Give that day, or wait for later prices."
        )
    return replace(scenario, start=first)
