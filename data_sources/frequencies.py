"""Finding assets of a lower frequency than their market's, and putting all on their dates."""

from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mtportfolio.data_sources.align import closing_dates
from mtportfolio.errors import InputError, as_typed, listing
from mtportfolio.market.market import FX, VOLUME, Market, from_prices, price_levels
from mtportfolio.notices import notify

Closes: TypeAlias = NDArray[np.intp]  # Rows of `Market.priced`

_FEWEST_PRICES = 3
_SHORTEST_LIFE = 12  # Rows. The gaps of a shorter one may be suspensions.
_FEWEST_STEPS = 3  # Rows to a price. The nearest frequencies are a month and a quarter.
_LEEWAY = 0.25  # By which holidays and the calendar change a step, as a share of the usual one
_MOSTLY = 0.9
# A shorter spell of regular steps may be halts, or thin trading that is regular by chance.
_SPELL_STEPS = 6
_SPELL_ROWS = 60
_LARGE_PART = 0.1  # Of an asset's life
_BOTH_WAYS = 0.1  # The least share of falls among the moves of a price that is not like cash
_ROUNDING = 1e-9


class SlowSpell(NamedTuple):
    """A large part of an asset's life, or all of it, with a lower frequency than the market's."""

    closes: Closes  # Those with a new price
    is_whole_life: bool


def seldom_priced(market: Market) -> dict[str, Closes]:
    """The closes of each asset that has a price on at most half of the rows."""
    if market.priced.all():
        return {}
    counts = np.count_nonzero(market.priced, axis=0)
    found = {}
    for j in np.flatnonzero((counts >= _FEWEST_PRICES) & (counts <= len(market.priced) / 2)):
        closes = np.flatnonzero(market.priced[:, j])
        if closes[1] == closes[0] + 1:  # A first return is taken to open on the row before it.
            closes = closes[1:]
        if len(closes) >= _FEWEST_PRICES and closes[-1] - closes[0] >= _SHORTEST_LIFE:
            found[market.assets[j]] = closes
    return found


def usual_step(closes: Closes) -> float:
    """The median number of rows from one price to the next."""
    return float(np.median(np.diff(closes)))


def has_lower_frequency(closes: Closes) -> bool:
    """Whether prices come some rows apart, at regular steps. A thinly traded stock's do not."""
    usual = usual_step(closes)
    is_alike = np.abs(np.diff(closes) - usual) <= max(1, _LEEWAY * usual)
    return usual >= _FEWEST_STEPS and bool(is_alike.mean() >= _MOSTLY)


