"""Trailing returns and volatility, and quantile buckets of the assets sorted by them."""

import math
from typing import Any, NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.compiler.lanes import maximum, minimum
from mtportfolio.engine.arrays import ABSENT, TRADABLE, MarketArrays

TIE = 1e-12
_FEW = 16  # So many assets are sorted more quickly from last period's order.
_BINNED = 3.0  # The bins reach so many mean deviations to each side.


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


def new_tally(assets: int) -> Array:
    """Work space for sorting up to so many assets."""
    return np.zeros(3 * assets + 2, np.uint64)


@inner_kernel
def _count_into_bins(order: Array, scores: Array, tally: Array) -> int:
    """Order the assets by bins of equal width around the mean. Return the most that share one."""
    size = len(order)
    total, spread, count = 0.0, 0.0, 0
    for j in range(size):
        total += scores[j] if scores[j] < np.inf else 0.0
        count += scores[j] < np.inf
    mean = total / count
    for j in range(size):
        spread += abs(scores[j] - mean) if scores[j] < np.inf else 0.0
    scale, last = size * count / (_BINNED * spread), 2.0 * size
    bins, starts = tally[:size], tally[size:]
    for j in range(size):
        place = minimum(maximum((scores[j] - mean) * scale + size, 0.0), last - 1)
        bins[j] = np.int64(place if scores[j] < np.inf else last)
    for b in range(2 * size + 1):
        starts[b] = 0
    for j in range(size):
        starts[bins[j]] += np.uint64(1)
    placed, most = 0, 0
    for b in range(2 * size + 1):
        sharing: Any = np.int64(starts[b])
        starts[b] = placed
        placed, most = placed + sharing, max(most, sharing)
    for j in range(size):
        order[starts[bins[j]]] = j
        starts[bins[j]] += np.uint64(1)
    return most


@inner_kernel
def _sort(order: Array, scores: Array, tally: Array) -> None:
    """A counting sort, which leaves each asset near its place, and then Shell's sort."""
    for i in range(1, len(order)):
        if scores[order[i - 1]] > scores[order[i]]:
            break
    else:
        return
    reach = _count_into_bins(order, scores, tally) if len(order) > _FEW else 0
    gap = 1
    while gap * 20 < reach:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, len(order)):
            moved, place = order[i], i
            score = scores[moved]
            while place >= gap and scores[order[np.uint64(place - gap)]] > score:
                order[np.uint64(place)] = order[np.uint64(place - gap)]
                place -= gap
            order[np.uint64(place)] = moved
        gap //= 3


@inner_kernel
def rank(
    scores: Array, ages: Array, status: Array, lookback: int, order: Array, tally: Array
) -> int:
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
        _sort(order, scores, tally)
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
    count = len(ranked)
    for k in range(len(buckets) if count else 0):
        low, high = buckets[k] * count, (buckets[k] + 1) * count
        first, last, whole = low // size, (high - 1) // size, size / count
        for i in range(count):
            out[ranked[i], k] = whole * ((first <= i) & (i <= last))
        # Only an asset at an end of the bucket, and those tied with it, can be partly inside.
        start, stop = first, -1
        while stop <= last:
            stop = start + 1
            while start > 0 and scores[ranked[start]] - scores[ranked[start - 1]] <= tie:
                start -= 1
            while stop < count and scores[ranked[stop]] - scores[ranked[stop - 1]] <= tie:
                stop += 1
            share = (min(stop * size, high) - max(start * size, low)) / (count * (stop - start))
            for i in range(start, stop):
                out[ranked[np.uint64(i)], k] = share
            start = last
