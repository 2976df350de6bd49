"""What users hold: the next orders, and a journal's figures."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mtportfolio.live.cautions import ABOUT_TRADES
from mtportfolio.notices import Notice, notice_keys, notices_in
from mtportfolio.storage.journal import Review
from mtportfolio.storage.orders import OrdersSummary, write_orders_file


@dataclass(frozen=True, repr=False)
class Orders:
    """What to hold next, as `mtportfolio.orders` returns it. It prints as a table.

    Attributes:
        weights: The weight of each asset. The rest is cash. Given holdings that trade, these are
            the weights that the trades aim at, within the limits.
        trades: Given holdings, a row for each asset: its `price`, the shares `held`, the shares to
            `trade` (negative to sell), their `value`, the `fee`, and the shares held `after`.
            Orders that are pending in a journal count as held.
        summary: All of it as plain data, with the day to trade (`trade_at`), whether a rebalance is
            `due`, the notices, and the cash before and after.

    Examples:
        >>> import mtportfolio, pandas as pd
        >>> days = pd.bdate_range("2021-05-24", periods=3)
        >>> prices = pd.DataFrame({"A": [9.0, 11, 10], "B": [31.0, 29, 30]}, days)
        >>> found = mtportfolio.orders(
        ...     prices, "ucrp", holdings={"A": 120}, fee_bps=0, end="2021-05-26"
        ... )
        >>> found.trades[["held", "trade", "after"]]
            held  trade  after
        A  120.0    -60   60.0
        B    0.0     20   20.0
        >>> found.summary["trade_at"], found.summary["due"]
        ('2021-05-27', True)
    """

    weights: pd.Series
    trades: pd.DataFrame | None
    summary: OrdersSummary

    @property
    def notices(self) -> list[Notice]:
        """What was assumed, dropped or looks wrong. Each is text with a `code` and a `severity`."""
        return notices_in(self.summary)

    @property
    def doubts(self) -> list[str]:
        """The codes of the doubts for which the command would list no trades."""
        return list(self.summary["doubts"])

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the trades to a CSV file, sales first, or without holdings the weights.

        With nothing to trade the file has only its header, so old trades are not left in it.

        Args:
            path: A new file whose name ends in .csv, or an earlier file of orders to replace.

        Returns:
            The path.

        Raises:
            InputError: The name has another ending, or the file holds something else or cannot
                be written.

        Examples:
            >>> import mtportfolio, pandas as pd, tempfile
            >>> days = pd.bdate_range("2021-05-24", periods=3)
            >>> prices = pd.DataFrame({"A": [9.0, 11, 10], "B": [31.0, 29, 30]}, days)
            >>> found = mtportfolio.orders(
            ...     prices, "ucrp", holdings={"A": 120}, fee_bps=0, end="2021-05-26"
            ... )
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     print(found.save(f"{folder}/trades.csv").read_text(), end="")
            trade_at,order,asset,shares,price,value,fee
            2021-05-27,sell,A,60,10.0,600.0,0.0
            2021-05-27,buy,B,20,30.0,600.0,0.0
        """
        write_orders_file(self.summary, path)
        return Path(path).expanduser()

    def __repr__(self) -> str:
        from mtportfolio.reports.terminal import format_result

        return format_result(self.summary)

    def _repr_html_(self) -> str:
        from mtportfolio.reports.orders import orders_html

        return orders_html(self.summary)


def with_notices(summary: OrdersSummary, notices: Iterable[Notice]) -> OrdersSummary:
    """A summary with some more notices."""
    keys: Any = notice_keys([*notices_in(summary), *notices])
    summary = summary.copy()
    summary.update(keys)
    return summary


def withheld(summary: OrdersSummary) -> OrdersSummary:
    """A summary without its trades, or the notices about them."""
    kept = [notice for notice in notices_in(summary) if notice.code not in ABOUT_TRADES]
    keys: Any = notice_keys(kept)
    summary = summary.copy()
    summary.update(keys)
    summary["withheld"] = True
    if "trades" in summary:
        summary["trades"] = []
        summary["fees"] = 0.0
        summary["withdrawn"] = 0.0
        summary["set_aside"] = 0.0
        summary["cash_after"] = summary["cash_before"]
        summary["allocation"] = summary["allocation"].copy()
        summary["allocation"].pop("after", None)
    if "before" in summary:
        summary["after"] = summary["before"]
    return summary


class Draft(NamedTuple):
    """Orders, and the step that adds them to their journal if there is one."""

    orders: Orders
    record: Callable[[], None]


@dataclass(frozen=True, repr=False)
class Journal:
    """A real account beside its backtest, as `mtportfolio.open_journal` returns it.

    Attributes:
        summary: All of it as plain data, as `mtportfolio.report` writes it to `summary.json`.

    >>> import mtportfolio, pandas as pd
    >>> days = pd.bdate_range(end=pd.Timestamp.today(), periods=3)
    >>> prices = pd.DataFrame({"A": [9.0, 11, 10], "B": [31.0, 29, 30]}, days)
    >>> found = mtportfolio.orders(prices, "ucrp", holdings={"cash": 1210}, journal="account")
    >>> mtportfolio.open_journal("account").days["account"].tolist()
    [1210.0]
    """

    summary: Review

    @property
    def gap(self) -> pd.Series:
        """The parts of the account's last value less the backtest's, in money."""
        return pd.Series(self.summary["parts"], name="gap")

    @property
    def days(self) -> pd.DataFrame:
        """A row for each entry: the `account`, the `backtest`, and the parts of the gap so far."""
        table = pd.DataFrame(self.summary["days"])
        return table.set_index(pd.DatetimeIndex(table.pop("date")))

    def __repr__(self) -> str:
        from mtportfolio.reports.journal import journal_text

        return journal_text(self.summary)

    def _repr_html_(self) -> str:
        from mtportfolio.reports.journal import journal_html

        return journal_html(self.summary)
