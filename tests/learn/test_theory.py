"""The theory, against hand calculation, and every upper bound against runs that strain it."""

import math

import numpy as np
import pytest
from scipy.linalg import sqrtm
from scipy.optimize import linprog, minimize_scalar

from mtportfolio.errors import InputError
from mtportfolio.learn import MTEG, MTOGD, MTOMD, Hedge, MirrorMap, MTPNorm, Smooth, Tuned, theory

N, D, T = 5, 4, 400
RING = np.roll(np.eye(N), 1, axis=0) * 3 + np.roll(np.eye(N), -1, axis=0) * 3
U = [[0.5, 0.5, 0], [0.2, 0.8, 0], [0.8, 0.2, 0]]
SEQUENCES = pytest.mark.parametrize("sequence", ["random", "steady", "switch", "chase", "lone"])


def matrix(b, graph):
    edges = 1 - np.eye(N) if graph is None else graph
    return np.eye(N) + b * (np.diag(edges.sum(axis=1)) - edges) / N


def play(learner, sequence, norm, at_once=False):
    """Linear losses with gradients of norm 1. Gives the loss and the T × N × d gradients."""
    rng = np.random.default_rng(0)
    lean, loss, gradients = rng.normal(size=(N, D)) + rng.normal(size=D), 0, np.zeros((T, N, D))
    for t in range(T):
        tasks = np.arange(N) if at_once else [0 if sequence == "lone" else t % N]
        x = learner.predict(tasks)
        chase = x - x.mean(axis=1, keepdims=True) + 1e-6 * lean[tasks]
        g = {
            "random": lean[tasks] + 3 * rng.normal(size=x.shape),
            "steady": lean[tasks],
            "switch": lean[tasks] * (1 if t < T / 3 else -1),
        }.get(sequence, chase)
        g = np.sign(g) if norm == np.inf else g / np.linalg.norm(g, norm, axis=1, keepdims=True)
        learner.update(g, tasks)
        loss, gradients[t, tasks] = loss + (g * x).sum(), g
    return loss, gradients


def near_best(sums, sigma, vertices):
    """The best of many comparators that move from the pooled optimum towards each task's own."""

    def best(rows):
        if vertices:
            return np.eye(D)[rows.argmin(axis=-1)]
        return -rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-300)

    pooled, own = best(sums.sum(axis=0)), best(sums)
    mixes = [(1 - share) * pooled + share * own for share in np.linspace(0, 1, 101)]
    p = MTPNorm(N, D).p if vertices else 2
    return min((sums * u).sum() for u in mixes if theory.variance(u, p=p) <= sigma**2 + 1e-12)


def best_in_range(sums, b, graph=None):
    """The least loss of any u with A^(1/2)·u ≥ 0. It is more than Var_Δ ≤ σ² allows."""
    root, rows = np.kron(sqrtm(matrix(b, graph)), np.eye(D)), np.kron(np.eye(N), np.ones(D))
    return linprog(sums.ravel(), -root, np.zeros(N * D), rows, np.ones(N)).fun


def test_variances_by_hand():
    assert theory.variance(U) == pytest.approx(4 * 0.09 / 2)
    assert theory.variance(U, p=1) == pytest.approx(2 * 0.36 / 2)
    assert theory.variance(U, graph={(1, 2): 3}) == pytest.approx(2 * 0.36 / 2)
    assert theory.variance(U, graph=np.ones((3, 3))) == pytest.approx(theory.variance(U))
    assert theory.variance([[1, 2]]) == 0
    assert theory.variance_delta(U) == pytest.approx(0.75**2)
    assert theory.variance_delta(U, graph={(0, 1): 1}) == pytest.approx(0.6**2)
    assert theory.variance_delta(np.eye(2)) == 1


