"""A long-short book with all its costs, against cvxportfolio's simulator given the same trades."""

import json
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from environments import environment
from mandate import AUM, FEE_BPS, FUND, HERE, RIVAL, WARM_UP, printed, ratio, seconds
from tables import write_table

import mtportfolio

LONG = 1.3
SHORT = 0.7
BORROW_FEE = 0.02
SPREAD = 0.01


def long_and_short(prices: pd.DataFrame) -> pd.DataFrame:
    """Each day's weights, by the rank of the last quarter's return."""
    ranks = prices.pct_change(63).rank(axis=1).iloc[WARM_UP:-1]
    centred = ranks.sub(ranks.mean(axis=1), axis=0)
    unit = centred.div(centred.clip(lower=0).sum(axis=1), axis=0)
    return LONG * unit.clip(lower=0) + SHORT * unit.clip(upper=0)


def compounded(rate: float, days: pd.DataFrame) -> pd.DataFrame:
    """The percentage that cvxportfolio compounds to what a simple annual rate accrues."""
    return 100 * ((1 + rate * days / 365.25) ** (365.24 / days) - 1)


def main() -> None:
    prices, volume = (
        pd.read_csv(FUND / name, index_col=0, parse_dates=True)
        for name in ("prices.csv", "volume.csv")
    )
    weights = long_and_short(prices)
    market = mtportfolio.load(pd.concat({"Close": prices, "Dollar Volume": volume}, axis=1))
    run = partial(
        mtportfolio.backtest,
        market,
        weights,
        fee_bps=FEE_BPS,
        aum=AUM,
        trade_from=weights.index[0],
        lag=0,
        max_leverage=LONG + SHORT,
        borrow_fee=BORROW_FEE,
        margin_spread=SPREAD,
        cash_rate=0,
    )
    result = run()
    trades = result.trades().pivot(index="date", columns="asset", values="value")
    trades = trades.reindex_like(weights).fillna(0).div(result.balance.iloc[:-1, 0], axis=0)

    days = prices.index.to_series().diff().shift(-1).dt.days.loc[weights.index]
    days = pd.DataFrame(dict.fromkeys(prices, days))
    with tempfile.TemporaryDirectory() as scratch:
        trades.to_csv(Path(scratch, "trades.csv"))
        compounded(BORROW_FEE, days).to_csv(Path(scratch, "short.csv"))
        # cvxportfolio has no spread on debt. A fee on all longs charges the same.
        compounded(SPREAD * (LONG - 1) / LONG, days).to_csv(Path(scratch, "long.csv"))
        python, script = environment("cvxportfolio", RIVAL), HERE / "rival_cvxportfolio.py"
        found = json.loads(printed(python, script, FUND, FEE_BPS / 1e4, AUM, scratch))

    [theirs] = found["runs"]
    wealth = result.metrics["final_wealth"].iloc[0]
    ours = seconds(run)
    row = {
        "Final wealth": f"{wealth:.8f}",
        f"In cvxportfolio {found['version']}": f"{theirs['wealth']:.8f}",
        "Relative difference": f"{abs(theirs['wealth'] / wealth - 1):.0e}",
        "Time": f"{1e3 * ours:,.0f} ms",
        "Its time": f"{1e3 * theirs['seconds']:,.0f} ms",
        "Ratio": ratio(ours, theirs["seconds"]),
    }
    write_table("shorts", pd.DataFrame([row]))


if __name__ == "__main__":
    main()
