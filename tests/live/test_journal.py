"""The journal of a real account, and its report."""

import json
import os
import re
import shutil
from collections import defaultdict
from pathlib import Path

import exchange_calendars
import numpy as np
import pandas as pd
import pytest
from markets import cli, dated, prices

import mtportfolio

pytestmark = pytest.mark.filterwarnings("ignore::mtportfolio.DataWarning")  # The prices are old.

STORED = Path(__file__).parents[1] / "data" / "journals" / "08af2e2"
MIX = {"A": 0.6, "B": 0.4}


class Broker:
    """Fills each order at its close."""

    def __init__(self, holdings, fee=0.0):
        self.holdings = pd.Series(holdings, dtype=float)
        self.fee = fee
        self.waiting = {}

    def send(self, orders):
        self.waiting[orders.summary["trade_at"]] = orders.trades["trade"]

    def close(self, day, prices):
        trades = self.waiting.pop(f"{day:%Y-%m-%d}", None)
        if trades is not None:
            money = trades * prices
            self.holdings = self.holdings.add(trades, fill_value=0)
            self.holdings["cash"] -= money.sum() + self.fee * money.abs().sum()

    def value(self, prices):
        return self.holdings.drop("cash") @ prices + self.holdings["cash"]


def follow(table, strategy, broker, first=2, skip=(), happenings=None, **options):
    """Run `orders` every evening from the close at position `first`, and return the journal."""
    for k in range(first, len(table)):
        broker.close(table.index[k], table.iloc[k])
        seen = table[: k + 1]
        if happenings:
            seen = happenings(k, seen)
        if k not in skip:
            options |= {"holdings": broker.holdings, "fee_bps": broker.fee * 1e4}
            broker.send(mtportfolio.orders(seen, strategy, journal="journal", **options))
    return mtportfolio.open_journal("journal")


@pytest.mark.parametrize("lag", [1, 2])
def test_a_year_of_orders_ends_where_the_backtest_does_but_for_what_is_explained(scratch, lag):
    days = exchange_calendars.get_calendar("XNYS", start="2020-12-15", end="2021-12-31").sessions
    table = prices(len(days) - 1, 3, volatility=0.015).set_axis(days)
    mix = {"A": 0.5, "B": 0.3, "C": 0.2}
    options = {"rebalance": "monthly", "lag": lag, "calendar": "XNYS", "trade_from": "2020-12-31"}
    broker = Broker({"cash": 1e5}, fee=0.001)
    deposited, wrong, corrected = days.get_indexer(["2021-04-14", "2021-08-10", "2021-08-16"])
    missed = days.get_loc("2021-05-28") - lag

    def happenings(k, seen):
        if k == deposited:
            broker.holdings["cash"] += 20_000
        if wrong <= k < corrected:
            seen = seen.copy()
            seen.iloc[wrong:, 0] *= 1.03
        return seen

    first = days.get_loc("2020-12-31") - lag
    journal = follow(table, mix, broker, first, [missed], happenings, **options)

    summary = journal.summary
    backtest = mtportfolio.backtest(table, mix, **options).wealth.iloc[:, 0] * 1e5
    assert summary["backtest"] == pytest.approx(backtest.iloc[-1], rel=1e-9)
    assert summary["account"] == pytest.approx(broker.value(table.iloc[-1]), rel=1e-12)
    assert summary["account"] - backtest.iloc[-1] == pytest.approx(journal.gap.sum(), abs=1e-6)
    assert summary["net_flows"] == pytest.approx(20_000, abs=1e-6)
    grown = 20_000 * backtest.iloc[-1] / backtest["2021-04-14"]
    assert journal.gap["flows"] == pytest.approx(grown, rel=0.02)
    assert abs(journal.gap["rounding"]) < 200
    assert journal.days.index[journal.days["missed"]].tolist() == [pd.Timestamp("2021-05-28")]
    assert not journal.days["missed_trades"][:"2021-05-27"].any()
    assert journal.gap["missed_trades"] != 0
    assert [day["date"] for day in summary["days"] if day["history_changed"]] == ["2021-08-16"]
    assert journal.days["restated"].abs().idxmax() == pd.Timestamp("2021-08-16")
    assert len({order["trade_at"] for order in summary["orders"]}) == 13  # With the deposit's


