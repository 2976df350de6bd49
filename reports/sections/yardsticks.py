"""Alpha, beta and the like, against the index or else the benchmark."""

from mtportfolio.reports.html.blocks import Block, Text
from mtportfolio.reports.html.tables import strategy_table
from mtportfolio.reports.sections.outcome import relative_chart
from mtportfolio.reports.text import fields
from mtportfolio.reports.text.answers import gap_to
from mtportfolio.reports.view import View


def against_benchmark(view: View) -> list[Block]:
    """The table for a run that has no index."""
    labels = [] if view.index else [label for label in view.entries if label != view.benchmark]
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
    for best in (view.rivals or view.contenders)[:1]:
        said = (
            f"{best} {gap_to('the index', view.gap(best, view.index))}: it ended at "
            f"{view.ended(best)}, against {view.ended(view.index)}. {said}"
        )
        if view.index != view.benchmark:
            said += " This gap is not tested for luck. To test it, give --benchmark index."
    chart = relative_chart(view, "index_wealth", view.index, "the index")
    return [Text(said), *index_table(view), chart]
