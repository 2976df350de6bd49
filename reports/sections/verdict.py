"""The answers at the top of a page. They claim no more than the summary's figures show."""

from mtportfolio.notices import (
    SIGNAL_LOOK_AHEAD,
    SURVIVORSHIP,
    TABLE_LOOK_AHEAD,
    Notice,
    notices_in,
)
from mtportfolio.reports.html.blocks import Answers, Block, Text
from mtportfolio.reports.sections import capacity
from mtportfolio.reports.text import answers
from mtportfolio.reports.text.answers import LEVEL, Answer, clear_sign, gap_to, joined
from mtportfolio.reports.text.numbers import chance, counted, wealth
from mtportfolio.reports.view import View
from mtportfolio.storage.data import Summary, outcome

WHO, LUCK, SHARING = "Who won?", "Could it be luck?", "Did sharing help?"


def _standing(view: View, named: list[str]) -> str:
    """Where MT-EG came, unless it has been named already."""
    own = [label for label in view.rivals if view.entries[label]["strategy"] == "mt-eg"]
    if not own or own[0] in named:
        return ""
    field = [label for label in view.logs if not view.is_hindsight(label) and label != view.index]
    place = 1 + sum(outcome(view.gap(label, own[0])) > 0 for label in field)
    side = ("level with", "ahead of", "behind")[outcome(view.gap(own[0], view.benchmark))]
    return (
        f"{own[0]} ended at {view.ended(own[0])}, in place {place} of {len(field)} and {side} the "
        "benchmark."
    )


def _winner(view: View) -> Answer:
    benchmark, rivals = view.benchmark, view.rivals
    if not view.contenders:
        return Answer("Nobody.", "Nobody could have held any of these, so none won.")
    if not rivals:
        alone = f"{view.contenders[0]} turned 1 into {view.ended(view.contenders[0])} after costs."
        return Answer("There was no contest.", f"{alone} {answers.unfairness(view.summary)}")
    best = rivals[0]
    tied = [label for label in rivals if not outcome(view.gap(best, label))]
    lead, who = outcome(view.gap(best, benchmark)), "It"
    if lead > 0 and view.fair and outcome(view.gap(best, view.fair)) <= 0:
        short, who, tied = "No strategy beat the fair benchmark.", best, [best]
    elif lead < 0:
        short, tied = "No strategy beat the benchmark.", [best]
        who = f"The closest, {best}," if len(rivals) > 1 else best
    elif lead == 0:
        short, tied = f"{best} tied with the benchmark.", [best]
    elif len(tied) > 1:
        short = f"{joined(tied) if len(tied) < 4 else counted(len(tied), 'strategy', 'strategies')}"
        short, who = f"{short} tied.", best
    else:
        short = f"{best}."
    reasons = [
        f"{who} turned 1 into {view.ended(best)} after costs, against {view.ended(benchmark)} for "
        f"the benchmark, {view.name(benchmark)}.",
        answers.unfairness(view.summary),
        _standing(view, tied[:3]),
    ]
    if view.index and view.index != benchmark:
        higher = " higher," * (outcome(view.gap(view.index, best)) > 0)
        reasons.append(f"The index ended{higher} at {view.ended(view.index)}.")
    return Answer(short, " ".join(filter(None, reasons)))


def _after_selection(view: View, said: str) -> Answer:
    """A clear lead may be only the luckiest of several."""
    count, p_value = len(view.rivals), view.summary.get("spa_p_value")
    deflated = view.entries[view.rivals[0]].get("deflated_sharpe_vs_benchmark")
    if count == 1:
        return Answer("Unlikely.", said)
    if view.fair or (p_value is None and deflated is None):
        return Answer("Possibly.", f"{said} It does not allow for picking the best of {count}.")
    if p_value is not None and (p_value >= LEVEL or deflated is None):
        return Answer(
            "Unlikely." if p_value < LEVEL else "Possibly.", f"{said} {answers.luck(p_value)}"
        )
    # Hansen's test may pass on another strategy's lead, so the leader must pass its own as well.
    passes = (deflated or 0) > 1 - LEVEL
    said += (
        f" The lead {'also passes' if passes else 'fails'} a test that allows for picking the best "
        f"of {count} (deflated Sharpe {chance(deflated)})."
    )
    if not passes and p_value is not None:
        said += f" Another test is less strict. {answers.luck(p_value)}"
    return Answer("Unlikely." if passes else "Possibly.", said)


