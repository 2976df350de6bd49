"""Online moving average reversion (Li and Hoi, 2012).

    b = Π(b + d·max(0, ε − ⟨b, p⟩)/‖d‖²)        d = p − mean(p)

p forecasts the next price relative as a moving average of prices over the last price. `olmar`
takes a simple average and `olmar2` an exponential one. Both buy what has fallen, and so lose when
prices trend.
"""

from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel, inner_kernel
from mtportfolio.engine.loop import online, plan_online
from mtportfolio.engine.parameters import Parameter
from mtportfolio.engine.strategy import Strategy
from mtportfolio.strategies.common.steps import own_target, reach, uniform
from mtportfolio.view.arrays import MarketArrays

WINDOW = Parameter(5, "the prices in the average", low=2, high=10_000, whole=True)
_EPSILON = Parameter(10.0, "the forecast growth that it aims for")


class _OLMAR(NamedTuple):
    epsilon: float
    exponential: bool
    window: int
    alpha: float
    target: Array
    forecast: Array
    work: Array


@inner_kernel
def moving_average(arrays: MarketArrays, s: int, window: int, out: Array) -> None:
    """Write the mean of the last prices, over the last. Until there are enough, s's relative."""
    if s < window:
        for j in range(len(out)):
            out[j] = arrays.relatives[s, j]
        return
    for j in range(len(out)):
        out[j] = 1 / window
    for past in range(s - window + 2, s + 1):
        relatives = arrays.relatives[past]
        for j in range(len(out)):
            out[j] = 1 / window + out[j] / relatives[j]


@inner_kernel
def _observe(state: _OLMAR, arrays: MarketArrays, s: int, played: Array) -> None:
    forecast = state.forecast
    if state.exponential:
        for j in range(len(forecast)):
            forecast[j] = state.alpha + (1 - state.alpha) * forecast[j] / arrays.relatives[s, j]
    elif s == 0:
        return
    else:
        moving_average(arrays, s, state.window, forecast)
    reach(state.target, forecast, state.epsilon, arrays.status[s + 1], state.work)


@cached_kernel
def _loop(state: _OLMAR, arrays: MarketArrays, targets: Array) -> None:
    plan_online(_observe, own_target, state, arrays, targets)


def _start(
    arrays: MarketArrays, epsilon: float, window: int = 1, alpha: float | None = None
) -> _OLMAR:
    width = len(arrays.columns)
    return _OLMAR(
        epsilon=epsilon,
        exponential=alpha is not None,
        window=window,
        alpha=alpha or 0.0,
        target=uniform(arrays),
        forecast=np.ones(width),
        work=np.zeros(width),
    )


OLMAR = Strategy(
    "olmar",
    "Reversion to a moving average",
    "Li and Hoi (2012)",
    online(_start, _loop),
    {"epsilon": _EPSILON, "window": WINDOW},
)
OLMAR2 = Strategy(
    "olmar2",
    "Reversion to an exponential moving average",
    "Li, Hoi, Sahoo and Liu (2015)",
    OLMAR.rule,
    {"epsilon": _EPSILON, "alpha": Parameter(0.5, "the weight of the last price", high=1)},
)
STRATEGIES = [OLMAR, OLMAR2]
