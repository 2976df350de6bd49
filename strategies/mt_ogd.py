"""Multitask online gradient descent, adapted to the simplex.

    y_i ← Π(y_i − η_i·(A^(−1/2)·g)_i)        x = A^(−1/2)·y

The paper's MT-OGD works in a ball. This form reaches only the comparators with A^(1/2)·u ≥ 0, so
the paper's bound is not its own. Its adaptive rate takes large steps at first, which cost fees.
"""

from mtportfolio._engine.jit import Array, entry, inlined
from mtportfolio._engine.loop import Book, simulate
from mtportfolio._engine.tape import Tape
from mtportfolio.learn._update import learn_ogd, play_ogd
from mtportfolio.strategies._multitask import Multitask, allocate, family, find_gradient, point


@inlined
def _observe(state: Multitask, tape: Tape, s: int, played: Array) -> None:
    find_gradient(state, s)
    learn_ogd(state.learner, state.gradient, state.sigma[s])


@inlined
def _decide(state: Multitask, tape: Tape, t: int, held: Array, out: Array) -> None:
    state.sigma[t] = play_ogd(state.learner, point(state, t))
    allocate(state, tape, t, out)


@entry
def _loop(state: Multitask, tape: Tape, book: Book) -> None:
    simulate(_observe, _decide, state, tape, book)


STRATEGIES = family("ogd", "gradient descent", _loop)
