"""The options that say how a market is grouped and traded."""

from dataclasses import dataclass
from typing import Any, TypedDict

from mtportfolio.errors import unknown
from mtportfolio.options.declare import Options, option

MAX_FEE_BPS = 2000
MAX_LAG = 1000
SCHEDULES = ("every", "weekly", "monthly")


@dataclass(frozen=True)
class TradingOptions(Options):
    """How a market is grouped and traded."""

    tasks: Any = option(
        None,
        "TASKS",
        "sectors, a CSV file with columns asset,group, split[:N], clusters:N, one, weekday or "
        "month. By default sectors where the source knows them, else split.",
        words=("sectors", "split", "clusters", "one", "weekday", "month"),
        path="file",
    )
    slots: str = option(
        "styles",
        "SLOTS",
        "What each task chooses among: styles, rank:LOOKBACK:BUCKETS, position, or none to use "
        "added slots alone.",
        words=("styles", "rank", "position", "none"),
    )
    add_slot: tuple[Any, ...] = option(
        (),
        "STRATEGY",
        "A strategy to trade in each task as one more slot. Repeatable.",
        path="strategy",
    )
    graph: Any = option(
        None,
        "FILE",
        "A CSV file with columns a,b,weight that links tasks. By default all are.",
        path="file",
    )
    fee_bps: float = option(
        10.0, "BPS", "The fee on each purchase and sale, in basis points.", high=MAX_FEE_BPS
    )
    lag: int = option(
        1,
        "PERIODS",
        "Periods between seeing a close and trading. 0 trades at that very close.",
        high=MAX_LAG,
    )
    rebalance: str | int = option(
        "every", "WHEN", f"{', '.join(SCHEDULES)} or a number of periods.", words=SCHEDULES
    )
    cash: bool = option(False, "", "Give each account a cash holding that learners can choose.")
    cash_rate: float = option(
        0.0,
        "RATE",
        "The annual rate that cash earns and Sharpe is measured over: 0.03 is 3%.",
        low=-0.5,
        high=0.99,
        example="0.03 is 3% a year",
    )
    delist_after: int = option(
        10, "PERIODS", "Sell a position after this long without a price.", low=1, high=1e9
    )
    delist_haircut: float = option(
        0.0,
        "FRACTION",
        "The part of its last price that such a position loses: 0.3 is 30%.",
        high=1,
        example="0.3 is 30%",
    )
    periods_per_year: float | None = option(
        None,
        "NUMBER",
        "For annualising. By default inferred from the dates, or 252 without any.",
        low=0.1,
        high=1e6,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        when = str(self.rebalance)
        if when.isdecimal() and int(when) > 0:
            object.__setattr__(self, "rebalance", int(when))
        elif when not in SCHEDULES:
            choices = [*SCHEDULES, "a number of periods"]
            raise unknown("schedule", self.rebalance, choices, "for --rebalance")

    @property
    def wants_sectors(self) -> bool:
        """Whether the tasks may be the source's sectors."""
        return self.tasks is None or (isinstance(self.tasks, str) and self.tasks == "sectors")


class TradingKeywords(TypedDict, total=False):
    """The same options, as editors and type checkers see them. A table is a file or an object."""

    tasks: Any
    slots: str
    add_slot: Any
    graph: Any
    fee_bps: float
    lag: int
    rebalance: str | int
    cash: bool
    cash_rate: float
    delist_after: int
    delist_haircut: float
    periods_per_year: float | None
