"""Knowing one asset's columns by how their numbers behave, whatever they are called."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mtportfolio.data_sources.files.cells import Floats, Positions
from mtportfolio.data_sources.files.numerals import decimal_mark, read_numbers
from mtportfolio.data_sources.files.table import ParsedTable
from mtportfolio.errors import InputError

_MAX_COLUMNS = 40  # No vendor has more fields for one asset.
_MIN_ROWS = 12
_MAX_ROWS = 300
_AMPLE_ROWS = 30  # Fewer rows need clearer evidence.
_NEARLY_ALL = 0.95  # Vendors' bars have a few faulty rows.
_WIDEST_BAR = 4  # A day's range, in multiples of the move from its open to its close
_ROUNDING = 0.2  # How far off a rounded change may be, as a share of the true one
_JUMPY = 0.12  # No asset typically moves this much in a day.
_SMALLEST_VOLUME = 100
Sample = dict[int, Floats]


class Bar(NamedTuple):
    """The columns of one asset's open, high, low and close."""

    open: int
    high: int
    low: int
    close: int


def sample_of(table: ParsedTable, columns: list[int], owners: Positions | None) -> Sample:
    """The latest numbers of one asset in each column, oldest first. Empty if they would not do."""
    if not table.dated or table.times is None or not 1 < len(columns) <= _MAX_COLUMNS:
        return {}
    rows = np.arange(len(table.grid))
    if owners is not None:
        rows = rows[owners == np.bincount(owners).argmax()]
    _, by_date = np.unique(table.times[rows], return_index=True)
    grid = table.grid.pick(rows[by_date][-_MAX_ROWS:])
    if len(grid) < _MIN_ROWS:
        return {}
    mark = "."
    with suppress(InputError):
        mark = decimal_mark(grid, columns, None)
    sample = {}
    for j in columns:
        with suppress(InputError):
            numbers = read_numbers(grid, j, "", mark).values
            if np.isfinite(numbers).mean() > 0.5:
                sample[j] = np.where(np.isinf(numbers), np.nan, numbers)
    return sample


def bars(sample: Sample) -> list[Bar]:
    """The bars among the columns.

    The open and the close lie between the low and the high, and cross each other often. What tells
    them apart is that an open is near the close before it.
    """
    if len(sample) < len(Bar._fields):
        return []
    values = np.array(list(sample.values()))
    values = values[:, np.isfinite(values).all(axis=0)]
    if values.shape[1] < _MIN_ROWS:
        return []
    above = (values[:, None] >= values).mean(axis=2) >= _NEARLY_ALL
    # gaps[a, b] is the usual distance from column b on one day to column a on the next.
    gaps = np.median(np.abs(values[:, None, 1:] - values[:, :-1]), axis=2)
    nearest = 0.65 if values.shape[1] >= _AMPLE_ROWS else 0.4
    pairs = np.argwhere((gaps < nearest * gaps.T) & ~above & ~above.T).tolist()
    found = []
    taken: set[int] = set()
    for first, last in sorted(pairs, key=lambda pair: gaps[*pair] / gaps.T[*pair]):
        highs = np.flatnonzero(above[:, first] & above[:, last])
        lows = np.flatnonzero(above[first] & above[last])
        if not len(highs) or not len(lows):
            continue
        high = highs[values[highs].sum(axis=1).argmin()]
        low = lows[values[lows].sum(axis=1).argmax()]
        places = [first, high, low, last]
        if taken.isdisjoint(places) and _moves_as_a_bar(values[places]):
            taken.update(places)
            found.append(Bar(*np.array(list(sample))[places].tolist()))
    return found


def _moves_as_a_bar(prices: Floats) -> bool:
    """Whether four ordered series are one asset's, and not four assets at similar prices."""
    opens, highs, lows, closes = prices
    body = closes - opens
    signs = np.sign(body[body != 0])
    crosses_often = np.count_nonzero(np.diff(signs)) >= max(4, len(signs) / 4)
    night = np.abs(opens[1:] - closes[:-1]).mean()
    day = np.abs(np.diff(prices)).mean(axis=1).min()
    longest_night = day if len(opens) >= _AMPLE_ROWS else 0.7 * day
    narrow = np.median(highs - lows) <= _WIDEST_BAR * np.abs(body).mean()
    return bool(crosses_often and night < longest_night and narrow)


def changes(sample: Sample) -> list[int]:
    """The columns that hold another's previous value, or its change since then."""
    prices = [numbers for numbers in sample.values() if np.nanmin(numbers) > 0]
    return [j for j in sample if any(_follows(sample[j], price) for price in prices)]


def _follows(numbers: Floats, price: Floats) -> bool:
    moved = np.abs(np.diff(price)) > 0
    if moved.sum() < _MIN_ROWS / 2:
        return False
    before = price[:-1][moved]
    now = numbers[1:][moved]
    if np.nanmin(numbers) >= 0:
        return bool((now == before).mean() > 0.8)
    steps = np.diff(price)[moved]
    moves = np.array([steps, steps / before, 100 * steps / before])
    return bool((np.abs(now - moves) < _ROUNDING * np.abs(moves)).mean(axis=1).max() > 0.6)


def volumes(sample: Sample) -> list[int]:
    """The columns of large whole numbers that jump from day to day far more than the others do."""
    moves = {}
    for j, numbers in sample.items():
        if (numbers > 0).sum() >= _MIN_ROWS and np.nanmin(numbers) >= 0:
            moves[j] = np.median(np.abs(np.diff(np.log(numbers[numbers > 0]))))
    calm = max((move for move in moves.values() if move < _JUMPY), default=np.inf)
    return [j for j in moves if _are_counts(sample[j]) and moves[j] >= max(_JUMPY, 4 * calm)]


def _are_counts(numbers: Floats) -> bool:
    return bool(np.nansum(numbers % 1) == 0 and np.nanmedian(numbers) >= _SMALLEST_VOLUME)
