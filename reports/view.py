"""One market's results as a page shows them: names, looks, the time axis and how much to draw."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Cell, switch
from mtportfolio.reports.html.style import Look, Spec
from mtportfolio.reports.html.thinning import Floats, outline, within
from mtportfolio.reports.text.numbers import from_log, marked
from mtportfolio.reports.text.winner import ended
from mtportfolio.storage.data import BacktestData, log_wealth_of
from mtportfolio.storage.summaries import Entry, Header, MarketSummary
from mtportfolio.storage.verdict import Verdict, is_contender, verdict_of

MAX_SHOWN = 8  # With more curves than this, a chart starts with some of them hidden.
POINTS_ON_A_PAGE = 32_000  # In all the curves of one kind
_LEADERS_SHOWN = 4
_LARGEST_DRAWN_LOG = 600.0  # Beyond it, Plotly's axis would overflow.


def is_hindsight(summary: MarketSummary, label: str) -> bool:
    """Whether nobody could have held a strategy, or a benchmark that is not among them."""
    if label in summary["strategies"]:
        return summary["strategies"][label]["hindsight"]
    return label == summary["benchmark"] and summary["benchmark_hindsight"]


def benchmark_of(summary: Header) -> str:
    """The benchmark's name, marked if it is hindsight."""
    return marked(summary["benchmark"], summary["benchmark_hindsight"])


def name_cell(label: str, hindsight: bool, look: Look) -> Cell:
    """A strategy's name in a table."""
    if hindsight:
        return Cell(label.removesuffix(" (hindsight)"), tag="hindsight", look=look)
    return Cell(label, look=look)


