"""Equal weights in the assets that rose most over the last year, leaving out the last month.

That month is left out because prices tend to reverse over it. Momentum can crash when a falling
market turns.
"""

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.runs import RecordLevel, RunArrays
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import Parameter, Strategy, one_by_one
from mtportfolio.errors import InputError
from mtportfolio.strategies.common.estimated import WINDOW, run_estimated
from mtportfolio.strategies.common.steps import FLAT


def _run(
    scenario: Scenario, level: RecordLevel, days: int, refit: int | str, skip: int, top: float
) -> RunArrays:
    if skip >= days:
        raise InputError(f"momentum cannot skip {skip} of {days} days. Give a smaller skip.")
    skipped = scenario.clock.periods_in(skip, least=0)

    def winners(returns: Array, columns: Array, t: int) -> Array:
        gains = np.log1p(returns[: max(len(returns) - skipped, 0)]).sum(axis=0)
        chosen = gains >= np.sort(gains)[-max(1, round(top * len(gains)))] - FLAT
        return np.asarray(chosen / chosen.sum())

    return run_estimated(winners, scenario, level, days, refit)


STRATEGIES = [
    Strategy(
        "momentum",
        "Equal weights in the past year's winners",
        "Jegadeesh and Titman (1993)",
        one_by_one(_run),
        {
            **WINDOW,
            "skip": Parameter(21, "the latest trading days to leave out", high=1e6, whole=True),
            "top": Parameter(0.3, "the share of the assets to hold", high=1),
        },
    )
]
