"""`orders`, `check`, `report` and `list`: the commands that write no run folder."""

from typing import Any

import click

import mtportfolio
from mtportfolio.cli import _shared as shared
from mtportfolio.notices import Notice, notice_keys, notices_in
from mtportfolio.options import DEFAULT_SOURCE, DEFAULT_STRATEGY, ReadingOptions, TradingOptions


@click.command(epilog=shared.SOURCES)
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@shared.strategy_option("By default mt-eg.")
@click.option("--holdings", metavar="FILE", help="Your holdings: asset,shares and a row for cash.")
@click.option(
    "--date",
    metavar="DATE",
    help="The day on which the weights will be held. It matters for a weekly or monthly schedule "
    "and for tasks that take turns. By default the next trading day after the lag.",
)
@shared.market_options
@shared.json_option
@shared.config_option
def orders(sources: tuple[str, ...], **options: Any) -> None:
    """Print the weights to trade into next, and the trades."""
    strategy, *others = options["strategy"] or [DEFAULT_STRATEGY]
    with shared.working():
        summary = mtportfolio.orders(
            sources,
            strategy,
            holdings=options["holdings"],
            date=options["date"],
            **shared.keywords(options),
        ).summary
    if others:
        text = f"These orders are for the first strategy alone, {strategy}."
        summary |= notice_keys([*notices_in(summary), Notice("first-strategy", "info", text)])
    shared.show(summary, options)


@click.command(epilog=shared.SOURCES)
@click.argument("spec", metavar="STRATEGY")
@shared.sources_argument
@shared.options_of(TradingOptions, lag=0)
@shared.options_of(ReadingOptions)
@shared.json_option
def check(spec: str, sources: tuple[str, ...], **options: Any) -> None:
    """Test a strategy for look-ahead and broken rules.

    STRATEGY is NAME[:key=value,...], FILE.py:NAME or a file of weights. The exit status is 1 if a
    test fails. The default source is nyse-o, and the default lag here is 0.
    """
    with shared.working():
        table = mtportfolio.check(spec, sources or DEFAULT_SOURCE, **shared.keywords(options))
    passed = "failed" not in set(table["result"])
    summary = {"format": 1, "kind": "check", "strategy": spec, "passed": passed, "notices": []}
    shared.show(summary | {"tests": table.to_dict("index")}, options)
    raise SystemExit(0 if passed else 1)


@click.command()
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option(
    "--out",
    metavar="FILE",
    help="The page to write, or a folder for it. By default report.html in the run's folder, or "
    "for several runs a new file under runs/.",
)
@shared.open_option
def report(runs: tuple[str, ...], **options: Any) -> None:
    """Rebuild the report from saved runs, overlaying several."""
    path = mtportfolio.report(*runs, out=options["out"])
    shared.say(f"Report: {path}")
    if options["open"]:
        shared.open_page(path)


@click.command("list")
@shared.json_option
def catalogue(**options: Any) -> None:
    """Show the data sets, universes and strategies."""
    shared.show(mtportfolio.catalogue(), options)
