"""Borrowing from history on a made-up market that contradicts it, for `docs/borrowing.md`."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from tables import figure, write_table

import mtportfolio

SEEDS = 20
ASSETS = 48
PULL = 1 / 400  # The part of its distance from the common path that a log price loses in a day
NOISE = 0.018


def reverting_prices(seed: int, years: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    days = pd.bdate_range("2000-01-03", f"{1999 + years}-12-31")
    distances = lfilter([1], [1, PULL - 1], rng.normal(0, NOISE, (len(days), ASSETS)), axis=0)
    common = rng.normal(0.0003, 0.008, (len(days), 1)).cumsum(axis=0)
    return pd.DataFrame(100 * np.exp(common + distances), days).add_prefix("asset ")


def edges(prices: pd.DataFrame) -> dict[str, float]:
    def growth(strategies: list[str], sources: list[str]) -> list[float]:
        result = mtportfolio.backtest(
            prices, strategies, tasks="split:6", slots="market", learn_from=sources
        )
        return list(100 * np.log1p(result.metrics["cagr"]))

    alone, held = growth(["mt-eg-auto", "buy-and-hold"], [])
    calibrated, pooled = growth(["mt-eg-auto", "mt-eg-auto:b=inf"], ["history"])
    return {
        "Without borrowing": alone - held,
        "With `history`, calibrated": calibrated - held,
        "With `history`, at b = ∞": pooled - held,
    }


def main() -> None:
    columns = {}
    for years in (10, 20):
        runs = pd.DataFrame(edges(reverting_prices(seed, years)) for seed in range(SEEDS))
        columns[f"{years} years"] = runs.mean().map(figure)
    table = pd.DataFrame(columns).reset_index(names="Market slots")
    write_table("borrowing.md", "reverting", table)


if __name__ == "__main__":
    main()
