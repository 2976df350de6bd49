"""The options that say how a source is read."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypedDict

from mtportfolio.errors import InputError, as_typed
from mtportfolio.options.declare import Heading, Options, option

LOCAL = "local"  # As the currency, it leaves each asset in its own.
_WHOLE_CURRENCY = re.compile("(?!GBp|(?i:GBX|ZAC|ILA|USX|KWF))[A-Za-z]{3}")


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
    assets: tuple[str, ...] = option(
        (), "A,B,C", "Keep only these assets of the source.", heading=Heading.COMMON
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
    lowest_frequency: bool = option(
        False,
        "",
        "Where some assets have prices less often than the rest, put all on those assets' dates.",
        heading=Heading.FILES,
    )
    currency: str | None = option(
        None,
        "CODE",
        "Convert every asset to this currency, such as USD, or keep each in its own with local. "
        "By default Yahoo's tickers are converted to their commonest.",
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
        "Let yfinance repair every ticker of Yahoo's, and not only those that fail our check.",
        heading=Heading.DOWNLOADS,
        label="Yahoo's prices repaired",
    )
    accept_yahoo: bool = option(
        False,
        "",
        "Use Yahoo's figures as they are, even where they fail our check.",
        heading=Heading.DOWNLOADS,
        label="Yahoo's faults accepted",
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
        object.__setattr__(self, "assets", _names(self.assets))
        if self.start and self.end and self.start > self.end:
            raise InputError(
                f"{as_typed('--start', self.start)} is after {as_typed('--end', self.end)}. Swap "
                "them."
            )
        if self.offline and self.refresh:
            raise InputError(
                f"{as_typed('--offline', True)} and {as_typed('--refresh', True)} contradict each "
                "other. Give one of them."
            )
        object.__setattr__(self, "currency", _checked_currency(self.currency))
        has_tables = self.currencies is not None or self.fx is not None
        if has_tables and self.currency in (None, LOCAL):
            raise InputError(
                f"{as_typed('--currencies')} and {as_typed('--fx')} serve a conversion. Add "
                f"{as_typed('--currency', placeholder='CODE')}, with a code such as USD."
            )


def _checked_currency(given: object) -> str | None:
    if given is None:
        return None
    code = str(given)
    if code.lower() == LOCAL:
        return LOCAL
    if not _WHOLE_CURRENCY.fullmatch(code):
        raise InputError(
            f"{as_typed('--currency')} must be {LOCAL} or the ISO code of a whole currency, such "
            f"as USD or GBP, not {given!r}."
        )
    return code.upper()


def _names(given: Iterable[Any]) -> tuple[str, ...]:
    """The texts in some lists of names, such as a frame's columns."""
    names: list[str] = []
    for item in given:
        if isinstance(item, Iterable) and not isinstance(item, str):
            names += map(str, item)
        else:
            names.append(str(item))
    return tuple(names)


class ReadingKeywords(TypedDict, total=False):
    """The same options, as editors and type checkers see them."""

    values: str | None
    start: Any
    end: Any
    assets: Any
    date_order: str | None
    decimal: str | None
    encoding: str | None
    price_column: str | None
    sheet: str | None
    lowest_frequency: bool
    currency: str | None
    currencies: Any
    fx: Any
    repair: bool
    accept_yahoo: bool
    offline: bool
    refresh: bool
