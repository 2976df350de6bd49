"""Could a difference be luck? Bootstrap intervals, the deflated Sharpe ratio and Hansen's test."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.metrics import Metrics

RESAMPLES = 1000
CONFIDENCE = 0.95
MIN_PERIODS = 30  # With fewer, no interval or test is given.
_SEED = 0
_STILL = 1e-12  # A deviation this small is rounding.


def block_length(periods: int) -> int:
    """The mean length of the bootstrap's blocks."""
    return max(1, round(periods ** (1 / 3)))


def resampled_sums(values: Array) -> Array:
    """Column sums of stationary-bootstrap resamples (Politis and Romano, 1994), a row each.

    A resample is blocks of geometric length that start anywhere and wrap around, and a block's sum
    is a difference of running sums. arch does the same, but takes longer to import than a whole
    backtest takes to run.
    """
    periods = len(values)
    random = np.random.default_rng(_SEED)
    running = np.concatenate([np.zeros_like(values[:1]), values, values]).cumsum(axis=0)
    sums = np.zeros((RESAMPLES, values.shape[1]))
    left = np.full(RESAMPLES, periods)  # The periods that each resample still needs
    while left.any():
        starts = random.integers(periods, size=RESAMPLES)
        lengths = np.minimum(random.geometric(1 / block_length(periods), RESAMPLES), left)
        sums += running[starts + lengths] - running[starts]
        left -= lengths
    return sums


def intervals(excess: Array, years: float) -> Array:
    """For each column of excess log returns, the low and high ends of its annual sum."""
    if len(excess) < MIN_PERIODS:
        return np.full((excess.shape[1], 2), math.nan)
    ends = np.quantile(resampled_sums(excess), [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], axis=0)
    return np.asarray(ends.T / years)


def lags_for(observations: int) -> int:
    """The usual number of lags for Bartlett's weights (Newey and West, 1994)."""
    return math.floor(4 * (observations / 100) ** (2 / 9))


def newey_west(scores: Array, lags: int) -> Array:
    """The covariances of the sums of some centred columns, allowing for serial correlation."""
    spread = scores.T @ scores
    for lag in range(1, lags + 1):
        products = scores[lag:].T @ scores[:-lag]
        spread += (1 - lag / (lags + 1)) * (products + products.T)
    return np.asarray(spread)


class Moments(NamedTuple):
    """An annual Sharpe ratio, and the shape of the returns behind it."""

    sharpe: float
    skewness: float
    kurtosis: float


def moments_of(returns: Array, periods_per_year: float) -> Moments:
    """The moments of some excess returns, which are NaN if they do not vary."""
    deviation = returns.std(ddof=1)
    if deviation <= _STILL:
        return Moments(math.nan, math.nan, math.nan)
    scores = (returns - returns.mean()) / returns.std()
    sharpe = returns.mean() / deviation * math.sqrt(periods_per_year)
    squares = scores * scores
    return Moments(sharpe, skewness=(squares * scores).mean(), kurtosis=np.square(squares).mean())


def _expected_best(count: int) -> float:
    """About the expected maximum of this many standard normal draws."""
    if count <= 1:
        return 0.0
    lower = NormalDist().inv_cdf(1 - 1 / count)
    upper = NormalDist().inv_cdf(1 - 1 / (count * math.e))
    return (1 - np.euler_gamma) * lower + np.euler_gamma * upper


def deflated_sharpe(
    metrics: Metrics | Moments,
    trials: Sequence[float] | Array | int,
    periods: int,
    periods_per_year: float,
) -> float:
    """The probability that the true Sharpe ratio is above the best that luck gives so many trials.

    `trials` holds every trial's annual Sharpe ratio (Bailey and López de Prado, 2014). Given only
    their number, they are taken to be independent and to differ by luck alone.
    """
    if periods < MIN_PERIODS or math.isnan(metrics.sharpe):
        return math.nan
    scale = math.sqrt(periods_per_year)
    ratio = metrics.sharpe / scale
    if isinstance(trials, int):
        lucky = _expected_best(trials) / math.sqrt(periods - 1)
    else:
        known = np.asarray(trials, float)[np.isfinite(trials)]
        deviation = float(known.std(ddof=1)) if len(known) > 1 else 0.0
        lucky = _expected_best(len(trials)) * deviation / scale
    spread = 1 - metrics.skewness * ratio + (metrics.kurtosis - 1) / 4 * ratio**2
    return NormalDist().cdf((ratio - lucky) * math.sqrt((periods - 1) / max(spread, _STILL)))


def spa_p_value(excess: Array, resamples: int = RESAMPLES) -> float:
    """Hansen's (2005) consistent p-value that no column has a positive mean."""
    from arch.bootstrap import SPA

    distinct = excess[:, np.ptp(excess, axis=0) > _STILL]
    if len(excess) < MIN_PERIODS or not distinct.size:
        return math.nan
    if distinct.mean(axis=0).max() <= 0:
        return 1.0
    test = SPA(np.zeros(len(excess)), -distinct, block_length(len(excess)), resamples, seed=_SEED)
    test.compute()
    return float(test.pvalues["consistent"])
