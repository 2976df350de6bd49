"""The Treasury bill's return in French's daily files, which is rounded too coarsely to use.

`RF` has two decimals of a percent, so on daily rows it moves in steps of 2.5% a year. French makes
it by spreading the month's return over the trading days, and that can be done again more finely.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.data_sources.align import is_daily
from mtportfolio.data_sources.french.factors import RISK_FREE, factor_returns
from mtportfolio.data_sources.french.read import read_french
from mtportfolio.data_sources.schemes import split_scheme
from mtportfolio.errors import InputError
from mtportfolio.notices import collecting, notify
from mtportfolio.options import ReadingOptions

_STEP = 0.0001  # Of a return that is written with two decimals of a percent
_DAILY = re.compile("(?i)_daily")


def with_exact_bills(factors: pd.DataFrame, source: Any, reading: ReadingOptions) -> pd.DataFrame:
    """Factors as fractions, with a rounded daily `RF` worked out from the monthly data set."""
    rounded = factors[RISK_FREE]
    if not is_daily(rounded.index):
        return factors
    if not np.allclose(rounded / _STEP, (rounded / _STEP).round()):
        return factors
    monthly = _monthly_bills(source, reading)
    if monthly is None:
        text = (
            "French's daily RF has two decimals, so cash and the market that is made from it can "
            "be off by 1.3% a year. The monthly file, such as french:F-F_Research_Data_Factors, "
            "gives the risk-free rate more exactly, for daily data too."
        )
        notify("rounded-rate", "serious", text)
        return factors
    months = rounded.index.to_period("M")
    trading_days = rounded.groupby(months).transform("size")
    growth = 1 + monthly.to_period("M").reindex(months).to_numpy()
    exact = growth ** (1 / trading_days) - 1
    # A month that only one of the files has in full keeps its rounded figures.
    agrees = (exact - rounded).abs() < _STEP
    text = "French's daily RF is rounded, so it was worked out again from the monthly data set."
    notify("monthly-rate", "info", text)
    return factors.assign(**{RISK_FREE: exact.where(agrees, rounded)})


def _monthly_bills(source: Any, reading: ReadingOptions) -> pd.Series | None:
    """`RF` from the monthly twin of a downloaded daily data set, if it can be had."""
    parts = split_scheme(source)
    if parts is None or not _DAILY.search(parts[1]):
        return None
    try:
        with collecting():  # The daily data set has already said how old the cache is.
            factors = factor_returns(read_french(_DAILY.sub("", parts[1]), reading).values)
    except InputError:
        return None
    return None if factors is None else factors[RISK_FREE]
