"""The options that say when an account trades, and what happens at gaps and holidays."""

from dataclasses import dataclass
from typing import TypedDict

from mtportfolio.errors import as_typed, unknown
from mtportfolio.options.declare import Heading, Options, option

MAX_LAG = 1000
SCHEDULES = ("every", "weekly", "monthly", "quarterly", "yearly")


def checked_schedule(when: object, flag: str) -> str | int:
    """One of `SCHEDULES`, or a number of periods."""
    text = str(when)
    if text.isdecimal() and int(text) > 0:
        return int(text)
    if text not in SCHEDULES:
        raise unknown(
            "schedule", when, [*SCHEDULES, "a number of periods"], f"for {as_typed(flag)}"
        )
    return text


@dataclass(frozen=True)
class TimingOptions(Options):
    """When an account trades, and what happens at gaps and holidays."""

    lag: int = option(
        1,
        "PERIODS",
        "Periods between seeing a close and trading. 0 trades at that very close.",
        heading=Heading.COMMON,
        high=MAX_LAG,
    )
    rebalance: str | int = option(
        "every",
        "WHEN",
        f"{', '.join(SCHEDULES)} or a number of periods.",
        heading=Heading.COMMON,
        words=SCHEDULES,
    )
    delist_after: int = option(
        10,
        "PERIODS",
        "Sell a position after this long without a price.",
        heading=Heading.GAPS,
        low=1,
        high=1e9,
    )
    delist_haircut: float = option(
        0.0,
        "FRACTION",
        "The part of its last price that such a position loses: 0.3 is 30%.",
        heading=Heading.GAPS,
        high=1,
        example="0.3 is 30%",
    )
    calendar: str | None = option(
        None,
        "EXCHANGE",
        "The exchange whose holidays date the next trade, such as XNYS. By default the source's.",
        heading=Heading.GAPS,
        label="Calendar",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "rebalance", checked_schedule(self.rebalance, "--rebalance"))


class TimingKeywords(TypedDict, total=False):
    """The same options, as editors and type checkers see them."""

    lag: int
    rebalance: str | int
    delist_after: int
    delist_haircut: float
    calendar: str | None
