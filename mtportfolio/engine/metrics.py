"""The figures of one run, accumulated so that no length of run overflows them."""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel
from mtportfolio.engine.runs import RunArrays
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


HEADLINE = ("final_wealth", "cagr", *Metrics._fields[:6])


@cached_kernel
def _scan(
    growth: Array, turnover: Array, cost: Array, cash: Array, stops: Array, folds: Array
) -> tuple[float, ...]:
    periods = stops[len(stops) - 1]
    total, excess, traded, paid = 0.0, 0.0, 0.0, 0.0
    wealth, level, lowest, start = 1.0, 1.0, 1.0, 0  # The opening stake is the first peak.
    for fold in range(len(stops)):
        product, folds[fold] = 1.0, 0.0
        for t in range(start, stops[fold]):
            total += growth[t] - 1
            excess += growth[t] - cash[t]
            traded += turnover[t]
            paid += cost[t] * wealth if cost[t] > 0 else 0.0
            wealth *= growth[t]
            level = min(level * growth[t], 1.0)
            lowest = min(lowest, level)
            product *= growth[t]
            if not 1e-100 < product < 1e100:
                folds[fold] += math.log(product)
                product = 1.0
        folds[fold] += math.log(product)
        start = stops[fold]
    mean, excess = total / periods, excess / periods
    plain, second, third, fourth = 0.0, 0.0, 0.0, 0.0
    for t in range(periods):
        deviation = growth[t] - cash[t] - excess
        square = deviation * deviation
        plain += (growth[t] - 1 - mean) ** 2
        second += square
        third += square * deviation
        fourth += square * square
    return excess, plain, second, third, fourth, lowest, traded, paid


def metrics_of(raw: RunArrays, scenario: Scenario, stops: Array | None = None) -> Metrics:
    """The metrics over the market's periods. `stops` are the periods before which folds end."""
    periods, clock = scenario.market.periods, scenario.clock
    stops = np.array([periods]) if stops is None else stops
    folds = np.empty(len(stops))
    excess, plain, second, third, fourth, lowest, traded, paid = _scan(
        raw.growth, raw.turnover, raw.cost, scenario.cash, stops, folds
    )
    deviation = math.sqrt(second / (periods - 1))
    variance = second / periods if deviation > _STILL else math.nan
    return Metrics(
        log_wealth=math.fsum(folds.tolist()),
        volatility=math.sqrt(plain / (periods - 1) * clock.periods_per_year),
        sharpe=excess / deviation * math.sqrt(clock.periods_per_year) if variance > 0 else math.nan,
        max_drawdown=1 - lowest,
        turnover=traded / clock.years,
        fees_paid=paid,
        skewness=third / periods / variance**1.5,
        kurtosis=fourth / periods / variance**2,
        folds=folds,
    )


def grown(log_growth: float) -> float:
    """e to this power, or ∞ beyond the range of a float."""
    return math.exp(log_growth) if log_growth < 709 else math.inf


def headline(metrics: Metrics, years: float) -> tuple[float, ...]:
    """The figures that every table shows, in the order of `HEADLINE`."""
    return (grown(metrics.log_wealth), grown(metrics.log_wealth / years) - 1, *metrics[:6])
