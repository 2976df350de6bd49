"""Markets whose rows change their frequency, or whose assets do not share one."""

import numpy as np

from mtportfolio.data_sources.checks import change_of_frequency
from mtportfolio.data_sources.frequencies import SlowSpell, seldom_priced, slow_spells, usual_step
from mtportfolio.errors import InputError, as_typed
from mtportfolio.market.market import Market
from mtportfolio.options import TradingOptions

_FEWEST_GAPS = 4  # Fewer may be suspensions.


def check_frequencies(market: Market, trading: TradingOptions) -> None:
    """Refuse a market without one frequency, unless the options say how to treat it."""
    if market.dates is not None and trading.periods_per_year is None:
        change = change_of_frequency(market.dates)
        if change:
            option = as_typed("--periods-per-year", placeholder="N")
            raise InputError(f"{change} Or give {option} to take each row for one period.")
    for asset, spell in slow_spells(market).items():
        raise _too_slow(market, asset, spell)
    for asset, closes in seldom_priced(market).items():
        usual = usual_step(closes)
        if usual > trading.delist_after and len(closes) > _FEWEST_GAPS:
            patience = as_typed("--delist-after", int(np.diff(closes).max()) + 1)
            raise InputError(
                f"{asset} has a price only every {usual:g} periods or so, and would be sold as "
                f"delisted after each one. Give {patience} to hold it between its prices."
            )


def _too_slow(market: Market, asset: str, spell: SlowSpell) -> InputError:
    during = ""
    if not spell.is_whole_life:
        first, last = market.relatives.index[spell.closes[[0, -1]] - 1].astype(str)
        during = f" from {first} to {last}"
    return InputError(
        f"{asset} has a new price only every {usual_step(spell.closes):g} periods{during}, so it "
        "would seem to move apart from the others, and volatility would be too low. "
        f"{_remedy(market, spell)}, or leave it out with {as_typed('--assets')}."
    )


def _remedy(market: Market, spell: SlowSpell) -> str:
    if market.dates is not None and not spell.is_whole_life:
        return f"Avoid those dates with {as_typed('--start')} or {as_typed('--end')}"
    if market.dates is None or market.origin.get("lowest_frequency"):
        return "Keep only the rows that have its prices"
    return f"Give {as_typed('--lowest-frequency', True)} to put every asset on its dates"
