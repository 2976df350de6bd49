"""Accounts that hold several paper-traded learners at once, and pay only for their net trade."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mtportfolio.account.paper import PaperRun, replay_on_paper
from mtportfolio.compiler.jit import Array
from mtportfolio.strategies.multitask.accounts import learning_accounts
from mtportfolio.strategies.multitask.details import LearnerRun
from mtportfolio.view.view import MarketView

SIGMAS = (0.0, 0.25, 0.5, 0.75, 1.0)  # Among which `b=mixture` divides the stake
SPEEDS = (0.04, 1.0)  # Between which `speed=learned` shares the money
_SLOW_PRIOR = 0.9  # The share of the money that the slow account starts with
_ROUNDING = 1e-12  # Accounts whose growth differs by less than this are the same.


def _softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(axis=0))
    return np.asarray(odds / odds.sum(axis=0))


def _log_wealth(growth: Sequence[Array | None]) -> Array:
    """Log wealth before each period, from the growth in each, with a row for each run."""
    logs = np.log(np.array(growth))
    return np.asarray(logs.cumsum(axis=1) - logs)


def _blended(parts: Sequence[LearnerRun], shares: Array) -> PaperRun:
    """The accounts that hold these shares of the parts. `shares` has a row for each part."""
    arrays = parts[0].history.arrays
    targets = np.zeros(arrays.relatives.shape)
    for share, part in zip(shares, parts, strict=True):
        targets += share[:, None] * part.history.weights
    return replay_on_paper(arrays, targets)


def over_sigmas(view: MarketView, parts: Sequence[LearnerRun]) -> LearnerRun:
    """Give each σ its part of the stake, and never move it.

    Netting their trades can only save fees, so while no money moves between groups, wealth is at
    least the mean of theirs.
    """
    kept = np.log1p(-np.array([part.history.cost for part in parts]))
    shares = _softmax(_log_wealth([part.history.growth for part in parts]) + kept)
    blend = _blended(parts, shares)
    learnt = [part.learning for part in parts if part.learning is not None]
    if not learnt:
        return LearnerRun(blend.history, blend.account_growth, None)

    wealth = _log_wealth([part.account_growth for part in parts])
    wealth = wealth[:, view.start :: learnt[0].stride]
    wealth = wealth[..., learning_accounts(view)]
    weights = (_softmax(wealth)[..., None] * [one.weights for one in learnt]).sum(axis=0)
    learning = replace(
        learnt[0],
        sigma=np.array(SIGMAS) @ shares,
        weights=weights,
        source_sigmas=(shares[..., None] * [one.source_sigmas for one in learnt]).sum(axis=0),
    )
    return LearnerRun(blend.history, blend.account_growth, learning)


def over_speeds(view: MarketView, parts: Sequence[LearnerRun]) -> LearnerRun:
    """Share the money between a slow and a fast account by Hedge on their log growth.

    The rate is Hedge's usual one for two experts, √(8·ln 2 / Σ lead²), where `lead` is the fast
    account's log growth over the slow one's. So it needs no scale, and a lead counts only as far
    as it stands out from its own noise.
    """
    slow, fast = parts
    lead = np.log(fast.history.growth / slow.history.growth)
    noise = np.sqrt(view.known_sums(lead**2))
    rate = np.sqrt(8 * np.log(2)) / np.where(noise > _ROUNDING, noise, np.inf)
    fast_odds = rate * view.known_sums(lead) + np.log((1 - _SLOW_PRIOR) / _SLOW_PRIOR)
    scores = np.array([np.zeros_like(fast_odds), fast_odds])
    blend = _blended(parts, _softmax(scores))
    # Speed does not change what is learnt.
    return LearnerRun(blend.history, blend.account_growth, slow.learning)
