"""Telling the indices that leave out dividends by their tickers at Yahoo."""

import re

from mtportfolio.notices import notify

# Where Yahoo does not give the type, as in a file, these are the tickers that look like indices:
# those with a caret, Shanghai's and Shenzhen's ranges for indices, and Milan's and Warsaw's.
_INDEX = re.compile(r"\^.+|000\d{3}\.SS|399\d{3}\.SZ|FTSEMIB\.MI|WIG\d*\.WA")
# These reinvest dividends. The list is model-labelled, and has not been checked against Yahoo.
_TOTAL_RETURN = re.compile(
    r"""
    .*(TR|NR|GR|GI|TRI)(\.[A-Z]+)?  # The usual endings for total, net and gross return
    | \^(GDAXI|MDAXI|SDAXI|TECDAX|CDAXX|GDAXHI)  # Germany
    | \^(NZ50|BVSP|IBX50|SSHI|AXJT) | WIG\.WA | OSEBX\.OL | H\d{5}\.SS
    | \^(XNDX|XCMP)  # The United States
    """,
    re.VERBOSE,
)


def notify_price_index(ticker: str, instrument: str | None = None) -> None:
    """Give a notice if this is an index that leaves out dividends. `instrument` is Yahoo's type."""
    is_index = instrument == "INDEX" if instrument else _INDEX.fullmatch(ticker)
    if is_index and not _TOTAL_RETURN.fullmatch(ticker):
        text = (
            f"{ticker} probably leaves out dividends, which flatters every strategy against it. "
            "Give a total-return index, such as yahoo:^SP500TR, or a fund that tracks it."
        )
        notify("price-index", "serious", text)
