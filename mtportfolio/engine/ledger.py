"""The ledger's step, which every account and every paper-traded slot takes: trade, then drift.

Each function works on one account's weights, with its cash last, as floats or lanes.
"""

from mtportfolio.compiler.jit import Array, cached_kernel, inner_kernel
from mtportfolio.compiler.lanes import Real, anywhere, copysign, fma, where
from mtportfolio.engine.arrays import ABSENT, FROZEN, TRADABLE

_SOLVED = 1e-17
_MAX_STEPS = 60


@inner_kernel
def trade(held: Array, target: Array, status: Array, fee: float) -> tuple[Real, Real]:
    """Trade `held` to the target. Return the fee and the amount traded, per unit of value.

    Frozen positions keep their value. The rest, less the fee c, follows the target renormalised
    over what is tradable, or waits in cash if the target has nothing there. c solves
    c = fee·Σ|traded(c)|, which is convex and piecewise linear, so Newton's method ends exactly.
    `target` may be `held`, to hold still.
    """
    cash = len(held) - 1
    free, leaving = held[cash], 0.0
    wanted = where(status[cash] == TRADABLE, target[cash], 0.0)
    for j in range(cash):
        if status[j] == TRADABLE:
            free += held[j]
            wanted += target[j]
        elif status[j] == ABSENT:
            free += held[j]
            leaving += held[j]
    invests = wanted > 1e-290
    scale = where(invests, 1.0 / wanted, 0.0)
    cost, traded, budget = 0.0, 0.0, 0.0
    for _ in range(_MAX_STEPS):
        budget = (free - cost) * scale
        traded, slope = leaving, 0.0
        for j in range(cash):
            if status[j] == TRADABLE:
                change = fma(target[j], budget, -held[j])
                traded += abs(change)
                slope += copysign(target[j], change)
        error = fee * traded - cost
        unsolved = abs(error) > _SOLVED
        if not anywhere(unsolved):
            break
        cost += where(unsolved, error / (1.0 + fee * slope * scale), 0.0)
    rescale = 1.0 / (1.0 - cost)
    chosen_cash = where(status[cash] == TRADABLE, target[cash] * budget, 0.0)
    budget *= rescale
    for j in range(cash):
        if status[j] == TRADABLE:
            held[j] = target[j] * budget
        else:
            held[j] *= rescale if status[j] == FROZEN else 0.0
    held[cash] = where(invests, chosen_cash, free - cost) * rescale
    return cost, traded


@cached_kernel
def trade_once(held: Array, target: Array, status: Array, fee: float) -> tuple[float, float]:
    """`trade`, for Python to call."""
    return trade(held, target, status, fee)


@inner_kernel
def dot(weights: Array, relatives: Array) -> Real:
    """The growth of these weights over one period."""
    growth = 0.0
    for j in range(len(weights)):
        growth = fma(weights[j], relatives[j], growth)
    return growth


@inner_kernel
def drift(held: Array, relatives: Array) -> Real:
    """Carry `held` through a period, and return its growth."""
    growth = dot(held, relatives)
    scale = 1.0 / growth
    for j in range(len(held)):
        held[j] *= relatives[j] * scale
    return growth
