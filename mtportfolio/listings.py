"""What ships: the data sets, the ready universes and the strategies."""

from typing import Any

from mtportfolio.data_sources import schemes
from mtportfolio.data_sources.bundled import SETS
from mtportfolio.engine.parameters import Choice, Parameter
from mtportfolio.engine.strategy import Hindsight, Strategy
from mtportfolio.strategies.registry import shipped


def catalogue() -> dict[str, Any]:
    """The data sets, ready universes and strategies that ship, as `mtportfolio list` shows them.

    Returns:
        Plain data. `data_sets` and `ready_sources` describe each source by its text, such as
        "french:@industries", and `universes` describes Yahoo's by their bare names. `strategies`
        gives each one's `about`, `paper`, `hindsight` and `parameters`. A parameter has a
        `default`, an `about`, the `words` that it takes, and `takes_number`.

    Example:
        >>> import mtportfolio
        >>> mtportfolio.catalogue()["data_sets"]["djia"]
        '30 Dow Jones stocks, 2001 to 2003, undated'
    """
    return {
        "format": 1,
        "kind": "list",
        "notices": [],
        "data_sets": dict(SETS),
        "universes": dict(schemes.SCHEMES["yahoo"].universes),
        "ready_sources": schemes.universes(),
        "strategies": {name: _strategy(strategy) for name, strategy in shipped().items()},
    }


def _strategy(strategy: Strategy) -> dict[str, Any]:
    return {
        "about": strategy.about,
        "paper": strategy.paper or None,
        "hindsight": isinstance(strategy, Hindsight),
        "parameters": {key: _parameter(one) for key, one in strategy.parameters.items()},
    }


def _parameter(parameter: Parameter) -> dict[str, Any]:
    return {
        "default": parameter.default,
        "about": parameter.about,
        "words": list(parameter.words),
        "takes_number": not isinstance(parameter, Choice),
    }
