"""Run folders and configs that earlier releases saved. The fixtures are never rewritten."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from markets import cli

import mtportfolio

SAVED = Path(__file__).parents[1] / "data" / "runs"
KINDS = ("backtest", "compare", "sweep")
FOLDERS = [f"{prefix}{kind}" for prefix in ("format-1-", "a301c94/") for kind in KINDS]


@pytest.fixture
def saved(scratch):
    shutil.copytree(SAVED, "saved")
    return Path("saved")


def backtests(run):
    if isinstance(run, mtportfolio.Comparison):
        return list(run.results.values())
    return [getattr(run, "walk_forward", run)]


def keeps(opened, stored):
    """Whether everything that was stored is there as it was. Keys may have been added."""
    if isinstance(stored, dict):
        return all(key in opened and keeps(opened[key], value) for key, value in stored.items())
    return opened == stored


@pytest.mark.parametrize("name", FOLDERS)
def test_an_earlier_run_opens_whole_and_gives_todays_tables(saved, name):
    run = mtportfolio.open_run(saved / name)
    assert keeps(run.summary, json.loads((saved / name / "summary.json").read_bytes()))
    for result in backtests(run):
        finals = result.metrics["final_wealth"]
        np.testing.assert_allclose((1 + result.calendar_returns("monthly")).prod(), finals)
        deepest = result.metrics["max_drawdown"].iloc[0]
        assert result.drawdowns()["depth"].iloc[0] == pytest.approx(deepest)
        assert result.largest_holdings()["weight"].iloc[0] > 0
        with pytest.raises(mtportfolio.InputError):
            result.contributions()
    assert all((repr(run), run._repr_html_(), run.plot().data, run.figures()))
    assert cli("report", saved / name).exit_code == 0
    headline = pd.read_excel(saved / name / "tables.xlsx", "Headline")
    assert set(headline["Final wealth"].round(9)) >= set(finals.round(9))


def test_runs_of_every_release_share_a_page(saved):
    mtportfolio.backtest("saved/prices.csv", "ucrp").save("new", report=False)
    assert (
        cli("report", "new", *(saved / name for name in FOLDERS), "--out", "all.html").exit_code
        == 0
    )


@pytest.mark.parametrize("kind", KINDS)
def test_an_earlier_config_runs_on_its_unchanged_data(saved, kind):
    config = saved / "a301c94" / kind / "config.toml"
    done = cli(kind, "--config", config, "--json", "--no-report")
    assert done.exit_code == 0, done.stderr
    assert "data-changed" not in [one["code"] for one in json.loads(done.stdout)["notice_details"]]


def test_an_earlier_run_with_a_table_says_its_timing(saved):
    run = mtportfolio.open_run(saved / "a301c94" / "backtest")
    assert run.summary["options"]["weights_dated"] == "held"
    [notice] = [notice for notice in run.notices if notice.code == "table-timing"]
    assert notice in " ".join(repr(run).split())
