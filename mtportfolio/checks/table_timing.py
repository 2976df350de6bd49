"""Whether a table of weights is dated too early, and what a reader should know of its dates."""

import numpy as np

from mtportfolio.account.account import on_paper
from mtportfolio.account.history import RecordLevel
from mtportfolio.checks.lookahead import STANDARD_ERRORS, UNCANNY, agreement, surprises
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.metrics import grown, metrics_of
from mtportfolio.engine.run import run_all, run_on
from mtportfolio.engine.scenario import MIN_SCORED, Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy
from mtportfolio.errors import InputError, as_typed
from mtportfolio.notices import TABLE_LOOK_AHEAD, notify
from mtportfolio.options import TradingOptions
from mtportfolio.storage.summaries import OtherTiming
from mtportfolio.strategies.adapters.tables import Table, WeightsStrategy, ignores_lag
from mtportfolio.view.view import MarketView

_TINY = 1e-10
_PAST = 21  # Periods
_FEWEST_ROWS = 3
_MUCH_OF_A_RUN = 0.05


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


def _rows_early(table: Table, view: MarketView) -> bool:
    """The tests that look only at the table's rows, however few they are."""
    traded = table.traded(view)
    rows = traded.weights[traded.places]
    changed = np.abs(np.diff(rows, axis=0, prepend=-1)).max(axis=1) > _TINY
    new = changed & (traded.periods < view.market.periods)
    if new.sum() < _FEWEST_ROWS:
        return False
    rows = rows[new]
    periods = traded.periods[new]
    relatives = np.nan_to_num(view.market.relatives.to_numpy(), nan=1)
    while_held = np.multiply.reduceat(relatives, periods, axis=0)
    if _foresees(rows, surprises(while_held, rows)):
        return True
    return _react(np.diff(rows, axis=0), surprises(relatives, rows), periods[1:])


def _holdings_early(weights: Array, relatives: Array) -> bool:
    """The tests that look at what the account held in every period."""
    first = int(weights.any(axis=1).argmax())
    weights = weights[first:]
    relatives = np.nan_to_num(relatives[first:], nan=1)
    returns = surprises(relatives, weights)
    drifted = weights * relatives
    drifted /= (drifted - weights).sum(axis=1, keepdims=True) + 1
    trades = weights[1:] - drifted[:-1]
    return _foresees(weights, returns) or _react(trades, returns, np.arange(1, len(weights)))


def dated_early(configured: ConfiguredStrategy, view: MarketView) -> bool:
    """Whether a table knows the returns of the periods in which its rows are held."""
    assert isinstance(configured.strategy, WeightsStrategy)
    paper = on_paper(view).starting_at(0)
    market = paper.market
    if _rows_early(configured.strategy.table, paper):
        return True
    history = run_on(paper, [configured], RecordLevel.WEIGHTS)[0]
    weights = history.asset_weights(len(market.assets))[: market.periods]
    return _holdings_early(weights, market.relatives.to_numpy())


def if_decided(configured: ConfiguredStrategy, scenario: Scenario) -> OtherTiming | None:
    """A table's result if its rows were decided on their dates, and None if none is then traded."""
    decided = scenario.with_terms(weights_dated="decided")
    try:
        history = run_all(decided, [configured], RecordLevel.RETURNS)[0]
    except InputError:
        return None
    log_wealth = metrics_of(history, decided).log_wealth
    return {
        "weights_dated": "decided",
        "final_wealth": grown(log_wealth),
        "cagr": grown(log_wealth / scenario.clock.years) - 1,
    }


def remedy(trading: TradingOptions) -> str:
    """What to do about a table that is dated too early."""
    if trading.weights_dated == "held":
        option = as_typed("--weights-dated", "decided")
        return f"If each row was made at the close of its date, give {option}."
    return "Date each row with the last close that it was made from."


def notify_of_table(configured: ConfiguredStrategy, scenario: Scenario) -> None:
    """Say how a table was timed, whether it seems to look ahead, and whether it starts late."""
    label = configured.label
    is_held = ignores_lag(configured.strategy, scenario.trading)
    timing = f"Each row of {label} is known at the close of its date, and traded after the lag."
    if is_held:
        timing = (
            f"Each row of {label} is held during the period that ends on its date, with no lag."
        )
        other = if_decided(configured, scenario)
        if other is not None:
            timing += (
                f" Traded after its date and the lag, it ends at {other['final_wealth']:,.4g}, "
                f"which is {other['cagr']:.1%} a year."
            )
    advice = remedy(scenario.trading)
    if dated_early(configured, scenario.view):
        text = f"{timing} It foresees returns, so this is probably look-ahead. {advice}"
        notify(TABLE_LOOK_AHEAD, "serious", text)
    elif is_held:
        notify("table-timing", "serious", f"{timing} {advice}")
    else:
        notify("table-timing", "info", timing)
    _notify_of_late_start(configured, scenario, 0 if is_held else scenario.trading.lag)


def _notify_of_late_start(configured: ConfiguredStrategy, scenario: Scenario, usual: int) -> None:
    """`usual` is the number of periods in cash that even a row on the first date would leave."""
    assert isinstance(configured.strategy, WeightsStrategy)
    view = scenario.view
    periods = scenario.market.periods
    first = int(configured.strategy.table.traded(view).periods[0])
    idle = first - view.start
    if idle <= usual:
        return
    text = (
        f"{configured.label} is first held for {view.when(first)}, so it is in cash for {idle:,} "
        f"of the {periods:,} periods, and its figures include them."
    )
    if view.days is not None and first <= view.market.periods - MIN_SCORED:
        day = str(view.days[first].astype("datetime64[D]"))
        text += f" With {as_typed('--trade-from', day)} all strategies start together."
    notify("table-late", "serious" if idle > _MUCH_OF_A_RUN * periods else "caution", text)
