"""What an account holds, from a list of positions or a broker's export.

Arithmetic alone never makes a row cash or drops it. A holding can happen to be worth its count, or
as much as all the others.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mtportfolio.data_sources.files.cells import CellGrid, Floats, Mask, excerpt
from mtportfolio.data_sources.files.column_names import CURRENCY_CODES, could_be_ticker, key
from mtportfolio.data_sources.files.dates import is_full_date
from mtportfolio.data_sources.files.find_records import is_total, read_records
from mtportfolio.data_sources.files.forms import HOLDINGS, SHARES, VAGUE_SHARES
from mtportfolio.data_sources.files.lots import SECTIONS, check_rows, column_of_sides, not_held
from mtportfolio.data_sources.files.numerals import currency_of, is_number, is_word
from mtportfolio.data_sources.files.records import PLACEHOLDER, Records, open_records
from mtportfolio.errors import InputError
from mtportfolio.notices import notify
from mtportfolio.options import ReadingOptions

_UNIT = rf"(?i)(?<=\d) ?({'|'.join(SHARES.split())}|shs?|stk?|pcs|株|股|주)\.?$"
_NO_COUNT = re.compile(r"(?i)%|000|thousand|million")
_CASH = re.compile(r"cash(balance|usd|eur|gbp|(and)?cash(investments|equivalents))?")
_MONEY_FUND = re.compile(r"(?i)money m(ar)?ke?t|\bsweep\b|cash reserves|settlement fund|geldmarkt")
_SAYS_MONEY = re.compile(
    rf"{_MONEY_FUND.pattern}|\bcash\b|li[qk][uv]id(it|ez|a)\w*|bargeld|guthaben|kontostand|efectivo"
    r"|(verrechnungs|giro)konto|esp[eè]ces|^saldo$|kontant\w*|contanti|käteinen|gotówka|caixa"
    r"|现金|現金|預り金|예수금"
)
_SAYS_TOTAL = re.compile(r"(?i)\b(sub)?total")
_AMOUNT = re.compile(r"-?\d+(\.\d+)?")
_MAX_COLUMNS = 40
# Differences of logarithms
_NEAR_LAST_PRICE = 0.2
_ROUNDING = 0.005


def read_holdings(
    given: Any,
    reading: ReadingOptions,
    market: Collection[str] = (),
    prices: pd.Series | None = None,
    may_owe: bool = False,
    may_short: bool = False,
) -> pd.Series:
    """The shares of each asset, summed over its lots, and any amount of cash under "cash".

    `market` has the assets' names, one of which may be a word for cash, and `prices` their last
    prices. With `may_owe` the cash may be negative, and with `may_short` the shares.
    """
    known = set(market)
    grid = open_records(given, HOLDINGS, "The table of holdings", reading)
    records = holdings_records(grid, reading, known, prices)
    lines = set(records.grid.lines.tolist())
    rows = _Rows(records, known, reading.decimal)
    rows.drop_totals()
    money = rows.find_money()
    holdings = rows.added_up(money, may_owe, may_short)
    stated = [float(name) for name in grid.hints.names("cash") if _AMOUNT.fullmatch(name)]
    if stated:
        holdings["cash"] = holdings.get("cash", 0.0) + sum(stated)
    elif not money.any():
        _check_cash_elsewhere(grid, lines)
    return holdings


def holdings_records(
    grid: CellGrid, reading: ReadingOptions, known: set[str], prices: pd.Series | None
) -> Records:
    """The rows of positions, cash and totals, with plain numbers of shares."""
    records = read_records(grid, HOLDINGS, known, partial(_by_arithmetic, prices, reading.decimal))
    records = _with_sections(records, known).without("shares", _UNIT)
    heading = records.heading("shares")
    cells = records.cells("shares")
    own = [cell for name, cell in zip(records.cells("asset"), cells, strict=True) if name in known]
    if _NO_COUNT.search(heading) or "%" in "".join(cells) or any(map(currency_of, [heading, *own])):
        raise InputError(
            f"{grid.place}: the column {heading} holds money, percentages or thousands. Give plain "
            "numbers of shares in a column called shares, and cash as money."
        )
    return records


def _by_arithmetic(
    prices: pd.Series | None, decimal: str | None, records: Records
) -> dict[str, int]:
    """The columns of shares and of their worth, if shares times a column of prices gives that.

    Unless the shares have a known name, the market's `prices` tell the two factors apart.
    """
    vague = (
        "shares" not in records.columns or key(records.heading("shares")) in VAGUE_SHARES.split()
    )
    logs = _logs_of_columns(records if vague else records.without("shares", _UNIT), decimal)
    last = np.log(pd.Series(prices, dtype=float).reindex(records.cells("asset")).to_numpy())
    distances = {j: abs(logs[j] - last).mean() for j in logs}
    products = _products(logs)
    found = [one for one in products if one.shares == records.columns.get("shares")]
    if vague:
        found += [one for one in products if _is_priced(one, distances)]
    if len({one.shares for one in found}) != 1:
        return {}
    named = records.columns.get("worth")
    best = min(found, key=lambda one: (one.worth != named, np.nan_to_num(distances[one.price])))
    # A column that is named as the worth stands if it is of that size: the product may be a cost.
    if named in logs and abs(logs[named] - logs[best.shares] - last).mean() < _NEAR_LAST_PRICE:
        return {"shares": best.shares, "worth": named}
    return {"shares": best.shares, "worth": best.worth}


class _Product(NamedTuple):
    """Three columns, of which the first times the second is the third."""

    shares: int
    price: int
    worth: int


def _products(logs: dict[int, Floats]) -> list[_Product]:
    found = []
    for shares, price, worth in permutations(logs, 3):
        if abs(logs[shares] + logs[price] - logs[worth]).max() < _ROUNDING:
            found.append(_Product(shares=shares, price=price, worth=worth))
    return found


def _is_priced(product: _Product, distances: dict[int, float]) -> bool:
    """Whether the second factor is near the market's last prices, and the first is not."""
    return distances[product.price] < _NEAR_LAST_PRICE < distances[product.shares]


