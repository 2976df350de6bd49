"""Orders as plain data, and the CSV file of trades."""

import os
from pathlib import Path
from typing import NotRequired, TypedDict

from mtportfolio.errors import InputError, as_typed
from mtportfolio.notices import NoticeKeys
from mtportfolio.storage.summaries import StoredOptions
from mtportfolio.util.disk import replacing

_TRADES_HEADER = b"trade_at,order,asset,shares,price,value,fee"
_WEIGHTS_HEADER = b"trade_at,asset,weight"
_NO_SHARES = 1e-9
_LONGEST_HEADER = 200  # Bytes
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"  # A spreadsheet may have saved the file again.


class Trade(TypedDict):
    """One asset's order. `trade` and `value` are negative for a sale."""

    asset: str
    price: float
    held: float
    trade: float
    value: float
    fee: float
    after: float


class Exposure(TypedDict):
    """A signed account in money, at the last prices. All three are 0 or more."""

    value: float
    longs: float
    shorts: float


class Allocation(TypedDict):
    """A real account's weights by asset, beside those that it follows. The rest is cash."""

    now: dict[str, float]  # With pending orders, and without money that an earlier day set aside
    target: NotRequired[dict[str, float]]
    backtest: NotRequired[dict[str, float]]  # If the account does not rebalance
    after: NotRequired[dict[str, float]]  # If there are trades


_HeldFor = TypedDict("_HeldFor", {"for": str})


class OrdersSummary(NoticeKeys, _HeldFor):
    """What `orders --json` prints. `docs/reference/orders.md` says what the keys mean."""

    format: int
    kind: str
    version: str
    market: str
    fingerprint: str
    end: str | None
    options: StoredOptions
    strategy: str
    trade_at: str
    due: bool
    lagged: bool
    multitask: bool
    reads_slots: bool
    weights: dict[str, float]
    cash_weight: float
    doubts: list[str]
    withheld: bool
    # With holdings
    trades: NotRequired[list[Trade]]
    allocation: NotRequired[Allocation]
    fees: NotRequired[float]
    withdrawn: NotRequired[float]
    set_aside: NotRequired[float]
    cash_before: NotRequired[float]
    cash_after: NotRequired[float]
    # With holdings that are signed, or are to be
    before: NotRequired[Exposure]
    after: NotRequired[Exposure]


def _first_line(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.readline(_LONGEST_HEADER)


def _holds_orders(file: Path) -> bool:
    if file.suffix.lower() != ".csv" or not file.is_file():
        return False
    header = _first_line(file).removeprefix(_BYTE_ORDER_MARK).rstrip(b"\r\n")
    return header in (_TRADES_HEADER, _WEIGHTS_HEADER)


def _unwritable(path: str | os.PathLike[str], error: OSError) -> InputError:
    return InputError(f"{path} cannot be written: {error.strerror}.")


def _real_file(path: str | os.PathLike[str]) -> Path:
    """The file that a path leads to. Replacing a link would leave old trades behind it."""
    return Path(os.path.realpath(Path(path).expanduser()))


def empty_orders_file(path: str | os.PathLike[str]) -> None:
    """Leave only the header in an earlier file of orders. Any other file stays as it is."""
    file = _real_file(path)
    try:
        if _holds_orders(file):
            os.truncate(file, len(_first_line(file)))  # This needs no room on a full disk.
    except OSError as error:
        raise _unwritable(path, error) from None


def check_orders_file(path: str | os.PathLike[str]) -> None:
    """Refuse a path that is not free, an empty file or an earlier file of orders."""
    if Path(path).suffix.lower() != ".csv":
        raise InputError(f"Orders go in a file that ends in .csv, not {path}.")
    file = _real_file(path)
    try:
        is_free = not file.exists() or (file.is_file() and file.stat().st_size == 0)
        if is_free or _holds_orders(file):
            return
    except OSError as error:
        raise _unwritable(path, error) from None
    raise InputError(
        f"{path} holds something other than orders, so it was left alone. Delete it, or give "
        f"another {as_typed('--out', keyword='path')}."
    )


def write_orders_file(summary: OrdersSummary, path: str | os.PathLike[str]) -> None:
    """Write the trades, sales first, or without holdings the weights."""
    import pandas as pd

    from mtportfolio.storage.folder import write_csv

    check_orders_file(path)
    if "trades" in summary:
        header = _TRADES_HEADER
        rows = [_row(side, leg) for side, leg in sales_first(summary["trades"])]
    else:
        header = _WEIGHTS_HEADER
        rows = [[asset, weight] for asset, weight in summary["weights"].items()]
    if summary["withheld"]:
        rows = []
    dated = [[summary["trade_at"], *row] for row in rows]
    table = pd.DataFrame(dated, columns=header.decode().split(","))
    try:
        with replacing(_real_file(path)) as draft:
            write_csv(table, draft)
    except OSError as error:
        raise _unwritable(path, error) from None


def sales_first(trades: list[Trade]) -> list[tuple[str, Trade]]:
    """The legs of these trades, in the order in which to make them."""
    in_order = sorted(trades, key=lambda trade: trade["value"])
    return [leg for trade in in_order for leg in legs_of(trade)]


def legs_of(trade: Trade) -> list[tuple[str, Trade]]:
    """A trade as orders to "buy", "sell", "short" or "cover". One that changes sides is two."""
    held = trade["held"]
    after = trade["after"]
    closing, opening = ("cover", "buy") if trade["trade"] > 0 else ("sell", "short")
    if held * trade["trade"] >= 0:
        return [(opening, trade)]
    if held * after >= 0 or abs(after) < _NO_SHARES:
        return [(closing, trade)]
    return [(closing, _part(trade, held, 0.0)), (opening, _part(trade, 0.0, after))]


def _part(trade: Trade, held: float, after: float) -> Trade:
    shares = after - held
    return Trade(
        asset=trade["asset"],
        price=trade["price"],
        held=held,
        trade=shares,
        value=shares * trade["price"],
        fee=trade["fee"] * shares / trade["trade"],
        after=after,
    )


def _row(side: str, trade: Trade) -> list[object]:
    import numpy as np

    # A broker's form may not read an exponent.
    shares = np.format_float_positional(float(abs(trade["trade"])), 12, trim="-")
    value = round(abs(trade["value"]), 8)
    return [side, trade["asset"], shares, trade["price"], value, round(trade["fee"], 8)]
