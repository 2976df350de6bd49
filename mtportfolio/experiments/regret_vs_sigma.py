"""How the regret of MT-OGD grows as the tasks move apart, between its two bounds."""

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.experiments import descent
from mtportfolio.experiments.sizes import Sizes, affordable_runs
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

SIZES = Sizes(tasks=16, turns=10_000, d=10)
RUNS = 60
SIGMAS = [k / 10 for k in range(11)]
# Read from the authors' figure: MT-OGD's regret over IT-OGD's at one σ, and where the two cross.
_THEIR_SIGMA = 0.32
_THEIR_RATIO = 1 / 4.7
_THEIR_CROSSING = 0.9
_FIRST_SHOWN = 0.3  # The σ of our grid that is nearest to where their figure begins
# What counts as agreeing with a figure that is read by eye
_STRAIGHT = 0.98  # The least correlation of a straight line
_FLAT = 0.1  # The largest relative range of a flat one
_CLOSE = 0.1  # The largest difference in a ratio or in σ


def _against_the_figure(multitask: Array, independent: Array) -> list[str]:
    ratios = multitask / independent
    shown = np.array(SIGMAS) >= _FIRST_SHOWN
    fit = np.corrcoef(np.array(SIGMAS)[shown], multitask[shown])[0, 1]
    swing = np.ptp(independent) / independent.mean()
    ratio = np.interp(_THEIR_SIGMA, SIGMAS, ratios)
    crossing = np.inf
    where = "never reaches IT-OGD's"
    if ratios[0] < 1 <= ratios.max():
        k = int((ratios >= 1).argmax())
        crossing = np.interp(1, ratios[k - 1 : k + 1], SIGMAS[k - 1 : k + 1])
        where = f"crosses IT-OGD's at σ = {crossing:.2f}"
    return [
        f"{agreement(fit > _STRAIGHT and swing < _FLAT)} on the shapes, a rising line and a flat "
        f"one: from σ = {_FIRST_SHOWN} up, MT-OGD's regret has a correlation of {fit:.3f} with σ, "
        f"and IT-OGD's varies by {swing:.0%} in all.",
        f"{agreement(abs(crossing - _THEIR_CROSSING) <= _CLOSE)} on the crossing: MT-OGD's regret "
        f"{where}, and theirs does near {_THEIR_CROSSING}.",
        f"{agreement(abs(ratio - _THEIR_RATIO) <= _CLOSE)} on the size of the gain: at σ = "
        f"{_THEIR_SIGMA}, MT-OGD has {ratio:.2f} of IT-OGD's regret, and in their figure about "
        f"{_THEIR_RATIO:.2f}. Their problem may not be this one.",
    ]


def run(seed: int, sizes: Sizes = SIZES, runs: int = RUNS) -> ExperimentSummary:
    """Run the experiment."""
    count, turns, size = sizes
    runs = min(runs, affordable_runs(RUNS, descent.cells(SIZES), descent.cells(sizes)))
    regrets = descent.measure_regrets(seed, [(sizes, sigma) for sigma in SIGMAS], runs)
    mt, it, st, hard = regrets
    upper = [theory.tuned_bound("mt-ogd", count, turns, sigma=sigma) for sigma in SIGMAS]
    least = [theory.lower_bound(count, turns, sigma=sigma) for sigma in SIGMAS]
    ceiling = Series("MT-OGD's bound", "reference", upper)
    forced = hard.mean(axis=0) / least
    extremes = [
        measured("MT-OGD", "multitask", hard),
        ceiling,
        Series("Lower bound", "reference", least),
    ]
    return ExperimentSummary(
        experiment="regret-vs-sigma",
        title="Regret as the tasks move apart",
        about=f"{count:,} tasks take {turns:,} turns at random, in a regression with absolute loss "
        f"around unit vectors of {size:,} coordinates, whose variance is σ². Each learner has its "
        "tuned rate, and MT-OGD is told the true σ. The hard instance has random signs for "
        "gradients, so nothing can be learnt.",
        seed=seed,
        settings={
            "tasks": count,
            "d": size,
            "turns": turns,
            "noise": descent.NOISE,
            "runs": runs,
            "hard_runs": len(hard),
        },
        charts=[
            Chart("Regression", "σ", "Regret", SIGMAS, [*regrets.curves(), ceiling]),
            Chart("The hard instance", "σ", "Regret", SIGMAS, extremes),
        ],
        findings=[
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
