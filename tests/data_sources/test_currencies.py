"""Converting markets to one currency, and carrying their volume, against hand calculations."""

import fake_yahoo
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import mtportfolio
from mtportfolio.cli import main
from mtportfolio.data_sources.load import with_reading
from mtportfolio.errors import InputError
from mtportfolio.market.market import FX, VOLUME, fingerprint
from mtportfolio.options import ReadingOptions

DAYS = pd.bdate_range("2024-01-15", periods=5, name="date")
PRICES = pd.DataFrame(
    {
        "US": [10, 11, 12, 11, 10],
        "DE": [20, 21, np.nan, 22, 23],
        "UK": [500, 510, 505, 520, np.nan],
        "JP": [np.nan, 3000, 3100, 3050, 3200],
    },
    DAYS,
)
OWN = {"US": "USD", "DE": "EUR", "UK": "GBp", "JP": "JPY"}
RATES = pd.DataFrame(
    {
        "EUR": [1.10, 1.12, 1.11, np.nan, 1.08],
        "GBPUSD": [1.25, 1.26, 1.27, 1.28, 1.30],
        "USDJPY": [np.nan, 150, 148, 151, 160],
    },
    DAYS,
)
IN_DOLLARS = pd.DataFrame(
    {
        "US": [10, 11, 12, 11, 10],
        "DE": [22, 23.52, np.nan, 24.42, 24.84],
        "UK": [6.25, 6.426, 6.4135, 6.656, np.nan],
        "JP": [np.nan, 20, 3100 / 148, 3050 / 151, 20],
    },
    DAYS,
)
TO_DOLLARS = {"currency": "usd", "currencies": OWN, "fx": RATES}


def test_prices_gaps_pence_and_inverse_pairs():
    market, expected = mtportfolio.load(PRICES, **TO_DOLLARS), mtportfolio.load(IN_DOLLARS)
    pd.testing.assert_frame_equal(market.relatives, expected.relatives)
    np.testing.assert_allclose(market.last_prices, [10, 24.84, 6.656, 20])
    np.testing.assert_allclose(market.panels[FX][3], [1, 1.11, 0.0128, 1 / 151])
    assert set(market.currencies.values()) == {"USD"}
    assert "1 EUR = 1.08 USD" in " ".join(market.notices)


def test_returns_convert_as_their_prices_do():
    returns = mtportfolio.load(PRICES).relatives - 1
    market = mtportfolio.load(returns, values="returns", **TO_DOLLARS)
    pd.testing.assert_frame_equal(market.relatives, mtportfolio.load(IN_DOLLARS).relatives)
    with pytest.raises(InputError, match=r"needed for 2024-01-15.*--start 2024-01-17"):
        mtportfolio.load(returns, values="returns", **TO_DOLLARS | {"fx": RATES[1:]})
    later = TO_DOLLARS | {"fx": RATES[1:], "start": "2024-01-17"}
    followed = mtportfolio.load(returns[["UK"]], values="returns", **later)
    pd.testing.assert_frame_equal(followed.relatives, market.relatives[["UK"]][1:3])


def test_a_loaded_market_converts_once():
    market = with_reading(mtportfolio.load(PRICES), ReadingOptions(**TO_DOLLARS))
    assert fingerprint(market) == fingerprint(mtportfolio.load(PRICES, **TO_DOLLARS))
    assert (market.origin["currency"], market.origin["currencies"]) == ("USD", OWN)
    assert with_reading(market, ReadingOptions(currency="USD")) is market
    with pytest.raises(InputError, match="already converted to USD"):
        with_reading(market, ReadingOptions(currency="EUR", fx=RATES))


