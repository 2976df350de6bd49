"""What learning and sharing did for the multitask strategies."""

from collections.abc import Sequence

import numpy as np

from mtportfolio.reports import risk_series
from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import (
    Block,
    Cell,
    Chart,
    Column,
    Row,
    Table,
    Text,
    switch,
)
from mtportfolio.reports.html.style import Look
from mtportfolio.reports.html.tables import interval_cell, strategy_table
from mtportfolio.reports.html.thinning import outline, spaced
from mtportfolio.reports.text import answers
from mtportfolio.reports.text.fields import FINAL, Field, Interval
from mtportfolio.reports.text.numbers import fixed, points, wealth
from mtportfolio.reports.view import View, wealth_scale
from mtportfolio.storage.data import Summary, outcome

_ABOUT = (
    "A task is a group of assets, or a turn of the calendar. Each task learns weights over the "
    "same slots, which are simple ways to hold its assets. σ = 1/√(1+b) says how much tasks keep "
    "to themselves: at σ = 1 (b = 0) each learns alone, and at σ = 0 (b = ∞) all learn as one."
)
_SIGMAS = (0, 0.25, 0.5, 0.75, 1)
_B_AT = ("∞", "15", "3", "0.78", "0")
_MAX_TASKS = 100


class _LastB(Field):
    """A summary has null for an infinite b."""

    def text(self, summary: Summary, label: str) -> str:
        b = summary["strategies"][label]["b"]
        return "∞" if b is None else fixed(b)


_FIELDS = (
    FINAL,
    Field(
        "Without learning",
        "equal_slots_wealth",
        wealth,
        "Without learning is the final wealth if the slots keep their first weights (eta=0). Those "
        "are equal, unless hold_prior favours hold.",
    ),
    Field("Last σ", "sigma"),
    _LastB("Last b", "b"),
    Field(
        "Regret",
        "regret.total",
        fixed,
        "Regret is the log growth given up to each task's best constant mix of slots in hindsight, "
        "summed over tasks, before the account's own fees.",
    ),
    Field(
        "Regret bound",
        "regret.bound",
        fixed,
        "A bound is shown only where its conditions hold: fixed η and b, no lag, and best mixes "
        "within the learner's range.",
    ),
)


def gaps_table(view: View, title: str = "") -> list[Block]:
    """Each shared learner's gap to the same learner alone, and pooled."""
    gaps, ends = view.summary.get("sharing") or [], Interval("", "gap_low").ends
    rows = [
        [
            view.cell(gap["strategy"]),
            Cell(answers.end_of(gap), tag="" if gap["like_for_like"] else "differs in more than b"),
            Cell(points(gap["gap"]), gap["gap"], sign=answers.clear_sign(gap, "gap")),
            interval_cell(ends(gap), list(map(ends, gaps))),
        ]
        for gap in gaps
    ]
    columns = [Column("Strategy", numeric=False), Column("Against", numeric=False)]
    columns += [Column("Gap", "gap"), Column("95% interval", "gap_low")]
    note = "The gap is in points of growth a year. It is bold where its interval leaves out zero."
    return [Table("sharing", title, columns, rows, note)] if rows else []


def _learnt(view: View, label: str) -> list[Block]:
    """The learner against the same slots at their first weights."""
    entry = view.entries[label]
    if not (equal := entry.get("equal_slots_wealth")):
        return []
    years, log = view.summary["years"], np.log(equal)
    effect = ("made no difference to", "helped", "hurt")[
        outcome((entry["log_wealth"] - log) / years)
    ]
    weak = outcome((log - view.logs[view.benchmark][-1]) / years) < 0
    below = f", which is itself below the benchmark's {view.ended(view.benchmark)}" if weak else ""
    said = (
        f"Learning {effect} {label} here: it ended at {view.ended(label)}, against {wealth(equal)} "
        f"with the same slots and no learning{below}. This gap is not tested for luck."
    )
    return [Text(said)]


def _sigma_ticks(between: str) -> style.Spec:
    texts = [f"σ {sigma:g}{between}b {b}" for sigma, b in zip(_SIGMAS, _B_AT, strict=True)]
    return {"tickvals": _SIGMAS, "ticktext": texts, "zeroline": False}


def _sigma(view: View) -> Chart:
    curves = []
    for label in view.learners:
        curve = view.curve(label, view.data.run_tables[label].periods["sigma"].to_numpy(), ".3f")
        with np.errstate(divide="ignore", over="ignore"):
            curve["customdata"] = 1 / curve["y"] ** 2 - 1
        b = "b %{customdata:,.3~g}" if curve["y"].any() else "b ∞"
        curve["hovertemplate"] = f"%{{x}}: σ %{{y:.3f}}, {b}<extra>%{{fullData.name}}</extra>"
        curves.append(curve | {"visible": True})
    axis = style.axis("← shared · alone →", range=[-0.04, 1.04], **_sigma_ticks(", "))
    note = "A calibrated σ is estimated in each period, from the past alone."
    if any(view.entries[label]["parameters"].get("b") == "mixture" for label in view.learners):
        note += " A mixture's is the mean over its accounts, weighted by their wealth."
    return Chart("sigma", "σ and b over time", view.over_time(curves, axis), note)


