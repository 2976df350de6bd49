"""Finishing a trade moves the unfinished assets and their funding, and nothing else."""

import numpy as np
import pandas as pd
import pytest
from markets import dated, gapped, prices, said, volumes

import mtportfolio

nan = np.nan
FREE = {"fee_bps": 0, "lag": 0}


def capped(table, daily, aum=1000.0):
    """Options under which this much money may be traded in each asset at a close."""
    volume = pd.DataFrame(10.0, table.index, table.columns) * daily
    return {"aum": aum, "volume": volume, "max_participation": 0.1, "impact": 0, "lag": 0}


def traded(result):
    return result.trades().pivot(index="date", columns="asset", values="value").fillna(0)


def worked_in_shares(table, targets, daily, cash):
    """Each close's trades, for a long-only account without costs that is fully invested."""
    shares = left = np.zeros(table.shape[1])
    rows = []
    for day, price in zip(table.index, table.to_numpy(), strict=True):
        orders = left * price
        if day in targets.index:
            orders = targets.loc[day].to_numpy() * (cash + shares @ price) - shares * price
        elif (orders > 0).any():
            orders[orders > 0] *= (cash - orders[orders < 0].sum()) / orders[orders > 0].sum()
        made = np.clip(orders, -daily, daily)
        if made.sum() > cash + 1e-9:
            made[made > 0] *= (cash - made[made < 0].sum()) / made[made > 0].sum()
        left = np.where(np.abs(orders - made) > 1e-9, orders - made, 0) / price
        shares = shares + made / price
        cash -= made.sum()
        rows.append(made)
    return pd.DataFrame(rows, *table.axes)


@pytest.mark.parametrize("seed", range(8))
def test_what_the_volume_holds_back_goes_on_as_orders_in_shares(seed):
    random = np.random.default_rng(seed)
    table = prices(90, seed=seed)
    daily = random.choice([4.0, 15, 1e4], 9)
    targets = pd.DataFrame(
        random.dirichlet(np.ones(9), 3), table.index[[20, 45, 70]], table.columns
    )
    result = mtportfolio.backtest(table, targets, fee_bps=0, **capped(table, daily))
    expected = worked_in_shares(table[20:-1], targets, daily, 1000.0)
    found = traded(result).reindex_like(expected).fillna(0)
    np.testing.assert_allclose(found, expected, atol=1e-7)
    assert set(result.trades()["reason"]) == {"first purchase", "rebalance", "unfinished trade"}
    assert result.summary["strategies"]["weights"]["limits"]["rebalances"] == 3


@pytest.mark.parametrize(
    ("strategy", "options"),
    [
        ("buy-and-hold", {}),
        ("ucrp", {"rebalance": "yearly"}),
        ("ucrp", {"band": 0.3}),
        ("fixed-mix:A=0.2,B=0.5,C=0.3", {"rebalance": "yearly"}),
        ("fixed-mix:A=0.2,B=1.1,C=-0.3", {"rebalance": "yearly", "max_leverage": 2}),
    ],
)
def test_a_finished_asset_is_left_alone_and_pays_no_later_costs(strategy, options):
    table = prices(80, 3)
    options = options | capped(table, [10, 1e5, 1e5]) | {"fee_bps": 50}
    counts = mtportfolio.backtest(table, strategy, **options).trades()["asset"].value_counts()
    assert counts["A"] > 15
    assert counts["B"] == counts["C"] == 1


def test_buy_and_hold_keeps_its_drift_when_a_listing_comes_during_a_slow_purchase():
    table = prices(80, 4, volatility=0.04)
    table.iloc[:40, 3] = nan
    result = mtportfolio.backtest(
        table, "buy-and-hold", fee_bps=0, **capped(table, [5, *[1e5] * 3])
    )
    shares = result.weights() / table.shift().loc[result.weights().index]
    assert result.weights()["D"].iloc[-1] > 0.1
    np.testing.assert_allclose(shares["B"] / shares["C"], (shares["B"] / shares["C"]).iloc[0])


