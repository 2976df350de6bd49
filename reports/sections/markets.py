"""The strategies across several markets, or across the spans of `compare --windows`."""

from collections.abc import Mapping, Sequence

import numpy as np

from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Answers, Block, Cell, Chart, Column, Table
from mtportfolio.reports.html.cells import figure_cell
from mtportfolio.reports.html.style import Look, Spec
from mtportfolio.reports.html.tables import STRATEGY, gap_cell
from mtportfolio.reports.html.thinning import within
from mtportfolio.reports.sections import signals
from mtportfolio.reports.sections.cautions import cautions
from mtportfolio.reports.sections.glossary import glossary
from mtportfolio.reports.text import answers, fields
from mtportfolio.reports.text.answers import Gap, part_of
from mtportfolio.reports.text.luck import LUCK, luck_across
from mtportfolio.reports.text.money import deciding_means, ending
from mtportfolio.reports.text.numbers import interval, marked, points, whole
from mtportfolio.reports.text.sharing import SHARING, sharing_across
from mtportfolio.reports.text.winner import WHO, first_mt_eg, rank_rule, winner_across
from mtportfolio.reports.view import View, benchmark_of, leaders_in, name_cell
from mtportfolio.storage.summaries import ComparisonSummary
from mtportfolio.storage.verdict import (
    Verdict,
    rows_of,
    verdict_across,
)

_DRAWN = 4  # Strategies that the chart starts with
_SPREAD = 0.6  # The part of a market's row over which their points are spread
_OTHERS_SHIFT = 0.38  # The rest, once they are shown, lie below them.
_BOLD = (
    "An edge is bold, and called beyond noise, where its 95% interval leaves out zero. One in 20 "
    "does so by luck alone."
)


def _edges(summary: ComparisonSummary, label: str) -> list[Gap]:
    """A strategy's edge in each market, which is not a number after a ruin."""
    return [answers.edge_of(market["strategies"][label]) for market in summary["markets"].values()]


def _leaderboard(
    summary: ComparisonSummary, verdict: Verdict[str], looks: Mapping[str, Look]
) -> Table:
    """Markets are its last columns. Spans are many, and get a table of their own."""
    measures = fields.ACROSS_MARKETS
    means = deciding_means(summary, verdict)
    has_markets = not summary.get("windows")
    rows = []
    for label, rank in verdict.ranks(among=summary["strategies"]).items():
        standing = summary["strategies"][label]
        row = [name_cell(label, standing["hindsight"], looks[label]), figure_cell(rank, whole)]
        row += [figure_cell(mean.read(verdict.scores[label]), mean.write) for mean in means]
        row += [figure_cell(measure.read(standing), measure.write) for measure in measures]
        if has_markets:
            row += map(gap_cell, _edges(summary, label))
        rows.append(row)
    columns = [STRATEGY, Column("Rank"), *(Column(mean.title) for mean in means)]
    columns += [Column(measure.title) for measure in measures]
    note = (
        f"Edge is annual log growth over {benchmark_of(summary)}, in percentage points. The mean "
        f"counts each {part_of(summary)} equally, however short, and has no interval. "
        f"{rank_rule(summary)} Each figure is taken as a mean for that. Beat benchmark counts "
        f"the {part_of(summary)}s in which a strategy ranks above it."
    )
    if has_markets:
        columns += map(Column, summary["markets"])
        note += f" {_BOLD}"
    return Table("markets", "", columns, rows, note)


def _money(summary: ComparisonSummary, verdict: Verdict[str]) -> list[Block]:
    """With payments, what became of the money in each market."""
    if verdict.basis == "growth":
        return []
    labels = verdict.contenders
    rows = []
    for place, (name, market) in enumerate(summary["markets"].items()):
        entries = [rows_of(market)[label] for label in labels]
        cells = [Cell(ending(entry), entry["final_balance"]) for entry in entries]
        rows.append([Cell(name, order=place), *cells])
    columns = [Column(part_of(summary).title(), numeric=False), *map(Column, labels)]
    title = f"Final balance in each {part_of(summary)}, with the best strategy first"
    return [Table("final_balances", title, columns, rows)]


