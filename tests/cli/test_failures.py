"""Faults of the machine, and outputs that cannot hold every character."""

import json
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from click.testing import CliRunner
from markets import cli, prices

import mtportfolio
from mtportfolio.cli import main


def test_list_works_as_windows_redirects_it():
    command = [sys.executable, "-m", "mtportfolio", "list"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    expected = cli("list").stdout.replace("β", "beta").replace("δ", "delta").replace("λ", "lambda")
    assert "lambda" in expected
    assert printed.decode("cp1252").splitlines() == expected.splitlines()


def test_names_outside_the_encoding_are_spelled_out_and_json_keeps_them(scratch):
    names = ["Σσ", "日本", "é"]
    prices(assets=3).set_axis(names, axis=1).to_csv("prices.csv")
    words, runner = ["orders", "prices.csv", "-s", "ucrp"], CliRunner(charset="cp1252")
    table = runner.invoke(main, words, catch_exceptions=False).stdout
    assert all(name in table for name in ("Sigmasigma", r"\u65e5\u672c", "é"))
    summary = json.loads(runner.invoke(main, [*words, "--json"]).stdout)
    assert summary == json.loads(cli(*words, "--json").stdout)


def test_running_out_of_memory_is_one_line(scratch, monkeypatch):
    mtportfolio.backtest(prices(), "ucrp").save("run", report=False)
    monkeypatch.setattr("pyarrow.parquet.ParquetFile", lambda _: np.empty(2**58))
    done = cli("report", "run")
    (line,) = done.stderr.splitlines()
    assert (done.exit_code, line.startswith("Error: Out of memory")) == (2, True)


def test_a_refused_thread_names_the_remedy(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with pytest.raises(mtportfolio.InputError, match=r"Lower .*threads"):
        mtportfolio.compare(prices(), ["ucrp"])
