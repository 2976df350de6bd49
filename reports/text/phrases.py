"""Phrases about a run's terms, which the terminal and the pages share."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from mtportfolio.errors import listing
from mtportfolio.market.tasks import is_arbitrary
from mtportfolio.options import FROM_PYTHON, TradingOptions, declared, plain
from mtportfolio.options.declare import Heading
from mtportfolio.reports.text.numbers import counted
from mtportfolio.storage.summaries import Identity, MarketSummary, Span, StoredOptions

_MOST_ASSETS = 3  # Named beside a market
_VAGUE_NAME = re.compile(
    r"(?i)([\W\d_]|daily|weekly|monthly|adj(usted)?|returns?|prices?|closes?|data|export|book)*"
)


def joined(parts: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    if len(parts) == 1:
        return parts[0]
    return f"{', '.join(parts[:-1])} and {parts[-1]}"


def sentences(*parts: str) -> str:
    """The parts that are not empty, as one paragraph."""
    return " ".join(part for part in parts if part)


def is_lagged(entry: Identity) -> bool:
    """Whether a strategy waits for the lag. A table that dates weights as held does not."""
    return entry.get("lagged") is not False


def has_tasks(summary: MarketSummary) -> bool:
    """Whether the tasks mean anything: the user chose them, or a strategy or a limit uses them."""
    options = summary["options"]
    if not is_arbitrary(options["tasks"]) or "group_limits" in limits_in(options):
        return True
    entries = summary["strategies"]
    if has_slots(entries) or any(entry["multitask"] for entry in entries.values()):
        return True
    # A fixed mix may give a weight to a group.
    return any(name in summary["tasks"] for one in entries.values() for name in one["parameters"])


def has_groups(summary: MarketSummary) -> bool:
    """Whether there are several groups of assets that are worth showing."""
    return has_tasks(summary) and len(summary["tasks"]) > 1 and not summary["turns"]


def size(summary: MarketSummary) -> str:
    """Such as "36 assets, 6 tasks"."""
    assets = counted(len(summary["assets"]), "asset")
    return f"{assets}, {counted(len(summary['tasks']), 'task')}" if has_tasks(summary) else assets


def has_real_groups(summary: MarketSummary) -> bool:
    """Whether there are several groups of assets, and they were not made from names alone."""
    return has_groups(summary) and not is_arbitrary(summary["options"]["tasks"])


def lag(options: StoredOptions, entries: Mapping[str, Identity]) -> str:
    """The lag as it was applied to these strategies."""
    tables = [label for label, entry in entries.items() if not is_lagged(entry)]
    traded = [label for label, entry in entries.items() if not entry.get("is_index")]
    if tables and set(traded) <= set(tables):
        return "not applied"
    if options["lag"] == 0:
        return "0 (idealised)"
    if tables:
        return f"{options['lag']} (not applied to {listing(tables, 3)})"
    return str(options["lag"])


def schedule(options: StoredOptions) -> str:
    """When the accounts trade."""
    when = options["rebalance"]
    if when in ("every", 1):
        return "every period"
    if isinstance(when, str):
        return when
    return f"every {when} periods"


def span(periods: Span) -> str:
    """The dates of a market, if it has any, and its length."""
    length = counted(periods["periods"], "period")
    if periods["start"]:
        return f"{periods['start']} to {periods['end']}, {length}"
    return f"{length}, undated"


def written(value: Any, form: str = "g") -> str:
    """An option's value. Of a table only the first names are given."""
    if isinstance(value, list):
        return ", ".join(written(item, form) for item in value)
    if isinstance(value, dict):
        return listing(value, 5)
    if isinstance(value, float) and form == "%":
        return f"{100 * value:.6g}%"
    if isinstance(value, float):
        return format(value, form)
    if value == FROM_PYTHON:
        return "as given from Python"
    return str(value)


