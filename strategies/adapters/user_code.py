"""Users' own strategies, in plain Python. `docs/own-strategies.md` gives the contract."""

import copy
import hashlib
import inspect
import pickle
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.arrays import MarketArrays
from mtportfolio.engine.loop import simulate
from mtportfolio.engine.runs import RecordLevel, RunArrays, run_once
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import FreeParameter, Parameter, Strategy, one_by_one
from mtportfolio.errors import InputError, StrategyError, listing, unknown
from mtportfolio.strategies.adapters.skfolio import from_optimiser, is_optimiser
from mtportfolio.strategies.adapters.tables import targets_of
from mtportfolio.util.progress import progress

_ONE_AT_A_TIME = threading.RLock()  # Users' code may share a random generator, or any other state.
_MAX_REMEMBERED = 16_000_000  # Weights

_Target = Callable[[int, int, Array], Array | None]


class _Answers(NamedTuple):
    """A function's targets in one run, for another run that would make the very same calls."""

    targets: dict[int, Array | None]  # By the number of periods that it had seen
    size: int
    params: Mapping[str, Any]  # Kept, so that no other value takes the identity of one of them


def _cause(error: BaseException, file: str) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    places = [
        f" ({frame.filename}, line {frame.lineno})" for frame in frames if frame.filename == file
    ]
    return f"{type(error).__name__}: {error}{''.join(places[-1:])}"


