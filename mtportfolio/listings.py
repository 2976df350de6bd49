"""What ships: the data sets, the ready universes and the strategies."""

from typing import Any

from mtportfolio.data_sources import schemes
from mtportfolio.data_sources.bundled import SETS
from mtportfolio.engine.strategy import Hindsight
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
    strategies = {
        name: {
            "about": strategy.about,
            "paper": strategy.paper or None,
            "hindsight": isinstance(strategy, Hindsight),
            "parameters": {
                key: {
                    "default": one.default,
                    "about": one.about,
                    "words": list(one.words),
                    "takes_number": one.low <= one.high,
                }
                for key, one in strategy.parameters.items()
            },
        }
        for name, strategy in shipped().items()
    }
    return {
        "format": 1,
        "kind": "list",
        "notices": [],
        "data_sets": dict(SETS),
        "universes": dict(schemes.SCHEMES["yahoo"].universes),
        "ready_sources": schemes.universes(),
        "strategies": strategies,
    }
