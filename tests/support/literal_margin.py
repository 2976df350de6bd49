"""A margin account in shares and cash, written slowly, and sharing no code with the package."""

# ruff: noqa: B023

import numpy as np
import pandas as pd
from literal_mandate import illiquidity
from scipy.optimize import brentq

DELIST_AFTER = 5


def capped(book, size, cap):
    """One side's weights, scaled until they sum to `size` with none over the cap."""
    if size == 0:
        return np.zeros(len(book))
    if size >= cap * np.count_nonzero(book) - 1e-14:
        return np.where(book > 0, cap, 0.0)
    scale = brentq(lambda x: np.minimum(x * book, cap).sum() - size, 0, 1e9, xtol=1e-16)
    return np.minimum(scale * book, cap)


def within_limits(target, room, cap):
    gross = np.abs(target).sum()
    if gross > max(room, 0):
        target = target * max(room, 0) / gross
    if cap is None:
        return target
    books = [np.maximum(target, 0), np.maximum(-target, 0)]
    factor = min([1, *(cap * np.count_nonzero(b) / b.sum() for b in books if b.any())])
    longs, shorts = (capped(book, factor * book.sum(), cap) for book in books)
    return longs - shorts


def finished(held, wanted, free, most, least_cash):
    """The weights after an unfinished trade, which neither levers up nor starts to borrow."""
    growth = np.maximum(np.abs(wanted) - np.abs(held), 0)
    excess = np.abs(wanted).sum() - max(most, np.abs(held).sum())
    if excess > 0:
        wanted = wanted - np.sign(wanted) * growth * min(excess / growth.sum(), 1)
    for kept in (np.maximum(held, 0), 0):
        spare = np.maximum(wanted - kept, 0) * free
        lacking = least_cash - (1 - wanted.sum())
        if lacking > 0 and spare.any():
            wanted = wanted - spare * min(lacking / spare.sum(), 1)
    return wanted