@dataclass(frozen=True)
class _File:
    """A strategy in a file. Each run executes the file afresh, so no run sees another's state."""

    path: Path
    source: bytes
    name: str
    folder: str  # Where its own imports are, also for a worker that was started elsewhere

    def __call__(self) -> Any:
        module = ModuleType("_mtportfolio_own")
        module.__file__ = str(self.path)
        sys.modules[module.__name__] = module
        if self.folder not in sys.path:
            sys.path.append(self.folder)
        try:
            exec(compile(self.source, self.path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            cause = _cause(error, str(self.path))
            raise StrategyError(f"{self.path} could not be loaded: {cause}") from error
        if is_optimiser(optimiser := vars(module).get(self.name)):
            return optimiser
        found = {name: value for name, value in vars(module).items() if callable(value)}
        if self.name not in found:
            own = (name for name, value in found.items() if value.__module__ == module.__name__)
            raise unknown("strategy", self.name, own, f"in {self.path}")
        return found[self.name]


class _Live:
    """A strategy given from Python.

    What a function remembers of one run is the future to the next. So once it has changed, or its
    closure or globals have, runs get a copy of it as it was at first.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.runs, self.changed = function, 0, False
        self.untouched = self._state()

    def _state(self) -> bytes | None:
        import cloudpickle

        with suppress(Exception):  # What cannot be copied, such as a connection, is shared.
            return cloudpickle.dumps(self.function)
        return None

    def __call__(self) -> Any:
        self.runs += 1
        if self.runs <= 2:  # One that a whole run has not changed keeps no state.
            self.changed |= self._state() != self.untouched
        if self.changed and self.untouched:
            return pickle.loads(self.untouched)
        return copy.deepcopy(self.function)


class _Player:
    """Shows a function the past, and turns its answers into targets."""

    def __init__(
        self, label: str, function: Callable[..., Any], params: dict[str, Any], scenario: Scenario
    ) -> None:
        self.label, self.function, self.params, self.scenario = label, function, params, scenario
        self.wants_held = "held" in inspect.signature(function).parameters
        self.assets = pd.Index(scenario.market.assets, object)  # Arrow's strings are slower.
        self.positions = {name: j for j, name in enumerate(scenario.market.assets)}
        self.columns = scenario.single_account.columns[:-1]
        # Rows are written only once they are known, so no view of this array leads to the future.
        self.buffer = np.full(scenario.market.relatives.shape, np.nan)
        self.past = pd.DataFrame(
            self.buffer, scenario.market.relatives.index, self.assets, copy=False
        )
        self.seen = 0

    def target(self, t: int, seen: int, held: Array) -> Array | None:
        """Period t's target, from the first `seen` periods, or None to hold still."""
        relatives = self.scenario.market.relatives.to_numpy()
        self.buffer[self.seen : seen], self.seen = relatives[self.seen : seen] - 1, seen
        if (answer := self._ask(t, held)) is None:
            return None
        weights = self._weights(answer, t)
        if weights.shape != self.assets.shape:
            raise StrategyError(
                f"{self.label} did not give one number for each of the {len(self.assets)} assets "
                f"for {self.scenario.when(t)}. Return a Series, a dict, an array or None."
            )
        scenario = self.scenario
        return targets_of(weights[None], scenario, self.label, lambda _: scenario.when(t))[0]

    def _weights(self, answer: Any, t: int) -> Array:
        """An answer's numbers in the market's order. An asset that is named twice gets the sum."""
        names = None
        if isinstance(answer, Mapping):
            names, answer = list(answer), list(answer.values())
        elif isinstance(answer, pd.Series):
            names = answer.index.tolist()
        if strangers := [name for name in names or () if name not in self.positions]:
            where = f"in the weights of {self.label} for {self.scenario.when(t)}"
            raise StrategyError(str(unknown("asset", strangers[0], self.assets, where)))
        try:
            weights = np.asarray(answer, dtype=float)
            if names is None:
                return weights
            positions = np.array([self.positions[name] for name in names], int)
            return np.bincount(positions, weights, len(self.assets)).astype(float)
        except (TypeError, ValueError, OverflowError):
            return np.empty(0)

    def _ask(self, t: int, held: Array) -> Any:
        arguments = dict(self.params)
        if self.wants_held:
            weights = np.empty(len(self.assets))
            weights[self.columns] = held[:-1]
            arguments["held"] = pd.Series(weights, self.assets)
        try:
            return self.function(self.past.iloc[: self.seen], **arguments)
        except (Exception, SystemExit) as error:
            code = getattr(self.function, "__code__", None) or getattr(
                type(self.function).__call__, "__code__", None
            )
            cause = _cause(error, code.co_filename if code else "")
            raise StrategyError(
                f"{self.label} failed for {self.scenario.when(t)}: {cause}"
            ) from error


def _play(target: _Target, arrays: MarketArrays, level: RecordLevel) -> RunArrays:
    def decide(state: None, arrays: MarketArrays, t: int, held: Array, out: Array) -> None:
        if arrays.trades[t]:
            found = target(t, t - arrays.lag, held) if t > arrays.lag else None
            out[:] = found if found is not None else held if t else arrays.columns >= 0

    loop = partial(simulate.py_func, lambda *_: None, decide)  # type: ignore[attr-defined]
    return run_once(loop, None, arrays, level)


def _calls(scenario: Scenario, params: Mapping[str, Any]) -> tuple[Any, ...]:
    """All that a function without `held` is given in a run. Fees and limits are no part of it."""
    relatives, arrays = scenario.market.relatives, scenario.single_account
    digest = hashlib.sha256(np.ascontiguousarray(relatives.to_numpy()).data)
    digest.update(relatives.index.to_numpy().tobytes() + arrays.trades[arrays.lag + 1 :].tobytes())
    values = (
        (key, repr(value) if isinstance(value, str | int | float) else id(value))
        for key, value in params.items()
    )
    return digest.digest(), tuple(scenario.market.assets), scenario.trading.cash, *values


def _remember(answers: dict[Any, Any], calls: tuple[Any, ...], found: _Answers) -> None:
    answers[calls] = found
    while len(answers) > 1 and sum(one.size for one in answers.values()) > _MAX_REMEMBERED:
        del answers[next(iter(answers))]


def _run(
    label: str,
    fresh: Callable[[], Any],
    usual: Mapping[str, Parameter],
    scenario: Scenario,
    level: RecordLevel,
    /,
    **params: Any,
) -> RunArrays:
    # A fresh copy has defaults of its own, which it may know by their identity.
    params = {key: value for key, value in params.items() if value is not usual[key].default}
    with _ONE_AT_A_TIME:
        calls = fresh, *_calls(scenario, params)
        if known := scenario.answers.get(calls):
            return _play(lambda t, seen, held: known.targets[seen], scenario.single_account, level)
        function, answers = fresh(), _Answers({}, scenario.market.relatives.size, params)
        if inspect.isclass(function):
            try:
                function, params = function(**params), {}
            except (Exception, SystemExit) as error:
                raise StrategyError(f"{label} could not be made: {error!r}") from error
        if not callable(function):
            raise StrategyError(f"{label} needs a method __call__(self, returns).")
        player = _Player(label, function, params, scenario)
        arrays = scenario.real_account if player.wants_held else scenario.single_account
        with progress(f"Calling {label}", int(arrays.trades[arrays.lag + 1 :].sum())) as advance:

            def target(t: int, seen: int, held: Array) -> Array | None:
                answers.targets[seen] = player.target(t, seen, held)
                advance(1)
                return answers.targets[seen]

            raw = _play(target, arrays, level)
        if not player.wants_held:
            _remember(scenario.answers, calls, answers)
        return raw


def _strategy(
    label: str, function: Callable[..., Any], fresh: Callable[[], Any], source: bytes | None
) -> Strategy:
    try:
        arguments = list(inspect.signature(function).parameters.values())
    except ValueError:
        raise InputError(f"{label} is built in. Wrap it in a function of `returns`.") from None
    parameters = {
        argument.name: FreeParameter(argument.default, "")
        for argument in arguments[not inspect.isclass(function) :]
        if argument.name != "held"
        and argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
    }
    if bare := [a.name for a in arguments if a.name in parameters and a.default is a.empty]:
        raise InputError(
            f"{label} is given only `returns` and `held`. Give a default to: {listing(bare)}."
        )
    run = one_by_one(partial(_run, label, fresh, parameters))
    called = function.__call__ if inspect.isclass(function) else function
    held = "held" in inspect.signature(called).parameters
    return Strategy(
        label,
        "Your own strategy",
        "",
        run,
        parameters,
        sees_holdings=held,
        executes=held,
        source=source,
    )


def from_file(path: str, name: str) -> Strategy:
    """The function, class or optimiser with this name in a Python file."""
    file = Path(path).expanduser()
    try:
        source = file.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    fresh = _File(file, source, name, str(file.parent.absolute()))
    with _ONE_AT_A_TIME:
        if is_optimiser(found := fresh()):
            return from_optimiser(f"{path}:{name}", found, source)
        return _strategy(f"{path}:{name}", found, fresh, source)


def from_callable(label: str, function: Callable[..., Any]) -> Strategy:
    """A function, a class or an object."""
    return _strategy(label, function, _Live(function), None)
