"""Whether a table of weights is dated too early, and what a reader should know of its dates."""

import math
from collections.abc import Iterator

import numpy as np

from mtportfolio.analysis.lookahead import STANDARD_ERRORS, UNCANNY, agreement, surprises
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.runs import RecordLevel
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy, run_all
from mtportfolio.market.market import price_levels
from mtportfolio.notices import Notice
from mtportfolio.strategies._user_weights import WeightsStrategy, ignores_lag

_TINY = 1e-10
_PAST = 21  # Periods
_ROW_ERRORS = 4.0  # A table has far fewer rows than periods, so less is asked of them.
_RULE_ERRORS = 2.5  # An honest rule fits worse with a later price, so this is seldom luck.
_EXPLAINED = 0.5  # Of the spread of the weights, by a rule that is taken to have made them
_MAX_ROWS = 400
_LOOKBACKS = (1, 2, 3, 4, 5, 6, 9, 10, 12, 15, 20, 21, 26, 30, 42, 52, 60, 63, 90, 100, 120, 126)
_LONG_LOOKBACKS = (150, 180, 189, 200, 250, 252)
_ROWS_BACK = (1, 2, 3, 4, 6, 9, 12, 13, 26, 52)
_VOLATILITY_LOOKBACKS = (12, 20, 21, 30, 60, 63, 126, 252)


def _foresees(weights: Array, returns: Array) -> bool:
    mean, score = agreement(weights - weights.mean(axis=0), returns)
    return score > STANDARD_ERRORS and mean > UNCANNY


def _react(trades: Array, returns: Array, periods: Array, errors: float) -> bool:
    """Whether trades follow the returns of their own periods about as much as any before.

    An honest signal made from prices may predict a return a little, but it reacts far more to some
    earlier one.
    """
    trades = np.where(np.abs(trades) < _TINY, 0, trades)
    mean, score = agreement(trades, returns[periods])
    if abs(score) <= errors:
        return False
    earlier = (
        agreement(trades[periods >= k], returns[periods[periods >= k] - k])[0]
        for k in range(1, _PAST + 1)
    )
    return abs(mean) > max(map(abs, earlier)) / 2


def _scores(logs: Array, periods: Array, chosen: Array) -> Iterator[tuple[Array, Array]]:
    """The usual trailing returns and volatilities, without and with each row's own period."""
    now = periods[chosen]
    starts = [now + 1 - lookback for lookback in (*_LOOKBACKS, *_LONG_LOOKBACKS)]
    starts += [np.append(np.zeros(back, int), periods + 1)[chosen] for back in _ROWS_BACK]
    for start in starts:
        first = logs[np.maximum(start, 0)]
        yield logs[now] - first, logs[now + 1] - first
    squares = np.square(np.diff(logs, axis=0, prepend=0)).cumsum(axis=0)
    for lookback in _VOLATILITY_LOOKBACKS:
        start = np.maximum(now + 1 - lookback, 0)
        without, within = (
            squares[end]
            - squares[start]
            - (logs[end] - logs[start]) ** 2 / np.maximum(end - start, 1)[:, None]
            for end in (now, now + 1)
        )
        yield without, within


