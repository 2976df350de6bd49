"""The paper's protocol on NYSE(O): each day is the turn of one task, drawn at random."""

import math
from collections.abc import Sequence
from typing import NamedTuple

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
from mtportfolio.learn.update import AUTOMATIC, SimplexState, learn_eg, new_state, play_eg
from mtportfolio.options import ReadingOptions

TASKS = 10
RUNS = 30
STRIDE = 25  # The chart shows one day in this many.
ETAS = [0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0]
# Where the curves in the authors' figure end
_THEIR_MT = 8.1
_THEIR_ST = 6.1
_THEIR_IT = 3.3
_CLOSE = 0.5  # The largest difference in log wealth that counts as agreeing with their figure


class _Contender(NamedTuple):
    name: str
    role: Role
    sigma: float


_LEARNERS = (
    _Contender("MT-EG", "multitask", AUTOMATIC),
    _Contender("MT-EG at σ = 0.5", "variant", 0.5),
    _Contender("IT-EG", "independent", 1.0),
    _Contender("ST-EG", "single", 0.0),
)


@cached_kernel
def _play(learner: SimplexState, relatives: Array, tasks: Array, work: Array, out: Array) -> None:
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
    shape = (TASKS, relatives.shape[1])
    learner = new_state(*shape, sigmas, etas, None, lanes=True)
    growth = zeros(len(tasks), True)
    _play(learner, relatives, tasks, zeros(shape, True), growth)
    used_lanes = max(len(sigmas), len(etas))
    return np.asarray(floats(growth).T[:used_lanes].cumsum(axis=1))


def _curves(runs: Array) -> list[Series]:
    """A series for each learner, from an array of runs × learners × points."""
    return [measured(one.name, one.role, runs[:, k]) for k, one in enumerate(_LEARNERS)]


def run(seed: int, runs: int = RUNS) -> ExperimentSummary:
    """Run the experiment."""
    market = load_market(["nyse-o"], ReadingOptions())
    relatives = np.array(market.relatives, order="C")
    days, size = relatives.shape
    draws = np.random.default_rng(seed).integers(TASKS, size=(runs, days))
    sigmas = [one.sigma for one in _LEARNERS]
    shown = np.arange(days - 1, -1, -STRIDE)[::-1]
    adaptive_runs = []
    swept_runs = []
    for tasks in draws:
        adaptive_runs.append(log_wealth(relatives, tasks, sigmas, [AUTOMATIC])[:, shown])
        swept_runs.append([log_wealth(relatives, tasks, [sigma], ETAS)[:, -1] for sigma in sigmas])
    paths = np.array(adaptive_runs)
    swept: Array = np.array(swept_runs)

    best_portfolio, _ = best_constant(relatives)
    equal_path = np.log(relatives.mean(axis=1)).cumsum()
    best_path = np.log(relatives @ best_portfolio).cumsum()
    curves = [
        *_curves(paths),
        Series("Equal weights", "reference", equal_path[shown].tolist()),
        Series("Best constant portfolio", "reference", best_path[shown].tolist(), hindsight=True),
    ]
    mt, _, it, st = paths[..., -1].T
    equal = equal_path[-1]
    best = best_path[-1]
    peak_calibrated, peak_half, peak_it, peak_st = swept.mean(axis=0).max(axis=1)
    top = max(peak_calibrated, peak_half)
    return ExperimentSummary(
        experiment="nyse",
        title="Taking turns on NYSE(O)",
        about=f"Each of the {days:,} days is dealt at random to one of {TASKS} tasks, which holds "
        f"a portfolio of all {size} stocks for that day. There are no fees and no lag. MT-EG's σ "
        "is calibrated unless it is stated.",
        seed=seed,
        settings={"tasks": TASKS, "d": size, "turns": days, "runs": runs},
        charts=[
            Chart(
                "The adaptive rate", "Day", "Log wealth", (shown + 1).tolist(), curves, rows="last"
            ),
            Chart("Fixed rates", "η", "Final log wealth", ETAS, _curves(swept), log="x"),
        ],
        findings=[
            f"With the adaptive rate, log wealth ends at {mt.mean():.2f} for MT-EG, "
            f"{st.mean():.2f} for ST-EG and {it.mean():.2f} for IT-EG. Equal weights, which learn "
            f"nothing, reach {equal:.2f}: MT-EG is {compared(mt, equal)} them.",
            f"{agreement(lower(st, mt) and lower(it, st))} on the order, which for them is MT-EG, "
            f"ST-EG, IT-EG: here MT-EG ended {compared(mt, it)} IT-EG and {compared(mt, st)} "
            f"ST-EG, and ST-EG {compared(st, it)} IT-EG.",
            f"{agreement(abs(top - _THEIR_MT) < _CLOSE)} on the level: their curves end near "
            f"{_THEIR_MT} (MT-EG), {_THEIR_ST} (ST-EG) and {_THEIR_IT} (IT-EG), probably in log "
            f"wealth. With η picked in hindsight, ours reach {top:.2f} (the better MT-EG), "
            f"{peak_st:.2f} and {peak_it:.2f}. The best constant portfolio in hindsight reaches "
            f"{best:.2f}, or {math.exp(best):.0f} times the stake.",
        ],
        notices=[
            "The authors do not say how they formed their tasks, so their numbers cannot be "
            "matched one for one. Days dealt at random make the tasks alike but for chance.",
            "The bands cover the dealing of the days. They say nothing about another market.",
            *market.notices,
        ],
    )
