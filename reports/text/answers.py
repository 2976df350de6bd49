"""Answers that a summary alone gives, in sentences that the terminal and the pages share."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from mtportfolio.errors import listing
from mtportfolio.reports.text.numbers import Number, counted, interval, points, wealth
from mtportfolio.storage.data import Summary, is_contender, outcome

LEVEL = 0.05  # A p-value below this is more than luck.
_ENDS = {"alone": "no sharing", "pooled": "full sharing"}
_UNFAIR = "where the benchmark misses much of the market."
_HELPED = {
    2: "Yes.",
    1: "Not clearly.",
    0: "It made no difference.",
    -1: "No, though the loss could be luck.",
    -2: "No, it hurt.",
}


class Answer(NamedTuple):
    """A word or two, which may be empty, and the reasons."""

    short: str
    reasons: str

    def __str__(self) -> str:
        return f"{self.short} {self.reasons}".strip()


def clear_sign(figures: Summary, key: str = "edge") -> int:
    """The outcome of a gap whose interval leaves out zero, and otherwise 0."""
    low, high = figures.get(f"{key}_low"), figures.get(f"{key}_high")
    if low is None or high is None or low <= 0 <= high:
        return 0
    sign = outcome(figures[key])
    return sign if sign * low > 0 else 0


def gap_to(other: str, gap: float, low: Number = None, high: Number = None) -> str:
    """Such as "led it-eg by 1.2 points a year (95% interval +0.3 to +2.1)"."""
    if not (sign := outcome(gap)):
        return f"tied with {other}"
    size = points(abs(gap)).lstrip("+")
    ends = "" if low is None else f" (95% interval {interval(low, high)})"
    return f"{'led' if sign > 0 else 'trailed'} {other} by {size} points a year{ends}"


def rivals_of(summary: Summary) -> list[str]:
    """The strategies that somebody could have held in place of the benchmark, best first."""
    entries = summary["strategies"]
    rivals = [
        k for k, entry in entries.items() if is_contender(entry) and k != summary["benchmark"]
    ]
    return sorted(rivals, key=lambda label: -entries[label]["log_wealth"])


def unlisted_benchmark(summary: Summary) -> str:
    """The leader against a benchmark that has no row, and so could not be seen to have won."""
    if summary["benchmark"] in summary["strategies"] or not (rivals := rivals_of(summary)):
        return ""
    entry = summary["strategies"][rivals[0]]
    if entry.get("edge") is None:
        return ""
    other = f"the benchmark, {summary['benchmark']},"
    gap = gap_to(other, entry["edge"], entry.get("edge_low"), entry.get("edge_high"))
    return f"{rivals[0]} {gap.rstrip(',')}."


def ranked(summary: Summary) -> list[str]:
    """A comparison's strategies by rank, and then those that have none."""
    entries = summary["strategies"]
    edges = {label: entry.get("mean_edge", entry["edge"]) for label, entry in entries.items()}
    return sorted(entries, key=lambda label: (not entries[label]["rank"], -edges[label]))


def part_of(summary: Summary) -> str:
    """What a comparison's parts are called."""
    return "span" if summary.get("windows") else "market"


def record(gaps: Sequence[Summary], key: str, noun: str) -> str:
    """Such as "won 2 of 4 markets (1 beyond noise), tied 1 and lost 1 (none beyond noise)"."""
    outcomes, signs = [outcome(one[key]) for one in gaps], [clear_sign(one, key) for one in gaps]
    parts = []
    for verb, sign in (("won", 1), ("tied", 0), ("lost", -1)):
        count, of = outcomes.count(sign), f" of {counted(len(gaps), noun)}" if sign > 0 else ""
        noise = f" ({signs.count(sign) or 'none'} beyond noise)" if sign and count else ""
        parts += [f"{verb} {count}{of}{noise}"] if count or of else []
    return joined(parts)


