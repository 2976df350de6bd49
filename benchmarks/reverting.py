"""Made-up markets that contradict `history`."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from tables import figure, write_table

import mtportfolio

SEEDS = 20
ASSETS = 48
DAYS = pd.bdate_range("2000-01-03", "2009-12-31")
NOISE = 0.018
PULL = 1 / 400  # The part of its distance from the common path that a log price loses in a day
UNDONE = 0.04  # The part of each of the last five days' shocks that a day undoes
# How each market turns the assets' own shocks into log prices, as the two sides of a linear filter
MARKETS = {
    "Slow reversal": ([1], [1, PULL - 1]),
    "Fast reversal": ([1, *[-UNDONE] * 5], [1, -1]),
}
SETTINGS: dict[str, tuple[str, dict[str, Any]]] = {
    "The default": ("mt-eg", {}),
    "`--learn-from none`": ("mt-eg", {"learn_from": "none"}),
    "`--slots market --learn-from history`": (
        "mt-eg",
        {"slots": "market", "learn_from": "history"},
    ),
    "`--slots styles`": ("mt-eg", {"slots": "styles"}),
    "`st-eg`, which never doubts `history`": ("st-eg", {}),
}


def made_up_prices(market: str, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    own = lfilter(*MARKETS[market], rng.normal(0, NOISE, (len(DAYS), ASSETS)), axis=0)
    common = rng.normal(0.0003, 0.008, (len(DAYS), 1)).cumsum(axis=0)
    return pd.DataFrame(100 * np.exp(common + own), DAYS).add_prefix("asset ")


def edges(prices: pd.DataFrame) -> dict[str, float]:
    found = {}
    for name, (strategy, options) in SETTINGS.items():
        result = mtportfolio.backtest(
            prices, [strategy, "buy-and-hold"], tasks="split:6", **options
        )
        own, held = 100 * np.log1p(result.metrics["cagr"])
        found[name] = own - held
    return found


def main() -> None:
    columns = {}
    for market in MARKETS:
        runs = pd.DataFrame(edges(made_up_prices(market, seed)) for seed in range(SEEDS))
        columns[market] = runs.mean().map(figure)
    write_table("reverting", pd.DataFrame(columns).reset_index(names="`mt-eg`"))


if __name__ == "__main__":
    main()
