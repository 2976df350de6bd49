"""The results that users hold: labelled pandas objects, a run folder and a report."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
import pandas as pd

from mtportfolio import _config, _folder, _store
from mtportfolio._analysis import audit
from mtportfolio._analysis.backtest import Backtest
from mtportfolio._engine.metrics import HEADLINE
from mtportfolio._errors import InputError, unknown
from mtportfolio._options import DEFAULT_BENCHMARK, DEFAULT_FOLDS, DEFAULT_STRATEGIES, Broker
from mtportfolio._record import Contest, Record, Summary, Surface, Track, wealth_of

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Data = TypeVar("Data", Record, Contest, Surface)
_USUAL = {"benchmark": DEFAULT_BENCHMARK, "folds": DEFAULT_FOLDS, "audit": False}


class _Run(Generic[Data]):
    """What every kind of result can do."""

    def __init__(self, data: Data | None, recipe: _config.Recipe | None = None) -> None:
        self._made: Data | None = data
        self._recipe = recipe
        self._tables: dict[str, pd.DataFrame] = {}
        self._kept: dict[str, bytes] = {}  # Files of the folder that it was opened from
        self._notices: list[str] = []  # Those that arise after the run itself

    def _expect(self, fingerprint: object) -> None:
        """Add a notice if the data is not what a config file says it was."""
        if fingerprint is not None and fingerprint != _fingerprint(self.summary):
            self._notices.append("The data differs from that of the run which wrote the config.")

    def _data(self, studied: bool = False) -> Data:
        assert self._made is not None
        summary = self._made.summary
        summary["notices"] = list(dict.fromkeys(summary["notices"] + self._notices))
        if self._recipe is not None:
            usual = _USUAL | {
                "strategy": list(DEFAULT_STRATEGIES) * (summary["kind"] == "backtest")
            }
            summary["command"] = _config.as_command(summary["kind"], self._recipe, usual)
        return self._made

    @property
    def summary(self) -> Summary:
        """The contents of `summary.json`."""
        return self._data().summary

    @property
    def notices(self) -> list[str]:
        """What was assumed, dropped or looks wrong."""
        return list(self.summary["notices"])

    def figures(self) -> dict[str, "Figure"]:
        """The report's charts, by name."""
        from mtportfolio.reports.report import figures

        return figures(self._data(studied=True))

    def save(self, folder: str | os.PathLike[str] | None = None, *, report: bool = True) -> Path:
        """Write a run folder, by default a new one under `runs/`, and return its path."""
        path = _folder.choose(folder, self.summary["kind"])
        data = self._data(studied=report)
        with _folder.writing(path) as draft:
            _store.save(data, draft)
            for name, table in self._tables.items():
                _folder.write_csv(table, draft / name)
            for name, content in self._kept.items():
                (draft / name).write_bytes(content)
            if self._recipe is not None:
                config = _config.as_toml(self._recipe, _fingerprint(data.summary))
                (draft / "config.toml").write_text(config, encoding="utf-8")
            if report:
                from mtportfolio.reports.report import render

                (draft / "report.html").write_text(render([data]), encoding="utf-8")
        return path

    def __repr__(self) -> str:
        from mtportfolio.reports.terminal import describe

        return describe(self.summary)

    def _repr_html_(self) -> str:
        from mtportfolio.reports.report import notebook_html

        return notebook_html(self._data())


def _fingerprint(summary: Summary) -> Any:
    """The fingerprint of a run's data, or a list of them for several markets."""
    return summary["fingerprint"] or [part["fingerprint"] for part in summary["markets"].values()]


