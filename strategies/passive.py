"""Buy and hold, and equal weights."""

import numpy as np

from mtportfolio._engine.arena import Arena
from mtportfolio._engine.jit import Array, entry, inlined
from mtportfolio._engine.loop import Book, simulate
from mtportfolio._engine.protocol import Detail, Strategy, Trace, each_cell, on_one_account
from mtportfolio._engine.replay import replay
from mtportfolio._engine.tape import Tape
from mtportfolio.strategies._steps import ignore


def _assets(tape: Tape) -> Array:
    """The ledger renormalises this over whatever is tradable."""
    return np.asarray(tape.columns >= 0, float)


@inlined
def _hold(first: Array, tape: Tape, t: int, held: Array, out: Array) -> None:
    for j in range(len(out)):
        out[j] = held[j] if t else first[j]
    out[len(out) - 1] = 0.0


@entry
def _loop(first: Array, tape: Tape, book: Book) -> None:
    simulate(ignore, _hold, first, tape, book)


def _ucrp(arena: Arena, detail: Detail) -> Trace:
    return replay(arena.whole, _assets(arena.whole)[None], detail)


BUY_AND_HOLD = Strategy(
    "buy-and-hold",
    "Equal amounts of what is listed at the start, held",
    "",
    on_one_account(_assets, _loop),
)
UCRP = Strategy(
    "ucrp", "Back to equal weights at every rebalance", "Cover (1991)", each_cell(_ucrp)
)
STRATEGIES = [BUY_AND_HOLD, UCRP]
