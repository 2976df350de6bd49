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
from mtportfolio.reports.html.thinning import Floats, outline, spaced
from mtportfolio.reports.text.numbers import counted
from mtportfolio.storage.data import Summary, SweepData

_METRICS = {
    "cagr": ("CAGR", ".1%"),
    "sharpe": ("Sharpe", ".2f"),
    "max_drawdown": ("Drawdown", ".1%"),
    "turnover": ("Turnover", ",.1f"),
}
_UNITS = {"max_drawdown": "Max drawdown", "turnover": "Turnover a year", "sharpe": "Sharpe ratio"}
_BOX = "The box marks the cell that grew most at this run's fee and lag. It is not a result."
_CONDITIONS = ("fee_bps", "lag")
_MAX_SIDE, _MAX_POINTS, _MAX_CELLS, _MAX_SLICES = 300, 4000, 120_000, 60

_Scale = tuple[float, float]  # The lowest and the highest value of all slices


class _Key(NamedTuple):
    """An axis of the grid. Values are numbers or words."""

    name: str
    values: list[Any]
    labels: list[str]

    def place(self, cell: Summary) -> int:
        return self.values.index(_value(cell[self.name]))


def _value(value: Any) -> float | str:
    try:
        return float(value)
    except ValueError:
        return str(value)


def _label(key: str, value: float | str, digits: int = 6) -> str:
    written = value if isinstance(value, str) else f"{value:.{digits}g}"
    return written + (" (idealised)" if key == "lag" and value == 0 else "")


def written(cell: Summary) -> str:
    """A cell's parameters."""
    return ", ".join(f"{key}={_label(key, _value(value))}" for key, value in cell.items())


def _key(column: pd.Series) -> tuple[_Key, Any]:
    """An axis, with numbers in order before words, and each cell's place on it."""
    codes, found = pd.factorize(column)
    values = [_value(value) for value in found]
    order = sorted(range(len(values)), key=lambda k: (isinstance(values[k], str), values[k]))
    values = [values[k] for k in order]
    for digits in (4, 6, 9, 17):
        labels = [_label(str(column.name), value, digits) for value in values]
        if len(set(labels)) == len(labels):
            break
    return _Key(str(column.name), values, labels), np.argsort(order)[codes]


def _axis(key: _Key) -> Spec:
    return style.axis(style.text(key.name), type="category", showgrid=False, nticks=16)


def _mark(x: Any, y: Any) -> Spec:
    return {
        **{"type": "scatter", "mode": "markers", "x": [x], "y": [y], "hoverinfo": "skip"},
        "name": "best cell (hindsight)",
        "marker": {"symbol": "square-open", "size": 14, "color": "#d55e00", "line": {"width": 2}},
    }


def _line(key: _Key, values: Floats, metric: str, best: list[int] | None, scale: _Scale) -> Spec:
    title, form = _METRICS[metric]
    x, along = np.array([style.text(label) for label in key.labels]), _axis(key)
    if len(x) > 20 and all(isinstance(v, float) and math.isfinite(v) for v in key.values):
        x = np.array(key.values)
        spread = x[0] > 0 and np.allclose(x[1:] / x[:-1], x[1] / x[0])
        along = style.axis(
            style.text(key.name), type="log" if spread else "linear", tickformat="~g"
        )
    kept, mode = outline(values, _MAX_POINTS), "lines+markers" if len(x) <= 60 else "lines"
    data = [style.line(title, x[kept], values[kept], Look(style.PALETTE[0]), form, mode=mode)]
    data[0]["showlegend"] = False
    data += [_mark(x[best[0]], values[best[0]])] if best else []
    y = style.axis(_UNITS.get(metric, title), tickformat="~%" if "%" in form else "")
    return style.figure(data, along, y | {"autorangeoptions": {"include": scale}})


def _heat_map(
    keys: Sequence[_Key], values: Floats, metric: str, best: list[int] | None, scale: _Scale
) -> Spec:
    title, form = _METRICS[metric]
    kept = [spaced(len(key.values), _MAX_SIDE) for key in keys]
    x, y = ([style.text(key.labels[k]) for k in ks] for key, ks in zip(keys, kept, strict=True))
    trace = {
        **{"type": "heatmap", "x": x, "y": y, "z": values[np.ix_(*kept)].T, "hoverongaps": False},
        **{"colorscale": style.SEQUENTIAL, "zmin": scale[0], "zmax": scale[1]},
        "colorbar": style.colorbar(_UNITS.get(metric, title), "~%" if "%" in form else ""),
        "hovertemplate": f"%{{x}}, %{{y}}: %{{z:{form}}}<extra></extra>",
    }
    if max(len(x), len(y)) <= 20:
        trace |= {"xgap": 2, "ygap": 2, "texttemplate": f"%{{z:{form}}}"}
        trace |= {"textfont": {"size": 11}, "meta": {"cell_width": 40, "keep_key": True}}
    data, shapes = [trace], []
    if best:
        across, up = (
            int(np.abs(ks - place).argmin()) for ks, place in zip(kept, best, strict=True)
        )
        wide, high = (max(0.5, len(side) / 120) for side in (x, y))
        box = {"x0": across - wide, "x1": across + wide, "y0": up - high, "y1": up + high}
        shapes.append({"type": "rect", "line": {"color": "#d55e00", "width": 2.5}} | box)
    height = min(480, max(220, 70 + 42 * len(y)))
    return style.figure(data, _axis(keys[0]), _axis(keys[1]), height=height, shapes=shapes)


