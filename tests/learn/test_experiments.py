"""The experiments' loops against literal versions, their tables, and the command."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import mtportfolio
from mtportfolio.cli.experiment import experiment
from mtportfolio.errors import InputError
from mtportfolio.experiments import (
    calibration,
    descent,
    nyse,
    regression,
    regret_vs_sigma,
    regret_vs_tasks,
)
from mtportfolio.experiments import summary as experiment_summary
from mtportfolio.experiments.sizes import Sizes
from mtportfolio.experiments.task_table import read_tasks
from mtportfolio.learn import MTOGD, theory
from mtportfolio.notices import collecting

EXAMPLE = Path(__file__).parents[2] / "examples" / "tasks.csv"


def curves(summary, chart=0):
    return {series.name: np.array(series.mean) for series in summary.charts[chart].series}


def table(tmp_path, text):
    path = tmp_path / "table.csv"
    path.write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("kind", "loss", "slope"),
    [
        (descent.LINEAR, lambda miss: miss, lambda miss: 1),
        (descent.ABSOLUTE, abs, np.sign),
        (descent.SQUARE, lambda miss: miss**2, lambda miss: 2 * miss),
    ],
)
def test_the_compiled_loop_is_predict_then_update(kind, loss, slope):
    rng, learner, expected = np.random.default_rng(0), MTOGD(3, 2), []
    rows = rng.integers(3, size=50), rng.normal(size=(50, 2)), rng.normal(size=50)
    for task, z, y in zip(*rows, strict=True):
        miss = learner.predict(task) @ z - y
        expected.append(loss(miss))
        learner.update(slope(miss) * z, task)
    assert descent.losses(MTOGD(3, 2), kind, *rows) == pytest.approx(expected)


@pytest.mark.parametrize(("count", "sigma"), [(2, 1), (16, 0.3), (6, 0)])
def test_comparators_meet_the_conditions_of_the_bound(count, sigma):
    u = descent.comparators(np.random.default_rng(0), count, 10, sigma)
    assert np.linalg.norm(u, axis=1) == pytest.approx(1)
    assert u.var(axis=0, ddof=1).sum() == pytest.approx(sigma**2)


@pytest.mark.parametrize(("count", "size"), [(3, 2), (7, 4)])
def test_an_odd_number_of_comparators_stays_within_the_conditions(count, size):
    u = descent.comparators(np.random.default_rng(0), count, size, 0.6)
    assert np.linalg.norm(u, axis=1) == pytest.approx(np.ones(count))
    assert 0.8 * 0.36 < theory.variance(u) <= 0.36


def test_the_hard_instance_costs_what_a_random_walk_predicts():
    rng = np.random.default_rng(0)
    mean = np.mean([descent.hard_regret(rng, Sizes(8, 800, 2), 0.5) for _ in range(600)])
    away = 0.5 * math.sqrt(7 / 8)
    sizes = np.array([math.sqrt(0.75), 0.5 * math.sqrt(7)]) / math.sqrt(2.5)
    walk = math.sqrt(2 * 800 / math.pi) * sizes @ [math.sqrt(1 - away**2), away * math.sqrt(8)]
    assert mean == pytest.approx(walk, rel=0.1)
    assert mean > theory.lower_bound(8, 800, sigma=0.5)


def test_bands_and_verdicts():
    runs = np.array([1.0, 2.0, 4.0, 9.0])
    high = stats.ttest_1samp(runs, 0).confidence_interval().high
    assert experiment_summary.margin(runs) == pytest.approx(high - 4)
    assert experiment_summary.compared(runs, runs + 0.01) == "below"
    assert experiment_summary.compared(runs + 0.01, runs) == "above"
    assert experiment_summary.compared(runs, runs[::-1] + 0.01) == "within noise of"
    assert experiment_summary.compared(runs, runs + 1e-13) == "within noise of"
    assert experiment_summary.places("s", [0, 0.5, 1], [True, False, True]) == "at s = 0, 1"


def test_regret_against_sigma():
    found = curves(regret_vs_sigma.run(1, runs=3))
    assert (found["MT-OGD"] < found["MT-OGD's bound"]).all()
    assert found["MT-OGD"][0] < found["IT-OGD"][0] / 2
    assert found["IT-OGD"][-1] < found["MT-OGD"][-1] < found["ST-OGD"][-1]


def test_regret_against_tasks():
    found = curves(regret_vs_tasks.run(1, runs=2))
    slope = np.polyfit(np.log(2 ** np.arange(1, 9)), np.log(found["IT-OGD"]), 1)[0]
    assert slope == pytest.approx(0.5, abs=0.05)
    assert (found["MT-OGD"] < found["MT-OGD's bound"]).all()


def test_calibration_marks_hindsight_and_keeps_the_mixtures_promise():
    summary = calibration.run(1, runs=4)
    found = curves(summary)
    assert [one.name for one in summary.charts[0].series if one.hindsight] == ["Best fixed σ"]
    assert (found["Mixture"] <= np.minimum(found["IT-EG"], found["ST-EG"]) + math.log(5)).all()
    assert (found["Best fixed σ"] <= np.minimum(found["IT-EG"], found["ST-EG"])).all()


def test_the_nyse_loop_is_plain_eg_at_its_ends():
    rng = np.random.default_rng(0)
    relatives, tasks = rng.lognormal(0, 0.1, (200, 3)), rng.integers(nyse.TASKS, size=200)
    found = nyse.log_wealth(relatives, tasks, [1.0, 0.0], [0.7])[:, -1]
    for end, owners, eta in ((0, tasks, 0.7), (1, 0 * tasks, 0.7 / nyse.TASKS)):
        x, total = np.full((nyse.TASKS, 3), 1 / 3), 0
        for task, r in zip(owners, relatives, strict=True):
            total += math.log(x[task] @ r)
            x[task] *= np.exp(eta * r / (x[task] @ r))
            x[task] /= x[task].sum()
        assert found[end] == pytest.approx(total)


def test_nyse_yardsticks_are_the_published_ones():
    found = curves(nyse.run(1, runs=2))
    assert math.exp(found["Equal weights"][-1]) == pytest.approx(27.08, abs=0.01)
    assert math.exp(found["Best constant portfolio"][-1]) == pytest.approx(250.6, abs=0.1)


def test_the_rate_chosen_from_the_past_does_not_see_later_targets():
    rows = read_tasks(EXAMPLE)
    order = np.arange(len(rows.y))
    changed = rows._replace(y=np.where(order < 90, rows.y, -rows.y))
    one, other = (regression.cumulative_losses(t, order, None, order)[-1] for t in (rows, changed))
    assert np.array_equal(one[:90], other[:90])
    assert one[0] == rows.y[0] ** 2
    assert other[-1] > one[-1]


def test_with_one_task_the_three_learners_are_one(tmp_path):
    summary = regression.run(0, table(tmp_path, "task,x,y\na,1,2\na,2,4.5\na,-1,-2\n"))
    found = curves(summary, 1)
    assert found["MT-OGD"] == pytest.approx(found["IT-OGD"])
    assert found["MT-OGD"] == pytest.approx(found["ST-OGD"])


@pytest.mark.parametrize(
    "text",
    [
        "task,x,y\nNA,1.5,2\nb,3,4\n",
        "Y;x;Task\r\n2;1,5;NA\r\n\r\n4;3;b\r\n",
        "person\tx\tscore\n1\t1.5\t2\n2\t3\t4\n",
        ",task,x,y\n0,a,1.5,2\n1,b,3,4\n",
    ],
)
def test_tables_are_read_in_their_usual_forms(tmp_path, text):
    with collecting():
        rows = read_tasks(table(tmp_path, text))
    assert rows.tasks.tolist() == [0, 1]
    assert rows.features.tolist() == [[1.5], [3]]
    assert rows.y.tolist() == [2, 4]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "table.csv"),
        ("task,y\na,1\nb,2\n", "task,x1,x2,y"),
        ("a,1,2\nb,3,4\nc,5,6\n", "task,x1,x2,y"),
        ("task,x,y\na,1,2\n", "table.csv"),
        ("task,x,y\na,1,2\nb,,4\n", "line 3, column x"),
        ("task,x,y\na,1,2\nb,3,inf\n", "line 3, column y"),
        ("task,x,y\na,red,2\nb,3,4\n", "red"),
        ("task,x,y\na,1,2\n,3,4\n", "line 3"),
        ("task,y,y\na,1,2\nb,3,4\n", "table.csv"),
        ("task,x,y\na,0,2\nb,0,4\n", "table.csv"),
    ],
)
def test_bad_tables(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_tasks(table(tmp_path, text))


def command(*words):
    return CliRunner().invoke(experiment, list(map(str, words)), catch_exceptions=False)


def test_the_command_is_seeded_and_writes_what_it_prints(tmp_path):
    out = tmp_path / "run"
    first, again, other = (
        json.loads(command("regression", EXAMPLE, "--json", "--seed", seed, "--out", out).stdout)
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert other == json.loads((out / "summary.json").read_bytes())
    assert (other["format"], other["seed"], other["settings"]["tasks"]) == (1, 2, 12)
    printed = command("regression", EXAMPLE, "--seed", 2, "--out", out).stdout
    assert f"{other['charts'][0]['series'][0]['mean'][-1]:.1f} ±" in printed
    assert "hindsight" in printed
    in_python = mtportfolio.experiment("regression", EXAMPLE, seed=2)
    assert (in_python.summary, f"{in_python}\n") == (other, printed)


def test_the_sizes_reach_the_problems_and_their_bounds(tmp_path):
    words = ["--tasks", 5, "--turns", 50, "--d", 3, "--json", "--out", tmp_path / "run"]
    summary = json.loads(command("regret-vs-sigma", *words).stdout)
    assert summary == mtportfolio.experiment("regret-vs-sigma", tasks=5, turns=50, d=3).summary
    assert summary["charts"][0]["series"][-1]["mean"][-1] == pytest.approx(math.sqrt(2 * 5 * 50))
    wider = mtportfolio.experiment("regret-vs-sigma", tasks=5, turns=50, d=30).summary
    assert wider["charts"][0]["series"][0]["mean"] != summary["charts"][0]["series"][0]["mean"]
    by_tasks = mtportfolio.experiment("regret-vs-tasks", tasks=5, turns=50).summary
    assert by_tasks["charts"][0]["x"] == [2, 4, 5]
    known = mtportfolio.experiment("calibration", tasks=3, turns=20, d=2).summary
    assert known["settings"] == {"tasks": 3, "d": 2, "periods": 20, "runs": 200}


def test_a_files_name_stays_text(tmp_path):
    path = tmp_path / "<img src=x onerror=y>[red].csv"
    path.write_bytes(EXAMPLE.read_bytes())
    assert "[red].csv" in command("regression", path, "--out", tmp_path / "run").stdout
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    assert "<img src=x" not in page
    assert "&lt;img src=x" in page


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["calibraton"], "'calibration'"),
        (["regression"], "FILE"),
        (["regression", "missing.csv"], "missing.csv"),
        (["nyse", "prices.csv"], "FILE"),
        (["nyse", "--turns", "100"], "--turns"),
        (["calibration", "--tasks", "1"], "--tasks"),
        (["calibration", "--tasks", "1000", "--turns", "100000"], "20,000,000"),
        (["nyse", "--seed", "-1"], "--seed"),
    ],
)
def test_bad_commands_leave_no_folder(tmp_path, words, message):
    with pytest.raises(InputError, match=message):
        command(*words, "--out", tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_a_dataframe_gives_its_files_result_and_no_verdict_on_the_authors():
    of_file = mtportfolio.experiment("regression", EXAMPLE).summary
    frame = pd.read_csv(EXAMPLE)
    for table in (frame, frame.set_index("task"), frame.set_axis(frame.index[::-1] * 2)):
        assert mtportfolio.experiment("regression", table).summary["charts"] == of_file["charts"]
    assert "authors" not in str(of_file["findings"])


def test_a_table_in_order_is_one_run_in_which_no_row_sees_a_later_one(tmp_path):
    def losses(summary):
        return np.array([series["mean"] for series in summary["charts"][0]["series"]])

    printed = command("regression", EXAMPLE, "--in-order", "--json", "--out", tmp_path / "run")
    summary = json.loads(printed.stdout)
    assert summary["settings"]["runs"] == 1
    assert summary["charts"][0]["series"][0]["error"] is None
    frame = pd.read_csv(EXAMPLE).set_axis(pd.date_range("2020-01-01", periods=180))
    assert losses(summary)[:, 0] == pytest.approx(frame["y"].iloc[0] ** 2)
    frame.iloc[90:, frame.columns.get_loc("y")] += 1
    changed = mtportfolio.experiment("regression", frame[::-1], in_order=True)
    np.testing.assert_allclose(losses(changed.summary)[:, :90], losses(summary)[:, :90])
    assert (losses(changed.summary)[:, -1] != losses(summary)[:, -1]).all()
    assert "nan" not in str(changed)


def test_an_experiments_charts_draw_its_figures():
    found = mtportfolio.experiment("regret-vs-tasks", tasks=4, turns=30)
    charts = found.summary["charts"]
    for figure, chart in zip(found.figures().values(), charts, strict=True):
        curves = {trace.name: trace.y for trace in figure.data if trace.fill is None}
        first = chart["series"][0]
        assert curves[first["name"]] == pytest.approx(first["mean"], rel=1e-6)
