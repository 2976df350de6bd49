"""Lining up the dated side tables with a market: signals, volume, market values and yardsticks."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.compiler.jit import Array
from mtportfolio.data_sources.caching import OLD_CACHE
from mtportfolio.data_sources.checks import spacing
from mtportfolio.data_sources.files.dated import read_dated
from mtportfolio.data_sources.files.hints import names_a_file
from mtportfolio.data_sources.load import is_named_source, side_reading
from mtportfolio.data_sources.money.units import whole_unit
from mtportfolio.data_sources.volume import read_volume
from mtportfolio.engine.liquidity import MIN_DAYS
from mtportfolio.errors import InputError, listing, unknown
from mtportfolio.market.clock import Clock, to_days
from mtportfolio.market.market import (
    CASH,
    FX,
    INDEX,
    MARKET_VALUE,
    SIGNAL,
    VOLUME,
    Market,
    price_levels,
)
from mtportfolio.notices import Notice
from mtportfolio.options import TABLE_FILE, TradingOptions
from mtportfolio.prepare.names import matched, require_all, respelt, unused


def _times(table: pd.DataFrame, market: Market, clock: Clock, flag: str) -> tuple[Array, Array]:
    """The times of the table's rows, and of the market's opening and closes."""
    if isinstance(table.index, pd.DatetimeIndex) != (clock.days is not None):
        wanted = "period numbers" if clock.days is None else "dates"
        raise InputError(f"The rows of {flag} must be labelled with {wanted}, as the market's are.")
    if clock.days is not None:
        return to_days(table.index.to_numpy()), clock.days
    if market.renumbered:
        raise InputError(
            f"The rows of {flag} could be numbered as the data's are, or as periods, which count "
            "the returns from 1. A wrong guess could be look-ahead. Give both dates."
        )
    first = market.relatives.index[0]
    return table.index.to_numpy(), np.arange(first - 1, first + market.periods)


def _span(times: Array, clock: Clock) -> str:
    first, last = times[[0, -1]].astype(int if clock.days is None else "datetime64[D]")
    return f"{first} to {last}"


def _last_known(
    table: pd.DataFrame, market: Market, clock: Clock, flag: str, notices: list[Notice]
) -> Array:
    """At each close, each asset's latest value up to that date."""
    times, closes = _times(table, market, clock, flag)
    reach = np.diff(times).max() if len(times) > 1 else np.inf
    if times[0] > closes[-1] or times[-1] + reach < closes[0]:
        raise InputError(
            f"{flag} runs from {_span(times, clock)}, and the market from {_span(closes, clock)}. "
            "Give a table for the market's dates."
        )
    if times[-1] + 2 * reach < closes[-1]:
        text = (
            f"The rows of {flag} run from {_span(times, clock)}, and the market from "
            f"{_span(closes, clock)}. The last of them stands until the market's end."
        )
        notices.append(Notice("table-ends", "caution", text))
    known = table.reindex(columns=market.assets).ffill().to_numpy(float)
    blank = np.full((1, len(market.assets)), np.nan)
    return np.vstack([blank, known])[times.searchsorted(closes, side="right")]


def _signal(name: str, given: Any, market: Market, clock: Clock, notices: list[Notice]) -> Array:
    flag = f"the signal {name}"
    table = respelt(read_dated(given, "signal", flag, side_reading(market)).values, market.assets)
    lacking, strangers = matched(table.columns, market.assets, flag)
    notices += unused(strangers, flag)
    if lacking:
        text = (
            f"These have no value in {flag}, so take their group's median: {listing(lacking, 8)}."
        )
        notices.append(Notice("signal-lacks", "caution", text))
    values = _last_known(table, market, clock, flag, notices)
    if (late := int(np.isnan(values).all(axis=1).sum())) > max(1, market.periods / 20):
        text = f"Until {flag} begins, after {late:,} periods, its slots hold equal weights."
        notices.append(Notice("signal-late", "caution", text))
    return values


def _given_volume(given: Any, market: Market, clock: Clock, notices: list[Notice]) -> Array:
    """The money traded in each period. A finer table is summed."""
    table = respelt(read_volume(given, market, side_reading(market)), market.assets)
    notices += require_all(table.columns, market.assets, "--volume")
    times, closes = _times(table, market, clock, "--volume")
    if market.dates is not None and spacing(table.index) >= 4 * spacing(market.dates):
        raise InputError(
            "--volume has far fewer rows than the prices. Give one for each of their dates."
        )
    table = table[market.assets]
    during = (times >= closes[0]) & (times <= closes[-1])
    during &= (times > closes[0]) | (clock.trading_days == 1)  # It would be only part of a period.
    sums = table[during].groupby(closes.searchsorted(times[during])).sum(min_count=1)
    return sums.reindex(range(len(closes))).to_numpy(float) * market.panels.get(FX, 1)


def _check_aum_unit(market: Market) -> None:
    """Refuse a market in which an amount of money could mean two things."""
    codes = sorted({market.currencies.get(asset, "") for asset in market.assets} - {""})
    if len(codes) > 1:
        raise InputError(f"--aum needs one currency, not {listing(codes)}. Give --currency CODE.")
    for code in codes:
        currency, part = whole_unit(code)
        if part < 1:
            raise InputError(
                f"The prices are in {code}, a small unit of {currency}, and --aum could be in "
                f"either. Give --currency {currency}, and the amount in {currency}."
            )