def test_the_remainder_of_a_halted_asset_waits_with_its_cash():
    table = dated({"A": [1.0] * 22 + [nan] * 2 + [1.0] * 8, "B": [1.0] * 32})
    options = capped(table, [100, 1e5]) | {"fee_bps": 0, "rebalance": "yearly"}
    found = traded(mtportfolio.backtest(table, "ucrp", **options))
    assert list(found.index) == list(table.index[[20, 21, 24, 25, 26]])
    np.testing.assert_allclose(found, [[100, 500], *[[100, 0]] * 4], atol=1e-9)


@pytest.mark.parametrize("limits", [{}, {"max_weight": 0.9}])
def test_a_thawed_asset_is_funded_by_those_above_their_target(limits):
    table = dated(
        {
            "A": [1, 0.8, nan, 0.8, 0.8],
            "B": [1, 1.1, 1.1, 1.32, 1.32],
            "C": [1, 1.1, 1.1, 0.88, 0.88],
        }
    )
    result = mtportfolio.backtest(table, "ucrp", rebalance=2, initial=300, **FREE, **limits)
    # They are worth 80, 132 and 88. A lacks 20 of its third, and only B has more than a third.
    last = result.trades().query("reason == 'unfinished trade'")
    assert dict(zip(last["asset"], last["value"], strict=True)) == pytest.approx(
        {"A": 20, "B": -20}
    )


def test_a_thawed_short_is_the_only_trade():
    table = dated({"A": [1, 1, 1.05, 1.05], "B": [1, 1, 0.95, 0.95], "C": [1, nan, 1, 1]})
    rows = pd.DataFrame([[0.8, -0.5, -0.3]], table.index[[1]], table.columns)
    options = {"max_leverage": 2, "borrow_fee": 0, "initial": 100}
    last = mtportfolio.backtest(table, rows, **FREE, **options).trades().iloc[2:]
    assert last[["asset", "reason"]].to_numpy().tolist() == [["C", "unfinished trade"]]
    assert last["value"].item() == pytest.approx(-0.3 * (100 + 4 + 2.5))


def test_the_room_that_a_frozen_position_took_is_filled_when_it_is_closed():
    table = dated({"A": [1, nan, 1, 1], "B": [1] * 4, "C": [1] * 4})
    rows = pd.DataFrame([[-1, 0, 0], [0, 1, -1]], table.index[:2], table.columns)
    weights = mtportfolio.backtest(table, rows, max_leverage=2, borrow_fee=0, **FREE).weights()
    np.testing.assert_allclose(weights.iloc[1:], [[-1, 0.5, -0.5], [0, 1, -1]], atol=1e-12)


@pytest.mark.parametrize("strategy", ["ucrp", "momentum:days=30,short=1"])
def test_the_audit_confirms_unfinished_trades(strategy):
    table = gapped(90)
    options = {"aum": 1e7, "volume": volumes(table), "max_participation": 0.1, "rebalance": 15}
    options |= {"max_leverage": 2, "cash_rate": 0.02, "flows": "1e5/monthly"}
    result = mtportfolio.backtest(table, {"own": strategy}, audit=True, **options)
    assert (result.trades()["reason"] == "unfinished trade").sum() > 50
    assert result.summary["strategies"]["own"]["audit"]["difference"] < 1e-9


@pytest.mark.parametrize(
    ("strategy", "benchmark", "ended_by"),
    [("A", "B", "volume"), ("C", "B", "benchmark volume")],
)
@pytest.mark.doubtful_data
def test_capacity_ends_where_a_book_cannot_be_got_in_place(strategy, benchmark, ended_by):
    rising = 1.0001 ** np.arange(71)
    table = dated({"A": rising, "B": rising**0.5, "C": rising})
    options = capped(table, [100, 200, 1e5], aum=100) | {"fee_bps": 0, "rebalance": "yearly"}
    mixes = {"own": f"fixed-mix:{strategy}=1"}
    result = mtportfolio.compare(table, mixes, benchmark=f"fixed-mix:{benchmark}=1", **options)
    entry = result.summary["strategies"]["own"]
    # A purchase that takes n of the 50 days leaves (n − 1)/2 books unfilled: a tenth at n = 11.
    assert entry["capacity"] == pytest.approx(11 * (100 if strategy == "A" else 200), rel=0.02)
    assert entry["capacity_ended_by"] == ended_by
    assert entry["by_aum"][-1]["edge"] > 0
    large = mtportfolio.backtest(table, "fixed-mix:A=1", **options | {"aum": 2100})
    assert "(20%)" in said(large, "unfilled")


