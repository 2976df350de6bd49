"""The manual's tables that come from the bundled sets.

The scoreboard has 24 cells: the six sets, at 10 and 25 bp, with lag 0 and 1.
"""

from itertools import product

import numpy as np
import pandas as pd
from tables import figure, write_table

import mtportfolio

SETS = ("nyse-o", "nyse-n", "tse", "sp500", "msci", "djia")
STRATEGIES = (
    *("mt-eg-auto", "mt-eg", "it-eg", "st-eg", "mt-ogd", "ensemble", "ucrp", "inverse-volatility"),
    *("min-variance", "risk-parity", "momentum", "eg", "up", "ons", "anticor", "pamr", "cwmr"),
    *("olmar", "olmar2", "rmr", "tco1", "tco2"),
)


def default_backtest() -> None:
    lagged = mtportfolio.backtest().metrics
    ideal = mtportfolio.backtest(lag=0).metrics
    names = [f"`{name}`" for name in lagged.index]
    wealth = {
        "Trading a day after the signal (lag 1, the default)": lagged["final_wealth"],
        "Trading at the close just seen (lag 0, idealised)": ideal["final_wealth"],
    }
    rows = [[when, *(f"{value:,.1f}" for value in row)] for when, row in wealth.items()]
    write_table("headline", pd.DataFrame(rows, columns=["A stake of 1", *names]))
    table = {
        "Strategy": names,
        "Final wealth": lagged["final_wealth"].map("{:.1f}".format),
        "CAGR": lagged["cagr"].map("{:.1%}".format),
        "Sharpe": lagged["sharpe"].map("{:.2f}".format),
        "Largest drawdown": lagged["max_drawdown"].map("{:.1%}".format),
        "Final wealth at lag 0 (idealised)": ideal["final_wealth"].map("{:,.1f}".format),
    }
    write_table("default", pd.DataFrame(table))


def scoreboard() -> None:
    cells = {}
    for name, market in zip(SETS, map(mtportfolio.load, SETS), strict=True):
        for fee, lag in product((10, 25), (0, 1)):
            run = mtportfolio.backtest(market, [*STRATEGIES, "buy-and-hold"], fee_bps=fee, lag=lag)
            growth = 100 * np.log1p(run.metrics["cagr"])
            cells[name, fee, lag] = growth - growth["buy-and-hold"]
    edges = pd.DataFrame(cells).drop("buy-and-hold")
    usual = edges.xs((10, 1), axis=1, level=(1, 2))
    board = usual.rename(columns="`{}`".format).assign(Mean=usual.mean(axis=1))
    board["All 24 cells: mean"] = edges.mean(axis=1)
    board["Worst"] = edges.min(axis=1)
    board = board.sort_values("Mean", ascending=False).map(figure).rename("`{}`".format)
    write_table("bundled", board.reset_index(names="Strategy"))


if __name__ == "__main__":
    default_backtest()
    scoreboard()
