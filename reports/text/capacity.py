"""What pages and the terminal say of capacity: the edge at each size, and what ended it."""

from collections.abc import Sequence

from mtportfolio.reports.text.leverage import yardstick_of
from mtportfolio.reports.text.numbers import Number
from mtportfolio.reports.text.phrases import joined, sentences
from mtportfolio.storage.summaries import MOST_UNFILLED, MarketSummary

UNFILLED = f"over {MOST_UNFILLED:.0%} of it waits for volume on an average day"
_WHOSE = {"volume": "its book", "benchmark volume": "the benchmark's book"}


def ends_of_capacity(summary: MarketSummary, labels: Sequence[str]) -> str:
    """Name the strategies whose capacity ends although their edge does not."""
    entries = summary["strategies"]
    said = []
    for key, noun in (("capacity", "capacity"), ("capacity_over_cash", "capacity over cash")):
        for end, whose in _WHOSE.items():
            ended = [label for label in labels if entries[label].get(f"{key}_ended_by") == end]
            if ended:
                said.append(
                    f"For {joined(ended)}, the {noun} ends sooner, where {whose} cannot be got in "
                    f"place: {UNFILLED}."
                )
    return sentences(*said)


def edges_by_size(summary: MarketSummary, label: str) -> list[Number]:
    """A strategy's edge at each AUM that was tried, over its own yardstick."""
    over = yardstick_of(summary, label)
    return [over.edge_in(rerun) for rerun in summary["strategies"][label]["by_aum"]]


def over_what(summary: MarketSummary, labels: Sequence[str]) -> str:
    """What those edges are over, such as "over buy-and-hold, and for neutral over cash"."""
    by_name: dict[str, list[str]] = {}
    for label in labels:
        by_name.setdefault(yardstick_of(summary, label).name, []).append(label)
    first, *others = by_name
    exceptions = [f", and for {joined(by_name[name])} over {name}" for name in others]
    return f"over {first}{''.join(exceptions)}"
