"""Checks on what users hand to the learners and the theory."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mtportfolio.errors import InputError
from mtportfolio.options import check_number

Floats: TypeAlias = NDArray[np.float64]
Graph: TypeAlias = ArrayLike | Mapping[tuple[int, int], float] | None

LARGEST = 1e100  # The squares of such numbers can still be summed.


def positive(name: str, value: Any) -> float:
    """A number above 0."""
    check_number(name, value, 0, LARGEST)
    if value == 0:
        raise InputError(f"{name} must be above 0.")
    return float(value)


def whole(name: str, value: Any) -> int:
    """A whole number of 1 or more."""
    check_number(name, value, 1, whole=True)
    return int(value)


def checked_b(b: Any) -> float:
    """A number of 0 or more, or infinity."""
    if isinstance(b, float | str) and b in (math.inf, "inf"):
        return math.inf
    check_number("b, unless it is math.inf,", b, 0)
    if 1 + b == 1:  # Too small to change A
        return 0.0
    return float(b)


def numbers(name: str, values: Any, ndim: int | None = None) -> Floats:
    """A fresh array of finite floats."""
    try:
        if np.iscomplexobj(values):
            raise TypeError
        array = np.array(values, dtype=float, order="C")
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of real numbers, with equal rows.") from None
    if ndim is not None and array.ndim != ndim:
        raise InputError(f"{name} must have {ndim} axes, but its shape is {array.shape}.")
    usable = np.abs(array) <= LARGEST
    if not usable.all():
        raise InputError(
            f"{name} holds {array[~usable][0]}. Every entry must be finite and at most "
            f"{LARGEST:g} in size."
        )
    return array


def points(u: ArrayLike) -> Floats:
    """A table with a row for each task."""
    table = numbers("u", u, 2)
    if not table.size:
        raise InputError("u is empty. Give a row for each task and a column for each coordinate.")
    return table


def edges_of(graph: Graph, count: int) -> Floats | None:
    """The symmetric matrix of a graph's weights, or None for the clique."""
    if graph is None:
        return None
    if hasattr(graph, "toarray"):
        graph = graph.toarray()
    if isinstance(graph, Mapping):
        graph = _from_pairs(graph, count)
    edges = numbers("graph", graph, 2)
    if edges.shape != (count, count):
        raise InputError(
            f"graph has shape {edges.shape}, but there are {count} tasks. Give a {count} × {count} "
            "matrix of weights, or a dict such as {(0, 1): 1.0}."
        )
    if edges.min() < 0:
        raise InputError(f"graph has the weight {edges.min():g}. Weights must be 0 or more.")
    if not np.allclose(edges, edges.T, rtol=1e-9, atol=0):
        raise InputError("graph is not symmetric. An edge has no direction: give (W + W.T) / 2.")
    np.fill_diagonal(edges, 0)
    return (edges + edges.T) / 2


def _from_pairs(graph: Mapping[Any, Any], count: int) -> Floats:
    edges = np.zeros((count, count))
    for pair, weight in graph.items():
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise InputError(f"graph has the key {pair!r}. Use pairs of tasks, such as (0, 1).")
        for task in pair:
            check_number(f"Each task of the edge {pair}", task, 0, count - 1, whole=True)
        check_number(f"The weight of the edge {pair}", weight, 0, LARGEST)
        if graph.get(pair[::-1], weight) != weight:
            raise InputError(f"graph gives the edge {pair} two weights. List each edge once.")
        edges[pair] = edges[pair[::-1]] = weight
    return edges
