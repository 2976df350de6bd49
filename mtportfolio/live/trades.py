"""From a real account and a strategy's run to the next trades, in shares."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mtportfolio.account import account as books
from mtportfolio.account import events as event
from mtportfolio.account.books import SLACK
from mtportfolio.account.history import History, RecordLevel
from mtportfolio.account.limits import Limits
from mtportfolio.account.targets import HOLDINGS
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.scenario import Scenario
from mtportfolio.errors import InputError, listing, unknown
from mtportfolio.notices import Notice
from mtportfolio.prepare.names import folded
from mtportfolio.view.arrays import FROZEN, TRADABLE, Costs, MarketArrays

CASH = "cash"
_DECIMALS = 8  # Of a fractional share, as of a bitcoin
_NO_TRADE = 1e-9  # Of the account
_COARSE = 0.01  # Of the account: rounding that is worth a notice
_BOUND = {
    event.MAX_WEIGHT: "--max-weight",
    event.GROUP_LIMITS: "the limits on groups",
    event.MAX_TURNOVER: "--max-turnover",
    event.MIN_TRADE: "--min-trade",
    event.MAX_PARTICIPATION: "--max-participation",
}


class Account(NamedTuple):
    """What a user holds of the market's assets, and their last prices, which are 0 if unknown."""

    shares: pd.Series
    prices: pd.Series
    cash: float

    @property
    def value(self) -> float:
        """The worth of the shares and the cash."""
        return float(self.shares @ self.prices + self.cash)

    @property
    def weights(self) -> pd.Series:
        """Each asset's share of the value. The rest is cash."""
        return self.shares * self.prices / self.value

    @property
    def is_new(self) -> bool:
        """Whether it holds only cash."""
        return not self.shares.any()


def account_of(scenario: Scenario, holdings: pd.Series) -> tuple[Account, list[Notice]]:
    """The part of the holdings that the strategy trades."""
    market, notices = scenario.market, list[Notice]()
    if market.last_prices is None or market.last_prices.isna().all():
        raise InputError(f"Trades in shares need prices, and {market.name} holds only returns.")
    if CASH in market.assets:
        raise InputError(f"In holdings {CASH} is money. Rename the asset of that name.")
    if not holdings.index.is_unique or not holdings.between(0, 1e15).all():
        raise InputError("The holdings must name each asset once, with a number from 0 to 1e15.")
    known, holdings = [*market.assets, CASH], holdings.rename(str)
    if outside := [name for name in holdings.index[holdings > 0] if name not in known]:
        # One that is only spelt another way would be bought a second time.
        spellings = {folded(name) for name in known if name not in holdings.index}
        spellings |= {folded(name.rpartition(".")[0]) for name in known if name not in holdings}
        for name in (name for name in outside if folded(name) in spellings - {""}):
            raise unknown("asset", name, known, "in the holdings")
        text = (
            f"These holdings are not in the market, so they are left alone and do not count "
            f"towards the account: {listing(outside)}. Check that none is misspelt. If one is "
            "money, call it cash."
        )
        notices.append(Notice("outside-universe", "serious", text))
    account = Account(
        holdings.reindex(market.assets, fill_value=0.0),
        market.last_prices.reindex(market.assets).fillna(0),
        float(holdings.get(CASH, 0)),
    )
    _require_prices(account, account.shares)
    if account.value == 0:
        raise InputError("The holdings are worth nothing. Add a row `cash` with the amount.")
    return account, notices


def _require_prices(account: Account, amounts: pd.Series) -> None:
    if priceless := list(amounts.index[(account.prices == 0) & (amounts > 0)]):
        raise InputError(
            f"Trades in shares need prices, and there are none for {listing(priceless)}."
        )


def _years_since_trading(scenario: Scenario, raw: History) -> float:
    """What the turnover budget has had to build up, taking the backtest's trades for the user's."""
    if raw.events is None:
        return 0.0
    traded = (raw.events & event.REBALANCE > 0) & (raw.turnover > SLACK)
    last = np.flatnonzero(traded[:-1]).max(initial=0)
    return float(scenario.spans[last - len(traded) : -1].sum())


def _target(raw: History, weights: Array, held: Array, status: Array, limited: bool) -> Array:
    """The target before any limit. What the account lacks of a frozen asset waits in cash."""
    frozen = status == FROZEN
    target = np.where(
        status == TRADABLE, weights if raw.standing is None or not limited else raw.standing, 0
    )
    target *= (1 - weights[frozen].sum()) / max(target.sum(), 1e-300)
    target[-1] += max(0.0, (weights - held)[frozen].sum())
    return target


class Plan(NamedTuple):
    """The trades, the weights that they aim at, and what shaped them."""

    trades: pd.DataFrame
    weights: pd.Series
    notices: list[Notice]


