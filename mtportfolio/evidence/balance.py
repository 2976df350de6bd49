"""An account in money: its balance, its money-weighted return, and when it ran out."""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.account.books import SLACK
from mtportfolio.account.events import DEPLETED
from mtportfolio.account.history import History, Money
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.metrics import grown
from mtportfolio.engine.scenario import Scenario
from mtportfolio.market.market import INFLATION
from mtportfolio.storage.summaries import Entry, Findings
from mtportfolio.view.payments import Payments

_LARGEST_EXPONENT = 600  # Of growth over the whole run, so that no sum overflows
_NOTHING_LEFT = 10 * SLACK  # Of an account, once it has sold all that it had to pay a settlement


class Balance(NamedTuple):
    """Amounts of money at the opening and at each close."""

    balances: Array  # After that close's flow, and before the costs of its trades
    flows: Array  # What was really paid in. A withdrawal is negative.


def balance_of(history: History, scenario: Scenario) -> Balance | None:
    """The balance, if the run has an opening one."""
    stake = scenario.trading.opening_balance
    if stake is None:
        return None
    periods = scenario.market.periods
    if history.money is None:
        with np.errstate(over="ignore"):
            wealth = np.exp(np.append(0, np.log(history.growth[:periods]).cumsum()))
        return Balance(stake * wealth, np.zeros(periods + 1))
    return balance_from(history.money, stake, periods)


def balance_from(money: Money, stake: float, periods: int) -> Balance:
    """The balance of an account with flows, over so many periods from its opening."""
    flows = money.flows[: periods + 1]
    balances = np.append(stake, money.closing[:periods]) + flows
    is_empty = money.invested[: periods + 1] == 0
    return Balance(np.where(is_empty, 0.0, balances), flows)


def money_weighted_return(payments: Array, years_left: Array, final: float) -> float:
    """The annual rate at which payments, each made so many years before the end, grow to `final`.

    It is NaN if there is none. Of several, it is the one that a search outwards from 0 finds first.
    """
    from scipy.optimize import brentq

    def surplus(log_rate: float) -> float:
        return float(payments @ np.exp(log_rate * years_left) - final)

    if years_left.max() == 0 or not math.isfinite(final):
        return math.nan
    at_zero = surplus(0.0)
    widest = _LARGEST_EXPONENT / years_left.max()
    for reach in widest / 2.0 ** np.arange(24, -1, -1):
        for end in (reach, -reach):
            if np.sign(surplus(end)) != np.sign(at_zero):
                return grown(brentq(surplus, 0.0, end, xtol=1e-14)) - 1
    return math.nan


def return_on_money(balance: Balance, stake: float, spans: Array) -> float:
    """The money-weighted return of an account whose periods last so many years each."""
    payments = balance.flows.copy()
    payments[0] += stake
    paid = payments != 0
    if not paid.any():
        return math.nan
    elapsed = np.append(0, spans.cumsum())
    # An empty account earns nothing more, so time ends when it was last worth anything.
    end = elapsed[-1] if balance.balances[-1] > 0 else elapsed[paid][-1]
    return money_weighted_return(payments[paid], end - elapsed[paid], balance.balances[-1])


def in_money(history: History, scenario: Scenario, cagr: float) -> Findings:
    """A strategy's figures in money, which are None if the run has no opening balance.

    A flow on the opening day is part of the opening balance, and is not counted again.
    """
    balance = balance_of(history, scenario)
    if balance is None:
        return Findings(
            opening_balance=None,
            paid_in=None,
            paid_out=None,
            unpaid=None,
            final_balance=None,
            money_weighted_return=None,
            depleted=None,
        )
    later = balance.flows[1:]
    figures = Findings(
        opening_balance=balance.balances[0],
        paid_in=later[later > 0].sum(),
        paid_out=abs(later[later < 0].sum()),
        unpaid=0.0,
        final_balance=balance.balances[-1],
        money_weighted_return=cagr,
        depleted=None,
    )
    if history.events is None:
        return figures
    periods = scenario.market.periods
    settled = np.empty(0, int) if history.settlements is None else history.settlements.periods
    emptied = first_emptied(history.events[: periods + 1], history.growth, history.cost, settled)
    if emptied is not None:
        figures["depleted"] = close_label(scenario, emptied)
    if history.money is None:
        return figures

    stake = scenario.trading.opening_balance or 0.0
    figures["money_weighted_return"] = return_on_money(balance, stake, scenario.spans[:periods])
    if emptied is not None:
        assert scenario.view.flows is not None
        due = scenario.view.flows
        figures["unpaid"] = unpaid(due, history.money, history.events, stake)
        is_empty = balance.balances == 0
        emptyings = np.flatnonzero(is_empty[1:] & ~is_empty[:-1]) + 1
        if len(emptyings) and emptyings[-1] > emptied:
            figures["last_depleted"] = close_label(scenario, emptyings[-1])
    return figures


