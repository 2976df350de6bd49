"""Whether weights know the returns of the period in which they are held."""

import math

import numpy as np
import pandas as pd

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.scenario import Scenario
from mtportfolio.market.market import SIGNAL, signal_names

STANDARD_ERRORS = 5.0  # Beyond this, agreement is not luck.
_TINY = 1e-10
UNCANNY = 0.25  # A mean cosine of holdings with returns that no honest table has
_SAME_RANKING = 0.75  # A mean rank correlation with later returns that no forecast has
_HORIZONS = (3, 6, 12, 21, 42, 63, 126, 252)  # In periods, which may be days or months
_SAMPLE_ASSETS = 40
_SAMPLE_ROWS = 200


def agreement(bets: Array, returns: Array) -> tuple[float, float]:
    """The mean cosine between a period's bets and its returns, and that in standard errors."""
    sizes = np.linalg.norm(bets, axis=1) * np.linalg.norm(returns, axis=1)
    hits = np.einsum("ij,ij->i", bets, returns)[sizes > _TINY] / sizes[sizes > _TINY]
    if not hits.any():
        return 0.0, 0.0
    return hits.mean(), hits.sum() / math.sqrt(hits @ hits)


def surprises(relatives: Array, weights: Array) -> Array:
    """Returns less each asset's mean, and less each period's if no cash is ever held."""
    returns = np.nan_to_num(relatives - 1)
    returns -= returns.mean(axis=0)
    if weights.sum(axis=1).min() > 1 - 1e-6:
        returns -= returns.mean(axis=1, keepdims=True)
    return returns


def foreseeing_signals(scenario: Scenario) -> list[str]:
    """The signals that match uncannily the returns which come after them."""
    market = scenario.market
    relatives = market.relatives.to_numpy()
    found = []
    for name in signal_names(market):
        signal = market.panels[SIGNAL + name][:-1]
        if foresees_returns(signal, relatives, scenario.trading.lag):
            found.append(name)
    return found


def foresees_returns(signal: Array, relatives: Array, lag: int) -> bool:
    """Whether a signal, with a row for the close before each period, holds later returns."""
    bets = _centred_ranks(signal)
    returns = surprises(relatives, np.ones((1, 1)))
    for k in range(min(lag + 1, len(returns) - 1)):
        mean, score = agreement(bets[: len(bets) - k], returns[k:])
        if abs(score) > STANDARD_ERRORS and abs(mean) > UNCANNY / 2:
            return True
    some = np.s_[:, :: math.ceil(signal.shape[1] / _SAMPLE_ASSETS)]
    return _changes_foresee(bets[some], returns[some]) or _is_forward_return(
        bets[some], relatives[some]
    )


def _centred_ranks(values: Array) -> Array:
    ranks = pd.DataFrame(values).rank(axis=1, pct=True)
    return ranks.sub(ranks.mean(axis=1), axis=0).fillna(0).to_numpy()


def _directions(rows: Array) -> Array:
    sizes = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.divide(rows, sizes, out=np.zeros_like(rows), where=sizes > _TINY)


def _changes_foresee(bets: Array, returns: Array) -> bool:
    """Whether a signal's changes match the returns a fixed number of periods later.

    The return over the next h periods changes each day by the return that is h periods ahead.
    """
    changes = np.diff(bets, axis=0, prepend=bets[:1])
    # The cross-correlation finds the likeliest h, for all h at once.
    size = 2 * len(bets)
    ours = np.fft.rfft(_directions(changes), size, axis=0)
    theirs = np.fft.rfft(_directions(returns), size, axis=0)
    sums = np.fft.irfft((ours.conj() * theirs).sum(axis=1), size)
    ahead = int(np.abs(sums[: max(1, len(bets) // 2)]).argmax())
    mean, score = agreement(changes[: len(bets) - ahead], returns[ahead:])
    return abs(score) > STANDARD_ERRORS and abs(mean) > UNCANNY / 2


def _is_forward_return(bets: Array, relatives: Array) -> bool:
    """Whether a signal ranks the assets almost as the next month, quarter or year does."""
    levels = np.nan_to_num(np.log(relatives)).cumsum(axis=0)
    levels = np.vstack([np.zeros_like(levels[:1]), levels])
    changed = np.flatnonzero(np.diff(bets, axis=0, prepend=0).any(axis=1))
    for horizon in _HORIZONS:
        rows = changed[changed + horizon < len(levels)]
        rows = rows[:: max(1, len(rows) // _SAMPLE_ROWS)]
        if not len(rows):
            break
        mean, _ = agreement(bets[rows], _centred_ranks(levels[rows + horizon] - levels[rows]))
        # Windows that overlap are no separate evidence.
        windows = min(len(rows), 1 + (rows[-1] - rows[0]) / horizon)
        score = abs(mean) * math.sqrt(windows * (bets.shape[1] - 1))
        if abs(mean) > _SAME_RANKING and score > STANDARD_ERRORS - 1:
            return True
    return False
