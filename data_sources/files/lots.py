"""Whether the rows of a file of holdings are all held, and may be added up."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mtportfolio.data_sources.files.cells import Floats, Mask
from mtportfolio.data_sources.files.column_names import key, role
from mtportfolio.data_sources.files.dates import is_date
from mtportfolio.data_sources.files.numerals import is_number, is_word
from mtportfolio.data_sources.files.records import Records
from mtportfolio.errors import InputError, as_typed, listing
from mtportfolio.notices import notify

# Whether a row adds to a position or takes from it
_SIDE = re.compile(r"side|direction|longshort|buysell|[bl]s|action|trans(action)?(type|code)?")
_LONG_OR_SHORT = re.compile(r"(position)?(side|direction)|longshort|ls")
_ADDS = re.compile(r"|long|l|buy|b|bot|bought|purchase|1|kauf|achat|compra|acquisto|koop|买入")
_TAKES = re.compile(
    r"(is|you|date)?(short|sell|sold|closed)(short|sale|sell|date|q\w*ty|shares|positions?)?|sld"
    r"|sale|(leer)?verkauft?|vent[ae]|vend(a|ita|eur|u|id[ao])|cort[ao]|verkoop|продажа|卖出|매도"
    r"|myynti|salg|salj|kort|sprzedaz|prodej|satis|空头|空頭|融券"
    r"|(信用|現物|空)?売(り|建|付|却)?"
)
_NO = re.compile(r"|0+|n|no|false|na")
_OPINION = re.compile(r"(?i)rating|recommend|consensus|market.?state|term\b|holding.?period")
# What may differ between the lots of one position
_WHEN = re.compile(r"(?i)acquir|purchase|bought|open|trade.?date|kauf|achat|compra|取得|lot")
_WHERE = re.compile(
    r"(?i)acc(oun)?t(?! ?type)|portfolio|broker|depot|konto|compte|cuenta|acquir|purchase"
    r"|lot.?(id|no|num|date)|^lot$|term\b|holding.?period|口座|账户"
)
_DESCRIBES = re.compile(r"(?i)name|descri|sector|industry|bezeichnung|produ")
# A spreadsheet's numbers for days since 1982, within a year of each other
_FIRST_SERIAL = 30_000
_YEAR = 370
SECTIONS = "of section titles"
_ONE_ROW = "Give one row for each asset, with the shares held now"


def check_rows(records: Records, assets: NDArray[np.object_], shares: Floats) -> None:
    """Refuse sales, short positions and rows that are no lots. Say what was added or ignored."""
    positions = records.pick(assets != "cash")
    for j in records.unused():
        _refuse_sales(positions, j)
    _check_lots(records, assets, shares)
    ignored = {j: positions.distinct(j) for j in records.unused() if _is_ignored(positions, j)}
    if ignored:
        columns = (f"{records.title(j)} ({listing(map(repr, ignored[j]), 3)})" for j in ignored)
        text = (
            f"{records.grid.place}: every row was taken for shares that are held now, whatever "
            f"these columns say: {listing(columns, 6)}."
        )
        varied = any(len(cells) > 1 for cells in ignored.values())
        notify("columns-left-out", "caution" if varied else "info", text)


def _is_ignored(positions: Records, j: int) -> bool:
    """Whether a column has labels or dates whose meaning is not known."""
    heading = positions.header[j]
    cells = positions.distinct(j)
    describes = _DESCRIBES.search(heading) or role(heading) in ("asset", "currency")
    return bool(_kind(heading, cells)) and not describes and not _is_of_lots(heading, cells)


def _kind(heading: str, cells: list[str]) -> str | None:
    """Whether cells are `dates` or `labels`, such as words and codes. Amounts are neither."""
    filled = [cell for cell in cells if is_word(cell) or is_number(cell)]
    if filled and _are_dates(heading, filled):
        return "dates"
    coded = len(filled) > 1 and set(filled) <= {"-1", "0", "1", "2"}
    return "labels" if coded or any(map(is_word, filled)) else None


def _are_dates(heading: str, cells: list[str]) -> bool:
    if not all(map(is_date, cells)):
        return False
    if role(heading) in ("date", "period") or not any(map(_is_amount, cells)):
        return True
    serials = [int(cell) for cell in cells if cell.isdigit() and len(cell) == 5]
    return (
        len(serials) == len(cells) > 1 and min(serials) > _FIRST_SERIAL and np.ptp(serials) < _YEAR
    )


def _is_amount(cell: str) -> bool:
    return is_number(cell) and not re.fullmatch(r"(19|20)\d{4}(\d\d)?|\d+\.\d+\.\d+", cell)


def _is_of_lots(heading: str, cells: list[str]) -> bool:
    """Whether a column says when or where lots were bought."""
    if _kind(heading, cells) == "dates":
        return bool(_WHEN.search(heading))
    if heading == SECTIONS:
        return all(map(_WHERE.search, filter(None, cells)))
    return bool(_WHERE.search(heading))


def column_of_sides(positions: Records) -> int | None:
    """The column that calls every position long or short, if one does.

    Those words also tell the term of a gain, so its heading must speak of sides.
    """
    for j in positions.unused():
        says_sides = _LONG_OR_SHORT.fullmatch(key(positions.header[j]))
        if says_sides and set(map(key, positions.column(j))) <= {"long", "short"}:
            return j
    return None


def _refuse_sales(records: Records, j: int) -> None:
    """Refuse a column that marks some rows as sales or short positions."""
    heading = records.header[j]
    if _OPINION.search(heading):
        return
    cells = records.column(j)
    two_letters = set(map(key, cells)) in ({"l", "s"}, {"b", "s"})
    two_signs = set(cells) in ({"+", "-"}, {"1", "-1"})
    gives_sides = two_letters or two_signs or _SIDE.fullmatch(key(heading)) is not None
    for i, cell in enumerate(cells):
        if _marks_a_sale(heading, cell, gives_sides):
            raise not_held(records, i, j)


def _marks_a_sale(heading: str, cell: str, gives_sides: bool) -> bool:
    if gives_sides:
        return cell in ("-1", "-") or not _ADDS.fullmatch(key(cell))
    if _TAKES.fullmatch(key(heading)):
        return not _NO.fullmatch(key(cell))
    return _TAKES.fullmatch(key(cell)) is not None and role(heading) != "asset"


def not_held(records: Records, i: int, j: int) -> InputError:
    """The error for a row that a cell marks as a sale or a short position."""
    return InputError(
        f"{records.grid.where(i)}: the column {records.title(j)} says "
        f"{records.rows[i][j][:60]!r}, so these shares may not be held. {_ONE_ROW}: purchases less "
        f"sales. A short position is a negative number, and needs {as_typed('--max-leverage')}."
    )


def _check_lots(records: Records, assets: NDArray[np.object_], shares: Floats) -> None:
    """Say which rows are added up. They are refused if some column tells them apart."""
    repeated = []
    for asset, rows in pd.Series(assets).groupby(assets, sort=False).indices.items():
        if len(rows) == 1:
            continue
        lots = records.pick(np.asarray(rows))
        # Which rows are as large as the others together
        sums = np.isclose(2 * shares[rows], shares[rows].sum()) & (shares[rows] != 0)
        if len(set(lots.cells("asset"))) == 1:
            _refuse_unlike(lots, str(asset), sums)
            _refuse_copies(lots, str(asset), sums)
        repeated.append(f"{asset} ({len(rows)} rows, {shares[rows].sum():,.10g})")
    if repeated:
        text = f"{records.grid.place}: rows were added up for {listing(repeated, 5)}."
        notify("lots-added", "caution", text)


def _refuse_copies(lots: Records, asset: str, sums: Mask) -> None:
    """Refuse a row that equals the others together, unless something shows it to be a lot."""
    if not sums.any() or lots.grid.hints.choice("rows", ["lots"]):
        return
    varied = [j for j in lots.unused() if len(lots.distinct(j)) > 1]
    named = [j for j in varied if _is_of_lots(lots.header[j], lots.distinct(j))]
    if (varied and len(lots.rows) == 2) or any(all(lots.column(j)) for j in named):
        return
    raise InputError(
        f"{lots.grid.where(int(sums.argmax()))} has as much {asset} as its other rows together. If "
        "it is their total or a copy, delete it. If all are held, write "
        f"{lots.advice('rows', 'lots')}."
    )


def _refuse_unlike(lots: Records, asset: str, sums: Mask) -> None:
    """Refuse one asset's rows if a column tells them apart."""
    kinds = _differences(lots, sums)
    for kind in ("sides", "labels", "dates"):
        if kind in kinds.values():
            j = next(j for j in kinds if kinds[j] == kind)
            raise InputError(
                f"{lots.grid.where(0)}: {asset} has several rows, which the column {lots.title(j)} "
                f"tells apart ({listing(map(repr, lots.distinct(j)), 3)}), so they were not added "
                f"up. {_remedy(lots, j, kind, sums)}"
            )


