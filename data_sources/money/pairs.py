"""Pairs of currencies, and how publishers spell them in a heading."""

import re
from typing import NamedTuple


class Pair(NamedTuple):
    """An exchange rate: the price of `one` unit of a currency, in the currency `paid`."""

    one: str
    paid: str

    def __str__(self) -> str:
        return self.one + self.paid

    def inverse(self) -> "Pair":
        """The same two currencies the other way round."""
        return Pair(one=self.paid, paid=self.one)


# The markets quote these in dollars, and every other currency for one dollar.
QUOTED_IN_DOLLARS = ("EUR", "GBP", "AUD", "NZD")
# The Federal Reserve's two letters for each currency, as in FRED's DEXUSEU and DEXJPUS
_FED_CODES = {
    "US": "USD", "EU": "EUR", "UK": "GBP", "JP": "JPY", "JA": "JPY", "CA": "CAD", "SZ": "CHF",
    "AL": "AUD", "NZ": "NZD", "CH": "CNY", "HK": "HKD", "IN": "INR", "KO": "KRW", "MX": "MXN",
    "BZ": "BRL", "SD": "SEK", "NO": "NOK", "DN": "DKK", "SI": "SGD", "SF": "ZAR", "TA": "TWD",
    "TH": "THB", "MA": "MYR", "SL": "LKR",
}  # fmt: skip
# The Bank of England's daily spot rates
_BANK_OF_ENGLAND = {
    "XUDLUSS": Pair(one="GBP", paid="USD"),
    "XUDLERS": Pair(one="GBP", paid="EUR"),
    "XUDLJYS": Pair(one="GBP", paid="JPY"),
    "XUDLGBD": Pair(one="USD", paid="GBP"),
    "XUDLERD": Pair(one="USD", paid="EUR"),
    "XUDLJYD": Pair(one="USD", paid="JPY"),
}
_ONE = "(?P<one>[A-Z]{3})"
_PAID = "(?P<paid>[A-Z]{3})"
_FED_ONE = f"(?P<one>{'|'.join(_FED_CODES)})"
_FED_PAID = f"(?P<paid>{'|'.join(_FED_CODES)})"
# Headings in capitals. A currency that a spelling leaves out is the dollar.
_SPELLINGS = [
    rf"{_PAID}[ _]PER[ _](1 ?)?{_ONE}",
    rf"(1 ?)?{_ONE}[ _](TO|IN)[ _]{_PAID}",
    rf"D?EX{_FED_PAID}{_FED_ONE}",  # FRED
    rf"RXI\$US_N\.B\.{_FED_ONE}",  # The Federal Reserve's own files
    rf"RXI_N\.B\.{_FED_PAID}",
    rf"(.*\()?(EXR\.|BBEX3\.)?D\.{_PAID}\.{_ONE}\.[A-Z0-9.]+\)?",  # The ECB and the Bundesbank
    rf"{_ONE}_?{_PAID}(_D| HISTORICAL DATA)",  # The names of Stooq's and Investing.com's files
    rf"{_PAID}=X",  # Yahoo
    rf"(?P<one>{'|'.join(QUOTED_IN_DOLLARS)})=",  # Reuters
    rf"{_PAID}=",
    # The markets' own order, with the marks of the Bank of Canada, Yahoo, Bloomberg and others
    rf"(FX|[A-Z_]+:|\^)?{_ONE}[ /_.-]?{_PAID}(=X?|\.FOREX|( [A-Z]+)? CURNCY)?",
]
_LONE_CODE = re.compile(r"([A-Z]{3})|.+\(([A-Z]{3})\)")


def pair_named(heading: str) -> Pair | None:
    """The pair that a heading names, if it shows both currencies and which way round they go."""
    text = heading.strip().upper()
    if text in _BANK_OF_ENGLAND:
        return _BANK_OF_ENGLAND[text]
    for spelling in _SPELLINGS:
        found = re.fullmatch(spelling, text)
        if found:
            codes = {"one": "USD", "paid": "USD", **found.groupdict()}
            return Pair(**{side: _FED_CODES.get(code, code) for side, code in codes.items()})
    return None


def lone_code(heading: str) -> str | None:
    """The currency of a heading that names only one, such as `USD` or `Euro (EUR)`."""
    found = _LONE_CODE.fullmatch(heading.strip().upper())
    if found is None:
        return None
    return found[1] or found[2]