def account(prices, targets, options):
    """A row for each period, in money, and the money traded in each asset at its opening close.

    `targets` has a row for the closes at which there is an order. `options` are the package's.
    """
    table = prices.to_numpy()
    marks = prices.ffill().fillna(1).to_numpy()
    most = options["max_leverage"]
    fees = np.array([options["asset_fees"].get(name, options["fee_bps"]) for name in prices]) / 1e4
    lending = np.array([options["borrow_fee"][name] for name in prices])
    flows = options.get("flows", pd.Series(dtype=float))
    spells = options.get("membership")
    first = prices.index.get_loc(options["trade_from"])

    missing = np.where(np.isnan(table[0]), 10**6, 0)
    for t in range(1, first + 1):
        missing = np.where(np.isnan(table[t]), missing + 1, 0)
    shares, cash, price = np.zeros(table.shape[1]), options["initial"], marks[first]
    target, waiting, claims, rows, trades = None, np.zeros(len(price), bool), {}, [], []
    sold_on, days_out, room = {}, {}, {}
    was_scaled = False
    for t in range(first, len(table) - 1):
        day = prices.index[t]
        gone = missing >= DELIST_AFTER
        if spells is not None:
            gone = gone | (day >= spells["end"]).to_numpy()
        frozen = (missing > 0) & ~gone
        free = ~gone & ~frozen
        held = shares * price
        before = cash + held.sum()
        flow = flows.get(day, 0.0)
        worth = before + flow
        for j in np.flatnonzero(missing == DELIST_AFTER):
            claims[j] = (shares[j] / before, price[j])  # The shares for each unit of the account
            sold_on[j], days_out[j] = day, []

        is_due = day in targets.index
        thawed = waiting & free
        if is_due:
            target = targets.loc[day].to_numpy()
        is_called = np.abs(held).sum() > before / options["maintenance_margin"] and held[free].any()
        rates = 0.0
        if "aum" in options:
            rates = illiquidity(prices, options["volume"], t)

        def after(paid):
            left = worth - paid
            room = most - np.abs(held[frozen]).sum() / left
            if is_due:
                wanted = left * within_limits(target * free, room, options.get("max_weight"))
            elif thawed.any():
                cap = options.get("max_weight")
                spread = np.where(frozen, held / worth, held / before)
                aim = within_limits(target * free, most - np.abs(spread[frozen]).sum(), cap)
                gaps = np.abs(aim) - np.abs(spread)
                others = free & ~thawed
                freed = min(-gaps[thawed].sum(), gaps[others].sum())
                part = freed / np.abs(aim[others]).sum() if was_scaled and freed > 0.01 else 0
                wanted = np.where(thawed, aim, spread + part * aim) * free
                moves = np.abs(wanted - held / worth) > 1e-12
                wanted = np.where(moves, within_limits(wanted * moves, np.inf, cap), held / left)
                wanted = np.where(frozen, held / left, wanted)
                owed = min(spread.sum(), held.sum() / worth) - 1
                least_cash = -max(owed, 0) if target.sum() <= 1 + 1e-9 else -np.inf
                wanted = left * free * finished(held / left, wanted, free, most, least_cash)
            else:
                wanted = held * free * (left / before if flow else 1.0)
            if is_called:
                wanted = left * within_limits(wanted / left, room, None)
            return np.where(frozen, held, wanted)

        def cost(paid):
            orders = np.abs(after(paid) - held)
            return fees @ orders + (rates * orders**1.5).sum()

        paid = brentq(lambda paid: cost(paid) - paid, -1, worth * 0.99, xtol=1e-10)
        positions = after(paid)
        trades.append(positions - held)
        invested = worth - paid
        left = 1 - paid / max(before, worth)  # Those who leave share the costs.
        claims = {j: (count / left, sold_at) for j, (count, sold_at) in claims.items()}
        shares, cash = positions / price, invested - positions.sum()
        if is_due:
            is_off = np.abs(positions / invested - target) > 1e-9
            waiting = (frozen & is_off) | (gone & (target != 0))
            asked = np.abs(target[free]).sum() + np.abs(held[frozen]).sum() / invested
            was_scaled = asked > most + 1e-9
        else:
            waiting = waiting & ~free

        years = (prices.index[t + 1] - day).days / 365.25
        borrow = years * lending @ np.maximum(-positions, 0)
        debt = max(np.maximum(positions, 0).sum() - invested, 0)
        interest = years * options["margin_spread"] * debt
        cash = cash * (1 + options["cash_rate"]) ** years - borrow - interest
        room[t] = max(invested - np.maximum(positions, 0).sum(), 0)
        for j, (count, sold_at) in claims.items():
            days_out[j].append((t, years, count * invested * sold_at))
        missing = np.where(np.isnan(table[t + 1]), missing + 1, 0)
        is_cut = (missing == DELIST_AFTER) & (shares > 0)
        price = marks[t + 1] * np.where(is_cut, 1 - options["delist_haircut"], 1)
        for j in [j for j in claims if missing[j] == 0]:
            count, sold_at = claims.pop(j)
            gap = (prices.index[t + 1] - sold_on[j]).days / 365.25
            proceeds = count * invested * sold_at
            late_fee = gap * lending[j] * max(-proceeds, 0)
            late_spread = 0.0
            for earlier, span, money in days_out[j] if proceeds > 0 else []:
                lent = max(money - room[earlier], 0)
                room[earlier] -= money - lent
                late_spread += span * options["margin_spread"] * proceeds * lent / money
            cash += count * invested * price[j] - proceeds * (1 + options["cash_rate"]) ** gap
            cash -= late_fee + late_spread
            borrow, interest = borrow + late_fee, interest + late_spread
        closing = cash + shares @ price
        if closing <= 0:
            borne = invested / (invested - closing)
            rows.append([0.0, paid, borne * borrow, borne * interest, is_called])
            break
        claims = {j: (n * invested / closing, p) for j, (n, p) in claims.items()}
        kept = (1 - options["annual_fee"]) ** years
        shares, cash = shares * kept, cash * kept
        rows.append([closing * kept, paid, borrow, interest, is_called])
    columns = ["closing", "cost", "borrow", "interest", "called"]
    return pd.DataFrame(rows, columns=columns), np.array(trades)
