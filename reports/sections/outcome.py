"""Who won: the headline table and the wealth curves."""

from mtportfolio.reports.html.blocks import Block, Chart, Text, switch
from mtportfolio.reports.html.tables import strategy_table
from mtportfolio.reports.html.thinning import Floats
from mtportfolio.reports.text import fields
from mtportfolio.reports.view import View, wealth_scale

_HEADLINE = (
    *(fields.RANK, fields.FINAL, *fields.FAIR, fields.EDGE, fields.INTERVAL, fields.CAGR),
    *(fields.SHARPE, fields.DRAWDOWN, fields.NO_LAG, fields.LARGEST_GROUP),
)
_DEFLATED = (fields.DEFLATED_ACTIVE, fields.DEFLATED)


def headline(view: View) -> list[Block]:
    """Every strategy's main figures. Only a lead over a fair benchmark is given an interval."""
    wanted = [one for one in _HEADLINE if not (view.fair and one is fields.INTERVAL)]
    return strategy_table(view, "headline", "", wanted)


def deflated(view: View) -> list[Block]:
    """The deflated Sharpe ratios, over the benchmark and over cash."""
    labels = [k for k in view.entries if fields.applicable(view.summary, _DEFLATED, [k])]
    title = "Deflated Sharpe ratios, where above 0.95 is more than luck"
    table = strategy_table(view, "deflated", title, _DEFLATED, labels)
    unfair = (
        f"From here on, the benchmark is {view.benchmark}, which misses much of "
        "the market. A lead over it may be none over the fair benchmark."
    )
    return [Text(unfair, "warning"), *table] if view.fair and view.rivals else table


def _chart(view: View, logs: dict[str, Floats], name: str, title: str, unit: str) -> Chart:
    drawn, axis = wealth_scale(logs.values(), unit)
    curves = [view.curve(label, drawn(log), ",.4~g") for label, log in logs.items()]
    note = (
        "Curves are thinned, keeping their peaks and troughs."
        if len(view.times) > view.points
        else ""
    )
    return Chart(name, title, view.over_time(curves, axis, height=380), note, "type" in axis)


def relative_chart(view: View, name: str, base: str, called: str) -> Chart:
    """Each strategy's wealth over that of `base`."""
    ratios = {label: log - view.logs[base] for label, log in view.logs.items()}
    return _chart(view, ratios, name, f"Wealth against {called}", "Multiple of its wealth")


def wealth_charts(view: View) -> list[Block]:
    """Wealth, as it is and over the benchmark's."""
    own = _chart(view, view.logs, "wealth", "Wealth after costs", "Wealth per unit staked")
    if len(view.logs) == 1:
        return [own]
    relative = relative_chart(view, "relative_wealth", view.benchmark, view.name(view.benchmark))
    return switch("Wealth", {"Absolute": [own], "Against the benchmark": [relative]}, named=False)
