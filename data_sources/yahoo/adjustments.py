"""Finding the days on which Yahoo's adjusted close is wrong.

A payout of the fraction y of the last close lowers the price by about y, and the adjusted close
makes up for it. The fraction that Yahoo applied follows from its two closes. It is set against the
payout that Yahoo lists, and against the fall in the price. A fault can stop a run, so each rule
asks for more evidence than a true price's own moves are likely to give.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from mtportfolio.data_sources.money.units import whole_unit
from mtportfolio.data_sources.yahoo.history import HIGHEST_PRICE, LOWEST_PRICE, TickerHistory

# Payouts and moves are fractions of the close before.
_NEGLIGIBLE = 0.005
_LARGE_PAYOUT = 0.06  # A true payout below this is too often hidden by the day's own move.
_TINY_PAYOUTS = (0.00005, 0.001)  # A hundredth of the payouts from 0.5% to 10%
_FEWEST_TINY_PAYOUTS = 3
# The standard errors by which the price must fall on their days. Beside prices in pence, a payout
# that was left in pounds is far more common than a truly tiny one, so less evidence will do.
_ERRORS = 4
_ERRORS_IN_PENCE = 1.5
# A payout that is listed in another major currency differs from the applied one by less than this.
_OTHER_CURRENCY = 1.6
_NEARBY_DAYS = 11  # Centred on a payout. Yahoo's date for it is sometimes a few days off.
_USUAL_DAYS = 61  # Centred on a day, to measure the usual move
_MEDIAN_TO_DEVIATION = 1.48  # For normal moves
# In usual moves: one that is seldom seen, and one that is hardly ever seen
_UNUSUAL = 3
_EXTREME = 8
_SMALLEST_SPLIT = 1.5
_MATCH = 0.15  # How near a move must be to a split's ratio or to a unit's, in logarithms


class _Days(NamedTuple):
    """What is known about each day.

    Attributes:
        shown: The return of the adjusted close.
        move: The return of the close.
        usual: The deviation of the returns around that day.
        applied: The payout that Yahoo's adjustment adds back.
        listed: The payout that Yahoo lists.
        gain_in_dividend: Whether the listed dividend already includes a listed capital gain.
        split: The ratio of the day's split, or 1.
        unit: The part of its currency that prices are quoted in, such as 0.01 for pence.
    """

    shown: pd.Series
    move: pd.Series
    usual: pd.Series
    applied: pd.Series
    listed: pd.Series
    gain_in_dividend: pd.Series
    split: pd.Series
    unit: float

    def adding_back(self, payout: pd.Series) -> pd.Series:
        """The return that each day would show if this payout were added back."""
        return (1 + self.move) / (1 - payout) - 1

    def excess(self) -> pd.Series:
        """What is applied beyond the listed payout, unless a day nearby makes up for it."""
        excess = self.applied - self.listed
        lasting = excess.rolling(_NEARBY_DAYS, center=True, min_periods=1).sum().abs() > _NEGLIGIBLE
        return excess.where(lasting & self.listed.between(0, 1, "neither"), 0)


def _days(history: TickerHistory) -> _Days:
    closes = history.prices[["adjusted", "close"]]
    bars = history.prices[((closes >= LOWEST_PRICE) & (closes <= HIGHEST_PRICE)).all(axis=1)]
    shown = bars["adjusted"].pct_change()
    move = bars["close"].pct_change()
    applied = 1 - (1 + move) / (1 + shown)
    # A price that seldom changes would otherwise make each change look extreme.
    sizes = shown.abs().where(move != 0)
    typical = sizes.rolling(_USUAL_DAYS, center=True, min_periods=1).median()
    dividend = bars["dividend"] / bars["close"].shift()
    gain = bars["gain"] / bars["close"].shift()
    # Either the price's fall or the adjustment is then nearer to the dividend than to the sum.
    halfway = dividend + gain / 2
    could_include = (gain > 0) & (dividend > 0.999 * gain)
    gain_in_dividend = could_include & ((-move < halfway) | (applied < halfway))
    return _Days(
        shown=shown,
        move=move,
        usual=(_MEDIAN_TO_DEVIATION * typical).fillna(0).clip(lower=_NEGLIGIBLE),
        applied=applied,
        listed=dividend + gain.mask(gain_in_dividend, 0),
        gain_in_dividend=gain_in_dividend,
        split=bars["later_splits"].shift() / bars["later_splits"],
        unit=whole_unit(history.currency).part,
    )


# Each rule gives the likely return of the days that it finds wrong.
def _gain_counted_twice(days: _Days) -> pd.Series:
    return days.adding_back(days.listed)[days.gain_in_dividend & (days.excess() > _NEGLIGIBLE)]


def _more_than_listed(days: _Days) -> pd.Series:
    likely = days.adding_back(days.listed)
    more = (days.excess() > _NEGLIGIBLE) & (days.applied > _OTHER_CURRENCY * days.listed)
    price_agrees = days.shown > np.maximum(_UNUSUAL * days.usual, likely.abs())
    return likely[more & price_agrees]


def _less_than_listed(days: _Days) -> pd.Series:
    likely = days.adding_back(days.listed)
    less = (days.excess() < -_NEGLIGIBLE) & (days.applied < days.listed / _OTHER_CURRENCY)
    price_agrees = likely < np.maximum(_UNUSUAL * days.usual, days.shown.abs())
    return likely[less & price_agrees]


def _payout_without_fall(days: _Days) -> pd.Series:
    extreme = _EXTREME * days.usual
    large = days.applied > np.maximum(extreme, _LARGE_PAYOUT)
    shows_as_gain = days.shown > np.maximum(extreme, days.applied / 3)
    news = days.move > _UNUSUAL * days.usual
    # If the payout is true and only its date is off, a false loss nearby makes up for the gain.
    worst_nearby = days.shown.rolling(_NEARBY_DAYS, center=True, min_periods=1).min()
    misdated = worst_nearby < -days.shown / 2
    # If the price did fall, there was a payout of about that size.
    likely = days.move.mask(days.move < -_UNUSUAL * days.usual, 0)
    return likely[large & shows_as_gain & ~news & ~misdated]


def _hundredths(days: _Days) -> pd.Series:
    """The days of tiny payouts, if on the whole the price fell as if they were 100 times that."""
    tiny = days.applied.between(*_TINY_PAYOUTS)
    likely = days.adding_back(100 * days.applied)[tiny]
    if len(likely) < _FEWEST_TINY_PAYOUTS:
        return likely.iloc[:0]
    # Limiting each day's move keeps one crash from passing for a series of payouts.
    hundredfold = 100 * days.applied[tiny]
    falls = (-days.move[tiny]).clip(upper=hundredfold + days.usual[tiny])
    error = np.sqrt((days.usual[tiny] ** 2).sum())
    errors_needed = _ERRORS_IN_PENCE if days.unit < 1 else _ERRORS
    if falls.sum() > max(hundredfold.sum() / 3, errors_needed * error):
        return likely
    return likely.iloc[:0]


def _split_not_applied(days: _Days) -> pd.Series:
    likely = (1 + days.shown) * days.split - 1
    large = np.log(days.split).abs() >= np.log(_SMALLEST_SPLIT)
    return likely[large & (np.log1p(likely).abs() < _MATCH)]


def _unit_changed(days: _Days) -> pd.Series:
    """The days on which a price in pence turns into one in pounds, or back."""
    factor = days.unit ** np.sign(days.shown)
    likely = (1 + days.shown) * factor - 1
    return likely[(np.log1p(likely).abs() < _MATCH) & (days.unit < 1) & (days.shown != 0)]


_RULES: dict[str, Callable[[_Days], pd.Series]] = {
    "a capital gain seems to be counted twice": _gain_counted_twice,
    "more is added back than the dividend": _more_than_listed,
    "a dividend is not added back in full": _less_than_listed,
    "far more is added back than the price fell by": _payout_without_fall,
    "its dividends seem a hundred times too small": _hundredths,
    "a split is not allowed for": _split_not_applied,
    "the unit of its price changes": _unit_changed,
}


def wrong_days(history: TickerHistory) -> pd.DataFrame:
    """By date: the return that is `shown`, the `likely` one, and the `cause` of the difference."""
    days = _days(history)
    found = pd.concat(
        rule(days).to_frame("likely").assign(cause=cause) for cause, rule in _RULES.items()
    )
    found = found[~found.index.duplicated()].sort_index()
    return found.assign(shown=days.shown.reindex(found.index))
