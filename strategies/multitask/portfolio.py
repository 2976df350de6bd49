"""What MT-EG and MT-OGD share as portfolios: tasks weight slots, and accounts blend them."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mtportfolio.account.history import RecordLevel
from mtportfolio.account.paper import new_paper_books, paper_runs
from mtportfolio.compiler.jit import Array, inner_kernel, macro_kernel
from mtportfolio.compiler.lanes import (
    Real,
    anywhere,
    exp,
    floats,
    fma,
    lane,
    log,
    minimum,
    parameter,
    where,
    zeros,
)
from mtportfolio.learn.update import Learner, Tuning, new_learner
from mtportfolio.strategies.common.steps import FLAT, add_gradient
from mtportfolio.strategies.multitask.accounts import group_accounts
from mtportfolio.strategies.multitask.details import LearnerRun, Learning
from mtportfolio.strategies.multitask.offer import Offer
from mtportfolio.strategies.multitask.slots import Slots, close_slots, open_slots
from mtportfolio.strategies.multitask.styles import per_period
from mtportfolio.view.arrays import ABSENT, TRADABLE, MarketArrays
from mtportfolio.view.view import MarketView

_MAX_SLOT_WEIGHTS = 1_000_000
_MAX_EXPONENT = 100.0  # Of marginal utility after a crash, so that its square is still a number


class Setting(NamedTuple):
    """One learner's parameters, as numbers."""

    sigma: float
    eta: float
    speed: float
    hold_prior: float
    eta_scale: float
    risk_aversion: float


class Log(NamedTuple):
    """What is recorded of the learners, from period `first` on."""

    first: int
    stop: int  # Where the padding begins
    stride: int
    weights: Array  # lanes recorded × every stride-th period × tasks × slots
    growth: Array  # 2 × tasks × slots: each slot's log growth, and a factor not yet added to it


class Multitask(NamedTuple):
    """The state of one learner in each lane. The lanes share the slots."""

    learner: Learner
    tuning: Tuning
    aversion: Array  # One element: γ − 1
    inertia: Array  # 1 − κ for one period, and for the periods since the last rebalance
    slots: Slots
    tasks: Array  # accounts: its task, to which the turn is added, or −1 for a lone asset
    turns: Array  # periods
    played: Array  # (lag + 1) × tasks × slots: the latest x, in a ring
    gradient: Array  # tasks × slots
    sigma: Array  # periods
    log: Log


@macro_kernel
def point(state: Multitask, t: int) -> Array:
    """Where x is kept for period t."""
    return state.played[t % len(state.played)]


@inner_kernel
def find_gradient(state: Multitask, s: int) -> None:
    """Period s's gradient at the weights played then. It is 0 for idle tasks and flat slots.

    That of power utility, −r/⟨x, r⟩^γ, is the log loss's times ⟨x, r⟩^(1−γ).
    """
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
            gradient = state.gradient[task]
            inverse = add_gradient(point(state, s)[task], returns, status, gradient)
            if anywhere(state.aversion[0] > 0.0):
                marginal = exp(minimum(state.aversion[0] * log(inverse), _MAX_EXPONENT))
                for k in range(len(gradient)):
                    gradient[k] *= marginal


@inner_kernel
def _slow_down(held: Array, status: Array, inertia: Real, target: Array) -> None:
    """target = w̃ + κ·(target − w̃) over what is tradable, but a first purchase is whole."""
    invested, wanted, cash = 0.0, 0.0, len(held) - 1
    for j in range(cash):
        if status[j] == TRADABLE:
            invested += held[j]
            wanted += target[j]
    inertia = where(invested > 0.0, inertia, 0.0)
    if status[cash] == TRADABLE:
        invested += held[cash]
        wanted += target[cash]
    pull = where(inertia > 0.0, inertia * wanted / invested, 0.0)
    for j in range(len(held)):
        target[j] = fma(pull, held[j], (1.0 - inertia) * target[j])


