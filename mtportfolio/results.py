"""The results that users hold: labelled pandas objects, a run folder and a report."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import numpy as np
import pandas as pd

from mtportfolio.account.limits import has_limits
from mtportfolio.checks import audit
from mtportfolio.engine.metrics import HEADLINE
from mtportfolio.errors import InputError, as_typed, unknown
from mtportfolio.evidence.yardsticks import YARDSTICKS
from mtportfolio.notices import Notice, notice_keys, notices_in
from mtportfolio.options import (
    DEFAULT_BENCHMARK,
    DEFAULT_FOLDS,
    DEFAULT_STRATEGIES,
    ReplayOptions,
    check_number,
)
from mtportfolio.reports import calendar_series, risk_series
from mtportfolio.storage import store
from mtportfolio.storage.config import RunConfig, as_command, as_toml
from mtportfolio.storage.data import (
    BacktestData,
    ComparisonData,
    RunTables,
    Summary,
    SweepData,
    closes_of,
    wealth_of,
)
from mtportfolio.storage.folder import choose, write_csv, writing
from mtportfolio.storage.summaries import FactorFit
from mtportfolio.studies.backtest import Backtest

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Data = TypeVar("Data", BacktestData, ComparisonData, SweepData)
_USUAL = {"benchmark": DEFAULT_BENCHMARK, "folds": DEFAULT_FOLDS}


class _Run(Generic[Data]):
    """What every kind of result can do."""

    def __init__(
        self, data: Data | None, config: RunConfig | None = None, fingerprint: object = None
    ) -> None:
        self._made: Data | None = data
        self._config = config
        self._expected = fingerprint  # Of the data, according to a config file
        self._exports: dict[str, pd.DataFrame] = {}
        self._kept: dict[str, bytes] = {}  # Files of the folder that it was opened from
        self._notices: list[Notice] = []  # Those that arise after the run itself
        self._once_saved: Callable[[], None] | None = None

    def _data(self, for_report: bool = False) -> Data:
        assert self._made is not None
        summary, later = self._made.summary, list(self._notices)
        if self._expected is not None and not _is_unchanged(summary, self._expected):
            text = (
                "The data differs from that of the run which wrote the config: the prices, a side "
                "table, the groups, or a strategy's file."
            )
            later.append(Notice("data-changed", "serious", text))
        summary |= notice_keys(notices_in(summary) + later)
        if self._config is not None:
            strategies = list(DEFAULT_STRATEGIES) if summary["kind"] == "backtest" else []
            usual = _USUAL | {"strategy": strategies}
            summary["sources"] = self._config["sources"]
            summary["command"] = as_command(summary["kind"], self._config, usual)
        return self._made

    @property
    def summary(self) -> Summary:
        """The contents of `summary.json`."""
        return self._data().summary

    @property
    def notices(self) -> list[Notice]:
        """What was assumed, dropped or looks wrong. Each is text with a `code` and a `severity`."""
        return notices_in(self.summary)

    def figures(self) -> dict[str, "Figure"]:
        """The report's charts, by name."""
        from mtportfolio.reports.report import figures

        return figures(self._data(for_report=True))

    def plot(self, name: str | None = None) -> "Figure":
        """A Plotly chart, which displays in a notebook. Elsewhere, call its `show()`.

        Args:
            name: One of the names in `figures()`, such as "drawdown". By default the chart is of
                wealth, or for several markets of the edge in each.

        Raises:
            InputError: If this result has no chart of that name.
        """
        from mtportfolio.reports.report import main_figure, named_figure

        if name is None:
            return main_figure(self._data())
        return named_figure(self._data(for_report=True), name)

    def save(self, folder: str | os.PathLike[str] | None = None, *, report: bool = True) -> Path:
        """Write a run folder, by default a new one under `runs/`, and return its path.

        Args:
            folder: A new or empty folder, or one that holds an earlier run to replace.
            report: Whether to make the further runs of the report, and write `report.html` and
                the workbook of its tables, `tables.xlsx`.

        Raises:
            InputError: If the folder holds other files, or cannot be written. It stays as it was.
        """
        data = self._data(for_report=report)
        path = choose(folder, data.summary["kind"])
        with writing(path) as draft:
            store.save(data, draft)
            for name, table in self._exports.items():
                write_csv(table, draft / name)
            for name, content in self._kept.items():
                (draft / name).write_bytes(content)
            if self._config is not None:
                config = as_toml(self._config, _fingerprint(data.summary))
                (draft / "config.toml").write_text(config, encoding="utf-8")
            if report:
                from mtportfolio.reports.report import page_of

                page_of(data).write_into(draft)
        if self._once_saved:
            self._once_saved()
        return path

    def __repr__(self) -> str:
        from mtportfolio.reports.terminal import format_result

        return format_result(self.summary)

    def _repr_html_(self) -> str:
        from mtportfolio.reports.report import notebook_html

        has_capacity = self.summary["options"]["aum"] is not None
        return notebook_html(self._data(for_report=has_capacity))


