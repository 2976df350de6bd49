"""Input that is wrong is refused with its place and remedy, and doubtful input gets a notice."""

import markets
import numpy as np
import pandas as pd
import pytest

import mtportfolio
from mtportfolio.data_sources import limits
from mtportfolio.data_sources.load import load_market
from mtportfolio.errors import InputError
from mtportfolio.options import ReadingOptions

GOOD = "Date,A,B\n2024-01-02,10.5,20\n2024-01-03,11,21\n2024-01-04,12,22\n2024-01-05,13,23\n"
DAYS = pd.bdate_range("2020-01-01", periods=200)
RELATIVES = pd.DataFrame(np.random.default_rng(2).normal(1, 0.01, (200, 3)), DAYS, list("ABC"))
PRICES = 50 * RELATIVES.cumprod()


def load(tmp_path, content, name="p.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_market([tmp_path / name], ReadingOptions(**options))


def notices(frame, **options):
    return load_market([frame], ReadingOptions(**options)).notices


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("Date,A,B\n", "no rows of data"),
        ("Exceeded the daily hits limit", "download it again"),
        ("<!DOCTYPE html><html></html>", "web page"),
        (GOOD.encode("utf-16"), "UTF-8"),
        (GOOD.encode("utf-16-le"), "UTF-8"),
        (GOOD.replace("B", "Nestlé").encode("cp1252"), "UTF-8"),
        (GOOD.replace(",11,", ",0,"), "line 3: A has a price of 0 on 2024-01-03"),
        (GOOD.replace(",11,", ",inf,"), "line 3.*inf"),
        (GOOD.replace(",11,", ",about 11,"), "line 3, column A: 'about 11'"),
        (GOOD.replace(",11,", ',"11,5",'), "line 3, column A.*--decimal"),
        (GOOD.replace(",11,", ",1,100.5,"), "line 3: column 4"),
        (GOOD.replace(",11,", ",11%,"), "percent sign"),
        (GOOD.replace(",21", ',"21'), "quotation mark"),
        (GOOD.replace("01-03", "02-30"), "line 3: '2024-02-30' is not a date"),
        (GOOD.replace("01-02", "02-30"), "line 2: '2024-02-30' is not a date"),
        (GOOD.replace("01-02", "02-30").replace("Date", ""), "2024-02-30"),
        (GOOD.replace("01-05", "13-45"), "line 5"),
        (GOOD.replace("2024-01-03", ""), "line 3: the date is missing"),
        (GOOD.replace("01-03", "01-02"), "line 2 and line 3: A has two"),
        (GOOD.replace("01-03", "01-02 15:30"), "intraday"),
        (GOOD.replace("2024-01-0", "1/0").replace(",1", "/2024,1"), "line 2.*--date-order"),
        ("Date,A\n13/01/2024,1\n01/14/2024,2\n15/01/2024,3\n", "line 3.*01/14/2024"),
        ("Date;A\n2024-01-02;1.234\n2024-01-03;1.240\n2024-01-04;998\n", "line 2.*--decimal"),
        (GOOD.replace("2024-01-05", "13/01/2024"), "line 5.*one way"),
        (
            "Date,A,Date,B\n2024-01-02,1,2024-01-02,5\n2024-01-03,1,2024-01-04,5\n",
            "line 3: column 3",
        ),
        (GOOD.replace(",B", ",A"), "two different columns are called A"),
        (GOOD.replace("A,B", "Close,Close"), "both called Close"),
        (GOOD.removeprefix("Date,A,B\n"), "no header"),
        (GOOD + "Date,C,D\n2024-01-08,1,2\n", "line 6.*one table"),
        (GOOD[:44], "at least 2 returns"),
        ("A,B\n1.5,2\n1.6,2\n1.7,2\n", "--values"),
        ("Date,Open,High,Low\n2024-01-02,1,2,3\n", "--price-column"),
        ("Ticker,2024-01-02,2024-01-03,2024-01-04\nA,1,2,3\n", "Transpose"),
        ("date,ticker,close\n2024-01-02,A,1\n2024-01-03,a,1\n", "line 3.*'a' is spelt 'A'"),
        ("date,ticker,close\n2024-01-02,A,1\n2024-01-03,,1\n", "line 3.*missing"),
    ],
)
def test_refusals(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        load(tmp_path, content)
    assert "p.csv" in str(refusal.value)


@pytest.mark.parametrize("name", ["p.xlsx", "p.parquet", "p.xls", "p.csv.gz"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, name):
    with pytest.raises(InputError, match=name):
        load(tmp_path, GOOD, name)


def test_sources_that_cannot_be_joined():
    with pytest.raises(InputError, match="A is in both"):
        load_market([PRICES, PRICES], ReadingOptions())
    with pytest.raises(InputError, match="djia has no dates"):
        load_market([PRICES, "djia"], ReadingOptions())


@pytest.mark.parametrize(
    ("frame", "values", "remedy"),
    [
        (RELATIVES, None, "relatives"),
        (RELATIVES[:12], None, "relatives"),
        (RELATIVES - 1, None, "returns"),
        (RELATIVES, "returns", "relatives"),
        (PRICES, "returns", "prices"),
        (PRICES, "percent", "prices"),
        (PRICES, "relatives", "prices"),
        (100 * (RELATIVES - 1), "returns", "percent"),
    ],
)
def test_numbers_of_another_kind_are_refused(frame, values, remedy):
    with pytest.raises(InputError, match=f"--values {remedy}"):
        notices(frame, values=values)


@pytest.mark.parametrize(
    ("frame", "values", "remedy"),
    [
        (RELATIVES, "prices", "relatives"),
        (RELATIVES - 1, "percent", "returns"),
        (RELATIVES.cumprod(), "relatives", "prices"),
    ],
)
def test_numbers_that_may_be_of_another_kind_get_a_notice(frame, values, remedy):
    assert f"--values {remedy}" in notices(frame, values=values)[0]


def test_a_few_rows_that_look_like_another_kind_are_refused_too():
    with pytest.raises(InputError, match="--values relatives"):
        notices(RELATIVES[:8])
    assert notices(RELATIVES[:8], values="relatives") == notices(PRICES[:8]) == ()


def test_sound_numbers_get_no_notice():
    assert notices(PRICES) == notices(PRICES / 50) == notices(PRICES.assign(D=np.nan)) == ()
    assert notices(RELATIVES, values="relatives") == notices(RELATIVES - 1, values="returns") == ()


def test_splits_and_pence_are_named_and_left_alone():
    prices = PRICES.copy()
    prices.loc["2020-03-02":, "A"] /= 2
    prices.loc["2020-04-01":, "B"] *= 100
    market = load_market([prices], ReadingOptions())
    pence, split = market.notices
    assert all(word in pence for word in ("B ", "2020-04-01", "pence"))
    assert all(word in split for word in ("A ", "2020-03-02", "split"))
    assert market.relatives.loc["2020-03-02", "A"] == pytest.approx(0.5, abs=0.02)
    prices.iloc[::2] *= 3
    assert [notice.code for notice in notices(prices)].count("jump") == 6


def test_mixed_currencies_and_frequencies(tmp_path):
    text = "Date,A,B\n2024-01-02,$10,£20\n2024-01-03,$11,£21\n2024-01-04,$12,£22\n"
    with pytest.raises(InputError, match="--currency local"):
        load(tmp_path, text)
    assert load(tmp_path, text, currency="local").notices[0].code == "mixed-currencies"
    joined = load_market([PRICES[["A"]], PRICES[["B"]][::20]], ReadingOptions())
    assert joined.notices[0].code == "frequency"


def test_a_row_cut_short_is_refused_unless_only_blanks_or_notes_are_left_off(tmp_path):
    with pytest.raises(InputError, match=r"line 5.*#short=blank"):
        load(tmp_path, GOOD[:-4])
    market = load_market([f"{tmp_path}/p.csv#short=blank"], ReadingOptions())
    assert market.priced[-1].tolist() == [True, False]
    noted = "Date,A,Note\n2024-01-02,10\n2024-01-03,11,new boss\n2024-01-04,12\n"
    assert load(tmp_path, noted).relatives["A"].prod() == pytest.approx(1.2)


@pytest.mark.parametrize(
    ("rows", "last_of_first"),
    [
        ([*range(60), *range(60, 140, 5), *range(140, 200)], 60),
        ([*range(0, 100, 20), *range(100, 200)], 100),
        ([*range(120), *range(120, 200, 20)], 120),
    ],
)
def test_a_change_of_frequency_stops_a_run_and_its_remedies_work(rows, last_of_first):
    prices = PRICES.iloc[rows]
    day = f"{PRICES.index[last_of_first]:%Y-%m-%d}"
    with pytest.raises(InputError, match=f"--end {day} or --start {day}.*--periods-per-year"):
        mtportfolio.backtest(prices, "ucrp")
    assert mtportfolio.backtest(prices, "ucrp", end=day).summary["end"] == day
    with pytest.warns(mtportfolio.DataWarning):
        result = mtportfolio.backtest(prices, "ucrp", periods_per_year=100)
    assert result.summary["periods"] == len(rows) - 1


def test_long_holidays_are_no_change_of_frequency():
    assert not notices(PRICES.drop(PRICES.index[[*range(50, 57), *range(58, 64), 100, 101]]))


@pytest.mark.parametrize("name", ["DGS10", "^TNX", "10Y", "T-Bill", "Bond yield (%)", "Leitzins"])
def test_a_column_of_rates_is_not_traded(tmp_path, name):
    rates = PRICES["A"] / PRICES["A"].mean() * 4
    wide = PRICES[["B", "C"]].assign(**{name: rates})
    long = wide.stack().rename_axis(["date", "ticker"]).rename("close")
    for source in (wide, long):
        with pytest.raises(InputError, match=r"annual rates.*--assets.*unit=prices"):
            load(tmp_path, source.to_csv())
    assert load(tmp_path, wide.to_csv(), assets=["B,C"]).assets == ["B", "C"]
    assert name in load_market([f"{tmp_path}/p.csv#unit=prices"], ReadingOptions()).assets
    returns = wide.pct_change().assign(**{name: rates / 100})[1:]
    with pytest.raises(InputError, match="annual rates"):
        load_market([returns], ReadingOptions(values="returns"))


def test_funds_that_are_named_like_rates_are_assets():
    funds = {
        "High Yield": PRICES["A"] / 20,
        "SOFR": PRICES["B"] + 50,
        "T-Bills": 1.0001 ** np.arange(len(PRICES)),
    }
    assert load_market([pd.DataFrame(funds)], ReadingOptions()).assets == list(funds)


def test_a_mistyped_year_gets_a_notice(tmp_path):
    assert "2042-01-05" in load(tmp_path, GOOD.replace("2024-01-05", "2042-01-05")).notices[0]


def test_bars_under_unknown_names_are_one_asset(tmp_path):
    bars = pd.DataFrame({"Avaus": PRICES["A"].shift(), "Päätös": PRICES["A"]})
    bars = bars.assign(Ylin=bars.max(axis=1) + 0.1, Alin=bars.min(axis=1) - 0.1)
    market = load(tmp_path, bars.to_csv())
    assert market.relatives["p"].to_numpy() == pytest.approx(RELATIVES["A"][1:])
    assert [one.code for one in market.notices] == ["column-used", "price-column-inferred"]
    assert [one.code for one in notices(bars)] == ["fields-as-assets"]


@pytest.mark.parametrize("periods", [20, 30, 40])
def test_assets_at_similar_prices_are_not_taken_for_bars(periods):
    for seed in (*range(100), 7961):
        assert (
            len(load_market([markets.prices(periods, seed=seed)], ReadingOptions()).assets) == 9
        ), seed


def test_limits(tmp_path):
    names = ",".join(f"S{k}" for k in range(limits.MAX_ASSETS + 1))
    with pytest.raises(InputError, match="too large"):
        load(tmp_path, f"Date,{names}\n")
    days = pd.date_range("1950-01-01", periods=15_000).strftime("%Y-%m-%d")
    rows = "".join(f"{day},S{k},1\n" for k, day in enumerate(days))
    with pytest.raises(InputError, match="15,000 assets by 15,000 rows"):
        load(tmp_path, "date,ticker,close\n" + rows)


@pytest.mark.parametrize("column", ["DLRET", "DelRet"])
def test_a_total_loss_on_delisting_is_taken(tmp_path, column):
    rows = ["1,20240102,0.2,", "1,20240103,0.1,", "1,20240104,,-1"]
    market = load(tmp_path, "\n".join([f"PERMNO,date,RET,{column}", *rows]))
    assert market.relatives["1"].tolist() == pytest.approx([1.2, 1.1, 0], abs=1e-11)


@pytest.mark.parametrize(
    ("place", "name", "numbers"),
    [
        (0, "S.No", range(1001, 1201)),
        (0, "INDEX", range(200, 0, -1)),
        (4, "rowid", range(200)),
        (2, "Weekday", DAYS.day_of_week + 1),
        (4, "MONTH", DAYS.month),
        (4, "A_Vol", np.linspace(9e5, 2e6, 200)),
    ],
)
def test_counters_and_calendars_are_not_traded(tmp_path, place, name, numbers):
    table = PRICES.rename_axis("Date").reset_index()
    table.insert(place, name, list(numbers))
    market = load(tmp_path, table.to_csv(index=False))
    assert market.assets == ["A", "B", "C"]
    assert name in market.notices[0]


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "Asia/Kolkata", "Europe/Berlin", "Europe/London"])
def test_midnights_written_in_utc_keep_their_day(tmp_path, zone):
    parts = [PRICES[["A"]].tz_localize("America/New_York"), PRICES[["B", "C"]].tz_localize(zone)]
    joined = pd.concat([part.tz_convert("UTC") for part in parts], axis=1, sort=True)
    market = load(tmp_path, joined.to_csv())
    assert list(market.dates) == list(DAYS[1:])
    assert market.relatives.to_numpy() == pytest.approx(RELATIVES[1:].to_numpy())


