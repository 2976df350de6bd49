"""Keeping a journal: what its recent entries mean for today's orders, and today's own entry."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtportfolio.account.books import SLACK
from mtportfolio.compiler.jit import Array
from mtportfolio.errors import InputError, as_typed
from mtportfolio.live.decision import Decision
from mtportfolio.live.holdings import Holdings, misplaced
from mtportfolio.live.interval import between
from mtportfolio.live.trades import Plan
from mtportfolio.market.clock import to_days
from mtportfolio.notices import notify
from mtportfolio.storage import journal as stored
from mtportfolio.storage.journal import Entry, Statement
from mtportfolio.storage.orders import OrdersSummary
from mtportfolio.storage.sketch import sketch_of
from mtportfolio.view.view import MarketView

_SKETCH_CELLS = 2048  # Finer than a config's, at 11 kB a day
# A week or a month ends this much earlier than was expected, at most, because of holidays.
_EARLY_CLOSE = np.timedelta64(4, "D")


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


def _closes(view: MarketView) -> Array:
    return view.clock.dated(as_typed("--journal"), "Give prices with dates.")


def _as_text(day: int) -> str:
    return str(np.datetime64(int(day), "D"))


def _position(view: MarketView, day: str) -> int:
    """The place among the closes of the first that is on or after a day."""
    return int(_closes(view).searchsorted(to_days(np.datetime64(day))))


def recent_entries(folder: Path, view: MarketView) -> Recent:
    """Read as much of a journal as today's orders need. It need not exist yet."""
    today = _as_text(_closes(view)[-1])
    days = stored.days_in(folder)
    before = [day for day in days if day < today]
    earlier: list[Entry] = []
    for day in reversed(before):
        entry = stored.read_entry(folder, day)
        if earlier and entry["filled_from"] <= before[-1]:
            break
        earlier.insert(0, entry)
    return Recent(
        folder=folder,
        today=today,
        first=stored.read_entry(folder, before[0]) if before else None,
        earlier=earlier,
        latest=stored.read_entry(folder, days[-1]) if days else None,
    )


def with_pending(holdings: Holdings, recent: Recent, view: MarketView) -> Holdings:
    """The holdings once the orders for closes after today's are made, at today's prices."""
    pending = [entry for entry in recent.earlier if entry["filled_from"] > recent.today]
    column = {asset: j for j, asset in enumerate(view.assets)}
    shares = holdings.shares.copy()
    cash = holdings.cash
    for entry in pending:
        cash -= entry["withdrawn"]
        for order in entry["trades"]:
            if order["asset"] not in column:
                cash -= max(order["value"], 0.0)
                continue
            j = column[order["asset"]]
            traded = max(order["trade"], -shares[j])
            shares[j] += traded
            cash -= traded * holdings.prices[j] + order["fee"]

    after = holdings._replace(shares=shares, cash=cash)
    if after.value <= SLACK * holdings.value:
        raise InputError(f"The pending orders in the journal {recent.folder} empty the account.")
    closes = [entry["trade_at"] for entry in pending if entry["trades"]]
    if closes:
        text = f"The journal's orders for {', '.join(closes)} are counted as if they were made."
        notify("pending-orders", "info", text)
    return after


def statement_of(holdings: Holdings, recent: Recent, view: MarketView) -> Statement:
    """Today's holdings and prices, with the earlier prices that explain what has happened."""
    days = []
    if recent.previous is not None:
        days.append(recent.previous["day"])
    days += [
        entry["filled_from"] for entry in recent.earlier if entry["filled_from"] < recent.today
    ]
    earlier_prices = {}
    for day in days:
        later = view.market.relatives.iloc[_position(view, day) :]
        growth = later.prod().reindex(view.assets).to_numpy()
        earlier_prices[day] = _by_asset(holdings.prices / growth, view)
    return Statement(
        day=recent.today,
        shares=_by_asset(holdings.shares, view),
        cash=holdings.cash,
        prices=_by_asset(holdings.prices, view),
        earlier_prices=earlier_prices,
    )


def _by_asset(values: Array, view: MarketView) -> dict[str, float]:
    pairs = zip(view.assets, values.tolist(), strict=True)
    return {asset: value for asset, value in pairs if value != 0}


def deposit_in(statement: Statement, recent: Recent, view: MarketView) -> float:
    """The money that has been paid in since the previous entry."""
    if recent.previous is None:
        return 0.0
    return between(recent.previous, statement, recent.earlier, view.trading.fee_bps).flow


def notify_of_changed_terms(recent: Recent, label: str, options: dict[str, object]) -> None:
    """Say so if the journal was kept with another strategy or other options until now."""
    previous = recent.previous
    if previous is None:
        return
    # A calendar is found from the dates, once there are enough of them.
    names = [name for name in previous["options"] if name in options and name != "calendar"]
    earlier: dict[str, object] = dict(previous["options"])
    if previous["strategy"] != label or any(earlier[name] != options[name] for name in names):
        text = (
            f"The strategy or its options are not those of {previous['day']}. The journal's report "
            "will compare the whole account with a backtest of today's."
        )
        notify("journal-changed", "caution", text)


def _backtest_wealth(decision: Decision, first: Statement, first_filled: str) -> Array:
    """The backtest's wealth at each close. It is in cash for as long as a new account was."""
    view = decision.view
    history = decision.history
    periods = view.market.periods
    begins = view.start
    if not first["shares"]:
        begins = max(begins, _position(view, first_filled))
    growth = history.growth[:periods].copy()
    growth[:begins] = 1
    logs = np.append(0, np.log(growth).cumsum())
    opening = _position(view, first["day"])
    return np.asarray(np.exp(logs[opening:] - logs[opening]))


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
        wealth = _backtest_wealth(decision, statement, filled_from)
    else:
        wealth = _backtest_wealth(decision, recent.first, recent.first["filled_from"])
    backtest = dict(zip(closes[-len(wealth) :], wealth.tolist(), strict=True))

    since = _position(view, (recent.previous or statement)["day"])
    traded = np.flatnonzero(decision.history.traded[: len(closes)])
    entry = Entry(
        format=stored.FORMAT,
        version=summary["version"],
        **statement,
        trade_at=summary["trade_at"],
        filled_from=filled_from,
        due=summary["due"],
        trades=summary["trades"],
        withdrawn=summary["withdrawn"],
        buy_only=buy_only,
        misplaced=misplaced(plan.aim.weights, decision.after),
        backtest_growth=backtest[closes[-1]] / backtest[closes[since]],
        backtest_traded=[closes[t] for t in traded[traded >= since]],
        strategy=summary["strategy"],
        market=summary["market"],
        options=summary["options"],
        notices=summary["notice_details"],
        fingerprint=summary["fingerprint"],
        config=config,
        history=sketch_of(view.market, view.reserved, _SKETCH_CELLS),
    )
    later_day = None
    if recent.latest is not None and recent.latest["day"] > recent.today:
        later_day = recent.latest["day"]
    return Addition(folder=recent.folder, entry=entry, backtest=backtest, later_day=later_day)
