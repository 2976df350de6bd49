"""The method and the ledger, written slowly and literally, sharing no code with the package."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq


def inverse_root(b, laplacian):
    values, vectors = np.linalg.eigh(np.eye(len(laplacian)) + b * laplacian)
    return vectors @ np.diag(values**-0.5) @ vectors.T


def clique(count):
    return np.eye(count) - 1 / count


def onto_simplex(point):
    cut = brentq(
        lambda c: np.maximum(point - c, 0).sum() - 1, point.max() - 2, point.max(), xtol=1e-15
    )
    return np.maximum(point - cut, 0)


def multitask(
    returns, matrix, eta, lag=0, turns=None, euclidean=False, prior=None, scale=1, aversion=1
):
    """The weights x for returns of shape periods × tasks × slots. `eta=None` is adaptive."""
    periods, count, size = returns.shape
    y, total, v = np.full((count, size), 1 / size), np.zeros((count, size)), np.zeros(count)
    y = first = y if prior is None else np.tile(prior, (count, 1))
    played = []
    for t in range(periods):
        if (s := t - 1 - lag) >= 0:
            g = -returns[s] / (played[s] * returns[s]).sum(axis=1, keepdims=True) ** aversion
            if turns is not None:
                g[np.arange(count) != turns[s]] = 0
            h = matrix @ g
            total, v = (
                total + h,
                v + (size * h.var(axis=1) if euclidean else np.ptp(h, axis=1) ** 2 / 4),
            )
            if euclidean:
                rates = scale / np.sqrt(v)[:, None] if eta is None else eta
                y = np.array([onto_simplex(row) for row in y - rates * h])
            else:
                if eta is None:
                    rates = scale * np.sqrt(2 * np.log(size) / v)[:, None]
                    y = first * np.exp(-rates * (total - total.min(axis=1, keepdims=True)))
                else:
                    y = y * np.exp(-eta * h)
                y /= y.sum(axis=1, keepdims=True)
        played.append(matrix @ y)
    return np.array(played)


def account(prices, wanted, fee, delist_after=10, haircut=0.0, stated=False):
    """Wealth in each period, kept as shares and cash. `wanted(t, values)` gives the target.

    Of a `stated` target, the share that cannot be bought waits in cash. Every gap is taken to be
    under a year, so a sale for want of prices is settled when they return.
    """
    table = prices.to_numpy()
    marks = prices.ffill().fillna(1).to_numpy()
    shares, cash, wealth = np.zeros(table.shape[1]), 1.0, []
    missing = np.where(np.isnan(table[0]), 10**6, 0)
    price = marks[0]
    sold = {}
    for t in range(len(table) - 1):
        tradable, movable = missing == 0, (missing == 0) | (missing >= delist_after)
        values = shares * price
        sold |= {j: (shares[j], price[j]) for j in np.flatnonzero(missing == delist_after)}
        asked = wanted(t, values)
        target = np.where(tradable, asked, 0)
        kept = np.where(movable, 0, values) / (cash + values.sum())
        waiting = np.maximum(asked - kept, 0)[~tradable].sum() if stated else 0.0
        target = target / (target.sum() + waiting) if target.any() else target
        free = cash + values[movable].sum()

        def shortfall(cost, target=target, free=free, values=values, movable=movable):
            return cost - fee * np.abs(target * (free - cost) - values)[movable].sum()

        cost = brentq(shortfall, -1e-3, free + 1e-3, xtol=1e-16)
        shares = np.where(movable, target * (free - cost) / price, shares)
        cash = (1 - target.sum()) * (free - cost)
        missing = np.where(np.isnan(table[t + 1]), missing + 1, 0)
        price = marks[t + 1] * np.where(missing == delist_after, 1 - haircut, 1)
        for j in [j for j in sold if missing[j] == 0]:
            count, sale_price = sold.pop(j)
            cash += count * (price[j] - sale_price)
        wealth.append(cash + shares @ price)
    return np.array(wealth)


def buckets(scores, size):
    """Bucket weights, by cutting the unit interval into n·size equal pieces."""
    scores = pd.Series(scores).round(11)
    low, high = scores.rank(method="min") - 1, scores.rank(method="max")
    pieces = np.arange(len(scores) * size)
    weights = np.zeros((size, len(scores)))
    for j in range(len(scores)):
        own = pieces[(pieces >= low[j] * size) & (pieces < high[j] * size)]
        weights[:, j] = np.bincount(own // len(scores), minlength=size) / (high[j] - low[j])
    return weights / len(scores)