def test_largest_b_by_hand():
    assert theory.largest_b(U) == pytest.approx(0.64 / 0.36)
    assert theory.largest_b(U, graph=np.ones((3, 3))) == pytest.approx(0.64 / 0.36)
    assert theory.largest_b(np.eye(2)) == 0
    assert theory.largest_b([[0.1, 0.9]] * 3) == math.inf
    assert theory.largest_b([[1, 0], [1, 0], [0, 1]], graph={(0, 1): 1}) == math.inf


@pytest.mark.parametrize("graph", [None, RING])
@pytest.mark.parametrize("seed", range(5))
def test_largest_b_is_where_the_root_touches_zero(graph, seed):
    u = np.random.default_rng(seed).dirichlet(np.full(D, 6), N)
    b = theory.largest_b(u, graph=graph)
    assert (sqrtm(matrix(b, graph)) @ u).min() == pytest.approx(0, abs=1e-9)
    assert theory.in_range(u, b, graph=graph)
    assert theory.in_range(u, b / 2, graph=graph)
    assert not theory.in_range(u, b * 1.001, graph=graph)
    assert 1 / theory.variance_delta(u) - 1 <= theory.largest_b(u)


def test_bounds_by_hand():
    given = {"sigma": 0.5, "lipschitz": 3, "radius": 2}  # 1 + σ²(N−1) = 4
    assert theory.tuned_bound("mt-ogd", 13, 50, **given) == pytest.approx(120)
    assert theory.tuned_bound("any-norm", 13, 50, **given) == pytest.approx(240)
    assert theory.tuned_bound("independent-ogd", 13, 13, **given) == pytest.approx(78)
    assert theory.tuned_bound("mt-eg", 13, 50, d=2, **given) == pytest.approx(49.95328)
    assert theory.tuned_bound("p-norm", 13, 50, d=2, **given) == pytest.approx(232.9463, rel=1e-6)
    assert theory.lower_bound(13, 50, **given) == pytest.approx(30)
    assert theory.descent_bound(4, 3, 0.5, 6, 64, convexity=2) == pytest.approx(12 + 7 / 2)
    assert theory.descent_bound(N, 2, 2, 0, 1, graph=RING) == pytest.approx(
        np.linalg.inv(matrix(2, RING)).diagonal().max()
    )
    assert theory.simultaneous_bound(3, 2, 0.5, 32) == pytest.approx(6 * math.log(2) + 2)
    assert theory.squared_ranges([[[4, 0], [0, 0]]], 3) == pytest.approx(9 + 1)


@SEQUENCES
@pytest.mark.parametrize("sigma", [0.1, 0.6, 1])
def test_mt_eg_meets_its_bound(sequence, sigma):
    learner = MTEG(N, D, sigma=sigma, eta=Tuned(T, 1))
    loss, gradients = play(learner, sequence, np.inf)
    regret = loss - best_in_range(gradients.sum(axis=0), learner.b)
    bound = theory.tuned_bound("mt-eg", N, T, sigma=sigma, d=D)
    assert regret <= bound
    assert sequence != "steady" or regret > bound / 4  # The test is not slack.


@SEQUENCES
@pytest.mark.parametrize("sigma", [0, 0.4, 1])
@pytest.mark.parametrize("name", ["mt-ogd", "any-norm", "p-norm"])
def test_norm_learners_meet_their_bounds(name, sequence, sigma):
    given = {"sigma": sigma, "eta": Tuned(T, 1)}
    learner = {
        "mt-ogd": MTOGD(N, D, **given),
        "any-norm": MTOMD(N, D, MirrorMap(lambda y: y, lambda dual: dual), **given),
        "p-norm": MTPNorm(N, D, **given),
    }[name]
    loss, gradients = play(learner, sequence, np.inf if name == "p-norm" else 2)
    regret = loss - near_best(gradients.sum(axis=0), sigma, name == "p-norm")
    assert regret <= theory.tuned_bound(name, N, T, sigma=sigma, d=D)


@SEQUENCES
def test_independent_ogd_meets_its_bound(sequence):
    loss, gradients = play(MTOGD(N, D, b=0, eta=Tuned(T, 1)), sequence, 2)
    regret = loss + np.linalg.norm(gradients.sum(axis=0), axis=1).sum()
    assert regret <= theory.tuned_bound("independent-ogd", N, T)


