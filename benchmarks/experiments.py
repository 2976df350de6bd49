"""The tables of `docs/experiments.md`, from `mtportfolio experiment` at its default seed."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from typing import Any

import pandas as pd
from tables import write_table


def charts(*words: str) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as out:
        command = [
            sys.executable,
            "-m",
            "mtportfolio",
            "experiment",
            *words,
            "--json",
            "--out",
            out,
        ]
        return json.loads(subprocess.check_output(command))["charts"]


def cell(series: dict[str, Any], k: int, form: str) -> str:
    error = f" ± {series['error'][k]:{form}}" if series["error"] else ""
    return f"{series['mean'][k]:{form}}{error}"


def name_of(series: dict[str, Any]) -> str:
    return f"{series['name']} (hindsight)" if series["hindsight"] else series["name"]


def along(chart: dict[str, Any], points: Sequence[float], form: str) -> pd.DataFrame:
    """A row for each of these points of the chart's axis, and a column for each series."""
    rows = [[cell(one, chart["x"].index(x), form) for one in chart["series"]] for x in points]
    index = pd.Index([f"{x:g}" for x in points], name=chart["x_label"])
    return pd.DataFrame(rows, index, map(name_of, chart["series"]))


def regrets(name: str, points: Sequence[float]) -> None:
    usual, hard = (along(chart, points, ",.0f") for chart in charts(name))
    usual["MT-OGD, hard instance"], usual["Lower bound"] = hard["MT-OGD"], hard["Lower bound"]
    write_table(name, usual.reset_index())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("survey", nargs="?", help="Lenk's survey, for the regression's table")
    survey = parser.parse_args().survey
    regrets("regret-vs-sigma", (0, 0.3, 0.7, 1))
    regrets("regret-vs-tasks", (2, 16, 256))
    chart = charts("calibration")[0]
    write_table("calibration", along(chart, chart["x"], ".1f").reset_index())
    adaptive, fixed = charts("nyse")
    best = {one["name"]: f"{max(one['mean']):.2f}" for one in fixed["series"]}
    rows = [(name_of(s), cell(s, -1, ".2f"), best.get(s["name"], "")) for s in adaptive["series"]]
    columns = ["Portfolio", "Adaptive rate", f"Best of {len(fixed['x'])} fixed rates (hindsight)"]
    write_table("nyse", pd.DataFrame(rows, columns=columns))
    if survey:
        honest, tuned = (chart["series"] for chart in charts("regression", survey))
        rows = [
            (one["name"], cell(one, -1, ",.0f"), cell(other, -1, ",.0f"))
            for one, other in zip(honest, tuned, strict=True)
        ]
        columns = ["Learner", "Rate with the least loss so far", "Best rate (hindsight)"]
        write_table("regression", pd.DataFrame(rows, columns=columns))


if __name__ == "__main__":
    main()
