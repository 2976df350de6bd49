"""Robert Shiller's monthly workbook of US stocks, bonds and consumer prices, ie_data.xls."""

import numpy as np

from mtportfolio.data_sources.files.cells import Floats
from mtportfolio.data_sources.files.column_names import columns_called, key
from mtportfolio.data_sources.files.numerals import read_numbers
from mtportfolio.data_sources.files.selection import Query, Selection
from mtportfolio.data_sources.files.table import ParsedTable
from mtportfolio.errors import InputError
from mtportfolio.notices import SURVIVORSHIP, Notice, notify

WHOLE_MARKETS = Notice(
    SURVIVORSHIP,
    "info",
    "Shiller's stocks and bonds are whole markets, so no company that failed is left out. They are "
    "those of one country, which did better than most.",
)
_HEADINGS = {"p", "d", "e", "cpi"}
_ASSETS = ("stocks", "bonds")
_LARGEST_BOND_MOVE = 0.25  # In a month. The column beside it, of the same name, is a level.


def is_shiller(query: Query) -> bool:
    """Whether a table has his headings, and is read for its assets."""
    wants_assets = query.wants_prices and query.stated in (None, *_ASSETS)
    return wants_assets and set(map(key, query.table.header.names.values())) >= _HEADINGS


def read_shiller(query: Query) -> Selection:
    """The worth of a dollar in stocks and in ten-year Treasuries, with their income reinvested."""
    table = query.table
    names = table.header.names
    if not is_shiller(query) or not table.dated:
        raise InputError(f"{table.grid.place} lacks Shiller's columns Date, P, D, E and CPI.")
    columns = {"stocks": columns_called(names, "P")[0]}
    # His heading runs over several rows, and ends with this word. Early editions lack it.
    bonds = columns_called(names, "Returns")
    if bonds:
        columns["bonds"] = bonds[0]

    def decode(j: int, values: Floats, mark: str) -> Floats:
        return _worth(table, values, mark, is_bonds=j != columns["stocks"])

    text = (
        "Shiller's stock prices are each month's average. That smooths the returns, which lowers "
        "volatility and drawdowns, and flatters strategies that follow trends."
    )
    notify("monthly-averages", "caution", text)
    assets = [asset for asset in columns if query.stated in (None, asset)]
    return Selection(assets, [columns[asset] for asset in assets], chosen=False, decode=decode)


def _worth(table: ParsedTable, values: Floats, mark: str, is_bonds: bool) -> Floats:
    """A column of prices or of the bonds' growth, as a level up to the last dividend."""
    assert table.times is not None
    [j, *_] = columns_called(table.header.names, "D")
    dividends = read_numbers(table.grid, j, "D", mark).values
    order = np.argsort(table.times)
    # The latest months have no dividends yet.
    rows = order[: np.flatnonzero(~np.isnan(dividends[order])).max(initial=0) + 1]
    if is_bonds:  # A row has the growth from its month to the next.
        growth = values[rows[:-1]]
        sound = np.abs(growth - 1) < _LARGEST_BOND_MOVE
    else:  # A row has a whole year's dividends.
        growth = (values[rows[1:]] + dividends[rows[1:]] / 12) / values[rows[:-1]]
        sound = growth > 0
    months = table.times[rows].astype("datetime64[D]").astype("datetime64[M]")
    sound &= np.diff(months).astype(int) == 1
    if not sound.all():
        raise InputError(
            f"{table.grid.where(rows[sound.argmin()])}: the return from this month to the next is "
            "missing or impossible. Download Shiller's workbook again."
        )
    worth = np.full(len(values), np.nan)
    worth[rows] = np.append(1, growth.cumprod())
    return worth
