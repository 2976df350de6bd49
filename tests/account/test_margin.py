"""Short positions and debt in the account: against a literal ledger, and by hand."""

import literal_margin
import numpy as np
import pandas as pd
import pytest
from markets import GROUPS, dated, final, gapped, prices, said, volumes

import mtportfolio
from mtportfolio import InputError

pytestmark = pytest.mark.filterwarnings("ignore::mtportfolio.DataWarning")
FREE = {"fee_bps": 0, "lag": 0, "borrow_fee": 0, "margin_spread": 0, "cash_rate": 0}
DAY = 1 / 365.25


def random_run(seed):
    """A market, a table of signed weights and some options."""
    random = np.random.default_rng(seed)
    table = gapped(90, seed) if random.random() < 0.6 else prices(90, seed=seed)
    table = table ** random.choice([1, 2, 4])  # Wilder prices bring margin calls and ruin.
    days = table.index
    most = random.uniform(1, 3.5)
    options = {
        "max_leverage": most,
        "maintenance_margin": random.uniform(0.6, 0.97) / most,
        "fee_bps": random.choice([0, 10, 80]),
        "asset_fees": {"B": 30},
        "borrow_fee": dict(zip(table, random.uniform(0, 0.3, 9), strict=True)),
        "margin_spread": random.uniform(0, 0.1),
        "cash_rate": random.uniform(0, 0.1),
        "annual_fee": random.choice([0, 0.05]),
        "delist_haircut": random.choice([0, 0.3]),
        "delist_after": literal_margin.DELIST_AFTER,
        "initial": 1e5,
        "lag": 0,
        "trade_from": days[22],
    }
    if random.random() < 0.4:
        table = table.fillna({"A": table["A"].dropna().iloc[0]})
        options |= {"aum": 1e5, "volume": 100 * volumes(table.ffill())}
    if random.random() < 0.4:
        options["max_weight"] = random.uniform(0.1, 0.5)
    if random.random() < 0.4:
        options["flows"] = pd.Series([2e4, -5e2, 3e4], days[[27, 41, 70]])
    if random.random() < 0.3:
        ends = [days[60] if name == "C" else pd.NaT for name in table]
        options["membership"] = pd.DataFrame({"asset": list(table), "start": days[0], "end": ends})
    closes = days[22 : -1 : random.choice([1, 7, 40])]
    targets = random.normal(random.choice([0, 0.1]), 0.35, (len(closes), 9))
    targets[0, 2] = -0.2
    return table, pd.DataFrame(targets, closes, table.columns), options


@pytest.mark.parametrize("seed", range(40))
def test_a_signed_run_is_that_of_a_ledger_in_shares(seed):
    table, targets, options = random_run(seed)
    result = mtportfolio.backtest(table, {"own": targets}, **options)
    slow, trades = literal_margin.account(table, targets, options)
    entry = result.summary["strategies"]["own"]
    flows = options.get("flows", pd.Series(dtype=float)).reindex(result.balance.index).fillna(0)
    closing = (result.balance["own"] - flows).to_numpy()[1 : len(slow) + 1]
    is_ruined = slow["closing"].iloc[-1] == 0
    lasting = np.s_[: len(slow) - is_ruined]
    assert closing[lasting] == pytest.approx(slow["closing"][lasting].to_numpy(), rel=1e-9)
    assert (entry["ruined"] is not None) == is_ruined
    assert entry["margin_calls"] == slow["called"].sum()
    if "flows" not in options:
        assert 1e5 * entry["borrow_paid"] == pytest.approx(slow["borrow"].sum())
        assert 1e5 * entry["interest_paid"] == pytest.approx(slow["interest"].sum())

    listed = result.trades().query("reason != 'ruin'")
    values = listed.pivot(index="date", columns="asset", values="value")
    values = values.reindex(index=table.index[22 : 22 + len(slow)], columns=table.columns)
    assert values.fillna(0).to_numpy() == pytest.approx(trades, abs=1e-4)
    assert listed["cost"].sum() == pytest.approx(slow["cost"].sum(), abs=1e-5)

    by_asset = result.contributions().sum()
    gains = sum(entry[f"{side}_gain"] for side in ("long", "short", "cash"))
    costs = sum(
        entry.get(f"{cost}_paid", 0) for cost in ("fees", "borrow", "interest", "annual_fee")
    )
    assert [by_asset["gain"], by_asset["cost"]] == pytest.approx([gains, costs])
    assert gains - costs == pytest.approx(entry["final_wealth"] - 1)
    made = entry["final_balance"] - 1e5 - entry["paid_in"] + entry["paid_out"]
    assert by_asset["money_gain"] - by_asset["money_cost"] == pytest.approx(made)


