"""What is done about Yahoo's wrong figures: they are repaired, or they stop the run."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from mtportfolio.data_sources.yahoo.adjustments import wrong_days
from mtportfolio.data_sources.yahoo.fetch import Fetched, fetch_histories
from mtportfolio.data_sources.yahoo.history import HIGHEST_PRICE, LOWEST_PRICE, TickerHistory
from mtportfolio.errors import InputError, as_typed, listing
from mtportfolio.notices import Severity, notify
from mtportfolio.options import ReadingOptions

_TOLERATED = 0.02  # The error in a ticker's value that does not stop a run
_MOST_NAMED = 3  # Of the faults in one error


class _Fault(NamedTuple):
    """A ticker's wrong days: the largest error in its value that they lead to, and their story."""

    size: float
    text: str


def sound_histories(fetched: Fetched, reading: ReadingOptions) -> dict[str, TickerHistory]:
    """The histories, checked between the dates asked for, and repaired where the check fails."""
    histories = dict(fetched.histories)
    obstacle = ""
    if not reading.accept_yahoo:
        histories = {ticker: _with_dividends(ticker, one) for ticker, one in histories.items()}
    faults = _faults(histories, reading)
    failed = [
        ticker
        for ticker, history in histories.items()
        if ticker in faults or not _impossible_prices(history, reading).empty
    ]
    if failed and not reading.accept_yahoo and not reading.repair:
        repaired, obstacle = _repaired(failed, reading, fetched.online)
        histories |= repaired
        faults = {ticker: fault for ticker, fault in faults.items() if ticker not in repaired}
        faults |= _faults(repaired, reading)
    for ticker in failed:
        _refuse_impossible(ticker, histories[ticker], reading)
    _settle(list(faults.values()), obstacle, reading)
    _notify_repairs(histories, reading)
    return histories


def _with_dividends(ticker: str, history: TickerHistory) -> TickerHistory:
    """The history with its listed dividends added back, if Yahoo sent no adjusted closes."""
    if not history.lacks_dividends or history.closes_only:
        return history
    close = history.prices["close"]
    paid = history.prices["dividend"] / close.shift()
    kept = (1 - paid).where(paid.between(0, 1, "neither"), 1).cumprod()
    text = f"Yahoo's closes for {ticker} left out its listed dividends. They were added back."
    notify("dividends-added", "caution", text)
    prices = history.prices.assign(adjusted=close * kept.iloc[-1] / kept)
    return replace(history, prices=prices, lacks_dividends=False)


def _faults(histories: dict[str, TickerHistory], reading: ReadingOptions) -> dict[str, _Fault]:
    faults = {}
    for ticker, history in histories.items():
        days = wrong_days(history).loc[: reading.end]
        if reading.start:
            days = days[days.index > reading.start]  # The first row is only the opening price.
        if not days.empty:
            faults[ticker] = _described(ticker, days)
    return faults


def _described(ticker: str, days: pd.DataFrame) -> _Fault:
    factors = (1 + days["shown"]) / (1 + days["likely"])
    day = np.log(factors).abs().idxmax()
    worst = days.loc[day]
    # Two faults can cancel by the end, and still pay a strategy that trades in between.
    errors = factors.cumprod() - 1
    error = errors[errors.abs().idxmax()]
    direction = "high" if error > 0 else "low"
    subject = "This makes"
    if len(days) > 1:
        subject = f"{len(days)} such days make"
    return _Fault(
        size=abs(error),
        text=(
            f"{ticker} shows {worst['shown']:+.1%} on {day:%Y-%m-%d} in Yahoo's adjusted closes, "
            f"where about {worst['likely']:+.1%} is likely: {worst['cause']}. {subject} its value "
            f"{abs(error):.1%} too {direction}."
        ),
    )


def _repaired(
    tickers: list[str], reading: ReadingOptions, online: bool
) -> tuple[dict[str, TickerHistory], str]:
    """Those repaired histories that can be had, and what kept the others from being downloaded."""
    histories = {}
    obstacle = ""
    for ticker in tickers:
        asking = online and not obstacle
        options = replace(
            reading, repair=True, offline=not asking, refresh=reading.refresh and asking
        )
        try:
            history = fetch_histories([ticker], options).histories[ticker]
        except InputError:
            obstacle = "Repaired prices could not be downloaded: run this again later."
            if reading.offline:
                obstacle = f"A repair needs a download: run once without {as_typed('--offline')}."
        else:
            histories[ticker] = _with_dividends(ticker, history)
    return histories, obstacle


def _impossible_prices(history: TickerHistory, reading: ReadingOptions) -> pd.Series:
    prices = history.prices["adjusted"].loc[reading.start : reading.end]
    return prices[~prices.between(LOWEST_PRICE, HIGHEST_PRICE)]


def _refuse_impossible(ticker: str, history: TickerHistory, reading: ReadingOptions) -> None:
    prices = _impossible_prices(history, reading)
    if not prices.empty:
        raise InputError(
            f"Yahoo gives {ticker} an adjusted close of {prices.iloc[0]:.10g} on "
            f"{prices.index[0]:%Y-%m-%d}, which cannot be a price. Leave the ticker out, or avoid "
            f"the date with {as_typed('--start')} or {as_typed('--end')}."
        )


def _settle(faults: list[_Fault], obstacle: str, reading: ReadingOptions) -> None:
    """Stop at the large faults that remain, unless they are accepted. The rest get a notice."""
    large = [fault.text for fault in faults if fault.size > _TOLERATED]
    if large and not reading.accept_yahoo:
        more = len(large) - _MOST_NAMED
        others = f" {more:,} more tickers have such faults." if more > 0 else ""
        raise InputError(
            f"{' '.join(large[:_MOST_NAMED])}{others} Give {as_typed('--accept-yahoo', True)} to "
            "use Yahoo's figures as they are, or leave out the ticker or the date. "
            f"{obstacle or 'yfinance could not repair them.'}"
        )
    for fault in faults:
        severity: Severity = "serious" if fault.size > _TOLERATED else "caution"
        notify("wrong-adjustment", severity, f"{fault.text} It was used as it is.")


def _notify_repairs(histories: dict[str, TickerHistory], reading: ReadingOptions) -> None:
    changed = []
    for ticker, history in histories.items():
        days = int(history.prices["repaired"].loc[reading.start : reading.end].sum())
        if days:
            noun = "day" if days == 1 else "days"
            changed.append(f"{ticker} ({days:,} {noun})")
    if changed:
        text = f"yfinance repaired Yahoo's prices of {listing(changed, 10)}."
        notify("repaired", "caution", text)
    elif reading.repair:
        text = f"yfinance repaired nothing in Yahoo's prices of {listing(histories, 5)}."
        notify("repaired", "info", text)
