"""The report of one or more runs: a page, its figures, or a display for a notebook."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Section, Text, switch
from mtportfolio.reports.html.page import figures_in, page
from mtportfolio.reports.html.style import Look
from mtportfolio.reports.notebook import display
from mtportfolio.reports.sections import capacity
from mtportfolio.reports.sections.attribution import attribution
from mtportfolio.reports.sections.costs import costs
from mtportfolio.reports.sections.glossary import glossary
from mtportfolio.reports.sections.holdings import holdings
from mtportfolio.reports.sections.inputs import inputs, terms
from mtportfolio.reports.sections.learning import learning
from mtportfolio.reports.sections.limits import limits, limits_table
from mtportfolio.reports.sections.markets import across_markets
from mtportfolio.reports.sections.outcome import deflated, headline, wealth_charts
from mtportfolio.reports.sections.overlay import overlay, run_names
from mtportfolio.reports.sections.risk import risk
from mtportfolio.reports.sections.slots import signals_table, slots
from mtportfolio.reports.sections.sweep import caveat, grid
from mtportfolio.reports.sections.verdict import cautions, verdict
from mtportfolio.reports.sections.yardsticks import against_index, index_table
from mtportfolio.reports.text.answers import part_of
from mtportfolio.reports.text.numbers import counted, numbered
from mtportfolio.reports.view import MAX_SHOWN, View, is_hindsight
from mtportfolio.storage.data import BacktestData, ComparisonData, Summary, SweepData

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Saved = BacktestData | ComparisonData | SweepData


# Each section that one market's view gives: its name in the menu, its title and its blocks
_DETAIL: tuple[tuple[str, str, Callable[[View], list[Block]]], ...] = (
    ("Index", "Did it beat the index?", against_index),
    ("Capacity", capacity.QUESTION, capacity.capacity),
    ("Limits", "What did the limits do?", limits),
    ("Trading", "Would it survive trading?", costs),
    ("Attribution", "Where did the gain come from?", attribution),
    ("Learning", "What did learning and sharing do?", learning),
    ("Slots", "Which slots paid?", slots),
    ("Risk", "What was the risk?", risk),
    ("Holdings", "What did it hold?", holdings),
)


class _Panel(NamedTuple):
    """One market of one run, and the name of that run's folder."""

    run: Saved
    view: View
    folder: str


def _backtests(run: Saved) -> list[BacktestData]:
    if isinstance(run, ComparisonData):
        return list(run.backtests.values())
    return [run.backtest if isinstance(run, SweepData) else run]


def _looks(summaries: Sequence[Summary]) -> dict[str, Look]:
    entries = [item for summary in summaries for item in summary["strategies"].items()]
    if len(dict(entries)) > len(style.PALETTE):  # The plain lines go to the leaders.
        entries.sort(key=lambda item: (item[1]["hindsight"], -(item[1]["cagr"] or 0)))
    labels = [*(label for label, _ in entries), *(one["benchmark"] for one in summaries)]
    dotted = [label for label in labels if any(is_hindsight(one, label) for one in summaries)]
    fair = [one["fair_benchmark"]["label"] for one in summaries if one.get("fair_benchmark")]
    yardsticks = {label: Look(style.INDEX) for label, entry in entries if entry.get("is_index")}
    yardsticks |= dict.fromkeys(fair, Look(style.FAIR_BENCHMARK))
    return style.looks(
        labels, yardsticks | {summaries[0]["benchmark"]: Look(style.BENCHMARK)}, dotted
    )


def _panels(runs: Sequence[Saved], folders: Sequence[str]) -> dict[str, _Panel]:
    parts = [
        (run, data, folder)
        for run, folder in zip(runs, folders, strict=True)
        for data in _backtests(run)
    ]
    summaries = [data.summary for _, data, _ in parts]
    looks = _looks(summaries)
    panels = [_Panel(run, View(data, looks, 1 / len(parts)), folder) for run, data, folder in parts]
    titles = [summary["market"] for summary in summaries]
    if len(runs) > 1:
        titles = run_names(summaries, [panel.folder for panel in panels])
    return dict(zip(titles, panels, strict=True))