def first_emptied(events: Array, growth: Array, cost: Array, settled: Array) -> int | None:
    """The first close at which a withdrawal or a settlement left nothing, if there is one.

    The arrays begin at the opening, and `events` has an entry for each close. `settled` has the
    periods in which a provisional sale may have been settled.
    """
    is_empty = events & DEPLETED != 0
    settled = settled[(settled >= 0) & (settled < len(events) - 1)]
    is_empty[settled + 1] |= growth[settled] * (1 - cost[settled + 1]) < _NOTHING_LEFT
    return int(is_empty.argmax()) if is_empty.any() else None


def shares_due(due: Payments, money: Money, stake: float) -> Array:
    """The payments that are shares of the balance, in money, at the opening and at each close."""
    return np.asarray(due.shares * np.append(stake, money.closing[: len(due.shares) - 1]))


def unpaid(
    due: Payments, money: Money, events: Array, stake: float, prices: Array | float = 1.0
) -> float:
    """The money that was to be withdrawn from an account that ran out, and was not there.

    The arrays begin at its opening. A share of the balance is always paid, if only with nothing.
    Each amount is divided by the level of `prices` at the close at which it fell due.
    """
    closes = len(due.amounts)
    paid = money.flows[:closes] / prices
    amounts = due.amounts / prices
    shortfall = (paid - amounts - shares_due(due, money, stake) / prices).sum()
    is_short = (events[:closes] & DEPLETED).any() and shortfall > SLACK * np.abs(paid).max()
    return float(min(shortfall, -amounts[amounts < 0].sum())) if is_short else 0.0


def in_real_terms(entry: Entry, history: History, scenario: Scenario) -> Findings:
    """A strategy's figures in the money of the opening, if the run has inflation."""
    if INFLATION not in scenario.market.series:
        return Findings()
    log_prices = float(np.log(scenario.market.series[INFLATION]).sum())
    final = entry["final_balance"]
    real_growth = (entry["log_wealth"] - log_prices) / scenario.clock.years
    return Findings(
        real_cagr=-1.0 if entry.get("ruined") is not None else grown(real_growth) - 1,
        real_final_balance=None if final is None else final / grown(log_prices),
        real_unpaid=_real_unpaid(history, scenario) if entry["unpaid"] else entry["unpaid"],
    )


def _real_unpaid(history: History, scenario: Scenario) -> float:
    """What an account that ran out left unpaid, in the money of the opening."""
    due = scenario.view.flows
    assert due is not None
    assert history.money is not None
    assert history.events is not None
    stake = scenario.trading.opening_balance or 0.0
    prices = np.append(1, scenario.market.series[INFLATION].cumprod())
    return unpaid(due, history.money, history.events, stake, prices)


def annual_fee_paid(history: History, scenario: Scenario) -> Findings:
    """What the annual fee took, per unit staked and in money, if the run has one."""
    if scenario.trading.annual_fee == 0:
        return Findings()
    periods = scenario.market.periods
    charged = np.zeros(periods) if history.holding_cost is None else history.holding_cost[:periods]
    per_unit = float(history.invested(np.s_[:periods]) @ charged)
    stake = scenario.trading.opening_balance
    money = None if stake is None else stake * per_unit
    if history.money is not None:
        money = float(history.money.invested[:periods] @ charged)
    return Findings(annual_fee_paid=per_unit, annual_fee_in_money=money)


def close_label(scenario: Scenario, position: int) -> str | int:
    """The date of a close, or for undated data the number of the period that it ends."""
    if scenario.days is None:
        return int(scenario.labels[position]) - 1
    return str(scenario.days[position].astype("datetime64[D]"))
