"""Does a strategy look ahead, or break the rules?"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mtportfolio.account.history import RecordLevel
from mtportfolio.checks.lookahead import STANDARD_ERRORS, agreement, surprises
from mtportfolio.checks.table_timing import dated_early, remedy
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.run import run_all
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy
from mtportfolio.errors import InputError, StrategyError
from mtportfolio.strategies.adapters.tables import WeightsStrategy, ignores_lag
from mtportfolio.util.progress import progress

PASSED = "passed"
FAILED = "failed"
SKIPPED = "skipped"
_MAX_PERIODS = 600
_MIN_PERIODS = 10
_FEW_ROWS = 250
_CUTS = (0.1, 0.3, 0.5, 0.7, 0.9, 1.0)
# Users' code is handed only the past, so two dates confirm it, and each call of it is slow.
_CUTS_OF_CODE = (0.1, 0.9)
_FAR = 2000  # Days
_SAME = 1e-10

Verdict = tuple[str, str]


def _weights(scenario: Scenario, configured: ConfiguredStrategy) -> Array:
    """What it holds, with users' functions asked afresh."""
    market = scenario.market
    afresh = scenario.with_view(replace(scenario.view, answers={}))
    history = run_all(afresh, [configured], RecordLevel.WEIGHTS)[0]
    return history.asset_weights(len(market.assets))[: market.periods]


def _with_returns(scenario: Scenario, relatives: Array, priced: Array) -> Scenario:
    market = scenario.view.market
    frame = pd.DataFrame(relatives, market.relatives.index, market.relatives.columns)
    market = replace(market, relatives=frame, priced=priced)
    return scenario.with_view(replace(scenario.view, market=market))


def _spells(
    spells: Sequence[tuple[int, int]], today: int, random: np.random.Generator
) -> list[tuple[int, int]]:
    """An asset's membership with another future. It often changes at once, to show a short look."""
    change = today + int(random.choice([1, 30, _FAR]))
    past = [(start, end) for start, end in spells if end <= today]
    present = [(start, change) for start, end in spells if start <= today < end]
    return past + (present or [(change, change + _FAR)])


def _scrambled(scenario: Scenario, first: int) -> Scenario:
    """The scenario with made-up returns and side tables from period `first` on."""
    market = scenario.view.market
    random = np.random.default_rng(first)

    def altered(values: Array, row: int, made_up: Callable[[Array], Array]) -> Array:
        return np.concatenate([values[:row], made_up(values[row:])])

    def returns(values: Array, spread: float = 0.03) -> Array:
        return np.where(np.isnan(values), np.nan, np.exp(random.normal(0, spread, values.shape)))

    def shuffled(values: Array) -> Array:
        return random.permuted(values, axis=1) * returns(np.ones(values.shape))

    # Row `first` of a panel is the close before that period, which is already known.
    panels = {name: altered(one, first + 1, shuffled) for name, one in market.panels.items()}
    series = {
        name: altered(one, first, lambda v: returns(v, 1e-3)) for name, one in market.series.items()
    }
    rules = scenario.rules
    if rules.spells is not None and scenario.days is not None:
        today = int(scenario.days[first])
        spells = {asset: _spells(own, today, random) for asset, own in rules.spells.items()}
        rules = replace(rules, spells=spells)
    view = replace(scenario.view, market=replace(market, panels=panels, series=series), rules=rules)
    if view.borrowed and scenario.days is not None:
        today = int(scenario.days[first])
        view = replace(view, borrowed=tuple(one.scrambled(today, random) for one in view.borrowed))
    relatives = altered(market.relatives.to_numpy(), first, returns)
    return _with_returns(scenario.with_view(view), relatives, market.priced)


def _first_difference(one: Array, other: Array) -> int | None:
    differs = np.abs(one - other).max(axis=1) > _SAME
    return int(differs.argmax()) if differs.any() else None


def _repeatable(scenario: Scenario, configured: ConfiguredStrategy, weights: Array) -> Verdict:
    t = _first_difference(weights, _weights(scenario, configured))
    if t is not None:
        return (
            FAILED,
            f"A second run held other weights for {scenario.when(t)}. Seed any randomness.",
        )
    return PASSED, "A second run held the same weights."


def _look_ahead(scenario: Scenario, configured: ConfiguredStrategy, weights: Array) -> Verdict:
    if isinstance(configured.strategy, WeightsStrategy):
        return SKIPPED, "A table cannot be made again from other data."
    periods = scenario.market.periods
    shares = _CUTS if configured.strategy.origin == "shipped" else _CUTS_OF_CODE
    cuts = sorted({min(int(share * periods), periods - 1) for share in shares})
    for cut in cuts:
        changed = _weights(_scrambled(scenario, cut), configured)
        t = _first_difference(weights[: cut + 1], changed[: cut + 1])
        if t is not None:
            return FAILED, (
                f"Changing the data from {scenario.when(cut)} on moved the weights for "
                f"{scenario.when(t)}."
            )
    return PASSED, f"Changing the future at {len(cuts)} dates moved no earlier weight."


