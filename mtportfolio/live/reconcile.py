"""Reconciling a statement of a real account with the one before it.

The expected shares are the earlier ones, after the listed orders and any split that the prices
show. A journal knows no broker's fills, so listed orders are taken to be made at their close, and
other trades at the later statement's. What is then left over in cash is *unexplained*:

    unexplained = change in cash + cost of all trades - stated deposit + withdrawal that has left

`income.py` splits that into costs, income and flows. `breaks.py` says when it is a doubt.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from mtportfolio.live.splits import split_in_prices, split_since
from mtportfolio.storage.journal import Entry, Statement

_SMALL_CASH = 0.01  # Of an account. Commissions, interest and most dividends are less.
_GOOD_FILL = 0.005  # Of a trade: how much better than either close its price may have been
_SAME_SHARES = 1e-4  # Of an order: a difference that a broker's rounding explains
_REINVESTED = 0.02  # Of a holding: the most new shares that are taken for a reinvested dividend
# Of a withdrawal, or of the shares that a restated price implies: a miss that is still a match.
# Commissions and dividends of the same days blur the one, and rounded prices the other.
_NEAR = 0.25


class _Order(NamedTuple):
    """The listed orders of one asset, added up. Shares and prices are those after any split."""

    shares: float = 0.0
    cost: float = 0.0  # With the fees
    fees: float = 0.0
    fee_rate: float = 0.0
    fill: float = 0.0  # The price at the close of the last of them
    sized_at: float = 0.0  # The price when that one was listed


class Position(NamedTuple):
    """What became of one holding. Shares and prices are those after any split.

    Attributes:
        held: The earlier shares.
        ordered: The shares that the listed orders buy, or sell if it is negative.
        shares: The later shares.
        price: That at which the trade is taken to have been made.
        cost: The cash that the trade took, with its fees.
        fees: Those of the listed orders.
        slippage: How far that cost may be out, as the price moved while the trade could be made.
        split: The ratio of a split that both the prices and the shares show, or 1.
        unapplied_split: That of one which only the prices show, or 1.
        restated: What the earlier shares gained because their price was restated, if by no split.
    """

    asset: str
    held: float
    ordered: float
    shares: float
    price: float
    cost: float
    fees: float
    slippage: float
    split: float
    unapplied_split: float
    restated: float

    @property
    def expected(self) -> float:
        """The shares if exactly the listed orders were made."""
        return self.held + self.ordered

    @property
    def excess(self) -> float:
        """The worth of the shares beyond those expected, which is negative if some are lacking."""
        return (self.shares - self.expected) * self.price

    @property
    def unlisted(self) -> float:
        """The part of the excess that is not just an order left wholly or partly unfilled."""
        if self.shares == self.held + self.ordered:
            return 0.0
        fewest, most = sorted((self.held, self.expected))
        return (self.shares - min(max(self.shares, fewest), most)) * self.price

    @property
    def is_ex_dividend(self) -> bool:
        """Whether its earlier price has been lowered, as a dividend lowers it."""
        return self.unapplied_split == 1 and self.restated * self.held < 0

    @property
    def as_listed(self) -> bool:
        """Whether the shares are the expected ones, but for what a broker does by itself."""
        extra = self.shares - self.expected
        if self.split != 1 and abs(extra) < 1 + _SAME_SHARES * abs(self.held):
            return True  # The broker has paid cash for a fraction of a share.
        if self.ordered == 0:
            return 0 <= extra <= _REINVESTED * max(self.held, 0.0)
        return abs(extra) <= _SAME_SHARES * abs(self.ordered)


class Reconciliation(NamedTuple):
    """The changes from one statement to the next.

    Attributes:
        filled: The entries whose close has come.
        value: The account's earlier value with the stated deposit, by which sums count as small.
        deposit: The money that the user said was paid in.
        taken_out: The part of the money set aside that has left.
        set_aside: The part that has not.
    """

    filled: list[Entry]
    positions: list[Position]
    value: float
    deposit: float
    taken_out: float
    set_aside: float
    unexplained: float

    @property
    def as_listed(self) -> bool:
        """Whether exactly the listed orders were made."""
        return all(position.as_listed for position in self.positions)

    @property
    def unlisted(self) -> float:
        """The worth of the shares that came, less those that went, beyond any listed order."""
        return math.fsum(position.unlisted for position in self.positions)

    @property
    def slippage(self) -> float:
        """The unexplained cash that fills away from the close could account for."""
        return math.fsum(position.slippage for position in self.positions)

    @property
    def saved_on_fills(self) -> float:
        """The most that the trades which were made could have cost less than was assumed."""
        made = [one for one in self.positions if one.shares != one.held]
        traded = math.fsum(abs(one.shares - one.held) * one.price for one in made)
        return self.slippage + math.fsum(one.fees for one in made) + _GOOD_FILL * traded

    @property
    def small(self) -> float:
        """The most unexplained cash that could be costs and income, with no other evidence."""
        return _SMALL_CASH * self.value + self.slippage

    @property
    def large_inflow(self) -> float:
        """The unexplained cash, if more than a small sum has come in."""
        return self.unexplained if self.unexplained > self.small else 0.0


def value_of(statement: Statement) -> float:
    """The worth of an account."""
    prices = statement["prices"]
    shares = statement["shares"]
    return statement["cash"] + math.fsum(shares[asset] * prices[asset] for asset in shares)


def reconcile(
    earlier: Statement, later: Statement, entries: Sequence[Entry], set_aside: float, fee_bps: float
) -> Reconciliation:
    """Explain the later statement, given entries up to the earlier one and the money set aside."""
    filled = [entry for entry in entries if _falls_between(entry, earlier, later)]
    orders = _orders_in(filled, later)
    assets = sorted(earlier["shares"].keys() | later["shares"].keys() | orders.keys())
    positions = [_position(asset, earlier, later, orders.get(asset), fee_bps) for asset in assets]
    costs = math.fsum(position.cost for position in positions)
    unexplained = later["cash"] - earlier["cash"] + costs - later["deposit"]
    value = value_of(earlier) + later["deposit"]

    # Only cash can be the withdrawal, and not shares that are lacking.
    lacking = max(-math.fsum(position.excess for position in positions), 0.0)
    gone = -unexplained - lacking
    slippage = math.fsum(position.slippage for position in positions)
    taken_out = _part_matched(set_aside, gone, _SMALL_CASH * value + slippage)
    return Reconciliation(
        filled=filled,
        positions=positions,
        value=value,
        deposit=later["deposit"],
        taken_out=taken_out,
        set_aside=set_aside - taken_out,
        unexplained=unexplained + taken_out,
    )


def _part_matched(set_aside: float, cash: float, small: float) -> float:
    """How much of the money set aside a sum of cash stands for. Nearly all is all of it."""
    blur = min(small, _NEAR * set_aside)
    if cash >= set_aside - blur:
        return set_aside
    return cash if cash > blur else 0.0


def _falls_between(entry: Entry, earlier: Statement, later: Statement) -> bool:
    """Whether the later statement is the first to show an entry's trades."""
    if entry["day"] == earlier["day"]:
        # At lag 0 they follow the entry's own statement.
        return entry["filled_from"] <= later["day"]
    return earlier["day"] < entry["filled_from"] <= later["day"]


