"""Whether a table of weights is dated too early, and what a reader should know of its dates."""

import numpy as np

from mtportfolio.checks.lookahead import STANDARD_ERRORS, UNCANNY, agreement, surprises
from mtportfolio.checks.table_rules import ranked_by_own_period
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.runs import RecordLevel
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy, run_all
from mtportfolio.notices import TABLE_LOOK_AHEAD, Notice
from mtportfolio.strategies.adapters.tables import WeightsStrategy, ignores_lag

_TINY = 1e-10
_PAST = 21  # Periods
_DENSE = 0.5  # Of the periods. With more rows than this, one that is repeated is no decision.


def _foresees(weights: Array, returns: Array) -> bool:
    mean, score = agreement(weights - weights.mean(axis=0), returns)
    return score > STANDARD_ERRORS and mean > UNCANNY


def _react(trades: Array, returns: Array, periods: Array) -> bool:
    """Whether trades follow the returns of their own periods about as much as any before.

    An honest signal made from prices may predict a return a little, but it reacts far more to some
    earlier one.
    """
    trades = np.where(np.abs(trades) < _TINY, 0, trades)
    mean, score = agreement(trades, returns[periods])
    if abs(score) <= STANDARD_ERRORS:
        return False
    earlier = (
        agreement(trades[periods >= k], returns[periods[periods >= k] - k])[0]
        for k in range(1, _PAST + 1)
    )
    return abs(mean) > max(map(abs, earlier)) / 2


def _rows_early(strategy: WeightsStrategy, scenario: Scenario) -> bool:
    """The tests that look only at the table's rows, however few they are."""
    periods, places, weights, _ = strategy.traded(scenario)
    rows = weights[places]
    seen = periods < scenario.market.periods
    new = seen & (np.abs(np.diff(rows, axis=0, prepend=-1)).max(axis=1) > _TINY)
    if new.sum() < 3:
        return False
    decided = new if seen.sum() > _DENSE * (periods[seen][-1] - periods[0]) else seen
    relatives = np.nan_to_num(scenario.market.relatives.to_numpy(), nan=1)
    spans = np.multiply.reduceat(relatives, periods[new], axis=0)
    changes, returns = np.diff(rows[new], axis=0), surprises(relatives, rows[new])
    return (
        _foresees(rows[new], surprises(spans, rows[new]))
        or _react(changes, returns, periods[new][1:])
        or ranked_by_own_period(rows[decided], periods[decided], scenario)
    )


def _holdings_early(weights: Array, relatives: Array) -> bool:
    """The tests that look at what the account held in every period."""
    first = int(weights.any(axis=1).argmax())
    weights, relatives = weights[first:], np.nan_to_num(relatives[first:], nan=1)
    returns, periods = surprises(relatives, weights), np.arange(1, len(weights))
    drifted = weights * relatives
    drifted /= (drifted - weights).sum(axis=1, keepdims=True) + 1
    return _foresees(weights, returns) or _react(weights[1:] - drifted[:-1], returns, periods)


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
        notices = [Notice(TABLE_LOOK_AHEAD, "serious", text)]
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
