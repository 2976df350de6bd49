"""Finding the days on which Yahoo's adjustment for a payout is wrong.

A payout of the fraction y of the last close lowers the price by about y, and the adjusted close
makes up for it. The fraction that Yahoo applied follows from its two closes, and is set against
the payout that it lists and against the fall in the price.
"""

import numpy as np
import pandas as pd

from mtportfolio.data_sources.exchange_rates import whole_unit
from mtportfolio.data_sources.yahoo.cache import TickerHistory
from mtportfolio.notices import Notice
from mtportfolio.options import ReadingOptions

_NEGLIGIBLE = 0.005  # A difference in a payout, or a daily deviation, as a fraction of the price
_LARGE, _TINY = 0.03, 0.001  # Payouts, as such fractions
_WINDOW = 61  # Days around a payout from which the usual move is taken
_MEDIAN_TO_DEVIATION = 1.48  # For normal moves


def wrong_days(history: TickerHistory) -> pd.DataFrame:
    """By date: the return that is `shown`, the `likely` one, and the `cause` of the difference."""
    bars = history.prices[(history.prices[["adjusted", "close"]] > 0).all(axis=1)]
    before = bars["close"].shift()
    shown, move = bars["adjusted"].pct_change(), bars["close"].pct_change()
    applied = 1 - (1 + move) / (1 + shown)
    dividend, gain = bars["dividend"] / before, bars["gain"] / before
    usual = shown.abs().rolling(_WINDOW, center=True, min_periods=1).median()
    usual = (_MEDIAN_TO_DEVIATION * usual).clip(lower=_NEGLIGIBLE)

    # A fund's dividend may include its capital gain already, and the price's fall shows if it does.
    includes = (gain > 0) & (dividend > 0.999 * gain)
    includes &= (-move < dividend + gain / 2) | (applied < dividend + gain / 2)
    listed = dividend + gain.mask(includes, 0)
    with_listed = (1 + move) / (1 - listed) - 1
    excess = applied - listed
    # An adjustment that is only a day or two off its payout's date does no lasting harm.
    lasting = excess.rolling(5, center=True, min_periods=1).sum().abs() > _NEGLIGIBLE
    differs = lasting & listed.between(0, 1, "neither")
    too_much = differs & (excess > _NEGLIGIBLE)
    too_little = differs & (excess < -_NEGLIGIBLE) & (not history.lacks_dividends)
    faults = [
        (too_much & includes, with_listed, "a capital gain seems to be counted twice"),
        (
            too_much & (shown > np.maximum(3 * usual, with_listed.abs())),
            with_listed,
            "more is added back than the dividend",
        ),
        (
            too_little & (with_listed.abs() < np.maximum(5 * usual, shown.abs())),
            with_listed,
            "a dividend is not added back in full",
        ),
        (
            (applied > np.maximum(5 * usual, _LARGE))
            & (shown > np.maximum(6 * usual, applied / 3)),
            pd.Series(0.0, bars.index).where(move < -6 * usual, move),
            "far more is added back than the price fell by",
        ),
        (
            _hundredths(applied, move, usual, history.currency),
            (1 + move) / (1 - 100 * applied) - 1,
            "its dividends seem a hundred times too small",
        ),
    ]
    found = pd.concat(
        pd.DataFrame({"shown": shown, "likely": likely, "cause": cause})[days]
        for days, likely, cause in faults
    )
    return found[~found.index.duplicated()].sort_index()


def _hundredths(applied: pd.Series, move: pd.Series, usual: pd.Series, currency: str) -> pd.Series:
    """The days of tiny payouts, if on the whole the price fell as if they were 100 times that."""
    tiny = applied.between(_TINY / 20, _TINY)
    if tiny.sum() < 3:
        return tiny & False
    fall, hundredfold = -move[tiny].mean(), 100 * applied[tiny].mean()
    if whole_unit(currency)[1] < 1:  # Pounds taken for pence are common, so less evidence will do.
        return tiny & (fall > hundredfold / 3)
    error = np.sqrt((usual[tiny] ** 2).sum()) / tiny.sum()
    return tiny & (fall > max(hundredfold / 2, 4 * error))


def adjustment_notices(
    ticker: str, history: TickerHistory, reading: ReadingOptions
) -> list[Notice]:
    """A notice of the worst wrong day between `--start` and `--end`, and of the effect of all."""
    days = wrong_days(history).loc[: reading.end]
    days = days[days.index > reading.start] if reading.start else days
    if days.empty:
        return []
    errors = (1 + days["shown"]) / (1 + days["likely"])
    day, factor = np.log(errors).abs().idxmax(), errors.prod()
    worst, more = days.loc[day], len(days) - 1
    others = f"With {more} more such day{'s' if more > 1 else ''}, this" if more else "This"
    remedy = "yfinance did not repair it" if reading.repair else "--repair may correct it"
    text = (
        f"{ticker} shows {worst['shown']:+.1%} on {day:%Y-%m-%d} in Yahoo's adjusted closes, where "
        f"about {worst['likely']:+.1%} is likely: {worst['cause']}. {others} makes its final value "
        f"{abs(factor - 1):.1%} too {'high' if factor > 1 else 'low'}. {remedy}; or leave the "
        "ticker out."
    )
    return [Notice("wrong-adjustment", "serious", text)]
