"""Passive-aggressive mean reversion (Li, Zhao, Hoi and Gopalkrishnan, 2012).

    b = Π(b − d·max(0, ⟨b, x⟩ − ε)/‖d‖²)        d = x − mean(x)

It moves nearly everything into the last period's worst asset, so fees and lag hurt it badly.
"""

from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel, inner_kernel
from mtportfolio.engine.loop import online, plan_online
from mtportfolio.engine.parameters import Parameter
from mtportfolio.engine.strategy import Strategy
from mtportfolio.strategies.common.steps import own_target, reach, uniform
from mtportfolio.view.arrays import MarketArrays


class _PAMR(NamedTuple):
    epsilon: float
    target: Array
    work: Array


@inner_kernel
def _observe(state: _PAMR, arrays: MarketArrays, s: int, played: Array) -> None:
    # Keeping ⟨b, x⟩ at or below ε is the same as keeping ⟨b, −x⟩ at or above −ε.
    for j in range(len(state.work)):
        state.work[j] = -arrays.relatives[s, j]
    reach(state.target, state.work, -state.epsilon, arrays.status[s + 1], state.work)


@cached_kernel
def _loop(state: _PAMR, arrays: MarketArrays, targets: Array) -> None:
    plan_online(_observe, own_target, state, arrays, targets)


def _start(arrays: MarketArrays, epsilon: float) -> _PAMR:
    return _PAMR(epsilon=epsilon, target=uniform(arrays), work=np.zeros(len(arrays.columns)))


PAMR = Strategy(
    "pamr",
    "Passive-aggressive mean reversion",
    "Li, Zhao, Hoi and Gopalkrishnan (2012)",
    online(_start, _loop),
    {"epsilon": Parameter(0.5, "it moves when the last growth was above this")},
)
STRATEGIES = [PAMR]
