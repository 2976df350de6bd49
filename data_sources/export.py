"""Writing prices, returns and universes to files that read back the same."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import pandas as pd
from xlsxturbo import df_to_xlsx

from mtportfolio.data_sources.files.column_names import asset_and_field, role
from mtportfolio.data_sources.files.read import read_file
from mtportfolio.data_sources.money.units import whole_currencies
from mtportfolio.errors import InputError
from mtportfolio.notices import collecting
from mtportfolio.options import ReadingOptions
from mtportfolio.util.disk import replacing

_DECIMALS = 12  # Of a return. More would show only the noise of dividing by 100.
_WRITERS: dict[str, Callable[[pd.DataFrame, Path], object]] = {
    ".csv": lambda table, path: table.to_csv(path, index=False),
    ".xlsx": df_to_xlsx,
    ".parquet": lambda table, path: table.to_parquet(path, index=False),
}


def check_target(path: Path) -> None:
    """Refuse a path that no table can be saved under."""
    if path.suffix.lower() not in _WRITERS or path.is_dir():
        raise InputError(f"{path} must name a file that ends in {' or '.join(_WRITERS)}.")


def check_replaceable(path: Path, tickers: Iterable[str]) -> None:
    """Refuse to overwrite a file, unless it is empty or holds only prices of these tickers."""
    with suppress(InputError), collecting():
        if not path.exists() or not path.stat().st_size:
            return
        if set(read_file(path, ReadingOptions()).values.columns) <= set(tickers):
            return
    raise InputError(f"{path} holds something other than these assets. Choose another path.")


def save_table(table: pd.DataFrame, path: Path) -> None:
    """Save a table in the format that the path's extension names, all or nothing."""
    try:
        with replacing(path) as draft:
            _WRITERS[path.suffix.lower()](table, draft)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be written: {cause}. Choose another path.") from None


def _price_table(prices: pd.DataFrame, currencies: Mapping[str, str]) -> pd.DataFrame:
    """Prices as a wide table, or as a long one where a wide one would be misread.

    That is so if a ticker could pass for a column such as Close, and if currencies are mixed.
    """
    table = _with_date_column(prices)
    mixed = len(whole_currencies(currencies.values())) > 1
    if not mixed and _plain_headings(prices.columns):
        return table
    long = table.melt("date", var_name="ticker", value_name="adj close")
    if mixed:
        long["currency"] = long["ticker"].map(currencies)
    return long


def _plain_headings(tickers: pd.Index) -> bool:
    """Whether these headings can only be read as the names of assets."""
    roles = [role(ticker) for ticker in tickers]
    if not set(roles) <= {None, "other"} or roles.count("other") > len(roles) / 2:
        return False
    return not any(map(asset_and_field, tickers))


def _return_table(returns: pd.DataFrame, currencies: Mapping[str, str]) -> pd.DataFrame:
    """Simple returns as a long table, whose header says that they are no prices."""
    table = _with_date_column(returns.round(_DECIMALS))
    return table.melt("date", var_name="asset", value_name="return")


def _with_date_column(values: pd.DataFrame) -> pd.DataFrame:
    dates = pd.Index(pd.DatetimeIndex(values.index).date, name="date")
    return values.set_axis(dates).reset_index()


TABLES = {"prices": _price_table, "returns": _return_table}  # What is saved, by its kind
