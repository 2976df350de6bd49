"""The small tables that go with a market: groups, edges, holdings and weights."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mtportfolio.data_sources.files.cells import CellGrid, excerpt
from mtportfolio.data_sources.files.column_names import key, spellings
from mtportfolio.data_sources.files.dates import is_date, read_dates
from mtportfolio.data_sources.files.formats import frame_grid, open_grid
from mtportfolio.data_sources.files.header import UNIT
from mtportfolio.data_sources.files.layouts import find_layout
from mtportfolio.data_sources.files.numerals import (
    currency_of,
    decimal_mark,
    is_number,
    read_numbers,
)
from mtportfolio.data_sources.files.pivot import Arrangement, table_mark, when
from mtportfolio.data_sources.files.table import find_table
from mtportfolio.errors import InputError
from mtportfolio.options import ReadingOptions

_ASSET = "asset " + " ".join(name for name in spellings("asset") if name != "permno") + " permno"
_GROUP = """group groups task tasks sector gicssector industry category region class assetclass
    cluster account country gruppe sektor branche groupe secteur grupo gruppo settore 行业"""
_A = "a from source taska groupa task1 group1 node1 u i"
_B = "b to target taskb groupb task2 group2 node2 v j"
_WEIGHT = "weight weights w strength similarity value gewicht poids peso"
_SHARES = """shares quantity qty units sharesheld numberofshares position holding holdings
    anzahl stück stückzahl quantité cantidad quantità quantidade"""
_WORTH = "cash value marketvalue currentvalue amount balance"
_CASH = re.compile(r"cash(balance|usd|eur|gbp|(and)?cash(investments|equivalents))?")
_TOTAL = re.compile(r"(grand|account|sub)?totals?|summe?|gesamt")


@dataclass(frozen=True)
class _Records:
    """The rows under a header, and the position of each column that was asked for and found."""

    grid: CellGrid
    rows: list[list[str]]
    columns: dict[str, int]

    def texts(self, name: str) -> list[str]:
        cells = [row[self.columns[name]] for row in self.rows]
        for row in (row for row, cell in enumerate(cells) if cell in ("", "#N/A", "#REF!")):
            where = self.grid.where(row)
            raise InputError(f"{where}: the {name} is missing. Fill it in or delete the row.")
        return cells

    def mark(self, name: str, decimal: str | None) -> str:
        columns = [self.columns[name], *range(len(self.grid.columns))]
        return decimal_mark(self.grid, columns, decimal)

    def amounts(self, name: str, decimal: str | None) -> NDArray[np.float64]:
        numbers = read_numbers(self.grid, self.columns[name], name, self.mark(name, decimal))
        return numbers.values / (100 if numbers.percent else 1)

    def check(self, name: str, amounts: NDArray[np.float64]) -> None:
        bad = ~(np.isfinite(amounts) & (amounts >= 0))
        if bad.any():
            row = int(bad.argmax())
            raise InputError(
                f"{self.grid.where(row)}: the {name} in {excerpt(self.rows[row])} must be a number "
                "of 0 or more, not negative or missing. Correct it or delete the row."
            )


def _open(path: str | PathLike[str]) -> CellGrid:
    return open_grid(Path(os.path.expanduser(path)))


def _read(
    path: str | PathLike[str], wanted: Mapping[str, str], example: str, loose: bool = False
) -> _Records:
    """The records of a file. `wanted` spells each column's names; the first two are required.

    If `loose`, a table of just two columns needs only one of them to have a known name.
    """
    grid = _open(path)
    above = grid.header or []
    rows = above + grid.rows()
    required = list(wanted)[:2]
    ranks = {column: [key(name) for name in names.split()] for column, names in wanted.items()}
    for at, header in enumerate(rows[:100]):
        keys, columns = [key(cell) for cell in header], dict[str, int]()
        for column, names in ranks.items():
            found = (keys.index(name) for name in names if name in keys)
            if (j := next((j for j in found if j not in columns.values()), None)) is not None:
                columns[column] = j
        if loose and len(header) == 2 and len(columns) == 1 and _heads(rows[at + 1 :], ranks):
            columns |= {
                column: 1 - sum(columns.values()) for column in required if column not in columns
            }
        if all(column in columns for column in required):
            break
    else:
        first = next((row for row in rows if any(row)), [])
        raise InputError(
            f"{grid.place} needs a header with the columns {example}, but it begins "
            f"{excerpt(first)}. Add the header or rename the columns."
        )
    kept = [i for i in range(at + 1, len(rows)) if not _is_aside(rows[i], header, columns)]
    while kept and _is_footer(rows[kept[-1]], rows[kept[-1] - 1], columns[required[0]]):
        kept.pop()
    if not kept:
        raise InputError(f"{grid.place} has no rows under its header. Add some: {example}.")
    records = _Records(grid.pick(np.array(kept) - len(above)), [rows[i] for i in kept], columns)
    last = max(j for j, cell in enumerate(header) if cell)
    for i, row in enumerate(records.rows):
        if any(row[last + 1 :]):
            raise InputError(
                f"{records.grid.where(i)}: {excerpt(row)} has more cells than the header. Put "
                "quotes round a cell that contains the delimiter."
            )
    return records


def _heads(below: list[list[str]], ranks: Mapping[str, list[str]]) -> bool:
    """Whether a row is the header and no title: the next row has no known name of a column."""
    cells = next(filter(any, below), [])
    return not any(key(cell) in names for cell in cells for names in ranks.values())


def _is_aside(row: list[str], header: list[str], columns: dict[str, int]) -> bool:
    """Whether a row is blank, a comment, a row of units or the header again."""
    cells = [row[j] for j in columns.values() if row[j]]
    units = all(map(UNIT.fullmatch, cells))
    return units or row == header or row[0].startswith(("# ", "```"))


def _is_footer(row: list[str], previous: list[str], name_column: int) -> bool:
    """Whether a last row is a total, or a sentence set apart from the table."""
    cells = [cell for cell in row if cell]
    words = [cell for cell in cells if not is_number(cell)]
    if len(words) == 1 and _TOTAL.fullmatch(key(words[0])):
        return words[0] in (row[0], row[name_column])
    return len(cells) == 1 and cells[0].count(" ") >= (3 if any(previous) else 1)


def read_members(path: str | PathLike[str]) -> dict[str, str]:
    """Each asset's group, in the order of the rows."""
    records = _read(path, {"asset": _ASSET, "group": _GROUP}, "asset,group", loose=True)
    members: dict[str, str] = {}
    spelt: dict[str, str] = {}
    pairs = zip(records.texts("asset"), records.texts("group"), strict=True)
    for row, (asset, group) in enumerate(pairs):
        if (other := spelt.setdefault(group.casefold().rstrip("."), group)) != group:
            raise InputError(
                f"{records.grid.where(row)}: the group {group!r} is spelt {other!r} above. Spell "
                "it one way."
            )
        if members.setdefault(asset, group) != group:
            raise InputError(
                f"{records.grid.where(row)}: {asset} is in two groups, {members[asset]} and "
                f"{group}. Keep it in one."
            )
    return members


