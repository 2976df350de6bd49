"""The grid of a sweep."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.engine.metrics import HEADLINE
from mtportfolio.engine.strategy import ConfiguredStrategy, Parameter, defaults
from mtportfolio.errors import InputError, listing, unknown
from mtportfolio.options import MAX_FEE_BPS, MAX_LAG

MAX_CELLS = 2_000_000
# What a trader cannot choose. A grid may vary them, but no selection is made among them.
CONDITIONS = {
    "fee_bps": Parameter(0, "", high=MAX_FEE_BPS),
    "lag": Parameter(0, "", high=MAX_LAG, whole=True),
}
_MULTITASK = {"b": "0,0.3,1,3,10,30,inf", "eta": "0.1,0.3,1,3,10"}

Axes = Mapping[str, str | Iterable[Any]] | Sequence[str]


@dataclass(frozen=True)
class SweepGrid:
    """Values for each key. Cells are numbered with the last key changing fastest."""

    axes: dict[str, list[Any]]
    texts: dict[str, str]

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of values of each key."""
        return tuple(map(len, self.axes.values()))

    def __len__(self) -> int:
        return math.prod(self.shape)

    def cells(self, numbers: Iterable[int]) -> list[dict[str, Any]]:
        """The values in these cells."""
        places = np.unravel_index(list(numbers), self.shape)
        columns = [
            [axis[k] for k in ks] for axis, ks in zip(self.axes.values(), places, strict=True)
        ]
        return [dict(zip(self.axes, row, strict=True)) for row in zip(*columns, strict=True)]

    def table(self) -> pd.DataFrame:
        """A row for each cell. A key with a word among its values, other than inf, is all text."""
        columns = {}
        places = np.unravel_index(np.arange(len(self)), self.shape)
        for (key, values), place in zip(self.axes.items(), places, strict=True):
            numbers = [math.inf if value == "inf" else value for value in values]
            worded = any(isinstance(value, str) for value in numbers)
            columns[key] = np.array([str(value) for value in values] if worded else numbers)[place]
        return pd.DataFrame(columns)


def _axes_from(options: Iterable[str]) -> dict[str, str]:
    """The axes that `--grid` options give."""
    axes: dict[str, str] = {}
    for text in options:
        key, equals, values = text.partition("=")
        if not equals or key.strip() in axes:
            raise InputError(
                f"--grid {text} must be key=v1,v2,... or key=LOW:HIGH:COUNT, once for each key."
            )
        axes[key.strip()] = values
    return axes


def grid_of(configured: ConfiguredStrategy, axes: Axes) -> SweepGrid:
    """The checked grid. With no axes a multitask strategy gets one over b and η, if not set."""
    strategy = configured.strategy
    known = {**strategy.parameters, **CONDITIONS}
    if isinstance(axes, list | tuple) and all(isinstance(text, str) for text in axes):
        axes = _axes_from(axes)
    if not isinstance(axes, Mapping):
        raise InputError("A grid maps each key to its values, like {'eta': [0.1, 1]}.")
    usual = defaults(strategy).params
    taken = {key for key in strategy.parameters if configured.params[key] is not usual[key]}
    if not axes and strategy.multitask:
        axes = {key: text for key, text in _MULTITASK.items() if key in known.keys() - taken}
    if not axes:
        raise InputError(f"Give --grid KEY=VALUES, with a key from: {listing(known)}.")
    values: dict[str, list[Any]] = {}
    texts = {}
    for typed, given in axes.items():
        key = typed.replace("-", "_")
        if key not in known:
            raise unknown("parameter", typed, known, f"in the grid for {strategy.name}")
        if key in taken or key in values:
            raise InputError(f"{key} is given twice. Give it once, to -s or to --grid.")
        if key in HEADLINE or key.startswith("fold_"):
            raise InputError(f"{key} is also a column of a sweep's results. Rename the parameter.")
        given = given if isinstance(given, Iterable) else [given]
        items = _spread(typed, given) if isinstance(given, str) else list(given)
        if not all(item is None or np.isscalar(item) for item in items):
            raise InputError(f"The values of {typed} in the grid must be numbers or words.")
        if not items or len(items) * math.prod(map(len, values.values())) > MAX_CELLS:
            raise InputError(f"A grid has 1 to {MAX_CELLS:,} cells. Change the values of {typed}.")
        name = f"{typed} in the grid"
        values[key] = list(dict.fromkeys(known[key].read(item, name) for item in items))
        texts[key] = given if isinstance(given, str) else ",".join(map(str, values[key]))
    return SweepGrid(values, texts)


def _spread(key: str, text: str) -> list[Any]:
    if ":" not in text:
        return [item.strip() for item in text.split(",")]
    try:
        low, high, count, *scale = text.split(":")
        ends = float(low), float(high)
        if not 1 <= int(count) <= MAX_CELLS or not np.isfinite(ends).all():
            raise ValueError
        if not scale:
            return list(np.linspace(*ends, int(count)).tolist())
        if scale != ["log"] or min(ends) <= 0:
            raise ValueError
        return [float(f"{value:.14g}") for value in np.geomspace(*ends, int(count))]  # 4, not 3.99…
    except ValueError:
        raise InputError(
            f"--grid {key}={text} must be LOW:HIGH:COUNT, or LOW:HIGH:COUNT:log with LOW above 0, "
            f"and a COUNT from 1 to {MAX_CELLS:,}."
        ) from None
