"""The row `index`: a series of returns that pays no costs and holds nothing."""

from collections.abc import Sequence

import numpy as np

from mtportfolio.engine.runs import RecordLevel, RunArrays
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy, Index, one_by_one
from mtportfolio.errors import InputError
from mtportfolio.market.market import INDEX


def _run(scenario: Scenario, level: RecordLevel) -> RunArrays:
    if INDEX not in scenario.market.series:
        raise InputError("The row `index` needs a series. Give --index SOURCE.")
    growth, nothing = np.ones(scenario.length), np.zeros(scenario.length)
    growth[: scenario.market.periods] = scenario.market.series[INDEX]
    return RunArrays(scenario.single_account, growth, nothing, nothing)


THE_INDEX = Index(INDEX, "The series that --index names", "", one_by_one(_run))


def with_index(
    strategies: Sequence[ConfiguredStrategy], scenario: Scenario
) -> list[ConfiguredStrategy]:
    """The strategies, and then the index if the scenario has one."""
    if INDEX not in scenario.market.series or any(one.is_index for one in strategies):
        return list(strategies)
    if any(one.label == INDEX for one in strategies):
        raise InputError(f"The label {INDEX!r} is that of --index. Give the strategy another.")
    return [*strategies, ConfiguredStrategy(INDEX, THE_INDEX, {}, INDEX)]
