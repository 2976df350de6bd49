"""The small tables that go with a market: groups, edges and weights."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.data_sources.files.column_names import key
from mtportfolio.data_sources.files.date_column import read_dates
from mtportfolio.data_sources.files.dated import read_dated
from mtportfolio.data_sources.files.dates import is_date
from mtportfolio.data_sources.files.find_records import read_records
from mtportfolio.data_sources.files.formats import frame_grid
from mtportfolio.data_sources.files.forms import EDGES, GROUPS
from mtportfolio.data_sources.files.records import PLACEHOLDER, Records, open_records
from mtportfolio.errors import InputError
from mtportfolio.options import ReadingOptions

_SURELY_GROUPS = ("group", "groups", "task", "tasks")


def read_members(
    given: Any, reading: ReadingOptions | None = None, market: Collection[str] = ()
) -> dict[str, str]:
    """Each asset's group, in the order of the rows.

    The rows of assets that are not in the `market` need not be sound.
    """
    known = set(market)
    grid = open_records(given, GROUPS, "The table of groups", reading or ReadingOptions())
    records = read_records(grid, GROUPS, known)
    own = np.array([asset in known for asset in records.cells("asset")])
    if own.any():
        records.pick(own).texts("group")
        _refuse_other_groupings(records.pick(own))
        records = records.pick(own | _sound_rows(records))
    members: dict[str, str] = {}
    spellings: dict[str, str] = {}
    pairs = zip(records.texts("asset"), records.texts("group"), strict=True)
    for row, (asset, group) in enumerate(pairs):
        spelling = spellings.setdefault(group.casefold().rstrip("."), group)
        if spelling != group:
            raise InputError(
                f"{records.grid.where(row)}: the group {group!r} is spelt {spelling!r} above. "
                "Spell it one way."
            )
        if members.setdefault(asset, group) != group:
            raise InputError(
                f"{records.grid.where(row)}: {asset} is in two groups, {members[asset]} and "
                f"{group}. Keep it in one."
            )
    return members


def _sound_rows(records: Records) -> np.ndarray:
    """Which rows have an asset that no earlier row has, and a group."""
    cells = pd.DataFrame({name: records.cells(name) for name in ("asset", "group")})
    missing = cells.map(PLACEHOLDER.fullmatch).notna().any(axis=1)
    return (~missing & ~cells["asset"].duplicated()).to_numpy()


def _refuse_other_groupings(records: Records) -> None:
    """Refuse to choose between columns that group the assets differently."""
    heading = records.heading("group")
    hints = records.grid.hints
    if key(heading) in _SURELY_GROUPS or hints.get("value") or hints.get("group"):
        return
    names = set(map(key, GROUPS.columns["group"].split()))
    groups, _ = pd.factorize(np.array(records.cells("group"), dtype=object))
    for j in records.unused():
        others, labels = pd.factorize(np.array(records.column(j), dtype=object))
        rival = records.header[j]
        if key(rival) in names and len(labels) > 1 and (others != groups).any():
            raise InputError(
                f"{records.grid.place}: either {heading} or {rival} could hold the groups. Write "
                f"{hints.adding(value=heading)} or {hints.adding(value=rival)}."
            )


def read_groups(
    given: Any, reading: ReadingOptions | None = None, market: Collection[str] = ()
) -> dict[str, list[str]]:
    """Each group's assets, in the order of the rows."""
    groups: dict[str, list[str]] = {}
    for asset, group in read_members(given, reading, market).items():
        groups.setdefault(group, []).append(asset)
    return groups


def read_edges(given: Any, reading: ReadingOptions | None = None) -> list[tuple[str, str, float]]:
    """The edges between tasks, with their weights, which are 1 if there is no such column."""
    reading = reading or ReadingOptions()
    records = read_records(open_records(given, EDGES, "The graph", reading), EDGES)
    records.refuse_unknown(["weight"])
    weights = np.ones(len(records.rows))
    if "weight" in records.columns:
        weights = records.amounts("weight", reading.decimal)
        records.check("weight", weights)
    return list(zip(records.texts("a"), records.texts("b"), weights.tolist(), strict=True))


def read_weights(given: Any, reading: ReadingOptions, label: str = "") -> pd.DataFrame:
    """Portfolio weights from a wide or long table, with a row for each date or period."""
    table = read_dated(given, "weight", label, reading, takes=("unit",))
    unit = table.hints.choice("unit", ("percent", "fraction"))
    if unit == "percent" and not table.percent:
        return table.values / 100
    return table.values


def with_days(weights: pd.DataFrame, label: str, reading: ReadingOptions) -> pd.DataFrame:
    """A DataFrame of weights, on the days that prices with the same index would have."""
    index = weights.index
    if index.empty:
        raise InputError(f"{label} has no rows of weights.")
    if index.nlevels > 1:
        raise InputError(f"{label} must have a row for each date and a column for each asset.")
    if index.hasnans:
        raise InputError(f"{label} has a row without a date. Date it, or leave it out.")
    if _has_column_of_dates(weights) or "hints" in weights.attrs:
        return read_weights(weights, reading, label)
    if index.dtype.kind == "i" or pd.api.types.is_datetime64_dtype(index):
        return weights
    grid = frame_grid(pd.DataFrame(index=index), label)
    codes, texts = grid.texts(0)
    if not any(map(is_date, texts)):
        return weights
    days = read_dates(grid, codes, texts, reading.date_order, certain=True)
    return weights.set_axis(pd.DatetimeIndex(days.astype("datetime64[D]")))


def _has_column_of_dates(weights: pd.DataFrame) -> bool:
    """Whether a frame keeps its dates or periods in a column, as Polars' frames must."""
    if not isinstance(weights.index, pd.RangeIndex):
        return False
    named = any(key(str(name)) in ("date", "period") for name in weights.columns)
    return named or any(kind.kind in "MO" for kind in weights.dtypes)
