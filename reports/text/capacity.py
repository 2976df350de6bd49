"""What ended a capacity, where that was the volume and not the edge."""

from collections.abc import Sequence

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
