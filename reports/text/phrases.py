"""Phrases that the terminal and the pages share."""

from typing import Any

from mtportfolio.errors import listing
from mtportfolio.options import FROM_PYTHON, TradingOptions, declared, plain
from mtportfolio.storage.data import Summary


def lag(options: Summary) -> str:
    """The lag, which is idealised if there is none."""
    return f"{options['lag']}" + (" (idealised)" if options["lag"] == 0 else "")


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
