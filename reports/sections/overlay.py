"""Several runs side by side: which did better, and whatever makes them unlike."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from mtportfolio.reports import differences, risk_series
from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Cell, Chart, Column, Table, Text
from mtportfolio.reports.html.cells import figure_cell, signed
from mtportfolio.reports.html.style import Look, Spec
from mtportfolio.reports.html.tables import STRATEGY, cell_of, column_of
from mtportfolio.reports.html.thinning import Floats, outline, within
from mtportfolio.reports.sections.cautions import shared_cautions
from mtportfolio.reports.sections.glossary import glossary
from mtportfolio.reports.sections.verdict import verdict
from mtportfolio.reports.text import fields, phrases
from mtportfolio.reports.text.answers import points_a_year
from mtportfolio.reports.text.numbers import MISSING, abbreviated, counted, points
from mtportfolio.reports.view import MAX_SHOWN, POINTS_ON_A_PAGE, View, wealth_scale
from mtportfolio.storage.ranking import outcome

_FIELDS = (fields.CAGR, fields.SHARPE, fields.DRAWDOWN, fields.EDGE, fields.INTERVAL)
_LONGEST_CONDITION = 80  # Letters


class Run(NamedTuple):
    """One of the runs, with a view of each of its markets under the name that the page gives it."""

    name: str
    folder: str
    views: dict[str, View]


class _Subject(NamedTuple):
    """What is followed from run to run. The market is empty where each run has just one."""

    market: str
    label: str


class _Result(NamedTuple):
    run: Run
    view: View
    growth: float  # Log growth a year


_Results = dict[_Subject, list[_Result]]


def _results(runs: Sequence[Run]) -> _Results:
    by_market = any(len(run.views) > 1 for run in runs)
    found: _Results = {}
    for run in runs:
        for view in run.views.values():
            market = view.summary["market"] if by_market else ""
            for label, entry in view.entries.items():
                result = _Result(run, view, entry["log_wealth"] / view.summary["years"])
                found.setdefault(_Subject(market, label), []).append(result)
    return found


def _against(better: Run, worse: Run, gaps: Sequence[float]) -> str:
    """How one run did against another, from each shared strategy's gap between the two."""
    mean = fmean(gaps)
    if outcome(mean) == 0:
        return f"“{better.name}” and “{worse.name}” tied on the strategies that they share."
    said = f"“{better.name}” did better than “{worse.name}”, by {points_a_year(mean)}"
    if len(gaps) == 1:
        return f"{said}."
    outcomes = [outcome(gap) for gap in gaps]
    return (
        f"{said} on average. Of {counted(len(gaps), 'shared result')}, it was ahead in "
        f"{outcomes.count(1)} and behind in {outcomes.count(-1) or 'none'}."
    )


def _like_with_like(runs: Sequence[Run], results: _Results) -> list[str]:
    """The run in which the shared strategies did best, against each of the others."""
    shared = [
        [result.growth for result in own]
        for subject, own in results.items()
        if len(own) == len(runs) and subject.label in own[0].view.contenders
    ]
    if not shared:
        return []
    growth = np.array(shared).T
    best = int(growth.mean(axis=1).argmax())
    return [
        _against(runs[best], run, (growth[best] - own).tolist())
        for run, own in zip(runs, growth, strict=True)
        if run is not runs[best]
    ]


def _best_of_all(results: _Results) -> str:
    growth: dict[tuple[str, str], list[float]] = {}
    for subject, own in results.items():
        for result in own:
            if subject.label in result.view.contenders:
                growth.setdefault((subject.label, result.run.name), []).append(result.growth)
    if not growth:
        return ""
    means = {pair: fmean(values) for pair, values in growth.items()}
    label, name = max(means, key=means.__getitem__)
    own_means = {run: mean for (other, run), mean in means.items() if other == label}
    level = [run for run, mean in own_means.items() if outcome(own_means[name] - mean) == 0]
    where = phrases.joined([f"“{run}”" for run in level])
    return f"The best of all was {label} in {where}. Gaps between runs are not tested for luck."


def _likeness(unlike: differences.Conditions) -> Text:
    if not unlike:
        return Text("These runs share their data, dates, fee, lag and benchmark.")
    said = f"They differ in: {', '.join(unlike)}."
    if not any(title in unlike for title in differences.ABOUT_DATA):
        return Text(f"These runs share their data and dates. {said}")
    return Text(
        f"These runs are not like for like. {said} A gap between them may come from the data, and "
        "not from a strategy or an option.",
        "warning",
    )


def _conditions_table(runs: Sequence[Run], conditions: differences.Conditions) -> Table:
    unlike = differences.unlike(conditions)
    columns = {"Run": [run.name for run in runs], "Folder": [run.folder for run in runs]}
    columns |= {title: abbreviated(own, _LONGEST_CONDITION) for title, own in unlike.items()}
    rows = [list(map(Cell, row)) for row in zip(*columns.values(), strict=True)]
    same = [f"{title} {own[0]}" for title, own in conditions.items() if title not in unlike]
    note = f"The same in all: {'; '.join(same)}." if same else ""
    heads = [Column(title, numeric=False) for title in columns]
    return Table("runs", "What sets the runs apart", heads, rows, note)