def read_groups(path: str | PathLike[str]) -> dict[str, list[str]]:
    """Each group's assets, in the order of the rows."""
    groups: dict[str, list[str]] = {}
    for asset, group in read_members(path).items():
        groups.setdefault(group, []).append(asset)
    return groups


def read_edges(path: str | PathLike[str]) -> list[tuple[str, str, float]]:
    """The edges between tasks, with their weights, which are 1 if there is no such column."""
    records = _read(path, {"task a": _A, "task b": _B, "weight": _WEIGHT}, "a,b,weight")
    weights = np.ones(len(records.rows))
    if "weight" in records.columns:
        weights = records.amounts("weight", None)
        records.check("weight", weights)
    elif sum(all(map(is_number, cells)) for cells in zip(*records.rows, strict=True)) % 2:
        raise InputError(f"{path}: a column of numbers has an unknown name. Call it weight.")
    return list(
        zip(records.texts("task a"), records.texts("task b"), weights.tolist(), strict=True)
    )


def read_holdings(
    path: str | PathLike[str], reading: ReadingOptions, market: Collection[str] = ()
) -> pd.Series:
    """The shares of each asset, summed over its lots, and the amount of cash under "cash".

    `market` has the assets' names, one of which may be a word for cash.
    """
    records = _read(path, {"asset": _ASSET, "shares": _SHARES, "value": _WORTH}, "asset,shares")
    names = records.texts("asset")
    money = {name for name in names if _CASH.fullmatch(key(name))}
    if money and all(name in market for name in money):
        raise InputError(
            f"{path}: {min(money)} could be money, or the asset of that name. Give the money a row "
            "of its own called cash, even if it is 0."
        )
    assets = ["cash" if name in money and name not in market else name for name in names]
    amounts = records.amounts("shares", reading.decimal)
    if any("%" in row[records.columns["shares"]] for row in records.rows):
        raise InputError(f"{path} holds percentages. Give numbers of shares, and cash as money.")
    if len({currency_of(name.upper()) for name in money} - {None}) > 1:
        raise InputError(f"{path} has cash in several currencies. Give it in that of the prices.")
    # Brokers give cash a quantity of 1, or none, and its amount as the value.
    unstated = np.flatnonzero((np.array(assets) == "cash") & (np.isnan(amounts) | (amounts <= 1)))
    if len(unstated) and "value" in records.columns:
        mark = records.mark("value", reading.decimal)
        values = read_numbers(records.grid.pick(unstated), records.columns["value"], "value", mark)
        amounts[unstated] = np.fmax(amounts[unstated], values.values)
    records.check("amount", amounts)
    holdings = pd.Series([*amounts, 0.0], index=[*assets, "cash"])
    return holdings.groupby(level=0, sort=False).sum()


