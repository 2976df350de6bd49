"""Weights that were made elsewhere, and the check of any weights that a user gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.replay import HOLD, as_targets, replay
from mtportfolio.engine.runs import RecordLevel, RunArrays
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import Strategy, one_by_one
from mtportfolio.errors import InputError, StrategyError, unknown
from mtportfolio.market.clock import to_days

_SLACK = 1e-3  # Room for weights that were rounded when they were saved.
_ROUNDING = 1e-9


class TradedRows(NamedTuple):
    """The rows of a table that are traded."""

    periods: Array  # The period before which each is, with the padding
    places: Array  # The place of each among all the table's rows
    weights: Array  # All its rows × the market's assets
    targets: Array  # The same, in the arrays' columns


@dataclass(frozen=True, kw_only=True)
class WeightsStrategy(Strategy):
    """A table of weights. Nothing shows whether it was made from the past alone."""

    traded: Callable[[Scenario], TradedRows]


def ignores_lag(strategy: Strategy, scenario: Scenario) -> bool:
    """Whether it is a table whose dates say when its rows are held."""
    return isinstance(strategy, WeightsStrategy) and scenario.trading.weights_dated == "held"


def targets_of(weights: Array, scenario: Scenario, label: str, when: Callable[[int], str]) -> Array:
    """Check rows of weights in the market's order, and put them in the arrays', with cash."""
    totals = weights @ np.ones(weights.shape[1])
    if not (lowest := weights.min()) >= -_ROUNDING or not np.isfinite(totals).all():
        row, column = np.argwhere(~np.isfinite(weights) | (weights < -_ROUNDING))[0]
        raise StrategyError(
            f"{label} gave {scenario.market.assets[column]} the weight {weights[row, column]:g} "
            f"for {when(row)}. Weights must be numbers of 0 or more."
        )
    wrong = (totals > 1 + _SLACK) | ((totals < 1 - _SLACK) & (not scenario.trading.cash))
    if wrong.any():
        row = int(wrong.argmax())
        raise StrategyError(
            f"The weights of {label} for {when(row)} sum to {totals[row]:.6g}. Those of the assets "
            "must sum to 1, or with --cash to at most 1."
        )
    return as_targets(np.maximum(weights, 0) if lowest < 0 else weights, scenario.single_account)


def from_table(label: str, table: pd.DataFrame) -> Strategy:
    """A table of weights by date. Without a row the account drifts, at first in cash."""
    table = table.rename(columns=str) if table.columns.dtype != "str" else table
    for kind, names in (("asset", table.columns), ("row", table.index)):
        if not names.is_unique:
            twice = names[names.duplicated()][0]
            raise InputError(f"{label} has the {kind} {twice} twice. Keep one.")
    if not table.index.is_monotonic_increasing:
        table = table.sort_index()

    def traded(scenario: Scenario) -> TradedRows:
        weights, index = _aligned(table, scenario, label)
        # A row is traded at the first rebalance that is not too early for it.
        rebalances = np.flatnonzero(scenario.single_account.trades)
        rows = _earliest(index, scenario, label).searchsorted(rebalances, side="right") - 1
        if rows[-1] < 0:
            raise InputError(f"{label} has no weights before the market ends. Check its dates.")
        targets = targets_of(weights, scenario, label, lambda row: str(index[row]))
        fresh = np.diff(rows, prepend=-1) > 0
        return TradedRows(rebalances[fresh], rows[fresh], weights, targets)

    def run(scenario: Scenario, level: RecordLevel) -> RunArrays:
        arrays, rows = scenario.real_account, traded(scenario)
        places = np.full(scenario.length, HOLD)
        places[rows.periods] = rows.places
        return replay(arrays, rows.targets, level, places)

    return WeightsStrategy(
        label, "A table of weights", "", one_by_one(run), executes=True, source=None, traded=traded
    )


def _earliest(index: Array, scenario: Scenario, label: str) -> Array:
    """The first period in which each row may be held."""
    if scenario.trading.weights_dated == "held":
        _refuse_rows_within_periods(index, scenario, label)
        ends = scenario.labels.to_numpy() if scenario.days is None else scenario.days[1:]
        return np.asarray(ends.searchsorted(index.astype(np.int64)))
    if scenario.days is None:
        closes = index - (scenario.labels[0] - 1)
    else:
        days = to_days(index)
        closes = scenario.days.searchsorted(days) - (days < scenario.days[0])
    return np.asarray(closes + scenario.trading.lag)


def _refuse_rows_within_periods(rows: Array, scenario: Scenario, label: str) -> None:
    """A row dated well inside a week or a month would be traded before it had been made."""
    if scenario.clock.days is None or scenario.clock.trading_days == 1:
        return
    closes = scenario.clock.days.astype("datetime64[D]")
    rows = rows[(rows > closes[0]) & (rows < closes[-1]) & ~np.isin(rows, closes)]
    ends = closes.searchsorted(rows)
    # A period's first and last trading days may lie beside holidays.
    late = np.busday_count(closes[ends - 1], rows) > (1 if scenario.clock.trading_days <= 5 else 2)
    for k in np.flatnonzero(late & (np.busday_count(rows + 1, closes[ends] + 1) > 1))[:1]:
        raise InputError(
            f"{label} has a row dated {rows[k]}, inside the period from {closes[ends[k] - 1]} to "
            f"{closes[ends[k]]}, and holding it then would be look-ahead. Use daily prices, or "
            "give --weights-dated decided."
        )


def _aligned(table: pd.DataFrame, scenario: Scenario, label: str) -> tuple[Array, Array]:
    """The table's rows that are not blank, on the market's assets, and their days or numbers."""
    market = scenario.market
    if table.columns.tolist() != market.assets:
        strangers = [name for name in table.columns if name not in market.relatives.columns]
        if strangers := [name for name in strangers if name.lower() != "cash"]:
            raise unknown("asset", strangers[0], market.assets, f"in {label}")
        table = table.reindex(columns=market.assets)
    try:
        weights, index = table.to_numpy(dtype=float), table.index
    except (TypeError, ValueError) as error:
        raise InputError(f"{label} must hold only numbers: {error}.") from None
    dated = isinstance(index, pd.DatetimeIndex)
    if dated != (market.dates is not None) or not (dated or index.dtype.kind == "i"):
        wanted = "period numbers, from 1" if market.dates is None else "dates"
        raise InputError(
            f"The rows of {label} must be labelled with {wanted}, as the market's are."
        )
    if market.renumbered:
        raise InputError(
            f"The rows of {label} could be numbered as the data's are, or as periods, which count "
            "the returns from 1. A wrong guess could be look-ahead. Number the data's rows from 0 "
            "for prices or from 1 for returns, and the weights to match, or give both dates."
        )
    if not dated and index[0] < (scenario.trading.weights_dated == "held"):
        raise InputError(f"{label} has a period {index[0]}. Periods are numbered from 1.")
    if np.isnan(weights.sum()):
        blank = np.isnan(weights)
        filled = ~blank.all(axis=1)
        weights, index = np.where(blank, 0, weights)[filled], index[filled]
    labels = index.tz_localize(None).to_numpy("datetime64[D]") if dated else index.to_numpy()
    return np.ascontiguousarray(weights), labels
