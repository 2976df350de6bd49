"""Saving and resuming learners, and what they refuse."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

from mtportfolio.errors import InputError
from mtportfolio.learn import MTEG, MTOGD, MTOMD, Hedge, MirrorMap, MTPNorm, Smooth, Tuned, load

BOX = MirrorMap(lambda y: y, lambda dual: np.clip(dual, -1, 1), divergence=1.5)
GRAPH = {(0, 1): 2.0, (1, 2): 0.5}
MAKERS = [
    lambda: MTEG(4, 3),
    lambda: MTEG(4, 3, graph=GRAPH),
    lambda: MTEG(np.int64(4), 3, sigma=np.float32(0.3), eta=Tuned(50, 2)),
    lambda: MTEG(4, 3, b=math.inf, eta=0.1),
    lambda: MTOGD(4, 3, sigma=0.2, radius=0.3),
    lambda: MTEG(4, 3, prior=[0.1, 0.7, 3]),
    lambda: MTOGD(4, 3, eta=Smooth(5, 2)),
    lambda: MTOGD(4, 3, b=0),
    lambda: MTOGD(4, 3, b=math.inf, graph=GRAPH),
    lambda: MTPNorm(4, 3, p=1.3, eta=Tuned(50, 2)),
    lambda: MTOMD(4, 3, BOX, graph=GRAPH),
    lambda: Hedge.over_sigma(lambda sigma: MTOGD(4, 3, sigma=sigma, graph=GRAPH)),
    lambda: Hedge([Hedge([MTEG(4, 3), MTEG(4, 3, b=0)]), MTOMD(4, 3, BOX)], eta=0.2),
]


def feed(learner, seed):
    rng = np.random.default_rng(seed)
    for task in rng.integers(4, size=30):
        learner.update(rng.normal(size=3) + np.eye(4, 3)[task], task)
    return learner.predict()


@pytest.mark.parametrize("make", MAKERS)
def test_a_resumed_learner_goes_on_to_the_last_bit(make, tmp_path):
    learner = make()
    feed(learner, 0)
    learner.save(tmp_path / "state")
    resumed = load(tmp_path / "state", BOX)
    assert [path.name for path in tmp_path.iterdir()] == ["state"]
    assert repr(resumed) == repr(learner)
    assert np.array_equal(feed(resumed, 1), feed(learner, 1))
    assert not np.allclose(learner.predict(), feed(make(), 1))


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("mteg", lambda: MTEG(4, 3, graph=GRAPH)),
        ("hedge", lambda: Hedge([MTOGD(4, 3), MTPNorm(4, 3), MTEG(4, 3, b=math.inf)])),
    ],
)
def test_learners_that_the_first_release_saved_go_on(name, make):
    """Each file holds the learner after `feed(learner, 0)`."""
    saved = load(Path(__file__).parents[1] / "data" / "learners" / f"format-1-{name}.npz")
    fresh = make()
    feed(fresh, 0)
    assert feed(saved, 1) == pytest.approx(feed(fresh, 1), rel=1e-9)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"header": json.dumps({"format": 2})}, "format 2"),
        ({"header": "[]"}, "state.npz"),
        ({"sums": np.zeros(3)}, "state.npz"),
        ({"sums": np.full((4, 3), np.nan)}, "state.npz"),
        ({"sums": np.full((4, 3), 0.5, dtype=object)}, "state.npz"),  # This one needs pickle.
    ],
)
def test_altered_files_are_refused(change, message, tmp_path):
    path = tmp_path / "state.npz"
    MTEG(4, 3).save(path)
    with np.load(path) as archive:
        arrays = dict(archive)
    np.savez(path, **{**arrays, **change})
    with pytest.raises(InputError, match=message):
        load(path)


def test_files_that_cannot_be_used(tmp_path):
    path = tmp_path / "state.npz"
    with pytest.raises(InputError, match=r"state\.npz"):
        load(path)
    with pytest.raises(InputError, match=r"state\.npz"):
        MTEG(2, 2).save(tmp_path / "missing" / "state.npz")
    MTOMD(4, 3, BOX).save(path)
    with pytest.raises(InputError, match="mirror"):
        load(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match=r"state\.npz"):
        load(path)


def test_a_graph_may_be_a_dict_a_matrix_or_sparse():
    matrix = np.zeros((4, 4))
    matrix[0, 1], matrix[1, 2] = 2, 0.5
    expected = feed(MTEG(4, 3, graph=GRAPH), 0)
    for graph in (matrix + matrix.T, csr_array(matrix + matrix.T + np.eye(4))):
        assert np.array_equal(feed(MTEG(4, 3, graph=graph), 0), expected)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: MTEG(0, 2), "n_tasks"),
        (lambda: MTEG(2, 2.5), "2.5"),
        (lambda: MTEG(2, 2, b=-1), "^b"),
        (lambda: MTOGD(2, 2, b="calibrated"), "^b"),
        (lambda: MTEG(2, 2, b=1, sigma=0.5), "sigma"),
        (lambda: MTEG(2, 2, eta=Tuned(10, 1)), "sigma"),
        (lambda: MTEG(2, 2, eta="tuned"), r"Tuned\(turns"),
        (lambda: MTOGD(2, 2, eta=math.nan), "eta"),
        (lambda: MTOGD(2, 2, sigma=1.5), "sigma"),
        (lambda: MTOGD(2, 2, radius=0), "radius"),
        (lambda: MTPNorm(2, 2, p=1), "^p"),
        (lambda: MTEG(2, 2, prior=[1, 0]), "prior"),
        (lambda: MTEG(2, 2, prior=[1, 2, 3]), "prior"),
        (lambda: Smooth(-1, 1), "loss"),
        (lambda: Hedge([MTEG(2, 2)], eta=Smooth(1, 1)), "Smooth"),
        (lambda: Tuned(0, 1), "turns"),
        (lambda: MTEG(2, 2, graph=np.ones((3, 3))), "graph"),
        (lambda: MTEG(2, 2, graph=[[0, 1], [0, 0]]), "graph"),
        (lambda: MTEG(2, 2, graph=[[0, -1], [-1, 0]]), "graph"),
        (lambda: MTEG(2, 2, graph={(0, 2): 1}), "task"),
        (lambda: MTEG(2, 2, graph={(0, 1): 1, (1, 0): 2}), "graph"),
        (lambda: MTEG(2, 2, graph={0: [1]}), "graph"),
        (lambda: MTOMD(2, 2, np.log), "MirrorMap"),
        (lambda: MTOMD(2, 2, MirrorMap(abs, np.sum)), "shape"),
        (lambda: MTOMD(4, 2, MirrorMap(abs, abs), graph=GRAPH), "divergence"),
        (lambda: Hedge([]), "Hedge"),
        (lambda: Hedge([MTEG(2, 2), MTEG(2, 3)]), "n_tasks"),
        (lambda: Hedge([MTEG(2, 2)] * 2), "twice"),
    ],
)
def test_bad_settings(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize("kind", [MTEG, MTOGD, MTPNorm])
@pytest.mark.parametrize(
    ("gradient", "task", "message"),
    [
        ([1, 2], None, "shape"),
        ([[1, 2]], 0, "shape"),
        ([1, math.nan], 0, "gradient"),
        ([1, 1e200], 0, "gradient"),
        (["a", "b"], 0, "gradient"),
        ([1, 2], 2, "task"),
        ([1, 2], -1, "task"),
        ([1, 2], True, "task"),
        ([1, 2], "energy", "task"),
        ([[1, 2]], [0.5], "task"),
        ([[1, 2], [3, 4]], [1, 1], "twice"),
    ],
)
def test_a_bad_turn_is_refused_and_leaves_no_trace(kind, gradient, task, message):
    learner = kind(2, 2)
    with pytest.raises(InputError, match=message):
        learner.update(gradient, task)
    assert np.array_equal(learner.predict(), kind(2, 2).predict())
