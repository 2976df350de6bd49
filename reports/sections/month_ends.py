"""Every asset's weight and money at each month's end, for the workbook."""

from functools import partial

import numpy as np
import pandas as pd

from mtportfolio.reports.html.blocks import Sheet
from mtportfolio.reports.view import View
from mtportfolio.storage.data import MarketTables
from mtportfolio.storage.summaries import is_in_money
from mtportfolio.storage.trades import positions_of

_NOTE = (
    "Weights are those held during the last period of each month, or of the run. Short positions "
    "and debt are negative. In data without dates, a month is a twelfth of a year. In Python, "
    "open_run(FOLDER).weights(STRATEGY) has every period."
)
_MONEY_NOTE = (
    "The money in each asset at the last close of each month, or of the run, before that close's "
    "payment and trades. With the payment, each row adds up to the balance."
)


def _at_month_ends(view: View, table: pd.DataFrame) -> pd.DataFrame:
    if not view.dated:
        months = pd.Index(12 * np.arange(len(table)) // view.summary["periods_per_year"])
        return table[~months.duplicated(keep="last")].rename_axis("Period")
    last = table[~table.index.to_period("M").duplicated(keep="last")]
    return last.set_axis(pd.Index(last.index.date, name="Date"))


def _weights(view: View, label: str) -> pd.DataFrame:
    held = _at_month_ends(view, view.data.run_tables[label].weights)
    cash = (1 - held.sum(axis=1)).round(12).rename("(cash)")
    return pd.concat([held, cash], axis=1)


def _money(view: View, label: str, market: MarketTables) -> pd.DataFrame:
    tables = view.data.run_tables[label]
    closing = positions_of(tables, market, view.entries[label]["opening_balance"] or 0.0).closing
    assets = pd.DataFrame(closing, tables.weights.index, tables.weights.columns)
    balance = tables.periods["balance"]
    flow = tables.periods["flow"]
    cash = (balance - flow - closing.sum(axis=1)).round(6)
    others = pd.DataFrame({"(cash)": cash, "(paid in or out)": flow, "(balance)": balance})
    return _at_month_ends(view, pd.concat([assets, others], axis=1))


def month_ends(view: View, label: str) -> list[Sheet]:
    """One strategy's part of the sheet of weights, and with a balance of the sheet of money."""
    sheets = [Sheet("weights", partial(_weights, view, label), "0.00%", _NOTE)]
    market = view.data.market  # Earlier releases did not save it.
    has_balance = "balance" in view.data.run_tables[label].periods
    if market is not None and has_balance and is_in_money(view.summary["options"]):
        money = partial(_money, view, label, market)
        sheets.append(Sheet("money_by_asset", money, "#,##0.00", _MONEY_NOTE))
    return sheets
