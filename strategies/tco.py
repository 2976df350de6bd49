"""Transaction cost optimisation (Li, Wang, Huang and Hoi, 2018).

    v = p/⟨b̃, p⟩        b = Π(b̃ + soft-threshold(η·(v − mean(v)), λ))

b̃ is the drifted holdings and p a forecast of the next relative: 1/x for `tco1`, and OLMAR's for
`tco2`. The threshold skips trades too small to pay for themselves. It still needs reversal.
"""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel, inner_kernel
from mtportfolio.engine.arrays import MarketArrays
from mtportfolio.engine.ledger import dot
from mtportfolio.engine.loop import LedgerState, simulate
from mtportfolio.engine.strategy import Parameter, Strategy, on_one_account
from mtportfolio.strategies.common.steps import centre, shift, uniform
from mtportfolio.strategies.olmar import WINDOW, moving_average


class _TCO(NamedTuple):
    eta: float
    threshold: float
    window: int  # 0 for 1/x
    first: Array
    forecast: Array
    work: Array


@inner_kernel
def _observe(state: _TCO, arrays: MarketArrays, s: int, played: Array) -> None:
    if state.window:
        moving_average(arrays, s, state.window, state.forecast)
    else:
        for j in range(len(played)):
            state.forecast[j] = 1 / arrays.relatives[s, j]


@inner_kernel
def _decide(state: _TCO, arrays: MarketArrays, t: int, held: Array, out: Array) -> None:
    rate = state.eta / dot(held, state.forecast)
    centre(state.forecast, arrays.status[t], state.work)
    for j in range(len(out)):
        move = rate * state.work[j]
        state.work[j] = math.copysign(max(abs(move) - state.threshold, 0.0), move)
        out[j] = held[j] if t else state.first[j]
    shift(out, 1.0, state.work, arrays.status[t])


@cached_kernel
def _loop(state: _TCO, arrays: MarketArrays, ledger: LedgerState) -> None:
    simulate(_observe, _decide, state, arrays, ledger)


def _start(arrays: MarketArrays, eta: float, threshold: float | str, window: int = 0) -> _TCO:
    width, cut = len(arrays.columns), 10 * arrays.fee if threshold == "fee" else float(threshold)
    return _TCO(eta, cut, window, uniform(arrays), np.ones(width), np.zeros(width))


_PARAMETERS = {
    "eta": Parameter(10.0, "the size of a step"),
    "threshold": Parameter("fee", "λ, by default ten times the fee", words=("fee",)),
}
TCO1 = Strategy(
    "tco1",
    "One-period reversal that skips small trades",
    "Li, Wang, Huang and Hoi (2018)",
    on_one_account(_start, _loop, executes=True),
    _PARAMETERS,
    sees_fees=True,
    executes=True,
)
TCO2 = Strategy(
    "tco2",
    "Moving-average reversal that skips small trades",
    TCO1.paper,
    TCO1.run,
    {**_PARAMETERS, "window": WINDOW},
    sees_fees=True,
    executes=True,
)
STRATEGIES = [TCO1, TCO2]
