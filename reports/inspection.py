"""What `inspect` found, as plain text."""

import math

from mtportfolio.reports.text.console import note, table
from mtportfolio.reports.text.numbers import amount, counted
from mtportfolio.storage.data import Summary

_MAX_ASSETS = 100
_KINDS = {"percent": "returns in percent", "relatives": "price relatives"}


def _sources(summary: Summary) -> str:
    """A line for each way in which sources were read."""
    alike: dict[str, list[str]] = {}
    for one in summary["sources"]:
        text = _KINDS.get(one["values"], one["values"])
        text += f" from the column {' or '.join(one['columns'])}" if one["columns"] else ""
        text += f". Layout: {one['layout']}" if one["layout"] else ""
        alike.setdefault(text, []).append(one["source"])
    lines = []
    for text, places in alike.items():
        more = f" and {counted(len(places) - 1, 'more file')}" if len(places) > 1 else ""
        lines.append(note(f"{places[0]}{more}: {text}."))
    return "\n".join(lines)


def _move(facts: Summary, name: str) -> list[str]:
    move = facts[f"largest_{name}"]
    return ["-", ""] if move is None else [f"{move:+,.1%}", str(facts[f"largest_{name}_on"])]


def _row(asset: str, facts: Summary) -> list[str]:
    span = ["-" if facts[end] is None else str(facts[end]) for end in ("first", "last")]
    counts = [f"{facts[name]:,}" for name in ("rows", "missing", "longest_gap")]
    price = " ".join(filter(None, [amount(facts["last_price"]), facts["currency"]]))
    return [asset, *span, *counts, *_move(facts, "rise"), *_move(facts, "fall"), price]


def _largest(facts: Summary) -> float:
    return max(abs(math.log1p(facts[f"largest_{name}"] or 0)) for name in ("rise", "fall"))


def format_inspection(summary: Summary) -> list[str]:
    """The paragraphs that `inspect` prints."""
    assets = list(summary["assets"].items())
    span = f"{summary['start']} to {summary['end']}" if summary["start"] else "undated"
    title = f"{counted(len(assets), 'asset')}, {counted(summary['periods'], 'period')} ({span})."
    legend = "Missing counts the rows without a value between an asset's first and its last."
    if volumes := sum(facts["has_volume"] for _, facts in assets):
        legend += f" Volume was found for {counted(volumes, 'asset')}."
    if len(assets) > _MAX_ASSETS:
        assets = sorted(assets, key=lambda item: -_largest(item[1]))[: _MAX_ASSETS // 2]
        legend += f" These are the {len(assets)} assets that moved most. The JSON has them all."
    header = ["Asset", "First", "Last", "Rows", "Missing", "Longest\ngap", "Largest\nrise", "on"]
    header += ["Largest\nfall", "on", "Last\nprice"]
    width = len(header) - all(facts["last_price"] is None for _, facts in assets)
    return [
        note(f"{summary['market']}: {title}") + "\n" + _sources(summary),
        table(header[:width], (_row(*item)[:width] for item in assets)),
        note(legend),
    ]
