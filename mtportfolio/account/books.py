"""An account's books: the terms that it trades on, all that it remembers, and what is recorded.

Every row of weights has an entry for each column of the view, with the cash last. At one close
the weights go through these stages:

    held       What the account has, with any flow still in its cash.
    pro rata   The same with the flow spread over the holdings, and the remainder of an earlier
               trade made. Limits measure trades from here.
    wanted     The standing target as far as it can be bought today, or else the pro rata weights.
    aim        The wanted weights, brought within the limits on weights.
    goal       As far towards the aim as the other limits allow. The ledger trades to this.
"""

from typing import NamedTuple

import numpy as np

from mtportfolio.account.targets import NO_TARGET
from mtportfolio.compiler.jit import Array
from mtportfolio.view.gaps import Suspensions

SLACK = 1e-9  # A difference in weights this small is rounding.


class Terms(NamedTuple):
    """What an account is given, besides the market, its costs and its limits."""

    start: int  # The period before which the stake is invested. Earlier ones are a rehearsal.
    stake: float  # The opening balance in money, or 1 if the run has none
    spans: Array  # periods: the length of each in years
    kinds: Array  # periods: the kind of target that an order before each one is
    flows: Array  # periods: the money to pay in at the close before each
    shares: Array  # periods: the fraction of the balance to pay in there too
    kept: Array  # periods: the share of the account that the annual fee leaves in each
    suspensions: Suspensions
    recovered: float  # The part of its last price at which a delisted long position is sold
    has_gaps: bool


STATE = np.dtype(
    [
        ("phase", np.int64),  # See `phases.py`.
        ("kind", np.int64),  # That of the standing target, or NO_TARGET
        ("limited_by", np.int64),  # The events of the last rebalance
        ("value", float),  # The money that the holdings are worth
        ("wealth", float),  # The time-weighted growth of a stake of 1
        ("settled", float),  # Money from the last period's settlements, which is not yet in `value`
        ("unpaid", float),  # A flow that waits for a close at which it can be made
        ("idle_years", float),  # Since the last rebalance that traded
        ("allowance", float),  # The turnover that the budget has left for the present trade
        ("allowance_years", float),  # The idle years that gave the allowance, until it is touched
        ("funded", bool),  # False while it has no money. It then trades a notional value.
        ("is_owed", bool),  # Some of `owed` is not 0.
        ("is_signed", bool),  # See `margin.py`.
        ("is_ruined", bool),
    ],
    align=True,
)


class Books(NamedTuple):
    """All that an account remembers from one close to the next, with work space for one close."""

    state: Array  # One record of STATE
    held: Array  # The weights that it holds
    target: Array  # The standing target, as `standing.py` describes it
    blocked: Array  # Whether each asset could not be traded to that target
    remainder: Array  # The changes in weights that the volume has held back
    owed: Array  # Each asset's part of the flows that came while it had no price, in money
    claims: Array  # suspensions: what each provisional sale brought in, per unit staked
    pro_rata: Array  # Work space
    wanted: Array  # Work space
    aim: Array  # Work space
    status: Array  # Work space


class Log(NamedTuple):
    """What is recorded in each period. `History` says what the figures mean."""

    growth: Array
    turnover: Array
    cost: Array
    impact: Array
    holding_cost: Array
    unfilled: Array
    events: Array
    weights: Array  # periods × columns, or no rows
    flows: Array
    invested: Array
    closing: Array
    settlements: Array  # suspensions


def new_books(width: int, suspensions: int) -> Books:
    """The books of an account that is all in cash, and has had no order."""
    held, target, remainder, owed, pro_rata, wanted, aim = np.zeros((7, width))
    held[-1] = 1
    state = np.zeros(1, STATE)
    state["kind"] = NO_TARGET
    return Books(
        state=state,
        held=held,
        target=target,
        blocked=np.zeros(width, bool),
        remainder=remainder,
        owed=owed,
        claims=np.zeros(suspensions),
        pro_rata=pro_rata,
        wanted=wanted,
        aim=aim,
        status=np.zeros(width, np.int8),
    )


def new_log(periods: int, width: int, suspensions: int, with_weights: bool) -> Log:
    """A log with nothing in it."""
    growth, turnover, cost, impact, holding_cost, flows, invested, closing = np.zeros((8, periods))
    return Log(
        growth=growth,
        turnover=turnover,
        cost=cost,
        impact=impact,
        holding_cost=holding_cost,
        unfilled=np.zeros(periods),
        events=np.zeros(periods, np.uint16),
        weights=np.empty((periods if with_weights else 0, width)),
        flows=flows,
        invested=invested,
        closing=closing,
        settlements=np.zeros(suspensions),
    )
