"""Multitask mirror descent for any mirror map: ordinary descent on y = A^(1/2)·x."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mtportfolio.errors import InputError
from mtportfolio.learn.base import Indices, Learner
from mtportfolio.learn.inputs import Floats, Graph, checked_b, numbers, positive
from mtportfolio.learn.matrix import Interaction
from mtportfolio.learn.rates import Rate, Smooth, Tuned, best_rate, derived_rate, plain_rate
from mtportfolio.options import check_number


def _euclidean(rows: Floats) -> Floats:
    return np.asarray(np.linalg.norm(rows, axis=1))


@dataclass(frozen=True)
class MirrorMap:
    """A regulariser ψ, as functions of an array with a row for each task.

    `to_dual` is ∇ψ. `to_primal` is its inverse, followed by the Bregman projection onto a convex
    set that holds A^(1/2)·u for every comparator u. Play starts at `to_primal(0)`.

    The rest sets the tuned and adaptive rates. ψ is `convexity`-strongly convex in a norm whose
    dual, row by row, is `dual_norm`. `divergence` bounds the mean over tasks of the Bregman
    divergence from the start to A^(1/2)·u. If it is None, ψ is taken to be half a squared norm.

    Raises:
        InputError: If a map is not a function, or a constant is not above 0.

    >>> hyperbolic = MirrorMap(to_dual=np.arcsinh, to_primal=np.sinh)
    >>> MTOMD(2, 3, hyperbolic, eta=0.1).predict(0)
    array([0., 0., 0.])
    """

    to_dual: Callable[[Floats], Floats]
    to_primal: Callable[[Floats], Floats]
    convexity: float = 1.0
    dual_norm: Callable[[Floats], Floats] = _euclidean
    divergence: float | None = None

    def __post_init__(self) -> None:
        for name in ("to_dual", "to_primal", "dual_norm"):
            if not callable(getattr(self, name)):
                raise InputError(f"{name} must be a function of an array with a row for each task.")
        positive("convexity", self.convexity)
        if self.divergence is not None:
            positive("divergence", self.divergence)


class Descent(Learner):
    """Mirror descent against comparators with ‖u_i‖ ≤ radius and Var ≤ (σ·radius)²."""

    def __init__(
        self, n_tasks: int, d: int, b: float | None, sigma: float, radius: float, graph: Graph
    ) -> None:
        super().__init__(n_tasks, d)
        check_number("sigma", sigma, 0, 1)
        self._b = checked_b(n_tasks if b is None else b)
        self._sigma = float(sigma)
        self._radius = positive("radius", radius)
        self._tasks = Interaction(*self._shape, graph)
        self._blocks = self._tasks.blocks(self._b)

    def _start(self, mirror: MirrorMap, divergence: float, eta: Rate, unit: float = 1.0) -> None:
        """Set the rate and the first point.

        `divergence` is for one task. A gradient's dual norm is at most `unit` times its size in
        the norm that `Tuned` and `Smooth` use.
        """
        self._mirror = mirror
        self._divergences = divergence * np.bincount(self._blocks)
        if isinstance(eta, Tuned | Smooth):
            total = mirror.convexity * divergence * self.n_tasks
            eta = derived_rate(eta, total, self._tasks.self_weight(self._b) * unit**2)
        self._eta = plain_rate(eta)
        self._squares = np.zeros(len(self._divergences))
        self._y = self._to_primal(np.zeros(self._shape))
        self._points: Floats | None = None

    @property
    def b(self) -> float:
        """The b of A = I + bL."""
        return self._b

    @property
    def eta(self) -> float | Literal["adaptive"]:
        """The learning rate. A tuned one is given as its number."""
        return self._eta

    def _norm_divergence(self, euclidean: bool) -> float:
        """The most that ½‖(A^(1/2)·u)_i‖² can be, as a mean over tasks."""
        if self._b in (0, math.inf):
            return self._radius**2 / 2
        spread = self._sigma**2 * (self.n_tasks - 1) / self.n_tasks
        if euclidean:
            return (1 + self._b * spread) * self._radius**2 / 2
        # On the clique the row is ū + √(1+b)·(u_i − ū), and ‖v + w‖² ≤ 2‖v‖² + 2‖w‖².
        return (1 + (1 + self._b) * spread) * self._radius**2

    def _shaped(self, name: str, values: Any, shape: tuple[int, ...]) -> Any:
        if np.shape(values) != shape:
            raise InputError(
                f"The mirror map's {name} gave the shape {np.shape(values)}, not {shape}. It is "
                "handed a row for each task, and must treat each row."
            )
        return values

    def _to_primal(self, dual: Floats) -> Floats:
        y = self._shaped("to_primal", self._mirror.to_primal(dual), self._shape)
        return numbers("What the mirror map's to_primal gave", y)

    def _play(self, tasks: Indices) -> Floats:
        if self._points is None:
            self._points = self._tasks.inverse_root(self._b, self._y)
        return self._points[tasks]

    def _learn(self, tasks: Indices, gradients: Floats) -> None:
        stacked = np.zeros(self._shape)
        stacked[tasks] = gradients
        h = self._tasks.inverse_root(self._b, stacked)
        squares = self._squares
        if self._eta == "adaptive":
            sizes = self._shaped("dual_norm", self._mirror.dual_norm(h), self._shape[:1])
            sizes = numbers("What the mirror map's dual_norm gave", sizes)
            squares = squares + np.bincount(self._blocks, sizes**2)
            rates = best_rate(self._mirror.convexity * self._divergences, squares)
            move = rates[self._blocks, None] * h
        else:
            move = self._eta * h
        dual = self._shaped("to_dual", self._mirror.to_dual(self._y.copy()), self._shape)
        # The user's map may fail, so nothing is changed until it has answered.
        self._y = self._to_primal(dual - move)
        self._squares = squares
        self._points = None

    def _settings(self) -> dict[str, Any]:
        return {"b": self._b, "sigma": self._sigma, "radius": self._radius, "eta": self._eta}

    def _graphs(self) -> dict[str, Floats]:
        return {} if self._tasks.edges is None else {"graph": self._tasks.edges}

    def _arrays(self) -> dict[str, Floats]:
        return {"y": self._y, "squares": self._squares}


class MTOMD(Descent):
    """Multitask online mirror descent with your own `MirrorMap`.

        y ← to_primal(to_dual(y) − η·A^(−1/2)·g)        x = A^(−1/2)·y        A = I + bL

    b is N unless it is given. `sigma` and `radius` matter only to the rate, and only if the map
    states no divergence. `Tuned.lipschitz` bounds the dual norm of a gradient.

    Args:
        n_tasks, d: The number of tasks, and of coordinates in each one's point.
        mirror: The regulariser.
        b: How much the tasks share, from 0 to `math.inf`.
        sigma, radius: The spread and the length of the comparators.
        eta: The learning rate: a number, "adaptive", `Tuned` or `Smooth`.
        graph: Weights between tasks, as a matrix or as {(i, k): weight}. By default all are 1.

    Raises:
        InputError: If an argument is out of its range, or has the wrong shape.

    >>> learner = MTOMD(2, 1, MirrorMap(lambda y: y, lambda dual: dual), b=0, eta=0.5)
    >>> learner.update([2.0], task=0)
    >>> learner.predict().ravel()
    array([-1.,  0.])
    """

    def __init__(
        self,
        n_tasks: int,
        d: int,
        mirror: MirrorMap,
        *,
        b: float | None = None,
        sigma: float = 1.0,
        radius: float = 1.0,
        eta: Rate = "adaptive",
        graph: Graph = None,
    ) -> None:
        super().__init__(n_tasks, d, b, sigma, radius, graph)
        if not isinstance(mirror, MirrorMap):
            raise InputError(f"mirror must be a MirrorMap(to_dual, to_primal), not {mirror!r}.")
        derived = isinstance(eta, Tuned | Smooth) or plain_rate(eta) == "adaptive"
        partly_coupled_graph = graph is not None and 0 < self._b < math.inf
        if derived and partly_coupled_graph and mirror.divergence is None:
            raise InputError(
                "On a graph the rate cannot be derived from sigma and radius. Give the MirrorMap a "
                "divergence, or give eta a number."
            )
        self._start(mirror, mirror.divergence or self._norm_divergence(euclidean=False), eta)
