"""The weights that a real account trades to: the backtest's last step, from the real holdings."""

from typing import NamedTuple

import numpy as np

from mtportfolio.account import events as event
from mtportfolio.account.account import Account, Arrival
from mtportfolio.account.books import SLACK
from mtportfolio.account.history import RecordLevel
from mtportfolio.account.targets import STATED
from mtportfolio.compiler.jit import Array
from mtportfolio.live.decision import Decision
from mtportfolio.live.holdings import Holdings
from mtportfolio.options import OrderOptions
from mtportfolio.view.arrays import FROZEN, TRADABLE

# Of an account. Less spare cash than this is what rounding and dividends leave, and it waits for a
# rebalance.
_IDLE = 0.01


class Aim(NamedTuple):
    """Where a trade in any parts of a share would lead."""

    weights: Array  # With the cash last
    value: float  # After the costs and the withdrawal
    events: int
    rebalanced: bool  # Whether it went towards the target


def trial_account(decision: Decision, holdings: Holdings, asked: OrderOptions) -> Account:
    """An account with the backtest's terms, which can trade only what has a last price."""
    view = decision.view
    if asked.force or asked.buy_only:
        view = view.with_terms(band=None)
    account = Account(view, decision.history.kind, RecordLevel.RETURNS)
    is_priced = view.market.priced[-1, account.arrays.columns[:-1]] & (holdings.prices > 0)
    status = account.arrays.status[view.length - 1, :-1]
    status[~is_priced] = FROZEN
    return account


def last_status(account: Account) -> Array:
    """Whether each column can be traded at the next close."""
    return np.asarray(account.arrays.status[account.view.length - 1])


def _spare_cash(decision: Decision, holdings: Holdings) -> float:
    """The cash beyond the share that the backtest keeps."""
    kept = max(decision.before[-1], decision.after[-1])
    return float(max(holdings.cash - kept * holdings.value, 0.0))


def idle_cash(decision: Decision, holdings: Holdings) -> float:
    """The spare cash, if there is enough of it to be worth a trade of its own."""
    least = max(_IDLE, decision.view.trading.min_trade or 0.0)
    spare = _spare_cash(decision, holdings)
    return spare if spare > least * holdings.value else 0.0


def aim_of(
    decision: Decision, account: Account, holdings: Holdings, asked: OrderOptions, deposit: float
) -> Aim:
    """The trade of a real account, into which `deposit` is known to have been paid."""
    holdings, flow = _after_withdrawal(decision, holdings, asked)
    idle = idle_cash(decision, holdings)
    arrival = _arrival(decision, holdings, flow, idle)
    target = None
    if _goes_to_target(decision, holdings, asked, idle):
        target = _reachable_target(decision, arrival.held, last_status(account))
    if holdings.is_new or asked.force or asked.buy_only:
        arrival = arrival._replace(unfinished=False, opening=arrival.opening or asked.buy_only)
    aim = _try(account, arrival, target)
    if aim.rebalanced or idle == 0 or holdings.is_new:
        return aim

    # Idle cash is invested as the backtest invests a deposit: in proportion to the holdings.
    waits_in_band = aim.events & event.BAND != 0
    is_new_money = deposit > _IDLE * holdings.value and not decision.sees_holdings
    if not (waits_in_band or is_new_money):
        return aim
    invested = holdings._replace(cash=holdings.cash - idle)
    arrival = arrival._replace(held=invested.weights, value=invested.value, flow=idle)
    spread = _try(account, arrival, None)
    return spread._replace(events=spread.events | aim.events)


def _after_withdrawal(
    decision: Decision, holdings: Holdings, asked: OrderOptions
) -> tuple[Holdings, float]:
    """The holdings once spare cash has paid what it can, and the flow that sales must raise."""
    amount = asked.withdraw or 0.0
    from_cash = min(amount, _spare_cash(decision, holdings))
    flow = from_cash - amount
    cash = holdings.cash - from_cash
    if cash < 0 and (decision.rebalances or asked.force or amount > 0):
        flow += cash  # Purchases cost more than was set aside for them, and that is paid back.
    return holdings._replace(cash=max(cash, 0.0)), flow


def _goes_to_target(
    decision: Decision, holdings: Holdings, asked: OrderOptions, idle: float
) -> bool:
    if decision.rebalances or holdings.is_new or asked.force or asked.buy_only:
        return True
    # The limit on participation has cut a purchase short, which goes on at each close.
    return idle > 0 and decision.view.trading.max_participation is not None


def _arrival(decision: Decision, holdings: Holdings, flow: float, idle: float) -> Arrival:
    """The real account, with what is not known of it taken from the backtest's."""
    history = decision.history
    view = decision.view
    arrival = Arrival(
        held=holdings.weights, value=holdings.value, idle_years=0.0, opening=True, flow=flow
    )
    if holdings.is_new and not _waits_in_cash(decision):
        return arrival
    if history.events is None:
        return arrival._replace(opening=idle > 0)

    was_cut_short = history.events[view.start : -1] & event.MAX_PARTICIPATION != 0
    still_opening = len(was_cut_short) > 0 and was_cut_short.all()
    has_idle_cash = decision.before[-1] > decision.after[-1] + SLACK
    unfinished = bool(was_cut_short[-1:].any()) and not history.ordered
    return arrival._replace(
        idle_years=_budget_years(decision, unfinished),
        opening=idle > 0 or bool(still_opening and has_idle_cash),
        unfinished=unfinished,
    )


def _waits_in_cash(decision: Decision) -> bool:
    """Whether the backtest has sold all that it once held, so that cash alone is no new account."""
    has_traded = decision.history.traded[decision.view.start : -1].any()
    return bool(has_traded and decision.before[-1] > 1 - SLACK)


def _budget_years(decision: Decision, unfinished: bool) -> float:
    """How long the turnover budget has built up, taking the backtest's trades for the user's."""
    history = decision.history
    budget = decision.view.trading.max_turnover
    if not budget or history.events is None:
        return 0.0
    if unfinished:
        return float(history.turnover[-1] / budget)  # It may trade as much as the backtest does.
    traded = (history.events & event.REBALANCE != 0) & history.traded
    last = np.flatnonzero(traded[:-1]).max(initial=0)
    return float(decision.view.spans[last:-1].sum())


def _reachable_target(decision: Decision, held: Array, status: Array) -> Array | None:
    """The target, in which what the account lacks of the backtest's frozen assets is cash.

    The account itself does that for stated weights.
    """
    if decision.target is None or decision.history.kind == STATED:
        return decision.target
    frozen = status == FROZEN
    target = np.where(status == TRADABLE, decision.target, 0.0)
    if target.any():
        target *= (1 - decision.after[frozen].sum()) / target.sum()
    target[-1] += max((decision.after - held)[frozen].sum(), 0.0)
    return target


def _try(account: Account, arrival: Arrival, target: Array | None) -> Aim:
    step = account.trial(account.view.length - 1, arrival, target)
    assert step.weights is not None
    assert step.events is not None
    events = int(step.events[0])
    # The cost is a share of all the money that was in the account, a withdrawal included.
    costs = step.cost[0] * (arrival.value + max(arrival.flow, 0.0))
    return Aim(
        weights=step.weights[0],
        value=arrival.value + arrival.flow - costs,
        events=events,
        rebalanced=events & event.REBALANCE != 0 and events & event.BAND == 0,
    )
