"""Time and memory of a backtest, as periods, assets and tasks each grow tenfold.

The markets are seeded random walks.
"""

import timeit
import tracemalloc
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from tables import write_table

import mtportfolio

# The strategies, and their periods, assets and tasks. Ratios are to the first size.
WORKS = {
    "The default four": (
        ["mt-eg", "it-eg", "st-eg", "buy-and-hold"],
        [(5_000, 200, 10), (50_000, 200, 10), (5_000, 2_000, 10), (5_000, 200, 100)],
    ),
    "`up`": (["up"], [(5_000, 200, 1), (5_000, 2_000, 1)]),
}


def prices(periods: int, assets: int) -> pd.DataFrame:
    values = np.random.default_rng(0).normal(0, 0.01, (periods + 1, assets))
    np.exp(np.cumsum(values, axis=0, out=values), out=values)
    days = pd.bdate_range("1990-01-01", periods=periods + 1, name="date")
    return pd.DataFrame(50 * values, days, [f"S{j}" for j in range(assets)], copy=False)


def measure(strategies: Sequence[str], periods: int, assets: int, tasks: int) -> list[float]:
    """Seconds and megabytes of one warm backtest, beyond what the process held before it."""
    market = mtportfolio.load(prices(periods, assets))
    run = partial(mtportfolio.backtest, market, strategies, tasks=f"split:{tasks}")
    seconds = min(timeit.repeat(run, repeat=3, number=1))
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [seconds, peak / 2**20]


def main() -> None:
    rows = []
    for name, (strategies, sizes) in WORKS.items():
        found = np.array([measure(strategies, *size) for size in sizes])
        for size, (seconds, megabytes), ratios in zip(sizes, found, found / found[0], strict=True):
            time = f"{seconds:.2f} s ({ratios[0]:.1f}×)"
            memory = f"{megabytes:,.0f} MB ({ratios[1]:.1f}×)"
            rows.append([name, *(f"{count:,}" for count in size), time, memory])
    columns = ["Strategies", "Periods", "Assets", "Tasks", "Time", "Memory"]
    write_table("scale", pd.DataFrame(rows, columns=columns))


if __name__ == "__main__":
    main()
