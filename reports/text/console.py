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
_WIDTH, _NARROWEST = 100, 8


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


def table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> str:
    """A table in which nothing is cut short. The first `left` columns hold words.

    Figures that do not fit the width go on in another table, which repeats those columns.
    """
    cells = [[for_terminal(cell) for cell in row] for row in rows]
    titles = [
        _heading(title, (row[k] for row in cells)) if k >= left and "\n" not in title else title
        for k, title in enumerate(map(for_terminal, header))
    ]
    widths = [
        max(map(cell_len, [*title.split("\n"), *(row[k] for row in cells)]))
        for k, title in enumerate(titles)
    ]

    def fits(columns: Sequence[int], gap: int) -> bool:
        return sum(widths[k] + gap for k in columns) - gap <= _WIDTH

    parts = [list(range(min(left + 1, len(titles))))]
    for k in range(left + 1, len(titles)):
        if fits([*parts[-1], k], 1):
            parts[-1].append(k)
        else:
            parts.append([*range(left), k])
    return "\n\n".join(
        _drawn(
            [titles[k] for k in part],
            [[row[k] for k in part] for row in cells],
            left,
            2 if fits(part, 2) or len(part) <= left else 1,
        )
        for part in parts
    )


def note(text: str) -> str:
    """A paragraph, wrapped."""
    return textwrap.fill(for_terminal(text), _WIDTH, break_on_hyphens=False)