def test_the_run_without_limits_lifts_every_one():
    table = prices(80)
    mix = {"own": "fixed-mix:A=1.5,B=-1"}
    options = {"aum": 1e6, "volume": volumes(table), "cash_rate": 0, "rebalance": 10}
    limits = {"max_leverage": 2, "max_participation": 0.05, "max_weight": 1}
    entries = mtportfolio.compare(table, mix, **options, **limits).summary["strategies"]
    free = mtportfolio.backtest(table, mix, max_leverage=3, **options)
    assert entries["own"]["limits"]["wealth_without"] == pytest.approx(free.wealth.iloc[-1, 0])


def test_trades_larger_than_a_days_volume_are_counted():
    table = prices(80)
    options = {"aum": 1e5, "volume": table * 0 + np.geomspace(100, 1e5, 9), "rebalance": 5}
    result = mtportfolio.backtest(table, "ucrp", **options)
    count = (traded(result).abs() > options["volume"].iloc[0]).to_numpy().sum()
    assert count > 9
    assert f"ucrp ({count})" in said(result, "over-volume")
    assert not said(mtportfolio.backtest(table, "ucrp", **options | {"aum": 100}), "over-volume")


def test_lagged_orders_finish_only_the_asset_whose_price_has_returned():
    table = dated(
        {"A": [10.0] * 8 + [12], "B": [10.0] * 8 + [8], "C": [10.0] * 4 + [nan] * 4 + [10]}
    )
    rows = pd.DataFrame([[0.4, 0.4, 0], [0.4, 0.4, 0.2]], table.index[[0, 4]], table.columns)
    holdings = {"A": 40, "B": 40, "cash": 200}
    orders = mtportfolio.orders(
        table, rows, holdings=holdings, fee_bps=0, cash=True, end=table.index[-1]
    )
    assert orders.trades["value"][lambda values: values != 0].to_dict() == {"C": 200}


def test_a_withdrawal_keeps_to_the_volume_and_leaves_no_cash_behind():
    table = dated({"A": [1.0] * 40, "B": [1.0] * 40})
    options = capped(table, [50, 1e5]) | {"fee_bps": 0, "rebalance": "yearly"}
    flows = pd.Series([-300.0], table.index[[32]])
    found = traded(mtportfolio.backtest(table, "ucrp", flows=flows, **options))
    # B stands in for the 100 that A cannot raise, and gets it back as A is sold.
    np.testing.assert_allclose(found[table.index[32] :], [[-50, -250], [-50, 50], [-50, 50]])


@pytest.mark.parametrize("rebalance", ["every", 5])
@pytest.mark.parametrize("mix", [{"A": 0.5, "B": 0.5}, {"A": 0.75, "B": 0.5, "C": -0.25}])
def test_a_turnover_budget_does_not_hold_back_the_rest_of_a_deposit(mix, rebalance):
    table = dated({name: [1.0] * 60 for name in mix})
    options = capped(table, 100, aum=100) | {"fee_bps": 0, "rebalance": rebalance}
    options |= {"max_leverage": 2, "borrow_fee": 0, "margin_spread": 0, "max_turnover": 0.01}
    flows = pd.Series([2000.0], table.index[[25]])
    weights = mtportfolio.backtest(table, mix, flows=flows, **options).weights()
    assert weights.iloc[-1].to_dict() == pytest.approx(mix)


@pytest.mark.parametrize("budget", [None, 0.5])
def test_a_sweep_copies_unfinished_trades_as_such(budget):
    table = prices(300)
    options = capped(table, 3) | {"rebalance": "monthly", "max_turnover": budget}
    swept = mtportfolio.sweep(table, "eg", {"eta": [0.5]}, **options).walk_forward
    assert swept.wealth["walk-forward"].tolist() == swept.wealth["best cell (hindsight)"].tolist()
    months = swept.wealth.index.to_period("M").nunique()
    limits = swept.summary["strategies"]["walk-forward"]["limits"]
    assert months / 2 < limits["bound"]["max_participation"] <= limits["rebalances"] <= months
    assert swept.trades()["date"].nunique() > 2 * months
