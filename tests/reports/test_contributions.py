"""Which assets and years made the money, per unit staked and in money."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from markets import GROUPS, cli, dated, gapped, prices, volumes
from report_runs import rows_of, tables_of, text_of

import mtportfolio

FIELD = ["mt-eg", "olmar", "buy-and-hold"]
SAVING = {"initial": 1000, "flows": "100/weekly"}
CASES = {
    "plain": (prices(), {}),
    "gaps": (gapped(), {"delist_haircut": 0.3}),
    "fees by asset": (prices(), {"asset_fees": {"A": 200}, "rebalance": "weekly"}),
    "impact": (prices(), {"aum": 1e6, "volume": volumes(prices())}),
    "cash": (prices(), {"cash": True, "cash_rate": 0.2, "max_weight": 0.1}),
    "late start": (gapped(), {"trade_from": "2021-02-10", **SAVING}),
    "deposits": (gapped(), SAVING),
    "from nothing": (prices(), {"initial": 0, "flows": "100/monthly"}),
    "first day": (
        prices(),
        {"initial": 10, "flows": pd.Series({"2021-01-04": 90, "2021-02-01": 5})},
    ),
    "depletion": (prices(), {"initial": 1000, "flows": "-300/weekly"}),
    "impact and flows": (
        prices(),
        {"aum": 1e6, "volume": volumes(prices()), "flows": "1e5/weekly"},
    ),
    "an asset called cash": (prices().rename(columns={"A": "cash"}), {"cash": True}),
}


def net(table, unit=""):
    return table[f"{unit}gain"] - table[f"{unit}cost"]


def test_gains_and_costs_by_hand():
    table = dated({"A": [10, 12, 12], "B": [10, 9, 9]})
    result = mtportfolio.backtest(table, "buy-and-hold", fee_bps=0, asset_fees={"A": 100})
    each = 1 / 2.01  # Two equal purchases, and 1% on one of them, take the whole stake.
    expected = {"A": [0.2 * each, 0.01 * each], "B": [-0.1 * each, 0], "cash": [0, 0]}
    found = result.contributions()
    assert (list(found.index), list(found)) == (list(expected), ["gain", "cost"])
    np.testing.assert_allclose(found, list(expected.values()), atol=1e-12)


@pytest.mark.doubtful_data
def test_a_fund_that_fell_can_make_a_saver_money():
    table = dated({"A": [10, 5, 8]})
    flows = pd.Series({table.index[1]: 1000.0})
    result = mtportfolio.backtest(table, "ucrp", fee_bps=0, initial=100, flows=flows)
    assert result.contributions().loc["A", ["gain", "money_gain"]].tolist() == pytest.approx(
        [-0.2, -20 + 600]
    )


@pytest.mark.parametrize("case", CASES)
def test_contributions_and_years_add_up(case, tmp_path):
    table, options = CASES[case]
    result = mtportfolio.backtest(table, FIELD, **options)
    opened = mtportfolio.open_run(result.save(tmp_path, report=False))
    for label, entry in result.summary["strategies"].items():
        found = opened.contributions(label)
        pd.testing.assert_frame_equal(found, result.contributions(label))
        assert net(found).sum() == pytest.approx(entry["final_wealth"] - 1, abs=1e-10)
        assert found["cost"].sum() == pytest.approx(entry["fees_paid"])
        if entry["final_balance"] is not None:
            put_in = entry["opening_balance"] + entry["paid_in"] - entry["paid_out"]
            gain = pytest.approx(entry["final_balance"] - put_in)
            assert net(found, "money_").sum() == gain
            assert opened.money_by_year(label)["gain"].sum() == gain


def test_comparisons_and_sweeps_have_them_too():
    comparison = mtportfolio.compare(prices(), "eg", study=False, **SAVING)
    swept = mtportfolio.sweep(prices(), "eg", {"eta": [1, 9]}, folds=3, **SAVING)
    for result in (comparison.results["data"], swept.walk_forward):
        first = result.metrics.iloc[0]
        assert net(result.contributions()).sum() == pytest.approx(first["final_wealth"] - 1)
        gain = first["final_balance"] - first["opening_balance"] - first["paid_in"]
        assert net(result.contributions(), "money_").sum() == pytest.approx(gain)
    assert (
        comparison.leaderboard["final_balance"].item()
        == comparison.results["data"].balance.iloc[-1].item()
    )


def test_a_losing_run_shows_its_best_and_worst_assets_and_its_groups():
    falling = prices(60, 60).mul(np.exp(-0.005 * np.arange(61)), axis=0)
    result = mtportfolio.backtest(falling, "it-eg")
    expected = net(result.contributions()).sort_values()
    shown = rows_of(result._data(), "contributions")
    assert expected.sum() < 0
    assert (
        len(shown) < len(expected) == len(tables_of(result._data(), "contributions")[0].all_rows())
    )
    assert (next(iter(shown)), list(shown)[-1]) == (expected.index[-1], expected.index[0])
    for rows in (shown, rows_of(result._data(), "group_contributions")):
        assert sum(row[0] for row in rows.values()) == pytest.approx(expected.sum())


def test_the_index_has_no_contributions():
    result = mtportfolio.backtest(prices(), "ucrp", index="A")
    with pytest.raises(mtportfolio.InputError, match="index"):
        result.contributions("index")


def test_a_saver_gets_the_money_in_the_terminal_the_folder_and_the_workbook(scratch):
    prices(300).to_csv("prices.csv")
    pd.Series({asset: group for group in GROUPS for asset in GROUPS[group]}).rename_axis(
        "asset"
    ).rename("group").to_csv("groups.csv")
    words = ["-s", "ucrp", "--tasks", "groups.csv", "--initial", 10000, "--flows", "500/monthly"]
    done = cli("backtest", "prices.csv", *words, "--out", "run")
    entry = json.loads(Path("run/summary.json").read_text())["strategies"]["ucrp"]
    final = entry["final_balance"]
    for shown in (done.stdout, text_of(mtportfolio.open_run("run")._repr_html_())):
        assert f"{final:,.0f}" in shown
        assert f"{entry['money_weighted_return']:.1%}" in shown
    assert pd.read_csv("run/balance.csv")["ucrp"].iloc[[0, -1]].tolist() == pytest.approx(
        [10000, final]
    )
    sheets = pd.read_excel("run/tables.xlsx", sheet_name=None)
    gain = pytest.approx(final - 10000 - 14 * 500)
    assert next(iter(sheets)) == "Balance"
    assert sheets["Balance"].set_index("Strategy").loc["ucrp", "Gain"] == gain
    assert sheets["Money by year"]["Gain"].sum() == gain
    assert sheets["Money by year"]["Paid in"].tolist() == [12 * 500, 2 * 500]
    assert sheets["Contributions"]["Net, in money"].sum() == gain
    assert sheets["Group contributions"]["Net, in money"].sum() == gain


def test_the_day_on_which_the_money_ran_out_is_said():
    result = mtportfolio.backtest(prices(), "ucrp", initial=1000, flows="-300/weekly")
    day = result.metrics.loc["ucrp", "depleted"]
    assert result.balance.loc[day:, "ucrp"].eq(0).all()
    for shown in (repr(result), text_of(result._repr_html_())):
        assert shown.count(day) >= 2  # In the table, and in a sentence


@pytest.mark.doubtful_data
def test_when_the_money_runs_out_the_winner_is_the_one_that_paid_the_most(tmp_path):
    table = dated({"A": [1, 0.5, 0.5, 9], "B": [1, 1, 1, 1]})
    mixes = {"late": {"A": 1}, "steady": {"B": 1}}
    flows = pd.Series([-200], table.index[[1]])
    result = mtportfolio.backtest(table, mixes, initial=100, flows=flows, fee_bps=0)
    assert result.metrics["final_wealth"].tolist() == pytest.approx([9, 1])
    assert result.metrics["paid_out"].tolist() == pytest.approx([50, 100])
    answer = text_of(result._repr_html_()).split("Who won?")[1]
    assert answer.split()[0] == "steady,"
    result.save(tmp_path)
    assert "Next weights" not in pd.read_excel(tmp_path / "tables.xlsx", sheet_name=None)


def test_a_held_table_is_shown_under_both_timings():
    table = pd.get_dummies(prices().pct_change().iloc[1:].idxmax(axis=1), dtype=float)
    held, decided = (
        mtportfolio.backtest(prices(), table, weights_dated=timing)
        for timing in ("held", "decided")
    )
    finals = [result.metrics["final_wealth"].item() for result in (held, decided)]
    assert rows_of(held._data(), "headline")["weights"][:2] == pytest.approx(finals)
    [row] = [line for line in repr(held).splitlines() if line.startswith("weights  ")]
    assert row.split()[2] == f"{finals[1]:.3f}"
