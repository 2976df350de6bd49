from pathlib import Path

import literal
import numpy as np
import pandas as pd
import pytest
from markets import final, prices

import mtportfolio
from mtportfolio.strategies import up

REFERENCE = pd.read_csv(Path(__file__).parents[1] / "data" / "classic-wealth.csv")
FREE = {"fee_bps": 0, "lag": 0}


@pytest.mark.parametrize(("dataset", "strategy", "wealth"), REFERENCE.to_numpy().tolist())
def test_matches_the_olps_toolbox(dataset, strategy, wealth):
    assert final(dataset, strategy, **FREE) == pytest.approx(wealth, rel=1e-3)


@pytest.mark.parametrize(
    ("pair", "best", "universal"),
    [
        ("iroqu kinar", 73.619, 38.6727),
        ("comme kinar", 144.0035, 78.4742),
        ("comme meico", 102.9589, 72.6289),
    ],
)
def test_covers_pairs(pair, best, universal):
    relatives = mtportfolio.load("nyse-o").relatives[pair.split()]
    market = mtportfolio.load(relatives, values="relatives")
    assert final(market, "up:grid=21", **FREE) == pytest.approx(universal, rel=1e-3)
    # Cover's best portfolio is on his grid, so the exact one may be a little better.
    assert best * 0.9999 <= final(market, "bcrp", **FREE) <= best * 1.002
    shares = np.linspace(0, 1, 401)
    integral = np.trapezoid((relatives.to_numpy() @ [shares, 1 - shares]).prod(axis=0), shares)
    assert final(market, "up", **FREE) == pytest.approx(integral, rel=0.03)


@pytest.mark.parametrize("block", [1, 21, 10**6])
def test_up_agrees_with_a_literal_version_in_blocks_of_any_size(monkeypatch, block):
    monkeypatch.setattr(up, "_BLOCK", block)
    table = prices(30, assets=3)
    table.iloc[:10, 2] = np.nan
    wealth = np.ones(3)  # A grid of two points a side has one portfolio for each asset.
    expected = []
    for growth in (table / table.shift()).to_numpy()[1:]:
        expected.append((target := wealth * ~np.isnan(growth)) / target.sum())
        wealth = wealth * np.nan_to_num(growth, nan=1)
    weights = mtportfolio.backtest(table, "up:grid=2", **FREE).weights()
    np.testing.assert_allclose(weights, expected, atol=1e-12)


@pytest.mark.parametrize("name", ["tco1", "tco2"])
@pytest.mark.parametrize("lag", [0, 2])
def test_tco_agrees_with_a_literal_version(name, lag):
    table = prices(40, assets=5, volatility=0.01)
    p = table.to_numpy()

    def wanted(t, values):
        if (known := t - lag) < 1:
            return values if t else np.ones(5)
        forecast = p[known - 1] / p[known]
        if name == "tco2":
            forecast = (
                p[known - 4 : known + 1].mean(axis=0) / p[known] if known > 5 else 1 / forecast
            )
        held = values / values.sum()
        move = 10 * (forecast - forecast.mean()) / (held @ forecast)
        return literal.onto_simplex(held + np.sign(move) * np.maximum(np.abs(move) - 0.025, 0))

    wealth = mtportfolio.backtest(table, name, fee_bps=25, lag=lag).wealth[name]
    np.testing.assert_allclose(wealth.iloc[1:], literal.account(table, wanted, 0.0025), rtol=1e-9)


def test_inverse_volatility_against_pandas():
    table = prices(60) ** np.linspace(0.5, 2, 9)
    inverse = 1 / np.log(table).diff().rolling(20, min_periods=2).std().shift(2).iloc[4:]
    weights = mtportfolio.backtest(table, "inverse-volatility:days=20").weights()
    np.testing.assert_allclose(
        weights.iloc[3:], inverse.div(inverse.sum(axis=1), axis=0), rtol=1e-8
    )
    np.testing.assert_allclose(weights.iloc[:3], 1 / 9)


@pytest.mark.parametrize("name", ["pamr", "olmar", "olmar2", "rmr", "cwmr", "anticor", "up"])
def test_a_lag_only_delays_a_target_that_ignores_the_holdings(name):
    now, later = (mtportfolio.backtest(prices(), name, lag=lag).weights() for lag in (0, 2))
    np.testing.assert_allclose(later.iloc[2:], now.iloc[:-2], atol=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_the_ensemble_stays_near_buy_and_hold_where_nothing_reverses(seed):
    table = prices(780, assets=12, seed=seed, volatility=0.02)
    result = mtportfolio.backtest(table, ["ensemble", "buy-and-hold"], fee_bps=25)
    behind = np.log(result.wealth["buy-and-hold"] / result.wealth["ensemble"])
    years = np.maximum((table.index - table.index[0]).days / 365.25, 2)
    assert (behind <= 0.018 * years).all()


def test_the_ensemble_finds_reversal():
    noise = np.random.default_rng(0).normal(0, 0.01, (501, 9))
    table = prices(500, volatility=0.003) * np.exp(noise)
    assert final(table, "ensemble", lag=0) > 10 * final(table, "buy-and-hold")


def test_the_ensembles_floor_holds_through_a_crash_on_a_monthly_schedule():
    market = mtportfolio.load("nyse-n", start="2007-01-01", end="2009-03-01")
    wealth = mtportfolio.backtest(market, ["ensemble", "buy-and-hold"], rebalance="monthly").wealth
    assert np.log(wealth["buy-and-hold"] / wealth["ensemble"]).max() <= 0.018 * 26 / 12
