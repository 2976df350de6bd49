"""The weights to trade into next, and the whole shares that come nearest them."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from mtportfolio.analysis.notices import notices_of
from mtportfolio.analysis.summary import run_header
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.arrays import FROZEN, TRADABLE
from mtportfolio.engine.ledger import trade_once
from mtportfolio.engine.runs import RecordLevel
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy, run_all
from mtportfolio.errors import InputError, listing, unknown
from mtportfolio.notices import Notice
from mtportfolio.storage.data import Summary, jsonable

CASH = "cash"


@dataclass(frozen=True)
class Orders:
    """What to hold next.

    Attributes:
        weights: The weight of each asset. The rest is cash.
        trades: Given holdings, a row for each asset: its `price`, the shares `held`, the shares to
            `trade` (negative to sell), their `value`, the `fee`, and the shares held `after`.
        summary: All of it as plain data, with the notices and the cash before and after.
    """

    weights: pd.Series
    trades: pd.DataFrame | None
    summary: Summary


def orders(
    scenario: Scenario, configured: ConfiguredStrategy, holdings: pd.Series | None
) -> Orders:
    """Replay the history, and carry it on with prices standing still until the lag has passed."""
    if configured.hindsight:
        raise InputError(f"{configured.label} uses hindsight, so it has no orders. Name another.")
    raw = run_all(scenario, [configured], RecordLevel.WEIGHTS)[0]
    weights = pd.Series(raw.asset_weights()[-1], scenario.market.assets, name=configured.label)
    notices = [*notices_of([configured], scenario), *_timing_notices(scenario)]
    notices += [] if holdings is None else _unit_notices(scenario)
    about = run_header(scenario, "orders", None, notices)
    kept = (
        "format",
        "kind",
        "version",
        "market",
        "fingerprint",
        "end",
        "options",
        "notices",
        "notice_details",
    )
    summary = {key: about[key] for key in kept} | {
        "strategy": configured.label,
        "trade_at": scenario.when(scenario.length - 2),
        "for": scenario.when(scenario.length - 1),
        "weights": weights.to_dict(),
        "cash_weight": round(max(0.0, 1 - weights.sum()), 12),
    }
    trades = None
    if holdings is not None:
        trades, cash = _trades(scenario, weights, holdings)
        traded = trades[trades["trade"] != 0]
        summary |= {
            "trades": traded.rename_axis("asset").reset_index().to_dict("records"),
            "fees": trades["fee"].sum(),
            "cash_before": cash,
            "cash_after": cash - trades["value"].sum() - trades["fee"].sum(),
        }
    return Orders(weights, trades, jsonable(summary))


def _timing_notices(scenario: Scenario) -> list[Notice]:
    market, notices = scenario.market, []
    if market.dates is not None:
        last = market.dates[-1].date()
        if np.busday_count(last, date.today()) > scenario.clock.trading_days + 1:
            age = (date.today() - last).days
            notices.append(
                Notice(
                    "stale-prices",
                    "serious",
                    f"The last price is stale: it is of {last}, {age:,} days ago.",
                )
            )
    if stale := list(market.relatives.columns[~market.priced[-1]]):
        notices.append(
            Notice(
                "not-traded",
                "caution",
                f"These have no price on the last date, so are not traded: {listing(stale)}.",
            )
        )
    if not scenario.single_account.trades[-1]:
        notices.append(
            Notice(
                "not-due", "caution", "No rebalance is due then, so these are the drifted weights."
            )
        )
    return notices


def _unit_notices(scenario: Scenario) -> list[Notice]:
    units = sorted(set(scenario.market._currencies.values()))
    if len(units) > 1:
        raise InputError(
            f"Trades in shares need one currency, and the prices are in {listing(units)}. Convert "
            "them, or leave out --holdings to get the weights."
        )
    names = [f"{unit} (pence)" if unit == "GBp" else unit for unit in units]
    return [
        Notice("currency", "info", f"Prices are in {name}, and the cash is taken to be so too.")
        for name in names
    ]


def _trades(
    scenario: Scenario, weights: pd.Series, holdings: pd.Series
) -> tuple[pd.DataFrame, float]:
    market, fee = scenario.market, scenario.single_account.fee
    if market.last_prices is None or market.last_prices.isna().all():
        raise InputError(f"Trades in shares need prices, and {market.name} holds only returns.")
    if CASH in market.assets:
        raise InputError(f"In holdings {CASH} is money. Rename the asset of that name.")
    if not holdings.index.is_unique or not holdings.between(0, 1e15).all():
        raise InputError("The holdings must name each asset once, with a number from 0 to 1e15.")
    cash, shares = float(holdings.get(CASH, 0)), holdings.drop(CASH, errors="ignore")
    for asset in shares.index.difference(market.assets):
        raise unknown("asset", asset, market.assets, "in the holdings")
    held = shares.reindex(market.assets, fill_value=0).to_numpy(float)
    prices = market.last_prices.reindex(market.assets).fillna(0).to_numpy()
    if priceless := list(weights.index[(prices == 0) & ((weights > 0) | (held > 0))]):
        raise InputError(
            f"Trades in shares need prices, and there are none for {listing(priceless)}."
        )
    values = np.append(held * prices, cash)
    if (total := values.sum()) == 0:
        raise InputError("The holdings are worth nothing. Add a row `cash` with the amount.")
    status = np.where(np.append(market.priced[-1], True), TRADABLE, FROZEN).astype(np.int8)
    target, after = np.append(weights, max(0.0, 1 - weights.sum())), values / total
    # What the holdings lack of an asset that cannot be traded waits in cash.
    target[-1] += max(0.0, (target - after)[status == FROZEN].sum())
    cost, _ = trade_once(after, target, status, fee)
    change = after[:-1] * (1 - cost) * total - values[:-1]
    tradable = market.priced[-1] & (prices > 0)
    ideal = np.divide(change, prices, out=np.zeros_like(change), where=tradable)
    trade = _affordable(ideal, np.where(tradable, -np.floor(held), 0), prices, cash, fee)
    table = {
        "price": prices,
        "held": held,
        "trade": trade.astype(np.int64),
        "value": trade * prices,
    }
    table |= {"fee": fee * np.abs(trade) * prices, "after": held + trade}
    return pd.DataFrame(table, market.assets), cash


def _affordable(ideal: Array, least: Array, prices: Array, cash: float, fee: float) -> Array:
    """The nearest whole shares, cut back where they are furthest over until they are paid for."""
    trade: Array = np.maximum(np.round(ideal), least)
    while cash - (trade * prices).sum() - (fee * np.abs(trade) * prices).sum() < 0:
        trade[np.where(trade > least, (trade - ideal) * prices, -np.inf).argmax()] -= 1
    return trade + 0.0
