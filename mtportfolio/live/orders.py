"""Making the next orders:

holdings and the journal  ->  the strategy's decision  ->  an aim  ->  trades in shares  ->  doubts
"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from mtportfolio.account.limits import has_limits
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.schedules import own_schedule
from mtportfolio.engine.strategy import ConfiguredStrategy
from mtportfolio.errors import InputError, as_typed
from mtportfolio.live import cautions, doubts, journal
from mtportfolio.live.aim import before_deposit
from mtportfolio.live.books import Books, Payments, books_of, unstated_deposit
from mtportfolio.live.decision import Decision, decide
from mtportfolio.live.holdings import Holdings, holdings_of
from mtportfolio.live.journal import Recent
from mtportfolio.live.result import Draft, Orders, with_notices
from mtportfolio.live.saved_run import saved_run_at
from mtportfolio.live.signed import is_signed, without_deposit
from mtportfolio.live.terms import terms_of, with_kept_learning
from mtportfolio.live.trades import Plan, plan_of
from mtportfolio.market.market import Market
from mtportfolio.notices import collecting, notice_keys, notices_in, pass_on
from mtportfolio.options import OrderOptions, TradingOptions, plain
from mtportfolio.options.ordering import FUTURE_PRICES, STALE_PRICES
from mtportfolio.prepare.assemble import prepare
from mtportfolio.prepare.lineup import line_up
from mtportfolio.storage.data import FORMAT
from mtportfolio.storage.orders import Allocation, Exposure, OrdersSummary, Trade
from mtportfolio.strategies.adapters.tables import ignores_lag
from mtportfolio.strategies.registry import Spec
from mtportfolio.studies.cautions import notices_of
from mtportfolio.version import VERSION
from mtportfolio.view.view import MarketView


class _Outcome(NamedTuple):
    """Orders without their notices, and what a journal needs to know of them."""

    orders: Orders
    decision: Decision
    plan: Plan | None = None
    books: Books | None = None


def draft(
    market: Market,
    trading: TradingOptions,
    strategy: Spec,
    asked: OrderOptions,
    config: Path | None,
) -> Draft:
    """The orders for the next close. `config` is that of a saved run to check the data against."""
    folder = None if asked.journal is None else Path(asked.journal).expanduser()
    latest = None if folder is None else journal.latest_entry(folder)
    lineup = line_up(market, [strategy])
    configured = lineup.strategies[0]
    if latest is not None:
        trading = with_kept_learning(trading, configured, latest)
    trading = replace(trading, rebalance=own_schedule(configured) or trading.rebalance)
    scenario = prepare(market, trading, lineup, asked.date, live=True)
    _check(scenario, configured, asked)
    view = scenario.view
    saved = None if config is None else saved_run_at(config)
    recent = None if folder is None else journal.recent_entries(folder, latest, view)

    with collecting() as notices:
        pass_on(notices_in(notice_keys(scenario.market.notices)))
        pass_on(notices_of([configured], scenario))
        cautions.notify_of_timing(scenario)
        outcome = _outcome(scenario, configured, asked, recent)
        books = outcome.books
        found = doubts.about_prices(view, saved, recent)
        found |= doubts.about_trades(market, outcome.orders.summary.get("trades", []))
        if recent is not None and books is not None:
            found |= doubts.about_account(view, configured, recent, books)
        standing = doubts.standing(found, asked.despite)
    summary = with_notices(outcome.orders.summary, notices)
    summary["doubts"] = standing
    orders = Orders(outcome.orders.weights, outcome.orders.trades, summary)

    if recent is None or books is None or outcome.plan is None or _would_spoil(books, standing):
        return Draft(orders, record=lambda: None)
    followed = None if saved is None else saved.fingerprint
    addition = journal.addition_to(
        recent,
        books.statement,
        terms_of(view, configured, books.statement, recent.previous),
        outcome.decision,
        outcome.plan,
        summary,
        followed,
        asked.buy_only,
    )
    return Draft(orders, record=addition.write)


def _outcome(
    scenario: Scenario, configured: ConfiguredStrategy, asked: OrderOptions, recent: Recent | None
) -> _Outcome:
    if asked.holdings is None:
        return _weights_only(scenario, configured)
    holdings = holdings_of(asked.holdings, scenario.view, may_owe=recent is not None)
    if recent is None:
        payments = Payments(deposit=asked.deposit or 0.0, withdrawal=asked.withdraw or 0.0)
        return _with_trades(scenario, configured, asked, holdings, payments)
    books = books_of(holdings, recent, scenario.view, asked)
    outcome = _with_trades(scenario, configured, asked, books.holdings, books.payments)
    if books.reconciliation is not None:
        money = unstated_deposit(books, recent)
        cautions.notify_of_unstated_deposit(money, books.reconciliation, books.statement)
        if outcome.plan is not None and not (outcome.decision.due or outcome.plan.aim.rebalanced):
            missed = journal.missed_closes(recent, outcome.decision)
            cautions.notify_of_missed_trades(books.reconciliation, missed)
    return outcome._replace(books=books)


def _would_spoil(books: Books, standing: list[str]) -> bool:
    """Whether today's entry would bar the right days after it, or erase orders that were made."""
    return FUTURE_PRICES in standing or (books.is_ahead_of_prices and STALE_PRICES in standing)


