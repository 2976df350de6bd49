"""The names of a table's columns, from the one or more rows above its data."""

import re
from dataclasses import dataclass, field, replace

from mtportfolio.data_sources.files.cells import CellGrid, excerpt
from mtportfolio.data_sources.files.column_names import FIELDS, PRICES, asset_and_field, key, role
from mtportfolio.data_sources.files.numerals import CURRENCY, is_number
from mtportfolio.errors import InputError

_MAX_ROWS = 5
UNIT = re.compile(rf"[(\[]\D*[)\]]|[-%]|(in )?({CURRENCY})|units|shares|kg|pcs")


@dataclass(frozen=True)
class Header:
    """The named columns, by position.

    Attributes:
        names: What each column is called.
        assets: Whose each column is, where the header names both an asset and a field.
        written: False if the source has no header, and the columns were numbered.
    """

    names: dict[int, str]
    assets: dict[int, str] = field(default_factory=dict)
    written: bool = True

    def without(self, column: int | None) -> "Header":
        """The header of all the other columns."""
        return replace(self, names={j: name for j, name in self.names.items() if j != column})


def read_header(
    grid: CellGrid, above: list[list[str]], sample: list[list[str]], date_column: int | None
) -> Header:
    """The header among the rows `above` the data, whose first rows are `sample`."""
    rows = [row for row in above if any(row) and not row[0].lower().startswith("sep=")]
    rows = rows[-_MAX_ROWS:]
    columns = [j for j in range(len(grid.columns)) if j != date_column]
    used = [j for j in columns if any(row[j] for row in sample)] or columns
    if paired := _two_rows(rows, columns, date_column):
        return paired

    def merit(i: int) -> tuple[bool, int, int]:
        names = {rows[i][j] for j in used if rows[i][j]}
        labelled = date_column is not None and role(rows[i][date_column]) in ("date", "asset")
        units = all(map(UNIT.fullmatch, names))
        return labelled and len(names) > len(used) / 2, 0 if units else len(names), i

    row = rows[max(range(len(rows)), key=merit)] if rows else []
    if date_column == 0 and row and row[0] and not row[-1] and used[-1:] == [len(row) - 1]:
        # R heads no row names, and a space parts a time from its date.
        timed = grid.delimiter == " " and all(":" in cells[1] for cells in sample)
        row = ["", *row[:-1]] if not role(row[0]) else [row[0], "", *row[1:-1]] if timed else row
    names = {j: row[j] for j in columns if row and row[j]}
    if not names:
        if date_column is not None and len(used) > 1:
            return Header({j: str(j + 1) for j in used}, written=False)
        return Header({j: f"{k + 1:02d}" for k, j in enumerate(used)}, written=False)
    fractions = sum(is_number(name) and not name.isdigit() for name in names.values())
    if grid.header is None and 2 * fractions >= len(names):
        raise InputError(
            f"{grid.place}: the row {excerpt(row)} is neither a header nor a sound row of data. "
            "Correct it, and put a row of names first."
        )
    return _joined_names(names) or Header(names)


def _two_rows(rows: list[list[str]], columns: list[int], date_column: int | None) -> Header | None:
    """A header with a row of fields and a row of assets, in either order."""
    if len(rows) < 2:
        return None

    def cells(i: int) -> list[str]:
        return [rows[i][j] for j in columns if rows[i][j]]

    def fields(i: int) -> float:
        roles = [role(cell) for cell in cells(i)]
        if "asset" in roles or not {*PRICES, "return"} & set(roles):
            return 0
        return sum(kind in FIELDS for kind in roles) / len(roles)

    def labelled(i: int) -> bool:
        return role(rows[i][date_column or 0]) == "asset" and bool(cells(i))

    at = max(range(len(rows)), key=fields)
    others = [i for i in range(len(rows)) if i != at and cells(i)]
    if fields(at) <= 0.5 or not others:
        return None
    other = max(others, key=lambda i: (labelled(i), len(set(cells(i))), -abs(i - at)))
    if not labelled(other) and all(len(set(cells(i))) == len(cells(i)) for i in (at, other)):
        merged = at < other and len(cells(other)) > len(cells(at))
        if not merged:
            return None
    if not labelled(other) and any(map(UNIT.fullmatch, cells(other))):
        return None
    upper, lower = sorted((at, other))
    spread, last = {}, ""
    for j in columns:  # a merged cell is written once, at its left end
        last = rows[upper][j] or last
        if rows[lower][j]:
            spread[j] = last
    if not all(spread.values()):
        first = rows[upper][date_column or 0] or last
        spread = {j: name or first for j, name in spread.items()}
    below = {j: rows[lower][j] for j in spread}
    header = Header(spread, below) if upper == at else Header(below, spread)
    pairs = {(header.names[j], header.assets[j]) for j in spread}
    return header if labelled(other) or len(pairs) == len(spread) else None


def _joined_names(names: dict[int, str]) -> Header | None:
    """A header whose names each hold an asset and a field, such as `AAPL.Close`."""
    pairs = {j: pair for j, name in names.items() if (pair := asset_and_field(name))}
    roles = {role(name) for _, name in pairs.values()}
    if len(pairs) <= len(names) / 2 or not roles & {"adjusted", "close", "return"}:
        return None
    assets = {j: asset for j, (asset, _) in pairs.items()}
    affixes, rest = set(assets.values()), [role(names[j]) for j in names if j not in pairs]
    affix = min(affixes)
    if len(affixes) == 1 and (any(rest) or (len(affix) == 1 and affix.islower())):
        # `close_d` beside `volume`: what the names share is no asset's.
        return Header(names | {j: name for j, (_, name) in pairs.items()})
    if (rest and len(affixes) == len(pairs)) or {key(a) for a in affixes} >= {"bid", "ask"}:
        return None
    fields = {j: pairs[j][1] if j in pairs else "price" for j in names}
    return Header(fields, {j: assets.get(j, name) for j, name in names.items()})
