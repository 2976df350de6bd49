"""Keeping a journal: reading its recent entries, and making today's."""

from bisect import bisect_right
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.errors import InputError, as_typed
from mtportfolio.live import timeliness
from mtportfolio.live.decision import Decision
from mtportfolio.live.holdings import Holdings, misplaced
from mtportfolio.live.trades import Plan
from mtportfolio.market.clock import to_days
from mtportfolio.storage import journal as stored
from mtportfolio.storage.journal import Entry, Statement, Terms
from mtportfolio.storage.orders import OrdersSummary
from mtportfolio.storage.sketch import sketch_of
from mtportfolio.view.arrays import ABSENT
from mtportfolio.view.view import MarketView

_SKETCH_CELLS = 2048  # Finer than a config's, at 11 kB a day
# A week or a month ends this much earlier than was expected, at most, because of holidays.
_EARLY_CLOSE = np.timedelta64(4, "D")
_LOOK_BACK = 30  # Entries of format 1 in which to look for a withdrawal that has not left


class Recent(NamedTuple):
    """The entries of a journal that bear on today's orders.

    Attributes:
        today: The date of the last prices.
        first: The first entry of an earlier day.
        earlier: The latest entries of earlier days, oldest first. They include all whose orders
            were still to be made when the last of them was written.
        latest: The last entry of all, which may be today's.
    """

    folder: Path
    today: str
    first: Entry | None
    earlier: list[Entry]
    latest: Entry | None

    @property
    def previous(self) -> Entry | None:
        """The last entry of an earlier day."""
        return self.earlier[-1] if self.earlier else None

    @property
    def same_day(self) -> Entry | None:
        """The entry that an earlier run made for the same last prices."""
        is_today = self.latest is not None and self.latest["day"] == self.today
        return self.latest if is_today else None

    @property
    def pending(self) -> list[Entry]:
        """The entries of earlier days whose orders are for a close after today's."""
        return [entry for entry in self.earlier if entry["filled_from"] > self.today]

    def entries_within(self, span: timedelta) -> list[Entry]:
        """The entries of earlier days, from the last that is at least so long ago."""
        since = str(date.fromisoformat(self.today) - span)
        days = [day for day in stored.days_in(self.folder) if day < self.today]
        first = max(bisect_right(days, since) - 1, 0)
        return [stored.read_entry(self.folder, day) for day in days[first:]]

    def path_of(self, entry: Entry) -> Path:
        """An entry's file."""
        return stored.entry_path(self.folder, entry["day"])


def _closes(view: MarketView) -> Array:
    return view.clock.dated(as_typed("--journal"), "Give prices with dates.")


def _as_text(day: int) -> str:
    return str(np.datetime64(int(day), "D"))


def _position(view: MarketView, day: str) -> int:
    """The place among the closes of the first that is on or after a day."""
    return int(_closes(view).searchsorted(to_days(np.datetime64(day))))


def latest_entry(folder: Path) -> Entry | None:
    """The last entry of a journal, which need not exist yet."""
    days = stored.days_in(folder)
    return stored.read_entry(folder, days[-1]) if days else None


def recent_entries(folder: Path, latest: Entry | None, view: MarketView) -> Recent:
    """Read as much more of a journal as today's orders need."""

    @cache  # A large account's entry takes long to read.
    def entry_of(day: str) -> Entry:
        return latest if latest and latest["day"] == day else stored.read_entry(folder, day)

    today = _as_text(_closes(view)[-1])
    days = stored.days_in(folder)
    if days and days[-1] > today and timeliness.is_in_the_future(date.fromisoformat(days[-1])):
        raise InputError(
            f"The journal {folder} has an entry for {days[-1]}, which is in the future. Delete "
            f"{stored.entry_path(folder, days[-1])}."
        )
    before = [day for day in days if day < today]
    earlier: list[Entry] = []
    for day in reversed(before):
        entry = entry_of(day)
        was_open = not earlier or entry["filled_from"] > before[-1]
        if not was_open and (earlier[-1]["set_aside"] is not None or len(earlier) >= _LOOK_BACK):
            break
        earlier.insert(0, entry)
    return Recent(
        folder=folder,
        today=today,
        first=entry_of(before[0]) if before else None,
        earlier=earlier,
        latest=latest,
    )


def statement_of(
    holdings: Holdings, recent: Recent, view: MarketView, deposit: float | None
) -> Statement:
    """Today's holdings and prices, with the earlier prices that explain what has happened."""
    days = set()
    for entry in recent.earlier:
        if entry is recent.previous or entry["filled_from"] > recent.earlier[-1]["day"]:
            days |= {entry["day"], entry["filled_from"]}
    earlier_prices = {}
    for day in sorted(day for day in days if day < recent.today):
        later = view.market.relatives.iloc[_position(view, day) :]
        growth = later.prod().reindex(view.assets).to_numpy()
        earlier_prices[day] = _by_asset(holdings.prices / growth, view)
    return Statement(
        day=recent.today,
        shares=_by_asset(holdings.shares, view),
        cash=holdings.cash,
        prices=_by_asset(holdings.prices, view),
        deposit=deposit or 0.0,
        deposit_stated=deposit is not None,
        earlier_prices=earlier_prices,
    )


def _by_asset(values: Array, view: MarketView) -> dict[str, float]:
    pairs = zip(view.assets, values.tolist(), strict=True)
    return {asset: value for asset, value in pairs if value != 0}


