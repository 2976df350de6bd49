"""Answers that a summary alone gives, in sentences that the terminal and the pages share."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from mtportfolio.errors import listing
from mtportfolio.reports.text.numbers import Number, counted, interval, points
from mtportfolio.reports.text.phrases import joined
from mtportfolio.storage.ranking import is_contender, outcome, ranks
from mtportfolio.storage.summaries import ComparisonSummary, Entry, MarketSummary, SharingGap

SIGNIFICANCE = 0.05  # A p-value below this is more than luck.
RANK_RULE = "Ranks follow the edge as it is printed, and equal edges share a rank."
_MAX_NAMED = 4  # Markets in one sentence
_ENDS = {"alone": "no sharing", "pooled": "full sharing"}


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
    """A strategy's gap to the benchmark. It is 0, with no interval, if it was not measured."""
    return Gap(entry.get("edge", 0.0), entry.get("edge_low"), entry.get("edge_high"))


def gap_of(sharing: SharingGap) -> Gap:
    """A shared learner's gap to one of its ends."""
    return Gap(sharing["gap"], sharing["gap_low"], sharing["gap_high"])


def rivals_of(summary: MarketSummary) -> list[str]:
    """The strategies that somebody could have held in place of the benchmark, best first."""
    entries = summary["strategies"]
    contenders = [label for label, entry in entries.items() if is_contender(entry)]
    rivals = [label for label in contenders if label != summary["benchmark"]]
    return sorted(rivals, key=lambda label: -entries[label]["log_wealth"])


def unlisted_benchmark(summary: MarketSummary) -> str:
    """The leader against a benchmark that has no row, and so could not be seen to have won."""
    rivals = rivals_of(summary)
    if summary["benchmark"] in summary["strategies"] or not rivals:
        return ""
    entry = summary["strategies"][rivals[0]]
    if "edge" not in entry:
        return ""
    gap = edge_of(entry).against(f"the benchmark, {summary['benchmark']},")
    return f"{rivals[0]} {gap.rstrip(',')}."


def _in_order(edges: dict[str, float], contenders: list[str]) -> dict[str, int | None]:
    ranked = ranks({label: edges[label] for label in contenders})
    order = sorted(edges, key=lambda label: (label not in ranked, -edges[label]))
    return {label: ranked.get(label) for label in order}


def ranking_in(market: MarketSummary) -> dict[str, int | None]:
    """Each strategy's rank in one market of a comparison, best first. Some have none."""
    entries = market["strategies"]
    edges = {label: entry["edge"] for label, entry in entries.items()}
    return _in_order(edges, [label for label in entries if is_contender(entries[label])])


def ranking_across(summary: ComparisonSummary) -> dict[str, int | None]:
    """The same over all the markets, by the mean edge."""
    standings = summary["strategies"]
    edges = {label: standing["mean_edge"] for label, standing in standings.items()}
    return _in_order(edges, [label for label in standings if is_contender(standings[label])])


def rivals_across(summary: ComparisonSummary) -> list[str]:
    """The ranked strategies but for the benchmark, best first."""
    ranking = ranking_across(summary)
    return [label for label, rank in ranking.items() if rank and label != summary["benchmark"]]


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


def _spa_test(p_value: float) -> str:
    if p_value < 0.001:
        return "(SPA test, p < 0.001)"
    return f"(SPA test, p = {p_value:.3f})"


def luck(p_value: Number) -> str:
    """What Hansen's test says of the field. It favours a steady lead over a large one."""
    if p_value is None:
        return "No test of luck applies."
    verdict = "every lead over the benchmark could be luck"
    if p_value < SIGNIFICANCE:
        verdict = "at least one lead over the benchmark is too steady to be luck"
    return f"Allowing for all the strategies tried, {verdict} {_spa_test(p_value)}."


def luck_across(summary: ComparisonSummary) -> Answer:
    """Luck over several markets. The short answer is about the leader's own leads."""
    markets = summary["markets"]
    rivals = rivals_across(summary)
    if summary["spa_p_value"] is None or not rivals:
        return Answer("Not known.", luck(None))
    p_values = {name: market.get("spa_p_value") for name, market in markets.items()}
    tests = {name: p for name, p in p_values.items() if p is not None}
    passed = [name for name, p in tests.items() if len(tests) * p < SIGNIFICANCE]  # Bonferroni
    allowing = f"Allowing for all the strategies and {part_of(summary)}s tried"
    test = _spa_test(summary["spa_p_value"])
    if not passed:
        return Answer("Yes.", f"{allowing}, every lead over the benchmark could be luck {test}.")
    where = joined(passed) if len(passed) <= _MAX_NAMED else listing(passed, _MAX_NAMED)
    said = f"{allowing}, at least one strategy's lead on {where} is too steady to be luck {test}."
    best = rivals[0]
    own = [name for name in passed if edge_of(markets[name]["strategies"][best]).clear_sign > 0]
    if not own:
        return Answer(f"Yes, for {best}.", f"{said} But that strategy is not {best}.")
    if len(passed) < len(tests):
        said += " Elsewhere, every lead could be luck."
    if len(own) == len(markets):
        return Answer("Unlikely.", said)
    doubtful = len(markets) - len(own)
    return Answer(f"In {doubtful} of {counted(len(markets), part_of(summary))}.", said)


def _by_learner(summary: MarketSummary) -> dict[str, list[SharingGap]]:
    """Each shared learner's gaps. MT-EG comes first, and so does the gap to no sharing."""

    def order(gap: SharingGap) -> tuple[bool, str]:
        return summary["strategies"][gap["strategy"]]["strategy"] != "mt-eg", gap["end"]

    found: dict[str, list[SharingGap]] = {}
    for gap in sorted(summary.get("sharing", []), key=order):
        found.setdefault(gap["strategy"], []).append(gap)
    return found


def end_of(gap: SharingGap) -> str:
    """What a shared learner is set against, such as "it-eg (no sharing)"."""
    return f"{gap['against']} ({_ENDS[gap['end']]})"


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


def sharing(summary: MarketSummary) -> list[Answer]:
    """Whether sharing helped each learner that shares."""
    found = []
    for label, gaps in _by_learner(summary).items():
        parts = [gap_of(gap).against(end_of(gap)) for gap in gaps]
        found.append(_judged(gaps, _helped(gap_of(gaps[0])), f"{label} {', and '.join(parts)}."))
    return found


def _helped_across(gaps: Sequence[Gap]) -> str:
    signs = [gap.clear_sign for gap in gaps]
    if outcome(fmean(gap.size for gap in gaps)) <= 0:
        return "Not on average."
    if min(signs) > 0:
        return "Yes."
    if max(signs) > 0:
        return "In places."
    return "Not clearly."


def sharing_across(summary: ComparisonSummary) -> list[Answer]:
    """The same for the first such learner, over several markets."""
    each = [found for found in map(_by_learner, summary["markets"].values()) if found]
    if not each:
        return []
    label = next(iter(each[0]))
    by_end = list(zip(*(found[label] for found in each), strict=True))
    reasons = []
    for in_markets in by_end:
        gaps = [gap_of(one) for one in in_markets]
        mean = points(fmean(gap.size for gap in gaps))
        reasons.append(
            f"Against {end_of(in_markets[0])}, {label} {record(gaps, part_of(summary))}, with a "
            f"mean gap of {mean} points a year."
        )
    short = _helped_across([gap_of(one) for one in by_end[0]])
    return [_judged([in_markets[0] for in_markets in by_end], short, " ".join(reasons))]
