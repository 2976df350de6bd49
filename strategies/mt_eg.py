"""Multitask exponentiated gradient (Cesa-Bianchi, Laforgue, Paudice and Pontil, 2022).

    y_i = softmax(−η_i·(A^(−1/2)·G)_i)        x = A^(−1/2)·y        A = I + bL

G_i is the sum of task i's gradients of the log loss, and x_i its weights on its slots. Every task
decides before any task learns from that period. Sharing helps when the same slots suit all tasks,
and a fixed b that is too large keeps a task from what suits it alone.
"""

from mtportfolio._engine.jit import Array, entry, inlined
from mtportfolio._engine.loop import Book, simulate
from mtportfolio._engine.tape import Tape
from mtportfolio.learn._update import learn_eg, play_eg
from mtportfolio.strategies._multitask import Multitask, allocate, family, find_gradient, point


@inlined
def _observe(state: Multitask, tape: Tape, s: int, played: Array) -> None:
    find_gradient(state, s)
    learn_eg(state.learner, state.gradient, state.sigma[s])


@inlined
def _decide(state: Multitask, tape: Tape, t: int, held: Array, out: Array) -> None:
    state.sigma[t] = play_eg(state.learner, point(state, t))
    allocate(state, tape, t, out)


@entry
def _loop(state: Multitask, tape: Tape, book: Book) -> None:
    simulate(_observe, _decide, state, tape, book)


STRATEGIES = family("eg", "exponentiated gradient", _loop)
