"""Hedge over learners that assume different σ, for when σ is not known."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np

from mtportfolio.errors import InputError
from mtportfolio.learn.base import Indices, Learner
from mtportfolio.learn.eg import MTEG
from mtportfolio.learn.inputs import Floats, whole
from mtportfolio.learn.rates import Rate, Smooth

_ROUNDING = 1e-12


class Hedge(Learner):
    """Plays a weighted mean of learners, and moves the weight to those that do best.

    Every member is given the gradient g at the mean, and its loss is ⟨g, its own point⟩. For convex
    losses the regret is then at most any one member's bound plus Hedge's own, of order √(T ln K).
    `eta` is Hedge's rate, and `Tuned.lipschitz` bounds half the range of the members' losses.

    Args:
        learners: The members, all of one shape.
        eta: A number, "adaptive" or `Tuned`.

    Raises:
        InputError: If an argument is out of its range, or has the wrong shape.

    >>> from mtportfolio.learn import MTOGD
    >>> learner = Hedge.over_sigma(lambda sigma: MTOGD(4, 2, sigma=sigma))
    >>> learner.weights.round(4)
    array([0.3333, 0.3333, 0.3333])
    """

    def __init__(self, learners: Iterable[Learner], *, eta: Rate = "adaptive") -> None:
        members = tuple(learners) if isinstance(learners, Iterable) else ()
        if not members or not all(isinstance(member, Learner) for member in members):
            raise InputError("Hedge needs a list of one or more learners, such as MTOGD(4, 2).")
        if len({member._shape for member in members}) > 1:
            raise InputError("Hedge's learners differ in n_tasks or d. Make them all the same.")
        if len(set(map(id, members))) < len(members):
            raise InputError("Hedge was given the same learner twice. Make a new one for each σ.")
        if isinstance(eta, Smooth):
            raise InputError("Hedge's own losses are linear, so its rate cannot be Smooth.")
        super().__init__(*members[0]._shape)
        self._members = members
        self._master = MTEG(1, len(members), b=0, eta=eta)

    @classmethod
    def over_sigma(
        cls,
        make: Callable[[float], Learner],
        sigmas: Iterable[float] | None = None,
        *,
        eta: Rate = "adaptive",
    ) -> Self:
        """Hedge over `make(sigma)` for each of `sigmas`.

        The default grid doubles 1 + σ²(N−1) from σ = 0 to 1. It has about log₂ N points, and one of
        them has a bound within √2 of the true σ's.

        Args:
            make: Gives a new learner for a σ.
            sigmas: The values to try, each from 0 to 1.
            eta: Hedge's own rate.
        """
        if sigmas is not None:
            return cls([make(sigma) for sigma in sigmas], eta=eta)
        first = make(0.0)
        count = whole("The n_tasks of what `make` gives", getattr(first, "n_tasks", None))
        steps = range(1, math.ceil(math.log2(count)) + 1)
        grid = [min(1.0, math.sqrt((2**k - 1) / (count - 1))) for k in steps]
        return cls([first, *map(make, grid)], eta=eta)

    def __repr__(self) -> str:
        return f"Hedge({list(self._members)}, eta={self._master.eta!r})"

    @property
    def learners(self) -> tuple[Learner, ...]:
        """The members."""
        return self._members

    @property
    def weights(self) -> Floats:
        """The weight that each member has now."""
        return self._master.predict(0)

    def _proposals(self, tasks: Indices) -> Floats:
        return np.array([member._play(tasks) for member in self._members])

    def _play(self, tasks: Indices) -> Floats:
        return np.tensordot(self.weights, self._proposals(tasks), axes=1)

    def _learn(self, tasks: Indices, gradients: Floats) -> None:
        proposals = self._proposals(tasks)
        # Members that differ by rounding alone teach nothing, and an adaptive rate would bet on it.
        if np.ptp(proposals, axis=0).max() > _ROUNDING * np.abs(proposals).max():
            self._master.update(np.tensordot(proposals, gradients, axes=2), 0)
        for member in self._members:
            member._learn(tasks, gradients)

    def _settings(self) -> dict[str, Any]:
        return {"eta": self._master.eta}

    def _description(self) -> dict[str, Any]:
        return {**super()._description(), "members": [m._description() for m in self._members]}

    def _graphs(self) -> dict[str, Floats]:
        return _nested(member._graphs() for member in self._members)

    def _arrays(self) -> dict[str, Floats]:
        return {**self._master._arrays(), **_nested(member._arrays() for member in self._members)}


def _nested(parts: Iterable[dict[str, Floats]]) -> dict[str, Floats]:
    """The members' arrays in one table, with each member's number before its names."""
    nested = {}
    for k, part in enumerate(parts):
        for name, array in part.items():
            nested[f"{k}.{name}"] = array
    return nested
