"""A simulation: which paths there are, who runs on them, and the summary of it all."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.scenario import MIN_SCORED, Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy
from mtportfolio.errors import InputError, as_typed
from mtportfolio.evidence.summary import identity_of, run_header
from mtportfolio.options.declare import items_of
from mtportfolio.options.flows import is_regular
from mtportfolio.options.simulating import DEFAULT_PATHS, PathOptions
from mtportfolio.storage.data import jsonable
from mtportfolio.storage.simulation import (
    HISTORICAL,
    METRICS,
    RESAMPLED,
    PathCounts,
    SimulationData,
    SimulationSummary,
)
from mtportfolio.storage.verdict import stored, verdict_over_paths
from mtportfolio.studies.cautions import notices_of
from mtportfolio.studies.simulation.historical import (
    closes_of_paths,
    historical_paths,
    independent,
)
from mtportfolio.studies.simulation.resampled import Resampler, months_in_a_period, obstacle
from mtportfolio.studies.simulation.tally import Tally, tally
from mtportfolio.view.payments import period_in_years
from mtportfolio.view.view import MarketView

_MAX_MARKS = 60  # Points of a fan
_MARK_MONTHS = (1, 3, 12, 24, 60)
_SAFE_PERCENTILES = {HISTORICAL: 0, RESAMPLED: 5}
_HOLIDAYS = 0.02  # Years by which a span may fall short of a path, and still count as long as one


class _Resampling(NamedTuple):
    """The resampled paths, if there are any, and why some strategies are not on them."""

    tally: Tally | None
    years: float | None  # Of the data that they were drawn from
    obstacles: dict[str, str]


def refuse_dated_payments(flows: object) -> None:
    """Refuse a table of payments, whose dates belong to one history."""
    if not all(map(is_regular, items_of(flows))):
        raise InputError(
            "Paths open on many dates, so they cannot take a table of dated payments. Give regular "
            f"ones, such as {as_typed('--flows', '-3000/monthly,from=20')}."
        )


def _refuse_idle_payments(view: MarketView, options: PathOptions) -> None:
    """Refuse a payment that no path lasts long enough to make, as any plan would then succeed."""
    if view.plan is None:
        return
    for text, flow in zip(items_of(view.trading.flows), view.plan.regular, strict=True):
        years = period_in_years(flow.schedule, view.market.periods / view.clock.years)
        begins = years * math.ceil(max(flow.since - _HOLIDAYS, 0) / years)
        ends = begins + years - _HOLIDAYS
        if ends > flow.until:
            raise InputError(
                f"{as_typed('--flows', text)} is never paid, as no whole period lies within its "
                "years. Give more of them, or leave it out."
            )
        if max(flow.since, begins if view.plan.at_start else ends) >= options.years:
            raise InputError(
                f"{as_typed('--flows', text)} is never paid in paths of {options.years:g} years. "
                f"Give more {as_typed('--years')}, or leave it out."
            )


def _marks(view: MarketView, options: PathOptions) -> Array:
    """The months after the opening at which a fan is drawn. The last is the path's end."""
    period = max(months_in_a_period(view), 1)
    months = options.months
    if months % period or months < MIN_SCORED * period:
        raise InputError(
            f"{as_typed('--years', options.years)} must be a whole number of the data's periods, "
            f"and at least two. They are {period} months long."
        )
    step = next(one for one in _MARK_MONTHS if one >= period and months <= one * _MAX_MARKS)
    return np.append(np.arange(step, months, step), months)


def _too_short(scenario: Scenario, options: PathOptions) -> InputError:
    return InputError(
        f"{scenario.market.name} has {scenario.clock.years:.1f} years, so no path of "
        f"{options.years:g} fits in it. Give longer data or fewer {as_typed('--years')}. Or give "
        f"{as_typed('--paths', DEFAULT_PATHS)} to stretch it by resampling a fixed mix, which "
        "flatters if those years were good ones."
    )


def _resample(
    scenario: Scenario,
    strategies: Sequence[ConfiguredStrategy],
    everyone: Sequence[ConfiguredStrategy],
    benchmark: str,
    options: PathOptions,
    marks: Array,
) -> _Resampling:
    """Resample those that can be. A benchmark that is not a strategy never shortens the span."""
    view = scenario.view
    count = DEFAULT_PATHS if options.paths is None else options.paths
    if count == 0:
        return _Resampling(None, None, {})
    reasons = {one.label: obstacle(view, one, scenario.overlays) for one in everyone}
    obstacles = {label: reason for label, reason in reasons.items() if reason is not None}
    if all(one.label in obstacles for one in strategies):
        return _Resampling(None, None, obstacles)

    resampler = Resampler(view, options)
    followers = {one.label: resampler.follower(one) for one in everyone if not reasons[one.label]}
    listed = {label: resampler.listed(follower) for label, follower in followers.items()}
    is_drawn = np.all([listed[one.label] for one in strategies if one.label in listed], axis=0)
    rows = np.flatnonzero(is_drawn)
    years = float(view.spans[rows].sum())
    if len(rows) < MIN_SCORED or (options.paths is None and years + _HOLIDAYS < options.years):
        reason = f"the assets held are all listed for only {years:.1f} years"
        return _Resampling(None, None, dict.fromkeys(followers, reason) | obstacles)
    if benchmark in listed and not listed[benchmark][rows].all():
        obstacles[benchmark] = "some of its assets are not listed for as long as the strategies'"
        del followers[benchmark]

    paths = resampler.paths(list(followers.values()), rows, count, marks)
    found = tally(view, list(followers), benchmark, paths, (count, len(marks)), "Resampled paths")
    return _Resampling(found, years, obstacles)


