"""A made-up workbook in Shiller's layout, and indices of consumer prices."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mtportfolio
from mtportfolio.data_sources.yardsticks.inflation import read_price_index
from mtportfolio.errors import InputError

# From 2011.08, the price is 100 and rises by 2 a month, and the dividend is 6 a year until 2012.01.
# The bonds grow by 1% and then by 0.1% more each month. The CPI is 200 and rises by 1.
BOOK = Path(__file__).parents[1] / "data" / "shiller-layout.xls"
ENDS = pd.date_range("2011-08-31", periods=8, freq="ME")
CPI = pd.Series(200.0 + np.arange(8), ENDS)


def test_the_workbook_gives_total_returns_up_to_its_last_dividend():
    market = mtportfolio.load(BOOK)
    prices = 100 + 2 * np.arange(6)
    assert [market.opening, *market.dates] == list(ENDS[:6])
    np.testing.assert_allclose(market.relatives["stocks"], (prices[1:] + 0.5) / prices[:-1])
    np.testing.assert_allclose(market.relatives["bonds"], [1.01, 1.011, 1.012, 1.013, 1.014])
    assert "monthly-averages" in [notice.code for notice in market.notices]
    assert mtportfolio.load(f"{BOOK}#bonds").assets == ["bonds"]
    np.testing.assert_allclose(mtportfolio.load(f"{BOOK}#P").last_prices, 114)


def test_the_indices_leave_out_no_failures_but_assets_beside_them_may():
    def said(*sources):
        return [
            one.severity for one in mtportfolio.load(*sources).notices if one.code == "survivorship"
        ]

    assert said(BOOK) == ["info"]
    assert said(BOOK, pd.DataFrame({"A": [50, 51, 49, 52, 53, 51]}, ENDS[:6])) == []


def test_other_sheets_of_an_xls_file_keep_their_dates_and_percentages():
    market = mtportfolio.load(f"{BOOK}#sheet=Other")
    assert list(market.dates) == list(pd.to_datetime(["2024-01-02", "2024-01-03"]))
    np.testing.assert_allclose(market.relatives["A"], [1.015, 0.98])


@pytest.mark.doubtful_data
def test_each_source_gives_the_same_index(scratch):
    table = pd.DataFrame({"stocks": 0.01, "inflation": CPI.pct_change(), "cpi": CPI})
    table.rename_axis("date").to_csv("monthly.csv")
    for source in (BOOK, "monthly.csv", "monthly.csv#cpi", CPI, CPI.to_frame("HICP"), table):
        assert read_price_index(source).to_dict() == CPI.to_dict()
    with pytest.raises(InputError, match="unit=returns"):
        read_price_index("monthly.csv#inflation")
    compounded = read_price_index("monthly.csv#value=inflation,unit=returns")
    assert compounded.to_dict() == pytest.approx((CPI / 200).to_dict())


def test_a_month_that_is_dated_by_its_first_day_counts_from_its_last(scratch):
    firsts = CPI.set_axis(ENDS - pd.offsets.MonthBegin()).rename_axis("observation_date")
    firsts.rename("CPIAUCNS").to_csv("fred.csv")
    assert read_price_index("fred.csv").to_dict() == {firsts.index[0]: 200, **CPI.to_dict()}
    assert read_price_index("fred.csv#dated=close").to_dict() == firsts.to_dict()
    with pytest.raises(InputError, match="dated=first"):
        read_price_index(CPI.set_axis(pd.date_range("2011-01-01", periods=8, freq="YS")))


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("CPI", [1.4, 1.7, 2.6, 4.2, 5.0, 5.4]),
        ("CPI", [0.025] * 6),
        ("CPI", [48, 61, 83, 64, 38, 65]),
        ("CPI", [1.002, 1.003, 1.001, 1.004]),
        ("CPI", [100.3, 99.9, 100.6, 100.1] * 8),
        ("CPIAUCSL_PC1", [48, 51, 54, 61]),
    ],
)
def test_rates_are_not_taken_for_an_index(name, numbers):
    days = pd.date_range("2021-01-31", periods=len(numbers), freq="ME")
    with pytest.raises(InputError, match="rates of inflation"):
        read_price_index(pd.Series(numbers, days, name=name))
