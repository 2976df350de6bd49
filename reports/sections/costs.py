"""Would it survive trading: other fees and lags, turnover, and where the gain came from."""

import math

from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import Block, Chart, Row
from mtportfolio.reports.html.style import Spec
from mtportfolio.reports.html.tables import BREAK_EVEN, FINAL, Field, share_of, strategy_table
from mtportfolio.reports.text.numbers import Number, amount, fixed, wealth
from mtportfolio.reports.text.phrases import lag
from mtportfolio.reports.view import View, wealth_axis
from mtportfolio.storage.data import Summary


def _tiny(value: Number) -> str:
    return "-" if value is None else f"{value:.1e}"


_COSTS = (
    BREAK_EVEN,
    Field(
        "Turnover a year",
        "turnover",
        lambda value: fixed(value, 1),
        "Turnover is purchases plus sales, in multiples of the account.",
    ),
    Field(
        "Fees paid",
        "fees_paid",
        lambda paid: fixed(paid, 3) if (paid or 0) < 1 else wealth(paid),
        "Fees paid are per unit first staked.",
    ),
    share_of("Gain from top asset", "top_asset"),
    share_of(
        "Gain from top group",
        "top_group",
        "Shares are of the gain before fees, and pass 100% where the rest lost money.",
    ),
)
_AUDIT = (
    FINAL,
    Field("In vectorbt", "audit.final_wealth", wealth, "vectorbt replays the same trades."),
    Field("Largest relative difference", "audit.difference", _tiny),
)
_WHOLE_SHARES = (
    Field("Capital", "with_capital.capital", amount),
    Field("Final value", "with_capital.final_value", amount),
    Field("Final wealth", "with_capital.final_wealth", wealth),
    Field("Orders", "with_capital.orders", lambda value: fixed(value, 0)),
    Field("Fees", "with_capital.fees", amount),
)


def _less(log: float) -> float:
    return math.exp(-log) if abs(log) < 700 else 0.0


def _ladder(view: View, key: str, step: str, title: str) -> Spec:
    """Final wealth at each fee or lag, with the run's own marked."""
    ladders: dict[str, list[Summary]] = {label: view.entries[label][key] for label in view.labels}
    if (
        view.benchmark not in ladders
    ):  # Its wealth follows from any strategy's, and that one's edge.
        years = view.summary["years"]
        ladders[view.benchmark] = [
            {"edge": 0.0, "final_wealth": (rung["final_wealth"] or 0) * _less(rung["edge"] * years)}
            for rung in ladders[view.labels[0]]
        ]
    steps = [rung[step] for rung in ladders[view.labels[0]]]
    shown, form, y = "final_wealth", ",.4~g", wealth_axis("Final wealth per unit staked")
    if not all(rung[shown] for rungs in ladders.values() for rung in rungs):  # Beyond a float
        shown, form, y = "edge", ",.1%", style.axis("Edge over the benchmark", tickformat=",~%")
    else:
        drawn = [rung[shown] for label in view.shown for rung in ladders[label]]
        if 4 < max(drawn) / min(drawn) < 1000:
            y["dtick"] = "D2"  # 1, 2 and 5, since every digit would collide
    curves = [
        view.line(label, steps, [rung[shown] for rung in rungs], form, mode="lines+markers")
        for label, rungs in ladders.items()
    ]
    ticks = ["0<br>(idealised)" if (step, one) == ("lag", 0) else f"{one:g}" for one in steps]
    x = style.axis(title, tickvals=steps, ticktext=ticks, showgrid=False, zeroline=False)
    own = style.rule(view.summary["options"][step], upright=True)
    return style.figure(curves, x, y, shapes=[own])


def costs(view: View) -> list[Block]:
    """The section on trading."""
    blocks: list[Block] = [strategy_table(view, "costs", "", _COSTS)]
    first, options = view.entries[view.labels[0]], view.summary["options"]
    if first.get("by_fee"):
        fees = Chart(
            "by_fee",
            f"At other fees, with lag {lag(options)}",
            _ladder(view, "by_fee", "fee_bps", "Fee, bp of each purchase and sale"),
            "A basis point (bp) is 0.01%. The upright line is this run.",
        )
        lags = Chart(
            "by_lag",
            f"At other lags, with a fee of {options['fee_bps']:g} bp",
            _ladder(view, "by_lag", "lag", "Lag, periods"),
            "The lag is the wait between the last price seen and the trade.",
        )
        blocks.append(Row([fees, lags]))
    if first.get("audit"):
        blocks.append(strategy_table(view, "audit", "An independent audit", _AUDIT))
    if first.get("with_capital"):
        title = "In whole shares, with the broker's costs"
        blocks.append(strategy_table(view, "with_capital", title, _WHOLE_SHARES))
    return blocks
