"""The coupling to a borrowed source."""

import math

import numpy as np
import pytest
from scipy.linalg import sqrtm

from mtportfolio.learn import theory
from mtportfolio.learn.borrowing import calibrated_sigmas, evidence_from, weight_of


def last_sigma(own, source):
    own, source = (evidence_from(np.array(g, float), np.ones(len(g))) for g in (own, source))
    return calibrated_sigmas(
        own, np.array([len(own.years)]), source, np.array([len(source.years)])
    )[0]


def test_sigma_by_hand():
    # The source's first coordinate leads by 2 a year. Here it trails by 1 a year, for 4 years.
    # The two differ half as much here, so the lead that is expected is 1 a year. The shortfall
    # is 8, and its variance is 4·1² + (½·4/8)²·8·2² = 6.
    pilot = np.array([1, math.exp(64 / 6 / 2 - math.log(2))])
    expected = theory.variance_delta([pilot / pilot.sum(), [0.5, 0.5]])
    assert last_sigma([[1, 0]] * 4, [[0, 2]] * 8) ** 2 == pytest.approx(expected)


def test_a_market_that_more_than_confirms_the_lesson_stays_coupled():
    assert last_sigma([[0, 9, 5]] * 50, [[0, 1, 2]] * 50) == 0


def test_coordinates_that_have_not_differed_yet_are_no_shortfall():
    assert last_sigma([[0, 0, 1], [0, 0, -1]] * 5, [[0, 2, 0]] * 80) == 0


def test_noise_seldom_loosens_the_coupling_and_a_reversal_ends_it():
    rng = np.random.default_rng(0)
    lesson = np.array([-0.1, 0, 0, 0, 0, 0, 0, 0.1])

    def weights(sign):
        pairs = (rng.normal([[sign * lesson], [lesson]], size=(2, 2000, 8)) for _ in range(40))
        return weight_of(np.array([last_sigma(*pair) for pair in pairs]))

    assert weights(1).mean() > 0.85
    assert weights(-1).max() < 1e-4


def test_the_weight_is_that_of_a_pair_of_tasks():
    root = np.linalg.inv(sqrtm(np.eye(2) + 8 * (np.eye(2) - 0.5)))
    assert weight_of(1 / 3) == pytest.approx(root[0, 1] / root[0, 0])
