"""Moving large tables between row order and column order."""

import numpy as np
from numpy.typing import NDArray

_TILE = 64  # Rows that are moved within the processor's cache


def transposed(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """A copy of the transpose, in row order. On a large table it is much quicker than numpy's."""
    columns = np.empty(rows.shape[::-1])
    for first in range(0, len(rows), _TILE):
        columns[:, first : first + _TILE] = rows[first : first + _TILE].T
    return columns
