"""What all streaming learners have in common: the steps, their checks, and saving."""

import json
import os
import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mtportfolio.errors import InputError
from mtportfolio.learn.inputs import Floats, numbers, whole
from mtportfolio.options import check_number

FORMAT = 1


Tasks: TypeAlias = int | np.integer[Any] | Sequence[int] | NDArray[np.integer[Any]] | None
Indices: TypeAlias = NDArray[np.intp]


def _are_task_numbers(tasks: NDArray[Any], count: int) -> bool:
    if tasks.ndim != 1:
        return False
    if tasks.size == 0:
        return True
    return tasks.dtype.kind in "iu" and tasks.min() >= 0 and tasks.max() < count


def _write_archive(target: Path, arrays: dict[str, Any]) -> None:
    """Replace the target in one step, and only once the new file is safely on the disk."""
    draft = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        with draft.open("xb") as file:
            np.savez(file, allow_pickle=False, **arrays)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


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
        if isinstance(task, Integral):
            return np.asarray(rows[0])
        return rows

    def update(self, gradient: ArrayLike, task: Tasks = None) -> None:
        """End a turn, given the gradient of the loss at the point that `task` played."""
        tasks = self._indices(task)
        rows = numbers("gradient", gradient)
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
        try:
            _write_archive(Path(path), arrays)
        except OSError as error:
            message = f"Cannot write {Path(path)}: {error.strerror}. Choose another path."
            raise InputError(message) from None

    def restore(self, archive: Mapping[str, Floats]) -> None:
        """Fill a new learner with the arrays that `save` wrote. This is the last step of `load`."""
        for name, array in self._arrays().items():
            saved = archive[name]
            if saved.shape != array.shape or not np.isfinite(saved).all():
                raise ValueError(name)
            array[...] = saved

    def _indices(self, task: Tasks) -> Indices:
        if task is None:
            return np.arange(self.n_tasks)
        if isinstance(task, Integral):
            check_number("task", task, 0, self.n_tasks - 1, whole=True)
            return np.array([task], np.intp)
        tasks = np.asarray(task)
        if not _are_task_numbers(tasks, self.n_tasks):
            raise InputError(
                f"task must be a whole number from 0 to {self.n_tasks - 1}, a list of them, or "
                f"None for all, not {task!r}."
            )
        return tasks.astype(np.intp)

    def _description(self) -> dict[str, Any]:
        settings = self._settings()
        if settings.get("b") == np.inf:
            settings["b"] = "inf"  # JSON has no infinity.
        return {"learner": type(self).__name__, "shape": self._shape, "settings": settings}

    @abstractmethod
    def _play(self, tasks: Indices) -> Floats:
        """A fresh array with a row for each of `tasks`."""

    @abstractmethod
    def _learn(self, tasks: Indices, gradients: Floats) -> None:
        """Take a step. `gradients` must be left as it is."""

    @abstractmethod
    def _settings(self) -> dict[str, Any]:
        """The keywords that make this learner again, apart from its graph and mirror map."""

    @abstractmethod
    def _graphs(self) -> dict[str, Floats]:
        """The weights of its graph, if it has one."""

    @abstractmethod
    def _arrays(self) -> dict[str, Floats]:
        """The arrays that hold what was learnt. They are not copies, so `restore` can fill them."""
