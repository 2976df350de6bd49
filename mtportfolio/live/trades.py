"""From the weights to aim at to the trades, in shares."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mtportfolio.account.account import Account
from mtportfolio.compiler.jit import Array
from mtportfolio.errors import InputError, as_typed, listing
from mtportfolio.live.aim import Aim, account_at_close, aim_of, last_status
from mtportfolio.live.decision import Decision
from mtportfolio.live.holdings import Holdings, lots_of, require_prices
from mtportfolio.live.rounding import Quotes, Range, in_fractions, in_lots
from mtportfolio.live.signed import is_signed, signed_aim, signed_in_fractions, signed_in_lots
from mtportfolio.notices import notify
from mtportfolio.options import OrderOptions
from mtportfolio.view.arrays import ABSENT, FROZEN, TRADABLE

# Shares of an account
_NO_TRADE = 1e-9
_EMPTIED = 1e-8  # A withdrawal that leaves less takes it all.
_COARSE = 0.01  # Rounding that is worth a notice
_NAMED = 8  # Assets that one notice names


class Plan(NamedTuple):
    """The trades of a real account, in the order of the view's assets."""

    aim: Aim
    target: Array | None  # In a rebalance, the weights within the limits, even if nothing is sold
    trades: Array  # In shares, and negative for a sale
    fees: Array


def plan_of(decision: Decision, holdings: Holdings, asked: OrderOptions, deposit: float) -> Plan:
    """The trades of these holdings at the next close."""
    require_prices(decision.view, holdings, decision.after[:-1])
    account = account_at_close(decision, holdings, asked)
    quotes = _quotes(account, holdings.prices)
    status = last_status(account)[:-1]
    withdrawal = asked.withdraw or 0.0
    sellable = np.where(status == FROZEN, 0.0, holdings.shares)
    on_margin = is_signed(decision, holdings)
    if asked.buy_only and on_margin:
        raise InputError(
            f"{as_typed('--buy-only')} would unbalance an account that is short or in debt. To "
            f"invest new money, give {as_typed('--deposit', placeholder='MONEY')}."
        )
    if asked.buy_only:
        sellable = np.zeros_like(sellable)
    frozen_shorts = np.minimum(holdings.shares - sellable, 0) @ holdings.prices
    available = holdings.cash - quotes.spent(-sellable) + frozen_shorts
    _check_withdrawal(withdrawal, available, holdings, asked)

    takes_all = withdrawal > 0 and available - withdrawal <= _EMPTIED * holdings.value
    if takes_all:
        ideal = -sellable
        aim = _where_they_lead(ideal, holdings, quotes, withdrawal)
    elif on_margin:
        aim = signed_aim(decision, account, holdings, asked, deposit)
        ideal = _shares_to_reach(aim, holdings, status)
    else:
        aim = aim_of(decision, account, holdings, asked, deposit)
        ideal = _shares_to_reach(aim, holdings, status)
    target = aim.weights if aim.rebalanced else None
    if asked.buy_only and not takes_all:
        ideal = _purchases_only(ideal, aim, account, holdings, quotes, withdrawal)
        bought = _where_they_lead(ideal, holdings, quotes, withdrawal)
        aim = aim._replace(weights=bought.weights, value=bought.value)

    if asked.fractional and on_margin:
        trades = signed_in_fractions(ideal, holdings)
    elif asked.fractional:
        trades = in_fractions(ideal, holdings.shares)
    elif on_margin:
        lots = lots_of(asked.lot_size, decision.view)
        trades = signed_in_lots(account, aim, ideal, holdings, lots)
        _notify_of_rounding(np.abs(trades - ideal), holdings, decision.view.assets, asked)
    else:
        allowed = _range(account, aim, ideal, holdings, sellable)
        lots = lots_of(asked.lot_size, decision.view)
        trades = in_lots(ideal, allowed, lots, quotes, holdings.cash - withdrawal)
        _check_raised(withdrawal, holdings.cash - quotes.spent(trades), holdings)
        _notify_of_rounding(np.abs(trades - ideal), holdings, decision.view.assets, asked)
    return Plan(aim=aim, target=target, trades=trades, fees=quotes.fees(trades))


def _quotes(account: Account, prices: Array) -> Quotes:
    costs = account.arrays.costs
    if len(costs.fees) == 0:
        fee_rates = np.full(len(prices), account.arrays.fee)
        return Quotes(prices=prices, fee_rates=fee_rates, impact_rates=np.zeros(len(prices)))
    return Quotes(prices=prices, fee_rates=costs.fees[:-1], impact_rates=costs.impact[-1, :-1])


def _check_withdrawal(
    amount: float, available: float, holdings: Holdings, asked: OrderOptions
) -> None:
    if amount == 0 or amount <= available + _NO_TRADE * holdings.value:
        return
    reason = "selling all that can be sold leaves"
    if asked.buy_only:
        reason = f"with {as_typed('--buy-only')} nothing is sold, and the cash is"
    most = np.floor(available * 100) / 100
    raise InputError(
        f"{as_typed('--withdraw')} asks for {amount:,.2f}, which is more than the account can "
        f"pay: {reason} {most:,.2f}."
    )


