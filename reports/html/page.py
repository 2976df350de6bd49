"""The shell of every page: one HTML file that holds its own data, styles and scripts."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from jinja2 import Environment, FunctionLoader, StrictUndefined

from mtportfolio.reports.html.blocks import Chart, Section, Table, blocks_in
from mtportfolio.reports.html.payload import Payload
from mtportfolio.reports.html.saved import rows_for_download
from mtportfolio.reports.html.style import text
from mtportfolio.reports.html.table_markup import swatch, table_body
from mtportfolio.reports.workbook import workbook
from mtportfolio.storage.folder import REPORT, WORKBOOK
from mtportfolio.version import VERSION

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

# They run in one scope, in this order.
_SCRIPTS = ("data.js", "zoom.js", "charts.js", "tables.js", "controls.js")
_PLOTLY_PLACE = b"/* plotly.min.js */"  # In page.html, after all of the users' text
_JOINT = re.compile(r"(?<=[:=_/])|(?<=,)(?=\D)")  # Where a line may end inside a long label


def _asset(name: str) -> str:
    return (files("mtportfolio.reports") / "templates" / name).read_text(encoding="utf-8")


@cache
def templates() -> Environment:
    """The templates, which escape every value."""
    environment = Environment(
        loader=FunctionLoader(_asset),
        autoescape=True,
        optimized=False,  # It would take longer than it saves.
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["joints"] = _JOINT.split
    environment.globals.update(
        swatch=swatch, table_body=table_body, rows_for_download=rows_for_download
    )
    return environment


class Page(NamedTuple):
    """A report, with some short facts under its title. Empty sections are left out."""

    title: str
    facts: Sequence[str]
    sections: Sequence[Section]
    caveat: str = "These are simulations, not forecasts."  # For the footer

    def encoded(self, has_workbook: bool = False) -> bytes:
        """The page itself, in UTF-8. It links its workbook if that lies beside it."""
        template = templates().get_template("page.html")
        own = template.render(
            title=self.title,
            facts=self.facts,
            sections=[section for section in self.sections if section.blocks],
            workbook=WORKBOOK if has_workbook else "",
            payload=Payload(),
            version=VERSION,
            caveat=self.caveat,
            css=_asset("page.css"),
            script="\n".join(map(_asset, _SCRIPTS)),
        )
        # Plotly's script is most of the page, so it is put in without being decoded.
        plotly = (files("plotly") / "package_data" / "plotly.min.js").read_bytes()
        before, _, after = own.encode().rpartition(_PLOTLY_PLACE)
        return b"".join([before, plotly, after])

    def html(self, has_workbook: bool = False) -> str:
        """The same as text."""
        return self.encoded(has_workbook).decode()

    def workbook(self) -> bytes:
        """Its tables, as the contents of an .xlsx file."""
        return workbook(self.title, self.facts, self.sections)

    def write_into(self, folder: Path) -> None:
        """Write the page and the workbook into the draft of a run folder."""
        (folder / REPORT).write_bytes(self.encoded(has_workbook=True))
        (folder / WORKBOOK).write_bytes(self.workbook())

    def charts(self) -> dict[str, Chart]:
        """Its charts, each by its name followed by the choices that lead to it."""
        charts = {}
        for block, choices in blocks_in(self.sections):
            chart = block.chart() if isinstance(block, Table) and block.chart else block
            if isinstance(chart, Chart):
                charts["/".join([chart.name, *choices.values()])] = chart
        return charts

    def figures(self) -> dict[str, "Figure"]:
        """The same as Plotly figures."""
        return {name: plotly_figure(chart) for name, chart in self.charts().items()}


def plotly_figure(chart: Chart) -> "Figure":
    """A chart on its own, with the title that a page would give it."""
    from plotly.graph_objects import Figure

    layout = dict(chart.spec["layout"])
    layout["title"] = {"text": text(chart.title)}
    layout["height"] += 100
    layout["margin"] = layout["margin"] | {"t": 70}
    layout["template"] = {}
    return Figure(chart.spec["data"], layout)
