"""What learning and sharing did for the multitask strategies."""

import math

import numpy as np

from mtportfolio.reports import risk_series
from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Cell, Chart, Column, Row, Table, Text, switch
from mtportfolio.reports.html.cells import figure_cell
from mtportfolio.reports.html.style import Look, Spec
from mtportfolio.reports.html.tables import (
    INTERVAL,
    STRATEGY,
    gap_cell,
    interval_cell,
    strategy_table,
)
from mtportfolio.reports.html.thinning import outline, spaced, within
from mtportfolio.reports.text.borrowed import borrowers
from mtportfolio.reports.text.fields import FINAL, Field
from mtportfolio.reports.text.numbers import Number, fixed, wealth, whole
from mtportfolio.reports.text.phrases import sentences
from mtportfolio.reports.text.sharing import STEPS, end_of, gap_of, learners_in_steps
from mtportfolio.reports.view import View, wealth_scale
from mtportfolio.storage.data import log_wealth_of
from mtportfolio.storage.summaries import Entry, Regret
from mtportfolio.storage.verdict import outcome

_ABOUT = (
    "A task is a group of assets, or a turn of the calendar. Each task learns weights over the "
    "same slots, which are simple ways to hold its assets. σ = 1/√(1+b) says how much tasks keep "
    "to themselves: at σ = 1 (b = 0) each learns alone, and at σ = 0 (b = ∞) all learn as one."
)
_B_AT_SIGMA = {0: "∞", 0.25: "15", 0.5: "3", 0.75: "0.78", 1: "0"}
_EFFECTS = {1: "helped", 0: "made no difference to", -1: "hurt"}
_MAX_TASKS = 100  # Curves in one chart
_TASK_POINTS = 24_000  # In all those charts on a page
_PALE = "#d3d8df"


def _regret(entry: Entry) -> Regret:
    return entry.get("regret") or {}


def _write_b(b: Number) -> str:
    return "∞" if b is None else fixed(b)  # A summary has null for an infinite b.


_WITHOUT_LEARNING = Field(
    "Without learning",
    lambda entry: entry.get("equal_slots_wealth"),
    wealth,
    "Without learning is the final wealth if the slots keep their first weights (eta=0). Those "
    "are equal, unless hold_prior favours hold.",
)
_SHARING = (
    Field("Last σ", lambda entry: entry["sigma"]),
    Field("Last b", lambda entry: entry["b"], _write_b),
)
_REGRET = (
    Field(
        "Regret",
        lambda entry: _regret(entry).get("total"),
        fixed,
        "Regret is the log growth given up to each task's best constant mix of slots in hindsight, "
        "summed over tasks, before the account's own fees.",
    ),
    Field(
        "Regret bound",
        lambda entry: _regret(entry).get("bound"),
        fixed,
        "A bound is shown only where its conditions hold: fixed η and b, no lag, and best mixes "
        "within the learner's range.",
    ),
)


def _gaps(view: View) -> list[Block]:
    """Each shared learner's gap to the same learner alone, and pooled."""
    pairs = view.summary.get("sharing")
    if not pairs:
        return []
    gaps = [gap_of(pair) for pair in pairs]
    rows = []
    for pair, gap in zip(pairs, gaps, strict=True):
        tag = "" if pair["like_for_like"] else "differs in more than b"
        against = Cell(end_of(pair), tag=tag)
        rows.append([view.cell(pair["strategy"]), against, gap_cell(gap), interval_cell(gap, gaps)])
    columns = [STRATEGY, Column("Against", numeric=False), Column("Gap"), INTERVAL]
    note = "The gap is in points of growth a year. It is bold where its interval leaves out zero."
    if borrowers(view.summary):
        note += " A learner with no sharing borrows nothing, so a gap to it includes borrowing."
    title = "Sharing against none, and against full sharing"
    return [Table("sharing", title, columns, rows, note)]


