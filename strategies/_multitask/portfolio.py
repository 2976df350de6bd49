"""What MT-EG and MT-OGD share as portfolios: tasks weight slots, and accounts blend them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, inner_kernel, macro_kernel
from mtportfolio.compiler.lanes import WIDTH, floats, fma, lane, zeros
from mtportfolio.engine.arrays import ABSENT, MarketArrays
from mtportfolio.engine.loop import new_ledger
from mtportfolio.engine.replay import replay
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import (
    LearnerHistory,
    Parameter,
    Params,
    RecordLevel,
    RunArrays,
    Runner,
    Strategy,
    runs_of,
)
from mtportfolio.learn._coupling import sigma_of
from mtportfolio.learn._update import AUTOMATIC, Learner, new_learner
from mtportfolio.strategies._multitask.slots import Slots, close_slots, open_slots, slots_for
from mtportfolio.strategies._steps import FLAT, add_gradient

MIXTURE = (0.0, 0.25, 0.5, 0.75, 1.0)  # The values of σ among which `b=mixture` divides the stake.
_MAX_SLOT_WEIGHTS = 1_000_000
_PAPER = "Cesa-Bianchi, Laforgue, Paudice and Pontil (2022)"
_B = Parameter("calibrated", "how much the tasks share", words=("calibrated", "mixture", "inf"))
_ETA = Parameter("adaptive", "the learning rate; 0 holds the slots equally", words=("adaptive",))


class Multitask(NamedTuple):
    """The state of one learner in each lane. The lanes share the slots."""

    learner: Learner
    slots: Slots
    tasks: Array  # accounts: its task, to which the turn is added, or −1 for a lone asset
    turns: Array  # periods
    played: Array  # (lag + 1) × tasks × slots: the latest x, in a ring
    gradient: Array  # tasks × slots
    sigma: Array  # periods
    stride: int
    recorded: Array  # lanes recorded × every stride-th period × tasks × slots


@macro_kernel
def point(state: Multitask, t: int) -> Array:
    """Where x is kept for period t."""
    return state.played[t % len(state.played)]


@inner_kernel
def find_gradient(state: Multitask, s: int) -> None:
    """Period s's gradient at the weights played then. It is 0 for idle tasks and flat slots."""
    slots, row = state.slots, s % len(state.slots.returns)
    for i in range(len(state.gradient)):
        for k in range(state.gradient.shape[1]):
            state.gradient[i, k] = 0.0
    for a in range(len(state.tasks)):
        returns, status = slots.returns[row, a], slots.status[row, a]
        low, high = np.inf, -np.inf
        for k in range(len(returns)):
            if status[k] != ABSENT:
                low, high = min(low, returns[k]), max(high, returns[k])
        if state.tasks[a] >= 0 and high - low > FLAT:
            task = state.tasks[a] + state.turns[s]
            add_gradient(point(state, s)[task], returns, status, state.gradient[task])


