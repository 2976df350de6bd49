"""What an account holds, from a list of positions or a broker's export."""

import re
from collections.abc import Collection
from dataclasses import replace
from os import PathLike

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mtportfolio.data_sources.files.cells import excerpt
from mtportfolio.data_sources.files.column_names import key
from mtportfolio.data_sources.files.dates import is_date
from mtportfolio.data_sources.files.numerals import currency_of, is_number, is_word, read_numbers
from mtportfolio.data_sources.files.records import ASSET, Records, open_side, read_records
from mtportfolio.errors import InputError, listing
from mtportfolio.notices import Notice
from mtportfolio.options import ReadingOptions

_SHARES = """shares quantity qty units sharesheld unitsheld numberofshares noofshares position
    holding holdings anzahl stück stückzahl menge bestand aantal antal quantité cantidad quantità
    quantidade ilość количество 数量 持仓数量 保有数量 수량"""
_WORTH = """cash value marketvalue mktval currentvalue totalvalue positionvalue amount balance wert
    kurswert waarde montant valeur valor valore importe 市值"""
_CASH = re.compile(r"cash(balance|usd|eur|gbp|(and)?cash(investments|equivalents))?")
_SAYS_MONEY = re.compile(r"(?i)\bcash\b|money market|\bsweep\b|liquidit|bargeld|efectivo|现金|現金")
# Whether a row adds to a position or takes from it
_SIDE = re.compile(r"side|direction|longshort|buysell|bs|action|trans(action)?(type|code)?")
_ADDS = re.compile(r"|long|l|buy|b|bot|bought|purchase|1|kauf|achat|compra|acquisto|koop|买入")
_TAKES = re.compile(
    r"short(sale|sell)?|(you)?(sell|sold)(short)?|sld|sale|(leer)?verkauf|vente|vent[ae]|venda"
    r"|vendita|verkoop|продажа|卖出|売り?|매도"
)
# What may differ between the lots of one position
_OF_LOTS = re.compile(
    r"(?i)acc(oun)?t(?! ?type)|portfolio|broker|depot|konto|compte|cuenta|acquir|purchase|bought"
    r"|open|trade.?date|kaufdat|lot.?(id|no|num|date)|term$|holding.?period|note|comment"
)


def read_holdings(
    path: str | PathLike[str], reading: ReadingOptions, market: Collection[str] = ()
) -> pd.Series:
    """The shares of each asset, summed over its lots, and the amount of cash under "cash".

    `market` has the assets' names, one of which may be a word for cash. The result's
    `attrs["notices"]` says what was added up or left out.
    """
    wanted, known = {"asset": ASSET, "shares": _SHARES, "value": _WORTH}, set(market)
    records = read_records(open_side(path, reading), wanted, "asset,shares", names=known)
    records = _by_known_names(records, known)
    if any("%" in cell for cell in records.cells("shares")):
        raise InputError(f"{path} holds percentages. Give numbers of shares, and cash as money.")
    records = _without_totals(records, reading.decimal)
    notices = list(records.notices)
    amounts = records.amounts("shares", reading.decimal).copy()
    money = _money(records, amounts, known, reading.decimal, notices)
    assets = np.full(len(amounts), "cash", dtype=object)
    assets[~money] = records.pick(~money).texts("asset")
    unused = [j for j, name in enumerate(records.header) if j not in records.columns.values()]
    for j in unused:
        _refuse_sales(records.pick(~money), j)
    records.check("amount", amounts)
    notices += _lots(records, unused, assets, amounts)
    if texts := [j for j in unused if any(is_word(row[j]) for row in records.rows)]:
        names = listing((records.header[j] or j + 1 for j in texts), 10)
        text = f"{path}: each row was taken as held, whatever these columns say: {names}."
        notices.append(Notice("columns-left-out", "info", text))
    rows = pd.Series([*amounts, 0.0], index=[*assets, "cash"])
    holdings = rows.groupby(level=0, sort=False).sum()
    holdings.attrs["notices"] = notices
    return holdings


def _by_known_names(records: Records, known: set[str]) -> Records:
    """Take the assets from the column that has the most of the market's names."""
    taken = (records.columns["shares"], records.columns.get("value"))
    free = [records.columns["asset"], *(j for j in range(len(records.header)) if j not in taken)]
    best = max(free, key=lambda j: sum(is_word(r[j]) and r[j] in known for r in records.rows))
    return replace(records, columns=records.columns | {"asset": best})


def _values(records: Records, decimal: str | None) -> NDArray[np.float64]:
    """Each row's worth in money, or NaN. It is only needed for some rows, so text is no error."""
    values = np.full(len(records.rows), np.nan)
    if "value" in records.columns:
        rows = np.flatnonzero([is_number(c) and "%" not in c for c in records.cells("value")])
        if len(rows):
            mark = records.mark("value", decimal)
            j = records.columns["value"]
            values[rows] = read_numbers(records.grid.pick(rows), j, records.header[j], mark).values
    return values