def _opening(panel: _Panel) -> list[Block]:
    """The answers, what the names mean, and what flatters the result."""
    summary, names = panel.view.summary, []
    if len(_backtests(panel.run)) == 1:  # Otherwise they stand above.
        names = glossary([summary], caveat(summary) if isinstance(panel.run, SweepData) else None)
    return [verdict(panel.view), *names, *cautions(summary)]


def _sections(runs: Sequence[Saved], panels: dict[str, _Panel]) -> list[Section]:
    views = {name: panel.view for name, panel in panels.items()}
    several, part = len(runs) > 1, part_of(runs[0].summary)
    noun = "run" if several else part

    def each(build: Callable[[_Panel], list[Block]]) -> list[Block]:
        options = {name: build(panel) for name, panel in panels.items()}
        return switch(noun.title(), options) if len(panels) > 1 else next(iter(options.values()))

    def detail(short: str, title: str, build: Callable[[View], list[Block]]) -> Section:
        return Section(short.lower(), title, each(lambda panel: build(panel.view)), short)

    def result(panel: _Panel) -> list[Block]:
        where = [Text(" · ".join(terms(panel.view.summary)), "note")] if len(panels) > 1 else []
        table, charts = headline(panel.view), wealth_charts(panel.view)
        main = charts + table if len(panel.view.entries) > MAX_SHOWN else table + charts
        return [*where, *_opening(panel), *main, *deflated(panel.view)]

    looks = next(iter(views.values())).looks
    compared = {
        one.folder: one.run for one in panels.values() if isinstance(one.run, ComparisonData)
    }
    boards = {folder: across_markets(run.summary, looks) for folder, run in compared.items()}
    board = switch("Comparison", boards) if several else next(iter(boards.values()), [])
    cells = each(lambda panel: grid(panel.run) if isinstance(panel.run, SweepData) else [])
    went_in = each(lambda panel: inputs(panel.view, panel.run.summary))
    overlaid = overlay(views, [panel.folder for panel in panels.values()]) if several else []
    in_each = f"The result of each {noun}" if len(panels) > 1 else "The result"
    return [
        Section("runs", "How do the runs compare?", overlaid, "Runs"),
        Section("markets", f"The result over all {part}s", board, f"{part.title()}s"),
        Section("result", in_each, each(result), "Result"),
        Section("grid", "How much do the parameters matter?", cells, "Grid"),
        *(detail(*section) for section in _DETAIL),
        Section("inputs", "What went in?", went_in, "Inputs"),
    ]


def _title(run: Saved) -> str:
    summary = run.summary
    if isinstance(run, SweepData):
        return f"Sweep of {summary['strategy']} on {summary['market']}"
    if isinstance(run, BacktestData):
        return f"Backtest on {summary['market']}"
    where = summary["market"] or counted(len(run.backtests), part_of(summary))
    if (years := summary.get("windows")) and not summary["market"]:
        where += f" of {years:g} year{'s' * (years != 1)}"
    count = sum(not entry.get("is_index") for entry in summary["strategies"].values())
    return f"{counted(count, 'strategy', 'strategies')} on {where}"


def render(runs: Sequence[Saved], names: Sequence[str] | None = None) -> str:
    """One offline HTML page. Several runs are overlaid, and `names` are those of their folders."""
    folders = numbered(names or [f"run {number}" for number in range(1, len(runs) + 1)])
    panels = _panels(runs, folders)
    if len(runs) == 1:
        return page(_title(runs[0]), terms(runs[0].summary), _sections(runs, panels))
    facts = list(panels) if len(panels) == len(runs) else folders
    return page(f"{len(runs)} runs side by side", facts, _sections(runs, panels))


def figures(run: Saved) -> dict[str, "Figure"]:
    """Each chart of the run's page, by a name such as `wealth` or `weights/mt-eg`."""
    return figures_in(_sections([run], _panels([run], [""])))


def notebook_html(run: Saved) -> str:
    """A compact display for a notebook, with no script."""
    first, *others = _panels([run], [""]).values()
    title, facts, view = _title(run), terms(run.summary), first.view
    if others:
        return display(title, facts, across_markets(run.summary, view.looks), None)
    asked_for = [
        *index_table(view, "Against the index"),
        *capacity.capacity_table(view),
        *limits_table(view, "Limits"),
        *signals_table(view),
    ]
    return display(title, facts, [*_opening(first), *headline(view)], view, asked_for)
