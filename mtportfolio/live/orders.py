"""The weights to trade into next, and whether a rebalance is due."""

import os
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from mtportfolio.account.history import History, RecordLevel
from mtportfolio.account.limits import limits_set
from mtportfolio.engine.run import run_all, view_for
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy
from mtportfolio.errors import InputError, as_typed, listing
from mtportfolio.evidence.summary import has_accounts, run_header
from mtportfolio.live.trades import Account, account_of, plan
from mtportfolio.notices import Notice
from mtportfolio.storage.data import Summary, jsonable
from mtportfolio.storage.folder import write_csv
from mtportfolio.strategies.adapters.tables import WeightsStrategy, ignores_lag
from mtportfolio.studies.cautions import notices_of
from mtportfolio.util.disk import replacing
from mtportfolio.view.arrays import ABSENT

_FAR = 0.1  # Of an account
_HEADER = (
    *("format", "kind", "version", "market", "fingerprint", "end", "options"),
    *("notices", "notice_details"),
)


@dataclass(frozen=True)
class Orders:
    """What to hold next, as `mtportfolio.orders` returns it.

    Attributes:
        weights: The weight of each asset. The rest is cash. Given holdings and limits, these are
            the weights that the limits let those holdings reach.
        trades: Given holdings, a row for each asset: its `price`, the shares `held`, the shares to
            `trade` (negative to sell), their `value`, the `fee`, and the shares held `after`.
        summary: All of it as plain data, with the day to trade (`trade_at`), whether a rebalance is
            `due`, the notices, and the cash before and after.

    Examples:
        >>> import mtportfolio, pandas as pd
        >>> days = pd.bdate_range("2021-05-24", periods=3)
        >>> prices = pd.DataFrame({"A": [9.0, 11, 10], "B": [31.0, 29, 30]}, days)
        >>> found = mtportfolio.orders(prices, "ucrp", holdings={"A": 120}, fee_bps=0)
        >>> found.trades[["held", "trade", "after"]]
            held  trade  after
        A  120.0    -60   60.0
        B    0.0     20   20.0
        >>> found.summary["trade_at"], found.summary["due"]
        ('2021-05-27', True)
    """

    weights: pd.Series
    trades: pd.DataFrame | None
    summary: Summary

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the trades to a CSV file, sales first, or without holdings the weights.

        With nothing to trade the file has only its header, so old trades are not left in it.

        Args:
            path: The file to write or replace, whose name ends in .csv.

        Returns:
            The path.

        Raises:
            InputError: The name has another ending, or the file cannot be written.

        Examples:
            >>> import mtportfolio, pandas as pd, tempfile
            >>> days = pd.bdate_range("2021-05-24", periods=3)
            >>> prices = pd.DataFrame({"A": [9.0, 11, 10], "B": [31.0, 29, 30]}, days)
            >>> found = mtportfolio.orders(prices, "ucrp", holdings={"A": 120}, fee_bps=0)
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     print(found.save(f"{folder}/trades.csv").read_text(), end="")
            trade_at,order,asset,shares,price,value,fee
            2021-05-27,sell,A,60,10.0,600.0,0.0
            2021-05-27,buy,B,20,30.0,600.0,0.0
        """
        file = Path(path).expanduser()
        if file.suffix.lower() != ".csv":
            raise InputError(f"Orders go in a file that ends in .csv, not {path}.")
        if self.trades is None:
            table = pd.DataFrame({"asset": self.weights.index, "weight": self.weights.to_numpy()})
        else:
            rows = self.trades[self.trades["trade"] != 0].sort_values("value", kind="stable")
            table = pd.DataFrame(
                {
                    "order": np.where(rows["trade"] > 0, "buy", "sell"),
                    "asset": rows.index,
                    "shares": rows["trade"].abs().map(_in_full),
                    "price": rows["price"],
                    "value": rows["value"].abs().round(8),
                    "fee": rows["fee"].round(8),
                }
            )
        table.insert(0, "trade_at", self.summary["trade_at"])
        try:
            with replacing(file) as draft:
                write_csv(table, draft)
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}.") from None
        return file


def _in_full(number: float) -> str:
    """A number without an exponent, which a broker's form may not read."""
    return np.format_float_positional(number, 12, trim="-")


