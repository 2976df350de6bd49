"""Side tables by name, and by date and name."""

import numpy as np
import pandas as pd
import pytest

from mtportfolio.data_sources.files import forms
from mtportfolio.data_sources.files.dated import read_dated
from mtportfolio.data_sources.files.keyed import read_currencies, read_keyed
from mtportfolio.data_sources.files.membership import read_membership
from mtportfolio.data_sources.files.read import read_file
from mtportfolio.errors import InputError, naming_flags
from mtportfolio.options import ReadingOptions

PLAIN, NAN = ReadingOptions(), np.nan


@pytest.fixture
def given(tmp_path):
    def given(content, name="t.csv"):
        if not isinstance(content, str):
            return content
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return given


@pytest.mark.parametrize(
    "fees",
    [
        "asset,fee_bps\nNA,5\n007,12.5\nNA,5",
        "My fees\n\nTicker;Fee (%)\nNA;0,05\n007;0,125\n",
        "Symbol,Commission\nNA,0.05%\n007,0.125%\n",
        "asset,fee_bps\nNA,0.05%\n007,0.125%\n",
        "asset,fee_bps\nNA,5 bps\n007,12.5bp\n",
        "Wertpapier;Gebühr in %\nNA;0,05\n007;0,125\n",
        "Papier,cost_pct\nNA,0.05\n007,0.125\n",
        {"NA": "0.05%", "007": 12.5},
        pd.Series({"NA": 5, "007": 12.5}),
        pd.DataFrame({"fee_bps": [5, 12.5]}, ["NA", "007"]),
        [["NA", 5], {"asset": "007", "fee_bps": 12.5}],
    ],
)
def test_fees_in_any_stated_unit(given, fees):
    table = read_keyed(given(fees), forms.FEES, "--asset-fees", PLAIN)
    assert table["fee_bps"].to_dict() == pytest.approx({"NA": 5, "007": 12.5})


@pytest.mark.parametrize(
    "limits",
    [
        "group,min,max\nx,,0.3\ny,0.1,\n",
        "Sector,Max %,Min %\nx,30,\ny,,10\n",
        {"x": (None, "30%"), "y": {"min": 0.1}},
        pd.DataFrame({"min": [NAN, 0.1], "max": [0.3, NAN]}, ["x", "y"]),
    ],
)
def test_pairs_of_limits(given, limits):
    table = read_keyed(given(limits), forms.GROUP_LIMITS, "--group-limits", PLAIN)
    assert list(table.index) == ["x", "y"]
    np.testing.assert_allclose(table, [[NAN, 0.3], [0.1, NAN]])


@pytest.mark.parametrize(
    ("content", "form", "message"),
    [
        ("asset,fee\nA,0.001\n", forms.FEES, "unit.*fee_bps"),
        ("asset,fee_bps\nA,$5\n", forms.FEES, "unit"),
        ("asset,max\nA,0.1\nA,0.2\n", forms.ASSET_LIMITS, "line 2 and line 3: A is given twice"),
        ("asset,max\nA,5%\nB,0.5\n", forms.ASSET_LIMITS, "percent sign"),
        ("asset,max\nA,#DIV/0!\n", forms.ASSET_LIMITS, "spreadsheet's error"),
        ("asset,fee_bps (buy),fee_bps (sell)\nA,5,9\n", forms.FEES, "Delete the one"),
        ("group,min,Obergrenze\nA,0.1,0.6\n", forms.GROUP_LIMITS, "Obergrenze holds the max"),
        ("asset,min\nA,0.1\n", forms.ASSET_LIMITS, "asset,max"),
        ({"A": 0.3}, forms.GROUP_LIMITS, "group, min, max"),
        ({"A": {"most": 0.3}}, forms.GROUP_LIMITS, "group, min, max"),
        ({"A": "lots"}, forms.ASSET_LIMITS, "not a number"),
    ],
)
def test_refusals_name_the_option(given, content, form, message):
    with naming_flags(), pytest.raises(InputError, match=f"^--flag.*{message}"):
        read_keyed(given(content), form, "--flag", PLAIN)


@pytest.mark.parametrize("labels", ["Ticker;CCY\nA;GBp\nUSD;EUR\n", {"A": "GBp", "USD": "EUR"}])
def test_labels(given, labels):
    found = read_currencies(given(labels), PLAIN)
    assert found == {"A": "GBp", "USD": "EUR"}


