"""Drawdowns, rolling figures, calendar returns and likeness, against hand calculations."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from mtportfolio.reports import calendar_series, risk_series


def growth_of(*wealth):
    return pd.Series(np.array(wealth) / np.array([1, *wealth[:-1]]))


def test_the_stake_is_the_first_peak():
    depths = risk_series.drawdown(growth_of(0.9, 1.2, 0.6, 0.9))
    assert depths.tolist() == pytest.approx([0, 0.1, 0, 0.5, 0.25])


def test_the_worst_drawdowns_come_first_and_an_open_one_is_marked():
    table = risk_series.worst_drawdowns(growth_of(0.9, 1.0, 2.0, 1.5, 1.0, 2.5, 2.0, 2.25))
    assert table["depth"].tolist() == pytest.approx([0.5, 0.2, 0.1])
    assert table[["peak", "trough", "end", "open"]].to_numpy().tolist() == [
        [3, 5, 6, False],
        [6, 7, 8, True],
        [0, 1, 2, False],
    ]


def test_a_peak_regained_in_the_last_period_is_not_open():
    assert risk_series.worst_drawdowns(growth_of(0.5, 1.0))["open"].tolist() == [False]


def test_wealth_that_only_rises_has_no_drawdown():
    assert risk_series.worst_drawdowns(growth_of(1.0, 1.1, 1.2)).empty


def test_drawdowns_outlast_the_range_of_a_float():
    table = risk_series.worst_drawdowns(pd.Series([1e200] * 5 + [0.75]))
    assert table["depth"].tolist() == pytest.approx([0.25])


def test_rolling_figures():
    growth = pd.DataFrame({"a": [1.01, 1.03, 1.05, 0.95], "cash": [1.01] * 4})
    # The windows are (1, 3, 5) and (3, 5, -5) percent, with variances of 4 and 28.
    volatility = risk_series.rolling_volatility(growth, 3, per_year=4)
    assert volatility["a"].to_dict() == pytest.approx({2: 0.04, 3: 0.02 * math.sqrt(28)})
    sharpe = risk_series.rolling_sharpe(growth, growth["cash"], 3, per_year=4)
    assert sharpe["a"].tolist() == pytest.approx([2, 0])
    assert sharpe["cash"].isna().all()


def test_calendar_returns_compound():
    dates = pd.to_datetime(["2020-12-30", "2020-12-31", "2021-01-04", "2021-03-01", "2021-12-31"])
    growth = pd.Series([1.1, 1.1, 0.5, 1.2, 1.5], dates)
    years = calendar_series.yearly_returns(growth.to_frame("a"), 252)["a"]
    assert years.to_dict() == pytest.approx({2020: 0.21, 2021: -0.1})
    months = calendar_series.monthly_returns(growth.to_frame("a"))["a"]
    assert months.rename(str).to_dict() == pytest.approx(
        {"2020-12": 0.21, "2021-01": -0.5, "2021-03": 0.2, "2021-12": 0.5}
    )
    assert calendar_series.partial_years(dates, "2020-12-29", 252) == [2020]
    assert calendar_series.partial_years(dates[:-1], "2019-12-31", 252) == [2021]


def test_undated_years_are_blocks_of_periods():
    growth = pd.DataFrame({"a": [2, 2, 0.5, 0.5, 3]}, index=range(11, 16))
    assert calendar_series.yearly_returns(growth, 2)["a"].to_dict() == {1: 3, 2: -0.75, 3: 2}
    assert calendar_series.partial_years(growth.index, 10, 2) == [3]
    assert calendar_series.partial_years(growth.index[:4], 10, 2) == []


def slot_table(weights):
    _, tasks, slots = np.shape(weights)
    columns = pd.MultiIndex.from_product([range(tasks), range(slots)])
    return pd.DataFrame(np.reshape(weights, (len(weights), -1)), columns=columns)


def test_likeness_runs_from_disjoint_to_equal():
    weights = [[[1, 0], [0, 1]], [[0.7, 0.3], [0.4, 0.6]], [[0.2, 0.8], [0.2, 0.8]]]
    assert risk_series.likeness(slot_table(weights)).tolist() == pytest.approx([0, 0.7, 1])


def test_likeness_is_the_mean_over_pairs():
    weights = np.random.default_rng(0).dirichlet(np.ones(4), (3, 6))
    pairs = [[np.minimum(*pair).sum() for pair in combinations(row, 2)] for row in weights]
    assert risk_series.likeness(slot_table(weights)).tolist() == pytest.approx(
        np.mean(pairs, axis=1)
    )
