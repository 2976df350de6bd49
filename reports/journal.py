"""A journal's report: the real account beside its backtest, and why they differ."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from mtportfolio.reports.html import style
from mtportfolio.reports.html.blocks import (
    Block,
    Bullets,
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
from mtportfolio.reports.text.console import note, table
from mtportfolio.reports.text.numbers import amount, counted, fine_percent, fixed
from mtportfolio.reports.text.phrases import schedule
from mtportfolio.storage.journal import Review, ReviewedDay
from mtportfolio.storage.orders import side_of

_MOST_ROWS = 30  # Of a table on the page
_WORTH_A_MENTION = 0.001  # Of the account. Smaller flows and restatements are not listed as events.


class _Part(NamedTuple):
    title: str
    meaning: str


_PARTS = {
    "missed_trades": _Part(
        "Missed trades",
        "holding other weights than the backtest after a day that was missed, a trade that was "
        "not made as listed, or a start from other weights",
    ),
    "rounding": _Part(
        "Rounding", "whole shares and lots, and orders that were sized before their close"
    ),
    "flows": _Part("Flows", "money paid in, less that taken out, with what it has earned since"),
    "revised_prices": _Part(
        "Revised prices", "prices that changed after the journal recorded them, as at a dividend"
    ),
}
_METHOD = (
    "The backtest starts with the account's first value, uses the latest prices and has no flows. "
    "The journal knows holdings and closing prices, and not your broker's fills. So any cash that "
    "trades at the close do not explain counts as a flow, which includes dividends and interest."
)


def _days(review: Review) -> pd.DataFrame:
    return pd.DataFrame(review["days"]).set_index("date")


def _verdict(review: Review) -> str:
    without_flows = review["gap"] - review["parts"]["flows"]
    side = "ahead of" if without_flows >= 0 else "behind"
    return (
        f"From {fixed(review['opening_value'])} on {review['start']}, the account came to "
        f"{fixed(review['account'])} on {review['end']}, and its backtest to "
        f"{fixed(review['backtest'])}. Leaving flows aside, it is {fixed(abs(without_flows))} "
        f"{side} the backtest."
    )


def _steps(review: Review) -> dict[str, float]:
    """The sums that lead from the backtest's value to the account's."""
    money = pd.Series(review["parts"])
    parts = {part.title: float(money[key]) for key, part in _PARTS.items()}
    return {"Backtest": review["backtest"], **parts, "Real account": review["account"]}


def _gap(review: Review) -> list[Block]:
    meanings = {part.title: part.meaning for part in _PARTS.values()}
    rows = []
    for title, money in _steps(review).items():
        figures = [figure_cell(money, fixed), figure_cell(money / review["backtest"], fine_percent)]
        if title in meanings:
            figures = [signed(cell) for cell in figures]
        rows.append([Cell(title), *figures])
    columns = [Column("Part", numeric=False), Column("Money"), Column("Of the backtest")]
    return [
        Table("gap", "From the backtest to the account", columns, rows),
        Bullets([f"{title}: {meaning}." for title, meaning in meanings.items()]),
        Text(_METHOD, "note"),
    ]


def _chart(name: str, title: str, curves: Mapping[str, tuple[pd.Series, style.Look]]) -> Chart:
    lines = []
    for label, (values, look) in curves.items():
        days = values.index.to_numpy("datetime64[D]")
        lines.append(style.line(label, days, values.to_numpy(np.float64), look, ",.2f"))
    y_axis = style.axis("Money", tickformat=",~f")
    return Chart(name, title, style.figure(lines, style.axis(type="date"), y_axis))


def _charts(review: Review) -> list[Block]:
    days = _days(review)
    if len(days) < 2:
        return [Text("The journal has one day so far. Charts begin with the second.", "note")]
    values = {"Real account": (days["account"], style.look(0))}
    if days["flows"].abs().max() > _WORTH_A_MENTION * review["opening_value"]:
        with_flows = days["backtest"] + days["flows"]
        values["Backtest with the flows"] = (with_flows, style.Look(style.BENCHMARK, "dash"))
    values["Backtest"] = (days["backtest"], style.Look(style.BENCHMARK))
    parts = {
        part.title: (days[key], style.look(position))
        for position, (key, part) in enumerate(_PARTS.items(), 1)
        if key != "flows"
    }
    return [
        _chart("account", "The account and its backtest", values),
        _chart("parts", "The gap so far, apart from flows", parts),
    ]


def _what_happened(day: ReviewedDay, is_first: bool) -> list[str]:
    least = _WORTH_A_MENTION * day["account"]
    sentences = []
    if day["missed"] and is_first:
        sentences.append("The account began with other weights than the backtest.")
    elif day["missed"]:
        sentences.append("A trade was missed, or was not made as it was listed.")
    if abs(day["flow"]) > least:
        verb = "paid in" if day["flow"] > 0 else "taken out"
        sentences.append(f"{fixed(abs(day['flow']))} was {verb}.")
    if abs(day["restated"]) > least:
        sentences.append(f"Restated prices changed the account by {fixed(day['restated'])}.")
    if day["history_changed"]:
        sentences.append("Earlier prices were not what they had been.")
    return sentences


def _events(review: Review) -> list[Block]:
    items = []
    for day in review["days"]:
        sentences = _what_happened(day, is_first=day["date"] == review["start"])
        if sentences:
            items.append(f"{day['date']}: {' '.join(sentences)}")
    if not items:
        return [Text("No trade was missed, no money came or went, and no price was revised.")]
    return [Bullets(items, "By the day on which the journal first showed it")]


def _daily_table(review: Review) -> Table:
    titles = {"account": "Real account", "backtest": "Backtest"}
    titles |= {key: part.title for key, part in _PARTS.items()}
    days = _days(review)[list(titles)].rename(columns=titles).rename_axis("Date")
    writers = dict.fromkeys(titles.values(), fixed)
    text = "The four parts are those of the gap up to that day."
    return frame_table("days", "Each day, latest first", days[::-1], writers, text)


def _orders_table(review: Review) -> list[Block]:
    rows = []
    for order in reversed(review["orders"]):
        words = [Cell(order["trade_at"]), Cell(side_of(order)), Cell(order["asset"])]
        shares = Cell(shares_text(order["trade"]), abs(order["trade"]))
        sums = (order["price"], abs(order["value"]), order["fee"])
        rows.append([*words, shares, *(figure_cell(money, amount) for money in sums)])
    if not rows:
        return []
    columns = [Column(title, numeric=False) for title in ("Trade at", "Order", "Asset")]
    columns += map(Column, ("Shares", "Last price", "Value", "Fee"))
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
    outcome = [Text(_verdict(review), "lead"), *_gap(review), *_charts(review)]
    record = [_daily_table(review), *_orders_table(review)]
    sections = [
        Section("outcome", "The account beside its backtest", outcome, "Outcome"),
        Section("events", "What happened", _events(review), "Events"),
        Section("record", "The record", list(map(_latest, record)), "Record"),
    ]
    return Page(_title(review), _facts(review), sections)


def journal_text(review: Review) -> str:
    """A journal's outcome, for a terminal."""
    rows = [[title, fixed(money)] for title, money in _steps(review).items()]
    return f"{note(_verdict(review))}\n\n{table(['Part', 'Money'], rows)}"


def journal_html(review: Review) -> str:
    """A journal's outcome, for a notebook."""
    return display(_title(review), _facts(review), [Text(_verdict(review)), *_gap(review)])
