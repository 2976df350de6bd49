"""The paper's protocol on NYSE(O): each day is the turn of one task, drawn at random."""

import math
from collections.abc import Sequence

import numpy as np

from mtportfolio.compiler.jit import Array, cached_kernel
from mtportfolio.compiler.lanes import floats, log, zeros
from mtportfolio.data_sources.load import load_market
from mtportfolio.experiments.summary import (
    Chart,
    ExperimentSummary,
    Role,
    Series,
    agreement,
    compared,
    lower,
    measured,
)
from mtportfolio.learn.best import best_constant
from mtportfolio.learn.update import AUTOMATIC, Learner, learn_eg, new_learner, play_eg
from mtportfolio.options import ReadingOptions

TASKS, RUNS, STRIDE = 10, 30, 25
ETAS = [0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0]
_LEARNERS: tuple[tuple[str, Role, float], ...] = (
    ("MT-EG", "multitask", AUTOMATIC),
    ("MT-EG at σ = 0.5", "variant", 0.5),
    ("IT-EG", "independent", 1.0),
    ("ST-EG", "single", 0.0),
)
_THEIR_MT, _THEIR_ST, _THEIR_IT = 8.1, 6.1, 3.3  # Where the curves in the authors' figure end.


@cached_kernel
def _play(learner: Learner, relatives: Array, tasks: Array, work: Array, out: Array) -> None:
    count, size = work.shape
    for t, task in enumerate(tasks):
        sigma = play_eg(learner, work)
        growth = 0.0
        for j in range(size):
            growth += work[task, j] * relatives[t, j]
        out[t] = log(growth)
        for i in range(count):
            for j in range(size):
                work[i, j] = 0.0
        for j in range(size):
            work[task, j] = -relatives[t, j] / growth
        learn_eg(learner, work, sigma)


def log_wealth(
    relatives: Array, tasks: Array, sigmas: Sequence[float], etas: Sequence[float]
) -> Array:
    """Log wealth after each day, with a row for each σ or for each η."""
    shape, out = (TASKS, relatives.shape[1]), zeros(len(tasks), True)
    _play(new_learner(*shape, sigmas, etas, None, True), relatives, tasks, zeros(shape, True), out)
    return np.asarray(floats(out).T[: max(len(sigmas), len(etas))].cumsum(axis=1))


def run(seed: int, runs: int = RUNS) -> ExperimentSummary:
    """Run the experiment."""
    market = load_market(["nyse-o"], ReadingOptions())
    relatives = np.array(market.relatives, order="C")
    days, size = relatives.shape
    draws = np.random.default_rng(seed).integers(TASKS, size=(runs, days))
    sigmas = [sigma for *_, sigma in _LEARNERS]
    shown = np.arange(days - 1, -1, -STRIDE)[::-1]
    paths = np.array(
        [log_wealth(relatives, tasks, sigmas, [AUTOMATIC])[:, shown] for tasks in draws]
    )
    swept = np.array([[log_wealth(relatives, t, [s], ETAS)[:, -1] for s in sigmas] for t in draws])
    yardsticks = [
        ("Equal weights", np.log(relatives.mean(axis=1)).cumsum(), False),
        ("Best constant portfolio", np.log(relatives @ best_constant(relatives)[0]).cumsum(), True),
    ]
    curves = [measured(name, role, paths[:, k]) for k, (name, role, _) in enumerate(_LEARNERS)]
    curves += [Series(n, "reference", path[shown].tolist(), None, h) for n, path, h in yardsticks]
    sweeps = [measured(name, role, swept[:, k]) for k, (name, role, _) in enumerate(_LEARNERS)]
    mt, _, it, st = paths[..., -1].T
    equal, best = (path[-1] for _, path, _ in yardsticks)
    peaks = swept.mean(axis=0).max(axis=1)
    top = peaks[:2].max()
    return ExperimentSummary(
        "nyse",
        "Taking turns on NYSE(O)",
        f"Each of the {days:,} days is dealt at random to one of {TASKS} tasks, which holds a "
        f"portfolio of all {size} stocks for that day. There are no fees and no lag. MT-EG's σ is "
        "calibrated unless it is stated.",
        seed,
        {"tasks": TASKS, "d": size, "turns": days, "runs": runs},
        [
            Chart(
                "The adaptive rate", "Day", "Log wealth", (shown + 1).tolist(), curves, rows="last"
            ),
            Chart("Fixed rates", "η", "Final log wealth", ETAS, sweeps, log="x"),
        ],
        [
            f"With the adaptive rate, log wealth ends at {mt.mean():.2f} for MT-EG, "
            f"{st.mean():.2f} for ST-EG and {it.mean():.2f} for IT-EG. Equal weights, which learn "
            f"nothing, reach {equal:.2f}: MT-EG is {compared(mt, equal)} them.",
            f"{agreement(lower(st, mt) and lower(it, st))} on the order, which for them is MT-EG, "
            f"ST-EG, IT-EG: here MT-EG is {compared(mt, st)} ST-EG, and ST-EG is "
            f"{compared(st, it)} IT-EG.",
            f"{agreement(abs(top - _THEIR_MT) < 0.5)} on the level: their curves end near "
            f"{_THEIR_MT} (MT-EG), {_THEIR_ST} (ST-EG) and {_THEIR_IT} (IT-EG), probably in log "
            f"wealth. With η picked in hindsight, ours reach {top:.2f} (the better MT-EG), "
            f"{peaks[3]:.2f} and {peaks[2]:.2f}. The best constant portfolio in hindsight reaches "
            f"{best:.2f}, or {math.exp(best):.0f} times the stake.",
        ],
        [
            "The authors do not say how they formed their tasks, so their numbers cannot be "
            "matched one for one. Days dealt at random make the tasks alike but for chance.",
            "The bands cover the dealing of the days. They say nothing about another market.",
            *market.notices,
        ],
    )