@dataclass(frozen=True)
class View:
    """A backtest on a page. `share` is the part of the page's room for data that it may use."""

    data: BacktestData
    looks: Mapping[str, Look]
    share: float = 1.0

    @property
    def summary(self) -> MarketSummary:
        """The backtest's summary."""
        return self.data.summary

    @property
    def benchmark(self) -> str:
        """The benchmark's label. It need not be among the strategies."""
        return self.summary["benchmark"]

    @cached_property
    def verdict(self) -> Verdict[str]:
        """The order of the strategies and the benchmark."""
        return verdict_of([self.summary])

    @property
    def has_payments(self) -> bool:
        """Whether money was paid in or out, so that money decides and not growth."""
        return self.verdict.basis != "growth"

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """Each strategy's figures, best first. Hindsight and the index come last."""
        entries = self.summary["strategies"]
        return {label: entries[label] for label in self.verdict.ranks(among=entries)}

    @cached_property
    def index(self) -> str | None:
        """The label of the index's row, if there is one."""
        return next((label for label, one in self.entries.items() if one.get("is_index")), None)

    @cached_property
    def contenders(self) -> list[str]:
        """The strategies that somebody could have held, best first."""
        return [label for label, entry in self.entries.items() if is_contender(entry)]

    @cached_property
    def rivals(self) -> list[str]:
        """The contenders but for the benchmark, best first."""
        return self.verdict.rivals(self.benchmark)

    @cached_property
    def portfolios(self) -> list[str]:
        """Every strategy but the index, which holds nothing and pays no costs, best first."""
        return [label for label in self.entries if label != self.index]

    @cached_property
    def learners(self) -> list[str]:
        """The multitask strategies, MT-EG first."""
        tables = self.data.run_tables
        labels = [label for label in tables if "sigma" in tables[label].periods]
        return sorted(labels, key=lambda label: self.entries[label]["strategy"] != "mt-eg")

    @cached_property
    def shares(self) -> bool:
        """Whether more than one task learns, or one learns from another market."""
        if not self.learners:
            return False
        if "borrowed" in self.entries[self.learners[0]]:
            return True
        slots = self.data.run_tables[self.learners[0]].slot_weights
        return slots is not None and slots.columns.get_level_values(0).nunique() > 1

    @cached_property
    def shown(self) -> set[str]:
        """The curves that charts start with, and the strategies that are printed."""
        if len(self.entries) <= MAX_SHOWN:
            return set(self.logs)
        shown = {*self.contenders[:_LEADERS_SHOWN], *self.learners[:1], self.benchmark}
        if self.index:
            shown.add(self.index)
        return shown

    @cached_property
    def growth(self) -> pd.DataFrame:
        """Each period's growth, in the order of legends: the learners, then the rest as they ended.

        The benchmark is among the columns even if it is not among the strategies.
        """
        labels = [*self.learners, *self.entries]
        growth = {label: self.data.run_tables[label].periods["growth"] for label in labels}
        growth.setdefault(self.benchmark, self.data.context["benchmark"])
        return pd.DataFrame(growth)

    @cached_property
    def logs(self) -> dict[str, Floats]:
        """Each row's log wealth, from the opening on."""
        return dict(zip(self.growth, log_wealth_of(self.growth).T, strict=True))

    @property
    def dated(self) -> bool:
        """Whether the periods have dates."""
        return isinstance(self.data.context.index, pd.DatetimeIndex)

    @cached_property
    def times(self) -> np.ndarray[Any, Any]:
        """The opening, estimated if it is unknown, and the end of each period."""
        ends = self.data.context.index.to_numpy()
        if not self.dated:
            return np.append(ends[0] - 1, ends)
        ends = ends.astype("datetime64[D]")
        mean_period = (ends[-1] - ends[0]) // max(1, len(ends) - 1)
        opening = self.summary["opening"] or ends[0] - mean_period
        return np.append(np.datetime64(opening, "D"), ends)

    @property
    def points(self) -> int:
        """The most points of a strategy's curve."""
        return within(POINTS_ON_A_PAGE * self.share / len(self.logs), least=60, most=6000)

    def is_hindsight(self, label: str) -> bool:
        """Whether nobody could have held this strategy, or this benchmark."""
        return is_hindsight(self.summary, label)

    def ended(self, label: str) -> str:
        """The final wealth of a strategy or the benchmark, as it is written."""
        if label in self.entries:
            return ended(self.entries[label])
        return from_log(float(self.logs[label][-1]))

    def gap(self, label: str, other: str) -> float:
        """The annual log growth of one over the other."""
        return float(self.logs[label][-1] - self.logs[other][-1]) / self.summary["years"]

    def name(self, label: str) -> str:
        """A strategy's name in sentences, menus and legends."""
        return marked(label, self.is_hindsight(label))

    def cell(self, label: str) -> Cell:
        """A strategy's name in a table."""
        return name_cell(label, self.is_hindsight(label), self.looks[label])

    def when(self, time: Any) -> str:
        """A date, or the number of a period."""
        return f"{pd.Timestamp(time):%Y-%m-%d}" if self.dated else f"period {time:,}"

    def by_strategy(
        self, build: Callable[["View", str], Sequence[Block]], labels: Iterable[str]
    ) -> list[Block]:
        """A switch between strategies, of which a print has all those that are `shown`."""
        options = {self.name(label): build(self, label) for label in labels}
        return switch("Strategy", options, printed={self.name(label) for label in self.shown})

    def time_axis(self) -> Spec:
        """The axis of dates or periods."""
        if self.dated:
            return style.axis(type="date", hoverformat="%Y-%m-%d", showgrid=False)
        return style.axis("Period", hoverformat=",.0f", showgrid=False, zeroline=False)

    def line(self, label: str, x: Any, y: Any, hover: str, **more: Any) -> Spec:
        """A strategy's line, in its own look."""
        line = style.line(self.name(label), x, y, self.looks[label], hover)
        line["legendrank"] = list(self.logs).index(label) + 1
        if label not in self.shown:
            line["visible"] = "legendonly"
        return line | more

    def curve(self, label: str, values: Floats, hover: str, from_opening: bool = False) -> Spec:
        """A strategy's values up to the last period, or else from the opening, thinned."""
        kept = outline(values, self.points)
        times = self.times if from_opening else self.times[-len(values) :]
        return self.line(label, times[kept], values[kept], hover)

    def over_time(self, curves: Iterable[Spec], y: Spec, **more: Any) -> Spec:
        """A chart of curves. If none is thinned, the pointer reads them all at once."""
        curves = list(curves)
        if len(self.times) <= self.points and len(curves) <= MAX_SHOWN:
            more["hovermode"] = "x unified"
            for curve in curves:
                template = curve["hovertemplate"]
                curve["hovertemplate"] = template.removeprefix("%{x}: ").split("<extra>")[0]
        return style.figure(curves, self.time_axis(), y, **more)


def leaders_in(views: Iterable[View]) -> list[str]:
    """The benchmark's best rival in each market that has one."""
    return [view.rivals[0] for view in views if view.rivals]


class WealthScale(NamedTuple):
    """How to draw log wealth: the function that gives its heights, and their axis."""

    heights: Callable[[Floats], Floats]
    axis: Spec
    is_log_axis: bool


def wealth_scale(logs: Iterable[Floats], title: str) -> WealthScale:
    """Wealth on a log axis, or beyond a float's range its power of ten on a linear one."""
    if max(np.abs(one).max() for one in logs) < _LARGEST_DRAWN_LOG:
        return WealthScale(np.exp, wealth_axis(title), is_log_axis=True)
    axis = style.axis(f"{title}, as a power of ten")
    return WealthScale(lambda log: log / math.log(10), axis, is_log_axis=False)


def wealth_axis(title: str) -> Spec:
    """A log axis whose ticks are written out."""
    return style.axis(title, type="log", tickformat=",.9~g", nticks=5)
