"""The loop of a backtest.

A strategy is a state and two functions:

    observe(state, arrays, s, played)     Period s has become known, and `played` was its target.
    decide(state, arrays, t, held, out)   Write period t's target, given the drifted holdings.

The loop applies the lag, so `decide` should take from the arrays only the status of period t. numba
cannot cache a function whose argument is a function, so each strategy wraps `simulate` in a
one-line loop of its own. For a strategy in plain Python the same loop runs uncompiled.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel, inner_kernel, macro_kernel
from mtportfolio.compiler.lanes import Real, floats, lane, zeros
from mtportfolio.engine.arrays import MarketArrays, listed_counts
from mtportfolio.engine.execution import WEALTH, Execution, execute, new_execution
from mtportfolio.engine.ledger import drift, trade

# Freeing one large block makes glibc keep freed memory, instead of mapping fresh pages for each
# run's arrays, which can take as long as a short run does.
np.empty(2**24, np.uint8)


class LedgerState(NamedTuple):
    """The accounts of one run, and what is recorded of them."""

    held: Array  # columns: each account's weights
    shares: Array  # accounts: each one's share of the total value
    targets: Array  # (lag + 1) × columns: the latest targets, in a ring
    growth: Array  # periods: the total value's growth after fees
    turnover: Array  # periods: purchases plus sales, per unit of the total value
    cost: Array  # periods: fees and impact, per unit of the total value
    account_growth: Array  # periods × accounts, or one row if weights are not recorded
    weights: Array  # lanes recorded × periods × columns, after trading, per unit of the total value
    execution: Execution | None  # Under a mandate


def new_ledger(arrays: MarketArrays, lanes: bool, recorded: int) -> LedgerState:
    """Accounts in cash, each funded in proportion to its assets that are listed at the start.

    One with none is given a stake too, as it can only be a paper account.
    """
    periods, width = arrays.relatives.shape
    sizes = np.maximum(listed_counts(arrays, np.s_[:1])[0], 1)
    held, shares = zeros(width, lanes), zeros(len(sizes), lanes)
    floats(held)[arrays.account_starts[1:] - 1] = 1
    floats(shares)[:] = (sizes / sizes.sum())[:, None]
    return LedgerState(
        held,
        shares,
        zeros((arrays.lag + 1, width), lanes),
        zeros(periods, lanes),
        zeros(periods, lanes),
        zeros(periods, lanes),
        zeros((periods if recorded else 1, len(sizes)), lanes),
        np.empty((recorded, periods, width)),
        arrays.mandate and new_execution(periods, width),
    )


@inner_kernel
def _trade(
    ledger: LedgerState,
    arrays: Any,
    execution: Execution | None,
    t: int,
    a: int,
    target: Array,
    due: bool,
) -> tuple[Real, Real]:
    low, high = arrays.account_starts[a], arrays.account_starts[a + 1]
    held, status = ledger.held[low:high], arrays.status[t][low:high]
    if execution is not None:
        execution.account[WEALTH] *= ledger.growth[t - 1] if t > arrays.mandate.start else 1.0
        return execute(execution, arrays.mandate, arrays.costs, t, held, target, status, due)
    return trade(held, target[low:high], status, arrays.fee, arrays.costs, t, low, 1.0)[:2]


@cached_kernel
def settle(ledger: LedgerState, arrays: MarketArrays, t: int, target: Array, due: bool) -> None:
    """Take every account through period t. Unless a rebalance is `due` it holds still."""
    if not due:
        target = ledger.held
    shares, relatives = ledger.shares, arrays.relatives[t]
    account_growth = ledger.account_growth[min(t, len(ledger.account_growth) - 1)]
    invested, turnover, paid = 0.0, 0.0, 0.0
    for a in range(len(shares)):
        cost, traded = _trade(ledger, arrays, ledger.execution, t, a, target, due)
        turnover += shares[a] * traded
        paid += shares[a] * cost
        account_growth[a] = 1.0 - cost
        invested += shares[a] * (1.0 - cost)
    total = 0.0
    for a in range(len(shares)):
        low, high = arrays.account_starts[a], arrays.account_starts[a + 1]
        held = ledger.held[low:high]
        for k in range(len(ledger.weights)):
            share = lane(shares[a] * account_growth[a] / invested, k)
            row = ledger.weights[k, t][low:high]
            for j in range(len(held)):
                row[j] = share * lane(held[j], k)
        account_growth[a] *= drift(held, relatives[low:high])
        shares[a] *= account_growth[a]
        total += shares[a]
    for a in range(len(shares)):
        shares[a] /= total
    ledger.growth[t], ledger.turnover[t], ledger.cost[t] = total, turnover, paid


@macro_kernel
def simulate(
    observe: Callable[..., None],
    decide: Callable[..., None],
    state: Any,
    arrays: MarketArrays,
    ledger: LedgerState,
) -> None:
    """Run a strategy over every period."""
    for t in range(len(arrays.relatives)):
        target = ledger.targets[t % len(ledger.targets)]
        if t > arrays.lag:
            observe(state, arrays, t - 1 - arrays.lag, target)
        decide(state, arrays, t, ledger.held, target)
        settle(ledger, arrays, t, target, arrays.trades[t])
