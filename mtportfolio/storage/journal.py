"""The journal of a real account: a folder with a file for each day on which `orders` was run.

    journal.json            The format, and the backtest on the latest data
    days/2021-05-27.json    An entry, named after the date of its last prices

Each file is replaced in one step, and the entry is written last. So a run that is killed leaves
the journal as it was, but for a backtest that may be a day longer than it needs to be.
"""

import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict

from mtportfolio.errors import InputError, as_typed, listing
from mtportfolio.notices import NoticeDetails
from mtportfolio.storage.orders import Trade
from mtportfolio.storage.sketch import Sketch
from mtportfolio.storage.summaries import StoredOptions
from mtportfolio.util.disk import replacing

FORMAT = 2
_HEAD = "journal.json"
_DAYS = "days"
_ENTRIES = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9].json"
# What an entry of format 1 lacks. None stands for what was not recorded.
_ADDED_IN_FORMAT_2 = {
    "deposit": 0.0,
    "set_aside": None,
    "groups": None,
    "digests": None,
    "edited": None,
    "unsold": None,
    "unforeseen": None,
    "written": None,
}


class Statement(TypedDict):
    """An account at one close, as that day's run saw it."""

    day: str  # That of the last prices
    shares: dict[str, float]
    cash: float
    prices: dict[str, float]
    deposit: float  # The money that the user said was paid in since the previous entry
    deposit_stated: NotRequired[bool]  # Whether they said so, if only that it was 0
    # Prices at the previous entry's close, and at each at which an open order was listed or due.
    # They follow from today's prices and returns, so allow for dividends, splits and revisions.
    earlier_prices: dict[str, dict[str, float]]


class Terms(TypedDict):
    """What the trades follow from, besides the prices and the holdings."""

    strategy: str
    options: StoredOptions
    groups: dict[str, list[str]] | None  # Empty if they do not bear on the trades
    digests: dict[str, str] | None  # Of the tables and the code, as in `live/digests.py`
    edited: list[str] | None  # The digests of the previous entry that no longer match


class Entry(Statement, Terms):
    """One day's inputs, holdings and orders."""

    format: int
    version: str
    written: str | None  # The moment, with its time zone
    market: str
    fingerprint: str
    history: Sketch
    config: str | None  # The fingerprint of the saved run that the data was checked against
    notices: list[NoticeDetails]
    trade_at: str
    filled_from: str  # Holdings at prices of this date or later include its trades.
    due: bool
    trades: list[Trade]
    withdrawn: float  # The money that this day's run was asked to raise
    set_aside: float | None  # All that is to be taken out and has not left
    buy_only: bool
    misplaced: float  # The share of the account that the trades leave unlike the backtest's
    backtest_growth: float  # Since the previous entry, on this day's data
    # The part of that which was interest, less what its holdings cost to keep
    backtest_carry: NotRequired[float]
    backtest_traded: list[str]  # The closes since the previous entry at which it traded
    unsold: list[str] | None  # Holdings that have no price, and that the backtest has had to sell
    unforeseen: list[str] | None  # Assets that it traded as their prices returned, before any order


class Head(TypedDict):
    """What `journal.json` holds."""

    format: int
    backtest: dict[str, float]  # Its wealth at each close, from 1 at the first entry's


class Gap(TypedDict):
    """The parts of the real account's value less the backtest's, in money."""

    missed_trades: float
    rounding: float
    flows: float
    revised_prices: float
    start: float
    costs_and_income: float
    strategy_changes: float


class ReviewedDay(Gap):
    """The account beside its backtest at one close. The parts are those of the gap until then."""

    date: str
    account: float
    backtest: float
    flow: float  # Paid in since the previous entry
    missed: bool  # Whether a trade since then was not made as it was listed, or was never listed
    restated: float  # What the account gained because the previous entry's prices changed
    history_changed: bool  # Whether that day's data had another history than the day before's


