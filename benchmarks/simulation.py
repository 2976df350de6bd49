"""The speed of `simulate`: a path against bt, a learner over many starts, and many paths."""

import math
import sys
import time
import timeit
import tracemalloc
from collections.abc import Callable
from functools import partial

import pandas as pd
from savings import DEPOSIT, INITIAL, YEARS, in_bt, made_up_prices
from tables import write_table

import mtportfolio

MIX = "fixed-mix:STOCKS=0.6,BONDS=0.4"
PLAN = {"rebalance": "monthly", "initial": INITIAL, "flows": f"{DEPOSIT}/monthly", "fee_bps": 0}
FEW = 500  # Paths
PERIODS_OF_A_PATH = 261 * YEARS


def seconds(work: Callable[[], object]) -> float:
    """The processor time of the best of three runs, after one that may compile."""
    work()
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=3))


def simulate(market: mtportfolio.Market, paths: int) -> mtportfolio.Simulation:
    """The mix alone. Its plan has only deposits, so no safe withdrawal is searched for."""
    return mtportfolio.simulate(market, MIX, benchmark=MIX, years=YEARS, paths=paths, **PLAN)


def peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def against_bt() -> list[list[str]]:
    """The whole call's time for each path, of both kinds. bt runs the first historical one."""
    prices = made_up_prices(2 * YEARS)
    market = mtportfolio.load(prices)
    historical = simulate(market, 0).paths
    first = historical.iloc[0]
    theirs = in_bt(prices[first["start"] : first["end"]])
    # bt is not given the deposit at the last close.
    if not math.isclose(first["final_balance"], theirs["balance"] + DEPOSIT, rel_tol=1e-9):
        sys.exit(f"Our balance is {first['final_balance']}, and bt's is {theirs['balance']}.")

    just_short = mtportfolio.load(prices.iloc[: PERIODS_OF_A_PATH - 100])  # It has no start.
    times = {
        "historical": seconds(partial(simulate, market, 0)) / len(historical),
        "resampled": seconds(partial(simulate, just_short, FEW)) / FEW,
    }
    return [
        [
            f"A {kind} path, against bt {theirs['version']}",
            f"{1000 * own:.2f} ms against {1000 * theirs['seconds']:,.0f} ms",
            f"{theirs['seconds'] / own:,.0f}× as fast",
        ]
        for kind, own in times.items()
    ]


def learner() -> list[str]:
    """MT-EG from every start, against one backtest for each."""
    prices = made_up_prices(YEARS, copies=15)
    market = mtportfolio.load(prices)
    work = partial(mtportfolio.simulate, market, "mt-eg", benchmark="mt-eg", years=10, paths=0)
    starts = len(work().paths)
    one = seconds(lambda: mtportfolio.backtest(mtportfolio.load(prices), "mt-eg").metrics)
    every = seconds(work)
    return [
        f"`mt-eg` on 30 assets from {starts} starts, against one backtest",
        f"{1000 * every:,.0f} ms against {1000 * one:,.0f} ms",
        f"{every / one:.1f}× as long",
    ]


def many_paths() -> list[list[str]]:
    market = mtportfolio.load(made_up_prices(YEARS - 1))
    few = partial(simulate, market, FEW)
    many = partial(simulate, market, 10 * FEW)
    short = seconds(few)
    long = seconds(many)
    each = (peak_bytes(many) - peak_bytes(few)) / (9 * FEW)
    return [
        [
            f"{10 * FEW:,} paths, against {FEW}",
            f"{long:.2f} s against {short:.2f} s",
            f"{long / short:.1f}× as long",
        ],
        [
            "Memory for one more path, against its returns",
            f"{each / 1000:.1f} kB against {8 * PERIODS_OF_A_PATH / 1000:.0f} kB",
            f"{8 * PERIODS_OF_A_PATH / each:.0f}× as small",
        ],
    ]


def main() -> None:
    rows = [*against_bt(), learner(), *many_paths()]
    write_table("simulation", pd.DataFrame(rows, columns=["", "Measured", "Ratio"]))


if __name__ == "__main__":
    main()