def _orders_in(entries: Sequence[Entry], later: Statement) -> dict[str, _Order]:
    orders: dict[str, _Order] = defaultdict(_Order)
    for entry in entries:
        fills = later["earlier_prices"].get(entry["filled_from"], later["prices"])
        for trade in entry["trades"]:
            split = split_since(entry, trade, later)
            sized_at = trade["price"] / split
            fill = fills.get(trade["asset"], sized_at)
            value = trade["trade"] * split * fill
            fee_rate = trade["fee"] / abs(trade["value"])
            so_far = orders[trade["asset"]]
            orders[trade["asset"]] = _Order(
                shares=so_far.shares + trade["trade"] * split,
                cost=so_far.cost + value + fee_rate * abs(value),
                fees=so_far.fees + fee_rate * abs(value),
                fee_rate=fee_rate,
                fill=fill,
                sized_at=sized_at,
            )
    return orders


def _position(
    asset: str, earlier: Statement, later: Statement, order: _Order | None, fee_bps: float
) -> Position:
    before = earlier["shares"].get(asset, 0.0)
    shares = later["shares"].get(asset, 0.0)
    recorded = earlier["prices"].get(asset) or later["prices"].get(asset, 0.0)
    price = later["prices"].get(asset, recorded)
    restated = later["earlier_prices"].get(earlier["day"], {}).get(asset, recorded)
    order = order or _Order(fee_rate=fee_bps / 10_000, fill=price, sized_at=restated)

    split, unapplied_split = _splits(before, shares, order.shares, recorded, restated)
    held = before * split
    traded = shares - held
    beyond_order = (traded - order.shares) * order.fill
    other_fees = (abs(traded) - abs(order.shares)) * order.fill * order.fee_rate
    return Position(
        asset=asset,
        held=held,
        ordered=order.shares,
        shares=shares,
        price=order.fill,
        cost=order.cost + beyond_order + other_fees,
        fees=order.fees,
        slippage=abs(traded * (order.fill - order.sized_at)),
        split=split,
        unapplied_split=unapplied_split,
        restated=before * (split * restated - recorded) * price / restated if before else 0.0,
    )


