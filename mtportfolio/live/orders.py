"""Making the next orders:

holdings and pending orders  ->  the strategy's decision  ->  an aim  ->  trades in shares
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy
from mtportfolio.errors import InputError, as_typed
from mtportfolio.live import cautions, journal
from mtportfolio.live.decision import Decision, decide
from mtportfolio.live.doubts import standing_doubts
from mtportfolio.live.holdings import Holdings, holdings_of
from mtportfolio.live.journal import Recent
from mtportfolio.live.result import Draft, Orders, with_notices
from mtportfolio.live.saved_run import saved_run_at
from mtportfolio.live.trades import Plan, plan_of
from mtportfolio.notices import collecting, notice_keys, notices_in, pass_on
from mtportfolio.options import OrderOptions, plain
from mtportfolio.storage.data import FORMAT
from mtportfolio.storage.journal import Statement
from mtportfolio.storage.orders import OrdersSummary, Trade
from mtportfolio.strategies.adapters.tables import ignores_lag
from mtportfolio.studies.cautions import notices_of
from mtportfolio.version import VERSION
from mtportfolio.view.view import MarketView


class _Outcome(NamedTuple):
    """Orders without their notices, and what a journal needs to know of them."""

    orders: Orders
    decision: Decision
    plan: Plan | None = None
    statement: Statement | None = None


def draft(
    scenario: Scenario, configured: ConfiguredStrategy, asked: OrderOptions, config: Path | None
) -> Draft:
    """The orders for the next close. `config` is that of a saved run to check the data against."""
    _check(scenario, configured, asked)
    view = scenario.view
    saved = None if config is None else saved_run_at(config)
    recent = None
    if asked.journal is not None:
        recent = journal.recent_entries(Path(asked.journal).expanduser(), view)

    with collecting() as notices:
        pass_on(notices_in(notice_keys(scenario.market.notices)))
        pass_on(notices_of([configured], scenario))
        cautions.notify_of_timing(scenario)
        doubts = standing_doubts(scenario, asked, saved, recent)
        if asked.holdings is None:
            outcome = _weights_only(scenario, configured)
        else:
            outcome = _with_trades(scenario, configured, asked, recent)
    summary = with_notices(outcome.orders.summary, notices)
    summary["doubts"] = doubts
    orders = Orders(outcome.orders.weights, outcome.orders.trades, summary)

    if recent is None or outcome.statement is None or outcome.plan is None:
        return Draft(orders, record=lambda: None)
    followed = None if saved is None else saved.fingerprint
    addition = journal.addition_to(
        recent, outcome.statement, outcome.decision, outcome.plan, summary, followed, asked.buy_only
    )
    return Draft(orders, record=addition.write)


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
    scenario: Scenario, configured: ConfiguredStrategy, asked: OrderOptions, recent: Recent | None
) -> _Outcome:
    view = scenario.view
    holdings = holdings_of(asked.holdings, view, may_owe=recent is not None)
    statement = None
    deposit = 0.0
    if recent is not None:
        journal.notify_of_changed_terms(recent, configured.label, plain(vars(view.trading)))
        statement = journal.statement_of(holdings, recent, view)
        deposit = journal.deposit_in(statement, recent, view)
        holdings = journal.with_pending(holdings, recent, view)

    without_debt = holdings._replace(cash=max(holdings.cash, 0.0))
    decision = decide(scenario, configured, without_debt.weights)
    plan = plan_of(decision, holdings, asked, deposit)
    cautions.notify_of_plan(decision, holdings, plan, asked)
    if holdings.is_new:
        cautions.notify_of_inherited_drift(scenario, configured)

    is_waiting = not (decision.due or plan.aim.rebalanced or plan.trades.any())
    weights = _named(decision.after if is_waiting else plan.aim.weights, view, configured)
    trades = _table_of_trades(plan, holdings, view)
    summary = _summary(scenario, configured, decision, weights)
    summary["trades"] = _listed(trades)
    summary["fees"] = float(plan.fees.sum())
    summary["withdrawn"] = asked.withdraw or 0.0
    summary["cash_before"] = holdings.cash
    spent = float(trades["value"].sum()) + summary["fees"] + summary["withdrawn"]
    summary["cash_after"] = max(holdings.cash - spent, min(holdings.cash, 0.0))
    return _Outcome(Orders(weights, trades, summary), decision, plan, statement)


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
        "weights": weights.to_dict(),
        "cash_weight": round(max(0.0, 1 - float(weights.sum())), 12),
        "doubts": [],
        "withheld": False,
    }
