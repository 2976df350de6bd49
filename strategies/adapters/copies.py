"""A fresh copy of a user's strategy for each run.

One result takes several runs, and what a strategy remembers of one would be the future to the next.
"""

import copy
import inspect
import pickle
import re
import sys
import traceback
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from mtportfolio.errors import StrategyError, unknown
from mtportfolio.strategies.adapters.skfolio import is_optimiser

_RUNS_WATCHED = 2  # A strategy that a whole run has not changed keeps no state.


def cause_of(error: BaseException, file: str) -> str:
    """An exception in users' code, with the last line of their file that it came through."""
    cause = f"{type(error).__name__}: {error}"
    frames = [one for one in traceback.extract_tb(error.__traceback__) if one.filename == file]
    if frames:
        return f"{cause} ({file}, line {frames[-1].lineno})"
    return cause


def is_online(thing: object) -> bool:
    """Whether this is a class or an object with the methods `observe` and `decide`."""
    return all(callable(getattr(thing, name, None)) for name in ("observe", "decide"))


def _has_word(text: str, word: str) -> bool:
    return re.search(rf"(?<![\w.-]){re.escape(word)}(?![\w.-])", text) is not None


@dataclass(frozen=True)
class FromFile:
    """A strategy in a file, which is executed afresh for each run."""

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
            cause = cause_of(error, str(self.path))
            raise StrategyError(f"{self.path} could not be loaded: {cause}") from error

        found = vars(module).get(self.name)
        if callable(found) or is_online(found) or is_optimiser(found):
            return found
        own = [
            name
            for name, value in vars(module).items()
            if callable(value) and getattr(value, "__module__", None) == module.__name__
        ]
        raise unknown("strategy", self.name, own, f"in {self.path}")

    def mentions(self, asset: str) -> bool:
        """Whether the strategy, or a value that it uses, names this asset."""
        found = self()
        return _has_word(_texts_in(found), asset)


class FromPython:
    """A strategy given as an object.

    Once it has changed, or its closure or globals have, runs get a copy of it as it was at first.
    """

    def __init__(self, thing: Any) -> None:
        self._thing = thing
        self._runs = 0
        self._changed = False
        self._untouched = self._pickled()

    def _pickled(self) -> bytes | None:
        import cloudpickle

        with suppress(Exception):  # What cannot be copied, such as a connection, is shared.
            return cloudpickle.dumps(self._thing)
        return None

    def __call__(self) -> Any:
        self._runs += 1
        if self._runs <= _RUNS_WATCHED and self._pickled() != self._untouched:
            self._changed = True
        if self._changed and self._untouched:
            return pickle.loads(self._untouched)
        return copy.deepcopy(self._thing)

    def mentions(self, asset: str) -> bool:
        """Whether the strategy, or a value that it uses, names this asset."""
        return _has_word(_texts_in(self._thing), asset)


def _texts_in(thing: Any) -> str:
    """The constants of a strategy's code, and the values that it holds or refers to, as text."""
    if inspect.isfunction(thing):
        used = inspect.getclosurevars(thing)
        values = [*used.nonlocals.values(), *used.globals.values()]
        defaults = [thing.__defaults__, thing.__kwdefaults__]
        return repr((_constants(thing.__code__), values, defaults))
    kind = thing if inspect.isclass(thing) else type(thing)
    methods = [_texts_in(method) for _, method in inspect.getmembers(kind, inspect.isfunction)]
    return repr((methods, vars(kind), getattr(thing, "__dict__", None), thing))


def _constants(code: Any) -> list[Any]:
    return [_constants(one) if inspect.iscode(one) else one for one in code.co_consts]
