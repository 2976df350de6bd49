import json
import shlex
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import fake_yahoo
import pandas as pd
import pytest
from markets import EVERY, GROUPS, cli, prices

import mtportfolio
from mtportfolio import options

SAVED = Path(__file__).parents[1] / "data" / "runs"


@pytest.fixture
def files(scratch):
    prices().to_csv("prices.csv")
    rows = [f"{asset},{group}" for group, assets in GROUPS.items() for asset in assets]
    for name, lines in {
        "groups": rows,
        "twice": [*rows, "A,z"],
        "short": rows[:-1],
        "stranger": [*rows[:-1], "i,z"],
    }.items():
        Path(f"{name}.csv").write_text("\n".join(["asset,group", *lines]))
    Path("graph.csv").write_text("a,b,weight\nx,y,2\n")
    Path("lost.csv").write_text("a,b,weight\nx,w,2\n")
    prices(1).to_csv("brief.csv")
    return scratch


def summary_of(*words):
    done = cli(*words, "--json", "--no-report")
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)


def test_the_default_command(scratch):
    done = cli("backtest")
    (folder,) = Path("runs").iterdir()
    summary = json.loads((folder / "summary.json").read_text())
    assert (summary["format"], summary["periods"]) == (1, 5651)
    assert (summary["start"], summary["end"]) == ("1962-07-03", "1984-12-31")
    assert summary["tasks"]["energy"] == ["arco", "exxon", "mobil", "schlum", "tex"]
    entries = summary["strategies"]
    assert list(entries) == ["mt-eg", "it-eg", "st-eg", "buy-and-hold"]
    assert entries["it-eg"]["no_lag_wealth"] == pytest.approx(6916, rel=0.01)
    stakes = {task: len(assets) / 36 for task, assets in summary["tasks"].items()}
    parts = {
        task: stakes[task] * wealth for task, wealth in entries["mt-eg"]["task_wealth"].items()
    }
    assert sum(parts.values()) == pytest.approx(entries["mt-eg"]["final_wealth"])
    share = max(parts.values()) / sum(parts.values())
    assert entries["mt-eg"]["largest_group"]["share"] == pytest.approx(share)
    wealth = pd.read_csv(folder / "wealth.csv", index_col="date")
    assert list(wealth.iloc[0]) == [1] * 4
    assert list(wealth.iloc[-1]) == pytest.approx(
        [e["final_wealth"] for e in entries.values()], rel=1e-12
    )
    assert all(words in done.stdout for words in ("Fee 10 bp", "lag 1", "idealised", "47.79"))
    assert (folder / "report.html").stat().st_size > 1e6


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("-s mteg", "Did you mean 'mt-eg'?"),
        ("-s mt-eg:c=1", "Choose from: b, eta"),
        ("-s it-eg:b=1", "Unknown parameter 'b'"),
        ("-s mt-eg:b=-1", "calibrated, mixture, inf, a number from 0 up"),
        ("-s mt-eg:eta=nan", "eta of mt-eg cannot be"),
        ("-s mt-eg:b", "key=value"),
        ("--tasks twice.csv", "A is in two groups"),
        ("--tasks short.csv", "in no group in short.csv: I"),
        ("--tasks stranger.csv", "Unknown asset 'i'"),
        ("--tasks sector", "Choose from: sectors"),
        ("--tasks sectors", "has no sectors"),
        ("--tasks split:10", "from 1 to 9"),
        ("--tasks clusters:2", "Too few rows"),
        ("--tasks groups.csv --graph lost.csv", "Unknown task 'w'"),
        ("--slots rank:5", "rank:LOOKBACK:BUCKETS"),
        ("--slots position", "group-1 has 5, group-2 has 4"),
        ("--add-slot bcrp", "cannot be a slot"),
        ("--fee-bps -1", "--fee-bps must be"),
        ("--lag -1", "--lag must be"),
        ("--cash-rate 3", "0.03 is 3%"),
        ("--rebalance daily", "every, weekly, monthly"),
        ("--fixed-fee 1", "--capital"),
        ("--out .", "holds something other than a run"),
        ("--out prices.csv/run", "not a folder"),
        ("--config prices.csv", "TOML"),
    ],
)
def test_bad_input_exits_2_and_leaves_nothing(files, words, expected):
    before = set(files.rglob("*"))
    done = cli("backtest", "prices.csv", *words.split())
    assert (done.exit_code, done.stdout) == (2, "")
    assert expected in done.stderr
    assert set(files.rglob("*")) == before


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("backtest brief.csv", "too few rows"),
        ("backtest djia --tasks weekday", "needs dates"),
        ("backtest djia --rebalance monthly", "needs dates"),
        ("sweep prices.csv -s eg", "Give --grid"),
        ("sweep prices.csv --grid beta=1,2", "Unknown parameter 'beta'"),
        ("sweep prices.csv --grid b=0:1", "LOW:HIGH:COUNT"),
        ("sweep prices.csv --grid b=0:1:3000 --grid eta=0:1:3000", "2,000,000 cells"),
        ("sweep prices.csv --folds 50", "Lower --folds"),
        ("compare prices.csv prices.csv", "name of its own"),
        ("orders prices.csv -s bcrp", "hindsight"),
        ("report nowhere", "not a whole run folder"),
    ],
)
def test_bad_input_to_other_commands(files, words, expected):
    done = cli(*words.split())
    assert done.exit_code == 2
    assert expected in done.stderr


