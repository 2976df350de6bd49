"""Converting a market to one currency."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mtportfolio.data_sources.money.units import whole_currencies, whole_unit
from mtportfolio.data_sources.picking import picked_market
from mtportfolio.data_sources.schemes import split_scheme
from mtportfolio.data_sources.side_options import side_options
from mtportfolio.errors import InputError, as_typed, listing
from mtportfolio.market.market import FX, VOLUME, Conversion, Market
from mtportfolio.notices import Notice, collecting, notify
from mtportfolio.options import FROM_PYTHON, ReadingOptions, plain
from mtportfolio.options.reading import LOCAL

CURRENCY_OPTIONS = ("currency", "currencies", "fx")
_MIXED = "mixed-currencies"


def convert(market: Market, reading: ReadingOptions) -> Market:
    """The market in the currency that the options ask for.

    If they ask for none and its assets are in several, Yahoo's tickers are converted to the
    commonest, and any other market is refused.
    """
    if reading.currency is None:
        return _by_default(market, reading)
    if market.conversion is not None:
        if _only_repeats(reading, market.conversion):
            return market
        market = _undone(market, market.conversion)
    origin = {"sources": [FROM_PYTHON], **market.origin, **_recorded(reading)}
    notices = tuple(one for one in market.notices if getattr(one, "code", "") != _MIXED)
    market = replace(market, origin=origin, notices=notices)
    if reading.currency == LOCAL:
        return _left_as_it_is(market)
    with collecting() as said:
        market = _converted(market, reading.currency, reading)
    return replace(market, notices=(*market.notices, *said))


def keeps_local(market: Market) -> bool:
    """Whether the user asked for each figure to stay in its own currency."""
    return market.origin.get("currency") == LOCAL


def from_yahoo(market: Market) -> list[bool]:
    """Whether each of the market's sources is a list of Yahoo's tickers."""
    schemes = map(split_scheme, market.origin.get("sources", ()))
    return [parts is not None and parts[0] == "yahoo" for parts in schemes]


def _by_default(market: Market, reading: ReadingOptions) -> Market:
    if len(whole_currencies(market.currencies.values())) < 2 or keeps_local(market):
        return market
    all_known = market.currencies.keys() >= set(market.assets)
    if not (all_known and all(from_yahoo(market))):
        raise InputError(
            f"Currencies are mixed: {_holders(market)}. Give "
            f"{as_typed('--currency', _commonest(market))} or another code to convert them, or "
            f"{as_typed('--currency', LOCAL)} to leave out moves in exchange rates."
        )
    base = _commonest(market)
    with collecting() as said:
        text = (
            f"Currencies are mixed: {_holders(market)}. Prices and all amounts of money are in "
            f"the commonest, {base}. {as_typed('--currency', placeholder='CODE')} chooses another."
        )
        notify("commonest-currency", "caution", text)
        converted = _converted(market, base, reading)
    assert converted.conversion is not None
    conversion = replace(converted.conversion, unconverted=market, notices=tuple(said))
    return replace(converted, conversion=conversion, notices=(*market.notices, *said))


def _commonest(market: Market) -> str:
    """The currency of the most assets. A tie goes to the dollar, and then by the alphabet."""
    counts = Counter(whole_unit(code).currency for code in market.currencies.values())
    return min(counts, key=lambda currency: (-counts[currency], currency != "USD", currency))


def _holders(market: Market) -> str:
    """Each currency, with a few of its assets."""
    assets: dict[str, list[str]] = {}
    for asset, code in market.currencies.items():
        assets.setdefault(code, []).append(asset)
    return listing(f"{code} ({listing(names, 3)})" for code, names in assets.items())


def _only_repeats(reading: ReadingOptions, conversion: Conversion) -> bool:
    """Whether the options ask for just the conversion that was asked for before."""
    plain_request = reading.currencies is None and reading.fx is None
    return conversion.stated and plain_request and reading.currency == conversion.currency


def _undone(market: Market, conversion: Conversion) -> Market:
    """The market without a conversion that the user did not ask for."""
    if conversion.unconverted is None:
        raise InputError(
            f"The market was already converted to {conversion.currency}. Load it again without "
            f"{as_typed('--currency')}."
        )
    notices = tuple(notice for notice in market.notices if notice not in conversion.notices)
    unconverted = conversion.unconverted
    if market.assets != unconverted.assets:
        unconverted = picked_market(unconverted, market.assets)
    return replace(unconverted, notices=notices, origin=market.origin)


def _left_as_it_is(market: Market) -> Market:
    if len(whole_currencies(market.currencies.values())) < 2:
        return market
    text = (
        f"Currencies are mixed: {_holders(market)}. Nothing was converted, so the results leave "
        "out moves in exchange rates."
    )
    return replace(market, notices=(*market.notices, Notice(_MIXED, "caution", text)))


def _converted(market: Market, base: str, reading: ReadingOptions) -> Market:
    """The market with its returns, last prices and volume in the currency `base`."""
    # The readers of rates are imported late, so that a run without them starts quickly.
    from mtportfolio.data_sources.money.exchange_rates import FROM_YAHOO, read_rates

    own = _own_currencies(market, reading)
    fx = reading.fx
    if fx is None and any(from_yahoo(market)):
        fx = FROM_YAHOO
    exchange = read_rates(fx, own.values(), base, market, reading)
    codes = np.array([own[asset] for asset in market.assets])
    rates = np.empty(market.priced.shape)
    for code in dict.fromkeys(own.values()):
        needed = np.asarray(market.priced[:, codes == code].any(axis=1))
        rates[:, codes == code] = exchange.at_closes(code, market, needed)[:, None]
    # A return after a gap runs from the last price, and so from the rate of that price's day.
    at_last_price = pd.DataFrame(np.where(market.priced, rates, np.nan)).ffill().to_numpy()
    panels = {**market.panels, FX: rates}
    if VOLUME in panels:
        panels[VOLUME] = panels[VOLUME] * rates
    last_prices = market.last_prices
    if last_prices is not None:
        last_prices = last_prices[market.assets] * at_last_price[-1]
    _notify_rates(codes, at_last_price[-1], base)
    return replace(
        market,
        relatives=market.relatives * (rates[1:] / at_last_price[:-1]),
        last_prices=last_prices,
        panels=panels,
        currencies=dict.fromkeys(market.assets, base),
        conversion=Conversion(currency=base, fx=fx),
    )


def _notify_rates(codes: NDArray[np.str_], rates: NDArray[np.float64], base: str) -> None:
    """Show a rate for each currency. One near 1 that is misnamed cannot be told from a true one."""
    last_rates = dict(zip(codes, rates, strict=True))
    used = [f"1 {code} = {rate:.4g} {base}" for code, rate in last_rates.items() if code != base]
    if used:
        text = f"Converted to {base}, unhedged. At the last prices, {listing(used)}."
        notify("converted", "info", text)


def _recorded(reading: ReadingOptions) -> dict[str, Any]:
    """The options of the conversion, as a config file holds them."""
    given = {name: getattr(reading, name) for name in CURRENCY_OPTIONS}
    if isinstance(reading.currencies, pd.Series):
        given["currencies"] = reading.currencies.to_dict()
    return plain(given)


def _own_currencies(market: Market, reading: ReadingOptions) -> dict[str, str]:
    """Each asset's currency: as the option `currencies` gives it, or else as the source does."""
    known = market.currencies
    given = _given_currencies(reading)
    own = {asset: given.get(asset) or known.get(asset, "") for asset in market.assets}
    _check_codes(own, given)
    changed = [
        f"{asset} in {code}, not {known[asset]}"
        for asset, code in own.items()
        if asset in known and whole_unit(known[asset]) != whole_unit(code)
    ]
    if changed:
        text = f"The currencies given overrule the source's: {listing(changed, 5)}."
        notify("currency-overruled", "caution", text)
    return own


def _given_currencies(reading: ReadingOptions) -> dict[str, str]:
    if reading.currencies is None:
        return {}
    from mtportfolio.data_sources.files.keyed import read_currencies

    return read_currencies(reading.currencies, side_options(vars(reading)))


def _check_codes(own: dict[str, str], given: dict[str, str]) -> None:
    option = as_typed("--currencies", placeholder="FILE")
    lacking = [asset for asset, code in own.items() if not code]
    if lacking:
        text = (
            f"The currency of {listing(lacking, 10)} is not known. Give {option}, with the columns "
            "asset,currency and a row for each of them."
        )
        strangers = [asset for asset in given if asset not in own]
        if strangers:
            text += f" The one given names {listing(strangers, 5)}, which the market lacks."
        raise InputError(text)
    misspelt = [asset for asset, code in own.items() if not re.fullmatch("[A-Za-z]{3}", code)]
    if misspelt:
        raise InputError(
            f"The currency of {misspelt[0]} is given as {own[misspelt[0]][:20]!r}, which is no ISO "
            f"code. Give one, such as EUR, or GBp for pence, in {option}."
        )
