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
        if len(one["columns"]) == 1:
            text += f" from the column {one['columns'][0]}"
        elif one["columns"]:
            text += f" from the columns {', '.join(one['columns'])}"
        if one["layout"]:
            text += f". Layout: {one['layout']}"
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


def _title(summary: Summary) -> str:
    span = f"{summary['start']} to {summary['end']}" if summary["start"] else "undated"
    assets = counted(len(summary["assets"]), "asset")
    return note(f"{summary['market']}: {assets}, {counted(summary['periods'], 'period')} ({span}).")


def format_inspection(summary: Summary) -> list[str]:
    """The paragraphs that `inspect` prints."""
    assets = list(summary["assets"].items())
    if not assets:
        return [_sources(summary)]
    legend = "Missing counts the rows without a value between an asset's first and its last."
    with_volume = sum(facts["has_volume"] for _, facts in assets)
    if with_volume:
        legend += f" Volume was found for {counted(with_volume, 'asset')}."
    if len(assets) > _MAX_ASSETS:
        assets = sorted(assets, key=lambda item: -_largest(item[1]))[: _MAX_ASSETS // 2]
        legend += f" These are the {len(assets)} assets that moved most. The JSON has them all."
    header = ["Asset", "First", "Last", "Rows", "Missing", "Longest\ngap", "Largest\nrise", "on"]
    header += ["Largest\nfall", "on"]
    if any(facts["last_price"] is not None for _, facts in assets):
        header.append("Last\nprice")
    rows = (_row(asset, facts)[: len(header)] for asset, facts in assets)
    return [f"{_title(summary)}\n{_sources(summary)}", table(header, rows), note(legend)]