def _slices(rest: Sequence[_Key], best: Summary, most: int) -> list[tuple[int, ...]]:
    """Places on the keys that are not drawn, starting with the best cell's."""
    every = list(product(*(range(len(key.values)) for key in rest)))
    first = tuple(key.place(best) for key in rest)
    return list(dict.fromkeys([first, *(every[k] for k in spaced(len(every), most))]))


def _charts(surface: SweepData) -> list[Block]:
    summary, cells = surface.summary, surface.cells
    found = [_key(cells[name]) for name in summary["grid"]]
    found.sort(
        key=lambda one: (len(one[0].values) == 1, one[0].name in _CONDITIONS, -len(one[0].values))
    )
    keys, places = [key for key, _ in found], tuple(place for _, place in found)
    count = 2 if len(keys) > 1 and len(keys[1].values) > 1 else 1
    drawn, rest = keys[:count], keys[count:]
    size = math.prod(min(len(key.values), _MAX_SIDE) for key in drawn)
    most = max(1, min(_MAX_SLICES, _MAX_CELLS // size))
    slices = _slices(rest, summary["hindsight_best"]["cell"], most)
    best = [key.place(summary["hindsight_best"]["cell"]) for key in keys]
    by_metric: dict[str, Sequence[Block]] = {}
    for metric, (title, _) in _METRICS.items():
        cube = np.full([len(key.values) for key in keys], np.nan)
        cube[places] = cells[metric].replace([np.inf, -np.inf], np.nan)
        known = cube[np.isfinite(cube)]
        scale = (float(known.min()), float(known.max())) if known.size else (0.0, 1.0)
        charts: dict[str, Sequence[Block]] = {}
        for at in slices:
            values, here = cube.T[at[::-1]].T, best[:count] if tuple(best[count:]) == at else None
            if count == 1:
                spec = _line(drawn[0], values, metric, here, scale)
            else:
                spec = _heat_map(drawn, values, metric, here, scale)
            name = ", ".join(f"{key.name}={key.labels[k]}" for key, k in zip(rest, at, strict=True))
            heading = f"{_UNITS.get(metric, title)} of each cell, in hindsight"
            heading += f", at {name}" if rest else ""
            note = "All slices have the same scale. " * (len(slices) > 1) + _BOX * bool(here)
            charts[name] = [Chart(f"surface_{metric}", heading, spec, note)]
        by_metric[title] = switch("At", charts) if rest else charts[""]
    shown = len(slices) * (size if count == 2 else len(drawn[0].values))
    some = f"The charts show {shown:,} evenly spaced cells. cells.csv has all {len(cells):,}."
    return switch("Measure", by_metric, named=False) + (
        [Text(some, "note")] if shown < len(cells) else []
    )


def caveat(summary: Summary) -> dict[str, str]:
    """What the result of a sweep is, and what it is not."""
    return {
        "walk-forward": f"is the result. The data is cut into {summary['folds']} folds. In each "
        f"but the first, it holds whichever of {counted(summary['trials'], 'cell')} of "
        f"{summary['strategy']} grew most in the folds before, and pays for each switch.",
        "The best cell": f"({written(summary['hindsight_best']['cell'])}) is known only with "
        "hindsight, so it is not a result.",
    }


def grid(surface: SweepData) -> list[Block]:
    """The section on the cells."""
    summary, swept = surface.summary, surface.summary["swept"]
    dates = f", {swept['start']} to {swept['end']}" if swept["start"] else ""
    about = (
        f"Each cell is one backtest over all {swept['periods']:,} periods{dates}, the first fold "
        "included. Read the shape, not the peak: a plateau is more likely to last than a spike."
    )
    rows = [
        [Cell(str(choice["from"]), number)]
        + [Cell(_label(key, _value(value))) for key, value in choice["cell"].items()]
        for number, choice in enumerate(summary["selections"])
    ]
    columns = [Column("From", numeric=False), *map(Column, summary["selections"][0]["cell"])]
    chosen = Table("selections", "What walk-forward held", columns, rows)
    return [Text(about), *_charts(surface), chosen]
