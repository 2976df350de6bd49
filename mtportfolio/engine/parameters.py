"""The parameters of strategies, and how their values are read."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mtportfolio.errors import InputError, listing

Params = Mapping[str, Any]  # A value for each of a strategy's parameters
_LARGEST = 1e100  # So that the square of any parameter is still a number


@dataclass(frozen=True)
class Parameter:
    """A number from `low` to `high`, or one of some words."""

    default: float | str
    about: str
    low: float = 0
    high: float = math.inf
    whole: bool = False
    words: tuple[str, ...] = ()

    def read(self, value: object, name: str) -> Any:
        """The checked value, from text or a number."""
        if value in self.words:
            return str(value)
        try:
            number = float(str(value))
        except ValueError:
            number = math.nan
        if number == math.inf and "inf" in self.words:
            return "inf"
        if self.low <= number <= min(self.high, _LARGEST):
            if not self.whole:
                return number
            if number.is_integer():
                return int(number)
        raise _refusal(name, value, [*self.words, self._range(number)])

    def _range(self, refused: float) -> str:
        noun = "a whole number" if self.whole else "a number"
        if self.high == math.inf and not refused > _LARGEST:
            return f"{noun} from {self.low:g} up"
        return f"{noun} from {self.low:g} to {min(self.high, _LARGEST):g}"


class Choice(Parameter):
    """One of some words."""

    def read(self, value: object, name: str) -> str:
        if value not in self.words:
            raise _refusal(name, value, list(self.words))
        return str(value)


class FreeParameter(Parameter):
    """A keyword argument of a user's strategy, which has no stated range."""

    def read(self, value: object, name: str) -> Any:
        if isinstance(value, float) and value.is_integer() and isinstance(self.default, int):
            return int(value)  # An evenly spaced grid is made of floats.
        text = str(value)
        for kind in (int, float):
            try:
                return kind(text)
            except ValueError:
                continue
        return {"true": True, "false": False}.get(text.lower(), value)


def _refusal(name: str, value: object, choices: list[str]) -> InputError:
    return InputError(f"{name} cannot be {value!r}. Choose from: {listing(choices)}.")