@pytest.mark.parametrize("seed", range(12))
def test_the_audit_confirms_a_signed_run(seed):
    pytest.importorskip("vectorbt")
    table, targets, options = random_run(seed)
    result = mtportfolio.backtest(table, {"own": targets}, audit=True, **options)
    assert result.summary["strategies"]["own"]["audit"]["difference"] < 1e-9


def once(weights, table, **options):
    """The result of one order at the first close."""
    order = pd.DataFrame([weights], table.index[:1])
    return mtportfolio.backtest(table, {"own": order}, **FREE | options)


def test_a_short_earns_the_fall_and_pays_its_fee():
    table = dated({"A": [100, 110, 110], "B": [100, 80, 80]})
    result = once({"A": 1.3, "B": -0.5}, table, max_leverage=2, borrow_fee=0.2, margin_spread=0.1)
    first = 0.13 + 0.1 - DAY * (0.2 * 0.5 + 0.1 * 0.3)
    assert result.returns["own"].iloc[0] == pytest.approx(first, abs=1e-15)


def test_two_suspended_longs_share_the_room_that_pays_no_spread():
    days = pd.date_range("2024-01-01", periods=104)
    table = pd.DataFrame(100.0, days, list("ABC"))
    table.iloc[2:100, 1] = table.iloc[20:60, 2] = np.nan
    rates = {"borrow_fee": 0, "margin_spread": 0.1, "cash_rate": 0, "max_leverage": 3}
    orders = {"A": 0.6, "B": 0.3, "C": 0.3}
    sold = once(orders, table[:-1], delist_after=5, audit=True, **rates).summary["strategies"][
        "own"
    ]
    # The longs are 120% until C is settled, after 60 days, and it is not bought again.
    assert sold["interest_paid"] == pytest.approx(60 * DAY * 0.1 * 0.2, rel=0.005)
    assert sold["audit"]["difference"] < 1e-9


@pytest.mark.parametrize("returns_at", [100, 140])
@pytest.mark.parametrize(("other", "weight"), [(1.5, -0.5), (1.5, 0.5), (0.8, 0.5), (-0.3, 0.5)])
def test_a_suspended_position_pays_for_all_the_time_that_it_was_held(other, weight, returns_at):
    days = pd.date_range("2024-01-01", periods=104)
    table = pd.DataFrame(
        {"A": 100.0, "B": [100, 100, *[np.nan] * 100, returns_at, returns_at]}, days
    )
    rates = {"borrow_fee": 0.2, "margin_spread": 0.1, "cash_rate": 0.05, "max_leverage": 3}
    orders = {"A": other, "B": weight}
    sold = once(orders, table[:-1], delist_after=5, audit=True, **rates)
    held = once(orders, table[:-1], delist_after=500, **rates)
    assert "delisted" in sold.trades()["reason"].tolist()
    own, literal = (one.summary["strategies"]["own"] for one in (sold, held))
    assert own["borrow_paid"] == pytest.approx(102 * DAY * 0.2 * max(-weight, -other, 0))
    assert own["audit"]["difference"] < 1e-9
    # They differ only by the interest on fees that were paid later.
    for key in ("final_wealth", "interest_paid", "cash_gain", "long_gain", "short_gain"):
        assert own[key] == pytest.approx(literal[key], abs=5e-4)
    assert sold.contributions().to_numpy() == pytest.approx(held.contributions(), abs=5e-4)

    # Nobody knew that the prices would return.
    unknown = once(orders, table[:-2], delist_after=5, **rates)
    assert unknown.wealth["own"].tolist() == sold.wealth["own"].tolist()[:-1]


def test_a_margin_call_ignores_the_lag_the_band_and_the_budget():
    table = dated({"A": [100, 100, 100, 65, 65, 65], "B": [1] * 6})
    limits = {"band": 0.9, "max_turnover": 0.0, "lag": 1}
    result = once({"A": 2}, table, max_leverage=2, **limits)
    assert result.weights()["A"].tolist() == pytest.approx([0, 2, 2, 2, 2])
    assert result.wealth["own"].iloc[-1] == pytest.approx(0.3)  # It had been 1.3 / 0.3 times long.
    assert result.metrics["margin_calls"].iloc[0] == 1
    [call] = result.trades().query("reason == 'margin call'").itertuples()
    assert (call.date, call.value) == (table.index[3], pytest.approx(0.6 - 1.3))


