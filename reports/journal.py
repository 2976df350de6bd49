"""A journal's report: the real account beside its backtest, and why they differ."""

from collections.abc import Mapping
from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pandas as pd

from mtportfolio.reports.file_names import without_folders
from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import (
    Answers,
    Block,
    Cell,
    Chart,
    Column,
    Section,
    Table,
    Text,
)
from mtportfolio.reports.html.cells import figure_cell, frame_table, signed
from mtportfolio.reports.html.page import Page
from mtportfolio.reports.notebook import display
from mtportfolio.reports.orders import shares_text
from mtportfolio.reports.text.answers import Answer
from mtportfolio.reports.text.console import note, table
from mtportfolio.reports.text.numbers import amount, counted, fixed
from mtportfolio.reports.text.phrases import schedule
from mtportfolio.storage.journal import Event, EventKind, Review
from mtportfolio.storage.orders import legs_of

_MOST_ROWS = 30  # Of a table on the page
_FEW_DAYS = np.timedelta64(10, "D")  # Plotly would mark the hours of a shorter axis.
_LEAST = 0.005  # Less money is written as zero.


class _Part(NamedTuple):
    title: str
    meaning: str
    reason: str  # As it is named in a sentence


_PARTS = {
    "flows": _Part(
        "Flows", "Money paid in, less that taken out, with what it has earned since", "the flows"
    ),
    "start": _Part(
        "Start",
        "The first fees, and holding other weights until the account first matched the backtest",
        "the way that the account started",
    ),
    "missed_trades": _Part(
        "Missed trades",
        "Holding other weights after a missed rebalance, or a trade that was not made as listed",
        "trades that were missed or not made as listed",
    ),
    "strategy_changes": _Part(
        "Strategy changes",
        "Following another strategy or other options than the latest, and the trades to switch",
        "following another strategy or other options at first",
    ),
    "costs_and_income": _Part(
        "Costs and income",
        "Commissions and fills away from the close, as far as they differ from the assumed fee. "
        "Also interest, and dividends that are late or taxed",
        "costs and income that the backtest does not have",
    ),
    "rounding": _Part(
        "Rounding",
        "Whole shares and lots, spare cash, and orders that were sized before their close",
        "rounding to whole shares, and sizing orders before their close",
    ),
    "revised_prices": _Part(
        "Revised prices",
        "Prices that were corrected after the journal recorded them",
        "prices that were corrected later",
    ),
}
_EVENTS: dict[EventKind, tuple[str, str]] = {  # The title, and the words around the detail
    "start": ("Start", "The account began with {}"),
    "missed_trade": ("Missed trade", "{}"),
    "strategy_change": ("Strategy change", "{}"),
    "deposit": ("Paid in", "{}"),
    "withdrawal": ("Taken out", "{}"),
    "costs": ("Costs", "Less cash than trades at the close and the assumed fee would leave"),
    "income": ("Income", "More cash than trades at the close and the assumed fee would leave"),
    "dividend": ("Ex-dividend", "The price of {} fell by a dividend, which is income once paid"),
    "split": ("Split", "The shares of {}"),
    "revision": ("Revised prices", "A correction changed {}"),
}
_METHOD = (
    "The backtest starts with the account's first value, follows the latest strategy on the latest "
    "prices, and has no flows. The journal knows holdings and closing prices, and not your "
    "broker's fills. New cash is income if dividends that the prices show, interest or the fills "
    "of trades can explain it. Otherwise it counts as paid in, unless that day's orders were given "
    "the true deposit, which may be 0. Cash that goes is a cost up to about 1% of the account."
)


def _days(review: Review) -> pd.DataFrame:
    return pd.DataFrame(review["days"]).set_index("date")


def _parts_of(review: Review) -> dict[str, float]:
    """The parts of the gap that are not zero, in the order in which they are shown."""
    money = pd.Series(review["parts"])
    return {key: float(money[key]) for key in _PARTS if abs(money[key]) >= _LEAST}