@SEQUENCES
@pytest.mark.parametrize("graph", [None, RING])
@pytest.mark.parametrize("eta", [0.02, 1.0])
def test_the_first_inequality_holds_for_the_worst_u_in_the_ellipsoid(sequence, graph, eta):
    loss, gradients = play(MTOGD(N, D, b=3, sigma=0.5, eta=eta, graph=graph), sequence, 2)
    sums, a = gradients.sum(axis=0), matrix(3, graph)
    u = -eta * np.linalg.solve(a, sums)
    u *= min(1, math.sqrt((N + 3 * 0.25 * (N - 1)) / max((u * (a @ u)).sum(), 1e-300)))
    bound = theory.descent_bound(N, 3, eta, (u * (a @ u)).sum() / 2, T, graph=graph)
    assert loss - (sums * u).sum() <= bound + 1e-9


@SEQUENCES
@pytest.mark.parametrize("graph", [None, RING])
@pytest.mark.parametrize("eta", [0.02, 0.5])
def test_the_bound_for_tasks_that_play_at_once(sequence, graph, eta):
    loss, gradients = play(MTEG(N, D, b=3, eta=eta, graph=graph), sequence, np.inf, at_once=True)
    bound = theory.simultaneous_bound(N, D, eta, theory.squared_ranges(gradients, 3, graph=graph))
    assert loss - best_in_range(gradients.sum(axis=0), 3, graph) <= bound + 1e-6


@SEQUENCES
@pytest.mark.parametrize("sigma", [0, 0.4, 1])
def test_hedge_meets_the_bound_of_a_sigma_that_it_was_not_told(sequence, sigma):
    reach = math.sqrt(2 * N)  # No member plays a longer point.
    hedge = Hedge.over_sigma(lambda s: MTOGD(N, D, sigma=s, eta=Tuned(T, 1)), eta=Tuned(T, reach))
    loss, gradients = play(hedge, sequence, 2)
    own = reach * math.sqrt(2 * T * math.log(len(hedge.learners)))
    bound = math.sqrt(2) * theory.tuned_bound("mt-ogd", N, T, sigma=sigma) + own
    assert loss - near_best(gradients.sum(axis=0), sigma, False) <= bound


def square_loss_regret(make, u, noise, turns, norm):
    """Regret under ½·(⟨x, z⟩ − y)² with ‖z‖ = 1, so that H = 1. Also gives the loss of u."""
    rng = np.random.default_rng(0)
    tasks = np.arange(turns) % N
    features = rng.normal(size=(turns, D))
    features /= np.linalg.norm(features, norm, axis=1, keepdims=True)
    errors = noise * rng.normal(size=turns)
    best = (errors**2).sum() / 2
    learner = make(Smooth(best, 1))
    loss = 0
    for task, z, error in zip(tasks, features, errors, strict=True):
        miss = (learner.predict(task) - u[task]) @ z - error
        loss += miss**2 / 2
        learner.update(miss * z, task)
    return loss - best, best


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize("name", ["mt-eg", "mt-ogd", "any-norm", "p-norm", "independent-ogd"])
def test_smooth_losses_meet_a_bound_that_does_not_grow_with_the_turns(name, noise):
    u = np.array([0.97, 0.01, 0.01, 0.01]) * np.random.default_rng(1).uniform(0.9, 1, (N, D))
    u /= u.sum(axis=1, keepdims=True)
    sigma = math.sqrt(theory.variance_delta(u))
    identity = MirrorMap(lambda y: y, lambda dual: dual)
    make = {
        "mt-eg": lambda eta: MTEG(N, D, sigma=sigma, eta=eta),
        "mt-ogd": lambda eta: MTOGD(N, D, sigma=sigma, eta=eta),
        "any-norm": lambda eta: MTOMD(N, D, identity, sigma=sigma, eta=eta),
        "p-norm": lambda eta: MTPNorm(N, D, sigma=sigma, eta=eta),
        "independent-ogd": lambda eta: MTOGD(N, D, b=0, eta=eta),
    }[name]
    norm = np.inf if name in ("mt-eg", "p-norm") else 2
    regret, best = square_loss_regret(make, u, noise, 1500, norm)
    bound = theory.smooth_bound(name, N, best, sigma=sigma, d=D)
    assert bound / 100 < regret <= bound
    assert bound < theory.tuned_bound(name, N, 1500, sigma=sigma, d=D)


