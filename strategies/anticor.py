"""Anticor (Borodin, El-Yaniv and Gogan, 2004), as buy and hold of one expert for each window.

An expert compares two consecutive windows of log returns. It moves weight from i to j when i grew
at least as much as j in the later window, and i's earlier returns correlate with j's later ones.
A period costs n²·window².
"""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel, inner_kernel
from mtportfolio.compiler.lanes import where
from mtportfolio.engine.arrays import ABSENT, MarketArrays
from mtportfolio.engine.ledger import dot
from mtportfolio.engine.loop import LedgerState, simulate
from mtportfolio.engine.strategy import (
    Parameter,
    Strategy,
    on_one_account,
)
from mtportfolio.strategies.common.steps import (
    FLAT,
    follow,
    shift,
    uniform,
)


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
    means, scales = state.means, state.claims
    means[:], scales[:] = 0.0, 0.0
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
    early, late = state.scores[0][:window], state.scores[1][:window]
    _standardise(state, stop - 2 * window, early)
    _standardise(state, stop - window, late)
    means, drags, claims, moves = state.means, state.drags, state.claims, state.moves
    drags[:], moves[:] = 0.0, 0.0
    for k in range(window):
        for j in range(len(weights)):
            drags[j] -= early[k, j] * late[k, j]
    for i in range(len(weights)):
        if weights[i] == 0:
            continue
        claims[:] = 0.0
        for k in range(window):
            score, row = early[k, i], late[k]
            for j in range(len(weights)):
                claims[j] += score * row[j]
        total, mean, drag = 0.0, means[i] + FLAT, max(drags[i], 0.0)
        for j in range(len(weights)):
            owed = (claims[j] > FLAT) & (mean >= means[j]) & (status[j] != ABSENT)
            claims[j] = where(owed, claims[j] + drag + max(drags[j], 0.0), 0.0)
            total += claims[j]
        if total > 0:
            share, weights[i] = weights[i] / total, 0.0
            for j in range(len(weights)):
                moves[j] += share * claims[j]
    for j in range(len(weights)):
        weights[j] += moves[j]


@inner_kernel
def _observe(state: _Anticor, arrays: MarketArrays, s: int, played: Array) -> None:
    relatives, status, total = arrays.relatives[s], arrays.status[s + 1], 0.0
    relisted = False
    for j in range(len(relatives)):
        state.logs[s % len(state.logs), j] = math.log(relatives[j])
        relisted |= (status[j] == ABSENT) != (arrays.status[s, j] == ABSENT)
    state.target[:] = 0.0
    for e in range(len(state.experts)):
        weights = state.experts[e]
        growth = dot(weights, relatives)
        state.wealth[e] *= growth if growth > 0 else 1.0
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
def _loop(state: _Anticor, arrays: MarketArrays, ledger: LedgerState) -> None:
    simulate(_observe, follow, state, arrays, ledger)


def _start(arrays: MarketArrays, window: int) -> _Anticor:
    n, experts = len(arrays.columns), np.tile(uniform(arrays), (window - 1, 1))
    work = np.zeros((2 * window, n)), np.zeros((2, window, n)), *np.zeros((4, n))
    return _Anticor(uniform(arrays), experts, np.ones(window - 1), *work)


ANTICOR = Strategy(
    "anticor",
    "Moves weight along lagged correlations, from winners to losers",
    "Borodin, El-Yaniv and Gogan (2004)",
    on_one_account(_start, _loop),
    {"window": Parameter(30, "the longest window", low=2, high=250, whole=True)},
    most_assets=500,
)
STRATEGIES = [ANTICOR]