def _logs_of_columns(records: Records, decimal: str | None) -> dict[int, Floats]:
    """The logarithms of the columns that have a number other than 0 on every row."""
    logs = {}
    for j in range(min(len(records.header), _MAX_COLUMNS)):
        with suppress(InputError):
            numbers = abs(records.figures(j, decimal))
            if numbers.min() > 0:
                logs[j] = np.log(numbers)
    return logs


def _with_sections(records: Records, known: set[str]) -> Records:
    """Turn titles between the rows, such as `Stocks` or `Short`, into a column of their own."""
    titles = [_title(row, known) for row in records.rows]
    if not known or not any(titles) or titles[-1]:
        return records
    rows = []
    section = ""
    for row, title in zip(records.rows, titles, strict=True):
        section = title or section
        rows.append([*row, section])
    records = replace(records, header=[*records.header, SECTIONS], rows=rows)
    return records.pick(np.array([not title for title in titles]))


def _title(row: list[str], known: set[str]) -> str:
    """A row's only cell, unless that is an asset, or cash that lacks its amount."""
    cells = list(filter(None, row))
    if len(cells) != 1 or cells[0] in known or not is_word(cells[0]):
        return ""
    return "" if len(row) == 2 and _SAYS_MONEY.search(cells[0]) else cells[0]


