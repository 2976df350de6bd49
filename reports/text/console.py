"""Tables and paragraphs as plain text."""

import io
import textwrap
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mtportfolio.util.text import for_terminal

_RULED = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)
_WIDTH = 100


def table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> str:
    """A table that is as wide as it needs to be, so that no figure is ever cut short."""
    grid = Table(box=_RULED, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for position, name in enumerate(header):
        grid.add_column(Text(name), justify="left" if position < left else "right")
    for row in rows:
        grid.add_row(*(Text(for_terminal(cell)) for cell in row))
    file = io.StringIO()
    Console(file=file, width=10_000, color_system=None, force_jupyter=False).print(grid)
    return "\n".join(line.rstrip() for line in file.getvalue().splitlines())


def note(text: str) -> str:
    """A paragraph, wrapped."""
    return textwrap.fill(for_terminal(text), _WIDTH)
