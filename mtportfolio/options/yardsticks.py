"""The options that say what results are measured against, and from when."""

from dataclasses import dataclass
from typing import Any, TypedDict

from mtportfolio.errors import InputError, as_typed
from mtportfolio.options.declare import Heading, Options, option


@dataclass(frozen=True)
class YardstickOptions(Options):
    """What results are measured against, and from when."""

    cash_rate: float | None = option(
        None,
        "RATE",
        "The annual rate that cash earns and Sharpe is measured over: 0.03 is 3%. By default 0, "
        "but a run that borrows money must state it.",
        heading=Heading.YARDSTICKS,
        low=-0.5,
        high=0.99,
        example="0.03 is 3% a year",
    )
    periods_per_year: float | None = option(
        None,
        "NUMBER",
        "For annualising. By default inferred from the dates, or 252 without any.",
        heading=Heading.YARDSTICKS,
        low=0.1,
        high=1e6,
    )
    index: Any = option(
        None,
        "SOURCE",
        "An index to measure against: one price series, or a column of the market.",
        heading=Heading.YARDSTICKS,
        path="source or name",
        label="Index",
    )
    index_yield: float | None = option(
        None,
        "RATE",
        "The annual dividend yield to add to an index that leaves dividends out, such as 0.02.",
        heading=Heading.YARDSTICKS,
        low=0,
        high=0.2,
        label="Dividend yield added to the index",
    )
    risk_free: Any = option(
        None,
        "SOURCE",
        "What cash earns: annual yields in percent, or one of French's factor files.",
        heading=Heading.YARDSTICKS,
        path="source",
        label="Risk-free rate",
    )
    factors: tuple[Any, ...] = option(
        (),
        "SOURCE",
        "Factors to regress each strategy on: one of French's factor files, or a table of your "
        "own factors' returns by date. Repeatable.",
        heading=Heading.YARDSTICKS,
        path="source",
        label="Factors",
    )
    trade_from: str | None = option(
        None,
        "DATE",
        "Learn from all the data, but invest and score only from this date's close.",
        heading=Heading.YARDSTICKS,
        label="Invested from",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.index is None and self.index_yield is not None:
            raise InputError(f"{as_typed('--index-yield')} needs {as_typed('--index')}.")
        if self.risk_free is not None and self.cash_rate:
            raise InputError(
                f"{as_typed('--cash-rate')} and {as_typed('--risk-free')} both say what cash "
                "earns. Give one."
            )


class YardstickKeywords(TypedDict, total=False):
    """The same options, as editors and type checkers see them."""

    cash_rate: float | None
    periods_per_year: float | None
    index: Any
    index_yield: float | None
    risk_free: Any
    factors: Any
    trade_from: Any
