"""How long whole commands take, and whether a change has slowed them.

    python benchmarks/waiting.py [ROW ...] [--repeats N] [--against COMMIT]

The last commit is installed into an environment of its own under `.envs/`, with a kernel cache that
starts empty. With `--against`, that commit is installed alike and takes turns with it, and the
ratio of times is printed. The table goes into the manual if every row was run. Unix only.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from environments import environment
from processes import Usage, call_in_child, usage_of
from scale import prices
from tables import write_table

CHECKOUT = Path(__file__).resolve().parent.parent
MOMENTUM = f"{CHECKOUT / 'examples' / 'strategies.py'}:momentum"
RING = 500
SAME = 1e-9  # How far apart the two versions' log wealth may be


class Work(NamedTuple):
    """A command to time."""

    about: str
    words: Sequence[str]
    market: tuple[int, int] | None = None  # The periods and assets of prices.parquet


BACKTEST = ("backtest", "prices.parquet")
WORKS = {
    "default": Work("The default backtest", ["backtest"]),
    "function": Work(
        "A pandas function on 100 assets × 10 years", [*BACKTEST, "-s", MOMENTUM], (2520, 100)
    ),
    "check": Work("`check` on that function", ["check", MOMENTUM]),
    "wide": Work("The default four on 1,000 assets × 10 years", BACKTEST, (2520, 1000)),
    "ring": Work(
        f"`mt-eg` on {RING} groups in a ring `--graph`, one year, with no report",
        [*BACKTEST, "-s", "mt-eg", "--tasks", "groups.csv", "--graph", "ring.csv", "--no-report"],
        (252, 4 * RING),
    ),
    "large": Work(
        "The default four on 5,000 assets × 30 years, in 100 groups",
        [*BACKTEST, "--tasks", "split:100"],
        (7500, 5000),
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
    command = [python, "-m", "mtportfolio", *words]
    if words[0] != "backtest":
        return usage_of(*command, folder=folder, MTPORTFOLIO_CACHE=str(cache)), []
    with tempfile.TemporaryDirectory(dir=folder) as out:
        usage = usage_of(*command, "--out", out, folder=folder, MTPORTFOLIO_CACHE=str(cache))
        entries = json.loads(Path(out, "summary.json").read_bytes())["strategies"]
    return usage, [entry["log_wealth"] for entry in entries.values()]


def timed(name: str, python: Path, scratch: Path, cache: Path) -> tuple[Usage, list[float]]:
    """Run one row, without the compiling that `compiling.py` measures."""
    words = WORKS[name].words
    kernels = set(cache.rglob("*"))
    outcome = run(python, words, scratch, cache)
    had_to_compile = set(cache.rglob("*")) != kernels
    if had_to_compile:
        return run(python, words, scratch, cache)
    return outcome


def measure(name: str, pythons: list[Path], scratch: Path, repeats: int) -> list[Usage]:
    """The quickest run of each version. They take turns, so that other work slows both alike."""
    if WORKS[name].market:
        call_in_child(write_inputs, scratch, *WORKS[name].market)
    usages: list[list[Usage]] = [[] for _ in pythons]
    for _ in range(repeats):
        log_wealths = []
        for version, python in enumerate(pythons):
            usage, log_wealth = timed(name, python, scratch, scratch / f"cache-{version}")
            usages[version].append(usage)
            log_wealths.append(log_wealth)
        if not np.allclose(log_wealths[0], log_wealths[-1], rtol=0, atol=SAME):
            print(f"{name}: the two versions' log wealth differs: {log_wealths}.")
    return [min(found) for found in usages]


def row(work: Work, usage: Usage) -> dict[str, str]:
    return {
        "Work": work.about,
        "Wall time": f"{usage.seconds:.1f} s",
        "CPU time": f"{usage.cpu_seconds:.1f} s",
        "Peak memory": f"{usage.megabytes:,.0f} MB",
    }


def installed(commit: str) -> Path:
    """The Python of an environment that holds one commit of this checkout."""
    words = ["git", "-C", CHECKOUT, "rev-parse", commit]
    full = subprocess.check_output(words, text=True).strip()
    return environment(commit.lower(), f"git+{CHECKOUT.as_uri()}@{full}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of: {', '.join(WORKS)}")
    parser.add_argument("--repeats", type=int, default=1, help="keep the quickest of so many runs")
    parser.add_argument("--against", metavar="COMMIT", help="also time this commit")
    options = parser.parse_args()
    strangers = set(options.rows) - set(WORKS)
    if strangers:
        parser.error(f"unknown rows: {', '.join(strangers)}")
    pythons = [installed("HEAD")]
    if options.against:
        pythons.append(installed(options.against))
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, work in WORKS.items():
            if options.rows and name not in options.rows:
                continue
            ours, *others = measure(name, pythons, Path(scratch), options.repeats)
            rows.append(row(work, ours))
            print(*rows[-1].values(), sep=" | ", flush=True)
            for other in others:
                wall = ours.seconds / other.seconds
                cpu = ours.cpu_seconds / other.cpu_seconds
                print(f"  {wall:.2f}× the wall time of {options.against}, {cpu:.2f}× its CPU time")
    if len(rows) == len(WORKS):
        write_table("waiting", pd.DataFrame(rows))


if __name__ == "__main__":
    main()