def _check(scenario: Scenario, configured: ConfiguredStrategy, asked: OrderOptions) -> None:
    if configured.hindsight or configured.is_index:
        reason = "uses hindsight" if configured.hindsight else "holds nothing"
        raise InputError(f"{configured.label} {reason}, so it has no orders. Name another.")
    lag = scenario.trading.lag
    if lag > 1 and asked.holdings is not None and asked.journal is None:
        raise InputError(
            f"With {as_typed('--lag', lag)}, earlier days' orders are not yet in your holdings, "
            f"and would be ordered again. Give {as_typed('--journal', placeholder='DIR')}, the "
            "same on every day, so that they are counted."
        )


def _weights_only(scenario: Scenario, configured: ConfiguredStrategy) -> _Outcome:
    decision = decide(scenario, configured, None)
    cautions.notify_of_weights(decision)
    weights = _named(decision.after, scenario.view, configured)
    summary = _summary(scenario, configured, decision, weights)
    return _Outcome(Orders(weights, None, summary), decision)


def _with_trades(
    scenario: Scenario,
    configured: ConfiguredStrategy,
    asked: OrderOptions,
    whole: Holdings,
    payments: Payments,
) -> _Outcome:
    view = scenario.view
    is_levered = view.trading.max_leverage is not None
    holdings, to_raise = _without_money_set_aside(whole, payments, is_levered)
    raising = replace(asked, withdraw=to_raise or None)
    if is_levered:
        shown = without_deposit(holdings, payments.deposit)
    else:
        shown = before_deposit(holdings._replace(cash=max(holdings.cash, 0.0)), payments.deposit)
    decision = decide(scenario, configured, shown.weights)
    plan = plan_of(decision, holdings, raising, payments.deposit)
    cautions.notify_of_plan(decision, holdings, plan, raising)
    if holdings.is_new:
        cautions.notify_of_inherited_drift(scenario, configured)

    is_waiting = not (decision.due or plan.aim.rebalanced or plan.trades.any())
    weights = _named(decision.after if is_waiting else plan.aim.weights, view, configured)
    trades = _table_of_trades(plan, holdings, view)
    summary = _summary(scenario, configured, decision, weights)
    summary["trades"] = _listed(trades)
    summary["fees"] = float(plan.fees.sum())
    summary["withdrawn"] = payments.withdrawal - payments.carried
    summary["set_aside"] = payments.withdrawal
    summary["cash_before"] = whole.cash
    spent = float(trades["value"].sum()) + summary["fees"] + payments.withdrawal
    least = -np.inf if is_signed(decision, holdings) else min(whole.cash, 0.0)
    summary["cash_after"] = max(whole.cash - spent, least)
    summary["allocation"] = _allocation(decision, holdings, plan, summary["cash_after"], configured)
    if is_signed(decision, holdings):
        summary["before"] = _exposure(trades["held"] * trades["price"], summary["cash_before"])
        summary["after"] = _exposure(trades["after"] * trades["price"], summary["cash_after"])
    return _Outcome(Orders(weights, trades, summary), decision, plan)


