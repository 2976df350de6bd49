"""The row `index`: a series of returns that pays no costs and holds nothing."""

from collections.abc import Sequence

from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy, Index
from mtportfolio.errors import InputError, as_typed
from mtportfolio.market.market import INDEX
from mtportfolio.strategies.passive import UCRP

# The engine gives it an account whose only asset is the series, so any weights would do.
THE_INDEX = Index(INDEX, "The series that the run is measured against", "", UCRP.rule)


def with_index(
    strategies: Sequence[ConfiguredStrategy], scenario: Scenario
) -> list[ConfiguredStrategy]:
    """The strategies, and then the index if the scenario has one."""
    if INDEX not in scenario.market.series or any(one.is_index for one in strategies):
        return list(strategies)
    if any(one.label == INDEX for one in strategies):
        raise InputError(
            f"The label {INDEX!r} is that of {as_typed('--index')}. Give the strategy another."
        )
    return [*strategies, ConfiguredStrategy(INDEX, THE_INDEX, {}, INDEX)]
