"""The size of some runs' reports, and the time of `mtportfolio report` on them. Unix only."""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from processes import usage_of
from scale import prices
from tables import write_table

COMMAND = (sys.executable, "-m", "mtportfolio")
RUNS = {
    "The default backtest": "backtest",
    "A sweep of 50,000 cells": "sweep djia -s eg --grid eta=0.001:1:50000",
    "`compare` on the six bundled sets": "compare nyse-o nyse-n djia sp500 tse msci",
    "The default four on 500 random walks × 30 years, in 100 groups": (
        "backtest prices.parquet --tasks split:100"
    ),
}


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        prices(7_560, 500).to_parquet(folder / "prices.parquet")
        for number, (about, words) in enumerate(RUNS.items()):
            run = folder / str(number)
            usage_of(*COMMAND, *words.split(), "--out", run, folder=folder)
            used = min(usage_of(*COMMAND, "report", run, folder=folder) for _ in range(3))
            size = (run / "report.html").stat().st_size / 1e6
            rows.append([about, f"{size:.1f} MB", f"{used.seconds:.1f} s"])
    columns = ["Run", "Page", "`mtportfolio report RUN`"]
    write_table("pages", pd.DataFrame(rows, columns=columns))


if __name__ == "__main__":
    main()
