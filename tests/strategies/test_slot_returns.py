"""The slots' returns are what the learner saw, so a streaming learner finds its weights again."""

import numpy as np
import pandas as pd
import pytest

import mtportfolio
from mtportfolio.errors import InputError
from mtportfolio.learn import MTEG

DAYS = pd.bdate_range("2020-01-01", periods=151)
GROWTH = np.random.default_rng(0).normal(1, 0.01, (151, 7))
PRICES = pd.DataFrame(100 * GROWTH.cumprod(axis=0), DAYS, list("ABCDEFG"))
TASKS = {"alone": ["G"], "first": ["C", "A", "B"], "second": ["D", "E", "F"]}


def replayed(returns, lag, **settings):
    tasks = len(returns.columns.unique("task"))
    relatives = 1 + returns.to_numpy().reshape(len(returns), tasks, -1)
    learner, played = MTEG(*relatives.shape[1:], **settings), []
    for t in range(len(relatives)):
        played.append(learner.predict())
        if t >= lag:
            r, x = relatives[t - lag], played[t - lag]
            learner.update(np.nan_to_num(-r / (r * x).sum(axis=1, keepdims=True)))
    return np.reshape(played, returns.shape)


@pytest.mark.parametrize(
    ("strategy", "settings", "lag"),
    [("mt-eg", {}, 0), ("mt-eg:b=3", {"b": 3}, 2), ("mt-eg:eta=2", {"eta": 2}, 1)],
)
@pytest.mark.parametrize(
    "options",
    [
        {"slots": "styles"},
        {"slots": "styles", "rebalance": "weekly", "max_weight": 0.3},
        {"slots": "rank:5:2", "cash": True},
        {"slots": "position"},
        {"signals": {"recent": PRICES.pct_change(5)}},
        {"slots": "market", "learn_from": "none", "tasks": {"all": list(PRICES)}},
        {"slots": "styles", "tasks": "weekday"},
    ],
)
def test_a_replay_has_the_strategys_weights(strategy, settings, lag, options):
    result = mtportfolio.backtest(
        PRICES, ["ucrp", strategy], lag=lag, **{"tasks": TASKS, **options}
    )
    returns, weights = result.slot_returns(), result.slot_weights()
    assert returns.columns.equals(weights.columns)
    assert returns.index.equals(weights.index)
    np.testing.assert_allclose(replayed(returns, lag, **settings), weights, atol=1e-9)


def test_a_run_that_saves_only_some_weights_still_gives_them_all(monkeypatch, scratch):
    monkeypatch.setattr("mtportfolio.strategies.multitask.batch._MAX_SLOT_WEIGHTS", 2000)
    result = mtportfolio.backtest(PRICES, "mt-eg:b=3", tasks=TASKS, slots="styles")
    weights = result.slot_weights()
    np.testing.assert_allclose(replayed(result.slot_returns(), 1, b=3), weights, atol=1e-9)
    saved = mtportfolio.open_run(result.save("run", report=False)).slot_weights()
    np.testing.assert_allclose(saved, weights[::3], atol=1e-6)


def test_a_slot_of_one_asset_has_its_returns_once_it_is_listed():
    prices = PRICES.assign(A=PRICES["A"][40:])
    options = {"tasks": TASKS, "slots": "position", "trade_from": DAYS[20]}
    found = mtportfolio.backtest(prices, "mt-eg", **options).slot_returns("mt-eg")["first"]
    expected = (prices / prices.shift() - 1).loc[found.index, TASKS["first"]]
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_market_wide_slots_are_the_same_for_every_task():
    returns = mtportfolio.backtest(PRICES, "mt-eg", tasks=TASKS).slot_returns()
    pd.testing.assert_frame_equal(returns["first"], returns["second"])


def test_they_need_slots_and_a_fresh_run(scratch):
    result = mtportfolio.backtest(PRICES, ["mt-eg", "ucrp"], tasks=TASKS)
    with pytest.raises(InputError, match="multitask"):
        result.slot_returns("ucrp")
    with pytest.raises(InputError, match=r"config\.toml"):
        mtportfolio.open_run(result.save("run", report=False)).slot_returns()
