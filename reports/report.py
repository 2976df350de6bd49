"""The report of one or more runs: a page, its figures, or a display for a notebook."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mtportfolio._record import Contest, Record, Surface
from mtportfolio.reports import style
from mtportfolio.reports.blocks import Section, switch
from mtportfolio.reports.outcome import headline, outcome
from mtportfolio.reports.page import figures_in, page, templates
from mtportfolio.reports.view import View

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Saved = Record | Contest | Surface


def _views(runs: Sequence[Saved]) -> list[View]:
    records = [
        record
        for run in runs
        for record in (
            run.records.values()
            if isinstance(run, Contest)
            else [run.record if isinstance(run, Surface) else run]
        )
    ]
    labels = [k for record in records for k in (*record.tracks, record.summary["benchmark"])]
    looks = style.looks(labels, records[0].summary["benchmark"])
    return [View(record, looks, 1 / len(records)) for record in records]


def _sections(runs: Sequence[Saved]) -> list[Section]:
    options = {view.summary["market"]: outcome(view) for view in _views(runs)}
    return [Section("result", "Who won, and is it real?", switch("Market", dict(options), False))]


def render(runs: Sequence[Saved], names: Sequence[str] | None = None) -> str:
    """One offline HTML page."""
    return page("Report", [], _sections(runs))


def figures(run: Saved) -> dict[str, "Figure"]:
    """Each chart of the run's page, by name."""
    return figures_in(_sections([run]))


def notebook_html(run: Saved) -> str:
    """A compact display for a notebook."""
    template = templates().from_string('{% from "blocks.html" import table %}{{ table(one) }}')
    return template.render(one=headline(_views([run])[0]))