def _answers(views: dict[str, View]) -> Table:
    """Each run's own answers, in a word or two."""
    found = {name: verdict(view).items for name, view in views.items()}
    questions = list(dict.fromkeys(question for own in found.values() for question in own))
    rows = [
        [Cell(name), *(Cell(own[one].short if one in own else MISSING) for one in questions)]
        for name, own in found.items()
    ]
    columns = [Column(title, numeric=False) for title in ("Run", *questions)]
    note = "Each run's reasons and warnings are under Result."
    return Table("answers", "Each run's own answers", columns, rows, note)


def _look(view: View, label: str, number: int) -> Look:
    """A strategy's colour, with the dash of its run and market."""
    return view.looks[label]._replace(dash=style.DASHES[number % len(style.DASHES)])


def _with_lag(name: str, view: View) -> str:
    """A run's name, which says so if it has no lag."""
    lag = phrases.lag(view.summary["options"], view.summary["strategies"])
    if "idealised" in lag and "idealised" not in name:
        return f"{name} (lag 0, idealised)"
    return name


def _row(label: str, result: _Result, first: _Result, name: str, number: int) -> list[Cell]:
    view = result.view
    difference = Cell(MISSING)
    if result is not first:
        difference = signed(figure_cell(result.growth - first.growth, points))
    return [
        view.cell(label)._replace(look=_look(view, label, number)),
        Cell(_with_lag(name, view)),
        cell_of(view, fields.FINAL, label),
        difference,
        # Bars are left out, as each run's have a scale of their own.
        *(cell_of(view, field, label)._replace(bar=None) for field in _FIELDS),
    ]


def _table(views: dict[str, View], results: _Results) -> Table:
    places = {id(view): (name, number) for number, (name, view) in enumerate(views.items())}
    rows = [
        _row(subject.label, result, own[0], *places[id(result.view)])
        for subject, own in results.items()
        for result in own
    ]
    columns = [
        STRATEGY,
        Column("Run", numeric=False),
        column_of(fields.FINAL),
        Column("Difference"),
    ]
    columns += map(column_of, _FIELDS)
    note = (
        "Difference is annual log growth over the same strategy's first run, and edge over the "
        "run's own benchmark. Both are in percentage points."
    )
    return Table("overlay", "Each strategy in each run", columns, rows, note)


def _figure(
    views: dict[str, View], values: Callable[[View, str], Floats], form: str, y: Spec, height: int
) -> Spec:
    dated = all(view.dated for view in views.values())
    count = sum(len(view.logs) for view in views.values())
    most = within(POINTS_ON_A_PAGE / count, least=60, most=2000)
    curves = []
    for number, (run, view) in enumerate(views.items()):
        x: Any = view.times if dated else np.linspace(0, view.summary["years"], len(view.times))
        leaders = {next(iter(view.entries)), view.benchmark}
        for label in view.logs:
            own = values(view, label)
            kept = outline(own, most)
            name = f"{view.name(label)} · {_with_lag(run, view)}"
            curve = style.line(name, x[kept], own[kept], _look(view, label, number), form)
            if count > MAX_SHOWN and label not in leaders:
                curve["visible"] = "legendonly"
            curves.append(curve)
    axis = style.axis("Years since each run's own start", hoverformat=".2f", showgrid=False)
    if dated:
        axis = next(iter(views.values())).time_axis()
    return style.figure(curves, axis, y, height=height)


def _wealth(views: dict[str, View]) -> Chart:
    logs = [log for view in views.values() for log in view.logs.values()]
    scale = wealth_scale(logs, "Wealth per unit staked")
    spec = _figure(
        views, lambda view, label: scale.heights(view.logs[label]), ",.4~g", scale.axis, height=380
    )
    note = "Colours are strategies and dashes are runs. Each curve is 1 at its own run's start."
    return Chart("overlay_wealth", "Wealth after costs", spec, note, scales=scale.is_log_axis)


def _drawdowns(views: dict[str, View]) -> Chart:
    def depths(view: View, label: str) -> Floats:
        return -risk_series.drawdown(view.growth[label]).to_numpy()

    axis = style.axis("Below the last peak", tickformat="~%")
    return Chart("overlay_drawdown", "Drawdown", _figure(views, depths, ".1%", axis, height=320))


def overlay(runs: Sequence[Run]) -> list[Block]:
    """The first section of a page of several runs."""
    views = {name: view for run in runs for name, view in run.views.items()}
    summaries = [view.summary for view in views.values()]
    results = _results(runs)
    markets = [[view.summary for view in run.views.values()] for run in runs]
    conditions = differences.conditions(markets)
    return [
        Text(phrases.sentences(*_like_with_like(runs, results), _best_of_all(results)), "lead"),
        _likeness(differences.unlike(conditions)),
        *glossary(summaries),
        *shared_cautions(summaries),
        _table(views, results),
        _wealth(views),
        _drawdowns(views),
        _answers(views),
        _conditions_table(runs, conditions),
    ]
