"""The grid of a sweep."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.engine.metrics import HEADLINE
from mtportfolio.engine.parameters import Parameter
from mtportfolio.engine.schedules import SCHEDULE, own_schedule
from mtportfolio.engine.strategy import ConfiguredStrategy, defaults
from mtportfolio.errors import InputError, as_typed, listing, unknown
from mtportfolio.options import Heading, TradingOptions, declared
from mtportfolio.options.timing import checked_schedule

MAX_CELLS = 2_000_000
# The options that a trader cannot choose. A grid may vary them, but selects nothing among them.
CONDITIONS = ("fee_bps", "lag")
OFF = "none"  # The value that leaves a limit or an overlay out
# One account copies all the cells, so they must share its terms of margin.
_OF_THE_BROKER = ("max_leverage", "maintenance_margin")
_MULTITASK = {"b": "0,0.3,1,3,10,30,inf", "eta": "0.1,0.3,1,3,10"}

Axes = Mapping[str, str | Iterable[Any]] | Sequence[str]


@dataclass(frozen=True)
class SweepGrid:
    """Values for each key. Cells are numbered with the last key changing fastest."""

    axes: dict[str, list[Any]]
    texts: dict[str, str]
    options: tuple[str, ...] = ()  # The keys that are options of the run, and not parameters

    def options_in(self, cell: Mapping[str, Any]) -> dict[str, Any]:
        """The options of the run that a cell sets."""
        return {key: None if cell[key] == OFF else cell[key] for key in self.options}

    def single_options(self) -> list[dict[str, Any]]:
        """Each value of each option that a trader chooses, alone."""
        keys = [key for key in self.options if key not in CONDITIONS]
        return [{key: value} for key in keys for value in self.axes[key] if value != OFF]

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


class _Schedule(Parameter):
    def read(self, value: object, name: str) -> str | int:
        if isinstance(value, float) and value.is_integer():
            value = int(value)  # An evenly spaced grid is made of floats.
        return checked_schedule(value, "--grid")


def _option_parameters() -> dict[str, Parameter]:
    """The options that a grid may vary: the conditions, the schedule, the limits, the overlays."""
    parameters: dict[str, Parameter] = {"rebalance": _Schedule("every", "")}
    for name, about in declared(TradingOptions).items():
        whole = about.kind is int
        if name in _OF_THE_BROKER:
            continue
        if name in CONDITIONS:
            parameters[name] = Parameter(0, "", about.low, about.high, whole)
        elif name == "max_weight":
            parameters[name] = Parameter(OFF, "", high=1, words=(OFF,))
        elif about.heading in (Heading.LIMITS, Heading.OVERLAYS) and about.kind in (int, float):
            parameters[name] = Parameter(OFF, "", about.low, about.high, whole, words=(OFF,))
    return parameters


def _axes_from(texts: Iterable[str]) -> dict[str, str]:
    """The axes that texts such as eta=0.1,1 give."""
    axes: dict[str, str] = {}
    for text in texts:
        key, equals, values = text.partition("=")
        if not equals or key.strip() in axes:
            raise InputError(
                f"{as_typed('--grid', text)} must be key=v1,v2,... or key=LOW:HIGH:COUNT, once for "
                "each key."
            )
        axes[key.strip()] = values
    return axes


def _items(key: str, given: Any) -> list[Any]:
    """One axis's values, before they are checked against its parameter."""
    if isinstance(given, str):
        return _spread(key, given)
    items = list(given) if isinstance(given, Iterable) else [given]
    if not all(item is None or np.isscalar(item) for item in items):
        raise InputError(f"The values of {key} in the grid must be numbers or words.")
    return items


def grid_of(configured: ConfiguredStrategy, axes: Axes) -> SweepGrid:
    """The checked grid. With no axes a multitask strategy gets one over b and η, if not set."""
    strategy = configured.strategy
    options = _option_parameters()
    known = {**options, **strategy.parameters, **{key: options[key] for key in CONDITIONS}}
    usual = defaults(strategy).params
    taken = {key for key in strategy.parameters if configured.params[key] is not usual[key]}
    if own_schedule(configured) is not None:
        taken.add(SCHEDULE)
    if isinstance(axes, list | tuple) and all(isinstance(text, str) for text in axes):
        axes = _axes_from(axes)
    if not isinstance(axes, Mapping):
        raise InputError("A grid maps each key to its values, like {'eta': [0.1, 1]}.")
    if not axes and strategy.multitask:
        axes = {key: text for key, text in _MULTITASK.items() if key in known.keys() - taken}
    if not axes:
        example = as_typed("--grid", placeholder="KEY=VALUES")
        raise InputError(f"Give {example}, with a key from: {listing(known)}.")

    values: dict[str, list[Any]] = {}
    texts = {}
    for typed, given in axes.items():
        key = typed.replace("-", "_")
        if key not in known:
            raise unknown("parameter", typed, known, f"in the grid for {strategy.name}")
        _check_key(key, taken | values.keys())
        items = _items(typed, given)
        if not items or len(items) * math.prod(map(len, values.values())) > MAX_CELLS:
            raise InputError(f"A grid has 1 to {MAX_CELLS:,} cells. Change the values of {typed}.")
        if OFF in known[key].words:
            items = [OFF if item is None else item for item in items]
        checked = (known[key].read(item, f"{typed} in the grid") for item in items)
        values[key] = list(dict.fromkeys(checked))
        texts[key] = given if isinstance(given, str) else ",".join(map(str, values[key]))
    return SweepGrid(values, texts, tuple(key for key in values if known[key] is options.get(key)))


def _check_key(key: str, taken: Collection[str]) -> None:
    if key in taken:
        raise InputError(f"{key} is given twice. Give it once, to the strategy or to the grid.")
    if key in HEADLINE or key.startswith("fold_"):
        raise InputError(f"{key} is also a column of a sweep's results. Rename the parameter.")


def _spread(key: str, text: str) -> list[Any]:
    """The values of a list, or of LOW:HIGH:COUNT with an optional :log."""
    if ":" not in text:
        return [item.strip() for item in text.split(",")]
    refusal = InputError(
        f"{as_typed('--grid', f'{key}={text}')} must be LOW:HIGH:COUNT, or LOW:HIGH:COUNT:log with "
        f"LOW above 0, and a COUNT from 1 to {MAX_CELLS:,}."
    )
    try:
        low, high, number, *scale = text.split(":")
        ends = (float(low), float(high))
        count = int(number)
    except ValueError:
        raise refusal from None
    if not 1 <= count <= MAX_CELLS or not np.isfinite(ends).all():
        raise refusal
    if not scale:
        return list(np.linspace(*ends, count).tolist())
    if scale != ["log"] or min(ends) <= 0:
        raise refusal
    return [float(f"{value:.14g}") for value in np.geomspace(*ends, count)]  # 4, and not 3.99…
