"""Whether the rows of a file of holdings are all held, and may be added up."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mtportfolio.data_sources.files.column_names import key, role
from mtportfolio.data_sources.files.dates import is_date
from mtportfolio.data_sources.files.numerals import is_number, is_word
from mtportfolio.data_sources.files.records import Records
from mtportfolio.errors import InputError, listing
from mtportfolio.notices import Notice

# Whether a row adds to a position or takes from it
_SIDE = re.compile(r"side|direction|longshort|buysell|[bl]s|action|trans(action)?(type|code)?")
_ADDS = re.compile(r"|long|l|buy|b|bot|bought|purchase|1|kauf|achat|compra|acquisto|koop|买入")
_TAKES = re.compile(
    r"(is|you|date)?(short|sell|sold|closed)(short|sale|sell|date|q\w*ty|shares|positions?)?|sld"
    r"|sale|(leer)?verkauft?|vent[ae]|vend(a|ita|eur|u|id[ao])|cort[ao]|verkoop|продажа|卖出|매도"
    r"|(信用|現物|空)?売(り|建|付|却)?"
)
_NO = re.compile(r"|0+|n|no|false|na")
_OPINION = re.compile(r"(?i)rating|recommend|consensus|market.?state|term$|holding.?period")
# What may differ between the lots of one position
_WHEN = re.compile(r"(?i)acquir|purchase|bought|open|trade.?date|kauf|achat|compra|取得|lot")
_WHERE = re.compile(
    r"(?i)acc(oun)?t(?! ?type)|portfolio|broker|depot|konto|compte|cuenta|acquir|purchase"
    r"|lot.?(id|no|num|date)|^lot$|term$|holding.?period|口座|账户"
)
_DESCRIBES = re.compile(r"(?i)name|descri|sector|industry|bezeichnung|produ")
SECTIONS = "of section titles"
_ONE_ROW = "Give one row for each asset, with the shares held now"


def check_rows(
    records: Records, assets: NDArray[np.object_], shares: NDArray[np.float64]
) -> list[Notice]:
    """Refuse sales, short positions and rows that are no lots. Say what was added or ignored."""
    positions, ignored = records.pick(assets != "cash"), []
    for j in records.unused():
        _refuse_sales(positions, j)
        heading, cells = records.header[j], _distinct(positions, j)
        says = _DESCRIBES.search(heading) or role(heading) in ("asset", "currency")
        if _kind(heading, cells) and not says and not _is_of_lots(heading, cells):
            ignored.append((len(cells) > 1, f"{heading or j + 1} ({listing(map(repr, cells), 3)})"))
    notices = _added(records, assets, shares)
    if ignored:
        text = (
            f"{records.grid.place}: every row was taken for shares that are held now, whatever "
            f"these columns say: {listing((text for _, text in ignored), 6)}."
        )
        notices.append(Notice("columns-left-out", "caution" if max(ignored)[0] else "info", text))
    return notices


def _distinct(records: Records, j: int) -> list[str]:
    return list(dict.fromkeys(row[j] for row in records.rows))


def _kind(heading: str, cells: list[str]) -> str | None:
    """Whether cells are `dates` or `labels`, such as words and codes. Amounts are neither."""
    filled = [cell for cell in cells if is_word(cell) or is_number(cell)]
    if filled and all(map(is_date, filled)):
        plain = [int(cell) for cell in filled if cell.isdigit() and len(cell) not in (6, 8)]
        near = len(plain) == len(filled) > 1 and min(plain) > 30_000 and np.ptp(plain) < 370
        if near or role(heading) in ("date", "period") or not any(map(_is_amount, filled)):
            return "dates"
    coded = len(cells) > 1 and set(filled) <= {"-1", "0", "1", "2"} and len(filled) > 1
    return "labels" if coded or any(map(is_word, filled)) else None


def _is_amount(cell: str) -> bool:
    return is_number(cell) and not re.fullmatch(r"(19|20)\d{4}(\d\d)?|\d+\.\d+\.\d+", cell)


def _is_of_lots(heading: str, cells: list[str]) -> bool:
    """Whether a column says when or where lots were bought. A row without a date is their sum."""
    if _kind(heading, cells) == "dates":
        return all(cells) and bool(_WHEN.search(heading))
    return bool(_WHERE.search(heading)) or (
        heading == SECTIONS and all(map(_WHERE.search, filter(None, cells)))
    )


def _refuse_sales(records: Records, j: int) -> None:
    """Refuse a column that marks some rows as sales or short positions."""
    heading, cells = records.header[j], [key(row[j]) for row in records.rows]
    letters = set(cells) in ({"l", "s"}, {"b", "s"})
    letters |= set(_distinct(records, j)) in ({"+", "-"}, {"1", "-1"})
    for i, cell in enumerate(cells if not _OPINION.search(heading) else ()):
        side = letters or _SIDE.fullmatch(key(heading))
        if (
            (_TAKES.fullmatch(cell) and role(heading) != "asset")
            or (side and (records.rows[i][j] in ("-1", "-") or not _ADDS.fullmatch(cell)))
            or (_TAKES.fullmatch(key(heading)) and not _NO.fullmatch(cell))
        ):
            raise not_held(records, i, j)


def not_held(records: Records, i: int, j: int) -> InputError:
    """The error for a row that a cell marks as a sale or a short position."""
    return InputError(
        f"{records.grid.where(i)}: the column {records.header[j] or j + 1} says "
        f"{records.rows[i][j][:60]!r}, so these shares may not be held. {_ONE_ROW}: purchases less "
        "sales. Short positions are not supported."
    )


def _added(
    records: Records, assets: NDArray[np.object_], shares: NDArray[np.float64]
) -> list[Notice]:
    """A notice of the rows that are added up. They are refused if some column tells them apart."""
    repeated, doubtful = [], []
    for asset, rows in pd.Series(assets).groupby(assets, sort=False).indices.items():
        if len(rows) == 1:
            continue
        lots = records.pick(np.asarray(rows))
        totalled = np.isclose(2 * shares[rows].max(), shares[rows].sum()) and shares[rows].any()
        if len(set(lots.cells("asset"))) == 1:
            _refuse_unlike(lots, str(asset), bool(totalled))
        repeated.append(f"{asset} ({len(rows)} rows, {shares[rows].sum():,.10g})")
        if totalled:
            doubtful.append(asset)
    if not repeated:
        return []
    text = f"{records.grid.place}: rows were added up for {listing(repeated, 5)}."
    if doubtful:
        text += (
            f" One row of {listing(doubtful, 5)} equals the others together. If it is their total "
            "or a copy, delete it."
        )
    return [Notice("lots-added", "serious" if doubtful else "caution", text)]


def _refuse_unlike(lots: Records, asset: str, totalled: bool) -> None:
    """Refuse one asset's rows if a column tells them apart. One may be the others' total."""
    kinds = {
        j: _kind(lots.header[j], cells)
        for j in lots.unused()
        if len(cells := _distinct(lots, j)) > 1 and not _is_of_lots(lots.header[j], cells)
    }
    # Debits and credits: each row has an amount in just one of two columns.
    filled = {j: [bool(re.search("[1-9]", row[j])) for row in lots.rows] for j in kinds}
    for j, k in combinations([j for j in kinds if not kinds[j] and not all(filled[j])], 2):
        if any(filled[j]) and all(np.not_equal(filled[j], filled[k])):
            kinds[j] = "sides"
    for kind in ("sides", "labels", "dates"):
        for j in (j for j in kinds if kinds[j] == kind):
            cells, remedy = _distinct(lots, j), f"{_ONE_ROW}: purchases less sales."
            if totalled and kind != "sides":
                remedy = f"{_ONE_ROW}. One row may be the total of the others."
            elif kind == "labels":
                remedy += " If the column only names accounts or lots that are all held, remove it."
            if kind == "dates" and all(cells):
                remedy = (
                    "If each date lists the whole account, keep only the rows of the latest. If "
                    "these are the dates on which lots were bought, call the column acquired."
                )
            raise InputError(
                f"{lots.grid.where(0)}: {asset} has several rows, which the column "
                f"{lots.header[j] or j + 1} tells apart ({listing(map(repr, cells), 3)}), so they "
                f"were not added up. {remedy}"
            )
