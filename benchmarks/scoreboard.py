"""The scoreboard: annual log growth over buy and hold, in points, across 24 cells.

The cells are the six bundled sets, at 10 and 25 bp, with lag 0 and 1. Files named on the command
line are scored the same way instead.
"""

import sys
from itertools import product

import pandas as pd

import mtportfolio

SETS = ("nyse-o", "nyse-n", "tse", "sp500", "msci", "djia")
STRATEGIES = (
    *("ensemble", "mt-eg", "it-eg", "st-eg", "mt-ogd", "ucrp", "inverse-volatility", "eg", "up"),
    *("ons", "anticor", "pamr", "cwmr", "olmar", "olmar2", "rmr", "tco1", "tco2"),
)


def main(sources: list[str]) -> None:
    cells = {}
    for market in map(mtportfolio.load, sources):
        for fee, lag in product((10, 25), (0, 1)):
            result = mtportfolio.backtest(
                market, [*STRATEGIES, "buy-and-hold"], fee_bps=fee, lag=lag
            )
            growth = (1 + result.metrics["cagr"]).transform("log")
            cells[market.name, fee, lag] = 100 * (growth - growth["buy-and-hold"])
    edges = pd.DataFrame(cells).drop("buy-and-hold")
    board = pd.DataFrame({"mean": edges.mean(axis=1), "worst cell": edges.min(axis=1)})
    board = board.join(edges.T.groupby(level=0, sort=False).mean().T)
    print(board.sort_values("mean", ascending=False).round(1).to_string())


if __name__ == "__main__":
    main(sys.argv[1:] or list(SETS))
