"""What the answers of the terminal and the pages are made of: gaps, records and rankings."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from mtportfolio.reports.text.numbers import Number, counted, interval, points
from mtportfolio.reports.text.phrases import joined
from mtportfolio.storage.summaries import ComparisonSummary, Entry
from mtportfolio.storage.verdict import outcome


class Answer(NamedTuple):
    """A word or two, which may be empty, and the reasons."""

    short: str
    reasons: str

    def __str__(self) -> str:
        return f"{self.short} {self.reasons}".strip()


class Gap(NamedTuple):
    """A difference in annual log growth, with its 95% interval if it has one."""

    size: float
    low: Number = None
    high: Number = None

    @property
    def clear_sign(self) -> int:
        """1 for a lead and −1 for a loss whose interval leaves out zero, and otherwise 0."""
        if self.low is None or self.high is None:
            return 0
        if self.low > 0 and outcome(self.size) > 0:
            return 1
        if self.high < 0 and outcome(self.size) < 0:
            return -1
        return 0

    def against(self, other: str) -> str:
        """Such as "led it-eg by 1.2 points a year (95% interval +0.3 to +2.1)"."""
        if outcome(self.size) == 0:
            return f"tied with {other}"
        verb = "led" if self.size > 0 else "trailed"
        said = f"{verb} {other} by {points_a_year(self.size)}"
        if self.low is None:
            return said
        return f"{said} (95% interval {interval(self.low, self.high)})"


def points_a_year(gap: float) -> str:
    """The size of a gap, without its sign."""
    return f"{points(abs(gap)).lstrip('+')} points a year"


def edge_of(entry: Entry) -> Gap:
    """A strategy's gap to the benchmark. It is 0 if it was not measured, and NaN after a ruin."""
    size = entry.get("edge", 0.0)
    return Gap(math.nan if size is None else size, entry.get("edge_low"), entry.get("edge_high"))


def edge_over_cash(entry: Entry) -> Gap:
    """A signed strategy's gap to cash, likewise."""
    size = entry.get("edge_over_cash")
    low, high = entry.get("edge_over_cash_low"), entry.get("edge_over_cash_high")
    return Gap(math.nan if size is None else size, low, high)


def part_of(summary: ComparisonSummary) -> str:
    """What a comparison's parts are called."""
    return "span" if summary.get("windows") else "market"


def record(gaps: Sequence[Gap], noun: str) -> str:
    """Such as "won 2 of 4 markets (1 beyond noise), tied 1 and lost 1 (none beyond noise)"."""
    outcomes = [outcome(gap.size) for gap in gaps]
    clear = [gap.clear_sign for gap in gaps]
    parts = [f"won {outcomes.count(1)} of {counted(len(gaps), noun)}"]
    if 1 in outcomes:
        parts[0] += f" ({clear.count(1) or 'none'} beyond noise)"
    if 0 in outcomes:
        parts.append(f"tied {outcomes.count(0)}")
    if -1 in outcomes:
        parts.append(f"lost {outcomes.count(-1)} ({clear.count(-1) or 'none'} beyond noise)")
    return joined(parts)
