"""The interaction matrix A = I + bL."""

import math

import numpy as np
from numpy.typing import NDArray

from mtportfolio.learn.compiled import inverse_root
from mtportfolio.learn.coupling import new_coupling, sigma_of
from mtportfolio.learn.inputs import Floats, Graph, edges_of


def b_of(sigma: float) -> float:
    """b = (1 − σ²)/σ²."""
    if sigma**2 == 0:
        return math.inf
    return (1 - sigma**2) / sigma**2


class Interaction:
    """A graph of tasks, decomposed once. No matrix is made for the clique."""

    def __init__(self, count: int, size: int, graph: Graph) -> None:
        self.count = count
        self.edges = edges_of(graph, count)
        self.coupling = new_coupling(self.edges, size, lanes=False)

    def inverse_root(self, b: float, rows: Floats) -> Floats:
        """A^(−1/2)·rows."""
        out = np.empty_like(rows)
        inverse_root(self.coupling, sigma_of(b), rows, out)
        return out

    def root(self, b: float, rows: Floats) -> Floats:
        """A^(1/2)·rows, for a finite b."""
        return self.inverse_root(b, rows + b * self.laplacian(rows))

    def laplacian(self, rows: Floats) -> Floats:
        """L·rows."""
        if self.edges is None:
            moved = rows - rows[0]  # Equal rows then give exactly 0.
            return np.asarray(moved - moved.mean(axis=0))
        labels = self.components()
        _, first_members = np.unique(labels, return_index=True)
        moved = rows - rows[first_members[labels]]
        degrees = self.edges.sum(axis=1)[:, None]
        return np.asarray((degrees * moved - self.edges @ moved) / self.count)

    def self_weight(self, b: float) -> float:
        """max_i (A⁻¹)_ii."""
        if self.coupling is None:
            return (1 + (self.count - 1) / (1 + b)) / self.count
        spectrum = self.coupling.spectrum
        gains = np.ones(self.count)
        gains[spectrum > 0] = 1 / (1 + b * spectrum[spectrum > 0])
        return float((gains @ self.coupling.basis**2).max())

    def components(self) -> NDArray[np.intp]:
        """The number of each task's connected component."""
        if self.coupling is None:
            return np.zeros(self.count, np.intp)
        return np.asarray(self.coupling.components, np.intp)

    def blocks(self, b: float) -> NDArray[np.intp]:
        """Numbers for the sets of tasks that share one constraint and one adaptive rate."""
        if b == 0:
            return np.arange(self.count)
        if b == math.inf:
            return self.components()
        return np.zeros(self.count, np.intp)
