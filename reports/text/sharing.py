"""Did sharing help? Where a run borrows, the answer has two steps."""

from collections.abc import Sequence
from statistics import fmean

from mtportfolio.reports.text.answers import Answer, Gap, part_of, record
from mtportfolio.reports.text.numbers import interval, points, wealth
from mtportfolio.reports.text.phrases import joined
from mtportfolio.storage.summaries import (
    ComparisonSummary,
    Entry,
    MarketSummary,
    SharingGap,
    SharingStep,
)
from mtportfolio.storage.verdict import outcome

SHARING = "Did sharing help?"
_ENDS = {"alone": "no sharing", "pooled": "full sharing"}
STEPS = {"groups": "Sharing among the groups", "borrowing": "Borrowing"}


def gap_of(sharing: SharingGap | SharingStep) -> Gap:
    """A shared learner's gap to one of its ends, or that of one step."""
    return Gap(sharing["gap"], sharing["gap_low"], sharing["gap_high"])


def end_of(gap: SharingGap) -> str:
    """What a shared learner is set against, such as "it-eg (no sharing)"."""
    return f"{gap['against']} ({_ENDS[gap['end']]})"


def _mt_eg_first(summary: MarketSummary, labels: Sequence[str]) -> list[str]:
    return sorted(labels, key=lambda label: summary["strategies"][label]["strategy"] != "mt-eg")


def learners_in_steps(summary: MarketSummary) -> list[str]:
    """The learners that both share and borrow."""
    entries = summary["strategies"]
    return _mt_eg_first(summary, [label for label in entries if entries[label].get("steps")])


def _by_learner(summary: MarketSummary) -> dict[str, list[SharingGap]]:
    """Each shared learner's gaps, of which that to no sharing comes first."""
    gaps = sorted(summary.get("sharing", []), key=lambda gap: gap["end"])
    labels = _mt_eg_first(summary, [gap["strategy"] for gap in gaps])
    return {label: [gap for gap in gaps if gap["strategy"] == label] for label in labels}


def _judged(gaps: Sequence[SharingGap], short: str, reasons: str) -> Answer:
    """Only a gap to the same learner with no sharing answers the question."""
    if not all(gap["like_for_like"] for gap in gaps):
        return Answer("Not known.", f"{reasons} They differ in more than how much they share.")
    if gaps[0]["end"] != "alone":
        return Answer("Not known.", f"{reasons} This run has no such learner without sharing.")
    return Answer(short, reasons)


def _helped(gap: Gap) -> str:
    if gap.clear_sign > 0:
        return "Yes."
    if gap.clear_sign < 0:
        return "No, it hurt."
    if outcome(gap.size) > 0:
        return "Not clearly."
    if outcome(gap.size) < 0:
        return "No, though the loss could be luck."
    return "It made no difference."


def _helped_across(gaps: Sequence[Gap]) -> str:
    signs = [gap.clear_sign for gap in gaps]
    if outcome(fmean(gap.size for gap in gaps)) <= 0:
        return "Not on average."
    if min(signs) > 0:
        return "Yes."
    if max(signs) > 0:
        return "In places."
    return "Not clearly."


def _each_step(answers: dict[str, str]) -> str:
    """Such as "Among the groups: not clearly. Borrowing: yes."."""
    subjects = {"groups": "Among the groups", "borrowing": "Borrowing"}
    return " ".join(f"{subjects[step]}: {short.lower()}" for step, short in answers.items())


def _in_steps(label: str, entry: Entry) -> Answer:
    steps = entry["steps"]
    alone = next(iter(steps.values()))["before"]
    said = [f"Alone, {label} would have turned 1 into {wealth(alone)}."]
    subjects = STEPS | {"borrowing": f"Borrowing from {joined(list(entry['borrowed']))}"}
    for name, step in steps.items():
        size = f"{points(step['gap'])} points a year"
        if step["gap_low"] is not None:
            size += f", 95% interval {interval(step['gap_low'], step['gap_high'])}"
        said.append(f"{subjects[name]} took it to {wealth(step['after'])} ({size}).")
    short = _each_step({name: _helped(gap_of(step)) for name, step in steps.items()})
    return Answer(short, " ".join(said))


def sharing(summary: MarketSummary) -> list[Answer]:
    """Whether sharing helped each learner that shares."""
    if labels := learners_in_steps(summary):
        return [_in_steps(label, summary["strategies"][label]) for label in labels]
    found = []
    for label, gaps in _by_learner(summary).items():
        parts = [gap_of(gap).against(end_of(gap)) for gap in gaps]
        short = _helped(gap_of(gaps[0]))
        if gap_of(gaps[0]).clear_sign > 0 > gap_of(gaps[-1]).clear_sign:
            short = "Yes, but full sharing did better."
        found.append(_judged(gaps, short, f"{label} {', and '.join(parts)}."))
    return found


def _mean_gap(gaps: Sequence[Gap]) -> str:
    return f"with a mean gap of {points(fmean(gap.size for gap in gaps))} points a year"


def _steps_across(summary: ComparisonSummary, label: str) -> Answer:
    by_step: dict[str, list[Gap]] = {name: [] for name in STEPS}
    for market in summary["markets"].values():
        for name, step in market["strategies"][label].get("steps", {}).items():
            by_step[name].append(gap_of(step))
    by_step = {name: gaps for name, gaps in by_step.items() if gaps}
    reasons = [
        f"For {label}, {STEPS[name].lower()} {record(gaps, part_of(summary))}, {_mean_gap(gaps)}."
        for name, gaps in by_step.items()
    ]
    short = _each_step({name: _helped_across(gaps) for name, gaps in by_step.items()})
    return Answer(short, " ".join(reasons))


def sharing_across(summary: ComparisonSummary) -> list[Answer]:
    """The same for the first such learner, over several markets."""
    markets = summary["markets"].values()
    in_steps = [label for market in markets for label in learners_in_steps(market)]
    if in_steps:
        return [_steps_across(summary, in_steps[0])]
    each = [found for found in map(_by_learner, markets) if found]
    if not each:
        return []
    label = next(iter(each[0]))
    by_end = list(zip(*(found[label] for found in each), strict=True))
    reasons = []
    for in_markets in by_end:
        gaps = [gap_of(one) for one in in_markets]
        reasons.append(
            f"Against {end_of(in_markets[0])}, {label} {record(gaps, part_of(summary))}, "
            f"{_mean_gap(gaps)}."
        )
    short = _helped_across([gap_of(one) for one in by_end[0]])
    return [_judged([in_markets[0] for in_markets in by_end], short, " ".join(reasons))]
