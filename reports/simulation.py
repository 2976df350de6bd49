"""The page of a simulation: the answers, the fan, the outcome by start, and what could be drawn."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mtportfolio.errors import unknown
from mtportfolio.reports.file_names import without_folders
from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import (
    Answers,
    Block,
    Bullets,
    Cell,
    Chart,
    Column,
    Facts,
    Glossary,
    Section,
    Table,
    Text,
    switch,
)
from mtportfolio.reports.html.cells import Writer, figure_cell, frame_table
from mtportfolio.reports.html.page import Page, plotly_figure
from mtportfolio.reports.html.style import Look, Spec
from mtportfolio.reports.html.tables import STRATEGY
from mtportfolio.reports.notebook import display
from mtportfolio.reports.sections.cautions import cautions
from mtportfolio.reports.sections.glossary import known_names
from mtportfolio.reports.sections.inputs import how_to_repeat, trading_terms
from mtportfolio.reports.text import numbers, phrases
from mtportfolio.reports.text import simulation as words
from mtportfolio.reports.text.fields import GROWTH_OF_ONE, meanings
from mtportfolio.reports.text.numbers import counted, marked
from mtportfolio.reports.text.plans import NOMINAL, REAL
from mtportfolio.reports.view import name_cell, wealth_axis
from mtportfolio.storage.simulation import (
    HISTORICAL,
    PERCENTILES,
    RESAMPLED,
    SimulationData,
    SimulationSummary,
    simulated_rows,
)
from mtportfolio.storage.summaries import is_in_money

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_KINDS = {HISTORICAL: "Historical", RESAMPLED: "Resampled"}
_FAN_TITLES = {
    "p5": "5th percentile",
    "p25": "25th",
    "median": "Median",
    "p75": "75th",
    "p95": "95th",
}
_BANDS = {"Nine paths in ten": ("p5", "p95", 0.13), "Half of the paths": ("p25", "p75", 0.25)}
_PATH_COLUMNS: dict[str, tuple[str, Writer]] = {
    "safe_withdrawal": ("Safe withdrawal", numbers.sum_of_money),
    "lowest_withdrawal": ("Lowest withdrawal", numbers.sum_of_money),
    "years_lasted": ("Ran out after, years", numbers.tenths),
    "final_balance": ("Final balance", numbers.sum_of_money),
    "real_final_balance": ("Real final balance", numbers.sum_of_money),
    "final_wealth": ("Final wealth", numbers.wealth),
    "edge": ("Edge", numbers.points),
    "max_drawdown": ("Max drawdown", numbers.percent),
}
_WORST_SHOWN = 12  # Starts on the page. The workbook has them all.
_FAN_ROWS = 8  # On the page, after the opening's. The workbook has them all.
_YEARS_APART = (0.25, 1, 2, 5, 10, 50)
_CURVE_POINTS = 200
_TABLE_STEPS = 12  # Sizes of withdrawal, roughly
_ROUND_STEPS = np.array([1, 2, 2.5, 5, 10])


@dataclass(frozen=True)
class _View:
    """A simulation on a page."""

    data: SimulationData

    @property
    def summary(self) -> SimulationSummary:
        return self.data.summary

    @cached_property
    def looks(self) -> dict[str, Look]:
        rows = simulated_rows(self.summary)
        yardsticks = {label: Look(style.INDEX) for label, row in rows.items() if row["is_index"]}
        yardsticks[self.summary["benchmark"]] = Look(style.BENCHMARK)
        return style.looks(rows, yardsticks, [label for label in rows if rows[label]["hindsight"]])

    def name(self, label: str) -> str:
        return marked(label, simulated_rows(self.summary)[label]["hindsight"])

    def labels(self, kind: str) -> list[str]:
        """The rows that ran on one kind of path, best first, and then the benchmark."""
        ran = words.rows_on(self.summary, kind)
        return sorted(ran, key=lambda label: label == self.summary["benchmark"])

    def paths(self, kind: str, label: str) -> pd.DataFrame:
        table = self.data.historical if kind == HISTORICAL else self.data.resampled
        return table[table["strategy"] == label]

    def by_kind(self, build: Callable[["_View", str], list[Block]]) -> list[Block]:
        """A switch between the kinds of path."""
        options = {name: build(self, kind) for kind, name in _KINDS.items() if self.labels(kind)}
        return switch("Paths", options)


def _metrics(view: _View, kind: str) -> list[Block]:
    summary = view.summary
    shown = words.columns(summary, kind)
    rows = []
    for label, row in words.rows_on(summary, kind).items():
        cells = [name_cell(label, row["hindsight"], view.looks[label])]
        for column in shown:
            value = None if words.is_moot(summary, column, label) else column.read(row)
            cells.append(figure_cell(value, column.write))
        if kind == HISTORICAL:
            cells.append(Cell(words.opening_of(row["worst_start"])))
        rows.append(cells)
    if not rows:
        return []
    columns = [STRATEGY, *(Column(one.title) for one in shown)]
    if kind == HISTORICAL:
        columns.append(Column("Worst start"))
    note = meanings(shown)
    if any(one.write is numbers.safe_sum for one in shown):
        where = "from every start" if kind == HISTORICAL else "on 95% of the paths"
        note = phrases.sentences(f"The safe withdrawal was paid in full {where}.", note)
    return [Table(kind, words.title(summary, kind), columns, rows, note)]


def _result(view: _View, on_page: bool = True) -> list[Block]:
    summary = view.summary
    stretched = words.stretched(summary)
    names = {row["strategy"] for row in simulated_rows(summary).values()}
    known = known_names(names, f"each {summary['turns'] or 'group of assets'}")
    return [
        *([Text(stretched, "warning")] if stretched else []),
        Answers(words.answers(summary)),
        *([Glossary(known)] if known else []),
        Text(words.caveats(summary), "note"),
        *cautions(summary, summary["paths"]["years"], on_page),
        *_metrics(view, HISTORICAL),
        *_metrics(view, RESAMPLED),
    ]


def _band(name: str, fan: pd.DataFrame, look: Look) -> Spec:
    """The area between two percentiles, as one closed outline."""
    low, high, opacity = _BANDS[name]
    x = np.append(fan["year"], fan["year"][::-1])
    y = np.append(fan[high], fan[low][::-1])
    red, green, blue = bytes.fromhex(look.color[1:])
    shade = f"rgba({red},{green},{blue},{opacity})"
    outline = {"color": shade, "width": 0}
    return style.line(name, x, y, look, ",.4~g", fill="toself", fillcolor=shade, line=outline)


def _fan(view: _View, kind: str, label: str, is_real: bool) -> list[Block]:
    fans = view.data.fan
    fan = fans[(fans["paths"] == kind) & (fans["strategy"] == label) & (fans["real"] == is_real)]
    look = view.looks[label]
    in_money = is_in_money(view.summary["options"]) or view.summary["options"]["aum"] is not None
    noun = "balance" if in_money else "wealth"
    title = f"Real {noun}" if is_real else noun.title()
    axis = wealth_axis("Wealth per unit staked")
    if in_money:
        axis = style.axis(
            "Money of the opening" if is_real else "Money", tickformat=",.9~g", rangemode="tozero"
        )
    years = fan["year"].to_numpy()
    hover = ",.0f" if in_money else ",.4~g"
    median = style.line("Median", years, fan["median"].to_numpy(), look, hover)
    traces = [*(_band(name, fan, look) for name in _BANDS), median]
    spec = style.figure(
        traces, style.axis("Years from the opening", showgrid=False), axis, height=380
    )
    note = "The percentiles are found for each date separately, so no one path follows a line."

    table = fan[list(PERCENTILES)].rename(columns=_FAN_TITLES)
    table.index = pd.Index(years, name="Year")
    write = numbers.sum_of_money if in_money else numbers.wealth
    writers: Mapping[str, Writer] = dict.fromkeys(table, write)
    whole = frame_table("fan", "", table, writers)
    every_row = [
        [Cell(f"{year:.4g}", year), *cells]
        for year, (_, *cells) in zip(years.tolist(), whole.rows, strict=True)
    ]
    step = next(one for one in _YEARS_APART if years[-1] <= one * _FAN_ROWS)
    is_shown = (years % step == 0) | (years == years[-1])
    rows = list(compress(every_row, is_shown))
    return [
        Chart("fan", f"{title} with {view.name(label)}", spec, note),
        Table("fan", "", whole.columns, rows, all_rows=lambda: every_row),
    ]


def _fans(view: _View, kind: str) -> list[Block]:
    def of(label: str) -> list[Block]:
        nominal = _fan(view, kind, label, is_real=False)
        if not words.is_real(view.summary):
            return nominal
        return switch("Money", {REAL: _fan(view, kind, label, is_real=True), NOMINAL: nominal})

    return switch("Strategy", {view.name(label): of(label) for label in view.labels(kind)})


def _measures(view: _View) -> list[str]:
    """The columns of the paths that are worth a chart by start, the most telling first."""
    paths = view.data.historical
    wanted = ["edge", "final_wealth"]
    if view.summary["options"]["flows"]:
        wanted = [
            "safe_withdrawal",
            "real_final_balance" if words.is_real(view.summary) else "final_balance",
            "lowest_withdrawal",
        ]
    return [name for name in wanted if paths[name].fillna(0).any()] or ["final_wealth"]


def _start_chart(view: _View, measure: str) -> Chart:
    title, _ = _PATH_COLUMNS[measure]
    scale = 100 if measure == "edge" else 1
    curves = []
    for rank, label in enumerate(view.labels(HISTORICAL), 1):
        if measure == "edge" and label == view.summary["benchmark"]:
            continue
        paths = view.paths(HISTORICAL, label)
        hover = ",.0f" if "balance" in measure or "withdrawal" in measure else ",.3~g"
        y = scale * paths[measure].to_numpy()
        curve = style.line(view.name(label), _starts(paths), y, view.looks[label], hover)
        curves.append(curve | {"legendrank": rank, "mode": "lines" if len(y) > 1 else "markers"})

    shapes = []
    note = ""
    flow = words.withdrawal(view.summary)
    if measure == "safe_withdrawal" and flow is not None:
        shapes.append(style.rule(-flow.amount))
        note = "The dotted line is the plan's withdrawal. From starts below it, the money ran out."
        title = f"{title} {words.how_often(flow)}"
    unit = {"edge": "Points a year", "final_wealth": "Wealth per unit staked"}.get(measure, "Money")
    is_dated = view.summary["start"] is not None
    x = (
        style.axis("Opening", type="date", hoverformat="%Y-%m-%d")
        if is_dated
        else style.axis("Opening period")
    )
    y_axis = style.axis(unit, tickformat=",.9~g", rangemode="tozero")
    spec = style.figure(curves, x | {"showgrid": False}, y_axis, height=360, shapes=shapes)
    return Chart(f"{measure}_by_start", f"{title}, by start", spec, note)


def _starts(paths: pd.DataFrame) -> Any:
    starts = paths["start"]
    return starts.to_numpy().astype("datetime64[D]" if starts.dtype.kind == "M" else np.int64)


def _start_table(view: _View, label: str, measure: str) -> Table:
    paths = view.paths(HISTORICAL, label)
    names = [name for name in _PATH_COLUMNS if name in paths and paths[name].notna().any()]
    # The benchmark has no edge, and a ruin leaves none.
    if measure == "edge" and (paths["edge"].isna().any() or not paths["edge"].any()):
        measure = "final_wealth"
    titles = {name: _PATH_COLUMNS[name][0] for name in names}
    if "final_balance" in titles:
        titles["final_wealth"] = GROWTH_OF_ONE
    table = paths[names].rename(columns=titles)
    table.index = pd.Index(_starts(paths).astype(str), name="Start")
    writers = {title: _PATH_COLUMNS[name][1] for name, title in titles.items()}
    worst = table.iloc[np.argsort(paths[measure].to_numpy(), kind="stable")[:_WORST_SHOWN]]
    shown = frame_table("starts", "", worst, writers)
    is_cut = len(worst) < len(table)
    notes = [f"Edge is annual log growth over {view.summary['benchmark']}, in points."]
    if view.summary["options"]["flows"]:
        notes.append(
            "It, the growth of 1 and the drawdown leave out payments and inflation, and go on "
            "after the money ran out."
        )
    if is_cut:
        notes.append("The workbook has every start.")
    order = titles[measure].lower()
    return Table(
        "starts",
        f"The worst starts, by {order}" if is_cut else f"The starts, from the lowest {order}",
        shown.columns,
        shown.rows,
        phrases.sentences(*notes),
        all_rows=lambda: frame_table("starts", "", table, writers).rows,
    )


def _by_start(view: _View) -> list[Block]:
    labels = view.labels(HISTORICAL)
    if not labels:
        return []
    measures = _measures(view)
    charts = {_PATH_COLUMNS[name][0]: [_start_chart(view, name)] for name in measures}
    tables = {view.name(label): [_start_table(view, label, measures[0])] for label in labels}
    return [*switch("Outcome", charts, named=False), *switch("Strategy", tables)]


def _success(safe: Any, sizes: Any) -> Any:
    """The share of the paths on which each size of withdrawal is safe. `safe` is sorted."""
    return 1 - safe.searchsorted(sizes, side="left") / len(safe)


def _round_sizes(low: float, high: float) -> Any:
    """About a dozen round numbers, from `low` or below to `high` or above."""
    rough = (high - low) / _TABLE_STEPS
    steps = _ROUND_STEPS * 10.0 ** np.floor(np.log10(rough))
    step = steps[steps >= rough][0]
    return step * np.arange(np.floor(low / step), np.ceil(high / step) + 1)


def _success_by_size(view: _View, kind: str) -> list[Block]:
    flow = words.withdrawal(view.summary)
    if flow is None:
        return []
    safe = {
        label: np.sort(view.paths(kind, label)["safe_withdrawal"].dropna().to_numpy())
        for label in view.labels(kind)
    }
    if not all(map(len, safe.values())):
        return []
    planned = -flow.amount
    low = 0.9 * min(planned, *(np.percentile(own, 0.5) for own in safe.values()))
    high = 1.1 * max(planned, *(np.median(own) for own in safe.values()))
    sizes = _round_sizes(low, high)
    x = np.linspace(sizes[0], sizes[-1], _CURVE_POINTS)
    curves = [
        style.line(view.name(label), x, _success(own, x), view.looks[label], ".1%", legendrank=rank)
        for rank, (label, own) in enumerate(safe.items(), 1)
    ]
    unit = f"Withdrawal {words.how_often(flow)}"
    spec = style.figure(
        curves,
        style.axis(unit, tickformat=",.9~g", hoverformat=",.0f", showgrid=False),
        style.axis("Paths on which it lasted", tickformat=".0%", range=[0, 1.02]),
        shapes=[style.rule(planned, upright=True)],
    )
    note = "The dotted line is the plan's withdrawal."
    if kind == HISTORICAL:
        note += f" These are {words.title(view.summary, kind)}."

    sizes = np.union1d(sizes, planned)
    columns = [Column(unit), *(Column(view.name(label)) for label in safe)]
    rows = [
        [
            figure_cell(size, numbers.sum_of_money)._replace(bold=bool(size == planned)),
            *(
                figure_cell(float(_success(own, size)), numbers.rate_of_success)
                for own in safe.values()
            ),
        ]
        for size in sizes.tolist()
    ]
    return [
        Chart("success", "How often each withdrawal lasted", spec, note),
        Table("success", "", columns, rows),
    ]


def _inputs(view: _View) -> list[Block]:
    summary = view.summary
    counts = summary["paths"]
    facts = [
        ("Market", f"{summary['market']}, {counted(len(summary['assets']), 'asset')}"),
        ("Span", phrases.span(summary)),
        ("Starts", f"{counts['starts']}: {words.title(summary, HISTORICAL)}"),
        ("Resampled", f"{counts['resampled']:,} paths, seed {counts['seed']}"),
        *phrases.stated(summary["options"]),
        ("Data fingerprint", summary["fingerprint"][:16]),
        ("Run with", f"mtportfolio {summary['version']}"),
    ]
    notices = [Bullets(summary["notices"], "Notices")] if summary["notices"] else []
    return [Facts(facts), *notices, *how_to_repeat(summary)]


def _title(summary: Any) -> str:
    return f"{words.length(summary)} from many starts, on {phrases.market_title(summary)}"


def _facts(summary: Any) -> list[str]:
    return [phrases.span(summary), *trading_terms(summary)]


def page_of(data: SimulationData) -> Page:
    """The report of a simulation."""
    view = _View(without_folders(data))
    sections = [
        Section("result", "The result", _result(view), "Result"),
        Section("fan", "How far apart did the paths go?", view.by_kind(_fans), "Fan"),
        Section("starts", "How much did the start matter?", _by_start(view), "Starts"),
        Section("drawn", "How much could be drawn?", view.by_kind(_success_by_size), "Withdrawal"),
        Section("inputs", "What went in?", _inputs(view), "Inputs"),
    ]
    return Page(_title(view.summary), _facts(view.summary), sections)


def notebook_html(data: SimulationData) -> str:
    """A compact display for a notebook, with no script."""
    view = _View(without_folders(data))
    return display(_title(view.summary), _facts(view.summary), _result(view, on_page=False))


def figures(data: SimulationData) -> dict[str, "Figure"]:
    """Each chart of the page, by a name such as `fan/Historical/ucrp`."""
    return page_of(data).figures()


def named_figure(data: SimulationData, name: str) -> "Figure":
    """One of those charts."""
    charts = page_of(data).charts()
    if name not in charts:
        raise unknown("chart", name, charts, "in this result")
    return plotly_figure(charts[name])


def main_figure(data: SimulationData) -> "Figure":
    """The first fan."""
    return plotly_figure(next(iter(page_of(data).charts().values())))
