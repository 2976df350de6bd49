"""What a strategy is, and how strategies are run."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.replay import follow
from mtportfolio.engine.runs import RecordLevel, RunArrays, run_once
from mtportfolio.engine.scenario import Scenario
from mtportfolio.errors import InputError, StrategyError, listing

Params = Mapping[str, Any]  # A value for each of a strategy's parameters.


@dataclass(frozen=True)
class Parameter:
    """A number from `low` to `high`, or one of some words. With `high` below `low`, only a word."""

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
        choices = choices if self.low <= self.high else list(self.words)
        raise InputError(f"{name} cannot be {value!r}. Choose from: {listing(choices)}.")


class FreeParameter(Parameter):
    """A keyword argument of a user's strategy, which has no stated range."""

    def read(self, value: object, name: str) -> Any:
        if isinstance(value, float) and value.is_integer() and isinstance(self.default, int):
            return int(value)  # An evenly spaced grid is made of floats.
        for kind in (int, float):
            with suppress(ValueError):
                return kind(str(value))
        return {"true": True, "false": False}.get(str(value).lower(), value)


Runner = Callable[[Scenario, Sequence[Params], RecordLevel], list[RunArrays]]


@dataclass(frozen=True)
class Strategy:
    """A rule that uses only the past.

    Attributes:
        run: Runs some cells on a scenario. Cells of strategies with the same `run` go together.
        fixed: Parameters that the name settles.
        any_parameter: What any other key is read as, if it takes keys of the user's choice.
        sees_fees: Whether its decisions depend on the costs.
        sees_holdings: Whether it is a user's code that is given the current holdings.
        executes: Whether `run` trades `Scenario.real_account` itself. Otherwise it trades on paper,
            and under a mandate the real account follows its weights.
        passive: Whether it is a benchmark that limits do not bind, and that has nothing to learn
            from the periods before the stake is invested.
        applies: Whether it can run on a scenario with its default parameters.
        regret_bound: Whether MT-EG's bound on regret can hold for it.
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
    any_parameter: Parameter | None = None
    sees_fees: bool = False
    sees_holdings: bool = False
    executes: bool = False
    passive: bool = False
    applies: Callable[[Scenario], bool] | None = None
    multitask: bool = False
    regret_bound: bool = False
    most_assets: float = math.inf
    source: bytes | None = b""


@dataclass(frozen=True)
class Hindsight(Strategy):
    """A benchmark that is chosen with the whole market in view, so nobody could have held it."""

    passive: bool = True


@dataclass(frozen=True)
class Index(Strategy):
    """A series of returns that stands beside the strategies. It has no weights and no costs."""

    executes: bool = True
    passive: bool = True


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

    @property
    def is_index(self) -> bool:
        """Whether it is only a series of returns."""
        return isinstance(self.strategy, Index)

    def varied(self, values: Params) -> "ConfiguredStrategy":
        """The same strategy with those of these values that are its parameters."""
        params = {key: values.get(key, value) for key, value in self.params.items()}
        return ConfiguredStrategy(self.label, self.strategy, params)


def defaults(strategy: Strategy) -> ConfiguredStrategy:
    """A strategy with its default parameters."""
    params = {name: parameter.default for name, parameter in strategy.parameters.items()}
    return ConfiguredStrategy(strategy.name, strategy, {**params, **strategy.fixed})


def one_by_one(run: Callable[..., RunArrays]) -> Runner:
    """The runner that calls `run(scenario, level, **params)` for one cell after another."""
    return lambda scenario, param_sets, level: [
        run(scenario, level, **params) for params in param_sets
    ]


def on_one_account(
    start: Callable[..., Any], loop: Callable[..., None], executes: bool = False
) -> Runner:
    """The runner of a strategy that knows no tasks. `start(arrays, **params)` makes its state."""

    def run(scenario: Scenario, level: RecordLevel, **params: Any) -> RunArrays:
        arrays = scenario.real_account if executes else scenario.single_account
        return run_once(loop, start(arrays, **params), arrays, level)

    return one_by_one(run)


def _stage(scenario: Scenario, strategy: Strategy) -> Scenario:
    """The scenario that a strategy runs on."""
    return scenario.unlimited if strategy.passive else scenario.whole or scenario


def _scored(raw: RunArrays, stage: Scenario) -> RunArrays:
    return raw.since(stage.start) if stage.start else raw


def refollow(
    scenario: Scenario, strategy: Strategy, weights: Array, level: RecordLevel
) -> RunArrays:
    """A strategy's run under a mandate, from the weights that it has `followed` before."""
    stage = _stage(scenario, strategy)
    raw = follow(stage, weights, level)
    raw.followed = weights if level and not strategy.sees_fees else None
    return _scored(raw, stage)


def _run_batch(
    scenario: Scenario, strategy: Strategy, param_sets: Sequence[Params], level: RecordLevel
) -> list[RunArrays]:
    stage = _stage(scenario, strategy)
    if strategy.executes or not stage.has_mandate:
        return [_scored(raw, stage) for raw in strategy.run(stage, param_sets, level)]
    papers = strategy.run(stage, param_sets, RecordLevel.WEIGHTS)
    return [refollow(scenario, strategy, paper.asset_weights(), level) for paper in papers]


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
    for positions in batches.values():
        param_sets = [strategies[position].params for position in positions]
        found = _run_batch(scenario, strategies[positions[0]].strategy, param_sets, level)
        runs.update(zip(positions, found, strict=True))
    for position, raw in runs.items():
        # A weight that is not a number spoils the account for good, so the last period tells.
        if not 0 < raw.growth[-1] < math.inf:
            when = scenario.when(int(np.isfinite(raw.growth).argmin()))
            label = strategies[position].label
            raise StrategyError(f"{label} gave weights that are not numbers for {when}.")
    return [runs[position] for position in range(len(strategies))]
