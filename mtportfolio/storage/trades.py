"""Every trade of a run, worked out from the tables that its folder holds."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mtportfolio.storage.data import MarketTables, RunTables, closes_of

# Run folders hold places in this, so a new reason goes at the end.
REASONS = (
    "first purchase",
    "rebalance",
    "limit",
    "deposit",
    "withdrawal",
    "reinvestment",
    "settlement",
    "delisted",
    "left membership",
    "margin call",
    "ruin",
    "unfinished trade",
)
_ROUNDING = 1e-12  # Of the account


class Positions(NamedTuple):
    """An account in money, with a row for each period."""

    invested: NDArray[np.float64]  # Its value after the trade before the period
    held: NDArray[np.float64]  # The part of that in each asset
    closing: NDArray[np.float64]  # What those come to at the close, before its flow and its trades


def positions_of(tables: RunTables, market: MarketTables, stake: float) -> Positions:
    """The money in each asset, in an account that opened with `stake`."""
    periods = tables.periods
    if "invested" in periods:
        invested = periods["invested"].to_numpy()
    else:
        logs = np.log(periods["growth"].to_numpy())
        invested = stake * np.exp(logs.cumsum() - logs) * (1 - periods["cost"].to_numpy())
    held = tables.weights.to_numpy() * invested[:, None]
    closing = held * market.relatives.fillna(1).to_numpy()
    if "kept" in periods:
        closing *= periods["kept"].to_numpy()[:, None]
    if market.exits is not None:
        places = (market.exits["period"].to_numpy() - 1, market.exits["asset"].to_numpy())
        closing[places] *= np.where(closing[places] > 0, market.exits["recovered"], 1.0)
    return Positions(invested, held, closing)


def trades_of(
    tables: RunTables, market: MarketTables, opening: pd.Timestamp | str | None, stake: float
) -> pd.DataFrame:
    """A row for each purchase or sale, in the money of an account that opened with `stake`."""
    periods = tables.periods
    invested, held, closing = positions_of(tables, market, stake)
    carried = np.zeros(held.shape)
    carried[1:] = closing[:-1]

    reasons = np.repeat(periods["reason"].to_numpy(np.int8)[:, None], held.shape[1], axis=1)
    if market.exits is not None:
        places = (market.exits["period"].to_numpy(), market.exits["asset"].to_numpy())
        forced = np.where(market.exits["delisted"], "delisted", "left membership")
        reasons[places] = pd.Index(REASONS).get_indexer(forced)

    values = held - carried
    sizes = np.maximum(invested, np.abs(carried).sum(axis=1))
    rows, columns = np.nonzero(np.abs(values) > _ROUNDING * sizes[:, None])
    values = values[rows, columns]
    rates = market.fees["fee"].to_numpy()[columns]
    if market.impact is not None:
        rates = rates + market.impact.to_numpy()[rows, columns] * np.sqrt(np.abs(values))
    is_ruin = periods["reason"].to_numpy()[rows] == REASONS.index("ruin")
    return pd.DataFrame(
        {
            "date": closes_of(periods.index, opening)[rows],
            "asset": tables.weights.columns[columns],
            "value": values,
            "cost": np.where(is_ruin, 0.0, rates * np.abs(values)),
            "reason": pd.Index(REASONS)[reasons[rows, columns]],
        }
    )
