"""Assets that are priced less often than the rest of their market."""

import numpy as np

from mtportfolio.errors import InputError, as_typed
from mtportfolio.market.market import Market
from mtportfolio.options import OPTIONS

_FEWEST_GAPS = 4  # Fewer may be suspensions.


def check_frequencies(market: Market, delist_after: int) -> None:
    """Refuse, under the default, an asset whose usual wait for a price would count as delisting."""
    if delist_after != OPTIONS["delist_after"].default or market.priced.all():
        return
    counts = np.count_nonzero(market.priced, axis=0)
    sparse = (counts > _FEWEST_GAPS) & (counts <= len(market.priced) / 4)
    for j in np.flatnonzero(sparse).tolist():
        steps = np.diff(np.flatnonzero(market.priced[:, j]))
        if np.median(steps) > delist_after:
            raise InputError(
                f"{market.assets[j]} has a price only every {np.median(steps):g} periods, so it "
                "would be sold as delisted after each one. Give all the assets one frequency, or "
                f"{as_typed('--delist-after', int(steps.max()) + 1)} to hold it between its prices."
            )
