"""Alpha, beta and the like, against the index or else the benchmark."""

from mtportfolio.errors import as_typed
from mtportfolio.reports.html.blocks import Block, Text
from mtportfolio.reports.html.tables import strategy_table
from mtportfolio.reports.sections.outcome import relative_chart
from mtportfolio.reports.text import fields
from mtportfolio.reports.text.answers import Gap
from mtportfolio.reports.view import View


def against_benchmark(view: View) -> list[Block]:
    """The table for a run that has no index."""
    if view.index:
        return []
    labels = [label for label in view.entries if label != view.benchmark]
    title = f"Against {view.name(view.benchmark)}"
    return strategy_table(view, "yardsticks", title, fields.AGAINST_MARKET, labels)


def index_table(view: View, title: str = "") -> list[Block]:
    """The table for a run that has one."""
    columns = (fields.FINAL, fields.CAGR, *fields.YARDSTICKS)
    return strategy_table(view, "yardsticks", title, columns) if view.index else []


def against_index(view: View) -> list[Block]:
    """The section on the index."""
    if view.index is None:
        return []
    said = "The index pays no costs."
    if view.contenders:
        best = (view.rivals or view.contenders)[0]
        gap = Gap(view.gap(best, view.index)).against("the index")
        if view.entries[best].get("ruined") is not None:
            gap = "was ruined"
        ends = f"it ended at {view.ended(best)}, against {view.ended(view.index)}"
        said = f"{best} {gap}: {ends}. {said}"
        if view.index != view.benchmark:
            remedy = as_typed("--benchmark", "index")
            said += f" This gap is not tested for luck. To test it, give {remedy}."
    chart = relative_chart(view, "index_wealth", view.index, "the index")
    return [Text(said), *index_table(view), chart]
