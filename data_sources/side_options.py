"""The options with which the tables that go with a market are read."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from mtportfolio.options import ReadingOptions

# The rest, such as `values` and `sheet`, describe the market's own files.
_SHARED = ("date_order", "decimal", "encoding", "offline", "refresh", "repair", "accept_yahoo")


def side_options(given: Mapping[str, Any], closes: pd.Index | None = None) -> ReadingOptions:
    """The options that hold for side tables. With `closes`, downloads are checked on them."""
    options = {name: given[name] for name in _SHARED if name in given}
    if closes is not None:
        options |= {"start": closes[0], "end": closes[-1]}
    return ReadingOptions(**options)
