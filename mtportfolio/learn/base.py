"""What all streaming learners have in common: the steps, their checks, and saving."""

import json
import os
import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mtportfolio.errors import InputError
from mtportfolio.learn.inputs import LARGEST, Floats, numbers, positive, whole
from mtportfolio.learn.matrix import best_rate
from mtportfolio.options import check_number

FORMAT = 1


@dataclass(frozen=True)
class Tuned:
    """Asks for the rate that minimises the regret bound.

    `turns` is T, counted over all tasks, and `lipschitz` is L_g, a bound on the size of gradients.

    Raises:
        InputError: If either is not above 0.

    >>> from mtportfolio.learn import MTEG
    >>> round(MTEG(1, 2, b=0, eta=Tuned(turns=100, lipschitz=1)).eta, 4)
    0.1177
    """

    turns: int
    lipschitz: float

    def __post_init__(self) -> None:
        whole("turns", self.turns)
        positive("lipschitz", self.lipschitz)


Rate: TypeAlias = float | Literal["adaptive"] | Tuned
Tasks: TypeAlias = int | np.integer[Any] | Sequence[int] | NDArray[np.integer[Any]] | None
Indices: TypeAlias = NDArray[np.intp]


def tuned_rate(tuned: Tuned, divergence: float, self_weight: float) -> float:
    """The best η in the paper's first inequality, with λ folded into the divergence."""
    return float(best_rate(divergence, self_weight * tuned.turns)) / tuned.lipschitz


def plain_rate(eta: Any) -> float | Literal["adaptive"]:
    """A rate that is not `Tuned`, checked."""
    if isinstance(eta, str) and eta == "adaptive":
        return "adaptive"
    check_number("eta, unless it is 'adaptive' or Tuned(turns, lipschitz),", eta, 0, LARGEST)
    return float(eta)


class Learner(ABC):
    """N tasks that each choose a point of d coordinates. The type of every learner here.

    In both steps `task` is one task's number, a sequence of them, or None for all. A number goes
    with one vector, and the others with a row for each task.

    Raises:
        InputError: From either step, for an unknown task, or a gradient that is not finite or has
            the wrong shape. The learner stays as it was.

    >>> from mtportfolio.learn import MTOGD
    >>> learner = MTOGD(3, 2)
    >>> learner.update([1.0, -0.5], task=0)
    >>> learner.predict(0).shape, learner.predict([0, 2]).shape
    ((2,), (2, 2))
    """

    def __init__(self, n_tasks: int, d: int) -> None:
        self._shape = whole("n_tasks", n_tasks), whole("d", d)

    @property
    def n_tasks(self) -> int:
        """N."""
        return self._shape[0]

    @property
    def d(self) -> int:
        """The number of coordinates."""
        return self._shape[1]

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self._settings().items())
        return f"{type(self).__name__}({self.n_tasks}, {self.d}, {settings})"

    def predict(self, task: Tasks = None) -> Floats:
        """The point that `task` plays now. Asking changes nothing."""
        rows = self._play(self._indices(task))
        return np.asarray(rows[0]) if isinstance(task, Integral) else rows

    def update(self, gradient: ArrayLike, task: Tasks = None) -> None:
        """End a turn, given the gradient of the loss at the point that `task` played."""
        tasks, rows = self._indices(task), numbers("gradient", gradient)
        wanted = (self.d,) if isinstance(task, Integral) else (len(tasks), self.d)
        if rows.shape != wanted:
            raise InputError(
                f"gradient has shape {rows.shape}, not {wanted}. Give one vector with a task's "
                "number, or a row for each task that played."
            )
        if len(tasks) > 1 and len(np.unique(tasks)) < len(tasks):
            raise InputError("A task is listed twice in one turn. Add up its gradients.")
        if len(tasks):
            self._learn(tasks, rows.reshape(-1, self.d))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the state for `load`: a NumPy archive of plain arrays, replaced atomically."""
        header = json.dumps({"format": FORMAT, **self._description()}, allow_nan=False)
        arrays: dict[str, Any] = {"header": np.array(header), **self._graphs(), **self._arrays()}
        target = Path(path)
        draft = target.parent / f".{uuid.uuid4().hex}.tmp"
        try:
            try:
                with draft.open("xb") as file:
                    np.savez(file, allow_pickle=False, **arrays)
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
        except OSError as error:
            message = f"Cannot write {target}: {error.strerror}. Choose another path."
            raise InputError(message) from None

    def _indices(self, task: Tasks) -> Indices:
        if task is None:
            return np.arange(self.n_tasks)
        if isinstance(task, Integral):
            check_number("task", task, 0, self.n_tasks - 1, whole=True)
            return np.array([task], np.intp)
        tasks = np.asarray(task)
        if tasks.ndim != 1 or (
            tasks.size
            and (tasks.dtype.kind not in "iu" or tasks.min() < 0 or tasks.max() >= self.n_tasks)
        ):
            raise InputError(
                f"task must be a whole number from 0 to {self.n_tasks - 1}, a list of them, or "
                f"None for all, not {task!r}."
            )
        return tasks.astype(np.intp)

    def _description(self) -> dict[str, Any]:
        settings = {k: "inf" if v == np.inf else v for k, v in self._settings().items()}
        return {"learner": type(self).__name__, "shape": self._shape, "settings": settings}

    @abstractmethod
    def _play(self, tasks: Indices) -> Floats:
        """A fresh array with a row for each of `tasks`."""

    @abstractmethod
    def _learn(self, tasks: Indices, gradients: Floats) -> None:
        """Take a step. `gradients` must be left as it is."""

    @abstractmethod
    def _settings(self) -> dict[str, Any]:
        """The keywords that make this learner again, but for its graph and mirror map."""

    @abstractmethod
    def _graphs(self) -> dict[str, Floats]:
        """The weights of its graph, if it has one."""

    @abstractmethod
    def _arrays(self) -> dict[str, Floats]:
        """The very arrays that hold what was learnt, so that `load` can fill them."""
