"""Exchange rates, from a table or from Yahoo, at a market's closes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mtportfolio.data_sources.align import closing_dates, last_known, not_covered
from mtportfolio.data_sources.schemes import SCHEMES, split_scheme
from mtportfolio.data_sources.side_options import side_notices, side_options
from mtportfolio.errors import InputError, listing
from mtportfolio.market.market import Market
from mtportfolio.notices import Notice
from mtportfolio.options import ReadingOptions

FROM_YAHOO = "yahoo:"  # As --fx, it downloads whichever rates are needed.
MAX_AGE_DAYS = 10
_HUNDREDTHS = {"GBp": "GBP", "GBX": "GBP", "ZAc": "ZAR", "ZAC": "ZAR", "ILA": "ILS", "USX": "USD"}
_PAIR = re.compile(r"([A-Z]{3})[ /_.-]?([A-Z]{3})?(=X)?")
# Roughly what a dollar buys of the currencies that have stayed within a factor of five of that
# since 1971. A rate that is far further off is upside down, or in another unit.
_PER_DOLLAR = dict.fromkeys(("USD", "EUR", "GBP", "CHF", "CAD", "AUD", "NZD", "SGD"), 1)
_PER_DOLLAR |= dict.fromkeys(("HKD", "CNY", "SEK", "NOK", "DKK"), 7)
_PER_DOLLAR |= {"TWD": 30, "THB": 30, "INR": 40, "JPY": 130, "KRW": 1000}
_FAR_OFF, _JUMP = 20, 1.8


def whole_unit(code: str) -> tuple[str, float]:
    """A currency's ISO code, and the part of it that the given unit is: GBp is 0.01 GBP."""
    whole = _HUNDREDTHS.get(code) or _HUNDREDTHS.get(code.upper())
    return (whole, 0.01) if whole else (code.upper(), 1.0)


@dataclass(frozen=True)
class ExchangeRates:
    """The value of each currency, by its ISO code, in the currency `base`."""

    base: str
    series: dict[str, pd.Series]
    notices: list[Notice]

    def at_closes(
        self, code: str, market: Market, needed: NDArray[np.bool_] | bool = True
    ) -> NDArray[np.float64]:
        """The value of one unit at each close. It is NaN if unknown where it is not `needed`."""
        currency, part = whole_unit(code)
        if currency == self.base:
            return np.full(market.periods + 1, part)
        closes, series = closing_dates(market, "--currency"), self.series[currency]
        rates, ages = last_known(series, closes)
        if (lacking := (ages > MAX_AGE_DAYS) & needed).any():
            what = f"The rate of {currency} in --fx, which stands for {MAX_AGE_DAYS} days at most,"
            raise not_covered(what, series.index, closes[lacking.argmax()], market)
        return np.where(ages > MAX_AGE_DAYS, np.nan, part * rates)


def read_rates(
    fx: Any, codes: Iterable[str], base: str, market: Market, reading: ReadingOptions
) -> ExchangeRates:
    """The rates that turn these currencies into `base`. `fx` is a table, tickers or None."""
    wanted = sorted({whole_unit(code)[0] for code in codes} - {base})
    if not wanted:
        return ExchangeRates(base, {}, [])
    if fx is None:
        raise InputError(
            f"Rates are needed to convert {listing(wanted)} to {base}. Give --fx FILE, with dates "
            f"and a column such as {wanted[0]}{base}, or --fx yahoo:{wanted[0]}{base}=X."
        )
    closes = closing_dates(market, "--currency")
    table, notices = _table(fx, wanted, base, side_options(vars(reading), closes))
    series = {currency: _column(table, currency, base) for currency in wanted}
    for currency, rates in series.items():
        notices += _jumps(currency, rates.loc[closes[0] : closes[-1]])
    return ExchangeRates(base, series, notices)


