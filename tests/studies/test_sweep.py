import json

import literal
import numpy as np
import pandas as pd
import pytest
from markets import cli, gapped, prices

import mtportfolio
from mtportfolio.studies import sweep as sweeping


@pytest.mark.parametrize(
    ("strategy", "grid", "options"),
    [
        ("eg", {"eta": [0, 1e-9, 0.05, 3, 50, 1e3, 1e4, 1e6, 1e12]}, {}),
        (
            "mt-eg",
            {"b": "0,2,inf,calibrated,mixture", "eta": "adaptive,1,1e5"},
            {"slots": "rank:21:3"},
        ),
        ("mt-eg", {"b": "0:9:90", "eta": "0.5:4:6"}, {"cash": True, "add_slot": "pamr"}),
        ("mt-eg", {"b": [1], "fee_bps": [0, 10], "lag": [0, 1]}, {}),
        ("olmar", {"window": "2:6:3"}, {"rebalance": "weekly"}),
    ],
)
def test_a_cell_equals_the_single_backtest(strategy, grid, options):
    market = mtportfolio.load("nyse-o", end="1970-12-31")
    cells = mtportfolio.sweep(market, strategy, grid, **options).cells
    for cell in cells.iloc[:: 1 + len(cells) // 20].to_dict("records"):
        terms = {key: cell[key] for key in grid if key in ("fee_bps", "lag")}
        spec = ",".join(f"{key}={cell[key]}" for key in grid if key not in terms)
        single = mtportfolio.backtest(market, f"{strategy}:{spec}", **options, **terms).metrics
        for key, value in single.drop(columns="hindsight").iloc[0].items():
            assert cell[key] == pytest.approx(value, rel=1e-9)
        assert sum(cell[f"fold_{k}"] for k in range(1, 11)) == pytest.approx(cell["log_wealth"])


def one_asset(returns, asset="A"):
    return {asset: 1}


def test_walk_forward_chooses_on_the_past_and_pays_to_switch():
    steps = np.zeros((61, 2))
    steps[1:21, 0], steps[21:41, 1], steps[41:, 0] = 0.01, 0.03, 0.05
    table = prices(60, assets=2, volatility=0.001) * np.exp(steps.cumsum(axis=0))
    sweep = mtportfolio.sweep(table, one_asset, {"asset": "A,B"}, folds=3, fee_bps=100)
    assert [choice["cell"]["asset"] for choice in sweep.summary["selections"]] == ["A", "B"]
    assert sweep.summary["hindsight_best"]["cell"] == {"asset": "A"}
    # Each choice takes effect one period of lag after its fold ends.
    expected = literal.account(table.iloc[21:], lambda t, _: np.eye(2)[int(t >= 20)], 0.01)
    result = sweep.walk_forward
    np.testing.assert_allclose(result.wealth["walk-forward"].iloc[1:], expected, rtol=1e-9)
    assert list(result.metrics["hindsight"]) == [False, True, False]


def test_walk_forward_follows_a_lone_cell_through_gaps():
    result = mtportfolio.sweep(gapped(), "mt-eg", {"b": [1]}, folds=8, fee_bps=0).walk_forward
    own = mtportfolio.backtest(gapped(), "mt-eg:b=1", fee_bps=0).returns.iloc[11:, 0]
    np.testing.assert_allclose(result.returns["walk-forward"], own, atol=1e-12)


def test_the_fee_and_the_lag_are_never_selected():
    summary = mtportfolio.sweep(prices(), "pamr", {"fee_bps": [0, 10], "lag": [0, 2]}).summary
    cells = [choice["cell"] for choice in [*summary["selections"], summary["hindsight_best"]]]
    assert all(cell == {"fee_bps": 10, "lag": 2} for cell in cells)
    assert (summary["options"]["lag"], summary["trials"]) == (2, 1)


def test_more_trials_deflate_the_sharpe_ratio():
    few, many = (
        mtportfolio.sweep(prices(300), "eg", {"eta": f"1:200:{count}"}).summary
        for count in (3, 300)
    )
    deflated = [one["strategies"]["walk-forward"]["deflated_sharpe"] for one in (few, many)]
    assert deflated[1] < deflated[0]


def test_an_interrupted_sweep_resumes(scratch, monkeypatch):
    prices().to_csv("prices.csv")
    words = [
        "sweep",
        "prices.csv",
        "-s",
        "eg",
        "--grid",
        "eta=0.1:9:80",
        "--no-report",
        "--threads",
        1,
    ]
    cli(*words, "--out", "whole")
    real, chunks = sweeping._run_chunk, []

    def interrupted(plan, numbers):
        chunks.append(numbers)
        if len(chunks) == 5:
            raise KeyboardInterrupt
        return real(plan, numbers)

    monkeypatch.setattr(sweeping, "_run_chunk", interrupted)
    assert cli(*words, "--out", "run").exit_code == 130
    assert not (scratch / "run").exists()
    finished, before = len(chunks) - 1, len(chunks)
    done = cli(*words, "--out", "run", "--json")
    assert len(chunks) - before == 10 - finished
    assert f"{8 * finished} finished cells" in json.loads(done.stdout)["notices"][-1]
    assert pd.read_csv("run/cells.csv").equals(pd.read_csv("whole/cells.csv"))


@pytest.mark.parametrize(
    ("strategy", "grid", "benchmark"),
    [
        ("mt-eg", {"b": [0]}, "it-eg"),
        ("ons", {"lag": [1]}, "ons"),
    ],
)
def test_a_strategy_has_no_edge_over_itself(strategy, grid, benchmark):
    summary = mtportfolio.sweep(gapped(), strategy, grid, folds=4, benchmark=benchmark).summary
    assert summary["strategies"]["walk-forward"]["edge"] == pytest.approx(0, abs=1e-9)


def test_the_default_grid_leaves_a_typed_parameter_alone():
    assert list(mtportfolio.sweep(prices(), "mt-eg:b=3").summary["grid"]) == ["eta"]


@pytest.mark.parametrize(
    ("strategy", "grid", "message"),
    [
        ("mt-eg:b=3", {"b": [1, 2]}, "given twice"),
        ("eg", {"fee_bps": [1], "fee-bps": [2]}, "given twice"),
        (lambda returns, turnover=1: None, {"turnover": [1, 2]}, "Rename"),
        ("eg", [0.1, 1], "maps each key"),
        ("eg", {"eta": "-1:1:3:log"}, "LOW above 0"),
    ],
)
def test_grids_that_cannot_be_meant_are_refused(strategy, grid, message):
    with pytest.raises(mtportfolio.InputError, match=message):
        mtportfolio.sweep(prices(), strategy, grid)


def test_a_log_grid_can_hold_whole_numbers():
    cells = mtportfolio.sweep(prices(), "olmar", {"window": "2:64:6:log"}).cells
    assert cells["window"].tolist() == [2, 4, 8, 16, 32, 64]


def test_buy_and_hold_buys_afresh_after_the_first_fold():
    table = prices()
    summary = mtportfolio.sweep(table, "eg", {"eta": [1]}, folds=4, fee_bps=0).summary
    held = (table.iloc[-1] / table.loc[summary["opening"]]).mean()
    assert summary["strategies"]["buy-and-hold"]["final_wealth"] == pytest.approx(held)
