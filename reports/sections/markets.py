"""The strategies across several markets, or across the spans of `compare --windows`."""

from collections.abc import Mapping

import numpy as np

from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Answers, Block, Cell, Chart, Column, Table
from mtportfolio.reports.html.style import Look
from mtportfolio.reports.sections.glossary import glossary
from mtportfolio.reports.sections.verdict import LUCK, SHARING, WHO, cautions
from mtportfolio.reports.text import answers, fields
from mtportfolio.reports.text.answers import Answer, clear_sign, part_of, ranked
from mtportfolio.reports.text.numbers import interval, marked, points
from mtportfolio.reports.view import benchmark_of
from mtportfolio.storage.data import Summary, is_contender, outcome

_DRAWN = 4  # Strategies that the chart starts with


def _each(summary: Summary, label: str) -> list[Summary]:
    return [market["strategies"][label] for market in summary["markets"].values()]


def _rivals(summary: Summary) -> list[str]:
    entries = summary["strategies"]
    return [k for k in ranked(summary) if is_contender(entries[k]) and k != summary["benchmark"]]


def _own(summary: Summary) -> list[str]:
    return [k for k in _rivals(summary) if summary["strategies"][k]["strategy"] == "mt-eg"][:1]


def _winner(summary: Summary) -> Answer:
    entries, rivals, noun = summary["strategies"], _rivals(summary), part_of(summary)
    if not rivals:
        return Answer("Nobody.", "Only the benchmark could have been held, so none won.")
    best, edge = rivals[0], entries[rivals[0]]["mean_edge"]
    short = f"{best}, on average."
    if outcome(edge) <= 0:
        short = "No strategy beat the benchmark on average."
    elif tied := [k for k in rivals[1:] if not outcome(edge - entries[k]["mean_edge"])]:
        short = f"{best} tied with {tied[0] if len(tied) == 1 else f'{len(tied)} others'}."
    reasons = [
        f"{label} had a mean edge of {points(entries[label]['mean_edge'])} points a year"
        + f" over {benchmark_of(summary)}" * (label == best)
        + f". It {answers.record(_each(summary, label), 'edge', noun)}."
        for label in dict.fromkeys([best, *_own(summary)])
    ]
    if unfair := answers.fairness_across(summary):
        fair = np.array([one.get("fair_edge", one["edge"]) for one in _each(summary, best)])
        if outcome(edge) > 0 >= outcome(fair.mean()):
            short = f"{best} led, but not against a fair benchmark."
        reasons.append(unfair)
    return Answer(short, " ".join(reasons))


def _name(summary: Summary, label: str, looks: Mapping[str, Look]) -> Cell:
    tag = "hindsight" if summary["strategies"][label]["hindsight"] else ""
    return Cell(label, tag=tag, look=looks[label])


def _edge(entry: Summary) -> Cell:
    return Cell(points(entry["edge"]), entry["edge"], sign=clear_sign(entry))


def _tables(summary: Summary, looks: Mapping[str, Look]) -> list[Table]:
    """The leaderboard. Markets are its last columns, but spans are many, and get a table."""
    entries, markets, order = summary["strategies"], summary["markets"], ranked(summary)
    shown = fields.applicable(summary, (fields.RANK, *fields.ACROSS_MARKETS), order)
    heads = [Column("Strategy", numeric=False), *(Column(one.title, one.key) for one in shown)]
    rows = [
        [_name(summary, label, looks)]
        + [Cell(one.text(summary, label), one.value(entries[label])) for one in shown]
        for label in order
    ]
    about = (
        f"Edge is annual log growth over {benchmark_of(summary)}, in percentage points. The mean "
        f"counts each {part_of(summary)} equally, however short, and has no interval. "
    )
    bold = (
        "An edge is bold, and called beyond noise, where its 95% interval leaves out zero. One in "
        "20 does so by luck alone."
    )
    if not summary.get("windows"):
        rows = [[*row, *map(_edge, _each(summary, k))] for k, row in zip(order, rows, strict=True)]
        return [Table("markets", "", [*heads, *map(Column, markets)], rows, about + bold)]
    others = [label for label in order if label != summary["benchmark"]]
    spans = [
        [Cell(name, place), *(_edge(span["strategies"][label]) for label in others)]
        for place, (name, span) in enumerate(markets.items())
    ]
    names = [Column(marked(label, entries[label]["hindsight"])) for label in others]
    afresh = "Each span starts afresh, with nothing learnt. "
    by_span = Table(
        "spans",
        "The same edges as a table",
        [Column("Span", numeric=False), *names],
        spans,
        afresh + bold,
    )
    return [Table("markets", "", heads, rows, about), *([by_span] if others else [])]


def _chart(summary: Summary, looks: Mapping[str, Look]) -> list[Block]:
    if not (rivals := _rivals(summary)):
        return []
    names, first = list(summary["markets"]), list(dict.fromkeys([*_own(summary), *rivals]))[:_DRAWN]
    traces = []
    for rank, label in enumerate(rivals, 1):
        each, colour = _each(summary, label), looks[label].color
        low, edge, high = 100 * np.array(list(map(fields.INTERVAL.ends, each)), float).T
        bars = {"array": high - edge, "arrayminus": edge - low, "width": 0, "thickness": 1.3}
        shift = 0.6 * ((first.index(label) + 0.5) / len(first) - 0.5) if label in first else 0.38
        traces.append(
            {
                **{"type": "scatter", "mode": "markers", "name": style.text(label)},
                **{"x": edge, "y": np.arange(len(names)) + shift, "legendrank": rank},
                "marker": {"color": colour, "size": 8},
                "error_x": bars | {"color": colour},
                "visible": label in first or "legendonly",
                "customdata": [
                    f"{style.in_full(name)}<br>{points(one['edge'])} "
                    f"({interval(one['edge_low'], one['edge_high'])})"
                    for name, one in zip(names, each, strict=True)
                ],
                "hovertemplate": "%{customdata}<extra>%{fullData.name}</extra>",
            }
        )
    x = style.axis("Edge, points a year", rangemode="tozero", zerolinecolor=style.MUTED)
    y = style.names_axis(names, range=[len(names) - 0.5, -0.5])
    height = 80 + len(names) * max(14, min(14 + 10 * len(first), 700 // len(names)))
    title = f"Edge in each {part_of(summary)}, with its 95% interval"
    return [Chart("edges", title, style.figure(traces, x, y, height=height))]


def across_markets(summary: Summary, looks: Mapping[str, Look]) -> list[Block]:
    """The first section of a comparison on more than one market or span."""
    if len(summary["markets"]) < 2:
        return []
    found = {WHO: _winner(summary)}
    if _rivals(summary):
        found[LUCK] = answers.luck_across(summary)
    if shared := answers.sharing_across(summary):
        found[SHARING] = shared[0]
    board, *by_span = _tables(summary, looks)
    opening = [Answers(found), *glossary(list(summary["markets"].values())), *cautions(summary)]
    return [*opening, board, *_chart(summary, looks), *by_span]
