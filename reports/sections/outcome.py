"""Who won: the headline table and the wealth curves."""

from dataclasses import replace

import numpy as np

from mtportfolio.reports.html.blocks import Block, Chart, Column, Table, switch
from mtportfolio.reports.html.cells import figure_cell
from mtportfolio.reports.html.tables import strategy_table
from mtportfolio.reports.html.thinning import Floats
from mtportfolio.reports.sections.balance import price_levels
from mtportfolio.reports.text import fields
from mtportfolio.reports.text.leverage import OVER_CASH, is_about_cash
from mtportfolio.reports.text.numbers import whole
from mtportfolio.reports.text.phrases import sentences
from mtportfolio.reports.text.plans import REAL
from mtportfolio.reports.text.winner import rank_rule
from mtportfolio.reports.view import View, wealth_scale
from mtportfolio.storage.verdict import is_hedged


def _all_hedged(view: View) -> bool:
    """Whether the benchmark has rivals, and is the yardstick of none of them."""
    return bool(view.rivals) and all(is_hedged(view.entries[label]) for label in view.rivals)


def _headline_fields(view: View) -> list[fields.Field]:
    edge = (fields.EDGE, fields.INTERVAL)
    edges: tuple[fields.Field, ...] = edge
    if is_about_cash(view.summary, view.verdict):
        edges = OVER_CASH if _all_hedged(view) else (fields.EDGE_OVER_CASH, *edge)
    return [
        fields.FINAL,
        fields.IF_DECIDED,
        *edges,
        fields.CAGR,
        fields.REAL_CAGR,
        fields.sharpe(view.summary["options"]),
        fields.DRAWDOWN,
        fields.NO_LAG,
        fields.LARGEST_GROUP,
    ]


def _with_ranks(view: View, table: Table) -> Table:
    ranking = view.verdict.ranks(among=view.entries)
    rows = [
        [name, figure_cell(ranking[label], whole), *figures]
        for label, (name, *figures) in zip(view.entries, table.rows, strict=True)
    ]
    columns = [table.columns[0], Column("Rank"), *table.columns[1:]]
    return replace(
        table, columns=columns, rows=rows, note=f"{table.note} {rank_rule(view.summary)}"
    )


def headline(view: View) -> Block:
    """Every strategy's main figures, with its rank in a comparison."""
    [table] = strategy_table(view, "headline", "", _headline_fields(view))
    is_ranked = any(entry.get("rank") for entry in view.entries.values())
    if is_ranked and not view.has_payments and isinstance(table, Table):
        return _with_ranks(view, table)
    return table


def deflated(view: View) -> list[Block]:
    """The deflated Sharpe ratios over the benchmark."""
    if _all_hedged(view):
        return []
    wanted = [fields.DEFLATED]
    labels = [label for label in view.entries if fields.applicable(view.summary, wanted, [label])]
    title = "Deflated Sharpe ratios, where above 0.95 is more than luck"
    return strategy_table(view, "deflated", title, wanted, labels)


def _closes_lived(view: View, label: str) -> int:
    """The closes before any ruin, the opening among them. A log axis has no place for 0."""
    if label in view.entries and view.entries[label].get("ruined") is not None:
        return int(view.growth[label].argmin()) + 1
    return len(view.times)


def _chart(view: View, logs: dict[str, Floats], name: str, title: str, unit: str) -> Chart:
    lived = {label: log[: _closes_lived(view, label)] for label, log in logs.items()}
    scale = wealth_scale(lived.values(), unit)
    curves = [
        view.curve(label, scale.heights(log), ",.4~g", from_opening=True)
        for label, log in lived.items()
    ]
    note = ""
    if len(view.times) > view.points:
        note = "Curves are thinned, keeping their peaks and troughs."
    if any(len(log) < len(view.times) for log in lived.values()):
        note = sentences(note, "A curve that stops early is that of a ruined account.")
    spec = view.over_time(curves, scale.axis, height=380)
    return Chart(name, title, spec, note, scales=scale.is_log_axis)


def relative_chart(view: View, name: str, base: str, called: str) -> Chart:
    """Each strategy's wealth over that of `base`."""
    ratios = {label: log - view.logs[base] for label, log in view.logs.items()}
    return _chart(view, ratios, name, f"Wealth against {called}", "Multiple of its wealth")


def wealth_chart(view: View) -> Chart:
    """Each strategy's wealth."""
    return _chart(view, view.logs, "wealth", "Wealth after costs", "Wealth per unit staked")


def wealth_charts(view: View) -> list[Block]:
    """Wealth, as it is, after inflation and over the benchmark's."""
    own = wealth_chart(view)
    others = {}
    prices = price_levels(view)
    if prices is not None:
        real = {label: log - np.log(prices) for label, log in view.logs.items()}
        others[REAL] = _chart(
            view, real, "real_wealth", "Wealth after inflation", "Per unit staked"
        )
    if len(view.logs) > 1:
        name = view.name(view.benchmark)
        others["Against the benchmark"] = relative_chart(
            view, "relative_wealth", view.benchmark, name
        )
    if not others:
        return [own]
    options = {"Absolute": [own]}
    options |= {option: [replace(chart, follows=own.name)] for option, chart in others.items()}
    return switch("Wealth", options, named=False)