def _paid_in(review: Review) -> Answer:
    sums = [f"It held {fixed(review['opening_value'])} on {review['start']}."]
    if review["paid_in"]:
        sums.append(f"{fixed(review['paid_in'])} was paid in since.")
    if unstated := review["paid_in_unstated"]:
        part = "That" if review["paid_in"] - unstated < _LEAST else f"Of that, {fixed(unstated)}"
        sums.append(f"{part} was not stated: it is new cash that nothing else explains.")
    if review["taken_out"]:
        sums.append(f"{fixed(review['taken_out'])} was taken out.")
    if not (review["paid_in"] or review["taken_out"]):
        sums.append("Nothing was paid in or taken out since.")
    if review["set_aside"]:
        sums.append(f"{fixed(review['set_aside'])} is set aside, and has not left yet.")
    net = review["opening_value"] + review["net_flows"]
    return Answer(f"{fixed(net)}{' net' if review['taken_out'] else ''}.", " ".join(sums))


def _gained(review: Review) -> Answer:
    verb = "gained" if review["gain"] > -_LEAST else "lost"
    worth = f"It was worth {fixed(review['account'])} on {review['end']}."
    return Answer(f"It {verb} {fixed(abs(review['gain']))}.", worth)


def _against_backtest(review: Review) -> Answer:
    parts = _parts_of(review)
    flows = parts.pop("flows", 0.0)
    lead = review["gap"] - flows
    same_flows = "With the same flows the" if flows else "The"
    backtest = f"{same_flows} backtest came to {fixed(review['backtest'] + flows)}."
    if abs(lead) < _LEAST or not parts:
        return Answer("They are level.", backtest)
    main = max(parts, key=lambda key: parts[key] * lead)
    verb = "gained" if parts[main] > 0 else "cost"
    reason = f"The main reason is {_PARTS[main].reason}, which {verb} {fixed(abs(parts[main]))}."
    side = "ahead" if lead > 0 else "behind"
    return Answer(f"It is {fixed(abs(lead))} {side}.", f"{backtest} {reason}")


def _answers(review: Review) -> dict[str, Answer]:
    return {
        "What went into the account?": _paid_in(review),
        "What did it gain or lose?": _gained(review),
        "Did it keep up with its backtest?": _against_backtest(review),
    }


def _gap(review: Review) -> Table:
    def total(title: str, money: float) -> list[Cell]:
        return [Cell(title, bold=True), figure_cell(money, fixed)._replace(bold=True), Cell("")]

    rows = [total("Backtest", review["backtest"])]
    for key, money in _parts_of(review).items():
        part = _PARTS[key]
        rows.append([Cell(part.title), signed(figure_cell(money, fixed)), Cell(part.meaning)])
    rows.append(total("Real account", review["account"]))
    columns = [Column("Part", numeric=False), Column("Money"), Column("What it is", numeric=False)]
    return Table("gap", "From the backtest to the account", columns, rows, _METHOD)


def _chart(name: str, title: str, curves: Mapping[str, tuple[pd.Series, style.Look]]) -> Chart:
    lines = []
    for label, (values, look) in curves.items():
        days = values.index.to_numpy("datetime64[D]")
        lines.append(style.line(label, days, values.to_numpy(np.float64), look, ",.2f"))
    y_axis = style.axis("Money", tickformat=",~f")
    x_axis = style.axis(type="date", hoverformat="%Y-%m-%d")
    if days[-1] - days[0] < _FEW_DAYS:
        x_axis |= {"tickvals": days.astype(str).tolist(), "tickformat": "%b %-d"}
    return Chart(name, title, style.figure(lines, x_axis, y_axis))


def _parts_ever(days: pd.DataFrame) -> list[str]:
    """The parts that were not zero on some day."""
    return [key for key in _PARTS if days[key].abs().max() >= _LEAST]


def _charts(review: Review) -> list[Block]:
    days = _days(review)
    if len(days) < 2:
        return [Text("The journal has one day so far. Charts begin with the second.", "note")]
    keys = _parts_ever(days)
    backtest = "Backtest with the same flows" if "flows" in keys else "Backtest"
    values = {
        "Real account": (days["account"], style.look(0)),
        backtest: (days["backtest"] + days["flows"], style.Look(style.BENCHMARK)),
    }
    parts = {
        part.title: (days[key], style.look(position))
        for position, (key, part) in enumerate(_PARTS.items())
        if key in keys and key != "flows"
    }
    charts: list[Block] = [_chart("account", "The account and its backtest", values)]
    if parts:
        charts.append(_chart("parts", "The gap so far, apart from flows", parts))
    return charts