def missed_closes(recent: Recent, decision: Decision) -> list[str]:
    """The closes between the previous orders' and today's at which the backtest traded."""
    if recent.previous is None:
        return []
    view = decision.view
    first = _position(view, recent.previous["filled_from"]) + 1
    traded = first + np.flatnonzero(decision.backtest.traded[first : view.length - 1])
    closes = [view.when(t - 1) for t in traded.tolist()]
    return [close for close in closes if close > recent.previous["trade_at"]]


def _first_invested(view: MarketView, first: Statement, first_filled: str) -> int:
    """The period in which the backtest begins. It is in cash for as long as a new account was."""
    return view.start if first["shares"] else max(view.start, _position(view, first_filled))


def _backtest_wealth(decision: Decision, begins: int, opening: int) -> Array:
    """The backtest's wealth at each close from the `opening` one on."""
    growth = decision.backtest.growth[: decision.view.market.periods].copy()
    growth[:begins] = 1
    logs = np.append(0, np.log(growth).cumsum())
    return np.asarray(np.exp(logs[opening:] - logs[opening]))


def _backtest_carry(decision: Decision, first: int) -> float:
    """What the backtest's cash earned from period `first` on, less its costs of holding."""
    history = decision.backtest
    if history.weights is None:
        return 0.0
    periods = np.s_[first : decision.view.market.periods]
    earned = history.weights[periods, -1] * (decision.view.cash[periods] - 1)
    costs = (history.borrow, history.interest, history.holding_cost)
    paid = sum(cost[periods] for cost in costs if cost is not None)
    return float(history.invested(periods) @ (earned - paid))


def _unforeseen(view: MarketView, traded: Array) -> list[str]:
    """The assets whose prices returned at one of these closes, at which the backtest traded.

    Under a lag, the orders for such a close were listed while the asset had no price.
    """
    if view.trading.lag == 0:
        return []
    priced = view.market.priced
    returned = (priced[traded] & ~priced[traded - 1]).any(axis=0)
    return [view.market.assets[j] for j in np.flatnonzero(returned)]


def _unsold(statement: Statement, view: MarketView) -> list[str]:
    """The holdings that a backtest has sold at their last price, as no broker would."""
    has_left = view.arrays.status[view.market.periods, :-1] == ABSENT
    is_priced = view.market.priced[-1, view.arrays.columns[:-1]]
    sold = [view.assets[j] for j in np.flatnonzero(has_left & ~is_priced)]
    return [asset for asset in sold if asset in statement["shares"]]


def _filled_from(trade_at: str, view: MarketView) -> str:
    """The earliest date that the prices of a close may have."""
    if view.clock.trading_days == 1:
        return trade_at
    return str(np.datetime64(trade_at) - _EARLY_CLOSE)


class Addition(NamedTuple):
    """What one run adds to a journal."""

    folder: Path
    entry: Entry
    backtest: dict[str, float]
    later_day: str | None  # That of an entry which is newer than today's prices

    def write(self) -> None:
        """Add it to the journal."""
        if self.later_day is not None:
            raise InputError(
                f"The journal {self.folder} goes on to {self.later_day}, and these prices end on "
                f"{self.entry['day']}. Use later prices, or leave out {as_typed('--journal')}."
            )
        stored.write_day(self.folder, self.entry, self.backtest)


def addition_to(
    recent: Recent,
    statement: Statement,
    terms: Terms,
    decision: Decision,
    plan: Plan,
    summary: OrdersSummary,
    config: str | None,
    buy_only: bool,
) -> Addition:
    """Today's entry. `config` is the fingerprint of the saved run that is being followed."""
    view = decision.view
    closes = [_as_text(day) for day in _closes(view)]
    filled_from = _filled_from(summary["trade_at"], view)
    if recent.first is None:
        begins = _first_invested(view, statement, filled_from)
    else:
        begins = _first_invested(view, recent.first, recent.first["filled_from"])
    wealth = _backtest_wealth(decision, begins, _position(view, (recent.first or statement)["day"]))
    backtest = dict(zip(closes[-len(wealth) :], wealth.tolist(), strict=True))

    since = _position(view, (recent.previous or statement)["day"])
    traded = np.flatnonzero(decision.backtest.traded[: len(closes)])
    entry = Entry(
        format=stored.FORMAT,
        version=summary["version"],
        written=timeliness.now().isoformat(timespec="seconds"),
        **statement,
        **terms,
        trade_at=summary["trade_at"],
        filled_from=filled_from,
        due=summary["due"],
        trades=summary["trades"],
        withdrawn=summary["withdrawn"],
        set_aside=summary["set_aside"],
        buy_only=buy_only,
        misplaced=misplaced(plan.aim.weights, decision.after),
        backtest_growth=backtest[closes[-1]] / backtest[closes[since]],
        backtest_carry=_backtest_carry(decision, max(since, begins)),
        backtest_traded=[closes[t] for t in traded[traded >= since]],
        unsold=_unsold(statement, view),
        unforeseen=_unforeseen(view, traded[traded > since]),
        market=summary["market"],
        notices=summary["notice_details"],
        fingerprint=summary["fingerprint"],
        config=config,
        history=sketch_of(view.market, view.reserved, _SKETCH_CELLS),
    )
    later_day = None
    if recent.latest is not None and recent.latest["day"] > recent.today:
        later_day = recent.latest["day"]
    return Addition(folder=recent.folder, entry=entry, backtest=backtest, later_day=later_day)
