"""French's factors, which are differences of returns and not the returns of assets."""

import re

import pandas as pd

from mtportfolio.data_sources.panel import Panel
from mtportfolio.errors import listing
from mtportfolio.notices import Notice

EXCESS_MARKET = "Mkt-RF"
RISK_FREE = "RF"
# French writes percentages, and users often divide them. The market moves by about 1% in a day and
# 15% in a year, so a mean move above this is in percent.
_LARGEST_FRACTION = 0.2
_FACTORS = {"mkt-rf", "smb", "hml", "rmw", "cma", "mom", "wml", "st_rev", "lt_rev"}


def factors_in(panel: Panel) -> list[str]:
    """The columns that are factors. A stock's ticker, such as CMA, among others is none."""
    names = list(panel.values.columns)
    found = [name for name in names if name.lower() in _FACTORS]
    is_factor_file = panel.kind != "prices" and (EXCESS_MARKET in names or found == names)
    return found if is_factor_file else []


def factor_notices(panel: Panel) -> list[Notice]:
    """A notice if factors are about to be traded as assets."""
    if not (factors := factors_in(panel)):
        return []
    text = (
        f"{panel.place}: factors are excess or long-short returns, which cannot be bought and "
        f"held ({listing(factors)}), so nobody could earn these results. Trade portfolios, such "
        "as french:@industries, and give a file of factors to --index or --risk-free."
    )
    return [Notice("factors", "serious", text)]


def factor_returns(table: pd.DataFrame) -> pd.DataFrame | None:
    """The columns Mkt-RF and RF as fractions, or None if the table is not one of factors."""
    headings = {_letters(heading): heading for heading in table.columns}
    wanted = [EXCESS_MARKET, RISK_FREE]
    if any(_letters(name) not in headings for name in wanted):
        return None
    factors = pd.DataFrame({name: table[headings[_letters(name)]] for name in wanted}).dropna()
    if factors[EXCESS_MARKET].abs().mean() > _LARGEST_FRACTION:
        return factors / 100
    return factors


def usual_name(heading: object) -> str:
    """A column's heading, with Mkt-RF and RF spelled as French spells them."""
    spellings = {_letters(name): name for name in (EXCESS_MARKET, RISK_FREE)}
    return spellings.get(_letters(heading), str(heading))


def _letters(heading: object) -> str:
    """A heading without what vendors spell differently, as in `mktrf`, `Mkt.RF` and `mkt_rf`."""
    return re.sub("[^a-z]", "", str(heading).lower())
