"""Reading a table of `task, features…, y`."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtportfolio.data_sources.files.cells import excerpt
from mtportfolio.data_sources.files.formats import open_grid
from mtportfolio.data_sources.files.numerals import decimal_mark, is_number, read_numbers
from mtportfolio.errors import InputError

_LAYOUT = "a task column, one or more features and a y column, such as task,x1,x2,y"
_LARGEST = 1e30


class TaskTable(NamedTuple):
    """A row for each turn."""

    tasks: NDArray[np.intp]  # Numbered from 0
    features: NDArray[np.float64]
    y: NDArray[np.float64]
    notices: list[str]


def read_tasks(path: Path, decimal: str | None = None, encoding: str | None = None) -> TaskTable:
    """The table in a file. Without columns named task and y, those are the first and the last."""
    grid = open_grid(path, encoding=encoding)
    used = [grid.filled(j) for j in range(len(grid.columns))]
    grid = grid.pick(np.flatnonzero(np.any(used, axis=0)))
    names: list[str] = grid.header[-1] if grid.header else [*grid.rows(0, 1), []][0]
    grid = grid if grid.header else grid.pick(slice(1, None))
    notices: list[str] = list(grid.notices)
    grid.check_decoded(names)
    if names and not names[0] and "task" in map(str.casefold, names):
        notices.append("The first column has no name, and was left out as an index.")
    elif any(not name and grid.filled(j).any() for j, name in enumerate(names)):
        raise InputError(f"{path} has a column with no name. It needs a header: {_LAYOUT}.")
    columns = [j for j, name in enumerate(names) if name]
    if len(columns) < 3 or all(is_number(names[j]) for j in columns[1:]):
        raise InputError(f"{path} begins {excerpt(names)}. It needs a header with {_LAYOUT}.")
    roles = {role: [j for j in columns if names[j].casefold() == role] for role in ("task", "y")}
    for role, place, end in (("task", "first", 0), ("y", "last", -1)):
        if len(roles[role]) > 1:
            raise InputError(f"{path} has more than one column named {role}. Keep one.")
        if not roles[role]:
            roles[role] = [[j for j in columns if j not in roles["task"] + roles["y"]][end]]
            notices.append(
                f"No column is named {role}, so the {place}, {names[roles[role][0]]}, is used."
            )
    (task,), (y,) = roles.values()
    if len(grid) < 2:
        raise InputError(f"{path} has fewer than 2 rows under its header. Add a row for each turn.")
    if not (named := grid.filled(task)).all():
        where = grid.where(int(named.argmin()))
        raise InputError(f"{where}: the task is missing. Fill it in or delete the row.")
    numeric = [j for j in columns if j not in (task, y)] + [y]
    mark = decimal_mark(grid, numeric, decimal)
    values = np.column_stack([read_numbers(grid, j, names[j], mark).values for j in numeric])
    for row, column in np.argwhere(~(np.abs(values) < _LARGEST))[:1]:
        raise InputError(
            f"{grid.where(row)}, column {names[numeric[column]]}: the number is missing or too "
            "large. Correct it or delete the row."
        )
    if not (values[:, :-1] ** 2).any() or not (values[:, -1] ** 2).any():
        raise InputError(f"{path}: every feature, or every y, is 0. There is nothing to learn.")
    positions, labels = grid.texts(task)
    grid.check_decoded(labels)
    tasks = np.unique(labels, return_inverse=True)[1][positions]
    return TaskTable(tasks.astype(np.intp), values[:, :-1].copy(), values[:, -1].copy(), notices)
