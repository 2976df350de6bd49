"""`check` replaces the future of every side table, and leaves what was known."""

import numpy as np
import pandas as pd
import pytest
from markets import GROUPS, prices

import mtportfolio
from mtportfolio.account.targets import on_schedule
from mtportfolio.checks.check import check
from mtportfolio.engine.strategy import ConfiguredStrategy, Strategy, one_by_one
from mtportfolio.market.market import CASH, INDEX, MARKET_VALUE, SIGNAL, VOLUME
from mtportfolio.options import TradingOptions
from mtportfolio.prepare.assemble import prepare
from mtportfolio.view.arrays import ABSENT

TABLE, OTHER = prices(120), prices(120, seed=7)
OPTIONS = {
    "signals": {"s": OTHER},
    "aum": 1e6,
    "volume": OTHER * 1e5,
    "market_values": OTHER * 1e7,
    "index": OTHER["A"],
    "risk_free": OTHER["B"] / OTHER["B"].iloc[0] * 3,
    "membership": {
        asset: (TABLE.index[0], TABLE.index[60] if asset == "B" else None) for asset in TABLE
    },
    "lag": 0,
}


def by_close(view, name):
    """A number from the side table for each close, which is known at that close."""
    market = view.market
    if name == "membership":
        return (view.arrays.status != ABSENT).sum(axis=1)
    if name in market.series:
        return np.append(1, market.series[name])
    return np.nan_to_num(np.log(market.panels[name][:, 0]))


@pytest.mark.parametrize("name", [SIGNAL + "s", VOLUME, MARKET_VALUE, INDEX, CASH, "membership"])
def test_reading_a_side_table_early_fails(name):
    def result(ahead):
        def plan(view):
            targets = np.zeros_like(view.arrays.relatives)
            known = by_close(view, name).take(np.arange(len(targets)) + ahead, mode="clip")
            targets[:, 0] = np.sin(known) ** 2
            targets[:, 2] = 1 - targets[:, 0]
            return on_schedule(view, targets)

        reader = ConfiguredStrategy("reader", Strategy("reader", "", "", one_by_one(plan)), {})
        return check(scenario, lambda: reader).loc["look-ahead", "result"]

    scenario = prepare(mtportfolio.load(TABLE), TradingOptions(**OPTIONS))
    assert (result(0), result(1)) == ("passed", "failed")


@pytest.mark.parametrize("strategy", ["mt-eg-auto", "cap-weighted"])
def test_all_the_side_tables_at_once_raise_no_false_alarm(strategy):
    limits = {"max_weight": 0.2, "max_participation": 0.05, "cash": True}
    found = mtportfolio.check(strategy, TABLE, tasks=GROUPS, **OPTIONS, **limits)
    assert set(found["result"]) == {"passed"}


def test_a_slot_that_is_random_is_not_repeatable():
    def dice(returns):
        return pd.Series({returns.columns[np.random.default_rng().integers(3)]: 1.0})

    found = mtportfolio.check("mt-eg", TABLE, tasks=GROUPS, add_slot=[dice])
    assert found.loc["repeatable", "result"] == "failed"
