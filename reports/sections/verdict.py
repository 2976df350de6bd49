"""The answers at the top of a page. They claim no more than the summary's figures show."""

from mtportfolio.errors import as_typed
from mtportfolio.notices import notices_in
from mtportfolio.reports.html.blocks import Answers
from mtportfolio.reports.sections import balance, capacity
from mtportfolio.reports.sections.cautions import is_look_ahead
from mtportfolio.reports.text import answers
from mtportfolio.reports.text.answers import SIGNIFICANCE, Answer
from mtportfolio.reports.text.money import received
from mtportfolio.reports.text.numbers import chance, counted, sum_of_money, wealth
from mtportfolio.reports.text.phrases import joined, sentences
from mtportfolio.reports.view import View
from mtportfolio.storage.ranking import outcome

WHO = "Who won?"
LUCK = "Could it be luck?"
SHARING = "Did sharing help?"
_MAX_NAMED = 3  # Strategies that tied
_SIDES = {1: "ahead of", 0: "level with", -1: "behind"}


def _standing(view: View, named: list[str]) -> str:
    """Where MT-EG came, unless it has been named already."""
    own = [label for label in view.rivals if view.entries[label]["strategy"] == "mt-eg"]
    if not own or own[0] in named:
        return ""
    label = own[0]
    side = _SIDES[outcome(view.gap(label, view.benchmark))]
    return (
        f"{label} ended at {view.ended(label)}, in place {view.ranks[label]} of {len(view.ranks)} "
        f"and {side} the benchmark."
    )


def _index_ended(view: View, best: str) -> str:
    if view.index is None or view.index == view.benchmark:
        return ""
    if outcome(view.gap(view.index, best)) > 0:
        return f"The index ended higher, at {view.ended(view.index)}."
    return f"The index ended at {view.ended(view.index)}."


def _winner(view: View) -> Answer:
    if not view.contenders:
        return Answer("Nobody.", "Nobody could have held any of these, so none won.")
    if not view.rivals:
        alone = view.contenders[0]
        reasons = f"{alone} turned 1 into {view.ended(alone)} after costs."
        return Answer("There was no contest.", reasons)
    best = view.rivals[0]
    lead = outcome(view.gap(best, view.benchmark))
    tied = [label for label in view.rivals if view.ranks[label] == view.ranks[best]]
    named = [best]
    subject = "It"
    if lead < 0:
        short = "No strategy beat the benchmark."
        subject = f"The closest, {best}," if len(view.rivals) > 1 else best
    elif lead == 0:
        short = f"{best} tied with the benchmark."
    elif len(tied) > _MAX_NAMED:
        short = f"{counted(len(tied), 'strategy', 'strategies')} tied."
        subject = best
    elif len(tied) > 1:
        short = f"{joined(tied)} tied."
        subject = best
        named = tied
    else:
        short = f"{best}."
    result = (
        f"{subject} turned 1 into {view.ended(best)} after costs, against "
        f"{view.ended(view.benchmark)} for the benchmark, {view.name(view.benchmark)}."
    )
    return Answer(short, sentences(result, _standing(view, named), _index_ended(view, best)))


def _winner_in_money(view: View) -> Answer:
    """Wealth per unit goes on after an account is empty, so then only money can name the winner."""
    if not set(balance.emptied(view)).intersection(view.contenders):
        return _winner(view)
    leader = view.contenders[0]
    on_paper = f"With no withdrawals, {leader} would have turned 1 into {view.ended(leader)}."
    got = {label: received(view.entries[label]) for label in view.contenders}
    if len(got) == 1:
        return Answer("Nobody, since the money ran out.", on_paper)
    best, second, *_ = sorted(got, key=lambda label: -got[label])
    said = (
        f"With what is left, it paid {sum_of_money(got[best])}, against "
        f"{sum_of_money(got[second])} for {view.name(second)}."
    )
    return Answer(f"{view.name(best)} paid the most.", sentences(said, on_paper))


def _after_selection(view: View, said: str) -> Answer:
    """A clear lead may be only the luckiest of several."""
    count = len(view.rivals)
    if count == 1:
        return Answer("Unlikely.", said)
    p_value = view.summary.get("spa_p_value")
    if p_value is not None and p_value >= SIGNIFICANCE:
        return Answer("Possibly.", f"{said} {answers.luck(p_value)}")
    deflated = view.entries[view.rivals[0]].get("deflated_sharpe_vs_benchmark")
    if deflated is None and p_value is None:
        return Answer("Possibly.", f"{said} It does not allow for picking the best of {count}.")
    if deflated is None:
        return Answer("Unlikely.", f"{said} {answers.luck(p_value)}")
    # Hansen's test may pass on another strategy's lead, so the leader must pass its own as well.
    test = (
        f"a test that allows for picking the best of {count} (deflated Sharpe {chance(deflated)})"
    )
    if deflated > 1 - SIGNIFICANCE:
        return Answer("Unlikely.", f"{said} The lead also passes {test}.")
    said += f" The lead fails {test}."
    if p_value is not None:
        said += f" Another test is less strict. {answers.luck(p_value)}"
    return Answer("Possibly.", said)


def _luck(view: View) -> Answer | None:
    """Whether the leader's gap to the benchmark is within noise."""
    if not view.rivals:
        return None
    best = view.rivals[0]
    entry = view.entries[best]
    gap = answers.edge_of(entry)._replace(size=view.gap(best, view.benchmark))
    said = f"{best} {gap.against('the benchmark')}."
    if outcome(gap.size) == 0:
        return Answer("There is no lead to test.", said)
    if gap.low is None:
        why = "There are too few periods for" if "edge" in entry else "This run was saved without"
        return Answer("Not known.", f"{said} {why} an interval.")
    if gap.clear_sign == 0:
        return Answer("Yes.", f"{said} The interval includes zero, so that is within noise.")
    said += " The interval leaves out zero."
    if gap.size < 0:
        return Answer("Unlikely.", said)
    if any(map(is_look_ahead, notices_in(view.summary))):
        return Answer("Not known.", f"{said} But the run probably has look-ahead: see below.")
    return _after_selection(view, said)


def _untested_sharing(view: View, label: str) -> str:
    entry = view.entries[label]
    said = ""
    if path := entry.get("by_sigma"):
        said = (
            f"{label} ended at {view.ended(label)}, against {wealth(path[0]['final_wealth'])} with "
            f"no sharing and {wealth(path[-1]['final_wealth'])} with full sharing."
        )
    if "sharing" not in view.summary:
        return sentences(said, "This run was saved without intervals for such gaps.")
    alone = "the same with b=0"
    if label == "mt-eg":
        alone = "it-eg"
    elif label == entry["strategy"]:
        alone = f"{label}:b=0"
    return sentences(said, f"To test that, add {alone}, which shares nothing.")


def _sharing(view: View) -> Answer | None:
    if tested := answers.sharing(view.summary):
        return tested[0]
    if not view.learners:
        return None
    if not view.shares:
        reasons = f"Only one task learns. {as_typed('--tasks')} makes more."
        return Answer("Nothing was shared.", reasons)
    return Answer("Not tested.", _untested_sharing(view, view.learners[0]))


def verdict(view: View) -> Answers:
    """The questions that this run can answer."""
    found = {
        balance.QUESTION: balance.answer(view),
        WHO: _winner_in_money(view),
        LUCK: _luck(view),
        SHARING: _sharing(view),
        capacity.QUESTION: capacity.answer(view),
    }
    return Answers({question: answer for question, answer in found.items() if answer})
