"""Strategies of your own. Try `mtportfolio backtest djia -s examples/strategies.py:momentum`."""

import numpy as np
import pandas as pd


def momentum(returns: pd.DataFrame, days: int = 60, count: int = 3) -> pd.Series | None:
    """Equal weights in the assets that rose most lately."""
    winners = returns.tail(days).mean().dropna().nlargest(count).index
    return pd.Series(1 / len(winners), winners) if len(winners) else None


def bands(returns: pd.DataFrame, held: pd.Series, width: float = 0.05) -> pd.Series | None:
    """Back to equal weights, but only once some weight has strayed by more than `width`."""
    equal = pd.Series(1 / len(held), held.index)
    if not held.any() or (held - equal).abs().max() > width:  # An account starts in cash.
        return equal
    return None


class Winners:
    """More weight in what has risen most, with older returns fading by `decay` in each period."""

    def __init__(self, decay: float = 0.99) -> None:
        self.decay = decay
        self.gains: pd.Series | float = 0.0

    def observe(self, returns: pd.Series) -> None:
        self.gains = self.decay * self.gains + returns.fillna(0)

    def decide(self, held: pd.Series) -> pd.Series:
        odds = np.exp(5 * self.gains)
        return odds / odds.sum()
