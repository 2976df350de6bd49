"""How much money a strategy could run: its edge against AUM, and its capacity."""

from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Cell, Chart, Column, Row, Table, Text
from mtportfolio.reports.html.tables import strategy_table
from mtportfolio.reports.text import fields
from mtportfolio.reports.text.answers import Answer, clear_sign
from mtportfolio.reports.text.numbers import money, points
from mtportfolio.reports.view import View
from mtportfolio.storage.data import Summary

QUESTION = "How much money could this run?"
_MODEL = (
    "AUM is the money that the fund starts with. A larger fund moves prices more when it trades, "
    "by the square-root law, and the benchmark pays for that too."
)


def answer(view: View) -> Answer | None:
    """The leader's capacity, where it was measured."""
    if not view.rivals or "capacity" not in (entry := view.entries[view.rivals[0]]):
        return None
    best, own = view.rivals[0], f"This run starts with {money(view.summary['options']['aum'])}."
    edge = f"{best}'s edge over {view.name(view.benchmark)}"
    if entry["capacity"] == 0:
        return Answer("No size pays.", f"{best} had no edge at this size or any below it. {own}")
    luck = clear_sign(entry, "fair_edge" if view.fair else "edge") <= 0
    doubt = " The edge itself could be luck." if luck else ""
    if entry["capacity"] is None:
        return Answer("No limit was found.", f"{edge} lasted at every size tried.{doubt} {own}")
    size = money(float(f"{entry['capacity']:.2g}"))
    return Answer(f"Up to {size}.", f"At about that size {edge} is gone.{doubt} {own}")


def _ladders(view: View) -> dict[str, list[Summary]]:
    rivals = [label for label in view.contenders if label != view.benchmark]
    return {k: view.entries[k]["by_aum"] for k in rivals if view.entries[k].get("by_aum")}


def _chart(view: View, ladders: dict[str, list[Summary]]) -> Chart:
    sizes = [rung["aum"] for rung in next(iter(ladders.values()))]
    curves = [
        view.line(label, sizes, [100 * one["edge"] for one in rungs], "+.1f", mode="lines+markers")
        for label, rungs in ladders.items()
    ]
    ticks = {"tickvals": sizes, "ticktext": [money(size).replace(" ", "<br>") for size in sizes]}
    x = style.axis("AUM", type="log", showgrid=False, tickangle=0, **ticks)
    y = style.axis("Edge, points a year", rangemode="tozero", zerolinecolor=style.MUTED)
    own = style.rule(view.summary["options"]["aum"], upright=True)
    note = "Each dot is a whole run at that size. The upright line is this run."
    return Chart("by_aum", "Edge against AUM", style.figure(curves, x, y, shapes=[own]), note)


def _by_size(view: View, ladders: dict[str, list[Summary]]) -> Table:
    sizes = [Column(money(rung["aum"])) for rung in next(iter(ladders.values()))]
    rows = [
        [view.cell(label), *(Cell(points(one["edge"]), one["edge"]) for one in rungs)]
        for label, rungs in ladders.items()
    ]
    columns = [Column("Strategy", numeric=False), *sizes]
    return Table("by_aum_table", "Edge at each AUM, points a year", columns, rows)


def capacity_table(view: View) -> list[Block]:
    """Each strategy's impact and capacity, under an AUM."""
    if (aum := view.summary["options"]["aum"]) is None:
        return []
    columns = (fields.EDGE, fields.IMPACT, fields.CAPACITY)
    held = [label for label in view.entries if label != view.index]
    return strategy_table(view, "capacity", f"At this run's {money(aum)}", columns, held)


def capacity(view: View) -> list[Block]:
    """The section on size."""
    if not (table := capacity_table(view)):
        return []
    said = answer(view)
    opening = [*([Text(str(said), "lead")] if said else []), Text(_MODEL, "note")]
    if not (ladders := _ladders(view)):
        return [*opening, *table]
    return [*opening, Row([_chart(view, ladders), *table]), _by_size(view, ladders)]
