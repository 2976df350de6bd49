"""Any source as a `Market`."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from mtportfolio._market import Market, from_prices, from_relatives
from mtportfolio._options import Reading
from mtportfolio.data_sources.bundled import ALIASES, SETS, load_set

Source = str | PathLike[str] | pd.DataFrame


def is_named_source(text: str) -> bool:
    """Whether this is a bundled set or a Yahoo source, and so not a path."""
    return text in SETS or text in ALIASES or text.startswith("yahoo:")


def load_market(sources: Sequence[Source], reading: Reading, sectors: bool = True) -> Market:
    """Read the sources and join them. `sectors` is whether a costly look-up of them is wanted."""
    first = sources[0]
    if isinstance(first, str) and is_named_source(first):
        return load_set(ALIASES.get(first, first))
    frames = [
        s if isinstance(s, pd.DataFrame) else pd.read_csv(s, index_col=0, parse_dates=True)
        for s in sources
    ]
    name = "data" if isinstance(first, pd.DataFrame) else Path(first).stem
    table = pd.concat(frames, axis=1, sort=True).rename(columns=str)
    table = table.loc[reading.start : reading.end]
    if reading.values in (None, "prices"):
        return replace(from_prices(name, table), last_prices=table.ffill().iloc[-1])
    if reading.values != "relatives":
        table = 1 + table / (100 if reading.values == "percent" else 1)
    return from_relatives(name, table)
