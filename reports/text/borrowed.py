"""What was borrowed from other markets, in sentences for the terminal and for pages."""

from mtportfolio.data_sources.history import HISTORY
from mtportfolio.reports.text.console import note
from mtportfolio.reports.text.numbers import percent, points, tenths
from mtportfolio.storage.summaries import BorrowedSource, MarketSummary


def borrowers(summary: MarketSummary) -> list[str]:
    """The strategies that had sources to learn from. Those that calibrate b come first."""
    entries = summary["strategies"]
    labels = [label for label, entry in entries.items() if entry.get("borrowed")]
    return sorted(labels, key=lambda label: entries[label]["parameters"].get("b") != "calibrated")


def reference_of(source: BorrowedSource) -> str:
    """What the slots' returns are measured against."""
    return "hold" if "hold" in source["slots"] else "the mean slot"


def _favourite(source: BorrowedSource) -> str:
    return max(source["slots"], key=lambda slot: source["slots"][slot]["borrowed"] or 0)


def _lesson(label: str, name: str, source: BorrowedSource) -> str:
    """What a source favours, what this market says of that, and how much was borrowed."""
    if source["years"] == 0:
        return f"{name} had no evidence from before the end of this market."
    slots = source["slots"]
    favourite = _favourite(source)
    named = f"{name} (Fama and French's 49 US industries)" if name == HISTORY else name
    said = f"The {tenths(source['years'])} years of {named} favour “{favourite}”"
    if favourite != reference_of(source):
        there = points(slots[favourite]["borrowed"])
        here = points(slots[favourite]["own"])
        said += (
            f", whose mean return was {there} points a year over that of {reference_of(source)}, "
            f"before compounding. Here it was {here}"
        )
    return (
        f"{said}. {label} gave that evidence a weight of {percent(source['mean_weight'])} on "
        f"average, and {percent(source['weight'])} at the end."
    )


def lessons(summary: MarketSummary) -> list[str]:
    """A few sentences for each source, about the first strategy that borrowed."""
    labels = borrowers(summary)
    if not labels:
        return []
    sources = summary["strategies"][labels[0]]["borrowed"]
    return [_lesson(labels[0], name, source) for name, source in sources.items()]


def momentum_caution(summary: MarketSummary) -> str:
    """A caution for a run whose sources favour recent winners, as `history` does."""
    caution = "What MT-EG borrows is mostly momentum, which a list of survivors flatters."
    entries = summary["strategies"]
    for label in borrowers(summary)[:1]:
        sources = entries[label]["borrowed"].values()
        if any(source["years"] and "winners" in _favourite(source) for source in sources):
            return caution
    # A sweep keeps no figures of what its cells borrowed.
    is_sweep = summary.get("kind") == "sweep" and any(one["multitask"] for one in entries.values())
    return caution if is_sweep and HISTORY in summary["options"]["learn_from"] else ""


def borrowing_note(summary: MarketSummary) -> str:
    """The terminal's lines, which are empty if nothing was borrowed."""
    return "\n".join(note(text) for text in lessons(summary))
