"""What a strategy wants at the next close, and whether a rebalance is due there."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from mtportfolio.account import events as event
from mtportfolio.account.account import Account
from mtportfolio.account.history import History, RecordLevel
from mtportfolio.account.targets import NO_ORDER, REPLICA, Order
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.overlays import Overlay, acts_at, turned_on
from mtportfolio.engine.run import OpenAccount, checked, targets_of, view_for
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy, Trader
from mtportfolio.errors import InputError, as_typed
from mtportfolio.strategies.adapters.tables import WeightsStrategy
from mtportfolio.view.view import MarketView


class Decision(NamedTuple):
    """The backtest, carried on to the next close. Weights are in the view's columns, cash last.

    Attributes:
        view: The view that the strategy trades.
        backtest: The record of its account, over that whole view.
        account: That account as it comes to the close, before its trade.
        after: Its weights after the trade.
        events: What happened to it at the close.
        standing: What the strategy aims at, after overlays and before limits, if it has said.
        ordered: Whether that is ordered at this close.
        rebalances: Whether there is a trade to the target: a new order, or one that is unfinished.
        due: Whether there is such a trade, or the strategy was asked for one.
    """

    view: MarketView
    backtest: History
    account: Account
    after: Array
    events: int
    standing: Order | None
    ordered: bool
    rebalances: bool
    due: bool

    @property
    def before(self) -> Array:
        """The backtest's weights as it comes to the close."""
        return self.account.held

    @property
    def target(self) -> Array | None:
        """The standing target, as weights that sum to 1."""
        if self.standing is None:
            return None
        return np.asarray(self.standing.weights / self.standing.weights.sum())


class _ShowingRealHoldings(Account):
    """The backtest's account, which shows a rule the real holdings when it asks for the last time.

    A rule never sees what an overlay does. So while one is holding money back, the rule is shown
    what it would hold without it, as usual.
    """

    def __init__(
        self,
        real: Array,
        overlays: Sequence[Overlay],
        view: MarketView,
        kind: int,
        level: RecordLevel,
    ) -> None:
        super().__init__(view, kind, level)
        self._real = real
        self._overlays = overlays

    def known_holdings(self) -> Array:
        if self.period == self.view.length - 1:
            last = np.flatnonzero(self.view.scheduled[: self.period])[-1:]
            if not acts_at(self.view, self._overlays, last, self.log.weights[last]).any():
                return self._real
        return super().known_holdings()


def _unforeseen_rebalances(view: MarketView, events: Array) -> Array:
    """If a price has just returned, the events of the backtest's trades to its target since.

    Under a lag, the orders for those closes were listed while the asset could not be traded. So a
    real account has that trade still to make.
    """
    priced = view.market.priced
    has_returned = (priced[-1] & ~priced[-2]).any()
    already_listed = events[view.market.periods : view.length - 1]
    return np.asarray(already_listed[has_returned & (already_listed & event.REBALANCE != 0)])


def decide(scenario: Scenario, configured: ConfiguredStrategy, held: Array | None) -> Decision:
    """Run the backtest, and carry it on with prices standing still until the lag has passed.

    `held` has the real account's weights before any deposit, if they are known.
    """
    view = view_for(scenario.view, configured)
    overlays = turned_on(view, scenario.overlays)
    rule = configured.strategy.rule
    open_account: OpenAccount = Account
    if isinstance(rule, Trader) and rule.sees_weights and held is not None:
        open_account = partial(_ShowingRealHoldings, held, overlays)
    [targets] = targets_of(view, [configured], RecordLevel.WEIGHTS, overlays, open_account)

    account = Account(view, targets.kind, RecordLevel.WEIGHTS)
    account.follow(targets, stop=view.market.periods)
    at_last_price = account.at_close()
    account.follow(targets, stop=view.length - 1)
    arriving = account.at_close()
    account.follow(targets)
    backtest = checked(view, configured, account.history(), RecordLevel.WEIGHTS)

    ruined = backtest.ruined_in()
    if ruined is not None:
        raise InputError(
            f"The backtest of {configured.label} was ruined by {view.when(ruined)}, so it has no "
            f"orders. Use less leverage, or a later {as_typed('--trade-from')}."
        )

    after = account.log.weights[-1]
    events = int(account.log.events[-1])
    scheduled = bool(view.scheduled[-1])
    standing = account.standing
    ordered = bool(targets.rows[-1] != NO_ORDER)
    rebalances = events & event.REBALANCE != 0
    if targets.kind == REPLICA and not rebalances:
        # Such a strategy states no target. It is followed by copying what its backtest holds.
        standing = Order(after, REPLICA)
        ordered = rebalances = scheduled
    elif targets.kind == REPLICA and events & event.FINISHING:
        standing = Order(account.heading_for, REPLICA)
    unforeseen = _unforeseen_rebalances(view, account.log.events)
    if held is not None and len(unforeseen):
        rebalances = True
        if (unforeseen & event.FINISHING).all():
            arriving.take_back_finishing(at_last_price)
        else:
            ordered = True
    is_asked = scheduled and not isinstance(configured.strategy, WeightsStrategy)
    return Decision(
        view=view,
        backtest=backtest,
        account=arriving,
        after=after,
        events=events,
        standing=standing,
        ordered=ordered,
        rebalances=rebalances,
        due=rebalances or is_asked,
    )
