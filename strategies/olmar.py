"""Online moving average reversion (Li and Hoi, 2012).

    b = Π(b + d·max(0, ε − ⟨b, p⟩)/‖d‖²)        d = p − mean(p)

p forecasts the next price relative as a moving average of prices over the last price. `olmar`
takes a simple average and `olmar2` an exponential one. Both buy what has fallen, and so lose when
prices trend.
"""

from typing import NamedTuple

import numpy as np

from mtportfolio._engine.jit import Array, entry, inlined
from mtportfolio._engine.loop import Book, simulate
from mtportfolio._engine.protocol import Parameter, Strategy, on_one_account
from mtportfolio._engine.tape import Tape
from mtportfolio.strategies._steps import follow, reach, uniform

WINDOW = Parameter(5, "the prices in the average", low=2, high=10_000, whole=True)
_EPSILON = Parameter(10.0, "the forecast growth that it aims for")


class _OLMAR(NamedTuple):
    epsilon: float
    window: int  # 0 for the exponential average
    alpha: float
    target: Array
    forecast: Array
    work: Array


@inlined
def moving_average(tape: Tape, s: int, window: int, out: Array) -> None:
    """The mean of the last prices over period s's own; until there are enough, s's relative."""
    if s < window:
        for j in range(len(out)):
            out[j] = tape.relatives[s, j]
        return
    for j in range(len(out)):
        out[j] = 1 / window
    for past in range(s - window + 2, s + 1):
        relatives = tape.relatives[past]
        for j in range(len(out)):
            out[j] = 1 / window + out[j] / relatives[j]


@inlined
def _observe(state: _OLMAR, tape: Tape, s: int, played: Array) -> None:
    forecast = state.forecast
    if state.window == 0:
        for j in range(len(forecast)):
            forecast[j] = state.alpha + (1 - state.alpha) * forecast[j] / tape.relatives[s, j]
    elif s == 0:
        return
    else:
        moving_average(tape, s, state.window, forecast)
    reach(state.target, forecast, state.epsilon, tape.status[s + 1], state.work)


@entry
def _loop(state: _OLMAR, tape: Tape, book: Book) -> None:
    simulate(_observe, follow, state, tape, book)


def _start(tape: Tape, epsilon: float, window: int = 0, alpha: float = 0.0) -> _OLMAR:
    width = len(tape.columns)
    return _OLMAR(epsilon, window, alpha, uniform(tape), np.ones(width), np.zeros(width))


OLMAR = Strategy(
    "olmar",
    "Reversion to a moving average",
    "Li and Hoi (2012)",
    on_one_account(_start, _loop),
    {"epsilon": _EPSILON, "window": WINDOW},
)
OLMAR2 = Strategy(
    "olmar2",
    "Reversion to an exponential moving average",
    "Li, Hoi, Sahoo and Liu (2015)",
    OLMAR.run,
    {"epsilon": _EPSILON, "alpha": Parameter(0.5, "the weight of the last price", high=1)},
)
STRATEGIES = [OLMAR, OLMAR2]