def test_closing_times_in_utc_keep_their_day(tmp_path):
    market = load(tmp_path, PRICES.shift(21, "h").tz_localize("UTC").to_csv())
    assert list(market.dates) == list(DAYS[1:])


@pytest.mark.parametrize(
    "name", ["Adj. Schlusskurs", "Dividend Adjusted Close", "Close (split adjusted)", "Adj Last"]
)
def test_an_adjusted_close_wins_however_it_is_spelt(tmp_path, name):
    table = pd.DataFrame({"Close (not adjusted)": PRICES["A"], name: PRICES["B"]})
    assert load(tmp_path, table.to_csv()).relatives["p"].to_numpy() == pytest.approx(
        RELATIVES["B"][1:]
    )


def test_a_long_table_with_row_numbers_and_a_ticker_that_is_not_adjusted(tmp_path):
    table = (
        PRICES.rename_axis("Date").reset_index().melt("Date", var_name="Name", value_name="Close")
    )
    table["Adj Close"] = table["Close"].where(table["Name"] != "C")
    market = load(tmp_path, table.rename_axis("id").to_csv())
    assert market.relatives.to_numpy() == pytest.approx(RELATIVES[1:].to_numpy())
    assert "unadjusted-prices" in [one.code for one in market.notices]


def test_a_title_alone_does_not_make_percentages(tmp_path):
    text = "Value weighted returns index\n" + PRICES.rename_axis("Date").to_csv()
    assert load(tmp_path, text).relatives.to_numpy() == pytest.approx(RELATIVES[1:].to_numpy())


