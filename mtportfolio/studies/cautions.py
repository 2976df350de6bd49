"""What a reader should know about the strategies of a run."""

from collections.abc import Sequence

from mtportfolio.checks.lookahead import foreseeing_signals
from mtportfolio.checks.table_timing import table_notices
from mtportfolio.engine.scenario import Scenario
from mtportfolio.engine.strategy import ConfiguredStrategy
from mtportfolio.errors import listing
from mtportfolio.market.market import signal_names
from mtportfolio.notices import SIGNAL_LOOK_AHEAD, Notice
from mtportfolio.prepare.cautions import task_notices
from mtportfolio.strategies.adapters.tables import WeightsStrategy

MAX_REPORT_SIZE = 8_000_000  # Periods × assets


def is_large(scenario: Scenario) -> bool:
    """Whether a report should leave out the sections that need many further runs."""
    return (scenario.whole or scenario).market.relatives.size > MAX_REPORT_SIZE


def _multitask_notices(scenario: Scenario, wanted: bool) -> list[Notice]:
    if not wanted:
        unused = ["--signal"] if signal_names(scenario.market) else []
        unused += [] if scenario.trading.drifts else ["--group-weights"]
        text = f"Only multitask strategies use {' and '.join(unused)}, and this run has none."
        return [Notice("unused-option", "caution", text)] if unused else []
    notices = task_notices(scenario)
    if early := foreseeing_signals(scenario):
        text = (
            f"These signals foresee returns better than any honest one does: {listing(early)}. "
            "They are probably dated too early, which is look-ahead."
        )
        notices.append(Notice(SIGNAL_LOOK_AHEAD, "serious", text))
    return notices


def notices_of(
    strategies: Sequence[ConfiguredStrategy], scenario: Scenario, for_report: bool = False
) -> list[Notice]:
    """The notices about these strategies, and about their report if `for_report`."""
    strategies = list({configured.label: configured for configured in strategies}.values())
    notices = _multitask_notices(scenario, any(one.strategy.multitask for one in strategies))
    if hindsight := [configured.label for configured in strategies if configured.hindsight]:
        text = f"Chosen with hindsight, so nobody could have held it: {listing(hindsight)}."
        notices.append(Notice("hindsight", "caution", text))
    for configured in strategies:
        if isinstance(configured.strategy, WeightsStrategy):
            notices += table_notices(configured, scenario)
    holders = [one.label for one in (*strategies, *scenario.added) if one.strategy.sees_holdings]
    if holders and scenario.trading.lag:
        text = (
            f"`held` is current at any lag, so it shows {listing(holders)} returns that the lag "
            "hides. Trading on them would be look-ahead."
        )
        notices.append(Notice("held-sees-more", "serious", text))
    if for_report and is_large(scenario):
        text = (
            f"With over {MAX_REPORT_SIZE:,} periods × assets, the report makes only the further "
            "runs that its verdict needs. It has no charts over fees and lags, and only the "
            "leader's break-even fee. "
            "`mtportfolio sweep` makes the other runs."
        )
        notices.append(Notice("large", "info", text))
    return notices
