"""A sweep: its cells as a heat map, and what walk-forward selection chose."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Cell, Chart, Column, Table, Text, switch
from mtportfolio.reports.html.style import Look, Spec
from mtportfolio.reports.html.thinning import Floats, Places, outline, spaced, within
from mtportfolio.reports.text.numbers import counted
from mtportfolio.reports.text.phrases import sentences
from mtportfolio.storage.data import SweepData
from mtportfolio.storage.summaries import Parameters, SweepSummary


class _Metric(NamedTuple):
    """A column of the cells, its name in the menu and in full, and its format."""

    column: str
    short: str
    title: str
    form: str

    @property
    def tick_format(self) -> str:
        return "~%" if self.form.endswith("%") else ""


_METRICS = (
    _Metric("cagr", "CAGR", "CAGR", ".1%"),
    _Metric("sharpe", "Sharpe", "Sharpe ratio", ".2f"),
    _Metric("max_drawdown", "Drawdown", "Max drawdown", ".1%"),
    _Metric("turnover", "Turnover", "Turnover a year", ",.1f"),
)
_BOX = "The box marks the cell that grew most at this run's fee and lag. It is not a result."
_BOX_COLOUR = "#d55e00"
_CONDITIONS = ("fee_bps", "lag")
_MAX_SIDE = 300  # Values along one axis of a map
_MAX_POINTS = 4000  # On a line
_MAX_CELLS = 120_000  # In all the slices of one metric
_MAX_SLICES = 60
_MAX_LABELLED = 20  # Values along an axis that each get a label, or cells that each get a number
_MAX_MARKED = 60  # Points on a line that each get a dot


class _Key(NamedTuple):
    """An axis of the grid, whose values are numbers or words, and each cell's place on it."""

    name: str
    values: list[Any]
    labels: list[str]
    places: Places

    def place(self, cell: Parameters) -> int:
        return self.values.index(_value(cell[self.name]))

    def axis(self) -> Spec:
        return style.axis(style.text(self.name), type="category", showgrid=False, nticks=16)


class _Slice(NamedTuple):
    """One metric over the one or two keys that are drawn.

    Attributes:
        scale: The lowest and the highest value of all slices.
        best: The places of the best cell, if it is in this slice.
    """

    metric: _Metric
    keys: Sequence[_Key]
    values: Floats
    scale: tuple[float, float]
    best: Sequence[int] | None


def _value(value: Any) -> float | str:
    try:
        return float(value)
    except ValueError:
        return str(value)


def _label(key: str, value: float | str, digits: int = 6) -> str:
    if isinstance(value, str):
        return value
    if key == "lag" and value == 0:
        return "0 (idealised)"
    return f"{value:.{digits}g}"


def _key(column: pd.Series) -> _Key:
    """An axis, with numbers in order before words, and as many digits as tell them apart."""
    name = str(column.name)
    codes, found = pd.factorize(column)
    unsorted = [_value(value) for value in found]
    order = sorted(range(len(found)), key=lambda k: (isinstance(unsorted[k], str), unsorted[k]))
    values = [unsorted[k] for k in order]
    for digits in (4, 6, 9, 17):
        labels = [_label(name, value, digits) for value in values]
        if len(set(labels)) == len(labels):
            break
    return _Key(name, values, labels, places=np.argsort(order)[codes])


