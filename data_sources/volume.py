"""The money traded, from a source of its own."""

from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.data_sources.align import closing_dates
from mtportfolio.data_sources.caching import OLD_CACHE
from mtportfolio.data_sources.files.hints import Hints
from mtportfolio.data_sources.load import read_source
from mtportfolio.data_sources.panel import DatedTable, when
from mtportfolio.data_sources.schemes import split_scheme
from mtportfolio.data_sources.side_options import side_options
from mtportfolio.errors import InputError, as_typed
from mtportfolio.market.market import Market
from mtportfolio.notices import collecting, pass_on
from mtportfolio.options import ReadingOptions

_ON_VOLUME = (OLD_CACHE, "stale-cache")  # The notices of a download that bear on its volume


def read_volume(source: Any, market: Market, reading: ReadingOptions) -> DatedTable:
    """The money traded by date and asset, each in its own currency, with NaN where unknown."""
    from mtportfolio.data_sources.files.dated import read_dated

    flag = as_typed("--volume")
    closes = None if market.dates is None else closing_dates(market, flag)
    options = side_options(vars(reading), closes)
    if split_scheme(source):
        table = DatedTable(_downloaded(source, options), Hints())
    else:
        table = read_dated(source, "volume", flag, options, takes=("unit",))
    volume = table.values
    if isinstance(volume.index, pd.DatetimeIndex) != (closes is not None):
        raise InputError(f"Only one of the market and {flag} has dates. Give both dates.")
    negative = np.argwhere(volume.to_numpy() < 0)
    if len(negative):
        row, column = negative[0]
        raise InputError(
            f"{flag} is negative for {volume.columns[column]} {when(volume.index, row)}. Give the "
            "money traded, or nothing where it is not known."
        )
    return table


def _downloaded(source: str, options: ReadingOptions) -> pd.DataFrame:
    with collecting() as notices:
        [panel] = read_source(source, options)
    if panel.volume is None:
        raise InputError(
            f"{as_typed('--volume', source)} has no volume. French's library gives none, nor Yahoo "
            "for mutual funds and indices. If the prices were cached without it, give "
            f"{as_typed('--refresh', True)}."
        )
    pass_on(one for one in (*notices, *panel.notices) if one.code in _ON_VOLUME)
    return panel.volume