@inner_kernel
def allocate(state: Multitask, arrays: MarketArrays, t: int, out: Array) -> None:
    """Turn period t's x into each account's target."""
    slots, x = state.slots, point(state, t)
    open_slots(slots, arrays, t)
    for a in range(len(state.tasks)):
        low, high = arrays.account_starts[a], arrays.account_starts[a + 1]
        target = out[low:high]
        if state.tasks[a] < 0:
            target[0], target[1] = 1.0, 0.0
            continue
        mix = x[state.tasks[a] + state.turns[t]]
        rest, weights = mix[slots.direct :], slots.weights.values[low:high]
        for j in range(len(target)):
            total = mix[j] if j < slots.direct else 0.0
            for k in range(len(rest)):
                total = fma(rest[k], weights[j, k], total)
            target[j] = total
    close_slots(slots, arrays, t)
    for m in range(len(state.recorded) if t % state.stride == 0 else 0):
        row = state.recorded[m, t // state.stride]
        for i in range(len(x)):
            for k in range(x.shape[1]):
                row[i, k] = lane(x[i, k], m)


def _run_lanes(
    loop: Callable[..., None],
    scenario: Scenario,
    offer: tuple[Slots, list[str]],
    sigmas: Sequence[float],
    etas: Sequence[float],
    level: RecordLevel,
) -> list[RunArrays]:
    arrays, tasks = scenario.group_accounts, scenario.tasks
    slots, names = offer
    shape = (max(len(tasks.learning), 1), len(names))
    if tasks.turns and scenario.days is not None:
        accounts, turns = np.zeros(1, np.int64), tasks.turn_of(scenario.days[1:])
    else:
        learns = np.diff(arrays.account_starts) > 2
        accounts, turns = np.where(learns, learns.cumsum() - 1, -1), np.zeros(scenario.length, int)
    recorded = len(sigmas) if level else 0
    param_sets = scenario.length * shape[0] * shape[1]
    stride = 1 if level == RecordLevel.SLOTS else -(-param_sets // _MAX_SLOT_WEIGHTS)
    state = Multitask(
        new_learner(*shape, sigmas, etas, tasks.graph_weights, lanes=True),
        slots,
        accounts,
        turns,
        zeros((arrays.lag + 1, *shape), True),
        zeros(shape, True),
        zeros(scenario.length, True),
        stride,
        np.empty((recorded, -(-scenario.length // stride), *shape)),
    )
    ledger = new_ledger(arrays, True, recorded)
    loop(state, arrays, ledger)
    runs = runs_of(arrays, ledger, len(sigmas))
    for k in range(recorded if tasks.learning else 0):
        sigma, squares = floats(state.sigma)[:, k], floats(state.learner.squares)[:, k]
        runs[k].history = LearnerHistory(
            names, sigma, stride, state.recorded[k], slots.returns, squares
        )
    return runs


def _opening(growth: Array) -> Array:
    """Log wealth before each period, from the growth in each, with a row for each run."""
    logs = np.log(growth)
    return np.asarray(logs.cumsum(axis=1) - logs)


def _run_mixture(
    loop: Callable[..., None],
    scenario: Scenario,
    offer: tuple[Slots, list[str]],
    eta: float,
    level: RecordLevel,
) -> RunArrays:
    """Paper-trade each σ with its part of the stake, and hold their sum.

    Netting their trades can only save fees, so wealth is at least the mean of theirs.
    """
    from scipy.special import softmax

    parts = _run_lanes(
        loop, scenario, offer, MIXTURE, [eta] * len(MIXTURE), max(level, RecordLevel.WEIGHTS)
    )
    kept = np.log1p(-scenario.group_accounts.fee * np.array([part.turnover for part in parts]))
    shares = softmax(_opening(np.array([part.growth for part in parts])) + kept, axis=0)
    targets = sum(share[:, None] * part.weights for share, part in zip(shares, parts, strict=True))
    raw = replay(scenario.group_accounts, np.asarray(targets), level)
    if level and (learnt := [part.history for part in parts if part.history]):
        first = learnt[0]
        wealth = _opening(np.array([part.account_growth for part in parts]))[:, :: first.stride]
        if not scenario.tasks.turns:
            wealth = wealth[..., np.diff(scenario.group_accounts.account_starts) > 2]
        weights = (softmax(wealth, axis=0)[..., None] * [one.weights for one in learnt]).sum(axis=0)
        sigma = np.array(MIXTURE) @ shares
        raw.history = LearnerHistory(
            first.slots, sigma, first.stride, weights, first.returns, first.squares
        )
    return raw


def _sigma(b: float | str) -> float:
    return AUTOMATIC if b == "calibrated" else sigma_of(float(b))


def _runner(loop: Callable[..., None]) -> Runner:
    def run(
        scenario: Scenario, param_sets: Sequence[Params], level: RecordLevel
    ) -> list[RunArrays]:
        etas = [
            AUTOMATIC if params["eta"] == "adaptive" else params["eta"] for params in param_sets
        ]
        mixed = [k for k, params in enumerate(param_sets) if params["b"] == "mixture"]
        plain = [k for k, params in enumerate(param_sets) if params["b"] != "mixture"]
        batches = [plain[start : start + WIDTH] for start in range(0, len(plain), WIDTH)]
        offers = slots_for(scenario, level, len(mixed) + len(batches))
        runs = {k: _run_mixture(loop, scenario, next(offers), etas[k], level) for k in mixed}
        for batch in batches:
            sigmas, rates = [_sigma(param_sets[k]["b"]) for k in batch], [etas[k] for k in batch]
            found = _run_lanes(loop, scenario, next(offers), sigmas, rates, level)
            runs.update(zip(batch, found, strict=True))
        return [runs[k] for k in range(len(param_sets))]

    return run


def family(short: str, long: str, loop: Callable[..., None]) -> list[Strategy]:
    """A multitask strategy and its two ends, which are the same code at b = 0 and b = ∞."""
    run = _runner(loop)
    members: list[tuple[str, str, Params]] = [
        ("mt", f"Multitask {long}: the tasks learn from each other", {}),
        ("it", f"mt-{short} at b = 0: each task learns alone", {"b": 0.0}),
        ("st", f"mt-{short} at b = inf: all tasks learn as one", {"b": "inf"}),
    ]
    return [
        Strategy(
            f"{prefix}-{short}",
            about,
            _PAPER,
            run,
            {"eta": _ETA} if fixed else {"b": _B, "eta": _ETA},
            fixed,
            sees_fees=True,
            multitask=True,
        )
        for prefix, about, fixed in members
    ]
