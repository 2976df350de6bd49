"""Signed runs in sweeps, simulations and reports."""

import numpy as np
import pandas as pd
import pytest
from markets import GROUPS, cli, dated, prices, said, volumes
from report_runs import words

import mtportfolio

pytestmark = pytest.mark.filterwarnings("ignore::mtportfolio.DataWarning")
LEVERED = {"max_leverage": 2, "tasks": GROUPS}


def test_a_sweep_of_one_cell_follows_its_backtest():
    table = prices(200, volatility=0.01)
    options = LEVERED | {"max_leverage": 3, "rebalance": "weekly", "borrow_fee": 0.1}
    strategy = "momentum:short=1,days=30,skip=0"
    swept = mtportfolio.sweep(table, strategy, {"top": [0.3]}, **options)
    own = mtportfolio.backtest(table, strategy, **options)
    assert swept.cells["final_wealth"][0] == pytest.approx(own.metrics["final_wealth"].iloc[0])
    copied = swept.walk_forward.returns["walk-forward"].iloc[10:]
    assert copied.to_numpy() == pytest.approx(own.returns.loc[copied.index].iloc[:, 0], abs=1e-12)


@pytest.mark.parametrize("key", ["max_leverage", "maintenance_margin"])
def test_a_sweep_cannot_vary_the_terms_of_margin(key):
    with pytest.raises(mtportfolio.InputError, match=key):
        mtportfolio.sweep(prices(), "momentum:short=1", {key: [1]}, **LEVERED)


def short_of_b(returns, size=1.0):
    return {"A": 1.0, "B": -size}


@pytest.mark.doubtful_data
def test_a_sweep_cannot_win_by_holding_the_cash_of_a_ruined_cell():
    table = prices(80, assets=2, volatility=0.005)
    table.iloc[10:, 1] *= 2.5
    options = {"max_leverage": 3, "cash_rate": 0.04, "folds": 4}
    with pytest.raises(mtportfolio.InputError, match=r"max.leverage"):
        mtportfolio.sweep(table, short_of_b, {"size": [1, 1.5]}, **options)

    table.iloc[50:, 0] *= 1e-3
    table.iloc[50:, 1] *= 2.5
    swept = mtportfolio.sweep(table, short_of_b, {"size": [0.4, 1.5]}, **options)
    assert swept.cells["cagr"].tolist() == [-1, -1]
    ruins = [entry["ruined"] for entry in swept.summary["strategies"].values()]
    assert ruins == [str(table.index[50].date())] * 2 + [None]
    assert said(swept, "ruined-cells")


@pytest.mark.parametrize("ahead", [0, 1])
def test_a_check_finds_a_signed_foresight_at_either_lag(ahead):
    table = prices(200, assets=4, volatility=0.01)
    real = table.pct_change().iloc[1:]

    def cheat(returns):
        known = real.iloc[min(len(returns) + ahead, len(real) - 1)]
        return {known.idxmax(): 1.0, known.idxmin(): -1.0}

    found = mtportfolio.check(cheat, table, max_leverage=2)
    assert found.index[found["result"] == "failed"].tolist() == ["foresight"]


def test_a_simulated_path_is_a_backtest_and_ruin_is_counted():
    table = prices(800, assets=2, volatility=0.005)
    table.iloc[600:, 0] *= 0.3
    options = {"max_leverage": 3, "cash_rate": 0.02, "borrow_fee": 0.1}
    strategy = "fixed-mix:A=2,B=-0.5"
    found = mtportfolio.simulate(table, strategy, years=1, paths=50, **options)
    paths = found.paths
    for path in paths.iloc[[0, -1]].itertuples():
        own = mtportfolio.backtest(table, strategy, trade_from=path.start, end=path.end, **options)
        assert path.final_wealth == pytest.approx(own.metrics["final_wealth"].iloc[0], abs=1e-10)
    meets_the_fall = paths["end"] >= table.index[600]
    assert paths["ruined"].tolist() == meets_the_fall.tolist()
    row = found.summary["strategies"][strategy]
    assert row["share_ruined"] == pytest.approx(meets_the_fall.mean())
    assert paths["edge"].isna().tolist() == meets_the_fall.tolist()
    assert [row["median_edge"], row["worst_edge"]] == [None, None]
    assert row["worst_start"] in paths["start"][meets_the_fall].dt.strftime("%Y-%m-%d").tolist()
    assert 0 < row["resampled_share_ruined"] < 1


