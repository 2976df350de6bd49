"""MT-EG as a streaming learner, on the kernels that the portfolios run."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from mtportfolio.errors import InputError
from mtportfolio.learn.base import Indices, Learner
from mtportfolio.learn.compiled import eg_learn, eg_play
from mtportfolio.learn.coupling import sigma_of
from mtportfolio.learn.inputs import Floats, Graph, checked_b, numbers
from mtportfolio.learn.matrix import Interaction, b_of
from mtportfolio.learn.rates import Rate, Smooth, Tuned, derived_rate, plain_rate
from mtportfolio.learn.update import AUTOMATIC, Tuning, new_state
from mtportfolio.options import check_number

# A gradient whose entries agree this closely is constant. An adaptive rate would bet on the rest.
_FLAT = 1e-12


def _fixed_b(b: Any, sigma: float | None) -> float | None:
    """The b that `b` or `sigma` fixes, or None if it is to be calibrated."""
    if sigma is not None:
        if b is not None:
            raise InputError("For MTEG, sigma sets b. Give one of them.")
        check_number("sigma", sigma, 0, 1)
        return checked_b(b_of(float(sigma)))
    if b is None or (isinstance(b, str) and b == "calibrated"):
        return None
    return checked_b(b)


def _checked_prior(prior: ArrayLike, size: int) -> Floats:
    weights = numbers("prior", prior)
    if weights.shape != (size,):
        raise InputError(
            f"prior has shape {weights.shape}. Give {size} weights, one for each coordinate. "
            "All tasks start from them."
        )
    if weights.min() <= 0:
        raise InputError(
            f"prior holds {weights.min():g}. Every weight must be above 0, or its coordinate could "
            "never be learnt."
        )
    return weights


class MTEG(Learner):
    """Multitask exponentiated gradient: each task plays a point of the simplex.

        y_i = softmax(ln π − η·(A^(−1/2)·G)_i)        x = A^(−1/2)·y        A = I + bL

    G_i is the sum of task i's gradients. Give `b` (0 for independent tasks, `math.inf` for a single
    one) or `sigma`, which means b = (1 − σ²)/σ². With neither, b is calibrated from past gradients.
    A fixed b reaches only points u with A^(1/2)·u ≥ 0, so one that is too large has linear regret.
    `Tuned.lipschitz` bounds the largest entry of a gradient.

    Args:
        n_tasks, d: The number of tasks, and of coordinates in each one's point.
        b, sigma: How much the tasks share.
        eta: The learning rate: a number, "adaptive", `Tuned` or `Smooth`.
        graph: Weights between tasks, as a matrix or as {(i, k): weight}. By default all are 1.
        prior: π, the d weights that every task starts from. They are scaled to sum to 1, and by
            default they are equal.

    Raises:
        InputError: If an argument is out of its range, or has the wrong shape.

    >>> learner = MTEG(2, 2, b=3, eta=1.0)
    >>> learner.update([[-1.1, -0.9], [-1 / 1.1, -1.2 / 1.1]])
    >>> learner.predict(0).round(4)
    array([0.5142, 0.4858])
    >>> MTEG(2, 2, prior=[3, 1]).predict(0)
    array([0.75, 0.25])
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
        prior: ArrayLike | None = None,
    ) -> None:
        super().__init__(n_tasks, d)
        self._b = _fixed_b(b, sigma)
        self._tasks = Interaction(*self._shape, graph)
        self._prior: Floats | None = None
        self._tuning: Tuning | None = None
        if prior is not None:
            self._prior = _checked_prior(prior, self.d)
            self._tuning = Tuning(prior=self._prior / self._prior.max(), scale=np.ones(1))
        if isinstance(eta, Tuned | Smooth):
            if self._b is None:
                raise InputError("A tuned rate needs a fixed b. Give sigma or b as well.")
            eta = derived_rate(eta, self._divergence(), self._tasks.self_weight(self._b))
        self._eta = plain_rate(eta)
        sigmas = [AUTOMATIC if self._b is None else sigma_of(self._b)]
        etas = [AUTOMATIC if self._eta == "adaptive" else self._eta]
        state = new_state(*self._shape, sigmas, etas, None, lanes=False)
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

    def _divergence(self) -> float:
        """The most that the tasks' divergences from the prior can add up to."""
        if self._prior is None:
            return self.n_tasks * math.log(self.d)
        return self.n_tasks * (math.log(self._prior.sum()) - math.log(self._prior.min()))

    def _refresh(self) -> float:
        if self._sigma is None:
            self._sigma = eg_play(self._state, self._points, self._tuning)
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
        settings: dict[str, Any] = {"b": self._b, "eta": self._eta}
        if self._b is None:
            settings["b"] = "calibrated"
        if self._prior is not None:
            settings["prior"] = self._prior.tolist()
        return settings

    def _graphs(self) -> dict[str, Floats]:
        return {} if self._tasks.edges is None else {"graph": self._tasks.edges}

    def _arrays(self) -> dict[str, Floats]:
        arrays = {"sums": self._state.memory, "squares": self._state.squares}
        if self._b is None:
            for name in ("periods", "turns", "departures", "noise", "tilts"):
                arrays[name] = getattr(self._state.calibration, name)
        return arrays
