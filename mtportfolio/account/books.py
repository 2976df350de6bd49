"""An account's books: the terms that it trades on, what it holds now, and what is recorded of it.

Every row of weights has an entry for each column of the view, with the cash last. At one close
the weights go through these stages:

    held      What the account has, with any flow still in its cash.
    neutral   The same with the flow spread over the holdings. Limits measure trades from here.
    wanted    The standing target as far as it can be bought today, or else the neutral weights.
    aim       The wanted weights, brought within the limits on weights.
    goal      As far towards the aim as the other limits allow. The ledger trades to this.
"""

from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.view.gaps import Suspensions

SLACK = 1e-9  # A difference in weights this small is rounding.


class Terms(NamedTuple):
    """What an account is given, besides the market, its costs and its limits."""

    start: int  # The period before which the stake is invested. Earlier ones are a rehearsal.
    stake: float  # The opening balance in money, or 1 if the run has none
    kind: int  # Of its targets
    spans: Array  # periods: the length of each in years
    has_gaps: bool


class Movements(NamedTuple):
    """The money that enters or leaves an account. One that has none compiles more quickly."""

    flows: Array  # periods: the money to pay in at the close before each
    suspensions: Suspensions


STATE = np.dtype(
    [
        ("value", float),  # The money that the holdings are worth
        ("wealth", float),  # The time-weighted growth of a stake of 1
        ("funded", bool),  # False while it is empty. It then trades a notional value.
        ("settled", float),  # Money from the last period's settlements, which is not yet in `value`
        ("unpaid", float),  # A flow that waits for a close at which it can be made
        ("is_owed", bool),  # Some of `owed` is not 0.
        ("has_target", bool),
        ("opening", bool),  # The first purchase is not finished.
        ("is_blocked", bool),  # `standing.py` describes these three.
        ("unfinished", bool),
        ("deferred", bool),
        ("idle_years", float),  # Since the last rebalance that traded
        ("allowance", float),  # The turnover that the budget has left for the present trade
        ("allowance_years", float),  # The idle years that gave the allowance, until it is touched
    ],
    align=True,
)


class Log(NamedTuple):
    """What is recorded in each period. `History` says what the figures mean."""

    growth: Array
    turnover: Array
    cost: Array
    impact: Array
    events: Array
    weights: Array  # periods × columns, or no rows
    flows: Array
    invested: Array
    closing: Array
    settlements: Array  # suspensions


class Books(NamedTuple):
    """The state of one account."""

    state: Array  # One record of STATE
    held: Array  # The weights that it holds
    target: Array  # The standing target, as `standing.py` describes it
    blocked: Array  # Whether each asset could not be traded to that target, if `is_blocked`
    owed: Array  # Each asset's part of the flows that came while it had no price, in money
    claims: Array  # suspensions: the money that each provisional sale brought in
    log: Log
    # Work space for one close
    neutral: Array  # The holdings, if this close's flow were spread over them in proportion
    wanted: Array  # The weights to trade to, before the limits


def new_books(periods: int, width: int, suspensions: int, with_weights: bool) -> Books:
    """Books with nothing in them."""
    growth, turnover, cost, impact, flows, invested, closing = np.zeros((7, periods))
    log = Log(
        growth=growth,
        turnover=turnover,
        cost=cost,
        impact=impact,
        events=np.zeros(periods, np.uint16),
        weights=np.empty((periods if with_weights else 0, width)),
        flows=flows,
        invested=invested,
        closing=closing,
        settlements=np.zeros(suspensions),
    )
    held, target, owed, neutral, wanted = np.zeros((5, width))
    return Books(
        state=np.zeros(1, STATE),
        held=held,
        target=target,
        blocked=np.zeros(width, bool),
        owed=owed,
        claims=np.zeros(suspensions),
        log=log,
        neutral=neutral,
        wanted=wanted,
    )
