"""Would it survive trading: other fees and lags, turnover, and the audit."""

import math

from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Chart, Row, Text
from mtportfolio.reports.html.style import Spec
from mtportfolio.reports.html.tables import strategy_table
from mtportfolio.reports.text import fields
from mtportfolio.reports.text.numbers import wealth
from mtportfolio.reports.text.phrases import is_lagged
from mtportfolio.reports.view import View, wealth_axis
from mtportfolio.storage.data import Summary, outcome

_COSTS = (fields.BREAK_EVEN, fields.TURNOVER, fields.FEES)


def _fragility(view: View, label: str) -> str:
    entry, options = view.entries[label], view.summary["options"]
    other, ahead = entry.get("other_lag"), outcome(view.gap(label, view.benchmark)) > 0
    if options["lag"] == 0 and is_lagged(entry) and other and other["final_wealth"] is not None:
        gone = ", and has no edge" if ahead and outcome(other["edge"]) <= 0 else ""
        return f"With a lag of one period, {label} ends at {wealth(other['final_wealth'])}{gone}."
    if (fee := entry.get("break_even_fee_bps")) and ahead:
        own = options["fee_bps"]
        return f"{label}'s edge is gone at a fee of {fee:,.0f} bp a side. This run pays {own:g}."
    return ""


def _less(log: float) -> float:
    return math.exp(-log) if abs(log) < 700 else 0.0


def _ladder(view: View, labels: list[str], key: str, step: str, title: str) -> Spec:
    """Final wealth at each fee or lag, with the run's own marked."""
    ladders: dict[str, list[Summary]] = {label: view.entries[label][key] for label in labels}
    if view.benchmark not in view.portfolios:  # Its wealth follows from any other's, and its edge.
        years = view.summary["years"]
        ladders[view.benchmark] = [
            {"edge": 0.0, "final_wealth": (rung["final_wealth"] or 0) * _less(rung["edge"] * years)}
            for rung in ladders[labels[0]]
        ]
    steps = [rung[step] for rung in ladders[labels[0]]]
    shown, form, y = "final_wealth", ",.4~g", wealth_axis("Final wealth per unit staked")
    if not all(rung[shown] for rungs in ladders.values() for rung in rungs):  # Beyond a float
        shown, form, y = "edge", ",.1%", style.axis("Edge over the benchmark", tickformat=",~%")
    else:
        drawn = [rung[shown] for label in view.shown for rung in ladders.get(label, [])]
        if drawn and 4 < max(drawn) / min(drawn) < 1000:
            y["dtick"] = "D2"  # 1, 2 and 5, since every digit would collide
    curves = [
        view.line(label, steps, [rung[shown] for rung in rungs], form, mode="lines+markers")
        for label, rungs in ladders.items()
    ]
    ticks = ["0<br>(idealised)" if (step, one) == ("lag", 0) else f"{one:g}" for one in steps]
    x = style.axis(title, tickvals=steps, ticktext=ticks, showgrid=False, zeroline=False)
    own = style.rule(view.summary["options"][step], upright=True)
    return style.figure(curves, x, y, shapes=[own])


def _ladders(view: View) -> list[Block]:
    labels = [label for label in view.portfolios if view.entries[label].get("by_fee")]
    if not labels:
        return []
    spec = _ladder(view, labels, "by_fee", "fee_bps", "Fee, bp of each purchase and sale")
    note = "A basis point (bp) is 0.01%. The upright line is this run."
    if view.learners:
        note += " A learner sees the fee and may trade less at a higher one, so its curve can rise."
    charts = [Chart("by_fee", "At other fees", spec, note)]
    if lagged := [label for label in labels if is_lagged(view.entries[label])]:
        spec = _ladder(view, lagged, "by_lag", "lag", "Lag, periods")
        note = "The lag is the wait between the last price seen and the trade."
        note += " A table of weights has none, and is left out." * (lagged != labels)
        charts.append(Chart("by_lag", "At other lags", spec, note))
    return [Row(charts)]


def costs(view: View) -> list[Block]:
    """The section on trading."""
    labels = [label for label in view.entries if label != view.index]
    said = _fragility(view, view.rivals[0]) if view.rivals else ""
    blocks: list[Block] = [Text(said)] if said else []
    blocks += [*strategy_table(view, "costs", "", _COSTS, labels), *_ladders(view)]
    if fields.applicable(view.summary, fields.AUDIT, labels):
        columns = (fields.FINAL, *fields.AUDIT)
        blocks += strategy_table(view, "audit", "An independent audit", columns, labels)
    title = "In whole shares, with the broker's costs"
    return blocks + strategy_table(view, "with_capital", title, fields.WHOLE_SHARES, labels)