def orders(
    scenario: Scenario,
    configured: ConfiguredStrategy,
    holdings: pd.Series | None,
    fractional: bool = False,
    force: bool = False,
) -> Orders:
    """Replay the history, and carry it on with prices standing still until the lag has passed."""
    if configured.hindsight or configured.is_index:
        reason = "uses hindsight" if configured.hindsight else "holds nothing"
        raise InputError(f"{configured.label} {reason}, so it has no orders. Name another.")
    if holdings is None and (fractional or force):
        raise InputError("--fractional and --force are about trades. Give --holdings too.")
    raw = run_all(scenario, [configured], RecordLevel.WEIGHTS)[0]
    due = _is_due(scenario, configured, raw)
    weights = pd.Series(
        raw.asset_weights(len(scenario.market.assets))[-1],
        scenario.market.assets,
        name=configured.label,
    )
    notices = [*notices_of([configured], scenario), *_timing_notices(scenario)]
    trades, more, account = None, {}, None
    if holdings is not None:
        notices += _unit_notices(scenario)
        account, found = account_of(scenario, holdings)
        stage = scenario.with_view(view_for(scenario.view, configured))
        trading = due or force or account.is_new or _regroups(stage, configured, account)
        planned = plan(stage, raw, account, trading, fractional)
        notices += found + planned.notices + _drift_notices(scenario, configured, account)
        if trading and limits_set(stage.trading):
            weights = planned.weights.rename(configured.label)
        if not trading:
            notices += _astray_notices(account, weights)
        trades = planned.trades
        traded, fees = trades[trades["trade"] != 0], trades["fee"].sum()
        more = {
            "trades": traded.rename_axis("asset").reset_index().to_dict("records"),
            "fees": fees,
            "cash_before": account.cash,
            "cash_after": max(account.cash - trades["value"].sum() - fees, 0.0),
        }
    notices += [] if due else [_not_due(account, force, bool(more.get("trades")))]
    about = dict(run_header(scenario, "orders", notices))
    summary = {key: about[key] for key in _HEADER} | {
        "strategy": configured.label,
        "trade_at": scenario.when(scenario.length - 2),
        "for": scenario.when(scenario.length - 1),
        "due": due,
        "lagged": not ignores_lag(configured.strategy, scenario.trading),
        "weights": weights.to_dict(),
        "cash_weight": round(max(0.0, 1 - weights.sum()), 12),
    }
    return Orders(weights, trades, jsonable(summary | more))


def _is_due(scenario: Scenario, configured: ConfiguredStrategy, history: History) -> bool:
    """Whether the schedule allows a trade, and a table of weights has a new row for it."""
    view = scenario.view
    if isinstance(configured.strategy, WeightsStrategy) and view.start < view.length - 1:
        return history.ordered
    return bool(view.scheduled[-1])


def _regroups(scenario: Scenario, configured: ConfiguredStrategy, account: Account) -> bool:
    """Whether a holding leaves the membership, and the backtest keeps its money in its group."""
    if limits_set(scenario.trading):
        return False
    arrays = scenario.arrays
    leaving = (arrays.status[-2, :-1] == ABSENT) & (arrays.status[-3, :-1] != ABSENT)
    leaving &= arrays.quoted[-2, :-1] != ABSENT
    held = account.shares[scenario.view.assets].to_numpy() > 0
    return has_accounts(configured, scenario) and bool((leaving & held).any())


def _not_due(account: Account | None, force: bool, trades: bool) -> Notice:
    if account is None:
        text = "so these are the drifted weights."
    elif account.is_new or force:
        reason = "the account is new" if account.is_new else "--force was given"
        text = f"but {reason}, so it trades into the drifted weights."
    elif trades:
        text = "but what is not a member must be sold, and its money reinvested."
    else:
        text = "so no trades are listed. --force lists those that lead to the drifted weights."
    return Notice("not-due", "caution", f"No rebalance is due then, {text}")


