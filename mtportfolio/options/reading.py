"""The options that say how a source is read."""

import re
from dataclasses import dataclass
from typing import Any, TypedDict

from mtportfolio.errors import InputError
from mtportfolio.options.declare import Heading, Options, option


@dataclass(frozen=True)
class ReadingOptions(Options):
    """How a source is read."""

    values: str | None = option(
        None,
        "KIND",
        "What the file's numbers are. By default prices, unless the layout says otherwise.",
        heading=Heading.FILES,
        choices=("prices", "returns", "percent", "relatives"),
    )
    start: str | None = option(
        None, "DATE", "The first row to use, as YYYY-MM-DD.", heading=Heading.COMMON
    )
    end: str | None = option(
        None, "DATE", "The last row to use, as YYYY-MM-DD.", heading=Heading.COMMON
    )
    date_order: str | None = option(
        None,
        "ORDER",
        "How to read a date such as 01/02/2024.",
        heading=Heading.FILES,
        choices=("dmy", "mdy", "ymd"),
    )
    decimal: str | None = option(
        None, "MARK", "The files' decimal mark.", heading=Heading.FILES, choices=(".", ",")
    )
    encoding: str | None = option(
        None,
        "NAME",
        "The text files' encoding, such as cp1252 or gbk. By default UTF-8.",
        heading=Heading.FILES,
    )
    price_column: str | None = option(
        None, "NAME", "The column that holds the prices or returns.", heading=Heading.FILES
    )
    sheet: str | None = option(
        None, "NAME", "The sheet of a workbook to read.", heading=Heading.FILES
    )
    currency: str | None = option(
        None,
        "CODE",
        "Convert every asset to this currency, such as USD.",
        heading=Heading.CURRENCIES,
        label="Currency",
    )
    currencies: Any = option(
        None,
        "FILE",
        "Each asset's currency, in the columns asset,currency, where the source does not say.",
        heading=Heading.CURRENCIES,
        path="file",
    )
    fx: Any = option(
        None,
        "SOURCE",
        "Exchange rates by date, in columns such as EURUSD. With Yahoo tickers they are "
        "downloaded.",
        heading=Heading.CURRENCIES,
        path="source",
    )
    repair: bool = option(
        False,
        "",
        "Let yfinance correct Yahoo's wrong dividends, splits and units.",
        heading=Heading.DOWNLOADS,
        label="Yahoo's prices repaired",
    )
    offline: bool = option(
        False,
        "",
        "Use cached downloads, however old, and download nothing.",
        heading=Heading.DOWNLOADS,
    )
    refresh: bool = option(
        False, "", "Download again, even what is cached.", heading=Heading.DOWNLOADS
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.start and self.end and self.start > self.end:
            raise InputError(f"--start {self.start} is after --end {self.end}. Swap them.")
        if self.offline and self.refresh:
            raise InputError("--offline and --refresh contradict each other. Give one of them.")
        if self.currency is None:
            if self.currencies is not None or self.fx is not None:
                raise InputError("--currencies and --fx serve a conversion. Add --currency CODE.")
        elif re.fullmatch("(?!GBp|ZAc|(?i:GBX|ILA))[A-Za-z]{3}", str(self.currency)):
            object.__setattr__(self, "currency", self.currency.upper())
        else:
            raise InputError(
                f"--currency must be the ISO code of a whole currency, such as USD or GBP, not "
                f"{self.currency!r}."
            )


class ReadingKeywords(TypedDict, total=False):
    """The same options, as editors and type checkers see them."""

    values: str | None
    start: Any
    end: Any
    date_order: str | None
    decimal: str | None
    encoding: str | None
    price_column: str | None
    sheet: str | None
    currency: str | None
    currencies: Any
    fx: Any
    repair: bool
    offline: bool
    refresh: bool