def _allocation(
    decision: Decision,
    holdings: Holdings,
    plan: Plan,
    cash_after: float,
    configured: ConfiguredStrategy,
) -> Allocation:
    def named(weights: Array) -> dict[str, float]:
        return dict(_named(weights, decision.view, configured).to_dict())

    found = Allocation(now=named(holdings.weights))
    if plan.target is not None:
        found["target"] = named(plan.target)
    else:
        # Only a rebalance shows what the limits would make of the strategy's target.
        if decision.target is not None and not has_limits(decision.view.trading):
            found["target"] = named(decision.target)
        found["backtest"] = named(decision.after)
    after = holdings._replace(shares=holdings.shares + plan.trades, cash=cash_after)
    if plan.trades.any() and after.value > 0:
        found["after"] = named(after.weights)
    return found


def _exposure(positions: pd.Series, cash: float) -> Exposure:
    return Exposure(
        value=max(float(positions.sum()) + cash, 0.0),
        longs=float(positions[positions > 0].sum()),
        shorts=abs(float(positions[positions < 0].sum())),
    )


def _without_money_set_aside(
    holdings: Holdings, payments: Payments, may_borrow: bool
) -> tuple[Holdings, float]:
    """The holdings without the cash that earlier runs raised, and what is still to be raised."""
    in_cash = payments.carried if may_borrow else min(payments.carried, max(holdings.cash, 0.0))
    if in_cash >= holdings.value:
        return holdings, payments.withdrawal  # Nothing would be left to have weights.
    return holdings._replace(cash=holdings.cash - in_cash), payments.withdrawal - in_cash


def _named(weights: Array, view: MarketView, configured: ConfiguredStrategy) -> pd.Series:
    """Weights in the view's columns, as a Series in the order of the market's assets."""
    in_order = np.empty(len(view.assets))
    in_order[view.arrays.columns[:-1]] = weights[:-1]
    return pd.Series(in_order, view.market.assets, name=configured.label)


def _table_of_trades(plan: Plan, holdings: Holdings, view: MarketView) -> pd.DataFrame:
    columns = {
        "price": holdings.prices,
        "held": holdings.shares,
        "trade": plan.trades,
        "value": plan.trades * holdings.prices,
        "fee": plan.fees,
        "after": holdings.shares + plan.trades,
    }
    return pd.DataFrame(columns, view.assets).loc[view.market.assets]


def _listed(trades: pd.DataFrame) -> list[Trade]:
    traded = trades[trades["trade"] != 0]
    return list(traded.rename_axis("asset").reset_index().to_dict("records"))


def _summary(
    scenario: Scenario, configured: ConfiguredStrategy, decision: Decision, weights: pd.Series
) -> OrdersSummary:
    view = scenario.view
    return {
        "format": FORMAT,
        "kind": "orders",
        "version": VERSION,
        "market": view.market.name,
        "fingerprint": scenario.fingerprint,
        "end": None if view.days is None else view.when(view.market.periods - 1),
        "options": plain(vars(view.trading)),
        "notices": [],
        "notice_details": [],
        "strategy": configured.label,
        "trade_at": view.when(view.length - 2),
        "for": view.when(view.length - 1),
        "due": decision.due,
        "lagged": not ignores_lag(configured.strategy, view.trading),
        "multitask": configured.strategy.multitask,
        "reads_slots": configured.strategy.reads_slots,
        "weights": weights.to_dict(),
        "cash_weight": round(1 - float(weights.sum()), 12) + 0.0,
        "doubts": [],
        "withheld": False,
    }
