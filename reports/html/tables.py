"""Tables with a row for each strategy, whose columns are keys of `summary.json`."""

from collections.abc import Sequence
from dataclasses import replace

from mtportfolio.reports.html.blocks import Block, Cell, Column, Table
from mtportfolio.reports.text import fields
from mtportfolio.reports.text.fields import Crossing, Field, Interval, Share
from mtportfolio.reports.text.numbers import Number, from_log, interval
from mtportfolio.reports.view import View

_NEVER = 1e308  # What a point that is never reached is sorted by
_NAME = 60  # The most letters of a name beside a figure


def interval_cell(own: Sequence[Number], column: Sequence[Sequence[Number]]) -> Cell:
    """An interval as (low, estimate, high), with a bar on the scale of its whole column."""
    if own[0] is None:
        return Cell("-")
    ends = [0, *(end or 0 for one in column if one[0] is not None for end in one)]
    left, width = min(ends), max(ends) - min(ends) or 1
    low, middle, high, zero = (((end or 0) - left) / width for end in (*own, 0))
    return Cell(interval(own[0], own[2]), own[0], span=(low, middle, high, zero))


def cell_of(view: View, field: Field, label: str) -> Cell:
    """One strategy's figure."""
    entry = view.entries[label]
    if field is fields.FINAL:
        return Cell(from_log(entry["log_wealth"], entry["final_wealth"]), entry["log_wealth"])
    if isinstance(field, Interval):
        return interval_cell(field.ends(entry), list(map(field.ends, view.entries.values())))
    if isinstance(field, Share):
        field = replace(field, letters=_NAME)
    text = field.text(view.summary, label)
    if isinstance(field, Crossing) and text == field.beyond:
        return Cell(text, _NEVER)
    return Cell(text, None if text == "-" else field.value(entry))


def column_of(field: Field) -> Column:
    """A field's heading."""
    return Column(field.title, field.key, wraps=isinstance(field, Share))


def strategy_table(
    view: View, name: str, title: str, wanted: Sequence[Field], labels: Sequence[str] | None = None
) -> list[Block]:
    """The fields that apply, for these strategies or all, with the terms explained below.

    There is no table if none applies. A single group's share would say nothing, and is left out.
    """
    labels, alone = (
        list(view.entries if labels is None else labels),
        len(view.summary["tasks"]) == 1,
    )
    found = fields.applicable(view.summary, wanted, labels)
    found = [one for one in wanted if one is fields.FINAL or one in found]
    found = [one for one in found if not (alone and "_group." in one.key)]
    rows = [[view.cell(label), *(cell_of(view, one, label) for one in found)] for label in labels]
    columns = [Column("Strategy", numeric=False), *map(column_of, found)]
    return [Table(name, title, columns, rows, fields.meanings(found))] if found and rows else []