EventKind = Literal[
    "start",
    "missed_trade",
    "strategy_change",
    "deposit",
    "withdrawal",
    "costs",
    "income",
    "dividend",
    "split",
    "revision",
]


class Event(TypedDict):
    """Something that happened to the account."""

    date: str  # That of the first entry that showed it
    kind: EventKind
    detail: str  # The assets, or what changed
    amount: float | None  # The money that moved, or the worth of the trades, once it is known
    effect: float  # What it has come to add to the gap by the last day


class ListedTrade(Trade):
    """An order, with its day."""

    trade_at: str


class Review(TypedDict):
    """A journal's figures, as its `summary.json` holds them."""

    format: int
    kind: str
    version: str
    strategy: str
    market: str
    options: StoredOptions
    start: str
    end: str
    opening_value: float
    account: float
    backtest: float
    net_flows: float
    paid_in: float
    paid_in_unstated: float  # The part of that which was found from the cash
    taken_out: float
    gain: float  # The last value, less the first and the net flows
    set_aside: float
    gap: float
    parts: Gap
    days: list[ReviewedDay]
    events: list[Event]
    orders: list[ListedTrade]


def is_journal(folder: Path) -> bool:
    """Whether `orders` keeps a journal in this folder."""
    return os.path.isfile(folder / _HEAD)


def days_in(folder: Path) -> list[str]:
    """The days that have an entry, oldest first. A folder that is new or empty has none."""
    if is_journal(folder):
        read_head(folder)
        return sorted(path.stem for path in (folder / _DAYS).glob(_ENTRIES))
    try:
        names = os.listdir(folder) if os.path.lexists(folder) else []
    except OSError as error:
        raise InputError(f"{folder} cannot hold a journal: {error.strerror}.") from None
    others = sorted(name for name in names if not name.startswith("."))
    if others:
        raise InputError(
            f"{folder} holds something other than a journal: {listing(others, 5)}. Give "
            f"{as_typed('--journal')} a new or empty folder."
        )
    return []


def _read(path: Path, keys: Collection[str], added_since: dict[str, Any]) -> Any:
    try:
        content = json.loads(path.read_bytes())
        is_later = content["format"] > FORMAT
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} cannot be read as part of a journal: {error}.") from None
    if is_later:
        raise InputError(
            f"{path} has format {content['format']}, and this mtportfolio reads up to {FORMAT}. "
            "Upgrade mtportfolio."
        )
    if content["format"] == 1:
        content = added_since | content
    lacking = sorted(set(keys) - content.keys())
    if lacking:
        raise InputError(f"{path} is not part of a journal: it lacks {listing(lacking, 5)}.")
    return content


def read_head(folder: Path) -> Head:
    """A journal's format and backtest."""
    head: Head = _read(folder / _HEAD, Head.__required_keys__, {})
    return head


def entry_path(folder: Path, day: str) -> Path:
    """The file of one day's entry."""
    return folder / _DAYS / f"{day}.json"


def read_entry(folder: Path, day: str) -> Entry:
    """One day's entry, with the keys of today's format."""
    entry: Entry = _read(entry_path(folder, day), Entry.__required_keys__, _ADDED_IN_FORMAT_2)
    return entry


def _write(content: Mapping[str, object], path: Path) -> None:
    # A line for each key. With `indent`, json is several times slower on a large account.
    lines = [f' "{key}": {json.dumps(value, allow_nan=False)}' for key, value in content.items()]
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.write("{\n" + ",\n".join(lines) + "\n}\n")
        file.flush()
        os.fsync(file.fileno())


def write_day(folder: Path, entry: Entry, backtest: dict[str, float]) -> None:
    """Add an entry, or replace that of the same day."""
    try:
        _write(Head(format=FORMAT, backtest=backtest), folder / _HEAD)
        _write(entry, entry_path(folder, entry["day"]))
    except OSError as error:
        raise InputError(f"The journal {folder} cannot be written: {error.strerror}.") from None
