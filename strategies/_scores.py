"""Trailing returns and volatility, and quantile buckets of the assets sorted by them."""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio._engine.jit import Array, inlined, kernel
from mtportfolio._engine.tape import ABSENT, TRADABLE, Tape

_TIE = 1e-12


class History(NamedTuple):
    """The recent past of every column. Row s of a ring is the total over the first s periods."""

    levels: Array  # A ring of sums of log returns
    counts: Array  # A ring of the numbers of returns observed
    ages: Array  # Periods since each column was listed
    seen: Array  # One element: the periods observed
    work: Array


def new_history(tape: Tape, lookback: int) -> History:
    """A history that can look this far back."""
    periods, width = tape.relatives.shape
    shape = (min(lookback, periods) + 1, width)
    ages, seen = np.zeros(width, np.int64), np.zeros(1, np.int64)
    return History(np.zeros(shape), np.zeros(shape), ages, seen, np.zeros(width))


@kernel
def remember(history: History, tape: Tape, s: int) -> None:
    """Add period s."""
    old, new = s % len(history.levels), (s + 1) % len(history.levels)
    for j in range(len(history.ages)):
        listed = tape.status[s, j] != ABSENT
        observed = listed and tape.status[s + 1, j] == TRADABLE
        history.levels[new, j] = history.levels[old, j] + math.log(tape.relatives[s, j])
        history.counts[new, j] = history.counts[old, j] + observed
        history.ages[j] = history.ages[j] + 1 if listed else 0
    history.seen[0] = s + 1


@kernel
def measure(history: History, lookback: int, volatility: bool, out: Array) -> None:
    """The sum, or the standard deviation, of recent log returns. ∞ stands for too few."""
    levels, counts, rows = history.levels, history.counts, len(history.levels)
    stop = history.seen[0]
    start = max(stop - lookback, 0)
    first, last = start % rows, stop % rows
    for j in range(len(out)):
        out[j] = (
            levels[last, j] - levels[first, j] if counts[last, j] > counts[first, j] else np.inf
        )
    if not volatility:
        return
    means = history.work
    for j in range(len(out)):
        means[j] = out[j] / (counts[last, j] - counts[first, j])
        out[j] = 0.0
    new = first
    for _ in range(start, stop):
        old, new = new, new + 1 if new + 1 < rows else 0
        for j in range(len(out)):
            deviation = levels[new, j] - levels[old, j] - means[j]
            out[j] += deviation * deviation * (counts[new, j] - counts[old, j])
    for j in range(len(out)):
        count = counts[last, j] - counts[first, j]
        out[j] = math.sqrt(out[j] / (count - 1)) if count > 1 else np.inf


@inlined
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


@inlined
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


@inlined
def deal(scores: Array, ranked: Array, size: int, buckets: Array, out: Array) -> None:
    """Share the ranked assets among `size` equal buckets. Column k of `out` gets buckets[k].

    Each of n assets covers 1/n of the unit interval. Tied ones share their joint interval equally.
    """
    count, start = len(ranked), 0
    while start < count:
        stop = start + 1
        while stop < count and scores[ranked[stop]] - scores[ranked[stop - 1]] <= _TIE:
            stop += 1
        unit = 1.0 / (count * (stop - start))
        for k in range(len(buckets)):
            low, high = buckets[k] * count, (buckets[k] + 1) * count
            share = max(min(stop * size, high) - max(start * size, low), 0) * unit
            for i in range(start, stop):
                out[ranked[np.uint64(i)], k] = share
        start = stop
