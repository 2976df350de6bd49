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
from mtportfolio.data_sources.files.find_records import is_total, read_records
from mtportfolio.data_sources.files.lots import SECTIONS, check_rows, not_held
from mtportfolio.data_sources.files.numerals import currency_of, is_number, is_word
from mtportfolio.data_sources.files.records import ASSET, Records, open_side
from mtportfolio.errors import InputError
from mtportfolio.notices import Notice
from mtportfolio.options import ReadingOptions

_SHARES = """shares quantity qty units sharesheld unitsheld numberofshares noofshares totalquantity
    anzahl stück stückzahl menge bestand aantal antal quantité qté cantidad acciones títulos
    quantità quantidade ilość количество 数量 持仓数量 保有数量 保有株数 株数 수량"""
_VAGUE = "position holding holdings"  # These may be money too.
_WORTH = """cash value marketvalue mktval currentvalue totalvalue positionvalue amount balance wert
    kurswert waarde montant valeur valor valore importe 市值 評価額"""
_UNIT = rf"(?i)(?<=\d) ?({'|'.join(_SHARES.split())}|shs?|stk?|pcs|株|股|주)\.?$"
_NO_COUNT = re.compile(r"(?i)%|000|thousand|million")
_CASH = re.compile(r"cash(balance|usd|eur|gbp|(and)?cash(investments|equivalents))?")
_SAYS_MONEY = re.compile(
    r"(?i)\bcash\b|money market|\bsweep\b|liquid(it|ez)\w*|bargeld|guthaben|kontostand|efectivo"
    r"|verrechnungskonto|esp[eè]ces|现金|現金|預り金"
)
_SAYS_TOTAL = re.compile(r"(?i)\b(sub)?total")
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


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
    wanted, known = {"asset": ASSET, "shares": f"{_SHARES} {_VAGUE}", "value": _WORTH}, set(market)
    grid, deduce = open_side(path, reading), partial(_by_arithmetic, prices, reading.decimal)
    records = read_records(grid, wanted, "asset,shares", names=known, deduce=deduce)
    records = _with_sections(records, known).without("shares", _UNIT)
    _require_counts(records, known)
    # A row that names no asset may have its label under the shares, as totals and balances do.
    cells = zip(records.cells("asset"), records.cells("shares"), strict=True)
    counts = np.array([bool(name) or not is_word(cell) for name, cell in cells])
    notices, amounts = list(records.notices), np.full(len(counts), np.nan)
    amounts[counts] = records.pick(counts).amounts("shares", reading.decimal) if any(counts) else []
    values = np.full(len(amounts), np.nan)
    called = np.array([is_total(row, records.columns["asset"]) for row in records.rows])
    if (j := records.columns.get("value")) is not None:
        with nullcontext() if np.isnan(amounts[~called]).any() else suppress(InputError):
            values[~called] = records.pick(~called).figures(j, reading.decimal)
        with suppress(InputError):
            values = records.figures(j, reading.decimal)
    totals, counted = _totals(records, amounts, values, called, known)
    for i in np.flatnonzero(totals)[:1].tolist():
        text = f"{records.grid.where(i)}: {excerpt(records.rows[i])} was taken for a total."
        notices.append(Notice("rows-left-out", "info", text))
    read = set(records.grid.lines.tolist())
    records, amounts, values = records.pick(~totals), amounts[~totals], values[~totals]
    if not records.rows:
        raise InputError(f"{path} has only totals. Add a row for each asset: asset,shares.")
    money = _money(records, amounts, values, counted[~totals], known, notices)
    assets = np.full(len(amounts), "cash", dtype=object)
    assets[~money] = records.pick(~money).texts("asset")
    for name, numbers in (("shares", amounts), ("value", values)):
        for i in np.flatnonzero(~money & (numbers < 0)).tolist():
            raise not_held(records, i, records.columns[name])
    notices += check_rows(records, assets, amounts)
    records.check("amount", np.where(money & (amounts[money].sum() >= 0), abs(amounts), amounts))
    rows = pd.Series([*amounts, 0.0], index=[*assets, "cash"])
    holdings = rows.groupby(level=0, sort=False).sum()
    holdings.attrs["notices"] = notices + ([] if money.any() else _cash_elsewhere(grid, read))
    return holdings


