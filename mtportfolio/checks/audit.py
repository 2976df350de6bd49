"""Replaying a run in vectorbt, which keeps its own books of shares, cash and fees."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mtportfolio.account.books import SLACK
from mtportfolio.account.history import History
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.scenario import Scenario
from mtportfolio.errors import InputError, as_typed
from mtportfolio.options import ReplayOptions
from mtportfolio.storage.data import RunTables
from mtportfolio.storage.summaries import Audit, Entry, WithCapital
from mtportfolio.view.arrays import ABSENT
from mtportfolio.view.gaps import kept_at_delisting

AGREED = 1e-8  # The largest relative difference that an audit puts down to rounding
_STAKE = 1e6
_FIRST_PRICE = 100.0
_UNMOVED = 1e-13
_WORTHLESS = 1e-300
_SMALLEST_CUT = 1e-6  # Of the value, so that sizing whole shares ends quickly
# vectorbt's cash earns nothing, so cash that does is an asset without fees. A debt is a short
# position in it.
_INTEREST = "(cash)"
# Nor can money enter or leave. So it is paid for an asset that trades at 1 and is worth nothing.
_OUTSIDE = "(flows)"


class _Trades(NamedTuple):
    """A run in money and shares, with a row for the close before each period."""

    prices: pd.DataFrame  # With a further row for the last close
    weights: Array  # Per unit of the value after costs
    stake: float
    invested: Array  # The value after costs
    shares: Array
    flows: Array  # With a further entry for the last close


def _prices(scenario: Scenario, weights: pd.DataFrame) -> pd.DataFrame:
    """Prices at the opening and after each period, which end at the last ones if they are known.

    The annual fee comes out of every price, as a fund's expenses do.
    """
    market = scenario.market
    assets = scenario.view.assets
    moves = np.column_stack([market.relatives[assets].fillna(1), scenario.cash[: market.periods]])
    moves *= (1 - scenario.trading.annual_fee) ** scenario.spans[: market.periods, None]
    relatives = np.vstack([np.ones(len(assets) + 1), moves])
    prices = pd.DataFrame(_FIRST_PRICE * relatives.cumprod(axis=0), columns=[*assets, _INTEREST])
    if market.last_prices is not None:
        prices *= (market.last_prices / prices.iloc[-1]).reindex(prices.columns).fillna(1)
    # An asset that is given up is sold less the haircut, and nobody holds it until prices return.
    absent = scenario.arrays.quoted[: market.periods + 1, :-1] == ABSENT
    absent[1:] &= weights[assets].to_numpy() >= 0  # A short is closed with no haircut.
    prices[assets] *= np.where(absent, kept_at_delisting(scenario.trading.delist_haircut), 1)
    if scenario.clock.days is not None:
        prices.index = pd.DatetimeIndex(scenario.clock.days.astype("datetime64[D]")).as_unit("ns")
    earns_interest = (scenario.cash != 1).any() or scenario.trading.annual_fee > 0
    has_cash = earns_interest or _is_signed(weights.to_numpy())
    return prices[[*market.assets, _INTEREST] if has_cash else market.assets].copy()  # In one block


def _is_signed(weights: Array) -> bool:
    """Whether these weights of assets ever have a short position or a debt."""
    return bool(weights.min() < -SLACK or weights.sum(axis=1).max() > 1 + SLACK)


def _trades(scenario: Scenario, tables: RunTables, history: History) -> _Trades:
    if tables.weights.columns.empty:
        raise InputError("An index has no trades to replay. Name a strategy.")
    periods = scenario.market.periods
    prices = _prices(scenario, tables.weights)
    weights = tables.weights.to_numpy()
    if _INTEREST in prices:
        least = -np.inf if _is_signed(weights) else 0.0
        weights = np.column_stack([weights, np.maximum(1 - weights.sum(axis=1), least)])

    stake = scenario.trading.opening_balance
    if stake is None or history.money is None:
        stake = _STAKE
        logs = np.log(tables.periods["growth"].to_numpy())
        invested = stake * np.exp(logs.cumsum() - logs) * (1 - tables.periods["cost"].to_numpy())
        flows = np.zeros(periods + 1)
    else:
        invested = history.money.invested[:periods]
        flows = history.money.flows[: periods + 1]
    if not np.isfinite(invested).all() or not np.isfinite(prices.to_numpy()).all():
        raise InputError("Wealth or a price is too large to replay in shares. Use a shorter span.")
    shares = invested[:, None] * weights / prices.to_numpy()[:-1]
    return _Trades(prices, weights, stake, invested, shares, flows)


class _Settled(NamedTuple):
    """A provisional sale that was settled."""

    asset: int
    last_held: int  # The row before the sale
    row: int  # That of the settlement
    is_financed: bool


def _settlements(scenario: Scenario, history: History) -> list[_Settled]:
    made = history.settlements
    if made is None:
        return []
    found = []
    quoted = scenario.arrays.quoted[:, np.argsort(scenario.arrays.columns[:-1])]
    for period, asset, financed in zip(made.periods, made.assets, made.financed, strict=True):
        last_held = np.flatnonzero(quoted[: period + 1, asset] != ABSENT)[-1]
        found.append(_Settled(int(asset), int(last_held), int(period) + 1, bool(financed)))
    return sorted(found, key=lambda settled: settled.row)


def _financing(scenario: Scenario, asset: int, position: float, gap: slice, lent: Array) -> float:
    """What a position of this worth costs over the periods between its sale and its settlement.

    `lent` is the share of a long that was beyond the account's own value in each of them.
    """
    trading = scenario.trading
    years = scenario.spans[gap]
    interest = position * (scenario.cash[gap].prod() - 1)
    if position > 0:
        return float(interest + position * trading.margin_spread * (years @ lent))
    fees = scenario.rules.borrow_fees_of(scenario.market.assets, trading.borrow_fee)
    return float(interest - position * fees[asset] * years.sum())


def _outside_money(scenario: Scenario, history: History, trades: _Trades) -> Array:
    """The money that arrives at each close. Settlements are worked out again, from the prices.

    The account is counted in units, as a fund is. Flows buy and redeem units, and each unit is
    settled for the shares that a unit held before the sale.
    """
    prices = trades.prices.to_numpy()
    money = trades.flows.copy()
    logs = np.log(history.growth)
    unit_price = np.exp(logs.cumsum() - logs) * (1 - history.cost)
    longs = np.maximum(trades.weights[:, : len(scenario.market.assets)], 0).sum(axis=1)
    room = np.maximum(1 - longs, 0) * unit_price[: len(longs)]
    for asset, last_held, row, is_financed in _settlements(scenario, history):
        worth = trades.weights[last_held, asset] * unit_price[last_held]
        shares_in_a_unit = worth / prices[last_held, asset]
        units = trades.invested[row - 1] / unit_price[row - 1]
        shares = units * shares_in_a_unit
        gap = np.s_[last_held + 1 : row]
        kept = (1 - scenario.trading.annual_fee) ** scenario.spans[gap].sum()
        sold_at = prices[last_held + 1, asset] * kept
        money[row] += shares * (prices[row, asset] - sold_at)
        if is_financed:
            years_before = scenario.spans[gap].cumsum() - scenario.spans[gap]
            kept_before = (1 - scenario.trading.annual_fee) ** years_before
            claims = shares_in_a_unit * prices[last_held + 1, asset] * kept_before
            within = np.clip(claims, 0, room[gap])
            room[gap] -= within
            lent = 1 - np.divide(within, claims, out=np.zeros(len(claims)), where=claims > 0)
            money[row] -= _financing(scenario, asset, shares * sold_at, gap, lent)
    if scenario.trading.max_leverage is not None:
        money[1:] -= _borrowing_costs(scenario, trades)
    ruined = history.ruined_in(scenario.market.periods)
    if ruined is not None:  # The lenders make good what it owes, and no more.
        worth = trades.shares[ruined] @ prices[ruined + 1]
        money[ruined + 1] = max(money[ruined + 1], -worth)
    return money


def _borrowing_costs(scenario: Scenario, trades: _Trades) -> Array:
    """The money that each period's shorts and debt cost, worked out again from the shares."""
    trading = scenario.trading
    assets = scenario.market.assets
    positions = (trades.shares * trades.prices.to_numpy()[:-1])[:, : len(assets)]
    fees = np.maximum(-positions, 0) @ scenario.rules.borrow_fees_of(assets, trading.borrow_fee)
    debt = np.maximum(np.maximum(positions, 0).sum(axis=1) - trades.invested, 0)
    years = scenario.spans[: len(debt)]
    kept = (1 - trading.annual_fee) ** years
    return np.asarray(years * (fees + trading.margin_spread * debt) * kept)


