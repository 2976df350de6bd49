"""Opening saved runs, and writing their reports again."""

import os
from pathlib import Path

from mtportfolio.api.live import open_journal
from mtportfolio.errors import InputError
from mtportfolio.results import Attachments, Comparison, Result, Simulation, Sweep
from mtportfolio.storage import store
from mtportfolio.storage.data import BacktestData, ComparisonData
from mtportfolio.storage.journal import is_journal
from mtportfolio.storage.simulation import SimulationData


def open_run(folder: str | os.PathLike[str]) -> Result | Comparison | Sweep | Simulation:
    """Open a run folder that this or any earlier release saved.

    Args:
        folder: What `save` returned, or a command's `--out`.

    Returns:
        A result of the kind that was saved.

    Raises:
        InputError: If the folder holds no whole run, or one of a later format.

    >>> import mtportfolio
    >>> folder = mtportfolio.backtest("djia", "ucrp").save("saved", report=False)
    >>> list(open_run(folder).wealth)
    ['ucrp']
    """
    path = Path(folder).expanduser()
    data, kept = store.load_with_extras(path)
    attachments = Attachments(files=kept)
    if isinstance(data, BacktestData):
        return Result(data, attachments)
    if isinstance(data, ComparisonData):
        return Comparison(data, attachments)
    if isinstance(data, SimulationData):
        return Simulation(data, attachments)
    return Sweep(data, attachments)


def report(*runs: str | os.PathLike[str], out: str | os.PathLike[str] | None = None) -> Path:
    """Write the report of a saved run again, or one that overlays several.

    Args:
        runs: Run folders, or one journal of orders.
        out: The page to write, or a folder for it. By default it goes in the run's own folder,
            beside the workbook of its tables, or for several runs under `runs/`.

    Returns:
        The path of the page.

    Raises:
        InputError: If a run cannot be opened, or the page cannot be written.

    >>> import mtportfolio
    >>> report(mtportfolio.backtest("djia", "ucrp").save("saved", report=False)).name
    'report.html'
    """
    from mtportfolio.reports.rebuild import rebuild, write_journal_report

    if not runs:
        raise InputError("No run was given. Name a folder that a run was saved in.")
    folders = [Path(run).expanduser() for run in runs]
    page = Path(out).expanduser() if out else None
    journals = list(filter(is_journal, folders))
    if not journals:
        return rebuild(folders, page)
    if len(folders) > 1:
        raise InputError(f"{journals[0]} is a journal, whose report is its own. Give it alone.")
    return write_journal_report(open_journal(journals[0]).summary, journals[0], page)
