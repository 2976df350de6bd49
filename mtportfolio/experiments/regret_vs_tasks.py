"""Regret against the number of tasks: √(1 + σ²(N−1)) for MT-OGD, and √N for independent ones."""

import numpy as np

from mtportfolio.experiments import descent
from mtportfolio.experiments.summary import (
    Chart,
    ExperimentSummary,
    Series,
    lower,
    measured,
    places,
)
from mtportfolio.learn import theory

SIGMA, TURNS, RUNS = 0.1, 40_000, 30
COUNTS = [2.0**k for k in range(1, 9)]


def _growth(series: Series) -> float:
    return series.mean[-1] / series.mean[0]


def run(seed: int, runs: int = RUNS) -> ExperimentSummary:
    """Run the experiment."""
    rng = np.random.default_rng(seed)
    cells = [(rng, int(count), SIGMA, TURNS) for count in COUNTS]
    regrets = np.array([[descent.regression_regrets(*c) for c in cells] for _ in range(runs)])
    hard_runs = descent.HARD_RUNS * runs
    hard = np.array([[descent.hard_regret(*c) for c in cells] for _ in range(hard_runs)])
    mt, it, st = each = regrets.transpose(2, 0, 1)
    curves = [measured(*one[:2], r) for one, r in zip(descent.LEARNERS, each, strict=True)]
    shared, alone = (
        Series(
            name, "reference", [theory.tuned_bound(of, int(n), TURNS, sigma=SIGMA) for n in COUNTS]
        )
        for name, of in (("MT-OGD's bound", "mt-ogd"), ("IT-OGD's bound", "independent-ogd"))
    )
    forced = measured("MT-OGD", "multitask", hard)
    least = [theory.lower_bound(int(count), TURNS, sigma=SIGMA) for count in COUNTS]
    extremes = [forced, shared, Series("Lower bound", "reference", least)]
    return ExperimentSummary(
        "regret-vs-tasks",
        "Regret as tasks are added",
        f"N tasks share {TURNS:,} turns at random, in a regression with absolute loss around unit "
        f"vectors whose variance is σ², with σ = {SIGMA}. Each learner has its tuned rate, and "
        "MT-OGD is told the true σ. The hard instance has random signs for gradients.",
        seed,
        {
            "sigma": SIGMA,
            "d": descent.SIZE,
            "turns": TURNS,
            "noise": descent.NOISE,
            "runs": runs,
            "hard_runs": hard_runs,
        },
        [
            Chart("Regression", "N", "Regret", COUNTS, [*curves, shared, alone], log="xy"),
            Chart("The hard instance", "N", "Regret", COUNTS, extremes, log="xy"),
        ],
        [
            f"From {COUNTS[0]:g} to {COUNTS[-1]:g} tasks, MT-OGD's regret is multiplied by "
            f"{_growth(curves[0]):.2f}, and by {_growth(forced):.2f} on the hard instance. "
            f"√(1 + σ²(N−1)) is multiplied by {_growth(shared):.2f}.",
            f"IT-OGD's regret is multiplied by {_growth(curves[1]):.2f}, and √N by "
            f"{_growth(alone):.2f}.",
            f"MT-OGD has less regret than IT-OGD {places('N', COUNTS, lower(mt, it))}.",
            f"ST-OGD has less regret than MT-OGD {places('N', COUNTS, lower(st, mt))}, and more "
            f"{places('N', COUNTS, lower(mt, st))}.",
            f"The worst runs reach {(np.vstack([mt, hard]) / shared.mean).max():.0%} of MT-OGD's "
            f"bound and {(it / alone.mean).max():.0%} of IT-OGD's.",
            "This checks the authors' theorem. There is no figure of theirs to compare it with.",
        ],
    )
