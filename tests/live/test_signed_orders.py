"""Orders and the journal of an account that is short or in debt."""

import numpy as np
import pandas as pd
import pytest
from markets import GROUPS, dated, prices

import mtportfolio

FLAT = dated({"A": [10, 10, 10], "B": [20, 20, 20], "C": [50, 50, 50]})
LEVERED = {"max_leverage": 2, "cash_rate": 0, "fee_bps": 0, "end": FLAT.index[-1]}


def orders(strategy, holdings, **options):
    return mtportfolio.orders(FLAT, strategy, holdings=holdings, **LEVERED | options)


def test_a_short_sale_is_told_from_a_sale_and_a_cover_from_a_purchase(tmp_path):
    file = tmp_path / "holdings.csv"
    file.write_text("Symbol,Quantity,Market Value\nA,50,500\nB,-10,-200\nC,-4,-200\ncash,,900\n")
    found = orders("fixed-mix:A=-0.3,B=1,C=-0.1", file)
    written = pd.read_csv(found.save(tmp_path / "trades.csv"))
    assert written[["order", "asset", "shares"]].to_numpy().tolist() == [
        ["sell", "A", 50],
        ["short", "A", 30],
        ["cover", "C", 2],
        ["cover", "B", 10],
        ["buy", "B", 50],
    ]
    assert found.summary["cash_after"] == 400
    assert found.summary["before"] == {"value": 1000, "longs": 500, "shorts": 400}
    assert found.summary["after"] == {"value": 1000, "longs": 1000, "shorts": 400}
    assert "140.0%" in repr(found)


@pytest.mark.parametrize("short", ["10,200", "10,-200", "-10,-200"])
def test_a_column_of_sides_gives_the_signs(short, tmp_path):
    file = tmp_path / "holdings.csv"
    text = f"Symbol,Side,Quantity,Market Value\nA,Long,50,500\nB,SHORT,{short}\nCash,,,900\n"
    file.write_text(text)
    assert orders("ucrp", file).trades["held"].tolist() == [50, -10, 0]
    with pytest.raises(mtportfolio.InputError, match=r"max.leverage"):
        orders("ucrp", file, max_leverage=None)
    for unclear in text.replace("Long,50,", "Long,-50,"), text.replace("Long", "Buy"):
        file.write_text(unclear)
        with pytest.raises(mtportfolio.InputError):
            orders("ucrp", file)


def test_debt_is_kept_and_payments_move_every_position():
    held = {"A": 150, "B": -10, "cash": -300}
    mix = "fixed-mix:A=1.5,B=-0.2"
    assert not orders(mix, held).trades["trade"].any()
    waiting = {"rebalance": "yearly"}
    assert orders(mix, held, withdraw=500, **waiting).trades["after"].tolist() == [75, -5, 0]
    paid_in = orders(mix, held | {"cash": 700}, deposit=1000, **waiting)
    assert paid_in.trades["after"].tolist() == [300, -20, 0]
    assert (paid_in.summary["cash_after"], paid_in.summary["cash_weight"]) == (-600, -0.3)
    assert not orders(mix, held, withdraw=1000).trades["after"].any()


def test_the_real_account_meets_its_own_margin_call():
    found = orders("fixed-mix:A=1,B=-1", {"A": 300, "B": -100, "cash": 0}, rebalance="yearly")
    assert found.trades["after"].tolist() == [120, -40, 0]
    assert "margin-call" in [notice.code for notice in found.notices]


@pytest.mark.parametrize("cash", [1013, 1049, 1077, 1190])
def test_rounding_keeps_to_the_gross_limit(cash):
    trades = orders("fixed-mix:A=0.7,B=0.3,C=-1", {"cash": cash}).trades
    sizes = (trades["after"] * trades["price"]).abs()
    assert 2 * cash - 50 < sizes.sum() <= 2 * cash


@pytest.mark.parametrize(
    ("holdings", "options", "named"),
    [
        ({"A": -5, "cash": 500}, {"max_leverage": None}, "max.leverage"),
        ({"A": 50, "B": -5}, {}, "cash"),
        ({"A": -5, "cash": 10}, {}, "owe"),
        ({"A": -5, "cash": 500}, {"buy_only": True}, "buy.only"),
    ],
)
def test_what_cannot_be_traded_is_refused(holdings, options, named):
    with pytest.raises(mtportfolio.InputError, match=named):
        orders("ucrp", holdings, **options)


