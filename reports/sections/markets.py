"""The strategies across several markets."""

from collections.abc import Mapping

from mtportfolio.reports.html.blocks import Block, Bullets, Cell, Column, Table, Text
from mtportfolio.reports.html.style import Look
from mtportfolio.reports.html.tables import SAME
from mtportfolio.reports.sections.verdict import cautions
from mtportfolio.reports.text.answers import luck
from mtportfolio.reports.text.numbers import counted, points
from mtportfolio.reports.view import benchmark_of
from mtportfolio.storage.data import Summary


def _clear(entry: Summary) -> int:
    """1 or -1 if the interval of the edge is all above or below zero, and otherwise 0."""
    if entry["edge_low"] is None:
        return 0
    return int(entry["edge_low"] > SAME) - int(entry["edge_high"] < -SAME)


def _record_of(summary: Summary, label: str) -> str:
    entries = [market["strategies"][label] for market in summary["markets"].values()]
    ahead, behind = (sum(sign * entry["edge"] > SAME for entry in entries) for sign in (1, -1))
    above, below = (sum(_clear(entry) == sign for entry in entries) for sign in (1, -1))
    return (
        f"It beat the benchmark on {ahead} of {counted(len(entries), 'market')}"
        + (f" ({above or 'none'} beyond noise)" if ahead > 0 else "")
        + (f" and lost to it on {behind} ({below or 'none'} beyond noise)" if behind > 0 else "")
        + "."
    )


def _sentences(summary: Summary, ranked: list[str]) -> list[Block]:
    entries, benchmark = summary["strategies"], benchmark_of(summary)
    if not ranked:
        return [Text("Every strategy here uses hindsight, so none is ranked.", "lead")]
    best, found = ranked[0], []
    if entries[best]["mean_edge"] > SAME:
        lead = (
            f"{best} had the highest mean edge over {benchmark}: "
            f"{points(entries[best]['mean_edge'])} points a year. {_record_of(summary, best)}"
        )
        found.append(luck(summary["spa_p_value"]) + " That needs a lead on only one market.")
    else:
        lead = f"No strategy beat the benchmark, {benchmark}, on average over the markets."
    own = next((label for label in ranked if entries[label]["strategy"] == "mt-eg"), best)
    if own != best:
        found.append(
            f"{own} ranked {entries[own]['rank']} of {len(ranked)}, with a mean edge of "
            f"{points(entries[own]['mean_edge'])} points a year. {_record_of(summary, own)}"
        )
    found.append("The mean counts each market equally, however short, and has no interval.")
    return [Text(lead, "lead"), Bullets(found)]


def _edge(entry: Summary) -> Cell:
    return Cell(points(entry["edge"]), entry["edge"], sign=_clear(entry))


def across_markets(summary: Summary, looks: Mapping[str, Look]) -> list[Block]:
    """The leaderboard of a comparison on more than one market."""
    entries, markets = summary["strategies"], summary["markets"]
    if len(markets) < 2:
        return []
    order = sorted(entries, key=lambda label: entries[label]["rank"] or len(entries) + 1)
    rows = [
        [
            Cell(label, tag="hindsight" if entries[label]["hindsight"] else "", look=looks[label]),
            Cell(str(entries[label]["rank"] or "-"), entries[label]["rank"]),
            *(
                Cell(points(entries[label][k]), entries[label][k])
                for k in ("mean_edge", "worst_edge")
            ),
            *(_edge(market["strategies"][label]) for market in markets.values()),
        ]
        for label in order
    ]
    columns = [Column("Strategy", numeric=False), Column("Rank", "rank")]
    columns += [Column("Mean edge", "mean_edge"), Column("Worst edge", "worst_edge")]
    note = (
        f"Edge is annual log growth over {benchmark_of(summary)}, in percentage points. It is "
        "bold where its 95% interval leaves out zero, which luck alone does one time in twenty."
    )
    return [
        *_sentences(summary, [label for label in order if entries[label]["rank"]]),
        *cautions(summary),
        Table("markets", "", columns + [Column(name) for name in markets], rows, note),
    ]
