"""How much money a strategy could run: its edge against AUM, and its capacity."""

import numpy as np

from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Chart, Column, Row, Table, Text
from mtportfolio.reports.html.cells import figure_cell
from mtportfolio.reports.html.tables import STRATEGY, strategy_table
from mtportfolio.reports.text import fields
from mtportfolio.reports.text.answers import Answer
from mtportfolio.reports.text.capacity import UNFILLED, edges_by_size, ends_of_capacity, over_what
from mtportfolio.reports.text.leverage import is_about_cash, yardstick_of
from mtportfolio.reports.text.numbers import money, percent, points
from mtportfolio.reports.text.phrases import limits_in, sentences
from mtportfolio.reports.view import View
from mtportfolio.storage.summaries import Rerun

QUESTION = "How much money could this run?"
_MODEL = (
    "AUM is the money that the fund starts with. A larger fund moves prices more when it trades, "
    "by the square-root law, and the benchmark pays for that too."
)


def answer(view: View) -> Answer | None:
    """The leader's capacity, where it was measured."""
    if not view.rivals:
        return None
    best = view.rivals[0]
    entry = view.entries[best]
    over = yardstick_of(view.summary, best)
    if not over.capacity.was_sought(entry):
        return None
    found = over.capacity.read(entry)
    own = f"This run starts with {money(view.summary['options']['aum'])}."
    if found == 0:
        reasons = f"{best} had no edge over {over.name} at this size or any below it. {own}"
        if "max_participation" in limits_in(view.summary["options"]):
            reasons += " Sizes at which a book cannot be got in place do not count."
        return Answer("No size pays.", reasons)
    edge = f"{best}'s edge over {over.name}"
    doubt = "The edge itself could be luck." if over.gap.clear_sign <= 0 else ""
    if found is None:
        reasons = sentences(f"{edge} lasted at every size tried.", doubt, own)
        return Answer("No limit was found.", reasons)
    size = money(float(f"{found:.2g}"))
    end = {
        "edge": f"At about that size {edge} is gone.",
        "volume": f"Beyond that, {best} cannot get its book in place: {UNFILLED}.",
        "benchmark volume": f"Beyond that, no edge can be measured, as {over.name} cannot get its "
        f"book in place: {UNFILLED}.",
    }
    return Answer(f"Up to {size}.", sentences(end[over.capacity_ended_by], doubt, own))


def _sizes(ladders: dict[str, list[Rerun]]) -> list[float]:
    return [rerun["aum"] for rerun in next(iter(ladders.values()))]


def _chart(view: View, ladders: dict[str, list[Rerun]], aum: float) -> Chart:
    sizes = _sizes(ladders)
    curves = []
    for label in ladders:
        edges = 100 * np.array(edges_by_size(view.summary, label), float)
        curves.append(view.line(label, sizes, edges, ".1f", mode="lines+markers"))
    ticks = [money(size).replace(" ", "<br>") for size in sizes]
    x = style.axis("AUM", type="log", showgrid=False, tickangle=0, tickvals=sizes, ticktext=ticks)
    y = style.axis("Edge, points a year", rangemode="tozero", zerolinecolor=style.MUTED)
    spec = style.figure(curves, x, y, shapes=[style.rule(aum, upright=True)])
    over = over_what(view.summary, list(ladders))
    note = f"Each dot is a whole run's edge {over}. The upright line is this run."
    return Chart("by_aum", "Edge against AUM", spec, note)


def _by_size(view: View, ladders: dict[str, list[Rerun]]) -> Table:
    rows = []
    for label in ladders:
        edges = edges_by_size(view.summary, label)
        rows.append([view.cell(label), *(figure_cell(edge, points) for edge in edges)])
    note = f"Edge is annual log growth {over_what(view.summary, list(ladders))}."
    columns = [STRATEGY, *(Column(money(size)) for size in _sizes(ladders))]
    return Table("edge_by_aum", "Edge at each AUM, points a year", columns, rows, note)


def _unfilled(view: View, ladders: dict[str, list[Rerun]]) -> list[Block]:
    """How much of each book waited for volume at each size, under a limit on participation."""
    if "unfilled" not in next(iter(ladders.values()))[0]:
        return []
    rows = [
        [view.cell(label), *(figure_cell(rerun["unfilled"], percent) for rerun in reruns)]
        for label, reruns in ladders.items()
    ]
    note = f"An edge is not the strategy's own, and a book is beyond its capacity, if {UNFILLED}."
    columns = [STRATEGY, *(Column(money(size)) for size in _sizes(ladders))]
    return [
        Table("unfilled_by_aum", "Share of the book that waits for volume", columns, rows, note)
    ]


def capacity_table(view: View) -> list[Block]:
    """Each strategy's impact and capacity, under an AUM."""
    aum = view.summary["options"]["aum"]
    if aum is None:
        return []
    edge = fields.EDGE_OVER_CASH if is_about_cash(view.summary, view.verdict) else fields.EDGE
    columns = (edge, fields.IMPACT, *fields.CAPACITIES)
    return strategy_table(view, "capacity", f"At this run's {money(aum)}", columns, view.portfolios)


def capacity(view: View) -> list[Block]:
    """The section on size."""
    aum = view.summary["options"]["aum"]
    if aum is None:
        return []
    opening: list[Block] = [Text(_MODEL, "note")]
    if said := answer(view):
        opening.insert(0, Text(str(said), "lead"))
    if ends := ends_of_capacity(view.summary, view.portfolios):
        opening.append(Text(ends, "note"))
    entries = view.entries
    ladders = {
        label: entries[label]["by_aum"] for label in view.rivals if "by_aum" in entries[label]
    }
    if not ladders:
        return [*opening, *capacity_table(view)]
    side_by_side = Row([_chart(view, ladders, aum), *capacity_table(view)])
    return [*opening, side_by_side, _by_size(view, ladders), *_unfilled(view, ladders)]
