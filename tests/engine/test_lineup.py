"""Choosing strategies, the benchmark and the index, and the fingerprint of all the inputs."""

import json
from pathlib import Path

import pandas as pd
import pytest
from markets import GROUPS, cli, final, prices

import mtportfolio

TABLE = prices(60)
GROWTH = TABLE.iloc[-1] / TABLE.iloc[0]
MIX = {"A": 0.6, "B": 0.4}


def edges(result):
    entries = result.summary["strategies"]
    return {label: entry["edge"] * result.summary["years"] for label, entry in entries.items()}


@pytest.mark.parametrize("given", [MIX, pd.Series(MIX), [MIX], {"mine": MIX}, {"A": 60, "B": 40}])
def test_a_dict_of_weights_is_a_fixed_mix(given):
    assert final(TABLE, given) == final(TABLE, "fixed-mix:A=0.6,B=0.4")


@pytest.mark.parametrize(
    "mix", [MIX, pd.DataFrame([MIX] * 61, TABLE.index), lambda returns: MIX, "fixed-mix:A=6e1,B=40"]
)
@pytest.mark.parametrize("tasks", [None, GROUPS])
def test_the_index_is_traded_only_by_a_strategy_that_names_it(mix, tasks):
    others = {"ucrp": "ucrp", "mt-eg": "mt-eg", "buy-and-hold": "buy-and-hold"}
    result = mtportfolio.backtest(TABLE, {"mix": mix, **others}, index="A", tasks=tasks)
    alone = mtportfolio.backtest(TABLE, others, index="A", tasks=tasks).wealth.iloc[-1].to_dict()
    assert result.wealth.iloc[-1].to_dict() == pytest.approx(alone | {"mix": final(TABLE, mix)})
    assert alone["index"] == pytest.approx(GROWTH["A"])
    assert result.figures()


def test_the_benchmark_may_be_an_asset_and_no_limit_binds_it():
    result = mtportfolio.backtest(TABLE, "ucrp", benchmark="C", max_weight=0.2, trend=10, fee_bps=0)
    gap = result.metrics["log_wealth"].iloc[0] - edges(result)["ucrp"]
    assert 2.718281828459045**gap == pytest.approx(GROWTH["C"])


def test_an_unpicked_column_may_be_the_benchmark_or_the_index():
    result = mtportfolio.backtest(TABLE, "ucrp", assets=["A", "B"], benchmark="C", index="D")
    assert result.wealth["ucrp"].iloc[-1] == pytest.approx(final(TABLE[["A", "B"]], "ucrp"))
    assert result.wealth["index"].iloc[-1] == pytest.approx(GROWTH["D"])
    assert result.summary["benchmark"] == "C"


def test_the_benchmark_may_be_a_label():
    result = mtportfolio.backtest(TABLE, {"even": "ucrp", "mine": MIX}, benchmark="mine")
    logs = result.metrics["log_wealth"]
    assert edges(result) == pytest.approx({"even": logs["even"] - logs["mine"], "mine": 0})


CHANGES = {
    "groups.csv": lambda text: text.replace("C,x", "C,y"),
    "graph.csv": lambda text: text.replace("1", "2"),
    "weights.csv": lambda text: text.replace("1,0", "0,1"),
    "flows.csv": lambda text: text.replace("250", "25"),
    "mine.py": lambda text: text.replace("A", "B"),
}


@pytest.mark.parametrize("changed", [None, *CHANGES])
def test_a_rerun_says_when_any_input_has_changed(scratch, changed):
    TABLE.to_csv("prices.csv")
    rows = "".join(f"{asset},{name}\n" for name, assets in GROUPS.items() for asset in assets)
    Path("groups.csv").write_text(f"asset,group\n{rows}")
    Path("graph.csv").write_text("a,b,weight\nx,y,1\n")
    Path("weights.csv").write_text("date,A,B\n2021-01-05,1,0\n")
    Path("flows.csv").write_text("date,amount\n2021-02-01,250\n")
    Path("mine.py").write_text("def mine(returns):\n    return {'A': 1}\n")
    words = "-s weights.csv -s mine.py:mine --tasks groups.csv --graph graph.csv --flows flows.csv"
    cli("backtest", "prices.csv", *words.split(), "--initial", 9, "--no-report", "--out", "run")
    if changed:
        Path(changed).write_text(CHANGES[changed](Path(changed).read_text()))
    again = cli("backtest", "--config", "run/config.toml", "--no-report", "--json")
    codes = [notice["code"] for notice in json.loads(again.stdout)["notice_details"]]
    assert ("data-changed" in codes) == bool(changed)
