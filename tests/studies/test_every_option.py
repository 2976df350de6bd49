"""Every option of a run changes its figures, is refused, or is named in a notice."""

import re

import numpy as np
import pandas as pd
import pytest
from markets import GROUPS, prices, volumes

import mtportfolio
from mtportfolio.options import ReadingOptions, TradingOptions, declared, flag

TABLE = prices(90, volatility=0.01)
DAYS = TABLE.index
VALUES = {
    "tasks": "one",
    "slots": "market",
    "learn_from": prices(200, seed=4, volatility=0.01).shift(-300, "D"),
    "add_slot": "ucrp",
    "graph": [("x", "y", 1)],
    "fee_bps": 25,
    "lag": 2,
    "rebalance": "monthly",
    "cash": True,
    "cash_rate": 0.03,
    "delist_after": 3,
    "delist_haircut": 0.3,
    "periods_per_year": 365,
    "signals": {"s": prices(90, seed=5)},
    "signal_speed": 0.5,
    "asset_fees": {"A": 50},
    "aum": 1e6,
    "volume": volumes(TABLE),
    "impact": 2,
    "max_participation": 0.01,
    "max_weight": 0.12,
    "group_limits": pd.DataFrame({"group": ["x"], "min": [0.5], "max": [1]}),
    "max_group_weight": 0.34,
    "max_turnover": 0.1,
    "min_trade": 0.01,
    "band": 0.05,
    "max_leverage": 2,
    "borrow_fee": 0.02,
    "margin_spread": 0.02,
    "maintenance_margin": 0.3,
    "trend": 20,
    "target_volatility": 0.02,
    "initial": 1000,
    "flows": "500/monthly",
    "flows_at": "start",
    "early_flows": "skip",
    "inflation": 0.03,
    "annual_fee": 0.01,
    "group_weights": "fixed",
    "membership": pd.DataFrame({"asset": list("ABCDEFGH"), "start": DAYS[0], "end": None}),
    "index": "A",
    "index_yield": 0.02,
    "risk_free": pd.Series(3.0, DAYS),
    "factors": prices(90, assets=2, seed=6, volatility=0.01).pct_change().dropna(),
    "trade_from": DAYS[30],
    "market_values": TABLE * 1e6,
    "weights_dated": "held",
    "values": "relatives",
    "start": DAYS[10],
    "end": DAYS[-10],
    "assets": "A,B,D,E",
    "price_column": "A",
    "lowest_frequency": True,
    "currency": "EUR",
    "currencies": dict.fromkeys(TABLE, "EUR"),
    "fx": pd.DataFrame({"EURUSD": 1.1}, DAYS),
    "repair": True,
}
# These are obeyed by every run, and have nothing to change in a table that is already in memory.
ONLY_FOR_FILES = {"date_order", "decimal", "encoding", "sheet"} | {
    "accept_yahoo",
    "offline",
    "refresh",
}
ONLY_FOR_ORDERS = {"calendar"}  # In a backtest it dates the next weights.
NEVER_LOOK_BACK = ("buy-and-hold", "ucrp")
ABOUT_INPUTS = (
    "options",
    "command",
    "notices",
    "notice_details",
    "fingerprint",
    "data_fingerprint",
)


def run(strategy, **options):
    return mtportfolio.backtest(TABLE, strategy, **{"tasks": GROUPS, **options}).summary


def figures(summary):
    return {key: value for key, value in summary.items() if key not in ABOUT_INPUTS}


def test_no_option_is_left_out():
    every = {*declared(TradingOptions), *declared(ReadingOptions)}
    assert every == {*VALUES, *ONLY_FOR_FILES, *ONLY_FOR_ORDERS}


@pytest.mark.parametrize("strategy", [*NEVER_LOOK_BACK, "momentum", "mt-eg"])
def test_each_option_acts_or_says_that_it_cannot(strategy):
    plain = run(strategy)
    silent = []
    for name, value in VALUES.items():
        try:
            changed = run(strategy, **{name: value})
        except mtportfolio.InputError:
            continue
        news = " ".join(set(changed["notices"]) - set(plain["notices"]))
        is_named = flag(name) in news or (name == "repair" and news)
        is_moot = name == "lag" and strategy in NEVER_LOOK_BACK
        if figures(changed) == figures(plain) and not is_named and not is_moot:
            silent.append(name)
    assert silent == []


@pytest.mark.parametrize("seed", range(8))
def test_an_option_that_is_said_to_have_no_effect_has_none(seed):
    random = np.random.default_rng(seed)
    strategy = random.choice([*NEVER_LOOK_BACK, "momentum", "mt-eg"])
    usable = ["slots", "add_slot", "graph", "rebalance", "delist_haircut", "signals", "cash"]
    usable += ["signal_speed", "market_values", "weights_dated", "max_weight", "trend"]
    options = {name: VALUES[name] for name in random.choice(usable, 5, replace=False).tolist()}
    found = run(str(strategy), **options)
    said = " ".join(
        one["text"] for one in found["notice_details"] if one["code"] == "unused-option"
    )
    unused = re.findall("--[a-z-]+", said)
    acting = {name: value for name, value in options.items() if flag(name) not in unused}
    wealth = [one["final_wealth"] for one in run(str(strategy), **acting)["strategies"].values()]
    assert [one["final_wealth"] for one in found["strategies"].values()] == pytest.approx(wealth)
