"""What the names on the first screen mean."""

from collections.abc import Iterable, Mapping, Sequence

from mtportfolio.reports.html.blocks import Block, Glossary
from mtportfolio.reports.text.phrases import sentences
from mtportfolio.storage.summaries import Entry, MarketSummary

_METHODS = {"eg": "exponentiated gradient", "ogd": "online gradient descent"}
_ENDS = {"it": "each task learns alone", "st": "all tasks learn as one"}
_BENCHMARKS = {
    "fixed-mix": "goes back to the weights that it was given at each rebalance.",
    "glide": "moves from one mix to another in a straight line over the years.",
    "buy-and-hold": "buys equal amounts and keeps them.",
    "ucrp": "keeps equal weights.",
}
_RANKINGS = ("ranked", "momentum")
_MAX_WINNERS = 6  # Of many markets or spans, whose names are explained


def _learners(names: set[str], tasks: str) -> dict[str, str]:
    """The paper's strategies among these names, each told from the ones before it."""
    found = {}
    for short, method in _METHODS.items():
        shared = f"mt-{short}"
        if shared in names and "mt-eg" in found:
            found[shared] = f"is like mt-eg, but learns by {method}."
        elif shared in names:
            found[shared] = (
                f"(multitask {method}) learns how to invest in {tasks}, called a task, and shares "
                "what it learns between tasks."
            )
        what = "is the same, but" if shared in names else f"learns by {method}, and"
        for prefix, how in _ENDS.items():
            if f"{prefix}-{short}" in names:
                found[f"{prefix}-{short}"] = f"{what} {how}."
    return found


def known_names(names: set[str], tasks: str = "each group of assets") -> dict[str, str]:
    """The meanings of the paper's strategies and the usual benchmarks among these names."""
    usual = {name: meaning for name, meaning in _BENCHMARKS.items() if name in names}
    return _learners(names, tasks) | usual


def _sides(entry: Entry) -> str:
    """What the parameters of a ranking change in its usual description."""
    parameters = entry["parameters"]
    if entry["strategy"] not in _RANKINGS:
        return ""
    said = []
    if parameters.get("side") == "low":
        said.append("Here it takes the lowest scores instead.")
    if short := parameters.get("short"):
        said.append(
            f"It is {parameters['long']:.0%} long in those, and {short:.0%} short in the other end "
            "of the ranking."
        )
    if parameters.get("within") == "group":
        said.append("It ranks within each group.")
    return sentences(*said)


def glossary(
    summaries: Sequence[MarketSummary],
    leaders: Iterable[str],
    more: Mapping[str, str] | None = None,
) -> list[Block]:
    """The winners, the paper's strategies and the usual benchmarks, as far as the runs have them.

    Args:
        summaries: The markets of the runs.
        leaders: The labels of the winners.
        more: Further names with their meanings, which come first.
    """
    entries = {label: one for summary in summaries for label, one in summary["strategies"].items()}
    names = {entry["strategy"] for entry in entries.values()}
    names |= {summary["benchmark"] for summary in summaries}
    kinds = dict.fromkeys(summary["turns"] or "group of assets" for summary in summaries)
    known = {**(more or {}), **known_names(names, f"each {' or '.join(kinds)}")}

    explained = {}
    for label in list(dict.fromkeys(leaders))[:_MAX_WINNERS]:
        entry = entries[label]
        if label.partition(":")[0] in known:
            continue
        if entry["strategy"] in known:
            explained[label] = f"is {entry['strategy']}."
        elif about := entry.get("about"):
            explained[f"{label}:"] = sentences(f"{about}.", _sides(entry))
    found = explained | known
    return [Glossary(found)] if found else []
