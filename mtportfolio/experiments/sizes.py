"""The sizes N, T and d of a synthetic experiment."""

from typing import NamedTuple

from mtportfolio.errors import InputError, as_typed
from mtportfolio.options import check_number

_MAX_TASKS = 10_000
_MAX_TURNS = 1_000_000
_MAX_D = 1_000
_MAX_CELLS = 20_000_000  # The random numbers of one run, which are all in memory at once
_FEWEST_RUNS = 3


class Sizes(NamedTuple):
    """How large a problem is."""

    tasks: int  # N
    turns: int  # T
    d: int

    def changed(self, tasks: int | None, turns: int | None, d: int | None) -> "Sizes":
        """These sizes, with each one that the user gave checked and put in its place."""
        sizes = self
        if tasks is not None:
            check_number(as_typed("--tasks"), tasks, 2, _MAX_TASKS, whole=True)
            sizes = sizes._replace(tasks=int(tasks))
        if turns is not None:
            check_number(as_typed("--turns"), turns, 2, _MAX_TURNS, whole=True)
            sizes = sizes._replace(turns=int(turns))
        if d is not None:
            check_number(as_typed("--d"), d, 2, _MAX_D, whole=True)
            sizes = sizes._replace(d=int(d))
        return sizes


def affordable_runs(usual_runs: int, usual_cells: int, cells: int) -> int:
    """How many runs to make. A larger problem gets fewer, so that it takes about as long.

    The cells of a problem are the random numbers that one run draws.
    """
    if cells > _MAX_CELLS:
        raise InputError(
            f"One run would draw {cells:,} numbers, and the limit is {_MAX_CELLS:,}. Lower "
            f"{as_typed('--tasks')}, {as_typed('--turns')} or {as_typed('--d')}."
        )
    runs = min(usual_runs, usual_runs * usual_cells // cells)
    return max(runs, _FEWEST_RUNS)
