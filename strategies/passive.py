"""Buy and hold, and equal weights."""

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel, inner_kernel
from mtportfolio.engine.arrays import MarketArrays
from mtportfolio.engine.loop import LedgerState, simulate
from mtportfolio.engine.replay import replay
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import RecordLevel, RunArrays, Strategy, on_one_account, one_by_one
from mtportfolio.strategies._steps import ignore


def _assets(arrays: MarketArrays) -> Array:
    """The ledger renormalises this over whatever is tradable."""
    return np.asarray(arrays.columns >= 0, float)


@inner_kernel
def _hold(first: Array, arrays: MarketArrays, t: int, held: Array, out: Array) -> None:
    for j in range(len(out)):
        out[j] = held[j] if t else first[j]
    out[len(out) - 1] = 0.0


@cached_kernel
def _loop(first: Array, arrays: MarketArrays, ledger: LedgerState) -> None:
    simulate(ignore, _hold, first, arrays, ledger)


def _ucrp(scenario: Scenario, level: RecordLevel) -> RunArrays:
    return replay(scenario.single_account, _assets(scenario.single_account)[None], level)


BUY_AND_HOLD = Strategy(
    "buy-and-hold",
    "Equal amounts of what is listed at the start, held",
    "",
    on_one_account(_assets, _loop),
)
UCRP = Strategy(
    "ucrp", "Back to equal weights at every rebalance", "Cover (1991)", one_by_one(_ucrp)
)
STRATEGIES = [BUY_AND_HOLD, UCRP]
