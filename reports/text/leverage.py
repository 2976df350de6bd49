"""Shorts and debt in words and columns, for the terminal and for pages."""

from collections.abc import Callable
from typing import NamedTuple

from mtportfolio.notices import has_look_ahead
from mtportfolio.reports.text import fields
from mtportfolio.reports.text.answers import Answer, Gap, edge_of, edge_over_cash
from mtportfolio.reports.text.fields import Crossing, Field
from mtportfolio.reports.text.numbers import (
    MISSING,
    Number,
    fixed,
    marked,
    per_unit,
    percent,
    whole,
)
from mtportfolio.reports.text.phrases import sentences, written
from mtportfolio.storage.summaries import CapacityEnd, Entry, MarketSummary, Rerun, StoredOptions
from mtportfolio.storage.verdict import (
    Verdict,
    is_contender,
    is_hedged,
    outcome,
)

BEAT_CASH = "Did it beat cash?"
PARTS_MEANING = (
    "Each is per unit staked, and they add up to what is left, which is the final wealth less 1. "
    "Cash is what it earned, or what a debt paid at the same rate. The margin spread is paid on "
    "longs beyond the account's own value, even where shorts brought in the cash."
)


class _Ruined(Field):
    def text(self, summary: MarketSummary, label: str) -> str:
        ruined = summary["strategies"][label].get("ruined")
        return MISSING if ruined is None else _on(ruined).removeprefix("on ").removeprefix("in ")


def _on(close: str | int) -> str:
    return f"in period {close:,}" if isinstance(close, int) else f"on {close}"


def _negated(cost: Number) -> Number:
    return None if cost is None else -cost


def _fees(entry: Entry) -> Number:
    paid = entry["fees_paid"]
    return None if paid is None else (entry.get("impact_paid") or 0.0) - paid


def _left(entry: Entry) -> Number:
    final = entry["final_wealth"]
    return None if final is None else final - 1


OVER_CASH = (fields.EDGE_OVER_CASH, fields.INTERVAL_OVER_CASH)
EXPOSURE = (
    Field(
        "Gross",
        lambda entry: entry.get("gross_exposure"),
        percent,
        "Gross exposure is the longs plus the shorts, and net the longs less the shorts. Both are "
        "means, as shares of the account.",
    ),
    Field("Net", lambda entry: entry.get("net_exposure"), percent),
    fields.AGAINST_MARKET[0],
    *OVER_CASH,
    Field("Margin calls", lambda entry: entry.get("margin_calls"), whole),
    _Ruined("Ruined", lambda entry: None),
)
PARTS = (
    Field("Longs", lambda entry: entry.get("long_gain"), per_unit),
    Field("Shorts", lambda entry: entry.get("short_gain"), per_unit),
    Field("Cash", lambda entry: entry.get("cash_gain"), per_unit),
    Field("Flat fees", _fees, per_unit),
    Field("Impact", lambda entry: _negated(entry.get("impact_paid")), per_unit),
    Field("Borrow fees", lambda entry: _negated(entry.get("borrow_paid")), per_unit),
    Field("Margin spread", lambda entry: _negated(entry.get("interest_paid")), per_unit),
    Field("Annual fee", lambda entry: _negated(entry.get("annual_fee_paid")), per_unit),
    Field("Left after costs", _left, per_unit),
)


def signed_in(summary: MarketSummary, verdict: Verdict[str]) -> list[str]:
    """The strategies that were ever short or in debt, best first."""
    entries = summary["strategies"]
    if not any(entry.get("signed") for entry in entries.values()):
        return []
    ranked = verdict.ranks(among=entries)
    return [label for label in ranked if entries[label].get("signed")]


def was_short(summary: MarketSummary) -> bool:
    """Whether any strategy held a short position."""
    return any(entry.get("short_gain") for entry in summary["strategies"].values())


def borrowing_terms(options: StoredOptions) -> list[str]:
    """What shorts and debt cost, if the run allows them."""
    if options.get("max_leverage") is None:
        return []
    fee = options["borrow_fee"]
    lending = "borrow fees by asset"
    if isinstance(fee, float):
        lending = f"borrow fee {written(fee, '%')} a year"
    return [lending, f"debt at {written(options['margin_spread'], '%')} over cash"]


def ruin_in(summary: MarketSummary) -> str:
    """Which strategies were ruined, and when."""
    ruins = {label: entry.get("ruined") for label, entry in summary["strategies"].items()}
    said = [f"{label} was ruined {_on(day)}." for label, day in ruins.items() if day is not None]
    return sentences(*said)


def is_about_cash(summary: MarketSummary, verdict: Verdict[str]) -> bool:
    """Whether the benchmark's best rival is hedged, so that the question of cash comes first."""
    rivals = verdict.rivals(summary["benchmark"])
    return bool(rivals) and is_hedged(summary["strategies"][rivals[0]])


class Yardstick(NamedTuple):
    """What a strategy's edge is over, where the fee or the size at which it ends is told."""

    name: str
    gap: Gap
    break_even: Crossing
    capacity: Crossing
    capacity_ended_by: CapacityEnd
    edge_in: Callable[[Rerun], Number]


def yardstick_of(summary: MarketSummary, label: str) -> Yardstick:
    """Cash for a hedged book, and otherwise the benchmark."""
    entry = summary["strategies"][label]
    if is_hedged(entry):
        return Yardstick(
            name="cash",
            gap=edge_over_cash(entry),
            break_even=fields.BREAK_EVEN_OVER_CASH,
            capacity=fields.CAPACITY_OVER_CASH,
            capacity_ended_by=entry.get("capacity_over_cash_ended_by", "edge"),
            edge_in=lambda rerun: rerun.get("edge_over_cash"),
        )
    return Yardstick(
        name=marked(summary["benchmark"], summary["benchmark_hindsight"]),
        gap=edge_of(entry),
        break_even=fields.BREAK_EVEN,
        capacity=fields.CAPACITY,
        capacity_ended_by=entry.get("capacity_ended_by", "edge"),
        edge_in=lambda rerun: rerun["edge"],
    )


def against_cash(summary: MarketSummary, verdict: Verdict[str]) -> Answer | None:
    """Whether the best of the strategies with little net exposure did better than cash."""
    entries = summary["strategies"]
    labels = [label for label in signed_in(summary, verdict) if is_contender(entries[label])]
    labels = [label for label in labels if is_hedged(entries[label])]
    if not labels:
        return None
    label = labels[0]
    entry = entries[label]
    ruined = entry.get("ruined")
    if ruined is not None:
        return Answer("No.", f"{label} was ruined {_on(ruined)}.")

    gap = edge_over_cash(entry)
    short = "No."
    if outcome(gap.size) > 0:
        short = "Yes." if gap.clear_sign > 0 else "Yes, but it could be luck."
    if gap.clear_sign > 0 and len(labels) > 1:
        short = f"Yes, as the best of {len(labels):,}."
    if outcome(gap.size) > 0 and has_look_ahead(summary):
        short = "Yes, but the run probably has look-ahead."
    options = summary["options"]
    cash = "cash"
    if options["risk_free"] is None and not options["cash_rate"]:
        cash = "cash at 0%"
    market = "the benchmark" if options["index"] is None else "the index"
    said = (
        f"After all costs, {label} {gap.against(cash)}. Its net exposure averaged "
        f"{percent(entry['net_exposure'])}, and its beta to {market} was "
        f"{fixed(entry.get('beta'))}."
    )
    return Answer(short, said)
