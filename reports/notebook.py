"""A result in a notebook: its sentences, its table and a small picture, with no script."""

import math
from collections.abc import Sequence

import numpy as np

from mtportfolio.reports.html.blocks import Block
from mtportfolio.reports.html.page import templates
from mtportfolio.reports.html.style import Spec
from mtportfolio.reports.html.thinning import outline
from mtportfolio.reports.text.numbers import from_log
from mtportfolio.reports.view import View

_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 630, 22, 190  # The plot's edges, in the template's picture


def _picture(view: View) -> Spec:
    logs = {label: log for label, log in view.logs.items() if label in view.shown}
    low, high = min(map(np.min, logs.values())), max(map(np.max, logs.values()))
    high = max(high, low + 1e-6)
    lines = []
    for label, log in logs.items():
        kept = outline(log, 300)
        x = np.interp(kept, (0, len(log) - 1), (_LEFT, _RIGHT))
        y = np.interp(log[kept], (low, high), (_BOTTOM, _TOP))
        points = " ".join(f"{across:.0f},{up:.1f}" for across, up in zip(x, y, strict=True))
        lines.append((view.name(label), view.looks[label], points))
    first, last = math.ceil(low / math.log(10)), math.floor(high / math.log(10))
    powers = np.arange(first, last + 1, max(1, (last - first) // 4)) * math.log(10)
    ticks = [
        (round(float(np.interp(log, (low, high), (_BOTTOM, _TOP)))), from_log(log))
        for log in (powers if len(powers) > 1 else np.linspace(low, high, 3))
    ]
    return {"lines": lines, "ticks": ticks, "ends": [view.when(view.times[k]) for k in (0, -1)]}


def display(
    title: str,
    facts: Sequence[str],
    blocks: Sequence[Block],
    view: View | None,
    below: Sequence[Block] = (),
) -> str:
    """Text and tables, then the wealth of a view if one is given, then more tables."""
    template, picture = templates().get_template("notebook.html"), view and _picture(view)
    return template.render(title=title, facts=facts, blocks=blocks, picture=picture, below=below)
