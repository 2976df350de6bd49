"""The same weights at every rebalance, from the first day: `fixed-mix:SPY=0.6,AGG=0.4`.

A name is an asset, or else a group, whose listed assets share its weight equally. The share of
what cannot be bought waits in cash.
"""

from collections.abc import Sequence

import numpy as np

from mtportfolio.account.history import RecordLevel
from mtportfolio.account.targets import STATED, Targets, on_schedule
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.parameters import Parameter, Params
from mtportfolio.engine.strategy import Planner, Strategy
from mtportfolio.errors import InputError, as_typed, unknown
from mtportfolio.options import TradingOptions
from mtportfolio.view.arrays import ABSENT
from mtportfolio.view.view import MarketView

_SLACK = 0.011  # Thirds may be written as 0.33.
LARGEST_WEIGHT = 10_000  # In percent
_IN_PERCENT = 20  # Signed weights are percentages if their sizes add up to more than this.


def size_of(mix: Params) -> float:
    """The sum of a mix's weights without their signs, as they were written."""
    return float(sum(map(abs, mix.values())))


def _fractions(mix: Params, trading: TradingOptions, label: str, beside: float) -> dict[str, float]:
    """The weights as fractions, whether they were written so or as percentages."""
    cash = trading.cash
    leverage = as_typed("--max-leverage")
    total = size_of(mix)
    largest = total if trading.max_leverage is None else max(total, beside)
    if largest == 0:
        raise InputError(f"{label} needs its weights, as in fixed-mix:SPY=0.6,AGG=0.4.")
    is_short = min(mix.values()) < 0
    is_whole = min(abs(total - 1), abs(total / 100 - 1)) <= _SLACK
    if trading.max_leverage is not None and (is_short or not is_whole):
        divisor = 100.0 if largest > _IN_PERCENT else 1.0
        return {name: weight / divisor for name, weight in mix.items()}
    if is_short:
        raise InputError(f"{label} has a negative weight. To sell short, give {leverage}.")
    for whole in (1, 100):
        if abs(total / whole - 1) <= _SLACK:
            divisor = max(total, whole) if cash else total
            return {name: weight / divisor for name, weight in mix.items()}
    if total > 1 or not cash:
        raise InputError(
            f"The weights of {label} sum to {total:g}. They must sum to 1 or to 100, or with "
            f"{as_typed('--cash', True)} to less than 1. {leverage} allows any sum."
        )
    return dict(mix)


def mix_weights(view: MarketView, mix: Params, label: str, beside: float = 0.0) -> Array:
    """A mix in the view's columns: one row, or one for each period if they may differ.

    `beside` is the size of another mix that is written with it. With leverage a mix may sum to
    anything, so a small one takes its unit from the larger.
    """
    fractions = _fractions(mix, view.trading, label, beside)
    column = {asset: j for j, asset in enumerate(view.assets)}
    groups = {} if view.tasks.turns else view.tasks.groups
    # Only the listings within a group can make one period's row differ from another's.
    periods = view.length if view.has_gaps else 1
    weights = np.zeros((periods, len(view.arrays.columns)))
    for name, fraction in fractions.items():
        if name in column:
            weights[:, column[name]] += fraction
        elif name in groups:
            members = [column[asset] for asset in groups[name]]
            sharing = view.arrays.status[:periods, members] != ABSENT
            sharing[~sharing.any(axis=1)] = True  # With none listed, its share waits for them all.
            weights[:, members] += fraction * sharing / sharing.sum(axis=1, keepdims=True)
        else:
            raise unknown("asset or group", name, [*column, *groups], f"in {label}")
    if view.trading.max_leverage is not None:
        weights[:, -1] = 1 - sum(fractions.values())
    elif view.trading.cash:
        weights[:, -1] = max(1 - sum(fractions.values()), 0)
    return weights


def _plan(view: MarketView, mixes: Sequence[Params], _: RecordLevel) -> list[Targets]:
    return [on_schedule(view, mix_weights(view, mix, "fixed-mix"), STATED) for mix in mixes]


FIXED_MIX = Strategy(
    "fixed-mix",
    "Your weights by asset or group (fixed-mix:NAME=WEIGHT,...)",
    "",
    Planner(_plan),
    any_parameter=Parameter(0.0, "its weight", low=-LARGEST_WEIGHT, high=LARGEST_WEIGHT),
    applies=lambda view: False,
    names=lambda asset, mix: asset in mix,
    reads_past=False,
)
STRATEGIES = [FIXED_MIX]
