"""Several runs side by side, with whatever makes them unlike said first."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mtportfolio.options import flag
from mtportfolio.reports import risk_series
from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Cell, Chart, Column, Table, Text
from mtportfolio.reports.html.style import Look, Spec
from mtportfolio.reports.html.tables import cell_of, column_of
from mtportfolio.reports.html.thinning import Floats, outline
from mtportfolio.reports.sections import inputs
from mtportfolio.reports.sections.glossary import glossary
from mtportfolio.reports.sections.verdict import cautions, verdict
from mtportfolio.reports.text import fields, phrases
from mtportfolio.reports.text.numbers import abbreviated, numbered
from mtportfolio.reports.view import MAX_SHOWN, View, benchmark_of, wealth_scale
from mtportfolio.storage.data import Summary

Views = Mapping[str, View]
_POINTS = 32_000
_FIELDS = (fields.FINAL, fields.CAGR, fields.SHARPE, fields.DRAWDOWN, fields.EDGE, fields.INTERVAL)
_NAMED = 3  # The most differences in a run's name
_SWEEPS = {"strategy": "swept strategy", "grid": "--grid", "folds": "--folds"}
_MAIN: dict[str, Callable[[Summary], str]] = {
    "kind": lambda summary: summary["kind"],
    "market": lambda summary: summary["market"],
    "span": inputs.span,
    "--fee-bps": lambda summary: f"{summary['options']['fee_bps']:g}",
    "--lag": phrases.lag,
    "--rebalance": lambda summary: str(summary["options"]["rebalance"]),
    "--benchmark": benchmark_of,
}


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}={_value(item)}" for key, item in value.items())
    return "unset" if value is None or value == [] else phrases.written(value, ",.12g")


def _conditions(summaries: Sequence[Summary]) -> dict[str, list[str]]:
    """Each run's main conditions, and any other in which the runs differ."""
    found = {title: list(map(read, summaries)) for title, read in _MAIN.items()}
    others = {}
    for key in dict.fromkeys(key for summary in summaries for key in summary["options"]):
        others[flag(key)] = [_value(summary["options"].get(key)) for summary in summaries]
    for key, title in _SWEEPS.items():
        if all(key in summary for summary in summaries):
            others[title] = [_value(summary[key]) for summary in summaries]
    groupings = list(dict.fromkeys(repr(summary["tasks"]) for summary in summaries))
    others["grouping"] = [str(groupings.index(repr(one["tasks"])) + 1) for one in summaries]
    others["data"] = [summary["fingerprint"][:8] for summary in summaries]
    return found | {k: values for k, values in _unlike(others).items() if k not in found}


def _unlike(conditions: dict[str, list[str]]) -> dict[str, list[str]]:
    return {title: values for title, values in conditions.items() if len(set(values)) > 1}


def run_names(summaries: Sequence[Summary], folders: Sequence[str]) -> list[str]:
    """A name for each run, from what sets it apart. Its folder settles what is left."""
    unlike, labels = _unlike(_conditions(summaries)), [one["strategies"] for one in summaries]
    shared = set.intersection(*map(set, labels))
    unlike["strategies"] = [", ".join(k for k in own if k not in shared) for own in labels]
    stated = [title for title in unlike if title.startswith("--")]
    names: list[tuple[str, ...]] = [() for _ in summaries]
    for title in dict.fromkeys(["market", *stated, *unlike]):
        prefix = "" if title in ("market", "kind", "strategies") else f"{title} "
        values = abbreviated(unlike.get(title, [""] * len(names)), 32)
        longer = [(*name, prefix + value) for name, value in zip(names, values, strict=True)]
        if len(set(longer)) > len(set(names)) or (title in stated and len(stated) <= _NAMED):
            names = longer
    texts = [", ".join(filter(None, name)) for name in names]
    return numbered(
        [
            text if text and texts.count(text) == 1 else ", ".join(filter(None, [text, folder]))
            for text, folder in zip(texts, folders, strict=True)
        ]
    )


