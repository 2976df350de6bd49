"""A result in a notebook: its sentences, its table and a small picture, with no script."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtportfolio.reports.html.blocks import Block
from mtportfolio.reports.html.page import templates
from mtportfolio.reports.html.style import Look
from mtportfolio.reports.html.thinning import Floats, outline
from mtportfolio.reports.text.numbers import from_log
from mtportfolio.reports.view import View

# The edges of the plot in the template's picture
_LEFT_TO_RIGHT = (64, 630)
_BOTTOM_TO_TOP = (190, 22)
_POINTS = 300  # In one line
_LEAST_RANGE = 1e-6  # Of log wealth, so that a flat line still has an axis


class _Picture(NamedTuple):
    lines: list[tuple[str, Look, str]]  # Each one's name, look and points
    ticks: list[tuple[int, str]]  # Each one's height and text
    ends: tuple[str, str]


def _tick_logs(low: float, high: float) -> Floats:
    """About four powers of ten, or three even steps where there are too few of those."""
    first = math.ceil(low / math.log(10))
    last = math.floor(high / math.log(10))
    powers = np.arange(first, last + 1, max(1, (last - first) // 4))
    if len(powers) > 1:
        return powers.astype(np.float64) * math.log(10)
    return np.linspace(low, high, 3)


def _picture(view: View) -> _Picture:
    logs = {label: log for label, log in view.logs.items() if label in view.shown}
    low = min(log.min() for log in logs.values())
    high = max(low + _LEAST_RANGE, *(log.max() for log in logs.values()))
    lines = []
    for label, log in logs.items():
        kept = outline(log, _POINTS)
        x = np.interp(kept, (0, len(log) - 1), _LEFT_TO_RIGHT)
        y = np.interp(log[kept], (low, high), _BOTTOM_TO_TOP)
        points = " ".join(f"{across:.0f},{up:.1f}" for across, up in zip(x, y, strict=True))
        lines.append((view.name(label), view.looks[label], points))
    ticks = []
    for log in _tick_logs(low, high).tolist():
        ticks.append((round(np.interp(log, (low, high), _BOTTOM_TO_TOP)), from_log(log)))
    return _Picture(lines, ticks, ends=(view.when(view.times[0]), view.when(view.times[-1])))


def display(
    title: str,
    facts: Sequence[str],
    blocks: Sequence[Block],
    view: View | None = None,
    below: Sequence[Block] = (),
) -> str:
    """Text and tables, then the wealth of a view if one is given, then more tables."""
    picture = None if view is None else _picture(view)
    template = templates().get_template("notebook.html")
    return template.render(title=title, facts=facts, blocks=blocks, picture=picture, below=below)
