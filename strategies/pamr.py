"""Passive-aggressive mean reversion (Li, Zhao, Hoi and Gopalkrishnan, 2012).

    b = Π(b − d·max(0, ⟨b, x⟩ − ε)/‖d‖²)        d = x − mean(x)

It moves nearly everything into the last period's worst asset, so fees and lag hurt it badly.
"""

from typing import NamedTuple

import numpy as np

from mtportfolio._engine.jit import Array, entry, inlined
from mtportfolio._engine.loop import Book, simulate
from mtportfolio._engine.protocol import Parameter, Strategy, on_one_account
from mtportfolio._engine.tape import Tape
from mtportfolio.strategies._steps import follow, reach, uniform


class _PAMR(NamedTuple):
    epsilon: float
    target: Array
    work: Array


@inlined
def _observe(state: _PAMR, tape: Tape, s: int, played: Array) -> None:
    for j in range(len(state.work)):
        state.work[j] = -tape.relatives[s, j]
    reach(state.target, state.work, -state.epsilon, tape.status[s + 1], state.work)


@entry
def _loop(state: _PAMR, tape: Tape, book: Book) -> None:
    simulate(_observe, follow, state, tape, book)


def _start(tape: Tape, epsilon: float) -> _PAMR:
    return _PAMR(epsilon, uniform(tape), np.zeros(len(tape.columns)))


PAMR = Strategy(
    "pamr",
    "Passive-aggressive mean reversion",
    "Li, Zhao, Hoi and Gopalkrishnan (2012)",
    on_one_account(_start, _loop),
    {"epsilon": Parameter(0.5, "it moves when the last growth was above this")},
)
STRATEGIES = [PAMR]