def test_log_returns_split_dates_and_interleaved_months_are_refused(tmp_path):
    with pytest.raises(InputError, match="log returns"):
        notices(np.log(RELATIVES).add_suffix("_log_return"))
    with pytest.raises(InputError, match="join them into one"):
        load(tmp_path, "Year,Quarter,A\n2023,1,5.5\n2023,2,6\n2023,3,7\n")
    months = [PRICES[["A"]].resample("ME").last(), PRICES[["B"]].resample("MS").last()]
    with pytest.raises(InputError, match="date their periods differently"):
        load_market(months, ReadingOptions())


@pytest.mark.parametrize(
    ("frame", "code"),
    [
        (PRICES.assign(D=PRICES.sum(axis=1)), "total-as-asset"),
        (PRICES.iloc[[*range(0, 150, 10), *range(150, 200)]], "frequency"),
        (PRICES.assign(A=[0.998, 1.005, 998, 1.002] * 50), "jump"),
    ],
)
def test_more_that_looks_wrong(frame, code):
    assert code in [one.code for one in notices(frame)]


def test_a_files_total_is_not_traded(tmp_path):
    text = PRICES.assign(Total=PRICES.sum(axis=1)).to_csv()
    with pytest.raises(InputError, match="#skip=Total"):
        load(tmp_path, text)
    assert load_market([f"{tmp_path}/p.csv#skip=Total"], ReadingOptions()).assets == list("ABC")
    assert len(load_market([f"{tmp_path}/p.csv#layout=wide"], ReadingOptions()).assets) == 4


def test_what_only_resembles_a_fault_is_read():
    sundays = PRICES.shift(-9, "h")  # Local closes from Sunday to Thursday
    assert load_market([sundays], ReadingOptions()).opening == pd.Timestamp("2019-12-31")
    london = (RELATIVES - 1).add_suffix(" LN Return")
    assert load_market([london], ReadingOptions(values="returns")).periods == 200
    coarse = [PRICES[["A"]].resample("QE").last(), PRICES[["B"]].resample("ME").last()]
    assert load_market(coarse, ReadingOptions()).assets == ["A", "B"]
