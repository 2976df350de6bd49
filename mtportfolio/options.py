"""Every option of a run, stated once for the command line, config files and Python.

This module is imported for `--help`, so it uses the standard library alone.
"""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from numbers import Integral, Real
from typing import Any

from mtportfolio.errors import InputError, unknown

DEFAULT_SOURCE = "nyse-o"
DEFAULT_STRATEGIES = ("mt-eg", "it-eg", "st-eg", "buy-and-hold")
DEFAULT_BENCHMARK = "buy-and-hold"
DEFAULT_FOLDS = 10
FROM_PYTHON = "<given from Python>"  # Stands for a value that a file cannot hold.
MAX_FEE_BPS = 2000
MAX_LAG = 1000
YAHOO = re.compile("^yahoo:", re.IGNORECASE)  # What marks a source as tickers
# The two kinds of strategy that name a file.
OWN_FILE = re.compile(r"(?P<path>.+?\.py)(:(?P<name>\w*)(:(?P<rest>.*))?)?")
TABLE_FILE = re.compile(r"(?!.*\.py:)(?P<path>.+\.(csv|tsv|txt|xlsx|parquet))", re.IGNORECASE)


def option(default: Any, metavar: str, text: str, choices: tuple[str, ...] = ()) -> Any:
    """A field that is also a command-line option and a key of config files."""
    return field(default=default, metadata={"metavar": metavar, "help": text, "choices": choices})


def flag(name: str) -> str:
    """The command-line spelling of a field."""
    return "--" + name.replace("_", "-")


def check_number(
    name: str, value: object, low: float, high: float = math.inf, whole: bool = False
) -> None:
    """Refuse anything but a finite number from `low` to `high`."""
    kind = Integral if whole else Real
    if isinstance(value, kind) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and low <= number <= high:
            return
    limits = f"of {low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
    raise InputError(f"{name} must be a {'whole ' if whole else ''}number {limits}, not {value!r}.")


def iso_date(name: str, value: object) -> str | None:
    """A date, a timestamp or its text, as YYYY-MM-DD."""
    try:
        return None if value is None else datetime.fromisoformat(str(value)).date().isoformat()
    except ValueError:
        raise InputError(f"{name} must be a date such as 2010-01-31, not {value!r}.") from None


def plain(value: Any) -> Any:
    """A value as a config file holds it."""
    if isinstance(value, str | bool | int | float | None):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else FROM_PYTHON


def _check_choices(options: Any) -> None:
    for name, spec in options.__dataclass_fields__.items():
        value, choices = getattr(options, name), spec.metadata["choices"]
        if choices and value is not None and value not in choices:
            raise unknown("value", value, choices, f"for {flag(name)}")
        if not spec.metadata["metavar"] and not isinstance(value, bool):
            raise InputError(f"{flag(name)} must be true or false, not {value!r}.")


@dataclass(frozen=True)
class ReadingOptions:
    """How a source is read."""

    values: str | None = option(
        None,
        "KIND",
        "What the file's numbers are. By default prices, unless the layout says otherwise.",
        ("prices", "returns", "percent", "relatives"),
    )
    start: str | None = option(None, "DATE", "The first row to use, as YYYY-MM-DD.")
    end: str | None = option(None, "DATE", "The last row to use, as YYYY-MM-DD.")
    date_order: str | None = option(
        None, "ORDER", "How to read a date such as 01/02/2024.", ("dmy", "mdy", "ymd")
    )
    decimal: str | None = option(None, "MARK", "The files' decimal mark.", (".", ","))
    price_column: str | None = option(None, "NAME", "The column that holds the prices or returns.")
    sheet: str | None = option(None, "NAME", "The sheet of a workbook to read.")
    offline: bool = option(False, "", "Use cached Yahoo prices, however old, and download nothing.")
    refresh: bool = option(False, "", "Download Yahoo prices again, even if they are cached.")

    def __post_init__(self) -> None:
        _check_choices(self)
        for name in ("start", "end"):
            object.__setattr__(self, name, iso_date(flag(name), getattr(self, name)))
        if self.start and self.end and self.start > self.end:
            raise InputError(f"--start {self.start} is after --end {self.end}. Swap them.")
        if self.offline and self.refresh:
            raise InputError("--offline and --refresh contradict each other. Give one of them.")


_NUMBERS = {"lag": int, "delist_after": int} | dict.fromkeys(
    ("fee_bps", "cash_rate", "delist_haircut", "periods_per_year"), float
)


