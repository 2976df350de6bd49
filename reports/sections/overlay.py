"""Several runs side by side: which did better, and whatever makes them unlike."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mtportfolio.notices import has_look_ahead
from mtportfolio.reports import differences, risk_series
from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Cell, Chart, Column, Table, Text
from mtportfolio.reports.html.cells import figure_cell, signed
from mtportfolio.reports.html.style import Look, Spec
from mtportfolio.reports.html.tables import STRATEGY, cell_of, column_of
from mtportfolio.reports.html.thinning import Floats, outline, within
from mtportfolio.reports.sections.balance import balances
from mtportfolio.reports.sections.cautions import shared_cautions
from mtportfolio.reports.sections.glossary import glossary
from mtportfolio.reports.sections.verdict import verdict
from mtportfolio.reports.text import fields, phrases
from mtportfolio.reports.text.answers import points_a_year
from mtportfolio.reports.text.money import FINAL_BALANCE, UNPAID, fate
from mtportfolio.reports.text.numbers import (
    MISSING,
    abbreviated,
    percent,
    points,
    sum_of_money,
)
from mtportfolio.reports.text.phrases import joined, sentences
from mtportfolio.reports.text.winner import result_of
from mtportfolio.reports.view import MAX_SHOWN, POINTS_ON_A_PAGE, View, leaders_in, wealth_scale
from mtportfolio.storage.summaries import MarketSummary
from mtportfolio.storage.verdict import (
    Basis,
    Row,
    Score,
    Verdict,
    is_contender,
    is_in_real_money,
    judge,
    mean_score,
    outcome,
    rows_of,
    scores_of,
)

_FIELDS = (fields.CAGR, fields.SHARPE, fields.DRAWDOWN, fields.EDGE, fields.INTERVAL)
_OF_MONEY = (UNPAID, FINAL_BALANCE)
_MAX_NAMED = 4  # Runs whose results the first sentences give
_LONGEST_CONDITION = 80  # Letters


class Run(NamedTuple):
    """One of the runs, with a view of each of its markets under the name that the page gives it."""

    name: str
    folder: str
    views: dict[str, View]


def _is_real(run: Run) -> bool:
    return is_in_real_money([view.summary for view in run.views.values()])


class _Subject(NamedTuple):
    """What is followed from run to run. The market is empty where each run has just one."""

    market: str
    label: str


class _Result(NamedTuple):
    run: Run
    view: View
    score: Score


_Results = dict[_Subject, list[_Result]]
_MOST_GROWTH = 700  # In logarithms. Little more would overflow.
_Row = tuple[str, str]  # The name of a run, and the label of one of its strategies


def _results(runs: Sequence[Run]) -> _Results:
    by_market = any(len(run.views) > 1 for run in runs)
    found: _Results = {}
    for run in runs:
        for view in run.views.values():
            market = view.summary["market"] if by_market else ""
            scores = scores_of(view.entries, view.summary["years"])
            for label, score in scores.items():
                found.setdefault(_Subject(market, label), []).append(_Result(run, view, score))
    return found


def _saw_future(run: Run) -> bool:
    return any(has_look_ahead(view.summary) for view in run.views.values())


def _plans(run: Run) -> list[object]:
    """What a run's payments were, and when."""
    plans: list[object] = []
    for view in run.views.values():
        summary = view.summary
        entry = next(iter(view.entries.values()))
        dates = (summary["start"], summary["end"])
        sums = (entry.get("opening_balance"), entry.get("paid_in"))
        inflation = summary["options"]["inflation"] if _is_real(run) else None
        plan = (summary["options"]["flows"], dates, sums, inflation)
        plans.append(plan if view.has_payments else None)
    return plans


def _withdrawals(run: Run) -> tuple[str, ...] | None:
    """The fixed sum that was asked of each account, if the run knows it. A file may be edited."""
    sums = []
    for view in run.views.values():
        entry = next(iter(view.entries.values()))
        if view.verdict.basis != "money" or ("unpaid" not in entry and entry["depleted"]):
            return None
        sums.append(f"{(entry['paid_out'] or 0) + (entry.get('unpaid') or 0):.8g}")
    return tuple(sums)


def _basis(runs: Sequence[Run]) -> Basis:
    """Money can be compared only between runs that have the same payments."""
    withdrawals = set(map(_withdrawals, runs)) - {None}
    if len(withdrawals) <= 1 and all(_plans(run) == _plans(runs[0]) for run in runs):
        return next(iter(runs[0].views.values())).verdict.basis
    return "growth"


