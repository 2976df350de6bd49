"""An index, a risk-free rate and volume from their own sources, against hand calculations."""

import fake_french
import fake_yahoo
import numpy as np
import pandas as pd
import pytest

from mtportfolio import load
from mtportfolio.data_sources.volume import read_volume
from mtportfolio.data_sources.yardsticks import read_index, read_risk_free
from mtportfolio.errors import InputError
from mtportfolio.options import ReadingOptions, TradingOptions
from mtportfolio.prepare.assemble import prepare

READING = ReadingOptions()
DAYS = pd.bdate_range("2020-12-01", "2021-06-30", name="date")
MONTHS = pd.bdate_range("2020-12-01", "2021-06-30", freq="BME", name="date")


def walk(dates, columns=("A", "B"), seed=0):
    steps = np.random.default_rng(seed).normal(0, 0.01, (len(dates), len(columns)))
    return pd.DataFrame(100 * np.exp(steps.cumsum(axis=0)), dates, list(columns))


def growth(levels):
    return levels.to_numpy()[1:] / levels.to_numpy()[:-1]


def codes(notices):
    return {notice.code for notice in notices}


INDEX = walk(DAYS, ["SPX"], seed=1)["SPX"]


def test_an_index_stands_still_on_its_holidays_and_is_sampled_for_slower_markets(tmp_path):
    holidays = INDEX.drop(DAYS[[20, 21, -1]])
    found, notices = read_index(holidays, load(walk(DAYS)), READING)
    np.testing.assert_allclose(found, growth(holidays.reindex(DAYS).ffill()))
    assert codes(notices) == {"series-ends"}
    INDEX.to_csv(path := tmp_path / "index.csv")
    found, notices = read_index(path, load(walk(MONTHS)), READING)
    np.testing.assert_allclose(found, growth(INDEX[MONTHS]))
    assert notices == []


@pytest.mark.parametrize("dates", [DAYS[3:], MONTHS], ids=["days", "months"])
def test_returns_without_an_opening_date_open_a_period_earlier(dates):
    market = load(walk(dates).pct_change()[1:], values="returns")
    assert market.opening is None
    np.testing.assert_allclose(read_index(INDEX, market, READING)[0], growth(INDEX[dates]))


@pytest.mark.parametrize(
    ("index", "cause"),
    [
        (INDEX[5:], "begins on 2020-12-08.*--start 2020-12-08"),
        (INDEX[:-5], "ends on 2021-06-23.*--end 2021-06-23"),
        (INDEX.drop(DAYS[30:50]), "no value between 2021-01-11 and 2021-02-09"),
        (INDEX[::5], "coarser than the market"),
        (walk(DAYS), r"2 series \(A, B\)"),
        (INDEX.pct_change(), "Give price levels"),
        (INDEX.pct_change() + 1, "do not look like prices"),
        (INDEX.reset_index(drop=True), "no dates"),
    ],
)
def test_an_index_that_does_not_fit_is_refused(index, cause):
    with pytest.raises(InputError, match=cause):
        read_index(index, load(walk(DAYS)), READING)


def test_frenchs_factors_give_the_market_and_the_bills(monkeypatch, tmp_path):
    month_ends = MONTHS[1:] + pd.offsets.MonthEnd(0)
    factors = fake_french.made_up(["Mkt-RF", "SMB", "RF"], month_ends).assign(RF=np.arange(6) / 10)
    path = tmp_path / "factors.csv"
    path.write_text(fake_french.as_text(factors, "%Y%m"), encoding="utf-8")
    market = load(walk(MONTHS))
    with fake_french.serving(monkeypatch, tmp_path) as library:
        library.add("Factors", factors, date_format="%Y%m")
        for source in ("french:Factors", path, factors, factors / 100):
            found, notices = read_index(source, market, READING)
            np.testing.assert_allclose(found, 1 + (factors["Mkt-RF"] + factors["RF"]) / 100)
            assert "survivorship" not in codes(notices)
            bills, _ = read_risk_free(source, market, READING)
            np.testing.assert_allclose(bills, 1 + factors["RF"] / 100)
    daily = load(walk(DAYS), start="2021-03-31", end="2021-04-30")
    assert read_risk_free(path, daily, READING)[0].prod() == pytest.approx(1.003)
    with pytest.raises(InputError, match="begins on 2020-12-31"):
        read_risk_free(path, load(walk(DAYS)), READING)


