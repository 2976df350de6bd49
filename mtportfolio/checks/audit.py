"""Replaying a run in vectorbt, which keeps its own books of shares, cash and fees."""

from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.arrays import ABSENT
from mtportfolio.engine.scenario import Scenario
from mtportfolio.errors import InputError
from mtportfolio.market.market import MIN_RELATIVE
from mtportfolio.options import ReplayOptions
from mtportfolio.storage.data import RunTables, Summary

AGREED = 1e-8  # The largest relative difference that an audit puts down to rounding
_STAKE = 1e6
_FIRST_PRICE = 100.0
_INTEREST = "(cash)"  # vectorbt's cash earns nothing, so cash that does is an asset without fees.
_UNMOVED = 1e-13


def _prices(scenario: Scenario) -> pd.DataFrame:
    """Prices at the opening and after each period, which end at the last ones if they are known."""
    market, arrays = scenario.market, scenario.single_account
    assets = scenario.assets_of(arrays)
    moves = np.column_stack([market.relatives[assets].fillna(1), scenario.cash[: market.periods]])
    relatives = np.vstack([np.ones(len(arrays.columns)), moves])
    prices = pd.DataFrame(_FIRST_PRICE * relatives.cumprod(axis=0), columns=[*assets, _INTEREST])
    if market.last_prices is not None:
        prices *= (market.last_prices / prices.iloc[-1]).reindex(prices.columns).fillna(1)
    # An asset that is given up is sold less the haircut, and nobody holds it until prices return.
    absent = arrays.quoted[: market.periods + 1, :-1] == ABSENT
    prices[assets] *= np.where(absent, max(1 - scenario.trading.delist_haircut, MIN_RELATIVE), 1)
    if scenario.clock.days is not None:
        prices.index = pd.DatetimeIndex(scenario.clock.days.astype("datetime64[D]")).as_unit("ns")
    return prices[[*market.assets, *([_INTEREST] if (scenario.cash != 1).any() else [])]]


def _wealth(tables: RunTables) -> Array:
    return np.exp(np.log(tables.periods["growth"].to_numpy()).cumsum())


def _rates(scenario: Scenario, traded: Array) -> Array:
    """What each order pays for each unit of its value, given that value per unit staked.

    Impact is worked out here from the orders themselves, and not taken from the ledger.
    """
    trading, assets = scenario.trading, scenario.market.assets
    rates = np.zeros((1 if trading.aum is None else len(traded) + 1, traded.shape[1]))
    rates[:, : len(assets)] = scenario.rules.fees_of(assets, trading.fee_bps) / 10_000
    if trading.aum is not None:
        money = np.abs(traded[:, : len(assets)]) * trading.aum
        impact = trading.impact * scenario.liquidity.illiquidity[:-1] * np.sqrt(money)
        rates[:-1, : len(assets)] += impact
    return rates


def to_vectorbt(scenario: Scenario, tables: RunTables, replay: ReplayOptions) -> Any:
    """The run as a `vectorbt.Portfolio`. Its row t trades at the close before our period t."""
    import vectorbt

    if tables.weights.columns.empty:
        raise InputError("An index has no trades to replay. Name a strategy.")
    prices = _prices(scenario)
    weights, wealth = tables.weights.to_numpy(), _wealth(tables)
    if not np.isfinite(wealth).all() or not np.isfinite(prices.to_numpy()).all():
        raise InputError("Wealth or a price is too large to replay in shares. Use a shorter span.")
    if _INTEREST in prices:
        weights = np.column_stack([weights, np.maximum(1 - weights.sum(axis=1), 0)])
    weights = weights * (1 - tables.periods["cost"].to_numpy())[:, None]
    shares = np.append(1, wealth[:-1])[:, None] * _STAKE * weights / prices.to_numpy()[:-1]
    bought = np.diff(shares, axis=0, prepend=0)
    moved = np.abs(bought) > _UNMOVED * np.maximum(shares, shares - bought)
    sizes = np.where(moved, bought if replay.capital is None else weights, np.nan)
    charged = (prices.columns != _INTEREST)[None]
    return vectorbt.Portfolio.from_orders(
        prices,
        np.vstack([sizes, np.full(sizes.shape[1], np.nan)]),
        size_type="amount" if replay.capital is None else "targetpercent",
        direction="longonly",
        fees=_rates(scenario, bought * prices.to_numpy()[:-1] / _STAKE),
        fixed_fees=float(replay.fixed_fee) * charged,
        slippage=replay.slippage_bps / 10_000 * charged,
        min_size=1e-300,
        size_granularity=np.where(charged & (replay.capital is not None), 1.0, np.nan),
        init_cash=float(replay.capital or _STAKE),
        cash_sharing=True,
        group_by=True,
        call_seq="auto",
        # vectorbt's year has 365 days, so this makes it annualise as we do.
        freq=pd.Timedelta(days=365 / scenario.clock.periods_per_year),
    )


def audit(scenario: Scenario, tables: RunTables, printed: float) -> Summary:
    """vectorbt's final wealth, and its largest relative difference from ours.

    That covers every period, and the final wealth that is `printed`.
    """
    theirs = to_vectorbt(scenario, tables, ReplayOptions()).value().to_numpy()
    # Its value at a close is after that close's fees, which we charge to the next period.
    kept = 1 - np.append(tables.periods["cost"], 0)
    ours = _STAKE * np.append(1, _wealth(tables)) * kept
    theirs, ours = np.append(theirs, theirs[-1]), np.append(ours, _STAKE * printed)
    return {"final_wealth": theirs[-1] / _STAKE, "difference": np.abs(theirs / ours - 1).max()}


def with_capital(
    scenario: Scenario, tables: RunTables, replay: ReplayOptions
) -> tuple[Summary, pd.DataFrame]:
    """The run in whole shares with the replay's costs, and its orders."""
    portfolio = to_vectorbt(scenario, tables, replay)
    records, wrapper = portfolio.orders.values, portfolio.wrapper
    orders = pd.DataFrame(
        {
            "date": wrapper.index[records["idx"]],
            "asset": wrapper.columns[records["col"]],
            "shares": np.where(records["side"] == 0, records["size"], -records["size"]),
            "price": records["price"],
            "fee": records["fees"],
        }
    )
    orders = orders[orders["asset"] != _INTEREST]
    value = float(portfolio.value().iloc[-1])
    stats = {
        "capital": replay.capital,
        "final_value": value,
        "final_wealth": value / float(replay.capital or _STAKE),
        "orders": len(orders),
        "fees": orders["fee"].sum(),
    }
    return stats, orders
