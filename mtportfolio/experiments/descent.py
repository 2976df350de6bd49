"""MT-OGD run over a whole sequence of turns, and the synthetic problems that it is run on."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel
from mtportfolio.experiments.sizes import Sizes
from mtportfolio.experiments.summary import Role, Series, measured
from mtportfolio.learn import MTOGD, Tuned
from mtportfolio.learn.compiled import Ellipsoid, ogd_learn, ogd_play

# The losses, as functions of the miss ⟨x, features⟩ − y
LINEAR = 0
ABSOLUTE = 1
SQUARE = 2
NOISE = 0.25  # The standard deviation of y about the comparator's prediction
HARD_RUNS = 4  # The hard instance is noisier, so it gets this many times the runs.


class Contender(NamedTuple):
    """One of the learners that are compared."""

    name: str
    role: Role
    b: float | None  # None is the paper's b = N.


LEARNERS = (
    Contender("MT-OGD", "multitask", None),
    Contender("IT-OGD", "independent", 0.0),
    Contender("ST-OGD", "single", math.inf),
)


@cached_kernel
def _run(
    state: Ellipsoid, kind: int, tasks: Array, features: Array, y: Array, work: Array, out: Array
) -> None:
    for t in range(len(tasks)):
        ogd_play(state, tasks[t : t + 1], work)
        miss = -y[t]
        for j in range(features.shape[1]):
            miss += work[0, j] * features[t, j]
        if kind == LINEAR:
            out[t] = miss
            slope = 1.0
        elif kind == ABSOLUTE:
            out[t] = abs(miss)
            slope = np.sign(miss)
        else:
            out[t] = miss * miss
            slope = 2 * miss
        for j in range(features.shape[1]):
            work[0, j] = slope * features[t, j]
        ogd_learn(state, tasks[t : t + 1], work)


def losses(learner: MTOGD, kind: int, tasks: Array, features: Array, y: Array) -> Array:
    """Each turn's loss, a function of ⟨x, features⟩ − y, for a learner on the clique."""
    out = np.empty(len(tasks))
    _run(learner.ellipsoid, kind, tasks, features, y, np.empty((1, learner.d)), out)
    return out


def _unit(rows: Array) -> Array:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def _departure(count: int, sigma: float) -> float:
    """N rows that are this far from their mean have Var = σ²."""
    return sigma * math.sqrt((count - 1) / count)


def comparators(rng: np.random.Generator, count: int, size: int, sigma: float) -> Array:
    """Unit vectors with Var = σ², which lie in opposite pairs about their mean.

    An odd N leaves one vector without a partner, and Var is then slightly below σ².
    """
    directions = _unit(rng.normal(size=((count + 1) // 2, size - 1)))
    paired = np.vstack([directions, -directions])[:count]
    away = _departure(count, sigma)
    return np.column_stack([np.full(count, math.sqrt(1 - away**2)), away * paired])


def regression_regrets(rng: np.random.Generator, sizes: Sizes, sigma: float) -> Array:
    """The regret against u of each of `LEARNERS`, under absolute loss, where D = L_g = 1."""
    count, turns, size = sizes
    tasks = rng.integers(count, size=turns)
    features = _unit(rng.normal(size=(turns, size)))
    noise = rng.normal(0, NOISE, turns)
    y = (comparators(rng, count, size, sigma)[tasks] * features).sum(axis=1) + noise
    totals = []
    for contender in LEARNERS:
        learner = MTOGD(count, size, b=contender.b, sigma=sigma, eta=Tuned(turns, 1))
        totals.append(losses(learner, ABSOLUTE, tasks, features, y).sum())
    return np.asarray(totals - np.abs(noise).sum())


def hard_regret(rng: np.random.Generator, sizes: Sizes, sigma: float) -> float:
    """MT-OGD's regret on the lower bound's random signs, against u with ‖u_i‖ = 1 and Var ≤ σ².

    That u opposes the pooled sum in one coordinate, and each task's own sum in the other. So the
    problem has two coordinates, whatever d is.
    """
    count, turns, _ = sizes
    magnitudes = _unit(np.array([[math.sqrt(1 - sigma**2), sigma * math.sqrt(count - 1)]]))
    gradients = magnitudes * rng.choice([-1.0, 1.0], (turns, 2))
    tasks = np.arange(turns) % count
    learner = MTOGD(count, 2, sigma=sigma, eta=Tuned(turns, 1))
    loss = losses(learner, LINEAR, tasks, gradients, np.zeros(turns)).sum()
    pooled = abs(gradients[:, 0].sum())
    own = np.abs(np.bincount(tasks, gradients[:, 1])).sum()
    away = _departure(count, sigma)
    return float(loss + math.sqrt(1 - away**2) * pooled + away * own)


class Regrets(NamedTuple):
    """Regrets with a row for each run and a column for each problem."""

    multitask: Array
    independent: Array
    single: Array
    hard: Array  # MT-OGD's on the hard instance

    def curves(self) -> list[Series]:
        """A series for each of `LEARNERS`."""
        runs = (self.multitask, self.independent, self.single)
        return [
            measured(contender.name, contender.role, regrets)
            for contender, regrets in zip(LEARNERS, runs, strict=True)
        ]


def measure_regrets(seed: int, problems: Sequence[tuple[Sizes, float]], runs: int) -> Regrets:
    """Run the regression and the hard instance on each problem, which is its sizes and its σ."""
    rng = np.random.default_rng(seed)
    usual = []
    for _ in range(runs):
        usual.append([regression_regrets(rng, sizes, sigma) for sizes, sigma in problems])
    hard = []
    for _ in range(HARD_RUNS * runs):
        hard.append([hard_regret(rng, sizes, sigma) for sizes, sigma in problems])
    multitask, independent, single = np.transpose(usual, (2, 0, 1))
    return Regrets(multitask=multitask, independent=independent, single=single, hard=np.array(hard))


def cells(sizes: Sizes) -> int:
    """The random numbers that one regression draws: its features and its comparators."""
    return (sizes.turns + sizes.tasks) * sizes.d
