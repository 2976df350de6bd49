"""The bundled sets, against their published sizes and buy-and-hold wealths."""

import pandas as pd
import pytest

from mtportfolio.data_sources.load import is_named_source, load_market
from mtportfolio.errors import InputError
from mtportfolio.options import ReadingOptions


@pytest.mark.parametrize(
    ("name", "periods", "assets", "wealth"),
    [
        ("nyse", 5651, 36, 14.50),
        ("nyse-n", 6431, 23, 18.06),
        ("tse", 1259, 88, 1.61),
        ("sp500", 1276, 25, 1.34),
        ("msci", 1043, 24, 0.91),
        ("djia", 507, 30, 0.76),
    ],
)
def test_published_figures(name, periods, assets, wealth):
    market = load_market([name], ReadingOptions())
    assert market.relatives.shape == (periods, assets)
    assert market.relatives.prod().mean() == pytest.approx(wealth, abs=0.005)
    assert market.priced.all()
    assert market.last_prices is None
    assert (market.sectors is not None) == name.startswith("nyse")


def test_a_cut_keeps_both_ends_and_opens_the_day_before():
    market = load_market(["nyse-o"], ReadingOptions(start="1970-01-05", end="1970-01-09"))
    assert list(market.dates) == list(pd.date_range("1970-01-05", "1970-01-09"))
    assert market.opening == pd.Timestamp("1970-01-02")


def test_refusals():
    with pytest.raises(InputError, match="no dates"):
        load_market(["djia"], ReadingOptions(start="2002-01-01"))
    with pytest.raises(InputError, match="1962-07-03 to 1984-12-31"):
        load_market(["nyse"], ReadingOptions(start="2002-01-01"))
    with pytest.raises(InputError, match="Did you mean 'djia'"):
        load_market(["dija"], ReadingOptions())


def test_names_are_told_from_paths():
    assert all(map(is_named_source, ["nyse", "tse", "yahoo:AAPL", "yahoo:@regions"]))
    assert not any(map(is_named_source, ["nyse.csv", "./tse", "yahoo"]))
