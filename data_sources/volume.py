"""The money traded, from a source of its own."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.data_sources.align import closing_dates
from mtportfolio.data_sources.caching import OLD_CACHE
from mtportfolio.data_sources.files.dated import read_dated
from mtportfolio.data_sources.files.pivot import when
from mtportfolio.data_sources.load import read_source
from mtportfolio.data_sources.schemes import split_scheme
from mtportfolio.data_sources.side_options import side_options
from mtportfolio.errors import InputError, as_typed, listing
from mtportfolio.market.market import Market
from mtportfolio.notices import collecting, pass_on
from mtportfolio.options import ReadingOptions

_ON_VOLUME = (OLD_CACHE, "stale-cache")  # The notices of a download that bear on its volume


def read_volume(source: Any, market: Market, reading: ReadingOptions) -> pd.DataFrame:
    """The money traded by date and asset, each in its own currency, with NaN where unknown."""
    closes = None if market.dates is None else closing_dates(market, "--volume")
    options = side_options(vars(reading), closes)
    if split_scheme(source):
        # Volume does not depend on the adjusted closes, so their faults are no reason to stop.
        with collecting() as notices:
            [panel] = read_source(source, replace(options, accept_yahoo=True))
        if panel.volume is None:
            raise InputError(
                f"--volume {source} has no volume. French's library gives none, nor Yahoo for "
                "mutual funds and indices. If the prices were cached without it, give --refresh."
            )
        lacking = panel.volume.columns[panel.volume.isna().all()].intersection(market.assets)
        if len(lacking) and any(one.code == OLD_CACHE for one in notices):
            raise InputError(
                f"The cache has no volume for {listing(lacking, 10)}. Run once with "
                f"{as_typed('--refresh', True)}."
            )
        volume = panel.volume.copy()
        pass_on(one for one in notices if one.code in _ON_VOLUME)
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
