"""Fewer points for long curves, so that a page stays small."""

from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Places = NDArray[np.intp]


def outline(values: Floats, most: int) -> Places:
    """The places of at most `most` points: both ends, and each stretch's highest and lowest."""
    count = len(values)
    if count <= most:
        return np.arange(count)
    width = -(-count // max(1, (most - 2) // 2))
    padded = np.append(values, np.full(-count % width, np.nan)).reshape(-1, width)
    missing, starts = np.isnan(padded), np.arange(0, count, width)
    highest = np.where(missing, -np.inf, padded).argmax(axis=1)
    lowest = np.where(missing, np.inf, padded).argmin(axis=1)
    return np.unique(np.concatenate([[0, count - 1], starts + highest, starts + lowest]))


def spaced(count: int, most: int) -> Places:
    """At most `most` evenly spaced places, from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def stretches(count: int, most: int) -> Places:
    """The edges of at most `most` stretches of rows, of nearly equal length."""
    parts = min(count, most)
    return np.arange(parts + 1) * count // parts


def means(table: pd.DataFrame, edges: Places) -> Floats:
    """Each stretch's mean row. Only one stretch is read at a time, as the table may be huge."""
    pairs = pairwise(edges)
    return np.array([table.iloc[start:stop].to_numpy().mean(axis=0) for start, stop in pairs])
