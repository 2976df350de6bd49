"""How the regret of MT-OGD grows as the tasks move apart, between its two bounds."""

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.experiments import descent
from mtportfolio.experiments.summary import (
    Chart,
    ExperimentSummary,
    Series,
    agreement,
    lower,
    measured,
    places,
)
from mtportfolio.learn import theory

TASKS, TURNS, RUNS = 16, 10_000, 60
SIGMAS = [k / 10 for k in range(11)]
# Read from the authors' figure: MT-OGD's regret over IT-OGD's at one σ, and where the two cross.
_THEIR_SIGMA, _THEIR_RATIO, _THEIR_CROSSING = 0.32, 1 / 4.7, 0.9


def _against_the_figure(multitask: Array, independent: Array) -> list[str]:
    ratios = multitask / independent
    shown = np.array(SIGMAS) >= _THEIR_SIGMA - 0.05
    fit = np.corrcoef(np.array(SIGMAS)[shown], multitask[shown])[0, 1]
    swing = np.ptp(independent) / independent.mean()
    ratio = np.interp(_THEIR_SIGMA, SIGMAS, ratios)
    crossing, where = np.inf, "never reaches IT-OGD's"
    if ratios[0] < 1 <= ratios.max():
        k = int((ratios >= 1).argmax())
        crossing = np.interp(1, ratios[k - 1 : k + 1], SIGMAS[k - 1 : k + 1])
        where = f"crosses IT-OGD's at σ = {crossing:.2f}"
    return [
        f"{agreement(fit > 0.98 and swing < 0.1)} on the shapes, a rising line and a flat one: "
        f"from σ = 0.3 up, MT-OGD's regret has a correlation of {fit:.3f} with σ, and IT-OGD's "
        f"varies by {swing:.0%} in all.",
        f"{agreement(abs(crossing - _THEIR_CROSSING) <= 0.1)} on the crossing: MT-OGD's regret "
        f"{where}, and theirs does near {_THEIR_CROSSING}.",
        f"{agreement(abs(ratio - _THEIR_RATIO) <= 0.1)} on the size of the gain: at σ = "
        f"{_THEIR_SIGMA}, MT-OGD has {ratio:.2f} of IT-OGD's regret, and in their figure about "
        f"{_THEIR_RATIO:.2f}. Their problem may not be this one.",
    ]


def run(seed: int, runs: int = RUNS) -> ExperimentSummary:
    """Run the experiment."""
    rng = np.random.default_rng(seed)
    cells = [(rng, TASKS, sigma, TURNS) for sigma in SIGMAS]
    regrets = np.array([[descent.regression_regrets(*c) for c in cells] for _ in range(runs)])
    hard_runs = descent.HARD_RUNS * runs
    hard = np.array([[descent.hard_regret(*c) for c in cells] for _ in range(hard_runs)])
    mt, it, st = each = regrets.transpose(2, 0, 1)
    upper = [theory.tuned_bound("mt-ogd", TASKS, TURNS, sigma=sigma) for sigma in SIGMAS]
    least = [theory.lower_bound(TASKS, TURNS, sigma=sigma) for sigma in SIGMAS]
    curves = [measured(*one[:2], r) for one, r in zip(descent.LEARNERS, each, strict=True)]
    ceiling, forced = Series("MT-OGD's bound", "reference", upper), hard.mean(axis=0) / least
    extremes = [
        measured("MT-OGD", "multitask", hard),
        ceiling,
        Series("Lower bound", "reference", least),
    ]
    return ExperimentSummary(
        "regret-vs-sigma",
        "Regret as the tasks move apart",
        f"{TASKS} tasks take {TURNS:,} turns at random, in a regression with absolute loss around "
        "unit vectors whose variance is σ². Each learner has its tuned rate, and MT-OGD is told "
        "the true σ. The hard instance has random signs for gradients, so nothing can be learnt.",
        seed,
        {
            "tasks": TASKS,
            "d": descent.SIZE,
            "turns": TURNS,
            "noise": descent.NOISE,
            "runs": runs,
            "hard_runs": hard_runs,
        },
        [
            Chart("Regression", "σ", "Regret", SIGMAS, [*curves, ceiling]),
            Chart("The hard instance", "σ", "Regret", SIGMAS, extremes),
        ],
        [
            f"MT-OGD has less regret than IT-OGD {places('σ', SIGMAS, lower(mt, it))}, and more "
            f"{places('σ', SIGMAS, lower(it, mt))}.",
            f"ST-OGD has less regret than MT-OGD {places('σ', SIGMAS, lower(st, mt))}.",
            f"In the regression, MT-OGD's worst run reaches {(mt / upper).max():.0%} of its upper "
            "bound.",
            f"On the hard instance its mean regret is {forced.min():.1f} to {forced.max():.1f} "
            f"times the lower bound, and its worst run reaches {(hard / upper).max():.0%} of the "
            "upper bound.",
            *_against_the_figure(mt.mean(axis=0), it.mean(axis=0)),
        ],
    )