@pytest.mark.parametrize(
    "words",
    [
        "backtest prices.csv -s mt-eg:b=2 -s ucrp --tasks groups.csv --graph graph.csv --cash",
        "compare prices.csv djia -s eg -s pamr --rebalance 5 --benchmark ucrp",
        "sweep prices.csv -s eg --grid eta=1:5:3 --folds 4 --start 2021-01-20",
    ],
)
def test_the_config_and_the_command_repeat_a_run(files, monkeypatch, words):
    kind, *_ = words.split()
    first = summary_of(*words.split(), "--out", "run")
    assert summary_of(kind, "--config", "run/config.toml") == first
    assert summary_of(*shlex.split(first["command"])[1:]) == first
    monkeypatch.chdir("run")
    assert (
        summary_of(kind, "--config", "config.toml", "--out", "../again")["strategies"]
        == first["strategies"]
    )


def test_a_config_written_by_hand(files):
    (files / "sub").mkdir()
    (files / "sub" / "run.toml").write_text(
        'source = "../prices.csv"\nstrategy = "mt-eg"\nfee-bps = 25\nlag = 3\nstart = 2021-02-01\n'
        'graph = [["x", "z", 1]]\n'
        f"[tasks]\nx = {GROUPS['x'] + GROUPS['y']}\nz = {GROUPS['z']}\n"
    )
    summary = summary_of("backtest", "--config", "sub/run.toml", "--lag", 0)
    assert (summary["options"]["fee_bps"], summary["options"]["lag"]) == (25, 0)
    assert (list(summary["tasks"]), summary["opening"]) == (["x", "z"], "2021-02-01")
    for line, expected in {
        "fees = 1": "Unknown option 'fees'",
        "lag = 1.5": "--lag",
        "format = 9": "Upgrade",
    }.items():
        Path("bad.toml").write_text(line)
        done = cli("backtest", "--config", "bad.toml")
        assert (done.exit_code, expected in done.stderr) == (2, True)


def test_a_repeat_on_changed_data_says_so(files):
    summary_of("backtest", "prices.csv", "--out", "run")
    prices(seed=1).to_csv("prices.csv")
    assert "inputs differ" in summary_of("backtest", "--config", "run/config.toml")["notices"][-1]


def test_tickers_end_to_end_and_then_from_the_cache(scratch, monkeypatch):
    yahoo = fake_yahoo.install(monkeypatch, scratch)
    words = ["backtest", "yahoo:AAPL,MSFT,XOM,CVX,JNJ,PFE", "--start", "2010-01-01"]
    first = summary_of(*words)
    assert sorted(map(sorted, first["tasks"].values())) == [
        ["AAPL", "MSFT"],
        ["CVX", "XOM"],
        ["JNJ", "PFE"],
    ]
    yahoo.now += pd.Timedelta(days=9)
    yahoo.dead = True
    assert summary_of(*words)["strategies"] == first["strategies"]


