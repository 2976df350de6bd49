"""The palette, and the look of every chart. A chart is a plain dict, as plotly.js takes it."""

import html
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from mtportfolio.reports.text.numbers import abbreviated

Spec = dict[str, Any]

INK = "#1b2330"
MUTED = "#596374"
RULE = "#b9c0cb"
GRID = "#eceef2"
FONT = 'system-ui, -apple-system, "Segoe UI", Roboto, "Liberation Sans", Arial, sans-serif'
# Okabe and Ito's colours without the yellow, then three of Paul Tol's. Both sets are made for
# colour-blind readers.
PALETTE = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
    "#332288",
    "#999933",
    "#882255",
)
# Tol's muted colours, for groups, so that a group is not taken for a strategy
GROUPS = (
    "#332288",
    "#cc6677",
    "#117733",
    "#aa4499",
    "#88ccee",
    "#ddcc77",
    "#882255",
    "#44aa99",
    "#999933",
)
BENCHMARK = "#4a4f57"
INDEX = "#8c5a2b"
DASHES = ("solid", "dash", "dashdot", "longdash", "longdashdot")
SEQUENTIAL = [[0, "#f7fafd"], [0.15, "#c6def0"], [0.5, "#3d93c6"], [1, "#08305c"]]
DIVERGING = [[0, "#b84a00"], [0.25, "#f0b27a"], [0.5, "#f7f7f7"], [0.75, "#86bbdc"], [1, "#005a91"]]
# Where a chart has points and no lines, the shape of a point stands for the dash.
_MARKERS = {
    "solid": "circle",
    "dash": "square",
    "dashdot": "diamond",
    "longdash": "triangle-up",
    "longdashdot": "triangle-down",
    "dot": "circle-open",
}
_FIXED_PLACES = {"mt-eg": 0, "it-eg": 1, "st-eg": 2}  # In the palette
_LONGEST_TICK = 26  # Letters
_PHONE_LINE = 36  # Letters of the pointer's label that fit across a phone


class Look(NamedTuple):
    """How a line is drawn."""

    color: str
    dash: str = "solid"

    @property
    def marker(self) -> Spec:
        """How a point is drawn."""
        return {"color": self.color, "symbol": _MARKERS[self.dash]}


def look(position: int) -> Look:
    """The palette's colours in turn, and then again with dashes."""
    turn, place = divmod(position, len(PALETTE))
    return Look(PALETTE[place], DASHES[turn % len(DASHES)])


def looks(
    labels: Iterable[str], yardsticks: Mapping[str, Look], hindsight: Iterable[str] = ()
) -> dict[str, Look]:
    """A look for each strategy. The paper's three keep theirs, and only hindsight is dotted."""
    labels = list(dict.fromkeys([*labels, *yardsticks]))
    taken = {_FIXED_PLACES[label] for label in labels if label in _FIXED_PLACES}
    free = (place for place in count() if place not in taken)
    found = {}
    for label in labels:
        if label in _FIXED_PLACES:
            found[label] = look(_FIXED_PLACES[label])
        elif label in yardsticks:
            found[label] = yardsticks[label]
        else:
            found[label] = look(next(free))
    for label in hindsight:
        found[label] = found[label]._replace(dash="dot")
    return found


def text(value: object, most: int = 200) -> str:
    """Text for a chart, where Plotly would otherwise read tags, entities and TeX."""
    whole = str(value)
    if len(whole) > most:
        whole = f"{whole[: most // 2]}…{whole[-(most // 2 - 1) :]}"
    return html.escape(whole, quote=False).replace("$", "&#36;")


def axis(title: str = "", **more: Any) -> Spec:
    """An axis with its title, which should name the unit."""
    found = {"automargin": True, "gridcolor": GRID, "zerolinecolor": RULE, "ticklabelstandoff": 4}
    if title:
        found["title"] = {"text": title, "standoff": 8, "font": {"size": 12, "color": MUTED}}
    return found | {"ticks": ""} | more


