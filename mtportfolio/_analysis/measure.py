"""From finished runs to labelled tables and the figures of `summary.json`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mtportfolio._engine.arena import Arena
from mtportfolio._engine.jit import Array
from mtportfolio._engine.metrics import HEADLINE, grown, headline, metrics_of
from mtportfolio._engine.protocol import Choice, Trace
from mtportfolio._market import fingerprint
from mtportfolio._options import plain
from mtportfolio._record import FORMAT, Summary, Track
from mtportfolio._version import VERSION
from mtportfolio.learn._matrix import b_of


def has_accounts(choice: Choice, arena: Arena) -> bool:
    """Whether each group is an account of its own."""
    return choice.strategy.multitask and not arena.tasks.turns


def track_of(choice: Choice, trace: Trace, arena: Arena) -> Track:
    """The tables of a run that was recorded with its weights."""
    periods, index = arena.market.periods, arena.market.relatives.index
    assets, weights, learnt = arena.market.relatives.columns, trace.asset_weights(), trace.learning
    series = {"growth": trace.growth[:periods], "turnover": trace.turnover[:periods]}
    task_growth = slot_weights = None
    if has_accounts(choice, arena) and trace.account_growth is not None:
        task_growth = pd.DataFrame(trace.account_growth[:periods], index, list(arena.tasks.groups))
    if learnt is not None:
        series["sigma"] = learnt.sigma[:periods]
        rows = index[:: learnt.stride]
        columns = pd.MultiIndex.from_product([arena.tasks.learning, learnt.slots])
        values = learnt.weights[: len(rows)].reshape(len(rows), -1)
        slot_weights = pd.DataFrame(values, rows, columns.set_names(["task", "slot"]), copy=False)
    return Track(
        pd.DataFrame(series, index),
        pd.DataFrame(weights[:periods], index, assets, copy=False),
        pd.DataFrame(weights[-1:], arena.labels[-1:], assets),
        task_growth,
        slot_weights,
    )


def figures_of(choice: Choice, trace: Trace, arena: Arena) -> Summary:
    """A strategy's entry in `summary.json`, as far as its own run tells."""
    periods, tasks, tape = arena.market.periods, arena.tasks, trace.tape
    figures: Summary = {
        **dict(zip(HEADLINE, headline(metrics_of(trace, arena), arena.clock.years), strict=True)),
        "task_wealth": None,
        "largest_group": None,
        "sigma": None,
        "b": None,
        "hindsight": choice.hindsight,
        "multitask": choice.strategy.multitask,
        "strategy": choice.strategy.name,
        "parameters": {
            key: value if isinstance(value, str | int | float) else repr(value)
            for key, value in choice.cell.items()
        },
    }
    if has_accounts(choice, arena) and trace.account_growth is not None:
        logs = np.log(trace.account_growth[:periods]).sum(axis=0)
        figures["task_wealth"] = dict(zip(tasks.groups, map(grown, logs), strict=True))
    if not tasks.turns and trace.weights is not None:
        closing = trace.weights[periods - 1] * tape.relatives[periods - 1]
        if has_accounts(choice, arena):
            shares = np.add.reduceat(closing, tape.edges[:-1])
        else:
            shares = by_group(arena, dict(zip(arena.assets_of(tape), closing, strict=False)))
        name = list(tasks.groups)[shares.argmax()]
        if (share := shares.max() / closing.sum()) > 0:
            figures["largest_group"] = {"name": name, "share": share}
    if trace.learning is not None:
        sigma = float(trace.learning.sigma[periods - 1])
        figures |= {"sigma": sigma, "b": b_of(sigma)}
    return figures


def by_group(arena: Arena, amounts: dict[str, float]) -> Array:
    """The sum of an amount over each group's assets."""
    return np.array([sum(map(amounts.__getitem__, group)) for group in arena.tasks.groups.values()])


def describe(arena: Arena, kind: str, benchmark: str, notices: Sequence[str]) -> Summary:
    """The part of `summary.json` that says what went in."""
    market, dates = arena.market, arena.market.dates
    return {
        "format": FORMAT,
        "kind": kind,
        "version": VERSION,
        "market": market.name,
        "fingerprint": fingerprint(market),
        "periods": market.periods,
        "opening": _day(market.opening),
        "start": None if dates is None else _day(dates[0]),
        "end": None if dates is None else _day(dates[-1]),
        "years": arena.clock.years,
        "periods_per_year": arena.clock.periods_per_year,
        "assets": market.assets,
        "tasks": arena.tasks.groups,
        "turns": arena.tasks.turns,
        "options": plain(vars(arena.settings)),
        "benchmark": benchmark,
        "notices": [*market.notices, *notices],
    }


def _day(date: pd.Timestamp | None) -> str | None:
    return None if date is None else f"{date:%Y-%m-%d}"
