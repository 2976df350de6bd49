"""The shell of every page: one HTML file that holds its own data, styles and scripts."""

import base64
import json
import math
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, FunctionLoader, StrictUndefined

from mtportfolio.reports.html.blocks import Chart, Section, charts_in
from mtportfolio.reports.html.style import Spec, text
from mtportfolio.version import VERSION

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


_SCRIPTS = ("data.js", "zoom.js", "charts.js", "controls.js")  # In one scope, in this order


def _asset(name: str) -> str:
    return (files("mtportfolio.reports") / "templates" / name).read_text(encoding="utf-8")


@cache
def templates() -> Environment:
    """The templates, which escape every value."""
    environment = Environment(
        loader=FunctionLoader(_asset),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment


class _Payload:
    """The charts of a page as JSON. Arrays are binary, and what repeats is stored once."""

    def __init__(self) -> None:
        self._charts: list[Any] = []
        self._shared: dict[str, int] = {}

    def add(self, spec: Spec) -> int:
        """Take a chart, and return the number by which the page finds it."""
        self._charts.append(self._packed(spec))
        return len(self._charts) - 1

    def _share(self, value: Any) -> Any:
        written = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
        if len(written) < 24:
            return value
        return {"$": self._shared.setdefault(written, len(self._shared))}

    def _packed(self, value: Any) -> Any:
        if isinstance(value, dict):
            return self._share({key: self._packed(item) for key, item in value.items()})
        if isinstance(value, np.ndarray) and value.dtype.kind in "Mfiu":
            return self._share(_binary(value))
        if isinstance(value, np.ndarray) and value.ndim == 2 and not value.strides[1]:
            return self._share({"$rows": self._packed(value[:, 0]), "width": value.shape[1]})
        if isinstance(value, list | tuple | np.ndarray):
            return self._share([self._packed(item) for item in value])
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float):
            return value if math.isfinite(value) else None
        return self._share(value) if isinstance(value, str) else value

    def written(self) -> str:
        """JSON that cannot end the script element which holds it."""
        charts = json.dumps(self._charts, separators=(",", ":"), ensure_ascii=False)
        return f'{{"charts":{charts},"shared":[{",".join(self._shared)}]}}'.replace("<", "\\u003c")


def _binary(values: np.ndarray[Any, Any]) -> Spec:
    """Dates as day numbers, and numbers in single precision wherever they fit."""
    if values.dtype.kind == "M":
        kind, values = "days", values.astype("datetime64[D]").astype("<i4")
    else:
        sizes = np.abs(values[np.isfinite(values) & (values != 0)], dtype=float)
        wide = sizes.size and (sizes.max() > 1e37 or (values.ndim == 1 and sizes.min() < 1e-37))
        kind = "f8" if wide else "f4"
        values = values.astype(f"<{kind}")
    data = base64.b64encode(values.tobytes()).decode()
    return {"$array": kind, "data": data, "width": values.shape[1] if values.ndim == 2 else 0}


def page(title: str, facts: Sequence[str], sections: Sequence[Section]) -> str:
    """A whole page, with some short facts under its title. Empty sections are left out."""
    payload = _Payload()
    return (
        templates()
        .get_template("page.html")
        .render(
            title=title,
            facts=facts,
            sections=[section for section in sections if section.blocks],
            payload=payload,
            version=VERSION,
            css=_asset("page.css"),
            script="\n".join(map(_asset, _SCRIPTS)),
            plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8"),
        )
    )


def figures_in(sections: Sequence[Section]) -> dict[str, "Figure"]:
    """The charts of a page, as Plotly figures by name."""
    blocks = [block for section in sections for block in section.blocks]
    return {name: _figure(chart) for name, chart in charts_in(blocks)}


def _figure(chart: Chart) -> "Figure":
    from plotly.graph_objects import Figure

    layout = chart.spec["layout"]
    room = {"height": layout["height"] + 100, "margin": layout["margin"] | {"t": 70}}
    return Figure(
        chart.spec["data"], layout | room | {"title": {"text": text(chart.title)}, "template": {}}
    )
