"""Time and memory of the default strategies, as periods, assets and tasks each grow tenfold.

The markets are seeded random walks. Unix only.
"""

import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

import mtportfolio

SIZES = {
    "usual": (5_000, 200, 10),
    "10× periods": (50_000, 200, 10),
    "10× assets": (5_000, 2_000, 10),
    "10× tasks": (5_000, 200, 100),
    "10× assets and tasks": (5_000, 2_000, 100),
}
LARGE = (7_500, 5_000, 100)
MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


def prices(periods: int, assets: int) -> pd.DataFrame:
    values = np.random.default_rng(0).normal(0, 0.01, (periods + 1, assets))
    np.exp(np.cumsum(values, axis=0, out=values), out=values)
    days = pd.bdate_range("1990-01-01", periods=periods + 1, name="date")
    return pd.DataFrame(50 * values, days, [f"S{j}" for j in range(assets)], copy=False)


def measure(periods: int, assets: int, tasks: int) -> list[float]:
    """Seconds and megabytes of one warm backtest, beyond what the process held before it."""
    mtportfolio.backtest(prices(10, 8))
    market = mtportfolio.load(prices(periods, assets))
    tracemalloc.start()
    start = time.perf_counter()
    mtportfolio.backtest(market, tasks=f"split:{tasks}")
    found = [time.perf_counter() - start, tracemalloc.get_traced_memory()[1] / 2**20]
    tracemalloc.stop()
    return found


def command() -> None:
    """The whole command on the large market, from a Parquet file to a run folder."""
    periods, assets, tasks = LARGE
    with tempfile.TemporaryDirectory() as scratch:
        prices(periods, assets).to_parquet(path := Path(scratch, "prices.parquet"))
        words = ("backtest", str(path), "--tasks", f"split:{tasks}")
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "mtportfolio", *words],
            cwd=scratch,
            check=True,
            capture_output=True,
        )
        seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / MEGABYTE
    size = f"{assets:,} assets × {periods:,} days in {tasks} groups"
    print(f"{size}, the whole command with its report: {seconds:.0f} s, {peak:,.0f} MB")


def main() -> None:
    rows = {name: [*size, *measure(*size)] for name, size in SIZES.items()}
    table = pd.DataFrame.from_dict(rows, "index", columns=["periods", "assets", "tasks", "s", "MB"])
    ratios = (table[["s", "MB"]] / table.loc["usual", ["s", "MB"]]).add_suffix(", ratio")
    print(table.join(ratios).round(2).to_string())
    command()


if __name__ == "__main__":
    main()
