"""Assets of different frequencies in one market."""

import numpy as np
import pandas as pd
import pytest
from markets import cli

import mtportfolio
from mtportfolio import InputError

DAYS = pd.bdate_range("2020-01-01", "2022-06-15", name="date").delete(np.s_[7::23])  # Holidays
STEPS = np.random.default_rng(0).normal(0, 0.01, (len(DAYS), 3))
DAILY = pd.DataFrame(100 * np.exp(STEPS.cumsum(axis=0)), DAYS, list("ABC"))
MONTHLY = DAILY.resample("ME").last()[:-1]  # Some of its dates are weekends.
WEEKLY = DAILY.resample("W-FRI").last()[:-1]


@pytest.mark.parametrize("delist_after", [2, 10, 11, 100])
@pytest.mark.parametrize("slow", [WEEKLY, MONTHLY, MONTHLY[2::12]], ids=len)
def test_mixed_frequencies_stop_whatever_the_wait_for_a_delisting(slow, delist_after):
    with pytest.raises(InputError, match="--lowest-frequency"):
        mtportfolio.backtest([DAILY[["A", "B"]], slow[["C"]]], "ucrp", delist_after=delist_after)


@pytest.mark.doubtful_data
def test_a_thinly_traded_asset_needs_only_a_long_enough_wait():
    thin = DAILY.assign(B=DAILY["B"].iloc[np.resize([1, 8, 3, 5], 140).cumsum() - 1])
    assert mtportfolio.backtest(thin, "ucrp").summary["periods"] == len(DAYS) - 1
    with pytest.raises(InputError, match="--delist-after 9"):
        mtportfolio.backtest(thin, "ucrp", delist_after=2)


@pytest.mark.parametrize("slow", [WEEKLY, MONTHLY], ids=len)
def test_the_lowest_frequency_gives_the_result_of_a_file_that_has_only_that(slow, scratch):
    DAILY[["A", "B"]].to_csv("daily.csv")
    slow[["C"]].to_csv("slow.csv")
    words = ["-s", "eg", "--lowest-frequency", "--no-report"]
    assert cli("backtest", "daily.csv", "slow.csv", *words, "--out", "run").exit_code == 0
    again = cli("backtest", "--config", "run/config.toml", "--no-report", "--out", "again")
    assert again.exit_code == 0
    expected = mtportfolio.backtest(slow, "eg").metrics
    for folder in ("run", "again"):
        pd.testing.assert_frame_equal(mtportfolio.open_run(folder).metrics, expected)
    market = mtportfolio.load("daily.csv", "slow.csv", lowest_frequency=True)
    np.testing.assert_allclose(market.last_prices, slow.iloc[-1])


def test_monthly_returns_beside_daily_prices_open_at_the_first_months_end(scratch):
    MONTHLY[["C"]].pct_change().dropna().to_csv("returns.csv")
    market = mtportfolio.load(DAILY[["A", "B"]], "returns.csv#unit=returns", lowest_frequency=True)
    assert market.opening == MONTHLY.index[1]
    np.testing.assert_allclose(market.returns, MONTHLY.pct_change()[2:])


def test_an_asset_that_ends_within_a_month_keeps_its_last_move():
    table = DAILY[["A", "B"]].assign(B=DAILY["B"][:"2021-03-10"])
    returns = mtportfolio.load(table, MONTHLY[["C"]], lowest_frequency=True).returns["B"].dropna()
    assert returns.index[-1] == pd.Timestamp("2021-03-31")
    last_move = DAILY.loc["2021-03-10", "B"] / MONTHLY.loc["2021-02-28", "B"] - 1
    assert returns.iloc[-1] == pytest.approx(last_move)


def test_a_months_volume_is_that_of_its_days(scratch):
    pd.DataFrame({"Close": DAILY["A"], "Adj Close": DAILY["A"], "Volume": 1000}).to_csv("A.csv")
    market = mtportfolio.load("A.csv", MONTHLY[["C"]], lowest_frequency=True)
    expected = 1000 * DAILY["A"].resample("ME").sum()[1:-1]
    np.testing.assert_allclose(market.panels["volume"][1:, 0], expected)


def test_two_lower_frequencies_are_refused():
    with pytest.raises(InputError, match="B and C"):
        mtportfolio.load(DAILY[["A"]], WEEKLY[["B"]], MONTHLY[["C"]], lowest_frequency=True)


def slowed(rule, during, fill):
    """The daily prices, where C has only each week's or month's last one during some rows."""
    is_stale = np.zeros(len(DAYS), bool)
    is_stale[during] = DAYS.to_period(rule).duplicated(keep="last")[during]
    table = DAILY.assign(C=DAILY["C"].mask(is_stale))
    return table.ffill() if fill else table


@pytest.mark.parametrize("fill", [False, True])
@pytest.mark.parametrize("during", [np.s_[:300], np.s_[200:400], np.s_[400:]], ids=str)
@pytest.mark.parametrize("rule", ["W", "M"])
def test_a_lower_frequency_in_a_large_part_of_a_life_stops_the_run(rule, during, fill):
    with pytest.raises(InputError, match=r"C has .* from 202.* to 202.*start"):
        mtportfolio.backtest(slowed(rule, during, fill), "ucrp")


def test_the_dates_after_a_slow_spell_give_the_daily_result():
    found = mtportfolio.backtest(slowed("W", np.s_[:300], False), "ucrp", start="2021-04-01")
    expected = DAILY["2021-04-01":].pct_change().mean(axis=1).std()
    assert found.returns["ucrp"].std() == pytest.approx(expected, rel=0.01)


def test_weekly_prices_that_are_filled_forward_are_still_weekly():
    filled = slowed("W", np.s_[:], fill=True)
    with pytest.raises(InputError, match="--lowest-frequency"):
        mtportfolio.backtest(filled, "ucrp")
    returns = mtportfolio.load(filled, lowest_frequency=True).returns
    np.testing.assert_allclose(returns, DAILY.resample("W").last().pct_change()[2:])


def test_a_daily_exchange_rate_does_not_hide_weekly_prices():
    money = {"currency": "USD", "currencies": {"B": "USD", "C": "EUR"}}
    fx = (DAILY["A"] / 100).to_frame("EURUSD")
    with pytest.raises(InputError, match="C has"):
        mtportfolio.backtest(slowed("W", np.s_[:], True)[["B", "C"]], "ucrp", fx=fx, **money)


def test_halts_and_monthly_interest_are_no_lower_frequency():
    table = slowed("W", np.s_[100:140], fill=False)
    table.iloc[np.r_[50:55, 200:290, 400:403], 1] = np.nan
    table["Savings"] = 100 * 1.003 ** (12 * (DAYS.year - 2020) + DAYS.month)
    assert mtportfolio.backtest(table, "ucrp").summary["periods"] == len(DAYS) - 1
