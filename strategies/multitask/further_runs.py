"""The runs that show what learning and sharing did for a multitask strategy."""

from typing import NamedTuple

import numpy as np

from mtportfolio.account.history import RecordLevel
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.metrics import grown, metrics_of
from mtportfolio.engine.run import run_all
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy
from mtportfolio.learn.matrix import b_of
from mtportfolio.learn.theory import in_range, measured_regret, simultaneous_bound
from mtportfolio.storage.summaries import AtSigma, Findings, Regret
from mtportfolio.strategies.multitask.accounts import learning_accounts, paper_accounts
from mtportfolio.strategies.multitask.details import Learning, learning_of
from mtportfolio.strategies.multitask.universe import SlotUniverse
from mtportfolio.view.arrays import ABSENT

_SIGMAS = (1.0, 0.85, 0.7, 0.5, 0.3, 0.15, 0.0)
_MAX_SLOT_RETURNS = 12_000_000  # With more, the best mixes take too long to find.


def _along_sigma(configured: ConfiguredStrategy, scenario: Scenario) -> Findings:
    """The strategy's wealth with no learning, and with each fixed σ."""
    cells = [{"b": 0.0, "eta": 0.0}, *({"b": b_of(sigma)} for sigma in _SIGMAS)]
    runs = run_all(scenario, [configured.varied(cell) for cell in cells], RecordLevel.RETURNS)
    unlearnt, *path = [grown(metrics_of(history, scenario).log_wealth) for history in runs]
    by_sigma = [
        AtSigma(sigma=sigma, b=b_of(sigma), final_wealth=wealth)
        for sigma, wealth in zip(_SIGMAS, path, strict=True)
    ]
    return Findings(equal_slots_wealth=unlearnt, by_sigma=by_sigma)


def further_runs(learners: list[ConfiguredStrategy], scenario: Scenario) -> dict[str, Findings]:
    """For each learner: its wealth with no learning, each fixed σ, and its regret."""
    if not scenario.tasks.learning:
        return {}
    paths: dict[object, Findings] = {}  # Learners that differ only in b have the same path.
    found = {}
    for configured, regret in zip(learners, _regrets(learners, scenario), strict=True):
        others = sorted(item for item in configured.params.items() if item[0] != "b")
        key = (configured.strategy.rule, *others)
        if key not in paths:
            paths[key] = _along_sigma(configured, scenario)
        found[configured.label] = paths[key] | Findings(regret=regret)
    return found


def _has_regret(scenario: Scenario) -> bool:
    """Whether each task's best constant mix of slots is defined, and can be found in time."""
    view = scenario.view
    if len(view.tasks.groups) * view.length * len(SlotUniverse(view).names[0]) > _MAX_SLOT_RETURNS:
        return False
    if view.trading.slot_family.market_wide and not view.tasks.turns:
        # Several groups have one loss between them, so none has a regret of its own.
        return len(view.tasks.groups) == 1
    if view.trading.slot_family.by_position:
        # While an asset is not listed, a constant mix of the slots is not a portfolio.
        arrays = paper_accounts(view).periods(scenario.first)
        return not (arrays.status[: scenario.market.periods, arrays.is_asset] == ABSENT).any()
    return True


class _Stream(NamedTuple):
    """Where one task plays."""

    periods: Array  # Whether it plays in each
    account: int


def _streams(scenario: Scenario) -> list[_Stream]:
    tasks = scenario.tasks
    periods = scenario.market.periods
    if tasks.turns and scenario.days is not None:
        turns = tasks.turn_of(scenario.days[1:])[:periods]
        return [_Stream(periods=turns == task, account=0) for task in range(len(tasks.groups))]
    accounts = np.flatnonzero(learning_accounts(scenario.view)).tolist()
    if scenario.trading.slot_family.market_wide:
        accounts = [0] * len(tasks.learning)
    return [_Stream(periods=np.ones(periods, bool), account=account) for account in accounts]


def _whole_record(configured: ConfiguredStrategy, scenario: Scenario) -> Learning:
    [history] = run_all(scenario, [configured], RecordLevel.EVERYTHING)
    learning = learning_of(history)
    assert learning is not None
    return learning


def slot_weights(configured: ConfiguredStrategy, scenario: Scenario) -> Array:
    """A learner's weights by period, task and slot, with no period left out."""
    return _whole_record(configured, scenario).weights[: scenario.market.periods]


def slot_returns(configured: ConfiguredStrategy, scenario: Scenario) -> Array:
    """A learner's simple returns by period, task and slot, with NaN where it was shown none."""
    learning = _whole_record(configured, scenario)
    periods = scenario.market.periods
    arrays = paper_accounts(scenario.view).periods(scenario.first)
    by_task = []
    for stream in _streams(scenario):
        returns = learning.returns[:periods, stream.account] - 1
        returns[~stream.periods] = np.nan
        if scenario.trading.slot_family.by_position:
            low, high = arrays.account_starts[stream.account : stream.account + 2]
            absent = arrays.status[:periods, low : high - 1] == ABSENT
            returns[:, : absent.shape[1]][absent] = np.nan
        by_task.append(returns)
    return np.stack(by_task, axis=1)


def _regret(configured: ConfiguredStrategy, learning: Learning, scenario: Scenario) -> Regret:
    periods = scenario.market.periods
    payoffs = []
    played = []
    for task, stream in enumerate(_streams(scenario)):
        payoffs.append(learning.returns[:periods][stream.periods, stream.account])
        played.append(learning.weights[:periods][stream.periods, task])
    regret = measured_regret(payoffs, played)
    return {
        "total": regret.total,
        "by_task": dict(zip(scenario.tasks.learning, regret.per_task, strict=True)),
        "certificate": regret.gap,
        "bound": _bound(configured, learning, regret.best, scenario),
    }


def _regrets(learners: list[ConfiguredStrategy], scenario: Scenario) -> list[Regret | None]:
    """Log growth on the slots' returns, short of each task's best constant mix of them."""
    if not _has_regret(scenario):
        return [None] * len(learners)
    found: list[Regret | None] = []
    histories = run_all(scenario, learners, RecordLevel.EVERYTHING)
    for configured, history in zip(learners, histories, strict=True):
        learning = learning_of(history)
        minimises_log_loss = configured.params["risk_aversion"] == 1
        if learning is not None and minimises_log_loss:
            found.append(_regret(configured, learning, scenario))
        else:
            found.append(None)
    return found


def _bound(
    configured: ConfiguredStrategy, learning: Learning, points: Array, scenario: Scenario
) -> float | None:
    """MT-EG's bound, where it holds: fixed η and b, no lag, the clique, and A^(1/2)·u ≥ 0."""
    eta = configured.params["eta"]
    b = configured.params["b"]
    fixed = eta not in ("adaptive", 0) and b not in ("calibrated", "mixture")
    if configured.params["hold_prior"] or scenario.first > 0 or scenario.view.borrowed:
        return None
    if not fixed or scenario.trading.lag or scenario.tasks.graph_weights is not None:
        return None
    if learning.euclidean or not in_range(points, float(b)):
        return None
    count, size = points.shape
    return simultaneous_bound(count, size, eta, 4 * float(learning.squares.sum()))
