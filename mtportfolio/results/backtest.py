"""The result of a backtest, as labelled pandas objects."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from mtportfolio.checks import audit
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.metrics import HEADLINE
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy
from mtportfolio.errors import InputError, as_typed, unknown
from mtportfolio.evidence.trading import market_tables
from mtportfolio.evidence.yardsticks import YARDSTICKS
from mtportfolio.options import (
    ReplayOptions,
    check_number,
)
from mtportfolio.reports import calendar_series, risk_series
from mtportfolio.results.run import Attachments, Run
from mtportfolio.storage.data import (
    BacktestData,
    RunTables,
    balances_of,
    closes_of,
    wealth_of,
)
from mtportfolio.storage.summaries import (
    MONEY_KEYS,
    PLAN_KEYS,
    FactorFit,
    is_in_money,
)
from mtportfolio.storage.trades import trades_of
from mtportfolio.strategies.multitask.further_runs import slot_returns, slot_weights
from mtportfolio.studies.backtest import Backtest


def _no_balance() -> InputError:
    option = as_typed("--initial", placeholder="MONEY")
    return InputError(f"This run has no opening balance. Run it with {option}.")


def _factor_row(fit: FactorFit) -> pd.Series:
    figures = [("alpha", fit["alpha"]), ("alpha_t", fit["alpha_t"])]
    for name, loading in fit["loadings"].items():
        figures += [(name, loading), (f"{name}_t", fit["loadings_t"][name])]
    figures.append(("r_squared", fit["r_squared"]))
    return pd.Series([value for _, value in figures], [name for name, _ in figures], float)


class Result(Run[BacktestData]):
    """What `backtest` gives. It prints as a table, and displays in a notebook.

    A method that takes `strategy` wants its label, and raises `InputError` for an unknown one. The
    default is the first strategy, or for slots the first that has any.

    >>> import mtportfolio
    >>> result = mtportfolio.backtest("nyse-o", ["mt-eg", "buy-and-hold"])
    >>> result.wealth.iloc[-1].round(1).to_dict()
    {'mt-eg': 63.2, 'buy-and-hold': 14.5}
    >>> result.weights("mt-eg").shape
    (5651, 36)
    >>> list(result.slot_table())
    ['mean_weight', 'last_weight', 'growth_over_hold']
    """

    def __init__(
        self, source: BacktestData | Backtest, attachments: Attachments | None = None
    ) -> None:
        self._source = source
        self._has_report = False  # Whether the further runs of a report have been made
        if isinstance(source, BacktestData):
            super().__init__(source, attachments)
            self._entries = source.summary["strategies"]
            self._opening = source.summary["opening"]
            self._periods_per_year = source.summary["periods_per_year"]
            self._is_in_money = is_in_money(source.summary["options"])
        else:
            super().__init__(None, attachments)
            trading = source.scenario.trading
            self._entries = source.entries
            self._opening = source.scenario.market.opening
            self._periods_per_year = source.scenario.clock.periods_per_year
            self._is_in_money = trading.initial is not None or trading.flows is not None

    @property
    def _run_tables(self) -> dict[str, RunTables]:
        return self._source.run_tables

    def _data(self, for_report: bool = False) -> BacktestData:
        lacks_report = for_report and not self._has_report
        if isinstance(self._source, Backtest) and (self._made is None or lacks_report):
            self._made = self._source.data(for_report)
            self._has_report = for_report
        return super()._data()

    def _label(self, strategy: str | None) -> str:
        if strategy is None:
            return next(iter(self._entries))
        if strategy not in self._entries:
            raise unknown("strategy", strategy, self._entries, "in this result")
        return strategy

    def _with_assets(self, strategy: str | None) -> str:
        """The label of a strategy that holds assets, as the index does not."""
        label = self._label(strategy)
        if self._entries[label].get("is_index"):
            raise InputError("The index holds no assets. Name a strategy.")
        return label

    def _tables_of(self, strategy: str | None) -> RunTables:
        return self._run_tables[self._label(strategy)]

    def _figures(self, keys: Sequence[str]) -> pd.DataFrame:
        """These numbers of each strategy's entry, with NaN for what is missing."""
        entries: list[Mapping[str, object]] = list(self._entries.values())
        values = np.array([[entry.get(key) for key in keys] for entry in entries], float)
        return pd.DataFrame(values, pd.Index(list(self._entries), name="strategy"), list(keys))

    def _column(self, name: str) -> pd.DataFrame:
        periods = {label: tables.periods for label, tables in self._run_tables.items()}
        return pd.DataFrame({label: rows[name] for label, rows in periods.items() if name in rows})

    @property
    def metrics(self) -> pd.DataFrame:
        """A row for each strategy, with `hindsight` marking those that nobody could have held.

        A run with an opening balance or flows also has its figures in money.
        """
        entries = self._entries.values()
        keys = list(HEADLINE)
        if all("impact_paid" in entry for entry in entries):
            keys.append("impact_paid")
        is_levered = any("borrow_paid" in entry for entry in entries)
        if is_levered:
            keys += ["borrow_paid", "interest_paid", "margin_calls"]
        if self._is_in_money:
            keys += [key for key in MONEY_KEYS if key != "depleted"]
        figures: list[Mapping[str, Any]] = list(entries)
        keys += [key for key in PLAN_KEYS if any(one.get(key) is not None for one in figures)]
        columns = {key: np.array([entry.get(key) for entry in figures], float) for key in keys}
        if self._is_in_money:
            columns["depleted"] = np.array([entry["depleted"] for entry in entries], object)
        if is_levered:
            columns["ruined"] = np.array([entry.get("ruined") for entry in entries], object)
        columns["hindsight"] = np.array([entry["hindsight"] for entry in entries])
        metrics = pd.DataFrame(columns, pd.Index(list(self._entries), name="strategy"), copy=False)
        if any(entry.get("is_index") for entry in entries):
            return metrics.join(self.yardsticks)
        return metrics

    @property
    def yardsticks(self) -> pd.DataFrame:
        """Alpha, beta and the like, against the index or else the benchmark."""
        if isinstance(self._source, Backtest):
            self._source.add_yardsticks()
        return self._figures(YARDSTICKS)

    @property
    def factors(self) -> pd.DataFrame:
        """The regression on the run's `factors`, with a row for each strategy.

        It has the annual `alpha` and each factor's loading, each followed by its Newey-West
        t-statistic in a column that ends in `_t`, and then `r_squared`.

        Raises:
            InputError: If the run has no factors, or too few returns in common with them.
        """
        entries = self._data().summary["strategies"]
        fits = {label: entry.get("factors") for label, entry in entries.items()}
        rows = {label: _factor_row(fit) for label, fit in fits.items() if fit is not None}
        if not rows:
            raise InputError(
                f"This run has no regression. Give {as_typed('--factors', placeholder='SOURCE')}, "
                "or if you did, read the notices."
            )
        return pd.DataFrame(rows, dtype=float).T.rename_axis("strategy")

    @property
    def returns(self) -> pd.DataFrame:
        """Each period's simple return after fees, with a column for each strategy."""
        return self._column("growth") - 1

    @property
    def wealth(self) -> pd.DataFrame:
        """Wealth per unit staked, after an opening row of ones, as in `wealth.csv`."""
        return wealth_of(self._column("growth"), self._opening)

    @property
    def balance(self) -> pd.DataFrame:
        """The money in the account at the opening and at each close, after that close's flow.

        Raises:
            InputError: If the run has no opening balance.
        """
        balance = balances_of(self._run_tables, self._entries, self._opening)
        if balance.empty:
            raise _no_balance()
        return balance

    def money_by_year(self, strategy: str | None = None) -> pd.DataFrame:
        """Each year's `opening` balance, `paid_in`, `paid_out`, `gain` and `closing` balance.

        Raises:
            InputError: If the run has no opening balance.
        """
        opening = self._entries[self._label(strategy)].get("opening_balance")
        if opening is None:
            raise _no_balance()
        periods = self._tables_of(strategy).periods
        return calendar_series.money_by_year(periods, opening, self._periods_per_year)

    @property
    def sigma(self) -> pd.DataFrame:
        """The σ = 1/√(1+b) of each period, with a column for each multitask strategy."""
        return self._column("sigma")

    def weights(self, strategy: str | None = None) -> pd.DataFrame:
        """What was held during each period, with a column for each asset. The rest is cash."""
        return self._tables_of(strategy).weights.copy(deep=False)

    def contributions(self, strategy: str | None = None) -> pd.DataFrame:
        """Each asset's `gain` and `cost` per unit staked, with a last row for cash.

        The gains less the costs add up to the final wealth less 1. A run with an opening balance
        or flows also has `money_gain` and `money_cost`, which add up to the final balance less
        what was paid in.

        Raises:
            InputError: For the index, which holds nothing, or a run that was saved without them.
        """
        label = self._with_assets(strategy)
        if isinstance(self._source, Backtest):
            return self._source.contributions[label].copy()
        table = self._run_tables[label].contributions
        if table is None:
            raise InputError("This run was saved without each asset's gain. Run it again.")
        return table.copy()

    def trades(self, strategy: str | None = None) -> pd.DataFrame:
        """Every trade, with the `date` of its close, its `asset`, `value`, `cost` and `reason`.

        A sale's value is negative. Values and costs are in money if the run has an opening balance,
        and otherwise per unit staked. The reason is "first purchase", "rebalance",
        "unfinished trade", "limit", "deposit", "withdrawal", "reinvestment", "settlement",
        "delisted", "left membership", "margin call" or "ruin".

        Raises:
            InputError: For the index, which holds nothing, or a run that an earlier release saved.
        """
        label = self._with_assets(strategy)
        source = self._source
        market = market_tables(source.scenario) if isinstance(source, Backtest) else source.market
        if market is None:
            raise InputError("This run was saved without its trades. Run it again.")
        stake = self._entries[label].get("opening_balance") or 1.0
        return trades_of(self._run_tables[label], market, self._opening, stake)

    def calendar_returns(self, frequency: Literal["yearly", "monthly"] = "yearly") -> pd.DataFrame:
        """The return after costs in each year or month, with a column for each strategy.

        A period counts where it ends, so the first and the last row may be partial. Undated data
        has years numbered from 1.

        Raises:
            InputError: If months are asked of data that is undated or coarser than monthly.
        """
        growth = self._column("growth")
        if frequency == "yearly":
            return calendar_series.yearly_returns(growth, self._periods_per_year)
        if frequency != "monthly":
            raise unknown("frequency", frequency, ["yearly", "monthly"])
        if not calendar_series.has_months(growth.index, self._periods_per_year):
            raise InputError('Months need dated data that is monthly or finer. Ask for "yearly".')
        return calendar_series.monthly_returns(growth)

    def drawdowns(self, strategy: str | None = None) -> pd.DataFrame:
        """Every fall from a peak, deepest first.

        Each has its `depth` as a positive fraction, the dates of its `peak`, its `trough` and the
        day on which it `recovered`, and its length in `periods`. One that is still open has no
        date of recovery.
        """
        growth = self._tables_of(strategy).periods["growth"]
        return risk_series.dated_drawdowns(growth, closes_of(growth.index, self._opening))

    def largest_holdings(self, strategy: str | None = None, count: int = 5) -> pd.DataFrame:
        """The `weight` of the largest assets during each year's last period, by year and asset.

        Args:
            strategy: Its label.
            count: How many to give for each year.
        """
        check_number("count", count, 1, whole=True)
        weights = self._tables_of(strategy).weights
        by_year = calendar_series.year_end_holdings(weights, self._periods_per_year, count)
        rows = [(year, *holding) for year, held in by_year.items() for holding in held.items()]
        return pd.DataFrame(rows, columns=["year", "asset", "weight"]).set_index(["year", "asset"])

    def task_wealth(self, strategy: str | None = None) -> pd.DataFrame:
        """The growth of each group's own holdings, after costs, from 1.

        Raises:
            InputError: If the strategy is not a multitask one with groups of assets.
        """
        growth = self._tables_of(strategy).task_growth
        if growth is None:
            raise InputError("Only a multitask strategy with groups of assets has their wealth.")
        return wealth_of(growth, self._opening)

    def _with_slots(self, strategy: str | None) -> str:
        """The label of this strategy, or by default of the first that has slots."""
        candidates = list(self._run_tables) if strategy is None else [self._label(strategy)]
        for label in candidates:
            if self._run_tables[label].slot_weights is not None:
                return label
        raise InputError("Only a multitask strategy with something to learn has slots.")

    def slot_weights(self, strategy: str | None = None) -> pd.DataFrame:
        """A multitask strategy's weights in each period, with a column for each (task, slot).

        A saved run keeps at most a million of them, from evenly spaced periods.
        """
        label = self._with_slots(strategy)
        kept = pd.DataFrame(self._run_tables[label].slot_weights)
        backtest = self._source
        if isinstance(backtest, Backtest) and len(kept) < backtest.scenario.market.periods:
            return self._by_slot(backtest, label, slot_weights)
        return kept

    def slot_returns(self, strategy: str | None = None) -> pd.DataFrame:
        """Each slot's simple return after its costs, shaped as `slot_weights` is.

        A slot is NaN while its task is idle, or its one asset is not listed.

        Raises:
            InputError: If the strategy has no slots, or `backtest` did not just give this result.
        """
        label = self._with_slots(strategy)
        backtest = self._source
        if not isinstance(backtest, Backtest):
            raise InputError(
                "Slots' returns are not saved, so only a result that `backtest` has just given has "
                "them. Run it again: a saved run's `config.toml` lists its options."
            )
        return self._by_slot(backtest, label, slot_returns)

    def _by_slot(
        self, backtest: Backtest, label: str, run: Callable[[ConfiguredStrategy, Scenario], Array]
    ) -> pd.DataFrame:
        """Run a learner again for a figure by period, task and slot, and label it."""
        configured = next(one for one in backtest.strategies if one.label == label)
        values = run(configured, backtest.scenario)
        periods = backtest.scenario.market.relatives.index
        columns = pd.DataFrame(self._run_tables[label].slot_weights).columns
        return pd.DataFrame(values.reshape(len(periods), -1), periods, columns)

    def slot_table(self, strategy: str | None = None) -> pd.DataFrame:
        """Each (task, slot)'s mean and last weight, and its annual log growth over hold."""
        table = self._run_tables[self._with_slots(strategy)].slot_table
        if table is None:
            raise InputError("This run was saved without a table of slots. Run it again.")
        return table.copy()

    def signal_table(self) -> pd.DataFrame:
        """How well each signal foresaw returns, before costs.

        `ic` is its mean rank correlation within groups with the return up to the next rebalance.
        `spread` is the annual return of its highest third less that of its lowest, and `turnover`
        is what a third trades in a year. `ic_t` and `spread_t` are t-statistics.

        Raises:
            InputError: If the run has no signals.
        """
        signals = self._data().summary.get("signals")
        if not signals:
            raise InputError(
                f"This run has no table of signals. Run it with {as_typed('--signal')}."
            )
        table = pd.DataFrame.from_dict(signals, orient="index").rename_axis("signal")
        return table[["ic", "ic_t", "spread", "spread_t", "turnover"]].astype(float)

    def to_vectorbt(
        self,
        strategy: str | None = None,
        *,
        capital: float | None = None,
        fixed_fee: float = 0.0,
        slippage_bps: float = 0.0,
    ) -> Any:
        """A `vectorbt.Portfolio` with the same trades, or with whole shares given a capital.

        Args:
            strategy: Its label.
            capital, fixed_fee, slippage_bps: As `backtest` takes them.

        Raises:
            InputError: If this result was opened from a folder, which holds no prices.
        """
        backtest = self._source
        if not isinstance(backtest, Backtest):
            raise InputError(
                "Only a result that `backtest` has just given holds prices. Run it again."
            )
        label = self._label(strategy)
        replay = ReplayOptions(capital=capital, fixed_fee=fixed_fee, slippage_bps=slippage_bps)
        tables = backtest.run_tables[label]
        return audit.to_vectorbt(backtest.scenario, tables, backtest.runs[label], replay)
