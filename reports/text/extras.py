"""Tables of strategies for a terminal, and those that only some options bring."""

from collections.abc import Sequence

from mtportfolio.reports.text import answers, fields
from mtportfolio.reports.text.console import note, table
from mtportfolio.reports.text.fields import Field
from mtportfolio.reports.text.numbers import counted, marked, money, points
from mtportfolio.storage.data import Summary

_MAX_LEARNERS = 3


def strategy_table(
    summary: Summary, title: str, columns: Sequence[Field], labels: Sequence[str] = ()
) -> str:
    """The strategies and the columns that have figures. It is empty if none has."""
    entries = summary["strategies"]
    labels = [k for k in labels or entries if fields.applicable(summary, columns, [k])]
    columns = fields.applicable(summary, columns, labels)
    rows = [
        [marked(label, entries[label]["hindsight"]), *(one.text(summary, label) for one in columns)]
        for label in labels
    ]
    return table([title, *(one.title for one in columns)], rows) if rows else ""


def _explained(drawn: str, text: str) -> str:
    return drawn and f"{drawn}\n{note(text)}"


def _yardsticks(summary: Summary) -> str:
    options = summary["options"]
    if options["index"] is None and options["risk_free"] is None:
        return ""
    against = "the benchmark" if options["index"] is None else "the index"
    return strategy_table(summary, f"Against {against}", fields.YARDSTICKS)


def _capacity(summary: Summary) -> str:
    if (aum := summary["options"]["aum"]) is None:
        return ""
    columns = (fields.IMPACT, fields.CAPACITY)
    held = [label for label, entry in summary["strategies"].items() if not entry.get("is_index")]
    drawn = strategy_table(summary, f"AUM {money(aum)}", columns, held)
    text = fields.meanings(fields.applicable(summary, columns, held))
    entries = summary["strategies"]
    ahead = [k for k in held if k != summary["benchmark"] and entries[k].get("capacity", 0) != 0]
    if doubtful := [k for k in ahead if answers.clear_sign(entries[k]) < 1]:
        text += f" The edge could be luck, and the true capacity none, for {', '.join(doubtful)}."
    return _explained(drawn, text)


def _by_aum(summary: Summary) -> str:
    entries = summary["strategies"]
    ladders = {
        k: entries[k]["by_aum"] for k in answers.rivals_of(summary) if "by_aum" in entries[k]
    }
    if not ladders:
        return ""
    sizes = [money(rung["aum"]) for rung in next(iter(ladders.values()))]
    rows = ([label, *(points(one["edge"]) for one in rungs)] for label, rungs in ladders.items())
    return _explained(
        table(["Edge at an AUM of", *sizes], rows),
        f"Edge is annual log growth over {summary['benchmark']}, in points.",
    )


def _limits(summary: Summary) -> str:
    columns = fields.applicable(summary, fields.LIMITS, list(summary["strategies"]))
    return _explained(strategy_table(summary, "Limits", columns), fields.meanings(columns))


def _split(summary: Summary) -> str:
    options = summary["options"]
    if options["group_weights"] == "drift" and not (
        options["group_limits"] or options["max_group_weight"]
    ):
        return ""
    rivals = answers.rivals_of(summary)
    return strategy_table(summary, "Edge, points a year", fields.SPLIT, rivals) if rivals else ""


def _signals(summary: Summary) -> str:
    entries = summary["strategies"]
    if not (learners := [label for label in entries if entries[label].get("signal_slots")]):
        return ""
    label = min(learners, key=lambda label: entries[label]["strategy"] != "mt-eg")
    slots, columns = entries[label]["signal_slots"], fields.SLOT_FIGURES
    rows = ([slot, *(one.write(one.value(slots[slot])) for one in columns)] for slot in slots)
    tasks = counted(next(iter(slots.values()))["tasks"], "task")
    return _explained(
        table([f"Signals in {label}", *(one.title for one in columns)], rows),
        f"Means over {tasks}. {fields.meanings(columns)}",
    )


def extra_tables(summary: Summary) -> list[str]:
    """The tables that this run's options call for. The others are empty."""
    return [
        *(build(summary) for build in (_yardsticks, _capacity, _by_aum, _limits, _split, _signals)),
        strategy_table(summary, "Audit", fields.AUDIT),
        strategy_table(summary, "In whole shares", fields.WHOLE_SHARES),
    ]


def findings(fairness: str, sharing: Sequence[answers.Answer]) -> list[str]:
    """The sentences below a table."""
    lines = [note(f"Did sharing help? {answer}") for answer in sharing[:_MAX_LEARNERS]]
    return [note(fairness), "\n".join(lines)]
