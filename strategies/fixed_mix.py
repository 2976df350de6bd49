"""The same weights at every rebalance, from the first day: `fixed-mix:SPY=0.6,AGG=0.4`.

A name is an asset, or else a group, whose listed assets share its weight equally.
"""

from collections.abc import Sequence

import numpy as np

from mtportfolio.engine.arrays import ABSENT
from mtportfolio.engine.replay import replay
from mtportfolio.engine.runs import RecordLevel, RunArrays
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import Parameter, Params, Strategy
from mtportfolio.errors import InputError, unknown

_SLACK = 0.011  # Thirds may be written as 0.33.


def _fractions(mix: Params, cash: bool) -> dict[str, float]:
    if not (total := sum(mix.values())):
        raise InputError("fixed-mix needs its weights, as in fixed-mix:SPY=0.6,AGG=0.4.")
    if abs(total / 100 - 1) <= _SLACK or abs(total - 1) <= _SLACK:
        whole = max(total, 100 if total > 2 else 1) if cash else total
        return {name: weight / whole for name, weight in mix.items()}
    if total > 1 or not cash:
        raise InputError(
            f"The weights of fixed-mix sum to {total:g}. They must sum to 1 or to 100, or with "
            "--cash to less than 1."
        )
    return dict(mix)


def _run_one(scenario: Scenario, mix: Params, level: RecordLevel) -> RunArrays:
    arrays, fractions = scenario.single_account, _fractions(mix, scenario.trading.cash)
    column = {asset: j for j, asset in enumerate(scenario.assets_of(arrays))}
    groups = {} if scenario.tasks.turns else scenario.tasks.groups
    targets = np.zeros_like(arrays.relatives)
    for name, weight in fractions.items():
        if name not in column and name not in groups:
            raise unknown("asset or group", name, [*column, *groups], "in fixed-mix")
        columns = [column[asset] for asset in ([name] if name in column else groups[name])]
        listed = arrays.status[:-1, columns] != ABSENT
        targets[:, columns] += weight * listed / np.maximum(listed.sum(axis=1, keepdims=True), 1)
    targets[:, -1] = np.maximum(1 - targets.sum(axis=1), 0)
    return replay(arrays, targets, level)


def _run(scenario: Scenario, mixes: Sequence[Params], level: RecordLevel) -> list[RunArrays]:
    return [_run_one(scenario, mix, level) for mix in mixes]


STRATEGIES = [
    Strategy(
        "fixed-mix",
        "Your weights by asset or group, as in fixed-mix:SPY=0.6,AGG=0.4",
        "",
        _run,
        any_parameter=Parameter(0.0, "its weight", high=100),
        applies=lambda scenario: False,
    )
]
