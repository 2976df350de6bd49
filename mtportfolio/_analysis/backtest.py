"""A backtest, and the further runs that its table and its report ask for."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from mtportfolio._analysis.evidence import deflated_sharpe, intervals
from mtportfolio._analysis.measure import describe, figures_of, track_of
from mtportfolio._analysis.sharing import concentration, sharing
from mtportfolio._analysis.timing import dated_early
from mtportfolio._analysis.trials import Trials
from mtportfolio._engine.arena import Arena
from mtportfolio._engine.jit import Array
from mtportfolio._engine.metrics import Metrics, metrics_of
from mtportfolio._engine.protocol import Choice, Detail, Trace, run_all
from mtportfolio._errors import InputError, listing
from mtportfolio._prepare import task_notices
from mtportfolio._record import Record, Summary, Track, jsonable
from mtportfolio.strategies._table import Table

MOST_STUDIED = 8_000_000  # Periods × assets


class Backtest:
    """Some strategies on one arena. Whatever needs another run waits until it is asked for."""

    def __init__(
        self,
        arena: Arena,
        choices: Sequence[Choice],
        benchmark: Choice,
        traces: Sequence[Trace] | None = None,
    ) -> None:
        if not choices:
            raise InputError("No strategy was given. `mtportfolio list` shows them.")
        self.arena, self.choices, self.benchmark = arena, list(choices), benchmark
        self.large = is_large(arena)
        found = zip(choices, traces or run_all(arena, choices, Detail.WEIGHTS), strict=True)
        self.traces = {choice.label: trace for choice, trace in found}
        self.figures = {c.label: figures_of(c, self.traces[c.label], arena) for c in choices}

    @cached_property
    def tracks(self) -> dict[str, Track]:
        """Each strategy's labelled tables."""
        tracks = {}
        for choice, trace in zip(self.choices, self.traces.values(), strict=True):
            tracks[choice.label] = track_of(choice, trace, self.arena)
            if self.large:
                self.figures[choice.label] |= concentration(trace, self.arena)
                trace.weights = None  # The track has them.
        return tracks

    @cached_property
    def trials(self) -> Trials:
        """The runs at other fees and lags."""
        traces = dict(self.traces)
        if self.benchmark.label not in traces:
            traces[self.benchmark.label] = run_all(self.arena, [self.benchmark], Detail.RETURNS)[0]
        return Trials(self.arena, self.benchmark, traces)

    @property
    def context(self) -> pd.DataFrame:
        """The growth of the benchmark and of cash."""
        market, benchmark = self.arena.market, self.trials.traces[self.benchmark.label]
        growth = {"benchmark": benchmark.growth, "cash": self.arena.cash}
        return pd.DataFrame(growth)[: market.periods].set_axis(market.relatives.index)

    @property
    def metrics(self) -> dict[str, Metrics]:
        """Each strategy's metrics, with the moments that the evidence needs."""
        return {label: metrics_of(trace, self.arena) for label, trace in self.traces.items()}

    def _add(self, entries: Sequence[Summary]) -> None:
        for figures, more in zip(self.figures.values(), entries, strict=True):
            figures |= more

    def add_no_lag(self) -> None:
        """Add each strategy's idealised wealth."""
        outcomes = self.trials.outcomes(self.choices, self.trials.fee, 0)
        self._add([{"no_lag_wealth": outcome["final_wealth"]} for outcome in outcomes])

    def add_costs(self) -> None:
        """Add the break-even fee, and the result at the other of lags 0 and 1."""
        trials = self.trials
        others = trials.outcomes(self.choices, trials.fee, int(trials.lag == 0))
        self._add(
            [
                {"other_lag": other, "break_even_fee_bps": trials.break_even(choice)}
                if choice.label != self.benchmark.label
                else {"other_lag": other, "break_even_fee_bps": None}
                for choice, other in zip(self.choices, others, strict=True)
            ]
        )

    def add_study(self) -> None:
        """Add what only a report shows."""
        if self.large:
            return
        self._add(self.trials.ladders(self.choices))
        self._add([concentration(trace, self.arena) for trace in self.traces.values()])
        shared = sharing(self.choices, self.arena)
        self._add([shared.get(label, {}) for label in self.figures])

    def record(self, studied: bool) -> Record:
        """The results, with all that a report shows if `studied`."""
        tracks = self.tracks
        self.add_no_lag()
        notices = notices_of([*self.choices, self.benchmark], self.arena, studied)
        if studied and not self.large:
            self.add_study()
            self.add_costs()
        summary = describe(self.arena, "backtest", self.benchmark.label, notices)
        summary["strategies"] = {label: dict(figures) for label, figures in self.figures.items()}
        record = Record(summary, tracks, self.context)
        if studied:
            add_evidence(record, self.metrics)
        return Record(jsonable(summary), record.tracks, record.context)


