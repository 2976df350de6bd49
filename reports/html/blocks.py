"""What a page is made of. All text in these is plain, and is escaped when it is rendered."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import pandas as pd

from mtportfolio.reports.html.style import Look, Spec
from mtportfolio.reports.text.answers import Answer

Tone = Literal["plain", "lead", "note", "warning", "heading", "code"]


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Bullets:
    """Some sentences, as a list."""

    items: Sequence[str]
    title: str = ""


@dataclass(frozen=True)
class Answers:
    """Questions, each with its answer in a word or two and the reasons."""

    items: Mapping[str, Answer]


@dataclass(frozen=True)
class Glossary:
    """A few names and their meanings, in running text."""

    items: Mapping[str, str]


@dataclass(frozen=True)
class Facts:
    """Terms and what they stand for. With a title they are folded away under it."""

    items: Sequence[tuple[str, str]]
    title: str = ""


@dataclass(frozen=True)
class Chart:
    """A Plotly figure.

    Attributes:
        scales: Whether it has a log axis that the reader can make linear.
        follows: The name of another chart, whose zoom and scale it shares. Charts of one name
            share them anyway, within one market.
    """

    name: str
    title: str
    spec: Spec
    note: str = ""
    scales: bool = False
    follows: str = ""


class Bar(NamedTuple):
    """An interval as a small drawing. Each field is a place from 0 to 1 along it."""

    low: float
    estimate: float
    high: float
    zero: float


class Cell(NamedTuple):
    """An entry of a table.

    Attributes:
        value: The number that the text stands for, which a CSV file or a workbook gets instead.
        order: What the cell is sorted by, if that is neither its value nor its text.
        parts: In a column that has `parts`, the name or number for each of them.
        sheet_format: How a spreadsheet should show its numbers.
        tag: A word of caution, such as "hindsight".
        look: The line that stands for this row in charts.
        sign: 1 to colour it as a gain, and -1 as a loss.
        bold: Whether to stress it.
        is_rest: Whether it names a row that sums several others, and so is not sorted among them.
    """

    text: str
    value: float | None = None
    order: float | None = None
    parts: tuple[str | float | None, ...] = ()
    sheet_format: str = ""
    tag: str = ""
    look: Look | None = None
    bar: Bar | None = None
    sign: int = 0
    bold: bool = False
    is_rest: bool = False


class Column(NamedTuple):
    """A column's heading.

    Attributes:
        numeric: Whether it holds figures, which are aligned right and never wrap.
        wraps: Whether its figures come with a name, so that they must wrap after all.
        parts: The headings of the columns that it is split into when the table is saved.
    """

    title: str
    numeric: bool = True
    wraps: bool = False
    parts: tuple[str, ...] = ()


Rows = Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Table:
    """A table that can be sorted and saved. Its first column names its rows.

    Attributes:
        name: Names its CSV file and its sheet. Tables of one name are stacked on one sheet.
        all_rows: Makes the rows that are saved, where the page has room for only some.
        chart: Makes a chart of the same figures, which is not on the page but in `figures()`.
    """

    name: str
    title: str
    columns: Sequence[Column]
    rows: Rows
    note: str = ""
    all_rows: Callable[[], Rows] | None = None
    chart: Callable[[], Chart] | None = None

    @cached_property
    def every_row(self) -> Rows:
        """The rows that its CSV file and its sheet get."""
        return self.all_rows() if self.all_rows else self.rows


@dataclass(frozen=True)
class Sheet:
    """Numbers that only the workbook has. The frame's named index labels their rows."""

    name: str
    frame: Callable[[], pd.DataFrame]
    sheet_format: str
    note: str


@dataclass(frozen=True)
class Row:
    """Blocks side by side, where there is room. If `lopsided`, the first of two is the wider."""

    blocks: Sequence["Block"]
    lopsided: bool = False


@dataclass(frozen=True)
class Switch:
    """A choice between views, which opens on the first. Switches of one label change together.

    Attributes:
        named: Whether an option is part of the names of the charts inside it.
        printed: The options that are printed even when they are not showing.
    """

    label: str
    options: dict[str, Sequence["Block"]]
    named: bool = True
    printed: Collection[str] = ()


Block = Text | Bullets | Answers | Glossary | Facts | Chart | Table | Sheet | Row | Switch


@dataclass(frozen=True)
class Section:
    """A part of the page. `short` names it in the menu."""

    anchor: str
    title: str
    blocks: Sequence[Block] = field(default_factory=list)
    short: str = ""


def switch(
    label: str,
    options: Mapping[str, Sequence[Block]],
    named: bool = True,
    printed: Collection[str] = (),
) -> list[Block]:
    """A switch between the options that have something to show, if any has."""
    filled = {name: blocks for name, blocks in options.items() if blocks}
    if not filled:
        return []
    return [Switch(label, filled, named, printed)]


Choices = Mapping[str, str]  # The option that is chosen in each switch, by the switch's label


def _walk(blocks: Sequence[Block], choices: Choices) -> Iterator[tuple[Block, Choices]]:
    for block in blocks:
        if isinstance(block, Row):
            yield from _walk(block.blocks, choices)
        elif isinstance(block, Switch):
            for option, inner in block.options.items():
                chosen = {block.label: option} if block.named else {}
                yield from _walk(inner, {**choices, **chosen})
        else:
            yield block, choices


def blocks_in(sections: Sequence[Section]) -> Iterator[tuple[Block, Choices]]:
    """Every text, table and chart of a page, with the choices that lead to it."""
    for section in sections:
        yield from _walk(section.blocks, {})
