"""How often each limit bound, and what the limits cost or saved."""

import pandas as pd

from mtportfolio.reports.html.blocks import Block, Text
from mtportfolio.reports.html.cells import frame_table
from mtportfolio.reports.html.tables import strategy_table
from mtportfolio.reports.text import fields
from mtportfolio.reports.text.answers import points_a_year
from mtportfolio.reports.text.numbers import counted, percent, wealth
from mtportfolio.reports.text.phrases import joined, limits_in, sentences
from mtportfolio.reports.view import View
from mtportfolio.storage.verdict import outcome


def _limited(view: View) -> list[str]:
    return [label for label, entry in view.entries.items() if entry.get("limits")]


def _effect(view: View, label: str) -> str:
    found = view.entries[label]["limits"]
    cost = found.get("cost")
    if cost is None:
        return ""
    effect = f"made no difference to {label}"
    if outcome(cost) != 0:
        verb = "cost" if cost > 0 else "saved"
        effect = f"{verb} {label} {points_a_year(cost)}"
    return (
        f"The limits {effect}: it ended at {view.ended(label)}, against "
        f"{wealth(found['wealth_without'])} without them."
    )


def _bound(view: View, label: str) -> str:
    found = view.entries[label]["limits"]
    rebalances = f"{label}'s {counted(found['rebalances'], 'rebalance')}"
    parts = [
        f"{found['bound'][key]:,} by the {limit}"
        for key, limit in limits_in(view.summary["options"]).items()
        if found["bound"].get(key)
    ]
    if not parts:
        return f"No limit changed the trade at any of {rebalances}."
    return f"Of {rebalances}, some were changed: {joined(parts)}."


def _values(view: View) -> list[Block]:
    """The limits on weights that came in a table, and so cannot be told in one number."""
    options = view.summary["options"]
    found = view.summary.get("weight_limits")
    if found is None:
        return []
    tables: list[Block] = []
    if options["group_limits"] is not None:
        groups = pd.DataFrame({"Minimum": found["group_min"], "Maximum": found["group_max"]})
        writers = {"Minimum": percent, "Maximum": percent}
        title = "The limits of each group"
        tables.append(frame_table("group_limits", title, groups.rename_axis("Group"), writers))
    if found["asset_max"] and not isinstance(options["max_weight"], float):
        assets = pd.DataFrame({"Maximum": found["asset_max"]}).rename_axis("Asset")
        title = "The cap of each asset"
        tables.append(frame_table("weight_caps", title, assets, {"Maximum": percent}))
    return tables


def limits_table(view: View, title: str = "") -> list[Block]:
    """The counts of each strategy that had limits."""
    return strategy_table(view, "limits", title, fields.limits(view.summary), _limited(view))


def limits(view: View) -> list[Block]:
    """The section on limits."""
    labels = _limited(view)
    if not labels:
        return []
    said = sentences(_effect(view, labels[0]), _bound(view, labels[0]))
    if free := [view.name(label) for label in view.portfolios if label not in labels]:
        said += f" The limits do not apply to {joined(free)}."
    return [Text(said), *limits_table(view), *_values(view)]