def plan(scenario: Scenario, raw: History, account: Account, due: bool, fractional: bool) -> Plan:
    """Put the real account in the place of the backtest's, for its last period."""
    ours = books.Account(scenario.view, HOLDINGS, RecordLevel.RETURNS)
    arrays, market, value = ours.arrays, scenario.market, account.value
    names = scenario.view.assets
    wanted = pd.Series(raw.asset_weights(len(names))[-1], market.assets)
    _require_prices(account, wanted)
    shares, prices = account.shares[names].to_numpy(), account.prices[names].to_numpy()
    priced = market.priced[-1, arrays.columns[:-1]] & (prices > 0)
    status = np.append(np.where(priced, arrays.status[-2, :-1], FROZEN), TRADABLE).astype(np.int8)
    held = np.append(account.weights[names], account.cash / value)
    target = _target(
        raw,
        np.append(wanted[names], max(0.0, 1 - wanted.sum())),
        held,
        status,
        ours.limits is not None and raw.ordered,
    )
    years = None if account.is_new else _years_since_trading(scenario, raw)
    forced = arrays.status[-2, :-1] != TRADABLE
    arrays.status[-2] = status
    step = ours.trial(scenario.view.length - 1, held, target if due else None, value, years)
    assert step.weights is not None
    after, left = step.weights[0, :-1], value * (1 - step.cost[0])
    change = after * left - shares * prices
    moving = priced & (np.abs(change) > _NO_TRADE * value)
    ideal = np.divide(change, prices, out=np.zeros_like(change), where=moving)
    ideal = np.where(moving & (after == 0), -shares, ideal)
    costs = _costs_in_money(arrays)
    if fractional:
        trade = np.floor(np.round(ideal * 10**_DECIMALS, 2)) / 10**_DECIMALS
        trade = np.where(after == 0, ideal, np.maximum(trade, -shares))
    else:
        low, high = _range(ours.limits, shares, prices, moving, left, forced)
        trade = _affordable(ideal, low, high, prices, account.cash, costs).astype(np.int64)
    table = {"price": prices, "held": shares, "trade": trade, "value": trade * prices}
    table |= {"fee": _fees(trade * prices, costs), "after": shares + trade}
    notices = _limit_notices(0 if step.events is None else int(step.events[0]))
    if coarse := [names[j] for j in np.flatnonzero(abs(trade - ideal) * prices > _COARSE * value)]:
        text = (
            f"Whole shares miss the target by over {_COARSE:.0%} of the account for "
            f"{listing(coarse, 8)}. If you can trade parts of a share, give --fractional."
        )
        notices.append(Notice("whole-shares", "caution", text))
    trades = pd.DataFrame(table, names).loc[market.assets]
    return Plan(trades, pd.Series(after, names)[market.assets], notices)


def _limit_notices(events: int) -> list[Notice]:
    notices = []
    if bound := [name for bit, name in _BOUND.items() if events & bit]:
        notices.append(Notice("limited", "info", f"The trades were limited by {listing(bound)}."))
    if events & event.STRANDED:
        text = "The limits leave money in cash, as the target has too few assets to take it."
        notices.append(Notice("left-in-cash", "caution", text))
    if events & event.BREACH:
        text = (
            "A limit will be breached after these trades, because a position is frozen, a trade "
            "is too large for one day, or a group with a minimum has nothing to buy."
        )
        notices.append(Notice("breach", "serious", text))
    return notices


def _costs_in_money(arrays: MarketArrays) -> Costs:
    """The last period's rates, for trades that are sums of money."""
    if arrays.costs is None:
        return Costs(np.array(arrays.fee), np.zeros(()))
    return Costs(arrays.costs.fees[:-1], arrays.costs.impact[-1, :-1])


def _fees(amounts: Array, costs: Costs) -> Array:
    return np.asarray((costs.fees + costs.impact * np.sqrt(np.abs(amounts))) * np.abs(amounts))


def _range(
    limits: Limits | None, shares: Array, prices: Array, moving: Array, left: float, forced: Array
) -> tuple[Array, Array]:
    """The trades that rounding may reach: none short, over a cap, or too large for the volume."""
    low, high = np.where(moving, -np.floor(shares), 0), np.where(moving, np.inf, 0)
    if limits is not None:
        prices = np.where(moving, prices, 1)
        room = limits.weights.caps[:-1] * left / prices - shares
        high = np.where(moving, np.floor(room + 1e-9), 0)
        if len(limits.largest_trades):
            most = np.floor(limits.largest_trades[-1, :-1] / prices + 1e-9)
            low, high = np.where(forced, low, np.maximum(low, -most)), np.minimum(high, most)
    return low, np.maximum(high, low)


def _affordable(
    ideal: Array, low: Array, high: Array, prices: Array, cash: float, costs: Costs
) -> Array:
    """The nearest whole shares, cut back where they are furthest over until they are paid for."""
    trade: Array = np.clip(np.round(ideal), low, high)
    while cash < trade @ prices + _fees(trade * prices, costs).sum():
        over = np.where((trade > low) & (trade > ideal), (trade - ideal) * prices, -np.inf)
        if over.max() == -np.inf:  # A part of a share could not be sold, so buy less.
            over = np.where(trade > 0, (trade - ideal) * prices, -np.inf)
        if over.max() == -np.inf:
            break
        short = trade @ prices + _fees(trade * prices, costs).sum() - cash
        j = over.argmax()
        trade[j] -= max(1, min(trade[j], short // (prices[j] * len(trade))))
    return trade
