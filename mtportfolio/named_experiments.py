"""Running one of the experiments by its name, and saving it."""

import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from mtportfolio.errors import InputError, as_typed, unknown
from mtportfolio.options import check_number
from mtportfolio.reports.experiments import StoredExperiment, format_summary, page_of
from mtportfolio.storage.folder import choose, write_json, writing
from mtportfolio.util.frames import from_polars

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_SYNTHETIC = ("regret-vs-sigma", "regret-vs-tasks", "calibration")
_NAMES = (*_SYNTHETIC, "nyse", "regression")


@dataclass(frozen=True, repr=False)
class Experiment:
    """What `experiment` gives. It prints as its tables and findings.

    Attributes:
        summary: The contents of `summary.json`.
    """

    summary: StoredExperiment

    def figures(self) -> dict[str, "Figure"]:
        """The report's charts, by name."""
        return page_of(self.summary).figures()

    def save(self, folder: str | os.PathLike[str] | None = None) -> Path:
        """Write `summary.json` and `report.html`, by default under `runs/`, and return the folder.

        Raises:
            InputError: If the folder holds something other than a run, or cannot be written.
        """
        path = choose(folder, self.summary["experiment"])
        with writing(path) as draft:
            write_json(self.summary, draft / "summary.json")
            page_of(self.summary).write_into(draft)
        return path

    def __repr__(self) -> str:
        return format_summary(self.summary)


def experiment(
    name: str,
    file: str | os.PathLike[str] | pd.DataFrame | None = None,
    *,
    seed: int = 0,
    decimal: str | None = None,
    in_order: bool = False,
    tasks: int | None = None,
    turns: int | None = None,
    d: int | None = None,
) -> Experiment:
    """Run one of the experiments on the method.

    Args:
        name: "regret-vs-sigma", "regret-vs-tasks", "calibration", "nyse" or "regression".
        file: For "regression", a file or a DataFrame with the columns task, some features and y.
        seed: Fixes every random draw.
        decimal: The file's decimal mark, where it is ambiguous.
        in_order: Whether "regression" makes one run in the table's order, and shuffles nothing.
        tasks, turns, d: N, T and d, for the first three, which make up their data. For
            "regret-vs-tasks", N is the most tasks that are tried.

    Returns:
        An object with the `summary`, `figures()` and `save(folder)`, which prints as its findings.

    Raises:
        InputError: If the name is unknown, or the file is lacking, unwanted or cannot be read.

    >>> import pandas as pd
    >>> rows = [(task, x, 2 * x + task) for x in range(40) for task in (1, 2)]
    >>> table = pd.DataFrame(rows, columns=["task", "x", "y"])
    >>> experiment("regression", table, in_order=True).summary["settings"]["tasks"]
    2
    """
    if name not in _NAMES:
        raise unknown("experiment", name, _NAMES)
    check_number(as_typed("--seed"), seed, 0, whole=True)
    if name != "regression" and (file is not None or decimal or in_order):
        raise InputError(
            f"{name} takes no FILE, {as_typed('--decimal')} or {as_typed('--in-order')}. Leave "
            "them out."
        )
    if name not in _SYNTHETIC and (tasks, turns, d) != (None, None, None):
        raise InputError(
            f"{name} runs on real data, whose size is fixed. Leave out {as_typed('--tasks')}, "
            f"{as_typed('--turns')} and {as_typed('--d')}."
        )
    module = import_module(f"mtportfolio.experiments.{name.replace('-', '_')}")
    if name in _SYNTHETIC:
        summary = module.run(seed, module.SIZES.changed(tasks, turns, d))
    elif name == "nyse":
        summary = module.run(seed)
    else:
        summary = module.run(seed, _table(file), decimal, in_order)
    return Experiment(summary.to_dict())


def _table(given: object) -> Path | pd.DataFrame:
    if isinstance(given, str | os.PathLike):
        return Path(given).expanduser()
    table = from_polars(given)
    if not isinstance(table, pd.DataFrame):
        raise InputError("regression needs a FILE or a DataFrame, with columns such as task,x1,y.")
    return table
