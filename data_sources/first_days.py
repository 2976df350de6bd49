"""Weekly and monthly bars that are dated by their first day, as Yahoo dates them.

Such a row holds the close of its period's last day. Alone, that does no harm. Beside a table that
is dated in another way, each value would be matched with the wrong period. The dates cannot show
which is meant, so the user says it with `#dated=first` or `#dated=close`.
"""

import numpy as np
import pandas as pd

from mtportfolio.data_sources.align import spacing
from mtportfolio.data_sources.files.hints import Hints, names_a_file, split_hints
from mtportfolio.errors import InputError
from mtportfolio.market.market import Market

# The fewest and the most days between the rows of each period
_DAYS_APART = {"week": (6, 8), "month": (27, 33), "quarter": (88, 95), "year": (360, 370)}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_MOST_ROWS = 0.7  # Vendors add a last row for today, and a holiday can move a first day.
_MONDAY = 0
_SUNDAY = 6


def _period_of(dates: pd.DatetimeIndex) -> str | None:
    if len(dates) < 2:
        return None
    step = spacing(dates)
    for period, (fewest, most) in _DAYS_APART.items():
        if fewest <= step <= most:
            return period
    return None


def first_day_of(index: pd.Index, hints: Hints, bars: bool = False) -> str | None:
    """The period on whose first days the rows are dated, unless the hints settle what that means.

    pandas labels a week with the Sunday that ends it. So a Sunday starts a week only in a file of
    `bars`, with an open, a high and a low, such as Investing.com's.
    """
    if hints.get("dated") or not isinstance(index, pd.DatetimeIndex):
        return None
    period = _period_of(index)
    if period is None:
        return None
    if period == "week":
        first = (index.day_of_week == _MONDAY) | ((index.day_of_week == _SUNDAY) & bars)
    else:
        first = (index.day == 1) | ((index.day <= 3) & (index.day_of_week == _MONDAY))
    return period if first.mean() >= _MOST_ROWS else None


def redated(frame: pd.DataFrame, hints: Hints, place: str) -> pd.DataFrame:
    """The frame with each row on its period's last day, if the hints say `dated=first`."""
    if hints.choice("dated", ("first", "close")) != "first":
        return frame
    dates = frame.index
    period = _period_of(dates) if isinstance(dates, pd.DatetimeIndex) else None
    if period is None:
        raise InputError(
            f"{place} has no row for each week, month, quarter or year. Leave out dated=first."
        )
    if period == "week":
        first_weekday = np.bincount(dates.day_of_week).argmax()
        days_in = (dates.day_of_week - first_weekday) % 7
        ends = dates + pd.to_timedelta(6 - days_in, unit="D")
    else:
        months_in = (dates.month - dates[0].month) % _MONTHS[period]
        last_months = dates.to_period("M") + (_MONTHS[period] - 1 - months_in).to_numpy()
        ends = last_months.to_timestamp(how="end").normalize()
    moved = frame.set_axis(pd.DatetimeIndex(ends, name=dates.name).as_unit("us"))
    return moved[~moved.index.duplicated(keep="last")]


def _hints_of(market: Market) -> Hints:
    """The hints of the market's first source that is a file and does not say how it is dated."""
    for source in market.origin.get("sources", ()):
        if names_a_file(source):
            _, hints = split_hints(source)
            if not hints.get("dated"):
                return hints
    return Hints()


def check_dating(market: Market, period: str | None, hints: Hints, what: str) -> None:
    """Refuse a side table if it or the market may be dated by first days, and the other is not.

    `period` is the table's `first_day_of`, and `what` names the table in the message.
    """
    if period == market.first_day_of:
        return
    if market.first_day_of is None:
        raise dated_differently(what, market.name, str(period), hints)
    raise dated_differently(market.name, what, market.first_day_of, _hints_of(market))


def are_market_dates(dates: pd.Index, market: Market) -> bool:
    """Whether the market has a row on each of these dates that is within its span."""
    if market.dates is None:
        return False
    during = dates[(dates >= market.dates[0]) & (dates <= market.dates[-1])]
    return bool(during.isin(market.dates).all())


def check_known_dates(market: Market, dates: pd.Index, what: str) -> None:
    """Refuse days on which things were known, if they fall inside rows dated by first days."""
    if market.first_day_of and not are_market_dates(dates, market):
        check_dating(market, None, Hints(), what)


def dated_differently(doubtful: str, other: str, period: str, hints: Hints) -> InputError:
    """The error for a table that is dated by first days, beside one that is not."""
    return InputError(
        f"{doubtful} and {other} date their periods differently: each row of {doubtful} is dated "
        f"by the first day of a {period}. If a row holds the {period}'s last close, as Yahoo's "
        f"bars do, write {hints.adding(dated='first')}. If it holds that of the day itself, write "
        f"{hints.adding(dated='close')}."
    )
