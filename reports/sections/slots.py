"""Which slots paid: each one's weight and its growth over hold, by task."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mtportfolio.options.slots import slot_family
from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Cell, Chart, Column, Row, Table, Text, switch
from mtportfolio.reports.html.cells import figure_cell
from mtportfolio.reports.html.thinning import spaced, within
from mtportfolio.reports.text import fields
from mtportfolio.reports.text.numbers import counted, percent, points
from mtportfolio.reports.text.phrases import sentences
from mtportfolio.reports.view import View
from mtportfolio.storage.data import slot_means
from mtportfolio.storage.summaries import MarketSummary, SlotFigures
from mtportfolio.storage.verdict import outcome

_Slots = dict[str, SlotFigures]

_ROWS = 2_400  # In all the tables of slots on a page
_MAX_SLOTS = 40  # In one table or map
_MAX_TASKS = 40
_DAILY = 100  # Data with fewer periods a year is not daily.
_ABOUT = (
    "A slot is a simple way to hold a task's assets, and the learner divides each task's money "
    "among its slots. Hold means buying the task's assets and keeping them."
)
_MARKET_WIDE = (
    "Here the slots cover the whole market, and each task weights its own part of them. Losers and "
    "winners are the lowest and highest third by return, where the year leaves out its last month, "
    "and calmest and wildest by volatility. Growth over hold is the whole slot's."
)
_KINDS = {
    "styles": "Losers and winners are the lowest and highest third of a task by return over that "
    "many days, and calmest and wildest by volatility. A slow slot moves only part of the way in "
    "each period.",
    "market": _MARKET_WIDE,
    "auto": f"{_MARKET_WIDE} A fast slot trades all the way in each period, and borrows nothing.",
    "position": "Here a slot is one asset. The assets at the same place in each group share what "
    "is learnt.",
    "rank": "Bucket 1 holds the assets with the lowest past return. Buckets are measured before "
    "costs, which flatters them.",
}
_SIGNALS = (
    "A signal's high slot holds the third of a task that it scores highest, and low the lowest."
)
_COARSE = (
    "This data is not daily, so the days are rounded to whole periods, at least one. A 1-day slot "
    "looks back a whole period, and several slots may be the same."
)


def _about(summary: MarketSummary) -> Text:
    kind = slot_family(summary["options"]["slots"]).name
    parts = [_ABOUT]
    if summary["options"]["signals"]:
        parts.append(_SIGNALS)
    parts.append(_KINDS.get(kind, ""))
    if kind == "styles" and summary["periods_per_year"] < _DAILY:
        parts.append(_COARSE)
    return Text(sentences(*parts), "note")


def _heaviest(slots: _Slots, most: int = _MAX_SLOTS) -> list[str]:
    return sorted(slots, key=lambda name: -(slots[name]["mean_weight"] or 0))[:most]


def _table(title: str, slots: _Slots) -> Table:
    names = _heaviest(slots)
    measures = list(fields.SLOT_FIGURES)
    if "tasks_ahead" in slots[names[0]]:
        measures.append(fields.TASKS_AHEAD)

    def rows(most: int) -> list[list[Cell]]:
        return [
            [Cell(name), *(figure_cell(one.read(slots[name]), one.write) for one in measures)]
            for name in _heaviest(slots, most)
        ]

    columns = [Column("Slot", numeric=False), *(Column(measure.title) for measure in measures)]
    note = fields.meanings(measures)
    if len(names) == len(slots):
        return Table("slots", title, columns, rows(len(names)), note)
    note += f" These are the {len(names)} heaviest of {len(slots):,}. The CSV has all."
    return Table("slots", title, columns, rows(len(names)), note, lambda: rows(len(slots)))


def _map(by_task: dict[str, _Slots], names: Sequence[str]) -> Chart:
    growth = [[slots[name]["growth_over_hold"] for slots in by_task.values()] for name in names]
    trace = style.signed_map(
        100 * np.array(growth, float), names, "Points a year", "+~g", least=0.1
    )
    trace["texttemplate"] = "%{z:.1f}"
    trace["textfont"] = {"size": 11}
    trace["meta"] = {"cell_width": 44, "margin": 150}
    trace["hovertemplate"] = "%{customdata}<br>%{x}: %{z:.1f}<extra></extra>"
    x = style.names_axis(by_task, ticklabeloverflow="allow")
    y = style.names_axis(names, autorange="reversed")
    spec = style.figure([trace], x, y, height=max(170, 60 + 28 * len(names)))
    note = "Blue is ahead of hold."
    if len(by_task) > 1:
        note += " Sharing can help where a row has one colour throughout."
    return Chart("slot_growth", "Growth over hold, points a year", spec, note)


def _sentence(label: str, slots: _Slots) -> Text:
    heaviest = _heaviest(slots)[0]
    weight = percent(slots[heaviest]["mean_weight"])
    said = f"{label} gave the most weight to “{heaviest}”, {weight} on average."
    growth = pd.Series({name: slot["growth_over_hold"] for name, slot in slots.items()}).dropna()
    if growth.empty or outcome(growth.max()) <= 0:
        return Text(f"{said} No slot did better than holding.")
    name = growth.idxmax()
    lead = points(growth.max())
    said += f" With hindsight the best slot was “{name}”: {lead} points a year over hold"
    if "tasks_ahead" in slots[name]:
        tasks = counted(slots[name]["tasks"], "task")
        said += f", and ahead in {slots[name]['tasks_ahead']} of {tasks}"
    return Text(f"{said}.")


def _by_task(table: pd.DataFrame) -> dict[str, _Slots]:
    found: dict[str, _Slots] = {}
    for (task, slot), figures in table.to_dict("index").items():
        found.setdefault(task, {})[slot] = figures
    return found


def _learner(view: View, label: str) -> list[Block]:
    table = view.data.run_tables[label].slot_table
    if table is None:
        return []
    every = _by_task(table)
    tasks = list(every)
    rows_each = min(len(table) // len(tasks), _MAX_SLOTS)
    most = within(_ROWS * view.share / len(view.learners) / rows_each, least=3, most=_MAX_TASKS)
    shown = {tasks[place]: every[tasks[place]] for place in spaced(len(tasks), most)}
    options = {task: [_table(f"{label} in {task}", own)] for task, own in shown.items()}
    if len(tasks) == 1:
        return [_sentence(label, every[tasks[0]]), *options[tasks[0]]]
    notes = []
    if len(shown) < len(tasks):
        some = f"The page has room for {len(shown)} of the {len(tasks):,} tasks."
        notes.append(Text(f"{some} slot_table() has all.", "note"))
    means = slot_means(table, view.summary["options"]["slots"])
    if any(slot["tasks"] < len(tasks) for slot in means.values()):  # Each task has its own assets.
        return [*switch("Task", options), *notes]
    overall = {f"Mean of {len(tasks):,}": [_table(f"{label}, mean over tasks", means)]}
    if slot_family(view.summary["options"]["slots"]).market_wide:  # Each grows alike in all tasks.
        shown = {"whole market": means}
    both = Row([*switch("Task", overall | options), _map(shown, _heaviest(means))])
    return [_sentence(label, means), both, *notes]


def signals_table(view: View) -> list[Block]:
    """The first learner's slots for the user's signals."""
    if not view.learners or not view.entries[view.learners[0]].get("signal_slots"):
        return []
    label = view.learners[0]
    return [_table(f"Signals in {label}, mean over tasks", view.entries[label]["signal_slots"])]


def slots(view: View) -> list[Block]:
    """The section on slots, for a run that has their tables."""
    each = switch("Strategy", {label: _learner(view, label) for label in view.learners})
    return [_about(view.summary), *each] if each else []
