"""The next weights, and the trades that lead to them."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markets import cli, dated, prices

import mtportfolio

pytestmark = pytest.mark.filterwarnings("ignore::mtportfolio.DataWarning")  # The prices are old.


def codes(orders):
    return {notice.code for notice in orders.notices}


@pytest.mark.parametrize("strategy", ["mt-eg", "tco2", "buy-and-hold", "ensemble", "ons"])
@pytest.mark.parametrize(
    "options",
    [
        {"lag": 0},
        {"lag": 3},
        {"tasks": "weekday"},
        {"rebalance": "weekly"},
        {"rebalance": "monthly"},
    ],
    ids=str,
)
def test_orders_are_what_a_longer_backtest_would_hold(strategy, options):
    table = prices(62)  # It ends on Wednesday 31 March.
    days = pd.bdate_range(table.index[0], periods=64 + options.get("lag", 1))
    longer = table.reindex(days).ffill()
    longer.iloc[-1] *= np.linspace(0.9, 1.1, 9)
    orders = mtportfolio.orders(table, strategy, **options)
    held = mtportfolio.backtest(longer, strategy, **options).weights().iloc[-1]
    np.testing.assert_allclose(orders.weights, held, atol=1e-12)
    assert orders.summary["for"] == f"{days[-1]:%Y-%m-%d}"


def test_the_date_settles_the_calendar():
    table = prices(50)
    due, early = (
        mtportfolio.orders(table, "ucrp", rebalance="monthly", date=day, lag=0)
        for day in ("2021-04-01", "2021-03-17")
    )
    np.testing.assert_allclose(due.weights, 1 / 9)
    assert early.weights.std() > 0.001
    assert "not-due" in codes(early)
    with pytest.raises(mtportfolio.InputError, match="--date"):
        mtportfolio.orders(table, date="2021-03-15")


def test_trades_by_hand(scratch):
    dated({"A": [9, 11, 10], "B": [31, 29, 35]}).to_csv("prices.csv")
    (scratch / "mine.csv").write_text("asset,shares\nA,100\ncash,205\n")
    words = ["orders", "prices.csv", "-s", "ucrp", "--holdings", "mine.csv", "--fee-bps", 100]
    words += ["--despite", "stale-prices"]
    summary = json.loads(cli(*words, "--json").stdout)
    # After fees of 10, halves of 1,195 are 59.75 shares of A and 17.07 of B.
    assert [(row["asset"], row["trade"]) for row in summary["trades"]] == [("A", -40), ("B", 17)]
    assert summary["cash_after"] == pytest.approx(205 + 400 * 0.99 - 595 * 1.01)
    assert "sell" in cli(*words).stdout


def test_a_fresh_price_is_not_called_stale():
    table = prices(20).set_axis(pd.bdate_range(end=pd.Timestamp.today(), periods=21))
    assert mtportfolio.orders(table).doubts == []


@given(st.integers(0, 10_000), st.sampled_from([0, 30.5, 1e4, 1e9]), st.sampled_from([0, 10, 500]))
def test_trades_never_overspend_or_sell_short(seed, cash, fee):
    table = prices(30, seed=seed)
    table.iloc[-1, 2] = np.nan
    shares = pd.Series(np.random.default_rng(seed).integers(1, 60, 9) / 2, table.columns)
    orders = mtportfolio.orders(table, "olmar", holdings={**shares, "cash": cash}, fee_bps=fee)
    trades = orders.trades
    value = trades["trade"] * table.ffill().iloc[-1]
    assert cash - value.sum() - value.abs().sum() * fee / 1e4 >= -1e-9
    assert (trades["after"] >= 0).all()
    assert trades["trade"].dtype.kind == "i"
    assert trades["trade"]["C"] == 0


def test_the_share_of_an_asset_on_holiday_waits_in_cash():
    table = dated({"A": [10, 10, 10], "B": [10, 10, 10], "C": [10, 10, None]})
    found = mtportfolio.orders(table, "ucrp", holdings={"cash": 3000}, fee_bps=0)
    assert found.trades["trade"].tolist() == [100, 100, 0]


def test_orders_name_their_currency_and_refuse_two():
    table = dated({"A (GBp)": [10, 11, 12], "B (GBp)": [10, 9, 10], "C (USD)": [5, 6, 5]})
    found = mtportfolio.orders(table.iloc[:, :2], "ucrp", holdings={"cash": 100})
    assert "currency" in codes(found)
    with pytest.raises(mtportfolio.InputError, match="--currency"):
        mtportfolio.orders(table, "ucrp", holdings={"cash": 100})
