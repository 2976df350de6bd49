"""The exchange of Yahoo's tickers, as the code of its calendar in exchange_calendars."""

from collections.abc import Mapping

from mtportfolio.data_sources.yahoo.history import TickerHistory

# By the suffix after a ticker's dot. Tickers without one are listed in the United States, whose
# stock exchanges and funds keep the same holidays.
_CALENDARS = {
    "": "XNYS",
    "AS": "XAMS",
    "AX": "XASX",
    "BK": "XBKK",
    "BO": "XBOM",
    "BR": "XBRU",
    "CO": "XCSE",
    "DE": "XETR",
    "F": "XFRA",
    "HE": "XHEL",
    "HK": "XHKG",
    "IR": "XDUB",
    "IS": "XIST",
    "JK": "XIDX",
    "JO": "XJSE",
    "KL": "XKLS",
    "KQ": "XKRX",
    "KS": "XKRX",
    "L": "XLON",
    "LS": "XLIS",
    "MC": "XMAD",
    "MI": "XMIL",
    "MX": "XMEX",
    "NS": "XBOM",
    "NZ": "XNZE",
    "OL": "XOSL",
    "PA": "XPAR",
    "SA": "BVMF",
    "SI": "XSES",
    "SS": "XSHG",
    "ST": "XSTO",
    "SW": "XSWX",
    "SZ": "XSHG",
    "T": "XTKS",
    "TA": "XTAE",
    "TO": "XTSE",
    "TW": "XTAI",
    "V": "XTSE",
    "VI": "XWBO",
    "WA": "XWAR",
}
_ALWAYS_OPEN = {"CRYPTOCURRENCY": "24/7", "CURRENCY": "24/5"}
_LISTED = ("EQUITY", "ETF", "MUTUALFUND")  # The ticker of a future or an index shows no exchange.
_US_INDICES = ("^GSPC", "^SP500TR", "^DJI", "^IXIC", "^NDX", "^RUT")


def calendar_of(histories: Mapping[str, TickerHistory]) -> str | None:
    """The calendar that all these tickers keep, if there is one."""
    codes = {_calendar(ticker, history.instrument) for ticker, history in histories.items()}
    return codes.pop() if len(codes) == 1 else None


def _calendar(ticker: str, instrument: str) -> str | None:
    if instrument not in _LISTED and ticker not in _US_INDICES:
        return _ALWAYS_OPEN.get(instrument)
    if "." not in ticker:
        return _CALENDARS[""]
    return _CALENDARS.get(ticker.rpartition(".")[2])
