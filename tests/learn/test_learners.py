"""The streaming learners, against literal matrix versions and a numerical argmin."""

import math

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax, xlogy

from mtportfolio.learn import (
    MTEG,
    MTOGD,
    MTOMD,
    Hedge,
    MirrorMap,
    MTPNorm,
    Tuned,
)

N, D = 4, 3
CHAIN = np.array([[0, 2, 0, 0], [2, 0, 0.5, 0], [0, 0.5, 0, 7], [0, 0, 7, 0]])
SPLIT = np.array([[0, 2, 0, 0], [2, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0.0]])
GRAPHS = pytest.mark.parametrize("graph", [None, CHAIN, SPLIT], ids=["clique", "chain", "split"])
ENTROPY = MirrorMap(
    np.log,
    lambda dual: softmax(dual, axis=1),
    dual_norm=lambda rows: np.abs(rows).max(axis=1),
    divergence=math.log(D),
)


def power(b, graph, exponent):
    edges = 1 - np.eye(N) if graph is None else graph
    values, vectors = np.linalg.eigh(np.eye(N) + b * (np.diag(edges.sum(axis=1)) - edges) / N)
    return vectors * values**exponent @ vectors.T


def turns(seed, count=40, most=N):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        tasks = rng.permutation(N)[: rng.integers(1, most + 1)]
        yield tasks, rng.normal(0.4, 1, (len(tasks), D))


def stacked(tasks, gradients):
    g = np.zeros((N, D))
    g[tasks] = gradients
    return g


def trained(learner, seed=0, scale=1):
    for tasks, gradients in turns(seed):
        learner.update(scale * gradients, tasks)
    return learner.predict()


def argmin(objective, start, constraint):
    found = minimize(
        lambda v: objective(v.reshape(N, D)),
        start.ravel(),
        method="SLSQP",
        constraints=constraint,
        options={"ftol": 1e-14, "maxiter": 500},
    )
    return found.x.reshape(N, D)


def test_mt_eg_matches_a_calculation_by_hand():
    learner = MTEG(2, 2, b=3, eta=1)
    relatives = np.array([[[1.1, 0.9], [1, 1.2]], [[0.95, 1.05], [1.1, 0.8]]])
    for r in relatives:
        learner.update(-r / (r * learner.predict()).sum(axis=1, keepdims=True))
    assert learner.predict()[:, 0] == pytest.approx([0.52822270, 0.53040759], abs=1e-8)


@GRAPHS
def test_mt_eg_solves_the_argmin(graph):
    learner, root = MTEG(N, D, b=3, eta=0.3, graph=graph), power(3, graph, 0.5)
    rows = {"type": "eq", "fun": lambda v: v.reshape(N, D).sum(axis=1) - 1}
    for tasks, gradients in turns(1, 4):
        before, g = learner.predict(), stacked(tasks, gradients)

        def objective(x, before=before, g=g):
            y = np.maximum(root @ x, 1e-12)
            return 0.3 * (g * x).sum() + xlogy(y, y / (root @ before)).sum()

        learner.update(gradients, tasks)
        assert learner.predict() == pytest.approx(argmin(objective, before, rows), abs=1e-5)


@pytest.mark.parametrize(
    ("make", "p", "graph", "limit"),
    [
        (MTOGD, 2, None, (N + 3 * 0.25 * (N - 1)) * 0.04),
        (MTOGD, 2, CHAIN, (N + 3 * 0.25 * (N - 1)) * 0.04),
        (lambda *a, **k: MTPNorm(*a, p=1.5, **k), 1.5, None, 2 * (N + 4 * 0.25 * (N - 1)) * 0.04),
    ],
)
def test_norm_learners_solve_the_argmin(make, p, graph, limit):
    learner = make(N, D, b=3, sigma=0.5, radius=0.2, eta=0.3, graph=graph)
    root = power(3, graph, 0.5)

    def psi(x):
        return (np.linalg.norm(root @ x.reshape(N, D), p, axis=1) ** 2).sum() / 2

    inside, lengths = {"type": "ineq", "fun": lambda v: limit - 2 * psi(v)}, []
    for tasks, gradients in turns(2, 6):
        before, steps = learner.predict(), 1e-7 * np.eye(N * D).reshape(-1, N, D)
        slope = np.array([psi(before + e) - psi(before - e) for e in steps]).reshape(N, D) / 2e-7
        pull = 0.3 * stacked(tasks, gradients) - slope
        best = argmin(lambda x, pull=pull: (pull * x).sum() + psi(x), before + 0.01, inside)
        learner.update(gradients, tasks)
        assert learner.predict() == pytest.approx(best, abs=1e-4)
        lengths.append(2 * psi(best))
    assert max(lengths) == pytest.approx(limit)


