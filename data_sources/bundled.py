"""The six standard data sets of online portfolio selection. `sets/NOTICE` credits them."""

from pathlib import Path

import numpy as np
import pandas as pd

from mtportfolio.data_sources.named import NamedPanel
from mtportfolio.data_sources.panel import Panel
from mtportfolio.notices import SURVIVORSHIP, Notice

_FOLDER = Path(__file__).parent / "sets"
ALIASES = {"nyse": "nyse-o"}
SETS = {
    "nyse-o": "36 NYSE stocks, 1962 to 1984, with sectors",
    "nyse-n": "23 NYSE stocks, 1985 to 2010, with sectors",
    "tse": "88 Toronto stocks, 1994 to 1998, undated",
    "sp500": "25 of the largest S&P 500 stocks, 1998 to 2003, undated",
    "msci": "24 MSCI country indices, 2006 to 2010, undated",
    "djia": "30 Dow Jones stocks, 2001 to 2003, undated",
}
_SURVIVORS = Notice(
    SURVIVORSHIP,
    "serious",
    "The data holds only assets that lasted to its end, which flatters every strategy, and "
    "most of all those that buy losers.",
)


def read_set(name: str) -> Panel:
    """The bundled set with this name, a key of `SETS`."""
    with np.load(_FOLDER / f"{name}.npz") as stored:
        relatives = stored["relatives"]
        dates = pd.DatetimeIndex(stored["dates"]).as_unit("us")
    if dates.empty:
        assets = [f"{name}{column + 1:02d}" for column in range(relatives.shape[1])]
        frame = pd.DataFrame(relatives, columns=assets)
        return NamedPanel(name, frame, "relatives", survivorship=_SURVIVORS, trusted=True)
    labels = pd.read_csv(_FOLDER / "nyse-assets.csv")
    labels = labels[labels["dataset"] == name].sort_values("column")
    return NamedPanel(
        name,
        pd.DataFrame(relatives, index=dates[1:], columns=list(labels["asset"])),
        "relatives",
        opening=dates[0],
        currencies=dict.fromkeys(labels["asset"], "USD"),
        sectors=dict(zip(labels["asset"], labels["sector"], strict=True)),
        survivorship=_SURVIVORS,
        trusted=True,
        calendar="XNYS",
    )
