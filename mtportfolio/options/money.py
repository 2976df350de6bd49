"""The options that say how much money an account opens with, and what is paid in and out."""

from dataclasses import dataclass
from typing import Any, TypedDict

from mtportfolio.errors import InputError, as_typed
from mtportfolio.options.costs import MAX_AUM
from mtportfolio.options.declare import Heading, Options, check_number, number_or_table, option


@dataclass(frozen=True)
class MoneyOptions(Options):
    """How much money an account opens with, and what is paid in and out."""

    initial: float | None = option(
        None,
        "MONEY",
        "The opening balance, so that results are given in money too.",
        heading=Heading.MONEY,
        high=MAX_AUM,
        label="Opening balance",
        form=",.0f",
    )
    flows: Any = option(
        None,
        "AMOUNT/SCHEDULE|FILE",
        "Deposits or withdrawals in each week, month, quarter or calendar year, such as "
        "500/monthly,until=20 or -3000/monthly,from=20 or -4%/yearly. Or a file with columns "
        "date,amount. Repeatable.",
        heading=Heading.MONEY,
        path="flows",
        label="Deposits and withdrawals",
        repeatable=True,
    )
    flows_at: str = option(
        "end",
        "WHEN",
        "Whether a regular payment is made at the end of its period, or at the start.",
        heading=Heading.MONEY,
        choices=("end", "start"),
        label="Regular payments are made at each period's",
    )
    early_flows: str = option(
        "stop",
        "RULE",
        "Whether a dated payment from before the prices begin stops the run, or is skipped.",
        heading=Heading.MONEY,
        choices=("stop", "skip"),
        label="Payments before the prices",
    )
    inflation: Any = option(
        None,
        "RATE|FILE",
        "An annual rate such as 0.03, or an index of prices by date. Regular amounts rise with "
        "it, and results are also given in the opening's money.",
        heading=Heading.MONEY,
        path="file",
        label="Inflation",
        form="%",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "inflation", number_or_table(self.inflation))
        is_percent = isinstance(self.inflation, str) and self.inflation.endswith("%")
        if isinstance(self.inflation, float) or is_percent:
            check_number(
                f"{as_typed('--inflation')} (0.03 is 3% a year)", self.inflation, -0.2, 0.99
            )
        if self.initial == 0 and self.flows is None:
            raise InputError(f"An opening balance of 0 needs deposits. Give {as_typed('--flows')}.")


class MoneyKeywords(TypedDict, total=False):
    """The same options, as editors and type checkers see them."""

    initial: float | None
    flows: Any
    flows_at: str
    early_flows: str
    inflation: Any