def is_large(arena: Arena) -> bool:
    """Whether a report should leave out the sections that need many further runs."""
    return arena.market.relatives.size > MOST_STUDIED


def notices_of(choices: Sequence[Choice], arena: Arena, studied: bool = False) -> list[str]:
    """What a reader should know about these strategies, and about their report if `studied`."""
    choices = list({choice.label: choice for choice in choices}.values())
    notices = task_notices(arena) if any(choice.strategy.multitask for choice in choices) else []
    if hindsight := [choice.label for choice in choices if choice.hindsight]:
        notices.append(
            f"Chosen with hindsight, so nobody could have held it: {listing(hindsight)}."
        )
    notices += [_table_notice(c, arena) for c in choices if isinstance(c.strategy, Table)]
    holders = [c.label for c in (*choices, *arena.added) if c.strategy.sees_holdings]
    if holders and arena.settings.lag:
        notices.append(
            f"`held` is current at any lag, so it shows {listing(holders)} returns that the lag "
            "hides. Trading on them would be look-ahead."
        )
    if studied and is_large(arena):
        notices.append(
            f"With over {MOST_STUDIED:,} periods × assets, the report leaves out the charts over "
            "fees, lags and values of b. `mtportfolio sweep` makes those runs."
        )
    return notices


def _table_notice(choice: Choice, arena: Arena) -> str:
    weights = run_all(arena, [choice], Detail.WEIGHTS)[0].asset_weights()[: arena.market.periods]
    rule = (
        f"Each row of {choice.label} is held during the period that ends on its date, whatever the "
        "lag, so other lags do not test it."
    )
    if dated_early(weights, arena.market.relatives.to_numpy()):
        return f"{rule} It foresees that period's returns, so this is probably look-ahead."
    return f"{rule} If it was made with that period's prices, the result is look-ahead."


def excess_of(record: Record) -> Array:
    """Each strategy's log growth over the benchmark's, in each period."""
    benchmark = record.context["benchmark"].to_numpy()
    return np.asarray(np.log(record.growth.to_numpy()) - np.log(benchmark)[:, None])


def add_evidence(record: Record, metrics: dict[str, Metrics]) -> None:
    """Add each strategy's edge, its interval and its deflated Sharpe ratio to the summary."""
    summary, excess = record.summary, excess_of(record)
    entries, years = summary["strategies"], summary["years"]
    trials = [metrics[label].sharpe for label, entry in entries.items() if not entry["hindsight"]]
    ends = intervals(excess, years)
    for (label, entry), total, (low, high) in zip(
        entries.items(), excess.sum(0), ends, strict=True
    ):
        entry |= {
            "edge": total / years,
            "edge_low": None,
            "edge_high": None,
            "deflated_sharpe": None,
        }
        if entry["hindsight"]:
            continue
        entry["deflated_sharpe"] = deflated_sharpe(
            metrics[label], trials, summary["periods"], summary["periods_per_year"]
        )
        if label != summary["benchmark"]:
            entry |= {"edge_low": low, "edge_high": high}