def test_the_page_has_the_exposure_the_signs_and_the_edge_over_cash():
    table = prices(volatility=0.01)
    result = mtportfolio.backtest(table, "fixed-mix:A=0.9,B=-0.7", cash_rate=0.04, **LEVERED)
    [entry] = result.summary["strategies"].values()
    assert [entry["gross_exposure"], entry["net_exposure"]] == pytest.approx([1.6, 0.2])
    over_cash = entry["log_wealth"] / result.summary["years"] - np.log(1.04)
    assert entry["edge_over_cash"] == pytest.approx(over_cash)
    figures = result.figures()
    assert np.asarray(figures["gross_exposure"].data[0].y) == pytest.approx(1.6)
    assert np.asarray(figures["net_exposure"].data[0].y) == pytest.approx(0.2)
    [holdings] = (one.data[0] for name, one in figures.items() if name.startswith("weights"))
    assert (holdings.zmin, np.min(holdings.z)) == pytest.approx((-0.9, -0.7))


def test_a_hedged_book_is_judged_against_cash_first():
    table = prices(volatility=0.01)
    table["A"] *= 1.002 ** np.arange(len(table))
    options = LEVERED | {"cash_rate": 0.04, "volume": table * 0 + 1e7, "aum": 1e5}
    strategy = "fixed-mix:A=1,B=-1"
    result = mtportfolio.backtest(table, strategy, **options)
    data = result._data(for_report=True)
    [entry] = data.summary["strategies"].values()
    for option, key in ("fee_bps", "break_even_fee_over_cash_bps"), ("aum", "capacity_over_cash"):
        there = mtportfolio.backtest(table, strategy, **options | {option: entry[key]})
        assert there.metrics["cagr"].iloc[0] == pytest.approx(0.04, abs=2e-3)
    page = words(data)
    assert f"{entry['break_even_fee_over_cash_bps']:,.1f}" in page
    assert "Break-even fee, bp" not in page
    for text in page, repr(result):
        assert text.index("Did it beat cash?") < text.index("Who won?")


@pytest.mark.parametrize(
    ("ends", "last"),
    [("A=130..10,B=-30..-5", [0.1, -0.05]), ("A=1.3..0,B=-0.3..0", [0, 0])],
)
def test_the_ends_of_a_signed_glide_have_one_unit(ends, last):
    table = prices(60, assets=2, volatility=0.01)
    weights = mtportfolio.backtest(table, f"glide:{ends},years=0.1", max_leverage=2).weights()
    assert weights.iloc[[0, -1]].to_numpy().ravel() == pytest.approx([1.3, -0.3, *last])


def test_only_a_stated_rate_of_cash_lets_a_saved_config_borrow(tmp_path):
    prices().to_csv(tmp_path / "prices.csv")
    plain = ["backtest", tmp_path / "prices.csv", "-s", "ucrp", "--no-report"]
    debt = ["-s", "fixed-mix:A=1.5", "--max-leverage", 2, "--no-report", "--out", tmp_path / "next"]
    assert cli(*plain, "--out", tmp_path / "plain").exit_code == 0
    assert cli("backtest", "--config", tmp_path / "plain/config.toml", *debt).exit_code != 0
    stated = ["--max-leverage", 2, "--cash-rate", 0, "--out", tmp_path / "stated"]
    assert cli(*plain, *stated).exit_code == 0
    assert cli("backtest", "--config", tmp_path / "stated/config.toml", *debt).exit_code == 0


