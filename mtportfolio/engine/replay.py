"""The ledger for weights that are already known."""

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel
from mtportfolio.engine.arrays import TRADABLE, Costs, MarketArrays
from mtportfolio.engine.execution import INVESTED, WEALTH, YEARS
from mtportfolio.engine.loop import LedgerState, new_ledger, settle
from mtportfolio.engine.runs import RecordLevel, RunArrays, run_once, runs_of
from mtportfolio.engine.scenario import Scenario

HOLD = -1  # In place of a row of targets, it leaves the account to drift.


@cached_kernel
def _loop(table: tuple[Array, Array], arrays: MarketArrays, ledger: LedgerState) -> None:
    targets, rows = table
    for t in range(len(arrays.relatives)):
        settle(ledger, arrays, t, targets[max(rows[t], 0)], arrays.trades[t] and rows[t] != HOLD)


def replay(
    arrays: MarketArrays, targets: Array, level: RecordLevel, rows: Array | None = None
) -> RunArrays:
    """Trade to targets, which are in the arrays' columns.

    `rows` says which of them each period trades to. By default they are taken in turn, and the last
    stands from then on.
    """
    if rows is None:
        rows = np.minimum(np.arange(len(arrays.relatives)), len(targets) - 1)
    return run_once(_loop, (np.require(targets, float, ["C", "W"]), rows), arrays, level)


def as_targets(weights: Array, arrays: MarketArrays) -> Array:
    """Rows of weights on the market's assets, for arrays with one account. The rest is cash."""
    targets = weights.take(arrays.columns, axis=1)
    targets[:, -1] = np.maximum(1 - weights @ np.ones(weights.shape[1]), 0)
    return targets


def follow(scenario: Scenario, weights: Array, level: RecordLevel) -> RunArrays:
    """The real account of a scenario, trading to a paper account's weights on the market's assets.

    Left to itself it also copies the forced trades that the paper account makes off the schedule.
    """
    arrays = scenario.real_account
    status, trades = arrays.status.copy(), arrays.trades
    status[:, -1] = TRADABLE  # It holds whatever cash the paper account holds.
    if not scenario.rules.has_limits and scenario.trading.max_participation is None:
        trades = np.ones_like(trades)
    arrays = arrays._replace(status=status, trades=trades)
    return replay(arrays, as_targets(weights, arrays), level)


def trade_from(
    arrays: MarketArrays,
    held: Array,
    target: Array | None,
    status: Array,
    wealth: float,
    years: float | None,
) -> RunArrays:
    """The last period of these arrays alone, for an account that comes to it with other holdings.

    Without a target it makes only the forced sales. `wealth` is per unit staked, and `years` have
    passed since it last traded, or are None if it never has.
    """
    status = np.array([status, status])
    last = arrays._replace(
        relatives=np.ones((1, len(held))),
        status=status,
        quoted=status,
        trades=np.array([target is not None]),
    )
    if (mandate := arrays.mandate) is not None and arrays.costs is not None:
        last = last._replace(
            costs=Costs(arrays.costs.fees, arrays.costs.impact[-1:]),
            mandate=mandate._replace(liquidity=mandate.liquidity[-1:], start=-1),
        )
    ledger = new_ledger(last, False, 1)
    ledger.held[:], ledger.growth[:] = held, 1
    if ledger.execution is not None:
        ledger.execution.account[[WEALTH, YEARS, INVESTED]] = wealth, years or 0, years is not None
    _loop((np.array([held if target is None else target]), np.zeros(1, int)), last, ledger)
    return runs_of(last, ledger, 1)[0]
