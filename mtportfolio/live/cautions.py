"""What a reader should know about some orders, short of a doubt that stops them."""

import numpy as np

from mtportfolio.account import events as event
from mtportfolio.account.limits import has_limits
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy
from mtportfolio.errors import as_typed, listing
from mtportfolio.live.aim import idle_cash
from mtportfolio.live.decision import Decision
from mtportfolio.live.holdings import Holdings, misplaced
from mtportfolio.live.reconcile import Reconciliation
from mtportfolio.live.signed import is_signed
from mtportfolio.live.trades import Plan
from mtportfolio.notices import notify
from mtportfolio.options import OrderOptions
from mtportfolio.storage.journal import Statement

# These explain today's trades or offer others, so they would mislead when trades are withheld.
ABOUT_TRADES = frozenset(
    {"not-due", "idle-cash", "far-from-weights", "missed-trades", "deposit-found"}
)
_NAMED = 5  # Assets or dates that one notice names
_FAR = 0.1  # Of an account
_DAYS_IN_A_YEAR = 260  # Weekdays
_LIMITS = {
    event.MAX_LEVERAGE: "the limit on leverage",
    event.MAX_WEIGHT: "the limits on weights",
    event.GROUP_LIMITS: "the limits on groups",
    event.BAND: "the band",
    event.MAX_TURNOVER: "the turnover budget",
    event.MIN_TRADE: "the minimum trade",
    event.MAX_PARTICIPATION: "the limit on participation",
}


def notify_of_timing(scenario: Scenario) -> None:
    """Say what cannot be traded at the next close, and whether that close is in doubt."""
    market = scenario.market
    unpriced = market.relatives.columns[~market.priced[-1]].tolist()
    if unpriced:
        text = f"These have no price on the last date, so are not traded: {listing(unpriced)}."
        notify("not-traded", "caution", text)
    if _holidays_matter(scenario):
        text = (
            "The exchange is not known, so a holiday could make these orders miss a rebalance or "
            f"repeat one. Give {as_typed('--calendar')}, such as XNYS for New York."
        )
        notify("no-calendar", "caution", text)


def _holidays_matter(scenario: Scenario) -> bool:
    """Whether the dates decide the trades, and the past year has holidays that nothing names."""
    trading = scenario.trading
    days = scenario.view.clock.days
    if days is None or scenario.clock.trading_days > 1:
        return False
    if trading.calendar or scenario.view.next_date or isinstance(trading.rebalance, int):
        return False
    if trading.rebalance == "every" and not scenario.tasks.turns:
        return False
    recent = days[-_DAYS_IN_A_YEAR:].astype("datetime64[D]")
    return bool(np.busday_count(recent[:-1] + np.timedelta64(1, "D"), recent[1:]).any())


def _notify_of_events(events: int) -> None:
    bound = [name for bit, name in _LIMITS.items() if events & bit]
    if bound:
        notify("limited", "info", f"These weights were shaped by {listing(bound)}.")
    if events & event.MARGIN_CALL:
        text = (
            "The longs and shorts are too large for the maintenance margin, so they are scaled "
            f"down to {as_typed('--max-leverage')}. Your broker may not wait for the close."
        )
        notify("margin-call", "caution", text)
    if events & event.STRANDED:
        text = "The limits leave money in cash, as the target has too few assets to take it."
        notify("left-in-cash", "caution", text)
    if events & event.BREACH:
        text = (
            "A limit will be breached after these trades, because a position is frozen, a trade "
            "is too large for one day, or a group with a minimum has nothing to buy."
        )
        notify("breach", "serious", text)


def _notify_if_no_target(decision: Decision) -> None:
    if decision.target is None:
        notify("never-traded", "caution", "The strategy has given no weights yet.")


def notify_of_weights(decision: Decision) -> None:
    """Say what shaped the backtest's next weights."""
    _notify_of_events(decision.events)
    _notify_if_no_target(decision)
    if not decision.due:
        notify("not-due", "caution", "No rebalance is due then, so these are the drifted weights.")


def notify_of_plan(decision: Decision, holdings: Holdings, plan: Plan, asked: OrderOptions) -> None:
    """Say what shaped a real account's trades, or why it has none."""
    _notify_of_events(plan.aim.events)
    _notify_if_no_target(decision)
    if not decision.due:
        reason = _off_schedule(holdings, plan, asked)
        notify("not-due", "caution", f"No rebalance is due then, {reason}")
    if decision.due or plan.aim.rebalanced or asked.withdraw:
        return
    _notify_if_far(decision, holdings)
    idle = idle_cash(decision, holdings)
    if idle > 0 and not plan.trades.any() and not is_signed(decision, holdings):
        text = (
            f"{idle:,.2f} of cash waits for the next rebalance. {as_typed('--buy-only', True)} "
            "invests it now."
        )
        notify("idle-cash", "caution", text)


