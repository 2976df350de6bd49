"""Saving results into a run folder, and opening them again."""

import json
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TypeVar

import pandas as pd
import pyarrow as pa

from mtportfolio.errors import InputError
from mtportfolio.storage.data import (
    FORMAT,
    BacktestData,
    ComparisonData,
    RunTables,
    Saved,
    Summary,
    SweepData,
)
from mtportfolio.storage.folder import write_csv, write_json
from mtportfolio.storage.migrations import upgraded
from mtportfolio.storage.swap import read_whole
from mtportfolio.util.arrays import transposed
from mtportfolio.util.parallel import run_together
from mtportfolio.util.text import for_spreadsheet

_ROW_GROUP = 4_000_000  # Values

T = TypeVar("T")


def save(saved: Saved, folder: Path) -> None:
    """Write everything but the report and the config. Names never become paths."""
    write_json(saved.summary, folder / "summary.json")
    if isinstance(saved, ComparisonData):
        tables = []
        for number, (market, data) in enumerate(saved.backtests.items(), 1):
            _save_tables(data, folder / "data" / f"market-{number}")
            table = _wealth_table(data)
            if len(saved.backtests) > 1:
                table.insert(table.shape[1], "market", market, allow_duplicates=True)
            tables.append(table)
        write_csv(pd.concat(tables, ignore_index=True), folder / "wealth.csv")
        write_csv(pd.DataFrame(saved.summary["leaderboard"]), folder / "leaderboard.csv")
        return
    data = saved.backtest if isinstance(saved, SweepData) else saved
    _save_tables(data, folder / "data")
    write_csv(_wealth_table(data), folder / "wealth.csv")
    if isinstance(saved, SweepData):
        saved.cells.to_parquet(folder / "data" / "cells.parquet")
        _write_cells(saved.cells, folder / "cells.csv")


def _wealth_table(data: BacktestData) -> pd.DataFrame:
    wealth = data.wealth(data.growth)
    dated = isinstance(wealth.index, pd.DatetimeIndex)
    dates = wealth.index.strftime("%Y-%m-%d") if dated else ["", *map(str, wealth.index[1:])]
    wealth.insert(0, "date", dates, allow_duplicates=True)
    return wealth


def _write_cells(cells: pd.DataFrame, path: Path) -> None:
    from pyarrow import csv

    # There may be millions of cells, so each distinct text is escaped once, and Arrow writes them.
    safe = cells.apply(
        lambda column: (
            column.astype("category").map(for_spreadsheet) if column.dtype.kind == "O" else column
        )
    ).rename(columns=for_spreadsheet)
    csv.write_csv(pa.Table.from_pandas(safe, preserve_index=False), path)


def _save_tables(data: BacktestData, folder: Path) -> None:
    folder.mkdir(parents=True)
    data.context.to_parquet(folder / "context.parquet")
    schemas: dict[tuple[object, ...], pa.Schema] = {}  # A wide table's is slow to make.
    jobs = []
    for number, tables in enumerate(data.run_tables.values(), 1):
        for field in fields(tables):
            if (table := getattr(tables, field.name)) is None:
                continue
            if (key := (field.name, len(table), *table.columns)) not in schemas:
                schemas[key] = pa.Schema.from_pandas(table)
            path = folder / f"{number}-{field.name}.parquet"
            jobs.append(partial(_write_table, table, schemas[key], path))
    run_together("Saving", jobs, 2)


def _write_table(table: pd.DataFrame, schema: pa.Schema, path: Path) -> None:
    """Write a table of floats. Parquet stores columns, so some rows at a time are transposed."""
    from pyarrow import parquet

    ends = pa.Table.from_pandas(table.iloc[:, :0], preserve_index=None)
    values, step = table.to_numpy(), max(_ROW_GROUP // max(table.shape[1], 1), 1)
    with parquet.ParquetWriter(path, schema, use_dictionary=False, write_statistics=False) as file:
        for first in range(0, len(table), step):
            rows = values[first : first + step]
            joined = pa.array(transposed(rows).ravel())
            columns = [joined.slice(at, len(rows)) for at in range(0, len(joined), len(rows))]
            labels = ends.slice(first, step).columns
            file.write_table(pa.Table.from_arrays([*columns, *labels], schema=schema))


def _open(folder: Path, read: Callable[[Path], T]) -> T:
    try:
        return read_whole(folder, lambda: read(folder))
    except (InputError, MemoryError):
        raise
    except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
        raise InputError(
            f"{folder} is not a whole run folder ({type(error).__name__}: {error}). Give a folder "
            "that backtest, compare or sweep wrote."
        ) from None


def load_summary(folder: Path) -> Summary:
    """The summary of a run folder of this or any earlier format."""
    return _open(folder, _load_summary)


def load(folder: Path) -> Saved:
    """Open a backtest, a comparison or a sweep."""
    return _open(folder, _load)


def load_with_extras(folder: Path) -> tuple[Saved, dict[str, bytes]]:
    """A run, and its files that `load` does not read and that `save` could not write again."""
    return _open(folder, lambda folder: (_load(folder), _load_extras(folder)))


def _load_summary(folder: Path) -> Summary:
    summary = json.loads((folder / "summary.json").read_bytes())
    if summary["format"] > FORMAT:
        raise InputError(
            f"{folder} has a {summary['kind']} of format {summary['format']}, and this "
            f"mtportfolio reads up to {FORMAT}. Upgrade mtportfolio."
        )
    return upgraded(summary)


def _load(folder: Path) -> Saved:
    summary, data = _load_summary(folder), folder / "data"
    if summary["kind"] == "experiment":
        raise InputError(f"{folder} is an experiment, and all of it is in its summary.json.")
    if summary["kind"] == "compare":
        backtests = {
            market: _load_backtest(part, data / f"market-{number}")
            for number, (market, part) in enumerate(summary["markets"].items(), 1)
        }
        return ComparisonData(summary, backtests)
    backtest = _load_backtest(summary, data)
    if summary["kind"] == "sweep":
        return SweepData(summary, pd.read_parquet(data / "cells.parquet"), backtest)
    return backtest


def _load_extras(folder: Path) -> dict[str, bytes]:
    paths = (folder / name for name in ("config.toml", "orders.csv"))
    return {path.name: path.read_bytes() for path in paths if path.exists()}


def _load_backtest(summary: Summary, folder: Path) -> BacktestData:
    run_tables = {}
    for number, label in enumerate(summary["strategies"], 1):
        paths = {field: folder / f"{number}-{field.name}.parquet" for field in fields(RunTables)}
        run_tables[label] = RunTables(
            **{
                field.name: pd.read_parquet(path)
                for field, path in paths.items()
                if path.exists() or field.default is not None
            }
        )
    return BacktestData(summary, run_tables, pd.read_parquet(folder / "context.parquet"))
