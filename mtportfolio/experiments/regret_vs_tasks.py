"""Regret against the number of tasks: √(1 + σ²(N−1)) for MT-OGD, and √N for independent ones."""

import numpy as np

from mtportfolio.experiments import descent
from mtportfolio.experiments.sizes import Sizes, affordable_runs
from mtportfolio.experiments.summary import (
    Chart,
    ExperimentSummary,
    Series,
    lower,
    measured,
    places,
)
from mtportfolio.learn import theory

SIZES = Sizes(tasks=256, turns=40_000, d=10)  # N is the most tasks that are tried.
SIGMA = 0.1
RUNS = 30


def _task_counts(most: int) -> list[int]:
    """The powers of two from 2 up, and then `most` itself."""
    powers = [2**k for k in range(1, most.bit_length())]
    return sorted({*powers, most})


def _bound(name: str, learner: str, counts: list[int], turns: int) -> Series:
    bounds = [theory.tuned_bound(learner, count, turns, sigma=SIGMA) for count in counts]
    return Series(name, "reference", bounds)


def _growth(series: Series) -> float:
    return series.mean[-1] / series.mean[0]


def run(seed: int, sizes: Sizes = SIZES, runs: int = RUNS) -> ExperimentSummary:
    """Run the experiment."""
    counts = _task_counts(sizes.tasks)
    turns = sizes.turns
    runs = min(runs, affordable_runs(RUNS, descent.cells(SIZES), descent.cells(sizes)))
    problems = [(sizes._replace(tasks=count), SIGMA) for count in counts]
    regrets = descent.measure_regrets(seed, problems, runs)
    mt, it, st, hard = regrets
    curves = regrets.curves()
    shared = _bound("MT-OGD's bound", "mt-ogd", counts, turns)
    alone = _bound("IT-OGD's bound", "independent-ogd", counts, turns)
    forced = measured("MT-OGD", "multitask", hard)
    least = [theory.lower_bound(count, turns, sigma=SIGMA) for count in counts]
    extremes = [forced, shared, Series("Lower bound", "reference", least)]
    axis = [float(count) for count in counts]
    return ExperimentSummary(
        experiment="regret-vs-tasks",
        title="Regret as tasks are added",
        about=f"N tasks share {turns:,} turns at random, in a regression with absolute loss around "
        f"unit vectors of {sizes.d:,} coordinates, whose variance is σ², with σ = {SIGMA}. Each "
        "learner has its tuned rate, and MT-OGD is told the true σ. The hard instance has random "
        "signs for gradients.",
        seed=seed,
        settings={
            "sigma": SIGMA,
            "tasks": sizes.tasks,
            "d": sizes.d,
            "turns": turns,
            "noise": descent.NOISE,
            "runs": runs,
            "hard_runs": len(hard),
        },
        charts=[
            Chart("Regression", "N", "Regret", axis, [*curves, shared, alone], log="xy"),
            Chart("The hard instance", "N", "Regret", axis, extremes, log="xy"),
        ],
        findings=[
            f"From {counts[0]:g} to {counts[-1]:g} tasks, MT-OGD's regret is multiplied by "
            f"{_growth(curves[0]):.2f}, and by {_growth(forced):.2f} on the hard instance. "
            f"√(1 + σ²(N−1)) is multiplied by {_growth(shared):.2f}.",
            f"IT-OGD's regret is multiplied by {_growth(curves[1]):.2f}, and √N by "
            f"{_growth(alone):.2f}.",
            f"MT-OGD has less regret than IT-OGD {places('N', counts, lower(mt, it))}.",
            f"ST-OGD has less regret than MT-OGD {places('N', counts, lower(st, mt))}, and more "
            f"{places('N', counts, lower(mt, st))}.",
            f"The worst runs reach {(np.vstack([mt, hard]) / shared.mean).max():.0%} of MT-OGD's "
            f"bound and {(it / alone.mean).max():.0%} of IT-OGD's.",
            "This checks the authors' theorem. There is no figure of theirs to compare it with.",
        ],
    )
