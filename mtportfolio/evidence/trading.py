"""What a list of trades needs besides the weights: why each close traded, and at what prices."""

import numpy as np
import pandas as pd

from mtportfolio.account import events as event
from mtportfolio.account.history import History
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.scenario import Scenario
from mtportfolio.storage.data import MarketTables
from mtportfolio.storage.trades import REASONS
from mtportfolio.view.arrays import ABSENT
from mtportfolio.view.gaps import kept_at_delisting

_OF_WEIGHTS = event.MAX_WEIGHT | event.GROUP_LIMITS | event.MAX_LEVERAGE


def reasons_of(history: History, scheduled: Array) -> Array:
    """Why the close before each period traded, as places in `REASONS`."""
    events = history.events
    if events is None:  # A paper account rebalances on schedule.
        events = np.where(scheduled, event.REBALANCE, 0)
    periods = np.arange(len(events))
    flows = np.zeros(len(events)) if history.money is None else history.money.flows
    settled = np.zeros(0) if history.settlements is None else history.settlements.periods
    rebalanced = events & (event.REBALANCE | event.BAND | event.FINISHING) == event.REBALANCE
    first_that_applies = {
        "ruin": periods - 1 == history.ruined_in(),
        "margin call": events & event.MARGIN_CALL != 0,
        "first purchase": periods == history.traded.argmax(),
        "rebalance": rebalanced & (events & event.DEPLETED == 0),
        "deposit": flows > 0,
        "withdrawal": flows < 0,
        "unfinished trade": events & event.FINISHING != 0,
        "limit": events & _OF_WEIGHTS != 0,
        "settlement": np.isin(periods - 1, settled),
    }
    codes = [float(REASONS.index(reason)) for reason in first_that_applies]
    return np.select(list(first_that_applies.values()), codes, REASONS.index("reinvestment"))


def market_tables(scenario: Scenario) -> MarketTables:
    """The returns, the forced sales and the costs of the scored periods."""
    market = scenario.market
    trading = scenario.trading
    fees = scenario.rules.fees_of(market.assets, trading.fee_bps) / 10_000
    impact = None
    if trading.aum is not None:
        rates = trading.impact * scenario.liquidity.illiquidity[: market.periods]
        impact = pd.DataFrame(rates, market.relatives.index, market.relatives.columns, copy=False)
    return MarketTables(
        relatives=market.relatives,
        fees=pd.DataFrame({"fee": fees}),
        exits=_exits(scenario) if scenario.view.has_gaps else None,
        impact=impact,
    )


def _exits(scenario: Scenario) -> pd.DataFrame:
    arrays = scenario.arrays
    absent = arrays.status[: scenario.market.periods, :-1] == ABSENT
    before, columns = np.divmod(np.flatnonzero(absent[1:] & ~absent[:-1]), absent.shape[1])
    is_delisted = arrays.quoted[before + 1, columns] == ABSENT
    recovered = kept_at_delisting(scenario.trading.delist_haircut)
    return pd.DataFrame(
        {
            "period": before + 1,
            "asset": arrays.columns[columns],
            "delisted": is_delisted,
            "recovered": np.where(is_delisted, recovered, 1.0),
        }
    )