class RealBroker(Broker):
    """Fills away from the close, charges a commission, and pays dividends three weeks late."""

    def __init__(self, holdings, fee):
        super().__init__(holdings, fee)
        self.random = np.random.default_rng(1)
        self.dividends = {}
        self.extras = defaultdict(float)  # By day, the cash that a backtest does not have
        self.fees = {}

    def close(self, day, prices):
        self.holdings["cash"] += self.dividends.get(day, 0.0)
        self.extras[day] += self.dividends.get(day, 0.0)
        trades = self.waiting.get(f"{day:%Y-%m-%d}")
        if trades is None:
            return
        fills = prices * self.random.normal(1 + 0.001 * np.sign(trades), 0.002)
        commission = 2.0 * (trades != 0).sum()
        self.extras[day] -= commission + trades @ (fills - prices)
        self.fees[day] = self.fee * trades.abs() @ fills
        self.holdings["cash"] -= commission
        super().close(day, fills)


def test_a_year_with_real_fills_commissions_dividends_and_a_split(scratch):
    days = exchange_calendars.get_calendar("XNYS", start="2020-12-15", end="2021-12-31").sessions
    total_return = prices(len(days) - 1, 3, volatility=0.008).set_axis(days)
    # What each day's event does to the quoted price. C pays over 1% of the account at once.
    steps = pd.DataFrame(1.0, days, total_return.columns)
    steps.iloc[40:230:63, 0] = 0.99
    steps.iloc[100, 2] = 0.92
    split_day = days[150]
    steps.loc[split_day, "B"] = 1 / 4
    quoted = total_return * steps.cumprod()
    mix = {"A": 0.5, "B": 0.3, "C": 0.2}
    options = {"rebalance": "monthly", "calendar": "XNYS", "trade_from": "2020-12-31"}
    broker = RealBroker({"cash": 1e5}, fee=0.001)
    asked = {70: {"deposit": 500}, 180: {"withdraw": 8000}}
    moved = {70: 500, 120: 20_000, 215: -8000}  # The withdrawal waits through a rebalance.

    for k in range(days.get_loc("2020-12-30"), len(days)):
        day = days[k]
        if day == split_day:
            broker.holdings["B"] *= 4
        elif steps.loc[day].min() < 1:
            due = broker.holdings.drop("cash") @ (quoted.loc[day] * (1 / steps.loc[day] - 1))
            broker.dividends[days[k + 15]] = due
            broker.extras[day] -= due
        broker.close(day, quoted.loc[day])
        broker.holdings["cash"] += moved.get(k, 0)
        adjusted = total_return[: k + 1] * steps[: k + 1].prod()
        given = options | asked.get(k, {}) | {"holdings": broker.holdings, "end": day}
        orders = mtportfolio.orders(adjusted, mix, journal="journal", **given)
        assert orders.doubts == [], day
        assert orders.summary["set_aside"] == pytest.approx(8000 * (180 <= k < 215))
        broker.send(orders)

    journal = mtportfolio.open_journal("journal")
    summary = journal.summary
    wealth = mtportfolio.backtest(total_return, mix, **options).wealth.iloc[:, 0]
    backtest = wealth.iloc[-1] * 1e5
    value = broker.value(quoted.iloc[-1])
    assert (summary["account"], summary["backtest"]) == pytest.approx((value, backtest), rel=1e-9)
    assert journal.gap.sum() == pytest.approx(value - backtest, abs=1e-6)
    assert (summary["paid_in"], summary["taken_out"]) == pytest.approx((20_500, 8000))
    assert summary["gain"] == pytest.approx(value - 112_500)
    assert parts(journal).keys() == {"flows", "costs_and_income", "rounding"}
    extras = pd.Series(broker.extras)
    # The backtest pays fees only at the ends of months, and shows the last of them a day later.
    month_ends = days[:-1][np.diff(days.month) != 0]
    extras = extras.sub(pd.Series(broker.fees).drop(month_ends), fill_value=0)
    grown = extras * wealth.iloc[-1] / wealth.reindex(extras.index, fill_value=1)
    assert journal.gap["costs_and_income"] == pytest.approx(grown.sum(), abs=0.5)
    assert abs(journal.gap["rounding"]) < 300
    amounts = pd.DataFrame(summary["events"]).groupby("kind")["amount"].sum()
    dividends = sum(broker.dividends.values())
    assert amounts["dividend"] == pytest.approx(dividends)
    assert amounts["income"] == pytest.approx(dividends, rel=0.05)
    [split] = [event for event in summary["events"] if event["kind"] == "split"]
    assert (split["date"], split["detail"]) == (f"{split_day:%Y-%m-%d}", "B, 4-for-1")


