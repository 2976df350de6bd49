"""Who won, with and without payments, and the two steps of sharing."""

import numpy as np
import pandas as pd
import pytest
from markets import GROUPS, dated, final, gapped, prices

import mtportfolio
from mtportfolio.reports.text.money import deciding_means
from mtportfolio.reports.text.winner import winner, winner_across
from mtportfolio.storage.verdict import Score, judge, rows_of, verdict_across, verdict_of

# A halves and then soars, B stands still, and C gains a little.
TABLE = dated({"A": [1, 0.5, 0.5, 9], "B": [1, 1, 1, 1], "C": [1, 1.1, 1.1, 1.1]})
MIXES = {"late": {"A": 1}, "steady": {"B": 1}}


def pension(amounts, benchmark="A", run=mtportfolio.backtest):
    flows = pd.Series(amounts, TABLE.index[1 : 1 + len(amounts)])
    return run(TABLE, MIXES, initial=100, flows=flows, fee_bps=0, benchmark=benchmark)


def test_ranks_follow_the_printed_edge():
    edges = {"a": 0.0123, "b": 0.0119, "c": 0.0116, "d": 0.0112, "e": 0.0004, "f": -0.0004}
    verdict = judge("growth", {label: Score(edge) for label, edge in edges.items()}, edges)
    assert verdict.ranks() == {"a": 1, "b": 1, "c": 1, "d": 4, "e": 5, "f": 5}


@pytest.mark.parametrize(
    ("amounts", "benchmark", "order", "figure"),
    [
        ([-48], "B", ["steady", "B", "late"], "final_balance"),  # 52 is left, against 36.
        ([-40], "C", ["late", "C", "steady"], "final_balance"),  # 180, 70 and 60
        ([-105], "C", ["C", "steady", "late"], "unpaid"),  # Only the benchmark lasts.
        ([-60, 100], "C", ["C", "steady", "late"], "final_balance"),  # The refilled one has most.
    ],
)
@pytest.mark.doubtful_data
def test_payments_rank_by_what_is_unpaid_and_then_by_the_balance(amounts, benchmark, order, figure):
    verdict = pension(amounts, benchmark).summary["verdict"]
    assert (verdict["order"], verdict["decided_by"]) == (order, figure)
    board = pension(amounts, benchmark, mtportfolio.compare).leaderboard.droplevel("market")
    assert board["rank"].to_dict() == dict(zip(filter(MIXES.get, order), (1, 2), strict=True))


@pytest.mark.doubtful_data
def test_an_account_that_was_refilled_shows_what_was_unpaid_and_its_final_balance():
    result = pension([-60, 100])
    assert list(result.metrics.loc["late", ["unpaid", "final_balance"]]) == pytest.approx(
        [10, 1800]
    )
    assert "1,800" in repr(result)
    drawn = {trace.name: trace.y[-1] for trace in result.plot().data}
    assert [drawn[name] for name in ("late", "steady", "A")] == pytest.approx([1800, 140, 1800])


@pytest.mark.doubtful_data
def test_spans_are_ranked_by_their_money():
    growth = np.tile([0.5] + [1.0] * 10 + [9.0], 2)
    table = pd.DataFrame({"A": np.append(1, growth).cumprod(), "B": 1.0})
    table.index = pd.date_range("1999-12-31", periods=25, freq="ME")
    plan = {"initial": 100, "flows": "-8/monthly", "fee_bps": 0, "benchmark": "B"}
    comparison = mtportfolio.compare(table, MIXES, windows=1, study=False, **plan)
    standings = comparison.summary["strategies"]
    assert standings["late"]["mean_edge"] > 0
    assert [standings[label]["rank"] for label in MIXES] == [2, 1]
    assert "2000-07-31" in repr(comparison)  # 50 pays six times, and not a seventh.


def two_years(**plan):
    """A triples in the year in which prices double, and B gains 150% in the calm one after it."""
    days = pd.date_range("1999-12-31", periods=25, freq="ME")
    first, second = np.arange(25).clip(max=12) / 12, (np.arange(25) - 12).clip(min=0) / 12
    table = pd.DataFrame({"A": 3**first, "B": 2.5**second}, days)
    plan |= {"initial": 100, "inflation": pd.Series(100 * 2**first, days), "fee_bps": 0}
    mixes = {"a": {"A": 1}, "b": {"B": 1}}
    return mtportfolio.compare(table, mixes, benchmark="a", windows=1, study=False, **plan)


@pytest.mark.doubtful_data
def test_with_inflation_spans_are_ranked_by_real_money():
    summary = two_years(flows="1/yearly").summary
    scores = verdict_of(list(summary["markets"].values())).scores
    assert scores["a"].final_balance == pytest.approx((302 / 2 + 101) / 2)
    assert scores["b"].final_balance == pytest.approx((102 / 2 + 251) / 2)
    assert summary["verdict"]["winners"] == ["b"]


@pytest.mark.doubtful_data
def test_with_inflation_what_is_unpaid_is_real_too():
    summary = two_years(flows="-200/yearly").summary
    scores = verdict_of(list(summary["markets"].values())).scores
    assert scores["a"].unpaid == pytest.approx(((400 - 300) / 2 + 100) / 2)
    assert scores["b"].unpaid == pytest.approx(((400 - 100) / 2 + 0) / 2)


