"""The orders for a real account, and the journal that they keep."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from mtportfolio.api.markets import Keywords, Sources, market_of
from mtportfolio.live.result import Draft, Journal, Orders
from mtportfolio.notices import warn_of_faults
from mtportfolio.options import (
    DEFAULT_STRATEGY,
    OrderOptions,
    plain,
)
from mtportfolio.options.keywords import RunOptions, listing_options
from mtportfolio.strategies.registry import Spec


@listing_options(RunOptions)
def orders(
    source: Sources,
    strategy: Spec = DEFAULT_STRATEGY,
    *,
    holdings: str | os.PathLike[str] | Mapping[str, float] | pd.Series | None = None,
    date: Any = None,
    fractional: bool = False,
    force: bool = False,
    deposit: float | None = None,
    withdraw: float | None = None,
    buy_only: bool = False,
    lot_size: float | str | os.PathLike[str] | Mapping[str, float] | pd.Series | None = None,
    journal: str | os.PathLike[str] | None = None,
    despite: str | Sequence[str] = (),
    history: str | os.PathLike[str] | None = None,
    **options: Unpack[Keywords],
) -> Orders:
    """The weights to trade into next, from all the data, and the trades from some holdings.

    A serious doubt about the inputs stops the command. Here it gives a `DataWarning`, and its code
    is in the result's `doubts`. Give it the keywords of the backtest to follow, such as
    `rebalance`, `max_weight` and `calendar`.

    Args:
        source: A `Market`, or anything that `load` reads.
        strategy: A text such as "mt-eg:b=3", a function, or a DataFrame of weights.
        holdings: Shares by asset, with the amount of money under "cash", or a file of them.
        date: The day on which the weights will be held. By default it follows from the calendar.
        fractional: Whether parts of a share can be traded.
        force: Whether to trade to the target even if no rebalance is due.
        deposit: The money paid in since the last orders, which the holdings include.
        withdraw: The money to raise, which is left in cash for you to take out. A journal keeps it
            set aside until it leaves, or until this is 0.
        buy_only: Whether to invest the cash towards the target, and sell nothing.
        lot_size: The number of shares of which each trade is a multiple, or one for each asset.
        journal: A folder that records each day's inputs, holdings and orders.
        despite: The codes of the doubts to accept, such as "stale-prices" or "holdings-changed".
        history: The folder or config file of a saved run, whose returns this data must still have.

    Returns:
        The weights, the trades and a summary.

    Raises:
        InputError: The data, the holdings or an option is wrong, or the strategy uses hindsight.

    Examples:
        New York was shut on Monday 31 May 2021, so June's weights were bought on the Friday.

        >>> import mtportfolio, pandas as pd
        >>> days = pd.bdate_range(end="2021-05-27", periods=3)
        >>> prices = pd.DataFrame({"A": [9.0, 11, 10], "B": [31.0, 29, 30]}, days)
        >>> found = mtportfolio.orders(
        ...     prices, "ucrp", holdings={"cash": 1210}, rebalance="monthly", calendar="XNYS",
        ...     end="2021-05-27",
        ... )
        >>> found.summary["trade_at"], found.summary["for"]
        ('2021-05-28', '2021-06-01')
        >>> found.trades["trade"].to_dict()
        {'A': 60, 'B': 20}
    """
    asked = OrderOptions(
        holdings=holdings,
        date=date,
        fractional=fractional,
        force=force,
        deposit=deposit,
        withdraw=withdraw,
        buy_only=buy_only,
        lot_size=lot_size,
        journal=journal,
        despite=plain(despite),
    )
    draft = draft_orders(source, strategy, asked, history, **options)
    warn_of_faults(notice for notice in draft.orders.notices if notice.code not in asked.despite)
    draft.record()
    return draft.orders


def draft_orders(
    source: Sources,
    strategy: Spec,
    asked: OrderOptions,
    saved_run: str | os.PathLike[str] | None,
    /,
    **options: Any,
) -> Draft:
    """Orders that are not yet in their journal, so that the command can still withhold them."""
    from mtportfolio.live.orders import draft

    market, trading = market_of(source, None, **options)
    config = None if saved_run is None else Path(saved_run).expanduser()
    return draft(market, trading, strategy, asked, config)


def open_journal(folder: str | os.PathLike[str]) -> Journal:
    """Compare a real account with its backtest, from the journal that `orders` has kept.

    Args:
        folder: What `orders` was given as its `journal`.

    Returns:
        The two values on each day, and the parts of the gap between them.

    Raises:
        InputError: If the folder holds no journal, a damaged one, or one of a later format.

    >>> days = pd.bdate_range(end=pd.Timestamp.today(), periods=3)
    >>> prices = pd.DataFrame({"A": [9.0, 11, 10], "B": [31.0, 29, 30]}, days)
    >>> found = orders(prices, "ucrp", holdings={"cash": 1210}, journal="journal")
    >>> list(open_journal("journal").gap.index[:5])
    ['missed_trades', 'rounding', 'flows', 'revised_prices', 'start']
    """
    from mtportfolio.live.review import review

    return Journal(review(Path(folder).expanduser()))