def _event_row(event: Event) -> list[Cell]:
    title, words = _EVENTS[event["kind"]]
    details = words.format(event["detail"])
    return [
        Cell(event["date"]),
        Cell(title),
        figure_cell(event["amount"], fixed),
        signed(figure_cell(event["effect"], fixed)),
        Cell(details[:1].upper() + details[1:]),
    ]


def _events(review: Review) -> Block:
    if not review["events"]:
        return Text("No trade was missed, and no money was paid in or taken out.")
    columns = [Column("Date", numeric=False), Column("Event", numeric=False)]
    columns += [Column("Amount"), Column("Effect on the gap"), Column("Details", numeric=False)]
    rows = [_event_row(event) for event in reversed(review["events"])]
    text = (
        "An event has the date on which the journal first showed it. The amount of a start, a "
        "change or a missed trade is the worth of the trades that were needed. An effect is "
        "as of the last day."
        " Costs, income and revisions under 0.05% of the account are only in the parts."
    )
    return Table("events", "Events, latest first", columns, rows, text)


def _daily_table(review: Review) -> Table:
    days = _days(review)
    titles = {"account": "Real account", "backtest": "Backtest"}
    titles |= {key: _PARTS[key].title for key in _parts_ever(days)}
    days = days[list(titles)].rename(columns=titles).rename_axis("Date")
    writers = dict.fromkeys(titles.values(), fixed)
    text = "The parts are those of the gap up to that day."
    return frame_table("days", "Each day, latest first", days[::-1], writers, text)


def _orders_table(review: Review) -> list[Block]:
    rows = []
    orders = sorted(review["orders"], key=itemgetter("value"))  # Each day's sales come first.
    for order in sorted(orders, key=itemgetter("trade_at"), reverse=True):
        for side, leg in legs_of(order):
            words = [Cell(order["trade_at"]), Cell(side), Cell(leg["asset"])]
            shares = Cell(shares_text(leg["trade"]), abs(leg["trade"]))
            sums = (leg["price"], abs(leg["value"]), leg["fee"])
            rows.append([*words, shares, *(figure_cell(money, amount) for money in sums)])
    if not rows:
        return []
    columns = [Column(title, numeric=False) for title in ("Trade at", "Order", "Asset")]
    columns += map(Column, ("Shares", "Last price", "Value", "Assumed fee"))
    return [Table("orders", "The orders that were listed, latest first", columns, rows)]


def _latest(whole: Block) -> Block:
    """A long table's first rows. The workbook gets them all."""
    if not isinstance(whole, Table) or len(whole.rows) <= _MOST_ROWS:
        return whole
    text = f"{whole.note} The workbook has all {len(whole.rows):,} rows.".strip()
    return replace(whole, rows=whole.rows[:_MOST_ROWS], note=text, all_rows=lambda: whole.rows)


def _title(review: Review) -> str:
    return f"A real account that follows {review['strategy']}"


def _facts(review: Review) -> list[str]:
    options = review["options"]
    return [
        review["market"],
        f"{review['start']} to {review['end']}",
        counted(len(review["days"]), "day"),
        f"Fee {options['fee_bps']:g} bp a side",
        f"Lag {options['lag']}",
        f"Rebalancing {schedule(options)}",
    ]


def page_of(review: Review) -> Page:
    """The report of a journal."""
    review = without_folders(review)
    outcome = [Answers(_answers(review)), _gap(review), *_charts(review)]
    record = [_daily_table(review), *_orders_table(review)]
    sections = [
        Section("outcome", "The account beside its backtest", outcome, "Outcome"),
        Section("events", "What happened", [_events(review)], "Events"),
        Section("record", "The record", list(map(_latest, record)), "Record"),
    ]
    caveat = "The account is valued from your holdings and prices. Its backtest is a simulation."
    return Page(_title(review), _facts(review), sections, caveat)


def journal_text(review: Review) -> str:
    """A journal's outcome, for a terminal."""
    answers = [note(f"{question} {answer}") for question, answer in _answers(review).items()]
    rows = [[title.text, money.text] for title, money, _ in _gap(review).rows]
    return "\n\n".join([*answers, table(["Part", "Money"], rows)])


def journal_html(review: Review) -> str:
    """A journal's outcome, for a notebook."""
    return display(_title(review), _facts(review), [Answers(_answers(review)), _gap(review)])