def test_pending_orders_are_not_ordered_again(scratch):
    table = dated({"A": [10.0] * 10, "B": [10.0] * 10})
    for holdings, expected in (({"A": 700, "B": 300}, [-100, 100]), ({"cash": 1e4}, [400, 600])):
        shutil.rmtree("journal", ignore_errors=True)
        journal = follow(table, MIX, Broker({"cash": 0, **holdings}), lag=3)
        assert sorted(order["trade"] for order in journal.summary["orders"]) == expected
    with pytest.raises(mtportfolio.InputError, match="--journal"):
        mtportfolio.orders(table, MIX, holdings={"cash": 1e4}, lag=2)


def test_a_pending_withdrawal_is_not_invested_again(scratch):
    table = dated({"A": [10.0] * 4, "B": [10.0] * 4})
    options = {"holdings": {"A": 600, "B": 400}, "lag": 2, "journal": "journal", "fee_bps": 0}
    assert (
        mtportfolio.orders(table[:3], MIX, withdraw=1000, **options).trades["trade"].sum() == -100
    )
    assert mtportfolio.orders(table, MIX, **options).summary["trades"] == []


def test_a_week_that_a_holiday_ends_early_leaves_nothing_pending(scratch):
    days = pd.date_range("2021-03-05", periods=4, freq="7D").append(
        pd.DatetimeIndex(["2021-04-01"])
    )
    table = pd.DataFrame(10.0, days, ["A", "B"])
    options = {"journal": "journal", "fee_bps": 0}
    first = mtportfolio.orders(table[:4], MIX, holdings={"cash": 1e4}, **options)
    assert first.summary["trade_at"] == "2021-04-02"  # Good Friday
    second = mtportfolio.orders(table, MIX, holdings={"A": 600, "B": 400}, **options)
    assert second.trades["after"].tolist() == second.trades["held"].tolist() == [600, 400]
    assert not mtportfolio.open_journal("journal").days["missed"].any()


@pytest.mark.parametrize("strategy", ["mt-eg", "olmar"])
def test_an_account_that_trades_at_the_prices_that_it_saw_has_no_gap(scratch, strategy):
    table = prices(15)
    options = {"lag": 0, "fractional": True, "trade_from": table.index[3], "journal": "journal"}
    holdings = {"cash": 1e6}
    for k in range(3, len(table)):
        found = mtportfolio.orders(table[: k + 1], strategy, holdings=holdings, **options)
        holdings = {**found.trades["after"], "cash": found.summary["cash_after"]}
    journal = mtportfolio.open_journal("journal")
    assert not journal.days["missed"].any()
    np.testing.assert_allclose(journal.gap, 0, atol=0.01)


def test_a_small_overdraft_is_paid_back_at_the_next_rebalance(scratch):
    table = dated({"A": [10.0] * 4, "B": [10.0] * 4})
    Path("mine.csv").write_text("asset,shares\nA,600\nB,400\ncash,-100\n")

    def trades(holdings="mine.csv", **options):
        found = mtportfolio.orders(table, MIX, holdings=holdings, fee_bps=0, **options)
        return found.trades["trade"].tolist()

    assert trades(journal="journal") == [-6, -4]
    assert trades(journal="journal", rebalance="yearly") == [0, 0]
    for refused in ({}, {"journal": "journal", "holdings": {"A": 600, "cash": -2000}}):
        with pytest.raises(mtportfolio.InputError):
            trades(**refused)


RISING = dated({"A": [10.0, 10, 10, 10, 12, 12], "B": [10.0] * 6})


def parts(journal):
    return {part: money for part, money in journal.gap.round(6).items() if money}


def test_a_missed_trade_by_hand(scratch):
    broker = Broker({"cash": 1e4})
    broker.send = lambda orders: None
    # The backtest has 6,000 in A when that rises by a fifth.
    assert parts(follow(RISING, MIX, broker)) == {"missed_trades": -1200}


