"""What `inspect` found, as plain text."""

import math
from typing import TypedDict

from mtportfolio.notices import NoticeKeys
from mtportfolio.reports.text.console import note, table
from mtportfolio.reports.text.numbers import amount, counted

_MAX_ASSETS = 100
_KINDS = {"percent": "returns in percent", "relatives": "price relatives"}


_Close = str | int | None  # A date, or the number of a period


class _Source(TypedDict):
    source: str
    layout: str | None
    columns: list[str]
    values: str


class _Asset(TypedDict):
    first: _Close
    last: _Close
    rows: int
    missing: int
    longest_gap: int
    largest_rise: float | None
    largest_rise_on: _Close
    largest_fall: float | None
    largest_fall_on: _Close
    last_price: float | None
    currency: str | None
    has_volume: bool


class InspectionSummary(NoticeKeys):
    """What is shown of the summary of `inspect`."""

    market: str | None
    periods: int
    start: str | None
    end: str | None
    sources: list[_Source]
    assets: dict[str, _Asset]


def _sources(summary: InspectionSummary) -> str:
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


def _move(move: float | None, close: _Close) -> list[str]:
    return ["-", ""] if move is None else [f"{move:+,.1%}", str(close)]


def _row(asset: str, facts: _Asset) -> list[str]:
    span = ["-" if facts[end] is None else str(facts[end]) for end in ("first", "last")]
    counts = [f"{facts[name]:,}" for name in ("rows", "missing", "longest_gap")]
    price = " ".join(filter(None, [amount(facts["last_price"]), facts["currency"]]))
    rise = _move(facts["largest_rise"], facts["largest_rise_on"])
    fall = _move(facts["largest_fall"], facts["largest_fall_on"])
    return [asset, *span, *counts, *rise, *fall, price]


def _largest(facts: _Asset) -> float:
    moves = (facts["largest_rise"], facts["largest_fall"])
    return max(abs(math.log1p(move or 0)) for move in moves)


def _title(summary: InspectionSummary) -> str:
    span = f"{summary['start']} to {summary['end']}" if summary["start"] else "undated"
    assets = counted(len(summary["assets"]), "asset")
    return note(f"{summary['market']}: {assets}, {counted(summary['periods'], 'period')} ({span}).")


def format_inspection(summary: InspectionSummary) -> list[str]:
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
