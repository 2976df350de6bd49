"""Orders as plain text for a terminal, and as tables for a notebook."""

from typing import NamedTuple, cast

from mtportfolio.notices import notices_in
from mtportfolio.reports.text.console import note, table
from mtportfolio.reports.text.numbers import MISSING, amount, percent
from mtportfolio.storage.orders import Exposure, OrdersSummary, sales_first

_MOST_ROWS = 1000  # Of one table. Nobody reads more, and they are slow to lay out.
_ALLOCATION = {"now": "Now", "target": "Target", "backtest": "Backtest", "after": "After trades"}


class _Listing(NamedTuple):
    """A table of texts, whose first `left` columns hold words."""

    header: list[str]
    rows: list[list[str]]
    left: int


def shares_text(count: float) -> str:
    """A number of shares, with as many decimals as it has."""
    return f"{abs(count):,.8f}".rstrip("0").rstrip(".")


def _title(summary: OrdersSummary) -> str:
    start = f"{summary['strategy']} on {summary['market']}:"
    close = f"the close of {summary['trade_at']}"
    if summary["withheld"]:
        return f"{start} do not trade at {close}. These weights come from inputs that are in doubt."
    if summary["due"] and summary.get("trades") == []:
        return f"{start} these are the weights at {close}, to hold for {summary['for']}."
    if summary.get("trades"):
        return f"{start} make these trades at {close}, to hold for {summary['for']}."
    if summary["due"]:
        return f"{start} trade into these weights at {close}, to hold for {summary['for']}."
    if "trades" in summary:
        return f"{start} no rebalance is due at {close}."
    return (
        f"{start} no rebalance is due at {close}. The backtest holds these weights for "
        f"{summary['for']}."
    )


def _weights(summary: OrdersSummary) -> _Listing:
    largest_first = sorted(summary["weights"].items(), key=lambda item: -item[1])
    rows = [[asset, f"{weight:.2%}"] for asset, weight in largest_first if weight != 0]
    if summary["cash_weight"] != 0:
        rows.append(["(cash)", f"{summary['cash_weight']:.2%}"])
    return _Listing(["Asset", "Weight"], rows, left=1)


def _allocation(summary: OrdersSummary) -> _Listing:
    """The account's weights beside those that it follows, the largest of those first."""
    columns = dict(cast(dict[str, dict[str, float]], summary["allocation"]))
    followed = columns.get("target") or columns["backtest"]
    assets = sorted(followed, key=lambda asset: (-followed[asset], -columns["now"][asset]))
    weights = [(asset, [column[asset] for column in columns.values()]) for asset in assets]
    weights.append(("(cash)", [round(1 - sum(one.values()), 12) for one in columns.values()]))
    rows = [[name, *(f"{one:z.2%}" for one in row)] for name, row in weights if any(row)]
    return _Listing(["Asset", *(_ALLOCATION[key] for key in columns)], rows, left=1)


def _trades(summary: OrdersSummary) -> _Listing:
    rows = []
    for side, trade in sales_first(summary["trades"]):
        sums = [trade["price"], abs(trade["value"]), trade["fee"]]
        rows.append([side, trade["asset"], shares_text(trade["trade"]), *map(amount, sums)])
    return _Listing(["Order", "Asset", "Shares", "Last price", "Value", "Fee"], rows, left=2)


def _exposure_row(when: str, account: Exposure) -> list[str]:
    value, longs, shorts = account["value"], account["longs"], account["shorts"]
    exposures = (longs + shorts, longs - shorts)
    shares = [percent(exposure / value) if value else MISSING for exposure in exposures]
    return [when, amount(value), amount(longs), amount(shorts), *shares]


def _exposure(summary: OrdersSummary) -> _Listing:
    rows = [_exposure_row("now", summary["before"])]
    if summary["after"] != summary["before"]:
        rows.append(_exposure_row("after", summary["after"]))
    header = ["Account", "Value", "Longs", "Shorts", "Gross exposure", "Net exposure"]
    return _Listing(header, rows, left=1)


def _outcome(summary: OrdersSummary) -> str:
    """What the trades come to, or why there are none."""
    if summary["withheld"]:
        return "No trades are listed."
    sentences = []
    if summary["trades"]:
        sentences.append(f"Fees {amount(summary['fees'])}.")
    else:
        sentences.append("No trade is needed." if summary["due"] else "No trade is due.")
    if summary["set_aside"]:
        money = amount(summary["set_aside"])
        sentences.append(f"Then take out {money}." if summary["trades"] else f"Take out {money}.")
    if summary["trades"] or summary["set_aside"]:
        sentences.append(
            f"At these prices cash goes from {amount(summary['cash_before'])} to "
            f"{amount(summary['cash_after'])}."
        )
    return " ".join(sentences)


def _parts(summary: OrdersSummary) -> list[_Listing | str]:
    """The tables and sentences that follow the title."""
    listings = [_allocation(summary) if "allocation" in summary else _weights(summary)]
    if summary.get("trades"):
        listings.append(_trades(summary))
    if "before" in summary:
        listings.append(_exposure(summary))
    parts: list[_Listing | str] = []
    for listing in listings:
        parts.append(listing._replace(rows=listing.rows[:_MOST_ROWS]))
        if len(listing.rows) > _MOST_ROWS:
            rest = len(listing.rows) - _MOST_ROWS
            parts.append(f"{rest:,} more rows are not shown. The JSON and the CSV file have them.")
    if "trades" in summary:
        parts.append(_outcome(summary))
    return parts


def orders_text(summary: OrdersSummary, terms: str) -> list[str]:
    """The paragraphs and tables of some orders. `terms` is the line that states fee and lag."""
    texts = [f"{note(_title(summary))}\n{terms}"]
    for part in _parts(summary):
        if isinstance(part, str):
            texts.append(note(part))
        else:
            texts.append(table(part.header, part.rows, part.left))
    return texts


def orders_html(summary: OrdersSummary) -> str:
    """The same for a notebook, below the serious notices."""
    from mtportfolio.reports.html.blocks import Block, Cell, Column, Table, Text
    from mtportfolio.reports.notebook import display

    serious = [notice for notice in notices_in(summary) if notice.severity == "serious"]
    blocks: list[Block] = [Text(notice, "warning") for notice in serious]
    for part in _parts(summary):
        if isinstance(part, str):
            blocks.append(Text(part))
            continue
        columns = [Column(title, numeric=k >= part.left) for k, title in enumerate(part.header)]
        rows = [[Cell(text) for text in row] for row in part.rows]
        blocks.append(Table(part.header[0].lower(), "", columns, rows))
    return display("Orders", [_title(summary)], blocks)
