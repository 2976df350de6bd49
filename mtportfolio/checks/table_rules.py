"""Finding the ranking that made a table of weights, to see which close it was made from.

One day is a small part of a year's momentum, so a table's trades barely react to it. But whenever
that day changes the ranking, a table that has seen it sides with the new one.
"""

import math
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.scenario import Scenario
from mtportfolio.market.clock import months
from mtportfolio.market.market import price_levels

_TINY = 1e-10
_ERRORS = 3.0  # An honest rule fits worse with a later price, so this is seldom luck.
_EXPLAINED = 0.5  # Of the spread of the weights, by a rule that is taken to have made them
_EXACT = 0.9  # Of the rows, reproduced by a rule that is taken to be the very one
_EXACT_ROWS = 3  # That such a rule must owe to their own periods
_SEARCH_CELLS, _TEST_CELLS, _FEWEST_ROWS = 2_000, 200_000, 12  # Bounds on the work
_PERIODS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 26, 32, 42, 52, 63, 80, 100, 126, 160, 200, 252)
_NEARBY = 0.15  # Of the best of those windows, within which all the others are tried
_MONTHS = (1, 2, 3, 6, 9, 12)
_WEEKS = (1, 2, 4, 8, 12, 13, 26, 52)

Score = Callable[[Array, Array], Array]  # From the first and last closes of windows


class _Rule(NamedTuple):
    score: Score
    sign: int
    starts: Array  # The first close of each row's window


def _scores(levels: Array) -> list[Score]:
    """Return, volatility, their ratio, and the price over its moving average."""
    logs = np.log(levels)
    returns = np.diff(levels, axis=0, prepend=levels[:1]) / np.vstack([levels[:1], levels[:-1]])
    sums = [values.cumsum(axis=0) for values in (returns, np.square(returns), levels)]

    def mean(k: int, start: Array, end: Array) -> Array:
        return np.asarray((sums[k][end] - sums[k][start]) / np.maximum(end - start, 1)[:, None])

    def volatility(start: Array, end: Array) -> Array:
        return np.sqrt(np.maximum(mean(1, start, end) - mean(0, start, end) ** 2, _TINY))

    return [
        lambda start, end: logs[end] - logs[start],
        volatility,
        lambda start, end: np.expm1(logs[end] - logs[start]) / volatility(start, end),
        lambda start, end: mean(0, start, end) / volatility(start, end),
        lambda start, end: -mean(2, start, end) / levels[end],
    ]


def _calendar_starts(days: Array | None, periods: Array) -> list[Array]:
    """The closes at the ends of earlier months, and whole weeks before."""
    if days is None:
        return []
    month, own = months(days), periods + 1
    after = [month.searchsorted(month[own] - back, side="right") for back in _MONTHS]
    after += [days.searchsorted(days[own] - 7 * back, side="right") for back in _WEEKS]
    return [closes - 1 for closes in after]


def ranked_by_own_period(rows: Array, periods: Array, scenario: Scenario) -> bool:
    """Whether a usual ranking explains the rows, and better with their own periods in it."""
    market, used = scenario.market, rows.any(axis=0)
    if used.sum() < 2:
        return False
    rows, listed = rows[:, used], market.priced[periods][:, used]
    ordered = np.sort(rows, axis=1)

    def sample(cells: int) -> slice:
        return np.s_[:: math.ceil(len(rows) / max(cells // rows.shape[1], _FEWEST_ROWS))]

    def misfits(rule: _Rule, some: slice) -> Array:
        """Each row's distance from itself in the rule's order, without and with its own period."""
        starts = np.tile(np.clip(rule.starts[some], 0, periods[some]), 2)
        score = rule.sign * rule.score(starts, np.append(periods[some], periods[some] + 1))
        order = np.where(listed[some], score.reshape(2, *rows[some].shape), -np.inf).argsort()
        return np.square(np.take_along_axis(rows[None, some], order, 2) - ordered[some]).sum(axis=2)

    def best(rules: list[_Rule], cells: int) -> _Rule:
        return min(rules, key=lambda rule: misfits(rule, sample(cells)).sum(axis=1).min())

    windows = [periods + 1 - length for length in _PERIODS]
    dated = _calendar_starts(scenario.days, periods)
    scores = _scores(price_levels(market)[:, used])
    rough = best([_Rule(*parts) for parts in product(scores, (1, -1), windows)], _SEARCH_CELLS)
    length = int(periods[0] + 1 - rough.starts[0])
    reach = math.ceil(_NEARBY * length)
    nearby = [rough.starts + k for k in range(-reach, min(reach + 1, length))]
    rule = best([rough._replace(starts=one) for one in nearby + dated], 4 * _SEARCH_CELLS)
    rule = best([rule._replace(score=one) for one in scores], 4 * _SEARCH_CELLS)

    some = sample(_TEST_CELLS)
    without, within = misfits(rule, some)
    gains = np.sign(np.where(np.abs(without - within) > _TINY, without - within, 0))
    if np.mean(within < _TINY) >= _EXACT and gains.min() >= 0 and gains.sum() >= _EXACT_ROWS:
        return True
    level = rows.sum(axis=1, keepdims=True) / np.maximum(listed.sum(axis=1, keepdims=True), 1)
    by_chance = 2 * (np.square(rows - level) * listed)[some].sum()
    explained = within.sum() < (1 - _EXPLAINED) * by_chance
    return bool(explained and gains.sum() > _ERRORS * math.sqrt(gains @ gains))