def _without_totals(records: Records, decimal: str | None) -> Records:
    """Leave out a first or last row that has no shares and is worth as much as all the others."""
    cells = records.cells("shares")
    for row in (row for row in (len(cells) - 1, 0) if not is_number(cells[row])):
        values = _values(records, decimal)
        rest = np.arange(len(cells)) != row
        whole = np.isclose(values[row], np.nansum(values[rest]), rtol=1e-4)
        if whole and len(cells) > 2 and not _SAYS_MONEY.search(" ".join(records.rows[row])):
            text = f"{records.grid.where(row)}: {excerpt(records.rows[row])} was taken for a total."
            notices = (*records.notices, Notice("rows-left-out", "info", text))
            return replace(records.pick(rest), notices=notices)
    return records


def _money(
    records: Records,
    amounts: NDArray[np.float64],
    known: set[str],
    decimal: str | None,
    notices: list[Notice],
) -> NDArray[np.bool_]:
    """Which rows are money. Their `amounts` become sums of it."""
    names, place = records.cells("asset"), records.grid.place
    called = {name for name in names if _CASH.fullmatch(key(name))}
    if called and called <= known:
        raise InputError(
            f"{place}: {min(called)} could be money, or the asset of that name. Give the money a "
            "row of its own called cash, even if it is 0."
        )
    money = np.array([name in called - known for name in names])
    of_shares = {
        cell for row, count in zip(records.rows, amounts, strict=True) if count > 0 for cell in row
    }
    for i, row in enumerate(records.rows):
        says = [cell for cell in row if _SAYS_MONEY.search(cell)]
        # Brokers give cash a quantity of 1, or none, and its amount as the value.
        unstated = np.isnan(amounts[i]) or (money[i] and amounts[i] <= 1)
        if names[i] in known or not (unstated or (says and known and not money[i])):
            continue
        value = _values(records.pick(np.array([i])), decimal or _value_mark(records))[0]
        if not money[i] and (value == amounts[i] or (value >= 0 and set(says) - of_shares)):
            money[i] = True
            text = f"{records.grid.where(i)}: {excerpt(row)} was taken for cash."
            notices.append(Notice("taken-for-cash", "caution", text))
        if money[i] and not np.isnan(value):
            amounts[i] = value
        elif np.isnan(amounts[i]) and any(map(is_number, row)):
            raise InputError(
                f"{records.grid.where(i)}: {excerpt(row)} has no number of shares. If it is money, "
                f"write cash under {records.heading('asset')} and its amount under "
                f"{records.heading('shares')}. If it is a total, delete it."
            )
    signs = (" ".join(filter(is_word, row)) for row in records.pick(money).rows)
    if len({currency_of(text.upper()) for text in signs} - {None}) > 1:
        raise InputError(f"{place} has cash in several currencies. Give it in that of the prices.")
    return money


def _value_mark(records: Records) -> str | None:
    return records.mark("value", None) if "value" in records.columns else None


def _refuse_sales(records: Records, j: int) -> None:
    """Refuse a column that marks some rows as sales or short positions."""
    heading = records.header[j]
    for i, row in enumerate(records.rows if not _OF_LOTS.search(heading) else ()):
        cell = "-1" if row[j] == "-1" else key(row[j])
        if _TAKES.fullmatch(cell) or (_SIDE.fullmatch(key(heading)) and not _ADDS.fullmatch(cell)):
            raise InputError(
                f"{records.grid.where(i)}: the column {heading or j + 1} says {row[j][:60]!r}, so "
                "these shares may not be held. Give one row for each asset, with the shares held "
                "now: purchases less sales. Short positions are not supported."
            )


def _lots(
    records: Records, unused: list[int], assets: NDArray[np.object_], amounts: NDArray[np.float64]
) -> list[Notice]:
    """A notice of the rows that are added up. They are refused if some column tells them apart."""
    repeated, doubtful = [], []
    for asset, rows in pd.Series(assets).groupby(assets, sort=False).indices.items():
        if len(rows) == 1:
            continue
        named = len({records.rows[i][records.columns["asset"]] for i in rows}) == 1
        for j in unused if named else ():
            cells = list(dict.fromkeys(records.rows[i][j] for i in rows))
            dated = all(is_date(c) and (len(c) == 8 or not is_number(c)) for c in cells)
            lots = _OF_LOTS.search(records.header[j]) and (all(cells) or not is_date(max(cells)))
            if len(cells) > 1 and (dated or any(map(is_word, cells))) and not lots:
                remedy = (
                    "Keep only the rows of the latest date or, if these are the dates on which "
                    "lots were bought, call the column acquired."
                    if dated
                    else "Keep one row for each asset, with all the shares held now."
                )
                raise InputError(
                    f"{records.grid.where(rows[0])}: {asset} has several rows, which the column "
                    f"{records.header[j] or j + 1} tells apart ({listing(map(repr, cells), 3)}), "
                    f"so they were not added up. {remedy}"
                )
        repeated.append(f"{asset} ({len(rows)} rows, {amounts[rows].sum():,.10g})")
        if np.isclose(2 * amounts[rows].max(), amounts[rows].sum()) and amounts[rows].any():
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