def _likeness(views: Views, folders: Sequence[str]) -> list[Block]:
    conditions = _conditions([view.summary for view in views.values()])
    unlike = _unlike(conditions)
    said = Text("These runs share their data, dates, fee, lag and benchmark.")
    if unlike:
        said = Text(
            f"These runs are not like for like. They differ in: {', '.join(unlike)}. A gap "
            "between runs may come from that and not from the strategy, so none is ranked here.",
            "warning",
        )
    columns = [Column(title, numeric=False) for title in ("Run", "Folder", *unlike)]
    values = (abbreviated(own, 80) for own in unlike.values())
    rows = [list(map(Cell, row)) for row in zip(views, folders, *values, strict=True)]
    same = [f"{title} {own[0]}" for title, own in conditions.items() if title not in unlike]
    note = f"The same in all: {'; '.join(same)}." if same else ""
    return [said, Table("runs", "What sets the runs apart", columns, rows, note)]


def _answers(views: Views) -> Table:
    """Each run's own answers, in a word or two."""
    found = {name: verdict(view).items for name, view in views.items()}
    questions = list(dict.fromkeys(question for own in found.values() for question in own))
    rows = [
        [Cell(name), *(Cell(own[one].short if one in own else "-") for one in questions)]
        for name, own in found.items()
    ]
    columns = [Column(title, numeric=False) for title in ("Run", *questions)]
    return Table("answers", "", columns, rows, "Each run's reasons and warnings are under Result.")


def _look(view: View, label: str, number: int) -> Look:
    """A strategy's colour, with its run's dash."""
    return view.looks[label]._replace(dash=style.DASHES[number % len(style.DASHES)])


def _name(run: str, view: View) -> str:
    unsaid = "idealised" in phrases.lag(view.summary) and "idealised" not in run
    return f"{run} (lag 0, idealised)" if unsaid else run


def _table(views: Views) -> Table:
    rows = [
        [
            replace(view.cell(label), look=_look(view, label, number)),
            Cell(_name(run, view)),
            # Bars are left out, as each run's have a scale of their own.
            *(replace(cell_of(view, field, label), span=None) for field in _FIELDS),
        ]
        for number, (run, view) in enumerate(views.items())
        for label in view.entries
    ]
    columns = [Column("Strategy", numeric=False), Column("Run", numeric=False)]
    columns += map(column_of, _FIELDS)
    note = "Edge is annual log growth over the run's own benchmark, in percentage points."
    return Table("overlay", "Every strategy of every run", columns, rows, note)


def _figure(views: Views, values: Callable[[View, str], Floats], form: str, y: Spec) -> Spec:
    dated = all(view.dated for view in views.values())
    count = sum(len(view.logs) for view in views.values())
    curves = []
    for number, (run, view) in enumerate(views.items()):
        x: Any = view.times if dated else np.linspace(0, view.summary["years"], len(view.times))
        first = {*(view.learners or view.contenders or view.labels)[:1], view.benchmark}
        for label in view.logs:
            own = values(view, label)
            kept = outline(own, max(60, min(2000, _POINTS // count)))
            name = f"{view.name(label)} · {_name(run, view)}"
            curve = style.line(name, x[kept], own[kept], _look(view, label, number), form)
            shown = count <= MAX_SHOWN or label in first
            curves.append(curve | {"visible": shown or "legendonly"})
    years = style.axis("Years since each run's own start", hoverformat=".2f", showgrid=False)
    return style.figure(curves, next(iter(views.values())).time_axis() if dated else years, y)


def overlay(views: Views, folders: Sequence[str]) -> list[Block]:
    """The first section of a page of several runs."""
    every = [log for view in views.values() for log in view.logs.values()]
    drawn, axis = wealth_scale(every, "Wealth per unit staked")
    wealth = _figure(views, lambda view, label: drawn(view.logs[label]), ",.4~g", axis)
    wealth["layout"]["height"] = 380
    falls = _figure(
        views,
        lambda view, label: -risk_series.drawdown(view.growth[label]).to_numpy(),
        ".1%",
        style.axis("Below the last peak", tickformat="~%"),
    )
    note = "Colours are strategies and dashes are runs. Each curve is 1 at its own run's start."
    said, conditions = _likeness(views, folders)
    return [
        said,
        _answers(views),
        *glossary([view.summary for view in views.values()]),
        *cautions(*(view.summary for view in views.values())),
        conditions,
        Chart("overlay_wealth", "Wealth after costs", wealth, note, scales="type" in axis),
        _table(views),
        Chart("overlay_drawdown", "Drawdown", falls),
    ]
