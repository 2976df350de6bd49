"""The report of one or more runs: a page, its figures, or a display for a notebook."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from mtportfolio.errors import unknown
from mtportfolio.reports.differences import run_names
from mtportfolio.reports.file_names import without_folders
from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Section, Text, switch
from mtportfolio.reports.html.page import Page, plotly_figure
from mtportfolio.reports.html.style import Look
from mtportfolio.reports.notebook import display
from mtportfolio.reports.sections import balance, capacity, exposure
from mtportfolio.reports.sections.attribution import attribution
from mtportfolio.reports.sections.borrowed import borrowed
from mtportfolio.reports.sections.cautions import cautions
from mtportfolio.reports.sections.costs import costs
from mtportfolio.reports.sections.factors import factors, factors_table
from mtportfolio.reports.sections.glossary import glossary
from mtportfolio.reports.sections.holdings import holdings
from mtportfolio.reports.sections.inputs import inputs, terms, trading_terms
from mtportfolio.reports.sections.learning import learning
from mtportfolio.reports.sections.limits import limits, limits_table
from mtportfolio.reports.sections.markets import across_markets, edges_chart
from mtportfolio.reports.sections.outcome import deflated, headline, wealth_chart, wealth_charts
from mtportfolio.reports.sections.overlay import Run, overlay
from mtportfolio.reports.sections.risk import risk
from mtportfolio.reports.sections.signals import signals
from mtportfolio.reports.sections.slots import signals_table, slots
from mtportfolio.reports.sections.sweep import caveat, grid
from mtportfolio.reports.sections.verdict import verdict
from mtportfolio.reports.sections.yardsticks import against_index, index_table
from mtportfolio.reports.sections.years import years
from mtportfolio.reports.text.answers import part_of
from mtportfolio.reports.text.money import AFTER_DEPLETION
from mtportfolio.reports.text.numbers import counted, numbered
from mtportfolio.reports.text.phrases import market_title
from mtportfolio.reports.view import MAX_SHOWN, View, is_hindsight, leaders_in
from mtportfolio.storage.data import BacktestData, ComparisonData, Saved, SweepData
from mtportfolio.storage.summaries import MarketSummary
from mtportfolio.storage.verdict import verdict_across

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

# What files are called that say what kind of number they hold, and not of which market
# Each section that one market's view gives: its name in the menu, its title and its blocks
_DETAIL: tuple[tuple[str, str, Callable[[View], list[Block]]], ...] = (
    ("Exposure", exposure.QUESTION, exposure.exposure),
    ("Index", "Did it beat the index?", against_index),
    ("Factors", "Do the factors explain it?", factors),
    ("Capacity", capacity.QUESTION, capacity.capacity),
    ("Limits", "What did the limits do?", limits),
    ("Trading", "Would it survive trading?", costs),
    ("Attribution", "Which assets made and lost the money?", attribution),
    ("Years", "Which years made and lost the money?", years),
    ("Learning", "What did learning and sharing do?", learning),
    ("Borrowing", "What did other markets teach it?", borrowed),
    ("Signals", "Which signals work?", signals),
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
    if isinstance(run, SweepData):
        return [run.backtest]
    return [run]


def _leaders_first(summaries: Sequence[MarketSummary]) -> list[str]:
    """Every label, by its mean growth over the markets. Hindsight comes last."""
    growth: dict[str, list[float]] = {}
    for summary in summaries:
        for label, entry in summary["strategies"].items():
            own = -float("inf") if entry["hindsight"] else entry["log_wealth"] / summary["years"]
            growth.setdefault(label, []).append(own)
    return sorted(growth, key=lambda label: -fmean(growth[label]))


def _looks(summaries: Sequence[MarketSummary]) -> dict[str, Look]:
    entries = {label: one for summary in summaries for label, one in summary["strategies"].items()}
    labels = list(entries)
    if len(labels) > len(style.PALETTE):  # The plain lines go to the leaders.
        labels = _leaders_first(summaries)
    labels += [summary["benchmark"] for summary in summaries]
    dotted = [label for label in labels if any(is_hindsight(one, label) for one in summaries)]
    yardsticks = {label: Look(style.INDEX) for label, one in entries.items() if one.get("is_index")}
    yardsticks[summaries[0]["benchmark"]] = Look(style.BENCHMARK)
    return style.looks(labels, yardsticks, dotted)


def _panels(runs: Sequence[Saved], folders: Sequence[str]) -> dict[str, _Panel]:
    """Each market of each run, by the name that the page gives it."""
    summaries = [data.summary for run in runs for data in _backtests(run)]
    looks = _looks(summaries)
    panels = [
        _Panel(run, View(data, looks, share=1 / len(summaries)), folder)
        for run, folder in zip(runs, folders, strict=True)
        for data in _backtests(run)
    ]
    names = [summary["market"] for summary in summaries]
    if len(runs) > 1:
        names = run_names([[summary] for summary in summaries], [panel.folder for panel in panels])
    return dict(zip(names, panels, strict=True))


def _opening(panel: _Panel, on_page: bool = True) -> list[Block]:
    """The answers, what the names mean, and what flatters the result."""
    summary = panel.view.summary
    blocks: list[Block] = [verdict(panel.view)]
    if isinstance(panel.run, SweepData):
        blocks += glossary([summary], leaders_in([panel.view]), caveat(panel.run.summary))
    else:
        blocks += glossary([summary], leaders_in([panel.view]))
    return blocks + cautions(summary, summary["years"], on_page)


def _result(panel: _Panel, is_alone: bool) -> list[Block]:
    view = panel.view
    blocks = _opening(panel)
    if not is_alone:
        blocks.insert(0, Text(" · ".join(terms(view.summary)), "note"))
    return blocks + (balance.balance(view) if view.has_payments else _growth(view))


def _growth(view: View) -> list[Block]:
    """The figures per unit staked."""
    if len(view.entries) > MAX_SHOWN:  # A long table would push the chart off the first screens.
        return [*wealth_charts(view), headline(view), *deflated(view)]
    return [headline(view), *wealth_charts(view), *deflated(view)]


def _growth_beside_payments(view: View) -> list[Block]:
    if not view.has_payments:
        return []
    warning = [Text(AFTER_DEPLETION, "warning")] if balance.emptied(view) else []
    return [*warning, *_growth(view)]


def _balance_without_payments(view: View) -> list[Block]:
    return [] if view.has_payments else balance.balance(view)


def _grid(panel: _Panel) -> list[Block]:
    return grid(panel.run) if isinstance(panel.run, SweepData) else []


def _panel_sections(panels: dict[str, _Panel], noun: str) -> list[Section]:
    """The sections that show one market of one run at a time. A panel is called a `noun`."""
    is_alone = len(panels) == 1

    def section(short: str, title: str, build: Callable[[_Panel], list[Block]]) -> Section:
        options = {name: build(panel) for name, panel in panels.items()}
        blocks = next(iter(options.values())) if is_alone else switch(noun.title(), options)
        return Section(short.lower(), title, blocks, short)

    def detail(short: str, title: str, build: Callable[[View], list[Block]]) -> Section:
        return section(short, title, lambda panel: build(panel.view))

    title = "The result" if is_alone else f"The result of each {noun}"
    return [
        section("Result", title, lambda panel: _result(panel, is_alone)),
        detail("Growth", "How did each grow, per unit staked?", _growth_beside_payments),
        detail("Balance", balance.QUESTION, _balance_without_payments),
        section("Grid", "How much do the parameters matter?", _grid),
        *(detail(*one) for one in _DETAIL),
        section("Inputs", "What went in?", lambda panel: inputs(panel.view, panel.run)),
    ]


def _part(run: Saved) -> str:
    return part_of(run.summary) if isinstance(run, ComparisonData) else "market"


def _board(run: Saved, panels: dict[str, _Panel]) -> list[Block]:
    if not isinstance(run, ComparisonData):
        return []
    return across_markets(
        run.summary, [panel.view for panel in panels.values() if panel.run is run]
    )


def _boards_section(part: str, blocks: list[Block]) -> Section:
    return Section("markets", f"The result over all {part}s", blocks, f"{part.title()}s")


def _title(run: Saved) -> str:
    where = market_title(_backtests(run)[0].summary)
    if isinstance(run, SweepData):
        return f"Sweep of {run.summary['strategy']} on {where}"
    if isinstance(run, BacktestData):
        return f"Backtest on {where}"
    if len(run.backtests) > 1:
        where = counted(len(run.backtests), _part(run))
        if length := run.summary.get("windows"):
            where += f" of {length:g} {'year' if length == 1 else 'years'}"
    traded = [one for one in run.summary["strategies"].values() if not one.get("is_index")]
    return f"{counted(len(traded), 'strategy', 'strategies')} on {where}"


def _facts(run: Saved) -> list[str]:
    first, *others = _backtests(run)
    return trading_terms(run.summary) if others else terms(first.summary)


def page_of(run: Saved) -> Page:
    """The report of one run."""
    return _page(without_folders(run))


def _page(run: Saved) -> Page:
    panels = _panels([run], [""])
    board = _boards_section(_part(run), _board(run, panels))
    return Page(_title(run), _facts(run), [board, *_panel_sections(panels, _part(run))])


def _overlaid(runs: Sequence[Saved], folders: Sequence[str]) -> Page:
    panels = _panels(runs, folders)
    names = run_names([[data.summary for data in _backtests(run)] for run in runs], folders)
    overlaid = []
    for name, folder in zip(names, folders, strict=True):
        views = {title: panel.view for title, panel in panels.items() if panel.folder == folder}
        overlaid.append(Run(name, folder, views))
    boards = {name: _board(run, panels) for name, run in zip(names, runs, strict=True)}
    sections = [
        Section("runs", "Which run did better?", overlay(overlaid), "Runs"),
        _boards_section(_part(runs[0]), switch("Comparison", boards)),
        *_panel_sections(panels, "run"),
    ]
    return Page(f"{len(runs)} runs side by side", names, sections)


def render(runs: Sequence[Saved], folders: Sequence[str] | None = None) -> str:
    """One offline HTML page. Several runs are overlaid, with the names of their `folders`."""
    if len(runs) == 1:
        return page_of(runs[0]).html()
    folders = folders or [f"run {number}" for number in range(1, len(runs) + 1)]
    return _overlaid(without_folders(list(runs)), numbered(folders)).html()


def figures(run: Saved) -> dict[str, "Figure"]:
    """Each chart of the run's page, by a name such as `wealth` or `weights/mt-eg`."""
    return _page(run).figures()


