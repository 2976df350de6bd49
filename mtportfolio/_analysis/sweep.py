"""Running every cell of a grid, in chunks that are kept on disk until the sweep is done."""

import hashlib
import shutil
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from mtportfolio._analysis.grid import CONDITIONS, Grid
from mtportfolio._analysis.walk_forward import select
from mtportfolio._disk import cache_root, replacing
from mtportfolio._engine.arena import Arena
from mtportfolio._engine.jit import KERNELS, Array
from mtportfolio._engine.lanes import WIDTH
from mtportfolio._engine.metrics import HEADLINE, headline, metrics_of
from mtportfolio._engine.protocol import Choice, Detail, run_all
from mtportfolio._errors import InputError
from mtportfolio._market import fingerprint
from mtportfolio._options import Workers, check_number
from mtportfolio._parallel import run_jobs
from mtportfolio._progress import progress
from mtportfolio._record import Surface
from mtportfolio._version import VERSION

_MOST_CHUNK = 32 * WIDTH
_MOST_FOLDS = 100
_MOST_PERIODS = 200_000  # Held at once, over all runs of the lanes


class _Plan(NamedTuple):
    arena: Arena
    choice: Choice
    grid: Grid
    stops: Array  # The periods before which the folds end


def _run_chunk(plan: _Plan, numbers: list[int]) -> Array:
    """A row for each of these cells: its headline figures, then its log growth in each fold."""
    rows = []
    for conditions, found in groupby(
        plan.grid.cells(numbers), lambda cell: {key: cell[key] for key in CONDITIONS if key in cell}
    ):
        arena = plan.arena.at(**conditions)
        choices = [plan.choice.varied(cell) for cell in found]
        # Multitask cells share their slots. Others go a few at a time, to stay in the CPU's cache.
        step = WIDTH * (
            max(1, _MOST_PERIODS // arena.length) if plan.choice.strategy.multitask else 1
        )
        for start in range(0, len(choices), step):
            for trace in run_all(arena, choices[start : start + step], Detail.RETURNS):
                metrics = metrics_of(trace, arena, plan.stops)
                rows.append([*headline(metrics, arena.clock.years), *metrics.folds.tolist()])
    return np.array(rows)


def _checkpoints(plan: _Plan) -> Path | None:
    """A folder named after all that the results depend on, unless some of that is a live object."""
    arena, choices = plan.arena, [plan.choice, *plan.arena.added]
    if any(choice.strategy.source is None for choice in choices):
        return None
    settings = replace(arena.settings, tasks=None, graph=None, add_slot=())
    edges = None if arena.tasks.edges is None else arena.tasks.edges.tolist()
    parts = (
        (VERSION, KERNELS.name, fingerprint(arena.market), arena.market.opening),
        (settings, arena.tasks.groups, arena.tasks.turns, edges, plan.grid.texts, len(plan.stops)),
        [(choice.strategy.name, choice.strategy.source, choice.cell) for choice in choices],
    )
    return cache_root() / "sweeps" / hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def sweep(
    arena: Arena, choice: Choice, grid: Grid, benchmark: Choice, folds: int, workers: Workers
) -> Surface:
    """Run the grid, taking up any work that an interrupted sweep finished, and select."""
    periods = arena.market.periods
    check_number("--folds", folds, 2, _MOST_FOLDS, whole=True)
    if choice.hindsight:
        raise InputError(f"{choice.label} uses hindsight, so no walk-forward result exists for it.")
    if periods < folds * (max(grid.axes.get("lag", [arena.settings.lag])) + 2):
        raise InputError(
            f"Too few rows: {periods} periods do not fill {folds} folds. Lower --folds."
        )
    plan = _Plan(replace(arena), choice, grid, np.arange(1, folds + 1) * periods // folds)
    table = grid.table()
    # Cells with the same fee and lag share their tape and slots, so they run together.
    order = table.sort_values([key for key in CONDITIONS if key in table], kind="stable").index
    size = min(_MOST_CHUNK, WIDTH * max(1, len(grid) // (32 * WIDTH)))
    chunks = [order[start : start + size].tolist() for start in range(0, len(grid), size)]
    values = np.empty((len(grid), len(HEADLINE) + folds))
    folder, waiting = _checkpoints(plan), []
    for chunk in chunks:
        with suppress(OSError, ValueError, EOFError):  # What is missing or damaged is run again.
            if folder:
                values[chunk] = np.load(folder / f"{chunk[0]}.npy")
                continue
        waiting.append(chunk)
    resumed = len(grid) - sum(map(len, waiting))
    with progress("Sweeping", len(grid)) as advance:

        def done(chunk: list[int], rows: Array) -> None:
            values[chunk] = rows
            if folder:
                # Without a cache to write to, the sweep still runs but cannot resume.
                with suppress(OSError), replacing(folder / f"{chunk[0]}.npy") as draft:
                    np.save(draft, rows)
            advance(len(chunk))

        advance(resumed)
        run_jobs(_run_chunk, plan, waiting, workers, done)
    names = [*HEADLINE, *(f"fold_{k + 1}" for k in range(folds))]
    cells = pd.concat([table, pd.DataFrame(values, columns=names)], axis=1)
    notices = [f"Took up {resumed:,} finished cells of an interrupted sweep."] * (resumed > 0)
    surface = select(arena, choice, grid, cells, plan.stops, benchmark, notices)
    if folder:
        shutil.rmtree(folder, ignore_errors=True)
    return surface
