"""What was held: weights over time by asset, group and slot, and the next period's."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Cell, Chart, Column, Row, Table, Text, switch
from mtportfolio.reports.html.thinning import Floats, means, spaced, stretches
from mtportfolio.reports.text.numbers import counted
from mtportfolio.reports.view import View
from mtportfolio.storage.data import RunTables

_CELLS = 420_000  # In all the maps of weights on a page
_TASK_VIEWS = 600  # On a page
_MAX_COLUMNS, _MIN_COLUMNS = 120, 12
_MAX_ROWS, _MAX_TASK_ROWS = 40, 20
_NOTHING = 1e-9


class _Weights(NamedTuple):
    """Mean weights, with a row for each stretch of time between two `edges`."""

    values: Floats
    names: Sequence[str]
    edges: Any


def _largest(values: Floats, most: int) -> np.ndarray[Any, Any]:
    """The columns with the highest means, highest first."""
    return np.argsort(-np.nan_to_num(values).sum(axis=0).round(9), kind="stable")[:most]


def _map(view: View, name: str, title: str, table: _Weights, noun: str, most: int) -> Chart:
    """A heat map of the largest weights over time."""
    (values, names, edges), notes = table, []
    kept = _largest(values, most)
    if noun == "slot":
        kept.sort()
    shown = [names[column] for column in kept]
    if len(kept) < len(names):
        part = np.nansum(values[:, kept]) / max(np.nansum(values), _NOTHING)
        notes.append(f"The {most} largest of {len(names):,} {noun}s: {part:.0%} of the weight.")
    trace = {
        **{"type": "heatmap", "x": edges, "z": values[:, kept].T, "ygap": 1, "hoverongaps": False},
        **{"colorscale": style.SEQUENTIAL, "zmin": 0},
        "zmax": max(float(np.nan_to_num(values[:, kept]).max()), 1e-6),
        "colorbar": style.colorbar("Weight", "~%"),
        "customdata": style.row_names(shown, len(values)),
        "hovertemplate": "%{customdata}<br>around %{x}: %{z:.2%}<extra></extra>",
    }
    y = style.names_axis(shown, autorange="reversed")
    spec = style.figure([trace], view.time_axis(), y, height=max(170, 60 + 15 * len(kept)))
    return Chart(name, title, spec, " ".join(notes))


def _tasks_shown(view: View) -> list[str]:
    tasks = list(view.summary["tasks"])
    most = max(10, int(_TASK_VIEWS * view.share / max(1, len(view.learners))))
    return [tasks[place] for place in spaced(len(tasks), most)]


def _columns(view: View) -> int:
    """How many stretches of time the page has room for."""
    tasks, assets = view.summary["tasks"], view.summary["assets"]
    rows = len(view.labels) * (min(len(assets), _MAX_ROWS) + min(len(tasks), _MAX_ROWS))
    for task in _tasks_shown(view):
        rows += len(view.learners) * (_MAX_TASK_ROWS + min(len(tasks[task]), _MAX_TASK_ROWS))
    return max(_MIN_COLUMNS, min(_MAX_COLUMNS, int(_CELLS * view.share / rows)))


def _parts(view: View, held: _Weights) -> dict[str, _Weights]:
    """The weights of each task's assets."""
    place = {asset: column for column, asset in enumerate(held.names)}
    return {
        task: _Weights(held.values[:, [place[asset] for asset in own]], own, held.edges)
        for task, own in view.summary["tasks"].items()
    }


def _by_task(view: View, tables: RunTables, held: _Weights) -> list[Block]:
    if (slots := tables.slot_weights) is None:
        return []
    cuts = stretches(len(slots), len(held.values))
    starts = tables.weights.index.get_indexer(slots.index[cuts[:-1]])
    slot_edges = view.times[[*starts, -1]]
    names = slots.columns.get_level_values(1).to_numpy()
    owners, weights = slots.columns.get_level_values(0).to_numpy(), means(slots, cuts)
    options: dict[str, Sequence[Block]] = {}
    tasks = _parts(view, held)
    for task in _tasks_shown(view):
        charts = []
        if (own := owners == task).any():
            table = _Weights(weights[:, own], list(names[own]), slot_edges)
            title = f"{task}, by slot"
            charts.append(_map(view, "slot_weights", title, table, "slot", _MAX_TASK_ROWS))
        if len(tasks) > 1 and not view.summary["turns"]:
            values = tasks[task].values
            with np.errstate(invalid="ignore"):
                part = tasks[task]._replace(values=values / values.sum(axis=1, keepdims=True))
            title = f"{task}, by asset, within the task"
            charts.append(_map(view, "task_weights", title, part, "asset", _MAX_TASK_ROWS))
        options[task] = [Row(charts)]
    some = f"The page has room for {len(options)} of the {len(tasks):,} tasks."
    return switch("Task", options) + ([Text(some, "note")] if len(options) < len(tasks) else [])


def _next(view: View, label: str) -> list[Block]:
    if view.is_hindsight(label):
        return []
    row = view.data.run_tables[label].next_weights.iloc[0]
    held = row[row > _NOTHING].sort_values(ascending=False, kind="stable")
    most = max(10, min(100, int(3000 * view.share / len(view.labels))))
    rows = [[Cell(str(name)), Cell(f"{share:.2%}", share)] for name, share in held[:most].items()]
    rest = {f"({counted(len(held) - most, 'other')})": held[most:].sum(), "(cash)": 1 - row.sum()}
    rows += [[Cell(name), Cell(f"{share:.2%}")] for name, share in rest.items() if share > _NOTHING]
    columns = [Column("Asset", numeric=False), Column("Weight")]
    note = f"To hold during {view.when(row.name)}. The orders command turns them into trades."
    return [Table("next_weights", "Next weights", columns, rows, note)]


def _strategy(view: View, label: str, columns: int) -> list[Block]:
    tables, tasks = view.data.run_tables[label], view.summary["tasks"]
    cuts = stretches(len(tables.weights), columns)
    values, edges = means(tables.weights, cuts), view.times[cuts]
    held = whole = _Weights(values, tables.weights.columns.tolist(), edges)
    if (cash := 1 - values.sum(axis=1)).max() > 1e-6:
        whole = _Weights(np.column_stack([values, cash]), [*held.names, "(cash)"], edges)
    title = f"{view.name(label)}, by asset"
    assets = _map(view, "weights", title, whole, "asset", _MAX_ROWS)
    blocks: list[Block] = [Row([assets, *_next(view, label)], lopsided=True)]
    if len(tasks) > 1 and not view.summary["turns"]:
        sums = [part.values.sum(axis=1) for part in _parts(view, held).values()]
        groups = _Weights(np.column_stack(sums), list(tasks), edges)
        title = f"{view.name(label)}, by group"
        blocks.append(_map(view, "group_weights", title, groups, "group", _MAX_ROWS))
    return blocks + _by_task(view, tables, held)


def holdings(view: View) -> list[Block]:
    """The section on weights."""
    columns, periods = _columns(view), view.summary["periods"]
    each: dict[str, Sequence[Block]] = {
        view.name(label): _strategy(view, label, columns) for label in view.portfolios
    }
    note = (
        f"Each column of a map is the mean over about {periods / columns:,.0f} periods, so quick "
        "trading looks smoother than it was. The run folder has every period's weights by asset."
    )
    notes: list[Block] = [Text(note, "note")] if each and periods > 1.5 * columns else []
    return notes + switch("Strategy", each)