def test_an_index_is_converted_with_the_market_or_the_difference_is_pointed_out():
    euro = walk(DAYS, ["USDEUR"], seed=2) / 110
    market = load(walk(DAYS), currency="EUR", currencies={"A": "EUR", "B": "EUR"}, fx=euro)
    dollars = INDEX.rename("SPX (USD)")
    found, _ = read_index(dollars, market, READING)
    np.testing.assert_allclose(found, growth(INDEX * euro["USDEUR"]))
    assert "taken to be EUR" in read_index(INDEX, market, READING)[1][0]
    [notice] = read_index(dollars, load(walk(DAYS, ["A (EUR)"])), READING)[1]
    assert (notice.code, notice.severity) == ("index-currency", "serious")


@pytest.mark.parametrize("dates", [DAYS, MONTHS], ids=["days", "months"])
@pytest.mark.parametrize("values", ["prices", "returns"])
def test_a_constant_yield_is_the_cash_rate(dates, values):
    table = walk(dates) if values == "prices" else walk(dates).pct_change()[1:]
    market = load(table, values=values)
    cash = prepare(market, TradingOptions(cash_rate=0.03, tasks="one")).cash[: market.periods]
    np.testing.assert_allclose(read_risk_free(pd.Series(3.0, DAYS), market, READING)[0], cash)


def test_a_yield_is_in_force_from_the_close_of_its_date(tmp_path):
    path = tmp_path / "DTB3.csv"
    path.write_text("DATE,DTB3\n2020-12-03,5.00\n2020-12-04,-0.50\n2020-12-07,.\n2020-12-08,9.00\n")
    found, notices = read_risk_free(path, load(walk(DAYS[2:6])), READING)
    np.testing.assert_allclose(found**365.25, [1.05, 0.995**3, 0.995])
    assert not codes(notices) - {"file-read"}


def test_yields_in_other_units_or_of_other_dates():
    market, yields = load(walk(DAYS)), pd.Series(4.0, DAYS)
    [notice] = read_risk_free(yields / 100, market, READING)[1]
    assert (notice.severity, "fractions" in notice) == ("serious", True)
    found, notices = read_risk_free(pd.Series("0.04%", DAYS), market, READING)
    assert (found[0] ** 365.25, notices) == (pytest.approx(1.0004), [])
    for given, cause in [
        (100 * yields, "no yield"),
        (yields[5:], "begins on"),
        (yields[:-30], "ends on"),
        (walk(DAYS) / 30, "2 series"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_risk_free(given, market, READING)
    with pytest.raises(InputError, match="--risk-free needs dates"):
        read_risk_free(yields, load("djia"), READING)


def test_yahoos_index_yield_and_volume(monkeypatch, tmp_path):
    yahoo = fake_yahoo.install(monkeypatch, tmp_path)
    index = yahoo.add("^GSPC", instrument="INDEX").adjusted
    bills = yahoo.add("^IRX", instrument="INDEX", close_over_adjusted=1).adjusted
    bills[:] = np.resize([0.1, 0, -0.05], len(bills))
    market = load(walk(index.index[:5]))
    found, notices = read_index("yahoo:^GSPC", market, READING)
    np.testing.assert_allclose(found, growth(index[:5]))
    assert codes(notices) == {"price-index"}
    found, notices = read_risk_free("yahoo:^IRX", market, READING)
    np.testing.assert_allclose(found**365.25, [1.001, 1, 0.9995**3, 1.001])
    assert notices == []
    volume = read_volume("yahoo:AAPL", market, READING)["AAPL"]
    np.testing.assert_allclose(volume, 1250 * yahoo.listings["AAPL"].adjusted)
    with pytest.raises(InputError, match="not a yield"):
        read_risk_free("yahoo:AAPL", market, READING)
    with pytest.raises(InputError, match="has no volume"):
        read_volume("yahoo:^GSPC", market, READING)


def test_volume_from_a_table():
    market, money = load(walk(DAYS)), 1e6 * walk(DAYS, seed=3)
    np.testing.assert_allclose(read_volume(money, market, READING), money)
    with pytest.raises(InputError, match="negative for A on 2020-12-01"):
        read_volume(-money, market, READING)
