"""Running strategies:

the view  ->  a strategy's targets  ->  overlays  ->  the account  ->  its history
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mtportfolio.account.account import Account, is_plain, on_paper, replay
from mtportfolio.account.history import History, RecordLevel
from mtportfolio.account.limits import without_limits
from mtportfolio.account.targets import STATED, Targets, at_periods, with_cash
from mtportfolio.engine.parameters import Params
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy, Overlay, Planner, Strategy, Trader
from mtportfolio.errors import InputError, StrategyError, as_typed
from mtportfolio.market.market import INDEX, Market
from mtportfolio.market.tasks import Tasks
from mtportfolio.options import TradingOptions
from mtportfolio.view.view import MarketView

_MAX_KEPT_TARGETS = 8_000_000  # Weights. Larger tables of targets are made again when needed.

OpenAccount = Callable[[MarketView, int, RecordLevel], Account]


def run_all(
    scenario: Scenario, strategies: Sequence[ConfiguredStrategy], level: RecordLevel
) -> list[History]:
    """Each strategy's history over the scenario's periods."""
    histories = run_on(scenario.view, strategies, level, scenario.overlays)
    return [history.since(scenario.first) for history in histories]


def run_on(
    view: MarketView,
    strategies: Sequence[ConfiguredStrategy],
    level: RecordLevel,
    overlays: Sequence[Overlay] = (),
    open_account: OpenAccount = Account,
) -> list[History]:
    """Each strategy's history over a whole view. Those that can share work are run together.

    `open_account` makes the account that a `Trader` is given.
    """
    overlays = [
        overlay for overlay in overlays if getattr(view.trading, overlay.option) is not None
    ]
    batches: dict[object, list[int]] = {}
    for position, configured in enumerate(strategies):
        _check_size(view, configured)
        named = tuple(filter(configured.names, view.reserved))
        overlaid = bool(overlays) and not configured.is_benchmark
        key = (configured.strategy.rule, configured.strategy.passive, named, overlaid)
        batches.setdefault(key, []).append(position)

    histories: dict[int, History] = {}
    for positions in batches.values():
        batch = [strategies[position] for position in positions]
        found = _run_batch(view, batch, level, overlays, open_account)
        for position, history in zip(positions, found, strict=True):
            histories[position] = _checked(view, strategies[position], history, level)
    return [histories[position] for position in range(len(strategies))]


def view_for(view: MarketView, configured: ConfiguredStrategy) -> MarketView:
    """The view that a strategy trades: with the assets that it names, and its own limits."""
    reserved = tuple(asset for asset in view.reserved if not configured.names(asset))
    if reserved != view.reserved:
        view = replace(view, reserved=reserved)
    return without_limits(view) if configured.strategy.passive else view


def _run_batch(
    view: MarketView,
    batch: Sequence[ConfiguredStrategy],
    level: RecordLevel,
    overlays: Sequence[Overlay],
    open_account: OpenAccount,
) -> Iterator[History]:
    first = batch[0]
    view = view_for(view, first)
    cells = [configured.params for configured in batch]
    if first.is_index:
        yield from (_index_history(view, first.strategy) for _ in batch)
    elif overlays and not first.is_benchmark:
        # The strategy trades a paper account, so it never sees what the overlays do.
        recorded = max(level, RecordLevel.WEIGHTS)
        rule = first.strategy.rule
        for paper in _trade(view, on_paper(view), rule, cells, recorded, open_account):
            yield replay(view, _overlaid(view, paper, overlays), level)
    else:
        yield from _trade(view, view, first.strategy.rule, cells, level, open_account)


def _trade(
    view: MarketView,
    account_view: MarketView,
    rule: Planner | Trader,
    cells: Sequence[Params],
    level: RecordLevel,
    open_account: OpenAccount = Account,
) -> Iterator[History]:
    """Let a rule decide on one view, for accounts that have the terms of another."""
    if isinstance(rule, Trader):
        if rule.sees_weights:
            level = max(level, RecordLevel.WEIGHTS)
        for params in cells:
            account = open_account(account_view, rule.kind, level)
            rule.trade(view, account, **params)
            yield account.history()
        return

    histories = None
    if rule.on_paper is not None and is_plain(view):
        histories = rule.on_paper(view, cells, level)
    if histories is not None:
        yield from histories
        return
    for targets in rule.plan(view, cells, level):
        yield replay(account_view, targets, level)


def _overlaid(view: MarketView, paper: History, overlays: Sequence[Overlay]) -> Targets:
    """A paper account's weights as the overlays leave them, at each rebalance.

    A strategy that is holding still is left alone, unless an overlay bites or has just ceased to.
    """
    traded = paper.traded
    periods = np.flatnonzero(view.scheduled | traded)
    weights = with_cash(view, paper.asset_weights(len(view.market.assets)))
    before = weights[periods, :-1]
    after = before
    for overlay in overlays:
        after = overlay.apply(view, getattr(view.trading, overlay.option), periods, after)
    removed = (before - after).sum(axis=1)
    weights[periods, :-1] = after
    weights[periods, -1] += removed

    bites = removed > 0
    ordered = traded
    ordered[periods] |= bites | np.append(False, bites[:-1])
    if paper.targets is None:
        ordered |= view.scheduled
    else:
        ordered |= paper.targets.rows >= 0
    return replace(at_periods(weights, ordered, STATED), details=paper.details)


def _index_history(view: MarketView, index: Strategy) -> History:
    """The index as the only asset of an account that pays nothing, and gets the same flows."""
    if INDEX not in view.market.series:
        raise InputError(f"The row {INDEX} needs a series. Give {as_typed('--index')}.")
    relatives = pd.DataFrame({INDEX: view.market.series[INDEX]}, view.market.relatives.index)
    market = Market(INDEX, relatives, np.ones((len(relatives) + 1, 1), bool), view.market.opening)
    trading = TradingOptions(fee_bps=0, lag=view.trading.lag, initial=view.trading.opening_balance)
    own = MarketView(
        market, trading, view.clock, Tasks({INDEX: [INDEX]}), start=view.start, flows=view.flows
    )
    history = next(_trade(own, own, index.rule, [{}], RecordLevel.RETURNS))
    nothing = np.zeros(view.length)
    return History(
        view.arrays, history.growth, nothing, nothing, events=history.events, money=history.money
    )


def _check_size(view: MarketView, configured: ConfiguredStrategy) -> None:
    size = len(view.market.assets)
    if size > configured.strategy.most_assets:
        raise InputError(
            f"{configured.label} takes at most {configured.strategy.most_assets:,} assets, and "
            f"{view.market.name} has {size:,}. Use fewer assets."
        )


def _checked(
    view: MarketView, configured: ConfiguredStrategy, history: History, level: RecordLevel
) -> History:
    """The history of a sound run, without what is not worth its memory."""
    # A weight that is not a number spoils the account for good, so the last period tells.
    if not 0 < history.growth[-1] < math.inf:
        when = view.when(int(np.isfinite(history.growth).argmin()))
        raise StrategyError(f"{configured.label} gave weights that are not numbers for {when}.")
    if level == RecordLevel.RETURNS:
        history.weights = None
        history.targets = None
    elif history.targets is not None and history.targets.weights.size > _MAX_KEPT_TARGETS:
        history.targets = None
    return history
