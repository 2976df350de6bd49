"""Trailing returns and volatility, and quantile buckets of the assets sorted by them.

The scores may be lanes, so that one pass sorts the assets in several ways.
"""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.compiler.lanes import Real, anywhere, maximum, minimum, where
from mtportfolio.view.arrays import ABSENT, TRADABLE, MarketArrays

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
def sort(scores: Array, out: Array) -> None:
    """Batcher's merge exchange (Knuth's Algorithm 5.2.2M). It never branches on a score."""
    size, top = len(scores), 1
    for j in range(size):
        out[j] = scores[j]
    while 2 * top < size:
        top *= 2
    p = top
    while p:
        q, r, distance = top, 0, p
        while distance:
            i = r
            while i + distance < size:
                left, right = np.uint64(i), np.uint64(i + distance)
                a, b = out[left], out[right]
                out[left], out[right] = minimum(a, b), maximum(a, b)
                i += 1 + ((i + 1) & p ^ r)  # The next place whose bit p is as in r
            q, r, distance = q // 2, p, q - p
        p //= 2


@inner_kernel
def impute(scores: Array, ages: Array, status: Array, lookback: Real, work: Array) -> int:
    """Give one group's tradable assets a score and the others ∞. Count the tradable ones.

    An asset with too little history for a score that others have takes the median of theirs.
    """
    oldest, tradable, scored = 0, 0, 0.0
    for j in range(len(scores)):
        oldest = max(oldest, ages[j] if status[j] == TRADABLE else 0)
        tradable += status[j] == TRADABLE
    for j in range(len(scores)):
        age = ages[j] if status[j] == TRADABLE else -1
        scores[j] = where(minimum(lookback, oldest) > age, np.inf, scores[j])
        scored += where(scores[j] < np.inf, 1.0, 0.0)
    lower, upper = 0.0, 0.0
    if anywhere((scored > 0.0) & (scored < tradable)):
        sort(scores, work)
        for i in range(tradable // 2 + 1):
            lower = where(scored > 2 * i, work[i], lower)
            upper = where(scored >= max(2 * i, 1), work[i], upper)
    for j in range(len(scores)):
        if status[j] == TRADABLE:
            scores[j] = where(scores[j] < np.inf, scores[j], (lower + upper) / 2)
    return tradable


@inner_kernel
def _last_tied(ranked: Array, place: int, step: int, tie: Real) -> tuple[Real, Real]:
    """How many scores in a row tie with the one at `place`, going up or down, and the last."""
    count, score, i = 0.0, ranked[place], place + step
    while 0 <= i < len(ranked):
        tied = (abs(ranked[i] - score) <= tie) & (count == abs(i - place) - 1)
        if not anywhere(tied):
            break
        count, score, i = where(tied, count + 1.0, count), where(tied, ranked[i], score), i + step
    return count, score


@inner_kernel
def _end(ranked: Array, place: int, tie: Real, size: int, bucket: int) -> tuple[Real, Real, Real]:
    """The lowest and the highest score that tie with the one at `place`, and the weight of each."""
    count = len(ranked)
    below, lowest = _last_tied(ranked, place, -1, tie)
    above, highest = _last_tied(ranked, place, 1, tie)
    start, stop = place - below, place + 1 + above
    inside = minimum(stop * size, (bucket + 1) * count) - maximum(start * size, bucket * count)
    return lowest, highest, inside / (count * (stop - start))


@inner_kernel
def fill_bucket(
    scores: Array, ranked: Array, tie: Real, size: int, bucket: int, out: Array
) -> None:
    """Each asset's weight in one of `size` equal buckets. `ranked` has the finite scores, sorted.

    Each of n assets covers 1/n of the unit interval. Tied ones share their joint interval equally.
    Only an asset at an end of the bucket, and those tied with it, can be partly inside.
    """
    count = len(ranked)
    low, low_top, first = _end(ranked, bucket * count // size, tie, size, bucket)
    high_foot, high, last = _end(ranked, ((bucket + 1) * count - 1) // size, tie, size, bucket)
    for j in range(len(scores)):
        score = scores[j]
        weight = where(score <= low_top, first, where(score < high_foot, size / count, last))
        out[j] = where((score >= low) & (score <= high), weight, 0.0)