def _differences(lots: Records, sums: Mask) -> dict[int, str | None]:
    """The kind of each column that differs between one asset's rows, and not as lots do."""
    kinds = {}
    for j in lots.unused():
        cells = lots.distinct(j)
        kind = _kind(lots.header[j], cells)
        # A row without a date of purchase that is as large as the others is their summary.
        is_summary = kind == "dates" and "" in lots.pick(sums).column(j)
        if len(cells) > 1 and (is_summary or not _is_of_lots(lots.header[j], cells)):
            kinds[j] = kind
    return kinds | dict.fromkeys(_debits(lots, [j for j in kinds if not kinds[j]]), "sides")


def _debits(lots: Records, amounts: list[int]) -> list[int]:
    """The first of each two columns of which every row fills just one, as debits and credits do."""
    filled = {
        j: np.array([bool(re.search("[1-9]", cell)) for cell in lots.column(j)]) for j in amounts
    }
    pairs = combinations(amounts, 2)
    return [
        j
        for j, k in pairs
        if filled[j].any() and filled[k].any() and (filled[j] != filled[k]).all()
    ]


def _remedy(lots: Records, j: int, kind: str, sums: Mask) -> str:
    cells = lots.column(j)
    added = lots.advice("skip", lots.title(j))
    if kind == "dates" and all(cells):
        return (
            "If each date lists the whole account, keep the latest: write "
            f"{lots.advice('only', 'DATE')}, with the date as it is written. If these are the "
            f"dates on which lots were bought, call the column acquired, or write {added}."
        )
    if kind == "sides":
        return f"{_ONE_ROW}: purchases less sales."
    if not sums.any():
        return (
            f"{_ONE_ROW}: purchases less sales. If the column only names accounts or lots that are "
            f"all held, remove it, or write {added}."
        )
    summary = cells[int(sums.argmax())]
    remedy = f"write {lots.advice('only', summary)}" if summary else "delete it"
    return (
        f"One row may be the total of the others. If so, {remedy}. If all are held, write {added}."
    )
