"""A leaderboard of strategies on one or more markets, with the evidence for each difference."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import pandas as pd

from mtportfolio._analysis.backtest import Backtest, add_evidence, excess_of, notices_of
from mtportfolio._analysis.evidence import LEAST_PERIODS, spa_p_value
from mtportfolio._analysis.measure import describe
from mtportfolio._engine.arena import Arena
from mtportfolio._engine.metrics import Metrics
from mtportfolio._engine.protocol import Choice
from mtportfolio._errors import InputError, listing
from mtportfolio._options import Workers
from mtportfolio._parallel import run_jobs
from mtportfolio._progress import progress
from mtportfolio._record import FORMAT, Contest, Record, Summary, Track, jsonable
from mtportfolio._version import VERSION
from mtportfolio.strategies._registry import choose_all, shipped

_ROW = (
    *("rank", "hindsight", "final_wealth", "cagr", "volatility", "sharpe", "max_drawdown"),
    *("turnover", "edge", "edge_low", "edge_high", "deflated_sharpe", "break_even_fee_bps"),
)


class _Field(NamedTuple):
    arenas: list[Arena]
    choices: list[Choice]
    benchmark: Choice
    studied: bool


class _Entry(NamedTuple):
    track: Track
    figures: Summary
    metrics: Metrics
    context: pd.DataFrame


def _enter(field: _Field, job: tuple[int, int]) -> _Entry:
    choice = field.choices[job[1]]
    run = Backtest(field.arenas[job[0]], [choice], field.benchmark)
    run.add_no_lag()
    run.add_costs()
    if field.studied:
        run.add_study()
    label = choice.label
    return _Entry(run.tracks[label], run.figures[label], run.metrics[label], run.context)


def compare(
    arenas: Sequence[Arena],
    choices: Sequence[Choice] | None,
    benchmark: Choice,
    studied: bool,
    workers: Workers,
) -> Contest:
    """Run every strategy on every market. By default that is all that suit the markets' size."""
    names = [arena.market.name for arena in arenas]
    if len(set(names)) < len(names):
        raise InputError(f"Each market needs a name of its own, but they are: {listing(names)}.")
    notices = []
    if choices is None:
        largest = max(len(arena.market.assets) for arena in arenas)
        fit = [name for name, strategy in shipped().items() if strategy.most_assets >= largest]
        choices = choose_all(fit)
        if slow := [name for name in shipped() if name not in fit]:
            notices.append(f"Left out, as too slow for {largest:,} assets: {listing(slow)}.")
    if not choices:
        raise InputError("No strategy was given. `mtportfolio list` shows them.")
    field = _Field([replace(arena) for arena in arenas], list(choices), benchmark, studied)
    jobs = [(m, k) for m in range(len(arenas)) for k in range(len(choices))]
    entries = {}
    with progress("Comparing", len(jobs)) as advance:

        def done(job: tuple[int, int], entry: _Entry) -> None:
            entries[job] = entry
            advance(1)

        run_jobs(_enter, field, jobs, workers, done)
    records = {
        name: _record(arena, field, [entries[m, k] for k in range(len(choices))], notices)
        for m, (name, arena) in enumerate(zip(names, arenas, strict=True))
    }
    return Contest(_overall(records), records)


def _rank(entries: Summary, key: str) -> None:
    """Number the strategies from the highest `key` down. Hindsight is never ranked."""
    scores = [entry[key] for entry in entries.values() if not entry["hindsight"]]
    for entry in entries.values():
        above = sum(score > entry[key] + 1e-12 for score in scores)
        entry["rank"] = None if entry["hindsight"] else above + 1


def _record(arena: Arena, field: _Field, entries: list[_Entry], notices: list[str]) -> Record:
    notices = notices + notices_of([*field.choices, field.benchmark], arena, field.studied)
    if arena.market.periods < LEAST_PERIODS:
        notices.append(f"With under {LEAST_PERIODS} periods there are no intervals and no test.")
    labelled = dict(zip((choice.label for choice in field.choices), entries, strict=True))
    summary = describe(arena, "compare", field.benchmark.label, notices)
    summary["strategies"] = {label: entry.figures for label, entry in labelled.items()}
    record = Record(summary, {label: e.track for label, e in labelled.items()}, entries[0].context)
    add_evidence(record, {label: entry.metrics for label, entry in labelled.items()})
    _rank(summary["strategies"], "edge")
    ranked = [not choice.hindsight for choice in field.choices]
    summary["spa_p_value"] = spa_p_value(excess_of(record)[:, ranked])
    return replace(record, summary=jsonable(summary))


def _overall(records: dict[str, Record]) -> Summary:
    markets = {name: record.summary for name, record in records.items()}
    first = next(iter(markets.values()))
    overall = {}
    for label, entry in first["strategies"].items():
        edges = [market["strategies"][label]["edge"] for market in markets.values()]
        # What belongs to one market does not apply to several.
        own = entry if len(markets) == 1 else dict.fromkeys(entry)
        kept = {key: entry[key] for key in ("hindsight", "multitask", "strategy", "parameters")}
        overall[label] = own | kept | {"mean_edge": fmean(edges), "worst_edge": min(edges)}
    _rank(overall, "mean_edge")
    summary = dict(first)
    if len(markets) > 1:
        tests = [p for market in markets.values() if (p := market["spa_p_value"]) is not None]
        summary = dict.fromkeys(first) | {
            "format": FORMAT,
            "kind": "compare",
            "version": VERSION,
            "options": first["options"],
            "benchmark": first["benchmark"],
            "notices": _merged_notices(markets),
            "spa_p_value": min(1.0, len(tests) * min(tests)) if tests else None,  # Bonferroni
        }
    rows = [
        {"market": name, "strategy": label}
        | {key: entry[key] for key in _ROW}
        | {"other_lag": entry["other_lag"]["lag"], "other_lag_edge": entry["other_lag"]["edge"]}
        for name, market in markets.items()
        for label, entry in sorted(
            market["strategies"].items(), key=lambda item: item[1]["rank"] or math.inf
        )
    ]
    return summary | {"strategies": overall, "leaderboard": rows, "markets": markets}


def _merged_notices(markets: dict[str, Summary]) -> list[str]:
    places: dict[str, list[str]] = {}
    for name, market in markets.items():
        for notice in market["notices"]:
            places.setdefault(notice, []).append(name)
    return [
        notice if len(names) == len(markets) else f"{listing(names)}: {notice}"
        for notice, names in places.items()
    ]
