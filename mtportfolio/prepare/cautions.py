"""What a reader should know about a scenario: its gaps, its lag, its costs and its tasks."""

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.arrays import ABSENT, FROZEN, listed_counts
from mtportfolio.engine.liquidity import MIN_DAYS
from mtportfolio.engine.scenario import Scenario
from mtportfolio.errors import as_typed, listing
from mtportfolio.market.tasks import is_arbitrary
from mtportfolio.notices import ARBITRARY_GROUPS, Notice

_NAMED = 8  # Assets that one notice names
_MANY_DAYS = 10  # Of an asset's whole volume, for one position


def _gaps(scenario: Scenario) -> list[Notice]:
    market, trading = scenario.market, scenario.trading
    if market.priced.all() and scenario.rules.spells is None:
        return []
    arrays = scenario.single_account
    status, assets = arrays.status[: market.periods, :-1], scenario.assets_of(arrays)
    absent, unquoted = status == ABSENT, arrays.quoted[: market.periods, :-1] == ABSENT

    def events(happened: Array) -> str:
        found, firsts = np.flatnonzero(happened.any(axis=0)), happened.argmax(axis=0)
        return listing((f"{assets[j]} ({scenario.when(firsts[j])})" for j in found), _NAMED)

    notices = []
    verb = "Listed" if scenario.rules.spells is None else "Joined"
    if late := events(~absent[1:] & absent[:-1]):
        text = f"{verb} after the start, too late for plain buy and hold to buy: {late}."
        notices.append(Notice("late-listing", "caution", text))
    if (row := int(absent.argmin(axis=0).max())) and market.dates is not None:
        text = (
            f"Buy and hold has only {(~absent[0]).sum():,} of the {len(assets):,} assets, which "
            "can flatter other strategies. buy-and-hold:listings=buy also buys the later ones."
        )
        if scenario.rules.spells is None:
            day = scenario.when(row - (market.last_prices is not None))  # A first price, or return
            text += f" With --start {day} none is listed late."
        notices.append(Notice("partial-benchmark", "serious", text))
    if halted := events(status[1:] == FROZEN):
        text = f"Positions were frozen while a price was missing, first for: {halted}."
        notices.append(Notice("frozen", "caution", text))
    if sold := events(unquoted[1:] & ~absent[:-1]):
        text = (
            f"Sold at the last price less {trading.delist_haircut:.0%}, after "
            f"{trading.delist_after} periods without a price: {sold}."
        )
        notices.append(Notice("delisted", "caution", text))
    if left := events(absent[1:] & ~unquoted[1:] & ~absent[:-1]):
        notices.append(Notice("left", "info", f"Sold on leaving the membership: {left}."))
    return notices


def _lag(scenario: Scenario) -> list[Notice]:
    lag, periods = scenario.trading.lag, (scenario.whole or scenario).market.periods
    seen = max(0, periods - 1 - lag)
    if seen and lag <= max(5, periods / 2):
        return []
    text = (
        f"With a lag of {lag:,} in {periods:,} periods, strategies act on {seen or 'none'} of the "
        "returns, so the results say little about them. Lower the lag, or use more data."
    )
    return [Notice("long-lag", "serious", text)]


def _impact(scenario: Scenario) -> list[Notice]:
    if scenario.trading.aum is None or scenario.liquidity.illiquidity[0].any():
        return []
    text = (
        f"Impact needs {MIN_DAYS} trading days of history, so the first purchase paid none. With a "
        "later --trade-from it does."
    )
    return [Notice("free-first-purchase", "caution", text)]


def _size(scenario: Scenario) -> list[Notice]:
    if (aum := scenario.trading.aum) is None:
        return []
    volume = scenario.liquidity.volume[min(MIN_DAYS, scenario.market.periods)]
    if (days := aum / len(volume) / max(np.median(volume), 1e-300)) < _MANY_DAYS:
        return []
    text = (
        f"An equal share of the AUM is {days:,.0f} days' volume of a typical asset, which is "
        "beyond what the model of impact is meant for. Check that the volume is money traded, in "
        "the unit of --aum, and not a number of shares."
    )
    return [Notice("beyond-volume", "serious", text)]


def scenario_notices(scenario: Scenario) -> list[Notice]:
    """What holds for every strategy."""
    return [*_gaps(scenario), *_lag(scenario), *_size(scenario), *_impact(scenario)]


def task_notices(scenario: Scenario) -> list[Notice]:
    """What a user of a multitask strategy should know about these tasks."""
    tasks, notices = scenario.tasks, []
    if lone := [name for name in tasks.groups if name not in tasks.learning]:
        text = f"A group of one asset is just held, and learns nothing: {listing(lone)}."
        notices.append(Notice("lone-asset", "info", text))
    if len(tasks.learning) == 1:
        text = "There is one task, so nothing is shared: MT, IT and ST are the same."
        notices.append(Notice("one-task", "caution", text))
    if tasks.turns or len(tasks.groups) == 1:
        return notices
    if is_arbitrary(scenario.trading.tasks):
        text = (
            "The groups are arbitrary: the assets were dealt in alphabetical order, so other names "
            "would give other multitask results. For real groups, give "
            f"{as_typed('--tasks', placeholder='FILE')} with the columns asset,group, or "
            f"{as_typed('--tasks', 'clusters:N')}."
        )
        notices.append(Notice(ARBITRARY_GROUPS, "caution", text))
    if scenario.trading.slots == "position" and len(tasks.learning) > 1:
        firsts = listing((tasks.groups[name][0] for name in tasks.learning), 4)
        text = (
            "Position slots line up each group's assets in the order in which they are listed. "
            f"The first slot is {firsts}, and what is learnt about one is shared with the others."
        )
        notices.append(Notice("position-slots", "info", text))
    if scenario.market.priced.all() and scenario.rules.spells is None:
        return notices
    empty = (listed_counts(scenario.group_accounts, np.s_[: scenario.market.periods]) == 0).any(0)
    if empty.any():
        names = listing(np.array(list(tasks.groups))[empty], _NAMED)
        text = f"While these groups had nothing to hold, their money was with the others: {names}."
        notices.append(Notice("empty-groups", "caution", text))
    return notices
