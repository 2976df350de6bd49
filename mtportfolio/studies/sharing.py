"""What learning and sharing did for a multitask strategy."""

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
from mtportfolio.strategies.mt_eg import MT_EG
from mtportfolio.strategies.multitask.accounts import group_accounts
from mtportfolio.strategies.multitask.details import Learning, learning_of
from mtportfolio.strategies.multitask.offer import slot_count
from mtportfolio.view.arrays import ABSENT

_SIGMAS = (1.0, 0.85, 0.7, 0.5, 0.3, 0.15, 0.0)
_MAX_SLOT_RETURNS = 12_000_000


def sharing(strategies: list[ConfiguredStrategy], scenario: Scenario) -> dict[str, Findings]:
    """For each multitask strategy: its wealth with no learning, each fixed σ, and its regret."""
    strategies = [
        configured
        for configured in strategies
        if configured.strategy.multitask and scenario.tasks.learning
    ]
    paths: dict[object, list[float]] = {}
    found = {}
    for configured, regret in zip(strategies, _regrets(strategies, scenario), strict=True):
        key = configured.strategy.rule, *sorted({**configured.params, "b": 0}.items())
        if key not in paths:
            cells = [{"b": 0.0, "eta": 0.0}, *({"b": b_of(sigma)} for sigma in _SIGMAS)]
            runs = run_all(
                scenario, [configured.varied(cell) for cell in cells], RecordLevel.RETURNS
            )
            paths[key] = [grown(metrics_of(history, scenario).log_wealth) for history in runs]
        equal, *path = paths[key]
        found[configured.label] = Findings(
            equal_slots_wealth=equal,
            by_sigma=[
                AtSigma(sigma=sigma, b=b_of(sigma), final_wealth=wealth)
                for sigma, wealth in zip(_SIGMAS, path, strict=True)
            ],
            regret=regret,
        )
    return found


def _regret_is_defined(scenario: Scenario) -> bool:
    """While an asset is not listed, a constant mix of position slots is not a portfolio."""
    if scenario.trading.slots != "position":
        return True
    arrays = group_accounts(scenario.view).periods(scenario.first)
    return not (arrays.status[: scenario.market.periods, arrays.is_asset] == ABSENT).any()


def _regrets(strategies: list[ConfiguredStrategy], scenario: Scenario) -> list[Regret | None]:
    """Log growth on the slots' returns, short of each task's best constant mix of them."""
    tasks = scenario.tasks
    periods = scenario.market.periods
    view = scenario.view
    if not strategies or not _regret_is_defined(scenario):
        return [None] * len(strategies)
    if len(tasks.groups) * view.length * slot_count(view) > _MAX_SLOT_RETURNS:
        return [None] * len(strategies)
    histories = run_all(scenario, strategies, RecordLevel.EVERYTHING)
    learnt = [learning for learning in map(learning_of, histories) if learning is not None]
    returns = learnt[0].returns[:periods]
    if tasks.turns and scenario.days is not None:
        turns = tasks.turn_of(scenario.days[1:])[:periods]
        streams = [(turns == i, 0) for i in range(len(tasks.groups))]
    else:
        accounts = np.flatnonzero(np.diff(group_accounts(view).account_starts) > 2).tolist()
        streams = [(np.ones(periods, bool), account) for account in accounts]
    payoffs = [returns[rows, account] for rows, account in streams]
    found: list[Regret | None] = []
    for configured, learning in zip(strategies, learnt, strict=True):
        if configured.params["risk_aversion"] != 1:  # It did not minimise the log loss.
            found.append(None)
            continue
        played = [learning.weights[:periods, i][rows] for i, (rows, _) in enumerate(streams)]
        regret = measured_regret(payoffs, played)
        found.append(
            {
                "total": regret.total,
                "by_task": dict(zip(tasks.learning, regret.per_task, strict=True)),
                "certificate": regret.gap,
                "bound": _bound(configured, learning, regret.best, scenario),
            }
        )
    return found


def _bound(
    configured: ConfiguredStrategy, learning: Learning, points: Array, scenario: Scenario
) -> float | None:
    """MT-EG's bound, where it holds: fixed η and b, no lag, the clique, and A^(1/2)·u ≥ 0."""
    eta = configured.params["eta"]
    b = configured.params["b"]
    fixed = eta not in ("adaptive", 0) and b not in ("calibrated", "mixture")
    if configured.params["hold_prior"] or scenario.first > 0:
        return None
    if not fixed or scenario.trading.lag or scenario.tasks.graph_weights is not None:
        return None
    if configured.strategy.rule is not MT_EG.rule or not in_range(points, float(b)):
        return None
    count, size = points.shape
    return simultaneous_bound(count, size, eta, 4 * float(learning.squares.sum()))
