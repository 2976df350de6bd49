"""What a mandate costs in time: against cvxportfolio, and against the same run without one.

MARKET is a folder with `returns.parquet` of daily simple returns, `volume.parquet` and
`groups.csv`. Every time is the least CPU time of several warm calls from Python.
"""

import argparse
import json
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
from environments import environment
from tables import write_table

import mtportfolio

HERE = Path(__file__).resolve().parent
FUND = HERE.parent / "examples" / "fund"
RIVAL = "cvxportfolio==1.5.1"
FEE_BPS = 10
AUM = 1e8
WARM_UP = 70
Row = tuple[str, float, str, float]  # Our work and its seconds, and what it is set against


def seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=15))


def printed(*command: object) -> str:
    words = list(map(str, command))
    return subprocess.run(words, cwd=HERE, check=True, stdout=subprocess.PIPE, text=True).stdout


def against_cvxportfolio() -> list[Row]:
    """One table of weights through both simulators, and then what explains their difference."""
    prices, volume = (
        pd.read_csv(FUND / name, index_col=0, parse_dates=True)
        for name in ("prices.csv", "volume.csv")
    )
    ranks = prices.pct_change(63).rank(axis=1).iloc[WARM_UP:-1]
    weights = ranks.div(ranks.sum(axis=1), axis=0)
    held = weights.set_axis(prices.index[WARM_UP + 1 :])
    options = {"fee_bps": FEE_BPS, "aum": AUM, "trade_from": weights.index[0], "lag": 0}
    market = mtportfolio.load(pd.concat({"Close": prices, "Dollar Volume": volume}, axis=1))
    loaded = partial(mtportfolio.backtest, market, weights, **options)
    from_frames = partial(mtportfolio.backtest, prices, weights, volume=volume, **options)
    result = loaded()
    wealth = result.metrics["final_wealth"].iloc[0]
    gross = (held * prices.pct_change().loc[held.index]).sum(axis=1) + 1
    kept = ((1 + result.returns.iloc[:, 0]) / gross).to_numpy()
    with tempfile.TemporaryDirectory() as scratch:
        tables = [Path(scratch, "weights.csv"), Path(scratch, "after-costs.csv")]
        weights.to_csv(tables[0])
        weights.mul(kept, axis=0).to_csv(tables[1])
        python, script = environment("cvxportfolio", RIVAL), HERE / "rival_cvxportfolio.py"
        theirs = json.loads(printed(python, script, FUND, FEE_BPS / 1e4, AUM, *tables))
    name = f"cvxportfolio {theirs['version']}"
    wealths = {
        "mtportfolio": wealth,
        f"{name}, given the same weights": theirs["runs"][0]["wealth"],
        f"{name}, given the weights times 1 − c": theirs["runs"][1]["wealth"],
    }
    rows = [
        (key, f"{value:.8f}", f"{abs(value / wealth - 1):.0e}" if value != wealth else "0")
        for key, value in wealths.items()
    ]
    columns = ["Simulator", "Final wealth", "Relative difference"]
    write_table("mandate-wealth", pd.DataFrame(rows, columns=columns))
    fastest = min(one["seconds"] for one in theirs["runs"])
    return [
        ("A table of weights with fees and impact", seconds(loaded), name, fastest),
        ("The same, reading the market from DataFrames too", seconds(from_frames), name, fastest),
    ]


def against_no_mandate(folder: Path) -> Row:
    market = mtportfolio.load(folder / "returns.parquet", values="returns")
    plain = partial(mtportfolio.backtest, market, "mt-eg", tasks=folder / "groups.csv")
    volume = pd.read_parquet(folder / "volume.parquet")
    bound = partial(plain, aum=1e9, volume=volume, max_weight=0.01, max_group_weight=0.15)
    work = f"`mt-eg` on `{folder.name}` with impact, caps and group limits"
    return work, seconds(bound), "the same without them", seconds(plain)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("market", type=Path)
    market = parser.parse_args().market
    found = [*against_cvxportfolio(), against_no_mandate(market)]
    rows = [
        (work, f"{1e3 * ours:,.0f} ms", other, f"{1e3 * theirs:,.0f} ms", ratio(ours, theirs))
        for work, ours, other, theirs in found
    ]
    columns = ["Work", "Time", "Against", "Its time", "Ratio"]
    write_table("mandate", pd.DataFrame(rows, columns=columns))


def ratio(ours: float, theirs: float) -> str:
    if theirs > 2 * ours:
        return f"{theirs / ours:,.0f}× as fast"
    return f"{ours / theirs:.2f}× as long"


if __name__ == "__main__":
    main()
