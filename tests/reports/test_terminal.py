"""What the terminal prints, and the sentences that it shares with the pages."""

import copy
import re
from statistics import fmean, median

import numpy as np
import pandas as pd
import pytest
from markets import GROUPS, prices
from report_runs import KINDS, run, tables_of

import mtportfolio
from mtportfolio.reports.terminal import format_summary
from mtportfolio.reports.text import fields, luck
from mtportfolio.reports.text.console import table
from mtportfolio.reports.text.numbers import interval, money
from mtportfolio.reports.text.sharing import sharing
from mtportfolio.storage.verdict import verdict_across


def printed(kind):
    return format_summary(run(kind).summary)


def row(text, title, label):
    """The figures after a label, in the first table below a title."""
    found = re.search(rf"^(?:\S+ +)?{re.escape(label)}  +(.*)", text[text.index(title) :], re.M)
    return re.split("  +", found[1])


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_run_fits_100_columns(kind):
    assert max(map(len, printed(kind).splitlines())) <= 100
    assert not re.search(r"\b(None|nan)\b|\n\n\n", printed(kind))


def test_a_wide_table_goes_on_below_and_loses_no_figure():
    figures = [f"{k}.0000000" for k in range(10, 40)]
    drawn = table(["Name", *["x"] * 30], [["a name", *figures]])
    assert max(map(len, drawn.splitlines())) <= 100
    assert re.findall(r"\d+\.\d+", drawn) == figures
    assert drawn.count("a name") == drawn.count("Name") > 1


def test_a_plain_backtest_has_one_table():
    assert len(re.findall("^---", printed("backtest"), re.M)) == 1


def test_sharing_is_the_gap_in_log_growth():
    result = mtportfolio.backtest(prices(), slots="styles")
    own, alone = result.metrics.loc[["mt-eg", "it-eg"], "final_wealth"]
    gap = 100 * np.log(own / alone) / result.summary["years"]
    verb = "led" if gap > 0 else "trailed"
    said = " ".join(repr(result).split())
    assert f"mt-eg {verb} it-eg (no sharing) by {abs(gap):.1f} points a year (95% interval" in said
    assert "sharing" not in repr(mtportfolio.backtest(prices(), slots="styles", tasks="one"))


@pytest.mark.parametrize(
    ("changes", "short"),
    [
        ({}, "Yes."),
        ({"gap_low": -0.01}, "Not clearly."),
        ({"gap_low": None, "gap_high": None}, "Not clearly."),
        ({"gap": 0.0004, "gap_low": 0.0001}, "It made no difference."),
        ({"gap": -0.02, "gap_low": -0.05}, "No, though the loss could be luck."),
        ({"gap": -0.02, "gap_low": -0.05, "gap_high": -0.01}, "No, it hurt."),
        ({"like_for_like": False}, "Not known."),
        ({"end": "pooled"}, "Not known."),
    ],
)
def test_sharing_helped_only_beyond_noise_and_like_for_like(changes, short):
    gap = {"strategy": "mt-eg", "against": "it-eg", "end": "alone", "like_for_like": True}
    gap |= {"gap": 0.02, "gap_low": 0.01, "gap_high": 0.03} | changes
    summary = {"strategies": {"mt-eg": {"strategy": "mt-eg"}}, "sharing": [gap]}
    assert sharing(summary)[0].short == short


def test_a_clear_loss_to_full_sharing_qualifies_a_yes():
    gap = {"strategy": "mt-eg", "against": "it-eg", "end": "alone", "like_for_like": True}
    gap |= {"gap": 0.02, "gap_low": 0.01, "gap_high": 0.03}
    loss = gap | {"end": "pooled", "gap": -0.02, "gap_low": -0.03, "gap_high": -0.01}

    def short(*gaps):
        return sharing({"strategies": {"mt-eg": {"strategy": "mt-eg"}}, "sharing": gaps})[0].short

    assert short(gap, loss | {"gap_high": 0.01}) == short(gap) != short(gap, loss)


def test_a_mandate_prints_its_tables():
    data, text = run("mandate"), printed("mandate")
    entry = data.summary["strategies"]["mt-eg"]
    assert row(text, "Against the index", "index")[:3] == ["1.00", "0.0%", "0.0%"]
    assert row(text, "Against the index", "mt-eg")[0] == f"{entry['beta']:.2f}"
    assert row(text, "AUM 1 million", "mt-eg")[0] == f"{entry['impact_paid']:.3f}"
    edges = [float(one) / 100 for one in row(text, "Edge at an AUM of", "mt-eg")]
    assert edges == pytest.approx([rung["edge"] for rung in entry["by_aum"]], abs=5e-4)
    limits = row(text, "Limits", "mt-eg")
    assert limits[:2] == [str(data.summary["periods"]), str(entry["limits"]["bound"]["max_weight"])]
    saved = np.log(entry["final_wealth"] / entry["limits"]["wealth_without"])
    assert float(limits[-1]) == pytest.approx(100 * saved / data.summary["years"], abs=0.05)
    slot = data.run_tables["mt-eg"].slot_table.xs("trend high", level="slot")
    weight, _, growth, ahead = row(text, "Signals in mt-eg", "trend high")
    assert weight == f"{slot['mean_weight'].mean():.1%}"
    assert float(growth) == pytest.approx(100 * slot["growth_over_hold"].mean(), abs=0.05)
    assert int(ahead) == (slot["growth_over_hold"] > 0).sum()