def _no_volume(assets: list[str], notices: Iterable[str]) -> InputError:
    remedy = "Give it with --volume SOURCE."
    if any(isinstance(one, Notice) and one.code == OLD_CACHE for one in notices):
        remedy = (
            "An earlier release cached Yahoo's prices without it. Run once with --refresh, or give "
            "--volume SOURCE."
        )
    return InputError(
        f"--aum needs the money traded, and there is no volume for {listing(assets, 10)}. {remedy}"
    )


def _volume(given: Any, market: Market, clock: Clock, notices: list[Notice]) -> Array:
    if given is None and VOLUME not in market.panels:
        raise _no_volume([market.name], market.notices)
    _check_aum_unit(market)
    volume = (
        market.panels[VOLUME] if given is None else _given_volume(given, market, clock, notices)
    )
    known = volume > 0
    # A stretch without volume would trade free of impact.
    rows = np.flatnonzero(np.r_[True, known.any(axis=1), True])
    if np.diff(rows).max() > clock.periods_in(MIN_DAYS, least=2) or not known.any():
        k, labels = int(np.diff(rows).argmax()), market.relatives.index.astype(str)
        first, last = labels[max(rows[k] - 1, 0)], labels[rows[k + 1] - 3]
        raise InputError(
            f"There is no volume from {first} to {last}, so impact cannot be measured then. Give "
            "--volume for those dates, or leave them out with --start or --end."
        )
    if none := list(market.relatives.columns[~known.any(axis=0) & market.priced.any(axis=0)]):
        raise _no_volume(none, market.notices if given is None else notices)
    return volume


def _market_values(given: Any, market: Market, clock: Clock, notices: list[Notice]) -> Array:
    flag = "--market-values"
    table = respelt(
        read_dated(given, "market value", flag, side_reading(market)).values, market.assets
    )
    notices += require_all(table.columns, market.assets, flag)
    if (least := table[market.assets].min()).min() < 0:
        raise InputError(
            f"{least.idxmin()} has {least.min():g} in {flag}. Give values of 0 or more."
        )
    times, closes = _times(table, market, clock, flag)
    rows, levels = np.maximum(closes.searchsorted(times, side="right") - 1, 0), price_levels(market)
    shares = table[market.assets] / (levels / market.panels.get(FX, 1))[rows]
    values = _last_known(shares, market, clock, flag, notices) * levels
    if late := int(np.isnan(values).all(axis=1).sum()):
        text = f"Until {flag} begins, after {late:,} periods, cap-weighted holds equal weights."
        notices.append(Notice("market-values-late", "caution", text))
    return values


def without_index(market: Market, index: Any) -> tuple[Market, Array | None]:
    """If the index is one of the market's columns: the rest of them, and its growth."""
    if not isinstance(index, str):
        return market, None
    if index not in market.assets:
        is_path = TABLE_FILE.fullmatch(index) or names_a_file(index)
        if is_path or is_named_source(index):
            return market, None
        where = "for --index (it is no file either, and a ticker is written yahoo:SPY)"
        raise unknown("column", index, market.assets, where)
    priced = market.priced[:, market.assets.index(index)]
    if not priced[0] or not priced[-3:].any():
        raise InputError(
            f"The index {index} has no price at the market's {'end' if priced[0] else 'start'}. "
            "Keep to its dates with --start and --end."
        )
    if not (rest := [asset for asset in market.assets if asset != index]):
        raise InputError(f"{index} is the index, and the market has nothing else to trade.")
    growth, traded = market.relatives[index].fillna(1).to_numpy(), market.slice(assets=rest)
    own = {asset: code for asset, code in market.currencies.items() if asset != index}
    return replace(traded, currencies=own), growth


def _yardsticks(market: Market, trading: TradingOptions, column: Array | None) -> dict[str, Array]:
    """The growth of the index and of cash. `column` is that of an index that the market held."""
    if trading.index is None and trading.risk_free is None:
        return {}
    from mtportfolio.data_sources.yahoo.indices import notify_price_index
    from mtportfolio.data_sources.yardsticks.index import read_index
    from mtportfolio.data_sources.yardsticks.risk_free import read_risk_free

    series, reading = {}, side_reading(market)
    if column is not None:
        series[INDEX] = column
        notify_price_index(trading.index)
    elif trading.index is not None:
        series[INDEX] = read_index(trading.index, market, reading)
    if trading.risk_free is not None:
        series[CASH] = read_risk_free(trading.risk_free, market, reading)
    return series


def with_side_tables(
    market: Market, trading: TradingOptions, clock: Clock
) -> tuple[Market, list[Notice]]:
    """The market with the side tables that the options use, and no others."""
    market, index = without_index(market, trading.index)
    notices: list[Notice] = []
    panels = {
        SIGNAL + name: _signal(name, given, market, clock, notices)
        for name, given in trading.named_signals().items()
    }
    if trading.aum is not None:
        panels[VOLUME] = _volume(trading.volume, market, clock, notices)
    if trading.market_values is not None:
        panels[MARKET_VALUE] = _market_values(trading.market_values, market, clock, notices)
    series = _yardsticks(market, trading, index)
    if trading.factors:
        from mtportfolio.data_sources.yardsticks.factors import read_factors

        series |= read_factors(trading.factors, market, side_reading(market))
    return replace(market, panels=panels, series=series), notices
