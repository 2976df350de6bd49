"""The money traded, from a source of its own."""

from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.data_sources.align import closing_dates
from mtportfolio.data_sources.downloads import OLD_CACHE
from mtportfolio.data_sources.files.dated import read_dated
from mtportfolio.data_sources.files.pivot import when
from mtportfolio.data_sources.load import read_source
from mtportfolio.data_sources.schemes import split_scheme
from mtportfolio.data_sources.side_options import side_options
from mtportfolio.errors import InputError
from mtportfolio.market.market import Market
from mtportfolio.notices import pass_on
from mtportfolio.options import ReadingOptions

_ON_VOLUME = (OLD_CACHE, "stale-cache")  # The notices of a download that bear on its volume


def read_volume(source: Any, market: Market, reading: ReadingOptions) -> pd.DataFrame:
    """The money traded by date and asset, each in its own currency, with NaN where unknown."""
    closes = None if market.dates is None else closing_dates(market, "--volume")
    options = side_options(vars(reading), closes)
    if split_scheme(source):
        [panel] = read_source(source, options)
        if panel.volume is None:
            raise InputError(
                f"--volume {source} has no volume. French's library gives none, nor Yahoo for "
                "mutual funds and indices. If the prices were cached without it, give --refresh."
            )
        volume = panel.volume.copy()
        pass_on(one for one in panel.notices if one.code in _ON_VOLUME)
    else:
        volume = read_dated(source, "volume", "--volume", options).values
    if isinstance(volume.index, pd.DatetimeIndex) != (closes is not None):
        raise InputError("Only one of the market and --volume has dates. Give both dates.")
    for row, column in np.argwhere(volume.to_numpy() < 0)[:1]:
        raise InputError(
            f"--volume is negative for {volume.columns[column]} {when(volume.index, row)}. Give "
            "the money traded, or nothing where it is not known."
        )
    return volume
