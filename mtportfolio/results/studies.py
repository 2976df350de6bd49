"""The results of many backtests: a comparison, a sweep and a simulation."""

from dataclasses import replace
from types import ModuleType

import pandas as pd

from mtportfolio.results.backtest import Result
from mtportfolio.results.run import Run
from mtportfolio.storage.data import (
    BacktestData,
    ComparisonData,
    SweepData,
)
from mtportfolio.storage.simulation import GROWTH_METRICS, METRICS, SimulationData
from mtportfolio.storage.summaries import (
    is_in_money,
)


def _as_backtest(data: BacktestData) -> Result:
    summary = data.summary.copy()
    summary["kind"] = "backtest"
    return Result(replace(data, summary=summary))


class Comparison(Run[ComparisonData]):
    """What `compare` gives: a leaderboard over strategies and markets.

    >>> import mtportfolio
    >>> comparison = mtportfolio.compare(["djia", "msci"], "ucrp", study=False)
    >>> list(comparison.results)
    ['djia', 'msci']
    """

    @property
    def leaderboard(self) -> pd.DataFrame:
        """A row for each market and strategy, best first, as in `leaderboard.csv`."""
        return pd.DataFrame(self._data().summary["leaderboard"]).set_index(["market", "strategy"])

    @property
    def results(self) -> dict[str, Result]:
        """Each market's backtest."""
        return {name: _as_backtest(data) for name, data in self._data().backtests.items()}


class Sweep(Run[SweepData]):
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


class Simulation(Run[SimulationData]):
    """What `simulate` gives: the same strategies over many paths.

    >>> import mtportfolio
    >>> simulation = mtportfolio.simulate("nyse-o", "ucrp", years=20, paths=100)
    >>> len(simulation.paths), len(simulation.resampled_paths)
    (30, 100)
    """

    def _reports(self) -> ModuleType:
        from mtportfolio.reports import simulation

        return simulation

    @property
    def paths(self) -> pd.DataFrame:
        """A row for each strategy and historical path, as in `paths.csv`.

        It is the backtest that has its `start` as `trade_from`, and its `end` as `end`.
        """
        data = self._data()
        return data.of_strategies(data.historical)

    @property
    def resampled_paths(self) -> pd.DataFrame:
        """A row for each resampled path of each strategy that looks at no past."""
        data = self._data()
        return data.of_strategies(data.resampled)

    @property
    def fan(self) -> pd.DataFrame:
        """Percentiles of the balance, or else of the wealth, over the years of the paths."""
        data = self._data()
        return data.of_strategies(data.fan)

    @property
    def metrics(self) -> pd.DataFrame:
        """A row for each strategy, with its figures over the historical paths.

        Each has a twin that begins with `resampled_`. Where those are NaN, `not_resampled` has the
        reason.
        """
        summary = self._data().summary
        keys = METRICS if is_in_money(summary["options"]) else GROWTH_METRICS
        table = pd.DataFrame.from_dict(summary["strategies"], orient="index")
        figures = table[[*keys, *(f"resampled_{key}" for key in keys)]].astype(float)
        words = table[["worst_start", "not_resampled", "hindsight"]]
        return figures.join(words).rename_axis("strategy")
