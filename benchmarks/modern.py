"""The modern scoreboards: `compare --windows 10` on markets that you supply.

Each market is a folder with `returns.parquet`, of daily simple returns, and `groups.csv`.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from tables import figure, write_table

import mtportfolio

BENCHMARK = "buy-and-hold"
FIELD = (
    *("momentum", "mt-eg", "it-eg", "st-eg", "mt-eg-auto", "mt-eg-auto:b=0"),
    *("ucrp", "inverse-volatility", "min-variance", "risk-parity", "ensemble", "tco2"),
)
VARIANTS: dict[str, dict[str, Any]] = {
    " --learn-from none": {"learn_from": "none"},
    " --slots market --learn-from history": {"slots": "market", "learn_from": "history"},
    " --slots styles": {"slots": "styles"},
}
AVERSIONS = {1: "mt-eg-auto"} | {g: f"mt-eg-auto:risk_aversion={g}" for g in (3, 10, 30)}
BY_SPAN = ("mt-eg", "mt-eg-auto", "momentum", "mt-eg --slots styles", "ucrp", "ensemble")
EDGES = ["Mean edge", "Median", "Worst", "Spans won", "Median turnover", "Gain in Sharpe"]
RISKS = ["Mean edge", "Worst", "Gain in Sharpe", "Change in volatility", "Change in drawdown"]
TIE = 0.05  # An edge that prints as 0.0


def cells_of(
    folders: Sequence[Path], strategies: Sequence[str], suffix: str = "", **options: Any
) -> pd.DataFrame:
    """A row for each span and strategy, with its figures and their gains over the benchmark's."""
    boards = []
    for folder in folders:
        market = mtportfolio.load(folder / "returns.parquet", values="returns")
        comparison = mtportfolio.compare(
            replace(market, name=folder.name),
            list(dict.fromkeys([*strategies, BENCHMARK])),
            windows=10,
            tasks=folder / "groups.csv",
            study=False,
            **options,
        )
        boards.append(comparison.leaderboard)
    board = pd.concat(boards)[["edge", "turnover", "sharpe", "volatility", "max_drawdown"]]
    gains = board.sub(board.xs(BENCHMARK, level="strategy"), level="market")
    cells = board.join(gains.add_suffix("_gain")).assign(edge=100 * board["edge"])
    return cells.rename(lambda label: label + suffix, level="strategy")


def summarised(cells: pd.DataFrame) -> pd.DataFrame:
    """A row for each strategy, over all the spans."""
    each = cells.groupby("strategy")
    return pd.DataFrame(
        {
            "Mean edge": each["edge"].mean().map(figure),
            "Median": each["edge"].median().map(figure),
            "Worst": each["edge"].min().map(figure),
            "Spans won": each["edge"].agg(lambda edges: f"{(edges > TIE).sum()} of {len(edges)}"),
            "Median turnover": each["turnover"].median().map(figure),
            "Gain in Sharpe": each["sharpe_gain"].mean().map(lambda gain: figure(gain, ".2f")),
            "Change in volatility": (100 * each["volatility_gain"].mean()).map(figure),
            "Change in drawdown": (100 * each["max_drawdown_gain"].mean()).map(figure),
        }
    )


def write_board(name: str, cells: pd.DataFrame, labels: Sequence[str]) -> None:
    board = summarised(cells).loc[list(labels), EDGES].rename("`{}`".format)
    write_table(name, board.reset_index(names="Strategy"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="markets of stocks and funds")
    parser.add_argument("--position", nargs="+", type=Path, required=True, help="lined-up markets")
    options = parser.parse_args()
    strategies = [*FIELD, *AVERSIONS.values()]
    usual = cells_of(options.folders, strategies)
    variants = [cells_of(options.folders, ["mt-eg"], text, **own) for text, own in VARIANTS.items()]
    regions = cells_of(options.position, strategies, slots="position")

    stocks = pd.concat([usual, *variants])
    write_board("stocks", stocks, [*FIELD[:2], *(f"mt-eg{text}" for text in VARIANTS), *FIELD[2:]])
    spans = stocks["edge"].unstack()[list(BY_SPAN)].map(figure).rename(columns="`{}`".format)
    write_table("stocks-spans", spans.reset_index(names="Span"))
    write_board("regions", regions, FIELD)
    wary = summarised(pd.concat([usual, regions])).loc[list(AVERSIONS.values()), RISKS]
    wary = wary.set_axis(list(AVERSIONS))
    write_table("risk-aversion", wary.reset_index(names="`risk_aversion`"))


if __name__ == "__main__":
    main()
