"""The multitask strategies' parameters, and running many values of them together."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from mtportfolio.compiler.lanes import WIDTH
from mtportfolio.engine.runs import RecordLevel, RunArrays
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import Parameter, Params, Strategy
from mtportfolio.learn.coupling import sigma_of
from mtportfolio.learn.update import AUTOMATIC
from mtportfolio.strategies.multitask.groups import is_pooled, pooled
from mtportfolio.strategies.multitask.mixtures import SIGMAS, SPEEDS, over_sigmas, over_speeds
from mtportfolio.strategies.multitask.offer import slots_for
from mtportfolio.strategies.multitask.portfolio import Setting, run_lanes

_PAPER = "Cesa-Bianchi, Laforgue, Paudice and Pontil (2022)"
_PARAMETERS = {
    "b": Parameter(
        "calibrated", "how much the tasks share", words=("calibrated", "mixture", "inf")
    ),
    "eta": Parameter("adaptive", "the learning rate; 0 learns nothing", words=("adaptive",)),
    "speed": Parameter(
        1.0, "the part of the way to its target that it trades in a day", high=1, words=("learned",)
    ),
    "hold_prior": Parameter(0.0, "the extra weight that the hold slot starts with", high=1),
    "eta_scale": Parameter(1.0, "a multiple of the adaptive rate", high=1e6),
    "risk_aversion": Parameter(1.0, "of power utility; 1 maximises growth", low=1, high=100),
}


def _settings(params: Params) -> list[Setting]:
    """The paper accounts that one strategy needs: for each speed, one for each σ."""
    b, speed = params["b"], params["speed"]
    sigmas = SIGMAS if b == "mixture" else [AUTOMATIC if b == "calibrated" else sigma_of(float(b))]
    eta = AUTOMATIC if params["eta"] == "adaptive" else params["eta"]
    rest = params["hold_prior"], params["eta_scale"], params["risk_aversion"]
    speeds = SPEEDS if speed == "learned" else [speed]
    return [Setting(sigma, eta, speed, *rest) for speed in speeds for sigma in sigmas]


def _combined(
    scenario: Scenario, params: Params, papers: Iterator[RunArrays], level: RecordLevel
) -> RunArrays:
    """One strategy's run, from the next of the paper accounts."""
    inner = max(level, RecordLevel.WEIGHTS)

    def at_one_speed() -> RunArrays:
        if params["b"] == "mixture":
            return over_sigmas(scenario, list(islice(papers, len(SIGMAS))), inner)
        return next(papers)

    if params["speed"] == "learned":
        return over_speeds([at_one_speed() for _ in SPEEDS], inner)
    return at_one_speed()


def _run(
    loop: Callable[..., None],
    euclidean: bool,
    scenario: Scenario,
    param_sets: Sequence[Params],
    level: RecordLevel,
) -> list[RunArrays]:
    settings = [setting for params in param_sets for setting in _settings(params)]
    together = is_pooled(scenario)
    needs_weights = together or len(settings) > len(param_sets)
    inner = max(level, RecordLevel.WEIGHTS) if needs_weights else level
    batches = [settings[start : start + WIDTH] for start in range(0, len(settings), WIDTH)]
    papers = chain.from_iterable(
        run_lanes(loop, euclidean, scenario, offer, batch, inner)
        for offer, batch in zip(slots_for(scenario, inner, len(batches)), batches, strict=True)
    )
    runs = []
    for params in param_sets:
        raw = _combined(scenario, params, papers, level)
        if together:
            raw = pooled(scenario, raw, level)
        elif inner > level:  # So that a sweep holds only one batch's weights at a time
            raw = RunArrays(raw.arrays, raw.growth, raw.turnover, raw.cost)
        runs.append(raw)
    return runs


def family(
    short: str, long: str, loop: Callable[..., None], euclidean: bool = False
) -> list[Strategy]:
    """A multitask strategy and its two ends, which are the same code at b = 0 and b = ∞."""
    run = partial(_run, loop, euclidean)
    members: list[tuple[str, str, Params]] = [
        ("mt", f"Multitask {long}: the tasks learn from each other", {}),
        ("it", f"mt-{short} at b = 0: each task learns alone", {"b": 0.0}),
        ("st", f"mt-{short} at b = inf: all tasks learn as one", {"b": "inf"}),
    ]
    return [
        Strategy(
            f"{prefix}-{short}",
            about,
            _PAPER,
            run,
            {name: one for name, one in _PARAMETERS.items() if name not in fixed},
            fixed,
            sees_fees=True,
            executes=True,
            multitask=True,
            regret_bound=not euclidean,
        )
        for prefix, about, fixed in members
    ]


def preset(strategy: Strategy, name: str, about: str, values: Params) -> Strategy:
    """The strategy under another name, with other defaults."""
    parameters = {
        key: replace(one, default=values.get(key, one.default))
        for key, one in strategy.parameters.items()
    }
    return replace(strategy, name=name, about=about, parameters=parameters)
