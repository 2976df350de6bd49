"""One market's results as a page shows them: names, looks, the time axis and how much to draw."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Cell
from mtportfolio.reports.html.style import Look, Spec
from mtportfolio.reports.html.thinning import Floats, outline
from mtportfolio.reports.text.numbers import from_log, marked
from mtportfolio.storage.data import BacktestData, Summary, is_contender

MAX_SHOWN = 8  # With more curves than this, a chart starts with some of them hidden.
_POINTS = 32_000  # In all the curves of one kind on a page
_LARGEST_LOG = 600.0


def is_hindsight(summary: Summary, label: str) -> bool:
    """Whether nobody could have held a strategy, or a benchmark that is not among them."""
    entry = summary["strategies"].get(label)
    return (
        bool(entry["hindsight"])
        if entry
        else label == summary["benchmark"] and summary["benchmark_hindsight"]
    )


def benchmark_of(summary: Summary) -> str:
    """The benchmark's name, marked if it is hindsight."""
    label: str = summary["benchmark"]
    return marked(label, is_hindsight(summary, label))


@dataclass(frozen=True)
class View:
    """A backtest on a page. `share` is the part of the page's room for data that it may use."""

    data: BacktestData
    looks: Mapping[str, Look]
    share: float = 1.0

    @property
    def summary(self) -> Summary:
        """The backtest's summary."""
        return self.data.summary

    @property
    def benchmark(self) -> str:
        """The benchmark's label. It need not be among the strategies."""
        return str(self.summary["benchmark"])

    @cached_property
    def entries(self) -> dict[str, Summary]:
        """Each strategy's figures, best first. Hindsight and the index come last."""
        entries = self.summary["strategies"].items()
        return dict(
            sorted(entries, key=lambda item: (not is_contender(item[1]), -item[1]["log_wealth"]))
        )

    @cached_property
    def index(self) -> str | None:
        """The label of the index's row, if there is one."""
        return next((k for k, entry in self.entries.items() if entry.get("is_index")), None)

    @property
    def fair(self) -> str | None:
        """The label of the fair benchmark, where the benchmark misses much of the market."""
        return (self.summary.get("fair_benchmark") or {}).get("label")

    @cached_property
    def rivals(self) -> list[str]:
        """The contenders but for the benchmark and the fair one, best first."""
        return [label for label in self.contenders if label not in (self.benchmark, self.fair)]

    @cached_property
    def contenders(self) -> list[str]:
        """The strategies that somebody could have held, best first."""
        return [label for label, entry in self.entries.items() if is_contender(entry)]

    @cached_property
    def learners(self) -> list[str]:
        """The multitask strategies, MT-EG first."""
        labels = [k for k, tables in self.data.run_tables.items() if "sigma" in tables.periods]
        return sorted(labels, key=lambda label: self.entries[label]["strategy"] != "mt-eg")

    @cached_property
    def shares(self) -> bool:
        """Whether more than one task learns."""
        slots = self.data.run_tables[self.learners[0]].slot_weights if self.learners else None
        return slots is not None and slots.columns.get_level_values(0).nunique() > 1

    @cached_property
    def labels(self) -> list[str]:
        """Every strategy, in the order of menus: the learners, then the rest as they ended."""
        return list(dict.fromkeys([*self.learners, *self.entries]))

    @cached_property
    def portfolios(self) -> list[str]:
        """The same without the index, which holds nothing and pays no costs."""
        return [label for label in self.labels if label != self.index]

    @cached_property
    def shown(self) -> set[str]:
        """The curves that charts start with."""
        if len(self.entries) <= MAX_SHOWN:
            return set(self.logs)
        yardsticks = filter(None, [self.benchmark, self.fair, self.index])
        return {*self.contenders[:4], *self.learners[:1], *yardsticks}

    @cached_property
    def growth(self) -> pd.DataFrame:
        """Each period's growth, of each strategy and the benchmarks."""
        growth = {label: self.data.run_tables[label].periods["growth"] for label in self.labels}
        growth.setdefault(self.benchmark, self.data.context["benchmark"])
        if self.fair:
            growth.setdefault(self.fair, self.data.context["fair_benchmark"])
        return pd.DataFrame(growth)

    @cached_property
    def logs(self) -> dict[str, Floats]:
        """Their log wealth, from the opening on."""
        return {k: np.append(0, np.log(one.to_numpy()).cumsum()) for k, one in self.growth.items()}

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
        opening = self.summary["opening"] or ends[0] - (ends[-1] - ends[0]) // max(1, len(ends) - 1)
        return np.append(np.datetime64(opening, "D"), ends)

    @property
    def points(self) -> int:
        """The most points of a strategy's curve."""
        return max(60, min(6000, int(_POINTS * self.share / len(self.logs))))

    def is_hindsight(self, label: str) -> bool:
        """Whether nobody could have held this strategy, or this benchmark."""
        return is_hindsight(self.summary, label)

    def ended(self, label: str) -> str:
        """The final wealth of a strategy or a benchmark, as it is written."""
        if entry := self.entries.get(label):
            return from_log(entry["log_wealth"], entry["final_wealth"])
        return from_log(float(self.logs[label][-1]))

    def gap(self, label: str, other: str) -> float:
        """The annual log growth of one over the other."""
        return float(self.logs[label][-1] - self.logs[other][-1]) / float(self.summary["years"])

    def name(self, label: str) -> str:
        """A strategy's name in sentences, menus and legends."""
        return marked(label, self.is_hindsight(label))

    def cell(self, label: str) -> Cell:
        """A strategy's name in a table."""
        tag = "hindsight" if self.is_hindsight(label) else ""
        return Cell(label.removesuffix(f" ({tag})"), tag=tag, look=self.looks[label])

    def when(self, time: Any) -> str:
        """A date, or the number of a period."""
        return f"{pd.Timestamp(time):%Y-%m-%d}" if self.dated else f"period {time:,}"

    def time_axis(self) -> Spec:
        """The axis of dates or periods."""
        if self.dated:
            return style.axis(type="date", hoverformat="%Y-%m-%d", showgrid=False)
        return style.axis("Period", hoverformat=",.0f", showgrid=False, zeroline=False)

    def line(self, label: str, x: Any, y: Any, hover: str, **more: Any) -> Spec:
        """A strategy's line, in its own look."""
        hidden = {} if label in self.shown else {"visible": "legendonly"}
        more = {"legendrank": list(self.logs).index(label) + 1} | hidden | more
        return style.line(self.name(label), x, y, self.looks[label], hover, **more)

    def curve(self, label: str, values: Floats, hover: str) -> Spec:
        """A strategy's values up to the last period, thinned."""
        kept = outline(values, self.points)
        return self.line(label, self.times[-len(values) :][kept], values[kept], hover)

    def over_time(self, curves: Iterable[Spec], y: Spec, **more: Any) -> Spec:
        """A chart of curves. If none is thinned, the pointer reads them all at once."""
        curves = list(curves)
        if len(self.times) <= self.points and len(curves) <= MAX_SHOWN:
            more["hovermode"] = "x unified"
            for curve in curves:
                template = curve["hovertemplate"]
                curve["hovertemplate"] = template.removeprefix("%{x}: ").split("<extra>")[0]
        return style.figure(curves, self.time_axis(), y, **more)


def wealth_scale(logs: Iterable[Floats], title: str) -> tuple[Any, Spec]:
    """How to draw log wealth: a function and its axis. Beyond a float's range, as powers of ten."""
    if max(np.abs(one).max() for one in logs) < _LARGEST_LOG:
        return np.exp, wealth_axis(title)
    return (lambda log: log / math.log(10)), style.axis(f"{title}, as a power of ten")


def wealth_axis(title: str = "Wealth per unit staked") -> Spec:
    """A log axis whose ticks are written out."""
    return style.axis(title, type="log", tickformat=",.9~g", nticks=5)
