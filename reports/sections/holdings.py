"""What was held: weights over time by asset, group and slot, at each year's end, and next."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mtportfolio.reports.calendar_series import year_end_holdings
from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Cell, Chart, Column, Row, Table, Text, switch
from mtportfolio.reports.html.cells import figure_cell, sheet_format
from mtportfolio.reports.html.thinning import Floats, means, spaced, stretches, within
from mtportfolio.reports.sections.month_ends import month_ends
from mtportfolio.reports.sections.years import YEAR
from mtportfolio.reports.text.numbers import MISSING, counted, fine_percent, percent
from mtportfolio.reports.text.phrases import has_groups, sentences
from mtportfolio.reports.view import View
from mtportfolio.storage.data import RunTables

# The room on a page
_CELLS = 420_000  # In all the maps of weights
_TASK_VIEWS = 600
_NEXT_ROWS = 3000  # In all the tables of next weights

_MAX_ROWS = 40  # Of a map
_MAX_TASK_ROWS = 20
_LARGEST = 5  # Holdings at a year's end
_NOTHING = 1e-9  # A weight this small is rounding.
_SOME_CASH = 1e-6
_CASH = "(cash)"


class _Weights(NamedTuple):
    """Mean weights, with a row for each stretch of time between two `edges`.

    `sizes` has each column's total without signs, where longs and shorts cancel in the means.
    """

    values: Floats
    names: Sequence[str]
    edges: Any
    sizes: Floats | None = None


def _map(view: View, name: str, title: str, weights: _Weights, noun: str, most: int) -> Chart:
    """A heat map of the largest weights over time."""
    sizes = np.nansum(np.abs(weights.values), axis=0) if weights.sizes is None else weights.sizes
    kept = np.argsort(-sizes.round(9), kind="stable")[:most]
    if noun == "slot":
        kept.sort()
    values = weights.values[:, kept]
    names = [weights.names[column] for column in kept]
    note = ""
    is_held = sizes > _NOTHING
    ever_held = is_held.sum() - (_CASH in weights.names)
    if is_held.sum() > most:
        part = sizes[kept].sum() / sizes.sum()
        note = (
            f"It held {ever_held:,} {noun}s at one time or another. The {most} rows with the most "
            f"weight over the whole run are shown, and had {part:.0%} of it."
        )
    elif len(kept) < len(sizes):
        note = f"The {noun}s that are not shown were never held."
    reach = float(np.nanmax(np.abs(values), initial=_SOME_CASH))
    is_signed = np.nanmin(values, initial=0) < -_SOME_CASH
    if is_signed:
        note = sentences(note, "Longs are blue and shorts orange, and they cancel within a cell.")
    trace = {
        "type": "heatmap",
        "x": weights.edges,
        "z": values.T,
        "ygap": 1,
        "hoverongaps": False,
        "colorscale": style.DIVERGING if is_signed else style.SEQUENTIAL,
        "zmin": -reach if is_signed else 0,
        "zmax": reach,
        "colorbar": style.colorbar("Weight", "~%"),
        "customdata": style.row_names(names, len(values)),
        "hovertemplate": "%{customdata}<br>around %{x}: %{z:.2%}<extra></extra>",
    }
    y = style.names_axis(names, autorange="reversed")
    spec = style.figure([trace], view.time_axis(), y, height=max(170, 60 + 15 * len(kept)))
    return Chart(name, title, spec, note)


def _tasks_shown(view: View) -> list[str]:
    tasks = list(view.summary["tasks"])
    room = _TASK_VIEWS * view.share / max(1, len(view.learners))
    return [tasks[place] for place in spaced(len(tasks), within(room, 10, _TASK_VIEWS))]


def _columns(view: View) -> int:
    """How many stretches of time the page has room for."""
    tasks = view.summary["tasks"]
    own_rows = min(len(view.summary["assets"]), _MAX_ROWS) + min(len(tasks), _MAX_ROWS)
    rows = len(view.entries) * own_rows
    for task in _tasks_shown(view):
        rows += len(view.learners) * (_MAX_TASK_ROWS + min(len(tasks[task]), _MAX_TASK_ROWS))
    return within(_CELLS * view.share / rows, least=12, most=120)


def _by_group(view: View, held: _Weights) -> dict[str, _Weights]:
    """The weights of each task's assets."""
    place = {asset: column for column, asset in enumerate(held.names)}
    return {
        task: _Weights(held.values[:, [place[asset] for asset in own]], own, held.edges)
        for task, own in view.summary["tasks"].items()
    }


def _by_task(view: View, tables: RunTables, held: _Weights) -> list[Block]:
    """A multitask strategy's weights within each task, by slot and by asset."""
    slots = tables.slot_weights
    if slots is None:
        return []
    cuts = stretches(len(slots), len(held.values))
    starts = tables.weights.index.get_indexer(slots.index[cuts[:-1]])
    edges = view.times[[*starts, -1]]
    owners = slots.columns.get_level_values(0).to_numpy()
    names = slots.columns.get_level_values(1).to_numpy()
    slot_weights = means(slots, cuts)
    groups = _by_group(view, held)
    options: dict[str, list[Block]] = {}
    for task in _tasks_shown(view):
        charts = []
        is_own = owners == task
        if is_own.any():
            own = _Weights(slot_weights[:, is_own], list(names[is_own]), edges)
            charts.append(
                _map(view, "slot_weights", f"{task}, by slot", own, "slot", _MAX_TASK_ROWS)
            )
        if has_groups(view.summary):
            values = groups[task].values
            with np.errstate(invalid="ignore"):
                own = groups[task]._replace(values=values / values.sum(axis=1, keepdims=True))
            title = f"{task}, by asset, within the task"
            charts.append(_map(view, "task_weights", title, own, "asset", _MAX_TASK_ROWS))
        options[task] = [Row(charts)]
    blocks = switch("Task", options)
    if len(options) < len(groups):
        some = f"The page has room for {len(options)} of the {len(groups):,} tasks."
        blocks.append(Text(some, "note"))
    return blocks


