"""Who won: the headline table and the wealth curves."""

from mtportfolio.reports.html.blocks import Block, Chart, Table, switch
from mtportfolio.reports.html.tables import HEADLINE, strategy_table
from mtportfolio.reports.html.thinning import Floats
from mtportfolio.reports.view import View, wealth_scale


def headline(view: View) -> Table:
    """Every strategy's main figures."""
    return strategy_table(view, "headline", "", HEADLINE)


def _chart(view: View, logs: dict[str, Floats], name: str, title: str, unit: str) -> Chart:
    drawn, axis = wealth_scale(logs.values(), unit)
    curves = [view.curve(label, drawn(log), ",.4~g") for label, log in logs.items()]
    note = (
        "Curves are thinned, keeping their peaks and troughs."
        if len(view.times) > view.points
        else ""
    )
    return Chart(name, title, view.over_time(curves, axis, height=380), note, "type" in axis)


def wealth_charts(view: View) -> list[Block]:
    """Wealth, as it is and over the benchmark's."""
    base, against = view.logs[view.benchmark], view.name(view.benchmark)
    own = _chart(view, view.logs, "wealth", "Wealth after fees", "Wealth per unit staked")
    if len(view.logs) == 1:
        return [own]
    ratios = {label: log - base for label, log in view.logs.items()}
    title, unit = f"Wealth against {against}", "Multiple of the benchmark's wealth"
    relative = _chart(view, ratios, "relative_wealth", title, unit)
    return switch("Wealth", {"Absolute": [own], "Against the benchmark": [relative]}, named=False)
