"""The long-only portfolio with the least variance, under a shrunk covariance Σ.

    minimise wᵀΣw, with w ≥ 0 and Σ_j w_j = 1

It tends to hold few assets, and ignores their expected returns.
"""

from functools import partial

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.strategy import Strategy, one_by_one
from mtportfolio.strategies.common.estimated import (
    MOST_FOR_COVARIANCE,
    WINDOW,
    run_estimated,
    shrunk_correlation,
)


def _weights(returns: Array, columns: Array, t: int) -> Array:
    """Up to scale, w minimises wᵀΣw − 2·Σ_j w_j, which is non-negative least squares."""
    from scipy.linalg import cholesky, solve_triangular
    from scipy.optimize import nnls

    correlation, volatility = shrunk_correlation(returns)
    root, inverse = cholesky(correlation), volatility.min() / volatility
    risks, _ = nnls(root, solve_triangular(root, inverse, trans="T"), maxiter=30 * len(root))
    return np.asarray(risks * inverse / (risks @ inverse))


STRATEGIES = [
    Strategy(
        "min-variance",
        "The least variance, under a shrunk covariance",
        "Ledoit and Wolf (2004)",
        one_by_one(partial(run_estimated, _weights)),
        WINDOW,
        most_assets=MOST_FOR_COVARIANCE,
    )
]