def test_caps_keep_each_book_whole_or_shrink_both():
    table = dated({"A": [1, 1, 1], "B": [1, 1, 1], "C": [1, 1, 1]})
    target = {"A": 0.8, "B": 0.5, "C": -0.3}
    for cap, held in [
        (0.9, [0.8, 0.5, -0.3]),
        (0.7, [0.7, 0.6, -0.3]),
        (0.26, [0.26, 0.26, -0.12]),
    ]:
        result = once(target, table, max_leverage=2, max_weight=cap)
        assert result.weights().iloc[0].tolist() == pytest.approx(held)


def signed_table(table, seed, every=1):
    weights = np.random.default_rng(seed).normal(0, 0.3, table.shape)
    return pd.DataFrame(weights - weights.mean(axis=1, keepdims=True), *table.axes)[::every]


@pytest.mark.parametrize("seed", range(12))
def test_every_limit_holds_for_signed_trades(seed):
    random = np.random.default_rng(seed)
    table = prices(70, seed=seed, volatility=0.01)
    every = {"max_weight": 0.3, "max_turnover": 30, "min_trade": 0.03, "band": 0.1}
    options = {name: value for name, value in every.items() if random.random() < 0.5}
    volume = table * 0 + 1e6
    if seed % 2:
        options |= {"aum": 1e6, "volume": volume, "max_participation": 0.1}
    targets = signed_table(table, seed)
    result = mtportfolio.backtest(table, {"own": targets}, max_leverage=2, lag=0, **options)
    weights = result.weights()
    wealth = result.wealth["own"].to_numpy()
    periods = result._run_tables["own"].periods
    invested = (wealth[:-1] * (1 - periods["cost"])).to_numpy()[:, None]
    carried = (weights * table.pct_change().add(1).loc[weights.index] * invested).shift().fillna(0)
    trades = (weights * invested - carried).abs()
    assert trades.sum(axis=1).to_numpy() == pytest.approx(periods["turnover"] * wealth[:-1])
    assert weights.min(axis=None) < -0.1
    assert weights.abs().sum(axis=1).max() <= 2 + 1e-6
    if "max_participation" in options:
        assert trades.max(axis=None) <= 0.1 + 1e-9
    elif "max_weight" in options:
        assert weights.abs().max(axis=None) <= 0.3 + 1e-6
    if "max_turnover" in options:
        first_purchase = 4 if "max_participation" in options else 2
        assert periods["turnover"].sum() <= first_purchase + 30 * result.summary["years"] + 1e-6
    assert weights.sum(axis=1).abs().max() < 0.2


def test_the_budget_goes_along_the_line_and_small_trades_are_skipped():
    table = dated({"A": [1] * 4, "B": [1] * 4, "C": [1] * 4})
    rows = pd.DataFrame([[1.0, -0.5, -0.5], [-1, 0.5, 0.5]], table.index[:2], table.columns)
    options = FREE | {"max_leverage": 2}
    budgeted = mtportfolio.backtest(table, rows, max_turnover=1 / DAY, **options).weights()
    assert budgeted["A"].tolist() == pytest.approx([1, 0.5, 0])
    assert budgeted["B"].tolist() == pytest.approx([-0.5, -0.25, 0])
    rows.iloc[1] = [0.8, -0.3, -0.49]
    held = mtportfolio.backtest(table, rows, min_trade=0.05, **options).weights().iloc[1]
    assert held.tolist() == pytest.approx([0.8, -0.3, -0.5])


def test_neither_side_is_built_ahead_of_the_other():
    table = prices(40, assets=2, volatility=1e-9)
    volume = table * 0 + [1e9, 2.5e6]
    options = {"aum": 1e6, "volume": volume, "max_participation": 0.1, "impact": 0}
    result = mtportfolio.backtest(table, "fixed-mix:A=1,B=-1", max_leverage=2, **FREE | options)
    assert result.weights()["A"].iloc[:5].tolist() == pytest.approx([0.25, 0.5, 0.75, 1, 1])


@pytest.mark.parametrize("strategy", ["buy-and-hold", "mt-eg", "momentum", "tco1"])
def test_leverage_that_is_not_used_changes_nothing(strategy):
    options = {"tasks": GROUPS, "flows": "100/weekly", "initial": 1000, "rebalance": 3}
    levered = mtportfolio.backtest(gapped(), strategy, max_leverage=2, **options)
    assert levered.metrics["final_wealth"].iloc[0] == pytest.approx(
        final(gapped(), strategy, **options), rel=1e-12
    )
    assert said(levered, "unused-option")


