"""What an account holds, from a list of positions or a broker's export."""

import re
from collections.abc import Collection
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import permutations
from os import PathLike

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mtportfolio.data_sources.files.cells import CellGrid, excerpt
from mtportfolio.data_sources.files.column_names import CURRENCY_CODES, key
from mtportfolio.data_sources.files.lots import check_rows, not_held
from mtportfolio.data_sources.files.numerals import currency_of, is_number, is_word
from mtportfolio.data_sources.files.records import ASSET, Records, open_side, read_records
from mtportfolio.errors import InputError
from mtportfolio.notices import Notice
from mtportfolio.options import ReadingOptions

_SHARES = """shares quantity qty units sharesheld unitsheld numberofshares noofshares position
    holding holdings anzahl stück stückzahl menge bestand aantal antal quantité cantidad quantità
    quantidade ilość количество 数量 持仓数量 保有数量 수량"""
_WORTH = """cash value marketvalue mktval currentvalue totalvalue positionvalue amount balance wert
    kurswert waarde montant valeur valor valore importe 市值"""
_CASH = re.compile(r"cash(balance|usd|eur|gbp|(and)?cash(investments|equivalents))?")
_SAYS_MONEY = re.compile(r"(?i)\bcash\b|money market|\bsweep\b|liquidit|bargeld|efectivo|现金|現金")
_SAYS_TOTAL = re.compile(r"(?i)\b(sub)?total")
Floats = NDArray[np.float64]


def read_holdings(
    path: str | PathLike[str],
    reading: ReadingOptions,
    market: Collection[str] = (),
    prices: pd.Series | None = None,
) -> pd.Series:
    """The shares of each asset, summed over its lots, and the amount of cash under "cash".

    `market` has the assets' names, one of which may be a word for cash, and `prices` their last
    prices. The result's `attrs["notices"]` says what was added up or left out.
    """
    wanted, known = {"asset": ASSET, "shares": _SHARES, "value": _WORTH}, set(market)
    grid, deduce = open_side(path, reading), partial(_by_arithmetic, prices, reading.decimal)
    records = read_records(grid, wanted, "asset,shares", names=known, deduce=deduce)
    records = _with_sections(records, known)
    if any("%" in cell for cell in records.cells("shares")):
        raise InputError(f"{path} holds percentages. Give numbers of shares, and cash as money.")
    notices, amounts = list(records.notices), records.amounts("shares", reading.decimal).copy()
    values = np.full(len(amounts), np.nan)
    if "value" in records.columns:
        with nullcontext() if np.isnan(amounts).any() else suppress(InputError):
            values = records.figures(records.columns["value"], reading.decimal)
    totals, counted = _totals(records, amounts, values, known)
    for i in np.flatnonzero(totals)[:1].tolist():
        text = f"{records.grid.where(i)}: {excerpt(records.rows[i])} was taken for a total."
        notices.append(Notice("rows-left-out", "info", text))
    read = set(records.grid.lines.tolist())
    records, amounts, values = records.pick(~totals), amounts[~totals], values[~totals]
    money = _money(records, amounts, values, counted[~totals], known, notices)
    assets = np.full(len(amounts), "cash", dtype=object)
    assets[~money] = records.pick(~money).texts("asset")
    notices += check_rows(records, assets, amounts)
    records.check("amount", np.where(money & (amounts[money].sum() >= 0), abs(amounts), amounts))
    for i in np.flatnonzero(~money & (values < 0)).tolist():
        raise not_held(records, i, records.columns["value"])
    rows = pd.Series([*amounts, 0.0], index=[*assets, "cash"])
    holdings = rows.groupby(level=0, sort=False).sum()
    holdings.attrs["notices"] = notices + ([] if money.any() else _cash_elsewhere(grid, read))
    return holdings


def _by_arithmetic(
    prices: pd.Series | None, decimal: str | None, records: Records
) -> dict[str, int]:
    """The columns of shares and values, if shares times a column of prices gives the values.

    Unless the shares have a known name, the market's `prices` tell the two factors apart.
    """
    if {"shares", "value"} <= set(records.columns):
        return {}
    figures = {}
    for j in range(min(len(records.header), 40)):
        with suppress(InputError):
            if (numbers := abs(records.figures(j, decimal))).min() > 0:
                figures[j] = np.log(numbers)
    last = np.log(
        (pd.Series() if prices is None else prices).reindex(records.cells("asset")).to_numpy(float)
    )
    found = []
    for shares, price, value in permutations(figures, 3):
        near = abs(figures[price] - last).mean()
        if "shares" in records.columns:
            fits = shares == records.columns["shares"]
        else:
            fits = near < 0.2 < abs(figures[shares] - last).mean()
        if fits and abs(figures[shares] + figures[price] - figures[value]).max() < 0.005:
            found.append((np.nan_to_num(near), shares, value))
    if len({shares for _, shares, _ in found}) != 1:
        return {}
    return {"shares": min(found)[1], "value": min(found)[2]}


