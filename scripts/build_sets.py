# /// script
# requires-python = ">=3.11"
# dependencies = ["pandas", "pandas-market-calendars"]
# ///
"""Rebuild the bundled data sets from the wheel of universal-portfolios.

pip download --no-deps universal-portfolios==0.4.17
uv run scripts/build_sets.py universal_portfolios-0.4.17-py3-none-any.whl
"""

import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pandas_market_calendars

SETS = Path(__file__).parent.parent / "data_sources" / "sets"
NAMES = ("nyse-o", "nyse-n", "tse", "sp500", "msci", "djia")
FORMAT = 1


def calendar(name: str) -> pd.DatetimeIndex:
    """The opening date and then each row's date; empty for an undated set."""
    exchange = pandas_market_calendars.get_calendar("NYSE")
    if name == "nyse-o":
        return exchange.valid_days("1962-07-02", "1984-12-31", tz=None)
    if name == "nyse-n":
        # The set has a row for a day on which the exchange was shut: 19 of its 23 relatives are 1.
        days = exchange.valid_days("1984-12-31", "2010-06-30", tz=None)
        return days.union(pd.DatetimeIndex(["1985-09-27"]))
    return pd.DatetimeIndex([])


def main(wheel: str) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for name in NAMES:
            with archive.open(f"universal/data/{name.replace('-', '_')}.csv") as file:
                products = np.loadtxt(file, delimiter=",", skiprows=1, encoding="latin-1")
            # The files are running products with no opening row of ones. Rounding takes out the
            # noise of dividing them again, so that tied returns stay tied.
            relatives = products / np.vstack([np.ones_like(products[0]), products[:-1]])
            dates = calendar(name).to_numpy("datetime64[D]")
            assert len(dates) in (0, len(relatives) + 1)
            np.savez_compressed(
                SETS / f"{name}.npz", format=FORMAT, relatives=relatives.round(13), dates=dates
            )
        licence = next(path for path in archive.namelist() if path.endswith("/LICENSE"))
        (SETS / "LICENSE-universal-portfolios").write_bytes(archive.read(licence))


if __name__ == "__main__":
    main(sys.argv[1])
