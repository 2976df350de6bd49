"""Writing prices, returns and universes to files that read back the same."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from mtportfolio.data_sources.files.column_names import asset_and_field, role
from mtportfolio.data_sources.files.read import read_file
from mtportfolio.errors import InputError
from mtportfolio.options import ReadingOptions
from mtportfolio.util.disk import replacing

_WRITERS: dict[str, Callable[[pd.DataFrame, Path], object]] = {
    ".csv": lambda table, path: table.to_csv(path, index=False),
    ".xlsx": lambda table, path: table.to_excel(path, index=False),
    ".parquet": lambda table, path: table.to_parquet(path, index=False),
}


def check_target(path: Path) -> None:
    """Refuse a path that no table can be saved under."""
    if path.suffix.lower() not in _WRITERS or path.is_dir():
        raise InputError(f"{path} must name a file that ends in {' or '.join(_WRITERS)}.")


def check_replaceable(path: Path, tickers: Iterable[str]) -> None:
    """Refuse to overwrite a file, unless it is empty or holds only prices of these tickers."""
    with suppress(InputError):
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


def price_table(prices: pd.DataFrame) -> pd.DataFrame:
    """Prices as a wide table, or a long one if a ticker could pass for a column such as Close."""
    table = prices.set_axis(pd.Index(pd.DatetimeIndex(prices.index).date, name="date"))
    roles = [role(ticker) for ticker in prices.columns]
    plain = set(roles) <= {None, "other"} and 2 * roles.count("other") <= len(roles)
    if plain and not any(map(asset_and_field, prices.columns)):
        return table.reset_index()
    return table.reset_index().melt("date", var_name="ticker", value_name="adj close")


def return_table(returns: pd.DataFrame) -> pd.DataFrame:
    """Simple returns as a long table, whose header says that they are no prices."""
    table = returns.set_axis(pd.Index(pd.DatetimeIndex(returns.index).date, name="date"))
    return table.round(12).reset_index().melt("date", var_name="asset", value_name="return")
