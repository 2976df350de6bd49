"""The baselines of an investment committee, against answers that are found another way."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from markets import GROUPS, cli, dated, final, gapped, prices, said
from scipy.optimize import minimize

import mtportfolio


def correlated(periods=300, seed=0):
    """Assets of unequal volatility with a common factor."""
    factor = prices(periods, 1, seed + 1, 0.02).to_numpy() / 50
    return (prices(periods, seed=seed, volatility=0.02) * factor) ** np.linspace(0.5, 1.5, 9)


def weights_of(table, strategy, **options):
    return mtportfolio.backtest(table, strategy, **options).weights()


def window(table, day, days=252, lag=1):
    """The returns that are known when the weights for `day` are chosen."""
    return table.pct_change().loc[:day].iloc[1 : -1 - lag].tail(days)


def covariance(returns):
    """Ledoit and Wolf's formulas, one observation at a time, on standardised returns."""
    scale = returns.std(ddof=0).to_numpy()
    x = (returns - returns.mean()).to_numpy() / scale
    sample, identity = x.T @ x / len(x), np.eye(len(scale))
    noise = sum(((np.outer(row, row) - sample) ** 2).sum() for row in x) / len(x) ** 2
    shrinkage = min(noise / ((sample - identity) ** 2).sum(), 1)
    assert 0 < shrinkage < 1
    return (shrinkage * identity + (1 - shrinkage) * sample) * np.outer(scale, scale)


def test_min_variance_agrees_with_a_general_solver():
    table = correlated()
    sigma = covariance(window(table, "2022-02-01")) * 1e4
    best = minimize(
        lambda w: w @ sigma @ w,
        np.full(9, 1 / 9),
        bounds=[(0, 1)] * 9,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-14,
    ).x
    weights = weights_of(table, "min-variance")
    assert (best < 1e-9).any()
    for day in ("2022-02-01", "2022-02-25"):  # One estimate stands for the month.
        np.testing.assert_allclose(weights.loc[day], best, atol=1e-6)
    np.testing.assert_allclose(weights.iloc[:64], 1 / 9)


def test_risk_parity_gives_each_asset_the_same_risk():
    table = correlated()
    w = weights_of(table, "risk-parity:days=100,refit=1", lag=2).loc["2022-01-12"].to_numpy()
    risks = w * (covariance(window(table, "2022-01-12", 100, 2)) @ w)
    np.testing.assert_allclose(risks / risks.sum(), 1 / 9, rtol=1e-6)


def test_momentum_agrees_with_pandas():
    table = prices(330)
    winners = (table.shift(21) / table.shift(252)).shift(2).dropna().rank(axis=1) > 6
    weights = weights_of(table, "momentum:refit=1").loc[winners.index]
    np.testing.assert_allclose(weights, winners / 3)
    with pytest.raises(mtportfolio.InputError, match="smaller skip"):
        final(table, "momentum:days=20")


def test_a_users_momentum_is_not_the_shipped_one():
    def momentum(returns):
        return {"A": 1}

    assert weights_of(prices(), momentum)["A"].iloc[-1] == 1
    with pytest.raises(mtportfolio.InputError, match="Two strategies are called 'momentum'"):
        mtportfolio.backtest(prices(), [momentum, "momentum"])


@pytest.mark.parametrize("mix", ["A=0.6,GC=F=0.4", "A=60, GC=F=40"])
@pytest.mark.doubtful_data
def test_a_fixed_mix_by_hand(mix):
    table = dated({"A": [10, 11, 11], "B": [5, 9, 2], "GC=F": [20, 19, 22.8]})
    assert final(table, f"fixed-mix:{mix}", fee_bps=0) == pytest.approx(1.04 * 1.08)


def test_a_fixed_mix_of_groups_and_cash():
    weights = weights_of(gapped(), "fixed-mix:x=0.6,F=0.1", tasks=GROUPS, cash=True)
    assert weights.iloc[0].tolist() == pytest.approx([0, 0.3, 0.3, 0, 0, 0.1, 0, 0, 0])
    assert weights.iloc[-1].tolist() == pytest.approx([0.2, 0.2, 0.2, 0, 0, 0.1, 0, 0, 0])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("fixed-mix", "needs its weights"),
        ("fixed-mix:A=0.6", "sum to 0.6"),
        ("fixed-mix:A=0.6,b=0.4", "Did you mean 'B'"),
        ("fixed-mix:A=1.5,B=-0.5", "max.leverage"),
        ("cap-weighted", "--market-values"),
        ("skfolio:MeanRsk", "Did you mean 'MeanRisk'"),
        ("skfolio:MeanRisk:min_weights=0.5", "failed for 2021-04-05"),
        ("skfolio:MeanRisk:budget=2", "sum to 2"),
    ],
)
def test_bad_baselines_get_a_message(spec, message):
    with pytest.raises(mtportfolio.InputError, match=message):
        final(prices(), spec)


@pytest.mark.parametrize("step", [1, 21])
def test_cap_weights_trade_only_when_the_shares_in_issue_change(step):
    table = prices()
    shares = pd.DataFrame([np.arange(1.0, 10)] * len(table), table.index, table.columns)
    shares.iloc[42:, 0] = 20
    values = (table * shares).iloc[::step]
    result = mtportfolio.backtest(table, "cap-weighted", market_values=values, fee_bps=0)
    known = (table * shares.shift().bfill()).shift().iloc[1:]
    np.testing.assert_allclose(result.weights(), known.div(known.sum(axis=1), axis=0))
    worth = (table * shares.iloc[0]).sum(axis=1)
    np.testing.assert_allclose(result.wealth.iloc[:44, 0], worth.iloc[:44] / worth.iloc[0])


