"""Users' own strategies and tables, and the check of them."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from markets import GROUPS, HONEST, cli, final, gapped, prices, said

import mtportfolio
from mtportfolio import StrategyError

FILE = """
calls = []

def best(returns, days=3):
    print("thinking")
    return {returns.tail(days).mean().idxmax(): 1.0}

def counting(returns):
    calls.append(1)
    return {returns.columns[len(calls) % 9]: 1}

class Steady:
    def __init__(self, asset="A"):
        self.asset = asset

    def __call__(self, returns, held):
        return {self.asset: 1} if held[self.asset] < 0.9 else None

def broken(returns):
    return 1 / (len(returns) - 5) * 0 + returns.iloc[-1] * 0 + 1 / 9
"""


def held(source, weights, **options):
    """The final wealth of a table whose rows are held on their dates."""
    return final(source, weights, weights_dated="held", **options)


@pytest.fixture
def files(scratch):
    (scratch / "mine.py").write_text(FILE)
    prices().to_csv("prices.csv")


@pytest.mark.parametrize("lag", [0, 2])
def test_a_strategy_sees_only_the_past(lag):
    table, seen = prices(20), []

    def spy(returns):
        root = returns.to_numpy()
        while root.base is not None:
            root = root.base
        seen.append((returns.copy(), np.isfinite(root).sum()))

    mtportfolio.backtest(table, spy, lag=lag)
    assert [len(past) for past, _ in seen] == list(range(1, 21))
    for past, reachable in seen:
        np.testing.assert_allclose(past, table.pct_change().iloc[1 : len(past) + 1])
        assert reachable == past.size


def test_a_strategy_cannot_spoil_the_past():
    def vandal(returns):
        winner = returns.sum().idxmax()
        returns.iloc[:, :] = 0
        return {winner: 1}

    assert final(prices(), vandal) == final(prices(), lambda returns: {returns.sum().idxmax(): 1})


def test_a_file_from_the_command_line(files):
    done = cli("backtest", "prices.csv", "-s", "mine.py:best:days=5", "--json", "--no-report")
    table = prices()
    winners = table.pct_change().rolling(5, min_periods=1).mean().shift(2).iloc[3:].idxmax(axis=1)
    weights = pd.get_dummies(winners, dtype=float).reindex(table.index[1:], columns=table.columns)
    wealth = json.loads(done.stdout)["strategies"]["mine.py:best:days=5"]["final_wealth"]
    assert wealth == pytest.approx(held(table, weights), rel=1e-9)


def test_each_run_starts_afresh(files):
    assert final(prices(), "mine.py:counting") == final(prices(), "mine.py:counting")
    result = mtportfolio.backtest(prices(), "mine.py:Steady:asset=C")
    assert result.weights().iloc[-1]["C"] == pytest.approx(1)
    assert mtportfolio.backtest(prices(), tasks=GROUPS, add_slot="mine.py:best").weights().size


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("mine.py:broken", ["mine.py:broken", "2021-01-13", "ZeroDivisionError", "line 20"]),
        ("mine.py:missing", ["'missing'", "best, counting"]),
        ("mine.py:best:weeks=2", ["'weeks'", "days"]),
        ("nowhere.py:best", ["nowhere.py", "cannot be read"]),
    ],
)
def test_faults_in_a_file_are_named(files, spec, words):
    done = cli("backtest", "prices.csv", "-s", spec)
    assert done.exit_code == 2
    assert all(word in done.stderr for word in words), done.stderr


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"A": 0.5}, "sum to 0.5"),
        ({"A": 1.5, "B": -0.5}, "B the weight -0.5"),
        ({"A": np.nan}, "A the weight nan"),
        ({"Z": 1}, "Unknown asset 'Z'"),
        ([0.5, 0.5], "each of the 9 assets"),
        ("all in", "each of the 9 assets"),
    ],
)
def test_bad_weights_name_the_strategy_and_the_date(answer, message):
    with pytest.raises(StrategyError, match=message) as caught:
        mtportfolio.backtest(prices(), {"mine": lambda returns: answer})
    assert "mine" in str(caught.value)
    assert "2021-01-07" in str(caught.value)


def test_a_table_of_a_runs_weights_repeats_it(files):
    result = mtportfolio.backtest(prices(), "olmar")
    result.weights().to_csv("weights.csv")
    assert held(prices(), "weights.csv") == pytest.approx(result.wealth.iloc[-1, 0], rel=1e-9)


def in_utc(table, zone, hours=0):
    return table.shift(hours, "h").tz_localize(zone).tz_convert("UTC")


@pytest.mark.parametrize(
    ("zone", "hours"),
    [("Europe/Berlin", 0), ("Europe/London", 0), ("Asia/Tokyo", 0), ("America/New_York", 16)],
)
def test_weights_and_prices_with_the_same_times_have_the_same_days(files, zone, hours):
    table = prices()
    moves = table.pct_change().iloc[1:]
    winners = moves.eq(moves.max(axis=1), axis=0).astype(float).shift(1).dropna()
    by_hand = (1 + (winners * moves).sum(axis=1)).prod()
    table, winners = in_utc(table, zone, hours), in_utc(winners, zone, hours)
    winners.to_csv("weights.csv")
    for weights in (winners, "weights.csv"):
        assert held(table, weights, fee_bps=0) == pytest.approx(by_hand)


@pytest.mark.parametrize(
    "relabel",
    [lambda days: days.date, lambda days: days.astype(str), lambda days: days.to_period("D")],
)
def test_weights_take_the_indexes_that_prices_take(relabel):
    table = prices()
    weights = pd.DataFrame({"A": 1.0}, relabel(table.index[3:]))
    by_hand = table["A"].iloc[-1] / table["A"].iloc[2]
    assert held(table, weights, fee_bps=0) == pytest.approx(by_hand)


def test_weights_that_might_be_a_day_early_are_refused(files):
    table = prices()
    wednesdays = in_utc(pd.DataFrame({"A": 1.0}, table.index[2::5]), "Asia/Tokyo")
    wednesdays.to_csv("weights.csv")
    for weights in (wednesdays, "weights.csv"):
        with pytest.raises(mtportfolio.InputError, match=r"2021-01-05 15:00.*midnight of the next"):
            final(in_utc(table, "Asia/Tokyo"), weights)


@pytest.mark.parametrize(
    ("days", "message"), [(["2021-01-06", None], "a row without a date"), ([], "no rows")]
)
def test_weights_need_dated_rows(days, message):
    with pytest.raises(mtportfolio.InputError, match=message):
        final(prices(), pd.DataFrame({"A": 1.0}, pd.DatetimeIndex(days)))


def numbered(values, first, name):
    table = prices().reset_index(drop=True)
    table.index = (table.index + first).rename(name)
    moves = table.pct_change()
    winners = moves.eq(moves.max(axis=1), axis=0).astype(float).iloc[1:].shift(1).dropna()
    by_hand = (1 + (winners * moves).sum(axis=1)).prod()
    return table if values == "prices" else moves.dropna(), winners, by_hand


@pytest.mark.parametrize("name", [None, "period"])
@pytest.mark.parametrize("values", ["prices", "returns"])
def test_undated_weights_are_held_in_the_row_with_their_number(files, values, name):
    table, winners, by_hand = numbered(values, 0, name)
    table.to_csv("data.csv")
    winners.to_csv("weights.csv")
    for data, weights in ((table, winners), ("data.csv", "weights.csv")):
        market = mtportfolio.load(data, values=values)
        assert held(market, weights, fee_bps=0) == pytest.approx(by_hand)


@pytest.mark.parametrize("name", [None, "period"])
@pytest.mark.parametrize(("values", "first"), [("returns", -1), ("returns", 4), ("prices", 1)])
def test_weights_are_refused_if_the_data_numbers_its_rows_otherwise(files, values, first, name):
    table, winners, _ = numbered(values, first, name)
    table.to_csv("data.csv")
    winners.to_csv("weights.csv")
    for data, weights in ((table, winners), ("data.csv", "weights.csv")):
        with pytest.raises(mtportfolio.InputError, match="could be numbered as the data's are"):
            final(mtportfolio.load(data, values=values), weights)


def test_a_sparse_table_drifts_between_its_rows():
    table = prices(20)
    rows = pd.DataFrame(
        {"A": [0.5, 0], "B": [0.5, 1]}, pd.to_datetime(["2021-01-09", "2021-01-20"])
    )
    first = (table.loc["2021-01-19"] / table.loc["2021-01-08"])[["A", "B"]].mean()
    second = table["B"].iloc[-1] / table.loc["2021-01-19", "B"]
    assert held(table, rows, fee_bps=0) == pytest.approx(first * second)


def failures(strategy, table=None):
    table = prices(120) if table is None else table
    results = mtportfolio.check(strategy, table, weights_dated="held")["result"]
    return list(results.index[results == "failed"])


@pytest.mark.parametrize("name", [*HONEST, "mt-eg:b=mixture"])
def test_every_shipped_strategy_passes(name):
    for table in (prices(120), gapped()):
        assert set(mtportfolio.check(name, table)["result"]) == {"passed"}


@pytest.mark.parametrize("name", ["bcrp", "best-asset"])
def test_hindsight_is_caught(name):
    assert failures(name) == ["look-ahead"]


def test_a_strategy_that_digs_for_the_future_is_caught():
    def digger(returns):
        market = sys._getframe(1).f_locals["self"]._view.market
        return {market.relatives.iloc[min(len(returns), market.periods - 1)].idxmax(): 1}

    assert "look-ahead" in failures(digger)


def test_a_strategy_with_its_own_copy_of_the_data_is_caught():
    future = prices(120).pct_change().shift(-1)
    assert failures(lambda returns: {future.fillna(0).loc[returns.index[-1]].idxmax(): 1}) == [
        "foresight"
    ]


def test_a_table_dated_a_day_early_is_caught():
    winners = pd.get_dummies(prices(120).pct_change().iloc[1:].idxmax(axis=1), dtype=float)
    assert failures(winners) == ["foresight"]
    assert failures(winners.shift().iloc[1:]) == []


def test_other_faults_are_caught():
    assert failures(lambda returns: np.random.default_rng().dirichlet(np.ones(9))) == ["repeatable"]
    assert failures(lambda returns: np.ones(9)) == ["valid weights"]
    assert failures(lambda returns: (1 + returns.iloc[-1]) / (1 + returns.iloc[-1]).sum()) == [
        "gaps"
    ]


def test_the_command_exits_with_1_on_a_fault(files):
    assert cli("check", "mine.py:best", "prices.csv").exit_code == 0
    done = cli("check", "mine.py:broken", "prices.csv", "--json")
    assert done.exit_code == 1
    assert json.loads(done.stdout)["tests"]["valid weights"]["result"] == "failed"


def test_a_row_inside_a_month_is_not_held_from_its_start():
    monthly = prices(300).resample("ME").last()
    weights = pd.DataFrame({"A": 1.0}, monthly.index[1:])
    wealth = held(monthly, weights, fee_bps=0)
    assert wealth == pytest.approx(monthly["A"].iloc[-1] / monthly["A"].iloc[0])
    on_the_first = weights.set_axis(weights.index - pd.offsets.MonthBegin())
    assert held(monthly, on_the_first, fee_bps=0) == pytest.approx(wealth)
    with pytest.raises(mtportfolio.InputError, match=r"2021-02-18, inside the period.*look-ahead"):
        held(monthly, weights.shift(-10, "D"))


def remembering():
    gains = {}

    def leader(returns):
        for asset, gain in returns.iloc[-1].items():
            gains[asset] = gains.get(asset, 0) + gain
        return {max(gains, key=gains.get): 1}

    return leader, gains


def test_what_a_closure_remembers_does_not_reach_the_further_runs():
    leader, gains = remembering()
    entry = mtportfolio.backtest(prices(), leader).summary["strategies"]["leader"]
    assert entry["no_lag_wealth"] == pytest.approx(final(prices(), remembering()[0], lag=0))
    assert gains["A"] == pytest.approx(prices()["A"].pct_change().sum())  # The first run alone
    assert mtportfolio.check(remembering()[0], prices()).loc["repeatable", "result"] == "failed"


def test_a_benchmark_with_a_strategys_name_is_still_itself():
    table = prices()
    first, second = (pd.DataFrame({asset: 1.0}, table.index[1:]) for asset in "AB")
    summary = mtportfolio.compare(
        table, [first], benchmark=second, study=False, weights_dated="held"
    ).summary
    gains = np.log(table.iloc[-1] / table.iloc[0])
    edge = summary["strategies"]["weights"]["edge"]
    assert edge * summary["years"] == pytest.approx(gains["A"] - gains["B"])


def test_a_benchmark_is_read_and_marked_like_a_strategy(files):
    with open("w.csv", "w") as file:
        file.write("date,A\n05/01/2021,1\n")
    words = ["backtest", "prices.csv", "-s", "ucrp", "--no-report", "--benchmark"]
    assert "w.csv" in cli(*words, "w.csv", "--date-order", "dmy").stderr
    assert "hindsight" in cli(*words, "bcrp").stderr


@pytest.mark.parametrize("window", [3, 20, 60])
def test_a_forgotten_shift_is_caught_at_any_window(window):
    table = prices(1000)
    leaky = (table.pct_change(window).dropna().rank(axis=1) > 6) / 3
    assert failures(leaky, table) == ["foresight"]
    assert said(mtportfolio.backtest(table, leaky, weights_dated="held"), "table-look-ahead")
    assert failures(leaky.shift().dropna(), table) == []


def test_an_honest_table_that_does_predict_is_not_accused():
    result = mtportfolio.backtest("nyse-o", "olmar", lag=0, fee_bps=0)
    assert result.wealth.iloc[-1, 0] > 1e12
    assert failures(result.weights(), "nyse-o") == []


class Quitter:
    def __init__(self):
        sys.exit(0)


@pytest.mark.parametrize("strategy", [Quitter, max, lambda _: {"A": "x"}, lambda _: {"A": 10**400}])
def test_odd_strategies_get_a_message(strategy):
    with pytest.raises(mtportfolio.InputError, match=r"could not be made|built in|one number"):
        mtportfolio.backtest(prices(), strategy)


def test_slow_tables_that_look_ahead_are_caught():
    table = prices(1500)
    weeks = table.resample("W-FRI").last()
    unshifted = (weeks.pct_change(4).dropna().rank(axis=1) > 6) / 3
    oracle = (weeks.pct_change().dropna().rank(axis=1) > 6) / 3
    assert failures(unshifted, table) == ["foresight"]
    assert failures(oracle.shift(-4, "D"), table) == ["foresight"]
    assert failures(unshifted.shift(3, "D"), table) == []


def test_rows_on_a_months_first_or_last_trading_day_are_taken():
    monthly = prices(400).resample("ME").last()
    last_days = pd.DatetimeIndex(
        [pd.offsets.BMonthEnd().rollback(day) for day in monthly.index[1:]]
    )
    for days in (last_days, monthly.index[:-1] + 2 * pd.offsets.BDay()):
        wealth = held(monthly, pd.DataFrame({"A": 1.0}, days), fee_bps=0)
        assert wealth == pytest.approx(monthly["A"].iloc[-1] / monthly["A"].iloc[0])


def test_two_strategies_do_not_share_what_they_remember():
    leader, _ = remembering()
    wealth = mtportfolio.backtest(prices(), {"one": leader, "two": leader}).wealth
    assert wealth["two"].tolist() == wealth["one"].tolist()


def monthly_winners(table, months):
    """Dated with the close that they were made from, as most tools export them."""
    ends = table.groupby(table.index.to_period("M")).tail(1)
    return (ends.pct_change(months).dropna().rank(axis=1, ascending=False) <= 4) / 4


@pytest.mark.parametrize("months", [1, 12])
def test_a_held_table_shows_its_result_under_both_timings(months):
    table = prices(700, assets=20, volatility=0.015)
    leaky = monthly_winners(table, months)
    result = mtportfolio.backtest(table, leaky, weights_dated="held")
    other = result.summary["strategies"]["weights"]["other_timing"]
    assert other["final_wealth"] == pytest.approx(final(table, leaky))
    assert other["final_wealth"] != pytest.approx(result.wealth.iloc[-1, 0], rel=1e-3)


def test_daily_winners_do_not_earn_the_return_that_chose_them():
    table = prices()
    moves = table.pct_change().iloc[1:]
    winners = moves.eq(moves.max(axis=1), axis=0).astype(float)
    by_hand = (1 + (winners.shift(2) * moves).sum(axis=1)).prod()
    assert final(table, winners, fee_bps=0) == pytest.approx(by_hand)


def test_a_monthly_table_that_knows_its_whole_month_is_caught_however_it_is_dated():
    table = prices(1500, assets=20)
    oracle = monthly_winners(table, 1).shift(-1).dropna()
    result = mtportfolio.check(oracle, table, weights_dated="decided")["result"]
    assert result["foresight"] == "failed"


@pytest.mark.parametrize("seed", range(10))
def test_honest_sparse_tables_are_not_accused(seed):
    table = prices(1500, assets=12, seed=seed)
    honest = monthly_winners(table, 1 + seed).shift(1, "B")
    assert failures(honest, table) == []


@pytest.mark.parametrize("lag", [0, 1, 3])
@pytest.mark.parametrize("dated", [True, False])
def test_a_decided_row_is_traded_after_the_lag(lag, dated):
    table = prices(20) if dated else prices(20).reset_index(drop=True)
    rows = pd.DataFrame({"A": [1.0, 0], "B": [0, 1.0]}, table.index[[0, 9]])
    a, b = table["A"].to_numpy(), table["B"].to_numpy()
    by_hand = a[9 + lag] / a[lag] * b[-1] / b[9 + lag]
    assert final(table, rows, weights_dated="decided", lag=lag, fee_bps=0) == pytest.approx(by_hand)


def test_a_row_decided_inside_a_period_waits_for_its_close():
    monthly = prices(300).resample("ME").last()
    rows = pd.DataFrame({"A": 1.0}, pd.to_datetime(["2021-03-10"]))
    wealth = final(monthly, rows, weights_dated="decided", lag=0, fee_bps=0)
    assert wealth == pytest.approx(monthly["A"].iloc[-1] / monthly.loc["2021-03-31", "A"])


def test_a_late_table_gets_a_notice_whose_remedy_works():
    table = prices()
    rows = pd.DataFrame({"A": 1.0}, table.index[[30]])
    notice = said(mtportfolio.backtest(table, rows), "table-late")
    assert "31" in notice
    assert "--trade-from 2021-02-16" in notice
    later = mtportfolio.backtest(table, rows, trade_from="2021-02-16", fee_bps=0)
    assert not said(later, "table-late")
    assert later.wealth.iloc[-1, 0] == pytest.approx(table["A"].iloc[-1] / table["A"].iloc[31])


@pytest.mark.parametrize("command", [["orders"], ["backtest", "--no-report"]])
def test_only_a_lag_that_was_applied_is_printed(files, command):
    pd.DataFrame({"A": 1.0}, prices().index[[1]]).to_csv("w.csv")
    words = [*command, "prices.csv", "-s", "w.csv"]
    assert "lag not applied" in cli(*words, "--weights-dated", "held").stdout
    assert "lag 1," in cli(*words).stdout
