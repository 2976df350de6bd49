"""Users' signals as slots, and the table of slots."""

from pathlib import Path

import literal
import numpy as np
import pandas as pd
import pytest
from markets import GROUPS, cli, final, prices

import mtportfolio

TABLE = prices(60)
NOISE = pd.DataFrame(np.random.default_rng(5).normal(size=TABLE.shape), TABLE.index, TABLE.columns)


@pytest.mark.parametrize("lag", [0, 2])
def test_slots_agree_with_literal_accounts(lag):
    signal = NOISE.iloc[3::7].copy() * 1e-15  # Its scale does not matter.
    signal.iloc[:2, 0] = signal.iloc[4, 4] = np.nan
    known = signal.reindex(TABLE.index).ffill().shift(lag)
    options = {"slots": "none", "signals": {"value": signal}, "signal_speed": 0.3, "lag": lag}
    result = mtportfolio.backtest(TABLE, "mt-eg", tasks=GROUPS, **options)
    for group, own in GROUPS.items():

        def grown(bucket, speed, own=own):
            def target(t, values):
                row = known[own].iloc[t] * 1e15
                third = literal.buckets(row.fillna(row.median()).fillna(0).to_numpy(), 3)[bucket]
                return (1 - speed) * values / values.sum() + speed * third if t else third

            return np.log(literal.account(TABLE[own], target, 0.001)[-1]) / result.summary["years"]

        found = result.slot_table().loc[group, "growth_over_hold"]
        assert list(found.index) == ["hold", "value high", "value low"]
        assert list(found) == pytest.approx(
            [0, grown(2, 0.3) - grown(0, 0), grown(0, 0.3) - grown(0, 0)]
        )


@pytest.mark.parametrize("slots", ["styles", "position", "rank:5:3", "none"])
def test_the_signal_that_works_is_learnt_and_one_that_leaks_is_named(slots):
    table = prices(250)
    leak = table.pct_change().shift(-2)
    signals = {"noise": prices(250, seed=9), "leak": leak}
    result = mtportfolio.backtest(
        table, "mt-eg", tasks=GROUPS, slots=slots, signals=signals, signal_speed=1
    )
    assert set(result.slot_weights().iloc[-1].groupby("task").idxmax().str[1]) == {"leak high"}
    (notice,) = (notice for notice in result.notices if notice.code == "signal-look-ahead")
    assert "leak" in notice
    assert "noise" not in notice


def test_a_signal_is_not_known_before_its_date():
    changed = NOISE.copy()
    changed.iloc[30:] *= -1
    one, other = (
        mtportfolio.backtest(TABLE, "mt-eg", signals={"s": s}).weights() for s in (NOISE, changed)
    )
    assert np.abs(one - other).max(axis=1).gt(1e-12).argmax() == 31


@pytest.mark.parametrize(
    ("last", "options", "waits"),
    [
        (1, {"rebalance": "monthly"}, True),
        (1, {"rebalance": "monthly", "lag": 0}, False),
        (1, {}, False),
        (2, {"rebalance": "monthly"}, False),
        (2, {"rebalance": "monthly", "lag": 2}, True),
    ],
)
def test_a_signal_that_just_misses_each_rebalance_is_named(last, options, waits):
    table = prices(150)
    signal = prices(150, seed=1).groupby(table.index.month).nth(-last)
    result = mtportfolio.backtest(table, "ranked", signals={"s": signal}, **options)
    assert ("signal-waits" in {notice.code for notice in result.notices}) == waits


def test_ranked_holds_the_assets_that_the_known_signal_scores_highest():
    signal = NOISE.iloc[3::7].copy()
    signal["A"] = np.nan
    known = signal.reindex(TABLE.index).ffill().shift(1)[:-1]
    strategies = ["ranked:signal=s,top=0.25", "ranked:signal=s,top=0.25,side=low"]
    result = mtportfolio.backtest(TABLE, strategies, signals={"other": NOISE, "s": signal})
    for label, ascending in zip(strategies, (False, True), strict=True):
        expected = (known.rank(axis=1, ascending=ascending) <= 2) / 2
        expected[:4] = 1 / 9  # Until the signal begins
        assert result.weights(label).to_numpy() == pytest.approx(expected.to_numpy())
    assert set(mtportfolio.check("ranked", TABLE, signals={"s": NOISE})["result"]) == {"passed"}


@pytest.mark.parametrize(
    ("strategy", "names"), [("ranked", ""), ("ranked", "ab"), ("ranked:signal=c", "ab")]
)
def test_ranked_needs_one_known_signal(strategy, names):
    with pytest.raises(mtportfolio.InputError, match="signal"):
        final(TABLE, strategy, signals=dict.fromkeys(names, NOISE))


def test_position_slots_are_named_for_their_assets():
    result = mtportfolio.backtest(TABLE, "mt-eg", tasks=GROUPS, slots="position")
    assert list(result.slot_weights()["y"].columns) == ["D", "E", "F"]
    assert result.notices[0].code == "position-slots"
    grown = TABLE.iloc[-1] / TABLE.iloc[0]
    by_hand = np.log(grown["E"] / grown[GROUPS["y"]].mean()) / result.summary["years"]
    assert result.slot_table().loc[("y", "E"), "growth_over_hold"] == pytest.approx(by_hand)


def test_signals_work_from_files_and_configs_and_are_saved(scratch):
    Path("in").mkdir()
    TABLE.to_csv("in/p.csv")
    NOISE.stack().rename_axis(["date", "asset"]).rename("score").to_csv("in/s.csv")
    Path("in/run.toml").write_text('sources = "p.csv"\nsignal = ["value=s.csv"]\n')
    Path("in/table.toml").write_text('sources = "p.csv"\nsignals = {value = "s.csv"}\n')
    wanted = mtportfolio.backtest(TABLE, "mt-eg", signals={"value": NOISE})
    for words in (
        ["in/p.csv", "--signal", "value=in/s.csv"],
        ["--config", "in/run.toml"],
        ["--config", "in/table.toml"],
        ["--config", "run/config.toml"],
    ):
        assert cli("backtest", *words, "-s", "mt-eg", "--no-report", "--out", "run").exit_code == 0
        pd.testing.assert_frame_equal(mtportfolio.open_run("run").slot_table(), wanted.slot_table())


def test_check_scrambles_signals(monkeypatch):
    from mtportfolio.strategies.multitask import universe

    options = {"signals": {"s": NOISE}, "slots": "none"}
    assert set(mtportfolio.check("mt-eg", TABLE, **options)["result"]) == {"passed"}
    honest = universe._new_slots

    def peeking(*given):
        slots = honest(*given)
        slots.ranker.signals[:] = np.roll(slots.ranker.signals, -1, axis=1)
        return slots

    monkeypatch.setattr(universe, "_new_slots", peeking)
    assert mtportfolio.check("mt-eg", TABLE, **options).loc["look-ahead", "result"] == "failed"


@pytest.mark.parametrize(
    ("signals", "message"),
    [
        (["s.csv"], "NAME=SOURCE"),
        (["a=x.csv", "a=y.csv"], "signal"),
        ({"s": NOISE.add_suffix(" US")}, "A US"),
        ({"s": NOISE.shift(400, "D")}, "2022-02-08"),
        ({"s": NOISE.shift(-400, "D")}, "2019"),
        ({"s": NOISE.reset_index(drop=True)}, "dates"),
    ],
)
def test_wrong_signals_are_refused(signals, message):
    with pytest.raises(mtportfolio.InputError, match=message):
        final(TABLE, "mt-eg", signals=signals)
