"""The calibrated σ and the mixture against the best fixed σ, where the optimum is known."""

import math

import numpy as np
from scipy.special import logsumexp

from mtportfolio.compiler.jit import Array
from mtportfolio.experiments.known_market import SIGMAS, SPREADS, best_portfolios, simulate
from mtportfolio.experiments.summary import (
    Chart,
    ExperimentSummary,
    Series,
    lower,
    measured,
    places,
)
from mtportfolio.strategies.multitask.mixtures import SIGMAS as MIXTURE

TASKS, PERIODS, RUNS = 16, 1000, 200
BASE = np.array([0.5, 0.25, 0.15, 0.07, 0.03])
_FIXED = sorted({*SIGMAS, *MIXTURE})


def _one_run(rng: np.random.Generator, spread: float) -> Array:
    """The mean σ, then the mean regret per task when calibrated, mixed and at each of `SIGMAS`."""
    outcome = simulate(rng, best_portfolios(rng, BASE, TASKS, spread), PERIODS, sigmas=_FIXED)
    calibrated, fixed = outcome.realised[:, 0], outcome.realised[:, 1:]
    mixed = math.log(len(MIXTURE)) - logsumexp(-fixed[:, np.isin(_FIXED, MIXTURE)], axis=1)
    on_grid = fixed[:, np.isin(_FIXED, SIGMAS)].mean(axis=0)
    return np.array([outcome.sigma, calibrated.mean(), mixed.mean(), *on_grid])


def run(seed: int, runs: int = RUNS) -> ExperimentSummary:
    """Run the experiment."""
    rng, spreads = np.random.default_rng(seed), list(SPREADS)
    found = np.array([[_one_run(rng, spread) for spread in spreads] for _ in range(runs)])
    sigma, calibrated, mixed = found[..., :3].transpose(2, 0, 1)
    fixed = found[..., 3:]
    winners = fixed.mean(axis=0).argmin(axis=1)
    best, single, alone = fixed[:, np.arange(len(spreads)), winners], fixed[..., 0], fixed[..., -1]
    ratios, mixed_ratios = (one.mean(axis=0) / best.mean(axis=0) for one in (calibrated, mixed))
    regrets = [
        measured("Calibrated", "multitask", calibrated),
        measured("Mixture", "variant", mixed),
        measured("Best fixed σ", "reference", best, hindsight=True),
        measured("IT-EG", "independent", alone),
        measured("ST-EG", "single", single),
    ]
    chosen = [
        measured("Calibrated, mean over periods", "multitask", sigma),
        Series("Best fixed σ", "reference", [SIGMAS[k] for k in winners], hindsight=True),
    ]
    return ExperimentSummary(
        "calibration",
        "Calibrating σ without hindsight",
        f"{TASKS} tasks with {len(BASE)} slots all play for {PERIODS:,} periods, on a market whose "
        "best portfolios are known. The spread s moves those from one common portfolio (0) to "
        "unrelated ones (1). The best fixed σ is picked afterwards, from "
        f"{', '.join(f'{value:g}' for value in SIGMAS)}.",
        seed,
        {"tasks": TASKS, "d": len(BASE), "periods": PERIODS, "runs": runs},
        [
            Chart("Against the known optimum", "s", "Regret per task", spreads, regrets, log="y"),
            Chart("What is chosen", "s", "σ", spreads, chosen),
        ],
        [
            f"Calibrated MT-EG has {ratios.min():.2f} to {ratios.max():.2f} times the regret of "
            f"the best fixed σ in hindsight, and is furthest from it at s = "
            f"{spreads[ratios.argmax()]:g}.",
            f"The mixture has {mixed_ratios.min():.2f} to {mixed_ratios.max():.2f} times that "
            f"regret. It beats calibration {places('s', spreads, lower(mixed, calibrated))}, and "
            f"loses to it {places('s', spreads, lower(calibrated, mixed))}.",
            f"Calibration beats IT-EG {places('s', spreads, lower(calibrated, alone))}, and ST-EG "
            f"{places('s', spreads, lower(calibrated, single))}.",
            "The paper takes σ as known, so the authors have no figure to compare this with.",
        ],
    )
