"""Strategies and grids that a config file gives as tables, which Python gives as dicts."""

from pathlib import Path

import pytest
from markets import cli

import mtportfolio

MIX = {"djia01": 0.6, "djia02": 0.4}
MIX_TABLE = "{djia01 = 0.6, djia02 = 0.4}"


def run(command, text):
    Path("run.toml").write_text(f'sources = ["djia"]\n{text}\n', encoding="utf-8")
    done = cli(command, "--config", "run.toml", "--no-report", "--out", "run")
    assert done.exit_code == 0, done.stderr
    return mtportfolio.open_run("run")


@pytest.mark.parametrize(
    ("text", "strategies"),
    [
        (MIX_TABLE, MIX),
        (f'["ucrp", {MIX_TABLE}]', ["ucrp", MIX]),
        (f'{{even = "ucrp", mine = {MIX_TABLE}}}', {"even": "ucrp", "mine": MIX}),
    ],
)
def test_a_table_of_numbers_is_a_fixed_mix(scratch, text, strategies):
    expected = mtportfolio.backtest("djia", strategies).wealth
    assert run("backtest", f"strategy = {text}").wealth.equals(expected)
    assert cli("backtest", "--config", "run/config.toml", "--no-report", "--out", "again").stdout
    assert (mtportfolio.open_run("again").wealth.to_numpy() == expected.to_numpy()).all()


def test_a_sweep_takes_a_mix_a_benchmark_and_words_as_tables(scratch):
    grid = 'grid = {rebalance = ["every", 5]}'
    found = run("sweep", f"strategy = {MIX_TABLE}\nbenchmark = {{djia03 = 1}}\n{grid}")
    expected = mtportfolio.sweep("djia", MIX, {"rebalance": ["every", 5]}, benchmark={"djia03": 1})
    assert found.walk_forward.wealth.equals(expected.walk_forward.wealth)
