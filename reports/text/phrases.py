"""Phrases that the terminal and the pages share."""

from typing import Any

from mtportfolio.errors import listing
from mtportfolio.options import FROM_PYTHON, TradingOptions, declared, plain
from mtportfolio.storage.data import Summary


def is_lagged(entry: Summary) -> bool:
    """Whether a strategy waits for the lag. A table that dates weights as held does not."""
    return entry.get("lagged") is not False


def lag(summary: Summary) -> str:
    """The lag as it was applied. It is idealised if it is 0."""
    entries, periods = summary.get("strategies") or {}, summary["options"]["lag"]
    tables = [label for label, entry in entries.items() if not is_lagged(entry)]
    only_tables = tables and all(k in tables or entries[k].get("is_index") for k in entries)
    if only_tables or not is_lagged(summary):
        return "not applied"
    said = f"{periods}" + (" (idealised)" if periods == 0 else "")
    return f"{said} (not applied to {listing(tables, 3)})" if tables and periods else said


def schedule(options: Summary) -> str:
    """When the accounts trade."""
    when = options["rebalance"]
    if when in ("every", 1):
        return "every period"
    return when if isinstance(when, str) else f"every {when} periods"


def written(value: Any, form: str = "g") -> str:
    """An option's value. Of a table only the first names are given."""
    if isinstance(value, list):
        return ", ".join(written(item, form) for item in value)
    if isinstance(value, dict):
        return listing(value, 5)
    if isinstance(value, float):
        return f"{100 * value:.6g}%" if form == "%" else format(value, form)
    return "as given from Python" if value == FROM_PYTHON else str(value)


def stated(options: Summary) -> list[tuple[str, str]]:
    """The label and the value of each option that has a label and is not at its default."""
    return [
        (about.label, written(options[name], about.form))
        for name, about in declared(TradingOptions).items()
        if about.label and options[name] != plain(about.default)
    ]
