"""Noticing that a column beside the prices adjusts them, for a split or a dividend."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from mtportfolio.data_sources.files.column_names import key, role
from mtportfolio.data_sources.files.layouts import Layout
from mtportfolio.data_sources.files.numerals import read_numbers
from mtportfolio.data_sources.files.table import ParsedTable
from mtportfolio.errors import InputError
from mtportfolio.notices import Notice

Floats = NDArray[np.float64]
_FACTOR = re.compile("(?i)adj|fa[ck]t|ajex|cfac|trfd|因子")
_FIGURE = re.compile(
    r"^(?!1([.,]0*)?(e\+00)?$)(?=.*[1-9])\D?[\d.,]+(e[-+]\d+| ?(:|/|for) ?[\d.]+)?$"
)
_ROLES = (None, "other", "return", "close", "level")
_YFINANCE = {"dividends", "stocksplits"}  # Beside these columns, its closes are adjusted.
_SMALLEST, _SERIOUS = 0.002, 0.05  # Differences in a day's log return
_SAMPLE_ROWS = 2000


def ignored_adjustments(table: ParsedTable, layout: Layout, mark: str) -> list[Notice]:
    """A notice for each column that gives the prices' own returns on most dates, but not on all."""
    names, found = table.header.names, dict[str, Notice]()
    if not table.dated or table.times is None:
        return []
    for position, j in enumerate(layout.columns):
        fields = layout.fields.get(j, {})
        others = [k for k in fields if k != j and role(fields[k]) in _ROLES]
        if not others or role(names[j]) == "adjusted":
            continue
        owners = np.full(len(table.grid), position) if layout.owners is None else layout.owners
        prices = np.abs(read_numbers(table.grid, j, names[j], mark).values)
        rows = np.lexsort((table.times, owners))
        rows = rows[prices[rows] > 0]
        follows = (np.diff(owners[rows]) == 0) & (np.diff(table.times[rows]) > 0)
        for k in (k for k in others if names[k] not in found):
            case = None
            with suppress(InputError), np.errstate(all="ignore"):
                if k not in table.words:
                    other = read_numbers(table.grid, k, names[k], mark).values
                    case = _largest(prices[rows], other[rows], follows, names[j], names[k])
            if case:
                at, raw, true, remedy = case
                row = rows[at + 1]
                found[names[k]] = Notice(
                    "unadjusted-prices",
                    "serious" if abs(true - raw) > _SERIOUS else "caution",
                    f"{table.grid.where(row)}: {layout.assets[owners[row]]} moves by "
                    f"{np.expm1(raw):+.1%} on {np.datetime64(int(table.times[row]), 'D')}, but "
                    f"by {np.expm1(true):+.1%} according to the column {names[k]}. The prices "
                    "seem not to be adjusted for splits or dividends, and were left as they "
                    f"are. To use that column, {remedy}.",
                )
            elif not set(map(key, fields.values())) >= _YFINANCE and (event := _event(table, k)):
                row, cell = event
                found[names[k]] = Notice(
                    "event-not-applied",
                    "caution",
                    f"{table.grid.where(row)}: the column {names[k]} says {cell[:30]!r} for "
                    f"{layout.assets[owners[row]]} on {np.datetime64(int(table.times[row]), 'D')}, "
                    f"which was not applied. If that is a dividend or a split, and {names[j]} "
                    "does not allow for it, give adjusted prices in a column called Adj Close.",
                )
    return list(found.values())


def _event(table: ParsedTable, column: int) -> tuple[int, str] | None:
    """The first row and cell with a figure, if the column is blank, 0 or 1 on most rows."""
    if len(table.grid.pick(slice(_SAMPLE_ROWS)).texts(column)[1]) > _SAMPLE_ROWS / 4:
        return None
    codes, texts = table.grid.texts(column)
    rows = np.flatnonzero(np.array([bool(_FIGURE.search(text)) for text in texts])[codes])
    return (int(rows[0]), texts[codes[rows[0]]]) if 0 < len(rows) <= len(codes) / 4 else None


def _meanings(
    prices: Floats, other: Floats, price: str, name: str
) -> Iterator[tuple[Floats, bool, str]]:
    """For each thing the other column may be: the relatives, whether it is a factor, a remedy."""
    now, raw, value = prices[1:], prices[1:] / prices[:-1], other[1:]
    step = value / other[:-1]
    returns = "add a column called return that holds {} - 1, and give --values returns".format
    yield step, False, f"give --price-column {name!r}"
    yield 1 + value / 100, False, f"give --price-column {name!r} --values percent"
    yield 1 + value, False, f"give --price-column {name!r} --values returns"
    yield now / value, False, returns(f"{price} / {name}")
    yield now / (now - value), False, returns(f"{price} / ({price} - {name})")
    yield raw * step, True, f"add a column called Adj Close that holds {price} * {name}"
    yield raw / step, True, f"add a column called Adj Close that holds {price} / {name}"
    ratio = np.where(value > 0, value, 1)
    for power, verb in ((1, "divide"), (-1, "multiply")):
        yield raw * ratio**power, True, f"{verb} the prices before each split by its {name}"


def _largest(
    prices: Floats, other: Floats, follows: NDArray[np.bool_], price: str, name: str
) -> tuple[int, float, float, str] | None:
    """The row, both log returns and the remedy, where the other column disagrees most."""
    raw = np.where(follows, np.log(prices[1:] / prices[:-1]), np.nan)
    if follows.sum() < 3:
        return None
    usual, cases = np.nanmedian(np.abs(raw)), []
    for meaning, (relatives, factor, remedy) in enumerate(_meanings(prices, other, price, name)):
        top = np.abs(np.log(relatives[:_SAMPLE_ROWS]) - raw[:_SAMPLE_ROWS])
        top = top[np.isfinite(top)]
        if len(top) < 3 or (noise := np.quantile(top, 0.75, method="lower")) > usual / 5:
            continue
        true = np.log(relatives)
        excess = np.nan_to_num(true - raw, posinf=0, neginf=0)
        differs = np.abs(excess) > max(6 * noise, _SMALLEST)
        undone = differs & (np.abs(raw) > max(4 * usual, _SERIOUS)) & (np.abs(true / raw) < 0.4)
        # A second quote of the same price differs one way and then back. An adjustment lasts.
        # It adds to the return, or else the other column is the unadjusted one.
        lasts = excess[differs].sum() > np.abs(excess[differs]).sum() / 2
        if undone.any() and (not factor or undone.sum() > (np.abs(excess) > _SERIOUS).sum() / 2):
            rank, at = 2, int(np.abs(excess * undone).argmax())
        elif lasts and (not factor or (meaning < 7 and _FACTOR.search(name))):
            at = int(np.abs(excess).argmax())
            if factor and not 0 < excess[at] < _SERIOUS:  # Only a dividend is so small a rise.
                continue
            rank = 1
        else:
            continue
        cases.append((rank, (at, float(raw[at]), float(true[at]), remedy)))
    return max(cases, key=lambda case: case[0])[1] if cases else None
