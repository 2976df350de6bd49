"""The time of `orders` with holdings, on 4,000 assets and on 40,000.

The markets are seeded random walks of 100 periods, and the account holds every asset.
"""

import tempfile
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scale import prices
from tables import write_table

import mtportfolio

SIZES = (4_000, 40_000)
# Each work's strategy and options. A journal's folder is filled in for each run.
WORKS: dict[str, tuple[str, dict[str, Any]]] = {
    "`ucrp`": ("ucrp", {}),
    "`mt-eg`": ("mt-eg", {}),
    "`ucrp` in lots, with limits and a withdrawal": (
        "ucrp",
        {"lot_size": 100, "max_weight": 0.01, "min_trade": 1e-6, "withdraw": 1e6},
    ),
    "`ucrp` with a journal": ("ucrp", {"journal": True}),
}


def seconds(strategy: str, options: dict[str, Any], assets: int) -> float:
    """The time of one warm call, with the market loaded."""
    table = prices(100, assets)
    market = mtportfolio.load(table, end=table.index[-1])
    shares = np.random.default_rng(1).integers(1, 2000, assets).tolist()
    holdings = {**dict(zip(table.columns, shares, strict=True)), "cash": 0}
    with tempfile.TemporaryDirectory() as folder:
        if "journal" in options:
            options = {**options, "journal": Path(folder)}
        run = partial(mtportfolio.orders, market, strategy, holdings=holdings, **options)
        return min(timeit.repeat(run, repeat=4, number=1))


def main() -> None:
    rows = []
    for name, (strategy, options) in WORKS.items():
        small, large = (seconds(strategy, options, assets) for assets in SIZES)
        rows.append([name, f"{small:.3f} s", f"{large:.2f} s", f"{large / small:.1f}×"])
    columns = ["Orders of", *(f"{assets:,} assets" for assets in SIZES), "Ratio"]
    write_table("orders", pd.DataFrame(rows, columns=columns))


if __name__ == "__main__":
    main()
