"""The words after a # say what a column is, and each error prints words that work."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from markets import cli

import mtportfolio
from mtportfolio.checks.lookahead import foresees_returns
from mtportfolio.data_sources import limits
from mtportfolio.data_sources.files.dated import read_dated
from mtportfolio.data_sources.load import rebase_source
from mtportfolio.errors import InputError
from mtportfolio.market.market import SIGNAL, VOLUME
from mtportfolio.options import ReadingOptions, TradingOptions
from mtportfolio.prepare.assemble import prepare

pytestmark = [pytest.mark.usefixtures("scratch"), pytest.mark.doubtful_data]
RANDOM = np.random.default_rng(7)
DAYS = pd.bdate_range("2022-01-03", periods=300, name="date")
PRICES = pd.DataFrame(40 * np.exp(RANDOM.normal(0, 0.01, (300, 3)).cumsum(0)), DAYS, list("ABC"))
RETURNS = PRICES.pct_change()[1:]
SHARES = pd.Series(RANDOM.integers(1000, 9000, 300) * 100, DAYS)
MONEY = SHARES * PRICES["A"]


def saved(table, name="t.csv"):
    Path(name).write_text(table if isinstance(table, str) else table.to_csv(), encoding="utf-8")
    return name


def advice(call):
    """The first source with words that an error says to write."""
    with pytest.raises(InputError) as error:
        call()
    return shlex.split(re.search(r"[Ww]rite (\"[^\"]+#.*?\"|\S+#\S*[^\s.,])", str(error.value))[1])[
        0
    ]


def panels(market=PRICES, **options):
    return prepare(mtportfolio.load(market), TradingOptions(**options)).market.panels


@pytest.mark.parametrize("name", ["p.csv", "fund #2.csv", "a#b=c,d.csv"])
def test_a_heading_is_picked_whatever_the_file_is_called(name):
    saved(PRICES.set_axis(["A", "Close/Last, net", "C"], axis=1), name)
    market = mtportfolio.load(f"{name}#A", Path(f"{name}#value=Close/Last, net"))
    assert market.assets == ["A", Path(name).stem]
    np.testing.assert_allclose(market.returns, RETURNS[["A", "B"]], atol=1e-12)
    assert mtportfolio.load(saved(PRICES, name)).assets == list("ABC")


@pytest.mark.parametrize(
    "words", ["D", "dat=date", "date=when", "unit=pence", "skip=D", "A,value=B"]
)
def test_wrong_words_are_refused(words):
    with pytest.raises(InputError):
        mtportfolio.load(f"{saved(PRICES)}#{words}")


def test_words_work_in_a_config_file_elsewhere():
    Path("data").mkdir()
    saved(100 * RETURNS, "data/r.csv")
    saved("Ticker,Sector,Country\nA,x,u\nB,x,v\nC,y,v\n", "data/g.csv")
    weights = "day,code,old,new\n2022-01-04,A,10,100\n2022-01-04,B,90,0\n"
    saved(weights, "data/w.csv")
    config = 'sources = ["r.csv#unit=percent"]\ntasks = "g.csv#Country"\nfee_bps = 0\n'
    saved(config + 'strategy = ["w.csv#value=new,unit=percent"]\n', "data/run.toml")
    found = json.loads(cli("orders", "--config", "data/run.toml", "--json").stdout)
    assert found["weights"] == pytest.approx({"A": 1, "B": 0, "C": 0})
    market = mtportfolio.load(PRICES)
    tasks = advice(lambda: prepare(market, TradingOptions(tasks="data/g.csv")))
    assert prepare(market, TradingOptions(tasks=tasks)).tasks.groups["x"] == ["A", "B"]


@pytest.mark.parametrize("header", ["datadate,rdq", "Period End,Filed", "fiscal,date"])
@pytest.mark.parametrize("style", ["%Y-%m-%d", "%Y%m%d"])
def test_a_signal_with_two_dates_is_dated_by_the_later(header, style):
    ended, out = (f"{pd.Timestamp(day):{style}}" for day in ("2021-12-31", "2022-02-15"))
    rows = [f"{ended},{out},{asset},{value}" for asset, value in zip("ABC", "123", strict=True)]
    source = saved("\n".join([f"{header},ticker,roe", *rows, f"{ended},,D,4"]))
    source = advice(lambda: panels(signals={"x": source}))
    signal = pd.DataFrame(panels(signals={"x": source})[SIGNAL + "x"], DAYS)
    assert signal.dropna().index[0] == pd.Timestamp("2022-02-15")
    assert signal.iloc[-1].tolist() == [1, 2, 3]


def test_a_signal_takes_its_own_column_or_asks():
    source = saved("date,ticker,Momentum,score\n2022-01-03,A,1,5\n2022-01-03,B,2,4\n")
    assert panels(signals={"momentum": source})[SIGNAL + "momentum"][0, :2].tolist() == [1, 2]
    chosen = advice(lambda: panels(signals={"x": source}))
    assert panels(signals={"x": chosen})[SIGNAL + "x"][0, :2].tolist() == [5, 4]


@pytest.mark.parametrize(
    "signal",
    [
        "date,A,B,C\n2022-01-03,TRUE,FALSE,\n2022-01-04,false,True,True\n",
        "date,ticker,pick\n2022-01-03,A,yes\n2022-01-03,B,no\n",
        pd.DataFrame({"A": [True], "B": [False]}, DAYS[:1]),
    ],
)
def test_true_and_false_are_1_and_0(signal):
    source = saved(signal) if isinstance(signal, str) else signal
    assert panels(signals={"x": source})[SIGNAL + "x"][0, :2].tolist() == [1, 0]


@pytest.mark.parametrize(("horizon", "every"), [(5, 1), (40, 1), (63, 1), (126, 1), (63, 21)])
def test_a_forward_return_is_look_ahead_and_a_past_one_is_not(horizon, every):
    random = np.random.default_rng(horizon)
    levels = pd.DataFrame(np.exp(random.normal(0, 0.015, (600, 8)).cumsum(axis=0)))
    relatives = (levels / levels.shift()).to_numpy()[1:]
    past = levels / levels.shift(horizon)
    for signal, foresees in ((past.shift(-horizon), True), (past, False)):
        known = signal[::every].reindex(levels.index).ffill().to_numpy()[:-1]
        assert foresees_returns(known, relatives, lag=1) == foresees


@pytest.mark.parametrize(
    ("columns", "unit"),
    [
        ({"Volume": SHARES, "Turnover": MONEY}, None),
        ({"Volume USD": MONEY}, None),
        ({"成交量": SHARES / 100, "成交额": MONEY}, None),
        ({"ts_code": "t", "vol": SHARES / 100, "amount": MONEY / 1000}, None),
        ({"ts_code": "t", "vol": SHARES, "amount": MONEY}, None),
        ({"ts_code": "t", "vol": SHARES, "amount": MONEY / 1000}, "thousands"),
        ({"Volume": SHARES, "Market Cap": 1e8 * PRICES["A"]}, None),
        ({"Volume": SHARES / 100, "Amount": MONEY}, "lots"),
        ({"Volume (000s)": SHARES / 1000}, "thousand_shares"),
        ({"Volume": MONEY, "Market Cap": 1e7 * PRICES["A"]}, "money"),
    ],
)
def test_volume_is_in_its_true_unit_or_the_unit_is_asked_for(columns, unit):
    source = saved(pd.DataFrame({"Close": PRICES["A"], **columns}))
    assert mtportfolio.load(source).periods == len(RETURNS)
    if unit:
        source = advice(lambda: panels(source, aum=1e6)).replace("UNIT", unit)
    np.testing.assert_allclose(mtportfolio.load(source).panels[VOLUME][:, 0], MONEY)


def test_a_table_of_volume_takes_a_unit():
    source = saved((MONEY / 1000).to_frame("Volume (000s)"))
    read = lambda source: read_dated(source, "volume", "", ReadingOptions(), ["unit"])  # noqa: E731
    np.testing.assert_allclose(read(advice(lambda: read(source))).values["t"], MONEY)


@pytest.mark.parametrize(
    ("name", "days", "shares"),
    [
        ("VOL", ["20200131", "20200228", "20200331"], 100),
        ("MthVol", ["20200131", "20200228", "20200331"], 1),
        ("VOL", ["20200129", "20200130", "20200131"], 1),
    ],
)
def test_crsps_volume(name, days, shares):
    rows = [f"7,{day},-10,0.01,{count}" for day, count in zip(days, (5, -99, 0), strict=True)]
    market = mtportfolio.load(saved("\n".join([f"PERMNO,date,PRC,RET,{name}", *rows])))
    np.testing.assert_array_equal(market.panels[VOLUME][1:, 0], [50 * shares, np.nan, 0])


@pytest.mark.parametrize(("last", "first"), [("BME", "MS"), ("W-FRI", "W-MON")])
def test_bars_that_are_dated_by_their_first_day(last, first):
    closes = PRICES[:"2023-01-27"].resample(last).last()[:-1]
    source = saved(closes.set_axis(closes.index - pd.tseries.frequencies.to_offset(first)))
    daily = PRICES[: closes.index[-1] + pd.Timedelta(days=3)]
    source = advice(lambda: panels(source, signals={"x": daily}))
    assert source.endswith("#dated=first")
    np.testing.assert_allclose(panels(source, signals={"x": daily})[SIGNAL + "x"], closes)
    values = advice(lambda: panels(closes, market_values="t.csv"))
    np.testing.assert_allclose(panels(closes, market_values=values)["market value"], closes)


def test_tables_beside_first_days_may_share_their_dates():
    months = PRICES.resample("MS").last()
    weights = pd.DataFrame({"A": 1.0}, months.index[:-1:3])
    result = mtportfolio.backtest(months, weights, fee_bps=0, lag=0, signals={"x": months[::3]})
    assert result.wealth.iloc[-1, 0] == pytest.approx(months["A"].iloc[-1] / months["A"].iloc[0])
    with pytest.raises(InputError, match="dated=first"):
        mtportfolio.backtest(months, weights.shift(freq="ME"))


@pytest.mark.parametrize(
    "names", [["LOW", "OPEN", "NAV"], ["Price", "Value", "T"], ["Year", "Volume", "A close"]]
)
def test_a_frame_is_taken_as_it_is(names):
    frame = PRICES.set_axis(names, axis=1).assign(AAPL=np.arange(1, 301))
    for source in (frame, frame.reset_index()):
        assert mtportfolio.load(source).assets == [*names, "AAPL"]


def test_a_frames_words_are_among_its_attributes():
    frame = 100 * RETURNS
    frame.attrs["hints"] = "unit=percent,skip=C"
    np.testing.assert_allclose(mtportfolio.load(frame).returns, RETURNS[["A", "B"]], atol=1e-12)


def test_a_frame_past_the_limit_is_refused_before_its_cells_are_read(monkeypatch):
    monkeypatch.setattr("mtportfolio.data_sources.files.formats._arrow", None)
    with pytest.raises(InputError, match="too large"):
        mtportfolio.load(pd.DataFrame(np.ones((3, limits.MAX_ASSETS + 1)), DAYS[:3]))


@pytest.mark.parametrize(
    ("source", "assets"),
    [
        (PRICES["A"], ["A"]),
        (PRICES.stack(), list("ABC")),
        (PRICES.to_numpy(), list("012")),
        (PRICES["A"].to_numpy(), ["0"]),
        (pl.from_pandas(PRICES.reset_index()).with_columns(pl.col("date").dt.date()), list("ABC")),
        (pl.from_pandas(PRICES.reset_index()).lazy().unpivot(index="date"), list("ABC")),
    ],
)
def test_series_arrays_and_polars_frames(source, assets):
    market = mtportfolio.load(source)
    assert market.assets == assets
    np.testing.assert_allclose(market.returns, RETURNS.iloc[:, : len(assets)], atol=1e-12)


def test_polars_frames_are_side_tables_and_weights():
    def wealth(convert):
        weights = PRICES[::20].div(PRICES[::20].sum(axis=1), axis=0)
        result = mtportfolio.backtest(
            convert(PRICES.reset_index()),
            convert(weights.reset_index()),
            asset_fees=convert(pd.DataFrame({"asset": list("ABC"), "fee_bps": [5, 50, 90]})),
            index=convert(PRICES[["A"]].reset_index()),
            signals={"x": convert(PRICES.reset_index())},
        )
        return result.wealth.iloc[-1].tolist()

    assert wealth(pl.from_pandas) == wealth(lambda frame: frame.set_index(frame.columns[0]))


@pytest.mark.parametrize("loaded", [False, True])
def test_assets_that_are_not_picked_leave_no_trace(loaded):
    others = pd.DataFrame({"X": [1.0, 5, 1]}, pd.date_range("2021-12-31", periods=3))
    sources = [mtportfolio.load(PRICES, others)] if loaded else [[PRICES, others]]
    picked = mtportfolio.backtest(*sources, "ucrp", assets=["C,A"])
    plain = mtportfolio.backtest(PRICES[["C", "A"]], "ucrp")
    pd.testing.assert_frame_equal(picked.wealth, plain.wealth, check_freq=False)
    assert "jump" not in [notice.code for notice in picked.notices]
    with pytest.raises(InputError, match="'Z'"):
        mtportfolio.backtest(*sources, "ucrp", assets="A,Z")


def test_factors_beside_assets_are_not_traded():
    source = saved(RETURNS.set_axis(["A", "mktrf", "SMB"], axis=1))
    with pytest.raises(InputError, match="--assets"):
        mtportfolio.backtest(source, "ucrp", values="returns")
    result = mtportfolio.backtest(source, "ucrp", values="returns", assets="A", fee_bps=0)
    assert result.wealth["ucrp"].iloc[-1] == pytest.approx((1 + RETURNS["A"]).prod())


def test_an_assets_minimum_is_not_dropped():
    source = saved("asset,min,max\nA,0.1,0.5\nB,,0.5\nC,,0.5\n")
    caps = advice(lambda: panels(max_weight=source))
    weights = mtportfolio.orders(PRICES, "fixed-mix:A=0.8,B=0.1,C=0.1", max_weight=caps).weights
    assert weights["A"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("table", "values"),
    [
        ("Symbol,Name,Sector\nA,a,x\nB,b,y\n", "groups"),
        ("Symbol,Quantity,Price\nA,5,3.5\n", "holdings"),
        (
            "Symbol,Date added,Founded\nA,2010-01-04,1950\nB,2011-01-04,1960\nC,2012-01-04,1970",
            "membership",
        ),
        ('date,tickers\n2022-01-03,"A,B"\n', "membership"),
        ("a,b,weight\nx,y,1\n", "edges"),
        ("date,ticker,signal\n2022-01-03,A,-1\n2022-01-03,B,1\n", "signals"),
    ],
)
def test_inspect_knows_a_side_table_by_its_header(table, values):
    [found] = json.loads(cli("inspect", saved(table), "--json").stdout)["sources"]
    assert found["values"] == values
    assert found["layout"] in " ".join(cli("inspect", "t.csv").stdout.split())


def test_inspect_takes_side_tables_by_their_options():
    found = mtportfolio.inspect(
        saved(PRICES),
        signals={"x": saved(RETURNS, "x.csv")},
        membership=saved("asset,end\nA,", "m.csv"),
    )
    values = {"t.csv": "prices", "m.csv": "membership", "x.csv": "signals"}
    assert found.sources["values"].to_dict() == values


@pytest.mark.parametrize(
    ("years", "first"), [(range(28, 60), 1928), (range(62, 105), 1962), (range(20, 35), 2020)]
)
def test_years_of_two_digits_do_not_depend_on_today(years, first):
    rows = [f"12/31/{year % 100:02d},{100 + year}" for year in years]
    market = mtportfolio.load(saved("\n".join(["Date,A", *rows])))
    assert [market.opening.year, *market.dates.year] == list(range(first, first + len(years)))


def test_a_printed_frame_keeps_its_columns():
    frame = PRICES[:15].round(2).set_axis(["open", "close", "high"], axis=1)
    text = frame.assign(end=DAYS[:15] + pd.Timedelta("23:59:59")).to_string()
    np.testing.assert_allclose(
        mtportfolio.load(saved(text)).returns["t"], frame["close"].pct_change()[1:]
    )
    with pytest.raises(InputError, match="commas"):
        mtportfolio.load(saved(frame.rename(columns={"high": "adj close"}).to_string()))


def test_a_file_that_a_hint_names_starts_from_the_configs_folder():
    base = Path("in")
    assert rebase_source("d.csv#bills=m.csv", base) == f"{base / 'd.csv'}#bills={base / 'm.csv'}"
    assert rebase_source("d.csv#bills=rounded", base) == f"{base / 'd.csv'}#bills=rounded"