@GRAPHS
@pytest.mark.parametrize("eta", [0.05, 30.0, "adaptive"])
def test_mt_ogd_matches_the_matrix_form_over_many_projections(graph, eta):
    learner = MTOGD(N, D, sigma=0.5, eta=eta, graph=graph)
    a, x, squares, limit = power(N, graph, 1), np.zeros((N, D)), 0, N + N * 0.25 * (N - 1)
    for tasks, gradients in turns(3, 1000):
        learner.update(gradients, tasks)
        step = np.linalg.solve(a, g := stacked(tasks, gradients))
        squares += (g * step).sum()
        x -= (math.sqrt(limit / squares) if eta == "adaptive" else eta) * step
        x *= min(1, math.sqrt(limit / (x * (a @ x)).sum()))
    assert learner.predict() == pytest.approx(x, abs=1e-9)


@GRAPHS
def test_adaptive_mt_eg_matches_the_matrix_form(graph):
    half, sums, squares = power(2, graph, -0.5), np.zeros((N, D)), np.zeros((N, 1))
    for tasks, gradients in turns(0):
        h = half @ stacked(tasks, gradients)
        sums, squares = sums + h, squares + (np.ptp(h, axis=1, keepdims=True) / 2) ** 2
    expected = half @ softmax(-np.sqrt(2 * math.log(D) / squares) * sums, axis=1)
    assert trained(MTEG(N, D, b=2, graph=graph)) == pytest.approx(expected, abs=1e-12)


@GRAPHS
@pytest.mark.parametrize("kind", [MTEG, MTOGD, MTPNorm])
@pytest.mark.parametrize("eta", [0.4, "adaptive"])
def test_b_zero_is_separate_learners(kind, eta, graph):
    alone = [kind(1, D, b=0, eta=eta) for _ in range(N)]
    for tasks, gradients in turns(0):
        for task, gradient in zip(tasks, gradients, strict=True):
            alone[task].update(gradient, 0)
    expected = np.array([learner.predict(0) for learner in alone])
    assert trained(kind(N, D, b=0, eta=eta, graph=graph)) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("kind", [MTEG, MTOGD, MTPNorm])
@pytest.mark.parametrize("eta", [0.4, "adaptive"])
@pytest.mark.parametrize(
    ("graph", "parts"), [(None, [[0, 1, 2, 3]]), (CHAIN, [[0, 1, 2, 3]]), (SPLIT, [[0, 1, 2], [3]])]
)
def test_b_infinite_is_one_learner_for_each_component(kind, eta, graph, parts):
    points = trained(kind(N, D, b=math.inf, eta=eta, graph=graph))
    for part in parts:
        one = kind(1, D, b=0, eta=eta)
        for turn in turns(0):
            one.update(stacked(*turn)[part].mean(axis=0), 0)
        assert points[part] == pytest.approx(one.predict([0] * len(part)), abs=1e-12)


def test_plain_ogd_by_hand():
    learner = MTOGD(2, 2, b=0, radius=2, eta=1)
    learner.update([-3, -4], 1)
    assert learner.predict() == pytest.approx(np.array([[0, 0], [1.2, 1.6]]))


@pytest.mark.parametrize("kind", [MTEG, MTOGD])
def test_a_complete_graph_is_the_clique(kind):
    pairs = {(i, k): 1 for i in range(N) for k in range(i)}
    assert trained(kind(N, D, graph=pairs)) == pytest.approx(trained(kind(N, D)), abs=1e-11)


@GRAPHS
@pytest.mark.parametrize("eta", [0.3, Tuned(40, 3)])
def test_the_entropy_as_ones_own_map_is_mt_eg(graph, eta):
    own = trained(MTOMD(N, D, ENTROPY, b=3, eta=eta, graph=graph))
    assert own == pytest.approx(trained(MTEG(N, D, b=3, eta=eta, graph=graph)), abs=1e-12)


