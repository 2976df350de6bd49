"""From what a user types, or passes from Python, to a strategy with its parameters."""

import copyreg
import importlib
import os
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, Protocol, TypeAlias

import pandas as pd

from mtportfolio import strategies
from mtportfolio.engine.overlays import Overlay
from mtportfolio.engine.schedules import SCHEDULE
from mtportfolio.engine.strategy import (
    ConfiguredStrategy,
    Hindsight,
    Index,
    Strategy,
    defaults,
)
from mtportfolio.errors import InputError, unknown
from mtportfolio.notices import collecting
from mtportfolio.options import OWN_FILE, TABLE_FILE, ReadingOptions, is_mix
from mtportfolio.options.timing import checked_schedule
from mtportfolio.strategies.adapters.copies import is_online
from mtportfolio.strategies.adapters.index import THE_INDEX
from mtportfolio.strategies.adapters.skfolio import from_optimiser, from_skfolio, is_optimiser
from mtportfolio.strategies.adapters.tables import from_table
from mtportfolio.strategies.adapters.user_code import from_file, from_python
from mtportfolio.strategies.fixed_mix import FIXED_MIX
from mtportfolio.util.frames import from_polars


class OnlineStrategy(Protocol):
    """An object of the user's that learns a period at a time."""

    def observe(self, returns: pd.Series, /) -> object: ...

    def decide(self, held: pd.Series, /) -> object: ...


Spec: TypeAlias = (
    str
    | os.PathLike[str]
    | Callable[..., Any]
    | OnlineStrategy
    | pd.DataFrame
    | Mapping[str, float]
)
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


@cache
def overlays() -> tuple[Overlay, ...]:
    """Every overlay in `strategies/overlays/`, in the order in which they apply."""
    package = importlib.import_module(f"{strategies.__name__}.overlays")
    names = [f"{package.__name__}.{file.name}" for file in pkgutil.iter_modules(package.__path__)]
    found = [importlib.import_module(name).OVERLAY for name in names]
    return tuple(sorted(found, key=lambda overlay: overlay.order))


def is_strategy_name(text: str) -> bool:
    """Whether this is the name of a strategy that ships."""
    return text in shipped() or text == THE_INDEX.name


def _is_mix(spec: object) -> bool:
    """From Python, a mix may be a Series too."""
    return is_mix(spec.to_dict() if isinstance(spec, pd.Series) else spec)


def _mix(weights: Any, label: str | None) -> ConfiguredStrategy:
    mix = {str(name): value_of(FIXED_MIX, name, weight) for name, weight in weights.items()}
    text = "fixed-mix:" + ",".join(f"{name}={weight:.15g}" for name, weight in mix.items())
    can_be_typed = not any("," in name or name != name.strip() for name in mix)
    return ConfiguredStrategy(label or text, FIXED_MIX, mix, text if can_be_typed else None)


def choose(
    spec: Spec, label: str | None = None, reading: ReadingOptions | None = None
) -> ConfiguredStrategy:
    """The strategy that a spec names."""
    reading = reading or ReadingOptions()
    spec = from_polars(spec)
    if isinstance(spec, str | os.PathLike):
        return _typed(os.fspath(spec), label, reading)
    if isinstance(spec, pd.DataFrame):
        from mtportfolio.data_sources.files.side_tables import with_days

        label = label or "weights"
        return defaults(from_table(label, with_days(spec, label, reading)))
    if _is_mix(spec):
        return _mix(spec, label)
    if is_optimiser(spec):
        return defaults(from_optimiser(label or type(spec).__name__, spec))
    if callable(spec) or is_online(spec):
        return defaults(from_python(label or getattr(spec, "__name__", type(spec).__name__), spec))
    raise InputError(
        "A strategy must be a name, a function, a class, a DataFrame or a dict of weights, not "
        f"{spec!r}."
    )


def _typed(text: str, label: str | None, reading: ReadingOptions) -> ConfiguredStrategy:
    if TABLE_FILE.fullmatch(text):
        from mtportfolio.data_sources.files.side_tables import read_weights

        with collecting():
            table = from_table(text, read_weights(text, reading))
        return ConfiguredStrategy(label or text, table, {}, text)
    strategy, settings = _strategy_in(text)
    given: dict[str, Any] = {}
    for item in filter(str.strip, settings.split(",")):
        # A key that is a ticker, such as GC=F, may have the sign in it.
        parts = item.rpartition("=") if strategy.any_parameter else item.partition("=")
        key, equals, value = (part.strip() for part in parts)
        if not equals or key in given:
            raise InputError(f"Write each parameter once, as key=value, not {item!r} in {text!r}.")
        if key == SCHEDULE and key not in strategy.parameters:
            given[key] = checked_schedule(value, "--strategy")
        else:
            given[key] = value_of(strategy, key, value)
    return ConfiguredStrategy(label or text, strategy, {**defaults(strategy).params, **given}, text)


def _strategy_in(text: str) -> tuple[Strategy, str]:
    """The strategy that a text names, and the settings that follow its name."""
    own = OWN_FILE.fullmatch(text)
    if own:
        return from_file(own["path"], own["name"] or ""), own["rest"] or ""
    name, _, settings = text.partition(":")
    if name.strip() == "skfolio":
        name, _, settings = settings.partition(":")
        return from_skfolio(name.strip()), settings
    return _named(name.strip()), settings


def value_of(strategy: Strategy, key: str, value: object) -> Any:
    """A checked value for one of a strategy's parameters."""
    parameter = strategy.parameters.get(key, strategy.any_parameter)
    if parameter is None:
        raise unknown("parameter", key, [*strategy.parameters, SCHEDULE], f"for {strategy.name}")
    return parameter.read(value, f"{key} of {strategy.name}")


def choose_all(specs: Specs, reading: ReadingOptions | None = None) -> list[ConfiguredStrategy]:
    """The strategies that one spec, a list of them or a mapping from labels to them names."""
    specs = from_polars(specs)
    if _is_mix(specs):
        return [_mix(specs, None)]
    if isinstance(specs, Mapping):
        return [choose(spec, str(label), reading) for label, spec in specs.items()]
    if isinstance(specs, str | pd.DataFrame) or not isinstance(specs, Iterable):
        return [choose(specs, None, reading)]
    chosen: dict[str, ConfiguredStrategy] = {}
    for spec in specs:
        configured = choose(spec, None, reading)
        twin = chosen.get(configured.label)
        if twin is not None and not (twin.text and configured.text):
            raise InputError(
                f"Two strategies are called {configured.label!r}. Label them in a dict."
            )
        chosen[configured.label] = configured
    return list(chosen.values())
