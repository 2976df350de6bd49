"""The learning rates that users ask for, and the η that each of them gives."""

import math
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from mtportfolio.learn.inputs import LARGEST, Floats, positive, whole
from mtportfolio.options import check_number


@dataclass(frozen=True)
class Tuned:
    """Asks for the rate that minimises the regret bound.

    `turns` is T, counted over all tasks, and `lipschitz` is L_g, a bound on the size of gradients.

    Raises:
        InputError: If either is not above 0.

    >>> from mtportfolio.learn import MTEG
    >>> round(MTEG(1, 2, b=0, eta=Tuned(turns=100, lipschitz=1)).eta, 4)
    0.1177
    """

    turns: int
    lipschitz: float

    def __post_init__(self) -> None:
        whole("turns", self.turns)
        positive("lipschitz", self.lipschitz)


@dataclass(frozen=True)
class Smooth:
    """Asks for the rate that minimises our regret bound for smooth losses that are never negative.

    `loss` is L*, a bound on the comparators' total loss over all turns. `smoothness` is H, the
    Lipschitz constant of the gradient, whose size is measured as for `Tuned.lipschitz`.

    Raises:
        InputError: If `loss` is negative, or `smoothness` is not above 0.

    >>> from mtportfolio.learn import MTOGD
    >>> MTOGD(1, 2, b=0, eta=Smooth(loss=0, smoothness=2)).eta
    0.25
    """

    loss: float
    smoothness: float

    def __post_init__(self) -> None:
        check_number("loss", self.loss, 0, LARGEST)
        positive("smoothness", self.smoothness)


Rate: TypeAlias = float | Literal["adaptive"] | Tuned | Smooth


def best_rate(divergence: Floats | float, squares: Floats | float) -> Floats:
    """The η that minimises divergence/η + η·squares/2, or 0 while `squares` is 0."""
    return np.asarray(np.sqrt(2 * divergence) / np.sqrt(np.where(squares > 0, squares, np.inf)))


def derived_rate(rate: Tuned | Smooth, divergence: float, weight: float) -> float:
    """The best η in the paper's first inequality, R ≤ divergence/η + η·weight·Σ‖g‖²/2."""
    if isinstance(rate, Tuned):
        return float(best_rate(divergence, weight * rate.turns)) / rate.lipschitz
    if divergence == 0:  # The learner has only one point to play.
        return 0.0
    # Since ‖g‖² ≤ 2H·ℓ, the inequality becomes R ≤ divergence/η + η·slope·(L* + R).
    slope = weight * rate.smoothness
    return 1 / (slope + math.sqrt(slope**2 + slope * rate.loss / divergence))


def plain_rate(eta: Any) -> float | Literal["adaptive"]:
    """Check a rate that is neither `Tuned` nor `Smooth`."""
    if isinstance(eta, str) and eta == "adaptive":
        return "adaptive"
    name = "eta, unless it is 'adaptive', Tuned(turns, lipschitz) or Smooth(loss, smoothness),"
    check_number(name, eta, 0, LARGEST)
    return float(eta)