def _weight_rows(held: list[tuple[str, float]], cash: float, most: int) -> list[list[Cell]]:
    longs = [weight for _, weight in held[most:] if weight > 0]
    shorts = [weight for _, weight in held[most:] if weight < 0]
    shown = [
        *((Cell(str(name)), weight) for name, weight in held[:most]),
        (Cell(f"({counted(len(longs), 'other')})", is_rest=True), sum(longs)),
        (Cell(f"({counted(len(shorts), 'other short')})", is_rest=True), sum(shorts)),
        (Cell(_CASH), cash),
    ]
    return [
        [name, figure_cell(weight, fine_percent)]
        for name, weight in shown
        if abs(weight) > _NOTHING
    ]


def _next(view: View, label: str) -> list[Block]:
    entry = view.entries[label]
    is_empty = entry.get("final_balance") == 0 or entry.get("ruined") is not None
    if view.is_hindsight(label) or is_empty:
        return []
    row = view.data.run_tables[label].next_weights.iloc[0]
    weights = zip(row.index.tolist(), row.tolist(), strict=True)
    held = sorted((one for one in weights if abs(one[1]) > _NOTHING), key=lambda one: -abs(one[1]))
    rows = partial(_weight_rows, held, 1 - row.sum())
    most = within(_NEXT_ROWS * view.share / len(view.entries), least=10, most=100)
    columns = [Column("Asset", numeric=False), Column("Weight")]
    note = f"To hold during {view.when(row.name)}. The orders command turns them into trades."
    all_rows = partial(rows, len(held))
    return [Table("next_weights", "Next weights", columns, rows(most), note, all_rows)]


def _holding_cell(asset: str, weight: float) -> Cell:
    text = f"{asset} {percent(weight)}"
    return Cell(text, order=weight, parts=(asset, weight), sheet_format=sheet_format(percent))


def _year_ends(view: View, label: str) -> Table:
    weights = view.data.run_tables[label].weights
    by_year = year_end_holdings(weights, view.summary["periods_per_year"], _LARGEST)
    count = max(1, *map(len, by_year.values()))
    rows = []
    for year, held in by_year.items():
        cells = [_holding_cell(asset, weight) for asset, weight in held.items()]
        rows.append([Cell(str(year), year), *cells, *[Cell(MISSING)] * (count - len(cells))])
    columns = [
        Column(f"No. {rank}", wraps=True, parts=(f"Asset {rank}", f"Weight {rank}"))
        for rank in range(1, count + 1)
    ]
    title = f"The largest holdings of {view.name(label)} at each year's end"
    note = (
        "Weights are those held during the year's last period, or the run's. Equal ones are in the "
        "data's order. The workbook's sheet Weights has every asset."
    )
    return Table("largest_holdings", title, [YEAR, *columns], rows, note)


def _strategy(view: View, label: str, columns: int) -> list[Block]:
    tables = view.data.run_tables[label]
    cuts = stretches(len(tables.weights), columns)
    held = _Weights(means(tables.weights, cuts), tables.weights.columns.tolist(), view.times[cuts])
    cash = 1 - held.values.sum(axis=1)
    whole = held
    # The cash of a signed book would drown its positions. The charts of exposure show it.
    if view.entries[label].get("signed"):
        whole = held._replace(sizes=tables.weights.abs().sum().to_numpy())
    elif cash.max() > _SOME_CASH:
        whole = _Weights(np.column_stack([held.values, cash]), [*held.names, _CASH], held.edges)
    assets = _map(view, "weights", f"{view.name(label)}, by asset", whole, "asset", _MAX_ROWS)
    blocks: list[Block] = [Row([assets, *_next(view, label)], lopsided=True)]
    blocks += [_year_ends(view, label), *month_ends(view, label)]
    if has_groups(view.summary):
        sums = [group.values.sum(axis=1) for group in _by_group(view, held).values()]
        groups = _Weights(np.column_stack(sums), list(view.summary["tasks"]), held.edges)
        title = f"{view.name(label)}, by group"
        blocks.append(_map(view, "group_weights", title, groups, "group", _MAX_ROWS))
    return blocks + _by_task(view, tables, held)


def holdings(view: View) -> list[Block]:
    """The section on weights."""
    columns = _columns(view)
    blocks = view.by_strategy(partial(_strategy, columns=columns), view.portfolios)
    periods_each = view.summary["periods"] / columns
    if blocks and periods_each > 1.5:
        note = (
            f"Each column of a map is the mean over about {periods_each:,.0f} periods, so quick "
            "trading looks smoother than it was. The run folder has every period's weights."
        )
        blocks.insert(0, Text(note, "note"))
    return blocks
