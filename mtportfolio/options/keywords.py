"""Showing the options that a public function takes as `**options`, to `help` and to notebooks."""

import inspect
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from mtportfolio.options.declare import Heading, Option, declared
from mtportfolio.options.reading import ReadingOptions
from mtportfolio.options.trading import TradingOptions

Function = TypeVar("Function", bound=Callable[..., Any])
_FLAG = re.compile(r"--([a-z][a-z-]*)")
_WIDTH = 96  # Of a docstring's lines


@dataclass(frozen=True)
class RunOptions(TradingOptions, ReadingOptions):
    """All the options that every kind of run takes.

    Editors that use jedi learn a function's keywords by following its `**options` to the call that
    receives them. So the public functions pass them on with the stars, as far as this class.
    """


def listing_options(kind: Any, **defaults: Any) -> Callable[[Function], Function]:
    """Put each option of the dataclass `kind` in a function's signature and its docstring.

    `defaults` holds those in which the function departs from the declared ones.
    """

    def decorate(function: Function) -> Function:
        options = _by_heading(declared(kind))
        signature = inspect.signature(function)
        parameters = [one for one in signature.parameters.values() if one.kind != one.VAR_KEYWORD]
        for name, about in options.items():
            default = defaults.get(name, about.default)
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            )
        vars(function)["__signature__"] = signature.replace(parameters=parameters)
        function.__doc__ = f"{inspect.getdoc(function)}\n\n{_described(options)}"
        return function

    return decorate


def _by_heading(options: dict[str, Option]) -> dict[str, Option]:
    return {
        name: about
        for heading in Heading
        for name, about in options.items()
        if about.heading is heading
    }


def _described(options: dict[str, Option]) -> str:
    """A docstring's section with the help of each option, in which flags are keywords."""
    lines = ["Keyword Args:"]
    for name, about in options.items():
        text = _FLAG.sub(lambda flag: f"`{flag[1].replace('-', '_')}`", about.help)
        if about.choices:
            text += f" One of {', '.join(map(repr, about.choices))}."
        lines += textwrap.wrap(
            f"{name}: {text}", _WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 8
        )
    return "\n".join(lines)
