"""One period of an account: take the order, trade at the close, and hold through the period."""

from mtportfolio.account.books import Books, Movements, Terms
from mtportfolio.account.flows import accept_flow, forget_owed, move_money
from mtportfolio.account.ledger import drift
from mtportfolio.account.limits import Limits
from mtportfolio.account.rebalance import trade_freely, trade_within_limits
from mtportfolio.account.standing import can_go_on, take_order
from mtportfolio.account.suspensions import note_sales, settle_sales
from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.view.arrays import ABSENT, MarketArrays, copy_row

# Growth is recorded period by period. The running value only needs to stay a positive number.
_SMALLEST_VALUE = 1e-200
_LARGEST_VALUE = 1e200


@inner_kernel
def step(
    books: Books,
    terms: Terms,
    arrays: MarketArrays,
    limits: Limits | None,
    movements: Movements | None,
    t: int,
    order: Array,
    ordered: bool,
) -> None:
    """Take the account through period t. If `ordered`, `order` becomes its standing target."""
    state = books.state[0]
    status = arrays.status[t]
    if t == 0 or t == terms.start:
        _open(books, terms)
    if ordered:
        take_order(books, order, terms.kind)

    # An order starts a rebalance, and so does the schedule if the last one was deferred.
    starts = ordered or (state.deferred and arrays.scheduled[t])
    rebalancing = starts or can_go_on(books, status)

    flow = 0.0
    money_moves = False
    if movements is not None:
        note_sales(books, movements.suspensions, t)
        state.unpaid += movements.flows[t]
        flow = accept_flow(books, terms, arrays, t)
        money_moves = move_money(books, status, flow, rebalancing)

    if rebalancing or money_moves or (terms.has_gaps and _must_sell(books, status)):
        is_free_rebalance = rebalancing and limits is None  # It needs no neutral weights.
        if not money_moves and not is_free_rebalance:
            copy_row(books.held, books.neutral)

        if limits is None:
            costs = trade_freely(books, terms, arrays, t, rebalancing)
        else:
            costs = trade_within_limits(books, terms, arrays, limits, t, rebalancing, starts)
        _pay(books, t, costs, flow)
    _hold(books, terms, arrays, movements, t)


@inner_kernel
def _open(books: Books, terms: Terms) -> None:
    """Put the stake in cash. A target that stands from a rehearsal is bought at this close."""
    state = books.state[0]
    books.held[:] = 0.0
    books.held[len(books.held) - 1] = 1.0
    books.claims[:] = 0.0
    forget_owed(books)
    state.funded = terms.stake > 0
    state.value = terms.stake if state.funded else 1.0
    state.wealth = 1.0
    state.settled = 0.0
    state.idle_years = 0.0
    state.allowance_years = 0.0
    state.opening = True
    state.unfinished = state.has_target


@inner_kernel
def _must_sell(books: Books, status: Array) -> bool:
    """Whether the account holds an asset that is delisted or is no member any more."""
    found = False
    for j in range(len(status)):
        found |= (status[j] == ABSENT) & (books.held[j] > 0)
    return found


@inner_kernel
def _pay(books: Books, t: int, costs: tuple[float, float, float], flow: float) -> None:
    """Record a trade. It is measured against all the money there was, a withdrawal included."""
    state = books.state[0]
    cost, traded, impact = costs
    share = 1.0
    if flow < 0:
        share = state.value / (state.value - flow)
    books.log.cost[t] = cost * share
    books.log.turnover[t] = traded * share
    books.log.impact[t] = impact * share
    state.value *= 1 - cost


@inner_kernel
def _hold(
    books: Books, terms: Terms, arrays: MarketArrays, movements: Movements | None, t: int
) -> None:
    """Carry the holdings through period t, and record it."""
    state = books.state[0]
    log = books.log
    if len(log.weights):
        copy_row(books.held, log.weights[t])

    invested = state.value
    growth = drift(books.held, arrays.relatives[t])
    state.value = min(max(invested * growth, _SMALLEST_VALUE), _LARGEST_VALUE)
    if movements is not None:
        settle_sales(books, movements.suspensions, arrays, t, invested)
        growth += state.settled / invested

    log.growth[t] = (1 - log.cost[t]) * growth
    if state.funded:
        log.invested[t] = invested
        log.closing[t] = invested * growth
    state.wealth *= log.growth[t]
    state.idle_years += terms.spans[t]
