"""What a multitask strategy borrowed, as figures for the summary and a table over time."""

import pandas as pd

from mtportfolio.engine.scenario import Scenario
from mtportfolio.learn.borrowing import weight_of
from mtportfolio.storage.summaries import BorrowedSlot, BorrowedSource
from mtportfolio.strategies.multitask.details import Learning


def borrowed_weights(learning: Learning, scenario: Scenario) -> pd.DataFrame | None:
    """The weight of each source's evidence in each period, if there are any sources."""
    if not learning.lessons:
        return None
    weights = weight_of(learning.source_sigmas[: scenario.market.periods])
    names = [lesson.source for lesson in learning.lessons]
    return pd.DataFrame(weights, scenario.market.relatives.index, names)


def borrowed_figures(learning: Learning, scenario: Scenario) -> dict[str, BorrowedSource]:
    """Each source's lesson beside the market's own, and where the coupling to it ended."""
    figures = {}
    for m, lesson in enumerate(learning.lessons):
        sigmas = learning.source_sigmas[: scenario.market.periods, m]
        names = learning.slots[0]
        if scenario.trading.slots == "position":  # Each task has its own names for them.
            names = [f"asset {k + 1}" for k in range(len(lesson.own))]
        slots = {
            names[k]: BorrowedSlot(borrowed=float(lesson.borrowed[k]), own=float(lesson.own[k]))
            for k in range(len(lesson.own))
        }
        figures[lesson.source] = BorrowedSource(
            years=lesson.years,
            sigma=float(sigmas[-1]),
            weight=float(weight_of(sigmas[-1])),
            mean_weight=float(weight_of(sigmas).mean()),
            slots=slots,
        )
    return figures
