"""The results of runs as plain data: what is saved, and all that a report reads."""

import math
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mtportfolio.options.slots import slot_family
from mtportfolio.storage.summaries import (
    ComparisonSummary,
    Entry,
    MarketSummary,
    SlotFigures,
    SweepSummary,
)
from mtportfolio.storage.verdict import TIE

FORMAT = 1  # Of run folders. `docs/reference/runs.md` describes it.

T = TypeVar("T")


@dataclass(frozen=True)
class RunTables:
    """One strategy on one market. Rows are the market's periods unless said otherwise.

    Attributes:
        periods: Columns `growth` (of wealth, after costs), `turnover` and `cost`, with `impact`
            under an AUM, `sigma` for a multitask learner, and with an opening balance each
            close's `balance` and `flow`. For `trades.py` it has the `reason` of the trade before
            each period, with flows the money `invested` after it, and with an annual fee the share
            that is `kept`.
        weights: What is held during each period, by asset. The rest is cash.
        next_weights: One row: the weights that follow from all the data, labelled with the period
            in which they would be held.
        task_growth: For a multitask strategy, the growth of each group's holdings.
        slot_weights: A multitask learner's weights, in columns (task, slot). Where there would be
            over a million, rows are evenly spaced periods.
        slot_table: A row for each (task, slot): its `mean_weight`, its `last_weight`, and its
            `growth_over_hold` in log growth a year.
        borrowed_weights: The weight that a multitask learner gave each source that it learnt from.
        contributions: A row for each asset and a last one for cash, with its `gain` and `cost` per
            unit staked, and with an opening balance its `money_gain` and `money_cost`.
    """

    periods: pd.DataFrame
    weights: pd.DataFrame
    next_weights: pd.DataFrame
    task_growth: pd.DataFrame | None = None
    slot_weights: pd.DataFrame | None = None
    slot_table: pd.DataFrame | None = None
    borrowed_weights: pd.DataFrame | None = None
    contributions: pd.DataFrame | None = None


@dataclass(frozen=True)
class MarketTables:
    """What the strategies of one market traded at. Assets are in the order of their weights.

    Attributes:
        relatives: Each asset's growth in each period, or NaN if it had no price.
        fees: Each asset's `fee`, as a fraction of what is traded.
        exits: A row for each time that positions had to be closed: the positions of the `period`
            that followed and of the `asset`, whether it was `delisted` or left the membership, and
            the part of its price that a long position `recovered`.
        impact: What a trade before each period pays for each unit of its value to the power 3/2.
    """

    relatives: pd.DataFrame
    fees: pd.DataFrame
    exits: pd.DataFrame | None = None
    impact: pd.DataFrame | None = None


@dataclass(frozen=True)
class BacktestData:
    """Some strategies on one market.

    Attributes:
        summary: The contents of `summary.json`.
        run_tables: The tables of each key of `summary["strategies"]`, in the same order.
        context: Each period's growth of the `benchmark`, which need not be among them, and
            of `cash`, with the `index` if there is one. A benchmark that is not among them has its
            money in `benchmark_balance`, if the run has any.
        market: What trades are listed from. Earlier releases did not save it.
    """

    summary: MarketSummary
    run_tables: dict[str, RunTables]
    context: pd.DataFrame
    market: MarketTables | None = None

    @property
    def growth(self) -> pd.DataFrame:
        """Each period's growth, with a column for each strategy."""
        return pd.DataFrame(
            {name: tables.periods["growth"] for name, tables in self.run_tables.items()}
        )

    @property
    def balance(self) -> pd.DataFrame:
        """Each strategy's money at the opening and at each close, if the run has any."""
        return balances_of(self.run_tables, self.summary["strategies"], self.summary["opening"])

    def wealth(self, growth: pd.DataFrame) -> pd.DataFrame:
        """`wealth_of`, from this backtest's opening date."""
        return wealth_of(growth, self.summary["opening"])


def slot_means(slot_table: pd.DataFrame, kind: str | None) -> dict[str, SlotFigures]:
    """Each slot's figures as means over its `tasks`, and the `tasks_ahead` of holding.

    `kind` is the option `slots`. A market slot grows alike in all tasks, so none is ahead alone.
    """
    slots = slot_table.groupby(level="slot", sort=False)
    means = slots.mean().assign(tasks=slots.size())
    if not slot_family(kind).market_wide:
        means["tasks_ahead"] = (slot_table["growth_over_hold"] >= TIE).groupby(level="slot").sum()
    return means.to_dict("index")


def balances_of(
    run_tables: dict[str, RunTables], entries: dict[str, Entry], opening: pd.Timestamp | str | None
) -> pd.DataFrame:
    """The money at the opening and at each close, with a column for each strategy that has any."""
    balances = {
        label: np.append(entries[label]["opening_balance"] or 0, tables.periods["balance"])
        for label, tables in run_tables.items()
        if "balance" in tables.periods
    }
    periods = next(iter(run_tables.values())).periods.index
    return pd.DataFrame(balances, closes_of(periods, opening))


def log_wealth_of(growth: pd.DataFrame) -> NDArray[np.float64]:
    """Each column's log wealth from its growth, after an opening row of zeros."""
    return np.vstack([np.zeros(growth.shape[1]), np.log(growth.to_numpy()).cumsum(axis=0)])


def closes_of(periods: pd.Index, opening: pd.Timestamp | str | None) -> pd.Index:
    """The opening, whose date is NaT if it is unknown, and the end of each period."""
    if isinstance(periods, pd.DatetimeIndex):
        return periods.insert(0, pd.Timestamp(opening))
    return periods.insert(0, periods[0] - 1)


def wealth_of(growth: pd.DataFrame, opening: pd.Timestamp | str | None) -> pd.DataFrame:
    """Wealth from growth, after an opening row of ones."""
    with np.errstate(over="ignore"):
        wealth = np.exp(log_wealth_of(growth))
    return pd.DataFrame(wealth, closes_of(growth.index, opening), growth.columns)


@dataclass(frozen=True)
class ComparisonData:
    """The same strategies on one or more markets, as `compare` ranks them."""

    summary: ComparisonSummary
    backtests: dict[str, BacktestData]


@dataclass(frozen=True)
class SweepData:
    """A sweep.

    Attributes:
        cells: A row for each cell: the keys of `summary["grid"]`, then its metrics, then its log
            growth in each fold (`fold_1`, ...).
        backtest: The walk-forward selection, the best cell in hindsight and the benchmark, over the
            periods after the first fold.
    """

    summary: SweepSummary
    cells: pd.DataFrame
    backtest: BacktestData


Saved = BacktestData | ComparisonData | SweepData


def _in_json_types(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _in_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_in_json_types(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def jsonable(summary: T) -> T:
    """A copy in JSON's own types, with None for a number that is not finite."""
    return _in_json_types(summary)
