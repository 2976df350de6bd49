"""Transaction cost optimisation (Li, Wang, Huang and Hoi, 2018).

    v = p/⟨b̃, p⟩        b = Π(b̃ + soft-threshold(η·(v − mean(v)), λ))

b̃ is the drifted holdings and p a forecast of the next relative: 1/x for `tco1`, and OLMAR's for
`tco2`. The threshold skips trades too small to pay for themselves. It still needs reversal.
"""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio._engine.jit import Array, entry, inlined
from mtportfolio._engine.ledger import dot
from mtportfolio._engine.loop import Book, simulate
from mtportfolio._engine.protocol import Parameter, Strategy, on_one_account
from mtportfolio._engine.tape import Tape
from mtportfolio.strategies._steps import centre, shift, uniform
from mtportfolio.strategies.olmar import WINDOW, moving_average


class _TCO(NamedTuple):
    eta: float
    threshold: float
    window: int  # 0 for 1/x
    first: Array
    forecast: Array
    work: Array


@inlined
def _observe(state: _TCO, tape: Tape, s: int, played: Array) -> None:
    if state.window:
        moving_average(tape, s, state.window, state.forecast)
    else:
        for j in range(len(played)):
            state.forecast[j] = 1 / tape.relatives[s, j]


@inlined
def _decide(state: _TCO, tape: Tape, t: int, held: Array, out: Array) -> None:
    rate = state.eta / dot(held, state.forecast)
    centre(state.forecast, tape.status[t], state.work)
    for j in range(len(out)):
        move = rate * state.work[j]
        state.work[j] = math.copysign(max(abs(move) - state.threshold, 0.0), move)
        out[j] = held[j] if t else state.first[j]
    shift(out, 1.0, state.work, tape.status[t])


@entry
def _loop(state: _TCO, tape: Tape, book: Book) -> None:
    simulate(_observe, _decide, state, tape, book)


def _start(tape: Tape, eta: float, threshold: float | str, window: int = 0) -> _TCO:
    width, cut = len(tape.columns), 10 * tape.fee if threshold == "fee" else float(threshold)
    return _TCO(eta, cut, window, uniform(tape), np.ones(width), np.zeros(width))


_PARAMETERS = {
    "eta": Parameter(10.0, "the size of a step"),
    "threshold": Parameter("fee", "λ, by default ten times the fee", words=("fee",)),
}
TCO1 = Strategy(
    "tco1",
    "One-period reversal that skips small trades",
    "Li, Wang, Huang and Hoi (2018)",
    on_one_account(_start, _loop),
    _PARAMETERS,
    sees_fees=True,
)
TCO2 = Strategy(
    "tco2",
    "Moving-average reversal that skips small trades",
    TCO1.paper,
    TCO1.run,
    {**_PARAMETERS, "window": WINDOW},
    sees_fees=True,
)
STRATEGIES = [TCO1, TCO2]
