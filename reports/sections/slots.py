"""Which slots paid: each one's weight and its growth over hold, by task."""

from collections.abc import Sequence

import pandas as pd

from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Cell, Chart, Column, Row, Table, Text, switch
from mtportfolio.reports.html.thinning import spaced
from mtportfolio.reports.text import fields
from mtportfolio.reports.text.numbers import counted, percent, points
from mtportfolio.reports.view import View
from mtportfolio.storage.data import Summary, outcome, slot_means

_ROWS = 2_400  # In all the tables of slots on a page
_MAX_SLOTS, _MAX_TASKS = 40, 40  # In one table or map
_ABOUT = (
    "A slot is a simple way to hold a task's assets, and the learner divides each task's money "
    "among its slots. Hold means buying the task's assets and keeping them."
)
_KINDS = {
    "styles": "Losers and winners are the lowest and highest third of a task by return over that "
    "many days, and calmest and wildest by volatility. A slow slot moves only part of the way in "
    "each period.",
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


def _about(summary: Summary) -> Text:
    kind = summary["options"]["slots"].partition(":")[0]
    coarse = kind == "styles" and summary["periods_per_year"] < 100
    parts = [_ABOUT, _SIGNALS * bool(summary["options"]["signals"]), _KINDS.get(kind)]
    return Text(" ".join(filter(None, [*parts, _COARSE * coarse])), "note")


def _heaviest(slots: dict[str, Summary]) -> list[str]:
    return sorted(slots, key=lambda slot: -slots[slot]["mean_weight"])[:_MAX_SLOTS]


def _table(title: str, slots: dict[str, Summary]) -> Table:
    names = _heaviest(slots)
    columns = [one for one in fields.SLOT_FIGURES if one.key in slots[names[0]]]
    rows = [
        [
            Cell(name),
            *(Cell(one.write(slots[name][one.key]), slots[name][one.key]) for one in columns),
        ]
        for name in names
    ]
    heads = [Column("Slot", numeric=False), *(Column(one.title, one.key) for one in columns)]
    some = f" These are the {len(names)} heaviest of {len(slots):,}." * (len(names) < len(slots))
    return Table("slots", title, heads, rows, fields.meanings(columns) + some)


def _map(table: pd.DataFrame, slots: Sequence[str], tasks: Sequence[str]) -> Chart:
    values = 100 * table["growth_over_hold"].unstack("task").loc[slots, tasks].to_numpy()
    trace = style.signed_map(values, slots, "Points a year", "+~g", 0.1)
    trace |= {
        "texttemplate": "%{z:+.1f}",
        "textfont": {"size": 11},
        "meta": {"cell_width": 44, "margin": 150},
    }
    trace["hovertemplate"] = "%{customdata}<br>%{x}: %{z:+.1f}<extra></extra>"
    x, y = (
        style.names_axis(tasks, ticklabeloverflow="allow"),
        style.names_axis(slots, autorange="reversed"),
    )
    spec = style.figure([trace], x, y, height=max(170, 60 + 28 * len(slots)))
    note = "Blue is ahead of hold. Sharing can help where a row has one colour throughout."
    return Chart("slot_growth", "Growth over hold by task, points a year", spec, note)


def _sentence(label: str, slots: dict[str, Summary]) -> Text:
    heaviest = _heaviest(slots)[0]
    growth = pd.Series({slot: one["growth_over_hold"] for slot, one in slots.items()}).dropna()
    weight = percent(slots[heaviest]["mean_weight"])
    said = f"{label} gave the most weight to “{heaviest}”, {weight} on average."
    if growth.empty or outcome(growth.max()) <= 0:
        return Text(f"{said} No slot did better than holding.")
    best = slots[growth.idxmax()]
    ahead = ""
    if "tasks" in best:
        ahead = f", and ahead in {best['tasks_ahead']:.0f} of {counted(int(best['tasks']), 'task')}"
    return Text(
        f"{said} With hindsight the best slot was “{growth.idxmax()}”: {points(growth.max())} "
        f"points a year over hold{ahead}."
    )


def _learner(view: View, label: str, table: pd.DataFrame) -> list[Block]:
    tasks = list(table.index.unique("task"))
    size = min(len(table) // len(tasks), _MAX_SLOTS)
    most = max(3, min(_MAX_TASKS, int(_ROWS * view.share / len(view.learners) / size)))
    shown = [tasks[place] for place in spaced(len(tasks), most)]
    own = {task: table.loc[task].to_dict("index") for task in shown}
    each: dict[str, list[Block]] = {k: [_table(f"{label} in {k}", own[k])] for k in shown}
    some = f"The page has room for {len(shown)} of the {len(tasks):,} tasks. slot_table() has all."
    notes: list[Block] = [Text(some, "note")] if len(shown) < len(tasks) else []
    if len(tasks) == 1:
        return [_sentence(label, own[tasks[0]]), *each[tasks[0]]]
    means = slot_means(table)
    if any(one["tasks"] < len(tasks) for one in means.values()):  # Each task has its own assets.
        return [*switch("Task", each), *notes]
    overall = {f"Mean of {len(tasks):,}": [_table(f"{label}, mean over tasks", means)]}
    both = [*switch("Task", overall | each), _map(table, _heaviest(means), shown)]
    return [_sentence(label, means), Row(both), *notes]


def signals_table(view: View) -> list[Block]:
    """The first learner's slots for the user's signals."""
    found = [(label, view.entries[label].get("signal_slots")) for label in view.learners[:1]]
    return [_table(f"Signals in {k}, mean over tasks", slots) for k, slots in found if slots]


def slots(view: View) -> list[Block]:
    """The section on slots. A run of release 0.1 has no table of them."""
    tables = {label: view.data.run_tables[label].slot_table for label in view.learners}
    each = {k: _learner(view, k, table) for k, table in tables.items() if table is not None}
    return [_about(view.summary), *switch("Strategy", each)] if each else []