def test_tuned_rates_are_the_papers():
    n, d, t, size, shared = 9, 5, 700, 2.5, 1 + 0.3**2 * 8
    eg = MTEG(n, d, sigma=0.3, eta=Tuned(t, size))
    assert eg.eta == pytest.approx(n / size * math.sqrt(2 * math.log(d) / (shared * t)))
    assert eg.b == pytest.approx(0.91 / 0.09)
    ogd = MTOGD(n, d, sigma=0.3, radius=3, eta=Tuned(t, size))
    assert ogd.eta == pytest.approx(3 / size * math.sqrt(n * (n + 1) * shared / (2 * t)))
    assert ogd.b == n
    assert MTPNorm(n, d).p == pytest.approx(2 * math.log(d) / (2 * math.log(d) - 1))
    assert MTPNorm(n, 2).p == MTPNorm(n, 1).p == 2


@pytest.mark.parametrize("kind", [MTEG, MTOGD, MTPNorm])
@pytest.mark.parametrize("scale", [1e-40, 1e40])
def test_adaptive_rates_ignore_the_scale_of_losses(kind, scale):
    assert trained(kind(N, D), scale=scale) == pytest.approx(trained(kind(N, D)), abs=1e-10)


def test_rounding_is_not_turned_into_a_bet():
    learner = MTEG(1, 2)
    learner.update([0.1 + 0.2, 0.3], 0)
    assert learner.predict(0) == pytest.approx([0.5, 0.5])
    path = MTEG(30, D, b=0.01, graph={(i, i + 1): 1 for i in range(28)})
    path.update([1, 0, 2], 0)
    assert path.predict()[20:] == pytest.approx(1 / D, abs=1e-5)


def test_a_very_weak_edge_keeps_points_on_the_simplex():
    graph = {(0, 1): 1, (1, 2): 1e-20, (2, 3): 1}
    points = trained(MTEG(N, D, b=math.inf, graph=graph))
    assert points.sum(axis=1) == pytest.approx(1, abs=1e-12)
    assert np.ptp(points, axis=0).max() < 1e-12


@pytest.mark.parametrize("kind", [MTEG, MTOGD, MTPNorm])
def test_predicting_changes_nothing_and_arguments_are_left_alone(kind):
    learner = kind(N, D)
    for tasks, gradients in turns(0):
        learner.predict()[:] = 9
        learner.predict(2)[:] = 9
        given = gradients.copy()
        learner.update(given, tasks)
        assert np.array_equal(given, gradients)
    assert np.array_equal(learner.predict(), trained(kind(N, D)))


def test_a_turn_of_mt_ogd_touches_one_row():
    learner = MTOGD(10_000, D, sigma=0.0, eta=1e5)
    for task in (5, 9_999, 17):
        learner.update([1.0, 2.0, 3.0], task)
    assert np.flatnonzero(learner.ellipsoid.rows.any(axis=1)).tolist() == [5, 17, 9_999]
    assert np.count_nonzero(learner.ellipsoid.stamps) == 2
    assert learner.predict(0)[0] < 0


def test_hedge_matches_exponential_weights_on_linear_losses():
    def members():
        return [MTOGD(N, D, sigma=sigma) for sigma in (0, 0.5, 1)]

    hedge, twins, losses = Hedge(members(), eta=0.1), members(), np.zeros(3)
    for tasks, gradients in turns(4):
        points = np.array([twin.predict(tasks) for twin in twins])
        mean = np.einsum("k,kij->ij", softmax(-0.1 * losses), points)
        assert hedge.predict(tasks) == pytest.approx(mean, abs=1e-12)
        losses += (points * gradients).sum(axis=(1, 2))
        for learner in (hedge, *twins):
            learner.update(gradients, tasks)


@pytest.mark.parametrize(("count", "factors"), [(1, [1]), (8, [1, 2, 4, 8]), (5, [1, 2, 4, 5])])
def test_the_default_grid_doubles_the_factor_in_the_bound(count, factors):
    hedge = Hedge.over_sigma(lambda sigma: MTEG(count, 2, sigma=sigma))
    assert [1 + one.sigma**2 * (count - 1) for one in hedge.learners] == pytest.approx(factors)