def _rates(scenario: Scenario, trades: _Trades, bought: Array) -> Array:
    """What each order pays for each unit of its value.

    Impact is worked out here from the orders themselves, and not taken from the ledger.
    """
    trading = scenario.trading
    assets = scenario.market.assets
    rates = np.zeros(bought.shape)
    rates[:, : len(assets)] = scenario.rules.fees_of(assets, trading.fee_bps) / 10_000
    if trading.aum is not None:
        money = np.abs(bought * trades.prices.to_numpy())[:, : len(assets)]
        money *= trading.aum / trades.stake
        rates[:, : len(assets)] += trading.impact * scenario.liquidity.illiquidity * np.sqrt(money)
    return rates


def _ends_empty(trades: _Trades, history: History) -> bool:
    return history.money is not None and history.money.invested[len(trades.shares)] == 0


def _orders(trades: _Trades, history: History, last_payment: float) -> Array:
    """The shares bought at each close, or NaN. At the last, only a final withdrawal trades."""
    last = trades.shares[-1:]
    if _ends_empty(trades, history):
        last = np.zeros_like(last)
    elif last_payment < 0 and last.any():
        worth = last[0] @ trades.prices.to_numpy()[-1]
        last = last * max(1 + last_payment / worth, 0.0)
    held = np.vstack([trades.shares, last])
    bought = np.diff(held, axis=0, prepend=0)
    larger = np.maximum(np.abs(held), np.abs(held - bought))
    return np.where(np.abs(bought) > _UNMOVED * larger, bought, np.nan)


