"""An account in money, as columns and sentences for the terminal and for pages."""

from mtportfolio.reports.text.fields import Field, Measure
from mtportfolio.reports.text.numbers import MISSING, Number, percent, sum_of_money
from mtportfolio.storage.summaries import ComparisonSummary, Entry, MarketSummary
from mtportfolio.storage.verdict import Score, Verdict, is_in_real_money, rows_of

AFTER_DEPLETION = (
    "Final wealth, CAGR and the other figures per unit go on after the money ran out. They "
    "describe the strategy, and not the account."
)


def gain_of(entry: Entry) -> Number:
    """What the investments earned after costs: the change in the balance, less the flows."""
    final = entry.get("final_balance")
    if final is None:
        return None
    put_in = (entry["opening_balance"] or 0) + (entry["paid_in"] or 0)
    return final + (entry["paid_out"] or 0) - put_in


def _close(when: str | int) -> str:
    return f"period {when:,}" if isinstance(when, int) else when


def depleted_on(entry: Entry) -> str | None:
    """When the account was emptied, if it was. One that was refilled may have a last time too."""
    times = (entry.get("depleted"), entry.get("last_depleted"))
    return ", last ".join(_close(when) for when in times if when is not None) or None


def ran_out(entry: Entry) -> str:
    """Such as "ran out on 2031-01-02", for an account that did."""
    first = entry["depleted"]
    assert first is not None
    on = "in" if isinstance(first, int) else "on"
    if "last_depleted" in entry:
        return f"ran out first {on} {_close(first)} and last {on} {_close(entry['last_depleted'])}"
    return f"ran out {on} {_close(first)}"


def fate(entry: Entry) -> str:
    """Whether an account lasted, and what it ended at."""
    end = f"ended at {sum_of_money(entry['final_balance'])}"
    if entry["depleted"] is None:
        return f"paid every withdrawal, and {end}" if entry["paid_out"] else end
    said = ran_out(entry)
    if entry.get("unpaid"):
        said += f", with {sum_of_money(entry['unpaid'])} unpaid"
    if entry["final_balance"]:
        said += f", and after later deposits {end}"
    return said


def with_benchmark_row(summary: MarketSummary, verdict: Verdict[str]) -> MarketSummary:
    """The summary with its rows in the order of the verdict, the benchmark's among them."""
    rows = rows_of(summary)
    with_money = [label for label in verdict.scores if "final_balance" in rows[label]]
    return {**summary, "strategies": {label: rows[label] for label in with_money}}


class _Depleted(Field):
    """A date, which has no number to sort by or to save."""

    def text(self, summary: MarketSummary, label: str) -> str:
        entry = summary["strategies"][label]
        if not entry.get("paid_out") and entry.get("depleted") is None:
            return MISSING
        return depleted_on(entry) or "never"


FINAL_BALANCE = Field("Final balance", lambda entry: entry.get("final_balance"), sum_of_money)
UNPAID = Field(
    "Unpaid",
    lambda entry: entry.get("unpaid") or None,
    sum_of_money,
    "Unpaid is the withdrawals for which there was no money.",
)
BALANCE = (
    FINAL_BALANCE,
    Field(
        "Real final balance",
        lambda entry: entry.get("real_final_balance"),
        sum_of_money,
        "A real balance is in the money of the opening.",
    ),
    Field("Opening balance", lambda entry: entry.get("opening_balance"), sum_of_money),
    Field("Paid in", lambda entry: entry.get("paid_in") or None, sum_of_money),
    Field("Paid out", lambda entry: entry.get("paid_out") or None, sum_of_money),
    UNPAID,
    Field("Gain", gain_of, sum_of_money, "Gain is what the investments earned after costs."),
    Field("Annual fee paid", lambda entry: entry.get("annual_fee_in_money") or None, sum_of_money),
    Field(
        "Money-weighted return",
        lambda entry: entry.get("money_weighted_return"),
        percent,
        "The money-weighted return is the annual rate that your own payments earned. Final wealth "
        "and CAGR leave out when the money came and went.",
    ),
    _Depleted("Ran out", lambda entry: None),
)


def knows_unpaid(summary: ComparisonSummary) -> bool:
    """Earlier releases did not save what was unpaid. Their scores then give only the order."""
    markets = summary["markets"].values()
    return all("unpaid" in entry for market in markets for entry in rows_of(market).values())


def deciding_means(summary: ComparisonSummary, verdict: Verdict[str]) -> list[Measure[Score]]:
    """The columns of the means in money that rank rows over several markets, if money does."""
    if verdict.basis == "growth":
        return []
    if verdict.basis != "money":
        title = "Mean money-weighted return"
        return [Measure(title, lambda score: score.money_weighted_return, percent)]
    mean = "Mean real" if is_in_real_money(summary["markets"].values()) else "Mean"
    found: list[Measure[Score]] = []
    if knows_unpaid(summary):
        found.append(Measure(f"{mean} unpaid", lambda score: score.unpaid, sum_of_money))
    found.append(Measure(f"{mean} final balance", lambda score: score.final_balance, sum_of_money))
    return [one for one in found if any(map(one.read, verdict.scores.values()))]


def ending(entry: Entry) -> str:
    """The final balance, or when the money ran out, for a cell of a table."""
    if entry["depleted"] is not None and not entry["final_balance"]:
        return f"ran out {depleted_on(entry)}"
    refilled = "" if entry["depleted"] is None else f" (ran out {depleted_on(entry)})"
    return sum_of_money(entry["final_balance"]) + refilled


def story(name: str, entry: Entry) -> str:
    """What was put into one strategy, and what came of it."""
    put_in = (entry["opening_balance"] or 0) + (entry["paid_in"] or 0)
    said = f"With {name}, {sum_of_money(put_in)} was put in"
    if entry["paid_out"]:
        said += f" and {sum_of_money(entry['paid_out'])} taken out"
    gain = gain_of(entry)
    if gain is None:
        return f"{said}."
    said += f", and the investments {'earned' if gain >= 0 else 'lost'} {sum_of_money(abs(gain))}."
    if entry["money_weighted_return"] is not None:
        said += f" That is {percent(entry['money_weighted_return'])} a year."
    return said
