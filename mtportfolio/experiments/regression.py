"""MT-OGD against its two ends on a user's table, with square loss."""

from pathlib import Path

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.experiments.descent import LEARNERS, SQUARE, losses
from mtportfolio.experiments.summary import (
    Chart,
    ExperimentSummary,
    agreement,
    compared,
    lower,
    measured,
)
from mtportfolio.experiments.task_table import TaskTable, read_tasks
from mtportfolio.learn import MTOGD
from mtportfolio.learn.matrix import Interaction

RUNS, FEWEST_RUNS = 20, 3
# A step is the part of a row's error that its own task's update removes, for a row of mean length.
STEPS = 2.0 ** np.arange(-16, 1.1, 0.5)
_POINTS = 200
_BUDGET = 3e7  # Rows × (features + 30) × runs: a large table gets fewer runs.
_FAR = 1e9  # Only a run that diverges meets the edge of a ball this many times y's scale.
_THEIR_MT, _THEIR_ST, _THEIR_IT = 53, 64, 81  # Where the curves in the authors' figure end.


def _curves(table: TaskTable, order: Array, b: float | None, shown: Array) -> Array:
    """Cumulative loss at each step size, and last when each row is left to the leading one."""
    count, size = int(table.tasks.max()) + 1, table.features.shape[1]
    square = float((table.features**2).sum(axis=1).mean())
    radius = _FAR * float(np.abs(table.y).max()) / square**0.5
    own = Interaction(count, size, None).self_weight(count if b is None else b)
    rows = table.tasks[order], table.features[order], table.y[order]
    curves, lead, followed = [], np.full(len(order), np.inf), np.zeros(len(order))
    for step in STEPS:
        learner = MTOGD(count, size, b=b, radius=radius, eta=step / (2 * square * own))
        each = losses(learner, SQUARE, *rows)
        totals = np.concatenate([[0], each.cumsum()])
        ahead = totals[:-1] < lead
        lead[ahead], followed[ahead] = totals[:-1][ahead], each[ahead]
        curves.append(totals[1:][shown])
    return np.array([*curves, followed.cumsum()[shown]])


def _notices(table: TaskTable) -> list[str]:
    notices = [*table.notices, "Each run shuffles the rows, so any order in time is lost."]
    scales = np.sqrt((table.features**2).mean(axis=0))
    if not table.tasks.any():
        notices.append("There is one task, so nothing is shared and the three learners are one.")
    if not ((np.ptp(table.features, axis=0) == 0) & (scales > 0)).any():
        notices.append("No feature is constant. For an intercept, add a column of ones.")
    if scales.max() > 30 * scales[scales > 0].min():
        notices.append("The features differ much in scale, which slows descent. Rescale them.")
    return notices


def run(seed: int, path: Path, decimal: str | None = None) -> ExperimentSummary:
    """Run the experiment."""
    table = read_tasks(path, decimal)
    (turns, size), count = table.features.shape, int(table.tasks.max()) + 1
    runs = int(np.clip(_BUDGET / (turns * (size + 30)), FEWEST_RUNS, RUNS))
    rng = np.random.default_rng(seed)
    shown = np.unique(np.linspace(0, turns - 1, _POINTS).round().astype(int))
    orders = (rng.permutation(turns) for _ in range(runs))
    found = np.array([[_curves(table, order, b, shown) for *_, b in LEARNERS] for order in orders])
    picks = found[:, :, :-1, -1].mean(axis=0).argmin(axis=1)
    tuned, honest = found[:, np.arange(len(LEARNERS)), picks], found[:, :, -1]
    charts = [
        Chart(
            title,
            "Turn",
            "Cumulative square loss",
            (shown + 1).tolist(),
            [measured(*one[:2], curves[:, k], hindsight) for k, one in enumerate(LEARNERS)],
            rows="last",
        )
        for title, curves, hindsight in (
            ("η chosen from past losses", honest, False),
            ("η tuned in hindsight", tuned, True),
        )
    ]
    findings = []
    for chart, curves in zip(charts, (honest, tuned), strict=True):
        mt, it, st = curves[..., -1].T
        findings.append(
            f"With {chart.title}, MT-OGD's loss is {mt.mean() / it.mean():.3f} of IT-OGD's and "
            f"{mt.mean() / st.mean():.3f} of ST-OGD's: {compared(mt, it)} the first and "
            f"{compared(mt, st)} the second."
        )
    theirs = _THEIR_MT / np.array([_THEIR_IT, _THEIR_ST])
    close = np.allclose(mt.mean() / np.array([it.mean(), st.mean()]), theirs, rtol=0, atol=0.1)
    findings += [
        "The authors ran the Lenk survey (180 tasks, 2,880 turns), with a loss and a scaling that "
        "they do not state. On another table only the pattern can be compared. "
        "The comparison uses η tuned in hindsight.",
        f"{agreement(lower(mt, st) and lower(st, it))} on the order, which for them is MT-OGD, "
        "ST-OGD, IT-OGD from the least loss up.",
        f"{agreement(close)} on the margins: their MT-OGD has about "
        f"{theirs[0]:.2f} of IT-OGD's loss and {theirs[1]:.2f} of ST-OGD's.",
    ]
    edge = [
        one[0] for one, pick in zip(LEARNERS, picks, strict=True) if pick in (0, len(STEPS) - 1)
    ]
    return ExperimentSummary(
        "regression",
        f"Online regression on {path.name}",
        f"{count:,} tasks take {turns:,} turns with {size:,} features. Each row is predicted "
        f"before its y is seen. MT-OGD has b = N. Every learner runs at {len(STEPS)} rates, scaled "
        "to the features' mean length: either each row is left to the rate with the least loss so "
        "far, or the best rate is picked afterwards.",
        seed,
        {"file": path.name, "tasks": count, "d": size, "turns": turns, "runs": runs},
        charts,
        findings,
        _notices(table) + [f"{name}'s best rate is at the end of those tried." for name in edge],
    )
