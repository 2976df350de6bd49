"""Exponentiated gradient (Helmbold, Schapire, Singer and Warmuth, 1998).

    b ∝ b·exp(η·x/⟨b, x⟩)

x is the last price relative. On daily returns the customary η barely leaves equal weights.
"""

from collections.abc import Sequence
from typing import NamedTuple

from mtportfolio.compiler.jit import Array, cached_kernel, inner_kernel
from mtportfolio.compiler.lanes import WIDTH, parameter, zeros
from mtportfolio.engine.arrays import MarketArrays
from mtportfolio.engine.loop import LedgerState, new_ledger, simulate
from mtportfolio.engine.runs import RecordLevel, RunArrays, runs_of
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import Parameter, Params, Strategy
from mtportfolio.learn.simplex import tilt
from mtportfolio.strategies.common.steps import add_gradient


class _EG(NamedTuple):
    eta: Array
    totals: Array


@inner_kernel
def _observe(state: _EG, arrays: MarketArrays, s: int, played: Array) -> None:
    add_gradient(played, arrays.relatives[s], arrays.status[s], state.totals)


@inner_kernel
def _decide(state: _EG, arrays: MarketArrays, t: int, held: Array, out: Array) -> None:
    tilt(state.totals, state.eta[0], out)  # The ledger normalises it.


@cached_kernel
def _loop(state: _EG, arrays: MarketArrays, ledger: LedgerState) -> None:
    simulate(_observe, _decide, state, arrays, ledger)


def _run(scenario: Scenario, param_sets: Sequence[Params], level: RecordLevel) -> list[RunArrays]:
    arrays, runs = scenario.single_account, []
    for start in range(0, len(param_sets), WIDTH):
        etas = [params["eta"] for params in param_sets[start : start + WIDTH]]
        state = _EG(parameter(etas, True), zeros(len(arrays.columns), True))
        ledger = new_ledger(arrays, True, len(etas) if level else 0)
        _loop(state, arrays, ledger)
        runs += runs_of(arrays, ledger, len(etas))
    return runs


EG = Strategy(
    "eg",
    "Exponentiated gradient on the assets themselves",
    "Helmbold, Schapire, Singer and Warmuth (1998)",
    _run,
    {"eta": Parameter(0.05, "the learning rate")},
)
STRATEGIES = [EG]
