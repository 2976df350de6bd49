"""What an account holds, from a list of positions or a broker's export."""

import re
from collections.abc import Collection
from os import PathLike

import numpy as np
import pandas as pd

from mtportfolio.data_sources.files.column_names import key
from mtportfolio.data_sources.files.numerals import (
    currency_of,
    read_numbers,
)
from mtportfolio.data_sources.files.records import ASSET, open_side, read_records
from mtportfolio.errors import InputError
from mtportfolio.options import ReadingOptions

_SHARES = """shares quantity qty units sharesheld numberofshares position holding holdings
    anzahl stück stückzahl quantité cantidad quantità quantidade"""
_WORTH = "cash value marketvalue currentvalue amount balance"
_CASH = re.compile(r"cash(balance|usd|eur|gbp|(and)?cash(investments|equivalents))?")


def read_holdings(
    path: str | PathLike[str], reading: ReadingOptions, market: Collection[str] = ()
) -> pd.Series:
    """The shares of each asset, summed over its lots, and the amount of cash under "cash".

    `market` has the assets' names, one of which may be a word for cash.
    """
    records = read_records(
        open_side(path, reading),
        {"asset": ASSET, "shares": _SHARES, "value": _WORTH},
        "asset,shares",
    )
    names = records.texts("asset")
    money = {name for name in names if _CASH.fullmatch(key(name))}
    if money and all(name in market for name in money):
        raise InputError(
            f"{path}: {min(money)} could be money, or the asset of that name. Give the money a row "
            "of its own called cash, even if it is 0."
        )
    assets = ["cash" if name in money and name not in market else name for name in names]
    amounts = records.amounts("shares", reading.decimal)
    if any("%" in row[records.columns["shares"]] for row in records.rows):
        raise InputError(f"{path} holds percentages. Give numbers of shares, and cash as money.")
    if len({currency_of(name.upper()) for name in money} - {None}) > 1:
        raise InputError(f"{path} has cash in several currencies. Give it in that of the prices.")
    # Brokers give cash a quantity of 1, or none, and its amount as the value.
    unstated = np.flatnonzero((np.array(assets) == "cash") & (np.isnan(amounts) | (amounts <= 1)))
    if len(unstated) and "value" in records.columns:
        mark = records.mark("value", reading.decimal)
        values = read_numbers(records.grid.pick(unstated), records.columns["value"], "value", mark)
        amounts[unstated] = np.fmax(amounts[unstated], values.values)
    records.check("amount", amounts)
    holdings = pd.Series([*amounts, 0.0], index=[*assets, "cash"])
    return holdings.groupby(level=0, sort=False).sum()
