"""The replay in vectorbt."""

import json

import numpy as np
import pandas as pd
import pytest
from markets import GROUPS, cli, dated, gapped, prices

import mtportfolio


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


def test_the_replay_trades_at_the_sources_prices_through_gaps_and_a_wipe_out():
    table = gapped()
    result = mtportfolio.backtest(table, "ucrp", delist_after=16, delist_haircut=1)
    portfolio = result.to_vectorbt()
    assert portfolio.close[table.columns].where(
        table.notna().to_numpy()
    ).to_numpy() == pytest.approx(table.to_numpy(), nan_ok=True)
    assert portfolio.total_return() + 1 == pytest.approx(result.wealth.iloc[-1, 0], rel=1e-9)
