"""Every asset's weight at each month's end, for the workbook."""

from functools import partial

import numpy as np
import pandas as pd

from mtportfolio.reports.html.blocks import Sheet
from mtportfolio.reports.view import View

_NOTE = (
    "Weights are those held during the last period of each month, or of the run. Short positions "
    "and debt are negative. In data without dates, a month is a twelfth of a year. In Python, "
    "open_run(FOLDER).weights(STRATEGY) has every period."
)


def _table(view: View, label: str) -> pd.DataFrame:
    weights = view.data.run_tables[label].weights
    if view.dated:
        months = weights.index.to_period("M")
    else:
        months = pd.Index(12 * np.arange(len(weights)) // view.summary["periods_per_year"])
    held = weights[~months.duplicated(keep="last")]
    cash = (1 - held.sum(axis=1)).round(12).rename("(cash)")
    table = pd.concat([held, cash], axis=1)
    if view.dated:
        return table.set_axis(pd.Index(held.index.date, name="Date"))
    return table.rename_axis("Period")


def month_ends(view: View, label: str) -> Sheet:
    """One strategy's part of the sheet of weights."""
    return Sheet("weights", partial(_table, view, label), "0.00%", _NOTE)