def names_axis(names: Iterable[object], title: str = "", **more: Any) -> Spec:
    """An axis whose positions 0, 1, ... are names, which may repeat or look like numbers."""
    labels = [text(name) for name in abbreviated(list(map(str, names)), _LONGEST_TICK)]
    ticks = {"tickvals": list(range(len(labels))), "ticktext": labels, "tickfont": {"size": 11}}
    return axis(title, showgrid=False, zeroline=False, **ticks) | more


def in_full(name: object) -> str:
    """A whole name for the pointer's label, on lines that fit a phone."""
    return _wrapped(str(name))


@lru_cache(10_000)  # A page names an asset in many charts.
def _wrapped(name: str) -> str:
    return "<br>".join(map(text, textwrap.wrap(name, _PHONE_LINE)))


def row_names(names: Iterable[object], width: int) -> np.ndarray[Any, Any]:
    """The `customdata` of a heat map: for each cell, the whole name of its row."""
    column = np.array([[in_full(name)] for name in names], object)
    return np.broadcast_to(column, (len(column), width))


def line(name: str, x: Any, y: Any, style: Look, hover: str = ".4~g", **more: Any) -> Spec:
    """A curve. Curves of one name are shown and hidden together, all over a page."""
    return {
        "type": "scatter",
        "mode": "lines",
        "name": text(name),
        "x": x,
        "y": y,
        "line": {"color": style.color, "dash": style.dash, "width": 1.6},
        "hovertemplate": f"%{{x}}: %{{y:{hover}}}<extra>%{{fullData.name}}</extra>",
    } | more


def rule(value: float, upright: bool = False) -> Spec:
    """A line across the whole chart, for `shapes`."""
    if upright:
        ends = {"x0": value, "x1": value, "yref": "paper", "y0": 0, "y1": 1}
    else:
        ends = {"y0": value, "y1": value, "xref": "paper", "x0": 0, "x1": 1}
    look = {"color": MUTED, "width": 1, "dash": "dot"}
    return {"type": "line", "line": look, "layer": "below", **ends}


def colorbar(title: str, form: str) -> Spec:
    """A slim key for a heat map."""
    heading = {"text": title, "side": "right", "font": {"size": 12, "color": MUTED}}
    return {"title": heading, "tickformat": form, "thickness": 9, "outlinewidth": 0, "xpad": 4}


def signed_map(
    values: np.ndarray[Any, Any], rows: Sequence[str], title: str, form: str, least: float
) -> Spec:
    """Gains in blue and losses in orange. The most extreme few do not wash out the rest."""
    sizes = np.abs(values[np.isfinite(values)])
    reach = least
    if sizes.size:
        reach = max(float(np.quantile(sizes, 0.95)), least)
    return {
        "type": "heatmap",
        "z": values,
        "xgap": 1,
        "ygap": 1,
        "hoverongaps": False,
        "colorscale": DIVERGING,
        "zmin": -reach,
        "zmax": reach,
        "colorbar": colorbar(title, form),
        "customdata": row_names(rows, values.shape[1]),
    }


def figure(data: Iterable[Spec], x: Mapping[str, Any], y: Mapping[str, Any], **more: Any) -> Spec:
    """A whole chart, from its traces and axes. `more` goes into the layout."""
    layout = {
        "xaxis": x,
        "yaxis": y,
        "height": 320,
        "margin": {"l": 60, "r": 12, "t": 12, "b": 48 if "title" in x else 28},
        "font": {"family": FONT, "size": 12, "color": INK},
        "paper_bgcolor": "#fff",
        "plot_bgcolor": "#fff",
        "hoverlabel": {"namelength": -1},
    }
    # What comes first in the legend is drawn last, on top.
    return {
        "data": sorted(data, key=lambda trace: -trace.get("legendrank", 0)),
        "layout": layout | more,
    }