def joined(parts: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else parts[0]


def _p(value: float) -> str:
    return f"(SPA test, p {'< 0.001' if value < 0.001 else f'= {value:.3f}'})"


def luck(p_value: Number) -> str:
    """What Hansen's test says of the field. It favours a steady lead over a large one."""
    if p_value is None:
        return "No test of luck applies."
    verdict = "every lead over the benchmark could be luck"
    if p_value < LEVEL:
        verdict = "at least one lead over the benchmark is too steady to be luck"
    return f"Allowing for all the strategies tried, {verdict} {_p(p_value)}."


def luck_in(market: Summary) -> str:
    """The same for one market. A lead over an unfair benchmark passes too easily to be tested."""
    if market.get("fair_benchmark"):
        return f"No test of luck over all the strategies counts here, {_UNFAIR}"
    return luck(market["spa_p_value"])


def leader_of(summary: Summary) -> str | None:
    """The rival of the benchmark with the highest mean edge over a comparison's markets."""
    entries = summary["strategies"]
    rivals = [k for k in entries if is_contender(entries[k]) and k != summary["benchmark"]]
    return max(rivals, key=lambda label: entries[label]["mean_edge"], default=None)


def luck_across(summary: Summary) -> Answer:
    """Luck over several markets. The short answer is about the leader's own leads."""
    noun, markets, best = part_of(summary), summary["markets"], leader_of(summary)
    tests = {name: p for name, one in markets.items() if (p := one["spa_p_value"]) is not None}
    unfair = [name for name in tests if markets[name].get("fair_benchmark")]
    fair = {name: p for name, p in tests.items() if name not in unfair}
    apart = f" The test does not count on {listing(unfair, 4)}, {_UNFAIR}" if unfair else ""
    if not fair or best is None:
        return Answer("Not known.", apart.strip() or luck(None))
    passed = [name for name, p in fair.items() if len(tests) * p < LEVEL]  # Bonferroni
    allowing = f"Allowing for all the strategies and {noun}s tried"
    p = "(SPA test)" if unfair else _p(summary["spa_p_value"])
    if not passed:
        return Answer(
            "Yes.", f"{allowing}, every lead over the benchmark could be luck {p}.{apart}"
        )
    where = joined(passed) if len(passed) <= 4 else listing(passed, 4)
    said = f"{allowing}, at least one strategy's lead on {where} is too steady to be luck {p}."
    if not (own := sum(clear_sign(markets[name]["strategies"][best]) > 0 for name in passed)):
        return Answer(f"Yes, for {best}.", f"{said} But that strategy is not {best}.{apart}")
    if len(passed) < len(fair):
        said += " Elsewhere, every lead could be luck."
    doubtful = f"In {len(markets) - own} of {counted(len(markets), noun)}."
    return Answer(doubtful if own < len(markets) else "Unlikely.", said + apart)


def _by_learner(summary: Summary) -> dict[str, list[Summary]]:
    """Each shared learner's gaps. MT-EG comes first, and so does the gap to no sharing."""
    found: dict[str, list[Summary]] = {}
    for gap in sorted(
        summary.get("sharing") or [],
        key=lambda gap: (summary["strategies"][gap["strategy"]]["strategy"] != "mt-eg", gap["end"]),
    ):
        found.setdefault(gap["strategy"], []).append(gap)
    return found


def end_of(gap: Summary) -> str:
    """What a shared learner is set against, such as "it-eg (no sharing)"."""
    return f"{gap['against']} ({_ENDS[gap['end']]})"


def _judged(gaps: Sequence[Summary], short: str, reasons: str) -> Answer:
    """Only a gap to the same learner with no sharing answers the question."""
    if not all(gap["like_for_like"] for gap in gaps):
        return Answer("Not known.", f"{reasons} They differ in more than how much they share.")
    if gaps[0]["end"] != "alone":
        return Answer("Not known.", f"{reasons} This run has no such learner without sharing.")
    return Answer(short, reasons)


def sharing(summary: Summary) -> list[Answer]:
    """Whether sharing helped each learner that shares."""
    found = []
    for label, gaps in _by_learner(summary).items():
        first = gaps[0]
        short = _HELPED[outcome(first["gap"]) + clear_sign(first, "gap")]
        parts = [gap_to(end_of(one), one["gap"], one["gap_low"], one["gap_high"]) for one in gaps]
        found.append(_judged(gaps, short, f"{label} {', and '.join(parts)}."))
    return found


def sharing_across(summary: Summary) -> list[Answer]:
    """The same for the first such learner, over several markets."""
    each = [found for one in summary["markets"].values() if (found := _by_learner(one))]
    if not each:
        return []
    label, noun = next(iter(each[0])), part_of(summary)
    by_end = list(zip(*(found[label] for found in each), strict=True))
    reasons = " ".join(
        f"Against {end_of(gaps[0])}, {label} {record(gaps, 'gap', noun)}, with a mean gap of "
        f"{points(fmean(one['gap'] for one in gaps))} points a year."
        for gaps in by_end
    )
    signs = [clear_sign(gap, "gap") for gap in by_end[0]]
    if outcome(fmean(gap["gap"] for gap in by_end[0])) <= 0:
        short = "Not on average."
    else:
        short = "Yes." if min(signs) > 0 else "In places." if max(signs) > 0 else "Not clearly."
    return [_judged([gaps[0] for gaps in by_end], short, reasons)]


def fair_edge(summary: Summary, label: str) -> float | None:
    """A strategy's edge over the fair benchmark, where there is one."""
    entry, fair = summary["strategies"][label], summary.get("fair_benchmark")
    if "fair_edge" in entry or not fair or not fair["final_wealth"]:
        return entry.get("fair_edge")
    return (entry["log_wealth"] - math.log(fair["final_wealth"])) / summary["years"]


def unfairness(summary: Summary) -> str:
    """Where buy and hold misses much of the market: how much, and what a fair benchmark made."""
    if not (fair := summary.get("fair_benchmark")):
        return ""
    return (
        f"{summary['benchmark']} never buys later listings, so it missed {fair['missed']:.0%} of "
        f"the listed assets on average. The fair benchmark, {fair['label']}, buys them and ended "
        f"at {wealth(fair['final_wealth'])}."
    )


def fairness(summary: Summary) -> str:
    """The same, and the leader against the fair benchmark."""
    if not (said := unfairness(summary)):
        return ""
    fair = summary["fair_benchmark"]
    rivals = [label for label in rivals_of(summary) if label != fair["label"]]
    if not rivals or (edge := fair_edge(summary, rivals[0])) is None:
        return said
    ends = (summary["strategies"][rivals[0]].get(f"fair_edge_{end}") for end in ("low", "high"))
    return f"{said} {rivals[0]} {gap_to('it', edge, *ends)}."


def fairness_across(summary: Summary) -> str:
    """The same over several markets, for the strategy with the highest mean edge."""
    best, markets = leader_of(summary), summary["markets"]
    unfair = [name for name, market in markets.items() if market.get("fair_benchmark")]
    if not unfair or best is None:
        return ""
    own = [market["strategies"][best] for market in markets.values()]
    mean = fmean(entry.get("fair_edge", entry["edge"]) for entry in own)
    return (
        f"On {listing(unfair, 4)}, {summary['benchmark']} misses much of the market, as it never "
        f"buys later listings. With a fair benchmark that buys them, the mean edge of {best} is "
        f"{points(mean)} points a year."
    )
