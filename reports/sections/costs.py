"""Would it survive trading: other fees and lags, turnover, and the audit."""

import math
from collections.abc import Mapping

from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Chart, Row, Text
from mtportfolio.reports.html.style import Spec
from mtportfolio.reports.html.tables import strategy_table
from mtportfolio.reports.text import fields
from mtportfolio.reports.text.leverage import yardstick_of
from mtportfolio.reports.text.money import FINAL_BALANCE
from mtportfolio.reports.text.numbers import LARGEST_LOG, wealth
from mtportfolio.reports.text.phrases import is_lagged
from mtportfolio.reports.view import View, wealth_axis
from mtportfolio.storage.summaries import Rerun
from mtportfolio.storage.verdict import is_hedged, outcome

_COSTS = (*fields.BREAK_EVENS, fields.TURNOVER, fields.FEES)
_Ladders = Mapping[str, list[Rerun]]  # Each strategy's results at some fees, or at some lags


def _fragility(view: View, label: str) -> str:
    """What a lag or a higher fee would do to a strategy's edge."""
    entry = view.entries[label]
    options = view.summary["options"]
    over = yardstick_of(view.summary, label)
    is_ahead = outcome(over.gap.size) > 0
    lagged = entry.get("other_lag")
    if options["lag"] == 0 and is_lagged(entry) and lagged and lagged["final_wealth"] is not None:
        said = f"With a lag of one period, {label} ends at {wealth(lagged['final_wealth'])}"
        if is_ahead and outcome(over.edge_in(lagged) or 0.0) <= 0:
            return f"{said}, and has no edge."
        return f"{said}."
    fee = over.break_even.read(entry)
    if fee == 0 or not is_ahead or not over.break_even.was_sought(entry):
        return ""
    edge = f"{label}'s edge over cash" if is_hedged(entry) else f"{label}'s edge"
    own = f"This run pays {options['fee_bps']:g}."
    if fee is None:
        return f"{edge} survives a fee of 1,000 bp a side. {own}"
    return f"{edge} is gone at a fee of {fee:,.0f} bp a side. {own}"


def _of_benchmark(rerun: Rerun, years: float) -> Rerun:
    """The benchmark's result on the same terms, which follows from a strategy's and its edge."""
    edge = rerun["edge"]
    if edge is None:
        return Rerun(fee_bps=rerun["fee_bps"], lag=rerun["lag"], final_wealth=None, edge=None)
    final = None
    if rerun["final_wealth"] and abs(edge * years) < LARGEST_LOG:
        final = rerun["final_wealth"] * math.exp(-edge * years)
    return Rerun(fee_bps=rerun["fee_bps"], lag=rerun["lag"], final_wealth=final, edge=0.0)


def _is_beyond_floats(rerun: Rerun) -> bool:
    return not rerun["final_wealth"] and rerun["edge"] is not None


def _figure(view: View, ladders: _Ladders, x: Spec, own: float) -> Spec:
    """Final wealth at each of the ticks of `x`, with the run's `own` marked."""
    if view.benchmark not in view.portfolios:
        first = next(iter(ladders.values()))
        benchmark = [_of_benchmark(rerun, view.summary["years"]) for rerun in first]
        ladders = {**ladders, view.benchmark: benchmark}
    # A ruin leaves a gap, as a log axis has no place for 0.
    heights = {label: [one["final_wealth"] or None for one in ladders[label]] for label in ladders}
    if not any(_is_beyond_floats(one) for ladder in ladders.values() for one in ladder):
        form = ",.4~g"
        y = wealth_axis("Final wealth per unit staked")
        drawn = [final for label in view.shown for final in heights.get(label, []) if final]
        if drawn and 4 < max(drawn) / min(drawn) < 1000:
            y["dtick"] = "D2"  # 1, 2 and 5, since every digit would collide
    else:
        heights = {label: [one["edge"] for one in ladders[label]] for label in ladders}
        form = ",.1%"
        y = style.axis("Edge over the benchmark", tickformat=",~%")
    curves = [
        view.line(label, x["tickvals"], values, form, mode="lines+markers")
        for label, values in heights.items()
    ]
    x = x | {"showgrid": False, "zeroline": False}
    return style.figure(curves, x, y, shapes=[style.rule(own, upright=True)])


def _by_fee(view: View, labels: list[str]) -> Chart:
    ladders = {label: view.entries[label]["by_fee"] for label in labels}
    fees = [rerun["fee_bps"] for rerun in ladders[labels[0]]]
    ticks = [f"{fee:g}" for fee in fees]
    x = style.axis("Fee, bp of each purchase and sale", tickvals=fees, ticktext=ticks)
    note = "A basis point (bp) is 0.01%. The upright line is this run."
    if view.learners:
        note += " A learner sees the fee and may trade less at a higher one, so its curve can rise."
    spec = _figure(view, ladders, x, view.summary["options"]["fee_bps"])
    return Chart("by_fee", "At other fees", spec, note)


def _by_lag(view: View, labels: list[str]) -> list[Chart]:
    lagged = [label for label in labels if is_lagged(view.entries[label])]
    if not lagged:
        return []
    ladders = {label: view.entries[label]["by_lag"] for label in lagged}
    lags = [rerun["lag"] for rerun in ladders[lagged[0]]]
    ticks = [str(lag) if lag else "0<br>(idealised)" for lag in lags]
    x = style.axis("Lag, periods", tickvals=lags, ticktext=ticks)
    note = "The lag is the wait between the last price seen and the trade."
    if lagged != labels:
        note += " A table of weights that is dated as held has none, and is left out."
    spec = _figure(view, ladders, x, view.summary["options"]["lag"])
    return [Chart("by_lag", "At other lags", spec, note)]


def costs(view: View) -> list[Block]:
    """The section on trading."""
    labels = view.portfolios
    blocks: list[Block] = []
    if view.rivals and (said := _fragility(view, view.rivals[0])):
        blocks.append(Text(said))
    blocks += strategy_table(view, "costs", "", _COSTS, labels)
    if rerun := [label for label in labels if "by_fee" in view.entries[label]]:
        blocks.append(Row([_by_fee(view, rerun), *_by_lag(view, rerun)]))
    if fields.applicable(view.summary, fields.AUDIT, labels):
        own = FINAL_BALANCE if view.summary["options"]["flows"] else fields.FINAL
        columns = (own, *fields.AUDIT)
        blocks += strategy_table(view, "audit", "An independent audit", columns, labels)
    title = "In whole shares, with the broker's costs"
    return blocks + strategy_table(view, "with_capital", title, fields.WHOLE_SHARES, labels)
