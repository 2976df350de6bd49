"""What shorts and debt did to a run: its exposure, what each side made, and what it paid."""

from collections.abc import Mapping

import numpy as np

from mtportfolio.account.events import MARGIN_CALL, MAX_LEVERAGE
from mtportfolio.account.history import History
from mtportfolio.account.margin import relatives_held
from mtportfolio.compiler.jit import Array
from mtportfolio.engine.scenario import Scenario
from mtportfolio.errors import listing
from mtportfolio.evidence.balance import close_label
from mtportfolio.notices import notify
from mtportfolio.storage.summaries import Findings


def borne_share(history: History, periods: int) -> Array:
    """The share of each period's result that was the account's. It is 1 but in a ruin."""
    return np.ones(periods) if history.unpaid is None else 1 - history.unpaid[:periods]


def leverage_findings(history: History, scenario: Scenario) -> Findings:
    """The figures of a run that was allowed leverage. Gains and costs are per unit staked."""
    if history.borrow is None or history.interest is None or history.events is None:
        return Findings()
    periods = scenario.market.periods
    invested = history.invested(np.s_[:periods]) * borne_share(history, periods)
    ruined = history.ruined_in(scenario.market.periods)
    figures = Findings(
        borrow_paid=invested @ history.borrow[:periods],
        interest_paid=invested @ history.interest[:periods],
        margin_calls=int(np.count_nonzero(history.events[:periods] & MARGIN_CALL)),
        ruined=None if ruined is None else close_label(scenario, ruined + 1),
    )
    if history.weights is None:
        return figures

    held = history.weights[:periods]
    gains = held * (relatives_held(held, history.arrays, np.s_[:periods]) - 1)
    assets = held[:, :-1]
    longs = np.where(assets > 0, gains[:, :-1], 0.0).sum(axis=1)
    shorts = np.where(assets < 0, gains[:, :-1], 0.0).sum(axis=1)
    cash = gains[:, -1]
    _add_settlements(history, longs, shorts, cash)
    lasting = assets if ruined is None else assets[: ruined + 1]
    gross = np.abs(lasting).sum(axis=1)
    figures["long_gain"] = invested @ longs
    figures["short_gain"] = invested @ shorts
    figures["cash_gain"] = invested @ cash
    figures["gross_exposure"] = gross.mean()
    figures["max_gross_exposure"] = gross.max()
    figures["net_exposure"] = lasting.sum(axis=1).mean()
    figures["signed"] = history.is_signed
    return figures


def _add_settlements(history: History, longs: Array, shorts: Array, cash: Array) -> None:
    """Add each settlement to the side on which it was last held, and its interest to the cash."""
    if history.settlements is None or history.weights is None:
        return
    columns = np.argsort(history.arrays.columns[:-1])
    settled = history.settlements
    np.add.at(cash, settled.periods, settled.cash)
    for period, asset, amount in zip(settled.periods, settled.assets, settled.amounts, strict=True):
        weights = history.weights[: period + 1, columns[asset]]
        side = shorts if weights[weights != 0][-1] < 0 else longs
        side[period] += amount


def notify_of_margin(runs: Mapping[str, History], scenario: Scenario) -> None:
    """Name the strategies that were scaled down, had margin calls or were ruined."""
    periods = scenario.market.periods

    def counts(bit: int) -> str:
        events = {label: run.events for label, run in runs.items() if run.events is not None}
        found = {label: np.count_nonzero(own[:periods] & bit) for label, own in events.items()}
        return listing(f"{label} ({count:,})" for label, count in found.items() if count)

    if scenario.trading.max_leverage is None:
        return
    limit = f"a gross exposure of {scenario.trading.max_leverage:,.0%}"
    if scaled := counts(MAX_LEVERAGE):
        text = f"Targets were scaled down to {limit}. Rebalances at which they were: {scaled}."
        notify("scaled-down", "caution", text)
    if called := counts(MARGIN_CALL):
        text = (
            f"Margin calls cut positions back to {limit}: {called}. They are made at closes only, "
            "and a broker may act sooner or at worse prices."
        )
        notify("margin-call", "caution", text)
    for label, history in runs.items():
        period = history.ruined_in(scenario.market.periods)
        if period is not None:
            text = (
                f"{label} lost all that it had in the period ending {scenario.when(period)}. From "
                "then on it holds nothing, and makes no payments. A real account could owe more."
            )
            notify("ruined", "caution", text)
