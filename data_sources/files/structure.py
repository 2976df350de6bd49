"""Knowing one asset's columns by how their numbers behave, whatever they are called."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from mtportfolio.data_sources.files.cells import Positions
from mtportfolio.data_sources.files.numerals import decimal_mark, read_numbers
from mtportfolio.data_sources.files.table import ParsedTable
from mtportfolio.errors import InputError

_MAX_COLUMNS = 40
_MIN_ROWS, _MAX_ROWS = 12, 300
_JUMPY = 0.12  # No asset typically moves this much in a day.
_NEARLY_ALL = 0.95  # Vendors' bars have a few faulty rows.
Sample = dict[int, NDArray[np.float64]]


def sample_of(table: ParsedTable, columns: Iterable[int], owners: Positions | None) -> Sample:
    """The latest numbers of one asset in each column, oldest first. Empty if they would not do."""
    columns = list(columns)
    if not table.dated or table.times is None or not 1 < len(columns) <= _MAX_COLUMNS:
        return {}
    rows = np.arange(len(table.grid))
    if owners is not None:
        rows = rows[owners == np.bincount(owners).argmax()]
    rows = rows[np.unique(table.times[rows], return_index=True)[1]][-_MAX_ROWS:]
    grid, mark, sample = table.grid.pick(rows), ".", {}
    with suppress(InputError):
        mark = decimal_mark(grid, columns, None)
    for j in columns if len(rows) >= _MIN_ROWS else ():
        with suppress(InputError):
            numbers = read_numbers(grid, j, "", mark).values
            if np.isfinite(numbers).mean() > 0.5:
                sample[j] = np.where(np.isinf(numbers), np.nan, numbers)
    return sample


def bars(sample: Sample) -> list[tuple[int, int, int, int]]:
    """The columns of each open, high, low and close.

    The open and the close lie between the low and the high, and cross each other often. What tells
    them apart is that an open is near the close before it. Four assets at similar prices can look
    like that for some weeks, so the night must also be a small part of the day's move.
    """
    if len(sample) < 4:
        return []
    names, values = list(sample), np.array(list(sample.values()))
    values = values[:, np.isfinite(values).all(axis=0)]
    if values.shape[1] < _MIN_ROWS:
        return []
    above = (values[:, None] >= values).mean(axis=2) >= _NEARLY_ALL
    gaps = np.median(np.abs(values[:, None, 1:] - values[:, :-1]), axis=2)
    found: list[tuple[int, int, int, int]] = []
    nearest = 0.65 if values.shape[1] >= 30 else 0.4  # Few rows need clearer evidence.
    pairs = np.argwhere((gaps < nearest * gaps.T) & ~above & ~above.T).tolist()
    for first, last in sorted(pairs, key=lambda pair: gaps[*pair] / gaps.T[*pair]):
        highs = np.flatnonzero(above[:, first] & above[:, last])
        lows = np.flatnonzero(above[first] & above[last])
        if not len(highs) or not len(lows):
            continue
        high = highs[values[highs].sum(axis=1).argmin()]
        low = lows[values[lows].sum(axis=1).argmax()]
        body, span = values[last] - values[first], values[high] - values[low]
        signs = np.sign(body[body != 0])
        crossing = np.count_nonzero(np.diff(signs)) >= max(4, len(signs) / 4)
        bar = names[first], names[high], names[low], names[last]
        fresh = not any(set(bar) & set(other) for other in found)
        night = np.abs(values[first, 1:] - values[last, :-1]).mean()
        day = np.abs(np.diff(values[[first, high, low, last]])).mean(axis=1).min()
        joined = night < (1.0 if values.shape[1] >= 30 else 0.7) * day
        if crossing and fresh and joined and np.median(span) <= 4 * np.abs(body).mean():
            found.append(bar)
    return found


def changes(sample: Sample) -> dict[int, int]:
    """The columns that hold another's previous value or its change since then, and that other."""
    found: dict[int, int] = {}
    prices = {k: numbers for k, numbers in sample.items() if np.nanmin(numbers) > 0}
    for k, price in prices.items():
        moved = np.abs(steps := np.diff(price)) > 0
        steps, before = steps[moved], price[:-1][moved]
        for j, numbers in sample.items() if moved.sum() >= _MIN_ROWS / 2 else ():
            now = numbers[1:][moved]
            if j in prices:
                fits = (now == before).mean() > 0.8
            else:
                moves = np.array([steps, steps / before, 100 * steps / before])
                fits = (np.abs(now - moves) < 0.2 * np.abs(moves)).mean(axis=1).max() > 0.6
            if fits and (j in prices or np.nanmin(numbers) < 0):
                found.setdefault(j, k)
    return found


def volumes(sample: Sample) -> list[int]:
    """The columns of large whole numbers that jump from day to day far more than the others do."""
    moves = {
        j: np.median(np.abs(np.diff(np.log(numbers[numbers > 0]))))
        for j, numbers in sample.items()
        if (numbers > 0).sum() >= _MIN_ROWS and np.nanmin(numbers) >= 0
    }
    counts = [j for j in moves if np.nansum(sample[j] % 1) == 0 and np.nanmedian(sample[j]) >= 100]
    calm = max((move for move in moves.values() if move < _JUMPY), default=np.inf)
    return [j for j in counts if moves[j] >= max(_JUMPY, 4 * calm)]
