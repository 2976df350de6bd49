"""Whether weights know the returns of the period in which they are held."""

import math

import numpy as np

from mtportfolio.compiler.jit import Array

STANDARD_ERRORS = 5.0  # Beyond this, agreement is not luck.
_TINY = 1e-10
_UNCANNY = 0.25  # A mean cosine of holdings with returns that no honest table has
_PAST = 21  # Periods


def agreement(bets: Array, returns: Array) -> tuple[float, float]:
    """The mean cosine between a period's bets and its returns, and that in standard errors."""
    sizes = np.linalg.norm(bets, axis=1) * np.linalg.norm(returns, axis=1)
    hits = np.einsum("ij,ij->i", bets, returns)[sizes > _TINY] / sizes[sizes > _TINY]
    return (hits.mean(), hits.sum() / math.sqrt(hits @ hits)) if hits.any() else (0.0, 0.0)


def surprises(relatives: Array, weights: Array) -> Array:
    """Returns less each asset's mean, and less each period's if no cash is ever held."""
    returns = np.nan_to_num(relatives - 1)
    returns -= returns.mean(axis=0)
    if weights.sum(axis=1).min() > 1 - 1e-6:
        returns -= returns.mean(axis=1, keepdims=True)
    return returns


def dated_early(weights: Array, relatives: Array) -> bool:
    """Whether a table knows the returns that follow its rows.

    Either its holdings match them uncannily, or its trades react to them. An honest signal made
    from prices may predict a return a little, but it reacts far more to some earlier one.
    """
    first = int(weights.any(axis=1).argmax())
    weights, relatives = weights[first:], np.nan_to_num(relatives[first:], nan=1)
    returns = surprises(relatives, weights)
    mean, score = agreement(weights - weights.mean(axis=0), returns)
    if score > STANDARD_ERRORS and mean > _UNCANNY:
        return True
    drifted = weights * relatives
    drifted /= (drifted - weights).sum(axis=1, keepdims=True) + 1
    # Going back to a steady target hides a change of target, and drift hides a rare trade.
    return any(_react(weights[1:] - before[:-1], returns[1:]) for before in (weights, drifted))


def _react(trades: Array, returns: Array) -> bool:
    trades[np.abs(trades) < _TINY] = 0
    mean, score = agreement(trades, returns)
    if abs(score) <= STANDARD_ERRORS:
        return False
    earlier = (agreement(trades[k:], returns[:-k])[0] for k in range(1, _PAST + 1))
    return abs(mean) > max(map(abs, earlier)) / 2
