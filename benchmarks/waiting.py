"""How long whole commands take, beside those of the first release, all measured in this one run.

    python benchmarks/waiting.py [ROW ...] [--repeats N]

The first release and the last commit are installed alike, each into an environment of its own under
`.envs/`. Each has a kernel cache of its own, which starts empty. The table goes into the manual if
every row was run. Unix only.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from environments import environment
from processes import Usage, call_in_child, usage_of
from scale import prices
from tables import write_table

RELEASE = "415a199"
CHECKOUT = Path(__file__).resolve().parent.parent
MOMENTUM = f"{CHECKOUT / 'examples' / 'strategies.py'}:momentum"
RING = 500
SAME = 1e-9  # How far apart the two versions' log wealth may be


class Work(NamedTuple):
    """A command, and how many times as fast as the release's it should be."""

    about: str
    words: Sequence[str]
    target: float
    market: tuple[int, int] | None = None  # The periods and assets of prices.parquet
    megabytes: float = math.inf


BACKTEST = ("backtest", "prices.parquet")
WORKS = {
    "first": Work("The first default backtest, with an empty kernel cache", ["backtest"], 2),
    "default": Work("The default backtest after that", ["backtest"], 1 / 1.1),
    "function": Work(
        "A pandas function on 100 assets × 10 years", [*BACKTEST, "-s", MOMENTUM], 3, (2520, 100)
    ),
    "check": Work("`check` on that function", ["check", MOMENTUM], 3),
    "wide": Work("The default four on 1,000 assets × 10 years", BACKTEST, 1.8, (2520, 1000)),
    "ring": Work(
        f"`mt-eg` on {RING} groups in a ring `--graph`, one year, with no report",
        [*BACKTEST, "-s", "mt-eg", "--tasks", "groups.csv", "--graph", "ring.csv", "--no-report"],
        2.5,
        (252, 4 * RING),
    ),
    "large": Work(
        "The default four on 5,000 assets × 30 years, in 100 groups",
        [*BACKTEST, "--tasks", "split:100"],
        2,
        (7500, 5000),
        megabytes=2500,
    ),
}


def write_inputs(folder: Path, periods: int, assets: int) -> None:
    """Random prices, and groups of them that are linked in a ring."""
    table = prices(periods, assets)
    table.to_parquet(folder / "prices.parquet")
    groups = [f"G{j % RING}" for j in range(assets)]
    pd.DataFrame({"asset": table.columns, "group": groups}).to_csv(
        folder / "groups.csv", index=False
    )
    edges = [(f"G{g}", f"G{(g + 1) % RING}", 1) for g in range(RING)]
    pd.DataFrame(edges, columns=["a", "b", "weight"]).to_csv(folder / "ring.csv", index=False)


def run(python: Path, words: Sequence[str], folder: Path, cache: Path) -> tuple[Usage, list[float]]:
    """One command's usage, and each strategy's log wealth if it is a backtest."""
    saves = words[0] == "backtest"
    with tempfile.TemporaryDirectory(dir=folder) as out:
        command = [python, "-m", "mtportfolio", *words, *(["--out", out] if saves else [])]
        usage = usage_of(*command, folder=folder, MTPORTFOLIO_CACHE=str(cache))
        entries = json.loads(Path(out, "summary.json").read_bytes())["strategies"] if saves else {}
    return usage, [entry["log_wealth"] for entry in entries.values()]


def measure(name: str, pythons: list[Path], scratch: Path, repeats: int) -> list[Usage]:
    """The quickest run of each version. They take turns, so that other work slows both alike."""
    work, caches = WORKS[name], [scratch / "old", scratch / "new"]
    if work.market:
        call_in_child(write_inputs, scratch, *work.market)
    found: list[list[Usage]] = [[], []]
    while len(found[0]) < repeats:
        if name == "first":
            caches = [Path(tempfile.mkdtemp(dir=scratch)) for _ in pythons]
        logs = []
        for python, cache, usages in zip(pythons, caches, found, strict=True):
            kernels = set(cache.rglob("*"))
            usage, log_wealth = run(python, work.words, scratch, cache)
            if name != "first" and set(cache.rglob("*")) != kernels:  # It had to compile.
                usage, log_wealth = run(python, work.words, scratch, cache)
            usages.append(usage)
            logs.append(log_wealth)
        if any(abs(old - new) > SAME for old, new in zip(*logs, strict=True)):
            sys.exit(f"{name}: log wealth was {logs[0]}, and is now {logs[1]}.")
    if name == "first":  # The other rows go on with these kernels.
        caches[0].replace(scratch / "old")
        caches[1].replace(scratch / "new")
    return [min(usages) for usages in found]


def row(work: Work, old: Usage, new: Usage) -> dict[str, str]:
    ratio = old.seconds / new.seconds
    met = ratio >= work.target and new.megabytes <= work.megabytes
    memory = f" in {work.megabytes:,} MB" if work.megabytes < math.inf else ""
    return {
        "Work": work.about,
        "Wall time": f"{old.seconds:.1f} → {new.seconds:.1f} s",
        "CPU time": f"{old.cpu_seconds:.1f} → {new.cpu_seconds:.1f} s",
        "Peak memory": f"{old.megabytes:,.0f} → {new.megabytes:,.0f} MB",
        "Ratio": f"{ratio:.2f}×",
        "Target": f"{work.target:.2g}×{memory}{'' if met else ', missed'}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of: {', '.join(WORKS)}")
    parser.add_argument("--repeats", type=int, default=1, help="keep the quickest of so many runs")
    options = parser.parse_args()
    if strangers := set(options.rows) - set(WORKS):
        parser.error(f"unknown rows: {', '.join(strangers)}")
    head = subprocess.check_output(["git", "-C", CHECKOUT, "rev-parse", "HEAD"], text=True).strip()
    pythons = [
        environment(name, f"git+{CHECKOUT.as_uri()}@{commit}")
        for name, commit in ((RELEASE, RELEASE), ("head", head))
    ]
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in (name for name in WORKS if name in (options.rows or WORKS)):
            usages = measure(name, pythons, Path(scratch), options.repeats)
            rows.append(row(WORKS[name], *usages))
            print(*rows[-1].values(), sep=" | ", flush=True)
    if len(rows) == len(WORKS):
        write_table("performance.md", "waiting", pd.DataFrame(rows))


if __name__ == "__main__":
    main()
