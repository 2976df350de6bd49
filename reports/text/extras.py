"""Tables of strategies for a terminal, and those that only some options bring."""

from collections.abc import Sequence

from mtportfolio.reports.text import factors, fields, leverage
from mtportfolio.reports.text.borrowed import borrowing_note
from mtportfolio.reports.text.capacity import edges_by_size, ends_of_capacity, over_what
from mtportfolio.reports.text.console import note, table
from mtportfolio.reports.text.fields import Field
from mtportfolio.reports.text.money import AFTER_DEPLETION, BALANCE, with_benchmark_row
from mtportfolio.reports.text.numbers import counted, marked, money, points
from mtportfolio.reports.text.signals import evidence_table
from mtportfolio.storage.summaries import MarketSummary, is_in_money
from mtportfolio.storage.verdict import Verdict


def strategy_table(
    summary: MarketSummary, title: str, wanted: Sequence[Field], labels: Sequence[str] = ()
) -> str:
    """The strategies and the columns that have figures. It is empty if none has."""
    entries = summary["strategies"]
    labels = [label for label in labels or entries if fields.applicable(summary, wanted, [label])]
    if not labels:
        return ""
    columns = fields.applicable(summary, wanted, labels)
    rows = []
    for label in labels:
        name = marked(label, entries[label]["hindsight"])
        rows.append([name, *(column.text(summary, label) for column in columns)])
    return table([title, *(column.title for column in columns)], rows)


def _explained(drawn: str, text: str) -> str:
    return f"{drawn}\n{note(text)}" if drawn else ""


def _explained_table(summary: MarketSummary, title: str, wanted: Sequence[Field]) -> str:
    columns = fields.applicable(summary, wanted, list(summary["strategies"]))
    return _explained(strategy_table(summary, title, columns), fields.meanings(columns))


def balance_table(summary: MarketSummary, verdict: Verdict[str]) -> str:
    """Each row's money, the benchmark's too. It is empty unless the run is about money."""
    if not is_in_money(summary["options"]):
        return ""
    summary = with_benchmark_row(summary, verdict)
    drawn = _explained_table(summary, "In money", BALANCE)
    if any(entry["depleted"] is not None for entry in summary["strategies"].values()):
        return f"{drawn}\n{note(AFTER_DEPLETION)}"
    return drawn


def _leverage(summary: MarketSummary, verdict: Verdict[str]) -> list[str]:
    labels = leverage.signed_in(summary, verdict)
    if not labels:
        return []
    parts = strategy_table(summary, "Gains and costs", leverage.PARTS, labels)
    exposure = strategy_table(summary, "Exposure", leverage.EXPOSURE, labels)
    return [
        _explained(parts, leverage.PARTS_MEANING),
        _explained(exposure, fields.meanings(leverage.EXPOSURE)),
    ]


def _yardsticks(summary: MarketSummary) -> str:
    options = summary["options"]
    if options["index"] is None and options["risk_free"] is None:
        return ""
    against = "the benchmark" if options["index"] is None else "the index"
    return strategy_table(summary, f"Against {against}", fields.YARDSTICKS)


def _factors(summary: MarketSummary) -> str:
    drawn = strategy_table(summary, "Factors", factors.factor_fields(summary))
    return _explained(drawn, factors.method(summary))


def _has_doubtful_capacity(summary: MarketSummary, label: str) -> bool:
    entry = summary["strategies"][label]
    over = leverage.yardstick_of(summary, label)
    has_some = over.capacity.was_sought(entry) and over.capacity.read(entry) != 0
    return has_some and over.gap.clear_sign < 1


def _capacity(summary: MarketSummary) -> str:
    aum = summary["options"]["aum"]
    if aum is None:
        return ""
    entries = summary["strategies"]
    held = [label for label, entry in entries.items() if not entry.get("is_index")]
    columns = fields.applicable(summary, (fields.IMPACT, *fields.CAPACITIES), held)
    text = f"{fields.meanings(columns)} {ends_of_capacity(summary, held)}".rstrip()
    rivals = [label for label in held if label != summary["benchmark"]]
    doubtful = [label for label in rivals if _has_doubtful_capacity(summary, label)]
    if doubtful:
        text += f" The edge could be luck, and the true capacity none, for {', '.join(doubtful)}."
    return _explained(strategy_table(summary, f"AUM {money(aum)}", columns, held), text)


def _by_aum(summary: MarketSummary, verdict: Verdict[str]) -> str:
    entries = summary["strategies"]
    rivals = verdict.rivals(summary["benchmark"])
    labels = [label for label in rivals if "by_aum" in entries[label]]
    if not labels:
        return ""
    sizes = [money(rerun["aum"]) for rerun in entries[labels[0]]["by_aum"]]
    rows = [[label, *map(points, edges_by_size(summary, label))] for label in labels]
    meaning = f"Edge is annual log growth {over_what(summary, labels)}, in points."
    if ends_of_capacity(summary, labels):
        meaning += " Where a book cannot be got in place, it is not the strategy's own edge."
    return _explained(table(["Edge at an AUM of", *sizes], rows), meaning)


def _split(summary: MarketSummary, verdict: Verdict[str]) -> str:
    options = summary["options"]
    limits_groups = options["group_limits"] or options["max_group_weight"]
    rivals = verdict.rivals(summary["benchmark"])
    if rivals and (limits_groups or options["group_weights"] != "drift"):
        return strategy_table(summary, "Edge, points a year", fields.SPLIT, rivals)
    return ""


def _signals(summary: MarketSummary) -> str:
    entries = summary["strategies"]
    learners = [label for label, entry in entries.items() if entry.get("signal_slots")]
    if not learners:
        return ""
    label = min(learners, key=lambda label: entries[label]["strategy"] != "mt-eg")
    slots = entries[label]["signal_slots"]
    columns = list(fields.SLOT_FIGURES)
    if "tasks_ahead" in next(iter(slots.values())):
        columns.append(fields.TASKS_AHEAD)
    rows = [[name, *(column.written(slot) for column in columns)] for name, slot in slots.items()]
    tasks = counted(next(iter(slots.values()))["tasks"], "task")
    return _explained(
        table([f"Signals in {label}", *(column.title for column in columns)], rows),
        f"Means over {tasks}. {fields.meanings(columns)}",
    )


def extra_tables(summary: MarketSummary, verdict: Verdict[str]) -> list[str]:
    """The tables that this run's options call for. The others are empty."""
    return [
        *_leverage(summary, verdict),
        _yardsticks(summary),
        _factors(summary),
        _capacity(summary),
        _by_aum(summary, verdict),
        _explained_table(summary, "Limits", fields.limits(summary)),
        _split(summary, verdict),
        borrowing_note(summary),
        evidence_table(summary),
        _signals(summary),
        strategy_table(summary, "Audit", fields.AUDIT),
        strategy_table(summary, "In whole shares", fields.WHOLE_SHARES),
    ]
