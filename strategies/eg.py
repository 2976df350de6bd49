"""Exponentiated gradient (Helmbold, Schapire, Singer and Warmuth, 1998).

    b ∝ b·exp(η·x/⟨b, x⟩)

x is the last price relative. On daily returns the customary η barely leaves equal weights.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mtportfolio.account.history import History, RecordLevel
from mtportfolio.account.paper import PaperBooks, new_paper_books, paper_runs, trade_on_paper
from mtportfolio.account.targets import Targets
from mtportfolio.compiler.jit import Array, cached_kernel, inner_kernel
from mtportfolio.compiler.lanes import WIDTH, parameter, zeros
from mtportfolio.engine.loop import online_targets, plan_online
from mtportfolio.engine.parameters import Parameter, Params
from mtportfolio.engine.strategy import Planner, Strategy
from mtportfolio.learn.simplex import tilt
from mtportfolio.strategies.common.steps import add_gradient
from mtportfolio.view.arrays import MarketArrays
from mtportfolio.view.view import MarketView


class _EG(NamedTuple):
    eta: Array
    totals: Array


@inner_kernel
def _observe(state: _EG, arrays: MarketArrays, s: int, played: Array) -> None:
    add_gradient(played, arrays.relatives[s], arrays.status[s], state.totals)


@inner_kernel
def _decide(state: _EG, arrays: MarketArrays, t: int, out: Array) -> None:
    tilt(state.totals, state.eta[0], out)  # The account normalises it.


@cached_kernel
def _loop(state: _EG, arrays: MarketArrays, targets: Array) -> None:
    plan_online(_observe, _decide, state, arrays, targets)


def _plan(view: MarketView, cells: Sequence[Params], _: RecordLevel) -> Iterator[Targets]:
    for params in cells:
        state = _EG(eta=np.array([params["eta"]]), totals=np.zeros(len(view.arrays.columns)))
        yield online_targets(view, _loop, state)


@inner_kernel
def _decide_on_paper(state: _EG, arrays: MarketArrays, t: int, held: Array, out: Array) -> None:
    _decide(state, arrays, t, out)


@cached_kernel
def _loop_on_paper(state: _EG, arrays: MarketArrays, books: PaperBooks) -> None:
    trade_on_paper(_observe, _decide_on_paper, state, arrays, books)


def _in_lanes(
    view: MarketView, cells: Sequence[Params], level: RecordLevel
) -> list[History] | None:
    """Run several rates at once, which makes a sweep quick."""
    if view.has_gaps and not view.scheduled.all():
        return None  # A paper account would not finish a trade that a halt had stopped.
    arrays = view.arrays
    histories = []
    for first in range(0, len(cells), WIDTH):
        etas = [params["eta"] for params in cells[first : first + WIDTH]]
        state = _EG(eta=parameter(etas, lanes=True), totals=zeros(len(arrays.columns), lanes=True))
        recorded = 0 if level == RecordLevel.RETURNS else len(etas)
        books = new_paper_books(arrays, lanes=True, recorded=recorded)
        _loop_on_paper(state, arrays, books)
        histories += [run.history for run in paper_runs(arrays, books, len(etas))]
    return histories


EG = Strategy(
    "eg",
    "Exponentiated gradient on the assets themselves",
    "Helmbold, Schapire, Singer and Warmuth (1998)",
    Planner(_plan, on_paper=_in_lanes),
    {"eta": Parameter(0.05, "the learning rate")},
)
STRATEGIES = [EG]