def _by_span(summary: ComparisonSummary, verdict: Verdict[str]) -> list[Block]:
    ranks = verdict.ranks(among=summary["strategies"])
    labels = [label for label in ranks if label != summary["benchmark"]]
    if not summary.get("windows") or not labels:
        return []
    names = [Cell(name, order=place) for place, name in enumerate(summary["markets"])]
    edges = [list(map(gap_cell, _edges(summary, label))) for label in labels]
    columns = [Column("Span", numeric=False)]
    columns += [
        Column(marked(label, summary["strategies"][label]["hindsight"])) for label in labels
    ]
    rows = list(zip(names, *edges, strict=True))
    note = f"Each span starts afresh, with nothing learnt from the others. {_BOLD}"
    return [Table("spans", "The same edges as a table", columns, rows, note)]


def _points(summary: ComparisonSummary, label: str, look: Look, shift: float) -> Spec:
    """A strategy's edge in each market, with its interval."""
    gaps = _edges(summary, label)
    edge, low, high = 100 * np.array(gaps, float).T
    return {
        "type": "scatter",
        "mode": "markers",
        "name": style.text(label),
        "x": edge,
        "y": np.arange(len(gaps)) + shift,
        "marker": look.marker | {"size": 8},
        "error_x": {
            "array": high - edge,
            "arrayminus": edge - low,
            "width": 0,
            "thickness": 1.3,
            "color": look.color,
        },
        "customdata": [
            f"{style.in_full(name)}<br>{points(gap.size)} ({interval(gap.low, gap.high)})"
            for name, gap in zip(summary["markets"], gaps, strict=True)
        ],
        "hovertemplate": "%{customdata}<extra>%{fullData.name}</extra>",
    }


def edges_chart(
    summary: ComparisonSummary, verdict: Verdict[str], looks: Mapping[str, Look]
) -> list[Chart]:
    """The edge of each of the benchmark's rivals in each market, if it has any."""
    rivals = verdict.rivals(summary["benchmark"])
    if not rivals:
        return []
    first = list(dict.fromkeys([*first_mt_eg(summary, verdict), *rivals]))[:_DRAWN]
    shifts = {one: _SPREAD * ((place + 0.5) / len(first) - 0.5) for place, one in enumerate(first)}
    traces = []
    for rank, label in enumerate(rivals, 1):
        trace = _points(summary, label, looks[label], shifts.get(label, _OTHERS_SHIFT))
        traces.append(trace | {"legendrank": rank, "visible": label in first or "legendonly"})
    names = list(summary["markets"])
    x = style.axis("Edge, points a year", rangemode="tozero", zerolinecolor=style.MUTED)
    y = style.names_axis(names, range=[len(names) - 0.5, -0.5])
    row_height = within(700 / len(names), least=14, most=14 + 10 * len(first))
    spec = style.figure(traces, x, y, height=80 + len(names) * row_height)
    return [Chart("edges", f"Edge in each {part_of(summary)}, with its 95% interval", spec)]


def across_markets(
    summary: ComparisonSummary, views: Sequence[View], on_page: bool = True
) -> list[Block]:
    """The first section of a comparison on more than one market or span."""
    if len(summary["markets"]) < 2:
        return []
    looks = views[0].looks
    verdict = verdict_across(summary)
    rivals = verdict.rivals(summary["benchmark"])
    found = {WHO: winner_across(summary, verdict)}
    if doubt := luck_across(summary, verdict):
        found[LUCK] = doubt
    if shared := sharing_across(summary):
        found[SHARING] = shared[0]
    markets = list(summary["markets"].values())
    if tested := signals.answer_across(markets, part_of(summary)):
        found[signals.QUESTION] = tested
    return [
        Answers(found),
        *glossary(markets, [*rivals[:1], *leaders_in(views)]),
        *cautions(summary, min(market["years"] for market in markets), on_page),
        _leaderboard(summary, verdict, looks),
        *_money(summary, verdict),
        *edges_chart(summary, verdict, looks),
        *_by_span(summary, verdict),
    ]
