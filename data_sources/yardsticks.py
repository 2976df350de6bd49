"""An index, a risk-free rate and traded volume, read from sources of their own for a market."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mtportfolio.data_sources import checks
from mtportfolio.data_sources.align import (
    as_dated_by,
    closing_dates,
    last_known,
    not_covered,
    with_opening,
)
from mtportfolio.data_sources.currencies import Converted
from mtportfolio.data_sources.exchange_rates import read_rates, whole_unit
from mtportfolio.data_sources.files.dated import read_dated
from mtportfolio.data_sources.french.factors import EXCESS_MARKET, RISK_FREE, factor_returns
from mtportfolio.data_sources.join import relatives_of
from mtportfolio.data_sources.load import read_source
from mtportfolio.data_sources.named import NamedPanel
from mtportfolio.data_sources.panel import Panel
from mtportfolio.data_sources.schemes import split_scheme
from mtportfolio.data_sources.side_options import side_notices, side_options
from mtportfolio.data_sources.yahoo.read import read_yields
from mtportfolio.errors import InputError, listing
from mtportfolio.market.clock import clock_of, to_days
from mtportfolio.market.market import DAYS_A_YEAR, Market, from_prices
from mtportfolio.notices import Notice
from mtportfolio.options import ReadingOptions

Growth = NDArray[np.float64]
_LONGEST_HOLIDAY = 12  # Days for which a level may stand
_LAST_HOLIDAY = 3  # Weekdays by which a series may end before the market
_PRICE_INDEX = re.compile(r"\^(?!.*TR$|GDAXI|BVSP|XNDX|XCMP).+")  # Of Yahoo's tickers


def read_index(source: Any, market: Market, reading: ReadingOptions) -> tuple[Growth, list[Notice]]:
    """The growth of one price series in each period, from its last level known at each close."""
    closes = closing_dates(market, "--index")
    if isinstance(source, pd.Series):
        source = source.to_frame("index" if source.name is None else source.name)
    panels = read_source(source, side_options(vars(reading), closes))
    panel = panels[0]
    what = "--index" if isinstance(source, pd.DataFrame) else f"--index {source}"
    if (factors := factor_returns(panel.values)) is not None:
        returns = factors[EXCESS_MARKET] + factors[RISK_FREE]
        panel = replace(panel, values=returns.to_frame("market"), kind="returns")
        panel = replace(panel, currencies={"market": "USD"})
    _only_series(pd.concat([panel.values, *(p.values for p in panels[1:])], axis=1), what)
    levels, notices = _levels(panel, what, closes), side_notices(panel)
    near = levels.index[max(0, levels.index.searchsorted(closes[0]) - 1) :]
    step = checks.spacing(near[: near.searchsorted(closes[-1]) + 1])
    if step >= max(5, 2 * checks.spacing(closes)):
        raise InputError(
            f"{what} is coarser than the market: it has a value every {step:g} days, and the "
            f"market every {checks.spacing(closes):g}. Give an index that is at least as frequent."
        )
    notices += _check_span(what, levels.index, closes, market)
    at_closes, ages = last_known(levels, closes)
    if (old := ages > _LONGEST_HOLIDAY).any():
        raise not_covered(what, levels.index, closes[old.argmax()], market)
    if not panel.trusted:
        used = levels.loc[closes[0] : closes[-1]].to_frame(f"The index {levels.name}")
        notices += checks.jumps(from_prices("index", used), set()) if len(used) > 1 else []
    notices += price_index_notices(str(levels.name))
    at_closes *= _index_rates(panel.currencies.get(str(levels.name)), market, reading, notices)
    return at_closes[1:] / at_closes[:-1], notices


def price_index_notices(name: str) -> list[Notice]:
    """A notice if this is Yahoo's ticker of an index that leaves out dividends."""
    text = (
        f"{name} probably leaves out dividends, which flatters every strategy against it. Give a "
        "total-return index, such as yahoo:^SP500TR, or a fund that tracks it."
    )
    return [Notice("price-index", "serious", text)] if _PRICE_INDEX.fullmatch(name) else []


def _only_series(table: pd.DataFrame, what: str) -> pd.Series:
    if table.shape[1] != 1:
        raise InputError(
            f"{what} holds {table.shape[1]:,} series ({listing(table.columns, 5)}). Give one, or a "
            f"French factor file with the columns {EXCESS_MARKET} and {RISK_FREE}."
        )
    if not isinstance(table.index, pd.DatetimeIndex):
        raise InputError(f"{what} has no dates. Give it a column of them.")
    if (series := table.iloc[:, 0].dropna()).empty:
        raise InputError(f"{what} has no values. Check it.")
    return series


def _levels(panel: Panel, what: str, closes: pd.DatetimeIndex) -> pd.Series:
    """The panel's one series as prices."""
    prices = panel.kind == "prices"
    series = (panel.values if prices else relatives_of(panel)).iloc[:, 0].dropna()
    remedy = 'Give price levels, or simple returns in a column called "return".'
    holiday = pd.Timedelta(days=_LONGEST_HOLIDAY)
    used = series.loc[closes[0] - holiday if prices else None : closes[-1]]
    for day in used.index[~used.between(0, np.inf, inclusive="neither")]:
        value = panel.values.loc[day].iloc[0]
        raise InputError(f"{what} is {value:g} on {day:%Y-%m-%d}, which cannot be. {remedy}")
    try:
        if not panel.trusted and not isinstance(panel, NamedPanel):
            checks.check_values(replace(panel, values=panel.values.loc[used.index]), stated=False)
    except InputError:
        raise InputError(f"{what}: the numbers do not look like {panel.kind}. {remedy}") from None
    if prices:
        return series
    return pd.Series([1, *series.cumprod()], with_opening(series.index), name=series.name)