def _portfolio(
    scenario: Scenario,
    prices: pd.DataFrame,
    sizes: Array,
    rates: Array,
    outside: Array,
    stake: float,
    replay: ReplayOptions,
    size_type: str = "amount",
    signed: bool = False,
) -> Any:
    import vectorbt

    charged = prices.columns != _INTEREST
    order_prices = prices
    directions = vectorbt.portfolio.enums.Direction
    direction = np.full(prices.shape[1], directions.Both if signed else directions.LongOnly)
    if outside.any():
        order_prices = prices.assign(**{_OUTSIDE: 1.0})
        prices = prices.assign(**{_OUTSIDE: _WORTHLESS})
        sizes = np.column_stack([sizes, np.where(outside == 0, np.nan, -outside)])
        rates = np.column_stack([rates, np.zeros(len(rates))])
        charged = np.append(charged, False)
        direction = np.append(direction, directions.Both)
    is_whole = charged & (replay.capital is not None)
    return vectorbt.Portfolio.from_orders(
        prices,
        sizes,
        size_type=size_type,
        direction=direction[None],
        price=order_prices.to_numpy(),
        val_price=prices.to_numpy(),
        fees=rates,
        fixed_fees=float(replay.fixed_fee) * charged[None],
        slippage=replay.slippage_bps / 10_000 * charged[None],
        min_size=1e-300,
        size_granularity=np.where(is_whole, 1.0, np.nan)[None],
        init_cash=max(float(stake), _WORTHLESS),
        cash_sharing=True,
        group_by=True,
        call_seq="auto",
        # vectorbt's year has 365 days, so this makes it annualise as we do.
        freq=pd.Timedelta(days=365 / scenario.clock.periods_per_year),
    )


def _whole_shares(
    trades: _Trades, traded: Array, rates: Array, outside: Array, replay: ReplayOptions
) -> tuple[Array, Array]:
    """Orders in whole shares for an account that money enters and leaves, and what really moved.

    vectorbt cannot size orders around such money, so each is rounded down from what is left after
    that money and the costs.
    """
    prices = trades.prices.to_numpy()
    charged = np.asarray(trades.prices.columns != _INTEREST)
    rates = (1 + rates) * (1 + replay.slippage_bps / 10_000 * charged) - 1
    fixed = replay.fixed_fee * charged
    held = np.zeros(prices.shape[1])
    cash = trades.stake
    sizes = np.full(prices.shape, np.nan)
    moved = np.zeros(len(prices))
    for t, price in enumerate(prices):
        weights = trades.weights[min(t, len(trades.weights) - 1)]
        liquid = cash + (held * price * (1 - rates[t]) - fixed * (held > 0)) @ traded[t]
        moved[t] = max(outside[t], -max(liquid, 0.0))
        cash += moved[t]
        value = cash + held @ price
        while traded[t].any():
            wanted = weights * max(value, 0.0) / price
            orders = np.where(traded[t], np.where(charged, np.floor(wanted), wanted) - held, 0.0)
            spent = orders @ price + np.abs(orders * price) @ rates[t] + fixed @ (orders != 0)
            if spent <= cash or value <= 0:
                sizes[t] = np.where(orders != 0, orders, np.nan)
                held += orders
                cash -= spent
                break
            value -= max(spent - cash, _SMALLEST_CUT * value)
    return sizes, moved


