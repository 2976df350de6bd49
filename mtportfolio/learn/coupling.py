"""The matrix A = I + bL that couples tasks, given by σ = 1/√(1+b)."""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.compiler.lanes import Real, fma, sqrt, zeros


class Coupling(NamedTuple):
    """A graph of tasks, with its Laplacian decomposed.

    The clique is None instead, so that its kernels are compiled without the code for graphs.
    """

    neighbours: Array  # Task i has those from starts[i] up to starts[i + 1].
    starts: Array  # N + 1
    components: Array  # N: the number of each task's connected component
    sizes: Array  # N: how many tasks that has
    spectrum: Array  # N eigenvalues, exactly 0 for each connected component
    basis: Array  # N × N, an eigenvector in each row
    transposed: Array  # The same, with one in each column
    work: Array  # 2 × N × d


def sigma_of(b: float) -> float:
    """σ = 1/√(1+b)."""
    return 1 / math.sqrt(1 + b)


def new_coupling(edges: Array | None, size: int, lanes: bool) -> Coupling | None:
    """The coupling by a symmetric matrix of edge weights, where the clique's are 1, or by None."""
    if edges is None:
        return None
    from scipy.sparse.csgraph import connected_components

    count = len(edges)
    laplacian = (np.diag(edges.sum(axis=1)) - edges) / count
    labels = connected_components(edges > 0)[1]
    spectrum, basis = np.zeros(count), np.zeros((count, count))
    # Each component is decomposed alone, so that not even rounding passes between them.
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        block = np.ix_(members, members)
        # Lifting the constant vector above the rest keeps it apart from a very weak edge's.
        lift = 3 * laplacian[block].max() / len(members)
        values, vectors = np.linalg.eigh(laplacian[block] + lift)
        spectrum[members[:-1]] = np.maximum(values[:-1], np.finfo(float).tiny)
        basis[block] = vectors.T
    tasks, neighbours = np.nonzero(edges > 0)
    return Coupling(
        neighbours.copy(),
        tasks.searchsorted(np.arange(count + 1)),
        labels,
        np.bincount(labels)[labels],
        spectrum,
        basis,
        basis.T.copy(),
        zeros((2, count, size), lanes),
    )


@inner_kernel
def _multiply(matrix: Array, source: Array, out: Array) -> None:
    """out = matrix·source, four rows at a time, so that no sum waits for its own last term."""
    last = len(matrix) - 1
    for m in range(0, len(matrix), 4):
        m1, m2, m3 = min(m + 1, last), min(m + 2, last), min(m + 3, last)
        row, row1, row2, row3 = matrix[m], matrix[m1], matrix[m2], matrix[m3]
        for j in range(source.shape[1]):
            total, total1, total2, total3 = 0.0, 0.0, 0.0, 0.0
            for i in range(len(source)):
                value = source[i, j]
                total, total1 = fma(row[i], value, total), fma(row1[i], value, total1)
                total2, total3 = fma(row2[i], value, total2), fma(row3[i], value, total3)
            out[m3, j], out[m2, j], out[m1, j], out[m, j] = total3, total2, total1, total


@inner_kernel
def couple(coupling: Coupling | None, sigma: Real, source: Array, out: Array) -> None:
    """out = A^(−1/2)·source, with a row for each task. `out` may be `source`."""
    count, size = source.shape
    if coupling is None:
        pooled = (1.0 - sigma) / count
        for j in range(size):
            total = 0.0
            for i in range(count):
                total += source[i, j]
            for i in range(count):
                out[i, j] = sigma * source[i, j] + pooled * total
    if coupling is not None:
        modes, change = coupling.work[0], coupling.work[1]
        _multiply(coupling.basis, source, modes)
        for m in range(count):
            value, square = coupling.spectrum[m], sigma * sigma
            gain = 1.0 if value == 0 else sigma / sqrt(square + (1.0 - square) * value)
            for j in range(size):
                modes[m, j] *= gain - 1.0
        _multiply(coupling.transposed, modes, change)
        for i in range(count):
            for j in range(size):
                out[i, j] = source[i, j] + change[i, j]


@inner_kernel
def pool(coupling: Coupling | None, source: Array, out: Array) -> None:
    """Each row of `out` is the mean of its connected component, as `couple` gives at σ = 0."""
    count, size = source.shape
    for j in range(size):
        if coupling is None:
            total = 0.0
            for i in range(count):
                total += source[i, j]
            for i in range(count):
                out[i, j] = total * (1.0 / count)
        if coupling is not None:
            totals = coupling.work[0]
            for i in range(count):
                totals[i, j] = 0.0
            for i in range(count):
                totals[coupling.components[i], j] += source[i, j]
            for i in range(count):
                out[i, j] = totals[coupling.components[i], j] / coupling.sizes[i]