def _foresight(scenario: Scenario, configured: ConfiguredStrategy, weights: Array) -> Verdict:
    """Shown only noise, an honest strategy cannot time the real returns."""
    relatives = scenario.market.relatives.to_numpy()
    strategy = configured.strategy
    if isinstance(strategy, WeightsStrategy):
        if dated_early(configured, scenario.view):
            return FAILED, (
                "It foresees the returns of the periods in which its rows are held. Unless it has "
                "a very strong signal from outside these prices, the rows are dated too early. "
                + remedy(scenario.trading)
            )
        rows = len(strategy.table.traded(scenario.view).periods)
        text = "It showed no sign of foreseeing the returns of the periods in which it is held."
        if rows < _FEW_ROWS:
            text += f" But a leak can go unseen in as few rows as {rows}."
        if ignores_lag(strategy, scenario.trading):
            text += f" {remedy(scenario.trading)}"
        return PASSED, text
    blind = _weights(_scrambled(scenario, 0), configured)
    # Each period's bet is its weights less their usual level.
    bets = blind - blind.mean(axis=0)
    returns = surprises(relatives, blind)
    # Code that was written for a backtest's lag looks a period further than a check's lag needs.
    score = max(agreement(bets, returns)[1], agreement(bets[:-1], returns[1:])[1])
    if score > STANDARD_ERRORS:
        return FAILED, (
            f"Shown made-up data, it still foresaw the real returns ({score:.0f} standard errors). "
            "It has them from elsewhere."
        )
    return PASSED, "Shown made-up data, it did not foresee the real returns."


def _gaps(scenario: Scenario, configured: ConfiguredStrategy, weights: Array) -> Verdict:
    market = scenario.market
    periods, size = weights.shape
    fifth = periods // 5
    priced = market.priced.copy()
    priced[:fifth, 0] = False  # A late listing
    priced[2 * fifth : 2 * fifth + 2, 1 % size] = False  # A halt
    if size > 2:
        priced[3 * fifth :, 2] = False  # A delisting
    group = market.relatives.columns.get_indexer(list(scenario.tasks.groups.values())[-1])
    priced[4 * fifth : 4 * fifth + 3, group] = False
    prices = np.vstack([np.ones(size), market.relatives.fillna(1).to_numpy()]).cumprod(axis=0)
    known = pd.DataFrame(np.where(priced, prices, np.nan))
    relatives = (known / known.ffill().shift()).to_numpy()[1:]
    _weights(_with_returns(scenario, relatives, priced), configured)
    return PASSED, "It coped with a late listing, a halt, a delisting and a group without prices."


def check(scenario: Scenario, choose: Callable[[], ConfiguredStrategy]) -> pd.DataFrame:
    """A row for each test, with its `result` and a `detail`. Long markets are cut short.

    Each test chooses the strategy anew, and so meets what a user's next backtest would.
    """
    configured = choose()
    if configured.is_index:
        raise InputError("An index has no weights to check. Name a strategy.")
    # What it learns before the first trade must be honest too.
    scenario = scenario.with_view(scenario.view.starting_at(0))
    if scenario.trading.max_leverage is not None:
        # A ruin would leave no later weights to check, and debt has no returns here to flatter.
        scenario = scenario.with_view(replace(scenario.view, is_paper=True))
    periods = scenario.market.periods
    if periods < _MIN_PERIODS:
        raise InputError(f"Too few rows: a check needs {_MIN_PERIODS} periods, not {periods}.")
    if periods > _MAX_PERIODS and not isinstance(configured.strategy, WeightsStrategy):
        scenario = scenario.with_view(scenario.view.window(0, _MAX_PERIODS))
    tests: dict[str, Callable[[Scenario, ConfiguredStrategy, Array], Verdict]] = {
        "repeatable": _repeatable,
        "look-ahead": _look_ahead,
        "foresight": _foresight,
        "gaps": _gaps,
    }
    verdicts = dict.fromkeys(["valid weights", *tests], (SKIPPED, "It needs the tests above."))
    try:
        weights = _weights(scenario, configured)
        verdicts["valid weights"] = PASSED, f"All {len(weights):,} periods' weights could be held."
    except StrategyError as error:
        verdicts["valid weights"] = FAILED, str(error)
        tests = {}
    with progress("Checking", len(tests)) as advance:
        for name, test in tests.items():
            try:
                if name != "look-ahead" or verdicts["repeatable"][0] == PASSED:
                    verdicts[name] = test(scenario, choose(), weights)
            except StrategyError as error:
                verdicts[name] = FAILED, str(error)
            advance(1)
    table = pd.DataFrame.from_dict(verdicts, orient="index", columns=["result", "detail"])
    return table.rename_axis("test")
