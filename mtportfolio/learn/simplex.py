"""The two ways onto the simplex. Both kernels work in place, on floats or lanes."""

from mtportfolio.compiler.jit import Array, inner_kernel
from mtportfolio.compiler.lanes import Real, anywhere, exp, maximum, minimum, where


@inner_kernel
def tilt(losses: Array, eta: Real, out: Array) -> Real:
    """out ∝ exp(−η·losses), with a largest entry of 1. Return its sum."""
    least = losses[0]
    for j in range(len(losses)):
        least = minimum(least, losses[j])
    total = 0.0
    for j in range(len(losses)):
        weight = exp(eta * (least - losses[j]))
        out[j] = weight
        total += weight
    return total


@inner_kernel
def softmin(losses: Array, eta: Real, out: Array) -> None:
    """out ∝ exp(−η·losses), on the simplex."""
    scale = 1.0 / tilt(losses, eta, out)
    for j in range(len(losses)):
        out[j] *= scale


@inner_kernel
def project(point: Array) -> None:
    """The nearest point of the simplex, by Michelot's method. An entry of −∞ is left out."""
    top = point[0]
    for j in range(len(point)):
        top = maximum(top, point[j])
    for j in range(len(point)):
        point[j] -= top
    level = -1.0  # No entry can exceed 1, so the cut is at least this high.
    while True:
        total = 0.0
        count = 0.0
        for j in range(len(point)):
            kept = point[j] > level
            total += where(kept, point[j], 0.0)
            count += where(kept, 1.0, 0.0)
        cut = (total - 1.0) / count
        if not anywhere(cut > level):
            break
        level = maximum(level, cut)
    for j in range(len(point)):
        point[j] = maximum(point[j] - level, 0.0)