def _scores(summary: MarketSummary, real: bool) -> dict[str, Score]:
    """A market's scores, in a form that holds between runs that have the same payments.

    What was paid gives the same order as what was not, which earlier releases did not save.
    """
    rows = rows_of(summary)
    if real:
        return scores_of(rows, summary["years"], real=True)
    return {
        label: score._replace(unpaid=-(rows[label].get("paid_out") or 0.0))
        for label, score in scores_of(rows, summary["years"]).items()
    }


def _verdict(runs: Sequence[Run], basis: Basis) -> Verdict[_Row]:
    """The order of every row of these runs. One of several markets has its mean score."""
    scores = {}
    contenders = []
    for run in runs:
        summaries = [view.summary for view in run.views.values()]
        each = [_scores(summary, _is_real(run)) for summary in summaries]
        for label, entry in rows_of(summaries[0]).items():
            scores[run.name, label] = mean_score(own[label] for own in each)
            if is_contender(entry):
                contenders.append((run.name, label))
    return judge(basis, scores, contenders)


def _ahead(verdict: Verdict[Row], row: Row, other: Row) -> int:
    """As `Verdict.lead`. Runs have no edge in common, so growth ties if its difference is 0.0."""
    if verdict.basis == "growth":
        return outcome(verdict.scores[row].growth - verdict.scores[other].growth)
    return verdict.lead(row, other)


def _described(run: Run, label: str, verdict: Verdict[_Row]) -> str:
    """Such as "in “monthly”, ucrp turned 1 into 0.910"."""
    view, *others = run.views.values()
    score = verdict.scores[run.name, label]
    entry = rows_of(view.summary)[label]
    result = result_of(entry, verdict.basis)
    yearly = percent(math.expm1(score.growth)) if score.growth < _MOST_GROWTH else "over 1e300%"
    if score.ruined:
        result = "was ruined"
    elif others and verdict.basis == "growth":
        result = f"grew by {yearly} a year on average"
    elif others:
        result = f"ended at {sum_of_money(score.final_balance)} on average"
        if _is_real(run):
            result += ", after inflation"
    elif verdict.basis == "growth":
        result += f" ({yearly} a year)"
        if view.has_payments:
            result += f". Its account {fate(entry)}"
    return f"In “{_with_lag(run.name, view)}”, {label} {result}."


def _best_run(runs: Sequence[Run], verdict: Verdict[_Row]) -> list[str]:
    """The runs by their best strategies. A benchmark stands for a run that has nothing else."""
    by_name = {run.name: run for run in runs}
    benchmarks = {(run.name, next(iter(run.views.values())).benchmark) for run in runs}
    best: dict[str, _Row] = {}
    for row in sorted(verdict.contenders, key=benchmarks.__contains__):
        best.setdefault(row[0], row)
    leaders = [row for row in verdict.contenders if row in best.values()]
    if not leaders:
        return []
    level = [f"“{row[0]}”" for row in leaders if _ahead(verdict, row, leaders[0]) == 0]
    said = []
    if len(leaders) > 1:
        said.append(f"{level[0]} did best." if len(level) == 1 else f"{joined(level)} tied.")
    said += [_described(by_name[name], label, verdict) for name, label in leaders[:_MAX_NAMED]]
    name, label = verdict.contenders[0]
    if _ahead(verdict, (name, label), leaders[0]) > 0:
        said += ["No strategy beat the benchmark.", _described(by_name[name], label, verdict)]
    return said


def _like_with_like(runs: Sequence[Run], verdict: Verdict[_Row]) -> list[str]:
    """How the runs did on the strategies that all of them have, if those are several."""
    views = [next(iter(run.views.values())) for run in runs]
    shared = [label for label in views[0].rivals if all(label in view.rivals for view in views)]
    if len(runs) < 2 or not shared or all(view.rivals == shared[:1] for view in views):
        return []
    means = {
        run.name: mean_score(verdict.scores[run.name, label] for label in shared) for run in runs
    }
    among_runs = judge(verdict.basis, means, means)
    best, second, *_ = among_runs.contenders
    on_shared = f"On the {len(shared)} strategies that the runs share"
    if len(shared) == 1:
        on_shared = f"On {shared[0]}, the one strategy that the runs share"
    level = [f"“{name}”" for name in among_runs.contenders if _ahead(among_runs, name, best) == 0]
    if len(level) > 1:
        return [f"{on_shared}, {joined(level)} tied."]
    margin = ""
    if verdict.basis == "growth" and not (means[best].ruined or means[second].ruined):
        margin = f" by {points_a_year(means[best].growth - means[second].growth)}"
    said = f"{on_shared}, “{best}” did better than “{second}”{margin}"
    if len(shared) == 1:
        return [f"{said}."]
    leads = [_ahead(verdict, (best, label), (second, label)) for label in shared]
    return [
        f"{said} on average.",
        f"It was ahead in {leads.count(1)} and behind in {leads.count(-1) or 'none'}.",
    ]