def test_cap_weights_are_honest_and_say_when_their_table_is_late():
    values = gapped().iloc[10::10] * np.arange(1, 10)
    results = mtportfolio.check("cap-weighted", gapped(), market_values=values)["result"]
    assert set(results) == {"passed"}
    result = mtportfolio.backtest(gapped(), "cap-weighted", market_values=values)
    assert "10" in said(result, "market-values-late")


def stale(table, kind):
    table, rows = table.copy(), np.arange(len(table))
    is_traded = np.isin(rows % 20, [0, 2, 10, 13])
    still = {"dead": rows > 300, "thin": ~is_traded, "suspended": (rows > 280) & (rows < 400)}
    table["A"] = table["A"].mask(still[kind]).ffill()
    return table


@pytest.mark.parametrize("kind", ["dead", "thin", "suspended"])
@pytest.mark.parametrize("name", ["inverse-volatility", "min-variance", "risk-parity", "momentum"])
def test_a_stale_price_is_not_favoured(name, kind):
    # All the assets are alike, and fall, so that standing still would look both safe and strong.
    factor = prices(600, 1, 9, 0.01).to_numpy() * np.exp(-0.004 * np.arange(601))[:, None]
    table = prices(600, volatility=0.01) * factor
    fair, found = (weights_of(one, name)["A"].iloc[310:400] for one in (table, stale(table, kind)))
    assert found.max() <= 1.2 * max(fair.max(), 1 / 9)


def test_a_calm_asset_is_still_favoured():
    table = prices(300).assign(A=prices(300, volatility=0.002)["A"])
    assert weights_of(table, "min-variance")["A"].iloc[-1] > 0.9


def test_an_optimiser_of_skfolio_by_object_name_and_file(scratch):
    from skfolio import RiskMeasure
    from skfolio.optimization import MeanRisk

    table = correlated(110)
    model = MeanRisk(risk_measure=RiskMeasure.CVAR, max_weights=0.4)
    weights = weights_of(table, model)
    assert not hasattr(model, "weights_")
    expected = model.fit(window(table, "2021-06-01")).weights_
    np.testing.assert_allclose(weights.loc["2021-06-01"], expected, atol=1e-5)
    table.to_csv("prices.csv")
    (scratch / "mine.py").write_text(
        "from skfolio.optimization import MeanRisk\nmodel = MeanRisk(max_weights=0.4)\n"
    )
    specs = [
        "skfolio:MeanRisk:risk_measure=cvar,max_weights=0.4",
        "mine.py:model:risk_measure=cvar",
    ]
    done = cli("backtest", "prices.csv", "-s", specs[0], "-s", specs[1], "--json", "--no-report")
    found = [entry["final_wealth"] for entry in json.loads(done.stdout)["strategies"].values()]
    assert found == pytest.approx([final(table, model)] * 2)


def test_without_skfolio_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "skfolio", None)
    with pytest.raises(mtportfolio.InputError, match=r"mtportfolio\[skfolio\]"):
        final(prices(), "skfolio:MeanRisk")


@pytest.mark.parametrize("bounds", [None, {"x": (0.5, 1), "y": (0, 0.1)}])
def test_min_variance_solves_within_the_limits(bounds):
    from scipy.optimize import minimize
    from sklearn.covariance import ledoit_wolf

    returns = np.random.default_rng(0).normal(0, 0.01, (100, 9)) * np.geomspace(2, 0.2, 9)
    table = prices(100, volatility=0) * np.vstack([np.ones(9), 1 + returns]).cumprod(axis=0)
    options = {"tasks": GROUPS, "max_weight": 0.2, "group_limits": bounds, "lag": 0}
    held = mtportfolio.backtest(table, "min-variance:refit=1", **options).weights().iloc[-1]
    deviations = returns[:-1].std(axis=0)
    covariance = ledoit_wolf(returns[:-1] / deviations)[0] * np.outer(deviations, deviations) * 1e4
    limits = [{"type": "eq", "fun": lambda w: w.sum() - 1}]
    if bounds:
        limits.append({"type": "ineq", "fun": lambda w: [w[:3].sum() - 0.5, 0.1 - w[3:6].sum()]})
    best = minimize(
        lambda w: w @ covariance @ w,
        np.full(9, 1 / 9),
        bounds=[(0, 0.2)] * 9,
        constraints=limits,
        options={"ftol": 1e-14},
    )
    np.testing.assert_allclose(held, best.x, atol=1e-5)


def test_skfolio_measures_turnover_from_the_previous_weights():
    table = prices(130, 3)
    table["A"] = prices(130, 1, seed=9, volatility=0.001)["A"]
    weights = mtportfolio.backtest(table, "skfolio:MeanRisk:max_turnover=0.2").weights()["A"]
    steps = weights.round(5).drop_duplicates()
    assert list(steps.iloc[:3]) == pytest.approx([1 / 3, 1 / 3 + 0.2, 1 / 3 + 0.4], abs=1e-3)