def _splits(
    before: float, after: float, ordered: float, recorded: float, restated: float
) -> tuple[float, float]:
    """The ratio of a split that both sides show, and that of one which only the prices show."""
    if before == 0:
        return 1.0, 1.0

    shown = split_in_prices(recorded, restated)
    if shown != 1:
        # The order may have been made in new shares, in old ones, or not at all.
        untraded = [after - ordered, after - ordered / shown, after]
        miss_if_split = min(abs(count - before * shown) for count in untraded)
        miss_if_not = min(abs(count - before) for count in untraded)
        return (shown, 1.0) if miss_if_split <= miss_if_not else (1.0, shown)
    # An unusual ratio, such as 21-for-20, counts only if the shares bear it out.
    factor = recorded / restated
    new_shares = abs(before * (factor - 1))
    is_borne_out = abs(after - ordered - before * factor) < _NEAR * new_shares
    is_dividend = abs(factor - 1) < _REINVESTED
    return (factor if is_borne_out and not is_dividend else 1.0), 1.0


def reconcile_all(entries: Sequence[Entry]) -> Iterator[Reconciliation]:
    """Reconcile each entry with the one before it."""
    open_entries: list[Entry] = []  # Those whose trades no statement has shown yet
    carried = 0.0
    for earlier, later in pairwise(entries):
        open_entries = [entry for entry in open_entries if entry["filled_from"] > earlier["day"]]
        open_entries.append(earlier)
        set_aside = _set_aside_by(open_entries, carried)
        found = reconcile(earlier, later, open_entries, set_aside, later["options"]["fee_bps"])
        carried = found.set_aside
        yield found


def set_aside_after(entries: Sequence[Entry]) -> float:
    """The money that the last of these consecutive entries left set aside."""
    last = entries[-1]
    if last["set_aside"] is not None:
        return last["set_aside"]
    carried = 0.0
    for found in reconcile_all(entries):
        carried = found.set_aside
    open_entries = [entry for entry in entries[:-1] if entry["filled_from"] > last["day"]]
    return _set_aside_by([*open_entries, last], carried)


def _set_aside_by(open_entries: Sequence[Entry], carried: float) -> float:
    """The money that the last of these entries left set aside, when so much was carried to it."""
    last = open_entries[-1]
    if last["set_aside"] is not None:
        return last["set_aside"]
    if last["withdrawn"]:
        return last["withdrawn"]
    # Format 1 kept no such sum, and a later rebalance could invest the money again.
    spent = math.fsum(trade["value"] for entry in open_entries for trade in entry["trades"])
    cash = max(last["cash"] - spent, 0.0)
    return _part_matched(carried, cash, _SMALL_CASH * value_of(last))