def test_an_account_that_makes_every_listed_trade_misses_none(scratch):
    table = prices(30)
    journal = follow(table, "ucrp", Broker({"cash": 5000}), band=0.02, trade_from=table.index[3])
    assert journal.gap["missed_trades"] == 0 != journal.gap["rounding"]


def test_rounding_by_hand(scratch):
    # 500 shares of A where the backtest has 600
    journal = follow(RISING, MIX, Broker({"cash": 1e4}), lot_size=250, rebalance="yearly")
    assert parts(journal) == {"rounding": -200}


def events(journal):
    found = journal.summary["events"]
    return [(one["date"], one["kind"], one["amount"], round(one["effect"], 6)) for one in found]


def test_a_start_from_other_weights_by_hand(scratch):
    table = dated({"A": [10.0, 10, 10, 12, 12, 12], "B": [10.0] * 6})
    journal = follow(table, MIX, Broker({"A": 500, "B": 500, "cash": 0}), fractional=True)
    # The backtest has 1,000 more in A when that rises by a fifth.
    assert parts(journal) == {"start": -200}
    assert events(journal) == [("2024-01-03", "start", 2000, -200)]


@pytest.mark.parametrize("lag", [0, 1, 2])
def test_the_first_fee_is_the_starts_unless_the_backtest_pays_it_too(scratch, lag):
    table = dated({"A": [10.0] * 7, "B": [10.0] * 7})
    fee = 1e4 - 1e4 / 1.01

    def gap(table, **options):
        shutil.rmtree("journal", ignore_errors=True)
        broker = Broker({"cash": 1e4}, fee=0.01)
        send = broker.send
        if lag == 0:
            broker.send = lambda orders: (send(orders), broker.close(table.index[2], table.iloc[2]))
        journal = follow(
            table, MIX, broker, lag=lag, fractional=True, rebalance="yearly", **options
        )
        return {part: money for part, money in journal.gap.items() if abs(money) > 1e-4}

    assert gap(table) == pytest.approx({"start": -fee})
    assert gap(table, trade_from=table.index[2 + lag]) == {}
    if lag:  # The backtest shows the fee on the day after its close.
        found = gap(table[: 3 + lag], trade_from=table.index[2 + lag])
        assert found == pytest.approx({"costs_and_income": -fee})


def test_commissions_are_inside_the_gap(scratch):
    broker = Broker({"cash": 1e4})

    def charge(k, seen):
        broker.holdings["cash"] -= 4 * (k == 3)
        return seen

    journal = follow(RISING, MIX, broker, happenings=charge, rebalance="yearly")
    assert journal.summary["net_flows"] == 0
    assert journal.summary["gap"] == pytest.approx(-4)
    assert journal.gap["costs_and_income"] == pytest.approx(-4 * 1.12)


def test_a_change_of_strategy_by_hand(scratch):
    options = {"journal": "journal", "fee_bps": 0, "rebalance": "yearly"}
    for days in (3, 4, 5):
        mtportfolio.orders(RISING[:days], MIX, holdings={"A": 600, "B": 400}, **options)
    mtportfolio.orders(RISING, {"B": 1}, holdings={"A": 600, "B": 400}, **options)
    journal = mtportfolio.open_journal("journal")
    assert parts(journal) == {"strategy_changes": 1200}
    assert events(journal) == [("2024-01-08", "strategy_change", None, 1200)]


def test_the_page_opens_with_the_money_and_shows_names_as_text(scratch):
    table = RISING.rename(columns={"A": "<b>A"})
    broker = Broker({"cash": 1e4})
    broker.send = lambda orders: None
    follow(table, "ucrp", broker, rebalance="yearly")
    page = mtportfolio.report("journal").read_text(encoding="utf-8")
    [answers] = re.findall(r'<div class="answers">.*?</div>\s*</div>', page, re.DOTALL)
    headlines = re.findall(r"<b>[^<\d]*([\d,.]+\d)", answers)
    assert headlines == ["10,000.00", "0.00", "1,000.00"]
    assert "<b>A" not in page


def test_a_deposit_by_hand(scratch):
    broker = Broker({"cash": 1e4})

    def deposit(k, seen):
        if k == 3:
            broker.holdings["cash"] += 1120
        return seen

    journal = follow(RISING, MIX, broker, happenings=deposit, rebalance="yearly", lot_size=1000)
    assert journal.summary["net_flows"] == 1120
    assert journal.gap["flows"] == pytest.approx(1120)  # It was never invested.


