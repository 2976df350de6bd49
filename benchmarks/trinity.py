"""The Trinity study's table, from Robert Shiller's workbook: `trinity.py ie_data.xls`.

Cooley, Hubbard and Walz (1998) drew 4% a year, rising with prices, for 30 years from each of 41
starts. The script stops unless `simulate` agrees with a plain loop on every path.
"""

import sys

import numpy as np
import pandas as pd
from tables import write_table

import mtportfolio
from mtportfolio.data_sources.yardsticks.inflation import read_price_index

PUBLISHED = {1.0: 39, 0.75: 40, 0.5: 39}  # Starts that lasted, by the share of stocks
SPAN = {"start": "1925-12-31", "end": "1995-12-31"}
YEARS = 30


def safe_by_loop(real_growth: pd.Series, at: str) -> list[float]:
    """Each start's largest draw: 1 over what it costs at the opening to pay 1 in every year."""
    safe = []
    for first in range(len(real_growth) - YEARS + 1):
        cost = 0.0
        wealth = 1.0
        for growth in real_growth.iloc[first : first + YEARS]:
            cost += 1 / wealth if at == "start" else 1 / (wealth * growth)
            wealth *= growth
        safe.append(1 / cost)
    return safe


def main(workbook: str) -> None:
    market = mtportfolio.load(workbook, **SPAN)
    yearly = market.relatives.groupby(market.relatives.index.year).prod()
    prices = read_price_index(workbook).resample("YE").last()
    inflation = (prices / prices.shift()).set_axis(prices.index.year)[yearly.index]

    rows = []
    for stocks, published in PUBLISHED.items():
        mix = {"stocks": stocks, "bonds": 1 - stocks}
        row = {"Stocks": f"{stocks:.0%}", "Published": published}
        for at in ("end", "start"):
            plan = {"initial": 1, "flows": "-0.04/yearly", "flows_at": at, "inflation": workbook}
            terms = {"rebalance": "yearly", "fee_bps": 0, "starts": "yearly", "paths": 0}
            paths = mtportfolio.simulate(market, mix, years=YEARS, **plan, **terms).paths
            by_loop = safe_by_loop(yearly @ pd.Series(mix) / inflation, at)
            np.testing.assert_allclose(paths["safe_withdrawal"], by_loop, rtol=1e-9)
            worst = paths.loc[paths["safe_withdrawal"].idxmin()]
            row[f"Paid at the {at}"] = (paths["unpaid"] == 0).sum()
            row[f"Safe at the {at}"] = f"{worst['safe_withdrawal']:.3%}"
        rows.append(row | {"Worst years": f"{worst['start'].year + 1}–{worst['end'].year}"})
    write_table("trinity", pd.DataFrame(rows))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("Give the path of ie_data.xls, from https://shillerdata.com.")
    main(sys.argv[1])
