"""Reading a plan: its deposits and withdrawals, and the inflation that they rise with."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.compiler.jit import Array
from mtportfolio.data_sources.align import as_dated_by
from mtportfolio.data_sources.load import side_reading
from mtportfolio.errors import InputError, as_typed, listing
from mtportfolio.market.clock import Days, coming_days, months, to_days
from mtportfolio.market.market import INFLATION
from mtportfolio.notices import notify
from mtportfolio.options.declare import items_of
from mtportfolio.options.flows import is_regular, regular_flow
from mtportfolio.prepare.holidays import calendar_of, coming_holidays
from mtportfolio.view.payments import MONTHS_IN, SavingsPlan
from mtportfolio.view.view import MarketView

_WEEK = 7  # Days by which a payment may miss its close
_MONTHS_STALE = 3  # By which an index of prices may end before the data
_LONGEST_CLOSURE = 3  # Weekdays at the end of a month


def with_inflation(view: MarketView) -> MarketView:
    """The view with the growth of consumer prices in each period, if the options give it."""
    given = view.trading.inflation
    if given is None:
        return view
    if isinstance(given, float):
        growth = (1 + given) ** view.spans[: view.market.periods]
    else:
        growth = _indexed_growth(given, view)
    series = {**view.market.series, INFLATION: growth}
    return replace(view, market=replace(view.market, series=series))


def _indexed_growth(given: Any, view: MarketView) -> Array:
    """The growth of an index of prices, each of whose values stands until the next."""
    from mtportfolio.data_sources.yardsticks.inflation import read_price_index

    option = as_typed("--inflation")
    days = view.clock.dated(f"An index for {option}", "Give an annual rate, such as 0.03.")
    index = read_price_index(given, side_reading(view.market))
    closes = as_dated_by(pd.DatetimeIndex(days.astype("datetime64[D]")), index.index)
    first, last = index.index[[0, -1]]
    opening = closes[min(view.start, len(closes) - 1)]
    if first > opening:
        raise InputError(
            f"{option} begins on {first:%Y-%m-%d}, after the opening on {opening:%Y-%m-%d}. Give "
            f"earlier prices, or begin later with {as_typed('--trade-from')}."
        )
    if last.to_period("M") + _MONTHS_STALE < closes[-1].to_period("M"):
        raise InputError(
            f"{option} ends on {last:%Y-%m-%d}, over three months before the data. Give later "
            f"prices, or {as_typed('--end', f'{last:%Y-%m-%d}')}."
        )
    levels = index.to_numpy(float)[np.maximum(index.index.searchsorted(closes, "right") - 1, 0)]
    return np.asarray(levels[1:] / levels[:-1])


def with_plan(view: MarketView, is_cut: bool) -> MarketView:
    """The view with the payments that the options give.

    If the span `is_cut` on purpose, payments before its opening are expected.
    """
    trading = view.trading
    items = items_of(trading.flows)
    if not items:
        return view
    if trading.opening_balance is None:
        raise InputError(
            f"{as_typed('--flows')} needs an opening balance. Give "
            f"{as_typed('--initial', placeholder='MONEY')}, which may be 0."
        )
    texts = list(filter(is_regular, items))
    regular = tuple(map(regular_flow, texts))
    for text, flow in zip(texts, regular, strict=True):
        if isinstance(flow.schedule, str) and flow.schedule != "every":
            view.clock.dated(as_typed("--flows", text), "Give a number of periods, as in 500/21.")
    tables = [_dated(item, view, is_cut) for item in items if not is_regular(item)]
    by_month = any(flow.schedule in MONTHS_IN for flow in regular)
    plan = SavingsPlan(
        regular,
        dated=np.sum(tables, axis=0) if tables else None,
        at_start=trading.flows_at == "start",
        holidays=last_holidays(view) if by_month else view.holidays,
    )
    view = view.with_plan(plan)
    _check_payments(view, texts)
    return view


def last_holidays(view: MarketView) -> tuple[int, ...]:
    """The holidays after the last close. They are looked up if they could end its month."""
    clock = view.clock
    if view.holidays or clock.days is None or clock.trading_days > 1:
        return view.holidays
    is_same_month = months(coming_days(clock, _LONGEST_CLOSURE + 1, None)) == months(
        clock.days[-1:]
    )
    if not is_same_month[0] or is_same_month[-1]:
        return ()
    calendar = view.market.calendar or calendar_of(clock)
    return () if calendar is None else coming_holidays(calendar, clock, 0, None)


def _check_payments(view: MarketView, texts: list[Any]) -> None:
    assert view.plan is not None
    assert view.flows is not None
    for text, flow in zip(texts, view.plan.regular, strict=True):
        if flow in view.flows.never_due:
            option = as_typed("--flows", text)
            notify("flows-outside", "caution", f"The run is too short for any flow of {option}.")
    if view.trading.opening_balance == 0 and not (view.flows.amounts > 0).any():
        raise InputError(
            f"The account never has any money. Give a deposit, or raise {as_typed('--initial')}."
        )


def _dated(given: Any, view: MarketView, is_cut: bool) -> Array:
    """The money that a table of payments pays in at each close."""
    from mtportfolio.data_sources.files.payments import read_payments

    closes = view.clock.dated(as_typed("--flows"), "Give an amount and a schedule, as in 500/21.")
    amounts: pd.Series = read_payments(given, side_reading(view.market))
    days = to_days(amounts.index.to_numpy())
    start = min(view.start, len(closes) - 1)
    is_early = days < closes[start] - _WEEK
    if is_early.any() and not (is_cut or start > 0 or view.trading.early_flows == "skip"):
        raise InputError(
            f"{as_typed('--flows')} has payments before the prices begin, on "
            f"{closes[0].astype('datetime64[D]')} {_summed(amounts[is_early])} Give earlier "
            f"prices. Or put what they were then worth in {as_typed('--initial')}, and give "
            f"{as_typed('--early-flows', 'skip')}."
        )
    inside = ~is_early & (days <= closes[-1])
    if not inside.all():
        text = f"Flows outside the run's dates were left out {_summed(amounts[~inside])}"
        notify("flows-outside", "caution", text)
    positions = start + _closes_of(days[inside], closes[start:])
    return np.bincount(positions, amounts.to_numpy(float)[inside], len(closes)).astype(float)


def _summed(amounts: pd.Series) -> str:
    dates = amounts.index.strftime("%Y-%m-%d")
    return f"({len(dates):,}, worth {amounts.sum():,.2f} in all): {listing(dates, 5)}."


def _closes_of(days: Days, closes: Days) -> Array:
    """The first close on or after each day, unless it is over a week away and another is nearer."""
    after = closes.searchsorted(days)
    before = np.maximum(after - 1, 0)
    wait = closes[after] - days
    return np.where((wait > _WEEK) & (days - closes[before] < wait), before, after)
