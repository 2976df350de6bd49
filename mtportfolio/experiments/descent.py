"""MT-OGD run over a whole sequence of turns, and the synthetic problems that it is run on."""

import math

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel
from mtportfolio.experiments.summary import Role
from mtportfolio.learn import MTOGD, Tuned
from mtportfolio.learn.compiled import Ellipsoid, ogd_learn, ogd_play

LINEAR, ABSOLUTE, SQUARE = range(3)
SIZE = 10
NOISE = 0.25
HARD_RUNS = 4  # The hard instance is noisier, so it gets this many times the runs.
# The names of the three learners, with their b. None is the paper's b = N.
LEARNERS: tuple[tuple[str, Role, float | None], ...] = (
    ("MT-OGD", "multitask", None),
    ("IT-OGD", "independent", 0.0),
    ("ST-OGD", "single", math.inf),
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
        slope = 1.0 if kind == LINEAR else 2 * miss if kind == SQUARE else np.sign(miss)
        out[t] = miss * miss if kind == SQUARE else slope * miss
        for j in range(features.shape[1]):
            work[0, j] = slope * features[t, j]
        ogd_learn(state, tasks[t : t + 1], work)


def losses(learner: MTOGD, kind: int, tasks: Array, features: Array, y: Array) -> Array:
    """Each turn's loss, a function of ⟨x, features⟩ − y, for a learner on the clique."""
    out = np.empty(len(tasks))
    _run(learner._clique, kind, tasks, features, y, np.empty((1, learner.d)), out)
    return out


def _unit(rows: Array) -> Array:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def _departure(count: int, sigma: float) -> float:
    """N rows that are this far from their mean have Var = σ²."""
    return sigma * math.sqrt((count - 1) / count)


def comparators(rng: np.random.Generator, count: int, sigma: float) -> Array:
    """Unit vectors with Var = σ² exactly, in opposite pairs about their mean. N must be even."""
    half, away = _unit(rng.normal(size=(count // 2, SIZE - 1))), _departure(count, sigma)
    return np.column_stack(
        [np.full(count, math.sqrt(1 - away**2)), away * np.vstack([half, -half])]
    )


def regression_regrets(rng: np.random.Generator, count: int, sigma: float, turns: int) -> Array:
    """The regret against u of each of `LEARNERS`, under absolute loss, where D = L_g = 1."""
    tasks, features = rng.integers(count, size=turns), _unit(rng.normal(size=(turns, SIZE)))
    noise = rng.normal(0, NOISE, turns)
    y = (comparators(rng, count, sigma)[tasks] * features).sum(axis=1) + noise
    learners = [MTOGD(count, SIZE, b=b, sigma=sigma, eta=Tuned(turns, 1)) for *_, b in LEARNERS]
    totals = [losses(learner, ABSOLUTE, tasks, features, y).sum() for learner in learners]
    return np.asarray(totals - np.abs(noise).sum())


def hard_regret(rng: np.random.Generator, count: int, sigma: float, turns: int) -> float:
    """MT-OGD's regret on the lower bound's random signs, against u with ‖u_i‖ = 1 and Var ≤ σ².

    That u opposes the pooled sum in one coordinate, and each task's own sum in the other.
    """
    sizes = _unit(np.array([[math.sqrt(1 - sigma**2), sigma * math.sqrt(count - 1)]]))
    gradients, tasks = sizes * rng.choice([-1.0, 1.0], (turns, 2)), np.arange(turns) % count
    learner, away = MTOGD(count, 2, sigma=sigma, eta=Tuned(turns, 1)), _departure(count, sigma)
    pooled, own = abs(gradients[:, 0].sum()), np.abs(np.bincount(tasks, gradients[:, 1])).sum()
    loss = losses(learner, LINEAR, tasks, gradients, np.zeros(turns)).sum()
    return float(loss + math.sqrt(1 - away**2) * pooled + away * own)
