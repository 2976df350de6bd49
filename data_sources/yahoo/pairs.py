"""Finding and downloading the exchange rates that turn one currency into another."""

from dataclasses import replace

import pandas as pd

from mtportfolio.data_sources.yahoo import cache
from mtportfolio.data_sources.yahoo.client import UnknownTickerError
from mtportfolio.data_sources.yahoo.read import read_yahoo
from mtportfolio.errors import InputError, as_typed, listing
from mtportfolio.notices import collecting, pass_on
from mtportfolio.options import ReadingOptions

_DOLLAR = "USD"


def download_rates(currencies: list[str], base: str, reading: ReadingOptions) -> pd.DataFrame:
    """A column for each of Yahoo's pairs that is needed to turn these currencies into `base`."""
    series = [rates for currency in currencies for rates in _route(currency, base, reading)]
    return pd.concat({str(rates.name): rates for rates in series}, axis=1, sort=True)


def _route(currency: str, base: str, reading: ReadingOptions) -> list[pd.Series]:
    """The pair of the two currencies or, if Yahoo has too little of it, each with the dollar."""
    direct = _tickers(currency, base)
    legs = []
    if _DOLLAR not in (currency, base):
        legs = [_tickers(currency, _DOLLAR), _tickers(base, _DOLLAR)]
    routes = [[direct], legs] if legs else [[direct]]
    # A route that is cached goes first, so that a repeat needs no network.
    routes.sort(key=lambda route: not all(any(map(_is_cached, leg)) for leg in route))
    too_short = None
    for route in routes:
        with collecting() as notices:
            found = [_first_known(leg, reading) for leg in route]
        series = [rates for rates in found if rates is not None]
        if len(series) < len(route):
            continue
        if all(rates.index[0] <= pd.Timestamp(str(reading.start)) for rates in series):
            pass_on(notices)
            return series
        if too_short is None or _start(series) < _start(too_short):
            too_short = series
    if too_short is not None:
        return too_short  # The assets in that currency may be listed late too.
    raise _no_route(currency, base, [leg[0] for leg in (direct, *legs)], reading)


def _start(series: list[pd.Series]) -> pd.Timestamp:
    return max(rates.index[0] for rates in series)


def _tickers(currency: str, other: str) -> list[str]:
    """Yahoo's names for a pair, either way round. JPY=X is short for USDJPY=X."""
    tickers = [f"{currency}{other}=X", f"{other}{currency}=X"]
    if other == _DOLLAR:
        tickers.append(f"{currency}=X")
    if currency == _DOLLAR:
        tickers.append(f"{other}=X")
    return tickers


def _is_cached(ticker: str) -> bool:
    return cache.load_history(ticker) is not None


def _first_known(tickers: list[str], reading: ReadingOptions) -> pd.Series | None:
    """The rates under the first of these names that has any, of which cached ones go first."""
    cached = [ticker for ticker in tickers if _is_cached(ticker)]
    others = [] if reading.offline else [ticker for ticker in tickers if ticker not in cached]
    for ticker in cached + others:
        try:
            panel = read_yahoo(ticker, replace(reading, repair=False), sectors=False)
        except UnknownTickerError:
            continue
        rates = panel.values[ticker].dropna()
        if not rates.empty:
            return rates
    return None


def _no_route(currency: str, base: str, tried: list[str], reading: ReadingOptions) -> InputError:
    file = as_typed("--fx", placeholder="FILE")
    if reading.offline:
        return InputError(
            f"The cache at {cache.folder()} has no exchange rate of {currency} in {base}. Run once "
            f"without {as_typed('--offline')}, or give {file}, or leave each asset in its own "
            f"currency with {as_typed('--currency', 'local')}."
        )
    return InputError(
        f"Yahoo has no exchange rate of {currency} in {base}, directly or through the dollar "
        f"({listing(tried)}). Give the rates with {file}, or leave each asset in its own currency "
        f"with {as_typed('--currency', 'local')}."
    )
