"""What a reader should know about a scenario: its gaps, its lag and its size."""

import numpy as np

from mtportfolio.compiler.jit import Array
from mtportfolio.engine.scenario import Scenario
from mtportfolio.errors import as_typed, listing
from mtportfolio.market.market import SIGNAL, signal_names
from mtportfolio.notices import Severity, notify
from mtportfolio.view.arrays import ABSENT, FROZEN, TRADABLE

_NAMED = 8  # Assets that one notice names
_USUAL_LAG = 5
_MANY_DAYS = 10  # Of an asset's whole volume, for one position


def notify_of_scenario(scenario: Scenario) -> None:
    """Give the notices that hold for every strategy."""
    _notify_of_gaps(scenario)
    _notify_of_lag(scenario)
    _notify_of_late_signals(scenario)
    _notify_of_size(scenario)


def _notify_of_gaps(scenario: Scenario) -> None:
    view = scenario.view
    if not view.has_gaps:
        return
    trading = scenario.trading
    periods = scenario.market.periods
    status = scenario.arrays.status[:periods, :-1]
    quoted = scenario.arrays.quoted[:periods, :-1]
    was_listed = status[:-1] != ABSENT
    is_absent = status[1:] == ABSENT

    def notify_where(happened: Array, code: str, severity: Severity, what: str) -> None:
        """Name the assets to which it happened, each with its first date."""
        found = np.flatnonzero(happened.any(axis=0))
        if len(found) == 0:
            return
        events = [view.assets[j] for j in found]
        for place, j in enumerate(found[:_NAMED]):
            events[place] += f" ({scenario.when(int(happened[:, j].argmax()))})"
        notify(code, severity, f"{what}: {listing(events, _NAMED)}.")

    resumed = np.zeros((view.length, len(view.assets)), bool)
    resumed[view.suspensions.resumed, view.suspensions.columns] = True
    resumed = resumed[scenario.first :]
    verb = "Listed" if scenario.rules.spells is None else "Joined"
    is_new = ~was_listed & ~is_absent & ~resumed[: periods - 1]
    notify_where(is_new, "late-listing", "caution", f"{verb} after the start")
    halted = (status[1:] == FROZEN) & (quoted[1:] == FROZEN)
    what = "Positions were frozen while a price was missing, first for"
    notify_where(halted, "frozen", "caution", what)
    idle = (status[1:] == FROZEN) & (quoted[1:] == TRADABLE)
    notify_where(idle, "no-volume", "caution", "Not traded while their mean volume was 0")
    what = (
        f"Sold at the last price less {trading.delist_haircut:.0%}, after "
        f"{trading.delist_after} periods without a price"
    )
    if trading.max_leverage is not None:
        what += " (a short was covered at that price itself)"
    notify_where(was_listed & (quoted[1:] == ABSENT), "delisted", "caution", what)
    what = "Prices returned within a year, so accounts that had sold these bore the move"
    notify_where(resumed, "resumed-prices", "caution", what)
    left = was_listed & is_absent & (quoted[1:] != ABSENT)
    notify_where(left, "left", "info", "Sold on leaving the membership")


def _notify_of_lag(scenario: Scenario) -> None:
    lag = scenario.trading.lag
    periods = scenario.view.market.periods
    seen = int(scenario.view.known(periods - 1))
    if seen > 0 and lag <= max(_USUAL_LAG, periods / 2):
        return
    text = (
        f"With a lag of {lag:,} in {periods:,} periods, strategies act on {seen or 'none'} of the "
        "returns, so the results say little about them. Lower the lag, or use more data."
    )
    notify("long-lag", "serious", text)


def _notify_of_late_signals(scenario: Scenario) -> None:
    """Name each signal whose new values mostly miss a rebalance by no more than the lag."""
    view = scenario.view
    rebalances = np.flatnonzero(view.scheduled)
    for name in signal_names(view.market):
        values = view.market.panels[SIGNAL + name]
        is_new = (values[1:] != values[:-1]) & ~np.isnan(values[1:])
        closes = 1 + np.flatnonzero(is_new.any(axis=1))
        closes = closes[view.first_knowing(closes) <= rebalances[-1]]
        without_lag = rebalances[rebalances.searchsorted(closes)]
        with_lag = rebalances[rebalances.searchsorted(view.first_knowing(closes))]
        is_missed = with_lag - without_lag > 2 * view.trading.lag
        if is_missed.sum() > len(closes) / 2:
            wait = np.median((with_lag - closes)[is_missed])
            text = (
                f"New values of the signal {name} just miss a rebalance because of the lag, and "
                f"wait about {wait:.0f} periods for the next. If they were known sooner, date them "
                f"so. Otherwise a more frequent {as_typed('--rebalance')} trades them sooner."
            )
            notify("signal-waits", "caution", text)


def _notify_of_size(scenario: Scenario) -> None:
    aum = scenario.trading.aum
    if aum is None:
        return
    volume = scenario.liquidity.volume[0]
    volume = volume[volume > 0]
    if len(volume) == 0:
        return
    days = aum / len(volume) / np.median(volume)
    if days >= _MANY_DAYS:
        text = (
            f"An equal share of the AUM is {days:,.0f} days' volume of a typical asset, which is "
            "beyond what the model of impact is meant for. Check that the volume is money traded, "
            f"in the unit of {as_typed('--aum')}, and not a number of shares."
        )
        notify("beyond-volume", "serious", text)
