"""Orders, and the replay in vectorbt."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markets import GROUPS, cli, dated, gapped, prices

import mtportfolio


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
    assert any("No rebalance" in notice for notice in early.summary["notices"])
    with pytest.raises(mtportfolio.InputError, match="after the last price"):
        mtportfolio.orders(table, date="2021-03-15")


def test_trades_by_hand(scratch):
    dated({"A": [9, 11, 10], "B": [31, 29, 35]}).to_csv("prices.csv")
    (scratch / "mine.csv").write_text("asset,shares\nA,100\ncash,205\n")
    words = ["orders", "prices.csv", "-s", "ucrp", "--holdings", "mine.csv", "--fee-bps", 100]
    summary = json.loads(cli(*words, "--json").stdout)
    # After fees of 10, halves of 1,195 are 59.75 shares of A and 17.07 of B.
    assert [(row["asset"], row["trade"]) for row in summary["trades"]] == [("A", -40), ("B", 17)]
    assert summary["cash_after"] == pytest.approx(205 + 400 * 0.99 - 595 * 1.01)
    done = cli(*words)
    assert "sell" in done.stdout
    assert "stale" in done.stderr


def test_a_fresh_price_is_not_called_stale():
    table = prices(20).set_axis(pd.bdate_range(end=pd.Timestamp.today(), periods=21))
    assert not any("stale" in notice for notice in mtportfolio.orders(table).summary["notices"])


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


@pytest.mark.parametrize("options", [[], ["--cash", "--cash-rate", 0.05, "--delist-haircut", 0.3]])
def test_the_audit_agrees_with_fees_and_gaps(scratch, options):
    gapped().to_csv("prices.csv")
    strategies = ["-s", "mt-eg", "-s", "pamr", "-s", "buy-and-hold", "-s", "mt-eg:b=mixture"]
    words = ["--audit", "--fee-bps", 50, "--json", "--no-report", *strategies, *options]
    for entry in json.loads(cli("backtest", "prices.csv", *words).stdout)["strategies"].values():
        assert entry["audit"]["difference"] < 1e-8
        assert entry["audit"]["final_wealth"] == pytest.approx(entry["final_wealth"], rel=1e-8)


def test_the_audit_agrees_on_nyse_and_would_see_a_wrong_ledger():
    from mtportfolio.checks.audit import audit

    result = mtportfolio.backtest("nyse-o", "mt-eg")
    scenario, tables = result._source.scenario, result._run_tables["mt-eg"]
    history, printed = result._source.runs["mt-eg"], result.metrics.iloc[0]
    assert audit(scenario, tables, history, printed)["difference"] < 1e-8
    tables.periods.iloc[100, 0] *= 1.00001
    assert audit(scenario, tables, history, printed)["difference"] > 1e-6


def test_a_result_converts_to_vectorbt():
    result = mtportfolio.backtest(prices(), "mt-eg", tasks=GROUPS)
    portfolio, row = result.to_vectorbt(), result.metrics.iloc[0]
    assert 1 + portfolio.total_return() == pytest.approx(row["final_wealth"], rel=1e-9)
    assert portfolio.orders.fees.sum() / portfolio.init_cash == pytest.approx(row["fees_paid"])
    np.testing.assert_allclose(portfolio.close, prices())


def test_whole_shares_fixed_fees_and_slippage(scratch):
    dated({"A": [30, 33, 36], "B": [70, 70, 77]}).to_csv("prices.csv")
    words = ["--capital", 1000, "--fixed-fee", 2, "--slippage-bps", 100, "--fee-bps", 0, "--json"]
    done = cli(
        "backtest", "prices.csv", "-s", "buy-and-hold", *words, "--out", "run", "--no-report"
    )
    replay = json.loads(done.stdout)["strategies"]["buy-and-hold"]["with_capital"]
    assert list(pd.read_csv("run/orders.csv").sort_values("asset")["shares"]) == [16, 7]
    assert replay["final_value"] == pytest.approx(1000 - 4 + 16 * (36 - 30.3) + 7 * (77 - 70.7))


def test_the_share_of_an_asset_on_holiday_waits_in_cash():
    table = dated({"A": [10, 10, 10], "B": [10, 10, 10], "C": [10, 10, None]})
    found = mtportfolio.orders(table, "ucrp", holdings={"cash": 3000}, fee_bps=0)
    assert found.trades["trade"].tolist() == [100, 100, 0]


def test_orders_name_their_currency_and_refuse_two():
    table = dated({"A (GBp)": [10, 11, 12], "B (GBp)": [10, 9, 10], "C (USD)": [5, 6, 5]})
    found = mtportfolio.orders(table.iloc[:, :2], "ucrp", holdings={"cash": 100})
    assert "GBp (pence)" in " ".join(found.summary["notices"])
    with pytest.raises(mtportfolio.InputError, match="--currency"):
        mtportfolio.orders(table, "ucrp", holdings={"cash": 100})


def test_the_replay_trades_at_the_sources_prices_through_gaps_and_a_wipe_out():
    table = gapped()
    result = mtportfolio.backtest(table, "ucrp", delist_after=16, delist_haircut=1)
    portfolio = result.to_vectorbt()
    assert portfolio.close[table.columns].where(
        table.notna().to_numpy()
    ).to_numpy() == pytest.approx(table.to_numpy(), nan_ok=True)
    assert portfolio.total_return() + 1 == pytest.approx(result.wealth.iloc[-1, 0], rel=1e-9)
