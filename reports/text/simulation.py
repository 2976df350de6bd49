"""A simulation in words and columns, for the terminal and for its page."""

import math
from collections.abc import Callable
from typing import Any

from mtportfolio.options.declare import items_of
from mtportfolio.options.flows import RegularFlow, regular_flow
from mtportfolio.reports.text import console
from mtportfolio.reports.text.answers import Answer
from mtportfolio.reports.text.fields import Measure, meanings
from mtportfolio.reports.text.numbers import (
    MISSING,
    Number,
    counted,
    marked,
    percent,
    points,
    rate_of_success,
    safe_sum,
    sum_of_money,
    tenths,
    wealth,
)
from mtportfolio.reports.text.phrases import joined, sentences, written
from mtportfolio.reports.text.winner import WHO, winner_over_paths
from mtportfolio.storage.simulation import (
    HISTORICAL,
    RESAMPLED,
    Simulated,
    SimulationSummary,
    simulated_rows,
)
from mtportfolio.storage.summaries import is_in_money
from mtportfolio.storage.verdict import verdict_over_paths

LASTED = "How often did the money last?"
SAFE = "What could safely have been drawn?"
INCOME = "How low did the withdrawals fall?"
ENDED = "What did the money come to?"
BEAT = "How often did it beat the benchmark?"
_PREFIXES = {HISTORICAL: "", RESAMPLED: "resampled_"}
_EACH = {
    "every": "a period",
    "weekly": "a week",
    "monthly": "a month",
    "quarterly": "a quarter",
    "yearly": "a year",
}


def withdrawal(summary: SimulationSummary) -> RegularFlow | None:
    """The plan's first withdrawal of a fixed amount, which a safe one is compared with."""
    flows = map(regular_flow, items_of(summary["options"]["flows"]))
    return next((flow for flow in flows if flow.amount < 0 and not flow.is_share), None)


def how_often(flow: RegularFlow) -> str:
    """Such as "a month"."""
    return _EACH.get(str(flow.schedule), f"every {flow.schedule} periods")


def length(summary: SimulationSummary) -> str:
    """The length of the paths, such as "30 years"."""
    years = summary["paths"]["years"]
    return "1 year" if years == 1 else f"{years:.4g} years"


def is_real(summary: SimulationSummary) -> bool:
    """Whether the run has inflation, so that money is given as that of each path's opening."""
    return summary["options"].get("inflation") is not None


def rows_on(summary: SimulationSummary, kind: str) -> dict[str, Simulated]:
    """The rows that ran on one kind of path, best first.

    Without payments, a benchmark that was resampled without its rivals says nothing of them.
    """
    rows = simulated_rows(summary)
    order = dict.fromkeys([*verdict_over_paths(summary).scores, *rows])
    key = _PREFIXES[kind] + "median_final_wealth"
    ran = {label: rows[label] for label in order if rows[label][key] is not None}
    is_alone = list(ran) == [summary["benchmark"]] and len(rows) > 1
    is_aside = kind == RESAMPLED and summary["paths"]["historical"] > 0
    return {} if is_alone and is_aside and not summary["options"]["flows"] else ran


def columns(summary: SimulationSummary, kind: str) -> list[Measure[Simulated]]:
    """The figures that a table shows for one kind of path."""

    def measure(title: str, key: str, write: Callable[[Number], str], meaning: str = "") -> Any:
        return Measure(title, lambda row: row[_PREFIXES[kind] + key], write, meaning)

    options = summary["options"]
    found = []
    if withdrawal(summary):
        found.append(measure("Lasted", "success_rate", rate_of_success))
        found.append(measure("Safe withdrawal", "safe_withdrawal", safe_sum))
    lowest = "A path's lowest withdrawal is the least that the share of its balance paid"
    lowest += ", in the opening's money." if is_real(summary) else "."
    found.append(
        measure("Median lowest withdrawal", "median_lowest_withdrawal", sum_of_money, lowest)
    )
    if not options["flows"]:
        edge = f"Edge is annual log growth over {summary['benchmark']}, in points."
        found.append(measure("Median edge", "median_edge", points, edge))
        found.append(measure("Worst edge", "worst_edge", points))
    found.append(measure("Beat the benchmark", "share_won", rate_of_success))
    ruin = "A strategy that is ruined on more paths ranks lower, whatever it made on the others."
    found.append(measure("Ruined", "share_ruined", percent, ruin))
    if not is_in_money(options):
        end, key, write = "final wealth", "final_wealth", wealth
    elif is_real(summary):
        end, key, write = "real final balance", "real_final_balance", sum_of_money
    else:
        end, key, write = "final balance", "final_balance", sum_of_money
    real = "A real balance is in the money of the path's opening." if "real" in key else ""
    found.append(measure(f"Median {end}", f"median_{key}", write, real))
    found.append(measure("5th percentile", f"p5_{key}", write))
    rows = rows_on(summary, kind).items()
    return [one for one in found if any(cell_text(summary, one, *row) != MISSING for row in rows)]


