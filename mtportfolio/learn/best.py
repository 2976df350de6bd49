"""The fixed point of the simplex with the least log loss, with a certificate."""

import numpy as np

from mtportfolio.compiler.jit import Array

_CANDIDATES = 20  # The unused coordinates that a step may bring in, which keeps its system small
_MAX_STEPS = 200
_ROWS = 256  # BLAS keeps a block of this many rows in one thread.
_ROUNDING = 1e-15


def _triangle(rows: Array) -> Array:
    """The R of a QR decomposition, found block by block so that BLAS starts no threads.

    On a busy machine its threads wait for each other, and take a hundred times as long.
    """
    width = rows.shape[1]
    blocks_shrink = 2 * width <= _ROWS
    while blocks_shrink and len(rows) > _ROWS:
        padded = np.pad(rows, ((0, -len(rows) % _ROWS), (0, 0)))
        blocks = padded.reshape(-1, _ROWS, width)
        rows = np.concatenate(np.linalg.qr(blocks, mode="r"))
    return np.asarray(np.linalg.qr(rows, mode="r"))


def best_constant(payoffs: Array, tolerance: float = 1e-8) -> tuple[Array, float]:
    """The u that maximises Σ_t ln⟨u, payoffs_t⟩, and the most by which that sum can fall short.

    This is the constrained Newton method of Wang (2007). The certificate is the duality gap
    T·ln(max_j mean_t(payoffs_tj / ⟨u, payoffs_t⟩)).
    """
    from scipy.optimize import nnls

    periods, size = payoffs.shape
    point = np.full(size, 1 / size)
    if periods == 0:
        return point, 0.0
    if size > _CANDIDATES and payoffs.min() > 0:
        # Start from the best single coordinate, so that few are in use at any step.
        point = np.zeros(size)
        point[np.log(payoffs).sum(axis=0).argmax()] = 1
    for step in range(_MAX_STEPS + 1):
        growth = payoffs @ point
        slope = (1 / growth) @ payoffs / periods
        gap = max(0.0, periods * float(np.log(slope.max())))
        if gap <= tolerance or step == _MAX_STEPS:
            break
        chosen = np.union1d(np.flatnonzero(point), np.argsort(slope)[-_CANDIDATES:])
        # The quadratic model is ‖(Z − 2)·u‖² on the simplex, with Z the payoffs over the growth.
        model = _triangle(payoffs[:, chosen] / growth[:, None] - 2) / np.sqrt(periods)
        system = np.vstack([model, np.ones(len(chosen))])
        wanted = np.zeros(len(system))
        wanted[-1] = 1
        solution, _ = nnls(system, wanted)
        move = -point
        move[chosen] += solution / solution.sum()
        change = payoffs @ move / growth
        # Halve the step until the loss falls. A rise within rounding counts as none.
        while change.min() <= -1 or np.log1p(change).mean() < -_ROUNDING:
            move = move / 2
            change = change / 2
        point = point + move
    return point, gap