def _ranked_by_own_period(rows: Array, periods: Array, scenario: Scenario) -> bool:
    """Whether a usual ranking explains the rows, and does so better with their own periods in it.

    One day is a small part of a year's momentum, so trades barely react to it. But whenever it
    changes the ranking, a table that has seen it sides with the new one.
    """
    market = scenario.market
    chosen = np.arange(len(rows))[:: -(-len(rows) // _MAX_ROWS)]
    rows, listed = rows[chosen], market.priced[periods[chosen]] & rows.any(axis=0)
    ordered = np.sort(rows, axis=1)

    def misfit(score: Array) -> Array:
        order = np.where(listed, score, -np.inf).argsort(axis=1, kind="stable")
        return np.square(np.take_along_axis(rows, order, axis=1) - ordered).sum(axis=1)

    fits = [
        (misfit(sign * without), misfit(sign * within))
        for without, within in _scores(np.log(price_levels(market)), periods, chosen)
        for sign in (1, -1)
    ]
    without, within = min(fits, key=lambda pair: min(pair[0].sum(), pair[1].sum()))
    level = rows.sum(axis=1, keepdims=True) / np.maximum(listed.sum(axis=1, keepdims=True), 1)
    by_chance = 2 * (np.square(rows - level) * listed).sum()
    gains = np.sign(np.where(np.abs(without - within) > _TINY, without - within, 0))
    explained = within.sum() < (1 - _EXPLAINED) * by_chance
    return bool(explained and gains.sum() > _RULE_ERRORS * math.sqrt(gains @ gains))


def _rows_early(strategy: WeightsStrategy, scenario: Scenario) -> bool:
    """The tests that look only at the rows that change something, however few they are."""
    periods, rows, _ = strategy.traded(scenario)
    new = np.abs(np.diff(rows, axis=0, prepend=-1)).max(axis=1) > _TINY
    new &= periods < scenario.market.periods
    periods, rows = periods[new], rows[new]
    if len(rows) < 3:
        return False
    relatives = np.nan_to_num(scenario.market.relatives.to_numpy(), nan=1)
    spans = np.multiply.reduceat(relatives, periods, axis=0)
    return (
        _foresees(rows, surprises(spans, rows))
        or _react(np.diff(rows, axis=0), surprises(relatives, rows), periods[1:], _ROW_ERRORS)
        or _ranked_by_own_period(rows, periods, scenario)
    )


def _holdings_early(weights: Array, relatives: Array) -> bool:
    """The tests that look at what the account held in every period."""
    first = int(weights.any(axis=1).argmax())
    weights, relatives = weights[first:], np.nan_to_num(relatives[first:], nan=1)
    returns, periods = surprises(relatives, weights), np.arange(1, len(weights))
    drifted = weights * relatives
    drifted /= (drifted - weights).sum(axis=1, keepdims=True) + 1
    return _foresees(weights, returns) or _react(
        weights[1:] - drifted[:-1], returns, periods, STANDARD_ERRORS
    )


def dated_early(configured: ConfiguredStrategy, scenario: Scenario) -> bool:
    """Whether a table knows the returns of the periods in which its rows are held."""
    assert isinstance(configured.strategy, WeightsStrategy)
    paper = (scenario.whole or scenario).on_paper()
    if _rows_early(configured.strategy, paper):
        return True
    weights = run_all(paper, [configured], RecordLevel.WEIGHTS)[0].asset_weights()
    return _holdings_early(weights[: paper.market.periods], paper.market.relatives.to_numpy())


def remedy(scenario: Scenario) -> str:
    """What to do about a table that is dated too early."""
    if scenario.trading.weights_dated == "held":
        return "If each row was made at the close of its date, give --weights-dated decided."
    return "Date each row with the last close that it was made from."


def table_notices(configured: ConfiguredStrategy, scenario: Scenario) -> list[Notice]:
    """How a table was timed, whether it seems to look ahead, and whether it starts late."""
    assert isinstance(configured.strategy, WeightsStrategy)
    label, lag, whole = configured.label, scenario.trading.lag, scenario.whole or scenario
    if held := ignores_lag(configured.strategy, scenario):
        rule = f"Each row of {label} is held during the period that ends on its date, with no lag."
        doubt = f"If it was made with that period's prices, that is look-ahead. {remedy(scenario)}"
    else:
        rule = f"Each row of {label} is known at the close of its date, and traded after the lag."
        doubt = "If it was made with later prices, that is look-ahead."
    if dated_early(configured, scenario):
        text = f"{rule} It foresees returns, so this is probably look-ahead. {remedy(scenario)}"
        notices = [Notice("table-look-ahead", "serious", text)]
    else:
        notices = [Notice("table-timing", "serious" if held else "caution", f"{rule} {doubt}")]
    first = int(configured.strategy.traded(whole).periods[0])
    if (idle := first - whole.start) > (0 if held else lag):
        text = (
            f"{label} is first held for {whole.when(first)}, so it is in cash for {idle:,} of the "
            f"{scenario.market.periods:,} periods, and its figures include them."
        )
        if whole.days is not None and first <= whole.market.periods - 2:
            day = whole.days[first].astype("datetime64[D]")
            text += f" With --trade-from {day} all strategies start together."
        much = idle > scenario.market.periods / 20
        notices.append(Notice("table-late", "serious" if much else "caution", text))
    return notices
