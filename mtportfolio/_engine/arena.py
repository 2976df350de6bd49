"""Everything that the strategies of one run share: the market, its tasks and the trading rules."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mtportfolio._clock import Clock, Days, coming_days, schedule
from mtportfolio._engine.jit import Array
from mtportfolio._engine.tape import ABSENT, TRADABLE, Gaps, Tape, lay_out, mark_gaps
from mtportfolio._market import DAYS_A_YEAR, Market, only
from mtportfolio._options import Settings
from mtportfolio._tasks import Tasks


@dataclass(frozen=True, eq=False)
class Arena:
    """A market made ready to trade.

    Its tapes run `lag + 1` periods past the market's end with prices standing still, so the last
    row of any run holds the weights that follow from all the data.

    Attributes:
        added: The strategies of `settings.add_slot`, each a `Choice`.
        next_date: The day on which that last period ends, if the user gave one.
    """

    market: Market
    settings: Settings
    clock: Clock
    tasks: Tasks
    added: tuple[Any, ...] = ()
    next_date: str | None = None

    @property
    def length(self) -> int:
        """The periods on a tape."""
        return self.market.periods + self.settings.lag + 1

    @cached_property
    def days(self) -> Days | None:
        """The opening day and the last day of each period on a tape."""
        if self.clock.days is None and self.next_date is None:
            return None
        coming = coming_days(self.clock, self.settings.lag + 1, self.next_date)
        return np.concatenate([self.clock.days, coming])

    @cached_property
    def labels(self) -> pd.Index:
        """The date or number of each period on a tape."""
        index = self.market.relatives.index
        if self.days is None:
            return pd.RangeIndex(index[0], index[0] + self.length, name="period")
        return pd.DatetimeIndex(self.days[1:].astype("datetime64[D]"), name="date").as_unit("us")

    @cached_property
    def spans(self) -> Array:
        """The length in years of each period on a tape."""
        if self.days is None:
            return np.full(self.length, 1 / self.clock.periods_per_year)
        return np.diff(self.days) / DAYS_A_YEAR

    @cached_property
    def cash(self) -> Array:
        """The growth of cash in each period on a tape."""
        return np.asarray(np.exp(np.log1p(self.settings.cash_rate) * self.spans))

    @cached_property
    def whole(self) -> Tape:
        """One account with every asset."""
        return self._tape([sorted(self.market.assets)])

    @cached_property
    def grouped(self) -> Tape:
        """An account for each group, or the one account on which tasks take turns."""
        if self.tasks.turns:
            return self.whole
        # A fixed order makes sums, and so results, the same whatever the order of the columns.
        order: Any = list if self.settings.slots == "position" else sorted
        return self._tape([order(assets) for assets in self.tasks.groups.values()])

    def when(self, t: int) -> str:
        """Period t, for a message."""
        return f"period {self.labels[t]}" if self.days is None else f"{self.labels[t]:%Y-%m-%d}"

    def assets_of(self, tape: Tape) -> list[str]:
        """The assets of a tape, in its order, without its cash."""
        return [self.market.assets[column] for column in tape.columns if column >= 0]

    def at(self, fee_bps: float | None = None, lag: int | None = None) -> "Arena":
        """The same arena at another fee or lag. It shares the tapes that are long enough."""
        fee_bps = self.settings.fee_bps if fee_bps is None else fee_bps
        lag = self.settings.lag if lag is None else lag
        if (fee_bps, lag) == (self.settings.fee_bps, self.settings.lag):
            return self
        other = replace(self, settings=replace(self.settings, fee_bps=fee_bps, lag=lag))
        for name in ("whole", "grouped"):
            if lag <= self.settings.lag and (tape := vars(self).get(name)):
                vars(other)[name] = tape._replace(
                    relatives=tape.relatives[: other.length],
                    status=tape.status[: other.length + 1],
                    trades=tape.trades[: other.length],
                    fee=fee_bps / 10_000,
                    lag=lag,
                )
        return other

    def part(self, assets: list[str]) -> "Arena":
        """These assets alone, as one task."""
        settings = replace(self.settings, add_slot=(), slots="styles")
        market, tasks = only(self.market, assets), Tasks({"all": sorted(assets)})
        return replace(self, market=market, settings=settings, tasks=tasks, added=())

    def _tape(self, accounts: list[list[str]]) -> Tape:
        settings, position = self.settings, {a: j for j, a in enumerate(self.market.assets)}
        edges, columns = lay_out([np.array([position[a] for a in part]) for part in accounts])
        market, cash = self.market, edges[1:] - 1
        relatives = np.empty((self.length, len(columns)))
        market.relatives.to_numpy().take(columns, 1, relatives[: market.periods], mode="clip")
        relatives[market.periods :], relatives[:, cash] = 1, self.cash[:, None]
        status = np.full((self.length + 1, len(columns)), TRADABLE, np.int8)
        status[:, cash] = TRADABLE if settings.cash else ABSENT
        trades = schedule(
            settings.rebalance, self.length, None if self.days is None else self.days[1:]
        )
        tape = Tape(
            relatives, status, trades, edges, columns, settings.fee_bps / 10_000, settings.lag
        )
        if not market.priced.all():
            gaps = Gaps(settings.delist_after, settings.delist_haircut)
            mark_gaps(tape, np.array(market.priced, order="C"), gaps, np.zeros_like(columns))
        return tape