def _table(
    fx: Any, wanted: list[str], base: str, reading: ReadingOptions
) -> tuple[pd.DataFrame, list[Notice]]:
    if parts := split_scheme(fx):
        text = parts[1] or ",".join(f"{currency}{base}=X" for currency in wanted)
        from mtportfolio.data_sources.yahoo.client import UnknownTickerError

        try:
            panel = SCHEMES[parts[0]].read(text, replace(reading, repair=False), False)
        except UnknownTickerError:
            if parts[1]:
                raise
            raise InputError(
                f"Yahoo does not have every exchange rate that is needed ({text}). Check the code "
                f"in --currency {base}, or give the rates with --fx FILE."
            ) from None
        first = pd.Timestamp(str(reading.start)) - pd.Timedelta(days=MAX_AGE_DAYS)
        return panel.values.loc[first : reading.end], side_notices(panel)
    from mtportfolio.data_sources.files.dated import read_dated

    if isinstance(fx, pd.Series) and fx.name is None:
        raise InputError(f"The Series in --fx has no name. Call it {wanted[0]}{base}, or its pair.")
    table = read_dated(fx, "rate", "--fx", reading).values
    if not isinstance(table.index, pd.DatetimeIndex):
        raise InputError("--fx has no dates. Give it a column of them.")
    return table, []


def _pair(name: str, base: str) -> tuple[str, str] | None:
    """The currency that a column prices, and the one in which it does."""
    if not (found := _PAIR.fullmatch(name.upper())):
        return None
    if found[2]:
        return found[1], found[2]
    return ("USD", found[1]) if found[3] else (found[1], base)  # Yahoo's JPY=X is USDJPY.


def _column(table: pd.DataFrame, currency: str, base: str) -> pd.Series:
    names = [name for name in table if _pair(name, base) in ((currency, base), (base, currency))]
    if len(names) > 1:
        raise InputError(f"--fx gives the rate of {currency} twice: {listing(names)}. Keep one.")
    if not names:
        raise InputError(
            f"--fx has no rate of {currency} in {base}, only {listing(table.columns, 10)}. Call a "
            f"column {currency}{base} if it gives {base} for one {currency}, or {base}{currency} "
            "if it is the other way round."
        )
    quotes, inverse = table[names[0]].dropna(), _pair(names[0], base) == (base, currency)
    if quotes.empty:
        raise InputError(
            f"--fx has no rate under {names[0]} for the market's dates. Give a source that has, "
            "or choose other dates with --start and --end."
        )
    for day, quote in quotes[quotes <= 0].items():
        raise InputError(
            f"--fx: {names[0]} is {quote:g} on {day:%Y-%m-%d}. Give rates, which are above zero, "
            "and not their changes."
        )
    _check_unit(quotes, *((base, currency) if inverse else (currency, base)))
    return 1 / quotes if inverse else quotes


def _check_unit(quotes: pd.Series, one: str, other: str) -> None:
    """Refuse quotes that cannot be the price of `one` currency in the `other`."""
    if one not in _PER_DOLLAR or other not in _PER_DOLLAR:
        return
    usual, given = _PER_DOLLAR[other] / _PER_DOLLAR[one], float(quotes.median())
    if 1 / _FAR_OFF < given / usual < _FAR_OFF:
        return
    upside_down = 1 / 5 < given * usual < 5
    raise InputError(
        f"--fx: by the column {quotes.name}, one {one} is worth about {given:.4g} {other}, which "
        "cannot be. "
        + (
            f"It looks like the inverse: call the column {other}{one}."
            if upside_down
            else f"Give the price of a single {one} in whole {other}."
        )
    )


def _jumps(currency: str, rates: pd.Series) -> list[Notice]:
    moves = (rates / rates.shift()).dropna()
    return [
        Notice(
            "fx-jump",
            "serious",
            f"The rate of {currency} moves by {move - 1:+,.0%} on {day:%Y-%m-%d}, which may be a "
            "wrong rate or a change of unit. It was used as it is.",
        )
        for day, move in moves[(moves > _JUMP) | (moves < 1 / _JUMP)].head(1).items()
    ]
