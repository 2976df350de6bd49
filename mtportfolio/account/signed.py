"""The trade of a signed account. It has the stages that `books.py` lists, and the same rules.

The difference is that its cash takes up whatever the assets cannot do. The weight of an asset that
is frozen or absent is never shared among the others, which would tilt a neutral book.
"""

import math

from mtportfolio.account import events as event
from mtportfolio.account.books import SLACK, Books
from mtportfolio.account.finishing import leave_finished, note_remainder
from mtportfolio.account.ledger import trade
from mtportfolio.account.limits import Limits
from mtportfolio.account.margin import Margin, gross_exposure, is_margin_called
from mtportfolio.account.phases import in_first_purchase
from mtportfolio.account.planning import SAME_COST, UNTOUCHED, Fill, plans_depend_on_costs
from mtportfolio.account.projection import is_outside
from mtportfolio.account.rebalance import (
    Due,
    band_applies,
    charge_budget,
    is_finishing,
    set_allowance,
)
from mtportfolio.account.signed_limits import (
    balance_with_cash,
    keep_from_borrowing,
    keep_from_levering,
    keep_signed_to_volume,
    keep_to_leverage,
    keep_to_tradable,
    nearest_signed,
    plan_signed_trade,
)
from mtportfolio.account.targets import STATED
from mtportfolio.account.turnover import turnover_between
from mtportfolio.compiler.jit import Array, compact_kernel
from mtportfolio.view.arrays import ABSENT, TRADABLE, MarketArrays, clear_row, copy_row

_MAX_PLANS = 40  # Each round shrinks the error by about the rate of the costs times the leverage.
_BREACHED = 1e-6
_ROOM_WORTH_FILLING = 0.01  # Less would take a tiny trade in every asset, so it waits.


@compact_kernel
def trade_signed(
    books: Books,
    arrays: MarketArrays,
    limits: Limits,
    margin: Margin,
    t: int,
    due: Due,
    is_called: bool,
) -> Fill:
    """Trade as `trade_within_limits` does. A margin call comes before every limit."""
    status = arrays.status[t]
    events = 0
    balance_with_cash(books.pro_rata)
    rebalancing = due.whole or due.unblocked
    if rebalancing:
        events |= _want_target(books, status)
        set_allowance(books, limits, due)
    if due.unblocked:
        _want_unblocked(books, limits, margin, status)
    most = margin.max_leverage if due.whole else math.inf
    waits = (
        rebalancing and band_applies(books, limits) and _is_within_band(books, limits, most, status)
    )
    if waits or not rebalancing:
        keep_to_tradable(books.pro_rata, books.pro_rata, status, books.wanted)

    if waits:
        events |= event.BAND
        rebalancing = due.whole and _is_outside(limits, margin, books.pro_rata)

    finishing = is_finishing(due, rebalancing)
    if finishing:
        events |= event.REBALANCE | event.FINISHING
    fill = _plan_and_trade(books, arrays, limits, margin, t, rebalancing, finishing, is_called)
    events |= fill.events
    return Fill(fill.cost, fill.turnover, fill.impact, events, rebalancing or due.remainder)


@compact_kernel
def _want_unblocked(books: Books, limits: Limits, margin: Margin, status: Array) -> None:
    """Of the wanted target, keep only the assets that could not be traded. The cash funds them.

    If those took the others' room under the gross limit, the others get what they now give up.
    """
    aim = books.aim
    held = books.pro_rata
    nearest_signed(limits.weights, margin.max_leverage, books.wanted, held, status, aim)
    freed = others = lacking = 0.0
    for j in range(len(status) - 1):
        if status[j] == TRADABLE and books.blocked[j]:
            freed += abs(held[j]) - abs(aim[j])
        elif status[j] == TRADABLE:
            others += abs(aim[j])
            lacking += abs(aim[j]) - abs(held[j])
    room = min(freed, lacking) if books.state[0].limited_by & event.MAX_LEVERAGE else 0.0
    part = room / others if room > _ROOM_WORTH_FILLING else 0.0
    for j in range(len(status)):
        books.wanted[j] = aim[j] if books.blocked[j] else held[j] + part * aim[j]
    keep_to_tradable(books.wanted, books.pro_rata, status, books.wanted)


@compact_kernel
def _want_target(books: Books, status: Array) -> int:
    """Want the standing target, and return the events. Only stated weights are weights already."""
    is_stated = books.state[0].kind == STATED
    events = event.REBALANCE
    total = 0.0
    for j in range(len(status)):
        if status[j] != ABSENT:
            total += books.target[j]
        elif is_stated and books.target[j] != 0:
            events |= event.WAITING
    scale = 1.0 if is_stated or total <= 0 else 1 / total
    for j in range(len(status)):
        books.wanted[j] = 0.0 if status[j] == ABSENT else books.target[j] * scale
    balance_with_cash(books.wanted)
    return events