def test_the_smooth_rate_minimises_its_inequality():
    divergence, slope, best = N * math.log(D), 3 * (1 + 0.25 * (N - 1)) / N, 40
    search = minimize_scalar(
        lambda eta: (divergence / eta + eta * slope * best) / (1 - eta * slope),
        bounds=(0, 1 / slope),
    )
    assert MTEG(N, D, sigma=0.5, eta=Smooth(best, 3)).eta == pytest.approx(search.x, rel=1e-3)
    bound = theory.smooth_bound("mt-eg", N, best, sigma=0.5, smoothness=3, d=D)
    assert bound == pytest.approx(search.fun)


@SEQUENCES
def test_a_prior_is_the_start_and_sets_the_tuned_rate(sequence):
    prior = np.array([0.7, 0.2, 0.05, 0.05])
    learner = MTEG(N, D, b=3, eta=Tuned(T, 1), prior=10 * prior)
    assert learner.predict() == pytest.approx(np.tile(prior, (N, 1)))
    loss, gradients = play(learner, sequence, np.inf)
    sums = gradients.sum(axis=0)
    inverse_root = np.linalg.inv(sqrtm(matrix(3, None)))
    y = prior * np.exp(-learner.eta * inverse_root @ sums)
    assert learner.predict() == pytest.approx(inverse_root @ (y / y.sum(axis=1, keepdims=True)))
    assert loss - best_in_range(sums, 3) <= theory.tuned_bound("mt-eg", N, T, sigma=0.5, d=20)


def test_measured_regret_by_hand():
    wins = [[2, 0]] * 3 + [[0, 2]]
    found = theory.measured_regret([wins, [[1, 3]]], [[[0.5, 0.5]] * 4, [[0.5, 0.5]]])
    assert found.best == pytest.approx(np.array([[0.75, 0.25], [0, 1]]), abs=1e-7)
    assert found.per_task == pytest.approx([math.log(1.5**3 * 0.5), math.log(1.5)])
    assert found.total == pytest.approx(found.per_task.sum())
    assert 0 <= found.gap < 1e-7


@pytest.mark.parametrize("seed", range(3))
def test_the_certificate_brackets_a_search(seed):
    payoffs = np.random.default_rng(seed).lognormal(0, 0.5, (300, 2))
    found = theory.measured_regret([payoffs, np.zeros((0, 2))], [[[1, 0]] * 300, np.zeros((0, 2))])
    search = minimize_scalar(lambda w: -np.log(payoffs @ [w, 1 - w]).sum(), bounds=(0, 1))
    regret = -search.fun - np.log(payoffs[:, 0]).sum()
    assert found.total - 1e-6 <= regret <= found.total + found.gap + 1e-10


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.variance([1, 2]), "^u"),
        (lambda: theory.variance(U, p=1, graph={}), "graph"),
        (lambda: theory.variance_delta([[-1, 2]]), "^u"),
        (lambda: theory.tuned_bound("mteg", 2, 2), "mt-eg"),
        (lambda: theory.tuned_bound("mt-eg", 2, 2), "^d"),
        (lambda: theory.simultaneous_bound(2, 2, 0, 1), "eta"),
        (lambda: theory.measured_regret([[[1, 1]]], []), "payoffs"),
        (lambda: theory.measured_regret([[[1, 1]]], [[[1, 1]]]), "played"),
        (lambda: theory.measured_regret([[[0, 1]]], [[[1, 0]]]), "task 0"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