def _fingerprint(summary: Summary, key: str = "fingerprint") -> Any:
    """The fingerprint of a run's inputs, or a list of them for several markets."""
    return summary[key] or [part[key] for part in summary["markets"].values()]


def _is_unchanged(summary: Summary, expected: object) -> bool:
    """Whether a stored fingerprint is this run's. It may cover the market's data alone."""
    return expected in (_fingerprint(summary), _fingerprint(summary, "data_fingerprint"))


def _factor_row(fit: FactorFit) -> pd.Series:
    figures = [("alpha", fit["alpha"]), ("alpha_t", fit["alpha_t"])]
    for name, loading in fit["loadings"].items():
        figures += [(name, loading), (f"{name}_t", fit["loadings_t"][name])]
    figures.append(("r_squared", fit["r_squared"]))
    return pd.Series([value for _, value in figures], [name for name, _ in figures], float)


class Result(_Run[BacktestData]):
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
        self,
        source: BacktestData | Backtest,
        config: RunConfig | None = None,
        fingerprint: object = None,
    ) -> None:
        super().__init__(source if isinstance(source, BacktestData) else None, config, fingerprint)
        self._backtest = source if isinstance(source, Backtest) else None
        self._source, self._for_report = source, False
        if isinstance(source, BacktestData):
            self._entries = source.summary["strategies"]
            self._opening = source.summary["opening"]
            self._periods_per_year = source.summary["periods_per_year"]
        else:
            self._entries = source.stats
            self._opening = source.scenario.market.opening
            self._periods_per_year = source.scenario.clock.periods_per_year

    @property
    def _run_tables(self) -> dict[str, RunTables]:
        return self._source.run_tables

    def _data(self, for_report: bool = False) -> BacktestData:
        if self._backtest is not None and (self._made is None or for_report > self._for_report):
            self._for_report |= for_report
            self._made = self._backtest.data(self._for_report)
        return super()._data()

    def _tables_of(self, strategy: str | None) -> RunTables:
        if strategy is not None and strategy not in self._run_tables:
            raise unknown("strategy", strategy, self._run_tables, "in this result")
        return self._run_tables[next(iter(self._run_tables)) if strategy is None else strategy]

    def _column(self, name: str) -> pd.DataFrame:
        periods = {label: tables.periods for label, tables in self._run_tables.items()}
        return pd.DataFrame({label: rows[name] for label, rows in periods.items() if name in rows})

    @property
    def metrics(self) -> pd.DataFrame:
        """A row for each strategy, with `hindsight` marking those that nobody could have held."""
        entries, index = self._entries.values(), pd.Index(list(self._entries), name="strategy")
        keys = [*HEADLINE, *(key for key in ["impact_paid"] if all(key in one for one in entries))]
        table = {key: np.array([entry[key] for entry in entries], float) for key in keys}
        table["hindsight"] = np.array([entry["hindsight"] for entry in entries])
        metrics = pd.DataFrame(table, index, copy=False)
        has_index = any(entry.get("is_index") for entry in entries)
        return metrics.join(self.yardsticks) if has_index else metrics

    @property
    def yardsticks(self) -> pd.DataFrame:
        """Alpha, beta and the like, against the index or else the benchmark."""
        if self._backtest is not None:
            self._backtest.add_yardsticks()
        rows = [[entry.get(key) for key in YARDSTICKS] for entry in self._entries.values()]
        return pd.DataFrame(rows, pd.Index(list(self._entries), name="strategy"), YARDSTICKS, float)

    @property
    def factors(self) -> pd.DataFrame:
        """The regression on the run's `factors`, with a row for each strategy.

        It has the annual `alpha` and each factor's loading, each followed by its Newey-West
        t-statistic in a column that ends in `_t`, and then `r_squared`.

        Raises:
            InputError: If the run has no factors, or too few returns in common with them.
        """
        fits = {label: entry.get("factors") for label, entry in self.summary["strategies"].items()}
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
        balance = self._column("balance")
        if balance.empty:
            option = as_typed("--initial", placeholder="MONEY")
            raise InputError(f"This run has no opening balance. Run it with {option}.")
        opening = [self._entries[label]["opening_balance"] for label in balance]
        return pd.DataFrame(np.vstack([opening, balance]), self.wealth.index, balance.columns)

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
            InputError: For the index, which holds nothing, or a run saved by release 0.1.0.
        """
        tables = self._tables_of(strategy)
        if tables.weights.columns.empty:
            raise InputError("The index holds no assets. Name a strategy.")
        if tables.contributions is None:
            raise InputError("This run was saved without each asset's gain. Run it again.")
        return tables.contributions.copy(deep=False)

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
        """Each group's wealth per unit of its own stake.

        Raises:
            InputError: If the strategy is not a multitask one with groups of assets.
        """
        if (growth := self._tables_of(strategy).task_growth) is None:
            raise InputError("This strategy runs one account, so its groups have no wealth.")
        return wealth_of(growth, self._opening)

    def _of_slots(self, strategy: str | None, name: str) -> pd.DataFrame:
        learners = (k for k, tables in self._run_tables.items() if tables.slot_weights is not None)
        tables = self._tables_of(next(learners, None) if strategy is None else strategy)
        if tables.slot_weights is None:
            raise InputError("Only a multitask strategy with something to learn has slots.")
        if (table := getattr(tables, name)) is None:
            raise InputError("This run was saved before slots had a table. Run it again.")
        return table.copy(deep=False)

    def slot_weights(self, strategy: str | None = None) -> pd.DataFrame:
        """A multitask strategy's weights in each period, with a column for each (task, slot)."""
        return self._of_slots(strategy, "slot_weights")

    def slot_table(self, strategy: str | None = None) -> pd.DataFrame:
        """Each (task, slot)'s mean and last weight, and its annual log growth over hold."""
        return self._of_slots(strategy, "slot_table")

    def signal_table(self) -> pd.DataFrame:
        """How well each signal foresaw returns, before costs.

        `ic` is its mean rank correlation within groups with the next tradable period's return.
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

    def _live(self) -> Backtest:
        if self._backtest is None:
            raise InputError(
                "Only a result that `backtest` has just given holds prices. Run it again."
            )
        return self._backtest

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
        replay = ReplayOptions(False, capital, fixed_fee, slippage_bps)
        backtest = self._live()
        tables = self._tables_of(strategy)
        history = backtest.runs[strategy or next(iter(backtest.runs))]
        return audit.to_vectorbt(backtest.scenario, tables, history, replay)

    def _add_audit(self, replay: ReplayOptions) -> None:
        """Add the audit, and the replay with a capital, to what is shown and saved."""
        backtest, orders = self._live(), {}
        for label, tables in self._run_tables.items():
            if backtest.stats[label]["is_index"]:
                continue
            if replay.audit:
                found = audit.audit(
                    backtest.scenario, tables, backtest.runs[label], backtest.stats[label]
                )
                backtest.stats[label]["audit"] = found
                if not found["difference"] <= audit.AGREED:
                    self._notices.append(
                        Notice(
                            "audit-failed",
                            "serious",
                            f"The audit does not confirm {label}. vectorbt ignores tiny amounts, "
                            "so this is expected only if the account was all but wiped out.",
                        )
                    )
            if replay.capital is not None:
                stats, orders[label] = audit.with_capital(
                    backtest.scenario, tables, backtest.runs[label], replay
                )
                backtest.stats[label]["with_capital"] = stats
        if replay.audit and (
            backtest.scenario.trading.aum or has_limits(backtest.scenario.trading)
        ):
            text = (
                "The audit confirms the shares, cash, fees and impact of these trades. It takes "
                "each asset's volatility and volume from this run, and does not test the limits."
            )
            self._notices.append(Notice("audit-scope", "info", text))
        if orders:
            table = pd.concat(orders, names=["strategy", None]).reset_index("strategy")
            self._exports["orders.csv"] = table
            basis = "adjusted prices, not those of the day"
            if backtest.scenario.market.last_prices is None:
                basis = "prices that start at 100, since the data holds only returns"
            self._notices.append(
                Notice("share-prices", "info", f"Whole shares are counted at {basis}.")
            )
        self._config = {**(self._config or {}), **vars(replay)}
        self._made = None


def _as_backtest(data: BacktestData) -> Result:
    return Result(replace(data, summary=data.summary | {"kind": "backtest"}))


class Comparison(_Run[ComparisonData]):
    """What `compare` gives: a leaderboard over strategies and markets.

    >>> import mtportfolio
    >>> comparison = mtportfolio.compare(["djia", "msci"], "ucrp", study=False)
    >>> list(comparison.results)
    ['djia', 'msci']
    """

    @property
    def leaderboard(self) -> pd.DataFrame:
        """A row for each market and strategy, best first, as in `leaderboard.csv`."""
        return pd.DataFrame(self.summary["leaderboard"]).set_index(["market", "strategy"])

    @property
    def results(self) -> dict[str, Result]:
        """Each market's backtest."""
        return {name: _as_backtest(data) for name, data in self._data().backtests.items()}


class Sweep(_Run[SweepData]):
    """What `sweep` gives: a grid of parameters, with its walk-forward selection.

    >>> import mtportfolio
    >>> swept = mtportfolio.sweep("djia", "mt-eg", {"b": [0, 1, 10]})
    >>> len(swept.cells), swept.walk_forward.metrics.index[0]
    (3, 'walk-forward')
    """

    @property
    def cells(self) -> pd.DataFrame:
        """A row for each cell. The best of them is hindsight, not a result."""
        return self._data().cells.copy(deep=False)

    @property
    def walk_forward(self) -> Result:
        """The selection made on the past, beside the best cell in hindsight and the benchmark."""
        return _as_backtest(self._data().backtest)
