"""How often `compare` finds an edge on random-walk markets that have none.

In the first field every strategy, the benchmark too, holds one asset at a time and pays no fee, so
all have the same expected log growth: the test should reject as often as its level says. The
second is a usual field with fees, whose true edges are below zero, so it should reject less often.
"""

import numpy as np
import pandas as pd
from tables import write_table

import mtportfolio

MARKETS, PERIODS, ASSETS = 1000, 500, 10
ONE_ASSET = [f"olmar:epsilon=1e6,window={window}" for window in (2, 3, 5, 10, 20, 40, 80)]
FIELDS = {
    "Six strategies with the benchmark's expected growth": (
        ONE_ASSET[1:],
        {"benchmark": ONE_ASSET[0], "fee_bps": 0},
    ),
    "Five reversal strategies at 10 bp, whose true edges are below 0": (
        ["pamr", "olmar", "cwmr", "tco1", "tco2"],
        {},
    ),
}


def market(seed: int) -> mtportfolio.Market:
    """Heavy-tailed returns with a common factor and volatility that clusters."""
    random = np.random.default_rng(seed)
    mood = np.convolve(random.normal(size=PERIODS + 49), np.full(50, 50**-0.5), "valid")
    steps = random.standard_t(5, (PERIODS, ASSETS)) + random.normal(size=(PERIODS, 1))
    relatives = np.exp(0.008 * np.exp(0.3 * mood)[:, None] * steps)
    return mtportfolio.load(pd.DataFrame(relatives), values="relatives")


def main() -> None:
    rows = []
    for name, (field, options) in FIELDS.items():
        runs = [
            mtportfolio.compare(market(seed), field, study=False, **options).summary
            for seed in range(MARKETS)
        ]
        p_values = np.array([run["spa_p_value"] for run in runs])
        row = {f"Rejected at {level:.0%}": (p_values < level).mean() for level in (0.01, 0.05, 0.1)}
        entries = [entry for run in runs for entry in run["strategies"].values()]
        covered = [entry["edge_low"] <= 0 <= entry["edge_high"] for entry in entries]
        row["Intervals that hold 0"] = np.mean(covered)
        rows.append({"Field": name} | {key: f"{share:.1%}" for key, share in row.items()})
    write_table("false-alarms", pd.DataFrame(rows))


if __name__ == "__main__":
    main()
