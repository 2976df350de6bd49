"""Write `examples/savings.csv`: thirty years of made-up monthly prices of two funds."""

from pathlib import Path

import numpy as np
import pandas as pd

TARGET = Path(__file__).resolve().parent.parent / "examples" / "savings.csv"
# Each fund's annual log growth and volatility
FUNDS = {"STOCKS": (0.07, 0.16), "BONDS": (0.03, 0.05)}


def main() -> None:
    months = pd.date_range("1994-12-01", periods=361, freq="BME", name="date")
    random = np.random.default_rng(2)
    prices = {}
    for name, (growth, volatility) in FUNDS.items():
        steps = random.normal(0, volatility / np.sqrt(12), len(months) - 1)
        steps += growth / 12 - steps.mean()
        prices[name] = 100 * np.exp(np.append(0, steps.cumsum()))
    pd.DataFrame(prices, months).round(2).to_csv(TARGET)


if __name__ == "__main__":
    main()
