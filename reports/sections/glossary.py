"""What the names on the first screen mean."""

from collections.abc import Mapping, Sequence

from mtportfolio.reports.html.blocks import Block, Glossary
from mtportfolio.storage.data import Summary

_METHODS = {"eg": "exponentiated gradient", "ogd": "online gradient descent"}
_ENDS = {"it": "each task learns alone", "st": "all tasks learn as one"}
_OTHERS = {
    "mt-eg-auto": "is a multitask learner that starts near buy and hold and learns how fast to "
    "trade.",
    "buy-and-hold": "buys equal amounts and keeps them.",
    "ucrp": "keeps equal weights.",
}


def glossary(summaries: Sequence[Summary], more: Mapping[str, str] | None = None) -> list[Block]:
    """The paper's strategies and the usual benchmarks, as far as the runs have them."""
    names = {entry["strategy"] for one in summaries for entry in one["strategies"].values()}
    names |= {one["benchmark"] for one in summaries}
    kinds = dict.fromkeys(one["turns"] or "group of assets" for one in summaries)
    tasks = f"each {' or '.join(kinds)}"
    found = dict(more or {})
    for short, method in _METHODS.items():
        if (shared := f"mt-{short}" in names) and "mt-eg" in found:
            found[f"mt-{short}"] = f"is like mt-eg, but learns by {method}."
        elif shared:
            found[f"mt-{short}"] = (
                f"(multitask {method}) learns how to invest in {tasks}, called a task, and shares "
                "what it learns between tasks."
            )
        for prefix, how in _ENDS.items():
            if f"{prefix}-{short}" in names:
                what = "is the same, but" if shared else f"learns by {method}, and"
                found[f"{prefix}-{short}"] = f"{what} {how}."
    found |= {name: meaning for name, meaning in _OTHERS.items() if name in names}
    return [Glossary(found)] if found else []
