"""Converting a market to one currency."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.data_sources.exchange_rates import FROM_YAHOO, read_rates, whole_unit
from mtportfolio.data_sources.schemes import split_scheme
from mtportfolio.data_sources.side_options import side_options
from mtportfolio.errors import InputError, listing
from mtportfolio.market.market import FX, VOLUME, Market
from mtportfolio.notices import Notice
from mtportfolio.options import FROM_PYTHON, ReadingOptions, plain

CURRENCY_OPTIONS = ("currency", "currencies", "fx")


class Converted(dict[str, str]):
    """The `currencies` of a converted market, with the rates' source, to convert an index by."""

    base: str
    fx: Any


def convert(market: Market, reading: ReadingOptions) -> Market:
    """The market with its returns, last prices and volume in the currency `reading.currency`."""
    base = reading.currency
    if base is None:
        return market
    if isinstance(market.currencies, Converted):
        if base == market.currencies.base and reading.currencies is None and reading.fx is None:
            return market
        raise InputError(
            f"The market was already converted to {market.currencies.base}. Load it again "
            "without --currency."
        )
    own, notices = _own_currencies(market, reading)
    fx = FROM_YAHOO if reading.fx is None and _has_tickers(market) else reading.fx
    exchange = read_rates(fx, own.values(), base, market, reading)
    codes, rates = np.array([own[asset] for asset in market.assets]), np.empty(market.priced.shape)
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
    currencies = Converted(dict.fromkeys(market.assets, base))
    currencies.base, currencies.fx = base, fx
    # The notice gives a rate, since one near 1 that is upside down cannot be told from a true one.
    last_rates = dict(zip(codes, at_last_price[-1], strict=True))
    if used := [f"1 {c} = {rate:.4g} {base}" for c, rate in last_rates.items() if c != base]:
        text = f"Converted to {base}, unhedged. At the last prices, {listing(used)}."
        notices.append(Notice("converted", "info", text))
    kept = [one for one in market.notices if getattr(one, "code", "") != "mixed-currencies"]
    return replace(
        market,
        relatives=market.relatives * (rates[1:] / at_last_price[:-1]),
        last_prices=last_prices,
        notices=(*kept, *notices, *exchange.notices),
        panels=panels,
        currencies=currencies,
        origin={"sources": [FROM_PYTHON], **market.origin, **_recorded(reading)},
    )


def _recorded(reading: ReadingOptions) -> dict[str, Any]:
    given = {name: getattr(reading, name) for name in CURRENCY_OPTIONS}
    if isinstance(reading.currencies, pd.Series):
        given["currencies"] = reading.currencies.to_dict()
    return plain(given)


def _has_tickers(market: Market) -> bool:
    schemes = map(split_scheme, market.origin.get("sources", ()))
    return any(parts[0] == "yahoo" for parts in schemes if parts)


def _own_currencies(market: Market, reading: ReadingOptions) -> tuple[dict[str, str], list[Notice]]:
    """Each asset's currency: as `--currencies` gives it, or else as the source does."""
    known, given, notices = market.currencies, {}, list[Notice]()
    if reading.currencies is not None:
        from mtportfolio.data_sources.files.keyed import read_labels

        options = side_options(vars(reading))
        given = read_labels(
            reading.currencies, "asset", "currency", "--currencies", options, notices
        )
    own = {asset: given.get(asset) or known.get(asset, "") for asset in market.assets}
    if lacking := [asset for asset, code in own.items() if not code]:
        strangers = listing((asset for asset in given if asset not in own), 5)
        raise InputError(
            f"The currency of {listing(lacking, 10)} is not known. Give --currencies FILE, with "
            "the columns asset,currency and a row for each of them."
            + (f" The one given names {strangers}, which the market lacks." if strangers else "")
        )
    for asset, code in own.items():
        if not re.fullmatch("[A-Za-z]{3}", code):
            raise InputError(
                f"The currency of {asset} is given as {code[:20]!r}, which is no ISO code. Give "
                "one, such as EUR, or GBp for pence, in --currencies FILE."
            )
    changed = [
        f"{asset} in {code}, not {known[asset]}"
        for asset, code in own.items()
        if asset in known and whole_unit(known[asset]) != whole_unit(code)
    ]
    if changed:
        text = f"The currencies given overrule the source's: {listing(changed, 5)}."
        notices.append(Notice("currency-overruled", "caution", text))
    return own, notices
