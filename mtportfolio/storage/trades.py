"""Every trade of a run, worked out from the tables that its folder holds."""

import numpy as np
import pandas as pd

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


def trades_of(
    tables: RunTables, market: MarketTables, opening: pd.Timestamp | str | None, stake: float
) -> pd.DataFrame:
    """A row for each purchase or sale, in the money of an account that opened with `stake`."""
    periods = tables.periods
    if "invested" in periods:
        invested = periods["invested"].to_numpy()
    else:
        logs = np.log(periods["growth"].to_numpy())
        invested = stake * np.exp(logs.cumsum() - logs) * (1 - periods["cost"].to_numpy())
    held = tables.weights.to_numpy() * invested[:, None]
    carried = np.zeros(held.shape)
    carried[1:] = (held * market.relatives.fillna(1).to_numpy())[:-1]
    if "kept" in periods:
        carried[1:] *= periods["kept"].to_numpy()[:-1, None]

    reasons = np.repeat(periods["reason"].to_numpy(np.int8)[:, None], held.shape[1], axis=1)
    if market.exits is not None:
        places = (market.exits["period"].to_numpy(), market.exits["asset"].to_numpy())
        carried[places] *= np.where(carried[places] > 0, market.exits["recovered"], 1.0)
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
