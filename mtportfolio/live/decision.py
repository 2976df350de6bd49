"""What a strategy wants at the next close, and whether a rebalance is due there."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from mtportfolio.account import events as event
from mtportfolio.account.account import Account
from mtportfolio.account.books import SLACK
from mtportfolio.account.history import History, RecordLevel
from mtportfolio.account.targets import HOLDINGS, with_cash
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.run import OpenAccount, run_on, view_for
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy, Overlay, Trader
from mtportfolio.strategies.adapters.tables import WeightsStrategy
from mtportfolio.view.view import MarketView


class Decision(NamedTuple):
    """The backtest, carried on to the next close. Weights are in the view's columns, cash last.

    Attributes:
        view: The view that the strategy trades.
        history: The backtest's account, over that whole view.
        before: Its weights in the period before that close.
        after: Its weights after the close.
        events: What happened to it at the close.
        target: What the strategy aims at, after overlays and before limits, if it has said.
        rebalances: Whether there is a trade to the target: a new order, or one that is unfinished.
        due: Whether there is such a trade, or the strategy was asked for one.
        sees_holdings: Whether the strategy is a user's rule that is shown what is held.
    """

    view: MarketView
    history: History
    before: Array
    after: Array
    events: int
    target: Array | None
    rebalances: bool
    due: bool
    sees_holdings: bool


class _ShowingRealHoldings(Account):
    """The backtest's account, which shows a rule the real holdings when it asks for the last time.

    A rule never sees what an overlay does. So while one is holding money back, the rule is shown
    its paper account as usual.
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
        if self.period == self.view.length - 1 and not self._is_overlaid():
            return self._real
        return super().known_holdings()

    def _is_overlaid(self) -> bool:
        """Whether an overlay took anything out at the last rebalance."""
        last = np.flatnonzero(self.view.scheduled[: self.period])[-1:]
        weights = self.books.log.weights[last, :-1]
        for overlay in self._overlays:
            setting = getattr(self.view.trading, overlay.option)
            if setting is None:
                continue
            if overlay.apply(self.view, setting, last, weights).sum() < weights.sum() - SLACK:
                return True
        return False


def decide(scenario: Scenario, configured: ConfiguredStrategy, held: Array | None) -> Decision:
    """Replay the history, and carry it on with prices standing still until the lag has passed.

    `held` has the real account's weights, if they are known.
    """
    rule = configured.strategy.rule
    sees_holdings = isinstance(rule, Trader) and rule.sees_weights
    open_account: OpenAccount = Account
    if sees_holdings and held is not None:
        open_account = partial(_ShowingRealHoldings, held, scenario.overlays)
    [history] = run_on(
        scenario.view, [configured], RecordLevel.WEIGHTS, scenario.overlays, open_account
    )

    view = view_for(scenario.view, configured)
    last_two = history.since(view.length - 2)
    before, after = with_cash(view, last_two.asset_weights(len(view.assets)))
    events = 0 if history.events is None else int(history.events[-1])
    scheduled = bool(view.scheduled[-1])
    rebalances = events & event.REBALANCE != 0
    target = history.standing
    if history.kind == HOLDINGS and not rebalances:
        # Such a strategy states no target. It is followed by copying what its backtest holds.
        target = after
        regroups = history.events is None and history.traded[-1]
        rebalances = scheduled or bool(regroups)
    is_asked = scheduled and not isinstance(configured.strategy, WeightsStrategy)
    return Decision(
        view=view,
        history=history,
        before=before,
        after=after,
        events=events,
        target=None if target is None else target / target.sum(),
        rebalances=rebalances,
        due=rebalances or is_asked,
        sees_holdings=sees_holdings,
    )
