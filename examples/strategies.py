"""Strategies of your own. Try `mtportfolio backtest djia -s examples/strategies.py:momentum`."""

import pandas as pd


def momentum(returns: pd.DataFrame, days: int = 60, count: int = 3) -> pd.Series | None:
    """Equal weights in the assets that rose most lately."""
    winners = returns.tail(days).mean().dropna().nlargest(count).index
    return pd.Series(1 / len(winners), winners) if len(winners) else None


def bands(returns: pd.DataFrame, held: pd.Series, width: float = 0.05) -> pd.Series | None:
    """Back to equal weights, but only once some weight has strayed by more than `width`."""
    equal = pd.Series(1 / len(held), held.index)
    return equal if (held - equal).abs().max() > width else None