def _is_look_ahead(notice: Notice) -> bool:
    return notice.code in (SIGNAL_LOOK_AHEAD, TABLE_LOOK_AHEAD)


def _luck(view: View) -> Answer | None:
    """Whether the leader's gap is within noise. A fair benchmark is the one that counts."""
    if not view.rivals:
        return None
    best, entry = view.rivals[0], view.entries[view.rivals[0]]
    key, other = ("fair_edge", "the fair benchmark") if view.fair else ("edge", "the benchmark")
    gap = view.gap(best, view.fair or view.benchmark)
    if not outcome(gap):
        return Answer("There is no lead to test.", f"{best} tied with {other}.")
    said = f"{best} {gap_to(other, gap, entry.get(f'{key}_low'), entry.get(f'{key}_high'))}."
    if entry.get(f"{key}_low") is None:
        why = "There are too few periods for" if key in entry else "This run was saved without"
        return Answer("Not known.", f"{said} {why} an interval.")
    if not clear_sign(entry, key):
        return Answer("Yes.", f"{said} The interval includes zero, so that is within noise.")
    said += " The interval leaves out zero."
    if gap > 0 and any(map(_is_look_ahead, notices_in(view.summary))):
        return Answer("Not known.", f"{said} But the run probably has look-ahead: see below.")
    return _after_selection(view, said) if gap > 0 else Answer("Unlikely.", said)


def _sharing(view: View) -> Answer | None:
    if tested := answers.sharing(view.summary):
        return tested[0]
    if not view.learners:
        return None
    if not view.shares:
        return Answer("Nothing was shared.", "Only one task learns. --tasks makes more.")
    label = view.learners[0]
    ends = [wealth(point["final_wealth"]) for point in view.entries[label].get("by_sigma") or []]
    said = ends and (
        f"{label} ended at {view.ended(label)}, against {ends[0]} with no sharing and {ends[-1]} "
        "with full sharing. "
    )
    alone = f"{label}:b=0" if label == view.entries[label]["strategy"] else "the same with b=0"
    advice = f"To test that, add {'it-eg' if label == 'mt-eg' else alone}, which shares nothing."
    if "sharing" not in view.summary:
        advice = "This run was saved before such gaps had intervals."
    return Answer("Not tested.", f"{said or ''}{advice}")


def _cautions(summary: Summary) -> list[str]:
    notices, options = notices_in(summary), summary["options"]
    kinds: dict[str, Notice] = {}
    for notice in sorted(notices, key=_is_look_ahead, reverse=True):
        # Only the first of each kind. Release 0.1 saved no kinds.
        kinds.setdefault(notice if notice.code == "other" else notice.code, notice)
    grave: list[str] = [one for one in kinds.values() if one.severity == "serious"]
    grave += [one for one in kinds.values() if one.severity == "caution"][: max(0, 2 - len(grave))]
    rest = len(notices) - len(grave) if grave else 0
    if not {SURVIVORSHIP, "delisted", "left"} & set(kinds):
        grave.append("If the data leaves out assets that failed, every result here is too high.")
    if rest:
        grave.append(f"Read {counted(rest, 'more notice')} under Inputs.")
    if (summary["years"] or 1) < 0.98:
        grave.insert(0, "The run is shorter than a year, so its annual figures are extrapolated.")
    if options["lag"] == 0:
        grave.insert(0, "Lag 0 is idealised: it trades at the very close just seen, as nobody can.")
    if not any(options[cost] for cost in ("fee_bps", "asset_fees", "aum")):
        grave.insert(0, "Trading is free in this run.")
    return grave


def cautions(*summaries: Summary) -> list[Block]:
    """What flatters the result, for the top of a page. Of several runs, what flatters them all."""
    first, *others = map(_cautions, summaries)
    grave = [said for said in first if all(said in own for own in others)]
    return [Text("\n".join(grave), "warning")] if grave else []


def verdict(view: View) -> Answers:
    """Who won, whether it could be luck, whether sharing helped, and at what size."""
    found = {WHO: _winner(view), LUCK: _luck(view), SHARING: _sharing(view)}
    found[capacity.QUESTION] = capacity.answer(view)
    return Answers({question: answer for question, answer in found.items() if answer})