def _require_counts(records: Records, known: set[str]) -> None:
    """Refuse a column of shares whose heading or cells say that it holds something else."""
    heading, cells = records.heading("shares"), records.cells("shares")
    own = [cell for name, cell in zip(records.cells("asset"), cells, strict=True) if name in known]
    if _NO_COUNT.search(heading) or "%" in "".join(cells) or any(map(currency_of, [heading, *own])):
        raise InputError(
            f"{records.grid.place}: the column {heading} holds money, percentages or thousands. "
            "Give plain numbers of shares in a column called shares, and cash as money."
        )


def _by_arithmetic(
    prices: pd.Series | None, decimal: str | None, records: Records
) -> dict[str, int]:
    """The columns of shares and values, if shares times a column of prices gives the values.

    Unless the shares have a known name, the market's `prices` tell the two factors apart.
    """
    named = "shares" in records.columns and key(records.heading("shares")) not in _VAGUE.split()
    records = records.without("shares", _UNIT) if named else records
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
        fits = shares == records.columns.get("shares") or (
            not named and near < 0.2 < abs(figures[shares] - last).mean()
        )
        if fits and abs(figures[shares] + figures[price] - figures[value]).max() < 0.005:
            found.append(
                ((value != records.columns.get("value"), np.nan_to_num(near)), shares, value)
            )
    if len({shares for _, shares, _ in found}) != 1:
        return {}
    _, shares, value = min(found)
    # A column that is named as the value stands if it is of that size: the product may be a cost.
    rival = figures.get(records.columns.get("value", value), np.inf)
    stands = abs(rival - figures[shares] - last).mean() < 0.2
    return {"shares": shares, "value": records.columns.get("value", value) if stands else value}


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
    return replace(records, header=[*records.header, SECTIONS], rows=rows).pick(~titles)


def _totals(
    records: Records, amounts: Floats, values: Floats, called: Mask, known: set[str]
) -> tuple[Mask, Mask]:
    """Which rows are worth the sum of others, in any language, and which rows those sum."""
    totals, counted = np.zeros((2, len(values)), dtype=bool)
    order, names = np.arange(len(values)), records.cells("asset")
    for i in [*order[1:], 0]:
        line = " ".join(records.rows[i])
        if names[i] in known or not (known or called[i] or np.isnan(amounts[i])):
            continue
        says = called[i] or _SAYS_TOTAL.search(line)
        since = order > max(np.flatnonzero(totals), default=-1)
        for rows in ((order < i) & since, order != i) if i or not totals.any() else ():
            rows &= ~totals
            summed = np.isclose(amounts[i], np.nansum(amounts[rows]))
            worth = np.isclose(values[i], np.nansum(values[rows]), rtol=1e-4)
            fits = (worth and (summed or np.isnan(amounts[i]))) or (says and summed)
            if fits and (says or (rows.sum() > 1 and not _SAYS_MONEY.search(line))):
                totals[i], counted = True, counted | rows
                break
        totals[i] |= called[i]
    return totals, counted


def _money(
    records: Records,
    amounts: Floats,
    values: Floats,
    counted: Mask,
    known: set[str],
    notices: list[Notice],
) -> Mask:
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
            rest = re.sub(CURRENCY_CODES, "", names[i]).strip(" ()")
            unit = names[i] and (not rest or _SAYS_MONEY.fullmatch(rest))
            likely = bool(known) and (values[i] == amounts[i] or (unit and np.isnan(values[i])))
        if likely and not money[i]:
            money[i] = True
            text = f"{records.grid.where(i)}: {excerpt(row)} was taken for cash."
            notices.append(Notice("taken-for-cash", "caution", text))
        # Brokers give cash a quantity of 1, or none, and its amount as the value.
        others = {cell for cell in row if is_number(cell) and not re.fullmatch(r"1([.,]0*)?", cell)}
        if money[i] and not np.isnan(values[i]) and not amounts[i] > 1:
            amounts[i] = values[i]
        elif others and (np.isnan(amounts[i]) or (money[i] and amounts[i] == 1)):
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
        numbers = list(filter(is_number, row))
        says = _SAYS_MONEY.search(line) or (len(numbers) == 1 and currency_of(line))
        if grid.lines[i] not in read and numbers and says:
            text = (
                f"{grid.where(i)}: {excerpt(row)} is outside the table, so the cash was taken to "
                "be 0. If it is cash, add a row called cash, with the amount as its shares."
            )
            return [Notice("cash-left-out", "caution", text)]
    return []
