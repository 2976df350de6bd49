"""Accounts that hold several paper-traded learners at once, and pay only for their net trade."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.replay import replay
from mtportfolio.engine.runs import RecordLevel, RunArrays
from mtportfolio.engine.scenario import Scenario
from mtportfolio.strategies.common.steps import known_sums

SIGMAS = (0.0, 0.25, 0.5, 0.75, 1.0)  # Among which `b=mixture` divides the stake
SPEEDS = (0.04, 1.0)  # Between which `speed=learned` shares the money
_SLOW_PRIOR = 0.9


def _softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(axis=0))
    return np.asarray(odds / odds.sum(axis=0))


def _log_wealth(growth: Sequence[Array | None]) -> Array:
    """Log wealth before each period, from the growth in each, with a row for each run."""
    logs = np.log(np.array(growth))
    return np.asarray(logs.cumsum(axis=1) - logs)


def _blended(parts: Sequence[RunArrays], shares: Array, level: RecordLevel) -> RunArrays:
    """The accounts that hold these shares of the parts. `shares` has a row for each part."""
    targets = sum(share[:, None] * part.weights for share, part in zip(shares, parts, strict=True))
    return replay(parts[0].arrays, np.asarray(targets), level)


def over_sigmas(scenario: Scenario, parts: Sequence[RunArrays], level: RecordLevel) -> RunArrays:
    """Give each σ its part of the stake, and never move it.

    Netting their trades can only save fees, so while no money moves between groups, wealth is at
    least the mean of theirs.
    """
    kept = np.log1p(-np.array([part.cost for part in parts]))
    shares = _softmax(_log_wealth([part.growth for part in parts]) + kept)
    raw = _blended(parts, shares, level)
    if level and (learnt := [part.history for part in parts if part.history]):
        wealth = _log_wealth([part.account_growth for part in parts])
        wealth = wealth[:, scenario.start :: learnt[0].stride]
        if not scenario.tasks.turns:
            wealth = wealth[..., np.diff(raw.arrays.account_starts) > 2]
        weights = (_softmax(wealth)[..., None] * [one.weights for one in learnt]).sum(axis=0)
        raw.history = replace(learnt[0], sigma=np.array(SIGMAS) @ shares, weights=weights)
    return raw


def over_speeds(parts: Sequence[RunArrays], level: RecordLevel) -> RunArrays:
    """Share the money between a slow and a fast account by Hedge on their log growth.

    The rate is Hedge's usual one for two experts, √(8·ln 2 / Σ lead²), where `lead` is the fast
    account's log growth over the slow one's. So it needs no scale, and a lead counts only as far
    as it stands out from its own noise.
    """
    slow, fast = parts
    lead, lag = np.log(fast.growth / slow.growth), slow.arrays.lag
    noise = np.sqrt(known_sums(lead**2, lag))
    score = np.sqrt(8 * np.log(2)) * known_sums(lead, lag) / np.where(noise > 1e-12, noise, np.inf)
    scores = np.array([np.zeros_like(score), score + np.log((1 - _SLOW_PRIOR) / _SLOW_PRIOR)])
    raw = _blended(parts, _softmax(scores), level)
    raw.history = slow.history if level else None  # Speed does not change what is learnt.
    return raw
