"""Which columns of a table hold the numbers wanted, and whose they are."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mtportfolio._errors import InputError, listing, unknown
from mtportfolio.data_sources.grid import Positions
from mtportfolio.data_sources.names import FIELDS, key, role, with_role
from mtportfolio.data_sources.numerals import is_number
from mtportfolio.data_sources.table import Table


@dataclass(frozen=True)
class Layout:
    """Where a table's numbers are.

    Attributes:
        assets: The assets' names, in the source's order.
        columns: The column of each asset or, in a long table, the one column of all.
        owners: For a long table, the position in `assets` of each row's asset.
        closes: The column of unadjusted closes that goes with a column of adjusted ones.
        chosen: Whether the columns were picked by their names from among others.
        notices: What was left out.
    """

    assets: list[str]
    columns: list[int]
    owners: Positions | None = None
    closes: dict[int, int] = field(default_factory=dict)
    chosen: bool = True
    notices: tuple[str, ...] = ()


def find_layout(table: Table, stem: str, roles: Sequence[str], stated: str | None) -> Layout:
    """The layout of a table, given the roles wanted, best first, or else one column's name."""
    names = table.header.names
    if table.header.assets:
        return _by_asset_and_field(table, roles, stated)
    numeric = {j: name for j, name in names.items() if j not in table.words}
    label = _asset_column(table)
    if label is not None or stated or _is_one_asset(numeric, roles):
        fields = {j: name for j, name in names.items() if j != label}
        numeric.pop(-1 if label is None else label, None)
        column = _choose(table, fields, roles, stated)
        if column is None and len(numeric) == 1 and role(*numeric.values()) != "other":
            [column] = numeric
        if column is None:
            raise _no_column(table, fields, roles)
        owners, assets = (None, [stem]) if label is None else _owners(table, label)
        return Layout(assets, [column], owners, _closes(fields, column))
    ignored = [j for j in table.words if not any(map(is_number, table.grid.texts(j)[1]))]
    columns = [j for j in names if j not in ignored]
    if not columns or (ignored and not table.dated):
        j = min(ignored, default=0)
        raise InputError(
            f"{table.grid.where(0)}: column {names.get(j, j + 1)} holds "
            f"{table.grid.rows(0, 1)[0][j][:60]!r}, which is neither a number nor a date like "
            "2024-01-31. The table needs a column of dates and a column of numbers for each asset."
        )
    notices = []
    if ignored:
        left_out = listing((names[j] for j in sorted(ignored)), 10)
        notices.append(
            f"{table.grid.place}: columns that hold no numbers were ignored: {left_out}."
        )
    assets = [names[j] for j in columns]
    if not table.header.written:
        assets = [stem + name for name in assets] if len(assets) > 1 else [stem]
    return Layout(assets, columns, chosen=False, notices=tuple(notices))


def _is_one_asset(numeric: dict[int, str], roles: Sequence[str]) -> bool:
    """Whether the columns are an asset's fields. LOW, OPEN and NAV are also tickers."""
    if "weight" in roles:
        return False
    found = [role(name) for name in numeric.values()]
    known = sum(kind in FIELDS for kind in found)
    if known > len(found) / 2 and (known > 2 or set(found) & set(roles)):
        return True
    plain = {"close", "price", "closelast", "closeprice", "pxlast"}
    return any(role(name) == "adjusted" or key(name) in plain for name in numeric.values())


def _choose(
    table: Table, fields: dict[int, str], roles: Sequence[str], stated: str | None
) -> int | None:
    """The best column that holds anything."""
    if stated:
        found = [j for j, name in fields.items() if name == stated]
        found = found or [j for j, name in fields.items() if key(name) == key(stated)]
        if not found:
            where = f"for --price-column in {table.grid.place}"
            raise unknown("column", stated, dict.fromkeys(fields.values()), where)
        return found[0]
    found = with_role(fields, *roles)
    for j in found[:-1]:
        rivals = [k for k in found if k != j and fields[k] == fields[j]]
        if rivals:
            raise InputError(
                f"{table.grid.place}: columns {j + 1} and {rivals[0] + 1} are both called "
                f"{fields[j]}. Name each column after its asset."
            )
        parts = table.grid.pick(slice(100)), table.grid
        if any(is_number(text) for part in parts for text in part.texts(j)[1]):
            return j
    return found[-1] if found else None