def read_weights(path: str | PathLike[str], reading: ReadingOptions) -> pd.DataFrame:
    """Portfolio weights from a wide or long table, with a row for each date or period."""
    table = find_table(_open(path), reading.date_order, certain=True)
    layout = find_layout(table, Path(path).stem, ("weight",), None)
    mark, weights = table_mark(table, layout, reading.decimal), Arrangement(table, layout)
    for position, j in enumerate(layout.columns):
        numbers = read_numbers(table.grid, j, table.header.names[j], mark)
        weights.put(position, numbers.values / (100 if numbers.percent else 1))
    frame = weights.frame()
    for row, column in np.argwhere(np.isinf(frame.to_numpy()))[:1]:
        raise InputError(
            f"{path}: the weight of {frame.columns[column]} {when(frame.index, row)} is infinite. "
            "Correct it."
        )
    return frame


def with_days(weights: pd.DataFrame, label: str, reading: ReadingOptions) -> pd.DataFrame:
    """A DataFrame of weights, on the days that prices with the same index would have."""
    index = weights.index
    if index.empty:
        raise InputError(f"{label} has no rows of weights.")
    if index.nlevels > 1:
        raise InputError(f"{label} must have a row for each date and a column for each asset.")
    if index.hasnans:
        raise InputError(f"{label} has a row without a date. Date it, or leave it out.")
    if index.dtype.kind == "i" or pd.api.types.is_datetime64_dtype(index):
        return weights
    grid = frame_grid(pd.DataFrame(index=index), label)
    codes, texts = grid.texts(0)
    if not any(map(is_date, texts)):
        return weights
    days, _ = read_dates(grid, codes, texts, reading.date_order, certain=True)
    return weights.set_axis(pd.DatetimeIndex(days.astype("datetime64[D]")))
