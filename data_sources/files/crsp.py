"""The conventions of CRSP's files."""

import numpy as np

from mtportfolio.data_sources.files.cells import Floats
from mtportfolio.data_sources.files.column_names import columns_called, key, role, with_role
from mtportfolio.data_sources.files.numerals import read_numbers
from mtportfolio.data_sources.files.selection import Query
from mtportfolio.data_sources.files.table import ParsedTable
from mtportfolio.market.market import MIN_RELATIVE
from mtportfolio.notices import notify

_PRICES = {"prc", "dlyprc", "mthprc"}
_WITH_DELISTING = {"dlyret", "mthret"}  # The returns of the newer format, CIZ
_MISSING = (-44, -55, -66, -77, -88, -99)
_MONTH_DAYS = 28
HEADINGS = {"permno", *_PRICES, *_WITH_DELISTING}


def with_returns_first(query: Query) -> tuple[str, ...]:
    """The roles to look for. CRSP's prices are unadjusted, so its returns are better."""
    if not query.wants_prices or query.unit:
        return query.roles
    return tuple(dict.fromkeys(("return", *query.roles)))


def volume(query: Query) -> tuple[int, str] | None:
    """The column of volume and its unit. The older monthly files count hundreds of shares."""
    if with_role(query.fields, "traded"):
        return None
    older = columns_called(query.fields, "vol")
    if older and query.table.days_apart() >= _MONTH_DAYS:
        return older[0], "lots"
    found = with_role(query.fields, "volume")
    return (found[0], "shares") if found else None


def decoded(table: ParsedTable, j: int, values: Floats, mark: str) -> Floats:
    """A column without CRSP's codes, and with any returns on delisting."""
    name = table.header.names[j]
    if key(name) in _PRICES and (values <= 0).any():
        text = (
            f"{table.grid.place}: as in CRSP's files, a negative {name} was read as the mean of "
            "the bid and the ask, without its sign, and 0 as missing."
        )
        notify("crsp-signs", "info", text)
        return np.where(values == 0, np.nan, np.abs(values))
    if role(name) == "volume":
        return np.where(values < 0, np.nan, values)
    if role(name) != "return":
        return values
    returns = _with_delisting(
        table, name, np.where(np.isin(values, _MISSING), np.nan, values), mark
    )
    return np.where(returns == -1, MIN_RELATIVE - 1, returns)


def _with_delisting(table: ParsedTable, name: str, returns: Floats, mark: str) -> Floats:
    found = with_role(table.header.names, "delisting")
    if not found:
        return returns
    heading = table.header.names[found[0]]
    last = read_numbers(table.grid, found[0], heading, mark, codes=True).values
    known = ~np.isnan(last) & ~np.isin(last, _MISSING)
    text = f"the returns include those in {heading} on delisting"
    if key(name) in _WITH_DELISTING:
        known &= np.isnan(returns) & (last != np.r_[last[1:], np.nan])
        text = f"{name} includes returns on delisting, so {heading} only fills its gaps"
    notify("delisting-returns", "info", f"{table.grid.place}: {text}.")
    return np.where(known, (1 + np.nan_to_num(returns)) * (1 + last) - 1, returns)
