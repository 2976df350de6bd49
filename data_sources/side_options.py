"""The options with which the tables that go with a market are read, and their notices."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from mtportfolio.data_sources.panel import Panel
from mtportfolio.notices import SURVIVORSHIP, Notice
from mtportfolio.options import ReadingOptions

# The rest, such as --values and --sheet, describe the market's own files.
_SHARED = ("date_order", "decimal", "encoding", "offline", "refresh", "repair")


def side_options(given: Mapping[str, Any], closes: pd.Index | None = None) -> ReadingOptions:
    """The options that hold for side tables. With `closes`, downloads are checked on them."""
    options = {name: given[name] for name in _SHARED if name in given}
    if closes is not None:
        options |= {"start": closes[0], "end": closes[-1]}
    return ReadingOptions(**options)


def side_notices(panel: Panel) -> list[Notice]:
    """The notices of a source that is not traded, so that its survivorship does not matter."""
    return [notice for notice in panel.notices if notice.code != SURVIVORSHIP]
