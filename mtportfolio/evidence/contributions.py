"""What each asset earned and cost. Gains less costs add up to the change in wealth."""

import numpy as np
import pandas as pd

from mtportfolio.account.costs import costs_of
from mtportfolio.account.history import History
from mtportfolio.account.margin import relatives_held
from mtportfolio.account.targets import with_cash
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.scenario import Scenario
from mtportfolio.evidence.leverage import borne_share
from mtportfolio.evidence.summary import by_group
from mtportfolio.storage.summaries import Findings, Share

CASH_ROW = "cash"
_CELLS_AT_A_TIME = 250_000  # So that a wide market needs little memory


# Wealth can pass the largest float, and what has no finite share is then NaN.
@np.errstate(over="ignore", invalid="ignore")
def contributions(history: History, weights: Array, scenario: Scenario) -> pd.DataFrame:
    """A row for each asset and one for cash, with the `gain` and the `cost` per unit staked.

    A run with an opening balance also has `money_gain` and `money_cost`. Those add up to the final
    balance, less the opening one and the flows. `weights` has a column for each market's asset.
    """
    periods = scenario.market.periods
    logs = np.log(history.growth[:periods])
    wealth = np.exp(logs.cumsum() - logs)  # Before each period's trade
    cost = history.cost[:periods]
    # Each row of these is a unit: stakes, and then money if flows make that differ.
    invested = [wealth * (1 - cost)]
    paid = [wealth * cost]
    stake = scenario.trading.opening_balance
    sizes = invested[0] * (stake or 1.0)
    if history.money is not None:
        money = history.money
        before = np.append(stake or 0.0, money.closing[: periods - 1]) + money.flows[:periods]
        invested.append(money.invested[:periods])
        paid.append(np.where(invested[1] > 0, before - invested[1], 0.0))
        sizes = np.where(invested[1] > 0, invested[1], sizes)

    invested = [values * borne_share(history, periods) for values in invested]
    gains, costs = _by_column(scenario, history, weights, np.array(invested), np.array(paid), sizes)
    if history.settlements is not None:
        settled = history.settlements
        columns = np.argsort(scenario.arrays.columns[:-1])[settled.assets]
        for unit, values in enumerate(invested):
            np.add.at(gains[unit], columns, settled.amounts * values[settled.periods])
            np.add.at(costs[unit], columns, settled.borrow * values[settled.periods])
            gains[unit, -1] += settled.cash @ values[settled.periods]

    table = pd.DataFrame({"gain": gains[0], "cost": costs[0]})
    if history.money is not None:
        table = table.assign(money_gain=gains[1], money_cost=costs[1])
        _add_final_sales(table, history, weights, scenario)
    elif stake is not None:
        table = table.assign(money_gain=stake * gains[0], money_cost=stake * costs[0])
    in_market_order = np.append(np.argsort(scenario.arrays.columns[:-1]), len(table) - 1)
    names = pd.Index([*scenario.market.assets, CASH_ROW], name="asset")
    return table.iloc[in_market_order].set_axis(names)


def _by_column(
    scenario: Scenario,
    history: History,
    weights: Array,
    invested: Array,
    paid: Array,
    sizes: Array,
) -> tuple[Array, Array]:
    """The gains and the costs of each of the view's columns, with a row for each unit.

    Each period's costs are shared in proportion to what its trades cost by the ledger's formula.
    The annual fee is shared in proportion to the holdings. A short pays its own borrow fee, and the
    cash pays the spread on debt.
    """
    holding_cost = history.holding_cost
    arrays = scenario.arrays
    rates = costs_of(scenario.view, scenario.view.arrays)
    gains, costs = np.zeros((2, len(invested), len(arrays.columns)))
    carried = np.zeros((1, len(arrays.columns)))
    step = max(1, _CELLS_AT_A_TIME // len(arrays.columns))
    for first in range(0, scenario.market.periods, step):
        rows = np.s_[first : min(first + step, scenario.market.periods)]
        held = with_cash(scenario.view, weights[rows])
        relatives = arrays.relatives[rows]
        if history.interest is not None:
            relatives = relatives_held(held, arrays, rows)
            costs[:, :-1] += invested[:, rows] @ _borrow_fees(scenario, held, rows)
            costs[:, -1] += invested[:, rows] @ history.interest[rows]
        grown = held * relatives
        gains += invested[:, rows] @ (grown - held)
        if holding_cost is not None and holding_cost[rows].any():
            exposed = np.abs(grown)
            costs += (invested[:, rows] * holding_cost[rows] / exposed.sum(axis=1)) @ exposed

        grown *= (sizes[rows] * scenario.view.kept[scenario.first :][rows])[:, None]
        traded = np.abs(held * sizes[rows, None] - np.vstack([carried, grown[:-1]]))
        traded[:, -1] = 0
        carried = grown[-1:]
        shares = traded * rates.fees
        if scenario.trading.aum is not None:
            shares += rates.impact[scenario.first :][rows] * traded**1.5
        totals = shares.sum(axis=1)
        costs += (paid[:, rows] / np.where(totals > 0, totals, np.inf)) @ shares
    return gains, costs


def _borrow_fees(scenario: Scenario, held: Array, rows: slice) -> Array:
    """What each short position pays in each of these periods, per unit of the account."""
    rates = scenario.rules.borrow_fees_of(scenario.view.assets, scenario.trading.borrow_fee)
    return np.asarray(scenario.spans[rows, None] * rates * np.maximum(-held[:, :-1], 0))


def _add_final_sales(
    table: pd.DataFrame, history: History, weights: Array, scenario: Scenario
) -> None:
    """Add the cost of selling everything, whenever a withdrawal emptied the account."""
    money = history.money
    periods = scenario.market.periods
    assert money is not None
    emptied = (money.closing[:periods] > 0) & (money.invested[1 : periods + 1] == 0)
    for t in np.flatnonzero(emptied):
        sold = with_cash(scenario.view, weights[t : t + 1])[0] * scenario.arrays.relatives[t]
        sold = np.append(np.abs(sold[:-1]), 0.0)
        if sold.any():
            table["money_cost"] += (money.closing[t] + money.flows[t + 1]) * sold / sold.sum()


def top_sources(table: pd.DataFrame, scenario: Scenario) -> Findings:
    """The asset and the group with the largest share of the gain before costs, if there was one.

    `table` is what `contributions` gives.
    """
    found = Findings(top_asset=None, top_group=None)
    gains = table["gain"].to_numpy()
    if not np.isfinite(gains).all() or gains.sum() <= table["cost"].sum():
        return found
    *own, interest = (gains / gains.sum()).tolist()
    shares = dict(zip(scenario.market.assets, own, strict=True))

    def top(parts: dict[str, float]) -> Share:
        name, share = max([*parts.items(), ("interest", interest)], key=lambda part: part[1])
        return Share(name=name, share=share)

    found["top_asset"] = top(shares)
    if not scenario.tasks.turns:
        groups = dict(zip(scenario.tasks.groups, by_group(scenario, shares), strict=True))
        found["top_group"] = top(groups)
    return found
