"""Speed on NYSE(O) as ratios to the rivals, all measured in this one run.

Each rival is installed into an environment of its own under `.envs/`, since they need different
versions of pandas. No time is shown until the answers agree.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rivals import best_of

import mtportfolio
from mtportfolio.api import _scenario
from mtportfolio.engine.metrics import metrics_of
from mtportfolio.engine.replay import as_targets, replay
from mtportfolio.engine.runs import RecordLevel

HERE = Path(__file__).parent
RIVALS = {
    "universal-portfolios": ["universal-portfolios==0.4.17", "six"],
    "vectorbt": ["vectorbt[rust]==1.2.0"],
}
# How far apart log wealth may be. The rival starts OLMAR and ONS in its own way, and vectorbt sizes
# its orders before their fees.
TOLERANCES = {"eg": 1e-6, "pamr": 1e-6, "olmar": 0.01, "ons": 0.01}
LEDGER_TOLERANCE = 1e-3
EG_SWEEP = ["-s", "eg", "--grid", "eta=0.001:1:50000"]
MT_SWEEP = ["--slots", "rank:21:3", "--grid", "b=0:50:100", "--grid", "eta=0.1:10:100"]


def rival(name: str, prices: Path) -> dict[str, Any]:
    home = HERE / ".envs" / name
    python = home / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (home / "ready").exists():
        venv.create(home, with_pip=True, clear=True, symlinks=os.name != "nt")
        subprocess.run([python, "-m", "pip", "install", "--quiet", *RIVALS[name]], check=True)
        (home / "ready").touch()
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
    scenario = _scenario(market, {})
    targets = as_targets(equal.to_numpy(), scenario.single_account)

    def ours(strategies: Any, repeats: int = 30, **options: Any) -> dict[str, float]:
        run = mtportfolio.backtest
        return best_of(repeats, lambda: run(market, strategies, **options).metrics.iloc[0, 0])

    def ledger() -> float:
        return math.exp(
            metrics_of(
                replay(scenario.single_account, targets, RecordLevel.RETURNS), scenario
            ).log_wealth
        )

    with tempfile.TemporaryDirectory() as scratch:
        np.save(path := Path(scratch, "prices.npy"), prices)
        theirs, engines = (rival(name, path) for name in RIVALS)
        eg = {"seconds": theirs["eg"]["seconds"]}
        fastest = min(("numba", "rust"), key=lambda engine: engines[engine]["seconds"])
        rows = [
            *(
                (name, ours(name, fee_bps=0, lag=0), theirs[name], 200)
                for name in ("eg", "pamr", "olmar")
            ),
            ("ons", ours("ons", 5, fee_bps=0, lag=0), theirs["ons"], 20),
            ("ledger alone", best_of(100, ledger), engines[fastest], 30),
            ("ledger, from a DataFrame", ours(equal), engines[fastest], 30),
            ("default four", ours(["mt-eg", "it-eg", "st-eg", "buy-and-hold"], 10), eg, 8),
            ("sweep of eg, a cell", per_cell(EG_SWEEP, scratch), eg, 5000),
            ("sweep of mt-eg, a cell", per_cell(MT_SWEEP, scratch), eg, 1000),
        ]
    lines = []
    for name, own, other, target in rows:
        apart = abs(math.log(own["wealth"], other["wealth"]) - 1) if "wealth" in other else math.nan
        if apart > TOLERANCES.get(name, LEDGER_TOLERANCE):
            sys.exit(f"{name}: our wealth is {own['wealth']}, and the rival's {other['wealth']}.")
        ratio = other["seconds"] / own["seconds"]
        times = 1000 * own["seconds"], 1000 * other["seconds"]
        lines.append(
            [name, *times, round(ratio), target, "met" if ratio >= target else "MISSED", apart]
        )
    print(f"universal-portfolios {theirs['version']}; vectorbt {engines['version']} ({fastest})")
    header = ["work", "ours, ms", "rival, ms", "ratio", "target", "", "log wealth apart"]
    print(
        pd.DataFrame(lines, columns=header).to_string(
            index=False, na_rep="-", float_format="{:.4g}".format
        )
    )


if __name__ == "__main__":
    main()
