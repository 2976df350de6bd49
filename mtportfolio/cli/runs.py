"""`backtest`, `compare` and `sweep`: the commands that write a run folder."""

from typing import Any

import click

import mtportfolio
from mtportfolio.cli import _shared as shared
from mtportfolio.errors import InputError
from mtportfolio.options import (
    DEFAULT_FOLDS,
    DEFAULT_SOURCE,
    DEFAULT_STRATEGIES,
    ReplayOptions,
    WorkerOptions,
)


@click.command(epilog=shared.SOURCES)
@shared.sources_argument
@shared.strategy_option(f"Repeatable. By default {', '.join(DEFAULT_STRATEGIES)}.")
@shared.market_options
@click.option(shared.switch("audit"), help="Replay the run in vectorbt and show the difference.")
@shared.options_of(ReplayOptions)
@shared.run_options
def backtest(sources: tuple[str, ...], **options: Any) -> None:
    """Run strategies on one market, and write a report.

    Several sources are joined into one market. The default is nyse-o.
    """

    def run() -> "mtportfolio.Result":
        replay = shared.pick(ReplayOptions, options)
        result = mtportfolio.backtest(
            shared.read_market(sources, options),
            options["strategy"] or DEFAULT_STRATEGIES,
            benchmark=options["benchmark"],
            **shared.trading(options),
        )
        result._add_audit(options["audit"], replay)
        return result

    shared.run_and_save(run, options)


@click.command(epilog=shared.SOURCES)
@shared.sources_argument
@shared.strategy_option("Repeatable. By default every strategy that ships.")
@shared.market_options
@shared.options_of(WorkerOptions)
@shared.run_options
def compare(sources: tuple[str, ...], **options: Any) -> None:
    """Rank strategies after costs, and test for luck.

    Each source is a market of its own. The default is nyse-o.
    """
    shared.run_and_save(
        lambda: mtportfolio.compare(
            [shared.read_market([source], options) for source in sources or [DEFAULT_SOURCE]],
            options["strategy"] or None,
            benchmark=options["benchmark"],
            study=not options["no_report"],
            threads=options["threads"],
            scheduler=options["scheduler"],
            **shared.trading(options),
        ),
        options,
    )


@click.command(epilog=shared.SOURCES)
@shared.sources_argument
@shared.strategy_option("By default mt-eg.")
@click.option(
    "--grid",
    multiple=True,
    metavar="KEY=VALUES",
    help="A parameter, fee_bps or lag, with v1,v2,... or LOW:HIGH:COUNT[:log]. Repeatable. A "
    "multitask strategy has a default grid over b and eta.",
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
    from mtportfolio.analysis.sweep_grid import axes_from

    strategy, *others = options["strategy"] or ["mt-eg"]
    if others:
        raise InputError("A sweep varies one strategy. Give -s once, or use `mtportfolio compare`.")
    shared.run_and_save(
        lambda: mtportfolio.sweep(
            shared.read_market(sources, options),
            strategy,
            axes_from(options["grid"]),
            folds=options["folds"],
            benchmark=options["benchmark"],
            threads=options["threads"],
            scheduler=options["scheduler"],
            **shared.trading(options),
        ),
        options,
    )
