"""Breaks: the changes in the holdings that a reconciliation cannot clear, and so are in doubt.

Shares that come or go with no cash to match, and cash that goes with no withdrawal, are a break if
they are a large part of the account. A holding that vanishes unpaid, or is off by a split's ratio,
is one at any size, and so is cash whose row has vanished. Cash that arrives is a deposit, and never
a break.
"""

import math

from mtportfolio.errors import as_typed, listing
from mtportfolio.live.reconcile import Position, Reconciliation
from mtportfolio.live.splits import is_off_by_a_split
from mtportfolio.storage.journal import Statement

# Of an account. A smaller error moves the next trades about as much as a day's prices do.
_LARGE = 0.02
_CENT = 0.01
_NAMED = 5  # Assets that one message names


def break_in(found: Reconciliation, earlier: Statement, states_cash: bool) -> str | None:
    """Some sentences on what is wrong with the holdings, if anything is."""
    fault = _odd_holdings(found) or _unpaid_shares(found) or _lost_value(found)
    if fault is None and not states_cash:
        fault = _vanished_cash(found, earlier)
    since = earlier["day"]
    return fault and f"The holdings do not follow from those of {since} and its orders. {fault}"


def _counts(positions: list[Position]) -> str:
    largest_first = sorted(positions, key=lambda position: -abs(position.excess))
    texts = [
        f"{position.asset} has {position.shares:,.10g} shares in place of {position.expected:,.10g}"
        for position in largest_first
    ]
    return listing(texts, _NAMED)


def _odd_holdings(found: Reconciliation) -> str | None:
    """The breaks that count at any size."""
    unsplit = [position.asset for position in found.positions if position.unapplied_split != 1]
    if unsplit:
        return (
            f"The prices of {listing(unsplit, _NAMED)} show a split, and the shares do not. Wait "
            "until your broker has applied it."
        )
    slippage = found.slippage
    unpaid = [one for one in found.positions if _is_unpaid(one, found.unexplained, slippage)]
    split = [position for position in unpaid if _looks_split(position)]
    if split:
        return (
            f"{_counts(split)}, as after a split that the prices do not show. Wait until they do."
        )
    vanished = [one for one in found.positions if one.shares == 0 and one.unlisted != 0]
    if any(position.shares == 0 for position in unpaid):
        return f"{_counts(vanished)}, and no cash came in for that. Is a row missing?"
    if {position.unlisted > 0 for position in vanished} == {True, False}:
        # A sale would have paid for a cover, so the cash cannot show whether they were made.
        return f"{_counts(vanished)}. Are rows missing, or did you close longs and shorts?"
    if vanished and found.large_inflow:  # A deposit could hide that no sale was made.
        return (
            f"{_counts(vanished)}, and the cash that came in does not match that. Is a row "
            f"missing? If you sold and also paid in, give {as_typed('--deposit')}."
        )
    return None


def _vanished_cash(found: Reconciliation, earlier: Statement) -> str | None:
    """A lost row of cash must not pass for a withdrawal that has left, or for a charge."""
    expected = found.taken_out - found.unexplained
    had_cash = earlier["cash"] != 0 or found.taken_out > 0
    if not had_cash or abs(expected) < _CENT:
        return None
    return (
        f"They have no row of cash, where about {expected:,.2f} was expected. Add the row, with 0 "
        "if the money has left."
    )


def _is_unpaid(position: Position, unexplained: float, slippage: float) -> bool:
    """Whether a holding has unlisted shares, and the cash has not moved to match half of them."""
    unlisted = position.unlisted
    if unlisted == 0:
        return False
    unmatched = unexplained if unlisted > 0 else -unexplained
    slippage_of_others = slippage - position.slippage
    return unmatched - slippage_of_others > abs(unlisted) / 2


def _looks_split(position: Position) -> bool:
    """Whether a split would give its shares, either after its order was made or before."""
    return is_off_by_a_split(position.shares, position.expected) or is_off_by_a_split(
        position.shares - position.ordered, position.held
    )


def _is_large(money: float, found: Reconciliation) -> bool:
    return money > _LARGE * found.value + found.slippage


def _excess(found: Reconciliation) -> float:
    return math.fsum(position.excess for position in found.positions)


def _unpaid_shares(found: Reconciliation) -> str | None:
    # A purchase that was not filled lowers the excess, and must not hide shares that have appeared.
    unpaid = min(max(_excess(found), found.unlisted), found.unexplained)
    if not _is_large(unpaid, found):
        return None
    gained = [position for position in found.positions if position.excess > 0]
    return (
        f"{_counts(gained)}, and no cash went out for {unpaid:,.2f} of that. If you bought them "
        f"with new money, give {as_typed('--deposit', placeholder='MONEY')}."
    )


def _lost_value(found: Reconciliation) -> str | None:
    lost = -found.unexplained
    if not _is_large(lost, found):
        return None
    lacking = [position for position in found.positions if position.excess < 0]
    if -_excess(found) > lost / 2:
        return f"{_counts(lacking)}, and {lost:,.2f} of that has not come in as cash."
    if found.deposit:
        return f"With the deposit of {found.deposit:,.2f}, there should be {lost:,.2f} more cash."
    return (
        f"{lost:,.2f} of cash has gone, which no earlier {as_typed('--withdraw')} set aside. Is "
        "the row of cash missing?"
    )
