"""Running every cell of a grid, in chunks that are kept on disk until the sweep is done."""

import hashlib
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from mtportfolio.account.history import RecordLevel
from mtportfolio.compiler.jit import Array
from mtportfolio.compiler.lanes import WIDTH
from mtportfolio.engine.metrics import HEADLINE, headline, metrics_of
from mtportfolio.engine.run import run_all
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy
from mtportfolio.errors import InputError, as_typed
from mtportfolio.notices import Notice
from mtportfolio.options import WorkerOptions, check_number, plain
from mtportfolio.prepare.assemble import with_options
from mtportfolio.storage.data import SweepData
from mtportfolio.studies.sweep_grid import SweepGrid
from mtportfolio.studies.walk_forward import select
from mtportfolio.util.disk import cache_root, replacing
from mtportfolio.util.parallel import run_jobs
from mtportfolio.util.progress import progress
from mtportfolio.version import VERSION

_MAX_CHUNK = 32 * WIDTH
_LEAST_CHUNKS = 32  # So that every worker has something to do
_MAX_FOLDS = 100
_MAX_PERIODS = 200_000  # Held at once, over all runs of the lanes


class _Plan(NamedTuple):
    scenario: Scenario
    configured: ConfiguredStrategy
    grid: SweepGrid
    stops: Array  # The periods before which the folds end


def _run_chunk(plan: _Plan, numbers: list[int]) -> Array:
    """A row for each of these cells: its headline figures, then its log growth in each fold."""
    rows = []
    for options, cells in groupby(plan.grid.cells(numbers), plan.grid.options_in):
        scenario = with_options(plan.scenario, options)
        strategies = [plan.configured.varied(cell) for cell in cells]
        # Multitask cells share their slots. Others go a few at a time, to stay in the CPU's cache.
        step = WIDTH
        if plan.configured.strategy.multitask:
            step *= max(1, _MAX_PERIODS // scenario.length)
        for first in range(0, len(strategies), step):
            for history in run_all(scenario, strategies[first : first + step], RecordLevel.RETURNS):
                metrics = metrics_of(history, scenario, plan.stops)
                rows.append([*headline(metrics, scenario.clock.years), *metrics.folds.tolist()])
    return np.array(rows)


def _checkpoints(plan: _Plan) -> Path | None:
    """A folder named after all that the results depend on, unless some of that is a live object."""
    scenario = plan.scenario
    strategies = [plan.configured, *scenario.view.added]
    if any(configured.strategy.origin == "python" for configured in strategies):
        return None
    parts = (
        (VERSION, scenario.fingerprint, scenario.market.opening),
        (plain(vars(scenario.trading)), scenario.tasks.groups, plan.grid.texts, len(plan.stops)),
        [(one.strategy.name, one.strategy.source, one.params) for one in strategies],
    )
    return cache_root() / "sweeps" / hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def sweep(
    scenario: Scenario,
    configured: ConfiguredStrategy,
    grid: SweepGrid,
    benchmark: ConfiguredStrategy,
    folds: int,
    workers: WorkerOptions,
) -> tuple[SweepData, Callable[[], None]]:
    """Run the grid, taking up any work that an interrupted sweep finished, and select.

    The function that comes with the result deletes its checkpoints.
    """
    periods = scenario.market.periods
    check_number(as_typed("--folds"), folds, 2, _MAX_FOLDS, whole=True)
    if configured.hindsight:
        raise InputError(
            f"{configured.label} uses hindsight, so no walk-forward result exists for it."
        )
    if periods < folds * (max(grid.axes.get("lag", [scenario.trading.lag])) + 2):
        raise InputError(
            f"Too few rows: {periods} periods do not fill {folds} folds. Lower "
            f"{as_typed('--folds')}."
        )
    for options in grid.single_options():
        with_options(scenario, options)  # A value that cannot be used is refused before any run.
    stops = np.arange(1, folds + 1) * periods // folds
    plan = _Plan(scenario.without_caches(), configured, grid, stops)
    table = grid.table()
    # Cells with the same options share their arrays and slots, so they run together.
    order = table.sort_values(list(grid.options), kind="stable").index
    size = min(_MAX_CHUNK, WIDTH * max(1, len(grid) // (_LEAST_CHUNKS * WIDTH)))
    chunks = [order[first : first + size].tolist() for first in range(0, len(grid), size)]
    values = np.empty((len(grid), len(HEADLINE) + folds))
    folder = _checkpoints(plan)
    waiting = [chunk for chunk in chunks if not _take_up(folder, chunk, values)]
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
    text = f"Took up {resumed:,} finished cells of an interrupted sweep."
    notices = [Notice("resumed", "info", text)] if resumed else []
    data = select(scenario, configured, grid, cells, plan.stops, benchmark, notices)
    return data, partial(_discard, folder)


def _take_up(folder: Path | None, chunk: list[int], values: Array) -> bool:
    """Read a chunk's rows from its checkpoint. Return False if that is missing or damaged."""
    if folder is None:
        return False
    try:
        values[chunk] = np.load(folder / f"{chunk[0]}.npy")
    except (OSError, ValueError, EOFError):
        return False
    return True


def _discard(folder: Path | None) -> None:
    if folder:
        shutil.rmtree(folder, ignore_errors=True)
