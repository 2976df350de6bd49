import itertools
import json
import os
from pathlib import Path

import pandas as pd
import pytest
from markets import cli, prices

import mtportfolio


@pytest.fixture
def files(scratch):
    prices().to_csv("prices.csv")
    return scratch


def summary_of(*words):
    done = cli(*words, "--json", "--no-report")
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)


def test_a_run_folder_is_replaced_only_if_it_holds_just_a_run(files):
    summary_of("sweep", "prices.csv", "--out", "run")
    summary_of("backtest", "prices.csv", "--out", "run")
    assert not (files / "run" / "cells.csv").exists()
    (files / "run" / "data" / "notes.txt").write_text("mine")
    assert cli("backtest", "prices.csv", "--out", "run").exit_code == 2
    assert (files / "run" / "data" / "notes.txt").read_text() == "mine"


def test_a_failure_while_saving_keeps_the_earlier_run(files, monkeypatch):
    before = summary_of("backtest", "prices.csv", "--out", "run")

    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pd.DataFrame, "to_parquet", full)
    done = cli("backtest", "prices.csv", "--out", "run", "--lag", 3, "--no-report")
    assert (done.exit_code, "No space left" in done.stderr) == (2, True)
    assert mtportfolio.open_run("run").summary == before
    assert [path.name for path in files.rglob(".*")] == [".mtportfolio.json"]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_saving_an_opened_run_again_loses_no_file(files):
    cli("backtest", "prices.csv", "-s", "ucrp", "--capital", 5000, "--no-report", "--out", "run")
    before = contents("run")
    mtportfolio.open_run("run").save("run", report=False)
    assert Path("run/orders.csv") in before
    assert contents("run") == before


@pytest.mark.parametrize("moves", [0, 1, 3, 5])
def test_an_interrupted_replacement_leaves_the_earlier_run(scratch, monkeypatch, moves):
    mtportfolio.backtest(prices(), "ucrp").save("run", report=False)
    before, move, count = contents("run"), Path.rename, itertools.count()

    def interrupted(source, target):
        if next(count) == moves:
            raise KeyboardInterrupt
        move(source, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        mtportfolio.backtest(prices(), "eg").save("run", report=False)
    assert contents("run") == before


@pytest.mark.parametrize("out", ["run", "new/run"])
def test_a_full_disk_is_found_before_the_work_starts(files, monkeypatch, out):
    def full(*_):
        raise OSError(28, "No space left on device")

    Path("run").mkdir()
    monkeypatch.setattr(Path, "write_bytes", full)
    done = cli("backtest", "missing.csv", "--out", out)
    assert (done.exit_code, "No space left" in done.stderr) == (2, True)
    assert sorted(path.name for path in files.rglob("*")) == ["prices.csv", "run"]


def test_a_name_that_is_too_long_is_found_before_the_work_starts(files):
    done = cli("backtest", "missing.csv", "--out", "new/" + "x" * 300)
    assert (done.exit_code, "cannot be written" in done.stderr) == (2, True)
    assert os.listdir() == ["prices.csv"]


def test_cells_that_look_like_formulas_stay_text(scratch):
    def pick(returns, asset="A"):
        return {"B": 1}

    sweep = mtportfolio.sweep(prices(40), pick, {"asset": ["=1+1", "@x", "A"]})
    sweep.save("run", report=False)
    assert list(pd.read_csv("run/cells.csv")["asset"]) == ["'=1+1", "'@x", "A"]
    assert list(mtportfolio.open_run("run").cells["asset"]) == ["=1+1", "@x", "A"]