def title(summary: SimulationSummary, kind: str) -> str:
    """What a table of one kind of path is called."""
    counts = summary["paths"]
    if kind == RESAMPLED:
        return counted(counts["resampled"], "resampled path")
    return f"{counted(counts['historical'], 'start')} ({counts['independent']:,} independent)"


def opening_of(start: str | int | None) -> str:
    """A path's opening: a date, or the number of a period."""
    return f"period {start:,}" if isinstance(start, int) else start or MISSING


def _leader(summary: SimulationSummary) -> tuple[str, Simulated]:
    """The best of the strategies that were asked for, and of equals the first that was.

    One that is not the benchmark comes first.
    """
    entries = summary["strategies"]
    ranks = verdict_over_paths(summary).ranks(among=entries)
    ranked = [label for label in entries if label in ranks]
    ranked.sort(key=lambda label: ranks[label] or math.inf)
    rivals = [label for label in ranked if label != summary["benchmark"]]
    label = (rivals or ranked)[0]
    return marked(label, entries[label]["hindsight"]), entries[label]


def _of_starts(summary: SimulationSummary, share: float) -> str:
    """Such as "39 of 41 starts"."""
    count = summary["paths"]["historical"]
    return f"{round(share * count):,} of {counted(count, 'start')}"


def _lasted(summary: SimulationSummary, name: str, row: Simulated) -> Answer:
    share = row["success_rate"]
    twin = row["resampled_success_rate"]
    years = length(summary)
    if share is None:
        return Answer(
            f"On {rate_of_success(twin)} of resampled paths.", f"That is for {years} with {name}."
        )
    reasons = (
        f"With {name}, every withdrawal was paid for {years} from {_of_starts(summary, share)} "
        f"({summary['paths']['independent']:,} independent)"
    )
    if twin is not None:
        reasons += f", and on {rate_of_success(twin)} of resampled paths"
    if row["least_years_lasted"] is not None:
        soonest = tenths(row["least_years_lasted"])
        failures = round((1 - share) * summary["paths"]["historical"])
        first = "" if failures == 1 else "the soonest "
        reasons += f". It ran out from {counted(failures, 'start')}, {first}after {soonest} years"
    return Answer(f"From {rate_of_success(share)} of starts.", f"{reasons}.")


def _safe(summary: SimulationSummary, row: Simulated, flow: RegularFlow) -> Answer | None:
    worst = row["safe_withdrawal"]
    twin = row["resampled_safe_withdrawal"]
    if worst is None and twin is None:
        return None
    rising = "rising with prices" if is_real(summary) else "not rising with prices"
    short = f"{safe_sum(twin if worst is None else worst)} {how_often(flow)}, {rising}."
    said = [f"The plan draws {-flow.amount:,.10g}."]
    if worst is not None:
        said.append(f"The worst start, which set that limit, was {opening_of(row['worst_start'])}.")
    if twin is not None:
        said.append(f"On 95% of resampled paths, {safe_sum(twin)} lasted.")
    return Answer(short, sentences(*said))


def _income(summary: SimulationSummary, name: str, row: Simulated) -> Answer | None:
    """How little a withdrawal that is a share of the balance came to."""
    kind = HISTORICAL if summary["paths"]["historical"] else RESAMPLED
    prefix = _PREFIXES[kind]
    worst = row[f"{prefix}worst_lowest_withdrawal"]
    if worst is None:
        return None
    unit = ", in the opening's money" if is_real(summary) else ""
    median = sum_of_money(row[f"{prefix}median_lowest_withdrawal"])
    return Answer(
        f"To {sum_of_money(worst)} at worst{unit}.",
        f"With {name}, that is the least that a share of the balance paid on any {kind} path. On "
        f"half of them it never paid less than {median}.",
    )


def _ended(summary: SimulationSummary, name: str, row: Simulated) -> Answer:
    prefix = _PREFIXES[HISTORICAL if summary["paths"]["historical"] else RESAMPLED]
    key = "real_final_balance" if is_real(summary) else "final_balance"
    unit = ", in the opening's money" if is_real(summary) else ""
    reasons = f"With {name}, one path in 20 ended below {sum_of_money(row[f'{prefix}p5_{key}'])}."
    if row["worst_start"] is not None:
        reasons += f" The start that ended lowest was {opening_of(row['worst_start'])}."
    return Answer(f"A median of {sum_of_money(row[f'{prefix}median_{key}'])}{unit}.", reasons)


