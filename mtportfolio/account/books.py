"""An account's books: the terms that it trades on, what it holds now, and what is recorded of it.

Every row of weights has an entry for each column of the view, with the cash last.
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
    flows: Array  # periods: the money to pay in at the close before each
    spans: Array  # periods: the length of each in years
    has_gaps: bool
    suspensions: Suspensions


STATE = np.dtype(
    [
        ("value", float),  # The money that the holdings are worth
        ("wealth", float),  # The time-weighted growth of a stake of 1
        ("funded", bool),  # False while it is empty. It then trades a notional value.
        ("settled", float),  # Money from the last period's settlements, which is not yet in `value`
        ("unpaid", float),  # A flow that waits for a close at which it can be made
        ("has_target", bool),
        ("opening", bool),  # The first purchase is not finished.
        ("is_blocked", bool),  # `standing.py` describes these three.
        ("unfinished", bool),
        ("deferred", bool),
        ("idle_years", float),  # Since the last rebalance that traded
        ("allowance", float),  # The turnover that the budget has left for the present trade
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
    target: Array  # The standing target, which is the latest order
    blocked: Array  # Whether each asset could not be traded to that target, if `is_blocked`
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
    held, target, neutral, wanted = np.zeros((4, width))
    return Books(
        state=np.zeros(1, STATE),
        held=held,
        target=target,
        blocked=np.zeros(width, bool),
        claims=np.zeros(suspensions),
        log=log,
        neutral=neutral,
        wanted=wanted,
    )
