"""The names of a table's columns, from the one or more rows above its data."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from mtportfolio.data_sources.files.cells import CellGrid, excerpt
from mtportfolio.data_sources.files.column_names import FIELDS, PRICES, asset_and_field, key, role
from mtportfolio.data_sources.files.data_start import Rows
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
        dates: The heading of the column of dates.
    """

    names: dict[int, str]
    assets: dict[int, str] = field(default_factory=dict)
    written: bool = True
    dates: str = ""

    def without(self, columns: Collection[int | None]) -> "Header":
        """The header of all the other columns."""
        return replace(self, names={j: name for j, name in self.names.items() if j not in columns})


def read_header(grid: CellGrid, above: Rows, sample: Rows, date_column: int | None) -> Header:
    """The header among the rows `above` the data, whose first rows are `sample`."""
    rows = list(filter(_could_be_header, above))[-_MAX_ROWS:]
    columns = [j for j in range(len(grid.columns)) if j != date_column]
    used = [j for j in columns if any(row[j] for row in sample)] or columns
    return _two_rows(rows, columns, date_column or 0) or _one_row(grid, rows, used, date_column)


def _could_be_header(row: list[str]) -> bool:
    return any(row) and not row[0].lower().startswith("sep=")


def _one_row(grid: CellGrid, rows: Rows, used: list[int], date_column: int | None) -> Header:
    row = max(reversed(rows), key=lambda row: _merit(row, used, date_column), default=[])
    if date_column == 0 and row:
        row = _lined_up(grid, row, used)
    names = {j: name for j, name in enumerate(row) if name and j != date_column}
    if not names:
        return _numbered(used, date_column)
    _check_names(grid, row, list(names.values()))
    header = _joined_names(names, grid.from_python) or Header(names)
    return header if date_column is None else replace(header, dates=row[date_column])


def _merit(row: list[str], used: list[int], date_column: int | None) -> tuple[bool, int]:
    """How like a header a row is: whether it heads the dates, and how many names it has."""
    names = {row[j] for j in used if row[j]}
    heads_dates = date_column is not None and role(row[date_column]) in ("date", "asset")
    count = 0 if all(map(UNIT.fullmatch, names)) else len(names)
    return heads_dates and len(names) > len(used) / 2, count


def _lined_up(grid: CellGrid, row: list[str], used: list[int]) -> list[str]:
    """A header over its columns. R and a printed frame write no cell above the dates."""
    one_short = row[0] and not row[-1] and used[-1:] == [len(row) - 1]
    if one_short and role(row[0]) not in ("date", "period", "asset"):
        return ["", *row[:-1]]
    if grid.delimiter == " " and role(row[0]) in FIELDS:
        raise InputError(
            f"{grid.place}: the header does not line up with the rows, as when a name has a space "
            "in it. Separate the cells with commas."
        )
    return row


def _numbered(used: list[int], date_column: int | None) -> Header:
    if date_column is not None and len(used) > 1:
        return Header({j: str(j + 1) for j in used}, written=False)
    return Header({j: f"{k + 1:02d}" for k, j in enumerate(used)}, written=False)


def _check_names(grid: CellGrid, row: list[str], names: list[str]) -> None:
    fractions = sum(is_number(name) and not name.isdigit() for name in names)
    if grid.header is None and 2 * fractions >= len(names):
        raise InputError(
            f"{grid.place}: the row {excerpt(row)} is neither a header nor a sound row of data. "
            "Correct it, and put a row of names first."
        )
    if "..." in names:
        raise InputError(f"{grid.place} was printed with columns left out. Save it as CSV.")


def _two_rows(rows: Rows, columns: list[int], corner: int) -> Header | None:
    """A header with a row of fields and a row of assets, in either order.

    The cell of each row in the column `corner` may label it, as yfinance's `Ticker` does.
    """
    cells = {i: [row[j] for j in columns if row[j]] for i, row in enumerate(rows)}
    filled = [i for i in cells if cells[i]]
    if len(filled) < 2:
        return None
    fields = max(filled, key=lambda i: _share_of_fields(cells[i]))
    if _share_of_fields(cells[fields]) <= 0.5:
        return None
    filled.remove(fields)
    labelled = {i: role(rows[i][corner]) == "asset" for i in filled}
    assets = max(filled, key=lambda i: (labelled[i], len(set(cells[i])), -abs(i - fields)))
    header = _paired(rows, fields, assets, columns, corner)
    if labelled[assets] or _pair_up(cells[fields], cells[assets], fields < assets, header):
        return header
    return None


def _share_of_fields(cells: list[str]) -> float:
    roles = [role(cell) for cell in cells]
    if "asset" in roles or not {*PRICES, "return"} & set(roles):
        return 0
    return sum(kind in FIELDS for kind in roles) / len(roles)


def _paired(rows: Rows, fields: int, assets: int, columns: list[int], corner: int) -> Header:
    upper = rows[min(fields, assets)]
    lower = rows[max(fields, assets)]
    below = {j: lower[j] for j in columns if lower[j]}
    # A merged cell is written once, at its left end, which may be in the corner.
    spread = {}
    latest = upper[corner]
    for j in columns:
        latest = upper[j] or latest
        if j in below:
            spread[j] = latest
    spread = {j: name or latest for j, name in spread.items()}
    if fields < assets:
        return Header(names=spread, assets=below)
    return Header(names=below, assets=spread)


def _pair_up(fields: list[str], assets: list[str], fields_first: bool, header: Header) -> bool:
    """Whether a row without a label names assets, and is no title or row of units."""
    repeats = len(set(fields)) < len(fields) or len(set(assets)) < len(assets)
    merged = fields_first and len(assets) > len(fields)
    pairs = {(header.names[j], header.assets[j]) for j in header.names}
    has_units = any(map(UNIT.fullmatch, assets))
    return (repeats or merged) and not has_units and len(pairs) == len(header.names)


def _joined_names(names: dict[int, str], from_python: bool) -> Header | None:
    """A header whose names each hold an asset and a field, such as `AAPL.Close`."""
    assets = {}
    fields = {}
    for j, name in names.items():
        pair = asset_and_field(name)
        if pair:
            assets[j], fields[j] = pair
    roles = set(map(role, fields.values()))
    if len(fields) <= len(names) / 2 or not roles & {"adjusted", "close", "return"}:
        return None
    if from_python and len(roles) == 1 and roles != {"return"}:
        return None  # A DataFrame with a price in each column keeps its names.
    return _by_owner(names, assets, fields)


def _by_owner(
    names: dict[int, str], assets: dict[int, str], fields: dict[int, str]
) -> Header | None:
    owners = set(assets.values())
    rest = [role(names[j]) for j in names if j not in fields]
    if len(owners) == 1 and (any(rest) or re.fullmatch("[a-z]", min(owners))):
        return Header(names | fields)  # In `close_d` beside `volume`, the d is no asset.
    if (rest and len(owners) == len(fields)) or set(map(key, owners)) >= {"bid", "ask"}:
        return None
    return Header(names=dict.fromkeys(names, "price") | fields, assets=names | assets)
