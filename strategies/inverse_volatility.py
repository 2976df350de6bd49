"""Weights in inverse proportion to each asset's trailing volatility.

It ignores correlations. An asset with too little history, or a price that never moved, takes the
median volatility.
"""

from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel, inner_kernel
from mtportfolio.engine.arrays import MarketArrays
from mtportfolio.engine.loop import LedgerState, simulate
from mtportfolio.engine.runs import RecordLevel, RunArrays, run_once
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import Parameter, Strategy, one_by_one
from mtportfolio.strategies._multitask.ranking import (
    RollingSums,
    measure,
    new_rolling_sums,
    rank,
    remember,
)
from mtportfolio.strategies._steps import FLAT


class _InverseVolatility(NamedTuple):
    lookback: int
    sums: RollingSums
    order: Array


@inner_kernel
def _observe(state: _InverseVolatility, arrays: MarketArrays, s: int, played: Array) -> None:
    remember(state.sums, arrays, s)


@inner_kernel
def _decide(
    state: _InverseVolatility, arrays: MarketArrays, t: int, held: Array, out: Array
) -> None:
    measure(state.sums, state.lookback, True, out)
    cash = len(out) - 1
    for j in range(cash):
        out[j] = out[j] if out[j] > FLAT else np.inf
    rank(out[:cash], state.sums.ages, arrays.status[t], state.lookback, state.order)
    for j in range(cash):
        out[j] = 1 / out[j] if out[j] > 0 else 1.0
    out[cash] = 0.0


@cached_kernel
def _loop(state: _InverseVolatility, arrays: MarketArrays, ledger: LedgerState) -> None:
    simulate(_observe, _decide, state, arrays, ledger)


def _run(scenario: Scenario, level: RecordLevel, days: int) -> RunArrays:
    arrays, lookback = scenario.single_account, scenario.clock.periods_in(days, least=2)
    order = np.arange(len(arrays.columns) - 1, dtype=np.uint64)
    state = _InverseVolatility(lookback, new_rolling_sums(arrays, lookback), order)
    return run_once(_loop, state, arrays, level)


INVERSE_VOLATILITY = Strategy(
    "inverse-volatility",
    "Weights in inverse proportion to trailing volatility",
    "",
    one_by_one(_run),
    {"days": Parameter(63, "the trading days to look back", low=2, high=1e6, whole=True)},
)
STRATEGIES = [INVERSE_VOLATILITY]
