"""Tables with a row for each strategy, whose columns are figures of `summary.json`."""

from collections.abc import Sequence
from dataclasses import replace

from mtportfolio.reports.html.blocks import Bar, Block, Cell, Column, Table
from mtportfolio.reports.html.cells import figure_cell, sheet_format
from mtportfolio.reports.text import fields
from mtportfolio.reports.text.answers import Gap
from mtportfolio.reports.text.fields import Crossing, EdgeInterval, Field, NamedShare
from mtportfolio.reports.text.numbers import MISSING, interval, points
from mtportfolio.reports.view import View

STRATEGY = Column("Strategy", numeric=False)
INTERVAL = Column("95% interval", parts=("95% interval, low", "95% interval, high"))
_NEVER = 1e308  # What a point that is never reached is sorted by
_LONGEST_NAME = 60  # Letters, of a name beside a figure


def gap_cell(gap: Gap) -> Cell:
    """A gap in points, which is stressed if its interval leaves out zero."""
    cell = figure_cell(gap.size, points, gap.clear_sign)
    return cell._replace(bold=gap.clear_sign != 0)


def interval_cell(gap: Gap, column: Sequence[Gap]) -> Cell:
    """A gap's interval, with a bar on the scale of its whole column."""
    if gap.low is None or gap.high is None:
        return Cell(MISSING)
    ends = [0.0]
    for other in column:
        if other.low is not None and other.high is not None:
            ends += [other.low, other.size, other.high]
    left = min(ends)
    width = max(ends) - left or 1
    bar = Bar(
        low=(gap.low - left) / width,
        estimate=(gap.size - left) / width,
        high=(gap.high - left) / width,
        zero=-left / width,
    )
    return Cell(
        interval(gap.low, gap.high),
        order=gap.low,
        parts=(gap.low, gap.high),
        sheet_format=sheet_format(points),
        bar=bar,
    )


def _share_cell(view: View, field: NamedShare, label: str) -> Cell:
    text = replace(field, letters=_LONGEST_NAME).text(view.summary, label)
    part = field.share_in(view.entries[label])
    if part is None:
        return Cell(MISSING)
    parts = (part["name"], part["share"])
    return Cell(text, order=part["share"], parts=parts, sheet_format=sheet_format(field.write))


def cell_of(view: View, field: Field, label: str) -> Cell:
    """One strategy's figure."""
    entry = view.entries[label]
    if field is fields.FINAL:
        cell = figure_cell(field.read(entry), field.write)
        return cell._replace(text=view.ended(label), order=entry["log_wealth"])
    if isinstance(field, EdgeInterval):
        return interval_cell(field.gap(entry), [field.gap(one) for one in view.entries.values()])
    if isinstance(field, NamedShare):
        return _share_cell(view, field, label)
    text = field.text(view.summary, label)
    if text == MISSING:
        return Cell(text)
    if isinstance(field, Crossing) and text == field.never:
        return Cell(text, order=_NEVER)
    return Cell(text, field.read(entry), sheet_format=sheet_format(field.write))


def column_of(field: Field) -> Column:
    """A field's heading."""
    if isinstance(field, EdgeInterval):
        return INTERVAL
    if isinstance(field, NamedShare):
        return Column(field.title, wraps=True, parts=(field.title, f"{field.title}, share"))
    return Column(field.title)


def strategy_table(
    view: View,
    name: str,
    title: str,
    wanted: Sequence[Field],
    labels: Sequence[str] | None = None,
    note: str = "",
) -> list[Block]:
    """The fields that apply, for these strategies or all, with their meanings below.

    There is no table if none applies. Final wealth always does, as its logarithm is always known.
    """
    if labels is None:
        labels = list(view.entries)
    applicable = fields.applicable(view.summary, wanted, labels)
    shown = [field for field in wanted if field is fields.FINAL or field in applicable]
    if not shown or not labels:
        return []
    rows = [[view.cell(label), *(cell_of(view, one, label) for one in shown)] for label in labels]
    columns = [STRATEGY, *map(column_of, shown)]
    return [Table(name, title, columns, rows, note or fields.meanings(shown))]