@pytest.mark.parametrize(
    ("entry", "text"),
    [
        ({}, "-"),
        ({"capacity": 0.0}, "no edge"),
        ({"capacity": None}, "not reached"),
        ({"capacity": None, "is_index": True}, "-"),
        ({"capacity": 999_600_000.0}, "1 billion"),
    ],
)
def test_a_capacity_that_was_not_sought_is_not_called_unlimited(entry, text):
    summary = {"benchmark": "b", "strategies": {"a": entry, "b": {"capacity": None}}}
    assert [fields.CAPACITY.text(summary, label) for label in "ab"] == [text, "-"]


def test_money_has_three_figures():
    assert [money(one) for one in (12, 123_456, 1.234e7)] == ["12", "123,000", "12.3 million"]


def test_windows_give_each_edge_and_their_summary():
    text, spans = printed("windows"), run("windows").summary["markets"]
    edges = [100 * span["strategies"]["mt-eg"]["edge"] for span in spans.values()]
    for name, edge in zip(spans, edges, strict=True):
        assert f"{edge:+.1f}" in row(text, "Edge in each span", name)
    expected = [fmean(edges), median(edges), min(edges), sum(edge > 0 for edge in edges)]
    found = row(text, "All 3 spans", "mt-eg")[:4]
    assert list(map(float, found)) == pytest.approx(expected, abs=0.05)


def luck_across(low=0.01, **tests):
    """The answer where the leader's interval starts at `low` on every market."""
    leader = {"hindsight": False, "log_wealth": 0.1, "edge": 0.1, "edge_low": low, "edge_high": 0.2}
    shared = {"benchmark": "ucrp", "options": {"flows": None}, "notices": [], "years": 1}
    shared["strategies"] = {"eg": leader, "ucrp": {"hindsight": False, "log_wealth": 0}}
    markets = {name: shared | {"spa_p_value": p} for name, p in tests.items()}
    summary = shared | {"spa_p_value": 0.003, "markets": markets}
    return luck.luck_across(summary, verdict_across(summary))


def test_luck_counts_the_markets_that_pass_after_allowing_for_their_number():
    assert re.findall(r"\d+", luck_across(a=0.001, b=0.03, c=None, d=0.9).short) == ["3", "4"]
    assert luck_across(a=0.001, b=0.02).short == "Unlikely."


def test_the_leader_gets_no_credit_for_a_test_that_another_strategy_passed():
    assert luck_across(low=-0.01, a=0.001, b=0.001).short.startswith("Yes")


@pytest.mark.parametrize(("low", "doubted"), [(-0.01, True), (0.01, False)])
def test_a_capacity_is_doubted_where_its_edge_could_be_luck(low, doubted):
    summary = copy.deepcopy(run("mandate").summary)
    for entry in summary["strategies"].values():
        entry.update(capacity=1e9, edge=0.02, edge_low=low, edge_high=0.03)
    assert ("true capacity none" in " ".join(format_summary(summary).split())) is doubted


@pytest.mark.parametrize(
    ("low", "written"), [(0.0003, "+0.03"), (-0.00002, "-0.002"), (0.0, "0.0"), (0.004, "+0.4")]
)
def test_an_interval_shows_on_which_side_of_zero_it_ends(low, written):
    assert interval(low, 0.019) == f"{written} to +1.9"


def test_a_benchmark_without_a_row_is_still_seen_to_win():
    table = pd.DataFrame({"A": 1.01 ** np.arange(253), "B": 1.0})
    said = " ".join(repr(mtportfolio.backtest(table, "ucrp", fee_bps=0)).split())
    assert f"{1.005**252:.3f} after costs, against {(1 + 1.01**252) / 2:.3f}" in said


@pytest.mark.parametrize(
    ("options", "field", "shown"),
    [
        ({}, fields.LARGEST_GROUP, False),
        ({"tasks": GROUPS}, fields.LARGEST_GROUP, True),
        ({"tasks": "one"}, fields.LARGEST_GROUP, False),
        ({}, fields.NO_LAG, True),
        ({"lag": 0}, fields.NO_LAG, False),
        ({"strategies": "ucrp"}, fields.NO_LAG, False),
    ],
)
def test_a_column_that_says_nothing_is_left_out(options, field, shown):
    result = mtportfolio.backtest(prices(), **{"strategies": ["olmar", "ucrp"]} | options)
    assert (field.meaning in " ".join(repr(result).split())) == shown
    [headline] = tables_of(result._data(), "headline")
    assert (field.title in [column.title for column in headline.columns]) == shown


@pytest.mark.parametrize(("strategy", "is_named"), [("ensemble", True), ("ucrp", False)])
def test_the_heading_names_the_slots_of_any_strategy_that_uses_them(strategy, is_named):
    assert ("slots auto" in repr(mtportfolio.backtest(prices(60), strategy))) == is_named
