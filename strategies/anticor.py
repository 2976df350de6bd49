"""Anticor (Borodin, El-Yaniv and Gogan, 2004), as buy and hold of one expert for each window.

An expert compares two consecutive windows of log returns. It moves weight from i to j when i grew
at least as much as j in the later window, and i's earlier returns correlate with j's later ones.
A period costs n²·window².
"""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.account.ledger import dot
from mtportfolio.compiler.jit import Array, cached_kernel, inner_kernel
from mtportfolio.compiler.lanes import where
from mtportfolio.engine.loop import online, plan_online
from mtportfolio.engine.parameters import Parameter
from mtportfolio.engine.strategy import Strategy
from mtportfolio.strategies.common.steps import FLAT, own_target, shift, uniform
from mtportfolio.view.arrays import ABSENT, MarketArrays


class _Anticor(NamedTuple):
    target: Array
    experts: Array  # A row of weights for each window from 2 up
    wealth: Array  # Each expert's share
    logs: Array  # A ring of log returns
    scores: Array  # 2 × window × columns: both windows' returns, centred and of unit length
    means: Array
    drags: Array  # How negatively each asset's two windows correlate
    claims: Array
    moves: Array


@inner_kernel
def _standardise(state: _Anticor, first: int, scores: Array) -> None:
    """Fill `scores` from the periods from `first` on, and leave their mean in `means`."""
    means = state.means
    scales = state.claims  # Borrowed as work space
    means[:] = 0.0
    scales[:] = 0.0
    for k in range(len(scores)):
        logs = state.logs[(first + k) % len(state.logs)]
        for j in range(len(means)):
            scores[k, j] = logs[j]
            means[j] += logs[j] / len(scores)
    for k in range(len(scores)):
        for j in range(len(means)):
            scores[k, j] -= means[j]
            scales[j] += scores[k, j] * scores[k, j]
    for j in range(len(means)):
        scales[j] = 1 / math.sqrt(scales[j]) if scales[j] > FLAT**2 else 0.0
    for k in range(len(scores)):
        for j in range(len(means)):
            scores[k, j] *= scales[j]


@inner_kernel
def _transfer(state: _Anticor, weights: Array, window: int, stop: int, status: Array) -> None:
    """Move one expert's weights along the claims of the two windows that end before `stop`."""
    early = state.scores[0][:window]
    late = state.scores[1][:window]
    _standardise(state, stop - 2 * window, early)
    _standardise(state, stop - window, late)
    means = state.means
    drags = state.drags
    claims = state.claims
    moves = state.moves
    drags[:] = 0.0
    moves[:] = 0.0
    for k in range(window):
        for j in range(len(weights)):
            drags[j] -= early[k, j] * late[k, j]
    for i in range(len(weights)):
        if weights[i] == 0:
            continue
        claims[:] = 0.0
        for k in range(window):
            score = early[k, i]
            row = late[k]
            for j in range(len(weights)):
                claims[j] += score * row[j]
        total = 0.0
        mean = means[i] + FLAT
        drag = max(drags[i], 0.0)
        for j in range(len(weights)):
            owed = (claims[j] > FLAT) & (mean >= means[j]) & (status[j] != ABSENT)
            claims[j] = where(owed, claims[j] + drag + max(drags[j], 0.0), 0.0)
            total += claims[j]
        if total > 0:
            share = weights[i] / total
            weights[i] = 0.0
            for j in range(len(weights)):
                moves[j] += share * claims[j]
    for j in range(len(weights)):
        weights[j] += moves[j]


@inner_kernel
def _observe(state: _Anticor, arrays: MarketArrays, s: int, played: Array) -> None:
    relatives = arrays.relatives[s]
    status = arrays.status[s + 1]
    total = 0.0
    relisted = False
    for j in range(len(relatives)):
        state.logs[s % len(state.logs), j] = math.log(relatives[j])
        relisted |= (status[j] == ABSENT) != (arrays.status[s, j] == ABSENT)
    state.target[:] = 0.0
    for e in range(len(state.experts)):
        weights = state.experts[e]
        growth = dot(weights, relatives)
        if growth > 0:
            state.wealth[e] *= growth
        total += state.wealth[e]
        if s + 1 >= 2 * (e + 2):
            _transfer(state, weights, e + 2, s + 1, status)
        if relisted:
            shift(weights, 0.0, relatives, status)
    for e in range(len(state.experts)):
        state.wealth[e] /= total
        for j in range(len(relatives)):
            state.target[j] += state.wealth[e] * state.experts[e, j]


@cached_kernel
def _loop(state: _Anticor, arrays: MarketArrays, targets: Array) -> None:
    plan_online(_observe, own_target, state, arrays, targets)


def _start(arrays: MarketArrays, window: int) -> _Anticor:
    n = len(arrays.columns)
    return _Anticor(
        target=uniform(arrays),
        experts=np.tile(uniform(arrays), (window - 1, 1)),
        wealth=np.ones(window - 1),
        logs=np.zeros((2 * window, n)),
        scores=np.zeros((2, window, n)),
        means=np.zeros(n),
        drags=np.zeros(n),
        claims=np.zeros(n),
        moves=np.zeros(n),
    )


ANTICOR = Strategy(
    "anticor",
    "Moves weight along lagged correlations, from winners to losers",
    "Borodin, El-Yaniv and Gogan (2004)",
    online(_start, _loop),
    {"window": Parameter(30, "the longest window", low=2, high=250, whole=True)},
    most_assets=500,
)
STRATEGIES = [ANTICOR]
