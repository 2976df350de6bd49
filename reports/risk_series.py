"""Risk over time and the likeness of tasks, from a run's saved tables alone."""

import math

import numpy as np
import pandas as pd

_ROUNDING = 1e-12
_STILL = 1e-9  # A rolling deviation this small is rounding, so the Sharpe ratio is undefined.
_WHOLE_YEAR = pd.Timedelta(days=358)


def drawdown(growth: pd.Series) -> pd.Series:
    """The fraction lost since the last peak, after 0, 1, 2, ... periods. The stake is a peak."""
    logs = np.append(0, np.log(growth.to_numpy()).cumsum())
    below = np.maximum.accumulate(logs) - logs
    return pd.Series(-np.expm1(-np.where(below > _ROUNDING, below, 0)))


def worst_drawdowns(growth: pd.Series, count: int = 5) -> pd.DataFrame:
    """The deepest falls from a peak, with `peak`, `trough` and `end` as counts of periods.

    A fall ends when its peak is regained. One that is still `open` ends with the data.
    """
    depths = drawdown(growth).to_numpy()
    changes = np.diff((depths > 0).astype(int), append=0)
    peaks, lasts = np.flatnonzero(changes == 1), np.flatnonzero(changes == -1)
    deepest = np.argsort(-np.maximum.reduceat(depths, peaks), kind="stable")[:count]
    rows = []
    for peak, last in zip(peaks[deepest], lasts[deepest], strict=True):
        trough, unfinished = peak + depths[peak : last + 1].argmax(), last == len(growth)
        rows.append((depths[trough], peak, trough, last if unfinished else last + 1, unfinished))
    return pd.DataFrame(rows, columns=["depth", "peak", "trough", "end", "open"])


def rolling_volatility(growth: pd.DataFrame, window: int, per_year: float) -> pd.DataFrame:
    """The annualised sample deviation of simple returns, over each whole window."""
    return (growth - 1).rolling(window).std().iloc[window - 1 :] * math.sqrt(per_year)


def rolling_sharpe(
    growth: pd.DataFrame, cash: pd.Series, window: int, per_year: float
) -> pd.DataFrame:
    """The annualised mean return over cash, divided by its deviation, over each whole window."""
    windows = growth.sub(cash, axis=0).rolling(window)
    deviation = windows.std()
    ratio = windows.mean() / deviation.where(deviation > _STILL)
    return ratio.iloc[window - 1 :] * math.sqrt(per_year)


def _years(index: pd.Index, per_year: float) -> pd.Index:
    if isinstance(index, pd.DatetimeIndex):
        return index.year
    return pd.Index((np.arange(len(index)) // per_year).astype(int) + 1)


def yearly_returns(growth: pd.DataFrame, per_year: float) -> pd.DataFrame:
    """Each year's return. A period counts where it ends, and undated years are numbered from 1."""
    with np.errstate(over="ignore"):
        return growth.groupby(_years(growth.index, per_year)).prod() - 1


def partial_years(index: pd.Index, opening: object, per_year: float) -> list[int]:
    """The first and the last year, if the periods do not fill them."""
    years = _years(index, per_year)
    if not isinstance(index, pd.DatetimeIndex):
        return [int(years[-1])] if (years == years[-1]).sum() < int(per_year) else []
    closes = pd.Series(index, years).groupby(level=0).last()
    spans = closes - closes.shift(fill_value=pd.Timestamp(opening))
    return [int(year) for year in sorted({years[0], years[-1]}) if spans[year] < _WHOLE_YEAR]


def monthly_returns(growth: pd.Series) -> pd.DataFrame:
    """Dated returns, with a row for each year and a column for each month from 1 to 12."""
    with np.errstate(over="ignore"):
        months = growth.groupby([growth.index.year, growth.index.month]).prod() - 1
    return months.unstack().reindex(columns=range(1, 13))


def likeness(slot_weights: pd.DataFrame) -> pd.Series:
    """The mean share of weight that two different tasks have in common, slot by slot.

    It is 1 when all tasks weight the slots alike, and 0 when no two use the same slot. The columns
    are (task, slot), for two tasks or more.
    """
    tasks = slot_weights.columns.get_level_values(0).nunique()
    ordered = np.sort(slot_weights.to_numpy().reshape(len(slot_weights), tasks, -1), axis=1)
    # A slot's k-th smallest weight is the lesser one in its pair with each larger weight.
    common = ordered.sum(axis=2) @ np.arange(tasks - 1, -1, -1)
    return pd.Series(common / math.comb(tasks, 2), slot_weights.index)
