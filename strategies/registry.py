"""From what a user types, or passes from Python, to a strategy with its parameters."""

import copyreg
import importlib
import os
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, TypeAlias

import pandas as pd

from mtportfolio import strategies
from mtportfolio.data_sources.files.side_tables import read_weights, with_days
from mtportfolio.engine.strategy import ConfiguredStrategy, Hindsight, Index, Strategy, defaults
from mtportfolio.errors import InputError, unknown
from mtportfolio.notices import collecting
from mtportfolio.options import OWN_FILE, TABLE_FILE, ReadingOptions
from mtportfolio.strategies.adapters.index import THE_INDEX
from mtportfolio.strategies.adapters.skfolio import from_optimiser, from_skfolio, is_optimiser
from mtportfolio.strategies.adapters.tables import from_table
from mtportfolio.strategies.adapters.user_code import from_callable, from_file
from mtportfolio.util.frames import from_polars

Spec: TypeAlias = str | os.PathLike[str] | Callable[..., Any] | pd.DataFrame
Specs: TypeAlias = Spec | Iterable[Spec] | Mapping[str, Spec]


@cache
def shipped() -> dict[str, Strategy]:
    """Every strategy in this package: the multitask ones first, and hindsight last."""
    found: list[Strategy] = []
    for file in pkgutil.iter_modules(strategies.__path__):
        module = importlib.import_module(f"{strategies.__name__}.{file.name}")
        found += getattr(module, "STRATEGIES", ())
    found.sort(key=lambda strategy: (not strategy.multitask, isinstance(strategy, Hindsight)))
    return {strategy.name: strategy for strategy in found}


def _named(name: str) -> Strategy:
    if name == THE_INDEX.name:
        return THE_INDEX
    if name not in shipped():
        raise unknown("strategy", name, [*shipped(), "FILE.py:NAME", "a file of weights"])
    return shipped()[name]


def _by_name(strategy: Strategy) -> Any:
    """Send a shipped strategy to another process by its name, so its compiled code is found."""
    if strategy is THE_INDEX or shipped().get(strategy.name) is strategy:
        return _named, (strategy.name,)
    return strategy.__reduce_ex__(2)


copyreg.pickle(Strategy, _by_name)
copyreg.pickle(Hindsight, _by_name)
copyreg.pickle(Index, _by_name)


def choose(
    spec: Spec, label: str | None = None, reading: ReadingOptions | None = None
) -> ConfiguredStrategy:
    """The strategy that a spec names."""
    reading = reading or ReadingOptions()
    spec = from_polars(spec)
    if isinstance(spec, pd.DataFrame):
        label = label or "weights"
        with collecting():
            return defaults(from_table(label, with_days(spec, label, reading)))
    if is_optimiser(spec):
        return defaults(from_optimiser(label or type(spec).__name__, spec))
    if callable(spec):
        return defaults(
            from_callable(label or getattr(spec, "__name__", type(spec).__name__), spec)
        )
    if not isinstance(spec, str | os.PathLike):
        raise InputError(f"A strategy must be a name, a function or a DataFrame, not {spec!r}.")
    text = os.fspath(spec)
    if TABLE_FILE.fullmatch(text):
        with collecting():
            table = from_table(text, read_weights(text, reading))
        return ConfiguredStrategy(label or text, table, {}, text)
    if own := OWN_FILE.fullmatch(text):
        strategy, rest = from_file(own["path"], own["name"] or ""), own["rest"] or ""
    else:
        name, _, rest = text.partition(":")
        if name.strip() == "skfolio":
            name, _, rest = rest.partition(":")
            strategy = from_skfolio(name.strip())
        else:
            strategy = _named(name.strip())
    given: dict[str, Any] = {}
    for item in filter(str.strip, rest.split(",")):
        # A key that is a ticker, such as GC=F, may have the sign in it.
        parts = item.rpartition("=") if strategy.any_parameter else item.partition("=")
        key, equals, value = (part.strip() for part in parts)
        if not equals or key in given:
            raise InputError(f"Write each parameter once, as key=value, not {item!r} in {text!r}.")
        given[key] = value_of(strategy, key, value)
    return ConfiguredStrategy(label or text, strategy, {**defaults(strategy).params, **given}, text)


def value_of(strategy: Strategy, key: str, value: object) -> Any:
    """A checked value for one of a strategy's parameters."""
    if (parameter := strategy.parameters.get(key, strategy.any_parameter)) is None:
        raise unknown("parameter", key, strategy.parameters, f"for {strategy.name}")
    return parameter.read(value, f"{key} of {strategy.name}")


def choose_all(specs: Specs, reading: ReadingOptions | None = None) -> list[ConfiguredStrategy]:
    """The strategies that one spec, a list of them or a mapping from labels to them names."""
    specs = from_polars(specs)
    if isinstance(specs, Mapping):
        return [choose(spec, str(label), reading) for label, spec in specs.items()]
    if isinstance(specs, str | pd.DataFrame) or not isinstance(specs, Iterable):
        return [choose(specs, None, reading)]
    chosen: dict[str, ConfiguredStrategy] = {}
    for spec in specs:
        configured = choose(spec, None, reading)
        if (twin := chosen.get(configured.label)) and not (twin.text and configured.text):
            raise InputError(
                f"Two strategies are called {configured.label!r}. Label them in a dict."
            )
        chosen[configured.label] = configured
    return list(chosen.values())
