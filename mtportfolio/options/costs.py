"""The options that say what trading and holding cost."""

from dataclasses import dataclass
from typing import Any, TypedDict

from mtportfolio.errors import InputError, as_typed
from mtportfolio.options.declare import Heading, Options, check_number, number_or_table, option

MAX_FEE_BPS = 2000
MAX_AUM = 1e15
MAX_BORROW_FEE = 10  # A year. The hardest stocks to borrow cost several times their price.


@dataclass(frozen=True)
class CostOptions(Options):
    """What trading and holding cost."""

    fee_bps: float = option(
        10.0,
        "BPS",
        "The fee on each purchase and sale, in basis points.",
        heading=Heading.COMMON,
        high=MAX_FEE_BPS,
    )
    asset_fees: Any = option(
        None,
        "FILE",
        "Fees by asset, in columns asset,fee_bps. The others pay --fee-bps.",
        heading=Heading.COSTS,
        path="file",
        label="Fees by asset",
    )
    aum: float | None = option(
        None,
        "MONEY",
        "The money invested at the start. It turns market impact on.",
        heading=Heading.COSTS,
        low=1,
        high=MAX_AUM,
        label="AUM",
        form=",.0f",
    )
    volume: Any = option(
        None,
        "SOURCE",
        "The money traded in each asset on each date. By default the source's own.",
        heading=Heading.COSTS,
        path="source",
        label="Volume",
    )
    impact: float = option(
        1.0,
        "K",
        "With --aum, the coefficient of the square-root law.",
        heading=Heading.COSTS,
        high=100,
        label="Impact coefficient",
    )
    max_participation: float | None = option(
        None,
        "FRACTION",
        "With --aum, the largest trade as a share of a day's volume.",
        heading=Heading.COSTS,
        low=1e-9,
        high=1,
        example="0.1 is 10%",
        label="Maximum share of a day's volume",
        phrase="cap of {} of volume",
        form="%",
    )
    borrow_fee: Any = option(
        0.005,
        "RATE|FILE",
        "The annual fee on the value of a short position, or a file with columns asset,rate.",
        heading=Heading.COSTS,
        path="file",
        label="Borrow fee a year",
        form="%",
    )
    margin_spread: float = option(
        0.01,
        "RATE",
        "What longs beyond the account's own value cost in a year, over the rate of cash.",
        heading=Heading.COSTS,
        high=0.5,
        example="0.01 is 1% a year",
        label="Spread on debt",
        form="%",
    )
    annual_fee: float = option(
        0.0,
        "RATE",
        "An adviser's or a fund's fee on the whole account: 0.005 is 0.5% a year.",
        heading=Heading.COSTS,
        high=0.2,
        example="0.005 is 0.5% a year",
        label="Annual fee",
        form="%",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "borrow_fee", number_or_table(self.borrow_fee))
        fee = self.borrow_fee
        if fee is None or isinstance(fee, float) or (isinstance(fee, str) and fee.endswith("%")):
            check_number(f"{as_typed('--borrow-fee')} (0.005 is 0.5% a year)", fee, 0, 1)
        if self.aum is None and (self.max_participation or self.impact != 1):
            raise InputError(
                f"{as_typed('--impact')} and {as_typed('--max-participation')} need a size. Give "
                f"{as_typed('--aum', placeholder='MONEY')}."
            )

    @property
    def minds_volume(self) -> bool:
        """Whether trades pay for their share of the volume, or are limited by it."""
        return self.aum is not None and (self.impact > 0 or self.max_participation is not None)


class CostKeywords(TypedDict, total=False):
    """The same options, as editors and type checkers see them."""

    fee_bps: float
    asset_fees: Any
    aum: float | None
    volume: Any
    impact: float
    max_participation: float | None
    borrow_fee: Any
    margin_spread: float
    annual_fee: float
