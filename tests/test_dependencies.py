"""What we rely on from libraries. `.ci/floors.py` also runs this on their lowest versions."""

import distributed
import numpy as np
import pandas as pd
import pytest
from skfolio.optimization import InverseVolatility, MeanRisk

import mtportfolio
from mtportfolio.evidence.significance import spa_p_value
from mtportfolio.util.disk import cache_root

DAYS = pd.bdate_range("2020-01-01", periods=200)
SIZES = np.array([0.005, 0.01, 0.02, 0.04])
PRICES = pd.DataFrame(
    100 * np.exp((SIZES * np.random.default_rng(0).normal(size=(200, 4))).cumsum(axis=0)),
    DAYS,
    list("ABCD"),
)


def test_a_steady_edge_is_not_drowned_by_noisy_rivals():
    noise = np.random.default_rng(0).normal(size=(1000, 6))
    noise = (noise - noise.mean(axis=0)) / noise.std(axis=0)
    t_statistics = np.array([4, 0.1, 0.1, 0.1, 0.1, 0.1])
    excess = (noise + t_statistics / np.sqrt(1000)) * [0.0001, 0.02, 0.02, 0.02, 0.02, 0.02]
    assert spa_p_value(excess) < 0.01


def test_the_default_backtest_is_saved_with_its_report_and_opens_again(scratch):
    result = mtportfolio.backtest()
    assert result.wealth["mt-eg"].iloc[-1] == pytest.approx(63.22, abs=0.005)
    folder = result.save("run")
    assert "Plotly" in (folder / "report.html").read_text(encoding="utf-8")
    pd.testing.assert_frame_equal(mtportfolio.open_run(folder).wealth, result.wealth)


def test_vectorbt_replays_a_run():
    summary = mtportfolio.backtest(PRICES, "ucrp", audit=True).summary
    assert summary["strategies"]["ucrp"]["audit"]["difference"] < 1e-8


def test_the_optimisers_favour_the_calmest_asset():
    strategies = {"ours": "min-variance", "solved": MeanRisk(), "simple": InverseVolatility()}
    result = mtportfolio.backtest(PRICES, strategies, rebalance="monthly", tasks="clusters:2")
    for label in strategies:
        assert result.weights(label).iloc[-1].idxmax() == "A"


def test_dask_runs_a_function_that_only_cloudpickle_can_send():
    strategies = {"even": "ucrp", "first": lambda returns: {"A": 1}}
    options = {"study": False, "rebalance": "monthly"}
    with distributed.LocalCluster(n_workers=1, processes=False, dashboard_address=None) as cluster:
        address = cluster.scheduler_address
        there = mtportfolio.compare(PRICES, strategies, scheduler=address, **options)
    assert there.summary == mtportfolio.compare(PRICES, strategies, **options).summary


def test_the_cache_has_a_folder_of_its_own_by_default(monkeypatch):
    monkeypatch.delenv("MTPORTFOLIO_CACHE", raising=False)
    assert "mtportfolio" in cache_root().parts