def _line(part: _Slice) -> Spec:
    key = part.keys[0]
    x = np.array([style.text(label) for label in key.labels])
    along = key.axis()
    is_numeric = all(isinstance(value, float) and math.isfinite(value) for value in key.values)
    if is_numeric and len(x) > _MAX_LABELLED:
        x = np.array(key.values)
        is_geometric = x[0] > 0 and np.allclose(x[1:] / x[:-1], x[1] / x[0])
        kind = "log" if is_geometric else "linear"
        along = style.axis(style.text(key.name), type=kind, tickformat="~g")
    kept = outline(part.values, _MAX_POINTS)
    curve = style.line(
        part.metric.short,
        x[kept],
        part.values[kept],
        Look(style.PALETTE[0]),
        part.metric.form,
        mode="lines+markers" if len(x) <= _MAX_MARKED else "lines",
        showlegend=False,
    )
    traces = [curve]
    if part.best is not None:
        traces.append(_mark(x[part.best[0]], part.values[part.best[0]]))
    y = style.axis(part.metric.title, tickformat=part.metric.tick_format)
    return style.figure(traces, along, y | {"autorangeoptions": {"include": part.scale}})


def _mark(x: Any, y: Any) -> Spec:
    return {
        "type": "scatter",
        "mode": "markers",
        "x": [x],
        "y": [y],
        "hoverinfo": "skip",
        "name": "best cell (hindsight)",
        "marker": {"symbol": "square-open", "size": 14, "color": _BOX_COLOUR, "line": {"width": 2}},
    }


def _box(kept: Sequence[Places], best: Sequence[int]) -> Spec:
    """A frame around the drawn cell that is nearest the best one, large enough to see."""
    box: Spec = {"type": "rect", "line": {"color": _BOX_COLOUR, "width": 2.5}}
    for side, places, place in zip("xy", kept, best, strict=True):
        middle = int(np.abs(places - place).argmin())
        reach = max(0.5, len(places) / 120)
        box[f"{side}0"] = middle - reach
        box[f"{side}1"] = middle + reach
    return box


def _heat_map(part: _Slice) -> Spec:
    across, up = part.keys
    kept = [spaced(len(key.values), _MAX_SIDE) for key in part.keys]
    form = part.metric.form
    trace: Spec = {
        "type": "heatmap",
        "x": [style.text(across.labels[place]) for place in kept[0]],
        "y": [style.text(up.labels[place]) for place in kept[1]],
        "z": part.values[np.ix_(*kept)].T,
        "hoverongaps": False,
        "colorscale": style.SEQUENTIAL,
        "zmin": part.scale[0],
        "zmax": part.scale[1],
        "colorbar": style.colorbar(part.metric.title, part.metric.tick_format),
        "hovertemplate": f"%{{x}}, %{{y}}: %{{z:{form}}}<extra></extra>",
    }
    if max(map(len, kept)) <= _MAX_LABELLED:
        trace |= {"xgap": 2, "ygap": 2, "texttemplate": f"%{{z:{form}}}"}
        trace |= {"textfont": {"size": 11}, "meta": {"cell_width": 40, "keep_key": True}}
    shapes = [] if part.best is None else [_box(kept, part.best)]
    height = within(70 + 42 * len(kept[1]), least=220, most=480)
    return style.figure([trace], across.axis(), up.axis(), height=height, shapes=shapes)


