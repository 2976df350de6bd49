"""The money traded, from the columns beside an asset's prices."""

import numpy as np
import pandas as pd

from mtportfolio.data_sources.files.column_names import PRICES, with_role
from mtportfolio.data_sources.files.layouts import Layout
from mtportfolio.data_sources.files.numerals import read_numbers
from mtportfolio.data_sources.files.pivot import Arrangement
from mtportfolio.data_sources.files.table import ParsedTable
from mtportfolio.errors import InputError


def money_traded(
    table: ParsedTable, layout: Layout, mark: str, priced: bool = False
) -> pd.DataFrame | None:
    """A column of money as it is, or else shares times the unadjusted close or the price.

    `priced` is whether the layout's own columns hold prices, whatever they are called.
    Most runs need no volume, so one that cannot be read is unknown and is no error.
    """
    if not any(with_role(fields, "traded", "volume") for fields in layout.fields.values()):
        return None
    traded = Arrangement(table, layout)
    for position, j in enumerate(layout.columns):
        fields = layout.fields.get(j, {})
        shares = with_role(fields, "volume")[:1]
        prices = with_role(fields, "close", *PRICES)[:1] or ([j] if priced else [])
        factors = with_role(fields, "traded")[:1] or (shares + prices if shares and prices else [])
        try:
            parts = [read_numbers(table.grid, k, fields[k], mark, scaled=True) for k in factors]
            if parts and not parts[0].percent:
                money = np.abs(np.prod([part.values for part in parts], axis=0))
                traded.put(position, np.where(np.isfinite(money), money, np.nan))
        except InputError:
            continue
    frame = traded.frame()
    return frame if (frame.to_numpy() > 0).any() else None