def _any_by_block(flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether each column has a flag in each block of rows. Any spell holds a whole block."""
    size = _SPELL_ROWS // 2
    blocks = len(flags) // size
    return np.asarray(flags[: blocks * size].reshape(blocks, size, flags.shape[1]).any(axis=1))


def _often_stale(market: Market) -> dict[str, Closes]:
    """The closes with a new price, of each asset that goes long without two in a row.

    Cash that is paid its interest now and then is left out, as it has no risk to understate.
    """
    growth = market.relatives.to_numpy()
    if FX in market.panels:
        rates = market.panels[FX]
        growth = growth * rates[:-1] / rates[1:]
    falls = growth < 1 - _ROUNDING
    moves = falls | (growth > 1 + _ROUNDING)
    is_sparse = _any_by_block(moves[:-1]) & ~_any_by_block(moves[:-1] & moves[1:])
    return {
        market.assets[j]: np.flatnonzero(moves[:, j]) + 1
        for j in np.flatnonzero(is_sparse.any(axis=0))
        if falls[:, j].sum() >= _BOTH_WAYS * moves[:, j].sum()
    }


def _slow_spell(closes: Closes) -> SlowSpell | None:
    """The part of an asset's life in which these closes have a lower frequency, if it is large."""
    breaks = np.flatnonzero(np.diff(closes) == 1) + 1
    starts = np.r_[0, breaks]
    stops = np.r_[breaks, len(closes)]
    rows = closes[stops - 1] - closes[starts]
    is_long = (stops - starts > _SPELL_STEPS) & (rows >= _SPELL_ROWS)
    runs = [closes[starts[k] : stops[k]] for k in np.flatnonzero(is_long)]
    # The steps into and out of a spell may be of any length.
    slow = [run for run in runs if has_lower_frequency(run[1:-1])]
    if not slow:
        return None
    if sum(run[-1] - run[0] for run in slow) < _LARGE_PART * (closes[-1] - closes[0]):
        return None
    if has_lower_frequency(closes):
        return SlowSpell(closes, is_whole_life=True)
    return SlowSpell(np.concatenate(slow), is_whole_life=False)


def slow_spells(market: Market) -> dict[str, SlowSpell]:
    """The assets of a lower frequency, whether their other rows are blank or repeat a price."""
    spells = {}
    for asset, closes in _often_stale(market).items():
        if spell := _slow_spell(closes):
            spells[asset] = spell
    for asset, closes in seldom_priced(market).items():
        if has_lower_frequency(closes):
            spells[asset] = SlowSpell(closes, is_whole_life=True)
    return spells


def _shared_closes(slow: dict[str, Closes]) -> Closes:
    """The closes of these assets, which must have much the same ones while they are listed."""
    shared = np.unique(np.concatenate(list(slow.values())))
    for asset, own in slow.items():
        during = shared[(shared >= own[0]) & (shared <= own[-1])]
        if len(own) < _MOSTLY * len(during):
            lacking = np.setdiff1d(during, own)
            other = max(slow, key=lambda name: np.isin(slow[name], lacking).sum())
            raise InputError(
                f"{asset} and {other} both have a lower frequency than the rest, but not the same "
                f"dates. Give them the same dates, or leave one out with {as_typed('--assets')}."
            )
    return shared


def _volume_between(volume: NDArray[np.float64], closes: Closes) -> NDArray[np.float64]:
    """The money traded in the period that ends at each close. The opening's is not known."""
    rows = np.arange(closes[0] + 1, closes[-1] + 1)
    sums = pd.DataFrame(volume[rows]).groupby(closes.searchsorted(rows)).sum(min_count=1)
    return sums.reindex(range(len(closes))).to_numpy(np.float64)


def at_lowest_frequency(market: Market) -> Market:
    """The market on the dates of its assets of a lower frequency, if it has any.

    Each other asset has its last price of each period, so one that is delisted keeps its last loss.
    """
    option = as_typed("--lowest-frequency", True)
    every_date = closing_dates(market, option)
    spells = slow_spells(market)
    slow = {asset: spell.closes for asset, spell in spells.items() if spell.is_whole_life}
    if not slow:
        notify("unused-option", "caution", f"No effect from {option}: no asset has a lower one.")
        return market
    closes = _shared_closes(slow)
    prices_so_far = market.priced.cumsum(axis=0)
    before_opening = closes[0] - (closes[1] - closes[0])
    at_first = prices_so_far[before_opening] if before_opening >= 0 else 0 * prices_so_far[0]
    has_price = np.diff(prices_so_far[closes], axis=0, prepend=[at_first]) > 0
    prices = np.where(has_price, price_levels(market)[closes], np.nan)
    dates = every_date[closes]
    coarse = from_prices(market.name, pd.DataFrame(prices, dates, market.relatives.columns))
    text = (
        f"Only the {len(dates):,} dates of {listing(slow, 3)} are used, from {dates[0]:%Y-%m-%d} "
        f"to {dates[-1]:%Y-%m-%d}."
    )
    notify("lowest-frequency", "info", text)
    volume = market.panels.get(VOLUME)
    return replace(
        market,
        relatives=coarse.relatives,
        priced=coarse.priced,
        opening=coarse.opening,
        panels={} if volume is None else {VOLUME: _volume_between(volume, closes)},
    )