def stated(options: Mapping[str, object]) -> list[tuple[str, str]]:
    """The label and the value of each option that has a label and is not at its default."""
    return [
        (about.label, written(options[name], about.form))
        for name, about in declared(TradingOptions).items()
        if about.label and options[name] != plain(about.default)
    ]


def _origin(table: object) -> str:
    """Where a table of limits came from."""
    if isinstance(table, str) and table != FROM_PYTHON:
        return f"in {os.path.basename(table)}"
    return "from Python"


def _weight_caps(caps: object) -> str:
    if isinstance(caps, float):
        return f"weight cap of {written(caps, '%')}"
    if isinstance(caps, dict):
        each = [f"{asset} {written(float(cap), '%')}" for asset, cap in caps.items()]
        return f"weight caps ({listing(each, 3)})"
    return f"weight caps {_origin(caps)}"


def _phrases(options: Mapping[str, object], heading: Heading) -> dict[str, str]:
    """The phrase of each option under a heading that has one and is set."""
    found = {}
    for name, option in declared(TradingOptions).items():
        value = options.get(name)
        if option.heading is heading and option.phrase and value is not None:
            found[name] = option.phrase.format(written(value, option.form))
    return found


def limits_in(options: StoredOptions) -> dict[str, str]:
    """Each limit that is set, with its value, under its key in a summary's counts."""
    found = {}
    if options["max_weight"] is not None:
        found["max_weight"] = _weight_caps(options["max_weight"])
    on_groups = []
    if options["max_group_weight"] is not None:
        on_groups.append(f"group cap of {written(options['max_group_weight'], '%')}")
    if options["group_limits"] is not None:
        on_groups.append(f"group limits {_origin(options['group_limits'])}")
    if on_groups:
        found["group_limits"] = joined(on_groups)
    return found | _phrases(options, Heading.LIMITS) | _phrases(options, Heading.COSTS)


def overlays_in(options: StoredOptions) -> list[str]:
    """Each overlay that is set, with its value."""
    return list(_phrases(options, Heading.OVERLAYS).values())


def has_slots(entries: Mapping[str, Identity]) -> bool:
    """Whether the slots and the borrowing bear on any of these strategies."""
    return any(entry.get("reads_slots", entry["multitask"]) for entry in entries.values())


def slots_in(summary: Mapping[str, Any]) -> list[str]:
    """Which slots a run has and what it borrows, if any of its strategies uses them."""
    if not has_slots(summary["strategies"]):
        return []
    markets = (summary.get("markets") or {"": summary}).values()
    found = []
    for options in (market["options"] for market in markets):
        sources = joined([_source(one) for one in options["learn_from"]] or [""])
        borrowing = f"borrowing from {sources}" if sources else "no borrowing"
        found.append(f"slots {options['slots']}, {borrowing}")
    return [" or ".join(dict.fromkeys(found))]


def _source(given: object) -> str:
    if isinstance(given, str) and given != FROM_PYTHON:
        return os.path.basename(given.rstrip("/\\"))
    return "a market from Python"


def with_assets(name: str, assets: Sequence[str]) -> str:
    """Such as "prices (XLK, XLF and 40 more)"."""
    shown = list(assets[:_MOST_ASSETS])
    if len(assets) > _MOST_ASSETS:
        shown[-1] = f"{len(assets) - _MOST_ASSETS + 1:,} more"
    return f"{name} ({joined(shown)})"


def market_title(summary: MarketSummary) -> str:
    """A market's name, with some of its assets if any table might have that name."""
    name = summary["market"]
    return with_assets(name, summary["assets"]) if _VAGUE_NAME.fullmatch(name) else name


def parameters(values: Mapping[str, object]) -> str:
    """Such as "b=3, eta=0.5"."""
    return ", ".join(f"{key}={written(value, '.6g')}" for key, value in values.items())


def capitalised(text: str) -> str:
    """Text with a capital first letter. Unlike `str.capitalize`, it leaves users' names alone."""
    return text[:1].upper() + text[1:]
