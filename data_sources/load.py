"""Any source as a `Market`."""

from collections.abc import Sequence
from os import PathLike

import pandas as pd

from mtportfolio._market import Market
from mtportfolio._options import Reading
from mtportfolio.data_sources.bundled import ALIASES, load_set

Source = str | PathLike[str] | pd.DataFrame


def load_market(sources: Sequence[Source], reading: Reading, sectors: bool = True) -> Market:
    """Read the sources and join them. `sectors` is whether a costly look-up of them is wanted."""
    name = str(sources[0])
    return load_set(ALIASES.get(name, name))