def _steps(view: View) -> list[Block]:
    """For each learner that borrows, what sharing among the groups gave, and then borrowing."""
    steps = [
        (label, name, step)
        for label in learners_in_steps(view.summary)
        for name, step in view.entries[label]["steps"].items()
    ]
    if not steps:
        return []
    gaps = [gap_of(step) for _, _, step in steps]
    rows = []
    for (label, name, step), gap in zip(steps, gaps, strict=True):
        ends = [figure_cell(step["before"], wealth), figure_cell(step["after"], wealth)]
        rows.append(
            [view.cell(label), Cell(STEPS[name]), *ends, gap_cell(gap), interval_cell(gap, gaps)]
        )
    titles = ("Wealth before", "Wealth after", "Gap")
    columns = [STRATEGY, Column("Step", numeric=False), *map(Column, titles), INTERVAL]
    note = "The gap is in points of growth a year. At b = 0 a learner takes neither step."
    return [Table("steps", "From alone to borrowing", columns, rows, note)]


def _learnt(view: View, label: str) -> list[Block]:
    """The learner against the same slots at their first weights."""
    entry = view.entries[label]
    unlearnt = entry.get("equal_slots_wealth")
    if not unlearnt:
        return []
    years = view.summary["years"]
    effect = _EFFECTS[outcome((entry["log_wealth"] - math.log(unlearnt)) / years)]
    said = (
        f"Learning {effect} {label} here: it ended at {view.ended(label)}, against "
        f"{wealth(unlearnt)} with the same slots and no learning"
    )
    if outcome((math.log(unlearnt) - view.logs[view.benchmark][-1]) / years) < 0:
        said += f", which is itself below the benchmark's {view.ended(view.benchmark)}"
    return [Text(f"{said}. This gap is not tested for luck.")]


def _sigma_ticks(between: str) -> Spec:
    texts = [f"σ {sigma:g}{between}b {b}" for sigma, b in _B_AT_SIGMA.items()]
    return {"tickvals": list(_B_AT_SIGMA), "ticktext": texts, "zeroline": False}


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
        slots = view.data.run_tables[label].slot_weights
        if slots is None:
            continue
        values = risk_series.likeness(slots).to_numpy()
        kept = outline(values, view.points)
        times = slots.index.to_numpy()[kept]
        curves.append(view.line(label, times, values[kept], ".0%", visible=True))
    axis = style.axis("Slot weight in common", tickformat=".0%", range=[0, 1.04])
    note = "The mean over pairs of tasks. All are alike until they start to learn."
    return Chart("likeness", "How alike the tasks' weights are", view.over_time(curves, axis), note)


def _along_b(view: View, label: str) -> list[Block]:
    entry = view.entries[label]
    if "by_sigma" not in entry or not view.shares:
        return []
    if entry["final_wealth"] is None:  # It is too large for a float, and so for an axis.
        return []
    hover = "%{y:,.4~g}<extra>%{fullData.name}</extra>"
    path = style.line(
        "b held fixed",
        [point["sigma"] for point in entry["by_sigma"]],
        [point["final_wealth"] for point in entry["by_sigma"]],
        Look(style.MUTED),
        mode="lines+markers",
        hovertemplate="σ %{x:.2f}: " + hover,
    )
    is_calibrated = entry["parameters"].get("b") == "calibrated"
    own = {
        "type": "scatter",
        "mode": "markers",
        "hovertemplate": hover,
        "name": style.text(f"{label}, calibrated" if is_calibrated else label),
        "x": [view.data.run_tables[label].periods["sigma"].mean()],
        "y": [entry["final_wealth"]],
        "marker": {"color": view.looks[label].color, "size": 12},
    }
    x = style.axis("← each task alone · all as one →", range=[1.06, -0.06], showgrid=False)
    # The axis spans a tenth at least, so that noise looks flat.
    room = [share * (entry["final_wealth"] or 0) for share in (0.95, 1.05)]
    y = style.axis("Final wealth per unit staked", autorangeoptions={"include": room})
    spec = style.figure([path, own], x | _sigma_ticks("<br>"), y)
    note = "The dot is this run, at its mean σ. The best fixed b is known only with hindsight."
    if entry.get("borrowed"):
        note += " A fixed b also limits what is borrowed, which can put the dot off the line."
    return [Chart("by_sigma", f"Final wealth of {label} along b", spec, note)]


