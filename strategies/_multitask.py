"""What MT-EG and MT-OGD share as portfolios: tasks weight slots, and accounts blend them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mtportfolio._engine.arena import Arena
from mtportfolio._engine.jit import Array, inlined, template
from mtportfolio._engine.lanes import WIDTH, floats, fma, lane, zeros
from mtportfolio._engine.loop import new_book
from mtportfolio._engine.protocol import (
    Cell,
    Detail,
    Learning,
    Parameter,
    Runner,
    Strategy,
    Trace,
    traces_of,
)
from mtportfolio._engine.replay import replay
from mtportfolio._engine.tape import ABSENT, Tape
from mtportfolio.learn._coupling import sigma_of
from mtportfolio.learn._update import AUTOMATIC, Learner, new_learner
from mtportfolio.strategies._slots import Slots, close_slots, open_slots, slots_for
from mtportfolio.strategies._steps import FLAT, add_gradient

MIXTURE = (0.0, 0.25, 0.5, 0.75, 1.0)  # The values of σ among which `b=mixture` divides the stake.
_MOST_SLOT_WEIGHTS = 1_000_000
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


@template
def point(state: Multitask, t: int) -> Array:
    """Where x is kept for period t."""
    return state.played[t % len(state.played)]


@inlined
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


@inlined
def allocate(state: Multitask, tape: Tape, t: int, out: Array) -> None:
    """Turn period t's x into each account's target."""
    slots, x = state.slots, point(state, t)
    open_slots(slots, tape, t)
    for a in range(len(state.tasks)):
        low, high = tape.edges[a], tape.edges[a + 1]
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
    close_slots(slots, tape, t)
    for m in range(len(state.recorded) if t % state.stride == 0 else 0):
        row = state.recorded[m, t // state.stride]
        for i in range(len(x)):
            for k in range(x.shape[1]):
                row[i, k] = lane(x[i, k], m)


def _run_lanes(
    loop: Callable[..., None],
    arena: Arena,
    offer: tuple[Slots, list[str]],
    sigmas: Sequence[float],
    etas: Sequence[float],
    detail: Detail,
) -> list[Trace]:
    tape, tasks = arena.grouped, arena.tasks
    slots, names = offer
    shape = (max(len(tasks.learning), 1), len(names))
    if tasks.turns and arena.days is not None:
        accounts, turns = np.zeros(1, np.int64), tasks.turn_of(arena.days[1:])
    else:
        learns = np.diff(tape.edges) > 2
        accounts, turns = np.where(learns, learns.cumsum() - 1, -1), np.zeros(arena.length, int)
    recorded = len(sigmas) if detail else 0
    cells = arena.length * shape[0] * shape[1]
    stride = 1 if detail == Detail.SLOTS else -(-cells // _MOST_SLOT_WEIGHTS)
    state = Multitask(
        new_learner(*shape, sigmas, etas, tasks.edges, lanes=True),
        slots,
        accounts,
        turns,
        zeros((tape.lag + 1, *shape), True),
        zeros(shape, True),
        zeros(arena.length, True),
        stride,
        np.empty((recorded, -(-arena.length // stride), *shape)),
    )
    book = new_book(tape, True, recorded)
    loop(state, tape, book)
    traces = traces_of(tape, book, len(sigmas))
    for k in range(recorded if tasks.learning else 0):
        sigma, squares = floats(state.sigma)[:, k], floats(state.learner.squares)[:, k]
        traces[k].learning = Learning(
            names, sigma, stride, state.recorded[k], slots.returns, squares
        )
    return traces


def _opening(growth: Array) -> Array:
    """Log wealth before each period, from the growth in each, with a row for each run."""
    logs = np.log(growth)
    return np.asarray(logs.cumsum(axis=1) - logs)


def _run_mixture(
    loop: Callable[..., None],
    arena: Arena,
    offer: tuple[Slots, list[str]],
    eta: float,
    detail: Detail,
) -> Trace:
    """Paper-trade each σ with its part of the stake, and hold their sum.

    Netting their trades can only save fees, so wealth is at least the mean of theirs.
    """
    from scipy.special import softmax

    parts = _run_lanes(
        loop, arena, offer, MIXTURE, [eta] * len(MIXTURE), max(detail, Detail.WEIGHTS)
    )
    kept = np.log1p(-arena.grouped.fee * np.array([part.turnover for part in parts]))
    shares = softmax(_opening(np.array([part.growth for part in parts])) + kept, axis=0)
    targets = sum(share[:, None] * part.weights for share, part in zip(shares, parts, strict=True))
    trace = replay(arena.grouped, np.asarray(targets), detail)
    if detail and (learnt := [part.learning for part in parts if part.learning]):
        first = learnt[0]
        wealth = _opening(np.array([part.account_growth for part in parts]))[:, :: first.stride]
        if not arena.tasks.turns:
            wealth = wealth[..., np.diff(arena.grouped.edges) > 2]
        weights = (softmax(wealth, axis=0)[..., None] * [one.weights for one in learnt]).sum(axis=0)
        sigma = np.array(MIXTURE) @ shares
        trace.learning = Learning(
            first.slots, sigma, first.stride, weights, first.returns, first.squares
        )
    return trace


def _sigma(b: float | str) -> float:
    return AUTOMATIC if b == "calibrated" else sigma_of(float(b))


def _runner(loop: Callable[..., None]) -> Runner:
    def run(arena: Arena, cells: Sequence[Cell], detail: Detail) -> list[Trace]:
        etas = [AUTOMATIC if cell["eta"] == "adaptive" else cell["eta"] for cell in cells]
        mixed = [k for k, cell in enumerate(cells) if cell["b"] == "mixture"]
        plain = [k for k, cell in enumerate(cells) if cell["b"] != "mixture"]
        batches = [plain[start : start + WIDTH] for start in range(0, len(plain), WIDTH)]
        offers = slots_for(arena, detail, len(mixed) + len(batches))
        traces = {k: _run_mixture(loop, arena, next(offers), etas[k], detail) for k in mixed}
        for batch in batches:
            sigmas, rates = [_sigma(cells[k]["b"]) for k in batch], [etas[k] for k in batch]
            found = _run_lanes(loop, arena, next(offers), sigmas, rates, detail)
            traces.update(zip(batch, found, strict=True))
        return [traces[k] for k in range(len(cells))]

    return run


def family(short: str, long: str, loop: Callable[..., None]) -> list[Strategy]:
    """A multitask strategy and its two ends, which are the same code at b = 0 and b = ∞."""
    run = _runner(loop)
    members: list[tuple[str, str, Cell]] = [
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
