"""What became of an opening balance, deposits and withdrawals."""

import numpy as np

from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Chart, Text
from mtportfolio.reports.html.style import Look
from mtportfolio.reports.html.tables import strategy_table
from mtportfolio.reports.html.thinning import outline
from mtportfolio.reports.text.answers import Answer
from mtportfolio.reports.text.money import AFTER_DEPLETION, BALANCE, depleted_on, ran_out, story
from mtportfolio.reports.text.numbers import sum_of_money
from mtportfolio.reports.text.phrases import sentences
from mtportfolio.reports.view import View
from mtportfolio.storage.summaries import is_in_money

QUESTION = "What became of the money?"
_MAX_NAMED = 3  # Other strategies whose money ran out


def accounts(view: View) -> list[str]:
    """The strategies that have a balance, best first, in a run that is about money."""
    if not is_in_money(view.summary["options"]):
        return []
    return [label for label in view.entries if "balance" in view.data.run_tables[label].periods]


def emptied(view: View) -> list[str]:
    """The strategies whose money ran out."""
    return [label for label in accounts(view) if depleted_on(view.entries[label])]


def _others_ran_out(view: View, label: str) -> str:
    others = [other for other in emptied(view) if other != label]
    if len(others) > _MAX_NAMED:
        return f"It ran out with {len(others)} other strategies."
    each = [f"With {view.name(other)}, it {ran_out(view.entries[other])}." for other in others]
    return sentences(*each)


def answer(view: View) -> Answer | None:
    """The outcome for the strategy that leads the benchmark's rivals, or else for the first."""
    labels = accounts(view)
    if not labels:
        return None
    label = view.rivals[0] if view.rivals else labels[0]
    entry = view.entries[label]
    short = f"It ended at {sum_of_money(entry['final_balance'])}."
    if depleted_on(entry):
        short = f"It {ran_out(entry)}."
    elif entry["paid_out"]:
        short = f"It lasted, and ended at {sum_of_money(entry['final_balance'])}."
    others = _others_ran_out(view, label)
    return Answer(short, sentences(story(view.name(label), entry), others))


def balance_table(view: View, title: str = "") -> list[Block]:
    """Each strategy's money."""
    return strategy_table(view, "balance", title, BALANCE, accounts(view))


def _chart(view: View, labels: list[str]) -> Chart:
    balances = view.data.balance
    curves = [view.curve(label, balances[label].to_numpy(), ",.0f") for label in labels]
    flows = view.data.run_tables[labels[0]].periods["flow"].to_numpy()
    note = ""
    if flows.any():
        put_in = np.append(balances[labels[0]].iloc[0], flows).cumsum()
        kept = outline(put_in, view.points)
        look = Look(style.MUTED, "dash")
        curves.append(
            style.line("put in, less taken out", view.times[kept], put_in[kept], look, ",.0f")
        )
        note = (
            f"The distance of {view.name(labels[0])} above the dashed line is what it had earned."
        )
    axis = style.axis("Money", tickformat=",.9~g", rangemode="tozero")
    return Chart("balance", "Balance", view.over_time(curves, axis, height=340), note)


def balance(view: View) -> list[Block]:
    """The section on the money."""
    labels = accounts(view)
    if not labels:
        return []
    blocks = [*balance_table(view), _chart(view, labels)]
    if emptied(view):
        blocks.append(Text(AFTER_DEPLETION, "warning"))
    return blocks
