"""From finished runs to labelled tables and the figures of `summary.json`."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd

from mtportfolio.account.history import History
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.metrics import cagr_of, grown, metrics_of
from mtportfolio.engine.run import view_for
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy, OwnTables
from mtportfolio.evidence.balance import annual_fee_paid, balance_of, in_money, in_real_terms
from mtportfolio.evidence.leverage import leverage_findings
from mtportfolio.evidence.mandate import mandate_findings
from mtportfolio.evidence.trading import reasons_of
from mtportfolio.notices import Notice, add_notices
from mtportfolio.options import plain
from mtportfolio.storage.data import FORMAT, RunTables
from mtportfolio.storage.summaries import (
    Entry,
    Findings,
    Identity,
    MarketInputs,
    Share,
    Span,
    add_findings,
)
from mtportfolio.strategies.adapters.tables import ignores_lag
from mtportfolio.version import VERSION


def tables_of(
    configured: ConfiguredStrategy, history: History, scenario: Scenario, move: bool = False
) -> RunTables:
    """The tables of a run that was recorded with its weights. An index has none.

    With `move` the run gives its weights up, so that they are never in memory twice.
    """
    periods = scenario.market.periods
    index = scenario.market.relatives.index
    assets = scenario.market.relatives.columns
    reporter = configured.strategy.reporter
    own = OwnTables({}, {}) if reporter is None else reporter.tables(history, scenario)
    if configured.is_index:
        assets = assets[:0]
        weights = np.empty((scenario.length, 0))
    else:
        weights = history.asset_weights(len(assets), move)

    series = {"growth": history.growth, "turnover": history.turnover, "cost": history.cost}
    if scenario.trading.aum is not None and history.impact is not None:
        series["impact"] = history.impact
    balance = balance_of(history, scenario)
    if balance is not None:
        series["balance"] = balance.balances[1:]
        series["flow"] = balance.flows[1:]
    if not configured.is_index:
        scheduled = view_for(scenario.view, configured).scheduled[scenario.first :]
        series["reason"] = reasons_of(history, scheduled)
    if history.money is not None:
        series["invested"] = history.money.invested
    if scenario.trading.annual_fee:
        series["kept"] = scenario.view.kept[scenario.first :]
    series |= own.columns
    return RunTables(
        periods=pd.DataFrame({name: values[:periods] for name, values in series.items()}, index),
        weights=pd.DataFrame(weights[:periods], index, assets, copy=False),
        next_weights=pd.DataFrame(weights[-1:], scenario.labels[-1:], assets),
        **own.tables,
    )


def task_wealth_in(tables: RunTables) -> dict[str, float | None] | None:
    """Each group's final wealth, for a strategy whose tables have the groups' growth."""
    if tables.task_growth is None:
        return None
    logs = np.log(tables.task_growth.to_numpy()).sum(axis=0)
    return dict(zip(tables.task_growth.columns, map(grown, logs), strict=True))


def _largest_group(history: History, scenario: Scenario) -> Share | None:
    """The group with the largest share of the final wealth."""
    if scenario.tasks.turns or history.weights is None or history.is_signed:
        return None
    arrays = history.arrays
    last = scenario.market.periods - 1
    closing = history.weights[last] * arrays.relatives[last]
    if len(arrays.account_starts) > 2:
        shares = np.add.reduceat(closing, arrays.account_starts[:-1])
    else:
        assets = scenario.view.assets_of(arrays)
        shares = by_group(scenario, dict(zip(assets, closing[:-1], strict=True)))
    if shares.max() == 0:
        return None
    name = list(scenario.tasks.groups)[shares.argmax()]
    return Share(name=name, share=shares.max() / closing.sum())


def identity_of(configured: ConfiguredStrategy, scenario: Scenario) -> Identity:
    """What a summary says that a strategy is."""
    strategy = configured.strategy
    return Identity(
        hindsight=configured.hindsight,
        is_index=configured.is_index,
        lagged=not ignores_lag(strategy, scenario.trading),
        multitask=strategy.multitask,
        reads_slots=strategy.reads_slots,
        strategy=strategy.name,
        about=strategy.about if strategy.origin == "shipped" else "",
        parameters={
            key: value if isinstance(value, str | int | float) else repr(value)
            for key, value in configured.params.items()
        },
    )


def entry_of(configured: ConfiguredStrategy, history: History, scenario: Scenario) -> Entry:
    """A strategy's entry in `summary.json`, as far as its own run tells."""
    strategy = configured.strategy
    metrics = metrics_of(history, scenario)
    cagr = cagr_of(metrics, scenario.clock.years)
    own = {
        "final_wealth": grown(metrics.log_wealth),
        "cagr": cagr,
        "log_wealth": metrics.log_wealth,
        "volatility": metrics.volatility,
        "sharpe": metrics.sharpe,
        "max_drawdown": metrics.max_drawdown,
        "turnover": metrics.turnover,
        "fees_paid": metrics.fees_paid,
        "task_wealth": None,
        "largest_group": _largest_group(history, scenario),
        "sigma": None,
        "b": None,
        **identity_of(configured, scenario),
    }
    figures = cast(Entry, own)
    add_findings(figures, leverage_findings(history, scenario))
    add_findings(figures, in_money(history, scenario, cagr))
    add_findings(figures, in_real_terms(figures, history, scenario))
    add_findings(figures, annual_fee_paid(history, scenario))
    if strategy.reporter is not None:
        add_findings(figures, cast(Findings, strategy.reporter.figures(history, scenario)))
    add_findings(figures, mandate_findings(history, scenario, strategy.passive))
    return figures


def by_group(scenario: Scenario, amounts: dict[str, float]) -> Array:
    """The sum of an amount over each group's assets."""
    return np.array(
        [sum(map(amounts.__getitem__, group)) for group in scenario.tasks.groups.values()]
    )


def span_of(scenario: Scenario) -> Span:
    """The periods that are scored."""
    dates = scenario.market.dates
    return Span(
        periods=scenario.market.periods,
        start=None if dates is None else _day(dates[0]),
        end=None if dates is None else _day(dates[-1]),
        years=scenario.clock.years,
    )


def run_header(scenario: Scenario, kind: str, notices: Sequence[Notice] = ()) -> MarketInputs:
    """The part of a summary that says what went in, with the market's notices and these."""
    market = scenario.market
    header: MarketInputs = {
        "format": FORMAT,
        "kind": kind,
        "version": VERSION,
        "market": market.name,
        "fingerprint": scenario.fingerprint,
        "data_fingerprint": scenario.data_fingerprint,
        **span_of(scenario),
        "opening": _day(market.opening),
        "periods_per_year": scenario.clock.periods_per_year,
        "assets": market.assets,
        "tasks": scenario.tasks.groups,
        "turns": scenario.tasks.turns,
        "options": plain(vars(scenario.trading)),
        "notices": [],
        "notice_details": [],
    }
    add_notices(header, [*market.notices, *notices])
    return header


def _day(date: pd.Timestamp | None) -> str | None:
    return None if date is None else f"{date:%Y-%m-%d}"
