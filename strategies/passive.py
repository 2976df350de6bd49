"""Buy and hold, and equal weights."""

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel, inner_kernel
from mtportfolio.engine.arrays import TRADABLE, MarketArrays
from mtportfolio.engine.loop import LedgerState, simulate
from mtportfolio.engine.replay import replay
from mtportfolio.engine.runs import RecordLevel, RunArrays
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import (
    ConfiguredStrategy,
    Parameter,
    Strategy,
    on_one_account,
    one_by_one,
)
from mtportfolio.strategies.common.steps import ignore


def _assets(arrays: MarketArrays) -> Array:
    """The ledger renormalises this over whatever is tradable."""
    return np.asarray(arrays.columns >= 0, float)


@inner_kernel
def _hold(buys: bool, arrays: MarketArrays, t: int, held: Array, out: Array) -> None:
    """Give each asset that is to be bought 1/n of the money, taken from the rest in proportion."""
    status, cash = arrays.status[t], len(out) - 1
    owned, invested = 0, 0.0
    for j in range(len(out)):
        out[j] = held[j]
    for j in range(cash if buys else 0):
        owned += status[j] == TRADABLE and held[j] > 0
        invested += held[j] if status[j] == TRADABLE else 0.0
    out[cash] = 0.0
    for j in range(cash if buys or t == 0 else 0):
        out[j] = held[j] if held[j] > 0 else invested / owned if owned else 1.0


@cached_kernel
def _loop(buys: bool, arrays: MarketArrays, ledger: LedgerState) -> None:
    simulate(ignore, _hold, buys, arrays, ledger)


def _ucrp(scenario: Scenario, level: RecordLevel) -> RunArrays:
    return replay(scenario.single_account, _assets(scenario.single_account)[None], level)


BUY_AND_HOLD = Strategy(
    "buy-and-hold",
    "Equal amounts of what is listed at the start, held",
    "",
    on_one_account(lambda arrays, listings: listings == "buy", _loop),
    {
        "listings": Parameter(
            "ignore", "whether it buys later listings", high=-1, words=("ignore", "buy")
        )
    },
    passive=True,
)
FAIR_BENCHMARK = ConfiguredStrategy("buy-and-hold:listings=buy", BUY_AND_HOLD, {"listings": "buy"})
UCRP = Strategy(
    "ucrp", "Back to equal weights at every rebalance", "Cover (1991)", one_by_one(_ucrp)
)
STRATEGIES = [BUY_AND_HOLD, UCRP]
