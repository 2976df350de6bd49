"""Replaying a run in vectorbt, which keeps its own books of shares, cash and fees."""

from typing import Any

import numpy as np
import pandas as pd

from mtportfolio._engine.arena import Arena
from mtportfolio._engine.jit import Array
from mtportfolio._engine.tape import ABSENT
from mtportfolio._errors import InputError
from mtportfolio._market import LEAST_RELATIVE
from mtportfolio._options import Broker
from mtportfolio._record import Summary, Track

AGREED = 1e-8  # The largest relative difference that an audit puts down to rounding
_STAKE = 1e6
_FIRST_PRICE = 100.0
_INTEREST = "(cash)"  # vectorbt's cash earns nothing, so cash that does is an asset without fees.
_UNMOVED = 1e-13


def _prices(arena: Arena) -> pd.DataFrame:
    """Prices at the opening and after each period, which end at the last ones if they are known."""
    market, tape = arena.market, arena.whole
    assets = arena.assets_of(tape)
    moves = np.column_stack([market.relatives[assets].fillna(1), arena.cash[: market.periods]])
    relatives = np.vstack([np.ones(len(tape.columns)), moves])
    prices = pd.DataFrame(_FIRST_PRICE * relatives.cumprod(axis=0), columns=[*assets, _INTEREST])
    if market.last_prices is not None:
        prices *= (market.last_prices / prices.iloc[-1]).reindex(prices.columns).fillna(1)
    # An asset that is given up is sold less the haircut, and nobody holds it until prices return.
    absent = tape.status[: market.periods + 1, :-1] == ABSENT
    prices[assets] *= np.where(absent, max(1 - arena.settings.delist_haircut, LEAST_RELATIVE), 1)
    if arena.clock.days is not None:
        prices.index = pd.DatetimeIndex(arena.clock.days.astype("datetime64[D]")).as_unit("ns")
    return prices[[*market.assets, *[_INTEREST] * (arena.settings.cash_rate != 0)]]


def _wealth(track: Track) -> Array:
    return np.exp(np.log(track.periods["growth"].to_numpy()).cumsum())


def to_vectorbt(arena: Arena, track: Track, broker: Broker) -> Any:
    """The run as a `vectorbt.Portfolio`. Its row t trades at the close before our period t."""
    import vectorbt

    prices, fee = _prices(arena), arena.whole.fee
    weights, wealth = track.weights.to_numpy(), _wealth(track)
    if not np.isfinite(wealth).all() or not np.isfinite(prices.to_numpy()).all():
        raise InputError("Wealth or a price is too large to replay in shares. Use a shorter span.")
    if _INTEREST in prices:
        weights = np.column_stack([weights, np.maximum(1 - weights.sum(axis=1), 0)])
    weights = weights * (1 - fee * track.periods["turnover"].to_numpy())[:, None]
    shares = np.append(1, wealth[:-1])[:, None] * _STAKE * weights / prices.to_numpy()[:-1]
    bought = np.diff(shares, axis=0, prepend=0)
    moved = np.abs(bought) > _UNMOVED * np.maximum(shares, shares - bought)
    sizes = np.where(moved, bought if broker.capital is None else weights, np.nan)
    charged = (prices.columns != _INTEREST)[None]
    return vectorbt.Portfolio.from_orders(
        prices,
        np.vstack([sizes, np.full(sizes.shape[1], np.nan)]),
        size_type="amount" if broker.capital is None else "targetpercent",
        direction="longonly",
        fees=fee * charged,
        fixed_fees=float(broker.fixed_fee) * charged,
        slippage=broker.slippage_bps / 10_000 * charged,
        min_size=1e-300,
        size_granularity=np.where(charged & (broker.capital is not None), 1.0, np.nan),
        init_cash=float(broker.capital or _STAKE),
        cash_sharing=True,
        group_by=True,
        call_seq="auto",
        # vectorbt's year has 365 days, so this makes it annualise as we do.
        freq=pd.Timedelta(days=365 / arena.clock.periods_per_year),
    )


def audit(arena: Arena, track: Track) -> Summary:
    """vectorbt's final wealth, and its largest relative difference from ours in any period."""
    theirs = to_vectorbt(arena, track, Broker()).value().to_numpy()
    # Its value at a close is after that close's fees, which we charge to the next period.
    kept = 1 - arena.whole.fee * np.append(track.periods["turnover"], 0)
    ours = _STAKE * np.append(1, _wealth(track)) * kept
    return {"final_wealth": theirs[-1] / _STAKE, "difference": np.abs(theirs / ours - 1).max()}


def with_capital(arena: Arena, track: Track, broker: Broker) -> tuple[Summary, pd.DataFrame]:
    """The run in whole shares with the broker's costs, and its orders."""
    portfolio = to_vectorbt(arena, track, broker)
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
    figures = {
        "capital": broker.capital,
        "final_value": value,
        "final_wealth": value / float(broker.capital or _STAKE),
        "orders": len(orders),
        "fees": orders["fee"].sum(),
    }
    return figures, orders