def test_names_stay_text_in_the_terminal_and_in_spreadsheets(scratch):
    names = ["[bold]x", "=1+1", "../up", "</script>"]
    result = mtportfolio.backtest(
        prices(assets=4).set_axis(names, axis=1),
        {"=SUM(A1)": "mt-eg", "[red]\x1b[2J": "ucrp"},
        tasks={"[bold]g": names[:2], "[bold]h": names[2:]},
    )
    assert all(text in repr(result) for text in ("[bold]", "[red]\\x1b[2J"))
    result.save("run", report=False)
    assert Path("run/wealth.csv").read_text().startswith("date,'=SUM(A1),")
    assert list(mtportfolio.open_run("run").weights().columns) == names
    assert [path.name for path in scratch.iterdir()] == ["run"]


@pytest.mark.parametrize("kind", ["backtest", "compare", "sweep"])
def test_runs_saved_in_format_1_still_open(scratch, kind):
    shutil.copytree(SAVED / f"format-1-{kind}", "run")
    saved, stored = mtportfolio.open_run("run"), json.loads(Path("run/summary.json").read_text())
    result = saved.results["prices"] if kind == "compare" else getattr(saved, "walk_forward", saved)
    expected = [entry["final_wealth"] for entry in stored["strategies"].values()]
    assert list(result.wealth.iloc[-1]) == pytest.approx(expected)
    assert result.weights().sum(axis=1).to_numpy() == pytest.approx(1)
    assert cli("report", "run").exit_code == 0
    assert f"{expected[-1]:.3f}" in Path("run/report.html").read_text(encoding="utf-8")
    shutil.copy(SAVED / "prices.csv", "prices.csv")
    again = summary_of(kind, "--config", "run/config.toml", "--out", "again")["strategies"]
    assert again["buy-and-hold"]["final_wealth"] == pytest.approx(expected[-1])


def test_a_newer_run_folder_is_refused(files):
    summary = summary_of("backtest", "prices.csv", "--out", "run")
    Path("run/summary.json").write_text(json.dumps(summary | {"format": 99}))
    assert "Upgrade" in cli("report", "run").stderr


def test_list_shows_every_strategy_with_its_parameters_and_paper():
    text = cli("list").stdout
    assert all(words in text for words in (*EVERY, "nyse-n", "epsilon=0.5", "Li and Hoi (2012)"))


def test_help_imports_nothing_heavy():
    heavy = {"numpy", "pandas", "numba", "rich"}
    code = f"import sys, mtportfolio.cli; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_python_takes_the_command_lines_options():
    for typed, declared in (
        (options.ReadingKeywords, options.ReadingOptions),
        (options.TradingKeywords, options.TradingOptions),
    ):
        assert list(typed.__annotations__) == [field.name for field in fields(declared)]
    with pytest.raises(mtportfolio.InputError, match="Did you mean 'fee_bps'"):
        mtportfolio.backtest(fees_bps=5)


def test_a_typed_flag_undoes_a_configs(files):
    Path("run.toml").write_text('sources = "prices.csv"\ncash = true\n')
    assert summary_of("backtest", "--config", "run.toml")["options"]["cash"] is True
    assert summary_of("backtest", "--config", "run.toml", "--no-cash")["options"]["cash"] is False


def test_a_config_with_labels_serves_every_command(files):
    Path("run.toml").write_text(
        'sources = ["prices.csv"]\n[strategy]\nmix = {A = 0.7, B = 0.3}\nslow = "eg:eta=0.01"\n'
    )
    picked = summary_of("backtest", "--config", "run.toml", "-s", "slow", "-s", "ucrp")
    assert list(picked["strategies"]) == ["slow", "ucrp"]
    assert picked["strategies"]["slow"]["parameters"]["eta"] == 0.01

    def weights(*words):
        done = cli("orders", "--config", "run.toml", "--end", "2021-04-01", "--json", *words)
        return json.loads(done.stdout)["weights"]

    assert weights()["A"] == pytest.approx(0.7)
    assert weights("-s", "slow") == weights("-s", "eg:eta=0.01")
    swept = summary_of("sweep", "--config", "run.toml", "-s", "slow", "--grid", "fee_bps=0,10")
    assert swept["cells"] == 2