def _check_span(
    what: str, dates: pd.Index, closes: pd.DatetimeIndex, market: Market
) -> list[Notice]:
    """Refuse a series that begins after the market, or ends more than a holiday before it."""
    closes = as_dated_by(closes, dates)
    if dates[0] > closes[0]:
        raise not_covered(what, dates, closes[0], market)
    missed = len(pd.bdate_range(dates[-1] + pd.Timedelta(days=1), closes[-1]))
    if missed > _LAST_HOLIDAY:
        raise not_covered(what, dates, closes[-1], market)
    text = f"{what} ends on {dates[-1]:%Y-%m-%d}, and is taken to stand still after that."
    return [Notice("series-ends", "caution", text)] if missed else []


def _index_rates(
    code: str | None, market: Market, reading: ReadingOptions, notices: list[Notice]
) -> Growth | float:
    """What turns the index's levels into the market's currency."""
    currencies = market.currencies
    if isinstance(currencies, Converted):
        if code is None:
            text = f"The index's currency is not known, and is taken to be {currencies.base}."
            notices.append(Notice("index-currency", "caution", text))
            return 1.0
        exchange = read_rates(currencies.fx, [code], currencies.base, market, reading)
        notices += exchange.notices
        return exchange.at_closes(code, market)
    units = sorted({whole_unit(one)[0] for one in currencies.values()})
    if code and units and whole_unit(code)[0] not in units:
        text = (
            f"The index is in {code} and the assets are in {listing(units)}, so comparisons leave "
            "out moves in exchange rates. --currency converts both."
        )
        notices.append(Notice("index-currency", "serious", text))
    return 1.0


def read_risk_free(
    source: Any, market: Market, reading: ReadingOptions
) -> tuple[Growth, list[Notice]]:
    """The growth of cash in each period, from annual yields in percent or from French's RF."""
    closes = closing_dates(market, "--risk-free")
    options, parts = side_options(vars(reading), closes), split_scheme(source)
    given = isinstance(source, pd.Series | pd.DataFrame | dict)
    what, surely_percent = "--risk-free" if given else f"--risk-free {source}", True
    if parts and parts[0] == "yahoo":
        table, notices = read_yields(parts[1], options)
    elif parts:
        [panel] = read_source(source, options)
        table, notices = panel.values, side_notices(panel)
    else:
        dated = read_dated(source, "rate", "--risk-free", options)
        notices = []
        surely_percent = dated.percent
        table = 100 * dated.values if surely_percent else dated.values
    factors = factor_returns(table)
    if parts or factors is not None:
        notices += _dollar_rate_notices(what, market)
    if factors is not None:
        bills = _only_series(factors[[RISK_FREE]], what)
        dates = with_opening(bills.index)
        notices += _check_span(what, dates, closes, market)
        days = to_days(as_dated_by(closes, dates).to_numpy())
        return _accrued(to_days(dates.to_numpy()), np.log1p(bills.to_numpy()), days), notices
    yields = _only_series(table, what)
    if (parts and parts[0] == "french") or (yields.name == RISK_FREE and not given):
        raise InputError(
            f"{what} is no whole file of French's factors. Give one with the columns "
            f"{EXCESS_MARKET} and {RISK_FREE}, or annual yields in a column called rate."
        )
    notices += _check_yields(yields, what, surely_percent)
    return _from_yields(yields, what, market, closes), notices


def _dollar_rate_notices(what: str, market: Market) -> list[Notice]:
    units = sorted({whole_unit(code)[0] for code in market.currencies.values()})
    if not units or "USD" in units:
        return []
    text = (
        f"{what} is the rate on US dollars, and the assets are in {listing(units)}. It was used "
        "as it is."
    )
    return [Notice("rate-currency", "caution", text)]


def _check_yields(yields: pd.Series, what: str, surely_percent: bool) -> list[Notice]:
    remedy = "Give annual yields in percent, where 5 is 5% a year."
    for day, value in yields[~yields.between(-50, 99)].items():
        raise InputError(f"{what} is {value:g} on {day:%Y-%m-%d}, which is no yield. {remedy}")
    largest = yields.abs().max()
    if surely_percent or not (0 < largest < 0.25 or yields.median() > 25):
        return []
    likely = "fractions" if largest < 1 else "basis points or prices"
    text = (
        f"{what}: the highest yield is read as {largest:g}% a year, so the numbers may be "
        f"{likely}. {remedy} If they are that already, a percent sign after each says so."
    )
    return [Notice("yield-unit", "serious", text)]


def _from_yields(yields: pd.Series, what: str, market: Market, closes: pd.DatetimeIndex) -> Growth:
    days = clock_of(market, None).dated(what, "Leave it out.")
    starts = to_days(yields.index.to_numpy())
    if market.opening is None and starts[0] <= days[1]:
        starts[0] = min(starts[0], days[0])  # The opening is only assumed.
    if starts[0] > days[0]:
        raise not_covered(what, yields.index, closes[0], market)
    # The last yield may stand about as long as others did: a policy rate changes seldom.
    longest = np.diff(starts).max() if len(starts) > 1 else np.inf
    if days[-1] - starts[-1] > max(_LONGEST_HOLIDAY, 2 * longest):
        raise not_covered(what, yields.index, closes[-1], market)
    knots = np.append(starts, max(starts[-1], days[-1]) + 1)
    return _accrued(knots, np.log1p(yields.to_numpy() / 100) * np.diff(knots) / DAYS_A_YEAR, days)


def _accrued(knots: NDArray[np.int64], logs: Growth, days: NDArray[np.int64]) -> Growth:
    """The growth between `days`, if the log growth between `knots` accrues evenly by the day."""
    return np.exp(np.diff(np.interp(days, knots, np.append(0, logs.cumsum()))))
