"""The rows that a run has besides the strategies that were asked for."""

from collections.abc import Sequence

from mtportfolio.engine.overlays import with_overlaid_benchmark
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy
from mtportfolio.errors import InputError
from mtportfolio.strategies.adapters.index import with_index


def with_yardsticks(
    strategies: Sequence[ConfiguredStrategy], scenario: Scenario
) -> list[ConfiguredStrategy]:
    """The strategies, with the benchmark under any overlays, and any index."""
    if not strategies:
        raise InputError("No strategy was given. `mtportfolio list` shows them.")
    rows = with_overlaid_benchmark(strategies, scenario.view, scenario.overlays)
    return with_index(rows, scenario)
