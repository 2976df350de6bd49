"""MT-EG as a streaming learner, on the kernels that the portfolios run."""

import math
from typing import Any, Literal

import numpy as np

from mtportfolio.errors import InputError
from mtportfolio.learn.base import Indices, Learner, Rate, Tuned, plain_rate, tuned_rate
from mtportfolio.learn.compiled import eg_learn, eg_play
from mtportfolio.learn.coupling import sigma_of
from mtportfolio.learn.inputs import Floats, Graph, checked_b
from mtportfolio.learn.matrix import Interaction, b_of
from mtportfolio.learn.update import AUTOMATIC, new_learner
from mtportfolio.options import check_number

# A gradient whose entries agree this closely is constant. An adaptive rate would bet on the rest.
_FLAT = 1e-12


class MTEG(Learner):
    """Multitask exponentiated gradient: each task plays a point of the simplex.

        y_i = softmax(−η·(A^(−1/2)·G)_i)        x = A^(−1/2)·y        A = I + bL

    G_i is the sum of task i's gradients. Give `b` (0 for independent tasks, `math.inf` for a single
    one) or `sigma`, which means b = (1 − σ²)/σ². With neither, b is calibrated from past gradients.
    A fixed b reaches only points u with A^(1/2)·u ≥ 0, so one that is too large has linear regret.
    `Tuned.lipschitz` bounds the largest entry of a gradient.

    Args:
        n_tasks, d: The number of tasks, and of coordinates in each one's point.
        b, sigma: How much the tasks share.
        eta: The learning rate: a number, "adaptive" or `Tuned`.
        graph: Weights between tasks, as a matrix or as {(i, k): weight}. By default all are 1.

    Raises:
        InputError: If an argument is out of its range, or has the wrong shape.

    >>> learner = MTEG(2, 2, b=3, eta=1.0)
    >>> learner.update([[-1.1, -0.9], [-1 / 1.1, -1.2 / 1.1]])
    >>> learner.predict(0).round(4)
    array([0.5142, 0.4858])
    """

    def __init__(
        self,
        n_tasks: int,
        d: int,
        *,
        b: float | Literal["calibrated"] | None = None,
        sigma: float | None = None,
        eta: Rate = "adaptive",
        graph: Graph = None,
    ) -> None:
        super().__init__(n_tasks, d)
        if sigma is not None:
            if b is not None:
                raise InputError("For MTEG, sigma sets b. Give one of them.")
            check_number("sigma", sigma, 0, 1)
            b = b_of(float(sigma))
        self._b = None if b is None or (isinstance(b, str) and b == "calibrated") else checked_b(b)
        self._tasks = Interaction(*self._shape, graph)
        if isinstance(eta, Tuned):
            if self._b is None:
                raise InputError("A tuned rate needs a fixed b. Give sigma or b as well.")
            eta = tuned_rate(eta, self.n_tasks * math.log(d), self._tasks.self_weight(self._b))
        self._eta = plain_rate(eta)
        sigmas = [AUTOMATIC if self._b is None else sigma_of(self._b)]
        etas = [AUTOMATIC if self._eta == "adaptive" else self._eta]
        state = new_learner(*self._shape, sigmas, etas, None, lanes=False)
        self._state = state._replace(coupling=self._tasks.coupling)
        self._state.memory[:] = 0  # Sums from 0 keep every digit of very small gradients.
        self._points = np.empty(self._shape)
        self._sigma: float | None = None  # None while `_points` is out of date.

    @property
    def sigma(self) -> float:
        """The σ = 1/√(1+b) that is played now."""
        return self._refresh()

    @property
    def b(self) -> float:
        """The b that is played now."""
        return b_of(self.sigma) if self._b is None else self._b

    @property
    def eta(self) -> float | Literal["adaptive"]:
        """The learning rate. A tuned one is given as its number."""
        return self._eta

    def _refresh(self) -> float:
        if self._sigma is None:
            self._sigma = eg_play(self._state, self._points)
        return self._sigma

    def _play(self, tasks: Indices) -> Floats:
        self._refresh()
        return np.maximum(self._points[tasks], 0)  # A graph's eigenvectors leave rounding behind.

    def _learn(self, tasks: Indices, gradients: Floats) -> None:
        sigma = self._refresh()
        uneven = np.ptp(gradients, axis=1) > _FLAT * np.abs(gradients[:, 0])
        stacked = np.zeros(self._shape)
        stacked[tasks[uneven]] = gradients[uneven]
        eg_learn(self._state, stacked, sigma)
        self._sigma = None

    def _settings(self) -> dict[str, Any]:
        return {"b": "calibrated" if self._b is None else self._b, "eta": self._eta}

    def _graphs(self) -> dict[str, Floats]:
        return {} if self._tasks.edges is None else {"graph": self._tasks.edges}

    def _arrays(self) -> dict[str, Floats]:
        kept = ("periods", "turns", "departures", "noise", "tilts") if self._b is None else ()
        rule = {name: getattr(self._state.calibration, name) for name in kept}
        return {"sums": self._state.memory, "squares": self._state.squares, **rule}
