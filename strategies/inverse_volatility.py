"""Weights in inverse proportion to each asset's trailing volatility.

It ignores correlations. An asset with too little history, or a price that seldom moved, takes the
median volatility. A price that has stood still for a week counts as missing.
"""

from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel, inner_kernel
from mtportfolio.engine.arrays import FROZEN, TRADABLE, MarketArrays
from mtportfolio.engine.loop import LedgerState, simulate
from mtportfolio.engine.runs import RecordLevel, RunArrays, run_once
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import Parameter, Strategy, one_by_one
from mtportfolio.strategies.common.stale import moves_of, repeated, seldom_priced
from mtportfolio.strategies.common.steps import FLAT, known_sums
from mtportfolio.strategies.multitask.ranking import (
    RollingSums,
    impute,
    measure,
    new_rolling_sums,
    remember,
)


class _InverseVolatility(NamedTuple):
    lookback: int
    sums: RollingSums
    work: Array
    doubtful: Array  # periods × columns: whether too few moves are known before each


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
        out[j] = out[j] if out[j] > FLAT and not state.doubtful[t, j] else np.inf
    impute(out[:cash], state.sums.ages, arrays.status[t], state.lookback, state.work)
    for j in range(cash):
        out[j] = 1 / out[j] if out[j] > 0 else 1.0
    out[cash] = 0.0


@cached_kernel
def _loop(state: _InverseVolatility, arrays: MarketArrays, ledger: LedgerState) -> None:
    simulate(_observe, _decide, state, arrays, ledger)


def _run(scenario: Scenario, level: RecordLevel, days: int) -> RunArrays:
    arrays, lookback = scenario.single_account, scenario.clock.periods_in(days, least=2)
    moves, quoted = moves_of(arrays.relatives[:, :-1]), arrays.quoted.copy()
    closes = quoted[1:, :-1]
    closes[repeated(moves, scenario.clock) & (closes == TRADABLE)] = FROZEN
    counts = known_sums(moves.astype(np.int32), arrays.lag)
    counts[lookback:] -= counts[:-lookback].copy()
    sums = new_rolling_sums(arrays, lookback)
    state = _InverseVolatility(lookback, sums, np.empty(len(arrays.columns)), seldom_priced(counts))
    return run_once(_loop, state, arrays._replace(quoted=quoted), level)


INVERSE_VOLATILITY = Strategy(
    "inverse-volatility",
    "Weights in inverse proportion to trailing volatility",
    "",
    one_by_one(_run),
    {"days": Parameter(63, "the trading days to look back", low=2, high=1e6, whole=True)},
)
STRATEGIES = [INVERSE_VOLATILITY]
