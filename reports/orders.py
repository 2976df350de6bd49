"""Orders as plain text for a terminal."""

from mtportfolio.reports.text.console import note, table
from mtportfolio.reports.text.numbers import amount
from mtportfolio.storage.data import Summary


def _shares(trade: float) -> str:
    return f"{abs(trade):,.8f}".rstrip("0").rstrip(".")


def orders_text(summary: Summary, terms: str) -> list[str]:
    """The paragraphs and tables of some orders. `terms` is the line that states fee and lag."""
    held = sorted(summary["weights"].items(), key=lambda item: -item[1])
    rows = [[asset, f"{weight:.2%}"] for asset, weight in held if weight > 0]
    rows += [["(cash)", f"{summary['cash_weight']:.2%}"]] if summary["cash_weight"] > 0 else []
    start = f"{summary['strategy']} on {summary['market']}:"
    if summary["due"] or summary.get("trades"):
        title = (
            f"{start} trade into these weights at the close of {summary['trade_at']}, to hold for "
            f"{summary['for']}."
        )
    else:
        title = (
            f"{start} no rebalance is due at the close of {summary['trade_at']}. The backtest "
            f"holds these weights for {summary['for']}."
        )
    parts = [f"{note(title)}\n{terms}", table(["Asset", "Weight"], rows)]
    if summary.get("trades") == []:
        parts.append("No trade is needed." if summary["due"] else "No trade is due.")
    elif "trades" in summary:
        rows = [
            [
                *("buy" if row["trade"] > 0 else "sell", row["asset"], _shares(row["trade"])),
                *(amount(row["price"]), amount(abs(row["value"])), amount(row["fee"])),
            ]
            for row in sorted(summary["trades"], key=lambda row: row["value"])
        ]
        header = ["Order", "Asset", "Shares", "Last price", "Value", "Fee"]
        parts.append(table(header, rows, left=2))
        parts.append(
            f"Fees {amount(summary['fees'])}. At these prices cash goes from "
            f"{amount(summary['cash_before'])} to {amount(summary['cash_after'])}."
        )
    return parts
