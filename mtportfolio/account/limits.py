"""The limits on a rebalance: which there are, and the order in which they shape a trade."""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.account import events as event
from mtportfolio.account.books import SLACK
from mtportfolio.account.min_trade import skip_small_trades
from mtportfolio.account.participation import largest_trades
from mtportfolio.account.projection import WeightLimits, binding, nearest, weight_limits_of
from mtportfolio.account.turnover import keep_to_budget, turnover_between
from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.options import TradingOptions
from mtportfolio.view.arrays import copy_row
from mtportfolio.view.view import MarketView


class Limit(NamedTuple):
    """A limit, as users know it."""

    key: str  # Its name in summaries and reports
    options: tuple[str, ...]  # Any of these sets it.
    event: int
    binds_passive: bool = False  # Whether it binds buy and hold and the hindsight benchmarks too


LIMITS = (
    Limit("max_leverage", ("max_leverage",), event.MAX_LEVERAGE, binds_passive=True),
    Limit("max_weight", ("max_weight",), event.MAX_WEIGHT),
    Limit("group_limits", ("group_limits", "max_group_weight"), event.GROUP_LIMITS),
    Limit("band", ("band",), event.BAND),
    Limit("max_turnover", ("max_turnover",), event.MAX_TURNOVER),
    Limit("min_trade", ("min_trade",), event.MIN_TRADE),
    Limit("max_participation", ("max_participation",), event.MAX_PARTICIPATION, binds_passive=True),
)


class Limits(NamedTuple):
    """The limits as kernels read them, with rows of work space."""

    weights: WeightLimits
    band: float
    max_turnover: float  # A year, or ∞
    min_trade: float
    largest_trades: Array  # periods × columns, or no rows
    status: Array  # FROZEN also for what is not to be traded
    held: Array  # The holdings, per unit of what is left after costs
    pro_rata: Array  # The pro rata weights, in the same unit
    aim: Array  # The target, within the weight limits
    planned: Array  # The goal before the volume cut it
    goal: Array  # The weights to trade to
    large_only: Array  # The goal without its small trades
    filled: Array  # The holdings after a trade to the goal


def limits_set(trading: TradingOptions) -> list[Limit]:
    """The limits that these options set."""
    given = {name for name, value in vars(trading).items() if value is not None}
    return [limit for limit in LIMITS if given.intersection(limit.options)]


def has_limits(trading: TradingOptions) -> bool:
    """Whether there is a limit that passive strategies are free of."""
    return any(not limit.binds_passive for limit in limits_set(trading))


def without_limits(view: MarketView) -> MarketView:
    """The view without the limits that passive strategies are free of."""
    if not has_limits(view.trading):
        return view
    names = [name for limit in LIMITS if not limit.binds_passive for name in limit.options]
    return view.with_terms(view.rules.without_limits(), **dict.fromkeys(names))


def with_limits_lifted(view: MarketView) -> MarketView:
    """The view without any limit. Gross exposure may go as far as it can without a margin call."""
    free = without_limits(view).with_terms(max_participation=None)
    if view.trading.max_leverage is None:
        return free
    return free.with_terms(max_leverage=(1 - SLACK) / view.trading.maintenance_margin)


def limits_of(view: MarketView) -> Limits:
    """The view's limits, for one account."""
    trading = view.trading
    width = len(view.arrays.columns)
    held, pro_rata, aim, planned, goal, large_only, filled = np.zeros((7, width))
    return Limits(
        weights=weight_limits_of(view),
        band=trading.band or 0.0,
        max_turnover=math.inf if trading.max_turnover is None else trading.max_turnover,
        min_trade=trading.min_trade or 0.0,
        largest_trades=largest_trades(view),
        status=np.zeros(width, np.int8),
        held=held,
        pro_rata=pro_rata,
        aim=aim,
        planned=planned,
        goal=goal,
        large_only=large_only,
        filled=filled,
    )


@inner_kernel
def within_band(limits: Limits, target: Array, held: Array, status: Array) -> bool:
    """Whether no weight is further from its target, within the weight limits, than the band."""
    nearest(limits.weights, target, held, status, limits.aim)
    furthest = 0.0
    for j in range(len(held)):
        furthest = max(furthest, abs(limits.aim[j] - held[j]))
    return furthest <= limits.band


@inner_kernel
def _spend_idle_cash(aim: Array, goal: Array) -> None:
    """Buy what `goal` lacks of the aim, with the cash that it has beyond the aim's."""
    cash = len(aim) - 1
    idle = goal[cash] - aim[cash]
    lacking = 0.0
    for j in range(cash):
        lacking += max(aim[j] - goal[j], 0.0)
    if idle <= 0 or lacking == 0:
        return
    for j in range(cash):
        goal[j] += max(aim[j] - goal[j], 0.0) * idle / lacking
    goal[cash] = aim[cash]


@inner_kernel
def plan_trade(
    limits: Limits, target: Array, held: Array, status: Array, allowance: float, first: bool
) -> int:
    """Write the weights to trade to in `limits.goal`, and return the events.

    `allowance` is the turnover that may be spent. If this is the `first` purchase, what the idle
    cash pays for is bought besides.
    """
    aim = limits.aim
    goal = limits.goal
    stranded = nearest(limits.weights, target, held, status, aim)
    events = binding(limits.weights, aim)
    if events and stranded > SLACK:
        events |= event.STRANDED

    copy_row(aim, goal)
    shortened = 0
    if allowance < np.inf and keep_to_budget(limits.weights, held, aim, status, allowance, goal):
        shortened |= event.MAX_TURNOVER
    if limits.min_trade > 0 and skip_small_trades(
        limits.weights, held, status, limits.min_trade, goal, limits.large_only
    ):
        shortened |= event.MIN_TRADE

    if first:
        _spend_idle_cash(aim, goal)
        only_buys = allowance == 0
        if only_buys or turnover_between(goal, aim) <= SLACK:
            return events
    return events | shortened