def _historical_table(found: Tally, label: str, closes: Array) -> pd.DataFrame:
    """A strategy's paths, with the dates or the numbers of their closes."""
    view = found.view
    labels = pd.array(np.arange(view.market.periods + 1), "Int64")
    if view.clock.days is not None:
        labels = pd.array(view.clock.days.astype("datetime64[D]").astype("datetime64[us]"))
    table = found.table(label)
    if "depleted" in table:
        positions = (closes[:, 0] + table["depleted"]).fillna(-1).astype(np.int64)
        table["depleted"] = labels.take(positions.to_numpy(), allow_fill=True)
    table.insert(0, "start", labels[closes[:, 0]])
    table.insert(1, "end", labels[closes[:, -1]])
    return table


def _resampled_table(found: Tally, label: str) -> pd.DataFrame:
    table = found.table(label).drop(columns="depleted", errors="ignore")  # It has no dates.
    table.insert(0, "path", np.arange(1, len(table) + 1))
    return table


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Each strategy's table in turn, with a first column that names it."""
    if not tables:
        return pd.DataFrame({"strategy": pd.Series(dtype=str)})
    return pd.concat(tables, names=["strategy"]).reset_index(0).reset_index(drop=True)


def _worst_start(table: pd.DataFrame, has_payments: bool) -> str | int:
    """The start that allowed the least to be drawn, or else the one that ended lowest."""
    measures = ["safe_withdrawal", "real_final_balance", "final_balance"] if has_payments else []
    if table["edge"].any() and table["edge"].notna().all():  # A ruin leaves none.
        measures.append("edge")
    measure = next(one for one in (*measures, "final_wealth") if table[one].notna().any())
    start = table["start"][table[measure].idxmin()]
    return f"{start:%Y-%m-%d}" if isinstance(start, pd.Timestamp) else int(start)


def _figures(label: str, tallies: dict[str, Tally]) -> dict[str, Any]:
    """A strategy's metrics on both kinds of path. Its score is on the historical ones, if any."""
    figures: dict[str, Any] = {}
    for kind, prefix in ((HISTORICAL, ""), (RESAMPLED, "resampled_")):
        own = {}
        if kind in tallies and label in tallies[kind].figures:
            own = tallies[kind].metrics(label, _SAFE_PERCENTILES[kind])
        figures |= {prefix + name: own.get(name) for name in METRICS}
    judged = next(iter(tallies.values()))
    figures["score"] = judged.score(label)._asdict() if label in judged.figures else None
    return figures


def run_simulation(
    scenario: Scenario,
    strategies: Sequence[ConfiguredStrategy],
    benchmark: ConfiguredStrategy,
    options: PathOptions,
) -> SimulationData:
    """Run the strategies and the benchmark from every start, and on resampled paths."""
    everyone = list({one.label: one for one in (*strategies, benchmark)}.values())
    header = run_header(scenario, "simulate", notices_of(everyone, scenario))
    view = scenario.view
    if view.plan is not None:
        view = view.with_plan(replace(view.plan, from_opening=True))
        scenario = scenario.with_view(view)
    _refuse_idle_payments(view, options)
    marks = _marks(view, options)
    closes = closes_of_paths(view, options.starts, marks)
    if len(closes) == 0 and not options.paths:
        raise _too_short(scenario, options)

    tallies = {}
    historical = {}
    labels = [one.label for one in everyone]
    if len(closes):
        paths = historical_paths(view, everyone, scenario.overlays, closes)
        shape = (len(closes), len(marks))
        found = tallies[HISTORICAL] = tally(view, labels, benchmark.label, paths, shape, "Starts")
        historical = {label: _historical_table(found, label, closes) for label in labels}
    resampled = {}
    resampling = _resample(scenario, strategies, everyone, benchmark.label, options, marks)
    if resampling.tally is not None:
        found = tallies[RESAMPLED] = resampling.tally
        resampled = {label: _resampled_table(found, label) for label in found.figures}
    if not tallies:
        label, reason = next(iter(resampling.obstacles.items()))
        raise InputError(
            f"No path of {options.years:g} years fits in {scenario.market.name}, and {label} "
            f"cannot be resampled: {reason}. Give longer data or fewer {as_typed('--years')}."
        )

    entries: dict[str, Any] = {}
    for configured in everyone:
        label = configured.label
        entries[label] = dict(identity_of(configured, scenario)) | _figures(label, tallies)
        entries[label]["not_resampled"] = resampling.obstacles.get(label)
        entries[label]["worst_start"] = None
        if historical:
            entries[label]["worst_start"] = _worst_start(historical[label], view.plan is not None)

    summary = cast(SimulationSummary, header)
    summary["benchmark"] = benchmark.label
    summary["benchmark_hindsight"] = benchmark.hindsight
    summary["strategies"] = {one.label: entries.pop(one.label) for one in strategies}
    if entries:
        summary["benchmark_figures"] = entries[benchmark.label]
    summary["paths"] = PathCounts(
        years=options.months / 12,
        starts=options.starts,
        historical=len(closes),
        independent=independent(closes),
        resampled=0 if resampling.tally is None else len(resampling.tally.years),
        resampled_from_years=resampling.years,
        block_months=options.block_months,
        seed=options.seed,
    )
    summary = jsonable(summary)
    summary["verdict"] = stored(verdict_over_paths(summary))
    fans = {
        (kind, label): found.fan(label, marks)
        for kind, found in tallies.items()
        for label in found.figures
    }
    fan = pd.concat(fans, names=["paths", "strategy"]).reset_index([0, 1]).reset_index(drop=True)
    return SimulationData(summary, _stacked(historical), _stacked(resampled), fan)