@compact_kernel
def _is_within_band(books: Books, limits: Limits, max_leverage: float, status: Array) -> bool:
    held = books.pro_rata
    nearest_signed(limits.weights, max_leverage, books.wanted, held, status, limits.aim)
    furthest = 0.0
    for j in range(len(held)):
        furthest = max(furthest, abs(limits.aim[j] - held[j]))
    return furthest <= limits.band


@compact_kernel
def _is_outside(limits: Limits, margin: Margin, weights: Array) -> bool:
    is_too_levered = gross_exposure(weights) > margin.max_leverage + _BREACHED
    return is_too_levered or is_outside(limits.weights, weights)


@compact_kernel
def _plan(
    books: Books,
    limits: Limits,
    margin: Margin,
    status: Array,
    t: int,
    rebalancing: bool,
    finishing: bool,
    kept: float,
) -> int:
    """Write `limits.goal`, per unit of what the costs leave, and return the events."""
    state = books.state[0]
    for j in range(len(status)):
        limits.held[j] = books.held[j] / kept
        limits.pro_rata[j] = books.pro_rata[j] / kept
    balance_with_cash(limits.pro_rata)

    most = margin.max_leverage
    events = 0
    movable = leave_finished(books, status, books.status) if finishing else status
    if rebalancing:
        first = in_first_purchase(state.phase)
        allowance = state.allowance / kept
        gross = math.inf if finishing else most
        events = plan_signed_trade(limits, gross, books.wanted, movable, allowance, first)
    else:
        # A flow is spread at the weights that are held. Otherwise the cash pays the costs.
        has_flow = turnover_between(books.held, books.pro_rata) > 0
        wanted = books.pro_rata if has_flow else limits.pro_rata
        keep_to_tradable(wanted, limits.pro_rata, movable, limits.goal)
    if finishing:
        keep_from_levering(limits.held, most, limits.goal)
        cash = len(status) - 1
        if books.target[cash] >= -SLACK:
            least_cash = min(max(books.pro_rata[cash], books.held[cash]), 0.0)  # Fees may be owed.
            keep_from_borrowing(limits.held, status, least_cash, limits.goal)
    copy_row(limits.goal, limits.planned)
    if len(limits.largest_trades):
        largest = limits.largest_trades[t]
        value = state.value * kept
        events |= keep_signed_to_volume(limits.held, status, largest, value, most, limits.goal)
    return events


@compact_kernel
def _exceeds_volume(limits: Limits, t: int, value: float) -> bool:
    found = False
    if len(limits.largest_trades):
        for j in range(len(limits.goal) - 1):
            room = limits.largest_trades[t, j] / value
            found |= abs(limits.goal[j] - limits.held[j]) > room + SLACK
    return found


@compact_kernel
def _plan_and_trade(
    books: Books,
    arrays: MarketArrays,
    limits: Limits,
    margin: Margin,
    t: int,
    rebalancing: bool,
    finishing: bool,
    is_called: bool,
) -> Fill:
    """Plan for an assumed cost until the ledger agrees, as `planning.py` describes."""
    status = arrays.status[t]
    value = books.state[0].value
    circular = finishing or not rebalancing or plans_depend_on_costs(books, limits, status)
    for j in range(len(status)):
        limits.status[j] = TRADABLE  # The goal has allowed for what is not.

    cost = traded = impact = charged = 0.0
    events = 0
    for _ in range(_MAX_PLANS):
        kept = 1 - cost
        events = _plan(books, limits, margin, status, t, rebalancing, finishing, kept)
        charged = turnover_between(limits.pro_rata, limits.planned) * kept
        # A withdrawal can bring on a call, if the positions cannot shrink with it.
        if is_called or is_margin_called(margin, limits.goal, status):
            events |= event.MARGIN_CALL
            keep_to_leverage(limits.goal, status, margin.max_leverage)
            events |= event.BREACH if _exceeds_volume(limits, t, value * kept) else 0
        copy_row(books.held, limits.filled)
        cost, traded, impact = trade(
            limits.filled,
            limits.goal,
            limits.status,
            arrays.fee,
            arrays.costs,
            t,
            0,
            math.sqrt(value),
        )
        if not circular or abs(1 - cost - kept) < SAME_COST:
            break

    for j in range(len(status) - 1):
        is_untouched = circular and abs(limits.goal[j] - limits.held[j]) < UNTOUCHED
        books.held[j] = books.held[j] / (1 - cost) if is_untouched else limits.filled[j]
    balance_with_cash(books.held)
    if events & event.MARGIN_CALL:
        clear_row(books.remainder)
    else:
        note_remainder(books, limits.planned, limits.goal)
    if rebalancing:
        charge_budget(books, charged)
    if rebalancing and not finishing:
        events |= event.BREACH if _is_outside(limits, margin, books.held) else 0
    return Fill(cost, traded, impact, events, rebalancing)
