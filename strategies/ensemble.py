"""Buy and hold, until other strategies have earned a place beside it.

Members are paper-traded through the ledger. With S_k member k's log growth over buy and hold after
fees, and V the members' mean sum of squares of those excess returns, Hedge gives it the share

    prior_k·exp(4·S_k/√V), normalised        the prior being 0.9 for buy and hold

The account holds that mix and pays only for its net trade. A floor limits the members' total share
to 10 times the cushion by which wealth exceeds that of buy and hold less 1.8 points a year, counted
over two years at least. So wealth stays above the floor unless the mix trails buy and hold by a
tenth within one rebalance. With n days between rebalances the multiple is 10/√n. The price is a
slow start on a market that does reverse.
"""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel
from mtportfolio.engine.arrays import MarketArrays
from mtportfolio.engine.loop import LedgerState, settle
from mtportfolio.engine.replay import as_targets
from mtportfolio.engine.runs import RecordLevel, RunArrays, run_once
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import Strategy, defaults, one_by_one, run_all
from mtportfolio.strategies import mt_eg, olmar, ons, passive, rmr, tco
from mtportfolio.strategies.common.steps import known_sums

_PRIOR = 0.9
_RATE = 4.0
_ALLOWANCE = 0.018  # Log growth a year
_MIN_YEARS = 2
_MULTIPLE = 10.0
_MAX_FOR_ONS = 100  # With more assets ONS would take most of the time, so it is left out.
_MEMBERS = (
    *map(defaults, (tco.TCO1, olmar.OLMAR, rmr.RMR)),
    *(defaults(tco.TCO2).varied({"window": window}) for window in (5, 10, 20)),
    defaults(mt_eg.MT_EG),  # The member that shares what it learns across groups
)


class _Ensemble(NamedTuple):
    passive: Array  # periods × columns: the weights of buy and hold
    active: Array  # periods × columns: the members' mix
    wanted: Array  # periods: Hedge's share for that mix
    floor: Array  # periods: the log wealth to stay above, before each
    multiple: float  # Of the cushion, that the members may have
    target: Array


@cached_kernel
def _loop(state: _Ensemble, arrays: MarketArrays, ledger: LedgerState) -> None:
    log_wealth = 0.0
    for t in range(len(arrays.relatives)):
        cushion = -math.expm1(state.floor[t] - log_wealth)
        share = max(0.0, min(state.wanted[t], state.multiple * cushion))
        for j in range(len(state.target)):
            state.target[j] = (1 - share) * state.passive[t, j] + share * state.active[t, j]
        settle(ledger, arrays, t, state.target, arrays.trades[t])
        log_wealth += math.log(ledger.growth[t])


def _multiple(scenario: Scenario) -> float:
    """Less where trades are further apart, as the members can fall further in between."""
    when = scenario.trading.rebalance
    days = {"every": 1, "weekly": 5, "monthly": 21, "quarterly": 63, "yearly": 252}.get(str(when))
    days = days or int(when) * scenario.clock.trading_days
    return max(1.0, _MULTIPLE / math.sqrt(max(days, scenario.clock.trading_days)))


def _run(scenario: Scenario, level: RecordLevel) -> RunArrays:
    from scipy.special import expit, logsumexp, softmax

    arrays = scenario.real_account
    strategies = [defaults(passive.BUY_AND_HOLD), *_MEMBERS]
    strategies += [defaults(ons.ONS)] if len(scenario.market.assets) <= _MAX_FOR_ONS else []
    held, *members = run_all(scenario.on_paper(), strategies, RecordLevel.WEIGHTS)
    excess = np.log(np.column_stack([member.growth / held.growth for member in members]))
    noise = np.sqrt(known_sums(np.square(excess).mean(axis=1, keepdims=True), arrays.lag))
    scores = _RATE * known_sums(excess, arrays.lag) / np.where(noise > 1e-12, noise, np.inf)
    odds = logsumexp(scores, axis=1) + math.log((1 - _PRIOR) / len(members) / _PRIOR)
    active = np.zeros((scenario.length, len(scenario.market.assets)))
    for share, member in zip(softmax(scores, axis=1).T, members, strict=True):
        active += share[:, None] * member.asset_weights()
    years = np.maximum(scenario.spans.cumsum() - scenario.spans, _MIN_YEARS)
    state = _Ensemble(
        as_targets(held.asset_weights(), arrays),
        as_targets(active, arrays),
        expit(odds),
        known_sums(np.log(held.growth), 0) - _ALLOWANCE * years,
        _multiple(scenario),
        np.zeros(len(arrays.columns)),
    )
    return run_once(_loop, state, arrays, level)


STRATEGIES = [
    Strategy(
        "ensemble",
        "Buy and hold, joined by reversal strategies and mt-eg as they prove themselves",
        "",
        one_by_one(_run),
        sees_fees=True,
        executes=True,
    )
]
