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
    """Decompose a symmetric matrix of edge weights. Without one the graph is the clique."""
    if edges is None:
        return None
    from scipy.sparse.csgraph import connected_components

    count = len(edges)
    laplacian = (np.diag(edges.sum(axis=1)) - edges) / count
    labels = connected_components(edges > 0)[1]
    spectrum = np.zeros(count)
    basis = np.zeros((count, count))
    # Each component is decomposed alone, so that not even rounding passes between them.
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        block = np.ix_(members, members)
        # A very weak edge has an eigenvalue near the constant vector's 0, and rounding would mix
        # the two. Adding a constant moves the constant vector's eigenvalue above all the others.
        lift = 3 * laplacian[block].max() / len(members)
        values, vectors = np.linalg.eigh(laplacian[block] + lift)
        spectrum[members[:-1]] = np.maximum(values[:-1], np.finfo(float).tiny)
        basis[block] = vectors.T
    tasks, neighbours = np.nonzero(edges > 0)
    return Coupling(
        neighbours=neighbours.copy(),
        starts=tasks.searchsorted(np.arange(count + 1)),
        components=labels,
        sizes=np.bincount(labels)[labels],
        spectrum=spectrum,
        basis=basis,
        transposed=basis.T.copy(),
        work=zeros((2, count, size), lanes),
    )


@inner_kernel
def _multiply(matrix: Array, source: Array, out: Array) -> None:
    """out = matrix·source. Four rows are summed side by side, which keeps the processor busy."""
    last = len(matrix) - 1
    for m0 in range(0, len(matrix), 4):
        # Past the end of the matrix, the last row is computed again.
        m1 = min(m0 + 1, last)
        m2 = min(m0 + 2, last)
        m3 = min(m0 + 3, last)
        row0 = matrix[m0]
        row1 = matrix[m1]
        row2 = matrix[m2]
        row3 = matrix[m3]
        for j in range(source.shape[1]):
            total0 = total1 = total2 = total3 = 0.0
            for i in range(len(source)):
                value = source[i, j]
                total0 = fma(row0[i], value, total0)
                total1 = fma(row1[i], value, total1)
                total2 = fma(row2[i], value, total2)
                total3 = fma(row3[i], value, total3)
            out[m3, j] = total3
            out[m2, j] = total2
            out[m1, j] = total1
            out[m0, j] = total0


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
        modes = coupling.work[0]
        change = coupling.work[1]
        _multiply(coupling.basis, source, modes)
        square = sigma * sigma
        for m in range(count):
            value = coupling.spectrum[m]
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
