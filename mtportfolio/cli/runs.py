"""`backtest`, `compare`, `sweep` and `simulate`: the commands that write a run folder."""

from typing import Any

import click

import mtportfolio
from mtportfolio.cli import shared
from mtportfolio.errors import InputError, as_typed
from mtportfolio.options import (
    DEFAULT_FOLDS,
    DEFAULT_SOURCE,
    DEFAULT_STRATEGIES,
    PathOptions,
    ReplayOptions,
    WorkerOptions,
)


@shared.market_command
@shared.sources_argument
@shared.strategy_option(f"Repeatable. By default {', '.join(DEFAULT_STRATEGIES)}.")
@shared.market_options
@shared.options_of(ReplayOptions)
@shared.run_options
def backtest(sources: tuple[str, ...], **options: Any) -> None:
    """Run strategies on one market, and write a report.

    Several sources are joined into one market. The default is nyse-o.
    """
    shared.run_and_save(
        lambda: mtportfolio.backtest(
            sources or DEFAULT_SOURCE,
            shared.strategies(options) or DEFAULT_STRATEGIES,
            benchmark=options["benchmark"],
            fingerprint=shared.expected_fingerprint(),
            **shared.keywords(options, ReplayOptions),
        ),
        options,
    )


@shared.market_command
@shared.sources_argument
@shared.strategy_option("Repeatable. By default every strategy that ships.")
@click.option(
    "--windows",
    type=float,
    metavar="YEARS",
    help="Cut each market into spans of this many years, and start each afresh.",
)
@shared.market_options
@shared.options_of(WorkerOptions)
@shared.run_options
def compare(sources: tuple[str, ...], **options: Any) -> None:
    """Rank strategies after costs, and test for luck.

    Each source is a market of its own. The default is nyse-o.
    """
    shared.run_and_save(
        lambda: mtportfolio.compare(
            sources or DEFAULT_SOURCE,
            shared.strategies(options) or None,
            benchmark=options["benchmark"],
            windows=options["windows"],
            study=not options["no_report"],
            fingerprint=shared.expected_fingerprint(),
            **shared.keywords(options, WorkerOptions),
        ),
        options,
    )


@shared.market_command
@shared.sources_argument
@shared.strategy_option("By default mt-eg.")
@click.option(
    "--grid",
    multiple=True,
    metavar="KEY=VALUES",
    help="A parameter, fee_bps, lag, rebalance, a limit or an overlay, with v1,v2,... or "
    "LOW:HIGH:COUNT[:log]. Repeatable. A multitask strategy has a default grid over b and eta.",
)
@click.option(
    "--folds",
    default=DEFAULT_FOLDS,
    show_default=True,
    metavar="COUNT",
    help="The equal spans of time between which the selection may switch.",
)
@shared.market_options
@shared.options_of(WorkerOptions)
@shared.run_options
def sweep(sources: tuple[str, ...], **options: Any) -> None:
    """Run a grid of parameters, and select on the past alone.

    The same command takes up an interrupted sweep where it stopped.
    """
    strategy, *others = shared.each_strategy(options)
    if others:
        raise InputError(
            f"A sweep varies one strategy. Give {as_typed('-s')} once, or use "
            "`mtportfolio compare`."
        )
    shared.run_and_save(
        lambda: mtportfolio.sweep(
            sources or DEFAULT_SOURCE,
            strategy,
            options["grid"],
            keep_checkpoints=True,
            folds=options["folds"],
            benchmark=options["benchmark"],
            fingerprint=shared.expected_fingerprint(),
            **shared.keywords(options, WorkerOptions),
        ),
        options,
    )


@shared.market_command
@shared.sources_argument
@shared.strategy_option(f"Repeatable. By default {', '.join(DEFAULT_STRATEGIES)}.")
@shared.options_of(PathOptions)
@shared.market_options
@shared.run_options
def simulate(sources: tuple[str, ...], **options: Any) -> None:
    """Run from every start, and on resampled paths.

    With withdrawals it says how often the money lasted, and what could safely have been drawn.
    Without them it says how often each strategy beat the benchmark.
    """
    shared.run_and_save(
        lambda: mtportfolio.simulate(
            sources or DEFAULT_SOURCE,
            shared.strategies(options) or DEFAULT_STRATEGIES,
            benchmark=options["benchmark"],
            fingerprint=shared.expected_fingerprint(),
            **shared.keywords(options, PathOptions),
        ),
        options,
    )
