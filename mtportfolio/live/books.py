"""What a journal knows of the account beyond today's holdings.

That is the orders that are still pending, the money that has just been paid in, and the money that
is set aside for a withdrawal and has not left.
"""

from typing import NamedTuple

from mtportfolio.account.books import SLACK
from mtportfolio.errors import InputError, as_typed, listing
from mtportfolio.live.holdings import Holdings
from mtportfolio.live.income import DIVIDEND_DELAY, Income, income_after
from mtportfolio.live.journal import Recent, statement_of
from mtportfolio.live.reconcile import Reconciliation, reconcile, set_aside_after
from mtportfolio.live.splits import split_since
from mtportfolio.notices import notify
from mtportfolio.options import OrderOptions
from mtportfolio.storage.journal import Entry, Statement
from mtportfolio.view.view import MarketView


class Payments(NamedTuple):
    """The money that comes in and goes out.

    Attributes:
        deposit: What has been paid in since the last day, and is still in the cash.
        withdrawal: All that is to be taken out.
        carried: The part of that which an earlier run has set aside.
    """

    deposit: float
    withdrawal: float
    carried: float = 0.0


class Books(NamedTuple):
    """An account as its journal shows it today.

    Attributes:
        holdings: Today's, once the pending orders are made.
        reconciliation: That with the previous day, if there is one.
        is_recorded: Whether an earlier run of today has recorded these very holdings.
        is_ahead_of_prices: Whether they show orders for a close after the last prices.
    """

    statement: Statement
    holdings: Holdings
    payments: Payments
    reconciliation: Reconciliation | None
    is_recorded: bool
    is_ahead_of_prices: bool


def books_of(holdings: Holdings, recent: Recent, view: MarketView, asked: OrderOptions) -> Books:
    """Bring the journal up to today's holdings."""
    same_day = recent.same_day
    stated = asked.deposit
    if stated is None and same_day is not None and same_day.get("deposit_stated"):
        stated = same_day["deposit"]
    statement = statement_of(holdings, recent, view, stated)
    fee_bps = view.trading.fee_bps

    found = None
    may_have_left = set_aside_after(recent.earlier) if recent.earlier else 0.0
    carried = 0.0
    deposit = statement["deposit"]
    if same_day is not None:
        carried = set_aside_after([*recent.earlier, same_day])
    if same_day is not None and carried > 0:
        # The money may have left since today's earlier run, although no close has passed.
        since_then = reconcile(same_day, {**statement, "deposit": 0.0}, [], carried, fee_bps)
        may_have_left = max(may_have_left, since_then.taken_out)
        carried = since_then.set_aside
    if recent.previous is not None:
        found = reconcile(recent.previous, statement, recent.earlier, may_have_left, fee_bps)
        deposit = _unspent_deposit(found)
        if same_day is None:
            carried = found.set_aside

    after_pending = _with_pending(holdings, statement, recent, view)
    # What today's earlier run set aside has still to be raised, as its orders are being replaced.
    raised = carried if same_day is None else min(carried, found.set_aside if found else 0.0)
    withdrawal = _withdrawal(asked.withdraw, carried, after_pending)
    return Books(
        statement=statement,
        holdings=after_pending,
        payments=Payments(deposit, withdrawal, min(raised, withdrawal)),
        reconciliation=found,
        is_recorded=same_day is not None and _are_alike(same_day, statement),
        is_ahead_of_prices=same_day is not None and _shows_orders(statement, same_day, recent),
    )


def _unspent_deposit(found: Reconciliation) -> float:
    """The new money to invest, less what the user has bought with it already.

    A small sum that was not stated may be a dividend, so it is no reason to trade.
    """
    paid_in = found.deposit + found.large_inflow
    return max(paid_in - max(found.unlisted, 0.0), 0.0)


def unstated_deposit(books: Books, recent: Recent) -> float:
    """The money that the journal's report will count as paid in today, beyond what was stated."""
    found = books.reconciliation
    if found is None or recent.previous is None:
        return 0.0
    today = (recent.previous, books.statement, found, False)
    if Income().unstated_flow(*today) <= 0:
        return 0.0  # Earlier days could only explain more, so they need not be read.
    # A dividend of the later half may have been paid, and those of the earlier half show whether.
    entries = recent.entries_within(2 * DIVIDEND_DELAY)
    return income_after(entries).unstated_flow(*today)


def _are_alike(one: Statement, other: Statement) -> bool:
    return all(one[key] == other[key] for key in ("shares", "cash", "deposit"))


def _shows_orders(statement: Statement, same_day: Entry, recent: Recent) -> bool:
    """Whether the holdings have changed since today's earlier run by trades that were open then."""
    if statement["shares"] == same_day["shares"]:
        return False
    ordered: dict[str, float] = {}
    for entry in (*recent.pending, same_day):
        for trade in entry["trades"]:
            ordered[trade["asset"]] = ordered.get(trade["asset"], 0.0) + trade["trade"]
    towards_orders = 0.0
    others = 0.0
    bought = 0.0
    for asset in same_day["shares"].keys() | statement["shares"].keys():
        shares = statement["shares"].get(asset, 0.0) - same_day["shares"].get(asset, 0.0)
        value = shares * statement["prices"].get(asset, 0.0)
        bought += value
        if shares * ordered.get(asset, 0.0) > 0:
            towards_orders += abs(value)
        else:
            others += abs(value)
    # A corrected count of shares is no trade, since the cash does not move to match it.
    unpaid = abs(statement["cash"] - same_day["cash"] + bought)
    return towards_orders > 2 * (others + unpaid)


def _withdrawal(asked: float | None, carried: float, holdings: Holdings) -> float:
    """The money to be taken out in all. What the user asks for replaces what was set aside."""
    if carried == 0:
        return asked or 0.0
    if asked is None:
        text = (
            f"{carried:,.2f} stays set aside until you take it out. {as_typed('--withdraw', 0)} "
            "cancels that."
        )
        notify("set-aside", "caution", text)
        return min(carried, holdings.value)
    if asked != carried:
        text = f"{asked:,.2f} is now set aside in all, in place of {carried:,.2f}."
        notify("set-aside", "caution", text)
    return asked


def _with_pending(
    holdings: Holdings, statement: Statement, recent: Recent, view: MarketView
) -> Holdings:
    """The holdings once the orders for closes after today's are made, at today's prices."""
    column = {asset: j for j, asset in enumerate(view.assets)}
    shares = holdings.shares.copy()
    cash = holdings.cash
    split_assets = []
    for entry in recent.pending:
        for trade in entry["trades"]:
            if trade["asset"] not in column:
                cash -= max(trade["value"], 0.0)
                continue
            split = split_since(entry, trade, statement)
            if split != 1:
                split_assets.append(f"{trade['asset']} ({trade['trade'] * split:+,.10g} shares)")
            j = column[trade["asset"]]
            traded = trade["trade"] * split
            if view.trading.max_leverage is None:
                traded = max(traded, -shares[j])
            shares[j] += traded
            cash -= traded * holdings.prices[j] + trade["fee"]

    after = holdings._replace(shares=shares, cash=cash)
    if after.value <= SLACK * holdings.value:
        raise InputError(f"The pending orders in the journal {recent.folder} empty the account.")
    closes = [entry["trade_at"] for entry in recent.pending if entry["trades"]]
    if closes:
        text = f"The journal's orders for {', '.join(closes)} are counted as if they were made."
        notify("pending-orders", "info", text)
    if split_assets:
        text = (
            f"After a split, these pending orders are counted in new shares: "
            f"{listing(split_assets)}. See that your broker has them so."
        )
        notify("pending-split", "serious", text)
    return after
