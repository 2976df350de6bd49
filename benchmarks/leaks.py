"""How often `check` catches a table of weights that leaks, and how often it accuses an honest one.

Each table ranks 20 random assets of a bundled market over a random span, and holds four of them. It
is dated with the close that it was made from. Read as `held` it leaks one day, and read as
`decided`, with no lag, it is honest.
"""

import numpy as np
import pandas as pd
from tables import write_table

import mtportfolio
from mtportfolio.checks.table_timing import dated_early
from mtportfolio.options import TradingOptions
from mtportfolio.prepare.assemble import prepare
from mtportfolio.strategies.registry import choose

TRIALS, ASSETS, HELD = 40, 20, 4
RULES = {
    "1-month reversal": lambda p, days: -p.loc[days].pct_change(),
    "3-month momentum": lambda p, days: p.pct_change(63),
    "12-month momentum": lambda p, days: p.loc[days].pct_change(12),
    "Low volatility": lambda p, days: -p.pct_change().rolling(63).std(),
    "Price over its 100-day mean": lambda p, days: p / p.rolling(100).mean(),
    "6-month return over volatility": lambda p, days: (
        p.pct_change(126) / p.pct_change().rolling(126).std()
    ),
    "Nearness to the year's high": lambda p, days: p / p.rolling(252).max(),
    "Mean of four momentums": lambda p, days: sum(p.pct_change(k) for k in (21, 63, 126, 252)),
}


def accused(prices: pd.DataFrame, table: pd.DataFrame, dated: str) -> bool:
    """The verdict of the test `foresight`, without the other tests of `check`."""
    trading = TradingOptions(lag=0, weights_dated=dated)
    return dated_early(choose(table), prepare(mtportfolio.load(prices), trading))


def main() -> None:
    markets = [mtportfolio.load(name).relatives.cumprod() for name in ("nyse-o", "nyse-n")]
    random, found = np.random.default_rng(0), []
    for years in (5, 10, 20):
        for trial in range(TRIALS):
            prices, length = markets[trial % 2], 252 * years
            first = random.integers(len(prices) - length)
            prices = prices.iloc[first : first + length].sample(ASSETS, axis=1, random_state=random)
            days = prices.index[:-1][np.diff(prices.index.month) != 0]
            for name, rule in RULES.items():
                ranks = rule(prices, days).loc[days].dropna().rank(axis=1, method="first")
                table = (ranks > ASSETS - HELD) / HELD
                verdicts = (accused(prices, table, dated) for dated in ("held", "decided"))
                found.append((name, years, *verdicts))
    trials = pd.DataFrame(found, columns=["Rule", "years", "caught", "false"])
    caught = trials.pivot_table("caught", "Rule", "years", sort=False).map("{:.0%}".format)
    board = caught.rename(columns="Caught in {} years".format)
    false = trials.groupby("Rule")["false"]
    board["False alarms"] = false.agg(lambda alarms: f"{alarms.sum()} of {len(alarms)}")
    write_table("own-strategies.md", "leaks", board.reset_index())


if __name__ == "__main__":
    main()
