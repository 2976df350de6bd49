"""The rule for σ: against a literal version, its invariances, and its regret."""

import math

import numpy as np
import pytest
from scipy.special import softmax

from mtportfolio.experiments.known_market import SIGMAS, best_portfolios, simulate
from mtportfolio.learn import MTEG

N, D = 6, 4
TWO_TRIANGLES = np.kron(np.eye(2), 1 - np.eye(3))
PATH = np.eye(N, k=1) + np.eye(N, k=-1)


def gradients(seed, periods=150, spread=0.3):
    """Like daily returns: near −1, with a common part, and with tasks that miss turns unevenly."""
    rng = np.random.default_rng(seed)
    own = spread * rng.normal(size=(N, D)) + rng.normal(size=(periods, N, D))
    g = -1 + 0.01 * (own + rng.normal(0.3 * np.arange(D), size=(periods, 1, D)))
    return g * (rng.random((periods, N, 1)) < np.linspace(0.2, 0.9, N)[:, None])


def sigmas(periods, graph=None):
    learner, path = MTEG(*periods.shape[1:], graph=graph), []
    for g in periods:
        learner.update(g)
        path.append(learner.sigma)
    return np.array(path)


def literal(periods, graph, same):
    periods = periods[periods.any(axis=(1, 2))]
    counts = periods.any(axis=2).cumsum(axis=0)
    centred = periods - periods.mean(axis=2, keepdims=True)
    shares = counts / np.maximum(counts @ same, 1)
    e = centred - shares[..., None] * (same @ centred)
    sums, noise = e.cumsum(axis=0), (e**2).sum(axis=2).cumsum(axis=0) + 1e-300
    trust = np.maximum(0, 1 - noise.sum(axis=1) / ((sums**2).sum(axis=(1, 2)) + 1e-300))
    z = trust[:, None, None] * sums / np.sqrt(noise * math.log(N * D) / D)[..., None]
    pilots = softmax(-z.mean(axis=0), axis=1)
    circles = [pilots[near > 0] for near in graph + np.eye(N)]
    return max((np.ptp(circle, axis=0) / circle.max(axis=0)).max() for circle in circles)


@pytest.mark.parametrize(
    ("graph", "same"),
    [(None, np.ones((N, N))), (PATH, np.ones((N, N))), (TWO_TRIANGLES, TWO_TRIANGLES + np.eye(N))],
)
def test_the_rule_matches_a_literal_version(graph, same):
    periods = gradients(0)
    expected = literal(periods, same if graph is None else graph, same)
    assert 0.2 < expected < 0.99
    assert sigmas(periods, graph)[-1] == pytest.approx(expected, abs=1e-9)


def test_order_scale_idle_periods_and_rounding_change_nothing():
    periods, rng = gradients(1), np.random.default_rng(1)
    path = sigmas(periods)
    shuffled = periods[:, rng.permutation(N)][..., rng.permutation(D)]
    jittered = periods * (1 + 1e-15 * rng.normal(size=periods.shape))
    for other in (shuffled, 1e6 * periods, jittered):
        assert sigmas(other) == pytest.approx(path, abs=1e-10)
    padded = np.stack([0 * periods, periods], axis=1).reshape(-1, N, D)
    assert sigmas(padded)[1::2] == pytest.approx(path, abs=1e-12)


def test_tasks_that_differ_by_rounding_are_pooled():
    g = np.random.default_rng(2).normal(size=(100, 1, D))
    assert sigmas(g + 1e-15 * np.arange(N * D).reshape(N, D) ** 0.5).max() == 0


def test_taking_more_turns_does_not_make_a_task_different():
    assert sigmas(gradients(3, 2000, spread=0))[-1] < 0.25
    assert sigmas(gradients(3, 2000, spread=0.3))[-1] > 0.9


def test_a_difference_between_components_does_not_count():
    noise = np.random.default_rng(4).normal(size=(500, N, D))
    periods = noise + np.repeat(np.eye(2, D), 3, axis=0)
    assert sigmas(periods, TWO_TRIANGLES) == pytest.approx(sigmas(noise, TWO_TRIANGLES), abs=1e-9)
    assert sigmas(periods, TWO_TRIANGLES)[-1] < 0.5 < 0.9 < sigmas(periods)[-1]


@pytest.mark.parametrize(("count", "size"), [(1, 3), (3, 1), (1, 1)])
def test_nothing_to_compare(count, size):
    assert sigmas(np.random.default_rng(5).normal(size=(20, count, size))).max() == 0


def test_the_compiled_market_matches_the_streaming_learner():
    best = best_portfolios(np.random.default_rng(6), np.full(D, 1 / D), N, 0.6)
    outcome = simulate(np.random.default_rng(7), best, 100)
    chances = (0.5 + 0.5 * D * best) / D
    winners = (np.random.default_rng(7).random((100, N, 1)) > chances.cumsum(axis=1)).sum(axis=2)
    for k, learner in enumerate([MTEG(N, D), *(MTEG(N, D, sigma=sigma) for sigma in SIGMAS)]):
        realised, expected = np.zeros(N), np.zeros(N)
        for r in 0.5 + 0.5 * D * np.eye(D)[winners]:
            x = learner.predict()
            realised += np.log((r * best).sum(axis=1) / (r * x).sum(axis=1))
            expected += (chances * np.log(chances * D / (0.5 + 0.5 * D * x))).sum(axis=1)
            learner.update(-r / (r * x).sum(axis=1, keepdims=True))
        assert outcome.realised[:, k] == pytest.approx(realised, abs=1e-7)
        assert outcome.expected[:, k] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("turns", [False, True])
@pytest.mark.parametrize(("count", "size"), [(4, 10), (16, 3), (64, 3)])
@pytest.mark.parametrize("spread", [0, 0.1, 0.3, 0.6, 1])
def test_regret_is_near_the_best_fixed_sigmas(turns, count, size, spread):
    rng, base = np.random.default_rng(8), np.arange(1, size + 1) / (size * (size + 1) / 2)
    bests = [best_portfolios(rng, base, count, spread) for _ in range(512 // count + 16)]
    regret = np.mean([simulate(rng, best, 500, turns).expected for best in bests], axis=(0, 1))
    assert regret[0] <= 1.25 * regret[1:].min()
