"""From one mix to another in a straight line: `glide:STOCKS=0.6..0.4,BONDS=0.4..0.6,years=30`.

It sets out at the opening, and stays at the second mix once it is there. Names are read as
`fixed-mix` reads them.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from mtportfolio.account.targets import STATED, Targets, on_schedule
from mtportfolio.engine.parameters import Parameter
from mtportfolio.engine.strategy import Strategy, one_by_one
from mtportfolio.errors import InputError
from mtportfolio.strategies.fixed_mix import LARGEST_WEIGHT, mix_weights, size_of
from mtportfolio.view.view import MarketView

_TO = ".."


class _TwoWeights(Parameter):
    """FIRST..LAST, or one weight that stays as it is."""

    def read(self, value: object, name: str) -> str:
        first, to, last = str(value).partition(_TO)
        ends = [Parameter.read(self, end, name) for end in (first, last if to else first)]
        return _TO.join(f"{end:.15g}" for end in ends)


def _targets(view: MarketView, /, years: float, **weights: Any) -> Targets:
    if not weights or years == 0:
        raise InputError(
            "glide needs two mixes and its years, as in "
            "glide:STOCKS=0.6..0.4,BONDS=0.4..0.6,years=30."
        )
    ends = [{name: float(both.split(_TO)[end]) for name, both in weights.items()} for end in (0, 1)]
    largest = max(map(size_of, ends))
    first, last = (mix_weights(view, mix, "glide", beside=largest) for mix in ends)
    closes = np.append(0, view.spans[:-1].cumsum())  # In years, before each period
    progress = np.clip((closes - closes[view.start]) / years, 0, 1)[:, None]
    targets = on_schedule(view, (1 - progress) * first + progress * last, STATED)
    return replace(targets, tied_to_start=True)


GLIDE = Strategy(
    "glide",
    "From one mix to another over the years (glide:NAME=FIRST..LAST,...,years=N)",
    "",
    one_by_one(_targets),
    {"years": Parameter(0.0, "how long it takes", high=1000)},
    any_parameter=_TwoWeights(0.0, "its first and last weight", -LARGEST_WEIGHT, LARGEST_WEIGHT),
    applies=lambda view: False,
    names=lambda asset, mix: asset in mix,
    reads_past=False,
)
STRATEGIES = [GLIDE]
