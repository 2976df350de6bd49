"""Exponentiated gradient (Helmbold, Schapire, Singer and Warmuth, 1998).

    b ∝ b·exp(η·x/⟨b, x⟩)

x is the last price relative. On daily returns the customary η barely leaves equal weights.
"""

from collections.abc import Sequence
from typing import NamedTuple

from mtportfolio._engine.arena import Arena
from mtportfolio._engine.jit import Array, entry, inlined
from mtportfolio._engine.lanes import WIDTH, parameter, zeros
from mtportfolio._engine.loop import Book, new_book, simulate
from mtportfolio._engine.protocol import Cell, Detail, Parameter, Strategy, Trace, traces_of
from mtportfolio._engine.tape import Tape
from mtportfolio.learn._simplex import tilt
from mtportfolio.strategies._steps import add_gradient


class _EG(NamedTuple):
    eta: Array
    totals: Array


@inlined
def _observe(state: _EG, tape: Tape, s: int, played: Array) -> None:
    add_gradient(played, tape.relatives[s], tape.status[s], state.totals)


@inlined
def _decide(state: _EG, tape: Tape, t: int, held: Array, out: Array) -> None:
    tilt(state.totals, state.eta[0], out)  # The ledger normalises it.


@entry
def _loop(state: _EG, tape: Tape, book: Book) -> None:
    simulate(_observe, _decide, state, tape, book)


def _run(arena: Arena, cells: Sequence[Cell], detail: Detail) -> list[Trace]:
    tape, traces = arena.whole, []
    for start in range(0, len(cells), WIDTH):
        etas = [cell["eta"] for cell in cells[start : start + WIDTH]]
        state = _EG(parameter(etas, True), zeros(len(tape.columns), True))
        book = new_book(tape, True, len(etas) if detail else 0)
        _loop(state, tape, book)
        traces += traces_of(tape, book, len(etas))
    return traces


EG = Strategy(
    "eg",
    "Exponentiated gradient on the assets themselves",
    "Helmbold, Schapire, Singer and Warmuth (1998)",
    _run,
    {"eta": Parameter(0.05, "the learning rate")},
)
STRATEGIES = [EG]
