"""Costs and limits, written slowly and literally, sharing no code with the package."""

import numpy as np
from scipy.optimize import brentq, minimize


def illiquidity(prices, volume, close):
    """σ/√V of each asset at a close, from the 63 days up to it."""
    returns = (prices / prices.ffill().shift() - 1).iloc[max(0, close - 62) : close + 1]
    traded = volume.iloc[max(0, close - 62) : close + 1]
    known = (returns.std() / np.sqrt(traded.mean()))[
        (returns.count() >= 20) & (traded.count() >= 20)
    ]
    return known.reindex(prices.columns).fillna(known.median() if len(known) else 0).to_numpy()


def account(prices, volume, targets, fees, aum, k=1.0, first=0):
    """Money and impact paid in each period, per unit staked, for an account kept in shares."""
    shares, cash, rows = np.zeros(prices.shape[1]), aum, []
    for t in range(first, len(prices) - 1):
        price, target = prices.iloc[t].fillna(1).to_numpy(), targets[t - first]
        held, rates = shares * price, k * illiquidity(prices, volume, t)
        worth = cash + held.sum()

        def costs(paid, held=held, rates=rates, worth=worth, target=target):
            orders = np.abs(target * (worth - paid) - held)
            return fees @ orders, rates @ orders**1.5

        paid = brentq(lambda paid: sum(costs(paid)) - paid, -1, worth, xtol=1e-9)
        shares, cash = target * (worth - paid) / price, (1 - target.sum()) * (worth - paid)
        rows.append([cash + shares @ prices.iloc[t + 1].fillna(1).to_numpy(), costs(paid)[1]])
    return np.array(rows).T / aum


def nearest(target, caps, groups, floors, ceilings):
    """The portfolio within the limits that has the least relative entropy, by a general solver."""
    rows = np.array([[j in group for j in range(len(target))] for group in groups], float)
    found = minimize(
        lambda w: w @ np.log(w / target),
        np.minimum(target, caps),
        jac=lambda w: np.log(w / target) + 1,
        bounds=[(1e-9, cap) for cap in caps],
        constraints=[
            {"type": "eq", "fun": lambda w: w.sum() - 1},
            {"type": "ineq", "fun": lambda w: np.r_[rows @ w - floors, ceilings - rows @ w]},
        ],
        method="SLSQP",
        options={"ftol": 1e-14, "maxiter": 500},
    )
    return found.x