def _no_column(table: Table, fields: dict[int, str], roles: Sequence[str]) -> InputError:
    what, remedy = "closing prices or returns", "Name it with --price-column."
    if "weight" in roles:
        what, remedy = "weights", "Call it weight."
    return InputError(
        f"{table.grid.place}: cannot tell which column holds the {what}, among "
        f"{listing(fields.values()) or 'none'}. {remedy}"
    )


def _closes(fields: dict[int, str], column: int) -> dict[int, int]:
    found = with_role(fields, "close") if role(fields[column]) == "adjusted" else []
    return {column: found[0]} if found else {}


def _by_asset_and_field(table: Table, roles: Sequence[str], stated: str | None) -> Layout:
    owned: dict[str, dict[int, str]] = {}
    for j, name in table.header.names.items():
        owned.setdefault(table.header.assets[j], {})[j] = name
    columns, closes = {}, {}
    for asset, fields in owned.items():
        column = _choose(table, fields, roles, stated)
        if column is None:
            if any(role(name) in FIELDS for name in fields.values()):
                raise _no_column(table, {j: f"{n} of {asset}" for j, n in fields.items()}, roles)
            continue
        columns[column] = asset
        closes |= _closes(fields, column)
    order = sorted(columns)
    return Layout([columns[j] for j in order], order, closes=closes)


def _asset_column(table: Table) -> int | None:
    """The column that says whose each row is, if the table is long."""
    names, top = table.header.names, table.grid.pick(slice(1000))
    if table.times is None:
        return None
    times = table.times
    repeats = len(np.unique(times[:200_000])) <= 0.75 * len(times[:200_000])
    valued = bool(with_role(names, *FIELDS[:-1], "weight"))
    for j in with_role(names, "asset"):
        texts = top.texts(j)[1]
        whole = all(text.isdigit() or not is_number(text) for text in texts)
        if whole and any(texts) and (repeats or (valued and (j in table.words or len(texts) < 9))):
            return j
    free = [j for j in sorted(table.words) if role(names[j]) is None]
    return free[0] if repeats and free and len(names) - len(free) <= 1 + 9 * valued else None


def _owners(table: Table, label: int) -> tuple[Positions, list[str]]:
    """Each row's asset, as a position in the list of names."""
    grid = table.grid
    codes, texts = grid.texts(label)
    seen: dict[str, int] = {}
    positions = np.zeros(len(texts), dtype=np.int32)
    assets: list[str] = []
    for code in np.flatnonzero(np.bincount(codes, minlength=len(texts))):
        text = texts[code]
        positions[code] = seen.setdefault(text.casefold().rstrip("."), len(assets))
        if positions[code] == len(assets):
            assets.append(text)
        if not text or assets[positions[code]] != text:
            problem = f"{text!r} is spelt {assets[positions[code]]!r} elsewhere"
            raise InputError(
                f"{grid.where(int((codes == code).argmax()))}, column {table.header.names[label]}: "
                f"{problem if text else 'the name is missing'}. Give each asset one name."
            )
    owners = positions[codes]
    tickers = [j for j, name in table.header.names.items() if key(name) == "ticker"]
    if key(table.header.names[label]) == "permno" and tickers:
        assets = _latest_tickers(table, tickers[0], owners, assets)
    return owners, assets


def _latest_tickers(table: Table, column: int, owners: Positions, ids: list[str]) -> list[str]:
    """Names for securities whose tickers change and are reused: the last, made unique by the id."""
    assert table.times is not None
    codes, texts = table.grid.texts(column)
    rows = np.argsort(table.times, kind="stable")
    rows = rows[np.array([bool(text) for text in texts])[codes[rows]]]
    last = np.full(len(ids), -1)
    np.maximum.at(last, owners[rows], np.arange(len(rows)))
    tickers = [texts[codes[rows[k]]] if k >= 0 else id_ for k, id_ in zip(last, ids, strict=True)]
    distinct, counts = np.unique(tickers, return_counts=True)
    shared = set(distinct[counts > 1])
    return [f"{t}-{id_}" if t in shared else t for t, id_ in zip(tickers, ids, strict=True)]