@pytest.mark.parametrize("limits", [{}, {"rebalance": 3, "max_weight": 0.4, "max_turnover": 40}])
def test_an_account_that_follows_its_orders_is_its_backtest(limits, tmp_path):
    table = prices(52, volatility=0.01)
    strategy = "momentum:short=1,days=10,skip=0,refit=1,within=group"
    options = {"max_leverage": 2, "borrow_fee": 0, "margin_spread": 0, "lag": 0, "tasks": GROUPS}
    options |= limits | {"trade_from": table.index[42]}
    held = pd.Series({"cash": 1e6})
    for day in table.index[42:]:
        asked = {"holdings": held, "fractional": True, "journal": tmp_path, "end": day}
        found = mtportfolio.orders(table, strategy, **asked, **options)
        assert found.doubts == []
        held = pd.concat([found.trades["after"], pd.Series({"cash": found.summary["cash_after"]})])
    backtest = mtportfolio.backtest(table, strategy, **options)
    journal = mtportfolio.open_journal(tmp_path)
    assert backtest.weights().min(axis=None) < -0.3
    assert journal.days["account"].to_numpy() == pytest.approx(1e6 * backtest.wealth.iloc[:, 0])
    assert np.abs(journal.gap).max() < 0.01

    # A short whose row is lost is in doubt.
    later = pd.concat([table, table.iloc[-1:].shift(1, "B")])
    lost = held.drop(held.idxmin())
    asked |= {"holdings": lost, "end": later.index[-1]}
    with pytest.warns(mtportfolio.DataWarning):
        assert "holdings-changed" in mtportfolio.orders(later, strategy, **asked, **options).doubts


@pytest.mark.parametrize("charges", ["daily", "at the end", "twice as much"])
def test_a_brokers_charges_are_set_against_those_of_the_backtest(charges, tmp_path):
    table = prices(14, assets=2, volatility=0.01)
    days = table.index[4:]
    options = {"max_leverage": 3, "borrow_fee": 0.1, "margin_spread": 0.05, "cash_rate": 0.04}
    options |= {"lag": 0, "fee_bps": 0, "trade_from": days[0], "fractional": True}
    shares, cash, accrued, carry = pd.Series(0.0, table.columns), 1e6, 0.0, 0.0
    for day, following in zip(days, [*days[1:], days[-1]], strict=True):
        if charges != "at the end" or day == days[-1]:
            cash, accrued = cash + accrued, 0.0
        asked = {"holdings": {**shares, "cash": cash}, "journal": tmp_path, "end": day}
        found = mtportfolio.orders(table, "fixed-mix:A=1.3,B=-0.8", **asked, **options)
        shares, cash = found.trades["after"], found.summary["cash_after"]
        long, short = shares * table.loc[day]
        years = (following - day).days / 365.25
        fees = years * (0.1 * -short + 0.05 * (long - (long + short + cash)))
        accrued += cash * (1.04**years - 1) - fees * (2 if charges == "twice as much" else 1)
        carry += fees
    gap = mtportfolio.open_journal(tmp_path).gap
    assert carry > 3000
    extra = carry if charges == "twice as much" else 0
    # What the account paid late, or paid extra, has moved with the backtest since.
    slack = 1e-3 if charges == "daily" else 0.1 * carry
    assert gap["costs_and_income"] == pytest.approx(-extra, abs=slack)
    assert gap.drop("costs_and_income").abs().max() < 1


def test_the_proceeds_of_a_short_outside_the_market_are_not_invested():
    with pytest.raises(mtportfolio.InputError, match="ZZZ"):
        orders("fixed-mix:A=1,B=-1", {"ZZZ": -100, "cash": 11_000})


def test_a_dividend_that_a_short_pays_is_no_withdrawal(tmp_path):
    table = dated({"A": [10.0] * 6, "B": [20.0] * 6})
    # B pays 0.30 on the fifth day, which lowers its earlier prices. The short pays a day later.
    adjusted = table.assign(B=19.7)
    for day, known, cash in [(3, table, 1000), (4, adjusted, 1000), (5, adjusted, 985)]:
        options = LEVERED | {"end": table.index[day], "rebalance": "yearly", "journal": tmp_path}
        holdings = {"A": 100, "B": -50, "cash": cash}
        mtportfolio.orders(known, "fixed-mix:A=1,B=-1", holdings=holdings, **options)
    summary = mtportfolio.open_journal(tmp_path).summary
    assert [summary["taken_out"], summary["gain"]] == pytest.approx([0, 0])


def test_a_debt_whose_row_is_lost_is_not_borrowed_again():
    with pytest.raises(mtportfolio.InputError, match="cash"):
        orders("fixed-mix:A=2", {"A": 200})


@pytest.mark.filterwarnings("ignore::mtportfolio.DataWarning")
def test_lost_rows_that_offset_each_other_are_in_doubt(tmp_path):
    table = dated({"A": [10.0] * 5, "B": [20.0] * 5})
    doubts = []
    for day, holdings in [(3, {"A": 100, "B": -50, "cash": 1000}), (4, {"cash": 1000})]:
        options = LEVERED | {"end": table.index[day], "journal": tmp_path, "holdings": holdings}
        doubts.append(mtportfolio.orders(table, "fixed-mix:A=1,B=-1", **options).doubts)
    assert doubts == [[], ["holdings-changed"]]
