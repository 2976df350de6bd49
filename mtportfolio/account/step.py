"""One period of an account: trade at the close, and hold through the period that follows.

`trade_at_close` is the only answer to what is traded. A backtest is a loop over `step`, and
`orders` puts a real account's holdings into the backtest's last state and trades once.
"""

from typing import NamedTuple

from mtportfolio.account import events as event
from mtportfolio.account.books import Books, Log, Terms
from mtportfolio.account.finishing import add_remainder, drift_remainder, unfilled_share
from mtportfolio.account.flows import accept_flow, flow_due, forget_owed, move_money
from mtportfolio.account.holding import carry_signed, pay_annual_fee
from mtportfolio.account.ledger import drift
from mtportfolio.account.limits import Limits
from mtportfolio.account.margin import Margin, cannot_meet_call, is_margin_called, note_signs
from mtportfolio.account.phases import BUILDING, NEW, holds_assets, is_cut_short, phase_at_opening
from mtportfolio.account.rebalance import Due, note_outcome, trade_freely, trade_within_limits
from mtportfolio.account.signed import trade_signed
from mtportfolio.account.standing import is_deferred, is_unblocked, take_order
from mtportfolio.account.suspensions import finance_sales, note_room, note_sales, settle_sales
from mtportfolio.account.targets import NO_TARGET
from mtportfolio.compiler.jit import Array, cached_kernel, compact_kernel, inner_kernel
from mtportfolio.market.market import MIN_RELATIVE
from mtportfolio.view.arrays import ABSENT, MarketArrays, clear_row, copy_row

# Growth is recorded period by period. The running totals only need to stay positive numbers.
_SMALLEST_TOTAL = 1e-200
_LARGEST_TOTAL = 1e200


class Trade(NamedTuple):
    """What happened at one close.

    The first three are per unit of all the money that was in the account, a withdrawal included.
    """

    cost: float
    turnover: float
    impact: float
    paid_in: float  # The money that really came in, or went out if it is negative
    events: int


@inner_kernel
def step(
    books: Books,
    terms: Terms,
    arrays: MarketArrays,
    limits: Limits | None,
    margin: Margin | None,
    log: Log,
    t: int,
    order: Array,
    ordered: bool,
) -> None:
    """Take a backtest's account through period t. `order` counts only if `ordered`."""
    if t == 0 or t == terms.start:
        open_books(books, terms)
    if margin is not None and books.state[0].is_ruined:
        _stay_ruined(books, terms, log, t)
        return
    note_sales(books, terms.suspensions, t)
    kind = terms.kinds[t] if ordered else NO_TARGET
    flow = flow_due(books, terms, t)
    trade = trade_at_close(books, terms, arrays, limits, margin, t, order, kind, flow)
    log.cost[t] = trade.cost
    log.turnover[t] = trade.turnover
    log.impact[t] = trade.impact
    log.flows[t] = trade.paid_in
    log.events[t] = trade.events
    if limits is not None and is_cut_short(books.state[0].phase):
        log.unfilled[t] = unfilled_share(books)
    _hold(books, terms, arrays, margin, log, t)
    if limits is not None and is_cut_short(books.state[0].phase):
        drift_remainder(books, arrays.relatives[t], _growth_of_weights(books, terms, log, t))


@cached_kernel
def trade_at_close(
    books: Books,
    terms: Terms,
    arrays: MarketArrays,
    limits: Limits | None,
    margin: Margin | None,
    t: int,
    order: Array,
    kind: int,
    flow: float,
) -> Trade:
    """Make the trade at the close before period t, and leave the next state in the books.

    Args:
        order: The new standing target, of this `kind`. There is no order if that is NO_TARGET.
        flow: The money to pay in, or to take out if it is negative.
    """
    state = books.state[0]
    status = arrays.status[t]
    ordered = kind != NO_TARGET
    if ordered:
        take_order(books, order, kind)

    # An order starts a rebalance, and so does the schedule if the last one was deferred.
    starts = ordered or (arrays.scheduled[t] and is_deferred(books))
    whole = starts or (state.phase == BUILDING and not holds_assets(books.held))
    unblocked = not whole and terms.has_gaps and is_unblocked(books, status)
    # A rebalance replaces the remainder, unless a band may put that rebalance off.
    has_remainder = False
    if limits is not None and is_cut_short(state.phase):
        has_remainder = not whole or (limits.band > 0 and holds_assets(books.held))
    due = Due(starts, whole, unblocked, has_remainder)
    is_due = whole or unblocked or has_remainder

    is_called = False
    if margin is not None:
        note_signs(books)
        is_called = is_margin_called(margin, books.held, status)

    flow, paid_in, events = accept_flow(books, terms, arrays, t, flow)
    money_moves = move_money(books, margin, status, flow, whole)
    if not (is_due or money_moves or is_called or (terms.has_gaps and _must_sell(books, status))):
        return Trade(0.0, 0.0, 0.0, paid_in, events)

    needs_pro_rata = not whole or limits is not None
    if needs_pro_rata and not money_moves:
        copy_row(books.held, books.pro_rata)
    if limits is not None and has_remainder:
        add_remainder(books, limits.weights.caps)
    if limits is None:
        fill = trade_freely(books, terms, arrays, t, due)
    elif margin is not None and state.is_signed:
        fill = trade_signed(books, arrays, limits, margin, t, due, is_called)
    else:
        fill = trade_within_limits(books, arrays, limits, t, due)
    note_outcome(books, terms, status, due, fill)

    share = state.value / (state.value - flow) if flow < 0 else 1.0
    state.value *= 1 - fill.cost
    events |= fill.events
    return Trade(fill.cost * share, fill.turnover * share, fill.impact * share, paid_in, events)