def test_a_rate_stands_for_ten_days_and_later_ones_change_nothing():
    prices = pd.DataFrame({"A": np.arange(50.0, 62)}, pd.date_range("2024-01-15", periods=12))
    rates = pd.Series(
        {pd.Timestamp("2024-01-15"): 1.1, pd.Timestamp("2024-01-27"): 1.2}, name="EUR"
    )
    options = {"currency": "USD", "currencies": {"A": "EUR"}, "fx": rates}
    assert (mtportfolio.load(prices[:11], **options).panels[FX] == 1.1).all()
    with pytest.raises(InputError, match=r"10 days at most.*needed for 2024-01-26"):
        mtportfolio.load(prices, **options)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"currency": None}, "Add --currency"),
        ({"currency": "dollars"}, "ISO code"),
        ({"currency": "GBp"}, "whole currency"),
        ({"currencies": None}, "currency of US, DE, UK, JP is not known"),
        ({"currencies": {"US": "USD", "de": "EUR"}}, "names de, which the market lacks"),
        ({"currencies": OWN | {"DE": "euros"}}, "DE is given as 'euros'"),
        ({"fx": None}, "Rates are needed to convert EUR, GBP, JPY"),
        ({"fx": RATES.rename(columns={"EUR": "EURCHF"})}, "no rate of EUR in USD, only EURCHF"),
        ({"fx": RATES.assign(USDEUR=0.9)}, "twice"),
        ({"fx": RATES.rename(columns={"USDJPY": "JPY"})}, "inverse: call the column USDJPY"),
        ({"fx": RATES.assign(GBPUSD=125.0)}, "one GBP is worth about 125 USD"),
        ({"fx": RATES.assign(EUR=-0.01)}, "not their changes"),
        ({"fx": RATES.shift(-365, freq="D")}, "ends on 2023-01-19"),
        ({"fx": RATES.reset_index(drop=True)}, "no dates"),
    ],
)
def test_wrong_names_dates_and_units(change, cause):
    with pytest.raises(InputError, match=cause):
        mtportfolio.load(PRICES, **TO_DOLLARS | change)


def test_volume_follows_cuts_joins_and_conversion():
    bars = pd.DataFrame(
        {"ticker": "DE", "close": [20, 21, 22, 23], "volume": [1, 2, 3, 4]}, DAYS[:4]
    )
    sources = (bars, PRICES[["US"]])
    volume = mtportfolio.load(*sources, start="2024-01-16").panels[VOLUME]
    np.testing.assert_array_equal(volume.T, [[42, 66, 92, np.nan], [np.nan] * 4])
    converted = mtportfolio.load(*sources, start="2024-01-16", **TO_DOLLARS).panels[VOLUME]
    np.testing.assert_allclose(converted[:3, 0], [42 * 1.12, 66 * 1.11, 92 * 1.11])
    assert mtportfolio.load(PRICES).panels == {}


def test_yahoo_knows_currencies_and_gives_rates_and_volume(monkeypatch, tmp_path):
    yahoo = fake_yahoo.install(monkeypatch, tmp_path)
    london = yahoo.add("VOD.L", zone="Europe/London", currency="GBp").adjusted
    pound = yahoo.add("GBPUSD=X", instrument="CURRENCY").adjusted
    pound /= 30
    market = mtportfolio.load("yahoo:AAPL,VOD.L", currency="USD")
    dollars = (london * pound / 100).to_numpy()
    np.testing.assert_allclose(market.relatives["VOD.L"], dollars[1:] / dollars[:-1])
    np.testing.assert_allclose(market.panels[VOLUME][:, 1], 1000 * 1.25 * dollars)
    assert market.last_prices["VOD.L"] == pytest.approx(1.25 * dollars[-1])
    assert "mixed-currencies" not in [notice.code for notice in market.notices]
    yahoo.dead = True
    loaded = mtportfolio.load("yahoo:AAPL,VOD.L", offline=True)
    assert fingerprint(with_reading(loaded, ReadingOptions(currency="USD"))) == fingerprint(market)


def test_a_saved_config_repeats_the_conversion_from_another_folder(scratch, monkeypatch):
    PRICES.ffill().bfill().to_csv("prices.csv")
    RATES.bfill().to_csv("rates.csv")
    market = mtportfolio.load("prices.csv")
    options = {"currency": "USD", "currencies": pd.Series(OWN), "fx": "rates.csv"}
    mtportfolio.backtest(market, "ucrp", fee_bps=0, **options).save("run", report=False)
    (scratch / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    arguments = ["backtest", "--config", "../run/config.toml", "--no-report", "--out", "again"]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    dollars = PRICES.ffill().bfill().to_numpy() * np.column_stack(
        [np.ones(5), RATES.bfill()["EUR"], RATES["GBPUSD"], 1 / RATES.bfill()["USDJPY"]]
    )
    wealth = mtportfolio.open_run("again").wealth["ucrp"].iloc[-1]
    assert wealth == pytest.approx((dollars[1:] / dollars[:-1]).mean(axis=1).prod())
