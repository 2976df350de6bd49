"""Regressing strategies' excess returns on factors, with Newey and West's (1987) t-statistics."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtportfolio.evidence.significance import lags_for, newey_west
from mtportfolio.market.market import FACTOR, FACTOR_CASH, FACTOR_PERIODS
from mtportfolio.notices import notify
from mtportfolio.storage.data import BacktestData, log_wealth_of
from mtportfolio.storage.summaries import FactorFit

Floats = NDArray[np.float64]

_SPARE_OBSERVATIONS = 5  # Beyond the number of coefficients. With fewer, a fit says nothing.
_STILL = 1e-12  # A deviation this small is rounding.
_CALENDAR_RATES = (52, 12, 4, 2, 1)  # Weeks, months, quarters, halves and years, in a year


class _Observations(NamedTuple):
    """Rows are stretches of one or more periods. `excess` has a column for each strategy."""

    excess: Floats
    factors: dict[str, Floats]
    per_year: float


def _standard_errors(design: Floats, residuals: Floats, lags: int) -> Floats:
    """Each coefficient's error, allowing for uneven and autocorrelated residuals.

    statsmodels gives the same with `cov_type="HAC"`, but takes a second to import.
    """
    spread = newey_west(design * residuals[:, None], lags)
    inverse = np.linalg.inv(design.T @ design)
    return np.sqrt(np.diag(inverse @ spread @ inverse))


def _fit(excess: Floats, design: Floats, names: list[str], per_year: float) -> FactorFit:
    """The regression of one strategy. The first column of the design is the constant."""
    coefficients = np.linalg.lstsq(design, excess)[0]
    residuals = excess - design @ coefficients
    lags = lags_for(len(excess))
    t = np.full(len(coefficients), np.nan)
    if residuals.std() > _STILL:
        t = coefficients / _standard_errors(design, residuals, lags)
    r_squared = math.nan
    if excess.std() > _STILL:
        r_squared = float(1 - residuals.var() / excess.var())
    return FactorFit(
        alpha=float(per_year * coefficients[0]),
        alpha_t=float(t[0]),
        loadings=dict(zip(names, coefficients[1:].tolist(), strict=True)),
        loadings_t=dict(zip(names, t[1:].tolist(), strict=True)),
        r_squared=r_squared,
        observations=len(excess),
        lags=lags,
    )


def _observations(data: BacktestData, series: Mapping[str, Floats]) -> _Observations:
    """The stretches that lie wholly within the periods that are scored."""
    spanned = series[FACTOR_PERIODS]
    lasts = np.flatnonzero(spanned <= np.arange(1, len(spanned) + 1))
    lengths = spanned[lasts].astype(int)

    def returns(logs: Floats) -> Floats:
        return np.expm1(logs[lasts + 1] - logs[lasts + 1 - lengths])

    cash = returns(log_wealth_of(data.context[["cash"]]))
    if FACTOR_CASH in series:
        cash = series[FACTOR_CASH][lasts, None]
    per_year = data.summary["periods_per_year"]
    if lengths.size and np.median(lengths) > 1:
        per_year = min(_CALENDAR_RATES, key=lambda rate: abs(rate * lengths.mean() - per_year))
    elif lengths.size:
        per_year /= lengths.mean()
    names = [name for name in series if name.startswith(FACTOR)]
    return _Observations(
        excess=returns(log_wealth_of(data.growth)) - cash,
        factors={name.removeprefix(FACTOR): series[name][lasts] for name in names},
        per_year=per_year,
    )


def _obstacle(design: Floats) -> str:
    """Why no regression can be made, if none can."""
    count, coefficients = design.shape
    if count < coefficients + _SPARE_OBSERVATIONS:
        return f"{count} returns are too few for {coefficients - 1} factors"
    if np.linalg.matrix_rank(design) < coefficients:
        return "one factor is constant, or is a mix of the others"
    return ""


def add_factor_fits(data: BacktestData, series: Mapping[str, Floats]) -> None:
    """Give each strategy the key `factors`, if the market's `series` have any."""
    if FACTOR_PERIODS not in series:
        return
    observed = _observations(data, series)
    design = np.column_stack([np.ones(len(observed.excess)), *observed.factors.values()])
    obstacle = _obstacle(design)
    if obstacle:
        notify("no-regression", "caution", f"There is no regression on the factors: {obstacle}.")
    for entry, excess in zip(data.summary["strategies"].values(), observed.excess.T, strict=True):
        entry["factors"] = None
        if not obstacle and np.isfinite(excess).all():
            entry["factors"] = _fit(excess, design, list(observed.factors), observed.per_year)
