"""Speed on NYSE(O) as ratios to the rivals, all measured in this one run.

Each rival is installed into an environment of its own under `.envs/`, since they need different
versions of pandas. No time is shown until the answers agree.
"""

import json
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from environments import environment
from rivals import best_of
from tables import write_table

import mtportfolio
from mtportfolio.account.account import replay
from mtportfolio.account.history import RecordLevel
from mtportfolio.account.targets import on_schedule, with_cash
from mtportfolio.engine.metrics import metrics_of
from mtportfolio.options import TradingOptions
from mtportfolio.prepare.assemble import prepare

HERE = Path(__file__).parent
RIVALS = {
    "universal-portfolios": ["universal-portfolios==0.4.17", "six"],
    "vectorbt": ["vectorbt[rust]==1.2.0"],
}
# How far each one's log wealth may be from the rival's, which starts OLMAR and ONS in its own way.
CLASSICS = {"eg": 1e-6, "pamr": 1e-6, "olmar": 0.01, "ons": 0.01}
DEFAULT_FOUR = ["mt-eg", "it-eg", "st-eg", "buy-and-hold"]
EG_SWEEP = ["-s", "eg", "--grid", "eta=0.001:1:50000"]
MT_SWEEP = ["--slots", "rank:21:3", "--grid", "b=0:50:100", "--grid", "eta=0.1:10:100"]


class Work(NamedTuple):
    """A piece of work as we and a rival did it."""

    about: str
    ours: dict[str, Any]
    theirs: dict[str, Any]
    tolerance: float = 1e-3  # Of log wealth. vectorbt sizes its orders before their fees.


def row(work: Work) -> dict[str, str]:
    ours = work.ours
    theirs = work.theirs
    apart = ""
    if "wealth" in theirs:
        gap = abs(math.log(ours["wealth"], theirs["wealth"]) - 1)
        if gap > work.tolerance:
            sys.exit(f"{work.about}: our wealth is {ours['wealth']}, not {theirs['wealth']}.")
        apart = f"{gap:.0e}"
    ratio = theirs["seconds"] / ours["seconds"]
    return {
        "Work": work.about,
        "Ours": f"{1000 * ours['seconds']:.3g} ms",
        "Against": theirs["name"],
        "Theirs": f"{1000 * theirs['seconds']:,.0f} ms",
        "Ratio": f"{ratio:,.0f}×",
        "Log wealth differs by": apart,
    }


def rival(name: str, prices: Path) -> dict[str, Any]:
    python = environment(name, *RIVALS[name])
    output = subprocess.check_output([python, HERE / "rivals.py", name, prices], text=True)
    return json.loads(output.splitlines()[-1])


def per_cell(words: list[str], scratch: str) -> dict[str, float]:
    """The time of a whole `sweep` process, with its kernels cached, over its cells."""
    command = [sys.executable, "-m", "mtportfolio", "sweep", "nyse-o", "--no-report", "--json"]
    subprocess.run([*command, *words[:2], "--grid", "eta=1"], cwd=scratch, capture_output=True)
    start = time.perf_counter()
    done = subprocess.run([*command, *words], cwd=scratch, capture_output=True, check=True)
    return {"seconds": (time.perf_counter() - start) / json.loads(done.stdout)["cells"]}


def main() -> None:
    market = mtportfolio.load("nyse-o")
    prices = np.vstack([np.ones(36), market.relatives]).cumprod(axis=0)
    equal = pd.DataFrame(1 / 36, market.relatives.index, market.assets)
    scenario = prepare(market, TradingOptions())
    targets = on_schedule(scenario.view, with_cash(scenario.view, equal.to_numpy()))

    def ours(strategies: Any, repeats: int = 30, **options: Any) -> dict[str, float]:
        run = mtportfolio.backtest
        return best_of(repeats, lambda: run(market, strategies, **options).metrics.iloc[0, 0])

    def ledger() -> float:
        return math.exp(
            metrics_of(replay(scenario.view, targets, RecordLevel.RETURNS), scenario).log_wealth
        )

    with tempfile.TemporaryDirectory() as scratch:
        np.save(path := Path(scratch, "prices.npy"), prices)
        theirs, engines = (rival(name, path) for name in RIVALS)
        fastest = min(("numba", "rust"), key=lambda engine: engines[engine]["seconds"])
        engine = engines[fastest] | {"name": f"vectorbt ({fastest})"}
        one_eg = {"seconds": theirs["eg"]["seconds"], "name": "its `eg`"}
        classics = [
            Work(
                f"`{name}`",
                ours(name, fee_bps=0, lag=0),
                theirs[name] | {"name": "universal-portfolios"},
                tolerance,
            )
            for name, tolerance in CLASSICS.items()
        ]
        works = [
            *classics,
            Work("The default four strategies", ours(DEFAULT_FOUR, 10), one_eg),
            Work("A cell of `eg`, in a sweep of 50,000", per_cell(EG_SWEEP, scratch), one_eg),
            Work(
                "A cell of `mt-eg` on `rank:21:3`, in a sweep of 10,000",
                per_cell(MT_SWEEP, scratch),
                one_eg,
            ),
            Work("The ledger for an array of weights", best_of(100, ledger), engine),
            Work(
                "The same through `backtest`, from a DataFrame",
                ours(equal, 100, weights_dated="held"),
                engine,
            ),
        ]
    versions = f"universal-portfolios {theirs['version']} and vectorbt {engines['version']}"
    table = pd.DataFrame(map(row, works))
    write_table("speed", table, f"The rivals were {versions}.")


if __name__ == "__main__":
    main()
