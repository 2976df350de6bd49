"""An experiment's summary as a page, and as text for a terminal."""

import math
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np

from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import (
    Block,
    Bullets,
    Cell,
    Chart,
    Column,
    Section,
    Table,
    Text,
)
from mtportfolio.reports.html.page import Page
from mtportfolio.reports.html.style import Look, Spec
from mtportfolio.reports.text import console
from mtportfolio.reports.text.numbers import fixed

Part = dict[str, Any]  # A summary, or one of its charts or series.

_PAPER = (
    "The paper is “Multitask Online Mirror Descent”, by Cesa-Bianchi, Laforgue, Paudice and Pontil "
    "(TMLR 2022, arXiv 2106.02393). They are “the authors” below. A learner whose name starts with "
    "MT shares between tasks, IT learns each task alone, and ST learns all tasks as one."
)
_COLOURS = {"multitask": 0, "independent": 1, "single": 2, "variant": 4}


def _label(series: Part) -> str:
    return f"{series['name']}{' (hindsight)' if series['hindsight'] else ''}"


def _looks(chart: Part) -> Iterator[Look]:
    """Learners keep their colours. References are grey, and dotted if they use hindsight."""
    dashes = iter(style.DASHES[1:])
    for series in chart["series"]:
        if series["role"] in _COLOURS:
            yield style.look(_COLOURS[series["role"]])
        else:
            yield Look(style.BENCHMARK, "dot" if series["hindsight"] else next(dashes))


def _entry(series: Part, k: int, largest: float) -> Cell:
    mean, error = series["mean"][k], series["error"] and series["error"][k]
    digits = min(max(0, 3 - math.floor(math.log10(largest or 1))), 2 if largest > 0.5 else 99)
    band = "" if error is None else f" ± {fixed(error, digits)}"
    return Cell(fixed(mean, digits) + band, mean)


def _figures(chart: Part, name: str = "") -> Table:
    """A row for each point, or for each series if only their ends matter."""
    every = chart["series"]
    if chart["rows"] == "last":
        largest = max(abs(series["mean"][-1]) for series in every)
        rows = [
            [
                Cell(one["name"], tag="hindsight" if one["hindsight"] else "", look=look),
                _entry(one, -1, largest),
            ]
            for one, look in zip(every, _looks(chart), strict=True)
        ]
        return Table(
            name, "", [Column("", numeric=False), Column(f"{chart['y_label']} at the end")], rows
        )
    largest = max(abs(mean) for series in every for mean in series["mean"])
    rows = [
        [Cell(f"{x:g}", x), *(_entry(series, k, largest) for series in every)]
        for k, x in enumerate(chart["x"])
    ]
    columns = [Column(chart["x_label"], numeric=False), *(Column(_label(one)) for one in every)]
    return Table(name, "", columns, rows)


def _traces(chart: Part) -> Iterator[Spec]:
    x = np.array(chart["x"], float)
    for series, look in zip(chart["series"], _looks(chart), strict=True):
        mean = np.array(series["mean"])
        marked = series["error"] is not None and chart["rows"] == "all"
        if series["error"] is not None:
            outline = np.concatenate([mean + series["error"], (mean - series["error"])[::-1]])
            band = style.line(_label(series), np.concatenate([x, x[::-1]]), outline, look)
            yield band | {
                "line": {"width": 0},
                "fill": "toself",
                "fillcolor": look.color,
                "opacity": 0.2,
                "showlegend": False,
                "hoverinfo": "skip",
                "hovertemplate": "",
            }
        mode = "lines+markers" if marked else "lines"
        curve = style.line(_label(series), chart["x"], mean, look, ",.4~r")
        yield curve | {"mode": mode, "marker": {"size": 5}}


def _chart(chart: Part, name: str, bands: str) -> Chart:
    x, y = (
        style.axis(
            style.text(chart[f"{side}_label"]), type="log" if side in chart["log"] else "linear"
        )
        for side in "xy"
    )
    if chart["rows"] == "all":
        x |= {"tickvals": chart["x"], "ticktext": [f"{value:g}" for value in chart["x"]]}
    if "y" in chart["log"]:
        y |= {"tickformat": ",~g", "nticks": 8}
    figure = style.figure(_traces(chart), x, y, height=380)
    return Chart(name, chart["y_label"], figure, bands, scales="y" in chart["log"])


def _facts(summary: Part) -> list[str]:
    return [f"Seed {summary['seed']}", f"{summary['settings']['runs']} runs"]


def page_of(summary: Part) -> Page:
    """The experiment's report."""
    notices = [Text(notice, "note") for notice in summary["notices"]]
    opening: list[Block] = [Text(summary["about"]), Text(_PAPER), Bullets(summary["findings"])]
    sections = [
        Section(
            f"part-{k}",
            chart["title"],
            [_chart(chart, f"chart-{k}", summary["bands"]), _figures(chart, f"table-{k}")],
        )
        for k, chart in enumerate(summary["charts"], 1)
    ]
    findings = Section("findings", "Findings", [*opening, *notices])
    return Page(summary["title"], _facts(summary), [findings, *sections])


def format_summary(summary: Part) -> str:
    """The tables and the findings."""
    parts = [console.note(f"{summary['title']}. {', '.join(_facts(summary))}. {summary['about']}")]
    parts.append(console.note(_PAPER))
    for chart in summary["charts"]:
        table = _figures(chart)
        rows = (
            [cell.text + (f" ({cell.tag})" if cell.tag else "") for cell in row]
            for row in table.rows
        )
        drawn = console.table([column.title for column in table.columns], rows)
        measure = f" ({chart['y_label'].lower()})" if chart["rows"] == "all" else ""
        parts.append(f"{chart['title']}{measure}\n{drawn}")
    bullets = textwrap.TextWrapper(100, "- ", "  ", break_on_hyphens=False)
    findings = "\n".join(map(bullets.fill, summary["findings"]))
    return "\n\n".join([*parts, summary["bands"], findings])
