"""What happened to a real account between two days of its journal.

A journal knows holdings and closing prices, and no broker's fills. So listed orders are taken to
have been made at their close, other trades at the later day's, and the cash that they do not
explain to have been paid in or out.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from mtportfolio.storage.journal import Entry, Statement

# A price that is restated by a larger factor, with shares that change to match, was split. No
# dividend is so large.
_SMALLEST_SPLIT = 1.2
_SAME = 1e-4  # Of an order: a difference in shares that a broker's rounding explains


class Interval(NamedTuple):
    """The changes from one statement to the next."""

    flow: float  # The money that was paid in
    restated: float  # What the earlier holdings gained because their prices were restated
    orders: list[Entry]  # The entries whose close has come
    as_listed: bool  # Whether exactly their orders were made


def value_of(statement: Statement) -> float:
    """The worth of an account."""
    prices = statement["prices"]
    shares = statement["shares"]
    return statement["cash"] + math.fsum(shares[asset] * prices[asset] for asset in shares)


def between(
    earlier: Statement, later: Statement, entries: Sequence[Entry], fee_bps: float
) -> Interval:
    """Explain the later statement, given entries up to the earlier one."""
    orders = [entry for entry in entries if _falls_between(entry, earlier, later)]
    ordered: dict[str, float] = defaultdict(float)
    spent: dict[str, float] = defaultdict(float)
    for entry in orders:
        fills = later["earlier_prices"].get(entry["filled_from"], later["prices"])
        for order in entry["trades"]:
            asset = order["asset"]
            value = order["trade"] * fills.get(asset, order["price"])
            ordered[asset] += order["trade"]
            spent[asset] += value + order["fee"] * value / order["value"]

    flow = later["cash"] - earlier["cash"]
    restated = 0.0
    as_listed = True
    for asset in sorted(earlier["shares"].keys() | later["shares"].keys() | ordered.keys()):
        change = _change_in(asset, earlier, later, ordered[asset])
        restated += change.restated
        if abs(change.traded - ordered[asset]) <= _SAME * abs(ordered[asset]):
            flow += spent[asset]
        else:
            as_listed = False
            value = change.traded * change.price
            flow += value + abs(value) * fee_bps / 10_000
    return Interval(flow=flow, restated=restated, orders=orders, as_listed=as_listed)


def _falls_between(entry: Entry, earlier: Statement, later: Statement) -> bool:
    """Whether the later statement is the first to show an entry's trades."""
    if entry["day"] == earlier["day"]:
        # At lag 0 they follow the entry's own statement.
        return entry["filled_from"] <= later["day"]
    return earlier["day"] < entry["filled_from"] <= later["day"]


class _Change(NamedTuple):
    """What happened to one holding."""

    traded: float  # Shares, after any split
    price: float
    restated: float


def _change_in(asset: str, earlier: Statement, later: Statement, ordered: float) -> _Change:
    before = earlier["shares"].get(asset, 0.0)
    after = later["shares"].get(asset, 0.0)
    price_then = earlier["prices"].get(asset, 0.0)
    price = later["prices"].get(asset, price_then)
    if before == 0 or asset not in later["prices"]:
        return _Change(traded=after - before, price=price, restated=0.0)

    restated_price = later["earlier_prices"][earlier["day"]][asset]
    factor = price_then / restated_price
    untraded = after - ordered
    is_large = abs(math.log(factor)) > math.log(_SMALLEST_SPLIT)
    if is_large and abs(untraded - before * factor) < abs(untraded - before):
        traded = round(after - before * factor, 2)  # The factor is only as exact as the prices.
        return _Change(traded=traded, price=price, restated=0.0)
    growth = price / restated_price
    restated = before * (restated_price - price_then) * growth
    return _Change(traded=after - before, price=price, restated=restated)
