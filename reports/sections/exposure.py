"""Shorts and debt: what each side made, what each cost took, and the exposure over time."""

import numpy as np

from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Chart, Row, Text
from mtportfolio.reports.html.tables import strategy_table
from mtportfolio.reports.text.leverage import EXPOSURE, PARTS, PARTS_MEANING, signed_in
from mtportfolio.reports.text.numbers import per_unit
from mtportfolio.reports.view import View

QUESTION = "What is left of the longs and shorts after costs?"


def exposure_tables(view: View) -> list[Block]:
    """The parts of each signed strategy's gain, and its exposure."""
    labels = signed_in(view.summary, view.verdict)
    if not labels:
        return []
    return [
        *strategy_table(view, "long_short", "Gains and costs", PARTS, labels),
        Text(PARTS_MEANING, "note"),
        *strategy_table(view, "exposure", "Exposure", EXPOSURE, labels),
    ]


def _what_is_left(view: View, label: str) -> list[Block]:
    entry = view.entries[label]
    longs, shorts, cash = entry["long_gain"], entry["short_gain"], entry["cash_gain"]
    final = entry["final_wealth"]
    if longs is None or shorts is None or cash is None or final is None:
        return []
    costs = longs + shorts + cash - (final - 1)
    said = (
        f"For each unit staked, the longs of {view.name(label)} made {per_unit(longs)}, its shorts "
        f"{per_unit(shorts)} and its cash {per_unit(cash)}. All costs together took "
        f"{per_unit(costs)}, which leaves {per_unit(final - 1)}, so 1 became {view.ended(label)}."
    )
    return [Text(said)]


def _charts(view: View, labels: list[str]) -> Row:
    weights = {label: view.data.run_tables[label].weights.to_numpy() for label in labels}
    gross = [view.curve(label, np.abs(weights[label]).sum(axis=1), ".1%") for label in labels]
    net = [view.curve(label, weights[label].sum(axis=1), ".1%") for label in labels]
    axis = style.axis("Share of the account", tickformat="~%", rangemode="tozero")
    limit = style.rule(view.summary["options"]["max_leverage"] or 1)
    note = "The dotted line is the limit at a rebalance. In between, weights drift."
    return Row(
        [
            Chart(
                "gross_exposure",
                "Gross exposure: longs plus shorts",
                view.over_time(gross, axis, height=260, shapes=[limit]),
                note,
            ),
            Chart(
                "net_exposure",
                "Net exposure: longs less shorts",
                view.over_time(net, axis, height=260),
            ),
        ]
    )


def exposure(view: View) -> list[Block]:
    """The section on shorts and debt."""
    labels = signed_in(view.summary, view.verdict)
    if not labels:
        return []
    return [*_what_is_left(view, labels[0]), *exposure_tables(view), _charts(view, labels)]