FLAT = dated({"A": [100.0] * 30, "B": [100.0] * 30})
SAVER = {"journal": "journal", "rebalance": "yearly"}


def saver(day, cash, table=FLAT, shares=(2400, 1600), **options):
    holdings = {"A": shares[0], "B": shares[1], "cash": cash}
    end = table.index[day]
    return mtportfolio.orders(table, MIX, holdings=holdings, end=end, **SAVER, **options)


def finds_deposit(orders):
    return "deposit-found" in [notice.code for notice in orders.notices]


def paid_in_and_gain():
    summary = mtportfolio.open_journal("journal").summary
    return pytest.approx((summary["paid_in"], summary["gain"]), abs=1e-6)


@pytest.mark.parametrize(("day", "deposit"), [(3, 1500), (3, 25), (25, 100)])
def test_a_small_deposit_that_was_not_stated_is_no_gain(scratch, day, deposit):
    saver(2, 50)
    found = saver(day, 50 + deposit)
    assert finds_deposit(found)
    assert found.summary["trades"] == []
    assert paid_in_and_gain() == (deposit, 0)
    assert mtportfolio.open_journal("journal").summary["paid_in_unstated"] == deposit


def test_a_small_deposit_that_was_spent_at_once_is_no_gain(scratch):
    saver(2, 0, fee_bps=0)
    assert finds_deposit(saver(3, 0, shares=(2415, 1600), fee_bps=0))
    assert paid_in_and_gain() == (1500, 0)


def test_a_stated_deposit_makes_the_rest_income_unless_it_is_large(scratch):
    saver(2, 0)
    assert not finds_deposit(saver(3, 1500, deposit=0))
    assert not finds_deposit(saver(3, 1500))  # A second run keeps what was stated.
    assert paid_in_and_gain() == (0, 1500)
    saver(3, 1500, deposit=1000)
    assert paid_in_and_gain() == (1000, 500)
    assert finds_deposit(saver(3, 50_000, deposit=0))
    assert paid_in_and_gain() == (50_000, 0)


@pytest.mark.parametrize("deposit", [0, 1500])
def test_a_dividend_that_the_prices_showed_is_income_once(scratch, deposit):
    adjusted = FLAT.assign(A=99.5)  # A pays 0.50 a share.
    saver(2, 0)
    for day in (3, 4, 5):
        saver(day, 0, adjusted)
    assert finds_deposit(saver(12, 1200 + deposit, adjusted)) == bool(deposit)
    assert paid_in_and_gain() == (deposit, 0)
    assert finds_deposit(saver(13, 2400 + deposit, adjusted))
    assert paid_in_and_gain() == (deposit + 1200, 0)


def test_interest_that_is_paid_monthly_is_income(scratch):
    for day in (2, 10, 23):
        saver(day, 10_000)
    assert not finds_deposit(saver(24, 10_030))
    assert paid_in_and_gain() == (0, 30)


def test_a_fee_that_the_broker_did_not_charge_is_no_deposit(scratch):
    saver(2, 0, shares=(2000, 2000), force=True)
    assert not finds_deposit(saver(3, 100, shares=(2399, 1600)))
    assert paid_in_and_gain() == (0, 0)


@pytest.mark.parametrize("fee", [0, 0.01])
def test_a_brokers_interest_is_set_against_that_of_the_backtest(scratch, fee):
    options = SAVER | {"cash_rate": 0.04, "annual_fee": fee, "lag": 0, "fee_bps": 0}
    options["cash"] = True
    days = FLAT.index[2::5]
    for day in days:
        years = (day - days[0]).days / 365.25
        charged = 1e5 * fee * years
        holdings = {"A": 500, "cash": 50_000 * 1.04**years - charged}
        mtportfolio.orders(
            FLAT, "fixed-mix:A=0.5", holdings=holdings, end=day, trade_from=days[0], **options
        )
    gap = mtportfolio.open_journal("journal").gap
    assert gap["costs_and_income"] == pytest.approx(-charged, abs=0.2)
    assert gap.drop("costs_and_income").abs().max() < 0.2


