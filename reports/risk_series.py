"""Risk over time and the likeness of tasks, from a run's saved tables alone."""

import math

import numpy as np
import pandas as pd

_ROUNDING = 1e-12
_STILL = 1e-9  # A rolling deviation this small is rounding, so the Sharpe ratio is undefined.


def drawdown(growth: pd.Series) -> pd.Series:
    """The fraction lost since the last peak, after 0, 1, 2, ... periods. The stake is a peak."""
    logs = np.append(0, np.log(growth.to_numpy()).cumsum())
    below = np.maximum.accumulate(logs) - logs
    return pd.Series(-np.expm1(-np.where(below > _ROUNDING, below, 0)))


def worst_drawdowns(growth: pd.Series, count: int | None = None) -> pd.DataFrame:
    """The falls from a peak, deepest first, with `peak`, `trough` and `end` as counts of periods.

    A fall ends when its peak is regained. One that is still `open` ends with the data.
    """
    depths = drawdown(growth).to_numpy()
    changes = np.diff((depths > 0).astype(int), append=0)
    peaks = np.flatnonzero(changes == 1)
    lasts = np.flatnonzero(changes == -1)  # The last close of each fall that is below its peak
    deepest = np.argsort(-np.maximum.reduceat(depths, peaks), kind="stable")[:count]
    peaks = peaks[deepest]
    lasts = lasts[deepest]
    falls = (depths[peak : last + 1] for peak, last in zip(peaks, lasts, strict=True))
    troughs = peaks + np.array([fall.argmax() for fall in falls], int)
    return pd.DataFrame(
        {
            "depth": depths[troughs],
            "peak": peaks,
            "trough": troughs,
            "end": np.minimum(lasts + 1, len(growth)),
            "open": lasts == len(growth),
        }
    )


def dated_drawdowns(growth: pd.Series, closes: pd.Index) -> pd.DataFrame:
    """Every fall from a peak, deepest first. `closes` labels the opening and each period's end."""
    falls = worst_drawdowns(growth)
    table = pd.DataFrame(
        {
            "depth": falls["depth"],
            "peak": closes[falls["peak"]],
            "trough": closes[falls["trough"]],
            "recovered": closes[falls["end"]].where(~falls["open"]),
            "periods": falls["end"] - falls["peak"],
        }
    )
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="rank"))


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