def _with_sections(records: Records, known: set[str]) -> Records:
    """Turn titles between the rows, such as `Stocks` or `Short`, into a column of their own."""
    cells = [[cell for cell in row if cell] for row in records.rows]
    titles = np.array([len(c) == 1 and c[0] not in known and is_word(c[0]) for c in cells])
    titles &= [not _SAYS_MONEY.search("".join(c)) or len(records.header) > 2 for c in cells]
    if not known or not titles.any() or titles[-1]:
        return records
    latest = np.maximum.accumulate(np.where(titles, np.arange(len(cells)), -1))
    rows = [
        [*row, cells[k][0] if k >= 0 else ""] for row, k in zip(records.rows, latest, strict=True)
    ]
    return replace(records, header=[*records.header, "of section titles"], rows=rows).pick(~titles)


def _totals(
    records: Records, amounts: Floats, values: Floats, known: set[str]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which rows are worth the sum of others, in any language, and which rows those sum."""
    totals, counted = np.zeros((2, len(values)), dtype=bool)
    order, names = np.arange(len(values)), records.cells("asset")
    for i in [*order[1:], 0]:
        line = " ".join(records.rows[i])
        if names[i] in known or not (known or np.isnan(amounts[i])):
            continue
        says = _SAYS_TOTAL.search(line)
        since = order > max(np.flatnonzero(totals), default=-1)
        for rows in ((order < i) & since, order != i) if i or not totals.any() else ():
            rows &= ~totals
            summed = np.isclose(amounts[i], np.nansum(amounts[rows]))
            worth = np.isclose(values[i], np.nansum(values[rows]), rtol=1e-4)
            fits = (worth and (summed or np.isnan(amounts[i]))) or (says and summed)
            if fits and (says or (rows.sum() > 1 and not _SAYS_MONEY.search(line))):
                totals[i], counted = True, counted | rows
                break
    return totals, counted


def _money(
    records: Records,
    amounts: Floats,
    values: Floats,
    counted: NDArray[np.bool_],
    known: set[str],
    notices: list[Notice],
) -> NDArray[np.bool_]:
    """Which rows are money. Their `amounts` become sums of it. A total includes those `counted`."""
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
        if names[i] in known:
            continue
        if np.isnan(amounts[i]):
            says = any(_SAYS_MONEY.search(cell) for cell in set(row) - of_shares)
            bare = counted[i] and len(set(filter(is_number, row))) == 1
            likely = not np.isnan(values[i]) and (says or bare)
        else:
            unit = re.fullmatch(CURRENCY_CODES, names[i]) or _SAYS_MONEY.fullmatch(names[i])
            likely = bool(known) and (values[i] == amounts[i] or (unit and np.isnan(values[i])))
        if likely and not money[i]:
            money[i] = True
            text = f"{records.grid.where(i)}: {excerpt(row)} was taken for cash."
            notices.append(Notice("taken-for-cash", "caution", text))
        # Brokers give cash a quantity of 1, or none, and its amount as the value.
        if money[i] and not np.isnan(values[i]) and not amounts[i] > 1:
            amounts[i] = values[i]
        elif np.isnan(amounts[i]) and any(map(is_number, row)):
            raise InputError(
                f"{records.grid.where(i)}: {excerpt(row)} has no number of shares. If it is money, "
                f"write cash in the column {records.heading('asset')!r} and its amount in "
                f"{records.heading('shares')!r}. If it is a total, delete it."
            )
    signs = (" ".join(filter(is_word, row)) for row in records.pick(money).rows)
    if len({currency_of(text.upper()) for text in signs} - {None}) > 1:
        raise InputError(f"{place} has cash in several currencies. Give it in that of the prices.")
    return money


def _cash_elsewhere(grid: CellGrid, read: set[int]) -> list[Notice]:
    """A notice if a row outside the table, whose lines were `read`, seems to give the cash."""
    for i, row in enumerate(grid.rows()):
        line = " ".join(row)
        if grid.lines[i] not in read and _SAYS_MONEY.search(line) and any(map(is_number, row)):
            text = (
                f"{grid.where(i)}: {excerpt(row)} is outside the table, so the cash was taken to "
                "be 0. To count it, add a row called cash, with the amount as its shares."
            )
            return [Notice("cash-left-out", "caution", text)]
    return []
