"""Who is ahead of whom: the one rule for ties, which studies and reports share."""

from collections.abc import Mapping

from mtportfolio.storage.summaries import Identity

TIE = 0.0005  # A smaller gap in annual log growth prints as 0.0 points.


def outcome(gap: float) -> int:
    """1 for a win, −1 for a loss and 0 for a tie, from a gap in annual log growth."""
    if gap >= TIE:
        return 1
    if gap <= -TIE:
        return -1
    return 0


def ranks(edges: Mapping[str, float]) -> dict[str, int]:
    """Each edge's rank, the highest first. Edges that print the same, to 0.1 points, share one."""
    printed = {label: round(100 * edge, 1) for label, edge in edges.items()}
    order = sorted(printed.values(), reverse=True)
    return {label: order.index(edge) + 1 for label, edge in printed.items()}


def is_contender(entry: Identity) -> bool:
    """Whether somebody could have held a strategy, so that it may be ranked and tested."""
    return not entry["hindsight"] and not entry.get("is_index")
