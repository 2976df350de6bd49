"""Everything that the strategies of one run share: the market, its tasks and the trading rules."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.arrays import ABSENT, TRADABLE, Gaps, MarketArrays, lay_out, mark_gaps
from mtportfolio.market.clock import Clock, Days, clock_of, coming_days, schedule
from mtportfolio.market.market import DAYS_A_YEAR, Market
from mtportfolio.market.tasks import Tasks
from mtportfolio.options import TradingOptions


@dataclass(frozen=True, eq=False)
class Scenario:
    """A market made ready to trade.

    Its arrays run `lag + 1` periods past the market's end with prices standing still, so the last
    row of any run holds the weights that follow from all the data.

    Attributes:
        added: The strategies of `trading.add_slot`, each a `ConfiguredStrategy`.
        next_date: The day on which that last period ends, if the user gave one.
    """

    market: Market
    trading: TradingOptions
    clock: Clock
    tasks: Tasks
    added: tuple[Any, ...] = ()
    next_date: str | None = None

    @property
    def length(self) -> int:
        """The number of periods, with the padding."""
        return self.market.periods + self.trading.lag + 1

    @cached_property
    def days(self) -> Days | None:
        """The opening day and the last day of each period, with the padding."""
        if self.clock.days is None and self.next_date is None:
            return None
        coming = coming_days(self.clock, self.trading.lag + 1, self.next_date)
        return np.concatenate([self.clock.days, coming])

    @cached_property
    def labels(self) -> pd.Index:
        """The date or number of each period, with the padding."""
        index = self.market.relatives.index
        if self.days is None:
            return pd.RangeIndex(index[0], index[0] + self.length, name="period")
        return pd.DatetimeIndex(self.days[1:].astype("datetime64[D]"), name="date").as_unit("us")

    @cached_property
    def spans(self) -> Array:
        """The length in years of each period, with the padding."""
        if self.days is None:
            return np.full(self.length, 1 / self.clock.periods_per_year)
        return np.diff(self.days) / DAYS_A_YEAR

    @cached_property
    def cash(self) -> Array:
        """The growth of cash in each period, with the padding."""
        return np.asarray(np.exp(np.log1p(self.trading.cash_rate) * self.spans))

    @cached_property
    def single_account(self) -> MarketArrays:
        """One account with every asset."""
        return self._arrays([sorted(self.market.assets)])

    @cached_property
    def group_accounts(self) -> MarketArrays:
        """An account for each group, or the one account on which tasks take turns."""
        if self.tasks.turns:
            return self.single_account
        # A fixed order makes sums, and so results, the same whatever the order of the columns.
        order: Any = list if self.trading.slots == "position" else sorted
        return self._arrays([order(assets) for assets in self.tasks.groups.values()])

    def when(self, t: int) -> str:
        """Period t, for a message."""
        return f"period {self.labels[t]}" if self.days is None else f"{self.labels[t]:%Y-%m-%d}"

    def assets_of(self, arrays: MarketArrays) -> list[str]:
        """The assets in the order of these arrays, without the cash."""
        return [self.market.assets[column] for column in arrays.columns if column >= 0]

    def with_terms(self, fee_bps: float | None = None, lag: int | None = None) -> "Scenario":
        """The same scenario at another fee or lag. It shares the arrays that are long enough."""
        fee_bps = self.trading.fee_bps if fee_bps is None else fee_bps
        lag = self.trading.lag if lag is None else lag
        if (fee_bps, lag) == (self.trading.fee_bps, self.trading.lag):
            return self
        other = replace(self, trading=replace(self.trading, fee_bps=fee_bps, lag=lag))
        for name in ("single_account", "group_accounts"):
            if lag <= self.trading.lag and (arrays := vars(self).get(name)):
                vars(other)[name] = arrays._replace(
                    relatives=arrays.relatives[: other.length],
                    status=arrays.status[: other.length + 1],
                    trades=arrays.trades[: other.length],
                    fee=fee_bps / 10_000,
                    lag=lag,
                )
        return other

    def window(self, first: int, stop: int | None = None) -> "Scenario":
        """The periods from position `first` up to `stop`, as a market of their own."""
        market = self.market.slice(first, stop)
        clock = clock_of(market, self.trading.periods_per_year)
        clock = replace(clock, trading_days=self.clock.trading_days)
        return replace(self, market=market, clock=clock)

    def with_assets(self, assets: list[str]) -> "Scenario":
        """These assets alone, as one task."""
        trading = replace(self.trading, add_slot=(), slots="styles")
        market, tasks = self.market.slice(assets=assets), Tasks({"all": sorted(assets)})
        return replace(self, market=market, trading=trading, tasks=tasks, added=())

    def _arrays(self, accounts: list[list[str]]) -> MarketArrays:
        trading, position = self.trading, {a: j for j, a in enumerate(self.market.assets)}
        account_starts, columns = lay_out(
            [np.array([position[a] for a in part]) for part in accounts]
        )
        market, cash = self.market, account_starts[1:] - 1
        relatives = np.empty((self.length, len(columns)))
        market.relatives.to_numpy().take(columns, 1, relatives[: market.periods], mode="clip")
        relatives[market.periods :], relatives[:, cash] = 1, self.cash[:, None]
        status = np.full((self.length + 1, len(columns)), TRADABLE, np.int8)
        status[:, cash] = TRADABLE if trading.cash else ABSENT
        trades = schedule(
            trading.rebalance, self.length, None if self.days is None else self.days[1:]
        )
        arrays = MarketArrays(
            relatives,
            status,
            trades,
            account_starts,
            columns,
            trading.fee_bps / 10_000,
            trading.lag,
        )
        if not market.priced.all():
            gaps = Gaps(trading.delist_after, trading.delist_haircut)
            mark_gaps(arrays, np.array(market.priced, order="C"), gaps, np.zeros_like(columns))
        return arrays