def _off_schedule(holdings: Holdings, plan: Plan, asked: OrderOptions) -> str:
    if asked.buy_only and plan.trades.any():
        return "but the cash is invested towards the target."
    if asked.buy_only:
        return "and there is too little spare cash to buy anything that is under its target."
    if asked.force and not plan.trades.any():
        return "and the account is as near to the target as it can trade."
    if asked.force:
        return f"but {as_typed('--force')} was given, so the account trades to the target."
    if plan.aim.rebalanced and holdings.is_new:
        return "but the account is new, so it buys the target."
    if plan.aim.rebalanced:
        return "but the account's purchases are not finished."
    if plan.aim.events & event.MARGIN_CALL:
        return "but the margin calls for these trades."
    if asked.withdraw:
        return "so the withdrawal comes from spare cash, and then from all holdings in proportion."
    if (plan.trades * holdings.shares < 0).any():
        return "but what is not a member must be sold or covered."
    if plan.trades.any():
        return "but the deposit is invested in proportion to the holdings."
    return f"so no trades are listed. {as_typed('--force', True)} lists those to the target."


def _notify_if_far(decision: Decision, holdings: Holdings) -> None:
    """An account may wait far from both the backtest's drifted weights and its target."""
    held = holdings.weights
    share = misplaced(held, decision.after)
    if share < _FAR or decision.target is None or misplaced(held, decision.target) < _FAR:
        return
    j = int(np.abs(held - decision.after)[:-1].argmax())
    breach = ", and may be outside its limits" if has_limits(decision.view.trading) else ""
    distance = f"with {share:.0%} of it placed otherwise"
    if is_signed(decision, holdings):  # Its positions are not parts of one whole.
        distance = f"by trades worth {np.abs(held - decision.after)[:-1].sum():.0%} of its value"
    text = (
        f"The account is far from these weights, {distance}{breach}. "
        f"{decision.view.assets[j]} is {held[j]:.1%} of it, against "
        f"{decision.after[j]:.1%}. {as_typed('--force', True)} trades now."
    )
    notify("far-from-weights", "serious", text)


def notify_of_unstated_deposit(money: float, found: Reconciliation, statement: Statement) -> None:
    """Say so if new cash is taken for a deposit, since it may be income or a slip."""
    if money <= 0:
        return
    text = f"{money:,.2f} of new cash is taken for a deposit, as nothing else explains it."
    if not found.large_inflow:
        whole = f"{found.deposit + money:.2f}"
        text += f" To invest it now, give {as_typed('--deposit', placeholder=whole)}."
    if not (statement.get("deposit_stated") or found.large_inflow):
        text += f" If it is a dividend or interest, give {as_typed('--deposit', 0)}."
    notify("deposit-found", "caution", text)


def notify_of_missed_trades(found: Reconciliation, missed_closes: list[str]) -> None:
    """Say which trades were missed since the journal's last day, when no rebalance makes up."""
    sentences = []
    unfilled = [
        f"{one.asset} has {one.shares:,.10g} shares in place of {one.expected:,.10g}"
        for one in found.positions
        if one.ordered != 0 and not one.as_listed
    ]
    if unfilled:
        sentences.append(f"The last orders were not made as listed: {listing(unfilled, _NAMED)}.")
    if missed_closes:
        sentences.append(f"The rebalance of {listing(missed_closes, _NAMED)} was missed.")
    if sentences:
        sentences.append(f"{as_typed('--force', True)} trades to the target now.")
        notify("missed-trades", "caution", " ".join(sentences))


def notify_of_inherited_drift(scenario: Scenario, configured: ConfiguredStrategy) -> None:
    """Say so if a new account would copy shares of money that only the backtest's past explains."""
    if scenario.trading.trade_from or scenario.days is None:
        return
    shares_account = scenario.tasks.turns or scenario.trading.slot_family.market_wide
    has_accounts = configured.strategy.multitask and not shares_account
    has_groups = has_accounts and len(scenario.tasks.groups) > 1
    if has_groups and scenario.trading.drifts:
        between = "groups"
    elif configured.strategy.passive:
        between = "assets"
    else:
        return
    option = as_typed("--trade-from", scenario.when(scenario.length - 2))
    text = (
        f"This new account takes over {scenario.clock.years:.1f} years of the backtest's drift "
        f"between {between}. To start afresh, give {option}, now and on every later day."
    )
    notify("inherited-drift", "caution", text)
