"""The long-only portfolio with the least variance, under a shrunk covariance Σ.

    minimise wᵀΣw, with w ≥ 0 and Σ_j w_j = 1

It keeps within the caps on assets and the bounds on groups, if there are any. It tends to hold few
assets, and ignores their expected returns.
"""

from itertools import pairwise

import numpy as np

from mtportfolio.account.projection import WeightLimits, weight_limits_of
from mtportfolio.account.targets import Targets
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.strategy import Strategy, one_by_one
from mtportfolio.strategies.common.estimated import (
    MOST_FOR_COVARIANCE,
    WINDOW,
    Window,
    estimated_targets,
    shrunk_correlation,
)
from mtportfolio.view.view import MarketView

_STEPS_FOR_EACH_UNKNOWN = 30
_ROUNDING = 1e-9


def _least_variance(root: Array, scales: Array) -> Array:
    """Up to scale, w minimises wᵀΣw − 2·Σ_j w_j, which is non-negative least squares."""
    from scipy.linalg import solve_triangular
    from scipy.optimize import nnls

    wanted = solve_triangular(root, scales, trans="T")
    risks, _ = nnls(root, wanted, maxiter=_STEPS_FOR_EACH_UNKNOWN * len(root))
    return np.asarray(risks * scales / (risks @ scales))


def _least_variance_within(root: Array, scales: Array, rows: Array, bounds: Array) -> Array:
    """The same subject to rows·w ≥ bounds, by Lawson and Hanson's least distance programming."""
    from scipy.linalg import solve_triangular
    from scipy.optimize import nnls

    # With x = root·(w / scales) the variance is ‖x‖², up to a constant.
    system = np.vstack([solve_triangular(root, (rows * scales).T, trans="T"), bounds])
    unit = np.zeros(len(system))
    unit[-1] = 1
    multipliers, _ = nnls(system, unit, maxiter=_STEPS_FOR_EACH_UNKNOWN * len(rows))
    residual = system @ multipliers - unit
    weights = solve_triangular(root, -residual[:-1] / residual[-1]) * scales
    return np.where(weights > _ROUNDING, weights, 0.0)


def _limits(limits: WeightLimits, columns: Array) -> tuple[Array, Array]:
    """The limits on these columns as rows·w ≥ bounds, eased as far as so few assets need."""
    identity = np.eye(len(columns))
    caps = limits.caps[columns]
    capped = caps < 1
    rows = [identity, -identity[capped]]
    bounds = [np.zeros(len(columns)), -caps[capped]]
    room = caps.sum()
    elsewhere = 0.0  # What the floors need beyond these assets. The account supplies it.
    for g, (first, stop) in enumerate(pairwise(limits.group_starts)):
        inside = np.isin(columns, limits.members[first:stop])
        most = min(limits.ceilings[g], caps[inside].sum())
        least = min(limits.floors[g], most)
        room -= caps[inside].sum() - most
        elsewhere += limits.floors[g] - least
        rows.append(np.array([inside, inside]) * [[1.0], [-1.0]])
        bounds.append(np.array([least, -most]))
    total = min(1 - elsewhere, room)
    rows.append(np.array([[1.0], [-1.0]]) * np.ones(len(columns)))
    bounds.append(np.array([total, -total]))
    return np.vstack(rows), np.concatenate(bounds)


def _plan(view: MarketView, days: int, refit: int | str) -> Targets:
    from scipy.linalg import cholesky

    rules = view.rules
    limits = weight_limits_of(view) if rules.caps or rules.floors or rules.ceilings else None

    def estimate(window: Window) -> Array:
        correlation, volatility = shrunk_correlation(window.returns)
        root = cholesky(correlation)
        scales = volatility.min() / volatility
        weights = _least_variance(root, scales)
        if limits is None:
            return weights
        rows, bounds = _limits(limits, window.columns)
        if (rows @ weights >= bounds - _ROUNDING).all():
            return weights
        # A little slack keeps limits that leave only one portfolio from seeming to leave none.
        return _least_variance_within(root, scales, rows, bounds - _ROUNDING / len(rows))

    return estimated_targets(estimate, view, days, refit)


STRATEGIES = [
    Strategy(
        "min-variance",
        "The least variance, under a shrunk covariance",
        "Ledoit and Wolf (2004)",
        one_by_one(_plan),
        WINDOW,
        most_assets=MOST_FOR_COVARIANCE,
    )
]
