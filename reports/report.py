"""The report of one or more runs: a page, its figures, or a display for a notebook."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Section, Text, switch
from mtportfolio.reports.html.page import figures_in, page
from mtportfolio.reports.notebook import display
from mtportfolio.reports.sections.costs import costs
from mtportfolio.reports.sections.holdings import holdings
from mtportfolio.reports.sections.inputs import inputs, terms
from mtportfolio.reports.sections.learning import learning
from mtportfolio.reports.sections.markets import across_markets
from mtportfolio.reports.sections.outcome import headline, wealth_charts
from mtportfolio.reports.sections.overlay import overlay
from mtportfolio.reports.sections.risk import risk
from mtportfolio.reports.sections.sweep import caveat, grid
from mtportfolio.reports.sections.verdict import verdict
from mtportfolio.reports.text.numbers import counted
from mtportfolio.reports.view import MAX_SHOWN, View, is_hindsight
from mtportfolio.storage.data import BacktestData, ComparisonData, SweepData

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Saved = BacktestData | ComparisonData | SweepData


class _Panel(NamedTuple):
    """One market of one run."""

    run: Saved
    view: View


def _backtests(run: Saved) -> list[BacktestData]:
    if isinstance(run, ComparisonData):
        return list(run.backtests.values())
    return [run.backtest if isinstance(run, SweepData) else run]


def _distinct(names: Sequence[str]) -> list[str]:
    """Names that repeat get their place in the list."""
    while repeated := {name for name, count in Counter(names).items() if count > 1}:
        names = [f"{name} #{k}" if name in repeated else name for k, name in enumerate(names, 1)]
    return list(names)


def _panels(runs: Sequence[Saved], names: Sequence[str]) -> dict[str, _Panel]:
    summaries = [data.summary for run in runs for data in _backtests(run)]
    entries = [item for summary in summaries for item in summary["strategies"].items()]
    if len(dict(entries)) > len(style.PALETTE):  # The plain lines go to the leaders.
        entries.sort(key=lambda item: (item[1]["hindsight"], -(item[1]["cagr"] or 0)))
    labels = [*(label for label, _ in entries), *(one["benchmark"] for one in summaries)]
    dotted = [label for label in labels if any(is_hindsight(one, label) for one in summaries)]
    looks = style.looks(labels, summaries[0]["benchmark"], dotted)
    titles, panels = [], []
    for name, run in zip(names, runs, strict=True):
        for data in _backtests(run):
            market, several = data.summary["market"], len(_backtests(run)) > 1
            titles.append(market if len(runs) == 1 else f"{name}, {market}" if several else name)
            panels.append(_Panel(run, View(data, looks, 1 / len(summaries))))
    return dict(zip(_distinct(titles), panels, strict=True))


def _verdict(panel: _Panel) -> list[Block]:
    more = caveat(panel.run.summary) if isinstance(panel.run, SweepData) else []
    return verdict(panel.view, more)


def _sections(runs: Sequence[Saved], names: Sequence[str]) -> list[Section]:
    panels, several = _panels(runs, names), len(runs) > 1
    views = {name: panel.view for name, panel in panels.items()}

    def each(build: Callable[[_Panel], list[Block]]) -> list[Block]:
        options = {name: build(panel) for name, panel in panels.items()}
        if len(panels) == 1:
            return next(iter(options.values()))
        return switch("Run" if several else "Market", options)

    def result(panel: _Panel) -> list[Block]:
        where = [Text(" · ".join(terms(panel.view.summary)), "note")] if len(panels) > 1 else []
        table, charts = [headline(panel.view)], wealth_charts(panel.view)
        long = len(panel.view.entries) > MAX_SHOWN
        return [
            *where,
            *_verdict(panel),
            *(charts if long else table),
            *(table if long else charts),
        ]

    looks = next(iter(views.values())).looks
    boards = {
        name: across_markets(run.summary, looks)
        for name, run in zip(names, runs, strict=True)
        if isinstance(run, ComparisonData)
    }
    board = switch("Comparison", boards) if several else next(iter(boards.values()), [])
    cells = each(lambda panel: grid(panel.run) if isinstance(panel.run, SweepData) else [])
    went_in = each(lambda panel: inputs(panel.view, panel.run.summary))
    return [
        Section("runs", "How do the runs compare?", overlay(views) if several else [], "Runs"),
        Section("markets", "Who won across the markets?", board, "Markets"),
        Section("result", "Who won, and is it real?", each(result), "Result"),
        Section("grid", "How much do the parameters matter?", cells, "Grid"),
        Section("trading", "Would it survive trading?", each(lambda p: costs(p.view)), "Trading"),
        Section("risk", "What was the risk?", each(lambda p: risk(p.view)), "Risk"),
        Section(
            "learning",
            "What did learning and sharing do?",
            each(lambda p: learning(p.view)),
            "Learning",
        ),
        Section("holdings", "What did it hold?", each(lambda p: holdings(p.view)), "Holdings"),
        Section("inputs", "What went in?", went_in, "Inputs"),
    ]


def _title(run: Saved) -> str:
    summary = run.summary
    if isinstance(run, SweepData):
        return f"Sweep of {summary['strategy']} on {summary['market']}"
    if isinstance(run, BacktestData):
        return f"Backtest on {summary['market']}"
    where = summary["market"] or counted(len(run.backtests), "market")
    return f"{counted(len(summary['strategies']), 'strategy', 'strategies')} on {where}"


def render(runs: Sequence[Saved], names: Sequence[str] | None = None) -> str:
    """One offline HTML page. Several runs are overlaid, under their `names`."""
    names = _distinct(names or [f"run {number}" for number in range(1, len(runs) + 1)])
    if len(runs) == 1:
        return page(_title(runs[0]), terms(runs[0].summary), _sections(runs, names))
    return page(f"{len(runs)} runs side by side", names, _sections(runs, names))


def figures(run: Saved) -> dict[str, "Figure"]:
    """Each chart of the run's page, by a name such as `wealth` or `weights/mt-eg`."""
    return figures_in(_sections([run], [""]))


def notebook_html(run: Saved) -> str:
    """A compact display for a notebook, with no script."""
    first, *others = _panels([run], [""]).values()
    title, facts = _title(run), terms(run.summary)
    if others:
        return display(title, facts, across_markets(run.summary, first.view.looks), None)
    return display(title, facts, [*_verdict(first), headline(first.view)], first.view)
