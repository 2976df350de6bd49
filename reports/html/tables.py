"""Tables with a row for each strategy, whose columns are keys of `summary.json`."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from mtportfolio.reports.html.blocks import Cell, Column, Table
from mtportfolio.reports.text.numbers import (
    Number,
    fixed,
    from_log,
    percent,
    points,
    shortened,
    wealth,
)
from mtportfolio.reports.view import View
from mtportfolio.storage.data import Summary

SAME = 1e-9  # A difference of log growth that is only rounding


class Field(NamedTuple):
    """A column. `key` is a path into a strategy's entry, such as `regret.total`."""

    title: str
    key: str
    write: Callable[[Number], str] = fixed
    meaning: str = ""
    make: Callable[[View, str], Cell] | None = None

    def value(self, entry: Summary) -> Number:
        """The figure in an entry, if it is there."""
        *path, last = self.key.split(".")
        for key in path:
            entry = entry.get(key) or {}
        return entry.get(last)

    def cell(self, view: View, label: str) -> Cell:
        """The figure of one strategy."""
        if self.make:
            return self.make(view, label)
        value = self.value(view.entries[label])
        return Cell(self.write(value), value)


def share_of(title: str, key: str, meaning: str = "") -> Field:
    """A column for a name and its share."""

    def make(view: View, label: str) -> Cell:
        part = view.entries[label].get(key)
        if not part:
            return Cell("-")
        return Cell(f"{shortened(part['name'], 24)} {part['share']:.0%}", part["share"])

    return Field(title, f"{key}.share", meaning=meaning, make=make)


def _final(view: View, label: str) -> Cell:
    log = view.entries[label]["log_wealth"]
    return Cell(from_log(log, view.entries[label]["final_wealth"]), log)


def _interval(view: View, label: str) -> Cell:
    entry = view.entries[label]
    if entry.get("edge_low") is None:
        return Cell("-")
    tested = [one for one in view.entries.values() if one.get("edge_low") is not None]
    ends = [0, *(one[key] for one in tested for key in ("edge_low", "edge", "edge_high"))]
    left, width = min(ends), max(ends) - min(ends) or 1
    low, middle, high, zero = (
        (end - left) / width for end in (entry["edge_low"], entry["edge"], entry["edge_high"], 0)
    )
    written = f"{points(entry['edge_low'])} to {points(entry['edge_high'])}"
    return Cell(written, entry["edge_low"], span=(low, middle, high, zero))


def _break_even(view: View, label: str) -> Cell:
    fee = view.entries[label]["break_even_fee_bps"]
    if label == view.benchmark:
        return Cell("-")
    return (
        Cell("over 1,000", 1e9) if fee is None else Cell(fixed(fee, 1) if fee else "no edge", fee)
    )


def chance(value: Number) -> str:
    """A probability, which is never rounded to a certainty."""
    if value is None or math.isnan(value) or 0.005 <= value < 0.995:
        return fixed(value)
    return "> 0.99" if value > 0.5 else "< 0.01"


FINAL = Field("Final wealth", "log_wealth", make=_final)
CAGR = Field("CAGR", "cagr", percent, "CAGR is compound growth a year.")
SHARPE = Field(
    "Sharpe", "sharpe", fixed, "Sharpe is annual return over cash per unit of volatility."
)
DRAWDOWN = Field("Max drawdown", "max_drawdown", percent)
EDGE = Field(
    "Edge", "edge", points, "Edge is annual log growth over the benchmark, in percentage points."
)
INTERVAL = Field(
    "95% interval",
    "edge_low",
    meaning="Its interval comes from a block bootstrap, for each strategy on its own.",
    make=_interval,
)
BREAK_EVEN = Field(
    "Break-even fee, bp",
    "break_even_fee_bps",
    meaning="The break-even fee is the one nearest this run's at which the edge is gone.",
    make=_break_even,
)
HEADLINE = (
    Field("Rank", "rank", lambda rank: fixed(rank, 0)),
    FINAL,
    Field(
        "No lag (idealised)",
        "no_lag_wealth",
        wealth,
        "No lag is final wealth from trading at the very close just seen, which nobody can.",
    ),
    share_of(
        "Largest group", "largest_group", "Largest group is its share of what was held at the end."
    ),
    *(EDGE, INTERVAL, CAGR, SHARPE),
    Field(
        "Deflated Sharpe",
        "deflated_sharpe",
        chance,
        "Deflated Sharpe is the chance that the true ratio beats the best that luck would give "
        "this many trials. It is against cash, not the benchmark.",
    ),
    DRAWDOWN,
)


def applicable(view: View, fields: Sequence[Field]) -> list[Field]:
    """The fields that some strategy has. A single group's share would say nothing."""
    entries, alone = view.entries.values(), len(view.summary["tasks"]) == 1
    return [
        field
        for field in fields
        if any(
            field.key in entry if field is BREAK_EVEN else field.value(entry) is not None
            for entry in entries
        )
        and not (alone and "_group." in field.key)
    ]


def strategy_table(
    view: View, name: str, title: str, fields: Sequence[Field], labels: Sequence[str] = ()
) -> Table:
    """The fields that apply, for these strategies or all, with the terms explained below."""
    fields = applicable(view, fields)
    return Table(
        name,
        title,
        [Column("Strategy", numeric=False), *(Column(field.title, field.key) for field in fields)],
        [
            [view.cell(label), *(field.cell(view, label) for field in fields)]
            for label in labels or view.entries
        ],
        " ".join(field.meaning for field in fields if field.meaning),
    )
