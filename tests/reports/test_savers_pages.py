"""What the pages and the workbook tell somebody who saves in a few funds."""

import numpy as np
import pandas as pd
import pytest
from report_runs import numbers_in, prices, tables_of, words

import mtportfolio
from mtportfolio.reports.sections.attribution import _extremes, _Gain
from mtportfolio.reports.text.numbers import sum_of_money
from mtportfolio.reports.text.simulation import LASTED, answers
from mtportfolio.reports.text.winner import WHO

MIX = "fixed-mix:A=0.45,B=0.15,C=0.3,D=0.1"
FUNDS = prices(130, "ABCD")


@pytest.mark.parametrize(
    ("strategy", "options", "has_groups"),
    [
        (MIX, {}, False),
        (MIX, {"max_group_weight": 0.55}, True),
        (MIX, {"tasks": {"x": ["A", "B"], "y": ["C", "D"]}}, True),
        ("fixed-mix:group-1=0.7,group-2=0.3", {}, True),
        ("mt-eg", {}, True),
    ],
)
def test_groups_are_shown_only_if_they_were_chosen_or_used(strategy, options, has_groups):
    result = mtportfolio.backtest(FUNDS, strategy, **options)
    data = result._data(for_report=True)
    assert bool(tables_of(data, "group_contributions")) == has_groups
    assert ("2 tasks" in repr(result)) == has_groups
    if not has_groups:
        assert not {"group", "groups", "group-1", "tasks"} & set(words(data).lower().split())


@pytest.mark.parametrize("flows", ["100/monthly", None])
def test_the_workbook_has_the_money_in_each_asset(tmp_path, flows):
    days = pd.date_range("2020-12-31", periods=4, freq="ME")
    table = pd.DataFrame({"B": 10.0, "A": [10.0, 11, 11, 12.1]}, days)
    plan = {"initial": 1000, "flows": flows, "fee_bps": 0, "lag": 0, "cash": True}
    result = mtportfolio.backtest(table, {"A": 0.6, "B": 0.3}, **plan)
    sheet = pd.read_excel(result.save(tmp_path) / "tables.xlsx", "Money by asset")
    paid = 100 if flows else 0
    first, second = sheet[["A", "B", "(cash)", "(paid in or out)", "(balance)"]].to_numpy()[:2]
    assert first == pytest.approx([660, 300, 100, paid, 1060 + paid])
    assert second[:3] == pytest.approx((1060 + paid) * np.array([0.6, 0.3, 0.1]))


def test_a_loss_that_is_written_as_zero_is_not_named():
    gains = [_Gain("A", [120.0]), _Gain("(cash)", [-1e-12])]
    assert numbers_in(_extremes("mix", gains, sum_of_money).text) == [120]


@pytest.mark.filterwarnings("ignore::mtportfolio.DataWarning")  # A price halves.
def test_a_simulation_counts_its_failures_and_what_they_left_unpaid(tmp_path):
    days = pd.date_range("2000-12-31", periods=37, freq="ME")
    table = pd.DataFrame({"A": np.where(np.arange(37) < 5, 2.0, 1.0), "B": 1.0}, days)
    mixes = {"most": {"A": 0.8, "B": 0.2}, "some": {"A": 0.6, "B": 0.4}, "all": {"A": 1}}
    plan = {"initial": 1000, "flows": "-950/yearly", "fee_bps": 0, "rebalance": "yearly"}
    simulation = mtportfolio.simulate(table, mixes, years=1, paths=0, **plan)
    said = answers(simulation.summary)
    # A halves within the year of 5 of the 25 starts, and then 60% in A leaves 700 to pay 950.
    assert numbers_in(said[LASTED].reasons.replace(",", " "))[-2:] == [5, 1]
    assert numbers_in(said[WHO].reasons)[:6] == [50, 70, 90, 40, 0, 250]

    sheets = pd.read_excel(simulation.save(tmp_path) / "tables.xlsx", None, dtype=object)
    assert not any(isinstance(year, str) for year in sheets["Fan"]["Year"])
    assert {"Final balance", "Growth of 1"} <= set(sheets["Starts"])
