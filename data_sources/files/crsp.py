"""The conventions of CRSP's files."""

import numpy as np
from numpy.typing import NDArray

from mtportfolio.data_sources.files.column_names import key, role, with_role
from mtportfolio.data_sources.files.numerals import read_numbers
from mtportfolio.data_sources.files.table import ParsedTable
from mtportfolio.market.market import MIN_RELATIVE
from mtportfolio.notices import Notice

_PRICES = {"prc", "dlyprc", "mthprc"}
_WITH_DELISTING = {"dlyret", "mthret"}  # The returns of the newer format, CIZ
_MISSING = (-44, -55, -66, -77, -88, -99)


def is_crsp(table: ParsedTable) -> bool:
    """Whether the columns have CRSP's names."""
    return bool({"permno", *_PRICES, *_WITH_DELISTING} & set(map(key, table.header.names.values())))


def decoded(
    table: ParsedTable, j: int, values: NDArray[np.float64], mark: str, notices: list[Notice]
) -> NDArray[np.float64]:
    """A column without CRSP's codes, and with any returns on delisting."""
    names, place = table.header.names, table.grid.place
    if key(names[j]) in _PRICES and (values <= 0).any():
        text = (
            f"{place}: as in CRSP's files, a negative {names[j]} was read as the mean of the bid "
            "and the ask, without its sign, and 0 as missing."
        )
        notices.append(Notice("crsp-signs", "info", text))
        return np.where(values == 0, np.nan, np.abs(values))
    if role(names[j]) != "return":
        return values
    returns = np.where(np.isin(values, _MISSING), np.nan, values)
    for k in with_role(names, "delisting")[:1]:
        last = read_numbers(table.grid, k, names[k], mark, codes=True).values
        known = ~np.isnan(last) & ~np.isin(last, _MISSING)
        text = f"the returns include those in {names[k]} on delisting"
        if key(names[j]) in _WITH_DELISTING:
            known &= np.isnan(returns) & (last != np.r_[last[1:], np.nan])
            text = f"{names[j]} includes returns on delisting, so {names[k]} only fills its gaps"
        returns = np.where(known, (1 + np.nan_to_num(returns)) * (1 + last) - 1, returns)
        notices.append(Notice("delisting-returns", "info", f"{place}: {text}."))
    return np.where(returns == -1, MIN_RELATIVE - 1, returns)