@pytest.mark.parametrize("run", [mtportfolio.backtest, mtportfolio.compare])
def test_sharing_has_two_steps_each_against_a_run_of_its_own(run):
    table = prices(200)
    steps = run(table, "mt-eg", tasks=GROUPS).summary["strategies"]["mt-eg"]["steps"]
    alone = final(table, "it-eg", tasks=GROUPS)
    shared = final(table, "mt-eg", tasks=GROUPS, learn_from="none")
    borrowed = final(table, "mt-eg", tasks=GROUPS)
    found = [steps[step][end] for step in ("groups", "borrowing") for end in ("before", "after")]
    assert found == pytest.approx([alone, shared, shared, borrowed])
    among = mtportfolio.backtest(table, ["mt-eg", "it-eg"], tasks=GROUPS, learn_from="none")
    for key in ("gap", "gap_low", "gap_high"):
        assert steps["groups"][key] == pytest.approx(among.summary["sharing"][0][key])


def test_under_market_slots_a_groups_wealth_is_the_growth_of_its_holdings():
    table = prices()
    result = mtportfolio.backtest(table, "mt-eg", tasks=GROUPS, fee_bps=0)
    held = result.weights()
    grown = held * (table / table.shift()).iloc[1:]
    for group, assets in GROUPS.items():
        expected = (grown[assets].sum(axis=1) / held[assets].sum(axis=1)).prod()
        assert result.task_wealth()[group].iloc[-1] == pytest.approx(expected)
        assert result.summary["strategies"]["mt-eg"]["task_wealth"][group] == pytest.approx(
            expected
        )


def test_the_only_group_bears_all_the_costs_and_settlements():
    result = mtportfolio.backtest(gapped(), "mt-eg", tasks="one", fee_bps=50)
    np.testing.assert_allclose(result.task_wealth()["all"], result.wealth["mt-eg"])


def test_one_asset_has_no_steps_of_sharing(scratch):
    result = mtportfolio.backtest(prices(assets=1))
    assert not result.summary["strategies"]["mt-eg"].get("steps")
    assert (result.save("run") / "report.html").exists()


@pytest.mark.doubtful_data
def test_the_index_takes_deposits_into_an_empty_account():
    deposits = pd.Series([100, 100], TABLE.index[1:3])
    result = mtportfolio.backtest(TABLE, "ucrp", initial=0, flows=deposits, index="A")
    assert result.metrics.loc["index", "final_balance"] == pytest.approx(200 * 18)


@pytest.mark.doubtful_data
def test_nobody_is_named_the_winner_without_the_benchmarks_money():
    summary = pension([-105], "C").summary
    del summary["benchmark_figures"]["final_balance"]  # As earlier releases saved it
    assert "steady" not in winner(summary, verdict_of([summary])).short


def test_a_sweep_and_orders_say_what_they_borrow():
    table = prices(200)
    swept = mtportfolio.sweep(table, "mt-eg", {"eta": [1, 2]}, folds=2)
    ordered = mtportfolio.orders(table, end=f"{table.index[-1]:%Y-%m-%d}")
    for result in (swept, ordered):
        assert "auto, borrowing from history" in " ".join(repr(result).split())


@pytest.mark.doubtful_data
def test_an_account_that_runs_out_again_gives_both_dates():
    result = pension([-200, 10, -500], benchmark="C")
    first, _, last = TABLE.index[1:].strftime("%Y-%m-%d")
    for entry in (result.summary["strategies"]["steady"], result.summary["benchmark_figures"]):
        assert (entry["depleted"], entry["last_depleted"]) == (first, last)
    assert last in winner(result.summary, verdict_of([result.summary])).reasons
    assert "ran out" in winner(result.summary, verdict_of([result.summary])).short
    once = pension([-105, 10], benchmark="C").summary
    assert "last_depleted" not in once["strategies"]["steady"]
    assert "ran out" not in winner(once, verdict_of([once])).short


def test_a_leaderboard_shows_the_money_that_ranks_it(scratch):
    table = pd.DataFrame(1.0, pd.date_range("1999-12-31", periods=49, freq="ME"), ["A", "B"])
    plan = {"initial": 100, "flows": "-5/monthly", "fee_bps": 0}
    comparison = mtportfolio.compare(table, "ucrp", windows=2, **plan)
    sheets = pd.read_excel(comparison.save("run") / "tables.xlsx", sheet_name=None)
    assert sheets["Markets"]["Mean unpaid"][0] == pytest.approx(24 * 5 - 100)


def test_no_mean_unpaid_is_shown_for_a_release_that_did_not_save_it():
    months = pd.date_range("1999-12-31", periods=49, freq="ME")
    table = pd.DataFrame({"A": 1.0, "B": 1.01 ** np.arange(49)}, months)
    plan = {"initial": 100, "flows": "-5/monthly", "windows": 2}
    summary = mtportfolio.compare(table, MIXES, **plan).summary
    assert deciding_means(summary, verdict_across(summary))
    for market in summary["markets"].values():
        for entry in rows_of(market).values():
            entry.pop("unpaid", None)
    assert not deciding_means(summary, verdict_across(summary))
    assert "unpaid" not in winner_across(summary, verdict_across(summary)).reasons