@inner_kernel
def _record(state: Multitask, t: int) -> None:
    slots, x, (first, stop, stride, weights, growth) = state.slots, point(state, t), state.log
    for m in range(len(weights) if (t - first) % stride == 0 else 0):
        row = weights[m, (t - first) // stride]
        for i in range(len(x)):
            for k in range(x.shape[1]):
                row[i, k] = lane(x[i, k], m)
    for a in range(len(state.tasks) if t < stop else 0):
        if state.tasks[a] >= 0:
            task, ring = state.tasks[a] + state.turns[t], t % len(slots.returns)
            for k in range(x.shape[1]):
                if slots.status[ring, a, k] != ABSENT:
                    growth[1, task, k] *= slots.returns[ring, a, k]
                if not 1e-100 < growth[1, task, k] < 1e100:
                    growth[0, task, k] += math.log(growth[1, task, k])
                    growth[1, task, k] = 1.0


@inner_kernel
def allocate(state: Multitask, arrays: MarketArrays, t: int, held: Array, out: Array) -> None:
    """Turn period t's x into each account's target."""
    slots, x, inertia = state.slots, point(state, t), state.inertia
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
        if anywhere(inertia[1] > 0.0):
            _slow_down(held[low:high], arrays.status[t][low:high], inertia[1], target)
    inertia[1] = inertia[0] if arrays.scheduled[t] else inertia[0] * inertia[1]
    close_slots(slots, arrays, t)
    if len(state.log.weights) and t >= state.log.first:
        _record(state, t)


def _lanes(values: Sequence[float] | Array) -> Array:
    return parameter(list(values), True)


def _prior(hold_priors: Array, size: int, hold: int | None) -> Array:
    """π = p on the hold slot + (1 − p)/d on each slot, over the weight of another slot."""
    prior = zeros(size, True)
    floats(prior)[:] = 1
    if hold is not None:
        odds = 1 + hold_priors * size / np.maximum(1 - hold_priors, 1e-200)
        floats(prior)[hold] = floats(_lanes(odds))[0]
    return prior


def run_lanes(
    loop: Callable[..., None],
    euclidean: bool,
    view: MarketView,
    offer: Offer,
    settings: Sequence[Setting],
    level: RecordLevel,
) -> list[LearnerRun]:
    """Paper-trade a learner in each lane, with an account for each group."""
    arrays, tasks = group_accounts(view), view.tasks
    shape = (max(len(tasks.learning), 1), len(offer.names[0]))
    if tasks.turns and view.days is not None:
        accounts, turns = np.zeros(1, np.int64), tasks.turn_of(view.days[1:])
    else:
        learns = np.diff(arrays.account_starts) > 2
        accounts, turns = np.where(learns, learns.cumsum() - 1, -1), np.zeros(view.length, int)
    sigmas, etas, speeds, hold_priors, scales, aversions = np.array(settings).T
    learner = new_learner(*shape, list(sigmas), list(etas), tasks.graph_weights, lanes=True)
    prior, inertia = _prior(hold_priors, shape[1], offer.hold), zeros(2, True)
    if euclidean:  # Its memory is the point itself.
        floats(learner.memory)[:] = floats(prior) / floats(prior).sum(axis=0)
    floats(inertia)[0] = floats(_lanes([1 - per_period(k, view.clock) for k in speeds]))[0]
    recorded, periods = len(settings) if level else 0, view.length - view.start
    stride = (
        1
        if level == RecordLevel.EVERYTHING
        else -(-periods * math.prod(shape) // _MAX_SLOT_WEIGHTS)
    )
    weights = np.empty((recorded, -(-periods // stride), *shape))
    growth = np.array([np.zeros(shape), np.ones(shape)])
    state = Multitask(
        learner,
        Tuning(prior, _lanes(scales)),
        _lanes(aversions - 1),
        inertia,
        offer.slots,
        accounts,
        turns,
        zeros((arrays.lag + 1, *shape), True),
        zeros(shape, True),
        zeros(view.length, True),
        Log(view.start, view.market.periods, stride, weights, growth),
    )
    books = new_paper_books(arrays, lanes=True, recorded=recorded)
    loop(state, arrays, books)
    runs = []
    for k, paper in enumerate(paper_runs(arrays, books, len(settings))):
        learning = None
        if recorded and tasks.learning:
            learning = Learning(
                slots=offer.names,
                hold=offer.hold,
                sigma=floats(state.sigma)[:, k],
                stride=stride,
                weights=weights[k],
                returns=offer.slots.returns,
                growth=growth[0] + np.log(growth[1]),
                squares=floats(learner.squares)[:, k],
            )
        runs.append(LearnerRun(paper.history, paper.account_growth, learning))
    return runs
