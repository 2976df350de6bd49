"""Trailing returns and volatility, and quantile buckets of the assets sorted by them."""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.engine.arrays import ABSENT, TRADABLE, MarketArrays

TIE = 1e-12


class RollingSums(NamedTuple):
    """The recent past of every column. Row s of a ring is the total over the first s periods."""

    levels: Array  # A ring of sums of log returns
    squares: Array  # A ring of sums of their squares
    counts: Array  # A ring of the numbers of returns observed
    ages: Array  # Periods since each column was listed
    seen: Array  # One element: the periods observed


def new_rolling_sums(arrays: MarketArrays, lookback: int) -> RollingSums:
    """Sums that can look this far back."""
    periods, width = arrays.relatives.shape
    shape = (min(lookback, periods) + 1, width)
    ages, seen = np.zeros(width, np.int64), np.zeros(1, np.int64)
    return RollingSums(np.zeros(shape), np.zeros(shape), np.zeros(shape), ages, seen)


@inner_kernel
def remember(sums: RollingSums, arrays: MarketArrays, s: int) -> None:
    """Add period s."""
    old, new = s % len(sums.levels), (s + 1) % len(sums.levels)
    for j in range(len(sums.ages)):
        listed = arrays.quoted[s, j] != ABSENT
        observed = listed and arrays.quoted[s + 1, j] == TRADABLE
        step = math.log(arrays.relatives[s, j]) if observed else 0.0
        sums.levels[new, j] = sums.levels[old, j] + step
        sums.squares[new, j] = sums.squares[old, j] + step * step
        sums.counts[new, j] = sums.counts[old, j] + observed
        sums.ages[j] = sums.ages[j] + 1 if listed else 0
    sums.seen[0] = s + 1


@inner_kernel
def measure(sums: RollingSums, lookback: int, volatility: bool, out: Array) -> None:
    """The sum, or the standard deviation, of recent log returns. ∞ stands for too few."""
    levels, squares, counts = sums.levels, sums.squares, sums.counts
    first, last = max(sums.seen[0] - lookback, 0) % len(levels), sums.seen[0] % len(levels)
    for j in range(len(out)):
        total, count = levels[last, j] - levels[first, j], counts[last, j] - counts[first, j]
        if volatility:
            spread = squares[last, j] - squares[first, j] - total * total / count
            rounding = spread <= TIE * squares[last, j]
            total = 0.0 if rounding else math.sqrt(spread / (count - 1))
        out[j] = total if count > volatility else np.inf


@inner_kernel
def _sort(order: Array, scores: Array) -> None:
    """Shell's sort, which needs no memory and is quick on last period's nearly sorted order."""
    gap = 1
    while gap * 20 < len(order):
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, len(order)):
            moved, place = order[i], i
            while place >= gap and scores[order[place - gap]] > scores[moved]:
                order[place] = order[place - gap]
                place -= gap
            order[place] = moved
        gap //= 3


@inner_kernel
def rank(scores: Array, ages: Array, status: Array, lookback: int, order: Array) -> int:
    """Put one group's tradable assets first in `order`, lowest score first, and count them.

    An asset with too little history for a score that others have takes the median of theirs.
    """
    oldest = 0
    for j in range(len(scores)):
        oldest = max(oldest, ages[j] if status[j] == TRADABLE else 0)
    tradable, scored = 0, 0
    for j in range(len(scores)):
        if status[j] != TRADABLE or ages[j] < min(lookback, oldest):
            scores[j] = np.inf
        tradable += status[j] == TRADABLE
        scored += scores[j] < np.inf
    for _ in range(2):
        _sort(order, scores)
        if scored == tradable:
            break
        middle = scores[order[max(scored - 1, 0) // 2]] + scores[order[scored // 2]]
        for j in range(len(scores)):
            if status[j] == TRADABLE and scores[j] == np.inf:
                scores[j] = middle / 2 if scored else 0.0
        scored = tradable
    return tradable


@inner_kernel
def deal(scores: Array, ranked: Array, tie: float, size: int, buckets: Array, out: Array) -> None:
    """Share the ranked assets among `size` equal buckets. Column k of `out` gets buckets[k].

    Each of n assets covers 1/n of the unit interval. Tied ones share their joint interval equally.
    """
    count, start, stop, unit = len(ranked), 0, 0, 0.0
    for i in range(count):
        if i == stop:
            start, stop = i, i + 1
            while stop < count and scores[ranked[stop]] - scores[ranked[stop - 1]] <= tie:
                stop += 1
            unit = 1.0 / (count * (stop - start))
        for k in range(len(buckets)):
            low = buckets[k] * count
            overlap = min(stop * size, low + count) - max(start * size, low)
            out[ranked[i], k] = max(overlap, 0) * unit
