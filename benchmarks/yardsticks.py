"""The yardsticks of equal weights on `examples/fund`, by empyrical and quantstats.

It writes `tests/data/yardsticks.csv`, and needs only those two packages and pandas:

    uv run --no-project --with empyrical-reloaded --with quantstats benchmarks/yardsticks.py
"""

from pathlib import Path

import empyrical
import pandas as pd
from quantstats import stats

ROOT = Path(__file__).resolve().parent.parent


def returns_of(name: str) -> pd.DataFrame:
    prices = pd.read_csv(ROOT / "examples" / "fund" / name, index_col=0, parse_dates=True)
    return prices.pct_change().dropna()


def main() -> None:
    own, index = returns_of("prices.csv").mean(axis=1), returns_of("index.csv").iloc[:, 0]
    cash = 1.03 ** (own.index.to_series().diff().dt.days.fillna(1) / 365.25) - 1
    alpha, beta = empyrical.alpha_beta(own - cash, index - cash)
    greeks = stats.greeks(own - cash, index - cash)
    rows = [
        ("empyrical", "alpha", alpha),
        ("empyrical", "beta", beta),
        ("empyrical", "tracking_error", empyrical.annual_volatility(own - index)),
        ("empyrical", "information_ratio", empyrical.excess_sharpe(own, index)),
        ("empyrical", "sortino", empyrical.sortino_ratio(own - cash)),
        ("empyrical", "calmar", empyrical.calmar_ratio(own)),
        ("quantstats", "alpha", greeks["alpha"]),
        ("quantstats", "beta", greeks["beta"]),
        ("quantstats", "information_ratio", stats.information_ratio(own, index)),
        ("quantstats", "sortino", stats.sortino(own - cash)),
        ("quantstats", "calmar", stats.calmar(own)),
    ]
    table = pd.DataFrame(rows, columns=["library", "key", "value"])
    table.to_csv(ROOT / "tests" / "data" / "yardsticks.csv", index=False, float_format="%.10g")


if __name__ == "__main__":
    main()
