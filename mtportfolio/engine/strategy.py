"""What a strategy is, and what running one gives."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.compiler.lanes import floats
from mtportfolio.engine.arrays import MarketArrays
from mtportfolio.engine.loop import LedgerState, new_ledger
from mtportfolio.engine.scenario import Scenario
from mtportfolio.errors import InputError, StrategyError, listing

Params = Mapping[str, Any]  # A value for each of a strategy's parameters.


class RecordLevel(IntEnum):
    """How much of a run is recorded."""

    RETURNS = 0
    WEIGHTS = 1  # With a multitask learner's slot weights, thinned if they are many.
    SLOTS = 2  # With its slots' weights and returns in every period.


@dataclass
class LearnerHistory:
    """What a multitask learner did, with a task for each of `Tasks.learning`."""

    slots: list[str]
    sigma: Array  # periods
    stride: int
    weights: Array  # every stride-th period × tasks × slots
    returns: Array  # periods × accounts × slots, with `RecordLevel.SLOTS`
    squares: Array  # tasks: the V of the adaptive rate


@dataclass(slots=True)
class RunArrays:
    """One run over all periods, as `LedgerState` describes it."""

    arrays: MarketArrays
    growth: Array
    turnover: Array
    weights: Array | None = None
    account_growth: Array | None = None
    history: LearnerHistory | None = None

    def asset_weights(self) -> Array:
        """The weights, with the market's assets as columns."""
        assert self.weights is not None
        columns = np.argsort(self.arrays.columns)[len(self.arrays.account_starts) - 1 :]
        return self.weights.take(columns, axis=1)


@dataclass(frozen=True)
class Parameter:
    """A number from `low` to `high`, or one of some words."""

    default: float | str
    about: str
    low: float = 0
    high: float = math.inf
    whole: bool = False
    words: tuple[str, ...] = ()

    def read(self, value: object, name: str) -> float | str:
        """The checked value, from text or a number."""
        if value in self.words:
            return str(value)
        try:
            number = float(str(value))
        except ValueError:
            number = math.nan
        if number == math.inf and "inf" in self.words:
            return "inf"
        if self.low <= number <= min(self.high, 1e100) and (number.is_integer() or not self.whole):
            return int(number) if self.whole else number
        top = (
            "up"
            if self.high == math.inf and not number > 1e100
            else f"to {min(self.high, 1e100):g}"
        )
        choices = [*self.words, f"a {'whole ' if self.whole else ''}number from {self.low:g} {top}"]
        raise InputError(f"{name} cannot be {value!r}. Choose from: {listing(choices)}.")


Runner = Callable[[Scenario, Sequence[Params], RecordLevel], list[RunArrays]]


@dataclass(frozen=True)
class Strategy:
    """A rule that uses only the past.

    Attributes:
        run: Runs some cells on a scenario. Cells of strategies with the same `run` go together.
        fixed: Parameters that the name settles.
        sees_fees: Whether its decisions depend on the fee.
        sees_holdings: Whether it is a user's code that is given the current holdings.
        multitask: Whether it has an account for each group and learns over slots.
        most_assets: The largest market that it can run in reasonable time.
        source: A user's code, or None if it is a live object that cannot be recognised again.
    """

    name: str
    about: str
    paper: str
    run: Runner
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    fixed: Params = field(default_factory=dict)
    sees_fees: bool = False
    sees_holdings: bool = False
    multitask: bool = False
    most_assets: float = math.inf
    source: bytes | None = b""


class Hindsight(Strategy):
    """A benchmark that is chosen with the whole market in view, so nobody could have held it."""


@dataclass(frozen=True)
class ConfiguredStrategy:
    """A strategy with values for its parameters, under the label that the user typed."""

    label: str
    strategy: Strategy
    params: Params
    text: str | None = None  # What names it on the command line, if anything does

    @property
    def hindsight(self) -> bool:
        """Whether it uses hindsight."""
        return isinstance(self.strategy, Hindsight)

    def varied(self, values: Params) -> "ConfiguredStrategy":
        """The same strategy with those of these values that are its parameters."""
        params = {key: values.get(key, value) for key, value in self.params.items()}
        return ConfiguredStrategy(self.label, self.strategy, params)


def defaults(strategy: Strategy) -> ConfiguredStrategy:
    """A strategy with its default parameters."""
    params = {name: parameter.default for name, parameter in strategy.parameters.items()}
    return ConfiguredStrategy(strategy.name, strategy, {**params, **strategy.fixed})


def runs_of(arrays: MarketArrays, ledger: LedgerState, count: int) -> list[RunArrays]:
    """The first `count` lanes of a finished ledger."""
    growth, turnover = floats(ledger.growth), floats(ledger.turnover)
    runs = [RunArrays(arrays, growth[:, k], turnover[:, k]) for k in range(count)]
    for k, weights in enumerate(ledger.weights):
        runs[k].weights, runs[k].account_growth = weights, floats(ledger.account_growth)[..., k]
    return runs


def run_once(
    loop: Callable[..., None], state: Any, arrays: MarketArrays, level: RecordLevel
) -> RunArrays:
    """Run a loop on plain floats."""
    ledger = new_ledger(arrays, False, int(level > RecordLevel.RETURNS))
    loop(state, arrays, ledger)
    return runs_of(arrays, ledger, 1)[0]


def one_by_one(run: Callable[..., RunArrays]) -> Runner:
    """The runner that calls `run(scenario, level, **params)` for one cell after another."""
    return lambda scenario, param_sets, level: [
        run(scenario, level, **params) for params in param_sets
    ]


def on_one_account(start: Callable[..., Any], loop: Callable[..., None]) -> Runner:
    """The runner of a strategy that knows no tasks. `start(arrays, **params)` makes its state."""
    return one_by_one(
        lambda scenario, level, **params: run_once(
            loop, start(scenario.single_account, **params), scenario.single_account, level
        )
    )


def run_all(
    scenario: Scenario, strategies: Sequence[ConfiguredStrategy], level: RecordLevel
) -> list[RunArrays]:
    """Run strategies, together where they can share work, and check what comes back."""
    batches: dict[Runner, list[int]] = {}
    for position, configured in enumerate(strategies):
        if len(scenario.market.assets) > configured.strategy.most_assets:
            raise InputError(
                f"{configured.label} takes at most {configured.strategy.most_assets:,} assets, and "
                f"{scenario.market.name} has {len(scenario.market.assets):,}. Use fewer assets."
            )
        batches.setdefault(configured.strategy.run, []).append(position)
    runs: dict[int, RunArrays] = {}
    for run, positions in batches.items():
        found = run(scenario, [strategies[position].params for position in positions], level)
        runs.update(zip(positions, found, strict=True))
    for position, raw in runs.items():
        # A weight that is not a number spoils the account for good, so the last period tells.
        if not 0 < raw.growth[-1] < math.inf:
            when = scenario.when(int(np.isfinite(raw.growth).argmin()))
            label = strategies[position].label
            raise StrategyError(f"{label} gave weights that are not numbers for {when}.")
    return [runs[position] for position in range(len(strategies))]
