"""How often each limit bound, and what the limits cost or saved."""

from mtportfolio.reports.html.blocks import Block, Text
from mtportfolio.reports.html.tables import strategy_table
from mtportfolio.reports.text import fields
from mtportfolio.reports.text.answers import joined
from mtportfolio.reports.text.numbers import counted, points, wealth
from mtportfolio.reports.view import View
from mtportfolio.storage.data import outcome


def _limited(view: View) -> list[str]:
    return [label for label, entry in view.entries.items() if entry.get("limits")]


def _effect(view: View, label: str) -> str:
    found = view.entries[label]["limits"]
    if (cost := found.get("cost")) is None:
        return ""
    size = f"{points(abs(cost)).lstrip('+')} points a year"
    effect = (f"made no difference to {label}", f"cost {label} {size}", f"saved {label} {size}")
    return (
        f"The limits {effect[outcome(cost)]}: it ended at {view.ended(label)}, against "
        f"{wealth(found['wealth_without'])} without them. "
    )


def _bound(view: View, label: str) -> str:
    entry = view.entries[label]
    counts = {one.title.lower(): count for one in fields.BOUNDS if (count := one.value(entry))}
    rebalances = f"{label}'s {counted(entry['limits']['rebalances'], 'rebalance')}"
    if not counts:
        return f"No limit changed the trade at any of {rebalances}."
    parts = [f"{count:,} by the {name}" for name, count in counts.items()]
    return f"Of {rebalances}, some were changed: {joined(parts)}."


def limits_table(view: View, title: str = "") -> list[Block]:
    """The counts of each strategy that had limits."""
    return strategy_table(view, "limits", title, fields.LIMITS, _limited(view))


def limits(view: View) -> list[Block]:
    """The section on limits."""
    if not (labels := _limited(view)):
        return []
    said = _effect(view, labels[0]) + _bound(view, labels[0])
    if free := [view.name(k) for k in view.entries if k not in (*labels, view.index)]:
        said += f" The limits do not apply to {joined(free)}."
    return [Text(said), *limits_table(view)]
