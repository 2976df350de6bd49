"""The portfolio in which every asset contributes the same risk, under a shrunk covariance Σ.

    w_j·(Σw)_j is the same for every j

It uses no leverage, so most of the money goes to the calmest assets.
"""

from functools import partial

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.strategy import Strategy, one_by_one
from mtportfolio.strategies.common.estimated import (
    MOST_FOR_COVARIANCE,
    WINDOW,
    Window,
    estimated_targets,
    shrunk_correlation,
)

_MAX_STEPS = 500
_SOLVED = 1e-10


def _weights(window: Window) -> Array:
    """Damped Newton steps on ½·xᵀCx − Σ_j log x_j, where x_j = w_j·σ_j up to scale."""
    correlation, volatility = shrunk_correlation(window.returns)
    x = np.full(len(volatility), np.sqrt(len(volatility) / correlation.sum()))
    for _ in range(_MAX_STEPS):
        gradient = correlation @ x - 1 / x
        step = np.linalg.solve(correlation + np.diag(1 / x**2), gradient)
        size = np.abs(step / x).max()
        x -= step / (1 + size)
        if size < _SOLVED:
            break
    return np.asarray(x / volatility / (x / volatility).sum())


STRATEGIES = [
    Strategy(
        "risk-parity",
        "Equal contributions to risk, under a shrunk covariance",
        "Maillard, Roncalli and Teïletche (2010)",
        one_by_one(partial(estimated_targets, _weights)),
        WINDOW,
        most_assets=MOST_FOR_COVARIANCE,
    )
]