class _Grid:
    """The keys that are `drawn`, the `rest`, and the `slices` of the rest that fit a page."""

    def __init__(self, sweep: SweepData) -> None:
        self.cells = sweep.cells
        self.best = sweep.summary["hindsight_best"]["cell"]
        keys = [_key(sweep.cells[name]) for name in sweep.summary["grid"]]
        keys.sort(key=lambda key: (len(key.values) == 1, key.name in _CONDITIONS, -len(key.values)))
        is_map = len(keys) > 1 and len(keys[1].values) > 1
        self.drawn = keys[:2] if is_map else keys[:1]
        self.rest = keys[len(self.drawn) :]
        self.best_slice = tuple(key.place(self.best) for key in self.rest)
        self.slice_size = len(keys[0].values)
        if is_map:
            self.slice_size = math.prod(min(len(key.values), _MAX_SIDE) for key in self.drawn)
        every = list(product(*(range(len(key.values)) for key in self.rest)))
        most = within(_MAX_CELLS / self.slice_size, least=1, most=_MAX_SLICES)
        some = [every[place] for place in spaced(len(every), most)]
        self.slices = list(dict.fromkeys([self.best_slice, *some]))

    def _cube(self, metric: _Metric) -> Floats:
        """The metric with an axis for each key, the drawn ones last."""
        keys = [*self.rest, *self.drawn]
        cube = np.full([len(key.values) for key in keys], np.nan)
        finite = self.cells[metric.column].replace([np.inf, -np.inf], np.nan)
        cube[tuple(key.places for key in keys)] = finite
        return cube

    def _chart(self, part: _Slice, name: str) -> Chart:
        title = f"{part.metric.title} of each cell, in hindsight"
        if name:
            title += f", at {name}"
        note = sentences(
            "All slices have the same scale." if len(self.slices) > 1 else "",
            "" if part.best is None else _BOX,
        )
        spec = _line(part) if len(self.drawn) == 1 else _heat_map(part)
        return Chart(f"surface_{part.metric.column}", title, spec, note, follows="surface")

    def charts(self, metric: _Metric) -> list[Block]:
        """A chart of each slice, the best cell's first."""
        cube = self._cube(metric)
        known = cube[np.isfinite(cube)]
        scale = (float(known.min()), float(known.max())) if known.size else (0.0, 1.0)
        best = [key.place(self.best) for key in self.drawn]
        charts: dict[str, list[Block]] = {}
        for places in self.slices:
            pairs = zip(self.rest, places, strict=True)
            name = ", ".join(f"{key.name}={key.labels[place]}" for key, place in pairs)
            marked = best if places == self.best_slice else None
            part = _Slice(metric, self.drawn, cube[places], scale, marked)
            charts[name] = [self._chart(part, name)]
        return switch("At", charts) if self.rest else charts[""]


def _charts(sweep: SweepData) -> list[Block]:
    cells = _Grid(sweep)
    blocks = switch("Measure", {one.short: cells.charts(one) for one in _METRICS}, named=False)
    shown = len(cells.slices) * cells.slice_size
    if shown < len(sweep.cells):
        some = f"The charts show {shown:,} evenly spaced cells."
        blocks.append(Text(f"{some} cells.csv has all {len(sweep.cells):,}.", "note"))
    return blocks


def caveat(summary: SweepSummary) -> dict[str, str]:
    """What the result of a sweep is, and what it is not."""
    best = summary["hindsight_best"]["cell"]
    written = ", ".join(f"{key}={_label(key, _value(value))}" for key, value in best.items())
    return {
        "walk-forward": f"is the result. The data is cut into {summary['folds']} folds. In each "
        f"but the first, it holds whichever of {counted(summary['trials'], 'cell')} of "
        f"{summary['strategy']} grew most in the folds before, and pays for each switch.",
        "The best cell": f"({written}) is known only with hindsight, so it is not a result.",
    }


def _parameter_cell(key: str, given: object) -> Cell:
    value = _value(given)
    return Cell(_label(key, value), None if isinstance(value, str) else value)


def _selections(summary: SweepSummary) -> Table:
    rows = []
    for number, choice in enumerate(summary["selections"]):
        cells = [_parameter_cell(key, value) for key, value in choice["cell"].items()]
        rows.append([Cell(str(choice["from"]), order=number), *cells])
    columns = [Column("From", numeric=False), *map(Column, summary["selections"][0]["cell"])]
    return Table("selections", "What walk-forward held", columns, rows)


def grid(sweep: SweepData) -> list[Block]:
    """The section on the cells."""
    swept = sweep.summary["swept"]
    dates = f", {swept['start']} to {swept['end']}" if swept["start"] else ""
    about = (
        f"Each cell is one backtest over all {swept['periods']:,} periods{dates}, the first fold "
        "included. Read the shape, not the peak: a plateau is more likely to last than a spike."
    )
    return [Text(about), *_charts(sweep), _selections(sweep.summary)]
