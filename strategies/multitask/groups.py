"""Money between groups: each group's share of one account, which follows their paper accounts."""

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel
from mtportfolio.compiler.lanes import parameter
from mtportfolio.engine.arrays import ABSENT, TRADABLE, listed_counts
from mtportfolio.engine.replay import follow
from mtportfolio.engine.runs import RecordLevel, RunArrays
from mtportfolio.engine.scenario import Scenario
from mtportfolio.learn.update import AUTOMATIC, Learner, Tuning, learn_eg, new_learner, play_eg
from mtportfolio.strategies.common.steps import add_gradient


def is_pooled(scenario: Scenario) -> bool:
    """Whether money moves between the groups, or a mandate needs them in one account."""
    if scenario.has_mandate:
        return True
    arrays = scenario.group_accounts
    if len(arrays.account_starts) == 2:
        return False
    if not scenario.trading.drifts:
        return True
    whole = scenario.market.priced.all() and scenario.rules.spells is None
    return not whole and not listed_counts(arrays).all()


@cached_kernel
def _learn(
    learner: Learner,
    scale: Array,
    growth: Array,
    status: Array,
    lag: int,
    gradient: Array,
    shares: Array,
) -> None:
    """Tilt each row of shares by EG over the groups' growth, as far as the lag lets it be known."""
    for t in range(len(shares)):
        if t > lag:
            s = t - 1 - lag
            for g in range(gradient.shape[1]):
                gradient[0, g] = 0.0
            add_gradient(shares[s], growth[s], status[s], gradient[0])
            learn_eg(learner, gradient, 1.0)
        listed = 0.0
        for g in range(gradient.shape[1]):
            listed += shares[t, g]
        if listed > 0:
            play_eg(learner, gradient, Tuning(shares[t], scale))
            for g in range(gradient.shape[1]):
                shares[t, g] = gradient[0, g]


def _wanted(scenario: Scenario, paper: RunArrays) -> Array:
    """The shares that a rebalance restores, among the groups that have something to hold."""
    counts = listed_counts(paper.arrays)
    wanted = counts.astype(float)
    if (given := scenario.rules.group_shares) is not None:
        wanted = (counts > 0) * np.array([given[name] for name in scenario.tasks.groups])
    elif not scenario.trading.drifts and scenario.trading.group_weights == "learned":
        size = counts.shape[1]
        learner = new_learner(1, size, [1.0], [AUTOMATIC], None, lanes=False)
        status = np.where(counts > 0, TRADABLE, ABSENT).astype(np.int8)
        growth, scale = np.array(paper.account_growth), parameter([1.0], False)
        _learn(learner, scale, growth, status, paper.arrays.lag, np.zeros((1, size)), wanted)
    return np.asarray(wanted / np.maximum(wanted.sum(axis=1, keepdims=True), 1e-300))


@cached_kernel
def _drift(paper: Array, wanted: Array, trades: Array, restores: Array, shares: Array) -> None:
    """Let the shares drift as the paper accounts' do, but for the periods that restore them.

    A group with nothing left gives its money back, and at a rebalance a new one gets its share.
    """
    for t in range(len(shares)):
        kept, given = 0.0, 0.0
        for g in range(shares.shape[1]):
            if t > 0 and wanted[t, g] > 0 and not restores[t]:
                shares[t, g] = shares[t - 1, g] * paper[t, g] / paper[t - 1, g]
            kept += shares[t, g]
            given += wanted[t, g] if trades[t] and shares[t, g] == 0 else 0.0
        for g in range(shares.shape[1]):
            if shares[t, g] > 0:
                shares[t, g] *= (1 - given) / kept
            elif trades[t]:
                shares[t, g] = wanted[t, g]


def pooled(scenario: Scenario, paper: RunArrays, level: RecordLevel) -> RunArrays:
    """One account that holds each group's paper portfolio at its share, and pays for the net."""
    arrays, weights = paper.arrays, paper.weights
    assert weights is not None
    if len(arrays.account_starts) > 2:
        held = np.add.reduceat(weights, arrays.account_starts[:-1], axis=1)
        restores = arrays.trades & (not scenario.trading.drifts)
        restores[scenario.start] = True
        shares = np.zeros_like(held)
        _drift(held, _wanted(scenario, paper), arrays.trades, restores, shares)
        weights *= np.repeat(shares / held, np.diff(arrays.account_starts), axis=1)
    raw = follow(scenario, paper.asset_weights(), level)
    if level:
        raw.account_growth, raw.history = paper.account_growth, paper.history
    return raw
