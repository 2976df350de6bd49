"""The quantities and bounds of multitask mirror descent, to be checked against a run.

`u` has a row for each task, and `graph` is as the learners take it. A bound is valid only under the
conditions that its function states.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mtportfolio.errors import InputError, unknown
from mtportfolio.learn import inputs
from mtportfolio.learn.best import best_constant
from mtportfolio.learn.compiled import relative_range
from mtportfolio.learn.inputs import Floats, Graph, checked_b, numbers, positive, whole
from mtportfolio.learn.matrix import Interaction, b_of
from mtportfolio.options import check_number

__all__ = [
    "Regret",
    "descent_bound",
    "in_range",
    "largest_b",
    "lower_bound",
    "measured_regret",
    "simultaneous_bound",
    "smooth_bound",
    "squared_ranges",
    "tuned_bound",
    "variance",
    "variance_delta",
]

_ROUNDING = 1e-12
_BISECTIONS = 60  # Enough for every digit of a float
_SUM_TOLERANCE = 1e-6  # Weights that were kept in single precision still sum to 1 this closely.


def variance(u: ArrayLike, *, p: float = 2, graph: Graph = None) -> float:
    """Var = Σ_i ‖u_i − ū‖_p² / (N−1), and 0 for one task. On a graph it is uᵀLu / (N−1).

    Args:
        u: The comparators, with a row for each task.
        p: The norm.
        graph: Weights between tasks. By default all are 1.

    Raises:
        InputError: If an argument is out of its range, or has the wrong shape.

    >>> variance([[0, 0], [2, 0]])
    2.0
    """
    rows = inputs.points(u)
    if p != math.inf:
        check_number("p", p, 1)
    if graph is not None and p != 2:
        raise InputError("On a graph, Var is defined for the Euclidean norm alone. Leave p at 2.")
    moved = Interaction(len(rows), rows.shape[1], graph).laplacian(rows)
    others = max(len(rows) - 1, 1)
    if graph is None:
        return float((np.linalg.norm(moved, p, axis=1) ** 2).sum()) / others
    return max(0.0, float((rows * moved).sum())) / others


def _non_negative(u: ArrayLike, graph: Graph) -> tuple[Floats, Interaction]:
    rows = inputs.points(u)
    if rows.min() < -_ROUNDING:
        raise InputError(
            f"u holds {rows.min():g}. Give points of the simplex, with no entry below 0."
        )
    return np.maximum(rows, 0), Interaction(len(rows), rows.shape[1], graph)


def variance_delta(u: ArrayLike, *, graph: Graph = None) -> float:
    """Var_Δ = max_j ((max_i u_ij − min_i u_ij) / max_i u_ij)², with 0/0 = 0.

    On a graph it is the largest Var_Δ of a task and its neighbours.

    Args:
        u: The comparators, with a row for each task.
        graph: Weights between tasks. By default all are 1.

    Raises:
        InputError: If an argument is out of its range, or has the wrong shape.

    >>> variance_delta([[0.5, 0.5], [0.25, 0.75]])
    0.25
    """
    rows, tasks = _non_negative(u, graph)
    return relative_range(rows, tasks.coupling) ** 2


def _reaches(tasks: Interaction, b: float, rows: Floats) -> bool:
    if b == math.inf:
        return bool(np.abs(rows - tasks.inverse_root(b, rows)).max() <= _ROUNDING)
    return bool(tasks.root(b, rows).min() >= -_ROUNDING)


def in_range(u: ArrayLike, b: float, *, graph: Graph = None) -> bool:
    """Whether A^(1/2)·u ≥ 0, so that MT-EG with this b can play u and its bounds cover u.

    Args:
        u: The comparators, with a row for each task.
        b: The coupling, from 0 to `math.inf`.
        graph: Weights between tasks. By default all are 1.

    Raises:
        InputError: If an argument is out of its range, or has the wrong shape.

    >>> [in_range([[0.5, 0.5], [0.25, 0.75]], b) for b in (3, 15)]
    [True, False]
    """
    rows, tasks = _non_negative(u, graph)
    return _reaches(tasks, checked_b(b), rows)


def largest_b(u: ArrayLike, *, graph: Graph = None) -> float:
    """The largest b that has u in range. Every smaller b has too.

    On the clique σ = max_ij (1 − u_ij/ū_j). On a graph σ is found by bisection.

    Args:
        u: The comparators, with a row for each task.
        graph: Weights between tasks. By default all are 1.

    Raises:
        InputError: If an argument is out of its range, or has the wrong shape.

    >>> round(largest_b([[0.5, 0.5], [0.25, 0.75]]), 6)
    8.0
    """
    rows, tasks = _non_negative(u, graph)
    if _reaches(tasks, math.inf, rows):
        return math.inf
    if graph is None:
        used = rows[:, rows.any(axis=0)]
        return b_of(float((1 - used / used.mean(axis=0)).max()))
    low = 0.0
    high = 1.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        if _reaches(tasks, b_of(middle), rows):
            high = middle
        else:
            low = middle
    return b_of(high)


def descent_bound(
    n_tasks: int,
    b: float,
    eta: float,
    divergence: float,
    squared_gradients_sum: float,
    *,
    convexity: float = 1.0,
    graph: Graph = None,
) -> float:
    """divergence/η + η·max_i (A⁻¹)_ii·Σ_t ‖g_t‖²_* / (2λ), for a fixed η and one task a turn.

    `divergence` is B_ψ(A^(1/2)·u, A^(1/2)·x₁), and ψ is λ = `convexity`-strongly convex.

    Args:
        n_tasks, b, eta, graph: Those of the learner.
        squared_gradients_sum: Σ_t ‖g_t‖²_*, in the dual norm.

    Raises:
        InputError: If an argument is out of its range, or has the wrong shape.

    >>> descent_bound(4, b=0, eta=0.5, divergence=2, squared_gradients_sum=16)
    8.0
    """
    check_number("divergence", divergence, 0)
    check_number("squared_gradients_sum", squared_gradients_sum, 0)
    eta = positive("eta", eta)
    convexity = positive("convexity", convexity)
    weight = Interaction(whole("n_tasks", n_tasks), 1, graph).self_weight(checked_b(b))
    return divergence / eta + eta * weight * squared_gradients_sum / (2 * convexity)


def tuned_bound(
    learner: str,
    n_tasks: int,
    turns: int,
    *,
    sigma: float = 1.0,
    lipschitz: float = 1.0,
    radius: float = 1.0,
    d: int | None = None,
) -> float:
    """The paper's bound for a tuned learner on the clique, with one task in each turn.

    `learner` is "mt-eg" or "p-norm", which need `d` and cover comparators on the simplex, or
    "mt-ogd", "any-norm" or "independent-ogd", which cover those no longer than `radius`.

    Args:
        n_tasks, turns: N and T.
        sigma, radius: The spread and the length of the comparators.
        lipschitz: L_g, a bound on the size of gradients.
        d: The number of coordinates.

    Raises:
        InputError: If an argument is out of its range, or has the wrong shape.

    >>> tuned_bound("mt-ogd", n_tasks=8, turns=100, sigma=1)
    40.0
    """
    check_number("sigma", sigma, 0, 1)
    count = whole("n_tasks", n_tasks)
    radius = positive("radius", radius)
    scale = positive("lipschitz", lipschitz) * math.sqrt(whole("turns", turns))
    shared = 1 + sigma**2 * (count - 1)
    on_simplex = {"mt-eg": 2 * shared, "p-norm": 16 * math.e * shared}
    in_ball = {"mt-ogd": 2 * shared, "any-norm": 8 * shared, "independent-ogd": count}
    if learner in on_simplex:
        return scale * math.sqrt(on_simplex[learner] * math.log(whole("d", d)))
    if learner in in_ball:
        return scale * radius * math.sqrt(in_ball[learner])
    raise unknown("learner", learner, [*on_simplex, *in_ball])


def smooth_bound(
    learner: str,
    n_tasks: int,
    loss: float,
    *,
    sigma: float = 1.0,
    smoothness: float = 1.0,
    radius: float = 1.0,
    d: int | None = None,
) -> float:
    """Our bound for a learner on the clique with the rate `Smooth(loss, smoothness)`.

    It is 2·(HC + √(HC·(HC + L*))), where the learner's `tuned_bound` is L_g·√(2CT). So it does not
    depend on T. The losses must be convex, never negative and smooth on the whole of R^d, with one
    task in each turn. The learners and their comparators are those of `tuned_bound`.

    Args:
        n_tasks: N.
        loss: L*, a bound on the comparators' total loss.
        sigma, radius: The spread and the length of the comparators.
        smoothness: H, the Lipschitz constant of the gradient.
        d: The number of coordinates.

    Raises:
        InputError: If an argument is out of its range, or has the wrong shape.

    >>> round(smooth_bound("mt-ogd", n_tasks=4, loss=5, sigma=1, smoothness=1), 6)
    20.0
    """
    check_number("loss", loss, 0, inputs.LARGEST)
    one_turn = tuned_bound(learner, n_tasks, 1, sigma=sigma, radius=radius, d=d)
    scale = positive("smoothness", smoothness) * one_turn**2 / 2
    return 2 * (scale + math.sqrt(scale * (scale + loss)))


def lower_bound(
    n_tasks: int, turns: int, *, sigma: float = 1.0, lipschitz: float = 1.0, radius: float = 1.0
) -> float:
    """The regret that some sequence forces on any algorithm. An easier one may cost far less.

    Args:
        n_tasks, turns: N and T.
        sigma, radius: The spread and the length of the comparators.
        lipschitz: L_g, a bound on the size of gradients.

    Raises:
        InputError: If an argument is out of its range, or has the wrong shape.

    >>> lower_bound(n_tasks=8, turns=100, sigma=1)
    10.0
    """
    upper = tuned_bound("mt-ogd", n_tasks, turns, sigma=sigma, lipschitz=lipschitz, radius=radius)
    return upper / 4


def squared_ranges(gradients: ArrayLike, b: float, *, graph: Graph = None) -> float:
    """Σ_t Σ_i (max_j h_tij − min_j h_tij)² with h = A^(−1/2)·g, from T × N × d gradients.

    Args:
        gradients: Those of each turn, with zeros for an idle task.
        b, graph: Those of the learner.

    Raises:
        InputError: If an argument is out of its range, or has the wrong shape.

    >>> squared_ranges([[[1, -1], [0, 0]]], b=0)
    4.0
    """
    periods = numbers("gradients", gradients, 3)
    b = checked_b(b)
    tasks = Interaction(whole("N", periods.shape[1]), whole("d", periods.shape[2]), graph)
    return float(sum((np.ptp(tasks.inverse_root(b, g), axis=1) ** 2).sum() for g in periods))


def simultaneous_bound(n_tasks: int, d: int, eta: float, squared_ranges_sum: float) -> float:
    """N·ln d/η + η·`squared_ranges`/8: MT-EG's bound however many tasks play at once.

    It needs a fixed η and b, each gradient before the next prediction, and u `in_range`.

    Args:
        n_tasks, d, eta: Those of the learner.
        squared_ranges_sum: What `squared_ranges` gives.

    Raises:
        InputError: If an argument is out of its range, or has the wrong shape.

    >>> round(simultaneous_bound(2, 2, eta=1, squared_ranges_sum=8), 4)
    2.3863
    """
    check_number("squared_ranges_sum", squared_ranges_sum, 0)
    divergence = whole("n_tasks", n_tasks) * math.log(whole("d", d))
    eta = positive("eta", eta)
    return divergence / eta + eta * squared_ranges_sum / 8


@dataclass(frozen=True, eq=False)
class Regret:
    """Log loss beyond each task's best fixed point of the simplex, found in hindsight.

    `gap` is the certificate: the true regret is between `total` and `total + gap`. `per_task`
    splits the total, and `best` has a row for each task's best point.

    >>> measured_regret([[[2, 1]]], [[[0.5, 0.5]]]).best.round(4)
    array([[1., 0.]])
    """

    total: float
    gap: float
    per_task: Floats
    best: Floats


def _growth(task: int, payoffs: Floats, played: Floats, size: int) -> Floats:
    """What one task was paid in each turn, once its two tables have been checked."""
    if payoffs.shape != played.shape or payoffs.shape[1] != size:
        raise InputError(
            f"Task {task} has payoffs of shape {payoffs.shape} and points of shape {played.shape}. "
            f"Give both a row for each turn and {size} columns."
        )
    if (played < -_ROUNDING).any() or (np.abs(played.sum(axis=1) - 1) > _SUM_TOLERANCE).any():
        raise InputError(f"played[{task}] is off the simplex. Give rows of weights that sum to 1.")
    growth: Floats = (payoffs * played).sum(axis=1)
    if (payoffs < 0).any() or (growth <= 0).any():
        raise InputError(
            f"The log loss of task {task} is not finite. Payoffs must be 0 or more, and the point "
            "played must be paid something in every turn."
        )
    return growth


def measured_regret(payoffs: Sequence[ArrayLike], played: Sequence[ArrayLike]) -> Regret:
    """The multitask regret under the loss −ln⟨x, payoff⟩.

    Both arguments hold a table for each task, with a row for each of its turns and d columns.

    Args:
        payoffs: What each coordinate paid.
        played: The points of the simplex that were played.

    Returns:
        The regret, with each task's best point in hindsight.

    Raises:
        InputError: If an argument is out of its range, or has the wrong shape.

    >>> round(measured_regret([[[2, 1]]], [[[0.5, 0.5]]]).total, 4)
    0.2877
    """
    if len(payoffs) != len(played) or len(payoffs) == 0:
        raise InputError(
            f"There are {len(payoffs)} tables of payoffs and {len(played)} of points played. Give "
            "one of each for every task."
        )
    regrets = []
    gaps = []
    bests = []
    size = whole("d", numbers("payoffs[0]", payoffs[0], 2).shape[1])
    for i in range(len(payoffs)):
        table = numbers(f"payoffs[{i}]", payoffs[i], 2)
        growth = _growth(i, table, numbers(f"played[{i}]", played[i], 2), size)
        best, gap = best_constant(table)
        regrets.append(np.log(table @ best / growth).sum())
        gaps.append(gap)
        bests.append(best)
    return Regret(
        total=float(sum(regrets)), gap=sum(gaps), per_task=np.array(regrets), best=np.array(bests)
    )
