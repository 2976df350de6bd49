"""What a page is made of. All text in these is plain, and is escaped when it is rendered."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from mtportfolio.reports.html.style import Look, Spec
from mtportfolio.reports.text.answers import Answer


@dataclass(frozen=True)
class Text:
    """A paragraph. Its `tone` is "plain", "lead", "note", "warning", "heading" or "code"."""

    text: str
    tone: str = "plain"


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
    """A figure. One with `scales` has a log axis that the reader can make linear."""

    name: str
    title: str
    spec: Spec
    note: str = ""
    scales: bool = False


@dataclass(frozen=True)
class Cell:
    """An entry of a table.

    Attributes:
        value: What it is sorted by, if not by its text.
        tag: A word of caution, such as "hindsight".
        look: The line that stands for this row in charts.
        span: An interval's low end, its estimate, its high end and zero, from 0 to 1 of a bar.
        sign: 1 or -1 for a gain or a loss that is beyond noise.
    """

    text: str
    value: float | None = None
    tag: str = ""
    look: Look | None = None
    span: tuple[float, float, float, float] | None = None
    sign: int = 0


@dataclass(frozen=True)
class Column:
    """A column's heading, and the key of `summary.json` that it shows, if any.

    Words wrap and figures do not, but for those of a column that `wraps`, which come with a name.
    """

    title: str
    key: str = ""
    numeric: bool = True
    wraps: bool = False


@dataclass(frozen=True)
class Table:
    """A sortable table, whose first column names its rows."""

    name: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    note: str = ""


@dataclass(frozen=True)
class Row:
    """Blocks side by side, where there is room. If `lopsided`, the first of two is the wider."""

    blocks: Sequence["Block"]
    lopsided: bool = False


@dataclass(frozen=True)
class Switch:
    """A choice between views. Switches of one label change together.

    With `named`, an option is part of the names of the charts inside it.
    """

    label: str
    options: dict[str, Sequence["Block"]]
    named: bool = True


Block = Text | Bullets | Answers | Glossary | Facts | Chart | Table | Row | Switch


@dataclass(frozen=True)
class Section:
    """A part of the page. `short` names it in the menu."""

    anchor: str
    title: str
    blocks: Sequence[Block] = field(default_factory=list)
    short: str = ""


def switch(label: str, options: Mapping[str, Sequence[Block]], named: bool = True) -> list[Block]:
    """A switch between the options that have something to show, if any has."""
    filled = {name: blocks for name, blocks in options.items() if blocks}
    return [Switch(label, filled, named)] if filled else []


def charts_in(blocks: Sequence[Block], path: str = "") -> Iterator[tuple[str, Chart]]:
    """Every chart, with its name followed by the options that lead to it."""
    for block in blocks:
        if isinstance(block, Chart):
            yield block.name + path, block
        elif isinstance(block, Row):
            yield from charts_in(block.blocks, path)
        elif isinstance(block, Switch):
            for name, inner in block.options.items():
                yield from charts_in(inner, f"{path}/{name}" if block.named else path)