@pytest.mark.parametrize(
    "spells",
    [
        "asset,start,end\nA,2020-02-01,2021-03-15\nA,2022-01-03,\n",
        "Ticker;Date added;Date removed\nA;01/02/2020;15/03/2021\nA;03/01/2022;present\n",
        [("A", "2020-02-01", pd.Timestamp("2021-03-15")), ("A", "2022-01-03", None)],
        {"A": [("2020-02-01", "2021-03-15"), ("2022-01-03",)]},
        pd.DataFrame(
            {
                "asset": "A",
                "start": pd.to_datetime(["2020-02-01", "2022-01-03"]),
                "end": pd.to_datetime(["2021-03-15", None]),
            }
        ),
    ],
)
def test_spells(given, spells):
    assert read_membership(given(spells), PLAIN).spells.to_csv(index=False).split() == [
        "asset,start,end",
        "A,2020-02-01,2021-03-15",
        "A,2022-01-03,",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("asset,start,end\nA,2021-01-04,2020-01-02\n", "line 2: A ends"),
        ("asset,start,deletion\nA,2021-01-04,2022-01-03\n", "Call it end"),
        ("asset,start,end\nA,soon,\n", "not a date"),
    ],
)
def test_faulty_spells(given, text, message):
    with pytest.raises(InputError, match=message):
        read_membership(given(text), PLAIN)


DAYS = pd.DatetimeIndex(["2024-01-02", "2024-01-03"], name="date").as_unit("us")
SIGNAL = pd.DataFrame({"A": [0, -1.5], "B": [NAN, 2]}, DAYS)


@pytest.mark.parametrize(
    "signal",
    [
        "Date,A,B\n2024-01-03,-1.5,2\n2024-01-02,0,.\n",
        "date,ticker,momentum\n2024-01-02,A,0\n2024-01-03,A,-1.5\n2024-01-03,B,2\n",
        "date,ticker,close,signal\n2024-01-02,A,9,0\n2024-01-03,A,9,-1.5\n2024-01-03,B,9,2\n",
        SIGNAL,
        SIGNAL.rename_axis(columns="asset").stack(),
    ],
)
def test_dated_tables(given, signal):
    pd.testing.assert_frame_equal(
        read_dated(given(signal), "signal", "--signal", PLAIN).values, SIGNAL
    )


def test_a_folder_of_dated_tables(given):
    given("date,signal\n2024-01-02,0\n2024-01-03,-1.5\n", "A.csv")
    folder = given("date,B\n2024-01-03,2\n", "other.csv").parent
    frame = read_dated(folder, "signal", "--signal", PLAIN).values
    pd.testing.assert_frame_equal(frame, SIGNAL, check_freq=False)


def test_percent_signs_give_fractions(given):
    rates = read_dated(given("DATE,DTB3\n2024-01-02,5%\n2024-01-03,.\n"), "rate", "--r", PLAIN)
    np.testing.assert_array_equal(rates.values["DTB3"], [0.05, NAN])
    assert rates.percent


@pytest.mark.parametrize(
    ("text", "money"),
    [
        ("Date,Close,Adj Close,Volume\n2024-01-02,10,5,3\n2024-01-03,20,10,0\n", [30, 0]),
        ("Date,Price,Vol.\n2024-01-02,10,1.5K\n2024-01-03,20,2M\n", [15_000, 4e7]),
        ("Date,Close,Volume,Value traded\n2024-01-02,10,3,31\n2024-01-03,20,4,79\n", [31, 79]),
        ("date,ticker,close,volume\n2024-01-02,t,10,3\n2024-01-03,t,20,\n", [30, NAN]),
        ("Date,t.Close,t.Volume\n2024-01-02,10,3\n2024-01-03,20,1\n", [30, 20]),
    ],
)
def test_volume_is_money(given, text, money):
    np.testing.assert_array_equal(read_file(given(text), PLAIN).volume["t"], money)
    np.testing.assert_array_equal(
        read_dated(given(text), "volume", "--volume", PLAIN).values["t"], money
    )


def test_an_unreadable_volume_is_unknown(given):
    panel = read_file(given("Date,Close,Volume\n2024-01-02,10,3\n2024-01-03,20,lots\n"), PLAIN)
    assert panel.volume is None


@pytest.mark.parametrize(
    ("name", "value"),
    [("Volume (000s)", "volume"), ("売買代金(百万円)", "volume"), ("Rate in bps", "rate")],
)
def test_a_unit_in_a_heading_is_not_dropped(given, name, value):
    with pytest.raises(InputError, match="a unit of its own"):
        read_dated(given(f"date,{name}\n2024-01-02,20\n2024-01-03,21\n"), value, "table", PLAIN)


def test_exchange_rates_in_a_long_table(given):
    rows = "2024-01-02,EUR,1.1\n2024-01-02,GBP,1.3\n2024-01-03,EUR,1.2\n2024-01-03,GBP,1.4\n"
    table = read_dated(given("date,currency,rate\n" + rows), "rate", "table", PLAIN).values
    assert table.to_dict("list") == {"EUR": [1.1, 1.2], "GBP": [1.3, 1.4]}
