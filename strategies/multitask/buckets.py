"""The bucket of assets that each sorted slot aims at, period by period."""

from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.compiler.lanes import WIDTH, floats, zeros
from mtportfolio.market.market import SIGNAL
from mtportfolio.strategies.multitask.accounts import group_accounts
from mtportfolio.strategies.multitask.ranking import (
    TIE,
    RollingSums,
    fill_bucket,
    impute,
    measure,
    new_rolling_sums,
    remember,
    sort,
)
from mtportfolio.strategies.multitask.styles import SlotSet
from mtportfolio.view.arrays import MarketArrays, last_released
from mtportfolio.view.view import MarketView


class Ranker(NamedTuple):
    """What sorts the assets into buckets. The scores lie side by side, in blocks of lanes."""

    sums: RollingSums
    lookbacks: Array  # scores
    volatility: Array  # scores
    signals: Array  # signals × periods × columns: the last scores, as the lag lets them be known
    rules: Array  # 2 × blocks: each score's lookback, and the gap within which its values tie
    scores: Array  # blocks × columns
    score_floats: Array  # The same memory, as blocks × columns × lanes
    ranked: Array  # columns: work space
    size: int  # Buckets for each score
    buckets: Array  # Those of them that slots aim at
    weights: Array  # columns × blocks × buckets
    weight_floats: Array  # The same memory, with a row for each column
    sources: Array  # sorted slots: the place of each in such a row


def new_ranker(view: MarketView, slot_set: SlotSet) -> Ranker:
    """The ranker of some slots, on a view's group accounts."""
    arrays, wanted = group_accounts(view), slot_set.scores
    width, blocks = len(arrays.columns), -(-len(wanted) // WIDTH)
    panels = [view.market.panels[SIGNAL + score.signal] for score in wanted if score.signal]
    signals = np.full((len(panels), view.length, width), np.inf)
    for lagged, panel in zip(signals, panels, strict=True):
        lagged[view.first_knowing(0) :] = np.where(np.isnan(panel), np.inf, panel).take(
            arrays.columns, axis=1
        )
    lookbacks = np.array([score.lookback for score in wanted], np.int64)
    rules = zeros((2, blocks), True)
    floats(rules)[1] = -1  # Nothing ties in a spare lane.
    floats(rules)[0].flat[: len(wanted)] = lookbacks
    # A signal has no known scale, so only its equal values tie.
    floats(rules)[1].flat[: len(wanted)] = [0 if score.signal else TIE for score in wanted]
    buckets = sorted({slot.bucket for slot in slot_set.slots})
    sources = [
        (slot.score // WIDTH * len(buckets) + buckets.index(slot.bucket)) * WIDTH
        + slot.score % WIDTH
        for slot in slot_set.slots
    ]
    scores, weights = zeros((blocks, width), True), zeros((width, blocks, len(buckets)), True)
    return Ranker(
        new_rolling_sums(arrays, lookbacks.max(initial=1)),
        lookbacks,
        np.array([score.volatility for score in wanted], bool),
        signals,
        rules,
        scores,
        floats(scores),
        zeros(width, True),
        slot_set.buckets,
        np.array(buckets, np.int64),
        weights,
        floats(weights).reshape(width, blocks * len(buckets) * WIDTH),
        np.array(sources, np.uint64),
    )


@inner_kernel
def _score(ranker: Ranker, arrays: MarketArrays, t: int) -> None:
    released = last_released(arrays, t)
    if released >= 0:
        remember(ranker.sums, arrays, released)
    for m in range(len(ranker.lookbacks)):
        out = ranker.score_floats[m // WIDTH, :, m % WIDTH]
        signal = m - len(ranker.lookbacks) + len(ranker.signals)
        if signal < 0:
            measure(ranker.sums, ranker.lookbacks[m], ranker.volatility[m], out)
        else:
            for j in range(len(out)):
                out[j] = ranker.signals[signal, t, j]


@inner_kernel
def fill_buckets(ranker: Ranker, arrays: MarketArrays, t: int, out: Array) -> None:
    """Write each slot's bucket, which is cash for an account with nothing to trade."""
    _score(ranker, arrays, t)
    for block in range(len(ranker.scores)):
        lookback, tie = ranker.rules[0, block], ranker.rules[1, block]
        for a in range(len(arrays.account_starts) - 1):
            low, cash = arrays.account_starts[a], arrays.account_starts[a + 1] - 1
            scores, ages = ranker.scores[block][low:cash], ranker.sums.ages[low:cash]
            count = impute(scores, ages, arrays.status[t][low:cash], lookback, ranker.ranked)
            sort(scores, ranker.ranked)
            for b in range(len(ranker.buckets)):
                weights = ranker.weights[low:, block, b]
                weights[cash - low] = 0.0 if count else 1.0
                for j in range(0 if count else len(scores)):
                    weights[j] = 0.0
                if count:
                    ranked = ranker.ranked[:count]
                    fill_bucket(scores, ranked, tie, ranker.size, ranker.buckets[b], weights)
    for j in range(len(out)):
        for k in range(len(ranker.sources)):
            out[j, k] = ranker.weight_floats[j, ranker.sources[k]]
