"""Several runs side by side, with whatever makes them unlike said first."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mtportfolio.options import flag
from mtportfolio.reports import risk_series
from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Cell, Chart, Column, Table, Text
from mtportfolio.reports.html.style import Look, Spec
from mtportfolio.reports.html.tables import CAGR, DRAWDOWN, EDGE, FINAL, INTERVAL, SHARPE
from mtportfolio.reports.html.thinning import Floats, outline
from mtportfolio.reports.sections import inputs
from mtportfolio.reports.text import phrases
from mtportfolio.reports.text.numbers import shortened
from mtportfolio.reports.view import MAX_SHOWN, View, benchmark_of, wealth_scale
from mtportfolio.storage.data import Summary

Views = Mapping[str, View]
_POINTS = 32_000
_ELSEWHERE = ("fee_bps", "lag", "rebalance", "tasks")
_SWEEPS = {"strategy": "Swept strategy", "grid": "Grid", "folds": "Folds"}
_CONDITIONS: dict[str, Callable[[Summary], str]] = {
    "Kind": lambda summary: summary["kind"],
    "Market": lambda summary: summary["market"],
    "Span": inputs.span,
    "Fee": lambda summary: f"{summary['options']['fee_bps']:g} bp",
    "Lag": lambda summary: phrases.lag(summary["options"]),
    "Rebalancing": lambda summary: phrases.schedule(summary["options"]),
    "Benchmark": benchmark_of,
}


def _conditions(views: Views) -> dict[str, list[str]]:
    """Each run's main conditions, and any other in which the runs differ."""
    summaries = [view.summary for view in views.values()]
    found = {title: list(map(read, summaries)) for title, read in _CONDITIONS.items()}
    groupings = list(dict.fromkeys(repr(summary["tasks"]) for summary in summaries))
    others = {
        "Data": [summary["fingerprint"][:8] for summary in summaries],
        "Tasks": [
            f"{len(one['tasks'])}, grouping {groupings.index(repr(one['tasks'])) + 1}"
            for one in summaries
        ],
    }
    for key in dict.fromkeys(key for summary in summaries for key in summary["options"]):
        if key not in _ELSEWHERE:
            others[flag(key)] = [str(summary["options"].get(key)) for summary in summaries]
    for key, title in _SWEEPS.items():
        if all(key in summary for summary in summaries):
            others[title] = [str(summary[key]) for summary in summaries]
    return found | {title: values for title, values in others.items() if len(set(values)) > 1}


def _likeness(views: Views) -> list[Block]:
    conditions = _conditions(views)
    unlike = [title for title, values in conditions.items() if len(set(values)) > 1]
    said = Text("These runs share their data, dates, fee, lag and benchmark.")
    if unlike:
        said = Text(
            f"These runs are not like for like. They differ in: {', '.join(unlike).lower()}. A gap "
            "between runs may come from that and not from the strategy, so none is ranked here.",
            "warning",
        )
    columns = [Column("Run", numeric=False)]
    columns += [
        Column(k + (" (differs)" if k in unlike else ""), numeric=False) for k in conditions
    ]
    rows = [
        [Cell(shortened(text, 80)) for text in row]
        for row in zip(views, *conditions.values(), strict=True)
    ]
    return [said, Table("runs", "", columns, rows)]


def _look(view: View, label: str, number: int) -> Look:
    """A strategy's colour, with its run's dash."""
    return view.looks[label]._replace(dash=style.DASHES[number % len(style.DASHES)])


def _name(run: str, view: View) -> str:
    return run + (" (lag 0, idealised)" if view.summary["options"]["lag"] == 0 else "")


def _table(views: Views) -> Table:
    fields = (FINAL, CAGR, SHARPE, DRAWDOWN, EDGE, INTERVAL)
    rows = [
        [
            replace(view.cell(label), look=_look(view, label, number)),
            Cell(_name(run, view)),
            # Bars are left out, as each run's have a scale of their own.
            *(replace(field.cell(view, label), span=None) for field in fields),
        ]
        for number, (run, view) in enumerate(views.items())
        for label in view.entries
    ]
    columns = [Column("Strategy", numeric=False), Column("Run", numeric=False)]
    columns += [Column(field.title, field.key) for field in fields]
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


def overlay(views: Views) -> list[Block]:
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
    return [
        *_likeness(views),
        Chart("overlay_wealth", "Wealth after fees", wealth, note, scales="type" in axis),
        _table(views),
        Chart("overlay_drawdown", "Drawdown", falls),
    ]