class _Rows:
    """The rows of a table of holdings, with each one's count of shares and its worth, or NaN."""

    def __init__(self, records: Records, known: set[str], decimal: str | None) -> None:
        self._records = records
        self._known = known
        # A row that names no asset may have its label under the shares, as totals and balances do.
        cells = zip(records.cells("asset"), records.cells("shares"), strict=True)
        counted = np.array([bool(name) or not is_word(cell) for name, cell in cells])
        self._counts = np.full(len(counted), np.nan)
        if counted.any():
            self._counts[counted] = records.pick(counted).amounts("shares", decimal)
        self._worths = np.full(len(counted), np.nan)
        if "worth" in records.columns:
            self._read_worths(decimal)

    def _read_worths(self, decimal: str | None) -> None:
        """A worth that cannot be read is an error only where a row has nothing else."""
        j = self._records.columns["worth"]
        try:
            self._worths = self._records.figures(j, decimal)
        except InputError:
            rows = range(len(self._counts))
            needed = np.isnan(self._counts) & ~np.array(list(map(self._is_called_total, rows)))
            self._worths[needed] = self._records.pick(needed).figures(j, decimal)

    def _name(self, i: int) -> str:
        return self._records.rows[i][self._records.columns["asset"]]

    def _keep(self, rows: Mask) -> None:
        self._records = self._records.pick(rows)
        self._counts = self._counts[rows]
        self._worths = self._worths[rows]

    def _is_called_total(self, i: int) -> bool:
        return is_total(self._records.rows[i], self._records.columns["asset"])

    def drop_totals(self) -> None:
        """Leave out the rows that add up others."""
        totals = np.zeros(len(self._counts), dtype=bool)
        for i in [*range(1, len(totals)), 0]:  # A total on top is the sum of the rows below it.
            if self._name(i) not in self._known:
                totals[i] = self._is_called_total(i) or self._adds_up_others(i, totals)
        if totals.all():
            place = self._records.grid.place
            raise InputError(f"{place} has only totals. Add a row for each asset: asset,shares.")
        if totals.any():
            text = f"{self._records.quoted(int(totals.argmax()))} was taken for a total."
            notify("rows-left-out", "info", text)
        self._keep(~totals)

    def _adds_up_others(self, i: int, totals: Mask) -> bool:
        """Whether a row is a sum, and either speaks of a total or has no shares to be held."""
        line = " ".join(self._records.rows[i])
        says_total = _SAYS_TOTAL.search(line)
        order = np.arange(len(totals))
        since_last = (order < i) & (order > np.flatnonzero(totals).max(initial=-1))
        for rows in (since_last, (order != i) & ~totals):
            if np.isnan(self._counts[i]):
                sums = np.isclose(self._worths[i], np.nansum(self._worths[rows]), rtol=1e-4)
                is_a_thing = _SAYS_MONEY.search(line) or could_be_ticker(self._name(i))
                could_be = says_total or (rows.sum() > 1 and not is_a_thing)
            else:
                sums = np.isclose(self._counts[i], np.nansum(self._counts[rows]))
                could_be = _SAYS_TOTAL.search(self._name(i) or line)
            if sums and could_be and not self._is_said_to_be_cash(i):
                return True
        return False

    def _is_said_to_be_cash(self, i: int) -> bool:
        names = self._records.grid.hints.names("cash")
        return any(name in self._records.rows[i] for name in names if not _AMOUNT.fullmatch(name))

    def find_money(self) -> Mask:
        """Which rows are money. Their counts become amounts of it."""
        records = self._records
        called = self._names_for_cash()
        # A word that rows of shares have too, such as the type of account Cash, says nothing.
        of_shares = {cell for row in records.pick(self._counts > 0).rows for cell in row}
        money = np.zeros(len(self._counts), dtype=bool)
        for i in range(len(money)):
            money[i] = self._name(i) in called or self._is_said_to_be_cash(i)
            if not money[i] and self._name(i) in self._known:
                continue
            if not money[i] and self._seems_money(i, of_shares):
                money[i] = True
                notify("taken-for-cash", "caution", f"{records.quoted(i)} was taken for cash.")
            self._settle_amount(i, money[i])
        self._check_money(money)
        return money

    def _names_for_cash(self) -> set[str]:
        grid = self._records.grid
        called = {name for name in self._records.cells("asset") if _CASH.fullmatch(key(name))}
        if called and called <= self._known and not grid.hints.get("cash"):
            raise InputError(
                f"{grid.place}: {min(called)} could be money, or the asset of that name. Give the "
                "money a row of its own called cash, even if it is 0."
            )
        return called - self._known

    def _seems_money(self, i: int, of_shares: set[str]) -> bool:
        row = self._records.rows[i]
        count = self._counts[i]
        worth = self._worths[i]
        if np.isnan(count):
            return not np.isnan(worth) and any(map(_SAYS_MONEY.search, set(row) - of_shares))
        name = self._name(i)
        rest = re.sub(CURRENCY_CODES, "", name).strip(" ()")
        is_currency = bool(name) and (not rest or _SAYS_MONEY.fullmatch(rest) is not None)
        if np.isnan(worth):
            return bool(self._known) and is_currency
        priced_at_one = abs(worth - count) <= 1
        return bool(priced_at_one and (is_currency or any(map(_MONEY_FUND.search, row))))

    def _settle_amount(self, i: int, is_money: bool) -> None:
        """Brokers give cash a quantity of 1, or none, and its amount as the worth."""
        records = self._records
        count = self._counts[i]
        if is_money and not np.isnan(self._worths[i]):
            is_priced = abs(self._worths[i] - count) <= 1 or self._is_said_to_be_cash(i)
            if is_priced or not count > 1:
                self._counts[i] = self._worths[i]
            return
        numbers = filter(is_number, records.rows[i])
        has_amount = any(not re.fullmatch(r"1([.,]0*)?", cell) for cell in numbers)
        if has_amount and (np.isnan(count) or (is_money and count == 1)):
            raise self._no_count(i)

    def _no_count(self, i: int) -> InputError:
        records = self._records
        label = next(filter(is_word, [self._name(i), *records.rows[i]]), "NAME")
        remedy = f"write cash in the column {records.heading('asset')!r} and its amount in "
        remedy += repr(records.heading("shares"))
        if not np.isnan(self._worths[i]):
            remedy += f", or write {records.advice('cash', label)}"
        return InputError(
            f"{records.quoted(i)} has no number of shares. If it is money, {remedy}. To leave it "
            f"out, write {records.advice('skip', label)}."
        )

    def _check_money(self, money: Mask) -> None:
        records = self._records
        cells = {cell for row in records.rows for cell in row}
        for name in records.grid.hints.names("cash"):
            if name not in cells and not _AMOUNT.fullmatch(name):
                raise InputError(f"{records.grid.place} has no row {name!r} to take for cash.")
        signs = (" ".join(filter(is_word, row)) for row in records.pick(money).rows)
        if len({currency_of(text.upper()) for text in signs} - {None}) > 1:
            raise InputError(
                f"{records.grid.place} has cash in several currencies. Convert it to one."
            )

    def _take_sides(self, money: Mask) -> None:
        """Make the shares negative where a column says Short. Some brokers do both."""
        records = self._records
        j = column_of_sides(records.pick(~money))
        if j is None:
            return
        is_short = ~money & np.array([key(cell) == "short" for cell in records.column(j)])
        is_at_odds = ~money & ~is_short & (self._counts < 0)
        if is_at_odds.any():
            row = records.quoted(int(is_at_odds.argmax()))
            raise InputError(f"{row} is called long, but has negative shares. Mend one of the two.")
        self._counts = np.where(is_short, -np.abs(self._counts), self._counts)
        self._records = replace(records, columns={**records.columns, "side": j})

    def added_up(self, money: Mask, may_owe: bool, may_short: bool) -> pd.Series:
        """The shares of each asset and the cash."""
        unnamed = ~money & np.array(
            [bool(PLACEHOLDER.fullmatch(name)) for name in self._records.cells("asset")]
        )
        if unnamed.any() and (unnamed | money).all():
            self._records.pick(unnamed).texts("asset")  # It refuses a column without names.
        for i in np.flatnonzero(unnamed).tolist():
            label = max(filter(is_word, self._records.rows[i]), key=len, default="NAME")
            text = (
                f"{self._records.quoted(i)} names no asset, and was left alone. If it is money, "
                f"write {self._records.advice('cash', label)}."
            )
            notify("holding-unnamed", "caution", text)
        self._keep(~unnamed)
        money = money[~unnamed]
        if may_short:
            self._take_sides(money)
        records = self._records
        counts = self._counts
        for name, numbers in (("shares", counts), ("worth", self._worths)):
            short = ~money & (numbers < 0) & ~(may_short & (counts < 0))
            if short.any():
                raise not_held(records, int(short.argmax()), records.columns[name])
        assets = np.where(money, "cash", np.array(records.cells("asset"), dtype=object))
        check_rows(records, assets, counts)
        overdrawn = counts[money].sum() < 0  # One account's debt may be covered by another's cash.
        records.check("amount", counts if overdrawn and not may_owe else np.abs(counts))
        return (
            pd.Series(counts, index=assets.tolist(), dtype=float).groupby(level=0, sort=False).sum()
        )


def _check_cash_elsewhere(grid: CellGrid, read: set[int]) -> None:
    """Refuse to leave out cash that is written outside the table, whose lines were `read`."""
    remedy = f"write {grid.hints.adding(cash='AMOUNT')}, with the amount as a plain number"
    for i, row in enumerate(grid.rows()):
        amounts = _balances(row)
        if grid.lines[i] in read or not amounts:
            continue
        line = " ".join(row)
        is_a_balance = len(amounts) == 1 and currency_of(line) and not _SAYS_TOTAL.search(line)
        if _SAYS_MONEY.search(line) or is_a_balance:
            raise InputError(
                f"{grid.where(i)}: {excerpt(row)} is outside the table. To say how much cash there "
                f"is, even if it is 0, {remedy}."
            )


def _balances(row: list[str]) -> list[str]:
    """A row's amounts other than 0. A row with a date is a transaction, and has none."""
    if any(map(is_full_date, row)):
        return []
    return [cell for cell in row if is_number(cell) and re.search("[1-9]", cell)]
