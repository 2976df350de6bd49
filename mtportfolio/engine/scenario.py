"""Everything that the strategies of one run share: the market, its tasks and the trading rules."""

import hashlib
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.arrays import (
    ABSENT,
    TRADABLE,
    Costs,
    Gaps,
    Mandate,
    MarketArrays,
    lay_out,
    listed_counts,
    mark_gaps,
    members_only,
)
from mtportfolio.engine.liquidity import Liquidity, liquidity_of
from mtportfolio.engine.rules import Rules
from mtportfolio.market.clock import Clock, Days, clock_of, coming_days, schedule
from mtportfolio.market.market import CASH, DAYS_A_YEAR, Market, fingerprint
from mtportfolio.market.tasks import Tasks
from mtportfolio.options import TradingOptions


@dataclass(frozen=True, eq=False)
class Scenario:
    """A market made ready to trade.

    Its arrays are padded with `lag + 1` periods in which prices stand still, so the last row of any
    run holds the next weights to trade.

    Attributes:
        added: The strategies of `trading.add_slot`, each a `ConfiguredStrategy`.
        next_date: The day on which that last period ends, if the user gave one.
        answers: What users' functions have answered, here and in the scenarios made from this.
        rules: The fees, limits and shares of money, by asset and by group.
        start: The period before which the stake is invested. Earlier ones are only learnt from.
        whole: The scenario whose periods from its `start` on these are, if there is one.
        holidays: The days after the last price on which the exchange is known to be shut.
    """

    market: Market
    trading: TradingOptions
    clock: Clock
    tasks: Tasks
    added: tuple[Any, ...] = ()
    next_date: str | None = None
    answers: dict[Any, Any] = field(default_factory=dict, kw_only=True, repr=False)
    rules: Rules = field(default_factory=Rules)
    start: int = 0
    whole: "Scenario | None" = None
    holidays: tuple[int, ...] = ()

    @property
    def length(self) -> int:
        """The number of periods, with the padding."""
        return self.market.periods + self.trading.lag + 1

    @cached_property
    def days(self) -> Days | None:
        """The opening day and the last day of each period, with the padding."""
        if self.whole is not None:
            return None if self.whole.days is None else self.whole.days[self.whole.start :]
        if self.clock.days is None and self.next_date is None:
            return None
        coming = coming_days(self.clock, self.trading.lag + 1, self.next_date, self.holidays)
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
        """The growth of cash in each period. In the padding it keeps its last rate."""
        if (known := self.market.series.get(CASH)) is None:
            return np.asarray(np.exp(np.log1p(self.trading.cash_rate) * self.spans))
        last = len(known) - 1
        return np.append(known, known[last] ** (self.spans[last + 1 :] / self.spans[last]))

    @cached_property
    def liquidity(self) -> Liquidity:
        """What impact and participation are measured by."""
        if self.whole is not None:
            return Liquidity(*(table[self.whole.start :] for table in self.whole.liquidity))
        return liquidity_of(self.market, self.clock)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all the data and the side tables."""
        digest, tables = fingerprint((self.whole or self).market), self.rules.tables()
        return hashlib.sha256(repr((digest, tables)).encode()).hexdigest() if tables else digest

    @property
    def has_costs(self) -> bool:
        """Whether trading costs more than one flat fee."""
        return self.rules.fees is not None or self.trading.aum is not None

    @property
    def has_mandate(self) -> bool:
        """Whether a real account differs from a paper one at the flat fee."""
        return self.has_costs or self.rules.has_limits or self.start > 0

    @cached_property
    def single_account(self) -> MarketArrays:
        """One paper account with every asset, at the flat fee."""
        if self.whole is not None:
            return self.whole.single_account.periods(self.whole.start)
        return self._arrays([sorted(self.market.assets)])

    @cached_property
    def _groups(self) -> MarketArrays:
        if self.whole is not None:
            return self.whole._groups.periods(self.whole.start)
        if self.tasks.turns:
            return self.single_account
        # A fixed order makes sums, and so results, the same whatever the order of the columns.
        order: Any = list if self.trading.slots == "position" else sorted
        return self._arrays([order(assets) for assets in self.tasks.groups.values()])

    @cached_property
    def group_accounts(self) -> MarketArrays:
        """A paper account for each group, or the one account on which tasks take turns.

        Slots are shared by all learners, so their impact cannot follow any learner's wealth. Each
        group is taken to run its share of the listed assets of a fund that grows with the market.
        """
        arrays = self._groups
        if not self.has_costs:
            return arrays
        costs = self._costs(arrays)
        if self.trading.aum is not None:
            counts = listed_counts(arrays)
            total = np.maximum(counts.sum(axis=1, keepdims=True), 1)
            listed = (arrays.status[:-1] != ABSENT) & (arrays.columns >= 0)
            growth = 1 + ((arrays.relatives - 1) * listed).sum(axis=1, keepdims=True) / total
            growth[: self.start] = 1
            sizes = np.maximum(counts, 1) / total * (growth.cumprod(axis=0) / growth)
            costs.impact[:] *= np.repeat(np.sqrt(sizes), np.diff(arrays.account_starts), axis=1)
        return arrays._replace(costs=costs)

    @cached_property
    def real_account(self) -> MarketArrays:
        """One account with every asset, under the costs and the limits."""
        arrays, trading = self.single_account, self.trading
        if not self.has_mandate:
            return arrays
        largest = np.empty((0, len(arrays.columns)))
        if trading.aum and trading.max_participation:
            volume = self.laid_out(self.liquidity.volume, arrays)[:-1]
            largest = volume * (trading.max_participation / trading.aum)
        limits = self.rules.limits(self.assets_of(arrays), self.tasks)
        mandate = Mandate(limits, largest, self.spans, self.start)
        return arrays._replace(costs=self._costs(arrays), mandate=mandate)

    def with_notices(self, notices: Sequence[str]) -> "Scenario":
        """The same scenario, with all that it has worked out, and more notices on its market."""
        other = copy(self)
        vars(other)["market"] = replace(self.market, notices=(*self.market.notices, *notices))
        return other

    def when(self, t: int) -> str:
        """Period t, for a message."""
        return f"period {self.labels[t]}" if self.days is None else f"{self.labels[t]:%Y-%m-%d}"

    def assets_of(self, arrays: MarketArrays) -> list[str]:
        """The assets in the order of these arrays, without the cash."""
        return [self.market.assets[column] for column in arrays.columns if column >= 0]

    def laid_out(self, panel: Array, arrays: MarketArrays) -> Array:
        """A panel with the rows and columns of `arrays.status`. Its last row is repeated."""
        rows = np.minimum(np.arange(self.length + 1), len(panel) - 1)
        return panel.take(rows, axis=0).take(arrays.columns, axis=1)

    def with_terms(self, rules: Rules | None = None, **terms: Any) -> "Scenario":
        """The same scenario with other rules, or another `fee_bps`, `lag` or `aum`.

        It shares the arrays that are long enough.
        """
        rules = rules or self.rules
        if (
            rules is self.rules
            and terms.items() <= {k: vars(self.trading)[k] for k in terms}.items()
        ):
            return self
        trading = replace(self.trading, **terms)
        whole = self.whole and self.whole.with_terms(rules, **terms)
        other = replace(self, trading=trading, rules=rules, whole=whole)
        if self.trading.aum is not None:
            vars(other)["liquidity"] = self.liquidity
        for name in ("single_account", "_groups"):
            if trading.lag <= self.trading.lag and (arrays := vars(self).get(name)):
                arrays = arrays.periods(0, other.length)
                vars(other)[name] = arrays._replace(fee=trading.fee_bps / 10_000, lag=trading.lag)
        return other

    @cached_property
    def unlimited(self) -> "Scenario":
        """The same scenario with its costs, and without its limits."""
        return self.with_terms(self.rules.without_limits() if self.rules.has_limits else None)

    def on_paper(self) -> "Scenario":
        """The scenario of a paper account, which pays the costs from the first period on."""
        other = self.unlimited.with_terms(max_participation=None)
        return replace(other, start=0) if self.start else other

    def window(self, first: int, stop: int | None = None) -> "Scenario":
        """The periods from position `first` up to `stop`, as a market of their own."""
        market = self.market.slice(first, stop)
        clock = clock_of(market, self.trading.periods_per_year)
        clock = replace(clock, trading_days=self.clock.trading_days)
        return replace(self, market=market, clock=clock, start=0, whole=None)

    def trading_from(self, first: int) -> "Scenario":
        """The periods from position `first` on, with the earlier ones there to learn from."""
        whole = self.whole or self
        return replace(self.window(first), whole=replace(whole, start=whole.start + first))

    def with_assets(self, assets: list[str]) -> "Scenario":
        """These assets alone, as one task on paper with their share of the money."""
        aum = self.trading.aum and max(
            1.0, self.trading.aum * len(assets) / len(self.market.assets)
        )
        paper = self.on_paper()
        trading = replace(paper.trading, add_slot=(), slots="styles", aum=aum)
        market, tasks = self.market.slice(assets=assets), Tasks({"all": sorted(assets)})
        return replace(paper, market=market, trading=trading, tasks=tasks, added=())

    def _costs(self, arrays: MarketArrays) -> Costs:
        trading = self.trading
        fees = self.rules.fees_of(self.market.assets, trading.fee_bps).take(arrays.columns)
        impact = np.zeros((1, len(fees)))
        if trading.aum is not None:
            impact = self.laid_out(self.liquidity.illiquidity, arrays)[:-1]
            impact *= trading.impact * np.sqrt(trading.aum)
        return Costs(fees / 10_000, impact)

    def _arrays(self, accounts: list[list[str]]) -> MarketArrays:
        trading, position = self.trading, {a: j for j, a in enumerate(self.market.assets)}
        starts, columns = lay_out([np.array([position[a] for a in part]) for part in accounts])
        market, cash = self.market, starts[1:] - 1
        relatives = np.empty((self.length, len(columns)))
        market.relatives.to_numpy().take(columns, 1, relatives[: market.periods], mode="clip")
        relatives[market.periods :], relatives[:, cash] = 1, self.cash[:, None]
        status = np.full((self.length + 1, len(columns)), TRADABLE, np.int8)
        status[:, cash] = TRADABLE if trading.cash else ABSENT
        ends = None if self.days is None else self.days[1:]
        trades = schedule(trading.rebalance, self.length, ends)
        trades[self.start] = True
        fee = trading.fee_bps / 10_000
        arrays = MarketArrays(relatives, status, status, trades, starts, columns, fee, trading.lag)
        if not market.priced.all():
            gaps = Gaps(trading.delist_after, trading.delist_haircut)
            mark_gaps(arrays, np.array(market.priced, order="C"), gaps, np.zeros_like(columns))
        if self.rules.spells is not None and self.days is not None:
            eligible = self.rules.members(market.assets, self.days)[:, columns] | (columns < 0)
            arrays = arrays._replace(status=np.ascontiguousarray(members_only(status, eligible)))
        return arrays
