"""Weights in inverse proportion to each asset's trailing volatility.

It ignores correlations. An asset with too little history, or a price that never moved, takes the
median volatility.
"""

from typing import NamedTuple

import numpy as np

from mtportfolio._engine.arena import Arena
from mtportfolio._engine.jit import Array, entry, inlined
from mtportfolio._engine.loop import Book, simulate
from mtportfolio._engine.protocol import Detail, Parameter, Strategy, Trace, each_cell, run_once
from mtportfolio._engine.tape import Tape
from mtportfolio.strategies._scores import History, measure, new_history, rank, remember
from mtportfolio.strategies._steps import FLAT


class _InverseVolatility(NamedTuple):
    lookback: int
    history: History
    order: Array


@inlined
def _observe(state: _InverseVolatility, tape: Tape, s: int, played: Array) -> None:
    remember(state.history, tape, s)


@inlined
def _decide(state: _InverseVolatility, tape: Tape, t: int, held: Array, out: Array) -> None:
    measure(state.history, state.lookback, True, out)
    cash = len(out) - 1
    for j in range(cash):
        out[j] = out[j] if out[j] > FLAT else np.inf
    rank(out[:cash], state.history.ages, tape.status[t], state.lookback, state.order)
    for j in range(cash):
        out[j] = 1 / out[j] if out[j] > 0 else 1.0
    out[cash] = 0.0


@entry
def _loop(state: _InverseVolatility, tape: Tape, book: Book) -> None:
    simulate(_observe, _decide, state, tape, book)


def _run(arena: Arena, detail: Detail, days: int) -> Trace:
    tape, lookback = arena.whole, arena.clock.periods_in(days, least=2)
    order = np.arange(len(tape.columns) - 1, dtype=np.uint64)
    state = _InverseVolatility(lookback, new_history(tape, lookback), order)
    return run_once(_loop, state, tape, detail)


INVERSE_VOLATILITY = Strategy(
    "inverse-volatility",
    "Weights in inverse proportion to trailing volatility",
    "",
    each_cell(_run),
    {"days": Parameter(63, "the trading days to look back", low=2, high=1e6, whole=True)},
)
STRATEGIES = [INVERSE_VOLATILITY]