@pytest.mark.doubtful_data
def test_no_figure_of_a_ruined_account_comes_from_its_floor_or_its_empty_years():
    table = prices(400, assets=2, volatility=0.005)
    table.iloc[100:, 0] *= 0.3
    options = {"max_leverage": 3, "cash_rate": 0.02, "initial": 1000, "inflation": 0.02}
    result = mtportfolio.backtest(table, {"own": "fixed-mix:A=2"}, **options)
    entry = result.summary["strategies"]["own"]
    assert [entry[key] for key in ("cagr", "real_cagr", "money_weighted_return")] == [-1, -1, -1]
    undefined = ("volatility", "alpha", "sortino", "edge", "deflated_sharpe_vs_benchmark")
    assert [entry[key] for key in undefined] == [None] * len(undefined)
    until_ruin = mtportfolio.backtest(table.iloc[:101], "fixed-mix:A=2", **options)
    assert entry["turnover"] == pytest.approx(until_ruin.metrics["turnover"].iloc[0], rel=0.02)

    [curve] = (one for one in result.figures()["wealth"].data if one.name == "own")
    assert len(curve.y) == 100
    assert curve.y[-1] == pytest.approx(result.wealth["own"].loc[table.index[99]])
    page = words(result._data(for_report=True))
    assert f"{entry['final_wealth']:.2e}" not in page
    floored = entry["log_wealth"] - np.log(table.iloc[-1] / table.iloc[0]).mean()
    assert f"{-100 * floored / result.summary['years']:,.0f}"[:4] not in page


def test_a_volatility_target_that_the_limit_cuts_is_counted():
    table = prices(volatility=0.01)
    options = LEVERED | {"cash_rate": 0, "trade_from": table.index[70]}
    for target, is_cut in (0.01, False), (2, True):
        result = mtportfolio.backtest(table, "ucrp", target_volatility=target, **options)
        limits = result.summary["strategies"]["ucrp"]["limits"]
        assert limits["bound"]["max_leverage"] == is_cut * limits["rebalances"]


def test_the_page_does_not_tell_of_a_book_with_shorts_as_if_it_were_long_only():
    def page(strategy):
        result = mtportfolio.backtest(prices(volatility=0.01), strategy, **LEVERED)
        return words(result._data(for_report=True))

    signed = page("momentum:long=1.3,short=0.3,days=30,skip=0")
    assert "130% long" in signed
    assert "too high" not in signed
    assert "too high" in page("momentum:days=30,skip=0")


@pytest.mark.parametrize("missing", [np.s_[:60], np.s_[30:]], ids=["not listed", "delisted"])
def test_longs_that_lose_the_short_which_paid_for_them_need_a_rate_of_cash(missing):
    table = prices(120, volatility=0.005)
    table.iloc[missing, 1] = np.nan
    options = LEVERED | {"rebalance": "yearly"}
    with pytest.raises(mtportfolio.InputError, match=r"cash.rate"):
        mtportfolio.backtest(table, "fixed-mix:A=1.3,B=-0.3", **options)
    stated = mtportfolio.backtest(table, "fixed-mix:A=1.3,B=-0.3", cash_rate=0, **options)
    assert stated.weights().sum(axis=1).max() > 1.25


@pytest.mark.parametrize(
    ("strategy", "options", "borrows"),
    [
        ("fixed-mix:A=1.3,B=-0.299", {}, True),
        ("fixed-mix:A=1.3,B=-0.3", {}, False),
        ("fixed-mix:A=1.3,B=-0.3", {"rebalance": 9, "borrow_fee": 0, "margin_spread": 0}, False),
        ("momentum:long=1.3,short=0.3,days=20,skip=0,refit=1", {}, False),
        ("momentum:short=1,days=20,skip=0", {"rebalance": "monthly"}, False),
    ],
)
def test_any_debt_needs_a_rate_of_cash_and_rounding_is_none(strategy, options, borrows):
    table = prices(120, volatility=0.005)
    options = LEVERED | options
    stated = mtportfolio.backtest(table, strategy, cash_rate=0, **options)
    assert (stated.weights().sum(axis=1).max() > 1 + 1e-9) == borrows
    if borrows:
        with pytest.raises(mtportfolio.InputError, match=r"cash.rate"):
            mtportfolio.backtest(table, strategy, **options)
    else:
        assert mtportfolio.backtest(table, strategy, **options).wealth.equals(stated.wealth)


