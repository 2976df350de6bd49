"""The modern scoreboard of `docs/results.md`: `compare --windows 10` on markets that you supply.

Each market is a folder with `returns.parquet`, of daily simple returns, and `groups.csv`.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import pandas as pd
from tables import figure, write_table

import mtportfolio

BENCHMARK = "buy-and-hold"
FIELD = (
    *("mt-eg-auto", "mt-eg-auto:b=0", "mt-eg-auto:b=inf", "mt-eg", "it-eg", "st-eg", "ucrp"),
    *("inverse-volatility", "min-variance", "risk-parity", "momentum", "ensemble", "tco2"),
)
AVERSIONS = {1: "mt-eg-auto"} | {g: f"mt-eg-auto:risk_aversion={g}" for g in (3, 10, 30)}
BY_CELL = ("mt-eg-auto", "mt-eg", "it-eg", "ucrp", "ensemble")


def cells_of(folder: Path, slots: str) -> pd.DataFrame:
    """A row for each span and strategy, with its figures and their gains over the benchmark's."""
    market = mtportfolio.load(folder / "returns.parquet", values="returns")
    board = mtportfolio.compare(
        replace(market, name=folder.name),
        list(dict.fromkeys([*FIELD, *AVERSIONS.values(), BENCHMARK])),
        windows=10,
        tasks=folder / "groups.csv",
        slots=slots,
        study=False,
    ).leaderboard[["edge", "turnover", "sharpe", "volatility", "max_drawdown"]]
    gains = board.sub(board.xs(BENCHMARK, level="strategy"), level="market")
    return board.join(gains.add_suffix("_gain")).assign(edge=100 * board["edge"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="markets whose slots are styles")
    parser.add_argument("--position", nargs="*", type=Path, default=[], help="lined-up markets")
    options = parser.parse_args()
    markets = dict.fromkeys(options.folders, "styles") | dict.fromkeys(options.position, "position")
    cells = pd.concat(cells_of(folder, slots) for folder, slots in markets.items())
    each = cells.groupby("strategy")
    board = pd.DataFrame(
        {
            "Mean edge": each["edge"].mean().map(figure),
            "Median": each["edge"].median().map(figure),
            "Worst": each["edge"].min().map(figure),
            "Spans won": each["edge"].agg(lambda edges: f"{(edges > 0.05).sum()} of {len(edges)}"),
            "Median turnover": each["turnover"].median().map(figure),
            "Gain in Sharpe": each["sharpe_gain"].mean().map(lambda gain: figure(gain, ".2f")),
            "Change in volatility": (100 * each["volatility_gain"].mean()).map(figure),
            "Change in drawdown": (100 * each["max_drawdown_gain"].mean()).map(figure),
        }
    )
    field = board.loc[list(FIELD)].iloc[:, :6].rename("`{}`".format)
    write_table("results.md", "modern", field.reset_index(names="Strategy"))
    wary = board.loc[list(AVERSIONS.values())].iloc[:, [0, 2, 5, 6, 7]].set_axis(list(AVERSIONS))
    write_table("results.md", "risk-aversion", wary.reset_index(names="`risk_aversion`"))
    spans = cells["edge"].unstack()[list(BY_CELL)].map(figure).rename(columns="`{}`".format)
    write_table("results.md", "modern-spans", spans.reset_index(names="Span"))


if __name__ == "__main__":
    main()
