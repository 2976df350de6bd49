"""Tables and paragraphs as plain text."""

import io
import textwrap
from collections.abc import Iterable, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mtportfolio.util.text import for_terminal

_RULED = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)
_WIDTH = 100
_NARROWEST = 8  # A heading is not wrapped to fewer letters.


def _heading(title: str, cells: Iterable[str]) -> str:
    """A title on as many lines as keep its column narrow."""
    width = max([_NARROWEST, *map(cell_len, cells)])
    return "\n".join(textwrap.wrap(title, width, break_long_words=False))


def _drawn(header: Sequence[str], rows: Sequence[Sequence[str]], left: int, gap: int) -> str:
    grid = Table(box=_RULED, show_edge=False, pad_edge=False, padding=(0, gap - 1, 0, 0))
    for position, name in enumerate(header):
        grid.add_column(Text(name), justify="left" if position < left else "right")
    for row in rows:
        grid.add_row(*map(Text, row))
    file = io.StringIO()
    Console(file=file, width=10_000, color_system=None, force_jupyter=False).print(grid)
    return "\n".join(line.rstrip() for line in file.getvalue().splitlines())


def _fits(widths: Sequence[int], gap: int) -> bool:
    return sum(widths) + gap * (len(widths) - 1) <= _WIDTH


def _parts(widths: Sequence[int], left: int) -> list[list[int]]:
    """The places of the columns in each table, which all start with the first `left`."""
    places = list(range(len(widths)))
    parts = [places[: left + 1]]
    for place in places[left + 1 :]:
        if _fits([widths[one] for one in (*parts[-1], place)], gap=1):
            parts[-1].append(place)
        else:
            parts.append([*places[:left], place])
    return parts


def table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> str:
    """A table in which nothing is cut short. The first `left` columns hold words.

    Figures that do not fit the width go on in another table, which repeats those columns.
    """
    cells = [[for_terminal(cell) for cell in row] for row in rows]
    titles = []
    widths = []
    for place, title in enumerate(map(for_terminal, header)):
        column = [row[place] for row in cells]
        if place >= left and "\n" not in title:
            title = _heading(title, column)
        titles.append(title)
        widths.append(max(map(cell_len, [*title.split("\n"), *column])))
    drawn = []
    for part in _parts(widths, left):
        is_roomy = _fits([widths[place] for place in part], gap=2) or len(part) <= left
        own_titles = [titles[place] for place in part]
        own_cells = [[row[place] for place in part] for row in cells]
        drawn.append(_drawn(own_titles, own_cells, left, gap=2 if is_roomy else 1))
    return "\n\n".join(drawn)


def note(text: str) -> str:
    """A paragraph, wrapped."""
    return textwrap.fill(for_terminal(text), _WIDTH, break_on_hyphens=False)