def test_the_weights_now_stand_beside_the_target_and_those_after_the_trades(scratch):
    def allocation(cash, **options):
        found = saver(2, cash, shares=(70, 20), fee_bps=0, **options)
        figures = {key: list(one.values()) for key, one in found.summary["allocation"].items()}
        [row] = [line for line in repr(found).splitlines() if line.startswith("B ")]
        assert row.split()[1:] == [f"{weights[1]:.2%}" for weights in figures.values()]
        return {key: pytest.approx(weights) for key, weights in figures.items()}

    target = [0.6, 0.4]
    bought = {"now": [0.7, 0.2], "target": target, "after": [0.7, 0.3]}
    assert allocation(1000, buy_only=True) == bought
    assert allocation(0, buy_only=True) == {"now": [7 / 9, 2 / 9], "target": target}
    assert allocation(1000) == {"now": [0.7, 0.2], "target": target, "backtest": target}
    assert allocation(1000, force=True, max_weight=0.55)["target"] == [0.55, 0.45]


def test_a_revised_price_by_hand(scratch):
    def wrong_for_a_day(k, seen):
        return seen.replace(12, 11) if k == 4 else seen

    journal = follow(RISING, MIX, Broker({"cash": 1e4}), 2, (), wrong_for_a_day, rebalance="yearly")
    assert journal.days["revised_prices"].round(6).tolist() == [0, 0, -600, 0]
    assert parts(journal) == {}


def test_a_split_is_neither_a_trade_nor_a_flow(scratch):
    options = {"journal": "journal", "rebalance": "yearly", "fee_bps": 0}
    mtportfolio.orders(RISING[:4], MIX, holdings={"A": 600, "B": 400}, **options)
    mtportfolio.orders(RISING / [4, 1], MIX, holdings={"A": 2400, "B": 400}, **options)
    assert parts(mtportfolio.open_journal("journal")) == {}


def test_a_second_run_on_a_day_replaces_the_first(scratch):
    options = {"journal": "journal", "lag": 2, "fee_bps": 0}
    for cash in (5000, 1e4, 1e4):
        found = mtportfolio.orders(RISING[:3], MIX, holdings={"cash": cash}, **options)
        assert found.trades["trade"].sum() == cash / 10
    assert (
        mtportfolio.orders(RISING[:4], MIX, holdings={"cash": 1e4}, **options).summary["trades"]
        == []
    )
    assert mtportfolio.open_journal("journal").days["account"].tolist() == [1e4, 1e4]
    with pytest.raises(mtportfolio.InputError, match="2024-01-04"):
        mtportfolio.orders(RISING[:3], MIX, holdings={"cash": 1e4}, **options)


@pytest.mark.parametrize("survived", [0, 1])
def test_a_run_that_is_killed_leaves_the_journal_whole(scratch, monkeypatch, survived):
    before = follow(RISING[:5], MIX, Broker({"cash": 1e4})).summary
    renames = [os.replace] * survived

    def replace(*paths):
        if not renames:
            shutil.copytree("journal", "killed")  # With its draft, as a kill leaves it
            raise KeyboardInterrupt
        renames.pop()(*paths)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace)
        with pytest.raises(KeyboardInterrupt):
            mtportfolio.orders(RISING, MIX, holdings={"A": 1}, journal="journal", fee_bps=0)
    assert mtportfolio.open_journal("killed").summary == before
    mtportfolio.orders(RISING, MIX, holdings={"A": 1}, journal="killed")
    assert len(mtportfolio.open_journal("killed").days) == 4


def test_other_folders_and_damaged_journals_are_refused(scratch):
    Path("notes.txt").write_text("mine")
    for folder in (".", "notes.txt"):
        with pytest.raises(mtportfolio.InputError, match=r"notes\.txt"):
            mtportfolio.orders(RISING, MIX, holdings={"cash": 1}, journal=folder)
    shutil.copytree(STORED / "deposit", "journal")
    entry = min(Path("journal/days").iterdir())
    for content in ("{", '{"format": 3}', '{"format": 1}'):
        entry.write_text(content)
        with pytest.raises(mtportfolio.InputError, match=entry.name):
            mtportfolio.report("journal")


