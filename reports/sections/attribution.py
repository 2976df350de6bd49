"""Where the edge came from: within groups or between them, and from how few assets."""

from mtportfolio.reports.html.blocks import Block, Text
from mtportfolio.reports.html.tables import strategy_table
from mtportfolio.reports.text import fields
from mtportfolio.reports.text.numbers import points
from mtportfolio.reports.view import View


def attribution(view: View) -> list[Block]:
    """The section on the sources of the gain."""
    labels = [label for label in view.entries if label != view.index]
    split = fields.applicable(view.summary, fields.SPLIT, view.rivals)
    columns = [*([fields.EDGE, *split] if split else []), *fields.TOP_GAINS]
    table = strategy_table(view, "attribution", "", columns, labels)
    if not split:
        return table
    best, entry = view.rivals[0], view.entries[view.rivals[0]]
    said = (
        f"Of {best}'s edge of {points(view.gap(best, view.benchmark))} points a year, "
        f"{points(entry.get('edge_within'))} came from its choice of assets within groups, after "
        f"costs, and {points(entry.get('edge_between'))} from how much it held of each group."
    )
    return [Text(said), *table]
