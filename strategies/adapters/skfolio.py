"""Any of skfolio's optimisers as a strategy, fitted again and again to a trailing window."""

import inspect
from collections.abc import Mapping
from enum import Enum
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.runs import RecordLevel, RunArrays
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import FreeParameter, Parameter, Strategy, one_by_one
from mtportfolio.errors import InputError, StrategyError, unknown
from mtportfolio.strategies.adapters.tables import targets_of
from mtportfolio.strategies.common.estimated import WINDOW, run_estimated

_SOLVER_NOISE = 1e-6


def is_optimiser(value: object) -> bool:
    """Whether this is an instance of one of skfolio's optimisers, found without importing it."""
    return any(kind.__module__.startswith("skfolio.optimization") for kind in type(value).__mro__)


def _parameter(default: Any) -> Parameter:
    if isinstance(default, Enum):
        words = tuple(name.lower() for name in type(default).__members__)
        return Parameter(default.name.lower(), "", high=-1, words=words)
    return FreeParameter(default, "")


def _run(
    label: str,
    optimiser: Any,
    usual: Mapping[str, Parameter],
    scenario: Scenario,
    level: RecordLevel,
    /,
    days: int,
    refit: int | str,
    **params: Any,
) -> RunArrays:
    from sklearn.base import clone

    own = optimiser.get_params(deep=False)
    changed = {
        key: type(own[key])[value.upper()] if isinstance(own[key], Enum) else value
        for key, value in params.items()
        if value is not usual[key].default
    }
    arrays, labels = scenario.single_account, scenario.labels
    assets = np.array(scenario.assets_of(arrays), object)

    def fitted(returns: Array, columns: Array, t: int) -> Array:
        known = t - arrays.lag
        table = pd.DataFrame(returns, labels[known - len(returns) : known], assets[columns])
        weights = np.zeros((1, len(assets)))
        try:
            found = clone(optimiser).set_params(**changed).fit(table).weights_
            weights[0, arrays.columns[columns]] = np.asarray(found, float)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise StrategyError(f"{label} failed for {scenario.when(t)}: {cause}") from error
        weights[np.abs(weights) < _SOLVER_NOISE] = 0
        return targets_of(weights, scenario, label, lambda _: scenario.when(t))[0, columns]

    return run_estimated(fitted, scenario, level, days, refit)


def from_optimiser(label: str, optimiser: Any, source: bytes | None = None) -> Strategy:
    """An optimiser, whose own settings that are plain values become parameters."""
    usual = {
        key: _parameter(value)
        for key, value in optimiser.get_params(deep=False).items()
        if isinstance(value, Enum | str | int | float | None)
    }
    run = one_by_one(partial(_run, label, optimiser, usual))
    return Strategy(label, "An optimiser of skfolio", "", run, usual | WINDOW, source=source)


def from_skfolio(name: str) -> Strategy:
    """The optimiser of this name, with its default settings."""
    try:
        from skfolio import __version__, optimization
    except ImportError:
        raise InputError(
            f"skfolio:{name} needs skfolio. Install the extra: pip install 'mtportfolio[skfolio]'."
        ) from None
    kinds = {
        key: kind
        for key, kind in inspect.getmembers(optimization, inspect.isclass)
        if issubclass(kind, optimization.BaseOptimization) and not inspect.isabstract(kind)
    }
    if name not in kinds:
        raise unknown("optimiser", name, kinds, "in skfolio")
    try:
        optimiser = kinds[name]()
    except TypeError:
        raise InputError(f"{name} needs arguments. Make it in a file: FILE.py:NAME.") from None
    return from_optimiser(f"skfolio:{name}", optimiser, __version__.encode())