def named_figure(run: Saved, name: str) -> "Figure":
    """One of those charts."""
    charts = _page(run).charts()
    if name not in charts:
        raise unknown("chart", name, charts, "in this result")
    return plotly_figure(charts[name])


def main_figure(run: Saved) -> "Figure":
    """One market's wealth, or with payments its balances, or the edges in several markets."""
    first, *others = _panels([run], [""]).values()
    charts = []
    if others and isinstance(run, ComparisonData):
        charts = edges_chart(run.summary, verdict_across(run.summary), first.view.looks)
    if not charts:
        charts = [(balance.balance_chart if first.view.has_payments else wealth_chart)(first.view)]
    return plotly_figure(charts[0])


def notebook_html(run: Saved) -> str:
    """A compact display for a notebook, with no script."""
    run = without_folders(run)
    first, *others = _panels([run], [""]).values()
    view = first.view
    if others and isinstance(run, ComparisonData):
        blocks = across_markets(
            run.summary, [view, *(panel.view for panel in others)], on_page=False
        )
        return display(_title(run), _facts(run), blocks)
    asked_for = [
        *balance.balance_table(view, "In money"),
        *exposure.exposure_tables(view),
        *index_table(view, "Against the index"),
        *factors_table(view, "Factors"),
        *capacity.capacity_table(view),
        *limits_table(view, "Limits"),
        *signals_table(view),
    ]
    blocks = _opening(first, on_page=False)
    if view.has_payments:  # The picture is of wealth, which goes on after an account is empty.
        money, *others_asked = asked_for
        return display(_title(run), _facts(run), [*blocks, money, headline(view), *others_asked])
    return display(_title(run), _facts(run), [*blocks, headline(view)], view, asked_for)