def test_a_journal_of_format_1_gives_its_report_and_goes_on(scratch):
    shutil.copytree(STORED / "deposit", "journal")
    assert cli("report", "journal").exit_code == 0
    summary = json.loads(Path("journal/summary.json").read_text())
    assert summary == mtportfolio.open_journal("journal").summary
    assert (summary["account"], summary["backtest"]) == pytest.approx((12_200, 11_200))
    assert parts(mtportfolio.open_journal("journal")) == {"flows": 1000}
    assert "12,200.00" in Path("journal/report.html").read_text(encoding="utf-8")

    longer = dated({"A": [*RISING["A"], 12], "B": [10.0] * 7})
    holdings = {"A": 600, "B": 400, "cash": 1000}
    options = {"rebalance": "yearly", "fee_bps": 0, "end": "2024-01-09"}
    found = mtportfolio.orders(longer, MIX, holdings=holdings, journal="journal", **options)
    assert found.doubts == []


def test_a_withdrawal_of_format_1_is_still_set_aside(scratch):
    shutil.copytree(STORED / "withdrawal", "journal")
    table = dated({"A": [10.0] * 7, "B": [10.0] * 7})
    options = {"journal": "journal", "fee_bps": 0, "rebalance": "yearly", "force": True}
    for days, cash in ((6, 1000), (7, 0)):
        holdings = {"A": 540, "B": 360, "cash": cash}
        end = table.index[days - 1]
        found = mtportfolio.orders(table, MIX, holdings=holdings, end=end, **options)
        assert (found.doubts, found.summary["trades"], found.summary["set_aside"]) == ([], [], cash)
    assert mtportfolio.open_journal("journal").summary["taken_out"] == 1000


LEARNT = prices(30, 4, volatility=0.01)


def after_upgrade(stored, table=LEARNT, **options):
    shutil.rmtree("journal", ignore_errors=True)
    shutil.copytree(STORED / stored, "journal")
    options |= {"holdings": {"cash": 1e5}, "journal": "journal", "end": table.index[-1]}
    return mtportfolio.orders(table, **options)


@pytest.mark.parametrize(
    ("stored", "options", "released_weights"),
    [
        ("styles", {}, [0.118205, 0.37221, 0.353291, 0.156295]),
        ("borrowing", {"learn_from": "history"}, [0.153797, 0.21594, 0.211404, 0.418859]),
        ("borrowing", {}, [0.153797, 0.21594, 0.211404, 0.418859]),
    ],
)
def test_an_upgrade_does_not_turn_an_account_over(scratch, stored, options, released_weights):
    found = after_upgrade(stored, **options)
    assert found.doubts == []
    np.testing.assert_allclose(found.weights, released_weights, atol=1e-6)


@pytest.mark.parametrize(
    ("stored", "typed", "expected"),
    [
        ("styles", {"learn_from": "history"}, ("auto", ["history"])),
        ("borrowing", {"learn_from": "none"}, ("market", [])),
        ("borrowing", {"slots": "styles"}, ("styles", [])),
    ],
)
def test_slots_that_are_typed_are_a_change_and_are_then_kept(scratch, stored, typed, expected):
    first = after_upgrade(stored, LEARNT[:-1], **typed)
    assert first.doubts == ["strategy-changed"]
    second = mtportfolio.orders(LEARNT, holdings={"cash": 1e5}, journal="journal", end="2021-02-15")
    assert second.doubts == []
    for options in (first.summary["options"], second.summary["options"]):
        assert (options["slots"], options["learn_from"]) == expected


def test_a_new_ticker_regroups_a_journal_of_format_1(scratch):
    table = LEARNT.assign(AA=LEARNT["A"][-2:], AB=LEARNT["B"][-2:])
    assert after_upgrade("styles", table).doubts == ["strategy-changed"]


def test_a_provisional_sale_is_a_missed_trade_and_not_rounding(scratch):
    # The backtest sells B after two days without a price, and so has twice as much in A's rise.
    table = dated({"A": [100.0] * 7 + [110], "B": [100.0] * 4 + [None] * 4})
    options = {"fee_bps": 0, "delist_after": 2, "holdings": {"A": 500, "B": 500, "cash": 0}}
    for day in table.index[3:]:
        mtportfolio.orders(table[:day], "ucrp", journal="account", end=day, **options)
    journal = mtportfolio.open_journal("account")
    assert journal.gap["missed_trades"] == pytest.approx(-5000)
    assert journal.gap["rounding"] == pytest.approx(0, abs=1e-6)
    assert [event["amount"] for event in journal.summary["events"]] == [50_000]
