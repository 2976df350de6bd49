"""The learners whose regulariser is half a squared norm: MT-OGD and the p-norm learner."""

import math
from functools import partial
from typing import Any

import numpy as np

from mtportfolio.learn.base import Indices
from mtportfolio.learn.compiled import new_ellipsoid, ogd_learn, ogd_play
from mtportfolio.learn.inputs import Floats, Graph
from mtportfolio.learn.mirror import Descent, MirrorMap
from mtportfolio.learn.rates import Rate
from mtportfolio.learn.update import AUTOMATIC
from mtportfolio.options import check_number

_MIN_P = 1.02  # Nearer to 1, the powers in the link lose small coordinates to underflow.


def _norms(rows: Floats, p: float) -> Floats:
    """Each row's p-norm. Rows are scaled first, so that a high power cannot overflow."""
    top = np.abs(rows).max(axis=1)
    scaled = rows / np.where(top > 0, top, 1)[:, None]
    return np.asarray(top * np.linalg.norm(scaled, p, axis=1))


def _link(rows: Floats, p: float) -> Floats:
    """The gradient of ½‖·‖_p² at each row."""
    norms = _norms(rows, p)[:, None]
    scaled = rows / np.where(norms > 0, norms, 1)
    return np.asarray(np.sign(rows) * norms * np.abs(scaled) ** (p - 1))


def _onto_ball(dual: Floats, q: float, blocks: Indices, limits: Floats) -> Floats:
    """Back to y, with each block's Σ‖y_i‖_p² cut to its limit: here the projection is a scaling."""
    lengths = np.bincount(blocks, _norms(dual, q) ** 2)
    scales = np.sqrt(limits / np.maximum(lengths, limits))
    return np.asarray(_link(dual, q) * scales[blocks, None])


def _ball_map(p: float, divergence: float, blocks: Indices) -> MirrorMap:
    q = p / (p - 1)
    limits = 2 * divergence * np.bincount(blocks).astype(float)
    return MirrorMap(
        to_dual=partial(_link, p=p),
        to_primal=partial(_onto_ball, q=q, blocks=blocks, limits=limits),
        convexity=p - 1,
        dual_norm=partial(_norms, p=q),
    )


class MTOGD(Descent):
    """Multitask online gradient descent: each task plays a point of R^d.

        x ← x − η·A⁻¹·g, scaled back onto xᵀAx ≤ (N + b·σ²·(N−1))·radius²        A = I + bL

    That ellipsoid holds every u with ‖u_i‖₂ ≤ radius and Var ≤ (σ·radius)², and also longer points,
    which may be played. b is N unless it is given. At b = 0 each task has its own ball of that
    radius, and at `math.inf` each connected component has one. On the clique a task's turn costs
    O(d). `Tuned.lipschitz` bounds the Euclidean norm of a gradient.

    Args:
        n_tasks, d: The number of tasks, and of coordinates in each one's point.
        b: How much the tasks share, from 0 to `math.inf`.
        sigma, radius: The spread and the length of the comparators.
        eta: The learning rate: a number, "adaptive", `Tuned` or `Smooth`.
        graph: Weights between tasks, as a matrix or as {(i, k): weight}. By default all are 1.

    Raises:
        InputError: If an argument is out of its range, or has the wrong shape.

    >>> learner = MTOGD(2, 1, b=2, eta=0.3)
    >>> learner.update([-1.0], task=0)
    >>> learner.predict().ravel().round(4)
    array([0.2, 0.1])
    """

    def __init__(
        self,
        n_tasks: int,
        d: int,
        *,
        b: float | None = None,
        sigma: float = 1.0,
        radius: float = 1.0,
        eta: Rate = "adaptive",
        graph: Graph = None,
    ) -> None:
        super().__init__(n_tasks, d, b, sigma, radius, graph)
        divergence = self._norm_divergence(euclidean=True)
        self._start(_ball_map(2, divergence, self._blocks), divergence, eta)
        rate = AUTOMATIC if self._eta == "adaptive" else self._eta
        limit = 2 * float(self._divergences[0])
        self._on_graph = graph is not None
        self.ellipsoid = new_ellipsoid(*self._shape, 1 / (1 + self._b), limit, rate)

    def _play(self, tasks: Indices) -> Floats:
        if self._on_graph:
            return super()._play(tasks)
        out = np.empty((len(tasks), self.d))
        ogd_play(self.ellipsoid, tasks, out)
        return out

    def _learn(self, tasks: Indices, gradients: Floats) -> None:
        if self._on_graph:
            super()._learn(tasks, gradients)
        else:
            ogd_learn(self.ellipsoid, tasks, gradients)

    def _arrays(self) -> dict[str, Floats]:
        if self._on_graph:
            return super()._arrays()
        kept = ("rows", "stamps", "mean", "sums", "squares")
        return {name: getattr(self.ellipsoid, name) for name in kept}


class MTPNorm(Descent):
    """Multitask mirror descent with ψ = ½‖·‖_p², for comparators with ‖u_i‖_p ≤ radius.

    By default p = min(2, 2 ln d/(2 ln d − 1)), which competes with the simplex at a cost of √(ln d)
    and not √d. The points played are not on the simplex. b is N unless it is given.
    `Tuned.lipschitz` bounds the largest entry of a gradient.

    Args:
        n_tasks, d: The number of tasks, and of coordinates in each one's point.
        p: The norm, from 1.02 to 2.
        b: How much the tasks share, from 0 to `math.inf`.
        sigma, radius: The spread and the length of the comparators.
        eta: The learning rate: a number, "adaptive", `Tuned` or `Smooth`.
        graph: Weights between tasks, as a matrix or as {(i, k): weight}. By default all are 1.

    Raises:
        InputError: If an argument is out of its range, or has the wrong shape.

    >>> learner = MTPNorm(2, 3, b=0, eta=0.5)
    >>> learner.update([-1.0, 0.0, 0.0], task=1)
    >>> learner.predict(1)
    array([0.5, 0. , 0. ])
    """

    def __init__(
        self,
        n_tasks: int,
        d: int,
        *,
        p: float | None = None,
        b: float | None = None,
        sigma: float = 1.0,
        radius: float = 1.0,
        eta: Rate = "adaptive",
        graph: Graph = None,
    ) -> None:
        super().__init__(n_tasks, d, b, sigma, radius, graph)
        if p is None:
            q = max(2.0, 2 * math.log(d))
            p = q / (q - 1)
        check_number("p", p, _MIN_P, 2)
        self._p = float(p)
        if graph is None or self._b in (0, math.inf):
            divergence = self._norm_divergence(euclidean=False)
        else:
            # A graph's Var is Euclidean, and ‖·‖₂ ≤ ‖·‖_p ≤ d^(1/p − 1/2)·‖·‖₂.
            divergence = d ** (2 / p - 1) * self._norm_divergence(euclidean=True)
        mirror = _ball_map(self._p, divergence, self._blocks)
        self._start(mirror, divergence, eta, unit=d ** (1 - 1 / p))

    @property
    def p(self) -> float:
        """The p of the norm."""
        return self._p

    def _settings(self) -> dict[str, Any]:
        return {"p": self._p, **super()._settings()}