@cached_kernel
def open_books(books: Books, terms: Terms) -> None:
    """Put the stake in cash. A target that stands from a rehearsal is bought at this close."""
    state = books.state[0]
    clear_row(books.held)
    books.held[len(books.held) - 1] = 1.0
    clear_row(books.claims)
    clear_row(books.remainder)
    forget_owed(books)
    state.phase = phase_at_opening(books)
    state.funded = terms.stake > 0
    state.value = terms.stake if state.funded else 1.0
    state.wealth = 1.0
    state.settled = 0.0
    state.idle_years = 0.0
    state.allowance_years = 0.0
    state.is_signed = False
    state.is_ruined = False


@inner_kernel
def _must_sell(books: Books, status: Array) -> bool:
    """Whether the account holds an asset that is delisted or is no member any more."""
    found = False
    for j in range(len(status)):
        found |= (status[j] == ABSENT) & (books.held[j] != 0)
    return found


@inner_kernel
def _hold(
    books: Books, terms: Terms, arrays: MarketArrays, margin: Margin | None, log: Log, t: int
) -> None:
    """Carry the holdings through period t, and record it."""
    state = books.state[0]
    if len(log.weights):
        copy_row(books.held, log.weights[t])

    invested = state.value
    state.wealth *= 1 - log.cost[t]
    if margin is not None and terms.has_gaps:
        note_room(books, margin, t)
    if margin is not None and state.is_signed:
        growth = _carry_on_margin(books, terms, arrays, margin, log, t)
        if growth <= MIN_RELATIVE or (
            growth < 1 and cannot_meet_call(margin, books.held, arrays, t + 1, state.value)
        ):
            _ruin(books, margin, log, t, invested, growth)
            return
    else:
        growth = drift(books.held, arrays.relatives[t])
        state.value = min(max(invested * growth, _SMALLEST_TOTAL), _LARGEST_TOTAL)
        growth += settle_sales(books, terms, arrays, t, invested, log.settlements)
    kept = pay_annual_fee(books, terms, t)
    log.holding_cost[t] = growth * (1 - kept)
    growth *= kept

    log.growth[t] = (1 - log.cost[t]) * growth
    if state.funded:
        log.invested[t] = invested
        log.closing[t] = invested * growth
    state.wealth = min(max(state.wealth * growth, _SMALLEST_TOTAL), _LARGEST_TOTAL)
    state.idle_years += terms.spans[t]


@compact_kernel
def _growth_of_weights(books: Books, terms: Terms, log: Log, t: int) -> float:
    """What the weights were divided by in period t: its growth, but for what is paid pro rata."""
    state = books.state[0]
    growth: float = log.growth[t] / (1 - log.cost[t]) / terms.kept[t]
    return growth * state.value / (state.value + state.settled)


@compact_kernel
def _carry_on_margin(
    books: Books, terms: Terms, arrays: MarketArrays, margin: Margin, log: Log, t: int
) -> float:
    """Carry a signed account through period t, and return its growth.

    Its settlements go straight into its cash, and so count towards a margin call.
    """
    state = books.state[0]
    held = books.held
    growth = carry_signed(held, terms, arrays, margin, t)
    settled = settle_sales(books, terms, arrays, t, state.value, log.settlements)
    settled += finance_sales(books, terms, arrays, margin, t)
    held[len(held) - 1] += settled
    growth += settled
    if growth > MIN_RELATIVE:
        state.value = min(max(state.value * growth, _SMALLEST_TOTAL), _LARGEST_TOTAL)
        for j in range(len(held)):
            held[j] /= growth
    return growth


@compact_kernel
def _ruin(books: Books, margin: Margin, log: Log, t: int, invested: float, growth: float) -> None:
    """Close an account that has lost everything in period t, or all but the cost of closing.

    Its lenders bear the rest.
    """
    state = books.state[0]
    clear_row(books.held)
    books.held[len(books.held) - 1] = 1.0
    clear_row(books.claims)
    state.is_ruined = margin.is_ruin_final
    state.phase = NEW
    margin.unpaid[t] = (MIN_RELATIVE - growth) / (1 - growth)
    log.growth[t] = (1 - log.cost[t]) * MIN_RELATIVE
    log.events[t] |= event.RUINED
    if state.funded:
        log.invested[t] = invested


@compact_kernel
def _stay_ruined(books: Books, terms: Terms, log: Log, t: int) -> None:
    """A ruined account holds nothing and earns nothing, and no money enters or leaves it."""
    log.growth[t] = 1.0
    if terms.flows[t] < 0 or terms.shares[t] < 0:
        log.events[t] = event.DEPLETED
    if len(log.weights):
        copy_row(books.held, log.weights[t])
