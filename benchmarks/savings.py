"""A monthly 60/40 with deposits, here and in bt, both measured in this one run."""

import json
import math
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from environments import environment
from tables import write_table

import mtportfolio

HERE = Path(__file__).resolve().parent
INITIAL = 10_000
DEPOSIT = 500
YEARS = 30


def made_up_prices(years: int = YEARS, copies: int = 1) -> pd.DataFrame:
    """Daily prices of STOCKS and BONDS, and of further such pairs if there are more `copies`."""
    days = pd.bdate_range("1995-01-02", periods=261 * years, name="date")
    names = [f"{name}{copy or ''}" for copy in range(copies) for name in ("STOCKS", "BONDS")]
    means = [2.5e-4, 1e-4] * copies
    deviations = [0.01, 0.003] * copies
    steps = np.random.default_rng(0).normal(means, deviations, (len(days), len(names)))
    return pd.DataFrame(100 * np.exp(steps.cumsum(axis=0)), days, names)


def our_balance(source: pd.DataFrame | mtportfolio.Market) -> float:
    result = mtportfolio.backtest(
        source,
        {"STOCKS": 0.6, "BONDS": 0.4},
        rebalance="monthly",
        initial=INITIAL,
        flows=f"{DEPOSIT}/monthly",
        fee_bps=0,
    )
    return float(result.metrics["final_balance"].iloc[0])


def in_bt(prices: pd.DataFrame) -> dict[str, Any]:
    """bt's `version`, its `seconds` and its final `balance`."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "prices.csv")
        prices.to_csv(path)
        command = [environment("bt", "bt"), HERE / "rival_bt.py", path, str(INITIAL), str(DEPOSIT)]
        return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def main() -> None:
    prices = made_up_prices()
    theirs = in_bt(prices)
    balance = our_balance(prices)
    if not math.isclose(balance, theirs["balance"], rel_tol=1e-9):
        sys.exit(f"Our balance is {balance}, and bt's is {theirs['balance']}.")

    rows = []
    sources = {"A loaded market": mtportfolio.load(prices), "A DataFrame": prices}
    for name, source in sources.items():
        seconds = min(timeit.repeat(lambda source=source: our_balance(source), number=1, repeat=50))
        rows.append(
            {
                "From": name,
                "Ours": f"{1000 * seconds:.3g} ms",
                f"bt {theirs['version']}": f"{1000 * theirs['seconds']:,.0f} ms",
                "Ratio": f"{theirs['seconds'] / seconds:,.0f}×",
            }
        )
    write_table("savings", pd.DataFrame(rows), f"Both end at {balance:,.2f}.")


if __name__ == "__main__":
    main()
