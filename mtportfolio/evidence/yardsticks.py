"""Figures of risk and return against an index, or else the benchmark, and against cash."""

import math

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.storage.data import Summary

YARDSTICKS = ("beta", "alpha", "tracking_error", "information_ratio", "sortino", "calmar")
_STILL = 1e-12  # A deviation this small is rounding.


def _ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom > _STILL else math.nan


def yardsticks(
    entry: Summary, growth: Array, market: Array, cash: Array, per_year: float
) -> Summary:
    """The figures of one strategy, from each period's growth. An undefined one is NaN."""
    excess, premium, active = growth - cash, market - cash, growth - market
    spread = premium.std(ddof=1)
    beta = _ratio(_ratio(float(np.cov(excess, premium)[0, 1]), spread), spread)
    tracking = active.std(ddof=1) * math.sqrt(per_year)
    downside = math.sqrt(np.square(np.minimum(excess, 0)).mean())
    figures = (
        beta,
        per_year * (excess.mean() - beta * premium.mean()),
        tracking,
        _ratio(per_year * active.mean(), tracking),
        _ratio(math.sqrt(per_year) * excess.mean(), downside),
        _ratio(entry["cagr"], entry["max_drawdown"]),
    )
    return dict(zip(YARDSTICKS, map(float, figures), strict=True))
