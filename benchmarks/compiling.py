"""How long each new kind of run spends compiling, beside an earlier commit.

    python benchmarks/compiling.py [--against COMMIT] [--repeats N]

Each commit is installed as `waiting.py` does it, with a kernel cache that starts empty. The
commands are run in turn, so each compiles only what those before it have not. Its compiling is the
CPU time of its first run, less that of its quickest later one. Unix only.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
from processes import usage_of
from tables import write_table
from waiting import CHECKOUT, installed

EXAMPLES = CHECKOUT / "examples"
COMMANDS = {
    "backtest": ["backtest"],
    "backtest --learn-from history": ["backtest", "--learn-from", "history"],
    "backtest --config examples/mandate.toml": ["backtest", "--config", EXAMPLES / "mandate.toml"],
    "backtest --config examples/savings.toml": ["backtest", "--config", EXAMPLES / "savings.toml"],
    "compare djia": ["compare", "djia"],
}


def cpu_seconds(python: Path, words: list[str | Path], cache: Path) -> float:
    """The CPU time of one command."""
    with tempfile.TemporaryDirectory() as folder:
        command = [python, "-m", "mtportfolio", *words, "--out", "run"]
        return usage_of(*command, folder=Path(folder), MTPORTFOLIO_CACHE=str(cache)).cpu_seconds


def measure(pythons: list[Path], repeats: int) -> pd.DataFrame:
    """Each command's seconds of compiling and of a later run. The two versions take turns."""
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        versions = [(python, Path(scratch, str(k))) for k, python in enumerate(pythons)]
        for name, words in COMMANDS.items():
            times = pd.DataFrame(
                [cpu_seconds(python, words, cache) for python, cache in versions]
                for _ in range(1 + repeats)
            )
            warm = times.iloc[1:].min()
            rows[f"`{name}`"] = [*(times.iloc[0] - warm).clip(lower=0), *warm]
    columns = ["compiling", "compiling before", "warm", "warm before"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--against", metavar="COMMIT", default="08af2e2", help="by default 0.2.0")
    parser.add_argument("--repeats", type=int, default=3, help="later runs of each command")
    options = parser.parse_args()
    found = measure([installed("HEAD"), installed(options.against)], options.repeats)
    found.loc["All five"] = found.sum()
    table = pd.DataFrame(
        {
            "Compiling": found["compiling"].map("{:.1f} s".format),
            f"At `{options.against}`": found["compiling before"].map("{:.1f} s".format),
            "Ratio": (found["compiling"] / found["compiling before"]).map("{:.2f}×".format),
            "A later run": found["warm"].map("{:.1f} s".format),
            "Its ratio": (found["warm"] / found["warm before"]).map("{:.2f}×".format),
        }
    )
    write_table("compiling", table.rename_axis("Command").reset_index())


if __name__ == "__main__":
    main()