@pytest.mark.parametrize("extra", [{}, {"annual_fee": 0.01}, {"initial": 100, "flows": "5/21"}])
def test_fees_are_no_loan_until_they_have_waited_over_a_year(extra):
    table = prices(600, volatility=0.005)
    mix = "fixed-mix:A=1.3,B=-0.3"
    options = LEVERED | extra | {"borrow_fee": 0.03}
    yearly = mtportfolio.backtest(table, mix, rebalance="yearly", **options)
    assert yearly.weights().sum(axis=1).max() > 1.005
    with pytest.raises(mtportfolio.InputError, match=r"cash.rate"):
        mtportfolio.backtest(table, mix, rebalance=500, **options)


def test_an_account_that_cannot_pay_for_its_margin_call_is_ruined():
    # The rise leaves 0.1% of the account, and closing 300% of it costs 0.3%.
    table = dated({"A": [100] * 7, "B": [100, 100, 100, 199.9, 199.9, 150, 100]})
    options = {"max_leverage": 2, "borrow_fee": 0, "fee_bps": 10, "audit": True}
    result = mtportfolio.backtest(table, "fixed-mix:A=1,B=-1", **options)
    [entry] = result.summary["strategies"].values()
    assert entry["ruined"] == str(table.index[3].date())
    assert not result.weights().iloc[3:].any(axis=None)
    assert entry["audit"]["difference"] < 1e-9
    parts = result.contributions()
    assert (parts["gain"] - parts["cost"]).sum() == pytest.approx(-1)
    assert result.trades()["cost"].sum() == pytest.approx(entry["fees_paid"])


def test_a_withdrawal_that_a_halted_short_cannot_share_brings_on_a_margin_call():
    table = dated({"A": [100] * 6, "B": [100, 100, 100, np.nan, 100, 100]})
    options = {"max_leverage": 3.5, "cash_rate": 0, "borrow_fee": 0, "margin_spread": 0}
    options |= {"fee_bps": 0, "rebalance": "yearly", "initial": 1000}
    flows = pd.Series({table.index[3]: -600.0})
    result = mtportfolio.backtest(table, "fixed-mix:A=2,B=-1", flows=flows, **options)
    # The short is now 250% of what is left, so the gross limit has room for 100% more.
    assert result.weights().iloc[3].tolist() == pytest.approx([1, -2.5])
    assert result.metrics["margin_calls"].iloc[0] == 1


def test_the_workbook_has_both_ends_of_the_interval_over_cash(tmp_path):
    result = mtportfolio.backtest(prices(volatility=0.01), "fixed-mix:A=1,B=-1", **LEVERED)
    [entry] = result.summary["strategies"].values()
    sheet = pd.read_excel(result.save(tmp_path / "run") / "tables.xlsx", "Exposure")
    ends = sheet.loc[0, ["95% interval, low", "95% interval, high"]].tolist()
    assert ends == pytest.approx([entry["edge_over_cash_low"], entry["edge_over_cash_high"]])


def test_each_book_has_its_own_yardstick_at_every_size(tmp_path):
    table = prices(volatility=0.01) * np.exp(0.005 * np.arange(81))[:, None]
    books = {"long": "ucrp", "neutral": "fixed-mix:A=0.5,B=-0.5"}
    result = mtportfolio.backtest(table, books, aum=1e5, volume=volumes(table), **LEVERED)
    workbook = pd.read_excel(result.save(tmp_path / "run") / "tables.xlsx", None, index_col=0)
    [shown] = [sheet["100,000"] for sheet in workbook.values() if "100,000" in sheet]
    entries = result.summary["strategies"]
    assert shown["long"] == pytest.approx(entries["long"]["edge"])
    assert shown["neutral"] == pytest.approx(entries["neutral"]["edge_over_cash"])
