"""The small tables that go with a market: groups, edges and weights."""

from collections.abc import Collection
from os import PathLike

import numpy as np
import pandas as pd

from mtportfolio.data_sources.files.dated import by_date
from mtportfolio.data_sources.files.dates import is_date, read_dates
from mtportfolio.data_sources.files.find_records import read_records
from mtportfolio.data_sources.files.formats import frame_grid
from mtportfolio.data_sources.files.hints import split_hints
from mtportfolio.data_sources.files.holdings import read_holdings
from mtportfolio.data_sources.files.numerals import is_number
from mtportfolio.data_sources.files.records import ASSET, GROUP, WEIGHT, open_side
from mtportfolio.errors import InputError
from mtportfolio.notices import Notice, collecting
from mtportfolio.options import ReadingOptions

__all__ = [
    "read_edges",
    "read_groups",
    "read_holdings",
    "read_members",
    "read_weights",
    "with_days",
]

_A = "a from source taska groupa task1 group1 node1 u i"
_B = "b to target taskb groupb task2 group2 node2 v j"


def read_members(
    path: str | PathLike[str],
    reading: ReadingOptions | None = None,
    notices: list[Notice] | None = None,
    market: Collection[str] = (),
) -> dict[str, str]:
    """Each asset's group, in the order of the rows. `notices` gains what was left out.

    The rows of assets that are not in the `market` need not be sound.
    """
    known = set(market)
    records = read_records(
        open_side(path, reading),
        {"asset": ASSET, "group": GROUP},
        "asset,group",
        ("asset", "group"),
        names=known,
    )
    assets, groups = records.cells("asset"), records.cells("group")
    if known.intersection(assets):
        first: dict[str, int] = {}
        rows = [
            i
            for i, asset in enumerate(assets)
            if asset in known or (asset and groups[i] and first.setdefault(asset, i) == i)
        ]
        records = records.pick(np.array(rows))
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
    if notices is not None:
        notices += records.notices
    return members


def read_groups(
    path: str | PathLike[str],
    reading: ReadingOptions | None = None,
    notices: list[Notice] | None = None,
    market: Collection[str] = (),
) -> dict[str, list[str]]:
    """Each group's assets, in the order of the rows."""
    groups: dict[str, list[str]] = {}
    for asset, group in read_members(path, reading, notices, market).items():
        groups.setdefault(group, []).append(asset)
    return groups


def read_edges(
    path: str | PathLike[str],
    reading: ReadingOptions | None = None,
    notices: list[Notice] | None = None,
) -> list[tuple[str, str, float]]:
    """The edges between tasks, with their weights, which are 1 if there is no such column."""
    records = read_records(
        open_side(path, reading), {"task a": _A, "task b": _B, "weight": WEIGHT}, "a,b,weight"
    )
    weights = np.ones(len(records.rows))
    if "weight" in records.columns:
        weights = records.amounts("weight", reading.decimal if reading else None)
        records.check("weight", weights)
    records.refuse_unknown(["weight"], is_number)
    if notices is not None:
        notices += records.notices
    return list(
        zip(records.texts("task a"), records.texts("task b"), weights.tolist(), strict=True)
    )


def read_weights(path: str | PathLike[str], reading: ReadingOptions) -> pd.DataFrame:
    """Portfolio weights from a wide or long table, with a row for each date or period."""
    file, hints = split_hints(path)
    with collecting():
        return by_date(open_side(file, reading), file.stem, "weight", reading, hints).values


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
