"""How an option is declared.

One call of `option` in a dataclass makes a Python keyword, a command-line flag, a key of config
files and a row of the report. The field's annotation gives its type.
"""

import math
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from datetime import date, datetime
from enum import Enum
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

from mtportfolio.errors import InputError, as_typed, unknown

FROM_PYTHON = "<given from Python>"  # Stands for a value that a file cannot hold.
PathKind = Literal["file", "source", "named source", "source or name", "strategy", "flows"]


class Unstated(str):
    """A default, which can be told from the same word when the user gives it."""


class Heading(Enum):
    """The headings under which options are listed, in the order in which they are shown."""

    COMMON = "Common options"
    PATHS = "The paths"
    ORDERS = "Your account and its orders"
    STRATEGIES = "What the strategies work with"
    COSTS = "Costs"
    LIMITS = "Limits"
    OVERLAYS = "Overlays"
    MONEY = "Deposits and withdrawals"
    YARDSTICKS = "What results are measured against"
    GAPS = "Gaps and holidays"
    FILES = "Reading files"
    CURRENCIES = "Currencies"
    DOWNLOADS = "Downloads"
    REPLAY = "Replay in vectorbt"
    WORKERS = "Cores and clusters"
    OTHER = "Other options"


@dataclass(frozen=True)
class Option:
    """An option.

    Attributes:
        metavar: What its value is called in the help. A DATE is checked as one.
        heading: Where `--help` and the API reference list it.
        choices: The only values that it takes.
        words: Values, up to any colon, that are not the names of files.
        low: The least that a number may be.
        high: The most that it may be.
        example: Shows a number's unit in errors.
        path: What kind of file it may name. In a config file, such a path starts from the file's
            folder.
        label: The name of its row in reports, which show it unless it has its default.
        form: The format of a number in that row.
        phrase: How sentences name a limit or an overlay, with {} for its value.
        flag: Its command-line spelling, by default its name with dashes.
        kind: `bool`, `int`, `float`, `str`, `tuple` if it is repeatable, or `object` if it also
            takes tables.
        repeatable: Whether one of the kind `object` may also be given several times.
    """

    default: Any
    metavar: str
    help: str
    heading: Heading = Heading.OTHER
    choices: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    low: float = 0
    high: float = math.inf
    example: str = ""
    path: PathKind | None = None
    label: str = ""
    form: str = "g"
    phrase: str = ""
    flag: str = ""
    kind: type = object
    repeatable: bool = False

    def checked(self, value: Any) -> Any:
        """The value in its plain type."""
        if value is None and self.default is None:
            return None
        name = as_typed(self.flag)
        if self.choices and value not in self.choices:
            raise unknown("value", value, self.choices, f"for {name}")
        if self.kind is bool and not isinstance(value, bool):
            raise InputError(f"{name} must be true or false, not {value!r}.")
        if self.kind in (int, float):
            if self.example:
                name += f" ({self.example})"
            check_number(name, value, self.low, self.high, whole=self.kind is int)
            return self.kind(value)
        if self.kind is tuple:
            return _as_tuple(value)
        if self.repeatable:
            return _none_one_or_several(items_of(value))
        if self.metavar == "DATE":
            return iso_date(name, value)
        return value


def _as_tuple(value: Any) -> tuple[Any, ...]:
    """The values of a repeatable option, which may be given as none, one or a list."""
    if value is None:
        return ()
    if isinstance(value, list | tuple):
        return tuple(value)
    return (value,)


def items_of(value: Any) -> tuple[Any, ...]:
    """The values of an option that is `repeatable`. A list of rows is one table."""
    items = _as_tuple(value)
    return (value,) if any(isinstance(item, list | tuple) for item in items) else items


def _none_one_or_several(values: tuple[Any, ...]) -> Any:
    if len(values) > 1:
        return values
    return values[0] if values else None


def option(default: Any, metavar: str, text: str, **more: Any) -> Any:
    """A field that is an option. `more` holds the other attributes of `Option`."""
    return field(default=default, metadata={"option": Option(default, metavar, text, **more)})


def _kind(annotation: Any) -> type:
    """The `kind` of the option that has this annotation."""
    parts = get_args(annotation) if isinstance(annotation, UnionType) else (annotation,)
    kinds = {get_origin(part) or part for part in parts} - {NoneType}
    if Any in kinds:
        return object
    if len(kinds) > 1:
        return str  # Such as a word or a number, which the class itself tells apart.
    return kinds.pop()


@cache
def declared(kind: Any) -> dict[str, Option]:
    """The options of a dataclass, by name."""
    found = {}
    for one in fields(kind):
        about = one.metadata["option"]
        spelling = about.flag or "--" + one.name.replace("_", "-")
        about = replace(about, flag=spelling, kind=_kind(one.type))
        found[one.name] = about
    return found


class Options:
    """The base of a frozen dataclass of options, which checks each against its declaration."""

    def __post_init__(self) -> None:
        kind: Any = type(self)
        for name, about in declared(kind).items():
            value = getattr(self, name)
            if value is not about.default:
                object.__setattr__(self, name, about.checked(value))


def check_number(
    name: str, value: object, low: float, high: float = math.inf, whole: bool = False
) -> None:
    """Refuse anything but a finite number from `low` to `high`."""
    kind = Integral if whole else Real
    if isinstance(value, kind) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and low <= number <= high:
            return
    limits = f"of {low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
    noun = "whole number" if whole else "number"
    raise InputError(f"{name} must be a {noun} {limits}, not {value!r}.")


def number_or_table(value: Any) -> Any:
    """The value of an option that takes either, with a number or its text as a float."""
    if isinstance(value, str | Real):
        with suppress(ValueError):
            return float(value)
    return value


def iso_date(name: str, value: object) -> str | None:
    """A date, a timestamp or its text, as YYYY-MM-DD."""
    if value is None:
        return None
    try:
        return datetime.fromisoformat(str(value)).date().isoformat()
    except ValueError:
        raise InputError(f"{name} must be a date such as 2010-01-31, not {value!r}.") from None


def plain(value: Any) -> Any:
    """A value as a config file holds it."""
    if isinstance(value, str | bool | int | float | None):
        return value
    if isinstance(value, Real):
        return float(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return FROM_PYTHON