def _likeness(view: View) -> Chart:
    curves = []
    for label in view.learners:
        if (slots := view.data.run_tables[label].slot_weights) is not None:
            values = risk_series.likeness(slots)
            kept = outline(values.to_numpy(), view.points)
            x, y = values.index.to_numpy()[kept], values.to_numpy()[kept]
            curves.append(view.line(label, x, y, ".0%", visible=True))
    axis = style.axis("Slot weight in common", tickformat=".0%", range=[0, 1.04])
    note = "The mean over pairs of tasks. All are alike until they start to learn."
    return Chart("likeness", "How alike the tasks' weights are", view.over_time(curves, axis), note)


def _along_b(view: View, label: str) -> list[Block]:
    entry = view.entries[label]
    if not entry.get("by_sigma") or not view.shares:
        return []
    x, y = ([point[key] for point in entry["by_sigma"]] for key in ("sigma", "final_wealth"))
    hover = "%{y:,.4~g}<extra>%{fullData.name}</extra>"
    path = style.line("b held fixed", x, y, Look(style.MUTED), mode="lines+markers")
    b = entry["parameters"].get("b")
    own = {
        **{"type": "scatter", "mode": "markers", "hovertemplate": hover},
        "name": style.text(label + (", calibrated" if b == "calibrated" else "")),
        "x": [view.data.run_tables[label].periods["sigma"].mean()],
        "y": [entry["final_wealth"]],
        "marker": {"color": view.looks[label].color, "size": 12},
    }
    axis = style.axis("← each task alone · all as one →", range=[1.06, -0.06], showgrid=False)
    # The axis spans a tenth at least, so that noise looks flat.
    room = [share * (entry["final_wealth"] or 0) for share in (0.95, 1.05)]
    spec = style.figure(
        [path | {"hovertemplate": "σ %{x:.2f}: " + hover}, own],
        axis | _sigma_ticks("<br>"),
        style.axis("Final wealth per unit staked", autorangeoptions={"include": room}),
    )
    note = "The dot is this run, at its mean σ. The best fixed b is known only with hindsight."
    return [Chart("by_sigma", f"Final wealth of {label} along b", spec, note)]


def _task_wealth(view: View, label: str) -> list[Block]:
    growth = view.data.run_tables[label].task_growth
    if growth is None or growth.shape[1] < 2:
        return []
    logs = np.vstack([np.zeros(growth.shape[1]), np.log(growth.to_numpy()).cumsum(axis=0)]).T
    order = np.argsort(-logs[:, -1])[spaced(len(logs), _MAX_TASKS)]
    many = len(order) > len(style.GROUPS)
    coloured = [*order[:3], *order[-3:]] if many else range(len(order))
    colours = dict(zip(coloured, style.GROUPS, strict=False))
    drawn, axis = wealth_scale(logs, "Wealth per unit of the task's stake")
    most = max(24, min(600, int(24_000 * view.share / len(view.learners) / len(order))))
    curves = []
    for task in sorted(order, key=lambda task: task in colours):
        kept, colour = outline(logs[task], most), colours.get(task, "#d3d8df")
        x, y = view.times[kept], drawn(logs[task][kept])
        name = growth.columns[task]
        curves.append(style.line(name, x, y, Look(colour), showlegend=task in colours))
    note = f"Of {len(logs):,} tasks, the three highest and lowest are coloured." if many else ""
    note += f" {len(order)} are drawn, evenly spaced by rank." if len(order) < len(logs) else ""
    spec = style.figure(curves, view.time_axis(), axis)
    return [Chart("task_wealth", f"Wealth of {label} by task", spec, note)]


def _task_table(view: View) -> list[Block]:
    columns = {}
    for label in view.learners:
        entry = view.entries[label]
        columns[f"Wealth, {label}"] = entry["task_wealth"], wealth
    for label in view.learners:
        columns[f"Regret, {label}"] = (
            (view.entries[label].get("regret") or {}).get("by_task"),
            fixed,
        )
    filled = {title: column for title, column in columns.items() if column[0]}
    if not filled or len(view.summary["tasks"]) < 2:
        return []
    rows = [
        [Cell(task), Cell(f"{len(assets):,}", len(assets))]
        + [Cell(write(values.get(task)), values.get(task)) for values, write in filled.values()]
        for task, assets in view.summary["tasks"].items()
    ]
    heads = [Column("Task", numeric=False), Column("Assets"), *map(Column, filled)]
    return [Table("tasks", "Each task", heads, rows)]


def learning(view: View) -> list[Block]:
    """The section on the multitask strategies, if there are any."""
    if not view.learners:
        return []
    if not view.shares and "equal_slots_wealth" not in view.entries[view.learners[0]]:
        return _task_table(view)
    fields = [one for one in _FIELDS if view.shares or one.key not in ("sigma", "b")]
    blocks: list[Block] = [
        Text(_ABOUT if view.shares else "Only one task learns, so nothing is shared.", "note"),
        *gaps_table(view, "Sharing against none, and against full sharing"),
        Text("The learners", "heading"),
        *_learnt(view, view.learners[0]),
        *strategy_table(view, "learning", "", fields, view.learners),
    ]
    if view.shares:
        blocks.append(Row([_sigma(view), _likeness(view)]))
    each: dict[str, Sequence[Block]] = {
        label: [Row(charts)]
        for label in view.learners
        if (charts := _along_b(view, label) + _task_wealth(view, label))
    }
    return blocks + switch("Strategy", each) + _task_table(view)
