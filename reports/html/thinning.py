"""Fewer points for long curves, so that a page stays small."""

import math
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Places = NDArray[np.intp]


def within(room: float, least: int, most: int) -> int:
    """How many things to draw where there is room for this many."""
    return max(least, min(most, int(room)))


def outline(values: Floats, most: int) -> Places:
    """The places of at most `most` points: both ends, and each stretch's highest and lowest."""
    count = len(values)
    if count <= most:
        return np.arange(count)
    width = math.ceil(count / max(1, (most - 2) // 2))
    padded = np.append(values, np.full(-count % width, np.nan)).reshape(-1, width)
    missing = np.isnan(padded)
    highest = np.where(missing, -np.inf, padded).argmax(axis=1)
    lowest = np.where(missing, np.inf, padded).argmin(axis=1)
    starts = np.arange(0, count, width)
    return np.unique(np.concatenate([[0, count - 1], starts + highest, starts + lowest]))


def spaced(count: int, most: int) -> Places:
    """At most `most` evenly spaced places, from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def stretches(count: int, most: int) -> Places:
    """The edges of at most `most` stretches of rows, of nearly equal length."""
    parts = min(count, most)
    return np.arange(parts + 1) * count // parts


def means(table: pd.DataFrame, edges: Places) -> Floats:
    """Each stretch's mean row."""
    values = table.to_numpy()
    return np.array([values[start:stop].mean(axis=0) for start, stop in pairwise(edges)])
