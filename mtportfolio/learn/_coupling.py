"""The matrix A = I + bL that couples tasks, given by σ = 1/√(1+b)."""

import math
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.compiler.lanes import Real, sqrt, zeros


class Coupling(NamedTuple):
    """The decomposed Laplacian of a graph of tasks. Every array is empty for the clique."""

    edges: Array  # N × N weights
    spectrum: Array  # N eigenvalues, exactly 0 for each connected component
    basis: Array  # N × N, an eigenvector in each row
    work: Array  # N × d


def sigma_of(b: float) -> float:
    """σ = 1/√(1+b)."""
    return 1 / math.sqrt(1 + b)


def new_coupling(edges: Array | None, size: int, lanes: bool) -> Coupling:
    """The coupling by a symmetric matrix of edge weights, where the clique's are 1, or by None."""
    if edges is None:
        return Coupling(np.zeros((0, 0)), np.zeros(0), np.zeros((0, 0)), zeros((0, size), lanes))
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
    return Coupling(edges.astype(float, order="C"), spectrum, basis, zeros((count, size), lanes))


@inner_kernel
def couple(coupling: Coupling, sigma: Real, source: Array, out: Array) -> None:
    """out = A^(−1/2)·source, with a row for each task. `out` may be `source`."""
    count, size = source.shape
    if len(coupling.spectrum) == 0:
        pooled = (1.0 - sigma) / count
        for j in range(size):
            total = 0.0
            for i in range(count):
                total += source[i, j]
            for i in range(count):
                out[i, j] = sigma * source[i, j] + pooled * total
        return
    for m in range(count):
        value = coupling.spectrum[m]
        gain = 1.0 if value == 0 else sigma / sqrt(sigma * sigma + (1.0 - sigma * sigma) * value)
        for j in range(size):
            total = 0.0
            for i in range(count):
                total += coupling.basis[m, i] * source[i, j]
            coupling.work[m, j] = (gain - 1.0) * total
    for i in range(count):
        for j in range(size):
            total = source[i, j]
            for m in range(count):
                total += coupling.basis[m, i] * coupling.work[m, j]
            out[i, j] = total