def _task_wealth(view: View, label: str) -> list[Block]:
    growth = view.data.run_tables[label].task_growth
    if growth is None or growth.shape[1] < 2:
        return []
    logs = log_wealth_of(growth).T
    drawn = np.argsort(-logs[:, -1])[spaced(len(logs), _MAX_TASKS)].tolist()
    coloured = sorted(drawn)
    notes = []
    if len(drawn) > len(style.GROUPS):
        coloured = [*drawn[:3], *drawn[-3:]]
        notes.append(f"Of {len(logs):,} tasks, the three highest and lowest are coloured.")
    if len(drawn) < len(logs):
        notes.append(f"{len(drawn)} are drawn, evenly spaced by rank.")
    colours = dict(zip(coloured, style.GROUPS, strict=False))
    scale = wealth_scale(logs, "Wealth per unit of the task's stake")
    most = within(_TASK_POINTS * view.share / len(view.learners) / len(drawn), least=24, most=600)
    curves = []
    for task in sorted(drawn, key=lambda task: task in colours):  # The pale ones go beneath.
        kept = outline(logs[task], most)
        heights = scale.heights(logs[task][kept])
        look = Look(colours.get(task, _PALE))
        curve = style.line(growth.columns[task], view.times[kept], heights, look)
        curves.append(curve | {"showlegend": task in colours})
    spec = style.figure(curves, view.time_axis(), scale.axis)
    return [Chart("task_wealth", f"Wealth of {label} by task", spec, sentences(*notes))]


def _task_table(view: View) -> list[Block]:
    tasks = view.summary["tasks"]
    columns = {}
    for label in view.learners:
        if wealths := view.entries[label]["task_wealth"]:
            columns[f"Wealth, {label}"] = [figure_cell(wealths.get(task), wealth) for task in tasks]
    for label in view.learners:
        if regrets := _regret(view.entries[label]).get("by_task"):
            columns[f"Regret, {label}"] = [figure_cell(regrets.get(task), fixed) for task in tasks]
    if not columns or len(tasks) < 2:
        return []
    sizes = [figure_cell(len(assets), whole) for assets in tasks.values()]
    rows = list(zip(map(Cell, tasks), sizes, *columns.values(), strict=True))
    heads = [Column("Task", numeric=False), Column("Assets"), *map(Column, columns)]
    return [Table("tasks", "Each task", heads, rows)]


def learning(view: View) -> list[Block]:
    """The section on the multitask strategies, if there are any."""
    if not view.learners:
        return []
    if not view.shares and "equal_slots_wealth" not in view.entries[view.learners[0]]:
        return _task_table(view)
    wanted = [FINAL, _WITHOUT_LEARNING, *(_SHARING if view.shares else ()), *_REGRET]
    blocks: list[Block] = [
        Text(_ABOUT if view.shares else "Only one task learns, so nothing is shared.", "note"),
        *_steps(view),
        *_gaps(view),
        Text("The learners", "heading"),
        *_learnt(view, view.learners[0]),
        *strategy_table(view, "learning", "", wanted, view.learners),
    ]
    if view.shares and len(view.summary["tasks"]) > 1:
        blocks.append(Row([_sigma(view), _likeness(view)]))
    charts = {label: _along_b(view, label) + _task_wealth(view, label) for label in view.learners}
    each = {label: [Row(own)] for label, own in charts.items() if own}
    return blocks + switch("Strategy", each) + _task_table(view)