def _lead(runs: Sequence[Run]) -> list[Block]:
    """Which run did better. One that probably saw the future cannot win."""
    honest = [run for run in runs if not _saw_future(run)]
    blocks: list[Block] = []
    if honest:
        basis = _basis(honest)
        verdict = _verdict(honest, basis)
        said = [*_best_run(honest, verdict), *_like_with_like(honest, verdict)]
        has_payments = any(view.has_payments for run in honest for view in run.views.values())
        if has_payments and basis == "growth":
            said.insert(0, "The runs' payments differ, so they are judged by growth, not by money.")
        blocks.append(Text(sentences(*said, "Gaps between runs are not tested for luck."), "lead"))
    cheats = [f"“{run.name}”" for run in runs if _saw_future(run)]
    if cheats:
        text = f"Not ranked, as there is probably look-ahead in {joined(cheats)}."
        blocks.append(Text(text, "warning"))
    return blocks


def _likeness(runs: Sequence[Run], conditions: differences.Conditions) -> Text:
    unlike = list(differences.unlike(conditions))
    if len({frozenset(view.rivals) for run in runs for view in run.views.values()}) > 1:
        unlike.append("strategies")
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


def _row(
    label: str,
    result: _Result,
    first: _Result,
    name: str,
    number: int,
    wanted: Sequence[fields.Field],
) -> list[Cell]:
    view = result.view
    difference = Cell(MISSING)
    if result is not first:
        difference = signed(figure_cell(result.score.growth - first.score.growth, points))
    return [
        view.cell(label)._replace(look=_look(view, label, number)),
        Cell(_with_lag(name, view)),
        cell_of(view, fields.FINAL, label),
        difference,
        # Bars are left out, as each run's have a scale of their own.
        *(cell_of(view, field, label)._replace(bar=None) for field in wanted),
    ]


def _table(views: dict[str, View], results: _Results) -> Table:
    places = {id(view): (name, number) for number, (name, view) in enumerate(views.items())}
    has_payments = any(view.has_payments for view in views.values())
    wanted = [*_OF_MONEY, *_FIELDS] if has_payments else _FIELDS
    rows = [
        _row(subject.label, result, own[0], *places[id(result.view)], wanted)
        for subject, own in results.items()
        for result in own
    ]
    columns = [
        STRATEGY,
        Column("Run", numeric=False),
        column_of(fields.FINAL),
        Column("Difference"),
    ]
    columns += map(column_of, wanted)
    note = sentences(
        "Difference is annual log growth over the same strategy's first run, and edge over the "
        "run's own benchmark. Both are in percentage points.",
        *dict.fromkeys(fields.sharpe(view.summary["options"]).meaning for view in views.values()),
    )
    return Table("overlay", "Each strategy in each run", columns, rows, note)


def _figure(
    views: dict[str, View],
    values: Callable[[View, str], Floats | None],
    form: str,
    y: Spec,
    height: int,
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
            if own is None:
                continue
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


def _balances(views: dict[str, View]) -> Chart:
    money = {id(view): balances(view) for view in views.values()}
    axis = style.axis("Money", tickformat=",.9~g", rangemode="tozero")
    spec = _figure(views, lambda view, label: money[id(view)].get(label), ",.0f", axis, height=380)
    return Chart("overlay_balance", "Balance", spec, "Colours are strategies and dashes are runs.")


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
        *_lead(runs),
        _likeness(runs, conditions),
        *glossary(summaries, leaders_in(view for run in runs for view in run.views.values())),
        *shared_cautions(summaries),
        _table(views, results),
        _balances(views) if all(view.has_payments for view in views.values()) else _wealth(views),
        _drawdowns(views),
        _answers(views),
        _conditions_table(runs, conditions),
    ]