def test_a_ruined_account_stays_empty_and_ranks_last():
    table = dated({"A": [100, 100, 100, 30, 60, 90], "B": [100, 100, 100, 1e-13, 1e-15, 1e-17]})
    strategies = {"ruined": "fixed-mix:A=2", "sunk": "fixed-mix:B=1"}
    options = FREE | {"cash_rate": 0.05, "max_leverage": 2}
    result = mtportfolio.backtest(table, strategies, audit=True, **options)
    entry = result.summary["strategies"]["ruined"]
    assert (entry["ruined"], entry["sharpe"]) == ("2024-01-04", None)
    assert result.returns["ruined"].iloc[2:].tolist() == [1e-12 - 1, 0, 0]
    assert not result.weights().iloc[3:].any(axis=None)
    assert result.summary["verdict"]["order"][-2:] == ["sunk", "ruined"]
    assert result.trades()["reason"].iloc[-1] == "ruin"
    assert entry["audit"]["difference"] < 1e-9
    assert said(result, "ruined")


@pytest.mark.parametrize(
    ("strategy", "options", "named"),
    [
        ("fixed-mix:A=1.3,B=-0.3", {}, "max.leverage"),
        (lambda returns: {"A": 1.3, "B": -0.3}, {}, "max.leverage"),
        ("momentum:short=1", {}, "max.leverage"),
        ("fixed-mix:A=1.5", {"max_leverage": 2}, "cash.rate"),
        (lambda returns, held: {"A": 1.5}, {"max_leverage": 2}, "cash.rate"),
        ("ucrp", {"max_leverage": 2, "target_volatility": 1}, "cash.rate"),
        ("ucrp", {"max_leverage": 4}, "maintenance.margin"),
        ("ucrp", {"max_leverage": 2, "max_group_weight": 0.5}, "max.group.weight"),
        ("ucrp", {"max_leverage": 2, "borrow_fee": {"A": 0.01}}, "borrow.fee"),
        ("mt-eg", {"max_leverage": 2, "add_slot": "momentum:short=1,days=30"}, "add.slot"),
        ("fixed-mix:A=1,B=-1", {"max_leverage": 2, "capital": 1e4}, "capital"),
        ("momentum:within=group", {"tasks": "split"}, "tasks"),
    ],
)
def test_what_cannot_be_right_is_refused_by_name(strategy, options, named):
    with pytest.raises((InputError, mtportfolio.StrategyError), match=named):
        mtportfolio.backtest(prices(), strategy, **{"tasks": GROUPS, **options})


@pytest.mark.parametrize("benchmark", ["B", "ruined"])
def test_no_edge_is_averaged_or_shown_over_a_ruin(benchmark, tmp_path):
    table = dated({"A": [100, 100, 100, 30, 60, 90], "B": [100, 101, 100, 101, 100, 102]})
    strategies = {"ruined": "fixed-mix:A=2", "calm": "fixed-mix:B=1"}
    options = FREE | {"cash_rate": 0.05, "max_leverage": 2, "benchmark": benchmark}
    comparison = mtportfolio.compare([table, table[:3]], strategies, **options)
    standings = comparison.summary["strategies"]
    assert standings["ruined"]["mean_edge"] is None
    assert (standings["calm"]["worst_edge"] is None) == (benchmark == "ruined")
    edges = comparison.leaderboard.loc["data-1", "edge"]
    assert edges.isna()[["ruined", "calm"]].tolist() == [True, benchmark == "ruined"]
    ratio = comparison.leaderboard.loc[("data-1", "calm"), "tracking_error"]
    assert np.isnan(ratio) == (benchmark == "ruined")
    folder = comparison.save(tmp_path)
    saved = pd.read_csv(folder / "leaderboard.csv").set_index(["market", "strategy"])
    assert saved.loc[("data-1", "ruined"), ["edge", "other_lag_edge"]].isna().all()
    entry = comparison.summary["markets"]["data-1"]["strategies"]["ruined"]
    assert [entry[key] for key in ("edge", "edge_over_cash", "break_even_fee_bps")] == [None] * 3
    for rerun in entry["by_fee"]:
        assert [rerun[key] for key in ("final_wealth", "edge", "edge_over_cash")] == [0, None, None]
