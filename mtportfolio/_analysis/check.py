"""Does a strategy look ahead, or break the rules?"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from mtportfolio._analysis.timing import STANDARD_ERRORS, agreement, dated_early, surprises
from mtportfolio._engine.arena import Arena
from mtportfolio._engine.jit import Array
from mtportfolio._engine.protocol import Choice, Detail, run_all
from mtportfolio._errors import InputError, StrategyError
from mtportfolio._market import between
from mtportfolio.strategies._table import Table

PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"
_MOST_PERIODS = 600
_LEAST_PERIODS = 10
_CUTS = (0.1, 0.3, 0.5, 0.7, 0.9, 1.0)
_SAME = 1e-10

Verdict = tuple[str, str]


def _weights(arena: Arena, choice: Choice) -> Array:
    return run_all(arena, [choice], Detail.WEIGHTS)[0].asset_weights()[: arena.market.periods]


def _with(arena: Arena, relatives: Array, priced: Array | None = None) -> Arena:
    market = arena.market
    frame = pd.DataFrame(relatives, market.relatives.index, market.relatives.columns)
    priced = market.priced if priced is None else priced
    return replace(arena, market=replace(market, relatives=frame, priced=priced))


def _scrambled(arena: Arena, first: int) -> Arena:
    """The market with made-up returns from period `first` on."""
    relatives = arena.market.relatives.to_numpy().copy()
    noise = np.random.default_rng(first).normal(0, 0.03, relatives[first:].shape)
    relatives[first:] = np.where(np.isnan(relatives[first:]), np.nan, np.exp(noise))
    return _with(arena, relatives)


def _first_difference(one: Array, other: Array) -> int | None:
    differs = np.abs(one - other).max(axis=1) > _SAME
    return int(differs.argmax()) if differs.any() else None


def _repeatable(arena: Arena, choice: Choice, weights: Array) -> Verdict:
    if (t := _first_difference(weights, _weights(arena, choice))) is not None:
        return FAILED, f"A second run held other weights for {arena.when(t)}. Seed any randomness."
    return PASSED, "A second run held the same weights."


def _look_ahead(arena: Arena, choice: Choice, weights: Array) -> Verdict:
    if isinstance(choice.strategy, Table):
        return SKIPPED, "A table cannot be made again from other data."
    periods = arena.market.periods
    cuts = sorted({min(int(share * periods), periods - 1) for share in _CUTS})
    for cut in cuts:
        changed = _weights(_scrambled(arena, cut), choice)
        if (t := _first_difference(weights[: cut + 1], changed[: cut + 1])) is not None:
            return FAILED, (
                f"Changing the returns from {arena.when(cut)} on moved the weights for "
                f"{arena.when(t)}."
            )
    return PASSED, f"Changing the future at {len(cuts)} dates moved no earlier weight."


def _foresight(arena: Arena, choice: Choice, weights: Array) -> Verdict:
    """Shown only noise, an honest strategy cannot time the real returns."""
    relatives = arena.market.relatives.to_numpy()
    if isinstance(choice.strategy, Table):
        if dated_early(weights, relatives):
            return FAILED, (
                "It foresees the returns of the periods in which its rows are held. Unless it has "
                "a very strong signal from outside these prices, the rows are dated too early."
            )
        return PASSED, "It does not foresee the returns of the periods in which its rows are held."
    blind = _weights(_scrambled(arena, 0), choice)
    # Each period's bet is its weights less their usual level.
    _, score = agreement(blind - blind.mean(axis=0), surprises(relatives, blind))
    if score > STANDARD_ERRORS:
        return FAILED, (
            f"Shown made-up data, it still foresaw the real returns ({score:.0f} standard errors). "
            "It has them from elsewhere."
        )
    return PASSED, "Shown made-up data, it did not foresee the real returns."


def _gaps(arena: Arena, choice: Choice, weights: Array) -> Verdict:
    market, (periods, size) = arena.market, weights.shape
    fifth, priced = periods // 5, market.priced.copy()
    priced[:fifth, 0] = False  # A late listing
    priced[2 * fifth : 2 * fifth + 2, 1 % size] = False  # A halt
    priced[3 * fifth :, 2 % size] &= size < 3  # A delisting
    group = market.relatives.columns.get_indexer(list(arena.tasks.groups.values())[-1])
    priced[4 * fifth : 4 * fifth + 3, group] = False
    prices = np.vstack([np.ones(size), market.relatives.fillna(1).to_numpy()]).cumprod(axis=0)
    known = pd.DataFrame(np.where(priced, prices, np.nan))
    _weights(_with(arena, (known / known.ffill().shift()).to_numpy()[1:], priced), choice)
    return PASSED, "It coped with a late listing, a halt, a delisting and a group without prices."


def check(arena: Arena, choose: Callable[[], Choice]) -> pd.DataFrame:
    """A row for each test, with its `result` and a `detail`. Long markets are cut short.

    Each test chooses the strategy anew, and so meets what a user's next backtest would.
    """
    choice = choose()
    periods = arena.market.periods
    if periods < _LEAST_PERIODS:
        raise InputError(f"Too few rows: a check needs {_LEAST_PERIODS} periods, not {periods}.")
    if periods > _MOST_PERIODS and not isinstance(choice.strategy, Table):
        days = None if arena.clock.days is None else arena.clock.days[: _MOST_PERIODS + 1]
        market, clock = between(arena.market, 0, _MOST_PERIODS), replace(arena.clock, days=days)
        arena = replace(arena, market=market, clock=clock)
    tests: dict[str, Callable[[Arena, Choice, Array], Verdict]] = {
        "repeatable": _repeatable,
        "look-ahead": _look_ahead,
        "foresight": _foresight,
        "gaps": _gaps,
    }
    verdicts = dict.fromkeys(["valid weights", *tests], (SKIPPED, "It needs the tests above."))
    try:
        weights = _weights(arena, choice)
        verdicts["valid weights"] = PASSED, f"All {len(weights):,} periods' weights could be held."
    except StrategyError as error:
        verdicts["valid weights"], tests = (FAILED, str(error)), {}
    for name, test in tests.items():
        try:
            if name != "look-ahead" or verdicts["repeatable"][0] == PASSED:
                verdicts[name] = test(arena, choose(), weights)
        except StrategyError as error:
            verdicts[name] = FAILED, str(error)
    table = pd.DataFrame.from_dict(verdicts, orient="index", columns=["result", "detail"])
    return table.rename_axis("test")