@dataclass(frozen=True)
class TradingOptions:
    """How a market is grouped and traded."""

    tasks: Any = option(
        None,
        "TASKS",
        "sectors, a CSV file with columns asset,group, split[:N], clusters:N, one, weekday or "
        "month. By default sectors where the source knows them, else split.",
    )
    slots: str = option(
        "styles",
        "SLOTS",
        "What each task chooses among: styles, rank:LOOKBACK:BUCKETS, position, or none to use "
        "added slots alone.",
    )
    add_slot: tuple[Any, ...] = option(
        (), "STRATEGY", "A strategy to trade in each task as one more slot. Repeatable."
    )
    graph: Any = option(
        None, "FILE", "A CSV file with columns a,b,weight that links tasks. By default all are."
    )
    fee_bps: float = option(10.0, "BPS", "The fee on each purchase and sale, in basis points.")
    lag: int = option(
        1, "PERIODS", "Periods between seeing a close and trading. 0 trades at that very close."
    )
    rebalance: str | int = option("every", "WHEN", "every, weekly, monthly or a number of periods.")
    cash: bool = option(False, "", "Give each account a cash holding that learners can choose.")
    cash_rate: float = option(
        0.0, "RATE", "The annual rate that cash earns and Sharpe is measured over: 0.03 is 3%."
    )
    delist_after: int = option(10, "PERIODS", "Sell a position after this long without a price.")
    delist_haircut: float = option(
        0.0, "FRACTION", "The part of its last price that such a position loses: 0.3 is 30%."
    )
    periods_per_year: float | None = option(
        None, "NUMBER", "For annualising. By default inferred from the dates, or 252 without any."
    )

    def __post_init__(self) -> None:
        _check_choices(self)
        check_number("--fee-bps", self.fee_bps, 0, MAX_FEE_BPS)
        check_number("--lag", self.lag, 0, MAX_LAG, whole=True)
        check_number("--cash-rate (0.03 is 3% a year)", self.cash_rate, -0.5, 0.99)
        check_number("--delist-after", self.delist_after, 1, 1e9, whole=True)
        check_number("--delist-haircut (0.3 is 30%)", self.delist_haircut, 0, 1)
        if self.periods_per_year is not None:
            check_number("--periods-per-year", self.periods_per_year, 0.1, 1e6)
        when = str(self.rebalance)
        if when.isdecimal() and int(when) > 0:
            object.__setattr__(self, "rebalance", int(when))
        elif when not in ("every", "weekly", "monthly"):
            choices = ["every", "weekly", "monthly", "a number of periods"]
            raise unknown("schedule", self.rebalance, choices, "for --rebalance")
        slots = self.add_slot if isinstance(self.add_slot, list | tuple) else [self.add_slot]
        object.__setattr__(self, "add_slot", tuple(slots))
        for name, kind in _NUMBERS.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, kind(value))

    @property
    def wants_sectors(self) -> bool:
        """Whether the tasks may be the source's sectors."""
        return self.tasks is None or (isinstance(self.tasks, str) and self.tasks == "sectors")


@dataclass(frozen=True)
class WorkerOptions:
    """Where many runs are made."""

    threads: int | None = option(None, "COUNT", "How many cores to use. By default all.")
    scheduler: str | None = option(None, "ADDRESS", "Run on the Dask cluster at this address.")

    def __post_init__(self) -> None:
        if self.threads is not None:
            check_number("--threads", self.threads, 1, 1024, whole=True)
        if self.scheduler and not re.match(r"(tcp|tls|wss?|inproc)://|(?!.*://)", self.scheduler):
            raise InputError(f"--scheduler must be like tcp://host:8786, not {self.scheduler!r}.")


@dataclass(frozen=True)
class ReplayOptions:
    """How a run is replayed with real money, in vectorbt."""

    capital: float | None = option(
        None, "AMOUNT", "Replay with this much money in whole shares, and export the orders."
    )
    fixed_fee: float = option(0.0, "AMOUNT", "With --capital, a further fee on each order.")
    slippage_bps: float = option(0.0, "BPS", "With --capital, how much worse each price is.")

    def __post_init__(self) -> None:
        check_number("--fixed-fee", self.fixed_fee, 0)
        check_number("--slippage-bps", self.slippage_bps, 0, MAX_FEE_BPS)
        if self.capital is not None:
            check_number("--capital", self.capital, 1, 1e15)
        elif self.fixed_fee or self.slippage_bps:
            raise InputError(
                "--fixed-fee and --slippage-bps apply to a replay. Give --capital too."
            )