class Result(_Run[Record]):
    """A backtest. Where a method takes a strategy's label, the default is the first strategy."""

    def __init__(self, source: Record | Backtest, recipe: _config.Recipe | None = None) -> None:
        super().__init__(source if isinstance(source, Record) else None, recipe)
        self._backtest = source if isinstance(source, Backtest) else None
        self._source, self._studied = source, False
        if isinstance(source, Record):
            self._entries, self._opening = source.summary["strategies"], source.summary["opening"]
        else:
            self._entries, self._opening = source.figures, source.arena.market.opening

    @property
    def _tracks(self) -> dict[str, Track]:
        return self._source.tracks

    def _data(self, studied: bool = False) -> Record:
        if self._backtest is not None and (self._made is None or studied > self._studied):
            self._studied |= studied
            self._made = self._backtest.record(self._studied)
        return super()._data()

    def _track(self, strategy: str | None) -> Track:
        if strategy is not None and strategy not in self._tracks:
            raise unknown("strategy", strategy, self._tracks, "in this result")
        return self._tracks[next(iter(self._tracks)) if strategy is None else strategy]

    def _column(self, name: str) -> pd.DataFrame:
        periods = {label: track.periods for label, track in self._tracks.items()}
        return pd.DataFrame({label: rows[name] for label, rows in periods.items() if name in rows})

    @property
    def metrics(self) -> pd.DataFrame:
        """A row for each strategy, with `hindsight` marking those that nobody could have held."""
        entries, index = self._entries.values(), pd.Index(list(self._entries), name="strategy")
        table = {key: np.array([entry[key] for entry in entries], float) for key in HEADLINE}
        table["hindsight"] = np.array([entry["hindsight"] for entry in entries])
        return pd.DataFrame(table, index, copy=False)

    @property
    def returns(self) -> pd.DataFrame:
        """Each period's simple return after fees, with a column for each strategy."""
        return self._column("growth") - 1

    @property
    def wealth(self) -> pd.DataFrame:
        """Wealth per unit staked, after an opening row of ones, as in `wealth.csv`."""
        return wealth_of(self._column("growth"), self._opening)

    @property
    def sigma(self) -> pd.DataFrame:
        """The σ = 1/√(1+b) of each period, with a column for each multitask strategy."""
        return self._column("sigma")

    def weights(self, strategy: str | None = None) -> pd.DataFrame:
        """What was held during each period, with a column for each asset. The rest is cash."""
        return self._track(strategy).weights.copy(deep=False)

    def task_wealth(self, strategy: str | None = None) -> pd.DataFrame:
        """Each group's wealth per unit of its own stake."""
        if (growth := self._track(strategy).task_growth) is None:
            raise InputError("This strategy runs one account, so its groups have no wealth.")
        return wealth_of(growth, self._opening)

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
        """A `vectorbt.Portfolio` with the same trades, or with whole shares given a capital."""
        broker = Broker(capital, fixed_fee, slippage_bps)
        return audit.to_vectorbt(self._live().arena, self._track(strategy), broker)

    def _replay(self, exact: bool, broker: Broker) -> None:
        """Add the audit, and the replay with a capital, to what is shown and saved."""
        backtest, orders = self._live(), {}
        for label, track in self._tracks.items():
            if exact:
                found = backtest.figures[label]["audit"] = audit.audit(backtest.arena, track)
                if not found["difference"] <= audit.AGREED:
                    self._notices.append(
                        f"The audit does not confirm {label}. vectorbt ignores tiny amounts, so "
                        "this is expected only if the account was all but wiped out."
                    )
            if broker.capital is not None:
                figures, orders[label] = audit.with_capital(backtest.arena, track, broker)
                backtest.figures[label]["with_capital"] = figures
        if orders:
            table = pd.concat(orders, names=["strategy", None]).reset_index("strategy")
            self._tables["orders.csv"] = table
            basis = "adjusted prices, not those of the day"
            if backtest.arena.market.last_prices is None:
                basis = "prices that start at 100, since the data holds only returns"
            self._notices.append(f"Whole shares are counted at {basis}.")
        self._recipe = {**(self._recipe or {}), "audit": exact, **vars(broker)}
        self._made = None


def _as_backtest(record: Record) -> Result:
    return Result(replace(record, summary=record.summary | {"kind": "backtest"}))


class Comparison(_Run[Contest]):
    """A leaderboard over strategies and markets."""

    @property
    def leaderboard(self) -> pd.DataFrame:
        """A row for each market and strategy, best first, as in `leaderboard.csv`."""
        return pd.DataFrame(self.summary["leaderboard"]).set_index(["market", "strategy"])

    @property
    def results(self) -> dict[str, Result]:
        """Each market's backtest."""
        return {name: _as_backtest(record) for name, record in self._data().records.items()}


class Sweep(_Run[Surface]):
    """A grid of parameters, with its walk-forward selection."""

    @property
    def cells(self) -> pd.DataFrame:
        """A row for each cell. The best of them is hindsight, not a result."""
        return self._data().cells.copy(deep=False)

    @property
    def walk_forward(self) -> Result:
        """The selection made on the past, beside the best cell in hindsight and the benchmark."""
        return _as_backtest(self._data().record)
