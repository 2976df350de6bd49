"""The sentences at the top of a page. They claim no more than the summary's figures show."""

from collections.abc import Sequence

from mtportfolio.notices import notices_in
from mtportfolio.reports.html.blocks import Block, Bullets, Text
from mtportfolio.reports.html.tables import SAME
from mtportfolio.reports.text.answers import luck
from mtportfolio.reports.text.numbers import counted, from_log, points, wealth
from mtportfolio.reports.view import View
from mtportfolio.storage.data import Summary


def ended(view: View, label: str) -> str:
    """The final wealth of a strategy or the benchmark."""
    if entry := view.entries.get(label):
        return from_log(entry["log_wealth"], entry["final_wealth"])
    return from_log(float(view.logs[label][-1]))


def _lead_of(view: View, label: str, other: str) -> float:
    """The gap in log wealth, or 0 if it is too small to show."""
    gap = float(view.logs[label][-1] - view.logs[other][-1])
    return 0.0 if ended(view, label) == ended(view, other) else gap


def _winner(view: View) -> str:
    benchmark = view.benchmark
    against = f"{ended(view, benchmark)} for the benchmark, {view.name(benchmark)}"
    rivals = [label for label in view.contenders if label != benchmark]
    if not view.contenders:
        return "Every strategy here uses hindsight, so nobody could have held it and none won."
    if not rivals:
        return f"{benchmark}, the benchmark, turned 1 into {ended(view, benchmark)} after fees."
    best, lead = rivals[0], _lead_of(view, rivals[0], benchmark)
    result = f"turned 1 into {ended(view, best)} after fees, against {against}."
    if len(rivals) == 1:
        verb = "beat" if lead > SAME else "lost to" if lead < -SAME else "tied with"
        return f"{best} {verb} the benchmark: it {result}"
    if lead <= SAME:
        return f"No strategy beat the benchmark. The closest, {best}, {result}"
    if tied := [label for label in rivals[1:] if _lead_of(view, best, label) <= SAME]:
        return f"{best} tied for the highest with {', '.join(tied)}: each {result}"
    return f"{best} ended highest: it {result}"


def evidence(view: View, label: str) -> str | None:
    """Whether a strategy's difference from the benchmark is within noise."""
    entry = view.entries[label]
    if label == view.benchmark or abs(_lead_of(view, label, view.benchmark)) <= SAME:
        return None
    if entry.get("edge_low") is None:
        why = "there are too few periods" if "edge" in entry else "this run computed no intervals"
        return f"Whether {label}'s difference from the benchmark is noise is not known: {why}."
    low, high, ahead = entry["edge_low"], entry["edge_high"], entry["edge"] > 0
    gap = f"{points(abs(entry['edge'])).lstrip('+')} points a year"
    clear = low > 0 if ahead else high < 0
    alone = "Taken alone, that" if len({*view.contenders} - {view.benchmark}) > 1 else "That"
    return (
        f"{label} {'led' if ahead else 'trailed'} the benchmark by {gap}, with a 95% interval for "
        f"its edge of {points(low)} to {points(high)}. "
        + (f"{alone} is more than noise in this sample." if clear else "That is within noise.")
    )


def _selection(view: View, rivals: list[str]) -> str | None:
    if not rivals or _lead_of(view, rivals[0], view.benchmark) <= SAME:
        return None
    if view.summary.get("spa_p_value") is not None:
        return luck(view.summary["spa_p_value"])
    if len(rivals) > 1 and (view.entries[rivals[0]].get("edge_low") or 0) > 0:
        return f"The interval does not allow for picking the best of {len(rivals)}."
    return None


def _some(view: View, labels: list[str]) -> str:
    if len(labels) > 3:
        return counted(len(labels), "strategy", "strategies")
    *first, last = (f"{label} ({ended(view, label)})" for label in labels)
    return f"{', '.join(first)} and {last}" if first else last


def _multitask(view: View) -> str | None:
    """How MT-EG fared against every other strategy that could have been held."""
    own = next(
        (k for k in view.labels if view.entries[k]["strategy"] == "mt-eg" and k in view.contenders),
        None,
    )
    others = [k for k in view.logs if k != own and not view.is_hindsight(k)]
    if own is None or set(others) <= {view.benchmark}:
        return None
    others.sort(key=lambda label: -view.logs[label][-1])
    above = [label for label in others if _lead_of(view, label, own) > SAME]
    below = [label for label in others if _lead_of(view, own, label) > SAME]
    level = [label for label in others if label not in above + below]
    groups = {"lost to": above, "tied with": level, "beat": below}
    parts = [f"{verb} {_some(view, labels)}" for verb, labels in groups.items() if labels]
    return (
        f"{own} ({ended(view, own)}) {', and '.join(parts)}. Only gaps to the benchmark are "
        "tested, so the others may be noise."
    )


def _fragility(view: View, label: str) -> str | None:
    entry, lag = view.entries[label], view.summary["options"]["lag"]
    other = entry.get("other_lag")
    if lag == 0 and other and other["final_wealth"] is not None:
        gone = ", and has no edge" if other["edge"] <= SAME < entry["edge"] else ""
        return f"With a lag of one period, {label} ends at {wealth(other['final_wealth'])}{gone}."
    if (fee := entry.get("break_even_fee_bps")) and _lead_of(view, label, view.benchmark) > SAME:
        own = view.summary["options"]["fee_bps"]
        return f"{label}'s edge is gone at a fee of {fee:,.0f} bp a side. This run pays {own:g}."
    return None


def cautions(summary: Summary) -> list[Block]:
    """What flatters the result, for the top of a page."""
    notices = notices_in(summary)
    grave: list[str] = [one for one in notices if one.severity == "serious"]
    grave += [one for one in notices if one.severity == "caution"][:2]
    if rest := len(notices) - len(grave):
        grave.append(f"Read {counted(rest, 'more notice' if grave else 'notice')} under Inputs.")
    if (summary["years"] or 1) < 0.98:
        grave.insert(0, "The run is shorter than a year, so its annual figures are extrapolated.")
    if summary["options"]["lag"] == 0:
        grave.insert(0, "Lag 0 is idealised: it trades at the very close just seen, as nobody can.")
    if summary["options"]["fee_bps"] == 0:
        grave.insert(0, "Trading is free in this run.")
    return [Text(" ".join(grave), "warning")] if grave else []


def verdict(view: View, more: Sequence[str] = ()) -> list[Block]:
    """Who won, whether it could be noise, and how MT-EG did."""
    rivals = [label for label in view.contenders if label != view.benchmark]
    found = []
    if rivals:
        first = " ".join(filter(None, [evidence(view, rivals[0]), _selection(view, rivals)]))
        found = [first, _multitask(view), _fragility(view, rivals[0])]
    sentences = [sentence for sentence in (*found, *more) if sentence]
    bullets: list[Block] = [Bullets(sentences)] if sentences else []
    return [Text(_winner(view), "lead"), *bullets, *cautions(view.summary)]
