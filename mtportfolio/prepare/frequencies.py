"""Markets whose rows change their frequency, or whose assets do not share one."""

import numpy as np

from mtportfolio.data_sources.checks import change_of_frequency
from mtportfolio.data_sources.frequencies import has_lower_frequency, seldom_priced, usual_step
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
    for asset, closes in seldom_priced(market).items():
        usual = usual_step(closes)
        said = f"{asset} has a price only every {usual:g} periods"
        if has_lower_frequency(closes):
            raise InputError(
                f"{said}, so it would seem to move apart from the others, and volatility would be "
                f"too low. {_remedy(market)}"
            )
        if usual > trading.delist_after and len(closes) > _FEWEST_GAPS:
            patience = as_typed("--delist-after", int(np.diff(closes).max()) + 1)
            raise InputError(
                f"{said} or so, and would be sold as delisted after each one. Give {patience} to "
                "hold it between its prices."
            )


def _remedy(market: Market) -> str:
    leave_out = f"leave it out with {as_typed('--assets')}"
    if market.dates is None or market.origin.get("lowest_frequency"):
        return f"Keep only the rows that have its prices, or {leave_out}."
    option = as_typed("--lowest-frequency", True)
    return f"Give {option} to put every asset on its dates, or {leave_out}."