def _check_raised(amount: float, cash: float, holdings: Holdings) -> None:
    if amount > 0 and amount > cash + _NO_TRADE * holdings.value:
        raise InputError(
            f"{as_typed('--withdraw')} asks for {amount:,.2f}, and whole shares or lots raise only "
            f"{cash:,.2f}. Ask for less, or give {as_typed('--fractional')}."
        )


def _where_they_lead(trades: Array, holdings: Holdings, quotes: Quotes, withdrawal: float) -> Aim:
    cash = max(holdings.cash - quotes.spent(trades) - withdrawal, 0.0)
    after = holdings._replace(shares=holdings.shares + trades, cash=cash)
    is_emptied = after.is_new or after.value <= 0  # It then has no weights.
    weights = np.append(np.zeros(len(trades)), 1.0) if is_emptied else after.weights
    return Aim(weights=weights, value=after.value, events=0, rebalanced=False)


def _shares_to_reach(aim: Aim, holdings: Holdings, status: Array) -> Array:
    change = aim.weights[:-1] * aim.value - holdings.shares * holdings.prices
    moves = (status != FROZEN) & (np.abs(change) > _NO_TRADE * holdings.value)
    ideal = np.divide(change, holdings.prices, out=np.zeros_like(change), where=moves)
    sold_out = moves & (aim.weights[:-1] == 0)
    return np.where(sold_out, -holdings.shares, ideal)


def _purchases_only(
    ideal: Array, aim: Aim, account: Account, holdings: Holdings, quotes: Quotes, withdrawal: float
) -> Array:
    """The same part of each purchase, as large as the cash allows without any sale."""
    leaving = np.flatnonzero((last_status(account)[:-1] == ABSENT) & (holdings.shares > 0))
    if len(leaving):
        names = listing((account.view.assets[j] for j in leaving), _NAMED)
        text = f"These may no longer be held, and {as_typed('--buy-only')} keeps them: {names}."
        notify("not-sold", "caution", text)

    purchases = _under_ceilings(np.maximum(ideal, 0.0), aim, account, holdings)
    budget = max(holdings.cash - withdrawal - aim.weights[-1] * aim.value, 0.0)
    needed = quotes.spent(purchases)
    if needed > budget:
        purchases *= budget / needed
    return purchases


def _under_ceilings(purchases: Array, aim: Aim, account: Account, holdings: Holdings) -> Array:
    """The purchases, cut in each group that only a sale would have kept under its maximum."""
    if account.limits is None:
        return purchases
    limits = account.limits.weights
    for ceiling, (first, stop) in zip(limits.ceilings, pairwise(limits.group_starts), strict=True):
        members = limits.members[first:stop]
        prices = holdings.prices[members]
        room = max(ceiling * aim.value - holdings.shares[members] @ prices, 0.0)
        bought = purchases[members] @ prices
        if bought > room:
            purchases[members] *= room / bought
    return purchases


def _range(account: Account, aim: Aim, ideal: Array, holdings: Holdings, sellable: Array) -> Range:
    """The trades that rounding may reach: none short, over a cap, or too large for the volume."""
    moves = ideal != 0
    low = np.where(moves, -sellable, 0.0)
    high = np.where(moves, np.inf, 0.0)
    limits = account.limits
    if limits is None:
        return Range(low=low, high=high)

    prices = np.where(moves, holdings.prices, 1.0)
    if aim.rebalanced:
        room = limits.weights.caps[:-1] * aim.value / prices - holdings.shares
        high = np.where(moves, room, 0.0)
    if len(limits.largest_trades):
        largest = limits.largest_trades[-1, :-1] / prices
        high = np.minimum(high, largest)
        # A forced sale cannot wait, and nor can a withdrawal.
        may_wait = (last_status(account)[:-1] == TRADABLE) & (ideal >= -largest * (1 + _NO_TRADE))
        low = np.where(may_wait, np.maximum(low, -largest), low)
    return Range(low=low, high=high)


def _notify_of_rounding(
    errors: Array, holdings: Holdings, assets: list[str], asked: OrderOptions
) -> None:
    coarse = np.flatnonzero(errors * holdings.prices > _COARSE * holdings.value)
    if len(coarse) == 0:
        return
    names = listing((assets[j] for j in coarse), _NAMED)
    missed = f"miss the target by over {_COARSE:.0%} of the account for {names}."
    if asked.lot_size is None:
        remedy = f"If you can trade parts of a share, give {as_typed('--fractional')}."
        notify("whole-shares", "caution", f"Whole shares {missed} {remedy}")
    else:
        notify("whole-shares", "caution", f"Whole lots {missed}")
