"""How often a signal of pure noise gets |t| > 2 in `signal_table`, on real prices.

The noise is a first-order autoregression for each asset. With an endless half-life it is a
score that is drawn once.
"""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from tables import write_table

import mtportfolio

SETS = ("nyse-o", "nyse-n", "tse", "sp500", "msci", "djia")
HALF_LIVES = {"None": 0.0, "A month": 0.5 ** (1 / 21), "A year": 0.5 ** (1 / 252), "Endless": 1.0}
RUNS = 10
SIGNALS = 10  # In each run


def noise(rng: np.random.Generator, like: pd.DataFrame, persistence: float) -> pd.DataFrame:
    shocks = rng.normal(size=like.shape)
    shocks[1:] *= np.sqrt(1 - persistence**2)
    return pd.DataFrame(lfilter([1], [1, -persistence], shocks, axis=0), like.index, like.columns)


def main() -> None:
    rng = np.random.default_rng(0)
    rows = []
    for half_life, persistence in HALF_LIVES.items():
        tables = []
        for market in map(mtportfolio.load, SETS):
            for _ in range(RUNS):
                signals = {
                    f"{k}": noise(rng, market.relatives, persistence) for k in range(SIGNALS)
                }
                tables.append(mtportfolio.backtest(market, "ucrp", signals=signals).signal_table())
        alarms = (pd.concat(tables)[["ic_t", "spread_t"]].abs() > 2).mean()
        rows.append([half_life, *(f"{share:.1%}" for share in alarms)])
    table = pd.DataFrame(rows, columns=["Half-life of the noise", "`ic_t`", "`spread_t`"])
    write_table("signal-noise", table)


if __name__ == "__main__":
    main()
