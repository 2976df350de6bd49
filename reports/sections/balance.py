"""What became of an opening balance, deposits and withdrawals."""

from dataclasses import replace

import numpy as np

from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Chart, switch
from mtportfolio.reports.html.style import Look
from mtportfolio.reports.html.tables import strategy_table
from mtportfolio.reports.html.thinning import Floats, outline
from mtportfolio.reports.text.answers import Answer
from mtportfolio.reports.text.fields import applicable, meanings
from mtportfolio.reports.text.money import BALANCE, ran_out, story, with_benchmark_row
from mtportfolio.reports.text.numbers import sum_of_money
from mtportfolio.reports.text.phrases import sentences
from mtportfolio.reports.text.plans import NOMINAL, REAL
from mtportfolio.reports.text.winner import rank_rule
from mtportfolio.reports.view import View
from mtportfolio.storage.summaries import Entry, is_in_money

QUESTION = "What became of the money?"
_MAX_NAMED = 3  # Other strategies whose money ran out


def accounts(view: View) -> dict[str, Entry]:
    """The rows that have a balance, best first, in a run that is about money."""
    if not is_in_money(view.summary["options"]):
        return {}
    return with_benchmark_row(view.summary, view.verdict)["strategies"]


def emptied(view: View) -> list[str]:
    """The rows whose money ran out."""
    return [label for label, entry in accounts(view).items() if entry["depleted"] is not None]


def _others_ran_out(view: View, label: str) -> str:
    others = [other for other in emptied(view) if other != label]
    if len(others) > _MAX_NAMED:
        return f"The money ran out with {len(others)} others."
    rows = accounts(view)
    return sentences(*(f"With {view.name(other)}, it {ran_out(rows[other])}." for other in others))


def _in_short(entry: Entry) -> str:
    ending = f"ended at {sum_of_money(entry['final_balance'])}"
    if entry["depleted"] is None:
        return f"lasted, and {ending}" if entry["paid_out"] else ending
    if entry["final_balance"]:
        return f"{ran_out(entry)}, was refilled, and {ending}"
    return ran_out(entry)


def answer(view: View) -> Answer | None:
    """The outcome for the best row whose money is known."""
    rows = accounts(view)
    if not rows:
        return None
    label, entry = next(iter(rows.items()))
    subject = "It" if len(rows) == 1 else f"With {view.name(label)}, it"
    reasons = sentences(story(view.name(label), entry), _others_ran_out(view, label))
    return Answer(f"{subject} {_in_short(entry)}.", reasons)


def balance_table(view: View, title: str = "") -> list[Block]:
    """Each row's money, best first."""
    labels = list(accounts(view))
    if not labels:
        return []
    summary = with_benchmark_row(view.summary, view.verdict)
    note = meanings(applicable(summary, BALANCE, labels))
    if view.has_payments and len(labels) > 1:
        note += f" {rank_rule(summary)}"
    with_benchmark = replace(view, data=replace(view.data, summary=summary))
    return strategy_table(with_benchmark, "balance", title, BALANCE, labels, note)


def balances(view: View) -> dict[str, Floats]:
    """Each row's money at the opening and at each close."""
    table = view.data.balance
    found = {}
    for label, entry in accounts(view).items():
        if label in table:
            found[label] = table[label].to_numpy()
        else:
            later = view.data.context["benchmark_balance"]
            found[label] = np.append(entry["opening_balance"] or 0, later)
    return found


def price_levels(view: View) -> Floats | None:
    """Consumer prices at the opening and at each close, from 1, if the run has inflation."""
    if "inflation" not in view.data.context:
        return None
    return np.append(1, view.data.context["inflation"].cumprod())


def balance_chart(view: View, prices: Floats | None = None) -> Chart:
    """Each row's balance, and the money that was put in. With `prices` both are deflated."""
    levels = np.ones(len(view.times)) if prices is None else prices
    money = {label: values / levels for label, values in balances(view).items()}
    curves = [view.curve(label, values, ",.0f") for label, values in money.items()]
    first = next(label for label in money if label in view.entries)
    flows = view.data.run_tables[first].periods["flow"].to_numpy() / levels[1:]
    note = ""
    if flows.any():
        put_in = np.append(money[first][0], flows).cumsum()
        kept = outline(put_in, view.points)
        look = Look(style.MUTED, "dash")
        curves.append(
            style.line("put in, less taken out", view.times[kept], put_in[kept], look, ",.0f")
        )
        note = f"The distance of {view.name(first)} above the dashed line is what it had earned."
    unit = "Money" if prices is None else "Money of the opening"
    axis = style.axis(unit, tickformat=",.9~g", rangemode="tozero")
    spec = view.over_time(curves, axis, height=380)
    if prices is None:
        return Chart("balance", "Balance", spec, note)
    return Chart("real_balance", "Balance after inflation", spec, note, follows="balance")


def balance(view: View) -> list[Block]:
    """The table and the chart of the money."""
    if not accounts(view):
        return []
    charts: list[Block] = [balance_chart(view)]
    prices = price_levels(view)
    if prices is not None:
        real = [balance_chart(view, prices)]
        charts = switch("Money", {NOMINAL: charts, REAL: real}, named=False)
    return [*balance_table(view), *charts]