def _astray_notices(account: Account, weights: pd.Series) -> list[Notice]:
    """A notice of an account that waits for the next rebalance far from the strategy's weights."""
    gaps = account.weights - weights
    if (misplaced := (gaps.abs().sum() + abs(gaps.sum())) / 2) < _FAR:
        return []
    asset = gaps.abs().idxmax()
    text = (
        f"The account is far from these weights, with {misplaced:.0%} of it placed otherwise, and "
        f"may be outside its limits. {asset} is {account.weights[asset]:.1%} of it, against "
        f"{weights[asset]:.1%}. --force trades now."
    )
    return [Notice("far-from-weights", "serious", text)]


def _drift_notices(
    scenario: Scenario, configured: ConfiguredStrategy, account: Account
) -> list[Notice]:
    separate = has_accounts(configured, scenario) and len(scenario.tasks.groups) > 1
    drifts = configured.strategy.passive or (separate and scenario.trading.drifts)
    if not (account.is_new and drifts) or scenario.trading.trade_from or scenario.days is None:
        return []
    text = (
        f"This new account takes over {scenario.clock.years:.1f} years of the backtest's drift "
        f"between {'groups' if separate else 'assets'}. To start afresh, give --trade-from "
        f"{scenario.when(scenario.length - 2)}, now and on every later day."
    )
    return [Notice("inherited-drift", "caution", text)]


def _holidays_matter(scenario: Scenario) -> bool:
    """Whether the dates decide the trades, and the past year has holidays that nothing names."""
    trading, days = scenario.trading, scenario.view.clock.days
    if (
        days is None
        or trading.calendar
        or scenario.view.next_date
        or scenario.clock.trading_days > 1
    ):
        return False
    dated = scenario.tasks.turns or trading.rebalance != "every"
    recent = days[-260:].astype("datetime64[D]")
    skipped = (np.busday_count(recent[:-1] + 1, recent[1:]) > 0).any()
    return bool(dated and skipped and not isinstance(trading.rebalance, int))


def _timing_notices(scenario: Scenario) -> list[Notice]:
    market, notices = scenario.market, []
    if market.dates is not None:
        last = market.dates[-1].date()
        shut = np.array(scenario.view.holidays, "datetime64[D]")
        if np.busday_count(last, date.today(), holidays=shut) > scenario.clock.trading_days + 1:
            age = (date.today() - last).days
            text = f"The last price is stale: it is of {last}, {age:,} days ago."
            notices.append(Notice("stale-prices", "serious", text))
    if stale := list(market.relatives.columns[~market.priced[-1]]):
        text = f"These have no price on the last date, so are not traded: {listing(stale)}."
        notices.append(Notice("not-traded", "caution", text))
    if _holidays_matter(scenario):
        text = (
            "The exchange is not known, so a holiday could make these orders miss a rebalance or "
            "repeat one. Give --calendar, such as XNYS for New York."
        )
        notices.append(Notice("no-calendar", "caution", text))
    return notices


def _unit_notices(scenario: Scenario) -> list[Notice]:
    conversion = scenario.market.conversion
    if conversion is not None and not conversion.stated:
        raise InputError(
            "The prices are in several currencies, and your holdings do not say which the cash is "
            f"in. Give {as_typed('--currency', placeholder='CODE')}."
        )
    units = sorted(set(scenario.market.currencies.values()))
    if len(units) > 1:
        raise InputError(
            f"Trades in shares need one currency, and the prices are in {listing(units)}. Convert "
            "them with --currency CODE, or leave out --holdings to get the weights."
        )
    names = [f"{unit} (pence)" if unit == "GBp" else unit for unit in units]
    return [
        Notice("currency", "info", f"Prices are in {name}, and the cash is taken to be so too.")
        for name in names
    ]
