"""The figures of one run, accumulated so that no length of run overflows them."""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.account.history import History
from mtportfolio.compiler.jit import Array, cached_kernel
from mtportfolio.engine.scenario import Scenario

_STILL = 1e-12  # A deviation this small is rounding, so the Sharpe ratio is undefined.


class Metrics(NamedTuple):
    """Annual figures are annualised by the scenario's clock. An undefined one is NaN."""

    log_wealth: float
    volatility: float
    sharpe: float
    max_drawdown: float
    turnover: float
    fees_paid: float  # All costs, in units of the opening stake
    skewness: float  # Of the excess returns
    kurtosis: float
    folds: Array  # The log growth in each fold
    is_ruined: bool


HEADLINE = ("final_wealth", "cagr", *Metrics._fields[:6])


class _Moments(NamedTuple):
    mean_excess: float
    squares: float  # The sum of the squared deviations of the returns themselves
    second: float  # The sums of the powers of the excess returns' deviations
    third: float
    fourth: float


@cached_kernel
def _moments(growth: Array, cash: Array, periods: int) -> tuple[float, ...]:
    mean = mean_excess = 0.0
    for t in range(periods):
        mean += growth[t] - 1
        mean_excess += growth[t] - cash[t]
    mean /= periods
    mean_excess /= periods

    squares = second = third = fourth = 0.0
    for t in range(periods):
        deviation = growth[t] - cash[t] - mean_excess
        square = deviation * deviation
        squares += (growth[t] - 1 - mean) ** 2
        second += square
        third += square * deviation
        fourth += square * square
    return mean_excess, squares, second, third, fourth


@cached_kernel
def _path(
    growth: Array, turnover: Array, cost: Array, stops: Array, folds: Array
) -> tuple[float, float, float]:
    """Write each fold's log growth. Return the largest drawdown, the turnover and the costs."""
    traded = paid = 0.0
    wealth = 1.0
    of_peak = lowest = 1.0  # The opening stake is the first peak.
    start = 0
    for fold in range(len(stops)):
        product = 1.0
        folds[fold] = 0.0
        for t in range(start, stops[fold]):
            traded += turnover[t]
            if cost[t] > 0:
                paid += cost[t] * wealth
            wealth *= growth[t]
            of_peak = min(of_peak * growth[t], 1.0)
            lowest = min(lowest, of_peak)
            product *= growth[t]
            if not 1e-100 < product < 1e100:
                folds[fold] += math.log(product)
                product = 1.0
        folds[fold] += math.log(product)
        start = stops[fold]
    return 1 - lowest, traded, paid


def metrics_of(history: History, scenario: Scenario, stops: Array | None = None) -> Metrics:
    """The metrics over the market's periods. `stops` are the periods before which folds end."""
    periods = scenario.market.periods
    clock = scenario.clock
    if stops is None:
        stops = np.array([periods])
    folds = np.empty(len(stops))
    # A lane's figures are strided, for which the kernels would be compiled again.
    growth, turnover, cost = map(
        np.ascontiguousarray, (history.growth, history.turnover, history.cost)
    )
    drawdown, traded, paid = _path(growth, turnover, cost, stops, folds)
    moments = _Moments(*_moments(growth, scenario.cash, periods))
    deviation = math.sqrt(moments.second / (periods - 1))
    variance = moments.second / periods
    volatility = math.sqrt(moments.squares / (periods - 1) * clock.periods_per_year)
    years_lived = clock.years
    ruined = history.ruined_in(periods)
    if ruined is not None:  # A mean return would hide that, and the empty years would look calm.
        volatility = math.nan
        years_lived *= (ruined + 1) / periods
    if deviation <= _STILL or ruined is not None:
        deviation = variance = math.nan
    return Metrics(
        log_wealth=math.fsum(folds.tolist()),
        volatility=volatility,
        sharpe=moments.mean_excess / deviation * math.sqrt(clock.periods_per_year),
        max_drawdown=drawdown,
        turnover=traded / years_lived,
        fees_paid=paid,
        skewness=moments.third / periods / variance**1.5,
        kurtosis=moments.fourth / periods / variance**2,
        folds=folds,
        is_ruined=ruined is not None,
    )


def growth_and_drawdown(growth: Array, stops: Array) -> tuple[Array, float]:
    """The log growth up to each of the periods `stops`, and the largest drawdown."""
    folds = np.empty(len(stops))
    nothing = np.zeros(len(growth))
    drawdown, _, _ = _path(growth, nothing, nothing, stops, folds)
    return folds.cumsum(), drawdown


def grown(log_growth: float) -> float:
    """e to this power, or ∞ beyond the range of a float."""
    return math.exp(log_growth) if log_growth < 709 else math.inf


def cagr_of(metrics: Metrics, years: float) -> float:
    """Compound growth a year. The floor under a ruined account's wealth has no part in it."""
    return -1.0 if metrics.is_ruined else grown(metrics.log_wealth / years) - 1


def sized(gap: float, after_ruin: bool) -> float | None:
    """A gap between two accounts' log growth, such as an edge, or None if either was ruined.

    It would then only measure the floor under the ruined one's wealth.
    """
    return None if after_ruin else gap


def headline(metrics: Metrics, years: float) -> tuple[float, ...]:
    """The figures that every table shows, in the order of `HEADLINE`."""
    return (grown(metrics.log_wealth), cagr_of(metrics, years), *metrics[:6])