def to_vectorbt(
    scenario: Scenario, tables: RunTables, history: History, replay: ReplayOptions
) -> Any:
    """The run as a `vectorbt.Portfolio`. Its row t trades at the close before our period t."""
    trades = _trades(scenario, tables, history)
    outside = _outside_money(scenario, history, trades)
    bought = _orders(trades, history, outside[-1])
    rates = _rates(scenario, trades, np.nan_to_num(bought))
    if not _ends_empty(trades, history):
        rates[-1] = 0  # A final balance is counted before the costs of its close.
    ruined = history.ruined_in(scenario.market.periods)
    if ruined is not None:
        # Closing its positions takes whatever is left, and the lenders pay for the rest.
        prices = trades.prices.to_numpy()[ruined + 1]
        left = outside[ruined + 1] + trades.shares[ruined] @ prices
        closing = (rates[ruined + 1] * np.abs(trades.shares[ruined] * prices)).sum()
        outside[ruined + 1] -= min(left, closing)
        rates[ruined + 1] = 0
    is_signed = _is_signed(tables.weights.to_numpy())
    if replay.capital is None:
        return _portfolio(
            scenario,
            trades.prices,
            bought,
            rates,
            outside,
            trades.stake,
            replay,
            signed=is_signed,
        )
    if is_signed:
        raise InputError(
            f"{as_typed('--capital')} cannot replay short positions or debt in whole shares. Give "
            f"{as_typed('--initial', placeholder='MONEY')} for the results in money."
        )

    if not outside.any():
        weights = trades.weights * (1 - tables.periods["cost"].to_numpy())[:, None]
        sizes = np.where(np.isnan(bought), np.nan, np.vstack([weights, weights[-1]]))
        return _portfolio(
            scenario, trades.prices, sizes, rates, outside, replay.capital, replay, "targetpercent"
        )
    if history.money is None:
        outside *= replay.capital / trades.stake
    trades = trades._replace(stake=replay.capital)
    sizes, outside = _whole_shares(trades, ~np.isnan(bought), rates, outside, replay)
    return _portfolio(scenario, trades.prices, sizes, rates, outside, replay.capital, replay)


def audit(scenario: Scenario, tables: RunTables, history: History, printed: Entry) -> Audit:
    """vectorbt's result, and its largest relative difference from ours.

    That covers every period, and the final figure that is `printed`. With flows it is the balance.
    """
    trades = _trades(scenario, tables, history)
    theirs = to_vectorbt(scenario, tables, history, ReplayOptions()).value().to_numpy()
    # Its value at a close is after that close's fees, which we charge to the next period.
    if history.money is None:
        found = Audit(final_wealth=theirs[-1] / trades.stake)
        last = trades.stake * tables.periods["growth"].prod()
        ours = np.append(trades.invested, [last, trades.stake * (printed["final_wealth"] or 0)])
    else:
        found = Audit(final_wealth=None, final_balance=theirs[-1])
        last = tables.periods["balance"].iloc[-1]
        ours = np.append(trades.invested, [last, printed["final_balance"] or 0])
    ruined = history.ruined_in(scenario.market.periods)
    if ruined is not None:
        ours[ruined + 1 :] = 0
    # An empty account is compared at the size that it once had.
    scale = np.where(ours > 0, ours, ours.max())
    found["difference"] = (np.abs(np.append(theirs, theirs[-1]) - ours) / scale).max()
    return found


def with_capital(
    scenario: Scenario, tables: RunTables, history: History, replay: ReplayOptions
) -> tuple[WithCapital, pd.DataFrame]:
    """The run in whole shares with the replay's costs, and its orders."""
    assert replay.capital is not None
    portfolio = to_vectorbt(scenario, tables, history, replay)
    records = portfolio.orders.values
    orders = pd.DataFrame(
        {
            "date": portfolio.wrapper.index[records["idx"]],
            "asset": portfolio.wrapper.columns[records["col"]],
            "shares": np.where(records["side"] == 0, records["size"], -records["size"]),
            "price": records["price"],
            "fee": records["fees"],
        }
    )
    orders = orders[~orders["asset"].isin([_INTEREST, _OUTSIDE])]
    value = float(portfolio.value().iloc[-1])
    stats: WithCapital = {
        "capital": replay.capital,
        "final_value": value,
        # With flows, the value over the capital is no measure of growth.
        "final_wealth": value / replay.capital if history.money is None else None,
        "orders": len(orders),
        "fees": orders["fee"].sum(),
    }
    return stats, orders