def _beat(summary: SimulationSummary, name: str, row: Simulated) -> Answer | None:
    if name == summary["benchmark"] or row["share_won"] is None:
        return None
    reasons = (
        f"{name} led {summary['benchmark']} from {_of_starts(summary, row['share_won'])} "
        f"({summary['paths']['independent']:,} independent)."
    )
    if row["median_edge"] is None:
        reasons += " It has no median edge, as it or the benchmark was ruined from some."
    else:
        reasons += (
            f" Its median edge was {points(row['median_edge'])} points a year, and its worst "
            f"{points(row['worst_edge'])}, from {opening_of(row['worst_start'])}."
        )
    return Answer(f"From {rate_of_success(row['share_won'])} of starts.", reasons)


def answers(summary: SimulationSummary) -> dict[str, Answer]:
    """The questions that a simulation can answer, the most pressing first."""
    name, row = _leader(summary)
    flow = withdrawal(summary)
    found: dict[str, Answer | None] = {}
    if flow is not None:
        found[LASTED] = _lasted(summary, name, row)
        found[SAFE] = _safe(summary, row, flow)
    elif summary["options"]["flows"]:
        found[ENDED] = _ended(summary, name, row)
    else:
        found[BEAT] = _beat(summary, name, row)
    found[INCOME] = _income(summary, name, row)
    found[WHO] = winner_over_paths(summary)
    return {question: answer for question, answer in found.items() if answer}


def stretched(summary: SimulationSummary) -> str:
    """A warning if the resampled paths are longer than the data that they were made from."""
    counts = summary["paths"]
    source = counts["resampled_from_years"]
    if source is None or round(source, 1) >= counts["years"]:
        return ""
    return (
        f"Paths of {length(summary)} were made from only {source:.1f} years of data. If "
        "those were good years, every resampled figure is too high."
    )


def caveats(summary: SimulationSummary) -> str:
    """How little the paths can prove, and who was left off the resampled ones."""
    counts = summary["paths"]
    said = []
    if counts["historical"] > counts["independent"]:
        said.append(
            "The historical paths overlap, so they are worth only "
            f"{counted(counts['independent'], 'independent history', 'independent histories')}."
        )
    if rows_on(summary, RESAMPLED):
        said.append(
            f"Resampling joins stretches of about {counts['block_months']:g} months from "
            f"{counts['resampled_from_years']:.1f} years, and assumes that the future is like this "
            "past."
        )
    by_reason: dict[str, list[str]] = {}
    for label, row in simulated_rows(summary).items():
        if row["not_resampled"]:
            by_reason.setdefault(row["not_resampled"], []).append(label)
    said += [
        f"{joined(labels)} could not be resampled: {why}." for why, labels in by_reason.items()
    ]
    return sentences(*said)


def _plan(summary: SimulationSummary) -> str:
    """The length of the paths, and the money."""
    options = summary["options"]
    found = [f"Paths of {length(summary)}"]
    if options["initial"] is not None:
        found.append(f"opening balance {sum_of_money(options['initial'])}")
    if options["flows"] is not None:
        found.append(f"flows {written(options['flows'])}")
    return f"{', '.join(found)}."


def _table(summary: SimulationSummary, kind: str) -> str:
    shown = columns(summary, kind)
    rows = [
        [marked(label, row["hindsight"]), *(cell_text(summary, one, label, row) for one in shown)]
        for label, row in rows_on(summary, kind).items()
    ]
    return (
        console.table([title(summary, kind), *(one.title for one in shown)], rows) if rows else ""
    )


def is_moot(summary: SimulationSummary, column: Measure[Simulated], label: str) -> bool:
    """Whether a cell would compare the benchmark with itself."""
    return label == summary["benchmark"] and (column.write is points or "benchmark" in column.title)


def cell_text(
    summary: SimulationSummary, column: Measure[Simulated], label: str, row: Simulated
) -> str:
    """One strategy's figure."""
    return MISSING if is_moot(summary, column, label) else column.written(row)


def screen(summary: SimulationSummary) -> list[str]:
    """The terminal's paragraphs and tables, after its heading."""
    asked = [sentences(question, str(answer)) for question, answer in answers(summary).items()]
    kind = HISTORICAL if summary["paths"]["historical"] else RESAMPLED
    unasked = ""
    if summary["benchmark"] == "buy-and-hold" and "benchmark_figures" in summary:
        unasked = "The benchmark, buy-and-hold, buys equal amounts of the assets and keeps them."
    return [
        console.note(sentences(_plan(summary), stretched(summary))),
        "\n".join(map(console.note, asked)),
        _table(summary, HISTORICAL),
        _table(summary, RESAMPLED),
        console.note(sentences(unasked, meanings(columns(summary, kind)), caveats(summary))),
    ]
