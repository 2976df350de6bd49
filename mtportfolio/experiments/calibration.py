"""The calibrated σ and the mixture against the best fixed σ, where the optimum is known."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from mtportfolio.compiler.jit import Array
from mtportfolio.experiments.known_market import SIGMAS, SPREADS, best_portfolios, simulate
from mtportfolio.experiments.sizes import Sizes, affordable_runs
from mtportfolio.experiments.summary import (
    Chart,
    ExperimentSummary,
    Series,
    lower,
    measured,
    places,
)
from mtportfolio.strategies.multitask.mixtures import SIGMAS as MIXTURE

SIZES = Sizes(tasks=16, turns=1000, d=5)
RUNS = 200
_BASE = (0.5, 0.25, 0.15, 0.07, 0.03)
_FIXED = sorted({*SIGMAS, *MIXTURE})


class _Run(NamedTuple):
    """One run's mean σ, and its mean regrets per task."""

    sigma: float
    calibrated: float
    mixed: float
    fixed: Array  # At each of `SIGMAS`


def _base(size: int) -> Array:
    """The portfolio that the tasks have in common: `_BASE`, stretched to this many slots."""
    if size == len(_BASE):
        return np.array(_BASE)
    weights = np.interp(np.linspace(0, 1, size), np.linspace(0, 1, len(_BASE)), _BASE)
    return np.asarray(weights / weights.sum())


def _one_run(rng: np.random.Generator, sizes: Sizes, spread: float) -> _Run:
    best = best_portfolios(rng, _base(sizes.d), sizes.tasks, spread)
    outcome = simulate(rng, best, sizes.turns, sigmas=_FIXED)
    fixed = outcome.realised[:, 1:]
    mixed = math.log(len(MIXTURE)) - logsumexp(-fixed[:, np.isin(_FIXED, MIXTURE)], axis=1)
    return _Run(
        sigma=outcome.sigma,
        calibrated=outcome.realised[:, 0].mean(),
        mixed=mixed.mean(),
        fixed=fixed[:, np.isin(_FIXED, SIGMAS)].mean(axis=0),
    )


def _collected(found: list[list[_Run]], field: str) -> Array:
    """One field, with a row for each run and a column for each spread."""
    return np.array([[getattr(one, field) for one in row] for row in found])


def run(seed: int, sizes: Sizes = SIZES, runs: int = RUNS) -> ExperimentSummary:
    """Run the experiment."""
    runs = min(runs, affordable_runs(RUNS, math.prod(SIZES), math.prod(sizes)))
    rng = np.random.default_rng(seed)
    spreads = list(SPREADS)
    found = [[_one_run(rng, sizes, spread) for spread in spreads] for _ in range(runs)]
    sigma = _collected(found, "sigma")
    calibrated = _collected(found, "calibrated")
    mixed = _collected(found, "mixed")
    fixed = _collected(found, "fixed")
    winners = fixed.mean(axis=0).argmin(axis=1)
    best = fixed[:, np.arange(len(spreads)), winners]
    single = fixed[..., 0]
    alone = fixed[..., -1]
    ratios = calibrated.mean(axis=0) / best.mean(axis=0)
    mixed_ratios = mixed.mean(axis=0) / best.mean(axis=0)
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
        experiment="calibration",
        title="Calibrating σ without hindsight",
        about=f"{sizes.tasks:,} tasks with {sizes.d:,} slots all play for {sizes.turns:,} periods, "
        "on a market whose best portfolios are known. The spread s moves those from one common "
        "portfolio (0) to unrelated ones (1). The best fixed σ is picked afterwards, from "
        f"{', '.join(f'{value:g}' for value in SIGMAS)}.",
        seed=seed,
        settings={"tasks": sizes.tasks, "d": sizes.d, "periods": sizes.turns, "runs": runs},
        charts=[
            Chart("Against the known optimum", "s", "Regret per task", spreads, regrets, log="y"),
            Chart("What is chosen", "s", "σ", spreads, chosen),
        ],
        findings=[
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
