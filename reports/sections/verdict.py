"""The answers at the top of a page. They claim no more than the summary's figures show."""

from mtportfolio.errors import as_typed
from mtportfolio.reports.html.blocks import Answers
from mtportfolio.reports.sections import balance, capacity, signals
from mtportfolio.reports.text.answers import Answer
from mtportfolio.reports.text.leverage import BEAT_CASH, against_cash, is_about_cash
from mtportfolio.reports.text.luck import LUCK, luck
from mtportfolio.reports.text.numbers import wealth
from mtportfolio.reports.text.phrases import sentences
from mtportfolio.reports.text.sharing import SHARING, sharing
from mtportfolio.reports.text.winner import WHO, winner
from mtportfolio.reports.view import View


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
    if tested := sharing(view.summary):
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
        WHO: winner(view.summary, view.verdict),
        balance.QUESTION: balance.answer(view),
        LUCK: luck(view.summary, view.verdict),
        BEAT_CASH: against_cash(view.summary, view.verdict),
        signals.QUESTION: signals.answer(view.summary),
        SHARING: _sharing(view),
        capacity.QUESTION: capacity.answer(view),
    }
    if is_about_cash(view.summary, view.verdict):
        found = {BEAT_CASH: found[BEAT_CASH]} | found
    return Answers({question: answer for question, answer in found.items() if answer})
